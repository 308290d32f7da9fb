"""The times of frame scores, and the pooling of frames into other frames.

Scores are stored in slots. A slot holds a frame or a break, which marks a gap between frames or the
end of a clip. The edges of regular frames are computed only when they are needed.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from ..errors import InputError
from .arrays import Array, expand_ranges
from .events import MAX_SECONDS, MICROSECONDS, Events, as_decimal, to_microseconds
from .spans import Axis

# An offset computed as onset + hop can miss the next onset by a rounding error. A difference of at
# most this many microseconds, and at most a tenth of the frame, is neither a gap nor an overlap.
ROUNDING_SLACK = 1000


@dataclass(frozen=True, eq=False)
class Frames:
    """The slots of one clip. A frame ends where the next slot starts.

    A break follows each run of adjacent frames, so that a detection ends there.
    """

    count: int
    slots: int
    place: slice | Array
    """The slots that are frames."""
    end: int
    hop: float | None = None
    given_edges: Array | None = None
    """The start of each slot, if there is no `hop`."""
    offsets: Array | None = None
    """The end of each frame, if frames overlap."""

    @staticmethod
    def regular(count: int, hop: float, where: str) -> Frames:
        """Build `count` frames of `hop` seconds. `where` names the clip in error messages."""
        if count * hop > MAX_SECONDS:
            raise InputError(f"{where}: {count:,} frames of {hop:g} s last more than 10^8 s.")
        slots = count + 1 if count else 0
        return Frames(count, slots, slice(count), int(to_microseconds(count * hop)), hop)

    @staticmethod
    def from_timestamps(timestamps: Any, count: int, where: str) -> Frames:
        """Build frames from count + 1 edges, or from `count` onsets and offsets, in seconds."""
        seconds = as_decimal(timestamps)
        if seconds.shape not in ((count + 1,), (count, 2)):
            raise InputError(
                f"{where}: {count} frames need {count + 1} timestamps (their edges) or {count} "
                f"pairs of onset and offset, but the timestamps have shape {seconds.shape}."
            )
        if not (np.abs(seconds) <= MAX_SECONDS).all():
            raise InputError(f"{where}: a timestamp is missing, infinite or above 10^8 s.")
        times = to_microseconds(seconds)
        onset, offset = (times[:-1], times[1:]) if times.ndim == 1 else times.T
        backwards = offset <= onset
        backwards[1:] |= (onset[1:] <= onset[:-1]) | (offset[1:] < offset[:-1])
        if backwards.any():
            frame = int(backwards.argmax())
            raise InputError(
                f"{where}: the timestamps do not increase at frame {frame + 1} "
                f"({onset[frame] / MICROSECONDS:g} to {offset[frame] / MICROSECONDS:g} s). "
                "Frames must be in order and have a positive length."
            )
        if (offset <= 0).any():
            raise InputError(f"{where}: a frame ends at or before 0 s. Times count from 0.")
        return Frames.from_microseconds(
            onset, offset, np.minimum((offset - onset) // 10, ROUNDING_SLACK)
        )

    @staticmethod
    def from_microseconds(onset: Array, offset: Array, slack: Array | None = None) -> Frames:
        """Build frames from increasing onsets and offsets in microseconds.

        A frame that ends within its `slack` of the next onset is taken to end exactly there.
        """
        count, edges = len(onset), np.append(onset, offset[-1:])
        gap = edges[1:] - offset
        if slack is not None:
            gap[np.abs(gap) <= slack] = 0
        place: slice | Array = slice(count)
        if (is_gap := gap > 0).any():
            edges = np.insert(edges, is_gap.nonzero()[0] + 1, offset[is_gap])
            place = np.arange(count) + is_gap.cumsum() - is_gap
        end, offsets = int(edges.max(initial=0)), offset if (gap < 0).any() else None
        return Frames(count, len(edges), place, end, None, np.maximum(edges, 0), offsets)

    @property
    def edges(self) -> Array:
        """The start of each slot, in microseconds."""
        if self.given_edges is not None:
            return self.given_edges
        return to_microseconds(np.arange(self.slots) * float(self.hop or 0))

    @property
    def step(self) -> float:
        """The typical time from one frame to the next, in seconds."""
        if self.hop or not self.count:
            return self.hop or 0.0
        return float(np.median(np.diff(self.edges[:1000]))) / MICROSECONDS

    def list_times(self) -> tuple[Array, Array]:
        """Return the onsets and offsets of the frames, in microseconds."""
        edges = self.edges
        return edges[self.place], edges[1:][self.place] if self.offsets is None else self.offsets


class Grid:
    """The slots of all clips, one clip after another. The first slot is a break."""

    def __init__(self, clips: Sequence[Frames]) -> None:
        self.frames, self._distinct = clips, dict.fromkeys(clips)
        self.first = np.cumsum([1, *[frames.slots for frames in clips]])
        """Each clip's first slot, and then the number of all slots."""
        self.size = int(self.first[-1])
        self.ends = np.array([frames.end for frames in clips], np.int64)

    @staticmethod
    def from_frames(clip: Array, onset: Array, offset: Array, clips: int) -> Grid:
        """Build a grid from frames that are sorted and do not overlap."""
        cuts = clip.searchsorted(np.arange(1, clips))
        return Grid([*map(Frames.from_microseconds, np.split(onset, cuts), np.split(offset, cuts))])

    @cached_property
    def edges(self) -> Array:
        edges = {frames: frames.edges for frames in self._distinct}
        return np.concatenate([np.zeros(1, np.int64), *map(edges.__getitem__, self.frames)])

    @cached_property
    def clip(self) -> Array:
        return np.append(0, np.arange(len(self.frames)).repeat(np.diff(self.first)))

    @cached_property
    def filled_clips(self) -> tuple[Array, Array]:
        """The clips that have any frames, and the first slot of each."""
        (clips,) = np.diff(self.first).nonzero()
        return clips, self.first[clips]

    @cached_property
    def breaks(self) -> Array:
        """The indices of the slots that are not frames."""
        breaks = [np.unique(self.first - 1)]
        if any(not isinstance(frames.place, slice) for frames in self._distinct):
            for first, frames in zip(self.first, self.frames, strict=False):
                breaks.append(first + np.delete(np.arange(frames.slots), frames.place))
        return np.unique(np.concatenate(breaks))

    @cached_property
    def is_frame(self) -> Array:
        is_frame = np.ones(self.size, bool)
        is_frame[self.breaks] = False
        return is_frame

    def locate(self, slots: Array) -> tuple[Array, Array]:
        """Return the clip and the start of these slots, without building arrays for all slots."""
        clip = self.first.searchsorted(slots, "right") - 1
        hop, *others = {frames.hop for frames in self._distinct}
        if hop is None or others:
            return clip, self.edges[slots]
        return clip, to_microseconds((slots - self.first[clip]) * hop)


