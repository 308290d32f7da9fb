"""The cause of each error, from how detections overlap with reference events.

Each detection is linked to the references of its class that it overlaps. Linked events form a
group, and an event without a link is isolated. docs/diagnosis.md defines the causes in these terms.
"""

from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from ..core.arrays import Array, expand_ranges
from ..core.counts import FALSE_ALARM, HIT, MISS, Totals
from ..core.events import MICROSECONDS, NO_EVENTS, Events, to_seconds
from ..core.measures import ERROR_RATES, is_threshold_free, lower_is_better
from ..core.spans import Axis, CellAxis, cut_at_borders
from ..scoring.evaluation import Evaluation
from ..scoring.rules import Rules

CAUSES = ("boundary", "fragmented", "merged", "confused", "spurious", "undetected")
BOUNDARY, FRAGMENTED, MERGED, CONFUSED, SPURIOUS, UNDETECTED = range(len(CAUSES))
ISOLATED = NO_ERROR = -1

# 0, and then 10 ms, 20 ms, 50 ms, 100 ms and so on, past the longest time that can be read.
_LENGTH_LIMITS = np.append(0, np.outer(10 ** np.arange(11), [1, 2, 5]) * (MICROSECONDS // 100))
_PAIRS_AT_ONCE = 1_000_000

Intervals = tuple[Array, Array]
"""Starts and stops, as keys of an axis."""


def choose_gain_measure(rules: Rules) -> str:
    """Name the value in which the gain of a cause is given.

    That is the ranking value. Causes hold at one threshold, so a value over all thresholds is
    replaced by F in the same average.
    """
    return (
        f"{rules.companion_average}.f_score" if is_threshold_free(rules.rank_by) else rules.rank_by
    )


class Groups:
    """The connected groups of two sets of intervals, where overlaps link one set to the other.

    The links are never listed, because a pile of events has quadratically many. Instead, the axis
    is cut into pieces. All intervals over a piece that both sets cover are in one group, and so
    are two such pieces that lie under one interval.
    """

    def __init__(self, first: Intervals, second: Intervals) -> None:
        starts, _, first_depth, second_depth = cut_at_borders(first, second)
        self._pieces = starts[(first_depth > 0) & (second_depth > 0)]
        ranges = self._find_pieces(first), self._find_pieces(second)
        first_piece, stop = map(np.concatenate, zip(*ranges, strict=True))
        reach = np.zeros(len(self._pieces) + 1, np.int64)
        np.maximum.at(reach, first_piece, stop)
        is_last = np.maximum.accumulate(reach[:-1]) <= np.arange(1, len(reach))
        self._piece_groups = np.append(0, is_last.cumsum())
        self.count = int(self._piece_groups[-1])
        self.first, self.second = (self._look_up(*pieces) for pieces in ranges)
        """The group of each interval of the two sets, or `ISOLATED`."""

    def find(self, intervals: Intervals) -> Array:
        """Find the groups of some intervals from either set."""
        return self._look_up(*self._find_pieces(intervals))

    def _find_pieces(self, intervals: Intervals) -> tuple[Array, Array]:
        return self._pieces.searchsorted(intervals[0]), self._pieces.searchsorted(intervals[1])

    def _look_up(self, first_piece: Array, stop: Array) -> Array:
        return np.where(stop > first_piece, self._piece_groups[first_piece], ISOLATED)


class _Errors(NamedTuple):
    """The false positives or the misses: their rows in the counts, their events and groups."""

    rows: Array
    events: Events
    groups: Array


class Causes:
    """The causes of errors in an evaluation that has detections, under a criterion with times.

    Optional events count as references here, so a detection of one is never isolated.
    """

    def __init__(self, evaluation: Evaluation) -> None:
        assert evaluation.detections is not None
        self._evaluation, self._totals = evaluation, evaluation.totals
        criterion = evaluation.rules.criterion
        truth = criterion.trim_reference(evaluation.truth)
        self._required, optional, detected = (
            criterion.convert_events(truth, events)
            for events in (truth.events, truth.optional, evaluation.detections)
        )
        true = Events.concat([self._required, optional])
        end = max(true.end, detected.end)
        self._cells, self._clips = CellAxis(truth.clips, truth.classes, end), Axis(truth.clips, end)
        self._true, self._detected = true[self._argsort(true)], detected[self._argsort(detected)]
        self._groups = Groups(self._cells.keys(self._true), self._cells.keys(self._detected))
        # An event of zero length overlaps nothing, so it cannot be confused with another.
        self._isolated_true, self._isolated_detected = (
            events[(groups == ISOLATED) & (events.offset > events.onset)]
            for events, groups in self._sides
        )

    @cached_property
    def row_causes(self) -> Array:
        """The cause of each row of the counts, or `NO_ERROR`."""
        causes = np.full(len(self._totals.counts.outcome), NO_ERROR)
        for (rows, events, groups), others, otherwise in zip(
            self._errors,
            (self._isolated_true, self._isolated_detected),
            (SPURIOUS, UNDETECTED),
            strict=True,
        ):
            is_isolated = groups == ISOLATED
            causes[rows[~is_isolated]] = self._group_causes[groups[~is_isolated]]
            is_confused = self._overlaps_by_half(events[is_isolated], others)
            causes[rows[is_isolated]] = np.where(is_confused, CONFUSED, otherwise)
        return causes

    def count_causes(self) -> dict[str, Array]:
        """Count the errors of each cause, and compute what fixing it would gain."""
        # The rows without an error go into a first column, which is dropped.
        sums = self._sum_by(self.row_causes + 1, len(CAUSES) + 1)
        columns = {name: sums[name][1:] for name in ("fp", "fp1", "fp2", "fn")}
        measures = {"f_gain": "micro.f_score", "gain": choose_gain_measure(self._evaluation.rules)}
        gains = [self._compute_gains(cause, [*measures.values()]) for cause in range(len(CAUSES))]
        return columns | dict(zip(measures, np.transpose(gains), strict=True))

    def count_confusions(self) -> dict[str, Array]:
        """Count how often, and for how long, each class is detected as each other class.

        Isolated events of one class that overlap or touch count as one span, which keeps piles
        cheap. Two spans count as a confusion if they hold two events that overlap by half.
        """
        sides = self._isolated_true, self._isolated_detected
        midpoints = [self._cells.keys(_find_midpoints(events)) for events in sides]
        true, detected = (
            self._cells.events(spans.starts, spans.stops).sort_by_onset()
            for spans in map(self._cells.spans, sides)
        )
        names = np.array(self._evaluation.classes, dtype=object)
        pairs, overlaps, lengths = np.empty((3, 0), np.int64)
        for rows, others in _list_overlaps(self._to_clip_keys(true), self._to_clip_keys(detected)):
            one, other = true[rows], detected[others]
            onset, offset = np.maximum(one.onset, other.onset), np.minimum(one.offset, other.offset)
            # That is so if an event of either span has its midpoint in the time that they share.
            has_true, has_detected = (
                _meets_any(self._cells.keys(replace(spans, onset=onset, offset=offset)), points)
                for spans, points in zip((one, other), midpoints, strict=True)
            )
            (kept,) = (has_true | has_detected).nonzero()
            new_pairs = (one.label * len(names) + other.label)[kept]
            pairs, index = np.unique(np.append(pairs, new_pairs), return_inverse=True)
            overlaps = np.bincount(index, np.append(overlaps, np.ones(len(kept))))
            lengths = np.bincount(index, np.append(lengths, (offset - onset)[kept]))
        return {
            "reference": names[pairs // len(names)],
            "detected": names[pairs % len(names)],
            "overlaps": overlaps.astype(np.int64),
            "seconds": to_seconds(lengths),
        }

    def measure_boundaries(self) -> dict[str, Any]:
        """Measure how far the detection of each `boundary` group is from its reference."""
        (chosen,) = (self._group_causes == BOUNDARY).nonzero()
        members = []
        for events, groups in self._sides:
            member = np.empty(self._groups.count + 1, np.int64)  # the last is for `ISOLATED`
            member[groups] = np.arange(len(groups))
            members.append(events[member[chosen]])
        # Within a clip, the groups stay in order of class and onset.
        order = members[0].clip.argsort(kind="stable")
        true, detected = (events[order] for events in members)
        table = self._evaluation.reference.to_frame(true, self._evaluation.classes)
        with_errors = np.concatenate([errors.groups for errors in self._errors])
        return {
            "clip": table["filename"],
            "class": table["event_label"],
            "onset": table["onset"],
            "offset": table["offset"],
            "onset_error": to_seconds(detected.onset - true.onset),
            "offset_error": to_seconds(detected.offset - true.offset),
            "has_error": np.isin(chosen[order], with_errors),
        }

    def count_by_length(self) -> dict[str, Array]:
        """Count the hits and misses of the references in each band of lengths."""
        counts = self._totals.counts
        (rows,) = np.isin(counts.outcome, (HIT, MISS)).nonzero()
        events = self._find_events(counts.where[rows], self._required)
        band = np.zeros(len(counts.outcome), np.int64)
        band[rows] = _LENGTH_LIMITS[1:].searchsorted(events.offset - events.onset)
        sums, used = self._sum_by(band, len(_LENGTH_LIMITS)), np.unique(band[rows])
        seconds = to_seconds(_LENGTH_LIMITS)
        limits = {"above": seconds[used], "up_to": seconds[used + 1]}
        return limits | {name: sums[name][used] for name in ("tp", "fn", "recall")}

    @property
    def _sides(self) -> list[tuple[Events, Array]]:
        """The references and the detections, each with their groups."""
        return [(self._true, self._groups.first), (self._detected, self._groups.second)]

    @cached_property
    def _group_causes(self) -> Array:
        true, detected = (
            np.bincount(groups[groups != ISOLATED], minlength=self._groups.count)
            for _, groups in self._sides
        )
        return np.select([true > 1, detected > 1], [MERGED, FRAGMENTED], BOUNDARY)

    @cached_property
    def _errors(self) -> list[_Errors]:
        """The false positives, and then the misses."""
        counts, errors = self._totals.counts, []
        for outcome, side in (FALSE_ALARM, self._detected), (MISS, self._required):
            (rows,) = (counts.outcome == outcome).nonzero()
            rows = rows[self._argsort(counts.where[rows])]
            events = self._find_events(counts.where[rows], side)
            errors.append(_Errors(rows, events, self._groups.find(self._cells.keys(events))))
        return errors

    def _overlaps_by_half(self, events: Events, others: Events) -> Array:
        """Tell which events share at least half of the shorter one with any of the others.

        Two events do so exactly if the midpoint of either lies in the other, so no pairs need to
        be listed. Classes are ignored: isolated events of one class never overlap across sides.
        """
        keys = self._to_clip_keys
        holds_midpoint = _meets_any(keys(events), keys(_find_midpoints(others)))
        has_midpoint_inside = _meets_any(keys(_find_midpoints(events)), keys(others))
        overlaps: Array = (holds_midpoint | has_midpoint_inside) & (events.offset > events.onset)
        return overlaps

    def _compute_gains(self, cause: int, measures: list[str]) -> list[float]:
        """Compute how much each measure would improve if one cause were fixed."""
        needs_substitutions = any(name.endswith(ERROR_RATES) for name in measures)
        fixed, gains = self._fix_cause(cause, needs_substitutions), []
        for name in measures:
            average, measure = name.split(".")
            before = self._evaluation.value(name)
            # Without references, F is undefined once the false positives are gone. It was 0.
            after = float(np.nan_to_num(getattr(fixed, average)[measure]))
            gains.append(before - after if lower_is_better(name) else after - before)
        return gains

    def _fix_cause(self, cause: int, needs_substitutions: bool) -> Totals:
        """Compute the totals without a cause's false positives, and with its misses as hits."""
        counts, is_fixed = self._totals.counts, self.row_causes == cause
        if not is_fixed.any():
            return self._totals
        is_false, is_miss = counts.outcome == FALSE_ALARM, counts.outcome == MISS
        substitutions = counts.substitutions
        if needs_substitutions:
            # A substitution pairs a miss with a false positive, so those left are paired again.
            misses, false = counts.where[is_miss & ~is_fixed], counts.where[is_false & ~is_fixed]
            truth = self._evaluation.truth._replace(events=misses, optional=NO_EVENTS)
            substitutions = self._evaluation.rules.criterion.count(truth, false).substitutions
        counts = replace(
            counts,
            outcome=np.where(is_fixed & is_miss, HIT, counts.outcome),
            amount=np.where(is_fixed & is_false, 0, counts.amount),
            substitutions=substitutions,
        )
        return replace(self._totals, counts=counts)

    def _sum_by(self, kind: Array, kinds: int) -> dict[str, Array]:
        """Compute the measures per class, as if each row of the counts had the class `kind`."""
        counts = self._totals.counts
        counts = replace(counts, where=replace(counts.where, label=kind))
        return replace(self._totals, counts=counts, classes=kinds, clip_class=None).by_class

    def _find_events(self, parts: Events, side: Events) -> Events:
        """Find the event of a side in which each row of the counts lies."""
        if self._evaluation.rules.criterion.pairs_rows:
            return parts
        # Under the other criteria, the events of a side are merged, and so sorted and disjoint.
        starts = self._cells.keys(side)[0]
        return side[starts.searchsorted(self._cells.keys(parts)[0], "right") - 1]

    def _argsort(self, events: Events) -> Array:
        """Order events by class, clip and onset. Searching is several times faster that way."""
        return self._cells.keys(events)[0].argsort()

    def _to_clip_keys(self, events: Events) -> Intervals:
        """Place events on an axis with one timeline per clip, whatever their class."""
        key = self._clips.key
        return key(events.clip, events.onset), key(events.clip, events.offset)


def _find_midpoints(events: Events) -> Events:
    """Shrink each event to its midpoint.

    A midpoint can fall between two microseconds. Its onset is then rounded up and its offset
    down, so that `_meets_any` finds it only in intervals that hold both microseconds.
    """
    half = (events.offset - events.onset) // 2
    return replace(events, onset=events.offset - half, offset=events.onset + half)


def _meets_any(intervals: Intervals, others: Intervals) -> Array:
    """Tell which intervals overlap or touch any of the others."""
    started = np.sort(others[0]).searchsorted(intervals[1], "right")
    ended = np.sort(others[1]).searchsorted(intervals[0])
    return started > ended


def _list_overlaps(first: Intervals, second: Intervals) -> Iterator[tuple[Array, Array]]:
    """List the rows of all pairs that overlap, in batches. Both sets are sorted by start."""
    yield from _expand_in_batches(
        second[0].searchsorted(first[0]), second[0].searchsorted(first[1])
    )
    later = first[0].searchsorted(second[0], "right"), first[0].searchsorted(second[1])
    yield from ((rows, others) for others, rows in _expand_in_batches(*later))


def _expand_in_batches(first: Array, stop: Array) -> Iterator[tuple[Array, Array]]:
    """Apply `expand_ranges` in bounded memory."""
    batch = (stop - first).cumsum() // _PAIRS_AT_ONCE
    for rows in np.split(np.arange(len(first)), np.diff(batch).nonzero()[0] + 1):
        row, index = expand_ranges(first[rows], stop[rows])
        yield rows[row], index
