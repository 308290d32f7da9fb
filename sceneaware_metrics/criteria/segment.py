"""The segment and clip criteria, which make one decision for each class in each segment.

The clip criterion treats each clip as one segment. The helpers take events whose times are segment
numbers, and work on runs of segments, so their cost does not depend on the segment length.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import ClassVar

import numpy as np

from ..core.arrays import Array
from ..core.counts import FALSE_ALARM, HIT, MISS, UNSCORED, Counts, Truth
from ..core.events import MAX_SECONDS, MICROSECONDS, Events, as_decimal, to_microseconds
from ..core.frames import Grid, Pooling, plan_averaging
from ..core.measures import AREAS, NEGATIVE_RATES
from ..core.spans import Axis, CellAxis, Spans, cut_at_borders, unite_events, upper_envelope
from ..core.tracks import Confidences, ScoredOutput, Tracks
from ..errors import InputError, SettingError, check_range
from .candidates import Candidates
from .criterion import Criterion, parameter
from .sweeps import SWEEPING, Changes, Sweep, Sweeps, find_class_rows

MAX_SEGMENTS = 2**53  # Counts are summed as float64, which is exact up to this number.


@dataclass(frozen=True)
class Segment(Criterion):
    """The segment criterion: a class is active in each segment that one of its events overlaps.

    Args:
        length: The length of a segment in seconds.
        pooling: How frame scores become a segment's score: their "max", or their "mean", weighted
            by their time in the segment. With "mean", scores named RECORDING-START-END are windows
            of one recording.
        min_overlap: A reference event marks a segment only if it covers at least this many seconds
            of it, or if at least half of the event lies in it. Detections are not affected.

    >>> sam.evaluate([(0, 2, "dog")], [(0, 1, "dog")], criterion=sam.Segment(0.5)).micro["fn"]
    2
    """

    length: float = parameter(1.0, "The length of a segment in seconds.", "segment_length")
    pooling: str = parameter(
        "max", "How frame scores become the score of a segment: max or mean.", "segment_pooling"
    )
    min_overlap: float = parameter(
        0.0,
        "A reference event marks a segment only if it covers at least this many seconds of it, or "
        "if at least half of the event lies in it.",
        always_shown=False,
    )
    name: ClassVar[str] = "segment"
    extra_measures: ClassVar[tuple[str, ...]] = AREAS + NEGATIVE_RATES

    def __post_init__(self) -> None:
        check_range("The segment length", self.length, 1 / MICROSECONDS, MAX_SECONDS)
        object.__setattr__(self, "length", float(as_decimal(self.length)))
        check_range("The minimum overlap", self.min_overlap, 0, MAX_SECONDS)
        object.__setattr__(self, "min_overlap", float(as_decimal(self.min_overlap)))
        if self.min_overlap > self.length:
            raise SettingError(
                f"The minimum overlap of {self.min_overlap:g} s is longer than a segment of "
                f"{self.length:g} s. Use a shorter overlap or longer segments."
            )
        if self.pooling not in ("max", "mean"):
            raise SettingError("The segment pooling must be 'max' or 'mean'.")

    def count(self, truth: Truth, estimate: Events) -> Counts:
        segments = self._count_clip_segments(truth)
        counts = _count_decisions(
            self._truth_to_segments(truth, segments),
            self._to_segments(estimate, segments),
            segments,
        )
        total = counts.amount.sum()
        if segments is not None:
            total = segments.sum(dtype=float) * truth.classes
        if total > MAX_SEGMENTS:
            raise InputError(
                f"Segments of {self.length:g} s make {total:.1e} decisions, more than the "
                f"{MAX_SEGMENTS:.0e} that can be counted exactly. Use longer segments."
            )
        return replace(counts, where=self._to_times(counts.where))

    def sweep(self, truth: Truth, output: ScoredOutput) -> Sweeps:
        segments = self._count_clip_segments(truth)
        if isinstance(output, Confidences):
            events, level = output.events, output.confidence
            if output.gap:
                candidates = Candidates.from_confidences(output, truth.clips)
                events, level = candidates.events, candidates.level[candidates.born]
            rows = Confidences(self._to_segments(events, segments), level, output.classes)
            return _sweep_rows(self._truth_to_segments(truth, segments), rows)

        ends = self.count_segments(output.ends(truth.clips))
        pieces, first_slot, piece, last_slot = self._cut_pieces(
            output.grid, ends if segments is None else np.minimum(ends, segments)
        )

        def pool(track: Array) -> Array:
            # `reduceat` gives a slot that two pieces share to the second, so the first adds it.
            return np.maximum(np.maximum.reduceat(track, first_slot)[piece], track[last_slot])

        return _sweep_pieces(self._truth_to_segments(truth, segments), output, pieces, pool)

    def trim_reference(self, truth: Truth) -> Truth:
        if not self.min_overlap:
            return truth
        return truth._replace(events=self._trim(truth.events), optional=self._trim(truth.optional))

    def convert_events(self, truth: Truth, events: Events) -> Events:
        events = self._to_segments(events, self._count_clip_segments(truth))
        return self._to_times(unite_events(events, truth.clips, truth.classes))

    def ignores_instants(self, times: Array) -> Array:
        on_border: Array = self.find_start(self.find_segment(times)) == times
        return on_border

    @property
    def averages_frames(self) -> bool:
        return self.pooling == "mean"

    def plan_frame_pooling(self, frames: Events, clips: int) -> Pooling:
        return plan_averaging(
            frames,
            clips,
            self.find_overlapped_segments(frames.onset, frames.offset),
            self.find_start,
        )

    def find_start(self, index: Array) -> Array:
        """Return the time in microseconds at which each of these segments starts."""
        return to_microseconds(index * self.length)

    def find_overlapped_segments(self, onset: Array, offset: Array) -> tuple[Array, Array]:
        """Return the range of segments that each interval, in microseconds, overlaps."""
        return self.find_segment(onset), self.find_segment(offset - 1) + 1

    def count_segments(self, durations: Array) -> Array:
        """Return the number of segments in clips of these durations, including a partial one."""
        return self.find_segment(durations - 1) + 1

    def find_segment(self, time: Array) -> Array:
        """Return the number of the segment that contains each time in microseconds."""
        step = round(self.length * MICROSECONDS)
        if step / MICROSECONDS == self.length:
            return time // step
        index: Array = np.floor((time + 0.5) / (self.length * MICROSECONDS)).astype(np.int64)
        index -= self.find_start(index) > time  # The division can be off by one.
        index += self.find_start(index + 1) <= time
        return index

    def _trim(self, events: Events) -> Events:
        """Cut each event's part in its first and its last segment off, if that part is too short.

        An event always keeps a segment: one that it fills, or one that holds half of it.
        """
        onset, offset = events.onset, events.offset
        needed = np.minimum(to_microseconds(self.min_overlap), (offset - onset + 1) // 2)
        # The first border at or after the onset, and the last at or before the offset.
        first = self.find_start(self.find_segment(onset - 1) + 1)
        last = self.find_start(self.find_segment(offset))
        onset = np.where(first - onset < needed, first, onset)
        offset = np.where(offset - last < needed, last, offset)
        return Events(events.clip, events.label, onset, offset)

    def _count_clip_segments(self, truth: Truth) -> Array | None:
        return None if truth.durations is None else self.count_segments(truth.durations)

    def _to_segments(self, events: Events, segments: Array | None) -> Events:
        """Replace the events' times by segment numbers, and cut them at the end of their clip."""
        if not len(events):
            return events
        first, stop = self.find_overlapped_segments(events.onset, events.offset)
        if segments is not None:
            stop = np.minimum(stop, segments[events.clip])
        return Events(events.clip, events.label, np.minimum(first, stop), stop)

    def _truth_to_segments(self, truth: Truth, segments: Array | None) -> Truth:
        truth = self.trim_reference(truth)
        events, optional = (
            self._to_segments(part, segments) for part in (truth.events, truth.optional)
        )
        return truth._replace(events=events, optional=optional)

    def _to_times(self, runs: Events) -> Events:
        """Replace segment numbers by times in microseconds."""
        return Events(
            runs.clip, runs.label, self.find_start(runs.onset), self.find_start(runs.offset)
        )

    def _cut_pieces(self, grid: Grid, segments: Array) -> tuple[Events, Array, Array, Array]:
        """Cut the clips into pieces: runs of segments that lie under the same frames.

        This keeps very short segments cheap. Returns the pieces, the first slot from each border
        on, the borders that start a piece, and the last slot of each piece.
        """
        latest = int(self.find_segment(grid.ends.max(keepdims=True))[0])
        axis = Axis(len(segments), latest + 1)
        slots = axis.key(grid.clip, self.find_segment(grid.edges))
        borders = _find_borders(axis, _drop_repeats(slots), segments)
        clip, segment = axis.split(borders)
        following = slots.searchsorted(borders)
        on_border = slots.take(following, mode="clip") == borders
        on_border &= grid.edges.take(following, mode="clip") == self.find_start(segment)
        (piece,) = (clip[:-1] == clip[1:]).nonzero()
        pieces = Events(clip[piece], np.zeros_like(piece), segment[piece], segment[piece + 1])
        return pieces, following - ~on_border, piece, following[piece + 1] - 1


