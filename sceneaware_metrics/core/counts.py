"""The input and output of a criterion, and the sums of its counts by class and scene.

A criterion never sees scenes. The severity of false alarms is applied to its counts afterwards.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any, NamedTuple

import numpy as np

from .arrays import Array
from .events import HOUR, NO_EVENTS, Events
from .measures import Sums, average, average_harmonically, measure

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
    """The outcome of a criterion, as a sparse table.

    Each row is an event or a run of segments (`where`), with its `outcome` and the `amount` that it
    counts as. `UNSCORED` rows are the segments that only optional events cover.
    """

    where: Events
    outcome: Array
    amount: Array
    substitutions: Array
    """The number of substitutions in each clip, or NaN if it is not known."""
    segments: Array | None = None
    """The number of segments in each clip, or None if there are no true negatives."""

    @staticmethod
    def from_events(
        hits: Events, false_alarms: Events, misses: Events, substitutions: Array
    ) -> Counts:
        """Build counts in which each event counts once."""
        parts = [hits, false_alarms, misses]
        outcome = np.array([HIT, FALSE_ALARM, MISS]).repeat([len(part) for part in parts])
        return Counts(Events.concat(parts), outcome, np.ones(len(outcome)), substitutions)


Severity = Callable[[Array, Array | int], Array]
"""A function that returns the severity of false alarms, given their clips and labels."""


def severity_by_scene(plausibility: Array, scene: Array) -> Severity:
    """Take the severity from a matrix of scenes x classes. `scene` is each clip's row in it."""
    return partial(_look_up_scene_severity, 1.0 - plausibility, scene)


def severity_by_clip(reference: Events, clips: int) -> Severity:
    """Count a false alarm as severe if its class is absent from the reference of its clip."""
    # The last cell lies above all others, so that every search ends on a cell.
    cells = np.append(np.sort(reference.separate_classes(clips).clip), np.iinfo(np.int64).max)
    return partial(_look_up_clip_severity, cells, clips)


def _look_up_scene_severity(
    severity: Array, scene: Array, clip: Array, label: Array | int
) -> Array:
    values: Array = severity[scene[clip], label]
    return values


def _look_up_clip_severity(cells: Array, clips: int, clip: Array, label: Array | int) -> Array:
    cell = label * clips + clip
    absent: Array = cells[cells.searchsorted(cell)] != cell
    return absent.astype(np.float64)


@dataclass(frozen=True, eq=False)
class Totals:
    """The measures of a set of counts. Each is computed when it is first read."""

    counts: Counts
    severity: Array | None
    """The severity of each row, which is 0 except for false alarms. None without an incidence."""
    scene: Array
    """The scene of each clip, or 0 if there are no `scenes`."""
    scenes: int
    classes: int
    reference_classes: int
    """The number of the reference's classes. They come first, and only they have true negatives."""
    durations: Array | None
    is_known: bool = True
    """False if nothing was counted, as for a set of operating points. All sums are then NaN."""
    clip_class: Array | None = None
    """For each clip, the class to which all of its counts go whatever their label, or -1."""

    @cached_property
    def by_class(self) -> dict[str, Array]:
        return measure(self.class_sums)

    @cached_property
    def class_sums(self) -> Sums:
        counts = self.counts
        if self.clip_class is None:
            sums, unscored = self._sum_groups(counts.where.label, self.classes)
        else:
            target, assigned = self.clip_class[counts.where.clip], self.clip_class >= 0
            label = np.where(target < 0, counts.where.label, target)
            sums, unscored = self._sum_groups(label, self.classes)
            substitutions = self.clip_class[assigned], counts.substitutions[assigned]
            sums = sums._replace(substitutions=self._sum(*substitutions, self.classes))
        if self.durations is not None:
            sums = sums._replace(hours=self._sum_by_scene(self.durations).sum(-1)[..., None] / HOUR)
        if counts.segments is not None:
            segments = self._sum_by_scene(counts.segments).sum(-1, keepdims=True)
            in_reference = np.arange(self.classes) < self.reference_classes
            negatives = np.where(in_reference, segments - unscored - sums.tp - sums.fn, np.nan)
            sums = sums._replace(tn=negatives - sums.fp, negatives=negatives)
        return sums

    @cached_property
    def by_scene(self) -> dict[str, Array]:
        return measure(self.scene_sums)

    @cached_property
    def scene_sums(self) -> Sums:
        return _convert_to_hours(self._exact_scene_sums)

    @cached_property
    def by_scene_class(self) -> Sums:
        """The counts of scenes x classes in one row, without rates, as there can be millions."""
        where = self.counts.where
        cell = self.scene[where.clip] * self.classes + where.label
        return self._sum_groups(cell, max(self.scenes, 1) * self.classes)[0]

    @cached_property
    def micro(self) -> dict[str, Array]:
        sums: list[Any] = [c if isinstance(c, float) else c.sum(-1) for c in self._exact_scene_sums]
        return measure(_convert_to_hours(Sums(*sums)))

    @cached_property
    def macro(self) -> dict[str, Array]:
        return average(self.by_class)

    @cached_property
    def scene_macro(self) -> dict[str, Array]:
        return self._require_scenes(average(self.by_scene, skip_empty=False))

    @cached_property
    def scene_harmonic(self) -> dict[str, Array]:
        return self._require_scenes(average_harmonically(self.by_scene))

    def _require_scenes(self, means: dict[str, Array]) -> dict[str, Array]:
        return means if self.scenes else {name: mean * np.nan for name, mean in means.items()}

    @cached_property
    def _exact_scene_sums(self) -> Sums:
        """The sums of each scene. Their `hours` are in microseconds, which add up exactly."""
        counts, scenes = self.counts, max(self.scenes, 1)
        scene = self.scene[counts.where.clip]
        sums, unscored = self._sum_groups(scene, scenes)
        sums = sums._replace(substitutions=self._sum_by_scene(counts.substitutions))
        if self.durations is not None:
            sums = sums._replace(hours=self._sum_by_scene(self.durations))
        if counts.segments is None:
            return sums
        known = (counts.outcome == FALSE_ALARM) & (counts.where.label < self.reference_classes)
        false = self._sum(scene[known], counts.amount[known], scenes)
        decisions = self._sum_by_scene(counts.segments) * self.reference_classes - unscored
        negatives = decisions - sums.tp - sums.fn
        return sums._replace(tn=negatives - false, negatives=negatives)

    def _sum_groups(self, group: Array, groups: int) -> tuple[Sums, Array]:
        """Sum the counts of each group of rows, and separately its unscored segments."""
        counts = self.counts
        sums = self._sum(group * OUTCOMES + counts.outcome, counts.amount, groups * OUTCOMES)
        tp, fp, fn, unscored = (sums[..., k::OUTCOMES] for k in (HIT, FALSE_ALARM, MISS, UNSCORED))
        if self.severity is None:
            return Sums(tp, fp, fp * np.nan, fn), unscored
        (rows,) = self.severity.nonzero()
        severe = counts.amount[rows] * self.severity[rows]
        return Sums(tp, fp, self._sum(group[rows], severe, groups), fn), unscored

    def _sum_by_scene(self, per_clip: Array) -> Array:
        return self._sum(self.scene, per_clip, max(self.scenes, 1))

    def _sum(self, column: Array, amount: Array, width: int) -> Array:
        """Sum amounts into `width` columns."""
        if not self.is_known:
            return np.full(width, np.nan)
        return np.bincount(column, amount, width).astype(np.float64, copy=False)


def _convert_to_hours(sums: Sums) -> Sums:
    return sums._replace(hours=sums.hours / HOUR)
