"""A slow scorer that follows the definitions word for word and shares no code with the package.

Times are whole microseconds, rates are fractions, and None is undefined.
"""

import math
from collections import Counter
from collections.abc import Sequence
from fractions import Fraction
from functools import cache, partial
from itertools import count, pairwise
from statistics import mean, median
from typing import NamedTuple

SECOND = 1_000_000
HOUR = 3600 * SECOND
COUNTS = ("tp", "fp", "fp1", "fp2", "fn")


class Row(NamedTuple):
    clip: str
    label: str
    onset: int
    offset: int


class Truth(NamedTuple):
    events: list[Row]
    scenes: dict[str, str]
    """The scene of every clip."""
    incidence: dict[str, list[str] | dict[str, float]] | str
    """Each scene's classes or their plausibilities, or "per-clip"."""
    durations: dict[str, int] | None
    optional: Sequence[Row] = ()
    gap: int | None = None
    """Events of a class that are at most so far apart are joined, on both sides."""

    @property
    def classes(self):
        return sorted({row.label for row in self.events})


def exact(number):
    return Fraction(repr(number))


def ratio(above, below):
    return Fraction(above, below) if below else None


def spans_of(rows, clip, label):
    return [(row.onset, row.offset) for row in rows if (row.clip, row.label) == (clip, label)]


def in_clip(rows, clip):
    return [row for row in rows if row.clip == clip]


def joined(rows, gap):
    if gap is None:
        return list(rows)
    result = []
    for row in sorted(rows):
        if result and result[-1][:2] == row[:2] and row.onset - result[-1].offset <= gap:
            result[-1] = result[-1]._replace(offset=max(result[-1].offset, row.offset))
        else:
            result.append(row)
    return result


def sides(truth, est, clip):
    """One clip's reference, detections and optional events, as they are scored."""
    return [joined(in_clip(rows, clip), truth.gap) for rows in (truth.events, est, truth.optional)]


def in_scene(incidence, scene, label):
    row = incidence[scene]
    return exact(row.get(label, 0)) if isinstance(row, dict) else int(label in row)


def plausibility(truth, clip, label):
    if truth.incidence == "per-clip":
        return int(bool(spans_of([*truth.events, *truth.optional], clip, label)))
    return in_scene(truth.incidence, truth.scenes[clip], label)


# The criteria. Each judges one clip: counts by (label, kind), and the substitutions.


def segments(length, end):
    """The segments that start before `end`."""
    step = exact(length) * SECOND
    for start, stop in pairwise(round(k * step) for k in count()):
        if start >= end:
            return
        yield start, stop


def marks(onset, offset, segment):
    start, stop = segment
    return start < onset < stop if onset == offset else onset < stop and offset > start


def marks_enough(onset, offset, segment, min_overlap):
    """Whether a reference event marks a segment."""
    start, stop = segment
    inside = min(offset, stop) - max(onset, start)
    needed = min(round(exact(min_overlap) * SECOND), stop - start, Fraction(offset - onset, 2))
    return marks(onset, offset, segment) and inside >= needed


def judge_sets(true, found, unsure):
    """The labels that are active in one segment, or in one clip."""
    false = found - true - unsure
    kinds = ("tp", true & found), ("fp", false), ("fn", true - found)
    counts = Counter((label, kind) for kind, labels in kinds for label in labels)
    return counts, min(len(false), len(true - found))


def judge_segments(ref, est, optional, criterion, duration):
    end = max((row.offset for row in ref + est), default=0) if duration is None else duration
    counts, substitutions, overlap = Counter(), 0, criterion.min_overlap
    for segment in segments(criterion.length, end):
        own, swaps = judge_sets(
            *(
                {row.label for row in rows if marks_enough(row.onset, row.offset, segment, least)}
                for rows, least in zip((ref, est, optional), (overlap, 0, overlap), strict=True)
            )
        )
        counts += own
        substitutions += swaps
    return counts, substitutions


def judge_clip(ref, est, optional, criterion, duration):
    return judge_sets(*({row.label for row in rows} for rows in (ref, est, optional)))


def fits(true, found, criterion):
    collar = round(exact(criterion.collar) * SECOND)
    tolerance = max(collar, round(exact(criterion.offset_ratio) * (true.offset - true.onset)))
    onsets = criterion.offset_only or abs(true.onset - found.onset) <= collar
    return onsets and (criterion.onset_only or abs(true.offset - found.offset) <= tolerance)


def overlaps_enough(true, found, criterion):
    both = min(true.offset, found.offset) - max(true.onset, found.onset)
    either = max(true.offset, found.offset) - min(true.onset, found.onset)
    return true.label == found.label and both > exact(criterion.min_iou) * either


