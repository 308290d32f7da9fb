"""Candidates: all detections that any threshold gives, found without trying each threshold.

As the threshold falls, a detection appears at a peak of the scores, and is then replaced by longer
and longer ones. These nested detections form the max-tree of the scores (Salembier et al., 1998),
which has at most one node per frame.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from ..core.arrays import Array, append_value
from ..core.events import Events
from ..core.frames import Grid
from ..core.spans import CellAxis, narrow_events, upper_envelope, widen_events
from ..core.tracks import Confidences
from .sweeps import Changes, find_class_rows


@dataclass(frozen=True, eq=False)
class Candidates:
    """Detections, each with the range of thresholds in which it exists.

    A step is a score at which detections change as the threshold falls. `level`, `clip` and `label`
    describe the steps, which are sorted by label. Each of the `events` appears at the step `born`,
    and is merged into a longer one at the step `dies`.
    """

    events: Events
    born: Array
    dies: Array
    level: Array
    clip: Array
    label: Array

    @staticmethod
    def from_tracks(
        tracks: Mapping[int, Array], grid: Grid, floors: Sequence[float] | None = None
    ) -> Candidates:
        """Find the detections in the tracks of some classes, given in the order of their labels.

        With `floors`, only the thresholds from each class's floor upwards are considered.
        """
        steps = map(_find_steps, tracks.values(), floors or [-np.inf] * len(tracks))
        slots, levels = zip(*steps, strict=True)
        slot, label = np.concatenate(slots), np.repeat(list(tracks), [*map(len, slots)])
        return _build_max_tree(np.concatenate(levels), grid.edges[slot], grid.clip[slot], label)

    @staticmethod
    def from_confidences(output: Confidences, clips: int, as_union: bool = False) -> Candidates:
        """Find the detections that a table with confidences gives at any threshold.

        Each row is a detection of its own, unless `as_union` is set or `output.gap` joins rows.
        Then the rows above a threshold are merged into detections.
        """
        events, gap = output.events, output.gap
        if gap is None and not as_union:
            order = events.label.argsort(kind="stable")
            events, born = events[order], np.arange(len(order))
            # All rows die at one last step, which no threshold reaches.
            level = append_value(output.confidence[order], -np.inf)
            clip, label = append_value(events.clip, 0), append_value(events.label, output.classes)
            return Candidates(events, born, np.full(len(born), len(born)), level, clip, label)

        events = events if gap is None else widen_events(events, gap)
        axis = CellAxis(clips, output.classes, events.end)
        borders, top = upper_envelope(*axis.keys(events), output.confidence)
        top = np.insert(top, 0, -np.inf)
        (slot,) = np.append(True, top[1:] != top[:-1]).nonzero()
        borders = np.insert(borders, 0, 0)[slot]
        place = axis.events(borders, borders)
        tree = _build_max_tree(top[slot], place.onset, place.clip, place.label)
        return tree if gap is None else replace(tree, events=narrow_events(tree.events, gap))

    @staticmethod
    def from_operating_points(points: Sequence[Events]) -> Candidates:
        """Treat each table of detections as the outcome of one threshold."""
        events = Events.concat(points)
        level = -np.arange(len(points), dtype=float).repeat([len(point) for point in points])
        order = events.label.argsort(kind="stable")
        events, born = events[order], 2 * np.arange(len(order))
        levels = np.column_stack([level[order], level[order] - 1]).ravel()
        clip, label = events.clip.repeat(2), events.label.repeat(2)
        return Candidates(events, born, born + 1, levels, clip, label)

    def count_existing(self, rows: Array | slice, amount: Array | None = None) -> Array:
        """Return how much the number of existing candidates among `rows` changes at each step.

        With `amount`, each candidate counts as that much instead of 1.
        """
        size = len(self.level)
        change: Array = np.bincount(self.born[rows], amount, size)
        return change - np.bincount(self.dies[rows], amount, size)

    def list_steps(self, rows: Array) -> Array:
        """Return the steps at which these candidates are born, and then those at which they die."""
        return np.concatenate([self.born[rows], self.dies[rows]])

    def count_satisfied(self, rows: Array, target: Array, amount: Array, needed: Array) -> Array:
        """Return how much the number of satisfied targets changes at each step.

        While it exists, the candidate `rows[i]` gives `amount[i]` to `target[i]`. Target t is
        satisfied while it receives at least `needed[t]` in total.
        """
        steps, target = self.list_steps(rows), np.tile(target, 2)
        amount = np.concatenate([amount, -amount])
        order = _sort_by_target(target, self.level[steps])
        # Each target's amounts add up to 0, so one running sum serves all targets.
        is_satisfied = amount[order].cumsum() >= needed[target[order]]
        (turns,) = np.diff(is_satisfied, prepend=False).nonzero()
        step, target = steps[order[turns]], target[order[turns]]
        # Changes of one target at equal levels are moved to one step, where they cancel.
        is_new = np.ones(len(turns), bool)
        is_new[1:] = (target[1:] != target[:-1]) | (self.level[step[1:]] != self.level[step[:-1]])
        step = step[is_new][is_new.cumsum() - 1]
        return np.bincount(step, np.where(is_satisfied[turns], 1, -1), len(self.level))

    def split_changes(self, by_step: Array, labels: Array) -> list[Changes]:
        """Turn the change of a count at each step into the `Changes` of each of these classes."""
        (step,) = (by_step != 0).nonzero()
        step = step[self.level[step] > -np.inf]
        changes = Changes(self.level[step], self.clip[step], by_step[step])
        return [changes.at(rows) for rows in find_class_rows(self.label[step], labels)]


def count_detection_changes(track: Array, grid: Grid, where: Array) -> Changes:
    """Find how the number of detections changes in the slots that `where` marks.

    This needs no max-tree: each peak starts a detection, and each dip joins two.
    """
    rises = (track[1:] > track[:-1]).view(np.int8)
    change = rises[:-1] - rises[1:]
    slot = ((change != 0) & where[1:-1] & (track[1:-1] > -np.inf)).nonzero()[0] + 1
    return Changes(track[slot], grid.clip[slot], change[slot - 1])


def _sort_by_target(target: Array, level: Array) -> Array:
    """Return the order of rising targets and, for each target, of falling levels."""
    by_level = (-level).argsort()
    # Sorting integers that contain their own position is several times as fast as `np.lexsort`.
    bits = len(level).bit_length()
    keys = np.sort(target[by_level] << bits | np.arange(len(level)))
    order: Array = by_level[keys & (2**bits - 1)]
    return order


def _find_steps(track: Array, floor: float) -> tuple[Array, Array]:
    """Return the first slot and the level of each run of equal scores.

    A run of scores at or below the floor is one step, with the level -inf.
    """
    above = track > floor
    differs = np.ones(len(track), bool)
    differs[1:] = (track[1:] != track[:-1]) & (above[1:] | above[:-1])
    (slot,) = differs.nonzero()
    level = track[slot]
    level[level <= floor] = -np.inf
    return slot, level


def _build_max_tree(level: Array, edges: Array, clip: Array, label: Array) -> Candidates:
    """Build the candidates from steps in the order of time, which start and end with -inf."""
    step, left, right = _find_lower_neighbours(level)
    # If a detection has its lowest level several times, the last of these steps represents it.
    is_last = level[right] < level[step]
    step, left, right = step[is_last], left[is_last], right[is_last]
    events = Events(clip[step], label[step], edges[left + 1], edges[right])
    dies = np.where(level[left] > level[right], left, right)
    return Candidates(events, step, dies, level, clip, label)


def _find_lower_neighbours(level: Array) -> tuple[Array, Array, Array]:
    """Find the nearest lower step before each finite step, and the nearest not higher after it.

    Returns the finite steps and these two neighbours. A binary search over minima of doubling width
    takes n log n on any input, including long ramps.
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
