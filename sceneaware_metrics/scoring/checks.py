"""Plausibility checks: cases where the input itself shows that a result would be wrong.

Each check yields findings. A finding is a notice, or a refusal that `force` turns into a notice.
Ordinary data must not be refused, so each refusal needs a minimum amount of evidence.
"""

from collections.abc import Iterable, Iterator, Mapping
from typing import NamedTuple

import numpy as np

from ..core.annotations import hash_named_events, hash_rows
from ..core.arrays import Array
from ..core.counts import HIT, Counts, Truth
from ..core.events import MICROSECONDS as SECOND
from ..core.events import NO_EVENTS, Events, to_microseconds
from ..core.measures import is_threshold_free, lower_is_better
from ..core.names import normalize_name
from ..core.spans import CellAxis
from ..core.tracks import DEFAULT_THRESHOLD
from ..criteria import Segment
from ..criteria.curves import ThresholdRule
from ..errors import InputError, counted, listed, option, quoted
from ..readers import PostprocessOrigin
from .alignment import Aligned
from .detection import Detector
from .evaluation import THRESHOLD_RULE_NOTICE, Evaluation, summarize_by_class
from .postprocessing import System
from .reference import Reference
from .rules import Rules

MANY, SEVERAL = 10, 3  # the amounts of evidence that the checks ask for
ROUNDING = 0.01  # how far outside 0 to 1 a probability, or a threshold for one, may lie


class Finding(NamedTuple):
    message: str
    refuses: bool = False
    voids_counts: bool = False
    """Whether only the values that need no threshold can be given."""


def enforce(findings: Iterable[Finding], rules: Rules) -> list[str]:
    """Raise the first finding that refuses, unless the rules force it. Return the notices."""
    notices = []
    for finding in findings:
        if finding.refuses and not rules.force:
            raise InputError(
                f"{finding.message} If the input is correct, give {option('force', True)}."
            )
        notices.append(finding.message)
    return notices


def check_reference(reference: Reference, rules: Rules, is_ranking: bool) -> Iterator[Finding]:
    """Check the reference's events, durations and clip names."""
    events, durations = reference.events, reference.durations
    if durations is not None and not reference.annotations.untimed:
        yield from _check_against_durations(events, durations, reference.clips, "The reference")
        if _are_all_early(events, durations, 1 / 50):
            yield Finding(
                f"All {len(events):,} events of the reference end within {events.end / SECOND:g} "
                f"s, but the clips last {np.median(durations) / SECOND:g} s. Are the durations "
                "milliseconds or samples? Give the annotated length in seconds.",
                refuses=True,
            )
    yield from _check_rows(events, reference, rules, "The reference")

    counts_time = rules.psds or rules.rank_by.endswith("fp_per_hour")
    if counts_time and (unscored := reference.find_unscored_clips()):
        yield Finding(
            f"The reference lacks {counted(len(unscored), 'clip')} of {rules.clips.source}, whose "
            f"time does not count towards false positives per hour: {listed(unscored, 3)}. If they "
            f"are silent, give {option('unknown_clips', 'silent')}."
        )
    scenes = [normalize_name(scene) for scene in reference.scenes]
    ranks_by_severity = is_ranking and rules.rank_by.endswith(("hm", "scene_psds"))
    if ranks_by_severity and reference.incidence and len(scenes) > 1:
        clips = zip(reference.clips, reference.scene.tolist(), strict=True)
        revealing = [clip for clip, scene in clips if scenes[scene] in normalize_name(clip)]
        if 2 * len(revealing) >= len(reference.clips):
            yield Finding(
                f"The names of {counted(len(revealing), 'clip')} show their scene, as in "
                f"{quoted(revealing[0])}. A system that reads it there can avoid every severe "
                "error."
            )


