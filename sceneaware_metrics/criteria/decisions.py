"""Counts and sweeps of the criteria that make one decision per class and segment.

Times are segment numbers here. Everything works on ranges, so the cost ignores their length.
"""

from collections.abc import Iterable

import numpy as np

from ..core.arrays import Array
from ..core.counts import FALSE_ALARM, HIT, MISS, UNSCORED, Counts, Truth
from ..core.events import Events
from ..core.spans import Axis, CellAxis, Spans, cut_at_borders, upper_envelope
from ..core.tracks import Confidences
from .sweeps import Changes, Sweep, Sweeps, by_class


def count_decisions(truth: Truth, estimate: Events, segments: Array | None) -> Counts:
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
    substitutions = _substitutions(pieces, outcome, truth.clips, end)
    return Counts(pieces, outcome, amount, substitutions, segments)


def sweep_rows(truth: Truth, output: Confidences) -> Sweeps:
    """Each segment has the highest confidence of the rows over it."""
    axis = CellAxis(truth.clips, truth.classes, max(truth.end, output.events.end))
    borders, top = upper_envelope(*axis.keys(output.events), output.confidence)
    (piece,) = (top > -np.inf).nonzero()
    starts, stops = borders[piece], borders[piece + 1]
    where, (labels,) = axis.events(starts, stops), output.scored.nonzero()
    sides = []
    for rows, amount in _split(*_spans(axis, truth), starts, stops):
        changes = Changes(top[piece[rows]], where.clip[rows], amount)
        sides.append([changes.at(own) for own in by_class(where.label[rows], labels)])
    return zip(labels.tolist(), map(Sweep, *sides), strict=True)


def sweep_pieces(truth: Truth, pieces: Events, levels: Iterable[tuple[int, Array]]) -> Sweeps:
    """`pieces` are sorted runs of segments, and each class has one level for each."""
    axis = CellAxis(truth.clips, truth.classes, max(truth.end, pieces.end))
    spans, (starts, stops) = _spans(axis, truth), axis.keys(pieces)
    for label, level in levels:
        shift = axis.key(np.array(label * truth.clips), np.array(0))
        sides = []
        for rows, amount in _split(*spans, starts + shift, stops + shift):
            changes = Changes(level[rows], pieces.clip[rows], amount)
            reached = changes.level > -np.inf
            sides.append(changes if reached.all() else changes.at(reached))
        yield label, Sweep(sides[0], sides[1])


def _spans(axis: CellAxis, truth: Truth) -> tuple[Spans, Spans | None]:
    true = axis.spans(truth.events)
    return true, axis.spans(truth.optional).without(true) if len(truth.optional) else None


def _split(
    true: Spans, unscored: Spans | None, starts: Array, stops: Array
) -> tuple[tuple[Array, Array], tuple[Array, Array]]:
    """The rows and amounts of the pieces' segments that are positive, and that are negative."""
    positives = true.over(starts, stops)
    negatives = true.axis.length(starts, stops)
    np.subtract.at(negatives, *positives)
    if unscored is not None:
        np.subtract.at(negatives, *unscored.over(starts, stops))
    (rows,) = (negatives > 0).nonzero()
    return positives, (rows, negatives[rows])


def _substitutions(pieces: Events, outcome: Array, clips: int, end: int) -> Array:
    """Per clip, the sum over its segments of min(false alarms, misses)."""
    axis = Axis(clips, end)
    starts, stops = axis.key(pieces.clip, pieces.onset), axis.key(pieces.clip, pieces.offset)
    false_alarms, misses = (
        (np.sort(starts[rows]), np.sort(stops[rows]))
        for rows in (outcome == FALSE_ALARM, outcome == MISS)
    )
    starts, stops, inserted, deleted = cut_at_borders(false_alarms, misses)
    amount = np.minimum(inserted, deleted) * axis.length(starts, stops)
    return np.bincount(axis.split(starts)[0], amount, clips)
