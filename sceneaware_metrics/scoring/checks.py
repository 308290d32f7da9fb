"""Checks of plausibility: where the input itself shows that a result would be wrong or mislead.

Each check yields findings. Ordinary data yields none that refuse.
"""

import re
from collections.abc import Iterable, Iterator, Mapping
from pathlib import PurePath
from typing import NamedTuple

import numpy as np

from ..core.arrays import Array
from ..core.events import Events
from ..core.hashes import row_hashes
from ..core.measures import is_threshold_free
from ..core.names import normalize_name
from ..core.spans import CellAxis
from ..core.timebase import MICROSECONDS
from ..core.tracks import DEFAULT_THRESHOLD
from ..criteria.curves import ThresholdRule
from ..errors import InputError, counted, listed, option, quoted
from .alignment import Aligned
from .detection import Detector
from .evaluation import Evaluation
from .reference import Reference
from .rules import Rules
from .signature import of_classes
from .system import System

SECOND = MICROSECONDS
MANY, SEVERAL = 10, 3
ROUNDING = 0.01  # how far outside 0 to 1 a probability, or a threshold picked for one, may lie
_HUMAN_STEPS = (10_000, 50_000, 100_000, 250_000)  # of times that people or protocols round to
_LIKE_OUTPUT = re.compile(r"pred|estim|\best\b|output|submi|detect")
_LIKE_REFERENCE = re.compile(r"\bref\b|reference|truth|\bgt\b|annot")


class Finding(NamedTuple):
    message: str
    refuses: bool = False
    voids_counts: bool = False
    """Whether only the threshold-free values can be given."""


def judged(findings: Iterable[Finding], rules: Rules) -> list[str]:
    """The findings as notices, unless one refuses and the rules do not force it."""
    notices = []
    for finding in findings:
        if finding.refuses and not rules.force:
            raise InputError(f"{finding.message} If it is right, give {option('force', True)}.")
        notices.append(finding.message)
    return notices


def of_reference(reference: Reference, rules: Rules) -> Iterator[Finding]:
    events, durations = reference.events, reference.durations
    if durations is not None and not reference.annotations.untimed:
        yield from _past_durations(events, durations, reference, "The reference")
        yield from _all_at_the_start(events, durations)
    yield from _of_rows(events, reference, rules, "The reference")
    if reference.unscored_clips and (rules.psds or rules.rank_by.endswith("fp_per_hour")):
        yield Finding(
            f"The reference lacks {counted(len(reference.unscored_clips), 'clip')} of "
            f"{rules.clips.source}, whose time does not count towards false positives per hour: "
            f"{listed(reference.unscored_clips, 3)}. If they are silent, give "
            f"{option('unknown_clips', 'silent')}."
        )


def of_system(
    aligned: Aligned, system: System, rules: Rules, detector: Detector
) -> Iterator[Finding]:
    reference, output = aligned.reference, detector.output
    if output is not None:
        yield from _of_scale(aligned, system, rules, *detector.extremes)
    if aligned.scores and output is not None:
        if aligned.given.untimed:
            return
        ends = output.ends(len(reference.clips))
        if reference.durations is not None:
            yield from _of_lengths(aligned, ends, reference.durations)
        elif not reference.annotations.untimed:
            yield from _of_frame_units(reference.events, ends, aligned.scores.scores.hop)
        return
    if rules.criterion.averages_frames:
        yield Finding("Only frame scores are pooled by the mean. A row marks each of its segments.")
    events = max(aligned.tables, key=len)
    if not len(events):
        yield Finding("The estimate has no detections.")
        return
    if not (aligned.given.untimed or reference.annotations.untimed):
        if reference.durations is not None:
            # Short clips may have been padded, so only the longest duration is a limit.
            longest = np.full_like(reference.durations, reference.durations.max())
            yield from _past_durations(events, longest, reference, "The estimate")
        yield from _of_time_units(reference, events)
    yield from _of_rows(events, reference, rules, "The estimate")
    yield from _of_coverage(aligned)
    yield from _of_swapped_sides(aligned, events)