def check_scale(detector: Detector) -> Iterator[Finding]:
    """Check that the threshold and any gate suit the range of the scores or confidences."""
    (lowest, highest), rules, system = detector.extremes, detector.rules, detector.system
    if lowest > highest:
        return
    has_frames = detector.aligned.scores is not None
    seen = (
        f"The {'scores' if has_frames else 'confidences'} range from {lowest:.4g} to {highest:.4g}"
    )
    are_probabilities = lowest >= -ROUNDING and highest <= 1 + ROUNDING
    if highest <= 0:
        kind, usual = "log-probabilities", f"{np.log(DEFAULT_THRESHOLD):.3f}"
    elif lowest < 0:
        kind, usual = "logits", "0"
    else:
        kind, usual = ("percent", "50") if highest <= 100 else ("bytes", "127")
    advice = f"Give {option('threshold')} a value on their scale: {usual} if they are {kind}."
    if system.gate and lowest < -ROUNDING:
        yield Finding(
            f"{seen}, and a gate would raise the negative ones. Give probabilities.", refuses=True
        )

    given = system.postprocess.threshold
    if rules.threshold_rule or (given is None and (are_probabilities or not has_frames)):
        return
    if given is None:
        problem = f"{seen}, which the default threshold of {DEFAULT_THRESHOLD} does not fit"
        if is_threshold_free(rules.rank_by) and not rules.force:
            yield Finding(f"{problem}, so the counts are undefined. {advice}", voids_counts=True)
        else:
            yield Finding(f"{problem}. {advice}", refuses=True)
        return
    values = list(given.values()) if isinstance(given, Mapping) else [given]
    outside = [value for value in values if not -ROUNDING <= value <= 1 + ROUNDING]
    if are_probabilities and outside:
        yield Finding(f"{seen}, but a threshold is {outside[0]:g}. Give it from 0 to 1.", True)
    if are_probabilities or outside or not values:
        return
    if highest <= 0 or (kind != "logits" and highest >= MANY and min(values) > 0):
        yield Finding(f"{seen}, but a threshold is {values[0]:g}. {advice}")


def check_output(detector: Detector, detections: Events | None) -> Iterator[Finding]:
    """Check the times and rows of a system's output against the reference."""
    aligned, rules = detector.aligned, detector.rules
    reference, durations = aligned.reference, aligned.reference.durations
    if reference.regions and (whole := reference.file_durations) is not None:
        # What is cut to a region always fits it, so the whole files are checked as well.
        if aligned.scores:
            ends = np.array([frames.end for frames in aligned.scores.frames])
            yield from _check_score_lengths(ends, whole, aligned.scores.hop, NO_EVENTS)
        yield from _check_against_durations(aligned.uncut, whole, reference.files, "The estimate")
    if aligned.scores and detector.output:
        ends = detector.output.ends(len(reference.clips))
        detections = NO_EVENTS if detections is None else detections
        if durations is not None and not aligned.untimed:
            hop = aligned.scores.hop
            findings = [*_check_score_lengths(ends, durations, hop, detections)]
            yield from findings or _check_cut_scores(reference, ends, durations, hop)
        elif not (aligned.untimed or reference.annotations.untimed):
            yield from _check_frame_rate(reference.events, ends, aligned.scores.hop, detections)
        return

    if rules.criterion.averages_frames:
        yield Finding("Only frame scores are pooled by the mean. A row marks each of its segments.")
    events = max((table.events for table in aligned.tables), key=len)
    if not len(events):
        where = " in the regions" if reference.regions else ""
        yield Finding(f"The estimate has no detections{where}.")
        return
    if not (aligned.untimed or reference.annotations.untimed):
        if durations is not None:
            # Short clips may have been padded, so only the longest duration is a limit.
            longest = np.full_like(durations, durations.max())
            yield from _check_against_durations(events, longest, reference.clips, "The estimate")
        # Times that fit the durations are right, unless they all crowd the very start.
        if durations is None or _are_all_early(events, durations, 1 / 50):
            yield from _check_time_units(reference.events, events)
    yield from _check_rows(events, reference, rules, "The estimate")
    if isinstance(rules.criterion, Segment) and rules.regions:
        length = to_microseconds(rules.criterion.length)
        is_window = events.offset - events.onset == length
        if np.mean(is_window & (events.onset % length > 0)) > 1 / 4:
            yield Finding(
                "Many detections are as long as a segment but lie across two, and count twice. "
                "Segments start at each region's onset. Let the regions start where a window does."
            )
    if len(reference.clips) >= MANY:
        yield from _check_completeness(aligned)
    if aligned.tables[0].scenes and not reference.scenes:
        yield Finding("Only the estimate has scenes. Are the reference and the estimate swapped?")


