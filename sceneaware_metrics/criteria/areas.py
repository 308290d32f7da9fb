"""AUROC, partial AUROC and average precision, for criteria that have true negatives."""

from collections.abc import Iterable

import numpy as np

from ..core.arrays import Array, append_value
from ..core.counts import MISS, Counts
from ..core.measures import AREAS
from .sweeps import Running, Sweep, Sweeps

PARTIAL_FPR = 0.1


def class_areas(
    sweeps: Sweeps,
    undetected: Counts,
    classes: int,
    weights: Iterable[Array],
    max_fpr: float = PARTIAL_FPR,
) -> Array:
    """Compute the `AREAS` of each class under each set of clip weights.

    The result has the shape areas x weights x classes. `undetected` holds the counts for an
    estimate without detections. `weights` is iterated once for each class.
    """
    assert undetected.segments is not None
    where, is_positive = undetected.where, undetected.outcome == MISS
    sizes = []
    for weight in weights:
        amount = undetected.amount * weight[where.clip]
        positives = np.bincount(where.label, amount * is_positive, classes)
        negatives = weight @ undetected.segments - np.bincount(where.label, amount, classes)
        sizes.append((positives, negatives))

    result = np.full((len(AREAS), len(sizes), classes), np.nan)

    def fill(label: int, sweep: Sweep) -> None:
        hits, false_alarms = around_hits(sweep)
        for draw, (weight, (positives, negatives)) in enumerate(zip(weights, sizes, strict=True)):
            # Segments that no threshold activates are tied for the last place.
            tp = np.append(hits.totals(weight[hits.clip]), positives[label])
            fp = np.append(false_alarms.totals(weight[false_alarms.clip]), negatives[label])
            result[:, draw, label] = areas(tp, fp, max_fpr)

    remaining = set(np.unique(where.label[is_positive]).tolist())
    for label, sweep in sweeps:
        if label in remaining:
            remaining.remove(label)
            fill(label, sweep)
    for label in remaining:
        fill(label, Sweep())
    return result


def around_hits(sweep: Sweep) -> tuple[Running, Running]:
    """Sort the hits and false alarms of a sweep into the operating points that shape its ROC.

    There is one point at each level of a hit, and one between two such levels. The ROC is flat
    everywhere else.
    """
    rising, place = np.unique(sweep.hits.level, return_inverse=True)
    level = sweep.false_alarms.level
    above = rising.searchsorted(level)
    is_tie = append_value(rising, np.inf)[above] == level
    size = 2 * len(rising) + 2
    return (
        Running(size - 2 - 2 * place, *sweep.hits[1:], size),
        Running(size - 1 - 2 * above - is_tie, *sweep.false_alarms[1:], size),
    )


def areas(tp: Array, fp: Array, max_fpr: float) -> Array:
    """Compute the `AREAS` from the true and false positives at each operating point.

    The points lie along the last axis. At the last point, every segment is active.
    """
    positives, negatives = (np.where(end > 0, end, np.nan) for end in (tp[..., -1], fp[..., -1]))
    gained, widths = np.diff(tp), np.diff(fp)
    precisions = tp[..., 1:] / np.maximum(tp[..., 1:] + fp[..., 1:], 1)

    def mean_recall(limit: float) -> Array:
        inside = np.clip(limit * fp[..., -1:] - fp[..., :-1], 0, widths)
        height = tp[..., :-1] + gained * inside / np.maximum(widths, 1) / 2
        recall: Array = _dot(inside, height) / (limit * negatives * positives)
        return recall

    return np.array([mean_recall(1), mean_recall(max_fpr), _dot(gained, precisions) / positives])


def _dot(first: Array, second: Array) -> Array:
    """Compute the dot product along the last axis."""
    products: Array = first[..., None, :] @ second[..., None]
    return products[..., 0, 0]
