"""Why a system errs: the groups that its detections form with the references that they overlap."""

from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property

import numpy as np

from ..core.arrays import Array, expand_ranges
from ..core.counts import FALSE_ALARM, HIT, MISS
from ..core.events import Events
from ..core.measures import Sums, measure
from ..core.spans import Axis, CellAxis, cut_at_borders
from ..core.timebase import MICROSECONDS, to_seconds
from ..scoring.evaluation import Evaluation

CAUSES = ("boundary", "fragmented", "merged", "confused", "spurious", "undetected")
BOUNDARY, FRAGMENTED, MERGED, CONFUSED, SPURIOUS, UNDETECTED = range(len(CAUSES))
LONE = -1

# 0, and then 10 ms, 20 ms, 50 ms, 100 ms and so on, past the longest time that can be read.
_LENGTHS = np.append(0, np.outer(10 ** np.arange(11), [1, 2, 5]) * (MICROSECONDS // 100))
_PAIRS_AT_ONCE = 1_000_000

Intervals = tuple[Array, Array]
"""Starts and stops, as keys of an axis."""


class Groups:
    """Two sets of intervals, each linked to those of the other set that it overlaps.

    No link is listed, since a pile has quadratically many. All intervals over a piece that both
    sets cover are in one group, and so are two such pieces that one interval lies over.
    """

    def __init__(self, first: Intervals, second: Intervals) -> None:
        starts, _, firsts, seconds = cut_at_borders(first, second)
        self._pieces = starts[(firsts > 0) & (seconds > 0)]
        ranges = self._ranges(first), self._ranges(second)
        first_piece, stop = map(np.concatenate, zip(*ranges, strict=True))
        reach = np.zeros(len(self._pieces) + 1, np.int64)
        np.maximum.at(reach, first_piece, stop)
        is_last = np.maximum.accumulate(reach[:-1]) <= np.arange(1, len(reach))
        self._group = np.append(0, is_last.cumsum())
        self.count = int(self._group[-1])
        self.of_first, self.of_second = (self._of_ranges(*own) for own in ranges)

    def of(self, intervals: Intervals) -> Array:
        """The group of each of some intervals from either set, or `LONE`."""
        return self._of_ranges(*self._ranges(intervals))

    def _ranges(self, intervals: Intervals) -> tuple[Array, Array]:
        return self._pieces.searchsorted(intervals[0]), self._pieces.searchsorted(intervals[1])

    def _of_ranges(self, first: Array, stop: Array) -> Array:
        return np.where(stop > first, self._group[first], LONE)


class Causes:
    """Of an evaluation that has detections, under a criterion that has times.

    Optional events are references here. A detection of one is not lone, whatever it counts as.
    """

    def __init__(self, evaluation: Evaluation) -> None:
        assert evaluation.detections is not None
        truth, criterion = evaluation.truth, evaluation.rules.criterion
        self._totals, self._is_rows = evaluation.totals, criterion.pairs_rows
        self._required, optional, detected = (
            criterion.as_counted(truth, events)
            for events in (truth.events, truth.optional, evaluation.detections)
        )
        true = Events.concat([self._required, optional])
        end = max(true.end, detected.end)
        self._cells, self._clips = CellAxis(truth.clips, truth.classes, end), Axis(truth.clips, end)
        self._true, self._detected = true[self._order(true)], detected[self._order(detected)]
        self._groups = Groups(self._cells.keys(self._true), self._cells.keys(self._detected))
        self._lone_true = self._true[self._groups.of_first == LONE]
        self._lone_detected = self._detected[self._groups.of_second == LONE]

    @cached_property
    def of_rows(self) -> Array:
        """The cause of each row of the counts that is an error, and -1 for the others."""
        # Lone events of one class never overlap across the sides, so classes can be ignored.
        mixed = Groups(self._in_clips(self._lone_true), self._in_clips(self._lone_detected))
        causes = np.full(len(self._totals.counts.outcome), -1)
        for (rows, events, group), otherwise in zip(
            self._errors, (SPURIOUS, UNDETECTED), strict=True
        ):
            lone = group == LONE
            causes[rows[~lone]] = self._of_groups[group[~lone]]
            is_confused = mixed.of(self._in_clips(events[lone])) != LONE
            causes[rows[lone]] = np.where(is_confused, CONFUSED, otherwise)
        return causes

    def totals(self) -> dict[str, Array]:
        """The counts of each cause, and how much the micro F would rise without it."""
        # The rows that are no errors go into a first column, which is dropped.
        sums = self._summed_by(self.of_rows + 1, len(CAUSES) + 1)
        fp, fp1, fp2, fn = (sums[name][1:] for name in ("fp", "fp1", "fp2", "fn"))
        micro = self._totals.micro
        mended = measure(Sums(micro["tp"] + fn, micro["fp"] - fp, fp2, micro["fn"] - fn))
        # Without references, nothing is left to have an F once the false positives are gone.
        gain = np.nan_to_num(mended["f_score"]) - micro["f_score"]
        return {"fp": fp, "fp1": fp1, "fp2": fp2, "fn": fn, "f_gain": gain}

    def boundaries(self) -> tuple[Events, Events, Array]:
        """The reference and detection of each `boundary` group, and whether it has an error."""
        groups = self._groups
        (chosen,) = (self._of_groups == BOUNDARY).nonzero()
        sides = []
        for events, group in (self._true, groups.of_first), (self._detected, groups.of_second):
            member = np.empty(groups.count + 1, np.int64)  # the last is for the lone ones
            member[group] = np.arange(len(group))
            sides.append(events[member[chosen]])
        erring = np.concatenate([group for *_, group in self._errors])
        return sides[0], sides[1], np.isin(chosen, erring)

    def confusions(self) -> tuple[Array, Array, Array, Array]:
        """For the lone events: the true class, the detected one, their overlaps and seconds.

        Events of a class that overlap or touch are taken as one, which keeps piles cheap.
        """
        spans = map(self._cells.spans, (self._lone_true, self._lone_detected))
        true, detected = (
            self._cells.events(own.starts, own.stops).sort_by_onset() for own in spans
        )
        classes = self._totals.classes
        pairs, overlaps, lengths = np.empty((3, 0), np.int64)
        for rows, others in _overlapping(self._in_clips(true), self._in_clips(detected)):
            one, other = true[rows], detected[others]
            shared = np.minimum(one.offset, other.offset) - np.maximum(one.onset, other.onset)
            found = np.append(pairs, one.label * classes + other.label)
            pairs, index = np.unique(found, return_inverse=True)
            overlaps = np.bincount(index, np.append(overlaps, np.ones(len(rows))))
            lengths = np.bincount(index, np.append(lengths, shared))
        return pairs // classes, pairs % classes, overlaps.astype(np.int64), to_seconds(lengths)

    def by_length(self) -> dict[str, Array]:
        """The hits and misses of the references that last `above` so many seconds, `up_to` more."""
        counts = self._totals.counts
        (rows,) = np.isin(counts.outcome, (HIT, MISS)).nonzero()
        events = self._around(counts.where[rows], self._required)
        band = np.zeros(len(counts.outcome), np.int64)
        band[rows] = _LENGTHS[1:].searchsorted(events.offset - events.onset)
        sums, used = self._summed_by(band, len(_LENGTHS)), np.unique(band[rows])
        limits = {"above": to_seconds(_LENGTHS[used]), "up_to": to_seconds(_LENGTHS[used + 1])}
        return limits | {name: sums[name][used] for name in ("tp", "fn", "recall")}

    def _summed_by(self, kind: Array, kinds: int) -> dict[str, Array]:
        """The measures per class, if each row of the counts had its `kind` as its class."""
        counts = self._totals.counts
        counts = replace(counts, where=replace(counts.where, label=kind))
        return replace(self._totals, counts=counts, classes=kinds).by_class

    @cached_property
    def _of_groups(self) -> Array:
        groups = self._groups
        true, detected = (
            np.bincount(group[group != LONE], minlength=groups.count)
            for group in (groups.of_first, groups.of_second)
        )
        return np.select([true > 1, detected > 1], [MERGED, FRAGMENTED], BOUNDARY)

    @cached_property
    def _errors(self) -> list[tuple[Array, Events, Array]]:
        """For false positives, then misses: their rows in the counts, their events and groups."""
        counts, found = self._totals.counts, []
        for outcome, side in (FALSE_ALARM, self._detected), (MISS, self._required):
            (rows,) = (counts.outcome == outcome).nonzero()
            rows = rows[self._order(counts.where[rows])]
            events = self._around(counts.where[rows], side)
            found.append((rows, events, self._groups.of(self._cells.keys(events))))
        return found

    def _around(self, parts: Events, side: Events) -> Events:
        """The event that each row of the counts lies in. Merged events are sorted and apart."""
        if self._is_rows:
            return parts
        starts = self._cells.keys(side)[0]
        return side[starts.searchsorted(self._cells.keys(parts)[0], "right") - 1]

    def _order(self, events: Events) -> Array:
        """By class, clip and onset. Searching is several times faster in this order."""
        return self._cells.keys(events)[0].argsort()

    def _in_clips(self, events: Events) -> Intervals:
        key = self._clips.key
        return key(events.clip, events.onset), key(events.clip, events.offset)


def _overlapping(first: Intervals, second: Intervals) -> Iterator[tuple[Array, Array]]:
    """The rows of all pairs that overlap, a part at a time. Both sets are sorted by start."""
    yield from _in_parts(second[0].searchsorted(first[0]), second[0].searchsorted(first[1]))
    later = first[0].searchsorted(second[0], "right"), first[0].searchsorted(second[1])
    yield from ((rows, others) for others, rows in _in_parts(*later))


def _in_parts(first: Array, stop: Array) -> Iterator[tuple[Array, Array]]:
    """`expand_ranges` in bounded memory."""
    part = (stop - first).cumsum() // _PAIRS_AT_ONCE
    for rows in np.split(np.arange(len(first)), np.diff(part).nonzero()[0] + 1):
        owner, index = expand_ranges(first[rows], stop[rows])
        yield rows[owner], index
