"""The measures of one class at every threshold, and the rules for selecting a threshold."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from copy import copy
from typing import NamedTuple

import numpy as np

from ..core.arrays import Array
from ..core.measures import Sums, measure
from ..core.tracks import DEFAULT_THRESHOLD
from .sweeps import SortedSweep, Sweep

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
