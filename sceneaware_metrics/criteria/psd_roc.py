"""The PSD-ROC and its area (Bilen et al., 2020), over all thresholds (Ebbers et al., 2022)."""

from collections.abc import Iterable, Sequence
from functools import cached_property
from itertools import chain, starmap
from typing import NamedTuple

import numpy as np

from ..core.arrays import Array
from ..core.counts import Severity, Truth
from ..core.events import HOUR, Events
from ..core.tracks import Confidences, ScoredOutput, Tracks
from .candidates import Candidates
from .intersection import PSDS, IntersectionMatcher
from .sweeps import SWEEPING, SortedSweep, Sweep, Sweeps


class Staircase(NamedTuple):
    """A curve that has the height `tpr[i]` from `efpr[i]` to the next step. It starts at 0."""

    efpr: Array
    tpr: Array

    def at(self, efpr: Array) -> Array:
        """Return the height of the curve at each of these rates."""
        return self.tpr[self.efpr.searchsorted(efpr, "right") - 1]

    def area(self, limit: float) -> float:
        """Compute the area under the curve up to `limit`, divided by `limit`."""
        return float(np.diff(self.efpr, append=limit) @ self.tpr / limit)


class Rocs(NamedTuple):
    """The effective PSD-ROC, and the curve of each class that has reference events."""

    overall: Staircase
    by_class: dict[int, Staircase]
    levels: dict[int, Array]
    """The lowest score that is detected at each step of a class's curve."""
    highest_efpr: float
    """The highest rate of all operating points that were swept, including those past the limit."""


class WeightedReference(NamedTuple):
    """The totals of the reference when each clip has a weight."""

    clips: Array
    """The weight of each clip."""
    hours: float
    positives: Array
    """The number of events of each class."""
    per_trigger: Array
    """For each class, how much one cross-trigger on it adds to the effective rate."""


def sweep_for_psds(
    criterion: PSDS,
    truth: Truth,
    output: ScoredOutput | Sequence[Events],
    resamples: Iterable[Array] = (),
) -> Sweeps:
    """Sweep scores, confidences or operating points for PSDS, including cross-triggers.

    A sweep may leave out the thresholds at which the false positive rate is past `max_efpr`, both
    without weights and under the clip weights of each of `resamples`.
    """
    cttc = criterion.cttc if criterion.alpha_ct else None
    labels = np.unique(truth.events.label)
    if isinstance(output, Tracks):
        matcher = IntersectionMatcher(criterion, truth, int(output.grid.ends.max()))
        tolerated = Events.concat([truth.events, truth.optional])

        def find_floor(label: int, track: Array) -> float:
            if label not in labels:
                return np.inf  # A class without reference events has no curve.
            peaks = output.find_peaks(track)
            peaks[tolerated.clip[tolerated.label == label]] = -np.inf
            return _find_floor(criterion, truth, peaks, resamples)

        def sweep_group(tracks: dict[int, Array]) -> Sweeps:
            floors = list(starmap(find_floor, tracks.items()))
            candidates = Candidates.from_tracks(tracks, output.grid, floors)
            return matcher.sweeps(candidates, np.intersect1d([*tracks], labels), cttc)

        yield from output.map_groups(sweep_group, SWEEPING)
        return
    if isinstance(output, Confidences):
        candidates = Candidates.from_confidences(output, truth.clips, as_union=True)
    else:
        candidates = Candidates.from_operating_points(
            [criterion.convert_events(truth, table) for table in output]
        )
    yield from IntersectionMatcher(criterion, truth, candidates.events.end).sweeps(
        candidates, labels, cttc
    )


def _find_floor(criterion: PSDS, truth: Truth, peaks: Array, resamples: Iterable[Array]) -> float:
    """Find a threshold below which the false positive rate is past the limit under all weights.

    A clip without the class has a false positive once the threshold is below its peak. One more
    clip is taken than needed, so that the result also holds when any one clip is left out.
    """
    assert truth.durations is not None
    order = (-peaks).argsort()
    needed = 0
    for weights in chain([np.ones(len(peaks))], resamples):
        allowed = criterion.max_efpr * float(weights @ truth.durations) / HOUR
        needed = max(needed, 1 + int(weights[order].cumsum().searchsorted(allowed, "right")))
        if needed >= len(order) or peaks[order[needed]] == -np.inf:
            return -np.inf
    return float(peaks[order[needed]])


