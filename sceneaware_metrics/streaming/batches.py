"""Batches of clips: read and copied one by one, then joined into one reference and one system."""

from collections.abc import Iterable, Sequence
from copy import copy
from dataclasses import replace
from typing import Any, NamedTuple, TypeVar

import numpy as np

from ..core.annotations import Annotations
from ..core.clips import Clips
from ..core.names import index_names, match_clips
from ..core.scores import Scores
from ..errors import InputError, counted, quoted
from ..readers import OperatingPoints, is_path
from ..scoring.rules import Settings, clip_table
from ..scoring.scorer import read_output, read_truth
from ..scoring.system import System
from .reduction import check_alike
from .repeats import events_once, precision_of, scores_once

Value = TypeVar("Value")


class Batch(NamedTuple):
    """It shares no memory with what it was read from."""

    reference: Annotations
    output: Scores | list[Annotations] | None
    """Frame scores, or one table of detections per operating point. None once it is reduced."""
    names: list[str]
    """The clips of the output."""
    clips: Clips


def read_batch(ref: Any, est: Any, clips: Any, settings: Settings) -> Batch:
    reference = read_truth(ref, settings)
    found = read_output(System(est), settings)
    system: Scores | list[Annotations]
    if isinstance(found, Scores):
        system, names = copy(found), found.clips
        system.values = [np.array(block) for block in found.values]
    else:
        system = found
        names = [clip for table in system if not table.unnamed for clip in table.clips]
    if reference.unnamed and is_path(ref) and len(set(names)) != 1:
        names = reference.clips
    reference = _kept(reference, names)
    if isinstance(system, list):
        system = [_kept(table, reference.clips) for table in system]
        names = [clip for table in system for clip in table.clips]
    else:
        names = system.clips
    return Batch(reference, system, names, clip_table(clips if reference.clips or names else None))


def _kept(table: Annotations, other_clips: list[str]) -> Annotations:
    """With a name for a lone clip, and without `first_seen`, which holds on to the input."""
    if table.unnamed:
        if len(set(other_clips)) != 1:
            raise InputError(
                f"{table.source} does not name its clip, and batches are joined by their clips' "
                "names. Add a filename column, or pass {name: events}."
            )
        table = table.with_clip_name(other_clips[0])
    return replace(table, first_seen=None)


def joined_reference(batches: Sequence[Batch], clips: Clips) -> tuple[Annotations, Clips]:
    """The reference with each clip once, and what is known of the clips. `clips` holds for all."""
    references = Annotations.concat("the reference", [batch.reference for batch in batches])
    reference = events_once(references, exact=True)
    if any(batch.clips.clips or batch.clips.common_duration for batch in batches):
        covered = _covered(batches, _names_in(reference, batches))
        clips = _clip_table(reference.clips, clips, [batch.clips for batch in batches], covered)
    return reference, clips


def joined_events(
    batches: Sequence[Batch], reference: Annotations
) -> Annotations | OperatingPoints:
    if len(kinds := sorted(set(map(_kind, batches)))) > 1:
        raise InputError(f"The batches mix {' and '.join(kinds)}. Give the same kind in each.")
    name_of = _names_in(reference, batches)
    covered, points = _covered(batches, name_of), []
    for tables in zip(*(b.output for b in batches if isinstance(b.output, list)), strict=True):
        parts = [_covering(t, own, name_of) for t, own in zip(tables, covered, strict=True)]
        points.append(events_once(Annotations.concat("the estimate", parts), exact=False))
    return points[0] if len(points) == 1 else OperatingPoints(points)


def joined_scores(parts: list[Scores]) -> Scores:
    check_alike(parts)
    whole = copy(min(parts, key=lambda part: part.classes))
    whole.source, whole.clips, whole.values, whole.frames = "the scores", [], [], []
    for part in parts:
        is_same = part.classes == whole.classes
        order = slice(None) if is_same else index_names(whole.classes, part.classes)
        whole.values += [block[:, order] for block in part.values]
        whole.clips += part.clips
        whole.frames += part.frames
    return scores_once(whole)


def _names_in(reference: Annotations, batches: Sequence[Batch]) -> dict[str, str]:
    """The outputs' clips are matched against the whole reference, as `evaluate` would."""
    names = sorted({clip for batch in batches for clip in batch.names})
    rows = match_clips(names, reference.clips, "the estimate", "the reference").tolist()
    return {n: n if r < 0 else reference.clips[r] for n, r in zip(names, rows, strict=True)}


def _covered(batches: Sequence[Batch], name_of: dict[str, str]) -> list[list[str]]:
    return [[*batch.reference.clips, *map(name_of.__getitem__, batch.names)] for batch in batches]


def _kind(batch: Batch) -> str:
    if isinstance(batch.output, list):
        points = len(batch.output)
        return "events" if points == 1 else counted(points, "operating point")
    return "scores" if batch.output is None else f"{precision_of(batch.output)} scores"


def _covering(table: Annotations, clips: list[str], name_of: dict[str, str]) -> Annotations:
    """Listing all clips of its batch, since to detect nothing in a clip is an answer too."""
    clips = list(dict.fromkeys(clips))
    own = index_names((name_of[clip] for clip in table.clips), clips)
    return replace(table, clips=clips, events=replace(table.events, clip=own[table.events.clip]))


def _clip_table(
    known: list[str], common: Clips, own: list[Clips], covered: list[list[str]]
) -> Clips:
    """What is said of all clips and of each batch's, as one table under the reference's names."""
    tables = []
    for sources in [common], own:
        tables.append(_united(sources).spelled_as(known, "the reference"))
    every = [clip for clips in [*covered, *(table.clips for table in tables)] for clip in clips]
    for source, clips in zip([common, *own], [every, *covered], strict=True):
        if source.common_duration:
            tables.append(Clips.old("", clips, [], dict.fromkeys(clips, source.common_duration)))
    return _united(tables)


def _united(tables: list[Clips]) -> Clips:
    return Clips.old(
        "the clips",
        sorted({clip for table in tables for clip in table.clips}),
        sorted({pair for table in tables for pair in table.scenes}),
        _agreed((table.durations for table in tables), "durations"),
        _agreed((table.groups for table in tables), "groups"),
    )


def _agreed(parts: Iterable[dict[str, Value] | None], noun: str) -> dict[str, Value] | None:
    found: dict[str, Value] = {}
    for part in parts:
        for clip, value in (part or {}).items():
            if found.setdefault(clip, value) != value:
                raise InputError(f"The clip {quoted(clip)} is given two {noun}. Give it one.")
    return found or None
