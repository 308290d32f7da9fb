"""The PSD-ROC and its area (Bilen et al., 2020), over all thresholds (Ebbers et al., 2022)."""

from collections.abc import Iterable, Sequence
from functools import cached_property
from itertools import chain
from typing import NamedTuple

import numpy as np

from ..core.arrays import Array
from ..core.counts import Severity, Truth
from ..core.events import Events
from ..core.timebase import HOUR
from ..core.tracks import Confidences, ScoredOutput, Tracks
from .candidates import Candidates
from .intersection import PSDS, IntersectionMatcher
from .sweeps import SortedSweep, Sweep, Sweeps


class Staircase(NamedTuple):
    """A curve that has the height `tpr[i]` from `efpr[i]` to the next step. It starts at 0."""

    efpr: Array
    tpr: Array

    def at(self, efpr: Array) -> Array:
        return self.tpr[self.efpr.searchsorted(efpr, "right") - 1]

    def area(self, limit: float) -> float:
        return float(np.diff(self.efpr, append=limit) @ self.tpr / limit)


class Rocs(NamedTuple):
    """The effective curve, and the curve of each class that has reference events."""

    overall: Staircase
    by_class: dict[int, Staircase]
    levels: dict[int, Array]
    """The lowest score that is detected at each step of a class's curve."""
    highest_efpr: float
    """Of any operating point that was swept, whether or not a curve has a step there."""


class Weighted(NamedTuple):
    """The reference under a weight for each of the `clips`. The last two are per class."""

    clips: Array
    hours: float
    positives: Array
    per_trigger: Array


def psd_sweeps(
    criterion: PSDS,
    truth: Truth,
    output: ScoredOutput | Sequence[Events],
    resamples: Iterable[Array] = (),
) -> Sweeps:
    """The sweeps of scores, confidences or operating points, with their cross-triggers.

    They serve the plain weights and each of `resamples`, and may end where all are past the limit.
    """
    cttc = criterion.cttc if criterion.alpha_ct else None
    labels = np.unique(truth.events.label)
    if isinstance(output, Tracks):
        judge = IntersectionMatcher(criterion, truth, int(output.grid.ends.max()))
        tolerated = Events.concat([truth.events, truth.optional])
        for label, track, peaks in output.peaks("Sweeping thresholds"):
            if label in labels:
                peaks[tolerated.clip[tolerated.label == label]] = -np.inf
                floor = _floor(criterion, truth, peaks, resamples)
                found = Candidates.of_track(track, output.grid, label, floor)
                yield from judge.sweeps(found, np.array([label]), cttc)
        return
    if isinstance(output, Confidences):
        found = Candidates.of_rows(output, truth.clips, as_union=True)
    else:
        found = Candidates.of_operating_points([criterion.as_counted(truth, e) for e in output])
    yield from IntersectionMatcher(criterion, truth, found.events.end).sweeps(found, labels, cttc)