class PsdCurves:
    """The sweeps of one system, from which its PSD-ROCs follow for any clip weights.

    If a class has several sweeps, its curve is their upper envelope (Ebbers et al., 2023).
    """

    def __init__(self, criterion: PSDS, truth: Truth, sweeps: Sweeps) -> None:
        assert truth.durations is not None
        self.criterion, self.durations, self.classes = criterion, truth.durations, truth.classes
        self.true = criterion.convert_events(truth, truth.events)
        self.sweeps: dict[int, list[SortedSweep]] = {}
        for label, sweep in sweeps:
            self.sweeps.setdefault(label, []).append(SortedSweep(sweep))

    def compute_rocs(self, weights: Array, severity: Severity | None = None) -> Rocs:
        """Compute the curves. With `severity`, a false positive counts as 1 plus its severity."""
        weighted = self._weigh_reference(weights)
        positives = weighted.positives
        scored = positives.nonzero()[0].tolist()
        by_class, levels, highest = {}, {}, 0.0
        for label in scored:
            rates, hits, scores = [], [], []
            for sweep in self.sweeps.get(label) or [SortedSweep(Sweep())]:
                rates.append(self.compute_efpr(sweep, label, weighted, severity))
                hits.append(sweep.hits.totals(weights[sweep.hits.clip]))
                scores += [np.full(1, np.inf), sweep.levels]
            efpr, tp, level = map(np.concatenate, (rates, hits, scores))
            steps = self._find_envelope(efpr, tp)
            by_class[label] = Staircase(efpr[steps], tp[steps] / positives[label])
            levels[label], highest = level[steps], max(highest, efpr.max())
        overall = _combine_classes(list(by_class.values()), self.criterion.alpha_st)
        return Rocs(overall, by_class, levels, highest)

    @cached_property
    def plain(self) -> WeightedReference:
        """The totals of the reference when all clips have the weight 1."""
        return self._weigh_reference(np.ones(len(self.durations)))

    def compute_efpr(
        self, sweep: SortedSweep, label: int, weighted: WeightedReference, severity: Severity | None
    ) -> Array:
        """Compute the effective false positive rate at each operating point of a sweep."""
        clip, triggers = sweep.false_alarms.clip, sweep.cross_triggers
        factor = weighted.clips[clip]
        if severity is not None:
            factor *= _round_for_summing(1 + severity(clip, label))
        efpr = sweep.false_alarms.totals(factor) / weighted.hours
        if len(sweep.triggered):
            factor = weighted.clips[triggers.clip] * weighted.per_trigger[sweep.triggered]
            efpr += np.maximum(triggers.totals(factor), 0)  # sums may round below 0
        return efpr

    def weigh_cross_triggers(self, hours: Array) -> Array:
        """Compute what a cross-trigger on each class adds to the rate, from the class's hours."""
        others = np.maximum(np.count_nonzero(hours, axis=-1, keepdims=True) - 1, 1)
        added: Array = self.criterion.alpha_ct / others / np.where(hours > 0, hours, np.inf)
        return added

    def _weigh_reference(self, weights: Array) -> WeightedReference:
        true, event_weights = self.true, weights[self.true.clip]
        lengths = np.bincount(true.label, event_weights * (true.offset - true.onset), self.classes)
        return WeightedReference(
            weights,
            float(weights @ self.durations) / HOUR,
            np.bincount(true.label, event_weights, self.classes),
            _round_for_summing(self.weigh_cross_triggers(lengths / HOUR)),
        )

    def _find_envelope(self, efpr: Array, hits: Array) -> Array:
        """Find the operating points within the limit that have more hits than all before them."""
        (point,) = (efpr <= self.criterion.max_efpr).nonzero()
        point = point[efpr[point].argsort(kind="stable")]
        best = np.maximum.accumulate(hits[point])
        steps: Array = point[np.append(True, best[1:] > best[:-1])]
        return steps


def _round_for_summing(factors: Array) -> Array:
    """Round factors by less than 1e-12, so that sums up to 8,192 are exact in any order.

    Otherwise equal rates would differ in their last digits, and each would make a step.
    """
    return np.round(np.multiply(factors, 2.0**40, dtype=np.float64)) / 2.0**40


def _combine_classes(curves: list[Staircase], alpha_st: float) -> Staircase:
    """Combine the classes' curves into their mean minus `alpha_st` standard deviations."""
    if not curves:
        return Staircase(np.zeros(1), np.full(1, np.nan))
    efpr = np.unique(np.concatenate([curve.efpr for curve in curves]))
    # Welford's method needs no matrix of classes x steps, and gives exactly 0 for equal curves.
    mean, squares = np.zeros(len(efpr)), np.zeros(len(efpr))
    for count, curve in enumerate(curves, 1):
        tpr = curve.at(efpr)
        deviation = tpr - mean
        mean += deviation / count
        squares += deviation * (tpr - mean)
    spread = np.sqrt(squares / len(curves))
    return Staircase(efpr, np.maximum(mean - alpha_st * spread, 0))