def of_evaluation(evaluation: Evaluation, system: System, tuned_here: bool) -> Iterator[Finding]:
    """How the result came about, which its numbers do not show."""
    rules, thresholds = evaluation.rules, evaluation.postprocess.threshold
    if rules.threshold_rule:
        yield from _of_pick(evaluation, system)
    elif thresholds is None and evaluation.counts is not None:
        if system.postprocess.threshold is not None:
            yield Finding("There is no confidence column for the threshold, so every row counts.")
        elif evaluation.swept and not is_threshold_free(rules.rank_by):
            yield Finding(
                f"Every row counts, whatever its confidence. Give {option('threshold')} a number, "
                "or best, to use the confidence column."
            )
    elif isinstance(given := system.postprocess.threshold, Mapping) and isinstance(
        thresholds, Mapping
    ):
        named = set(map(normalize_name, given))
        if lacking := [label for label in thresholds if normalize_name(label) not in named]:
            yield Finding(
                f"There is no threshold for {listed(lacking)}, which the reference lacks. Their "
                f"rows above {DEFAULT_THRESHOLD} count."
            )
    if tuned_here:
        yield Finding(
            "The post-processing was picked on this very reference, so these scores are optimistic "
            "for new data."
        )
    if evaluation.swept:
        yield from _of_origin(system, rules)
    if rules.psds:
        by_class = evaluation.class_psds["psds"]
        if unscored := [evaluation.classes[label] for label in np.isnan(by_class).nonzero()[0]]:
            yield Finding(f"PSDS leaves out {listed(sorted(unscored))}: no reference events.")
        if evaluation.swept is None and evaluation.counts is not None:
            yield Finding(
                "This PSDS is that of a single operating point. Frame scores, confidences or more "
                "operating points give a higher one."
            )


def of_ranking(reference: Reference, rules: Rules) -> Iterator[Finding]:
    scenes = [normalize_name(scene) for scene in reference.scenes]
    if not (reference.incidence and len(scenes) > 1 and rules.rank_by.endswith(("hm", "e_psds"))):
        return
    clips = zip(reference.clips, reference.scene.tolist(), strict=True)
    showing = [clip for clip, scene in clips if scenes[scene] in normalize_name(clip)]
    if 2 * len(showing) >= len(reference.clips):
        yield Finding(
            f"The names of {counted(len(showing), 'clip')} show their scene, as in "
            f"{quoted(showing[0])}. A system that reads it there can avoid every severe error."
        )


def _of_scale(
    aligned: Aligned, system: System, rules: Rules, lowest: float, highest: float
) -> Iterator[Finding]:
    if lowest > highest:
        return
    noun = "scores" if aligned.scores else "confidences"
    seen = f"The {noun} range from {lowest:.4g} to {highest:.4g}"
    are_probabilities = lowest >= -ROUNDING and highest <= 1 + ROUNDING
    if highest <= 0:
        kind, usual = "log-probabilities", f"{np.log(DEFAULT_THRESHOLD):.3f}"
    elif lowest < 0:
        kind, usual = "logits", "0"
    elif highest <= 100:
        kind, usual = "percent", "50"
    else:
        kind, usual = "bytes", "127"
    advice = f"Give {option('threshold')} a value on their scale: {usual} if they are {kind}."
    if system.gate and lowest < -ROUNDING:
        yield Finding(
            f"{seen}, and a gate would raise the negative ones. Give probabilities.", True
        )
    given = system.postprocess.threshold
    if rules.threshold_rule or (given is None and (are_probabilities or not aligned.scores)):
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


def _far_past(events: Events, ends: Array) -> Array:
    """The rows that go on well past these ends, if there are too many of them for a slip."""
    (far,) = (events.offset > 1.2 * ends + SECOND).nonzero()
    return far if len(far) >= max(SEVERAL, len(events) / 5) else far[:0]