def judge_pairs(may_pair, ref, est, optional, criterion, duration):
    rows = ref + optional

    @cache
    def best(index, taken):
        """Over all pairings of rows[index:]: the most hits, then excuses, then substitutions.

        Last come the labels of the hits, and those of the excused detections.
        """
        if index == len(rows):
            return 0, 0, 0, (), ()
        true, outcomes = rows[index], [best(index + 1, taken)]
        for other, found in enumerate(est):
            if other not in taken and may_pair(true, found, criterion):
                hits, excuses, swaps, hit, excused = best(index + 1, taken | {other})
                if true.label == found.label and index < len(ref):
                    outcomes.append((hits + 1, excuses, swaps, (*hit, true.label), excused))
                elif true.label == found.label:
                    outcomes.append((hits, excuses + 1, swaps, hit, (*excused, true.label)))
                elif index < len(ref):
                    outcomes.append((hits, excuses, swaps + 1, hit, excused))
        return max(outcomes)

    *_, substitutions, hit, excused = best(0, frozenset())
    counts = Counter((label, "tp") for label in hit)
    for kind, side, paired in (("fn", ref, hit), ("fp", est, hit + excused)):
        counts.update((row.label, kind) for row in side)
        counts.subtract((label, kind) for label in paired)
    return counts, substitutions


def merged(rows, label):
    spans = []
    for _, _, onset, offset in sorted(r for r in rows if r.label == label and r.offset > r.onset):
        if spans and onset <= spans[-1][1]:
            spans[-1] = spans[-1][0], max(spans[-1][1], offset)
        else:
            spans.append((onset, offset))
    return spans


def covered(span, others, share):
    overlap = sum(max(0, min(span[1], stop) - max(span[0], start)) for start, stop in others)
    return overlap > 0 and overlap >= round(exact(share) * (span[1] - span[0]))


def judge_intersections(ref, est, optional, criterion, duration):
    counts = Counter()
    for label in {row.label for row in ref + est}:
        true, found = merged(ref, label), merged(est, label)
        allowed = merged(ref + optional, label)
        relevant = [span for span in found if covered(span, allowed, criterion.dtc)]
        hits = sum(covered(span, relevant, criterion.gtc) for span in true)
        counts[label, "tp"], counts[label, "fn"] = hits, len(true) - hits
        counts[label, "fp"] = len(found) - len(relevant)
    return counts, 0


JUDGES = {
    "Segment": judge_segments,
    "Event": partial(judge_pairs, fits),
    "Overlap": partial(judge_pairs, overlaps_enough),
    "Clip": judge_clip,
    "Intersection": judge_intersections,
    "PSDS": judge_intersections,
}


def tally(truth, est, criterion):
    """Counts by (clip, label, kind). Substitutions have the label None."""
    totals = Counter()
    for clip in truth.scenes:
        counts, totals[clip, None, "substitutions"] = JUDGES[type(criterion).__name__](
            *sides(truth, est, clip), criterion, truth.durations and truth.durations[clip]
        )
        for (label, kind), amount in counts.items():
            totals[clip, label, kind] += amount
            if kind == "fp":
                totals[clip, label, "fp1"] += amount * plausibility(truth, clip, label)
                totals[clip, label, "fp2"] += amount * (1 - plausibility(truth, clip, label))
    return totals


# The measures.


def measures(totals, clips=None, label=None):
    def total(kind):
        return sum(
            amount
            for key, amount in totals.items()
            if key[2] == kind and (clips is None or key[0] in clips) and label in (None, key[1])
        )

    values = {kind: total(kind) for kind in (*COUNTS, "substitutions")}
    tp, fp, fp1, fp2, fn, substitutions = values.values()
    return values | {
        "deletions": fn - substitutions,
        "insertions": fp - substitutions,
        "precision": ratio(tp, tp + fp) if tp + fp or not fn else 0,
        "recall": ratio(tp, tp + fn),
        "f_score": ratio(2 * tp, 2 * tp + fp + fn),
        "hm": ratio(2 * tp, 2 * tp + fp1 + 2 * fp2 + fn),
        "iou": ratio(tp, tp + fp + fn),
        "error_rate": ratio(fp + fn - substitutions, tp + fn),
    }


def average(rows, names=("precision", "recall", "f_score", "hm", "iou", "error_rate")):
    defined = {name: [row[name] for row in rows if row[name] is not None] for name in names}
    return {name: mean(values) if values else None for name, values in defined.items()}


def harmonic(values):
    values = [value for value in values if value is not None]
    if not values:
        return None
    return 0 if 0 in values else len(values) / sum(1 / value for value in values)


