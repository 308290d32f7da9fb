"""The event and overlap criteria, which pair reference events and detections one to one.

The hits are a maximum matching, so they do not depend on the order of the rows.
"""

from abc import abstractmethod
from collections import defaultdict
from dataclasses import dataclass
from functools import partial
from typing import ClassVar

import numpy as np

from ..core.arrays import Array, expand_ranges
from ..core.counts import Counts, Truth
from ..core.events import MAX_SECONDS, Events, scale_lengths, to_microseconds
from ..core.frames import Grid
from ..core.spans import Axis
from ..core.tracks import Confidences, ScoredOutput
from ..errors import InputError, SettingError, check_range, option
from .candidates import Candidates, count_detection_changes
from .criterion import Criterion, parameter
from .matching import DynamicMatching, match_by_rank, match_first_rank, maximum_matching
from .sweeps import SWEEPING, Changes, Sweep, Sweeps

# Without a limit, many almost identical events would need quadratic time and memory.
MAX_PAIRS = 10_000_000
MAX_PAIRS_PER_EVENT = 10


@dataclass(frozen=True)
class PairingCriterion(Criterion):
    """A criterion under which reference events and detections form one-to-one pairs."""

    extra_measures: ClassVar[tuple[str, ...]] = ("average_precision",)
    pairs_rows: ClassVar[bool] = True
    counts_substitutions: ClassVar[bool]

    @abstractmethod
    def find_pairs(self, reference: Events, estimate: Events, clips: int) -> tuple[Array, Array]:
        """Find the reference and estimate rows that agree in clip and time, in any classes."""

    def count(self, truth: Truth, estimate: Events) -> Counts:
        """Maximize first the hits, then the matches with optional events, then substitutions."""
        # After sorting, the order of the rows cannot decide which of two events is the hit.
        reference, estimate = (
            _sort_events(truth.events, truth.clips),
            _sort_events(estimate, truth.clips),
        )
        true, detected = self.find_pairs(reference, estimate, truth.clips)
        same_class = reference.label[true] == estimate.label[detected]
        if not self.counts_substitutions:
            true, detected, same_class = (
                true[same_class],
                detected[same_class],
                same_class[same_class],
            )
        hit, substituted = match_by_rank(true, detected, same_class)

        missed, false = np.ones(len(reference), bool), np.ones(len(estimate), bool)
        missed[true[hit]] = False
        if len(truth.optional):
            # One matching can cover both the hits above and the detections of a maximum matching
            # that includes the optional events (Mendelsohn and Dulmage, 1958).
            optional, excused = self._find_class_pairs(
                _sort_events(truth.optional, truth.clips), estimate, truth
            )
            left, right = np.append(true, optional + len(reference)), np.append(detected, excused)
            rank = np.append(np.where(same_class, 1, 3), np.full(len(optional), 2))
            false[right[rank < 3][maximum_matching(left[rank < 3], right[rank < 3])]] = False
            # Substitutions are a third rank. Their weights add up by component, and so by clip.
            _, usable = match_first_rank(left, right, rank == 1)
            _, substituted = match_by_rank(left[usable], right[usable], rank[usable] < 3)
            detected = right[usable]
        else:
            false[detected[hit]] = False
        per_clip = np.bincount(estimate.clip[detected], substituted, truth.clips)
        return Counts.from_events(reference[~missed], estimate[false], reference[missed], per_clip)

    def sweep(self, truth: Truth, output: ScoredOutput) -> Sweeps:
        """Find a maximum matching at every threshold. Optional events are not supported."""
        if isinstance(output, Confidences):
            (labels,) = output.scored.nonzero()
            candidates = Candidates.from_confidences(output, truth.clips)
            sweeps = _sweep_matching(
                candidates, *self._find_class_pairs(truth.events, candidates.events, truth), labels
            )
            yield from zip(labels.tolist(), sweeps, strict=True)
            return
        yield from output.map_classes(partial(self._sweep_track, truth, output.grid), SWEEPING)

    def _sweep_track(self, truth: Truth, grid: Grid, label: int, track: Array) -> Sweep:
        reference = truth.events[truth.events.label == label]
        annotated = (np.bincount(reference.clip, minlength=truth.clips) > 0)[grid.clip]
        # Clips without the class have no hits, so their detections only need to be counted.
        candidates = Candidates.from_tracks({label: np.where(annotated, track, -np.inf)}, grid)
        pairs = self.find_pairs(reference, candidates.events, truth.clips)
        (sweep,) = _sweep_matching(candidates, *pairs, np.array([label]))
        false_alarms = [sweep.false_alarms, count_detection_changes(track, grid, ~annotated)]
        return Sweep(sweep.hits, Changes.concat(false_alarms))

    def _find_class_pairs(
        self, reference: Events, estimate: Events, truth: Truth
    ) -> tuple[Array, Array]:
        """Find the reference and estimate rows that agree in clip, time and class."""
        sides = reference.separate_classes(truth.clips), estimate.separate_classes(truth.clips)
        return self.find_pairs(*sides, truth.clips * truth.classes)