def describe_evaluation(evaluation: Evaluation, system: System) -> Iterator[str]:
    """Yield notices on how a result came about, which its numbers do not show."""
    rules, thresholds = evaluation.rules, evaluation.postprocess.threshold
    given = system.postprocess.threshold
    if rule := rules.threshold_rule:
        extreme = "lowest" if lower_is_better(rule.measure) else "highest"
        goal = f"{extreme} {'micro average of ' if rule.micro else ''}{rule.measure}"
        if rule.at_least is not None:
            goal = f"most hits at a precision of {rule.at_least:g}"
        yield (
            f"{THRESHOLD_RULE_NOTICE} {goal} on the data being scored, so these "
            "scores are optimistic for new data."
            + ("" if given is None else " The system's own thresholds are not used.")
        )
        yield from describe_untuned_classes(evaluation, rule)
    elif thresholds is None and evaluation.counts is not None:
        if given is not None:
            yield "There is no confidence column for the threshold, so every row counts."
        elif evaluation.sweepable and not is_threshold_free(rules.rank_by):
            yield (
                f"Every row counts, whatever its confidence. Give {option('threshold')} a number, "
                "or best, to use the confidence column."
            )
    elif isinstance(given, Mapping) and isinstance(thresholds, Mapping):
        named = set(map(normalize_name, given))
        if lacking := [label for label in thresholds if normalize_name(label) not in named]:
            yield (
                f"There is no threshold for {listed(lacking)}. Only their rows above "
                f"{thresholds[lacking[0]]:g} count, so they may not be detected at all."
            )
    if origin := system.postprocess.origin:
        yield from _check_tuning_set(evaluation, origin)
        if evaluation.sweepable:
            yield from _compare_with_tuning(system, origin, rules)
    # Short detections from frame scores call for smoothing, not for another criterion.
    has_fixed_lengths = rules.criterion.needs_times and not 0 < (evaluation.hop or 0) < 1
    if evaluation.counts and evaluation.detections and has_fixed_lengths:
        yield from _check_event_lengths(evaluation, evaluation.counts, evaluation.detections)
    if rules.psds:
        is_left_out = np.isnan(evaluation.class_psds["psds"])
        if left_out := sorted(evaluation.classes[label] for label in is_left_out.nonzero()[0]):
            yield f"PSDS leaves out {listed(left_out)}: no reference events."
        if evaluation.sweepable is None and evaluation.counts is not None:
            yield (
                "This PSDS is that of a single operating point. Frame scores, confidences or more "
                "operating points give a higher one."
            )


def describe_untuned_classes(evaluation: Evaluation, rule: ThresholdRule) -> Iterator[str]:
    """Name the classes that are not detected at the thresholds that the rule selected."""
    untuned = evaluation.list_undetected_classes()
    if untuned and rule.at_least is None:
        yield (
            f"No threshold gives a hit for {listed(untuned)}"
            f"{', or too few to improve the ranking value' if rule.micro else ''}. These classes "
            "will not be detected, unless a score in new data is higher than "
            f"{DEFAULT_THRESHOLD} and than all their scores here."
        )
    elif untuned:
        yield (
            f"No threshold reaches a precision of {rule.at_least:g} for "
            f"{counted(len(untuned), 'class')}, where nothing is detected: {listed(untuned)}."
        )


