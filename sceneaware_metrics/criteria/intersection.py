"""The intersection criterion (Bilen et al., 2020), and PSDS, which builds on it."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar

import numpy as np

from ..core.arrays import Array, append_value
from ..core.counts import Counts, Truth
from ..core.events import Events, scale_lengths
from ..core.measures import PSDS_VALUES
from ..core.spans import Axis, CellAxis, Spans, unite_events
from ..core.tracks import Confidences, ScoredOutput
from ..errors import check_range, option
from .candidates import Candidates
from .criterion import Criterion, parameter
from .sweeps import SWEEPING, Changes, Sweep, Sweeps, find_class_rows


@dataclass(frozen=True)
class Intersection(Criterion):
    """The intersection criterion: an event counts if the other side covers enough of it.

    On each side, events of one class that overlap or touch are merged first.

    Args:
        dtc: The detection tolerance criterion. A detection is a false positive if references cover
            less than this fraction of it.
        gtc: The ground truth intersection criterion. A reference event is a hit if detections that
            are not false positives cover at least this fraction of it.

    >>> est = [(0, 4, "dog"), (5, 9, "dog")]
    >>> sam.evaluate([(0, 10, "dog")], est, criterion=sam.Intersection()).micro["f_score"]
    1.0
    """

    dtc: float = parameter(
        0.7,
        "Detection tolerance criterion: the fraction of a detection that references must cover.",
    )
    gtc: float = parameter(
        0.7,
        "Ground truth intersection criterion: the fraction of a reference event that detections "
        "must cover.",
    )
    name: ClassVar[str] = "intersection"
    extra_measures: ClassVar[tuple[str, ...]] = ("average_precision",)

    def __post_init__(self) -> None:
        check_range("dtc", self.dtc, 0, 1)
        check_range("gtc", self.gtc, 0, 1)

    def count(self, truth: Truth, estimate: Events) -> Counts:
        matcher = IntersectionMatcher(self, truth, estimate.end)
        axis, true, detected = matcher.axis, matcher.true, matcher.axis.spans(estimate)
        false = matcher.is_false(detected.starts, detected.stops)
        relevant = Spans(axis, detected.starts[~false], detected.stops[~false])
        hit = relevant.cover(true.starts, true.stops) >= matcher.needed
        return Counts.from_events(
            axis.events(true.starts[hit], true.stops[hit]),
            axis.events(detected.starts[false], detected.stops[false]),
            axis.events(true.starts[~hit], true.stops[~hit]),
            np.zeros(truth.clips),
        )

    def sweep(self, truth: Truth, output: ScoredOutput) -> Sweeps:
        matcher = IntersectionMatcher(self, truth, int(output.ends(truth.clips).max()))
        if isinstance(output, Confidences):
            candidates = Candidates.from_confidences(output, truth.clips, as_union=True)
            return matcher.sweeps(candidates, output.scored.nonzero()[0])

        def sweep_group(tracks: dict[int, Array]) -> Sweeps:
            return matcher.sweeps(Candidates.from_tracks(tracks, output.grid), np.array([*tracks]))

        return output.map_groups(sweep_group, SWEEPING)

    def convert_events(self, truth: Truth, events: Events) -> Events:
        return unite_events(events, truth.clips, truth.classes)


@dataclass(frozen=True)
class PSDS(Intersection):
    """The polyphonic sound detection score. The defaults are those of `PSDS1`; see also `PSDS2`.

    Args:
        dtc: As for `Intersection`.
        gtc: As for `Intersection`.
        cttc: The cross-trigger tolerance criterion. A false positive is a cross-trigger if the
            references of another class cover at least this fraction of it.
        alpha_ct: The weight of cross-triggers.
        alpha_st: The weight of the standard deviation between the classes' true positive rates.
        max_efpr: The effective false positives per hour at which the area ends.

    >>> est = [{"onset": 0, "offset": 2, "label": "dog", "confidence": 0.9}]
    >>> sam.psds([(0, 2, "dog")], est, sam.PSDS(max_efpr=50), clips=10).value
    1.0
    """

    cttc: float = parameter(
        0.3,
        "Cross-trigger tolerance criterion: the fraction of a false positive that references of "
        "another class must cover.",
    )
    alpha_ct: float = parameter(
        0.0, "The weight of cross-triggers in the effective false positive rate."
    )
    alpha_st: float = parameter(
        1.0, "The weight of the penalty for unequal performance across classes."
    )
    max_efpr: float = parameter(
        100.0, "The effective false positives per hour at which the PSDS area ends."
    )
    name: ClassVar[str] = "psds"
    extra_measures: ClassVar[tuple[str, ...]] = PSDS_VALUES
    needs_durations: ClassVar[bool] = True

    def __post_init__(self) -> None:
        super().__post_init__()
        check_range("cttc", self.cttc, 0, 1)
        check_range("alpha_ct", self.alpha_ct, 0, 1)
        check_range("alpha_st", self.alpha_st, 0, 1e6)
        check_range("max_efpr", self.max_efpr, 1e-6, 1e12)

    def find_unused_keywords(self) -> dict[str, str]:
        return {} if self.alpha_ct else {"cttc": f"with {option('alpha_ct')} above 0"}


PSDS1 = PSDS()
PSDS2 = PSDS(dtc=0.1, gtc=0.1, cttc=0.3, alpha_ct=0.5)


class CrossTriggers:
    """Finds the other classes whose reference events cover a detection that ends by `end`.

    The classes of each clip are numbered from 0, and ranges of these places are split into quarters
    until one class is left. If the classes of a range together do not cover a detection, none of
    them does alone.
    """

    def __init__(self, truth: Truth, end: int) -> None:
        events, self._axis = truth.events, Axis(truth.clips, end)
        cells, cell = np.unique(events.clip * truth.classes + events.label, return_inverse=True)
        self._labels = cells % truth.classes
        self._first = cells.searchsorted(np.arange(truth.clips + 1) * truth.classes)
        place = cell - self._first[events.clip]
        order = place.argsort()
        self._events, self._place = events[order], place[order]
        self._unions: dict[range, Spans] = {}

    def find(self, detections: Events, needed: Array) -> tuple[Array, Array]:
        """Find each pair of a row and another class that covers at least `needed[row]` of it."""
        starts, stops = self._axis.keys(detections)
        first_cell = self._first[detections.clip]
        classes_in_clip = self._first[detections.clip + 1] - first_cell

        def search(places: range, rows: Array) -> Iterator[tuple[Array, Array]]:
            if len(places) == 1 or not len(rows):
                yield rows, first_cell[rows] + places.start
                return
            width = math.ceil(len(places) / 4)
            for start in range(0, len(places), width):
                part = places[start : start + width]
                rows = rows[classes_in_clip[rows] > part.start]
                covered = self._unite(part).cover(starts[rows], stops[rows])
                yield from search(part, rows[covered >= needed[rows]])

        # There are at least two places, because a range of one is not checked again.
        places = range(self._place.max(initial=1) + 1)
        # Searching in the order of time is several times as fast.
        found = search(places, starts.argsort(kind="stable"))
        rows, cells = map(np.concatenate, zip(*found, strict=True))
        labels = self._labels[cells]
        is_other = labels != detections.label[rows]
        return rows[is_other], labels[is_other]

    def _unite(self, places: range) -> Spans:
        """Return the union of the reference events of the classes at these places in each clip."""
        if places not in self._unions:
            first, stop = self._place.searchsorted([places.start, places.stop])
            self._unions[places] = Spans(self._axis, *self._axis.keys(self._events[first:stop]))
        return self._unions[places]


class IntersectionMatcher:
    """Compares detections that end no later than `end` with the merged reference."""

    def __init__(self, criterion: Intersection, truth: Truth, end: int) -> None:
        self._dtc, self._truth = criterion.dtc, truth
        self.axis = axis = CellAxis(truth.clips, truth.classes, max(truth.end, end))
        self.true = axis.spans(truth.events)
        self.needed = _compute_required_overlap(self.true.lengths, criterion.gtc)
        has_optional = len(truth.optional) > 0
        self._tolerated = axis.spans(truth.events, truth.optional) if has_optional else self.true

    def is_false(
        self, starts: Array, stops: Array, overlapping: tuple[Array, Array] | None = None
    ) -> Array:
        """Return whether each detection, given by keys on `axis`, is a false positive.

        `overlapping` is the result of `true.find_overlapping`, if the caller already has it.
        """
        needed = _compute_required_overlap(self.axis.length(starts, stops), self._dtc)
        overlapping = overlapping if self._tolerated is self.true else None
        return self._tolerated.cover(starts, stops, overlapping) < needed

    def sweeps(self, candidates: Candidates, labels: Array, cttc: float | None = None) -> Sweeps:
        """Sweep each of these classes. With `cttc`, the sweeps include cross-triggers."""
        starts, stops = self.axis.keys(candidates.events)
        first, stop = self.true.find_overlapping(starts, stops)
        is_false = self.is_false(starts, stops, (first, stop))
        (false,), (relevant,) = (is_false & (stops > starts)).nonzero(), (~is_false).nonzero()
        hits = self._count_hits(
            candidates, relevant, starts, stops, first[relevant], stop[relevant]
        )
        parts = [
            candidates.split_changes(hits, labels),
            candidates.split_changes(candidates.count_existing(false), labels),
        ]
        triggers = (
            () if cttc is None else self._count_cross_triggers(candidates, false, labels, cttc)
        )
        return zip(labels.tolist(), map(Sweep, *parts, *triggers), strict=True)

    def _count_hits(
        self,
        candidates: Candidates,
        rows: Array,
        starts: Array,
        stops: Array,
        first: Array,
        stop: Array,
    ) -> Array:
        """Return the change of the hits at each step.

        `rows` are the candidates that pass dtc. Each overlaps the references from `first` to
        `stop`. `starts` and `stops` are the keys of all candidates.
        """
        (several,) = (stop - first > 1).nonzero()
        # The references between a candidate's first and last lie wholly inside it. Counting those
        # without listing them keeps a long recording linear.
        inner = candidates.count_existing(rows[several], stop[several] - first[several] - 2)
        some = stop > first  # The others overlap only optional events.
        rows = np.concatenate([rows[some], rows[several]])
        outer = np.concatenate([first[some], stop[several] - 1])
        shared = self.true.measure_overlap(outer, starts[rows], stops[rows])
        hits: Array = inner + candidates.count_satisfied(rows, outer, shared, self.needed)
        return hits

    @cached_property
    def _triggers(self) -> CrossTriggers:
        return CrossTriggers(self._truth, self.axis.end)

    def _count_cross_triggers(
        self, candidates: Candidates, rows: Array, labels: Array, cttc: float
    ) -> tuple[list[Changes], list[Array]]:
        """Return each class's changes of cross-triggers, and the class that each is counted on.

        `rows` are the candidates that are false positives.
        """
        events, classes = candidates.events[rows], self._truth.classes
        index, other = self._triggers.find(
            events, _compute_required_overlap(events.offset - events.onset, cttc)
        )
        cells = candidates.list_steps(rows[index]) * classes + np.tile(other, 2)
        cells, amount = _subtract_counts(cells[: len(index)], cells[len(index) :])
        step = cells // classes
        (reached,) = (candidates.level[step] > -np.inf).nonzero()
        step = step[reached]
        triggered = cells[reached] - step * classes
        changes = Changes(candidates.level[step], candidates.clip[step], amount[reached])
        class_rows = find_class_rows(candidates.label[step], labels)
        return [changes.at(rows) for rows in class_rows], [triggered[rows] for rows in class_rows]


def _compute_required_overlap(lengths: Array, ratio: float) -> Array:
    """Return a fraction of each length, but at least 1, so that a ratio of 0 means any overlap."""
    overlap: Array = np.maximum(scale_lengths(lengths, ratio), 1)
    return overlap


def _subtract_counts(added: Array, removed: Array) -> tuple[Array, Array]:
    """Return the integers whose counts in two arrays differ, sorted, and those differences."""
    # With the sign in the lowest bit, a plain sort is enough. That is faster than an argsort.
    keys = np.sort(np.concatenate([2 * added + 1, 2 * removed]))
    values = keys >> 1
    (last,) = (values != append_value(values, -1)[1:]).nonzero()
    differences = np.diff(2 * (keys & 1).cumsum()[last] - last - 1, prepend=0)
    (differing,) = differences.nonzero()
    return values[last[differing]], differences[differing].astype(np.float64)
