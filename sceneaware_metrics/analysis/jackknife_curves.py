"""How PSDS, AUROC and average precision change when one unit is left out.

Each of these is an area under a curve, so the curve is built again without each unit. A long
curve is first thinned to a limited number of operating points, which bounds the cost per unit.
"""

from collections.abc import Callable

import numpy as np

from ..core.arrays import Array
from ..core.counts import MISS, Severity
from ..core.events import HOUR, NO_EVENTS
from ..core.measures import AREAS
from ..criteria.curves import (
    PARTIAL_FPR,
    compute_average_precision,
    compute_roc_areas,
    sort_around_hits,
)
from ..criteria.psd_roc import PsdCurves
from ..criteria.sweeps import SortedChanges, SortedSweep, Sweep
from ..progress import track_progress
from ..scoring.evaluation import Evaluation
from .jackknife import Cells, LeftOut, Units

# For one class's curve: the fewest points to keep, and the points of all units together. DCASE's
# bias correction multiplies small errors by the number of units, so it needs more points.
POINTS = 64, 2**16
POINTS_FOR_DCASE = 128, 2**19
SUMS_AT_ONCE = 2**16
ROUNDING = 1e-12  # a variance below this is left over from the running sums


def leave_out_areas(evaluation: Evaluation, units: Units) -> dict[str, LeftOut]:
    """Leave out each unit from each class's AUROC, partial AUROC and average precision."""
    swept = evaluation.sweepable
    assert swept is not None
    truth = evaluation.truth._replace(durations=swept.lengths)
    undetected = evaluation.rules.criterion.count(truth, NO_EVENTS)
    where, segments = undetected.where, undetected.segments
    positive = undetected.amount * (undetected.outcome == MISS)
    changes = np.full((len(AREAS), len(units), truth.classes), np.nan)

    def leave_out(label: int, sweep: Sweep) -> None:
        rows, table = where.label == label, _CountTable(evaluation, units)
        positives = np.bincount(where.clip[rows], positive[rows], truth.clips)
        if segments is None:
            changes[..., label] = _leave_out_event_precision(table, SortedSweep(sweep), positives)
        else:
            occupied = np.bincount(where.clip[rows], undetected.amount[rows], truth.clips)
            changes[..., label] = _leave_out_roc(table, sweep, positives, segments - occupied)

    unswept = set(where.label[positive > 0].tolist())
    for label, sweep in track_progress(swept.sweeps(), "Computing intervals", truth.classes):
        if label in unswept:
            unswept.remove(label)
            leave_out(label, sweep)
    for label in unswept:
        leave_out(label, Sweep())
    cells, cell = Cells.gather(units.index[where.clip], where.label, truth.classes)
    sizes = cells.fill(np.bincount(cell, positive))
    # Multiplying the values by 0 hides the changes of those that are undefined.
    return {
        name: LeftOut.from_dense(values, sizes, changes[AREAS.index(name)] + 0 * values)
        for name, values in evaluation.areas.items()
    }


def leave_out_psds(evaluation: Evaluation, units: Units) -> dict[str, tuple[Array, LeftOut]]:
    """Leave out each unit from each kind of PSDS. Return the changes overall and by class."""
    # Weights of 0 ask for whole sweeps. The usual ones only hold with a single clip left out.
    weights = [np.zeros(len(units.index))] if len(units) < len(units.index) else []
    kinds = evaluation.psd_curves(weights).items()
    found = {}
    for name, (curves, severity) in track_progress(kinds, "Computing intervals"):
        changes = _leave_out_psd_roc(_CountTable(evaluation, units), curves, severity)
        sizes, _ = Cells.gather(units.index[curves.true.clip], curves.true.label, curves.classes)
        by_class = LeftOut.from_dense(evaluation.class_psds[name], sizes, changes[1:].T)
        found[name] = changes[0], by_class
    return found


