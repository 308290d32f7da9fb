"""What a criterion is given and what it finds. It never sees scenes: those apply afterwards."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any, NamedTuple

import numpy as np

from .arrays import Array
from .events import NO_EVENTS, Events
from .measures import Sums, average, harmonic_average, measure
from .timebase import HOUR

HIT, FALSE_ALARM, MISS, UNSCORED = range(4)
OUTCOMES = 4


class Truth(NamedTuple):
    """The reference as a criterion sees it: events, and the numbers of clips and classes."""

    events: Events
    clips: int
    classes: int
    durations: Array | None = None
    optional: Events = NO_EVENTS
    """Events that need not be found."""

    @property
    def end(self) -> int:
        return max(self.events.end, self.optional.end)


@dataclass(frozen=True, eq=False)
class Counts:
    """Sparse rows: each is a stretch of one class in one clip, with its outcome and amount.

    `UNSCORED` rows are the segments that only optional events cover.
    """

    where: Events
    outcome: Array
    amount: Array
    substitutions: Array
    """Per clip. NaN where they are not known."""
    segments: Array | None = None
    """Per clip, where true negatives exist."""

    @staticmethod
    def of_events(hits: Events, false_alarms: Events, misses: Events, subs: Array) -> Counts:
        parts = [hits, false_alarms, misses]
        outcome = np.array([HIT, FALSE_ALARM, MISS]).repeat([len(part) for part in parts])
        return Counts(Events.concat(parts), outcome, np.ones(len(outcome)), subs)


Severity = Callable[[Array, Array | int], Array]
"""(clip, label): the severity of each."""


def severity_by_scene(plausibility: Array, scene: Array) -> Severity:
    """From scenes x classes, and each clip's row in that."""
    return partial(_in_scene, 1.0 - plausibility, scene)


def severity_by_clip(reference: Events, clips: int) -> Severity:
    """Severe where the reference has the class nowhere in the clip."""
    # The last cell lies above all others, so that every search ends on a cell.
    cells = np.append(np.sort(reference.separate_classes(clips).clip), np.iinfo(np.int64).max)
    return partial(_in_clip, cells, clips)


def _in_scene(severity: Array, scene: Array, clip: Array, label: Array | int) -> Array:
    found: Array = severity[scene[clip], label]
    return found


def _in_clip(cells: Array, clips: int, clip: Array, label: Array | int) -> Array:
    cell = label * clips + clip
    absent: Array = cells[cells.searchsorted(cell)] != cell
    return absent.astype(np.float64)


Summing = Callable[[Array, Array, Array, int], Array]
"""(clip, column, amount, width): the rows' amounts summed into `width` columns on the last axis."""


def plain_sum(clip: Array, column: Array, amount: Array, width: int) -> Array:
    return np.bincount(column, amount, width).astype(np.float64, copy=False)


def unknown_sum(clip: Array, column: Array, amount: Array, width: int) -> Array:
    return np.full(width, np.nan)