def _are_early(events: Events, ends: Array, part: int) -> bool:
    """Whether many events all lie in the first part of their clips, out of so many parts."""
    if len(events) < MANY or (events.offset > ends[events.clip] // part).any():
        return False
    # In a few clips, they may be a single bout of calls.
    is_extreme = (events.offset <= ends[events.clip] // 500).all()
    return bool(is_extreme or len(np.unique(events.clip)) >= MANY / 2)


def _past_durations(
    events: Events, durations: Array, reference: Reference, side: str
) -> Iterator[Finding]:
    own = durations[events.clip]
    (late,) = (events.offset > own).nonzero()
    if len(far := _far_past(events, own)):
        row = far[events.offset[far].argmax()]
        yield Finding(
            f"{side} has {counted(len(far), 'event')} of {len(events):,} well past the end of the "
            f"clip, as at {events.offset[row] / SECOND:g} s in "
            f"{quoted(reference.clips[events.clip[row]])}. Are its times frames or milliseconds, "
            "or the durations wrong? Give both in seconds.",
            refuses=True,
        )
    elif events is reference.events and len(after := late[events.onset[late] > own[late]]):
        yield Finding(
            f"{side} has {counted(len(after), 'event')} after the end of the clip, as in "
            f"{quoted(reference.clips[events.clip[after].min()])}. Check that the durations are "
            "right and in seconds."
        )


def _all_at_the_start(events: Events, durations: Array) -> Iterator[Finding]:
    if _are_early(events, durations, 50):
        yield Finding(
            f"All {len(events):,} events of the reference end within {events.end / SECOND:g} s, "
            f"but the clips last {np.median(durations) / SECOND:g} s. Are the durations "
            "milliseconds or samples? Give the annotated length in seconds.",
            refuses=True,
        )


def _of_frame_units(events: Events, ends: Array, hop: float) -> Iterator[Finding]:
    """Without durations, only the reference shows whether the frames' times can be right."""
    is_late = len(_far_past(events, ends.max(initial=0))) > 0
    if is_late or _are_early(events, ends, 5):
        yield Finding(
            f"The scores go on until {ends.max() / SECOND:g} s and the reference until "
            f"{events.end / SECOND:g} s. Check the frame rate, and that the times of both are "
            "seconds, not ms or frames.",
            # Longer scores may be padded, but hardly in frames that count 0, 1, 2 in many clips.
            refuses=is_late or (hop == 1 and len(ends) >= MANY / 2),
        )


def _of_time_units(reference: Reference, events: Events) -> Iterator[Finding]:
    short, long = sorted([reference.events, events], key=lambda side: side.end)
    if not short.end or (factor := long.end / short.end) <= 5:
        return
    seen = (
        f"The detections go on until {events.end / SECOND:g} s, which is on another scale than the "
        "reference. Check that times are seconds, not ms or frames, and that the whole of each "
        "recording is annotated."
    )
    # An untrained model may fire at the same few frames of every clip, which is no other unit.
    evidence = min(len(np.unique(short.offset)), len(long))
    factor = min(factor, float(np.median(long.offset) / max(np.median(short.offset), 1)))
    if (evidence >= MANY and factor > 5) or (evidence >= SEVERAL and factor > 100):
        yield Finding(seen, refuses=True)
    elif long.end > 20 * max(short.end, 5 * SECOND) and (
        reference.durations is None or long.end > reference.durations.max()
    ):
        yield Finding(seen)


def _of_lengths(aligned: Aligned, ends: Array, durations: Array) -> Iterator[Finding]:
    assert aligned.scores is not None
    reference, frame = aligned.reference, aligned.scores.scores.hop * SECOND
    unscored = np.minimum(reference.events.ends(len(ends)), durations) - ends
    slack = np.maximum(durations / 20, max(2 * SECOND, frame))
    cut = int(np.count_nonzero(unscored > slack))
    other = np.abs(ends - durations) > durations / 20 + max(frame, SECOND / 4)
    # Padding gives clips of many durations few lengths, none of which is too short.
    is_padded = (ends + frame >= durations).all() and (
        2 * len(np.unique(ends)) <= len(np.unique(durations))
        and 2 * np.unique(durations, return_counts=True)[1].max() <= len(durations)
    )
    if other.mean() >= 0.9 and not is_padded:
        yield Finding(
            f"The scores end after {ends.mean() / SECOND:.4g} s on average, but the clips last "
            f"{durations.mean() / SECOND:.4g} s. Check the frame rate, and that durations are "
            "seconds.",
            refuses=len(ends) >= SEVERAL,
        )
    elif cut:
        # Naming only the clips whose events are cut would tell a team where events lie.
        (short,) = (durations - ends > slack).nonzero()
        yield Finding(
            f"The scores of {counted(len(short), 'clip')} stop long before the clip does, "
            f"as at {ends[short[0]] / SECOND:g} s of {durations[short[0]] / SECOND:g} s in "
            f"{quoted(reference.clips[short[0]])}. Were the files cut short? Write them again.",
            refuses=cut >= SEVERAL,
        )


def _of_rows(events: Events, reference: Reference, rules: Rules, side: str) -> Iterator[Finding]:
    criterion = rules.criterion
    if not criterion.needs_times or not len(events):
        return
    is_point = events.offset == events.onset
    if is_point.any() and (lost := np.count_nonzero(criterion.ignores(events.onset[is_point]))):
        yield Finding(
            f"{side} has {counted(lost, 'event')} of zero length that cannot be a hit under the "
            f"{criterion.name} criterion. Give such events a length, or use "
            f"{option('criterion', 'event')}."
        )
    if rules.merge_gap is not None:
        return
    hashes = row_hashes(events)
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


def _of_coverage(aligned: Aligned) -> Iterator[Finding]:
    if len(aligned.named) < MANY:
        return
    annotated = np.bincount(aligned.reference.events.clip, minlength=len(aligned.named)) > 0
    clips, named = np.count_nonzero(annotated), np.count_nonzero(annotated & aligned.named)
    if clips >= MANY and named < clips * 2 / 3:
        yield Finding(
            f"The estimate has rows for only {named:,} of the {clips:,} clips with reference "
            "events, and the others are all misses. Is it complete?"
        )


def _of_swapped_sides(aligned: Aligned, events: Events) -> Iterator[Finding]:
    reference, given = aligned.reference, aligned.given
    true_name, name = (normalize_name(PurePath(side.source).name) for side in (reference, given))
    if given.scenes and not reference.scenes:
        sign = "Only the estimate has scenes"
    elif all(p.search(n) for p, n in ((_LIKE_OUTPUT, true_name), (_LIKE_REFERENCE, name))):
        sign = f"The reference is {quoted(reference.source)}"
    elif (step := _frame_step(reference.events)) and not _frame_step(events, round_too=True):
        sign = f"Only the reference's times lie on a grid of {step / SECOND:g} s, as a model's do"
    else:
        return
    yield Finding(f"{sign}. Are the reference and the estimate swapped?")


def _frame_step(events: Events, round_too: bool = False) -> int:
    """The step of at least 10 ms on which all of many onsets lie, or 0."""
    if len(events) < 5 * MANY:
        return 0
    step = int(np.gcd.reduce(events.onset[:: 1 + len(events) // 200]))
    is_round = step in _HUMAN_STEPS or step % (SECOND // 2) == 0
    return step if step >= _HUMAN_STEPS[0] and (round_too or not is_round) else 0


def _of_origin(system: System, rules: Rules) -> Iterator[Finding]:
    """Where stored post-processing is used otherwise than it was picked."""
    if not (origin := system.postprocess.origin):
        return
    if origin.criterion != str(rules.criterion):
        yield Finding(
            f"The post-processing was picked under another criterion, {origin.criterion}, and may "
            f"not suit {rules.title or rules.criterion}."
        )
    filters = system.postprocess.median_filter or 1
    if origin.smoothing != (of_classes(filters) if isinstance(filters, Mapping) else str(filters)):
        yield Finding(f"The thresholds were picked with another median filter: {origin.smoothing}.")
    if origin.picked_on and origin.gated != (system.gate is not None):
        then, now = ("with", "without") if origin.gated else ("without", "with")
        yield Finding(f"The post-processing was picked {then} a gate, and is used {now} one.")


def _of_pick(evaluation: Evaluation, system: System) -> Iterator[Finding]:
    pick = evaluation.rules.threshold_rule
    assert pick is not None
    goal = f"highest {pick.measure}"
    if pick.at_least is not None:
        goal = f"most hits at a precision of {pick.at_least:g}"
    own = "" if system.postprocess.threshold is None else " The system's own are not used."
    yield Finding(
        f"Each class's threshold is the one with the {goal} on the data being scored, so these "
        f"scores are optimistic for new data.{own}"
    )
    yield from of_untuned(evaluation, pick)


def of_untuned(evaluation: Evaluation, pick: ThresholdRule) -> Iterator[Finding]:
    """The classes that no threshold suits, in an evaluation at the picked thresholds."""
    thresholds = evaluation.postprocess.threshold
    assert isinstance(thresholds, Mapping)
    hits = dict(zip(evaluation.classes, evaluation.totals.by_class["tp"], strict=True))
    if not (untuned := [label for label in thresholds if not hits[label]]):
        return
    if pick.at_least is None:
        yield Finding(
            f"No threshold gives a hit for {listed(untuned)}. Theirs is {DEFAULT_THRESHOLD}, or "
            "their highest score if that is more."
        )
    else:
        yield Finding(
            f"No threshold reaches a precision of {pick.at_least:g} for "
            f"{counted(len(untuned), 'class')}, where nothing is detected: {listed(untuned)}."
        )