@dataclass(frozen=True)
class Clip(Criterion):
    """The clip criterion, for tagging: a class is active in a clip if it has any event there.

    The score of a class in a clip is its largest score there.

    >>> sam.evaluate([(0, 1, "dog")], [(5, 6, "dog")], criterion=sam.Clip()).micro["tp"]
    1
    """

    name: ClassVar[str] = "clip"
    extra_measures: ClassVar[tuple[str, ...]] = AREAS + NEGATIVE_RATES
    needs_times: ClassVar[bool] = False

    def count(self, truth: Truth, estimate: Events) -> Counts:
        counts = _count_decisions(
            _truth_to_tags(truth), _to_tags(estimate), np.ones(truth.clips, np.int64)
        )
        return replace(counts, where=replace(counts.where, offset=counts.where.onset))

    def sweep(self, truth: Truth, output: ScoredOutput) -> Sweeps:
        if isinstance(output, Confidences):
            return _sweep_rows(
                _truth_to_tags(truth), replace(output, events=_to_tags(output.events))
            )
        clip = np.arange(truth.clips)
        pieces = _to_tags(Events(clip, np.zeros_like(clip), clip, clip))
        return _sweep_pieces(_truth_to_tags(truth), output, pieces, output.find_peaks)

    def ignores_instants(self, times: Array) -> Array:
        return np.zeros(len(times), bool)


