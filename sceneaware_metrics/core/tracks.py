"""Frame scores class by class: one long track per class, with all clips in a row."""

from __future__ import annotations

import zlib
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property, reduce

import numpy as np

from ..errors import InputError
from ..progress import track_progress
from .arrays import Array, expand_ranges
from .events import Events
from .frames import Frames, Grid, Pooling

DEFAULT_THRESHOLD = 0.5
VALUES_AT_ONCE = 2**25  # classes are copied out in groups, which bounds the memory


class Tracks:
    """Each class's scores on `grid`, with -inf in the slots that are no frames.

    A class is the largest of its `columns`: usually one, none if it is not scored. Its scores are
    smoothed by its median filter, multiplied by the `gate`'s factor of each block, and pooled.
    """

    def __init__(
        self,
        blocks: Sequence[Array],
        frames: Sequence[Frames],
        columns: Sequence[Sequence[int]],
        median_filters: Sequence[int],
        bfloat16: bool,
        gate: Callable[[int], Array] | None = None,
        pooling: Pooling | None = None,
    ) -> None:
        self._given_grid = Grid(frames)
        self.grid = self._given_grid if pooling is None else pooling.grid
        self.scored = np.array([bool(own) for own in columns], bool)
        self._blocks, self._columns, self._median_filters = blocks, columns, median_filters
        self._bfloat16, self._gate, self._pooling = bfloat16, gate, pooling
        self._mirrored: dict[int, tuple[Array, Array]] = {}
        self._ranges: dict[int, tuple[float, float]] = {}
        self._checksums: dict[int, int] = {}
        given = np.result_type(*{block.dtype for block in blocks})
        self._precision = given if given.kind == "f" else np.dtype(np.float64)
        self._dtype = np.promote_types(self._precision, np.float32)  # numpy's float16 is slow
        self._labels: list[int] = self.scored.nonzero()[0].tolist()
        self._group = max(1, VALUES_AT_ONCE // self._given_grid.size)

    def each(self, description: str) -> Iterator[tuple[int, Array]]:
        """Each class that is scored, with its track."""
        labels = self._labels
        groups = (labels[i : i + self._group] for i in range(0, len(labels), self._group))
        tracks = self._all if len(labels) <= self._group else self._reread(groups)
        return zip(labels, track_progress(tracks, description, len(labels)), strict=True)

    def peaks(self, description: str) -> Iterator[tuple[int, Array, Array]]:
        """As `each`, and the track's largest value in each clip: -inf for one without frames."""
        first = self.grid.first
        (filled,) = (first[1:] > first[:-1]).nonzero()
        starts = first[filled]
        are_tags = self.grid.size == 1 + 2 * len(filled)  # one frame and one break in each clip
        for label, track in self.each(description):
            peaks = np.full(len(first) - 1, -np.inf, track.dtype)
            peaks[filled] = track[starts] if are_tags else np.maximum.reduceat(track, starts)
            yield label, track, peaks

    @property
    def extremes(self) -> tuple[float, float]:
        """The lowest and the highest score as given. One of -inf only says "never"."""
        if len(self._ranges) < len(self._labels):
            for _ in self.each("Reading scores"):
                pass
        lowest, highest = zip((np.inf, -np.inf), *self._ranges.values(), strict=True)
        return min(lowest), max(highest)

    def ends(self, clips: int) -> Array:
        return self.grid.ends

    def representable(self, thresholds: Array) -> Array:
        """The thresholds rounded to the scores' own precision, in which they are compared."""
        with np.errstate(over="ignore"):
            rounded = thresholds.astype(self._precision, copy=False).astype(self._dtype, copy=False)
        if self._bfloat16:  # the upper half of a float32, rounded to even
            bits = rounded.astype(np.float32).view(np.uint32)
            rounded = ((bits + 0x7FFF + ((bits >> 16) & 1)) >> 16 << 16).view(np.float32)
        return rounded

    def detect(self, thresholds: Array) -> Events:
        """The runs of frames above each class's threshold."""
        thresholds = self.representable(thresholds)
        parts = []
        for label, track in self.each("Thresholding"):
            active = track > thresholds[label]
            turns = (active[1:] != active[:-1]).nonzero()[0] + 1
            clip, times = self.grid.locate(turns)
            parts.append(Events(clip[::2], np.full(len(clip) // 2, label), times[::2], times[1::2]))
        return Events.concat(parts)

    def as_rows(self, gap: int) -> Confidences:
        """Each frame as a detection with its score, for joining detections at every threshold."""
        (slot,) = self.grid.is_frame.nonzero()
        clip, onset, offset = self.grid.clip[slot], self.grid.edges[slot], self.grid.edges[slot + 1]
        rows = [Events(clip, np.full(len(slot), label), onset, offset) for label in self._labels]
        scores = [track[slot] for _, track in self.each("Reading scores")]
        confidence = np.concatenate([np.empty(0, self._dtype), *scores])
        return Confidences(Events.concat(rows), confidence, len(self.scored), gap)

    @cached_property
    def _all(self) -> list[Array]:
        return list(self._extract(self._labels)) if self._labels else []

    def _reread(self, groups: Iterator[list[int]]) -> Iterator[Array]:
        """Scores too large to keep a copy of are read for each use, and must not have changed."""
        for labels in groups:
            for label, track in zip(labels, self._extract(labels), strict=True):
                checksum = zlib.crc32(track.data)
                if self._checksums.setdefault(label, checksum) != checksum:
                    raise InputError(
                        "The scores have changed since they were scored. Read all values of a "
                        "result before you reuse its array, or score a copy."
                    )
                yield track

    def _extract(self, labels: list[int]) -> Iterator[Array]:
        wanted = sorted({column for label in labels for column in self._columns[label]})
        copied = dict(zip(wanted, self._copied(wanted), strict=True))
        grid = self._given_grid
        for label in labels:
            columns = [copied[column] for column in self._columns[label]]
            lowest, highest = zip(*map(self._sealed, columns), strict=True)
            self._ranges[label] = min(lowest), max(highest)
            track = reduce(np.maximum, (self._smoothed(column, label) for column in columns))
            if self._gate is not None:
                with np.errstate(invalid="ignore"):
                    track[1:] *= self._gate(label).repeat(np.diff(grid.first))
                track[np.isnan(track)] = -np.inf  # which times 0 is NaN
            if self._pooling is not None:
                pooled = self._pooling(track[grid.is_frame])
                track = np.full(self.grid.size, -np.inf, self._dtype)
                track[self.grid.is_frame] = pooled
            if self._gate or self._pooling:  # no threshold could part values in a finer precision
                track = self.representable(track)
            yield track

    def _copied(self, columns: list[int]) -> Array:
        """Columns x slots. The slots that are no frames are not filled."""
        adjacent = columns[-1] - columns[0] < len(columns)
        chosen = slice(columns[0], columns[-1] + 1) if adjacent else columns
        grid = self._given_grid
        tracks = np.empty((len(columns), grid.size), self._dtype)
        by_slot = tracks.T
        for block, frames, first in zip(
            self._blocks, grid.frames, grid.first.tolist(), strict=False
        ):
            by_slot[first:][frames.place] = block[:, chosen]
        return tracks

    def _sealed(self, track: Array) -> tuple[float, float]:
        """Puts -inf between the runs of frames, and gives the range of the scores."""
        breaks = self._given_grid.breaks
        track[breaks] = np.inf
        lowest = track.min()
        if lowest == -np.inf:
            lowest = track.min(where=track > -np.inf, initial=np.inf)
        track[breaks] = -np.inf
        if (highest := track.max()) == np.inf:  # some finite threshold must switch every frame off
            np.minimum(track, np.finfo(self._precision).max, out=track)
        return float(lowest), float(highest)

    def _smoothed(self, track: Array, label: int) -> Array:
        length, breaks = self._median_filters[label], self._given_grid.breaks
        if length == 1 or len(breaks) == len(track):
            return track
        from scipy.ndimage import median_filter

        if length not in self._mirrored:
            self._mirrored = {length: _mirror(breaks, length // 2)}
        source, middle = self._mirrored[length]
        smoothed: Array = median_filter(track[source], length)[middle]
        smoothed[breaks] = -np.inf
        return smoothed


def _mirror(breaks: Array, margin: int) -> tuple[Array, Array]:
    """The slots with each run of frames mirrored at its ends, so that one filter call serves all.

    With them, where each slot lies among those.
    """
    sizes = np.diff(breaks) - 1
    run, position = expand_ranges(np.full(len(sizes), -margin), sizes + margin)
    size = sizes[run]
    turned = position % (2 * size)
    source = breaks[run] + 1 + np.minimum(turned, 2 * size - 1 - turned)
    (middle,) = ((position >= 0) & (position <= size)).nonzero()
    return source, np.append(0, middle)


@dataclass(frozen=True, eq=False)
class Confidences:
    """At a threshold, the detections are the rows above it."""

    events: Events
    confidence: Array
    classes: int
    gap: int | None = None
    """Detections of a class that are at most this many microseconds apart are one."""

    @property
    def scored(self) -> Array:
        """Whether each class has anything to threshold."""
        return np.bincount(self.events.label, minlength=self.classes) > 0

    @property
    def extremes(self) -> tuple[float, float]:
        values = self.confidence[self.confidence > -np.inf]
        return float(values.min(initial=np.inf)), float(values.max(initial=-np.inf))

    def ends(self, clips: int) -> Array:
        return self.events.ends(clips)

    def representable(self, thresholds: Array) -> Array:
        return thresholds

    def detect(self, thresholds: Array) -> Events:
        """The rows above each class's threshold, not yet joined."""
        return self.events[self.confidence > thresholds[self.events.label]]


ScoredOutput = Tracks | Confidences
"""An output that has a score for each frame or detection, so that a threshold applies to it."""