def _check_event_lengths(
    evaluation: Evaluation, counts: Counts, detections: Events
) -> Iterator[str]:
    """Point out if hits are rare, and typical events of the two sides could not match at all."""
    sides, criterion = (evaluation.truth.events, detections), evaluation.rules.criterion
    if min(map(len, sides)) < MANY or np.mean(counts.outcome == HIT) > 0.1:
        return
    true, detected = (int(np.median(side.offset - side.onset)) for side in sides)
    if not 0 < 2 * min(true, detected) < max(true, detected):
        return

    def place(length: int) -> Events:
        """Put an event at the start of one clip, and at the end of another."""
        onset = np.array([0, max(true, detected) - length])
        return Events(np.arange(2), np.zeros(2, np.int64), onset, onset + length)

    if HIT not in criterion.count(Truth(place(true), 2, 1), place(detected)).outcome:
        yield (
            f"A typical reference event lasts {true / SECOND:.2g} s and a typical detection "
            f"{detected / SECOND:.2g} s, so they can hardly match under the {criterion.name} "
            f"criterion. If one side has windows of a fixed length, use the segment criterion with "
            f"that {option('segment_length')}."
        )


def _check_tuning_set(evaluation: Evaluation, origin: PostprocessOrigin) -> Iterator[str]:
    """Point out if the tuning set overlaps with the reference, or gave no hits for its classes."""
    sample = set(origin.event_sample)
    if "tuned_on" in evaluation.system_fields:
        yield (
            "The post-processing was tuned on this same reference, so these scores are optimistic "
            "for new data."
        )
    elif sample and sample.intersection(hash_named_events(evaluation.reference.annotations)):
        yield (
            "The post-processing was tuned on a set that shares events with this reference, so "
            "these scores may be optimistic for new data."
        )
    if origin.undetected and not evaluation.rules.threshold_rule:
        undetected = set(map(normalize_name, origin.undetected))
        annotated = (evaluation.classes[label] for label in set(evaluation.truth.events.label))
        if lost := sorted(name for name in annotated if normalize_name(name) in undetected):
            yield (
                f"The reference has events of {listed(lost)}, but tuning switched these classes "
                "off. They will not be detected, unless a score is higher than all those in "
                "tuning. Tune on a set with more of their events."
            )


def _compare_with_tuning(system: System, origin: PostprocessOrigin, rules: Rules) -> Iterator[str]:
    """Point out where stored post-processing is used differently from how it was tuned."""
    if origin.criterion != str(rules.criterion):
        yield (
            f"The post-processing was tuned under another criterion, {origin.criterion}, and may "
            f"not suit {rules.title or rules.criterion}."
        )
    elif origin.tuned_for not in ("", rules.rank_by):
        yield (
            f"The post-processing was tuned for {origin.tuned_for}, but the ranking value here is "
            f"{rules.rank_by}. Give the same {option('rank_by')} for tuning and for scoring."
        )
    filters = system.postprocess.median_filter or 1
    smoothing = summarize_by_class(filters) if isinstance(filters, Mapping) else str(filters)
    if origin.boxed and not system.postprocess.boxes:
        yield (
            "The thresholds were tuned for bounding boxes, but the boxes are not applied, because "
            "the given median filter replaces them. Leave the filter out, or tune again with it."
        )
    elif origin.smoothing != smoothing:
        yield "The thresholds were tuned with another median filter, and may not suit this one."
    if origin.picked_on and origin.gated != (system.gate is not None):
        then, now = ("with", "without") if origin.gated else ("without", "with")
        yield f"The post-processing was tuned {then} a gate, and is used {now} one."


def _find_far_past(events: Events, ends: Array) -> Array:
    """Find the rows that go on well past these ends, if there are too many for a typing error."""
    (far,) = (events.offset > 1.2 * ends + SECOND).nonzero()
    return far if len(far) >= max(SEVERAL, len(events) / 5) else far[:0]


