"""Counts under resamples that each pick their own thresholds, as the scored set did.

With the thresholds held fixed, no resample would show how much picking them flatters a system.
"""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

import numpy as np

from ..core.arrays import Array
from ..core.counts import FALSE_ALARM, HIT, MISS, Counts, Totals
from ..core.events import Events
from ..core.measures import Sums, lower_is_better, measure
from ..criteria.curves import ThresholdRule
from ..criteria.sweeps import SortedSweep
from ..scoring.evaluation import Evaluation
from .resampling import Bootstrap, weighted
from .thinning import Columns, corners, places, thinned

# A new threshold changes hits, misses, mild and severe false alarms.
OUTCOMES, SEVERITIES = (HIT, MISS, FALSE_ALARM, FALSE_ALARM), (0, 0, 0, 1)


def repicked_totals(evaluation: Evaluation, draws: Bootstrap) -> Iterator[Totals]:
    """In batches. Substitutions are not swept, and stay those of the plain thresholds."""
    totals, swept, thresholds = (
        evaluation.totals,
        evaluation.swept,
        evaluation.postprocess.threshold,
    )
    assert swept is not None and isinstance(thresholds, dict)
    shape = totals.classes, max(totals.scenes, 1), len(OUTCOMES)
    changes = np.zeros((*shape, len(draws)))
    for label, sweep in swept.sweeps():
        if (threshold := thresholds.get(evaluation.classes[label])) is not None:
            changes[label] = _changes(evaluation, label, SortedSweep(sweep), threshold, draws)

    # Each change is the weight of one more clip, which holds a single row.
    extended, extra_weights, first = (
        _with_a_clip_each(totals, shape),
        changes.reshape(-1, len(draws)),
        0,
    )
    for weights in draws.batches(len(extra_weights)):
        stop = first + weights.shape[1]
        yield extended.under(partial(weighted, np.vstack([weights, extra_weights[:, first:stop]])))
        first = stop


def _changes(
    evaluation: Evaluation, label: int, sweep: SortedSweep, threshold: float, draws: Bootstrap
) -> Array:
    """Scenes x `OUTCOMES` x resamples: the counts at its own threshold less those at the plain."""
    totals, pick, false_alarms = (
        evaluation.totals,
        evaluation.rules.threshold_rule,
        sweep.false_alarms,
    )
    assert pick is not None
    scenes, plain = max(totals.scenes, 1), np.count_nonzero(sweep.levels > np.float64(threshold))
    points = corners(sweep)
    # Most resamples pick a point near the plain one.
    distance = (np.arange(len(points)) - points.searchsorted(plain)) / len(points)
    points = np.union1d(thinned(points, 1 / (1 + (10 * distance) ** 2), draws), plain)
    severity = evaluation.severity(false_alarms.clip, label) if evaluation.severity else 0.0

    columns, counts = Columns(), totals.counts
    for own, factor in (sweep.hits, 1.0), (false_alarms, 1.0), (false_alarms, severity):
        column = places(points, own) * scenes + totals.scene[own.clip]
        swept = columns.add(own.clip, column, own.amount * factor, len(points) * scenes)
    (true,) = ((counts.where.label == label) & np.isin(counts.outcome, (HIT, MISS))).nonzero()
    positives = columns.add(counts.where.clip[true], 0 * true, counts.amount[true], 1)

    batches = []
    for sums in columns.sums(draws):
        by_scene = sums[:, : swept.stop].reshape(len(sums), 3, len(points), scenes).cumsum(2)
        tp, fp, fp2 = by_scene.sum(3).swapaxes(0, 1)
        picked = _picked(Sums(tp, fp, fp2, sums[:, positives] - tp), pick)
        change = (
            by_scene[np.arange(len(sums)), :, picked] - by_scene[:, :, points.searchsorted(plain)]
        )
        tp, fp, fp2 = change.swapaxes(0, 1)
        batches.append(np.stack([tp, -tp, fp - fp2, fp2], axis=1))
    return np.concatenate(batches).T


def _picked(sums: Sums, pick: ThresholdRule) -> Array:
    """Each resample's point, by the rule of `Curve.picked`."""
    if pick.at_least is None:
        values = np.nan_to_num(measure(sums)[pick.measure])
        costs = values if lower_is_better(pick.measure) else -values
    else:
        hits = np.where(sums.tp / np.maximum(sums.tp + sums.fp, 1) >= pick.at_least, sums.tp, 0)
        costs = np.where(hits == hits.max(1, keepdims=True), sums.fp, np.inf)
    points: Array = costs.argmin(1)
    return points


def _with_a_clip_each(totals: Totals, shape: tuple[int, int, int]) -> Totals:
    """With a clip of no length for each class, scene and outcome."""
    label, scene, kind = np.indices(shape).reshape(3, -1)
    counts, zeros = totals.counts, np.zeros_like(label)

    def padded(per_clip: Array | None) -> Array | None:
        return None if per_clip is None else np.append(per_clip, zeros)

    rows = Events(len(totals.scene) + np.arange(len(label)), label, zeros, zeros)
    extended = Counts(
        Events.concat([counts.where, rows]),
        np.append(counts.outcome, np.take(OUTCOMES, kind)),
        np.append(counts.amount, zeros + 1),
        np.append(counts.substitutions, zeros),
        padded(counts.segments),
    )
    severity = totals.severity
    return replace(
        totals,
        counts=extended,
        severity=None if severity is None else np.append(severity, np.take(SEVERITIES, kind)),
        scene=np.append(totals.scene, scene),
        durations=padded(totals.durations),
    )
