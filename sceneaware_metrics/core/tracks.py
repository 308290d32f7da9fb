"""Scored output as the criteria sweep it: tracks of frame scores, or rows with confidences.

A track holds the scores of one class in all clips, one clip after another.
"""

from __future__ import annotations

import zlib
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property, partial, reduce
from itertools import chain, islice, starmap

import numpy as np

from ..errors import InputError
from ..progress import track_progress
from .arrays import Array, expand_ranges
from .events import Events
from .frames import Frames, Grid, Pooling
from .threads import Output, map_in_threads

DEFAULT_THRESHOLD = 0.5
VALUES_AT_ONCE = 2**25  # Only this many scores are copied at a time, to bound the memory.
VALUES_PER_GROUP = 2**18  # Short tracks are processed together, to share the fixed costs.
MAX_SHORT_FILTER = 11


class Tracks:
    """The scores of each class on `grid`, with -inf in the breaks between frames.

    The score of a class is the maximum of its `columns`. Most classes have one column, and a class
    without scores has none. The scores are median-filtered, multiplied by the `gate`'s factor for
    each clip, and pooled, in that order. `jobs` is the number of threads, or 0 for the default.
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
        jobs: int = 0,
    ) -> None:
        self.jobs = jobs
        self._given_grid = Grid(frames)
        self.grid = self._given_grid if pooling is None else pooling.grid
        self.scored = np.array([bool(indices) for indices in columns], bool)
        self._blocks, self._columns, self._median_filters = blocks, columns, median_filters
        self._bfloat16, self._gate, self._pooling = bfloat16, gate, pooling
        self._mirrored: dict[int, tuple[Array, Array]] = {}
        self._ranges: dict[int, tuple[float, float]] = {}
        self._checksums: dict[int, int] = {}
        given = np.result_type(*{block.dtype for block in blocks})
        self._precision = given if given.kind == "f" else np.dtype(np.float64)
        self._dtype = np.promote_types(self._precision, np.float32)  # float16 would be slow.
        self._labels: list[int] = self.scored.nonzero()[0].tolist()
        self._classes_at_once = max(1, VALUES_AT_ONCE // self._given_grid.size)

    def iterate(self, description: str) -> Iterator[tuple[int, Array]]:
        """Yield each class that has scores with its track, showing `description` as progress."""
        return iter(track_progress(self._read(), description, len(self._labels)))

    def map_classes(
        self, function: Callable[[int, Array], Output], description: str
    ) -> Iterator[tuple[int, Output]]:
        """Yield each class that has scores with `function(label, track)`, computed in parallel."""
        return self.map_groups(
            lambda tracks: zip(tracks, starmap(function, tracks.items()), strict=True), description
        )

    def map_groups(
        self, function: Callable[[dict[int, Array]], Iterable[Output]], description: str
    ) -> Iterator[Output]:
        """Call a function on groups of classes in parallel, and yield all of its results in order.

        A group maps labels to tracks. The groups do not depend on the number of threads.
        """
        tracks, classes = self._read(), max(1, VALUES_PER_GROUP // self.grid.size)
        groups = iter(lambda: dict(islice(tracks, classes)), {})
        size = classes * self.grid.size
        results = map_in_threads(lambda group: list(function(group)), groups, size, self.jobs)
        return iter(track_progress(chain.from_iterable(results), description, len(self._labels)))

    def find_peaks(self, track: Array) -> Array:
        """Return the largest score of a track in each clip, or -inf for a clip without frames."""
        filled, starts = self.grid.filled_clips
        are_tags = self.grid.size == 1 + 2 * len(filled)  # Each clip has one frame and one break.
        peaks = np.full(len(self.grid.frames), -np.inf, track.dtype)
        peaks[filled] = track[starts] if are_tags else np.maximum.reduceat(track, starts)
        return peaks

    @property
    def extremes(self) -> tuple[float, float]:
        """The lowest and the highest score as given, ignoring -inf, which means "never active"."""
        if len(self._ranges) < len(self._labels):
            for _ in self.iterate("Reading scores"):
                pass
        lowest, highest = zip((np.inf, -np.inf), *self._ranges.values(), strict=True)
        return min(lowest), max(highest)

    def ends(self, clips: int) -> Array:
        """Return the time at which the scores of each clip end."""
        return self.grid.ends

    def representable(self, thresholds: Array) -> Array:
        """Round thresholds to the precision of the scores, in which the two are compared."""
        with np.errstate(over="ignore"):
            rounded = thresholds.astype(self._precision, copy=False).astype(self._dtype, copy=False)
        if self._bfloat16:  # A bfloat16 is the upper half of a float32, rounded to even.
            bits = rounded.astype(np.float32).view(np.uint32)
            rounded = ((bits + 0x7FFF + ((bits >> 16) & 1)) >> 16 << 16).view(np.float32)
        return rounded

    def detect(self, thresholds: Array) -> Events:
        """Find the runs of frames above each class's threshold."""
        thresholds = self.representable(thresholds)
        parts = []
        for label, track in self.iterate("Thresholding"):
            active = track > thresholds[label]
            turns = (active[1:] != active[:-1]).nonzero()[0] + 1
            clip, times = self.grid.locate(turns)
            parts.append(Events(clip[::2], np.full(len(clip) // 2, label), times[::2], times[1::2]))
        return Events.concat(parts)

    def to_confidences(self, gap: int) -> Confidences:
        """Turn each frame into a row with a confidence, so that gaps can be joined in a sweep."""
        (slot,) = self.grid.is_frame.nonzero()
        clip, onset, offset = self.grid.clip[slot], self.grid.edges[slot], self.grid.edges[slot + 1]
        rows = [Events(clip, np.full(len(slot), label), onset, offset) for label in self._labels]
        scores = [track[slot] for _, track in self.iterate("Reading scores")]
        confidence = np.concatenate([np.empty(0, self._dtype), *scores])
        return Confidences(Events.concat(rows), confidence, len(self.scored), gap)

    def _read(self) -> Iterator[tuple[int, Array]]:
        labels, count = self._labels, self._classes_at_once
        parts = (labels[first : first + count] for first in range(0, len(labels), count))
        tracks = self._kept_tracks if len(labels) <= count else self._reread(parts)
        return zip(labels, tracks, strict=True)

    @cached_property
    def _kept_tracks(self) -> list[Array]:
        """The tracks of all classes, which are kept if they can be copied at once."""
        return list(self._extract(self._labels)) if self._labels else []

    def _reread(self, parts: Iterator[list[int]]) -> Iterator[Array]:
        """Extract scores that are too large to keep, and check that they have not changed."""
        for labels in parts:
            for label, track in zip(labels, self._extract(labels), strict=True):
                checksum = zlib.crc32(track.data)
                if self._checksums.setdefault(label, checksum) != checksum:
                    raise InputError(
                        "The scores have changed since they were scored. Read all values of a "
                        "result before you reuse its array, or score a copy."
                    )
                yield track

    def _extract(self, labels: list[int]) -> Iterator[Array]:
        """Copy the tracks of these classes out of the scores, and post-process them."""
        wanted = sorted({column for label in labels for column in self._columns[label]})
        copied = dict(zip(wanted, self._copy_columns(wanted), strict=True))
        process = partial(self._postprocess, copied)
        return map_in_threads(process, labels, self._given_grid.size, self.jobs)

    def _postprocess(self, copied: dict[int, Array], label: int) -> Array:
        """Make the track of one class from the copies of its columns."""
        grid = self._given_grid
        columns = [copied[column] for column in self._columns[label]]
        lowest, highest = zip(*map(self._fill_breaks, columns), strict=True)
        self._ranges[label] = min(lowest), max(highest)
        track = reduce(np.maximum, (self._apply_median_filter(column, label) for column in columns))
        if self._gate is not None:
            with np.errstate(invalid="ignore"):
                track[1:] *= self._gate(label).repeat(np.diff(grid.first))
            track[np.isnan(track)] = -np.inf  # -inf times 0 gives NaN.
        if self._pooling is not None:
            pooled = self._pooling(track[grid.is_frame])
            track = np.full(self.grid.size, -np.inf, self._dtype)
            track[self.grid.is_frame] = pooled
        if self._gate or self._pooling:  # No threshold could separate more precise values.
            track = self.representable(track)
        return track

    def _copy_columns(self, columns: list[int]) -> Array:
        """Copy these columns into an array of columns x slots, leaving the breaks unfilled."""
        adjacent = columns[-1] - columns[0] < len(columns)
        chosen = slice(columns[0], columns[-1] + 1) if adjacent else columns
        grid = self._given_grid
        tracks = np.empty((len(columns), grid.size), self._dtype)
        by_slot, first = tracks.T, grid.first.tolist()

        def copy(clip: int) -> None:
            by_slot[first[clip] :][grid.frames[clip].place] = self._blocks[clip][:, chosen]

        clips = len(self._blocks)
        list(map_in_threads(copy, range(clips), tracks.size // clips, self.jobs))
        return tracks

    def _fill_breaks(self, track: Array) -> tuple[float, float]:
        """Write -inf into the breaks of a track, and return the range of its scores."""
        breaks = self._given_grid.breaks
        track[breaks] = np.inf
        lowest = track.min()
        if lowest == -np.inf:
            lowest = track.min(where=track > -np.inf, initial=np.inf)
        track[breaks] = -np.inf
        if (highest := track.max()) == np.inf:  # A finite threshold must be able to reject all.
            np.minimum(track, np.finfo(self._precision).max, out=track)
        return float(lowest), float(highest)

    def _apply_median_filter(self, track: Array, label: int) -> Array:
        """Apply a class's median filter to each run of frames."""
        length, breaks = self._median_filters[label], self._given_grid.breaks
        if length == 1 or len(breaks) == len(track):
            return track
        mirrored = self._mirrored  # Another thread may replace it.
        if length not in mirrored:
            self._mirrored = mirrored = {length: _mirror_runs(breaks, length // 2)}
        source, first = mirrored[length]
        smoothed = _compute_medians(track[source], length).take(first, mode="clip")
        smoothed[breaks] = -np.inf
        return smoothed


def _compute_medians(values: Array, length: int) -> Array:
    """Return the median of each window of `length` adjacent values, where `length` is odd."""
    half, count = length // 2, len(values) - length + 1
    if length > MAX_SHORT_FILTER:
        from scipy.ndimage import median_filter

        medians: Array = median_filter(values, length)[half : half + count]
        return medians
    # Short windows are sorted several times as fast by insertion, all at once. Only the lower half
    # is kept, and the lowest places are skipped once they cannot influence the median.
    lowest: list[Array] = []
    for shift in range(length):
        value = values[shift : shift + count]
        for place in range(max(0, shift - half - 1), len(lowest)):
            kept = lowest[place]
            lowest[place], value = np.minimum(kept, value), np.maximum(kept, value)
        if shift <= half:
            lowest.append(value)
    return lowest[half]


def _mirror_runs(breaks: Array, margin: int) -> tuple[Array, Array]:
    """Mirror each run of frames at both ends, so that one call can filter all runs.

    Returns the slots in the mirrored order, and where the window of each slot starts among them.
    """
    sizes = np.diff(breaks) - 1
    run, position = expand_ranges(np.full(len(sizes), -margin), sizes + margin)
    size = sizes[run]
    turned = position % (2 * size)
    source = breaks[run] + 1 + np.minimum(turned, 2 * size - 1 - turned)
    (middle,) = ((position >= 0) & (position <= size)).nonzero()
    return source, np.append(0, middle - margin)


@dataclass(frozen=True, eq=False)
class Confidences:
    """Detections with confidences. At a threshold, the rows above it are detected."""

    events: Events
    confidence: Array
    classes: int
    gap: int | None = None
    """Detections of a class that are at most this many microseconds apart are merged."""

    @property
    def scored(self) -> Array:
        """Whether each class has any rows."""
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
        """Select the rows above each class's threshold, without merging them."""
        return self.events[self.confidence > thresholds[self.events.label]]


ScoredOutput = Tracks | Confidences
"""An output that has a score for each frame or detection, so that a threshold applies to it."""
