"""The segment criterion: one decision per class and segment of fixed length."""

from dataclasses import dataclass, replace
from typing import ClassVar

import numpy as np

from ..core.arrays import Array
from ..core.counts import Counts, Truth
from ..core.events import Events
from ..core.frames import Grid, Pooling, averaging
from ..core.measures import AREAS, NEGATIVE_RATES
from ..core.spans import Axis, CellAxis
from ..core.timebase import MAX_SECONDS, MICROSECONDS, as_decimal, to_microseconds
from ..core.tracks import Confidences, ScoredOutput
from ..errors import InputError, SettingError, check_range
from .candidates import Candidates
from .criterion import Criterion, parameter
from .decisions import count_decisions, sweep_pieces, sweep_rows
from .sweeps import Sweeps

MAX_SEGMENTS = 2**53  # counts are summed as float64, which is exact up to here


@dataclass(frozen=True)
class Segment(Criterion):
    """A class is active in each segment that one of its events overlaps.

    Args:
        length: The seconds per segment.
        pooling: How frame scores become a segment's score: their "max", or their "mean" by their
            time in it. With "mean", scores named RECORDING-START-END are windows of a recording.

    >>> sam.evaluate([(0, 2, "dog")], [(0, 1, "dog")], criterion=sam.Segment(0.5)).micro["fn"]
    2
    """

    length: float = parameter(1.0, "seconds per segment", "segment_length")
    pooling: str = parameter("max", "max or mean of a segment's frames", "segment_pooling")
    name: ClassVar[str] = "segment"
    gives: ClassVar[tuple[str, ...]] = AREAS + NEGATIVE_RATES

    def __post_init__(self) -> None:
        check_range("The segment length", self.length, 1 / MICROSECONDS, MAX_SECONDS)
        object.__setattr__(self, "length", float(as_decimal(self.length)))
        if self.pooling not in ("max", "mean"):
            raise SettingError("The segment pooling must be 'max' or 'mean'.")

    def count(self, truth: Truth, estimate: Events) -> Counts:
        segments = self._segments_of(truth)
        counts = count_decisions(
            self._truth_in(truth, segments), self._in_segments(estimate, segments), segments
        )
        total = counts.amount.sum()
        if segments is not None:
            total = segments.sum(dtype=float) * truth.classes
        if total > MAX_SEGMENTS:
            raise InputError(
                f"Segments of {self.length:g} s make {total:.1e} decisions, more than the "
                f"{MAX_SEGMENTS:.0e} that can be counted exactly. Use longer segments."
            )
        return replace(counts, where=self._in_time(counts.where))

    def sweep(self, truth: Truth, output: ScoredOutput) -> Sweeps:
        segments = self._segments_of(truth)
        if isinstance(output, Confidences):
            events, level = output.events, output.confidence
            if output.gap:
                found = Candidates.of_rows(output, truth.clips)
                events, level = found.events, found.level[found.born]
            rows = Confidences(self._in_segments(events, segments), level, output.classes)
            return sweep_rows(self._truth_in(truth, segments), rows)

        ends = self.segments(output.ends(truth.clips))
        pieces, first_slot, piece, last_slot = self._pieces(
            output.grid, ends if segments is None else np.minimum(ends, segments)
        )
        # A piece may share its last slot with the next one, which `reduceat` gives it to.
        levels = (
            (label, np.maximum(np.maximum.reduceat(track, first_slot)[piece], track[last_slot]))
            for label, track in output.each("Sweeping thresholds")
        )
        return sweep_pieces(self._truth_in(truth, segments), pieces, levels)

    def as_counted(self, truth: Truth, events: Events) -> Events:
        events = self._in_segments(events, self._segments_of(truth))
        axis = CellAxis(truth.clips, truth.classes, events.end)
        runs = axis.spans(events)
        return self._in_time(axis.events(runs.starts, runs.stops))

    def ignores(self, times: Array) -> Array:
        on_border: Array = self.border(self.containing(times)) == times
        return on_border

    @property
    def averages_frames(self) -> bool:
        return self.pooling == "mean"

    def frame_pooling(self, frames: Events, clips: int) -> Pooling:
        return averaging(frames, clips, self.covering(frames.onset, frames.offset), self.border)

    def border(self, index: Array) -> Array:
        return to_microseconds(index * self.length)

    def covering(self, onset: Array, offset: Array) -> tuple[Array, Array]:
        """The range of segments that each interval, in microseconds, overlaps."""
        return self.containing(onset), self.containing(offset - 1) + 1

    def segments(self, durations: Array) -> Array:
        return self.containing(durations - 1) + 1

    def containing(self, time: Array) -> Array:
        step = round(self.length * MICROSECONDS)
        if step / MICROSECONDS == self.length:
            return time // step
        index: Array = np.floor((time + 0.5) / (self.length * MICROSECONDS)).astype(np.int64)
        index -= self.border(index) > time  # the division can be off by one
        index += self.border(index + 1) <= time
        return index

    def _segments_of(self, truth: Truth) -> Array | None:
        return None if truth.durations is None else self.segments(truth.durations)

    def _in_segments(self, events: Events, segments: Array | None) -> Events:
        """The events with segment numbers for times, cut to each clip's number of segments."""
        if not len(events):
            return events
        first, stop = self.covering(events.onset, events.offset)
        if segments is not None:
            stop = np.minimum(stop, segments[events.clip])
        return Events(events.clip, events.label, np.minimum(first, stop), stop)

    def _truth_in(self, truth: Truth, segments: Array | None) -> Truth:
        events, optional = (self._in_segments(e, segments) for e in (truth.events, truth.optional))
        return truth._replace(events=events, optional=optional)

    def _in_time(self, runs: Events) -> Events:
        return Events(runs.clip, runs.label, self.border(runs.onset), self.border(runs.offset))

    def _pieces(self, grid: Grid, segments: Array) -> tuple[Events, Array, Array, Array]:
        """The runs of segments that lie under the same frames, so short segments cost nothing.

        With them: the first slot from each border on, the borders that start a piece, and the
        last slot of each piece.
        """
        latest = int(self.containing(grid.ends.max(keepdims=True))[0])
        axis = Axis(len(segments), latest + 1)
        slots = axis.key(grid.clip, self.containing(grid.edges))
        borders = _borders(axis, _distinct(slots), segments)
        clip, segment = axis.split(borders)
        following = slots.searchsorted(borders)
        on_border = slots.take(following, mode="clip") == borders
        on_border &= grid.edges.take(following, mode="clip") == self.border(segment)
        (piece,) = (clip[:-1] == clip[1:]).nonzero()
        pieces = Events(clip[piece], np.zeros_like(piece), segment[piece], segment[piece + 1])
        return pieces, following - ~on_border, piece, following[piece + 1] - 1


def _borders(axis: Axis, cut: Array, segments: Array) -> Array:
    """Both ends of each clip, and of each segment in it that is `cut` by the edge of a frame."""
    clip, segment = axis.split(cut)
    clips = np.arange(len(segments))
    borders = np.concatenate(
        [
            *(axis.key(clip, np.minimum(segment + end, segments[clip])) for end in (0, 1)),
            *(axis.key(clips, segments * end) for end in (0, 1)),
        ]
    )
    borders.sort(kind="stable")  # finds the sorted runs, so this is a merge
    return _distinct(borders)


def _distinct(rising: Array) -> Array:
    return np.concatenate([rising[:1], rising[1:][rising[1:] != rising[:-1]]])
