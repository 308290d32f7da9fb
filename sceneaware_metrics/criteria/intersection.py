"""The intersection criterion (Bilen et al., 2020), and PSDS, which builds on it."""

from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar

import numpy as np

from ..core.arrays import Array
from ..core.counts import Counts, Truth
from ..core.events import Events
from ..core.measures import PSDS_VALUES
from ..core.spans import CellAxis, Spans
from ..core.timebase import scale_lengths
from ..core.tracks import Confidences, ScoredOutput
from ..errors import check_range, option
from .candidates import Candidates
from .criterion import Criterion, parameter
from .cross_triggers import CrossTriggers
from .sweeps import Changes, Sweep, Sweeps, by_class


def required_overlap(lengths: Array, ratio: float) -> Array:
    """At least a microsecond, so that a ratio of 0 means any overlap at all."""
    overlap: Array = np.maximum(scale_lengths(lengths, ratio), 1)
    return overlap


@dataclass(frozen=True)
class Intersection(Criterion):
    """Events of a class that overlap or touch are merged, and then judged by what covers them.

    Args:
        dtc: A detection is false if references cover less than this share of it.
        gtc: A reference is a hit if the other detections cover at least this share of it.

    >>> est = [(0, 4, "dog"), (5, 9, "dog")]
    >>> sam.evaluate([(0, 10, "dog")], est, criterion=sam.Intersection()).micro["f_score"]
    1.0
    """

    dtc: float = parameter(0.7, "share of a detection")
    gtc: float = parameter(0.7, "share of a reference")
    name: ClassVar[str] = "intersection"

    def __post_init__(self) -> None:
        check_range("dtc", self.dtc, 0, 1)
        check_range("gtc", self.gtc, 0, 1)

    def count(self, truth: Truth, estimate: Events) -> Counts:
        judge = IntersectionMatcher(self, truth, estimate.end)
        axis, true, detected = judge.axis, judge.true, judge.axis.spans(estimate)
        false = judge.is_false(detected.starts, detected.stops)
        relevant = Spans(axis, detected.starts[~false], detected.stops[~false])
        hit = relevant.cover(true.starts, true.stops) >= judge.needed
        return Counts.of_events(
            axis.events(true.starts[hit], true.stops[hit]),
            axis.events(detected.starts[false], detected.stops[false]),
            axis.events(true.starts[~hit], true.stops[~hit]),
            np.zeros(truth.clips),
        )

    def sweep(self, truth: Truth, output: ScoredOutput) -> Sweeps:
        judge = IntersectionMatcher(self, truth, int(output.ends(truth.clips).max()))
        if isinstance(output, Confidences):
            found = Candidates.of_rows(output, truth.clips, as_union=True)
            yield from judge.sweeps(found, output.scored.nonzero()[0])
            return
        for label, track in output.each("Sweeping thresholds"):
            found = Candidates.of_track(track, output.grid, label)
            yield from judge.sweeps(found, np.array([label]))

    def as_counted(self, truth: Truth, events: Events) -> Events:
        axis = CellAxis(truth.clips, truth.classes, events.end)
        merged = axis.spans(events)
        return axis.events(merged.starts, merged.stops)


@dataclass(frozen=True)
class PSDS(Intersection):
    """The polyphonic sound detection score. The defaults are those of `PSDS1`; see also `PSDS2`.

    Args:
        dtc: As for `Intersection`.
        gtc: As for `Intersection`.
        cttc: A false detection that another class's references cover for this share of its length
            is a cross-trigger.
        alpha_ct: The weight of cross-triggers.
        alpha_st: The weight of the spread between classes.
        max_efpr: The effective false positives per hour at which the area ends.

    >>> est = [{"onset": 0, "offset": 2, "label": "dog", "confidence": 0.9}]
    >>> sam.psds([(0, 2, "dog")], est, sam.PSDS(max_efpr=50), clips=10).value
    1.0
    """

    cttc: float = parameter(0.3, "share that makes a cross-trigger")
    alpha_ct: float = parameter(0.0, "weight of cross-triggers")
    alpha_st: float = parameter(1.0, "weight of the spread of classes")
    max_efpr: float = parameter(100.0, "false positives per hour to end at")
    name: ClassVar[str] = "psds"
    gives: ClassVar[tuple[str, ...]] = PSDS_VALUES
    needs_durations: ClassVar[bool] = True

    def __post_init__(self) -> None:
        super().__post_init__()
        check_range("cttc", self.cttc, 0, 1)
        check_range("alpha_ct", self.alpha_ct, 0, 1)
        check_range("alpha_st", self.alpha_st, 0, 1e6)
        check_range("max_efpr", self.max_efpr, 1e-6, 1e12)

    def without_effect(self) -> dict[str, str]:
        return {} if self.alpha_ct else {"cttc": f"with {option('alpha_ct')} above 0"}