def score(truth, est, criterion):
    totals = tally(truth, est, criterion)

    def part(clips, label=None):
        values = measures(totals, clips, label)
        length = sum(truth.durations[clip] for clip in clips) if truth.durations else 0
        return values | {"fp_per_hour": ratio(values["fp"] * HOUR, length)}

    by_class = {row.label: part(truth.scenes, row.label) for row in truth.events + est}
    by_scene = {
        scene: part([clip for clip in truth.scenes if truth.scenes[clip] == scene])
        for scene in truth.scenes.values()
    }
    rates = ("precision", "recall", "f_score", "hm")
    return {
        "micro": part(truth.scenes),
        "macro": average(by_class.values()),
        "scene_macro": average(by_scene.values()),
        "scene_harmonic": {n: harmonic(row[n] for row in by_scene.values()) for n in rates},
        "by_class": by_class,
        "by_scene": by_scene,
    }


def few_shot_score(rows, est, subsets, criterion):
    """`rows` are labelled POS, UNK or otherwise, and `subsets` has that of every clip."""
    events, optional = [], []
    for clip in subsets:
        own = in_clip(rows, clip)
        shots = sorted(row for row in own if row.label == "POS")[:5]
        if in_clip(est, clip):
            own = [row for row in own if row.offset > shots[-1].offset]
        events += [row for row in own if row.label == "POS"]
        optional += [row._replace(label="POS") for row in own if row.label == "UNK"]
    incidence = dict.fromkeys(subsets.values(), ("POS",))
    return score(Truth(events, subsets, incidence, None, optional), est, criterion)


# Frame scores: {label: {clip: [(onset, offset, score), ...]}}.


class Rated(dict):
    """Events with confidences, in the shape of frame scores. Unlike frames, they stay apart."""


def smoothed(frames, width):
    """The median of `width` frames around each. Each unbroken run is mirrored at its ends."""
    breaks = [i for i in range(1, len(frames)) if frames[i][0] > frames[i - 1][1]]
    result, reach = [], width // 2
    for first, stop in pairwise([0, *breaks, len(frames)]):
        values = [value for *_, value in frames[first:stop]]
        cycle = values + values[::-1]
        for i, (onset, offset, _) in enumerate(frames[first:stop]):
            window = [cycle[j % len(cycle)] for j in range(i - reach, i + reach + 1)]
            result.append((onset, offset, median(window)))
    return result


def pooled(scores, length):
    """One frame for each segment that has any: their mean, weighed by their time in it."""

    def means(frames):
        for start, stop in segments(length, max((off for _, off, _ in frames), default=0)):
            parts = [(min(off, stop) - max(on, start), value) for on, off, value in frames]
            if parts := [(time, Fraction(value)) for time, value in parts if time > 0]:
                yield start, stop, sum(t * value for t, value in parts) / sum(t for t, _ in parts)

    return {
        label: {clip: [*means(frames)] for clip, frames in clips.items()}
        for label, clips in scores.items()
    }


def of_windows(windows, length):
    """The frames of one recording and class, from its windows' (start, frames)."""
    means = {}
    for start, frames in windows:
        shifted = [(start + on, start + off, value) for on, off, value in frames]
        for onset, offset, value in pooled({"": {"": shifted}}, length)[""][""]:
            means.setdefault((onset, offset), []).append(value)
    return [(*segment, mean(values)) for segment, values in sorted(means.items())]


def gate_factor(truth, gate, clip, label):
    """`gate` has the probability of each scene in each clip."""
    return sum(exact(p) * in_scene(truth.incidence, s, label) for s, p in gate[clip].items())


def gated(truth, gate, scores):
    def scaled(clip, label):
        factor = gate_factor(truth, gate, clip, label)
        return [(on, off, Fraction(value) * factor) for on, off, value in scores[label][clip]]

    return type(scores)({k: {clip: scaled(clip, k) for clip in scores[k]} for k in scores})


def detect(scores, thresholds):
    """The events, or the runs of adjoining frames, above their class's threshold."""
    rows = []
    for label, threshold in thresholds.items():
        for clip, frames in scores[label].items():
            active = [Row(clip, label, on, off) for on, off, value in frames if value > threshold]
            rows += active if isinstance(scores, Rated) else joined(active, 0)
    return rows


def levels(scores, label):
    """One threshold for each set of detections that a class's scores can give, highest first."""
    values = {value for frames in scores[label].values() for *_, value in frames}
    return sorted({*values, -math.inf}, reverse=True)


def class_measures(truth, scores, criterion, label, threshold):
    own = truth._replace(events=[row for row in truth.events if row.label == label])
    return measures(tally(own, detect(scores, {label: threshold}), criterion), label=label)


