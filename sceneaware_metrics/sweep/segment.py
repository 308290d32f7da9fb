"""The sweep of the segment criterion, from each segment's largest score."""

import numpy as np

from ..arrays import Array
from ..counts import Extent
from ..criteria import Segment
from ..events import Events
from ..frames import Grid
from ..spans import Axis, Spans
from .changes import Changes, Sweep


class SegmentSweeper:
    """Works on pieces, runs of segments under the same frames, so short segments cost nothing.

    Time that no frame covers has the level -inf, which no threshold reaches.
    """

    def __init__(self, criterion: Segment, reference: Events, extent: Extent, grid: Grid) -> None:
        durations = extent.durations
        if durations is None:
            durations = grid.ends(extent.clips)
            # A zero-length event at the very end lies inside a segment too, unless on a border.
            np.maximum.at(durations, reference.clip, reference.offset)
        segments = criterion.segments(durations)
        self._reference = criterion.in_segments(reference, segments)
        self._axis = axis = Axis(extent.clips, int(segments.max()))

        (slot,) = grid.is_frame.nonzero()
        clip = grid.clip[slot]
        frames = criterion.in_segments(
            Events(clip, clip, grid.edges[slot], grid.edges[slot + 1]), segments
        )
        starts, stops = axis.key(clip, frames.onset), axis.key(clip, frames.offset)
        clips = np.arange(extent.clips)
        ends = axis.key(clips, 0 * segments), axis.key(clips, segments)
        borders = _distinct(np.sort(np.concatenate([_distinct(starts), _distinct(stops), *ends])))
        owner = axis.split(borders)[0]
        (piece,) = (owner[1:] == owner[:-1]).nonzero()
        self._starts, self._stops, self._clip = borders[piece], borders[piece + 1], owner[piece]
        self._lengths = axis.length(self._starts, self._stops)

        first = stops.searchsorted(self._starts, "right")
        stop = starts.searchsorted(self._stops, "left")
        (self._covered,) = (stop > first).nonzero()
        ranges = slot[first[self._covered]], slot[stop[self._covered] - 1] + 1
        self._slot_ranges = np.column_stack(ranges).ravel()

    def sweep(self, label: int, track: Array) -> Sweep:
        level = np.full(len(self._clip), -np.inf, track.dtype)
        level[self._covered] = np.maximum.reduceat(track, self._slot_ranges)[::2]
        own = self._reference[self._reference.label == label]
        true = Spans(
            self._axis, *(self._axis.key(own.clip, end) for end in (own.onset, own.offset))
        )
        positives = true.cover(self._starts, self._stops)
        hits, false_alarms = (
            Changes(level[amount > 0], self._clip[amount > 0], amount[amount > 0])
            for amount in (positives, self._lengths - positives)
        )
        return Sweep(hits, false_alarms)


def _distinct(rising: Array) -> Array:
    return np.concatenate([rising[:1], rising[1:][rising[1:] != rising[:-1]]])