PSDS1 = PSDS()
PSDS2 = PSDS(dtc=0.1, gtc=0.1, cttc=0.3, alpha_ct=0.5)


class IntersectionMatcher:
    """The merged reference, prepared for detections that end no later than `end`."""

    def __init__(self, criterion: Intersection, truth: Truth, end: int) -> None:
        self._dtc, self._truth = criterion.dtc, truth
        self.axis = axis = CellAxis(truth.clips, truth.classes, max(truth.end, end))
        self.true = axis.spans(truth.events)
        self.needed = required_overlap(self.true.lengths, criterion.gtc)
        has_optional = len(truth.optional) > 0
        self._tolerated = axis.spans(truth.events, truth.optional) if has_optional else self.true

    def is_false(self, starts: Array, stops: Array) -> Array:
        lengths = self.axis.length(starts, stops)
        return self._tolerated.cover(starts, stops) < required_overlap(lengths, self._dtc)

    def sweeps(self, found: Candidates, labels: Array, cttc: float | None = None) -> Sweeps:
        """The sweep of each of these classes; with `cttc`, that of their cross-triggers too."""
        starts, stops = self.axis.keys(found.events)
        is_false = self.is_false(starts, stops)
        (false,), (relevant,) = (is_false & (stops > starts)).nonzero(), (~is_false).nonzero()
        hits = self._hits(found, relevant, starts[relevant], stops[relevant])
        parts = [found.changes(hits, labels), found.changes(found.while_alive(false), labels)]
        triggers = () if cttc is None else self._cross_triggers(found, false, labels, cttc)
        return zip(labels.tolist(), map(Sweep, *parts, *triggers), strict=True)

    def _hits(self, found: Candidates, rows: Array, starts: Array, stops: Array) -> Array:
        # The references between a candidate's first and last lie wholly inside it. Counting those
        # without listing them keeps a long recording linear.
        first, stop = self.true.overlapping(starts, stops)
        inner = found.while_alive(rows, np.maximum(stop - first - 2, 0))
        (some,), (several,) = (stop > first).nonzero(), (stop - first > 1).nonzero()
        index = np.concatenate([some, several])
        outer = np.concatenate([first[some], stop[several] - 1])
        shared = self.true.shared(outer, starts[index], stops[index])
        hits: Array = inner + found.while_reaching(rows[index], outer, shared, self.needed[outer])
        return hits

    @cached_property
    def _triggers(self) -> CrossTriggers:
        return CrossTriggers(self._truth, self.axis.end)

    def _cross_triggers(
        self, found: Candidates, rows: Array, labels: Array, cttc: float
    ) -> tuple[list[Changes], list[Array]]:
        events, classes = found.events[rows], self._truth.classes
        index, other = self._triggers.of(
            events, required_overlap(events.offset - events.onset, cttc)
        )
        rows, sign = rows[index], np.repeat([1.0, -1.0], len(index))
        steps = np.concatenate([found.born[rows], found.dies[rows]])
        reached = found.level[steps] > -np.inf
        cells, place = np.unique(
            (steps * classes + np.tile(other, 2))[reached], return_inverse=True
        )
        amount = np.bincount(place, sign[reached]).astype(np.float64, copy=False)
        step, triggered = np.divmod(cells[amount != 0], classes)
        changes = Changes(found.level[step], found.clip[step], amount[amount != 0])
        own = by_class(found.label[step], labels)
        return [changes.at(rows) for rows in own], [triggered[rows] for rows in own]
