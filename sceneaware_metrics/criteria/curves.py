"""What one class's sweep tells: its measures at each threshold, and which threshold to pick."""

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
    """A rule that picks thresholds on the scored set: the best `measure`, or the most hits at a
    precision of `at_least`."""

    measure: str
    at_least: float | None = None

    @property
    def fallback(self) -> float:
        """The least threshold of a class without hits. At 1, it is silent on other data too."""
        return DEFAULT_THRESHOLD if self.at_least is None else 1.0

    def __str__(self) -> str:
        if self.at_least is not None:
            return f"{self.measure}:{self.at_least}"
        return "best" if self.measure == "f_score" else f"best-{self.measure}"


class Curve:
    """`severity` is that of each change of the false alarms, if it is known.

    `representable` rounds thresholds to the precision in which the scores are compared.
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

    def best_point(self, by: str) -> int:
        """Of equally good operating points, the one with the highest threshold."""
        # Only a point that gains a hit or sheds a false positive can beat the one before it.
        tp, fp, fp2 = self.sums[:3]
        gains = (tp[1:] > tp[:-1]) | (fp[1:] < fp[:-1]) | (fp2[1:] < fp2[:-1])
        points = np.append(0, gains.nonzero()[0] + 1)
        values = self._measures(points)[by]
        values = np.where(np.isnan(values), 0, values)
        return int(points[values.argmin() if lower_is_better(by) else values.argmax()])

    def picked(self, pick: ThresholdRule) -> float:
        if pick.at_least is None:
            point = self.best_point(pick.measure)
        else:
            tp, fp = self.sums[:2]
            hits = np.where(tp / np.maximum(tp + fp, 1) >= pick.at_least, tp, 0)
            point = int(np.where(hits == hits.max(), fp, np.inf).argmin())
        threshold = float(self.thresholds(np.array([point]))[0])
        # At point 0 nothing is detected. Just above the highest score would be in the noise.
        return threshold if point else max(threshold, pick.fallback)

    def thresholds(self, points: Array) -> Array:
        """Midway to the next lower level, which leaves most room on other data."""
        lower, upper = self._lowest(points), self._lowest(np.maximum(points - 1, 0))
        middle = self._representable(lower / 2 + upper / 2)
        return np.where(middle < upper, middle, lower)

    def columns(self, most: int | None) -> dict[str, Array]:
        """Thresholds, counts and rates at every operating point, or at about `most`."""
        points = np.arange(len(self.levels) + 1)
        if most is not None and len(points) > most:
            # Evenly in rank and evenly in value, so that both ways to plot it are smooth.
            rising = self.levels[::-1]
            by_value = len(rising) - rising.searchsorted(
                np.linspace(rising[0], rising[-1], most // 2)
            )
            by_rank = np.linspace(0, len(rising), most // 2).astype(np.int64)
            best = [self.best_point("f_score"), self.best_point("hm")]
            points = np.unique(np.concatenate([by_value, by_rank, best]))
        measures = self._measures(points)
        chosen = {"threshold": self.thresholds(points), "lowest_threshold": self._lowest(points)}
        return chosen | {name: measures[name] for name in (*CURVE_COUNTS, *CURVE_RATES)}

    def _lowest(self, points: Array) -> Array:
        """The lowest threshold that gives each point. For the last, any low one stands in."""
        if not len(self.levels):
            return np.full(len(points), DEFAULT_THRESHOLD)
        last = self.levels[-1]
        lowest: Array = np.append(self.levels, last - max(abs(last) / 16, 1e-3))[points]
        return lowest

    def _measures(self, points: Array) -> dict[str, Array]:
        tp, fp, fp2, fn = self.sums[:4]
        return measure(Sums(tp[points], fp[points], fp2[points], fn[points]))
