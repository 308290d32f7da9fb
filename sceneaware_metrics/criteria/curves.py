"""The measures of one class at every threshold, and the rules for selecting a threshold."""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from ..core.arrays import Array
from ..core.measures import Sums, lower_is_better, measure
from ..core.tracks import DEFAULT_THRESHOLD
from .sweeps import SortedSweep, Sweep

CURVE_COUNTS = ("tp", "fp", "fp1", "fp2", "fn")
CURVE_RATES = ("precision", "recall", "f_score", "iou", "hm")
PICKABLE = ("f_score", "hm", "iou", "error_rate")


class ThresholdRule(NamedTuple):
    """A rule for selecting each class's threshold on the data that is scored.

    It selects the best value of `measure`. With `at_least`, it selects the most hits among the
    thresholds that reach this precision.
    """

    measure: str
    at_least: float | None = None

    @property
    def fallback(self) -> float:
        """The lowest threshold for a class without hits. At 1, it detects nothing in new data."""
        return DEFAULT_THRESHOLD if self.at_least is None else 1.0

    def __str__(self) -> str:
        if self.at_least is not None:
            return f"{self.measure}:{self.at_least}"
        return "best" if self.measure == "f_score" else f"best-{self.measure}"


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
        ordered = SortedSweep(sweep)
        self.levels, self._representable = ordered.levels.astype(np.float64), representable
        tp, fp = ordered.hits.totals(), ordered.false_alarms.totals()
        fp2 = fp * np.nan if severity is None else ordered.false_alarms.totals(severity)
        self.sums = Sums(tp, fp, fp2, positives - tp)

    def find_best_point(self, by: str) -> int:
        """Find the operating point with the best value of a measure; in a tie, the first one."""
        # Only a point that gains a hit or sheds a false positive can beat the one before it.
        tp, fp, fp2 = self.sums[:3]
        gains = (tp[1:] > tp[:-1]) | (fp[1:] < fp[:-1]) | (fp2[1:] < fp2[:-1])
        points = np.append(0, gains.nonzero()[0] + 1)
        values = self._compute_measures(points)[by]
        values = np.where(np.isnan(values), 0, values)
        return int(points[values.argmin() if lower_is_better(by) else values.argmax()])

    def picked(self, rule: ThresholdRule) -> float:
        """Select the threshold that a rule asks for."""
        if rule.at_least is None:
            point = self.find_best_point(rule.measure)
        else:
            tp, fp = self.sums[:2]
            hits = np.where(tp / np.maximum(tp + fp, 1) >= rule.at_least, tp, 0)
            point = int(np.where(hits == hits.max(), fp, np.inf).argmin())
        threshold = float(self.thresholds(np.array([point]))[0])
        # Point 0 detects nothing. A threshold just above the highest score would detect noise in
        # new data.
        return threshold if point else max(threshold, rule.fallback)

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
            best = [self.find_best_point("f_score"), self.find_best_point("hm")]
            points = np.unique(np.concatenate([by_value, by_rank, best]))
        measures = self._compute_measures(points)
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

    def _compute_measures(self, points: Array) -> dict[str, Array]:
        tp, fp, fp2, fn = self.sums[:4]
        return measure(Sums(tp[points], fp[points], fp2[points], fn[points]))
