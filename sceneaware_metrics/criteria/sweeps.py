"""Sweeps, which record how the counts of one class change as the threshold falls.

An operating point is the set of detections at one threshold, and a level is a score at which that
set changes. Each change keeps its clip, so clips can be weighted or resampled later.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from ..core.arrays import Array

SWEEPING = "Sweeping thresholds"  # The description of the progress bar.


class Changes(NamedTuple):
    """In each row, a count in `clip` changes by `amount` once the threshold is below `level`."""

    level: Array
    clip: Array
    amount: Array

    @staticmethod
    def concat(parts: Sequence[Changes]) -> Changes:
        return Changes(*map(np.concatenate, zip(*parts, strict=True)))

    def at(self, rows: Array | slice) -> Changes:
        return Changes(self.level[rows], self.clip[rows], self.amount[rows])


NO_CHANGES = Changes(np.empty(0, np.float32), np.empty(0, np.int64), np.empty(0))


class Sweep(NamedTuple):
    """The changes of one class's counts. No level is -inf, since no threshold lies below that."""

    hits: Changes = NO_CHANGES
    false_alarms: Changes = NO_CHANGES
    cross_triggers: Changes = NO_CHANGES
    triggered: Array = NO_CHANGES.clip
    """For each change of the cross-triggers, the class that it is counted on."""

    @staticmethod
    def concat(parts: Sequence[Sweep]) -> Sweep:
        *changes, triggered = zip(*parts, strict=True)
        return Sweep._make([*map(Changes.concat, changes), np.concatenate(triggered)])


Sweeps = Iterator[tuple[int, Sweep]]


def find_class_rows(label: Array, labels: Array) -> list[slice]:
    """Find the rows of each of `labels`, in a table that is sorted by its `label`."""
    first, stop = label.searchsorted(labels), label.searchsorted(labels, "right")
    return list(map(slice, first.tolist(), stop.tolist()))


class SortedChanges(NamedTuple):
    """Changes whose levels are replaced by indices into a list of `size` operating points."""

    point: Array
    clip: Array
    amount: Array
    size: int

    def totals(self, factor: Array | float = 1.0) -> Array:
        """Sum the changes, each times its factor, into the count at each operating point."""
        return np.bincount(self.point, self.amount * factor, self.size).cumsum(dtype=np.float64)


class SortedSweep:
    """A sweep with its operating points in the order of falling thresholds.

    At point 0 nothing is detected. At point i, all scores from `levels[i - 1]` upwards are active.
    """

    def __init__(self, sweep: Sweep) -> None:
        parts = sweep.hits, sweep.false_alarms, sweep.cross_triggers
        rising, place = np.unique(
            np.concatenate([part.level for part in parts]), return_inverse=True
        )
        point = len(rising) - place
        first, second = len(sweep.hits.clip), len(point) - len(sweep.triggered)
        points = point[:first], point[first:second], point[second:]
        self.levels = rising[::-1]
        self.hits, self.false_alarms, self.cross_triggers = (
            SortedChanges(indices, part.clip, part.amount, len(rising) + 1)
            for indices, part in zip(points, parts, strict=True)
        )
        self.triggered = sweep.triggered
