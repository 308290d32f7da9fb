"""What follows from one class's sweep: its measures at every threshold, the rules for selecting a
threshold, and the areas under its curves (AUROC, partial AUROC and average precision).
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from copy import copy
from typing import NamedTuple

import numpy as np

from ..core.arrays import Array, append_value
from ..core.counts import MISS, Counts
from ..core.measures import AREAS, Sums, measure
from ..core.tracks import DEFAULT_THRESHOLD
from .sweeps import SortedChanges, SortedSweep, Sweep, Sweeps

CURVE_COUNTS = ("tp", "fp", "fp1", "fp2", "fn")
CURVE_RATES = ("precision", "recall", "f_score", "iou", "hm")
OPTIMIZABLE = ("f_score", "hm", "iou", "error_rate")
"""The measures for which a best threshold can be selected."""


class ThresholdRule(NamedTuple):
    """A rule for selecting each class's threshold on the data that is scored.

    It selects the best value of `measure`. With `at_least`, it selects the most hits among the
    thresholds that reach this precision. With `micro`, it selects the thresholds of all classes
    together, for the best micro average.
    """

    measure: str
    at_least: float | None = None
    micro: bool = False

    @property
    def fallback(self) -> float:
        """The lowest threshold for a class without hits. At 1, it detects nothing in new data."""
        return DEFAULT_THRESHOLD if self.at_least is None else 1.0

    def compute_fraction(self, sums: Sums) -> tuple[Array, Array]:
        """Compute the numerator and the denominator of the fraction that the rule maximises.

        Both add up over classes. IoU rises and falls with F, so it has the same fraction. For the
        error rate it is 1 minus that rate, with a substitution counted as two errors.
        """
        tp, fp, fp2, fn = sums[:4]
        if self.at_least is not None:
            return tp, tp + fn
        if self.measure == "error_rate":
            return tp - fp, tp + fn
        return 2 * tp, 2 * tp + fn + (fp + fp2 if self.measure == "hm" else fp)

    def __str__(self) -> str:
        if self.at_least is not None:
            return f"{self.measure}:{self.at_least}"
        return "best" if self.measure == "f_score" else f"best-{self.measure}"


class Shortlist(NamedTuple):
    """The thresholds of one class that may be the best, and the fraction that each achieves."""

    threshold: Array
    numerator: Array
    denominator: Array

    @staticmethod
    def concat(parts: Sequence[Shortlist]) -> Shortlist:
        return Shortlist(*map(np.concatenate, zip(*parts, strict=True)))

    def compute_merit(self, micro_average: float | None = None) -> Array:
        """Compute each threshold's fraction, or how far it would raise a given micro average."""
        if micro_average is None:
            return self.numerator / np.maximum(self.denominator, 1)
        return self.numerator - micro_average * self.denominator


def maximize_micro_average(shortlists: Sequence[Shortlist]) -> float:
    """Find the highest micro average that one threshold from each shortlist can give.

    This is Dinkelbach's method (1967). Each class takes the threshold that raises the current
    average most. When that no longer raises it, no combination of thresholds can.
    """
    average = 0.0
    while True:
        best = [(each, each.compute_merit(average).argmax()) for each in shortlists]
        numerator = sum(each.numerator[index] for each, index in best)
        denominator = sum(each.denominator[index] for each, index in best)
        if numerator / max(denominator, 1) <= average:
            return average
        average = numerator / denominator


def select_thresholds(shortlists: Sequence[Shortlist], micro: bool) -> Array:
    """Select each class's threshold, for its own best fraction or for the best micro average."""
    average = maximize_micro_average(shortlists) if micro else None
    return np.array([each.threshold[each.compute_merit(average).argmax()] for each in shortlists])