@dataclass(frozen=True)
class Event(PairingCriterion):
    """The collar-based criterion: a hit is a pair of events with close onsets and offsets.

    Events are paired one to one, so that there are as many hits as possible.

    Args:
        collar: The largest allowed difference between two onsets, in seconds.
        offset_ratio: Offsets may differ by this fraction of the reference event's length, or by
            the collar if that is larger.
        onset_only: Ignore offsets.
        offset_only: Ignore onsets.

    >>> sam.evaluate([(0, 2, "dog")], [(0.1, 2.3, "dog")], criterion=sam.Event()).micro["tp"]
    1
    """

    collar: float = parameter(
        0.2, "The largest difference in seconds that is allowed between onsets or offsets."
    )
    offset_ratio: float = parameter(
        0.2, "Offsets may also differ by this fraction of the reference event's length."
    )
    onset_only: bool = parameter(False, "Compare only the onsets of events.")
    offset_only: bool = parameter(False, "Compare only the offsets of events.")
    name: ClassVar[str] = "event"
    counts_substitutions: ClassVar[bool] = True

    def __post_init__(self) -> None:
        check_range("The collar", self.collar, 0, MAX_SECONDS)
        check_range("The offset ratio", self.offset_ratio, 0, 1)
        if self.onset_only and self.offset_only:
            raise SettingError("Onset-only and offset-only exclude each other. Choose one.")

    def ignores_instants(self, times: Array) -> Array:
        return np.zeros(len(times), bool)

    def find_unused_keywords(self) -> dict[str, str]:
        return {"offset_ratio": f"without {option('onset_only', True)}"} if self.onset_only else {}

    def find_pairs(self, reference: Events, estimate: Events, clips: int) -> tuple[Array, Array]:
        collar = to_microseconds(self.collar)
        lengths = reference.offset - reference.onset
        tolerance = np.maximum(collar, scale_lengths(lengths, self.offset_ratio))
        if self.offset_only:
            centre, reach, times = reference.offset, tolerance, estimate.offset
        else:
            centre, reach, times = reference.onset, collar, estimate.onset
        true, detected = _find_within(
            reference, centre - reach, centre + reach, estimate, times, clips
        )
        if self.onset_only or self.offset_only:
            return true, detected
        fits = np.abs(reference.offset[true] - estimate.offset[detected]) <= tolerance[true]
        return true[fits], detected[fits]


@dataclass(frozen=True)
class Overlap(PairingCriterion):
    """The overlap criterion: a hit is a pair of events of one class that overlap enough.

    Events are paired one to one, so that there are as many hits as possible.

    Args:
        min_iou: The intersection over union (IoU) of a pair must be above this value.

    >>> sam.evaluate([(0, 2, "dog")], [(1, 3, "dog")], criterion=sam.Overlap(0.3)).micro["tp"]
    1
    """

    min_iou: float = parameter(
        0.3,
        "A detection and a reference event match if their intersection over union is above this.",
    )
    name: ClassVar[str] = "overlap"
    counts_substitutions: ClassVar[bool] = False

    def __post_init__(self) -> None:
        check_range("The minimum intersection over union", self.min_iou, 0, 1)
        if self.min_iou == 1:
            raise SettingError("No intersection over union is above 1. Choose a lower limit.")

    def find_pairs(self, reference: Events, estimate: Events, clips: int) -> tuple[Array, Array]:
        # A detection whose onset is further from the reference's cannot reach the minimum IoU.
        later = (reference.offset - reference.onset) * (1 - self.min_iou)
        longest = (estimate.offset - estimate.onset).max(initial=0)
        earlier = np.minimum(later / max(self.min_iou, 1e-15), longest)
        low = reference.onset - earlier.astype(np.int64) - 1
        high = reference.onset + later.astype(np.int64) + 1
        true, detected = _find_within(reference, low, high, estimate, estimate.onset, clips)
        onsets = reference.onset[true], estimate.onset[detected]
        offsets = reference.offset[true], estimate.offset[detected]
        shared = np.minimum(*offsets) - np.maximum(*onsets)
        union = np.maximum(*offsets) - np.minimum(*onsets)
        fits = shared / np.maximum(union, 1) > self.min_iou
        return true[fits], detected[fits]