@dataclass(frozen=True, eq=False)
class Totals:
    """The measures of counts under one way of summing, each computed when first read."""

    counts: Counts
    severity: Array | None
    """Of each row, and 0 unless it is a false alarm. None without an incidence."""
    scene: Array
    """Of each clip, and 0 if there are no `scenes`."""
    scenes: int
    classes: int
    reference_classes: int
    """The first classes are the reference's. Only those have true negatives."""
    durations: Array | None
    summed: Summing = plain_sum
    clip_class: Array | None = None
    """The class for which all of each clip counts, whatever is detected there; -1 for none."""

    def under(self, summed: Summing) -> Totals:
        return replace(self, summed=summed)

    @cached_property
    def by_class(self) -> dict[str, Array]:
        counts = self.counts
        if self.clip_class is None:
            sums, unscored = self._sums(counts.where.label, self.classes)
        else:
            owner, (owned,) = self.clip_class[counts.where.clip], (self.clip_class >= 0).nonzero()
            sums, unscored = self._sums(
                np.where(owner < 0, counts.where.label, owner), self.classes
            )
            swaps = owned, self.clip_class[owned], counts.substitutions[owned]
            sums = sums._replace(substitutions=self.summed(*swaps, self.classes))
        if self.durations is not None:
            sums = sums._replace(hours=self._per_scene(self.durations).sum(-1)[..., None] / HOUR)
        if counts.segments is not None:
            segments = self._per_scene(counts.segments).sum(-1, keepdims=True)
            is_known = np.arange(self.classes) < self.reference_classes
            negatives = np.where(is_known, segments - unscored - sums.tp - sums.fn, np.nan)
            sums = sums._replace(tn=negatives - sums.fp, negatives=negatives)
        return measure(sums)

    @cached_property
    def by_scene(self) -> dict[str, Array]:
        return self._in_hours(self._by_scene)

    @cached_property
    def by_scene_class(self) -> Sums:
        """Scenes x classes in one row. There can be millions, so they have no rates."""
        where = self.counts.where
        cell = self.scene[where.clip] * self.classes + where.label
        return self._sums(cell, max(self.scenes, 1) * self.classes)[0]

    @cached_property
    def micro(self) -> dict[str, Array]:
        sums: list[Any] = [c if isinstance(c, float) else c.sum(-1) for c in self._by_scene]
        return self._in_hours(Sums(*sums))

    @cached_property
    def macro(self) -> dict[str, Array]:
        return average(self.by_class)

    @cached_property
    def scene_macro(self) -> dict[str, Array]:
        return self._if_scenes(average(self.by_scene, skip_empty=False))

    @cached_property
    def scene_harmonic(self) -> dict[str, Array]:
        return self._if_scenes(harmonic_average(self.by_scene))

    def _if_scenes(self, means: dict[str, Array]) -> dict[str, Array]:
        return means if self.scenes else {name: mean * np.nan for name, mean in means.items()}

    @staticmethod
    def _in_hours(sums: Sums) -> dict[str, Array]:
        return measure(sums._replace(hours=sums.hours / HOUR))

    @cached_property
    def _by_scene(self) -> Sums:
        """With microseconds for hours, which add up exactly."""
        counts, scenes = self.counts, max(self.scenes, 1)
        scene = self.scene[counts.where.clip]
        sums, unscored = self._sums(scene, scenes)
        sums = sums._replace(substitutions=self._per_scene(counts.substitutions))
        if self.durations is not None:
            sums = sums._replace(hours=self._per_scene(self.durations))
        if counts.segments is None:
            return sums
        known = (counts.outcome == FALSE_ALARM) & (counts.where.label < self.reference_classes)
        false = self.summed(counts.where.clip[known], scene[known], counts.amount[known], scenes)
        decisions = self._per_scene(counts.segments) * self.reference_classes - unscored
        negatives = decisions - sums.tp - sums.fn
        return sums._replace(tn=negatives - false, negatives=negatives)

    def _sums(self, group: Array, groups: int) -> tuple[Sums, Array]:
        """The counts of each group of rows, and how much of it is unscored."""
        counts, clip = self.counts, self.counts.where.clip
        sums = self.summed(
            clip, group * OUTCOMES + counts.outcome, counts.amount, groups * OUTCOMES
        )
        tp, fp, fn, unscored = (sums[..., k::OUTCOMES] for k in (HIT, FALSE_ALARM, MISS, UNSCORED))
        if self.severity is None:
            return Sums(tp, fp, fp * np.nan, fn), unscored
        (rows,) = self.severity.nonzero()
        severe = counts.amount[rows] * self.severity[rows]
        return Sums(tp, fp, self.summed(clip[rows], group[rows], severe, groups), fn), unscored

    def _per_scene(self, per_clip: Array) -> Array:
        return self.summed(np.arange(len(self.scene)), self.scene, per_clip, max(self.scenes, 1))
