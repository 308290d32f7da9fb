"""Clips that came more than once, as when a distributed sampler fills its last batch.

The copies must agree. Which one is kept depends on their values alone, never on their order.
"""

import zlib
from collections.abc import Callable
from copy import copy
from dataclasses import replace
from typing import Any

import numpy as np

from ..core.annotations import Annotations
from ..core.arrays import Array
from ..core.frames import Frames
from ..core.scores import Scores
from ..errors import InputError, quoted

# How far a model's output for one clip may move with the batch or device that it was run in.
SCORE_TOLERANCE = 1e-3
HALF_PRECISION_TOLERANCES = {"float16": 2**-8, "bfloat16": 2**-5}  # four steps at 1.0
TIME_TOLERANCE = 1000  # microseconds


def precision_of(scores: Scores) -> str:
    return "bfloat16" if scores.bfloat16 else np.result_type(*{v.dtype for v in scores.values}).name


def checksum(block: Array) -> int:
    """Of two copies that agree, the one with the lower checksum is kept."""
    return zlib.crc32(np.ascontiguousarray(block).data)


def scores_once(scores: Scores) -> Scores:
    values, frames = scores.values, scores.frames
    kept = rows_once(
        scores.clips, frames, values, lambda row: checksum(values[row]), precision_of(scores)
    )
    once = copy(scores)
    once.clips = [scores.clips[row] for row in kept]
    once.values, once.frames = [values[row] for row in kept], [frames[row] for row in kept]
    return once


def rows_once(
    clips: list[str],
    frames: list[Frames],
    values: list[Array],
    content: Callable[[int], Any],
    precision: str,
) -> list[int]:
    """One row for each clip. `values` are its scores, or means of them."""
    tolerance = HALF_PRECISION_TOLERANCES.get(precision, SCORE_TOLERANCE)

    def agree(one: int, other: int) -> bool:
        same_frames = all(map(np.array_equal, frames[one].pairs(), frames[other].pairs()))
        return same_frames and np.allclose(values[one], values[other], tolerance, tolerance, True)

    return _one_of_each(clips, content, agree, "scores")


def events_once(table: Annotations, exact: bool) -> Annotations:
    """References must agree `exact`ly; detections may differ by a model's rounding."""
    if len(set(table.clips)) == len(table.clips):
        return table
    events = table.events
    confidence = np.zeros(len(events)) if table.confidence is None else table.confidence
    label = np.argsort(np.argsort(table.labels))[events.label]
    rows = np.column_stack([label, events.onset, events.offset, confidence])
    rows = rows[np.lexsort((*rows.T[::-1], events.clip))]
    copies = np.split(rows, np.bincount(events.clip, minlength=len(table.clips)).cumsum()[:-1])
    slack = np.array([0, TIME_TOLERANCE, TIME_TOLERANCE, SCORE_TOLERANCE]) * (not exact)

    def agree(one: int, other: int) -> bool:
        first, second = copies[one], copies[other]
        return len(first) == len(second) and bool(np.isclose(first, second, 0, slack).all())

    noun = "reference events" if exact else "detections"
    kept = _one_of_each(table.clips, lambda row: copies[row].tolist(), agree, noun)
    new_row = np.full(len(table.clips), -1)
    new_row[kept] = np.arange(len(kept))
    return replace(
        table,
        clips=[table.clips[row] for row in kept],
        events=events.renumber(new_row, np.arange(len(table.labels))),
        confidence=None if table.confidence is None else confidence[new_row[events.clip] >= 0],
    )


def _one_of_each(
    clips: list[str], content: Callable[[int], Any], agree: Callable[[int, int], bool], noun: str
) -> list[int]:
    rows_of: dict[str, list[int]] = {}
    for row, clip in enumerate(clips):
        rows_of.setdefault(clip, []).append(row)
    kept = []
    for clip, rows in sorted(rows_of.items()):
        chosen = min(rows, key=content) if len(rows) > 1 else rows[0]
        if not all(agree(chosen, row) for row in rows if row != chosen):
            raise InputError(
                f"The clip {quoted(clip)} came more than once, with different {noun}. Give each "
                "clip a name of its own and all its rows in one batch, and `reset` between epochs."
            )
        kept.append(chosen)
    return kept