def segment_scores(truth, scores, length, label, min_overlap=0):
    """Whether each scored segment is positive, and the score from which it is detected.

    That is -inf where it never is. Without a `length`, each clip is one segment.
    """
    pairs = []
    for clip in truth.scenes:
        frames = scores[label][clip]
        ends = [row.offset for row in in_clip(truth.events, clip)]
        ends += [offset for clips in scores.values() for _, offset, _ in clips[clip]]
        end = truth.durations[clip] if truth.durations else max(ends, default=0)
        ref, _, optional = (spans_of(rows, clip, label) for rows in sides(truth, [], clip))
        if truth.gap is not None:
            frames = [
                (row.onset, row.offset, level)
                for level in {value for *_, value in frames}
                for row in joined(
                    [Row(clip, label, on, off) for on, off, value in frames if value >= level],
                    truth.gap,
                )
            ]
        for segment in segments(length, end) if length else [(-math.inf, math.inf)]:
            true = any(marks_enough(*span, segment, min_overlap) for span in ref)
            if true or not any(marks_enough(*span, segment, min_overlap) for span in optional):
                inside = [value for on, off, value in frames if marks(on, off, segment)]
                pairs.append((true, max(inside, default=-math.inf)))
    return pairs


def areas(pairs):
    """Segments without a score come last, tied."""
    positives = sum(true for true, _ in pairs)
    negatives = len(pairs) - positives
    points = [(0, 0)]
    for level in sorted({value for _, value in pairs}, reverse=True):
        active = [true for true, value in pairs if value >= level]
        points.append((active.count(False), active.count(True)))

    def roc_area(limit):
        area, end = 0, limit * negatives
        for (x0, y0), (x1, y1) in pairwise(points):
            if (width := min(x1, end) - x0) > 0:
                area += width * (y0 + Fraction(y1 - y0, x1 - x0) * width / 2)
        return area / (end * positives) if positives and negatives else None

    steps = sum((y1 - y0) * Fraction(y1, x1 + y1) for (_, y0), (x1, y1) in pairwise(points))
    return {
        "auroc": roc_area(1),
        "partial_auroc": roc_area(Fraction(1, 10)),
        "average_precision": steps / positives if positives else None,
    }


def interpolated_average_precision(points):
    """`points` are the measures of one class at every threshold."""
    if points[0]["recall"] is None:
        return None
    return sum(
        (recall - lower) * max(point["precision"] for point in points if point["recall"] >= recall)
        for lower, recall in pairwise(sorted({0, *(point["recall"] for point in points)}))
    )


# PSDS.


def operating_point(truth, est, settings, label, severe_weight):
    """The effective false positives per hour and the true positive rate of one class."""
    hits = false_alarms = events = 0
    lengths, triggers = Counter(), Counter()
    for clip in truth.scenes:
        ref, own, optional = sides(truth, est, clip)
        counts, _ = judge_intersections(ref, own, optional, settings, None)
        hits += counts[label, "tp"]
        events += len(merged(ref, label))
        mild = plausibility(truth, clip, label)
        false_alarms += (mild + severe_weight * (1 - mild)) * counts[label, "fp"]
        allowed = merged(ref + optional, label)
        false = [span for span in merged(own, label) if not covered(span, allowed, settings.dtc)]
        for other in set(truth.classes) - {label}:
            spans = merged(ref, other)
            lengths[other] += sum(offset - onset for onset, offset in spans)
            triggers[other] += sum(covered(span, spans, settings.cttc) for span in false)
    rates = [Fraction(triggers[other] * HOUR, n) for other, n in lengths.items() if n]
    efpr = Fraction(false_alarms * HOUR, sum(truth.durations.values()))
    return efpr + exact(settings.alpha_ct) * mean(rates or [0]), Fraction(hits, events)


def psds(truth, detections, settings, severe_weight=1):
    """The PSDS and that of each class. `detections(label)` lists a class's operating points."""
    labels = sorted(
        {row.label for row in joined(truth.events, truth.gap) if row.offset > row.onset}
    )
    curves = {
        label: {
            operating_point(truth, e, settings, label, severe_weight) for e in detections(label)
        }
        for label in labels
    }
    limit = exact(settings.max_efpr)

    def area(chosen):
        corners = {efpr for label in chosen for efpr, _ in curves[label] if efpr < limit}
        total = 0
        for start, stop in pairwise(sorted({0, limit, *corners})):
            rates = [max([0, *(y for x, y in curves[label] if x <= start)]) for label in chosen]
            spread = math.sqrt(mean((rate - mean(rates)) ** 2 for rate in rates))
            total += (stop - start) / limit * max(0, mean(rates) - settings.alpha_st * spread)
        return total

    return area(labels) if labels else None, {label: area([label]) for label in labels}


def psds_of_scores(truth, scores, settings, severe_weight=1):
    def detections(label):
        thresholds = levels(scores, label) if label in scores else []
        return [detect(scores, {label: threshold}) for threshold in thresholds]

    return psds(truth, detections, settings, severe_weight)
