"""PSDS under each draw, for a batch of draws at a time."""

import numpy as np

from ..core.arrays import Array
from ..core.counts import Severity
from ..core.timebase import HOUR
from ..criteria.psd_roc import PsdCurves
from ..criteria.sweeps import SortedSweep
from .resampling import Draws
from .thinning import Columns, corners, places, thinned

ROUNDING = 1e-12  # a variance below this is left over from the running sums


def resampled_psds(
    curves: PsdCurves, severity: Severity | None, exact: float, draws: Draws
) -> Array:
    criterion, true, classes = curves.criterion, curves.true, curves.classes
    columns, clips = Columns(), np.arange(len(curves.durations))
    events = columns.add(true.clip, true.label, np.ones(len(true)), classes)
    lengths = columns.add(true.clip, true.label, true.offset - true.onset, classes)
    duration = columns.add(clips, 0 * clips, curves.durations, 1)
    thin = {
        label: [_ThinSweep(columns, curves, sweep, label, severity, draws) for sweep in sweeps]
        for label, sweeps in curves.sweeps.items()
    }

    def psds_of(sums: Array) -> Array:
        sums = np.ascontiguousarray(sums)
        positives, hours = sums[:, events], sums[:, duration] / HOUR
        per_trigger = curves.per_trigger(sums[:, lengths] / HOUR)
        steps = []
        for label, sweeps in thin.items():
            points = [sweep.points(sums, hours, per_trigger) for sweep in sweeps]
            efpr, hits = map(np.hstack, zip(*points, strict=True))
            steps.append(_steps(efpr, hits / np.maximum(positives[:, [label]], 1)))
        scored = np.count_nonzero(positives, axis=1, keepdims=True)
        return _area(steps, scored, criterion.alpha_st, criterion.max_efpr)

    return columns.resampled(draws, psds_of, exact)


class _ThinSweep:
    """One sweep's blocks among the `columns`."""

    def __init__(
        self,
        columns: Columns,
        curves: PsdCurves,
        sweep: SortedSweep,
        label: int,
        severity: Severity | None,
        draws: Draws,
    ) -> None:
        false_alarms, triggers = sweep.false_alarms, sweep.cross_triggers
        factor = 1.0 if severity is None else 1 + severity(false_alarms.clip, label)
        points = corners(sweep)
        efpr = curves.efpr(sweep, label, curves.plain, severity)[points]
        # A point far past the limit is within it in hardly any draw.
        points = thinned(points, 1 / (1 + (efpr / curves.criterion.max_efpr) ** 8), draws)
        self._hits = columns.add_changes(sweep.hits, points)
        self._false_alarms = columns.add_changes(false_alarms, points, factor)

        # A cross-trigger's weight depends on its class, so each pair of point and class is summed.
        classes = int(sweep.triggered.max(initial=0)) + 1
        pairs, pair = np.unique(
            places(points, triggers) * classes + sweep.triggered, return_inverse=True
        )
        self._pairs_until = pairs.searchsorted(np.arange(1, len(points) + 1) * classes)
        self._triggered = pairs[: self._pairs_until[-1]] % classes
        self._triggers = columns.add(triggers.clip, pair, triggers.amount, len(self._triggered))

    def points(self, sums: Array, hours: Array, per_trigger: Array) -> tuple[Array, Array]:
        """Draws x points of the effective false positive rate, and of the hits."""
        efpr = sums[:, self._false_alarms].cumsum(1) / hours
        if len(self._triggered):
            rates = (sums[:, self._triggers] * per_trigger[:, self._triggered]).cumsum(1)
            efpr += np.maximum(np.pad(rates, ((0, 0), (1, 0)))[:, self._pairs_until], 0)
        return efpr, sums[:, self._hits].cumsum(1)


def _steps(efpr: Array, tpr: Array) -> tuple[Array, Array, Array]:
    """Where a class's curve steps, and how much its height and the square of that rise there."""
    if (np.diff(efpr) < 0).any():
        efpr, tpr = _in_order(efpr, tpr)
    best = np.maximum.accumulate(tpr, axis=1)
    return efpr, np.diff(best, prepend=0), np.diff(best**2, prepend=0)


def _area(
    steps: list[tuple[Array, Array, Array]], scored: Array, alpha_st: float, limit: float
) -> Array:
    """The area under the effective curve, from running sums over the steps of all classes."""
    classes = np.where(scored > 0, scored, np.nan)
    if not steps:
        return 0 * classes[:, 0]
    efpr, rises, square_rises = _in_order(*map(np.hstack, zip(*steps, strict=True)))
    mean = rises.cumsum(1) / classes
    variance = square_rises.cumsum(1) / classes - mean**2
    height = np.maximum(mean - alpha_st * np.sqrt(np.where(variance > ROUNDING, variance, 0)), 0)
    area: Array = (np.diff(np.minimum(efpr, limit), append=limit) * height).sum(1) / limit
    return area


def _in_order(efpr: Array, *others: Array) -> list[Array]:
    order = efpr.argsort(axis=1) + np.arange(0, efpr.size, efpr.shape[1])[:, None]
    return [values.take(order) for values in (efpr, *others)]