class _CountTable:
    """Counts of each unit in blocks of columns, from which a function computes some values."""

    def __init__(self, evaluation: Evaluation, units: Units) -> None:
        fewest, in_all = POINTS_FOR_DCASE if evaluation.rules.jackknife else POINTS
        self._units, self._most_points = units, max(fewest, in_all // len(units))
        self._blocks: list[tuple[Array, Array, Array]] = []
        self._width = 0

    def thin(self, points: Array, importance: Array) -> Array:
        """Select the first of the points, and others evenly by their importance, if too many."""
        if len(points) <= self._most_points:
            return points
        reached = np.append(0, importance[1:].cumsum())
        targets = np.linspace(0, reached[-1], self._most_points)
        return points[np.unique(reached.searchsorted(targets))]

    def add(self, clip: Array, column: Array, amount: Array, width: int) -> slice:
        """Add a block of columns, and return its place. Rows beyond the `width` are dropped."""
        block, inside = slice(self._width, self._width + width), column < width
        unit = self._units.index[clip[inside]]
        self._blocks.append((unit, column[inside] + block.start, amount[inside]))
        self._width = block.stop
        return block

    def add_total(self, per_clip: Array) -> slice:
        """Add one column, with an amount for each clip."""
        clips = np.arange(len(per_clip))
        return self.add(clips, 0 * clips, per_clip, 1)

    def add_steps(
        self, changes: SortedChanges, points: Array, factor: Array | float = 1.0
    ) -> slice:
        """Add columns whose running sum is the count at each of the `points`."""
        column = _find_points(points, changes)
        return self.add(changes.clip, column, changes.amount * factor, len(points))

    def leave_out(self, compute: Callable[[Array], Array]) -> Array:
        """Return the changes of values x units. `compute` maps test sets x columns to those."""
        from scipy.sparse import csr_array

        unit, column, amount = map(np.concatenate, zip(*self._blocks, strict=True))
        by_unit = csr_array((amount, (unit, column)), (len(self._units), self._width), float)
        whole = np.bincount(column, amount, self._width)[None]
        batch = max(1, SUMS_AT_ONCE // self._width)
        values = [
            compute(whole - by_unit[first : first + batch].toarray())
            for first in range(0, len(self._units), batch)
        ]
        changes: Array = np.hstack(values) - compute(whole)
        return changes


def _find_points(points: Array, changes: SortedChanges) -> Array:
    """Find for each change the first of the `points` at which it has happened."""
    return points.searchsorted(np.arange(changes.size))[changes.point]


def _leave_out_roc(table: _CountTable, sweep: Sweep, positives: Array, negatives: Array) -> Array:
    """Return areas x units of changes for one class. The last two arguments are per clip."""
    hits, false_alarms = sort_around_hits(sweep)
    tp, fp = hits.totals(), false_alarms.totals()
    fpr = fp / max(negatives.sum(), 1)
    # Each area needs points where its own axes move: the rates, and the precision at the start.
    axes = tp / positives.sum(), fpr, np.minimum(fpr / PARTIAL_FPR, 1), np.log1p(tp + fp) / 10
    points = table.thin(np.arange(len(tp)), np.diff(sum(axes), prepend=0))
    blocks = [
        (table.add_steps(changes, points), table.add_total(total))
        for changes, total in ((hits, positives), (false_alarms, negatives))
    ]

    def compute_areas(sums: Array) -> Array:
        tp, fp = (np.hstack([sums[:, steps].cumsum(1), sums[:, last]]) for steps, last in blocks)
        return compute_roc_areas(tp, fp, PARTIAL_FPR)

    return table.leave_out(compute_areas)


def _leave_out_event_precision(table: _CountTable, sweep: SortedSweep, positives: Array) -> Array:
    """Return the changes of one class's average precision, for a criterion that counts events."""
    corners = _find_corners(sweep)
    points = table.thin(corners, np.abs(np.diff(sweep.hits.totals()[corners], prepend=0)))
    hits, false = (table.add_steps(steps, points) for steps in (sweep.hits, sweep.false_alarms))
    total = table.add_total(positives).start
    return table.leave_out(
        lambda sums: compute_average_precision(
            sums[:, hits].cumsum(1), sums[:, false].cumsum(1), sums[:, total]
        )
    )


def _leave_out_psd_roc(table: _CountTable, curves: PsdCurves, severity: Severity | None) -> Array:
    """Return the changes of PSDS in the first row, and those of each class's area below it."""
    true, limit = curves.true, curves.criterion.max_efpr
    events = table.add(true.clip, true.label, np.ones(len(true)), curves.classes)
    lengths = table.add(true.clip, true.label, true.offset - true.onset, curves.classes)
    duration = table.add_total(curves.durations)
    thinned = {
        label: [_ThinnedSweep(table, curves, sweep, label, severity) for sweep in sweeps]
        for label, sweeps in curves.sweeps.items()
    }

    def compute_psds(sums: Array) -> Array:
        positives, hours = sums[:, events], sums[:, duration] / HOUR
        per_trigger = curves.weigh_cross_triggers(sums[:, lengths] / HOUR)
        by_class = np.where(positives.T > 0, 0.0, np.nan)
        steps = [(np.zeros((len(sums), 1)),) * 3]
        for label, sweeps in thinned.items():
            points = [sweep.compute_points(sums, hours, per_trigger) for sweep in sweeps]
            efpr, hits = map(np.hstack, zip(*points, strict=True))
            if (np.diff(efpr) < 0).any():
                efpr, hits = _sort_rows(efpr, hits)
            tpr = np.maximum.accumulate(hits, axis=1) / np.maximum(positives[:, [label]], 1)
            by_class[label] += _integrate(efpr, tpr, limit)
            steps.append((efpr, np.diff(tpr, prepend=0), np.diff(tpr**2, prepend=0)))

        # The mean and the variance over the classes are running sums over all classes' steps.
        efpr, rises, square_rises = _sort_rows(*map(np.hstack, zip(*steps, strict=True)))
        classes = np.count_nonzero(positives, axis=1, keepdims=True)
        mean = rises.cumsum(1) / np.where(classes > 0, classes, np.nan)
        variance = square_rises.cumsum(1) / np.maximum(classes, 1) - mean**2
        spread = np.sqrt(np.where(variance > ROUNDING, variance, 0))
        height = np.maximum(mean - curves.criterion.alpha_st * spread, 0)
        return np.vstack([_integrate(efpr, height, limit), by_class])

    return table.leave_out(compute_psds)


class _ThinnedSweep:
    """The blocks that one sweep of a class has in a `_CountTable`."""

    def __init__(
        self,
        table: _CountTable,
        curves: PsdCurves,
        sweep: SortedSweep,
        label: int,
        severity: Severity | None,
    ) -> None:
        false_alarms, triggers = sweep.false_alarms, sweep.cross_triggers
        factor = 1.0 if severity is None else 1 + severity(false_alarms.clip, label)
        points = _find_corners(sweep)
        efpr = curves.compute_efpr(sweep, label, curves.plain, severity)[points]
        # A point far beyond the limit hardly ever comes within it when a unit is left out.
        points = table.thin(points, 1 / (1 + (efpr / curves.criterion.max_efpr) ** 8))
        self._hits = table.add_steps(sweep.hits, points)
        self._false_alarms = table.add_steps(false_alarms, points, factor)

        # A cross-trigger's weight depends on its class, so each pair of point and class is summed.
        classes = int(sweep.triggered.max(initial=0)) + 1
        pairs, pair = np.unique(
            _find_points(points, triggers) * classes + sweep.triggered, return_inverse=True
        )
        self._pairs_until = pairs.searchsorted(np.arange(1, len(points) + 1) * classes)
        self._triggered = pairs[: self._pairs_until[-1]] % classes
        self._triggers = table.add(triggers.clip, pair, triggers.amount, len(self._triggered))

    def compute_points(self, sums: Array, hours: Array, per_trigger: Array) -> tuple[Array, Array]:
        """Return test sets x points of the effective false positive rate, and of the hits."""
        efpr = sums[:, self._false_alarms].cumsum(1) / hours
        if len(self._triggered):
            rates = (sums[:, self._triggers] * per_trigger[:, self._triggered]).cumsum(1)
            efpr += np.maximum(np.pad(rates, ((0, 0), (1, 0)))[:, self._pairs_until], 0)
        return efpr, sums[:, self._hits].cumsum(1)


def _find_corners(sweep: SortedSweep) -> Array:
    """Find point 0, and the operating points that may be the best for some set of clips.

    Any other point has a neighbour that is at least as good in every clip.
    """
    better, worse = np.zeros((2, sweep.hits.size + 1), bool)
    for changes, sign in (sweep.hits, 1), (sweep.false_alarms, -1), (sweep.cross_triggers, -1):
        better[changes.point[sign * changes.amount > 0]] = True
        worse[changes.point[sign * changes.amount < 0]] = True
    better[0] = worse[1] = worse[-1] = True
    return (better[:-1] & worse[1:]).nonzero()[0]


def _integrate(efpr: Array, height: Array, limit: float) -> Array:
    """Return the mean height up to the `limit` of the staircase in each row."""
    area: Array = (np.diff(np.minimum(efpr, limit), append=limit) * height).sum(1) / limit
    return area


def _sort_rows(efpr: Array, *others: Array) -> list[Array]:
    order = efpr.argsort(axis=1) + np.arange(0, efpr.size, efpr.shape[1])[:, None]
    return [values.take(order) for values in (efpr, *others)]