class Curve:
    """The counts of one class at each operating point, from the highest threshold to the lowest.

    `positives` is the number of reference events or segments. `severity` has one value for each
    change of the false alarms, or is None. `representable` rounds thresholds to the precision in
    which the scores are compared.
    """

    def __init__(
        self,
        sweep: Sweep,
        positives: float,
        severity: Array | None,
        representable: Callable[[Array], Array],
    ) -> None:
        self._sweep, self._severity = SortedSweep(sweep), severity
        self.levels, self._representable = self._sweep.levels.astype(np.float64), representable
        self.sums = self._sum_changes(1.0, 1.0, positives)

    def select_clips(self, is_selected: Array, positives: float) -> Curve:
        """Return the curve of only some clips, in which there are so many `positives`."""
        sweep, curve = self._sweep, copy(self)
        hits, false_alarms = is_selected[sweep.hits.clip], is_selected[sweep.false_alarms.clip]
        curve.sums = self._sum_changes(hits, false_alarms, positives)
        is_used = np.arange(sweep.hits.size) == 0
        is_used[sweep.hits.point[hits]] = is_used[sweep.false_alarms.point[false_alarms]] = True
        curve.sums, curve.levels = curve._select_sums(is_used), self.levels[is_used[1:]]
        return curve

    def make_shortlist(self, rule: ThresholdRule) -> Shortlist:
        """List the thresholds that a rule may select, from the highest to the lowest."""
        points = self._find_points(rule)
        thresholds = self.thresholds(points)
        # Point 0 detects nothing. A threshold just above the highest score would detect noise in
        # new data.
        if points[0] == 0:
            thresholds[0] = max(thresholds[0], rule.fallback)
        return Shortlist(thresholds, *rule.compute_fraction(self._select_sums(points)))

    def thresholds(self, points: Array) -> Array:
        """Return a threshold for each point, midway between two scores for the widest margin."""
        lower, upper = (
            self._find_lowest_thresholds(points),
            self._find_lowest_thresholds(np.maximum(points - 1, 0)),
        )
        middle = self._representable(lower / 2 + upper / 2)
        return np.where(middle < upper, middle, lower)

    def columns(self, most: int | None) -> dict[str, Array]:
        """Tabulate thresholds, counts and rates at all operating points, or at about `most`."""
        points = np.arange(len(self.levels) + 1)
        if most is not None and len(points) > most:
            # Points are spaced evenly in rank and in value, so that plots over either are smooth.
            rising = self.levels[::-1]
            by_value = len(rising) - rising.searchsorted(
                np.linspace(rising[0], rising[-1], most // 2)
            )
            by_rank = np.linspace(0, len(rising), most // 2).astype(np.int64)
            best = (self._find_points(ThresholdRule(name)) for name in ("f_score", "hm"))
            points = np.unique(np.concatenate([by_value, by_rank, *best]))
        measures = measure(self._select_sums(points))
        chosen = {
            "threshold": self.thresholds(points),
            "lowest_threshold": self._find_lowest_thresholds(points),
        }
        return chosen | {name: measures[name] for name in (*CURVE_COUNTS, *CURVE_RATES)}

    def _find_lowest_thresholds(self, points: Array) -> Array:
        """Return the lowest threshold that gives each point.

        The last point has no lowest threshold, so it gets one a little below all scores.
        """
        if not len(self.levels):
            return np.full(len(points), DEFAULT_THRESHOLD)
        last = self.levels[-1]
        lowest: Array = np.append(self.levels, last - max(abs(last) / 16, 1e-3))[points]
        return lowest

    def _find_points(self, rule: ThresholdRule) -> Array:
        """Find the best operating point, or those that can be best for a micro average.

        Of equally good points, the one with the highest threshold is taken.
        """
        if rule.at_least is not None:
            tp, fp = self.sums[:2]
            hits = np.where(tp / np.maximum(tp + fp, 1) >= rule.at_least, tp, 0)
            return np.array([np.where(hits == hits.max(), fp, np.inf).argmin()])
        numerator, denominator = rule.compute_fraction(self.sums)
        if not rule.micro:
            return np.array([(numerator / np.maximum(denominator, 1)).argmax()])
        # A point is useless if another has as large a numerator and no larger a denominator.
        order = denominator.argsort(kind="stable")
        records = np.maximum.accumulate(numerator[order])
        return np.sort(order[np.diff(records, prepend=-np.inf) > 0])

    def _sum_changes(
        self, hit_weights: Array | float, false_alarm_weights: Array | float, positives: float
    ) -> Sums:
        false_alarms, severity = self._sweep.false_alarms, self._severity
        tp, fp = self._sweep.hits.totals(hit_weights), false_alarms.totals(false_alarm_weights)
        if severity is None:
            return Sums(tp, fp, fp * np.nan, positives - tp)
        return Sums(tp, fp, false_alarms.totals(severity * false_alarm_weights), positives - tp)

    def _select_sums(self, points: Array) -> Sums:
        tp, fp, fp2, fn = self.sums[:4]
        return Sums(tp[points], fp[points], fp2[points], fn[points])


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
