"""Counts and sweeps of the criteria under which events pair one to one."""

from collections import defaultdict, deque
from collections.abc import Callable

import numpy as np

from ..core.arrays import Array, expand_ranges
from ..core.counts import Counts, Truth
from ..core.events import Events
from ..core.spans import Axis
from ..core.tracks import Confidences, ScoredOutput
from ..errors import InputError
from .candidates import Candidates, detection_changes
from .matching import best_pairing, first_rank, maximum_matching
from .sweeps import Changes, Sweep, Sweeps

# Piles of near-identical events would need quadratic time and memory.
MAX_PAIRS = 10_000_000
MAX_PAIRS_PER_EVENT = 10

Fitting = Callable[[Events, Events, int], tuple[Array, Array]]
"""(reference, estimate, clips): the rows of one clip that fit in time, whatever their classes."""


def within(
    reference: Events, low: Array, high: Array, estimate: Events, times: Array, clips: int
) -> tuple[Array, Array]:
    """The (reference, estimate) rows of one clip with low <= time <= high."""
    axis = Axis(clips, max(reference.end, estimate.end))
    keys = axis.key(estimate.clip, times)
    order = keys.argsort(kind="stable")
    keys = keys[order]
    first = keys.searchsorted(axis.key(reference.clip, np.maximum(low, 0)), "left")
    stop = keys.searchsorted(axis.key(reference.clip, np.minimum(high, axis.end)), "right")
    limit = max(MAX_PAIRS, MAX_PAIRS_PER_EVENT * (len(reference) + len(estimate)))
    if (stop - first).sum() > limit:
        raise InputError(  # without the count, which would tell a team of a hidden reference
            "Too many pairs of events lie close enough to be compared. The limit is "
            f"{MAX_PAIRS:,}, or {MAX_PAIRS_PER_EVENT:,} for each event. Remove repeated rows, "
            "allow less tolerance, or use the segment or intersection criterion."
        )
    true, position = expand_ranges(first, stop)
    return true, order[position]


def count_pairs(fitting: Fitting, truth: Truth, estimate: Events, substitutions: bool) -> Counts:
    """The most hits; then the most detections excused by optional events; then substitutions."""
    # Sorted, so that which of two rival events is the hit never depends on the row order.
    reference, estimate = _in_order(truth.events, truth.clips), _in_order(estimate, truth.clips)
    true, detected = fitting(reference, estimate, truth.clips)
    alike = reference.label[true] == estimate.label[detected]
    if not substitutions:
        true, detected, alike = true[alike], detected[alike], alike[alike]
    hit, substituted = best_pairing(true, detected, alike)

    missed, false = np.ones(len(reference), bool), np.ones(len(estimate), bool)
    missed[true[hit]] = False
    if len(truth.optional):
        # Some matching covers both these hits and the detections of a maximum matching with all
        # events (Mendelsohn and Dulmage, 1958).
        unsure, excusable = _alike(fitting, _in_order(truth.optional, truth.clips), estimate, truth)
        left, right = np.append(true, unsure + len(reference)), np.append(detected, excusable)
        rank = np.append(np.where(alike, 1, 3), np.full(len(unsure), 2))
        false[right[rank < 3][maximum_matching(left[rank < 3], right[rank < 3])]] = False
        # Substitutions are a third rank. Their weights add up by component, and so by clip.
        _, usable = first_rank(left, right, rank == 1)
        _, substituted = best_pairing(left[usable], right[usable], rank[usable] < 3)
        detected = right[usable]
    else:
        false[detected[hit]] = False
    per_clip = np.bincount(estimate.clip[detected], substituted, truth.clips)
    return Counts.of_events(reference[~missed], estimate[false], reference[missed], per_clip)