def _floor(criterion: PSDS, truth: Truth, peaks: Array, resamples: Iterable[Array]) -> float:
    """A threshold below which the false positive rate is past the limit under all weights.

    Each clip without the class has a false positive once the threshold is below its peak. One
    more is taken than needed, so that it also holds with any one clip left out.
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
    """The curves of one system under any clip weights.

    With several sweeps of a class, its curve is their upper envelope (Ebbers et al., 2023).
    """

    def __init__(self, criterion: PSDS, truth: Truth, sweeps: Sweeps) -> None:
        assert truth.durations is not None
        self.criterion, self.durations, self.classes = criterion, truth.durations, truth.classes
        self.true = criterion.as_counted(truth, truth.events)
        self.sweeps: dict[int, list[SortedSweep]] = {}
        for label, sweep in sweeps:
            self.sweeps.setdefault(label, []).append(SortedSweep(sweep))

    def rocs(self, weights: Array, severity: Severity | None = None) -> Rocs:
        """With a `severity`, each false positive counts as much again as it is severe."""
        weighted = self._weighted(weights)
        positives = weighted.positives
        scored = positives.nonzero()[0].tolist()
        by_class, levels, highest = {}, {}, 0.0
        for label in scored:
            rates, hits, scores = [], [], []
            for sweep in self.sweeps.get(label) or [SortedSweep(Sweep())]:
                rates.append(self.efpr(sweep, label, weighted, severity))
                hits.append(sweep.hits.totals(weights[sweep.hits.clip]))
                scores += [np.full(1, np.inf), sweep.levels]
            efpr, found, level = map(np.concatenate, (rates, hits, scores))
            steps = self._envelope(efpr, found)
            by_class[label] = Staircase(efpr[steps], found[steps] / positives[label])
            levels[label], highest = level[steps], max(highest, efpr.max())
        overall = _effective(list(by_class.values()), self.criterion.alpha_st)
        return Rocs(overall, by_class, levels, highest)

    @cached_property
    def plain(self) -> Weighted:
        return self._weighted(np.ones(len(self.durations)))

    def efpr(
        self, sweep: SortedSweep, label: int, weighted: Weighted, severity: Severity | None
    ) -> Array:
        """The effective false positive rate at each operating point."""
        clip, triggers = sweep.false_alarms.clip, sweep.cross_triggers
        factor = weighted.clips[clip]
        if severity is not None:
            factor *= _summable(1 + severity(clip, label))
        efpr = sweep.false_alarms.totals(factor) / weighted.hours
        if len(sweep.triggered):
            factor = weighted.clips[triggers.clip] * weighted.per_trigger[sweep.triggered]
            efpr += np.maximum(triggers.totals(factor), 0)  # sums may round below 0
        return efpr

    def per_trigger(self, hours: Array) -> Array:
        """What a cross-trigger on each class adds to the rate, given the hours of its events."""
        others = np.maximum(np.count_nonzero(hours, axis=-1, keepdims=True) - 1, 1)
        added: Array = self.criterion.alpha_ct / others / np.where(hours > 0, hours, np.inf)
        return added

    def _weighted(self, weights: Array) -> Weighted:
        true, own = self.true, weights[self.true.clip]
        lengths = np.bincount(true.label, own * (true.offset - true.onset), self.classes)
        return Weighted(
            weights,
            float(weights @ self.durations) / HOUR,
            np.bincount(true.label, own, self.classes),
            _summable(self.per_trigger(lengths / HOUR)),
        )

    def _envelope(self, efpr: Array, hits: Array) -> Array:
        """The operating points within the limit that have more hits than any before them."""
        (point,) = (efpr <= self.criterion.max_efpr).nonzero()
        point = point[efpr[point].argsort(kind="stable")]
        best = np.maximum.accumulate(hits[point])
        steps: Array = point[np.append(True, best[1:] > best[:-1])]
        return steps


def _summable(factors: Array) -> Array:
    """Rounded by less than 1e-12, so that their sums up to 8,192 are exact in any order.

    Otherwise equal rates differ in their last digits, and each makes a step of its own.
    """
    return np.round(np.multiply(factors, 2.0**40, dtype=np.float64)) / 2.0**40


def _effective(curves: list[Staircase], alpha_st: float) -> Staircase:
    if not curves:
        return Staircase(np.zeros(1), np.full(1, np.nan))
    efpr = np.unique(np.concatenate([curve.efpr for curve in curves]))
    # Welford's running variance: no matrix of classes by steps, and exactly 0 when all agree.
    mean, squares = np.zeros(len(efpr)), np.zeros(len(efpr))
    for count, curve in enumerate(curves, 1):
        tpr = curve.at(efpr)
        deviation = tpr - mean
        mean += deviation / count
        squares += deviation * (tpr - mean)
    spread = np.sqrt(squares / len(curves))
    return Staircase(efpr, np.maximum(mean - alpha_st * spread, 0))
