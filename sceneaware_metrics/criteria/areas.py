"""AUROC, partial AUROC and average precision, from the counts at all thresholds.

Criteria with true negatives have all three, as scikit-learn defines them. Criteria that count
events have only average precision, in the interpolated form that object detection uses.
"""

from collections.abc import Iterable

import numpy as np

from ..core.arrays import Array, append_value
from ..core.counts import MISS, Counts
from ..core.measures import AREAS
from .sweeps import SortedChanges, SortedSweep, Sweep, Sweeps

PARTIAL_FPR = 0.1


def compute_class_areas(
    sweeps: Sweeps,
    undetected: Counts,
    classes: int,
    weights: Iterable[Array],
    max_fpr: float = PARTIAL_FPR,
) -> Array:
    """Compute the `AREAS` of each class under each set of clip weights.

    The result has the shape areas x weights x classes, with NaN for what is undefined.
    `undetected` holds the counts for an estimate without detections. `weights` is iterated once for
    each class.
    """
    where, is_positive = undetected.where, undetected.outcome == MISS
    positives, negatives = [], []
    for weight in weights:
        amount = undetected.amount * weight[where.clip]
        positives.append(np.bincount(where.label, amount * is_positive, classes))
        if undetected.segments is not None:
            segments = weight @ undetected.segments
            negatives.append(segments - np.bincount(where.label, amount, classes))

    result = np.full((len(AREAS), len(positives), classes), np.nan)

    def fill(label: int, sweep: Sweep) -> None:
        hits, false_alarms = sort_around_hits(sweep) if negatives else sort_at_every_level(sweep)
        for draw, weight in enumerate(weights):
            tp = hits.totals(weight[hits.clip])
            fp = false_alarms.totals(weight[false_alarms.clip])
            if negatives:
                # Segments that no threshold activates are tied for the last place.
                tp, fp = (
                    np.append(tp, positives[draw][label]),
                    np.append(fp, negatives[draw][label]),
                )
                result[:, draw, label] = compute_roc_areas(tp, fp, max_fpr)
            else:
                precision = compute_average_precision(tp, fp, positives[draw][label])
                result[AREAS.index("average_precision"), draw, label] = precision

    remaining = set(np.unique(where.label[is_positive]).tolist())
    for label, sweep in sweeps:
        if label in remaining:
            remaining.remove(label)
            fill(label, sweep)
    for label in remaining:
        fill(label, Sweep())
    return result


def sort_at_every_level(sweep: Sweep) -> tuple[SortedChanges, SortedChanges]:
    """Sort the hits and false alarms of a sweep into all of its operating points."""
    ordered = SortedSweep(sweep)
    return ordered.hits, ordered.false_alarms


def sort_around_hits(sweep: Sweep) -> tuple[SortedChanges, SortedChanges]:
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
        SortedChanges(size - 2 - 2 * place, *sweep.hits[1:], size),
        SortedChanges(size - 1 - 2 * above - is_tie, *sweep.false_alarms[1:], size),
    )


def compute_roc_areas(tp: Array, fp: Array, max_fpr: float) -> Array:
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


def compute_average_precision(tp: Array, fp: Array, positives: Array) -> Array:
    """Integrate over recall the highest precision at that recall or above.

    The operating points lie along the last axis, in any order, and `positives` lacks that axis.
    """
    # Detections merge as the threshold falls, so recall can fall too.
    order = tp.argsort(kind="stable")
    tp, fp = np.take_along_axis(tp, order, -1), np.take_along_axis(fp, order, -1)
    precision = tp / np.where(tp > 0, tp + fp, 1)
    highest = np.maximum.accumulate(precision[..., ::-1], axis=-1)[..., ::-1]
    area: Array = _dot(np.diff(tp, prepend=0), highest) / np.where(positives > 0, positives, np.nan)
    return area


def _dot(first: Array, second: Array) -> Array:
    """Compute the dot product along the last axis."""
    products: Array = first[..., None, :] @ second[..., None]
    return products[..., 0, 0]