def _find_within(
    reference: Events, low: Array, high: Array, estimate: Events, times: Array, clips: int
) -> tuple[Array, Array]:
    """Find the reference and estimate rows of the same clip with low <= time <= high.

    `low` and `high` belong to the reference rows, and `times` to the estimate rows.
    """
    axis = Axis(clips, max(reference.end, estimate.end))
    keys = axis.key(estimate.clip, times)
    order = keys.argsort(kind="stable")
    keys = keys[order]
    first = keys.searchsorted(axis.key(reference.clip, np.maximum(low, 0)), "left")
    stop = keys.searchsorted(axis.key(reference.clip, np.minimum(high, axis.end)), "right")
    limit = max(MAX_PAIRS, MAX_PAIRS_PER_EVENT * (len(reference) + len(estimate)))
    if (stop - first).sum() > limit:
        # The message omits the number of pairs, which would reveal something of a hidden reference.
        raise InputError(
            "Too many pairs of events lie close enough to be compared. The limit is "
            f"{MAX_PAIRS:,}, or {MAX_PAIRS_PER_EVENT:,} for each event. Remove repeated rows, "
            "allow less tolerance, or use the segment or intersection criterion."
        )
    true, position = expand_ranges(first, stop)
    return true, order[position]


def _sort_events(events: Events, clips: int) -> Events:
    """Sort events by clip, onset, offset and label."""
    onsets = Axis(clips, events.end).key(events.clip, events.onset)
    order = onsets.argsort()
    onsets = onsets[order]
    # Only rows with the same onset need the slower sort by all columns.
    same = np.zeros(len(order) + 1, bool)
    same[1:-1] = onsets[1:] == onsets[:-1]
    (tied,) = (same[1:] | same[:-1]).nonzero()
    rows = order[tied]
    order[tied] = rows[np.lexsort((events.label[rows], events.offset[rows], onsets[tied]))]
    return events[order]


def _sweep_matching(candidates: Candidates, true: Array, rows: Array, labels: Array) -> list[Sweep]:
    """Sweep the classes `labels`, where reference `true[i]` can pair with candidate `rows[i]`."""
    # A reference that shares no candidate with another is a hit while any of its candidates exists.
    shared = np.bincount(rows)[rows] > 1
    contested = np.bincount(true, shared)[true] > 0
    ones = np.ones(np.count_nonzero(~contested), np.int64)
    needed = np.ones(true.max(initial=0) + 1, np.int64)
    hits = candidates.count_satisfied(rows[~contested], true[~contested], ones, needed)
    hits = hits + _match_contested(candidates, rows[contested], true[contested])
    false_alarms = candidates.count_existing(slice(None)) - hits
    return list(
        map(
            Sweep,
            candidates.split_changes(hits, labels),
            candidates.split_changes(false_alarms, labels),
        )
    )


def _match_contested(candidates: Candidates, rows: Array, true: Array) -> Array:
    """Return the change of the hits at each step, for references that compete for candidates."""
    references = defaultdict(list)
    for row, reference in zip(rows.tolist(), true.tolist(), strict=True):
        references[row].append(~reference)  # Negative numbers keep the two sides apart.
    rows = np.array(list(references), np.int64)
    steps = candidates.list_steps(rows)
    level = candidates.level[steps]
    order = (-level).argsort(kind="stable")[: np.count_nonzero(level > -np.inf)]

    change, matching = np.zeros(len(candidates.level)), DynamicMatching()
    for row, step in zip(np.tile(rows, 2)[order].tolist(), steps[order].tolist(), strict=True):
        if row in matching.neighbours:
            change[step] += matching.remove(row)
        else:
            change[step] += matching.add(row, references[row])
    return change