def _are_all_early(events: Events, ends: Array, fraction: float) -> bool:
    """Tell whether there are many events, and all lie in this first fraction of their clips."""
    if len(events) < MANY or (events.offset > fraction * ends[events.clip]).any():
        return False
    # In only a few clips, they may be a single bout of calls.
    is_extreme = (events.offset <= ends[events.clip] // 500).all()
    return bool(is_extreme or len(np.unique(events.clip)) >= MANY / 2)


def _measure_time_past(detections: Events, limits: Array) -> float:
    """Return the fraction of the detected time that lies past each clip's limit, or NaN."""
    limit = limits[detections.clip]
    past = np.maximum(detections.offset, limit) - np.maximum(detections.onset, limit)
    total = (detections.offset - detections.onset).sum(dtype=float)
    return float(past.sum(dtype=float) / total) if total else np.nan


def _check_against_durations(
    events: Events, durations: Array, clips: list[str], side: str
) -> Iterator[Finding]:
    """Look for events that lie past the end of their clip."""
    ends = durations[events.clip]
    if len(far := _find_far_past(events, ends)):
        row = far[events.offset[far].argmax()]
        yield Finding(
            f"{side} has {counted(len(far), 'event')} of {len(events):,} well past the end of the "
            f"clip, as at {events.offset[row] / SECOND:g} s in "
            f"{quoted(clips[events.clip[row]])}. Are its times frames or milliseconds, "
            "or the durations wrong? Give both in seconds.",
            refuses=True,
        )
    elif len(late := events.clip[events.onset > ends]):
        yield Finding(
            f"{side} has {counted(len(late), 'event')} after the end of the clip, as in "
            f"{quoted(clips[late.min()])}. Check that the durations are right and in "
            "seconds."
        )


def _check_frame_rate(
    events: Events, ends: Array, hop: float, detections: Events
) -> Iterator[Finding]:
    """Compare the length of frame scores with the reference, when no durations are given."""
    are_short = len(_find_far_past(events, ends.max(initial=0))) > 0
    are_far_too_long = _are_all_early(events, ends, 1 / 5)
    # Padding adds time without detections. A hop that is too long stretches the detections too.
    are_stretched = _are_all_early(events, ends, 0.65) and (
        _measure_time_past(detections, np.full(len(ends), events.end)) > 1 / 5
    )
    if are_short or are_far_too_long or are_stretched:
        yield Finding(
            f"The scores go on until {ends.max() / SECOND:g} s and the reference until "
            f"{events.end / SECOND:g} s. Check the frame rate, and that the times of both are "
            "seconds, not ms or frames.",
            # Longer scores may be padded, but hardly in frames that count 0, 1, 2 in many clips.
            refuses=are_short or (are_far_too_long and hop == 1 and len(ends) >= MANY / 2),
        )


def _check_time_units(true: Events, detected: Events) -> Iterator[Finding]:
    """Compare the range of times on the two sides."""
    short, long = sorted([true, detected], key=lambda side: side.end)
    if not short.end or (factor := long.end / short.end) <= 5:
        return
    # An untrained model may fire at the same few frames of every clip, which is not another unit.
    evidence = min(len(np.unique(short.offset)), len(long))
    factor = min(factor, float(np.median(long.offset) / max(np.median(short.offset), 1)))
    is_certain = (evidence >= MANY and factor > 5) or (evidence >= SEVERAL and factor > 100)
    if is_certain or long.end > 20 * max(short.end, 5 * SECOND):
        yield Finding(
            f"The detections go on until {detected.end / SECOND:g} s, which is on another scale "
            "than the reference. Check that times are seconds, not ms or frames. If they are, "
            f"give the annotated duration of each recording with {option('clips')}.",
            refuses=is_certain,
        )


def _check_score_lengths(
    ends: Array, durations: Array, hop: float, detections: Events
) -> Iterator[Finding]:
    """Compare where each clip's frame scores end with its duration."""
    frame = hop * SECOND
    differs = np.abs(ends - durations) > durations / 20 + max(frame, SECOND / 4)
    are_long_enough = (ends + frame >= durations).all()
    # Padding gives clips of many durations the same length, or adds time without detections.
    if differs.mean() >= 0.9 and not (
        are_long_enough
        and (
            _have_fewer_lengths(ends, durations) or _measure_time_past(detections, durations) < 0.1
        )
    ):
        padding = " If the clips were padded, cut the scores to the durations."
        yield Finding(
            f"The scores end after {ends.mean() / SECOND:.4g} s on average, but the clips last "
            f"{durations.mean() / SECOND:.4g} s. Check the frame rate, and that durations are "
            f"seconds.{padding if are_long_enough else ''}",
            refuses=len(ends) >= SEVERAL,
        )


def _check_cut_scores(
    reference: Reference, ends: Array, durations: Array, hop: float
) -> Iterator[Finding]:
    """Look for frame scores that stop before the reference's events do."""
    slack = np.maximum(durations / 20, max(2, hop) * SECOND)
    unscored_events = np.minimum(reference.events.ends(len(ends)), durations) - ends
    if cut := int(np.count_nonzero(unscored_events > slack)):
        # Naming only the clips whose events are cut would tell a team where events lie.
        (short,) = (durations - ends > slack).nonzero()
        yield Finding(
            f"The scores of {counted(len(short), 'clip')} stop long before the clip does, "
            f"as at {ends[short[0]] / SECOND:g} s of {durations[short[0]] / SECOND:g} s in "
            f"{quoted(reference.clips[short[0]])}. Were the files cut short? Write them again.",
            refuses=cut >= SEVERAL,
        )


def _have_fewer_lengths(ends: Array, durations: Array) -> bool:
    """Tell whether the clips' durations vary widely, while their scores have few lengths."""
    _, clips_per_duration = np.unique(durations, return_counts=True)
    is_varied = 2 * clips_per_duration.max() <= len(durations)
    return bool(is_varied and 2 * len(np.unique(ends)) <= len(clips_per_duration))


def _check_rows(events: Events, reference: Reference, rules: Rules, side: str) -> Iterator[Finding]:
    """Look for events of zero length, identical rows, and events that are cut into many rows."""
    criterion = rules.criterion
    if not criterion.needs_times or not len(events):
        return
    is_point = events.offset == events.onset
    if is_point.any() and (
        lost := np.count_nonzero(criterion.ignores_instants(events.onset[is_point]))
    ):
        yield Finding(
            f"{side} has {counted(lost, 'event')} of zero length that cannot be a hit under the "
            f"{criterion.name} criterion. Give such events a length, or use "
            f"{option('criterion', 'event')}."
        )
    if rules.merge_gap is not None:
        return
    hashes = hash_rows(events)
    if repeats := np.count_nonzero(hashes[1:] == hashes[:-1]):
        effect = "Each counts" if criterion.pairs_rows else "That changes no count"
        yield Finding(f"{side} has {counted(repeats, 'identical row')}. {effect}.")
    if criterion.pairs_rows and len(events) >= SEVERAL:
        axis = CellAxis(len(reference.clips), int(events.label.max()) + 1, events.end)
        starts, stops = map(np.sort, axis.keys(events[~is_point] if is_point.any() else events))
        if (touching := np.count_nonzero(starts[1:] == stops[:-1])) > len(events) / 10:
            yield Finding(
                f"{side} has {counted(touching, 'row')} that start where another of the class "
                f"ends, and each is an event. If they are parts of longer ones, give "
                f"{option('merge_gap', 0)}."
            )


def _check_completeness(aligned: Aligned) -> Iterator[Finding]:
    """Look for an estimate that lacks many of the clips that have reference events."""
    has_events = np.bincount(aligned.reference.events.clip, minlength=len(aligned.is_named)) > 0
    clips, named = np.count_nonzero(has_events), np.count_nonzero(has_events & aligned.is_named)
    if clips >= MANY and named < clips * 2 / 3:
        yield Finding(
            f"The estimate has rows for only {named:,} of the {clips:,} clips with reference "
            "events, and the others are all misses. Is it complete?"
        )
