"""Batches of clips: each is read and copied as it comes, and in the end they are joined.

A clip may come more than once, as when a distributed sampler fills its last batch. The copies must
then agree. Which copy is kept depends on their values alone, and never on their order.
"""

import zlib
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from ..core.annotations import Annotations
from ..core.arrays import Array
from ..core.clips import Clips
from ..core.names import index_names, match_clips
from ..core.scores import Scores
from ..errors import InputError, counted, quoted
from ..readers import is_path, read_reference
from ..scoring.alignment import Output
from ..scoring.postprocessing import System
from ..scoring.rules import Rules, make_read_options, to_clips
from ..scoring.scorer import read_output

# How far a model's output for one clip may vary with the batch or the device that it ran in.
SCORE_TOLERANCE = 1e-3
HALF_PRECISION_TOLERANCES = {"float16": 2**-8, "bfloat16": 2**-5}  # four steps at 1.0
TIME_TOLERANCE = 1000  # microseconds


class Batch(NamedTuple):
    """One call of `Accumulator.update`. It shares no memory with the caller's data."""

    reference: Annotations
    output: Output | None
    """None once the scores are reduced."""
    output_clips: list[str]
    clips: Clips


def read_batch(ref: Any, est: Any, clips: Any, all_rules: Sequence[Rules]) -> Batch:
    """Read and copy one batch. A side without file names takes the other side's only name."""
    reference = read_reference(ref, make_read_options(all_rules, "ref"), "the reference")
    output = read_output(System(est), all_rules)
    if isinstance(output, Scores):
        output = output.select(range(len(output.clips)))
        output.values = [np.array(block) for block in output.values]
        names = output.clips
    else:
        names = [clip for table in output if not table.unnamed for clip in table.clips]
    is_named_by_file = reference.unnamed and is_path(ref) and len(set(names)) != 1
    reference = _detach(reference, reference.clips if is_named_by_file else names)
    if isinstance(output, list):
        output = [_detach(table, reference.clips) for table in output]
        names = [clip for table in output for clip in table.clips]
    return Batch(reference, output, names, to_clips(clips if reference.clips or names else None))


def join_references(batches: Sequence[Batch], common: Clips) -> tuple[Annotations, Clips]:
    """Join the batches' references, and their tables of clips with the `common` one."""
    reference = Annotations.concat("the reference", [batch.reference for batch in batches])
    reference = _drop_repeated_tables(reference, exact=True)
    if not any(batch.clips.names or batch.clips.common_duration for batch in batches):
        return reference, common
    covered, _ = _list_covered_clips(batches, reference)
    tables = [
        batch.clips.select(names, "the batch")
        for batch, names in zip(batches, covered, strict=True)
        if batch.clips.common_duration
    ]
    for table in common, Clips.concat([batch.clips for batch in batches]):
        unmatched = table.find_unmatched(reference.clips, "the reference")
        tables += [table.select(names, "the reference") for names in (reference.clips, unmatched)]
    if common.common_duration:
        every = [*Clips.concat(tables).names, *(name for names in covered for name in names)]
        tables.append(common.select(every, "the reference"))
    return reference, Clips.concat(tables)


def join_detections(batches: Sequence[Batch], reference: Annotations) -> list[Annotations]:
    """Join the batches' detections, into one table for each operating point."""
    if len(kinds := sorted(set(map(_describe_output, batches)))) > 1:
        raise InputError(f"The batches mix {' and '.join(kinds)}. Give the same kind in each.")
    covered, new_name = _list_covered_clips(batches, reference)
    joined = []
    for tables in zip(*(b.output for b in batches if isinstance(b.output, list)), strict=True):
        # Each table lists all clips of its batch, since to detect nothing is an answer too.
        parts = []
        for table, clips in zip(tables, covered, strict=True):
            clip_index = index_names(map(new_name.get, table.clips), clips)
            events = replace(table.events, clip=clip_index[table.events.clip])
            parts.append(replace(table, clips=clips, events=events))
        joined.append(_drop_repeated_tables(Annotations.concat("the estimate", parts), exact=False))
    return joined


def join_scores(parts: Sequence[Scores]) -> Scores:
    """Join frame scores, and keep one copy of each clip."""
    scores = Scores.concat(parts)
    values = scores.values
    return scores.select(find_distinct_rows(scores, values, lambda row: checksum(values[row])))


def checksum(block: Array) -> int:
    return zlib.crc32(np.ascontiguousarray(block).data)


def find_distinct_rows(
    scores: Scores, values: Sequence[Array], key: Callable[[int], Any]
) -> list[int]:
    """Choose one row of the scores for each clip: the copy with the lowest `key`.

    The copies are compared by `values`, which are the scores or a summary of them.
    """
    frames, tolerance = (
        scores.frames,
        HALF_PRECISION_TOLERANCES.get(scores.precision, SCORE_TOLERANCE),
    )

    def agree(one: int, other: int) -> bool:
        same_frames = all(map(np.array_equal, frames[one].list_times(), frames[other].list_times()))
        return same_frames and np.allclose(values[one], values[other], tolerance, tolerance, True)

    return _choose_copies(scores.clips, key, agree, "scores")


def _detach(table: Annotations, other_clips: list[str]) -> Annotations:
    """Name an unnamed table after the other side's clip, and drop its reference to the input."""
    if table.unnamed:
        if len(set(other_clips)) != 1:
            raise InputError(
                f"{table.source} does not name its clip, and batches are joined by their clips' "
                "names. Add a filename column, or pass {name: events}."
            )
        table = table.with_clip_name(other_clips[0])
    return replace(table, first_seen=None)


def _list_covered_clips(
    batches: Sequence[Batch], reference: Annotations
) -> tuple[list[list[str]], dict[str, str]]:
    """List each batch's clips as the whole reference names them, and map the outputs' names."""
    names = sorted({clip for batch in batches for clip in batch.output_clips})
    rows = match_clips(names, reference.clips, "the estimate", "the reference").tolist()
    new_name = {
        n: n if row < 0 else reference.clips[row] for n, row in zip(names, rows, strict=True)
    }
    covered = (
        [*batch.reference.clips, *(new_name[name] for name in batch.output_clips)]
        for batch in batches
    )
    return [list(dict.fromkeys(clips)) for clips in covered], new_name


def _describe_output(batch: Batch) -> str:
    if isinstance(batch.output, list):
        points = len(batch.output)
        return "events" if points == 1 else counted(points, "operating point")
    return "scores" if batch.output is None else f"{batch.output.precision} scores"


def _drop_repeated_tables(table: Annotations, exact: bool) -> Annotations:
    """Keep one copy of each clip's events. Unless `exact`, they may differ by rounding."""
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
    return table.select(_choose_copies(table.clips, lambda row: copies[row].tolist(), agree, noun))


def _choose_copies(
    clips: list[str], key: Callable[[int], Any], agree: Callable[[int, int], bool], noun: str
) -> list[int]:
    """Choose for each clip the row with the lowest `key`, and refuse rows that disagree with it."""
    rows_by_clip: dict[str, list[int]] = {}
    for row, clip in enumerate(clips):
        rows_by_clip.setdefault(clip, []).append(row)
    kept = []
    for clip, rows in sorted(rows_by_clip.items()):
        chosen = min(rows, key=key) if len(rows) > 1 else rows[0]
        if not all(agree(chosen, row) for row in rows if row != chosen):
            raise InputError(
                f"The clip {quoted(clip)} came more than once, with different {noun}. Give each "
                "clip a name of its own and all its rows in one batch, and `reset` between epochs."
            )
        kept.append(chosen)
    return kept