def sweep_pairs(fitting: Fitting, truth: Truth, output: ScoredOutput) -> Sweeps:
    """A maximum matching at every threshold. Optional events have no part in it."""
    if isinstance(output, Confidences):
        (labels,) = output.scored.nonzero()
        found = Candidates.of_rows(output, truth.clips)
        sweeps = _matched(found, *_alike(fitting, truth.events, found.events, truth), labels)
        yield from zip(labels.tolist(), sweeps, strict=True)
        return
    grid = output.grid
    for label, track in output.each("Sweeping thresholds"):
        own = truth.events[truth.events.label == label]
        annotated = np.bincount(own.clip, minlength=truth.clips)[grid.clip] > 0
        # Where the class does not occur nothing can be a hit, and no tree is needed.
        found = Candidates.of_track(np.where(annotated, track, -np.inf), grid, label)
        (sweep,) = _matched(found, *fitting(own, found.events, truth.clips), np.array([label]))
        false_alarms = [sweep.false_alarms, detection_changes(track, grid, ~annotated)]
        yield label, Sweep(sweep.hits, Changes.concat(false_alarms))


def _alike(
    fitting: Fitting, reference: Events, estimate: Events, truth: Truth
) -> tuple[Array, Array]:
    """The rows that fit in time and in class."""
    sides = reference.separate_classes(truth.clips), estimate.separate_classes(truth.clips)
    return fitting(*sides, truth.clips * truth.classes)


def _in_order(events: Events, clips: int) -> Events:
    onsets = Axis(clips, events.end).key(events.clip, events.onset)
    order = onsets.argsort()
    onsets = onsets[order]
    # One sort settles most rows; only those that share an onset need the slower, full one.
    same = np.zeros(len(order) + 1, bool)
    same[1:-1] = onsets[1:] == onsets[:-1]
    (tied,) = (same[1:] | same[:-1]).nonzero()
    rows = order[tied]
    order[tied] = rows[np.lexsort((events.label[rows], events.offset[rows], onsets[tied]))]
    return events[order]


def _matched(found: Candidates, true: Array, rows: Array, labels: Array) -> list[Sweep]:
    shared = np.bincount(rows)[rows] > 1
    contested = np.bincount(true, shared)[true] > 0
    ones = np.ones(np.count_nonzero(~contested), np.int64)
    hits = found.while_reaching(rows[~contested], true[~contested], ones, ones)
    hits = hits + _rematched(found, rows[contested], true[contested])
    false_alarms = found.while_alive(slice(None)) - hits
    return list(map(Sweep, found.changes(hits, labels), found.changes(false_alarms, labels)))


def _rematched(found: Candidates, rows: Array, true: Array) -> Array:
    """The change of the hits at each step, for references that compete for candidates.

    One search for an augmenting path keeps the matching maximal when a candidate comes or goes.
    """
    fits = defaultdict(list)
    for row, reference in zip(rows.tolist(), true.tolist(), strict=True):
        fits[row].append(~reference)  # negative, so that both sides share one graph
    candidates = np.array(list(fits), np.int64)
    steps, rank = found.timeline(candidates)
    order = rank.argsort()[: np.count_nonzero(found.level[steps] > -np.inf)]

    change = np.zeros(len(found.level))
    neighbours: dict[int, set[int]] = defaultdict(set)
    partner: dict[int, int] = {}
    dead_ends: set[int] = set()  # they stay so until a paired candidate goes
    for row, step in zip(
        np.tile(candidates, 2)[order].tolist(), steps[order].tolist(), strict=True
    ):
        if row not in neighbours:
            neighbours[row] = set(fits[row])
            for reference in fits[row]:
                neighbours[reference].add(row)
            change[step] += _augment(row, neighbours, partner, dead_ends)
            continue
        for reference in neighbours.pop(row):
            neighbours[reference].remove(row)
        if row in partner:
            widowed = partner.pop(row)
            del partner[widowed]
            dead_ends.clear()
            change[step] += _augment(widowed, neighbours, partner, set()) - 1
    return change


def _augment(
    start: int, neighbours: dict[int, set[int]], partner: dict[int, int], dead_ends: set[int]
) -> bool:
    """Pair `start`, moving other pairs along a path if need be.

    False if there is no way. All that was tried is then added to the `dead_ends`.
    """
    reached_from: dict[int, int] = {}
    queue = deque([start])
    while queue:
        node = queue.popleft()
        for other in neighbours[node].difference(dead_ends).difference(reached_from):
            reached_from[other] = node
            if other in partner:
                queue.append(partner[other])
                continue
            end: int | None = other
            while end is not None:
                node = reached_from[end]
                displaced = partner.get(node)
                partner[node], partner[end] = end, node
                end = displaced
            return True
    dead_ends.update(reached_from)
    return False
