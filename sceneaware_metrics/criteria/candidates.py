"""Every detection that some threshold gives, with the thresholds between which it exists."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from ..core.arrays import Array
from ..core.events import Events
from ..core.frames import Grid
from ..core.spans import CellAxis, narrow_events, upper_envelope, widen_events
from ..core.tracks import Confidences
from .sweeps import Changes, by_class


@dataclass(frozen=True, eq=False)
class Candidates:
    """As the threshold falls, each detection is `born` at one step and `dies`, merged into a longer
    one, at another. A step has a `level`, a `clip` and a `label`. Steps are sorted by label."""

    events: Events
    born: Array
    dies: Array
    level: Array
    clip: Array
    label: Array

    @staticmethod
    def of_track(track: Array, grid: Grid, label: int, floor: float = -np.inf) -> Candidates:
        """The nodes of the track's max-tree, for thresholds from `floor` upwards."""
        above = track > floor
        differs = np.ones(len(track), bool)
        differs[1:] = (track[1:] != track[:-1]) & (above[1:] | above[:-1])
        (slot,) = differs.nonzero()  # a plateau is one step, and so is a stretch below the floor
        level = np.where(above[slot], track[slot], -np.inf)
        return _max_tree(level, grid.edges[slot], grid.clip[slot], np.full(len(slot), label))

    @staticmethod
    def of_rows(output: Confidences, clips: int, as_union: bool = False) -> Candidates:
        """Each row on its own; or, `as_union` or with a gap to join, the max-tree of the rows."""
        events, gap = output.events, output.gap
        if gap is None and not as_union:
            order = events.label.argsort(kind="stable")
            events, born = events[order], np.arange(len(order))
            level = np.append(output.confidence[order], -np.inf)  # where all die
            clip, label = np.append(events.clip, 0), np.append(events.label, output.classes)
            return Candidates(events, born, np.full(len(born), len(born)), level, clip, label)

        events = events if gap is None else widen_events(events, gap)
        axis = CellAxis(clips, output.classes, events.end)
        borders, top = upper_envelope(*axis.keys(events), output.confidence)
        top = np.insert(top, 0, -np.inf)
        (slot,) = np.append(True, top[1:] != top[:-1]).nonzero()
        borders = np.insert(borders, 0, 0)[slot]
        place = axis.events(borders, borders)
        found = _max_tree(top[slot], place.onset, place.clip, place.label)
        return found if gap is None else replace(found, events=narrow_events(found.events, gap))

    @staticmethod
    def of_operating_points(points: Sequence[Events]) -> Candidates:
        """Each point's detections live for one level."""
        events = Events.concat(points)
        level = -np.arange(len(points), dtype=float).repeat([len(point) for point in points])
        order = events.label.argsort(kind="stable")
        events, born = events[order], 2 * np.arange(len(order))
        levels = np.column_stack([level[order], level[order] - 1]).ravel()
        clip, label = events.clip.repeat(2), events.label.repeat(2)
        return Candidates(events, born, born + 1, levels, clip, label)

    def while_alive(self, rows: Array | slice, amount: Array | None = None) -> Array:
        """The change at each step of a count to which some candidates add while they exist."""
        size = len(self.level)
        change: Array = np.bincount(self.born[rows], amount, size)
        return change - np.bincount(self.dies[rows], amount, size)

    def timeline(self, rows: Array) -> tuple[Array, Array]:
        """The steps at which some candidates are born and die, and a key that orders them."""
        steps = np.concatenate([self.born[rows], self.dies[rows]])
        return steps, self._rank[steps]

    def while_reaching(self, rows: Array, target: Array, amount: Array, needed: Array) -> Array:
        """The change at each step of the number of targets that get what they need.

        While it exists, candidate rows[i] gives amount[i] to target[i], which needs needed[i].
        """
        steps, rank = self.timeline(rows)
        order = (np.tile(target, 2) * len(self.level) + rank).argsort()
        # A target ends with nothing, so one running sum serves all.
        reached = np.concatenate([amount, -amount])[order].cumsum() >= np.tile(needed, 2)[order]
        (turns,) = np.diff(reached, prepend=False).nonzero()
        return np.bincount(steps[order[turns]], np.where(reached[turns], 1, -1), len(self.level))

    def changing(self, by_step: Array) -> Array:
        """The steps at which a count changes, and that a threshold can reach."""
        (step,) = (by_step != 0).nonzero()
        reached: Array = step[self.level[step] > -np.inf]
        return reached

    def changes(self, by_step: Array, labels: Array) -> list[Changes]:
        """The changes of a count, for each of these classes."""
        step = self.changing(by_step)
        changes = Changes(self.level[step], self.clip[step], by_step[step])
        return [changes.at(rows) for rows in by_class(self.label[step], labels)]

    @cached_property
    def _rank(self) -> Array:
        (step,) = (self.level > -np.inf).nonzero()
        rank = np.full(len(self.level), len(self.level) - 1)
        rank[step[(-self.level[step]).argsort()]] = np.arange(len(step))
        return rank


def detection_changes(track: Array, grid: Grid, where: Array) -> Changes:
    """How the number of detections changes `where`: a peak starts one, and a dip joins two."""
    rises = (track[1:] > track[:-1]).view(np.int8)
    change = rises[:-1] - rises[1:]
    slot = ((change != 0) & where[1:-1] & (track[1:-1] > -np.inf)).nonzero()[0] + 1
    return Changes(track[slot], grid.clip[slot], change[slot - 1])


def _max_tree(level: Array, edges: Array, clip: Array, label: Array) -> Candidates:
    step, left, right = _bounds(level)
    # Of equal values in one node, the last stands for it.
    own = level[right] < level[step]
    step, left, right = step[own], left[own], right[own]
    events = Events(clip[step], label[step], edges[left + 1], edges[right])
    dies = np.where(level[left] > level[right], left, right)
    return Candidates(events, step, dies, level, clip, label)


def _bounds(level: Array) -> tuple[Array, Array, Array]:
    """Each finite step, the nearest lower one before it, and the nearest not higher after it.

    A binary search over minima of doubling width takes n log n on any input, ramps included.
    """
    finite = level > -np.inf
    (step,) = finite.nonzero()
    longest = int(np.diff((~finite).nonzero()[0]).max(initial=1)) - 1
    minima = [level]  # minima[k][i] is the lowest of level[i : i + 2**k]
    while 2 ** len(minima) < longest:
        width, wider = 2 ** (len(minima) - 1), minima[-1].copy()
        np.minimum(minima[-1][:-width], minima[-1][width:], out=wider[:-width])
        minima.append(wider)
    value, first, stop = level[step], step.copy(), step + 1
    while minima:
        lowest = minima.pop()
        width = 2 ** len(minima)
        first -= (lowest.take(first - width, mode="clip") >= value) * width
        stop += (lowest.take(stop, mode="clip") > value) * width
    return step, first - 1, stop