MAX_PARTS = 2**28


class Pooling(NamedTuple):
    """A plan for pooling frames: new frame i pools the frames `source[first[i]:first[i + 1]]`."""

    grid: Grid
    source: Array
    first: Array
    weight: Array | None = None
    """The weight of each source in the mean. Without weights, pooling takes the maximum."""

    def __call__(self, values: Array) -> Array:
        parts = values[self.source]
        if not len(parts):
            return parts
        largest = np.maximum.reduceat(parts, self.first)
        if self.weight is None:
            return largest
        # Dividing last keeps the mean of 0s and 1s exact, so that one half is not above 0.5.
        total = np.add.reduceat(self.weight, self.first)
        mean = np.add.reduceat(parts * self.weight, self.first) / total
        # The means of equal scores must stay equal despite rounding, because they are ties.
        return np.clip(mean, np.minimum.reduceat(parts, self.first), largest).astype(values.dtype)


def plan_flattening(frames: Events, clips: int) -> Pooling:
    """Plan to cut overlapping frames at every edge, giving each piece the largest score over it.

    A detection is then the union of the active frames.
    """
    axis = Axis(clips, frames.end)
    starts, stops = axis.keys(frames)
    borders = np.unique(np.concatenate([starts, stops]))
    source, piece = _expand_parts(borders.searchsorted(starts), borders.searchsorted(stops))
    order, first = _group_keys(piece)
    piece = piece[order[first]]
    (clip, onset), (_, offset) = axis.split(borders[piece]), axis.split(borders[piece + 1])
    return Pooling(Grid.from_frames(clip, onset, offset, clips), source[order], first)


def plan_averaging(
    frames: Events, clips: int, segments: tuple[Array, Array], border: Callable[[Array], Array]
) -> Pooling:
    """Plan to average the frames in each segment: by their time in it, and then over windows.

    The `label` of a frame is the number of its window, and `segments` is the range of segments that
    it overlaps. `border` gives the start of a segment.
    """
    first, stop = segments
    source, segment = _expand_parts(first, np.where(frames.offset > frames.onset, stop, first))
    time = np.minimum(frames.offset[source], border(segment + 1))
    time -= np.maximum(frames.onset[source], border(segment))
    keys = Axis(clips, int(stop.max(initial=0))).key(frames.clip[source], segment)
    order, starts = _group_keys(keys)
    source, time, segment = source[order], time[order], segment[order[starts]]

    # The frames of one window are adjacent in the input, and the stable sort keeps them so.
    new_window = np.diff(frames.label[source], prepend=-1) != 0
    new_window[starts] = True
    window = new_window.cumsum() - 1
    windows = np.diff(window[starts], append=window[-1:] + 1)
    # Each window in a segment gets the same total weight as the first one.
    covered = np.bincount(window, time)
    weight = time * (covered[window[starts]].repeat(windows) / covered)[window]
    grid = Grid.from_frames(
        frames.clip[source[starts]], border(segment), border(segment + 1), clips
    )
    return Pooling(grid, source, starts, weight)


def _expand_parts(first: Array, stop: Array) -> tuple[Array, Array]:
    """Expand ranges as `expand_ranges` does, but refuse to create too many parts."""
    if (parts := int((stop - first).sum(dtype=float))) > MAX_PARTS:
        raise InputError(
            f"Pooling would cut the frames into {parts:,} parts, and the limit is {MAX_PARTS:,}. "
            "Use longer segments, or frames that overlap less."
        )
    return expand_ranges(first, stop)


def _group_keys(keys: Array) -> tuple[Array, Array]:
    """Return the stable order of the keys, and where each distinct key starts in that order."""
    order = keys.argsort(kind="stable")
    rising = keys[order]
    is_first = np.ones(len(keys), bool)
    is_first[1:] = rising[1:] != rising[:-1]
    return order, is_first.nonzero()[0]
