"""What a system's sweeps tell: picked thresholds, curves and areas. Each is made when read."""

from collections.abc import Callable, Iterable
from functools import cached_property

import numpy as np

from ..core.arrays import Array
from ..core.counts import MISS, Severity, Truth
from ..core.events import NO_EVENTS
from ..core.measures import AREAS
from ..criteria import Criterion
from ..criteria.areas import PARTIAL_FPR, class_areas
from ..criteria.curves import Curve, ThresholdRule
from ..criteria.sweeps import Sweep, Sweeps

CHANGES_TO_KEEP = 2**23


class Swept:
    """`sweep` makes the sweeps anew. `ends` is where the system's output ends in each clip."""

    def __init__(
        self,
        criterion: Criterion,
        truth: Truth,
        severity: Severity | None,
        sweep: Callable[[], Sweeps],
        ends: Callable[[], Array],
        representable: Callable[[Array], Array],
        has_frames: bool,
    ) -> None:
        self._criterion, self._truth, self._severity = criterion, truth, severity
        self._sweep, self._ends, self._representable = sweep, ends, representable
        self._has_frames = has_frames
        self._kept: list[tuple[int, Sweep]] | None = None

    def sweeps(self) -> Sweeps:
        """Those of each class with scores. They are kept for the next use, if they are small."""
        if self._kept is not None:
            yield from self._kept
            return
        kept, size = [], 0
        for label, sweep in self._sweep():
            size += len(sweep.hits.clip) + len(sweep.false_alarms.clip)
            if size <= CHANGES_TO_KEEP:
                kept.append((label, sweep))
            yield label, sweep
        self._kept = kept if size <= CHANGES_TO_KEEP else None

    def curves(self) -> Iterable[tuple[int, Curve]]:
        misses = self._criterion.count(self._truth, NO_EVENTS)
        amount = misses.amount * (misses.outcome == MISS)
        positives = np.bincount(misses.where.label, amount, self._truth.classes)
        for label, sweep in self.sweeps():
            severity = self._severity and self._severity(sweep.false_alarms.clip, label)
            yield label, Curve(sweep, positives[label], severity, self._representable)

    def picked(self, pick: ThresholdRule) -> Array:
        """Each class's threshold, and the fallback for one without any score."""
        thresholds = np.full(self._truth.classes, pick.fallback)
        for label, curve in self.curves():
            thresholds[label] = curve.picked(pick)
        return thresholds

    @cached_property
    def lengths(self) -> Array:
        """Without durations, a clip runs to the later end of the output and the reference."""
        if self._truth.durations is not None:
            return self._truth.durations
        lengths: Array = np.maximum(self._ends(), self._truth.events.ends(self._truth.clips))
        return lengths

    @cached_property
    def areas(self) -> dict[str, Array]:
        """Each class's areas, by name."""
        plain = self.areas_under([np.ones(self._truth.clips)])
        return {name: values[0] for name, values in plain.items()}

    def areas_under(
        self, weights: Iterable[Array], max_fpr: float = PARTIAL_FPR
    ) -> dict[str, Array]:
        """Weights x classes of each area, by name."""
        truth = self._truth
        undetected = self._criterion.count(truth._replace(durations=self.lengths), NO_EVENTS)
        values = class_areas(self.sweeps(), undetected, truth.classes, weights, max_fpr)
        if truth.durations is None and self._criterion.needs_times and not self._has_frames:
            values[:2] = np.nan  # a table does not tell how much silence follows its last row
        return dict(zip(AREAS, values, strict=True))
