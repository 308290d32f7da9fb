"""Interval arithmetic for many timelines at once, laid end to end on one axis."""

from __future__ import annotations

import numpy as np

from .arrays import Array, expand_ranges
from .events import Events

# How the depths of two sets of intervals change at a start and a stop of the first and the second.
_STEPS = np.array([(1, -1, 0, 0), (0, 0, 1, -1)], np.int8)


class Axis:
    """Turns (timeline, time) into one key that sorts by timeline and then by time.

    Keys are integers where they fit in 64 bits. Otherwise they are complex numbers, which numpy
    orders by real and then imaginary part: slower, but as exact.
    """

    def __init__(self, timelines: int, end: int) -> None:
        self.end = end
        self._stride = end + 1
        self._fits = timelines * self._stride < 2**63

    def key(self, timeline: Array, time: Array) -> Array:
        keys: Array = timeline * self._stride + time if self._fits else timeline + 1j * time
        return keys

    def keys(self, events: Events) -> tuple[Array, Array]:
        """Return the keys of the events' onsets and offsets, with one timeline per clip."""
        return self.key(events.clip, events.onset), self.key(events.clip, events.offset)

    def split(self, keys: Array) -> tuple[Array, Array]:
        """Turn keys back into timelines and times."""
        if self._fits:
            timeline = keys // self._stride
            return timeline, keys - timeline * self._stride
        return keys.real.astype(np.int64), keys.imag.astype(np.int64)

    def length(self, starts: Array, stops: Array) -> Array:
        lengths: Array = stops - starts if self._fits else (stops - starts).imag.astype(np.int64)
        return lengths


class CellAxis(Axis):
    """An axis with one timeline for each cell, which is one class in one clip."""

    def __init__(self, clips: int, classes: int, end: int) -> None:
        super().__init__(clips * classes, end)
        self._clips = clips

    def keys(self, events: Events) -> tuple[Array, Array]:
        cell = events.label * self._clips + events.clip
        return self.key(cell, events.onset), self.key(cell, events.offset)

    def spans(self, *parts: Events) -> Spans:
        """Compute the union of the events in each cell."""
        return Spans(self, *self.keys(parts[0] if len(parts) == 1 else Events.concat(parts)))

    def events(self, starts: Array, stops: Array) -> Events:
        """Turn the keys of onsets and offsets back into events."""
        cell, onset = self.split(starts)
        label = cell // self._clips
        return Events(cell - label * self._clips, label, onset, onset + self.length(starts, stops))


class Spans:
    """The union of intervals: those that overlap or touch are merged, empty ones dropped."""

    def __init__(self, axis: Axis, starts: Array, stops: Array) -> None:
        lasting = stops > starts
        starts, stops = np.sort(starts[lasting]), np.sort(stops[lasting])
        # With starts and stops sorted separately, a start after the previous stop begins a span.
        apart = np.ones(len(starts) + 1, bool)
        apart[1:-1] = starts[1:] > stops[:-1]
        self.axis, self.starts, self.stops = axis, starts[apart[:-1]], stops[apart[1:]]

    @property
    def lengths(self) -> Array:
        return self.axis.length(self.starts, self.stops)

    def find_overlapping(self, starts: Array, stops: Array) -> tuple[Array, Array]:
        """Return the range of spans that each interval overlaps."""
        return self.stops.searchsorted(starts, "right"), self.starts.searchsorted(stops, "left")

    def measure_overlap(self, span: Array, starts: Array, stops: Array) -> Array:
        """Return the length that each interval shares with the given span, which it overlaps."""
        return self.axis.length(
            np.maximum(self.starts[span], starts), np.minimum(self.stops[span], stops)
        )

    def without(self, other: Spans) -> Spans:
        """Return the parts of these spans that the other spans do not cover."""
        starts, stops, depth, other_depth = cut_at_borders(
            (self.starts, self.stops), (other.starts, other.stops)
        )
        return Spans(self.axis, starts[depth > other_depth], stops[depth > other_depth])

    def list_overlaps(self, starts: Array, stops: Array) -> tuple[Array, Array]:
        """List the overlaps of sorted, disjoint intervals with the spans: their rows and lengths.

        Unlike `cover`, this searches once per span, so it suits many intervals and few spans.
        """
        if not len(starts):
            return np.empty(0, np.int64), np.empty(0, np.int64)
        first, stop = self.find_overlapping(starts[:1], stops[-1:])
        near = slice(first[0], stop[0])
        span, row = expand_ranges(
            stops.searchsorted(self.starts[near], "right"), starts.searchsorted(self.stops[near])
        )
        return row, self.measure_overlap(span + first[0], starts[row], stops[row])

    def cover(
        self, starts: Array, stops: Array, overlapping: tuple[Array, Array] | None = None
    ) -> Array:
        """Return how much of each interval the spans cover.

        `overlapping` is the result of `find_overlapping`, if the caller already has it.
        """
        first, stop = overlapping or self.find_overlapping(starts, stops)
        covered = np.zeros(len(starts), np.int64)
        (met,) = np.nonzero(stop > first)
        first, last = first[met], stop[met] - 1
        running = self.lengths.cumsum()  # An overflow leaves the differences exact.
        head = self.axis.length(np.maximum(self.starts[first], starts[met]), self.stops[first])
        overhang = self.axis.length(np.minimum(self.stops[last], stops[met]), self.stops[last])
        covered[met] = head + running[last] - running[first] - overhang
        return covered