def _to_tags(events: Events) -> Events:
    """Treat each clip as a single segment, which each of its events fills."""
    return Events(events.clip, events.label, np.zeros_like(events.clip), np.ones_like(events.clip))


def _truth_to_tags(truth: Truth) -> Truth:
    return truth._replace(events=_to_tags(truth.events), optional=_to_tags(truth.optional))


def _count_decisions(truth: Truth, estimate: Events, segments: Array | None) -> Counts:
    """Count events whose times are segment numbers. `segments` is the number in each clip."""
    end = max(truth.end, estimate.end)
    axis = CellAxis(truth.clips, truth.classes, end)
    true, detected = axis.spans(truth.events), axis.spans(estimate)
    if len(truth.optional):
        unscored = axis.spans(truth.optional).without(true)
        detected = detected.without(unscored)
    starts, stops, is_true, is_detected = cut_at_borders(
        (true.starts, true.stops), (detected.starts, detected.stops)
    )
    state = is_true + 2 * is_detected
    (active,) = state.nonzero()
    pieces = axis.events(starts[active], stops[active])
    outcome = np.array([-1, MISS, FALSE_ALARM, HIT])[state[active]]
    if len(truth.optional):
        pieces = Events.concat([pieces, axis.events(unscored.starts, unscored.stops)])
        outcome = np.append(outcome, np.full(len(unscored.starts), UNSCORED))
    amount = (pieces.offset - pieces.onset).astype(np.float64)
    substitutions = _count_substitutions(pieces, outcome, truth.clips, end)
    return Counts(pieces, outcome, amount, substitutions, segments)