def cut_at_borders(
    first: tuple[Array, Array], second: tuple[Array, Array]
) -> tuple[Array, Array, Array, Array]:
    """Cut two sets of (starts, stops) at every border.

    Returns the pieces' starts and stops, and how many intervals of each set lie over each piece.
    """
    borders = np.concatenate([*first, *second])
    order = borders.argsort(kind="stable")  # The stable sort merges runs that are already sorted.
    borders = borders[order]
    sizes = [len(part) for part in (*first, *second)]
    (lasting,) = np.nonzero(borders[1:] > borders[:-1])
    depths = _STEPS.repeat(sizes, 1).take(order, 1).cumsum(1, np.int32).take(lasting, 1)
    return borders[lasting], borders[1:][lasting], depths[0], depths[1]


def upper_envelope(starts: Array, stops: Array, heights: Array) -> tuple[Array, Array]:
    """Return the distinct borders of intervals, and the greatest height from each border on.

    The height is -inf where there is no interval. Each interval is written as two overlapping
    blocks of 2**k pieces, and the blocks are halved level by level. That takes n log n however much
    the intervals overlap.
    """
    borders, place = np.unique(np.concatenate([starts, stops]), return_inverse=True)
    first, stop = place[: len(starts)], place[len(starts) :]
    power = np.frexp(stop - first)[1] - 1  # -1 for an empty interval
    top = np.full(len(borders), -np.inf, heights.dtype)
    for level in range(power.max(initial=-1), -1, -1):
        width, rows = 2**level, power == level
        top[width:] = np.maximum(top[width:], top[:-width])
        np.maximum.at(top, first[rows], heights[rows])
        np.maximum.at(top, stop[rows] - width, heights[rows])
    return borders, top


def widen_events(events: Events, gap: int) -> Events:
    """Lengthen events so that those at most `gap` apart overlap. Times become half microseconds.

    The extra half microsecond keeps an event of zero length from vanishing in a union.
    """
    return Events(events.clip, events.label, 2 * events.onset, 2 * (events.offset + gap) + 1)


def narrow_events(events: Events, gap: int) -> Events:
    """Undo `widen_events`."""
    return Events(events.clip, events.label, events.onset // 2, events.offset // 2 - gap)


def unite_events(events: Events, clips: int, classes: int) -> Events:
    """Merge the events of a class that overlap or touch, and drop those of zero length."""
    axis = CellAxis(clips, classes, events.end)
    union = axis.spans(events)
    return axis.events(union.starts, union.stops)


def merge_events(events: Events, gap: int | None, clips: int, classes: int) -> Events:
    """Merge the events of a class that are at most `gap` apart. A gap of None merges nothing."""
    if gap is None:
        return events
    return narrow_events(unite_events(widen_events(events, gap), clips, classes), gap)