def _sweep_rows(truth: Truth, output: Confidences) -> Sweeps:
    """Sweep rows in segment numbers. A segment has the highest confidence of the rows over it."""
    axis = CellAxis(truth.clips, truth.classes, max(truth.end, output.events.end))
    borders, top = upper_envelope(*axis.keys(output.events), output.confidence)
    (piece,) = (top > -np.inf).nonzero()
    starts, stops = borders[piece], borders[piece + 1]
    where, (labels,) = axis.events(starts, stops), output.scored.nonzero()
    sides = []
    for rows, amount in _split_by_reference(*_find_reference_spans(axis, truth), starts, stops):
        changes = Changes(top[piece[rows]], where.clip[rows], amount)
        sides.append(
            [changes.at(class_rows) for class_rows in find_class_rows(where.label[rows], labels)]
        )
    return zip(labels.tolist(), map(Sweep, *sides), strict=True)


def _sweep_pieces(
    truth: Truth, tracks: Tracks, pieces: Events, pool: Callable[[Array], Array]
) -> Sweeps:
    """Sweep sorted runs of segments, the `pieces`. `pool` gives their scores from a track."""
    axis = CellAxis(truth.clips, truth.classes, max(truth.end, pieces.end))
    spans, (starts, stops) = _find_reference_spans(axis, truth), axis.keys(pieces)

    def sweep_track(label: int, track: Array) -> Sweep:
        level, shift = pool(track), axis.key(np.array(label * truth.clips), np.array(0))
        sides = []
        for rows, amount in _split_by_reference(*spans, starts + shift, stops + shift):
            changes = Changes(level[rows], pieces.clip[rows], amount)
            reached = changes.level > -np.inf
            sides.append(changes if reached.all() else changes.at(reached))
        return Sweep(sides[0], sides[1])

    return tracks.map_classes(sweep_track, SWEEPING)


def _find_reference_spans(axis: CellAxis, truth: Truth) -> tuple[Spans, Spans | None]:
    """Return the positive segments, and the unscored ones that only optional events cover."""
    true = axis.spans(truth.events)
    return true, axis.spans(truth.optional).without(true) if len(truth.optional) else None


def _split_by_reference(
    true: Spans, unscored: Spans | None, starts: Array, stops: Array
) -> tuple[tuple[Array, Array], tuple[Array, Array]]:
    """Return the rows and numbers of the positive segments of the pieces, then of the negative."""
    positives = true.list_overlaps(starts, stops)
    negatives = true.axis.length(starts, stops)
    np.subtract.at(negatives, *positives)
    if unscored is not None:
        np.subtract.at(negatives, *unscored.list_overlaps(starts, stops))
    (rows,) = (negatives > 0).nonzero()
    return positives, (rows, negatives[rows])


def _count_substitutions(pieces: Events, outcome: Array, clips: int, end: int) -> Array:
    """Sum min(false alarms, misses) over the segments of each clip."""
    axis = Axis(clips, end)
    starts, stops = axis.keys(pieces)
    false_alarms, misses = (
        (np.sort(starts[rows]), np.sort(stops[rows]))
        for rows in (outcome == FALSE_ALARM, outcome == MISS)
    )
    starts, stops, inserted, deleted = cut_at_borders(false_alarms, misses)
    amount = np.minimum(inserted, deleted) * axis.length(starts, stops)
    return np.bincount(axis.split(starts)[0], amount, clips)


def _find_borders(axis: Axis, cut: Array, segments: Array) -> Array:
    """Return the keys of both ends of each clip, and of each segment that a frame's edge cuts."""
    clip, segment = axis.split(cut)
    clips = np.arange(len(segments))
    borders = np.concatenate(
        [
            *(axis.key(clip, np.minimum(segment + end, segments[clip])) for end in (0, 1)),
            *(axis.key(clips, segments * end) for end in (0, 1)),
        ]
    )
    borders.sort(kind="stable")  # The stable sort merges runs that are already sorted.
    return _drop_repeats(borders)


def _drop_repeats(rising: Array) -> Array:
    """Remove the repeated values of a sorted array."""
    return np.concatenate([rising[:1], rising[1:][rising[1:] != rising[:-1]]])
