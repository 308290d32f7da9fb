"""A reference or a system, in whatever form the user gives it: a table, a folder or an object."""

import math
import os
import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from ..core.annotations import DEFAULT_LABEL, Annotations
from ..core.events import MICROSECONDS, Events
from ..core.names import path_parts
from ..core.scores import Scores
from ..core.tracks import DEFAULT_THRESHOLD
from ..errors import InputError, choose_wording, counted, listed, option, quoted
from ..progress import track_progress
from .columns import NO_COLUMN, ReadOptions
from .events import advise_labels, check_labels, read_event_table, report_problems
from .folders import (
    BIRDNET_COMBINED_TABLES,
    FilePath,
    derive_clip_name,
    is_folder,
    is_path,
    list_tables,
)
from .parsing import Schema, read_table
from .scores import convert_scores, holds_scores, read_score_parts, read_scores, surely_holds_scores
from .table import Problem, collect_problems, is_numeric_array, raise_problems
from .unread import check_flags


@dataclass(frozen=True)
class OperatingPoints:
    """One system's detections at several thresholds, which give PSDS.

    Args:
        tables: A folder with one table per threshold, or a list of events for each.

    >>> points = sam.OperatingPoints([[(0, 2, "dog")], [(0, 2, "dog"), (5, 6, "dog")]])
    >>> sam.psds([(0, 2, "dog")], points, clips=10).value
    1.0
    """

    tables: FilePath | Iterable[Any]


@dataclass(frozen=True)
class ScoreFiles:
    """A file or a folder that the user has declared to hold frame scores."""

    path: FilePath


@dataclass(frozen=True)
class EventFiles(os.PathLike[str]):
    """A file or a folder that the user has declared to hold events. It serves as its path."""

    path: str

    def __fspath__(self) -> str:
        return self.path

    __str__ = __fspath__


def read_annotations(data: Any, options: ReadOptions, source: str) -> Annotations:
    """Read events in any form. `source` is what messages call them if they are not a file."""
    if is_folder(data):
        return _join_tables(data, _read_folder(data, options), options)
    found = _read_single(data, options, source, is_reference=True)
    return _convert_targets(found, source) if isinstance(found, Scores) else found


def _read_single(
    data: Any, options: ReadOptions, source: str, is_reference: bool
) -> Annotations | Scores:
    """Read anything but a folder. A table shows by its cells whether it holds events or scores."""
    if isinstance(data, Annotations | Scores):
        return data
    if is_numeric_array(data) or hasattr(type(data), "detach"):
        if options.untimed and data.ndim == 2:  # clips x classes need no frame rate
            return Scores(data)
        raise InputError(
            f"{source} is an array, which does not say its frame rate. Wrap frame scores or "
            "targets as Scores(array, clips=..., classes=..., hop=...)."
        )
    table = read_table(data, options.make_schema(), source)
    has_events = isinstance(data, EventFiles) and "onset" in table.roles
    if not has_events and surely_holds_scores(table, options, is_reference):
        clip = derive_clip_name(Path(table.source).name) if table.is_file else "clip"
        return convert_scores(table, clip, options)
    return read_event_table(table, options).annotations


def _read_file(path: FilePath, options: ReadOptions, clip: str | None = None) -> Annotations:
    """Read one table of a folder. If it names no clips, it is the clip `clip`."""
    found = read_event_table(read_table(path, options.make_schema()), options, clip).annotations
    return replace(found, clips=[clip], unnamed=True) if clip and not found.clips else found


def _read_folder(folder: FilePath, options: ReadOptions) -> list[Annotations]:
    """Read each table of a folder. An error has the problems of them all."""
    tables: list[Annotations] = []
    combined: list[Annotations] = []
    problems: list[Problem] = []
    for name, path in track_progress(list_tables(folder).items(), "Reading tables"):
        with collect_problems(problems, path):
            if name.endswith(BIRDNET_COMBINED_TABLES):
                combined.append(_read_file(path, options))
            else:
                tables.append(_read_file(path, options, derive_clip_name(name)))
    report_problems(problems, options)
    # BirdNET's combined table repeats those of the recordings. If it does not, neither is dropped.
    counts = {sum(len(table.events) for table in group) for group in (tables, combined)}
    is_repeated = tables and len(counts) == 1 and _list_clips(combined) <= _list_clips(tables)
    return tables if is_repeated else tables + combined


def _list_clips(tables: list[Annotations]) -> set[tuple[str, ...]]:
    """List the clips that the tables name, without their folders."""
    return {path_parts(clip)[-1:] for table in tables for clip in table.clips if clip}


def _find_shared_clip(tables: Iterable[Annotations]) -> str:
    """Say which two tables describe the same clip, if any do."""
    first_table: dict[tuple[str, ...], Annotations] = {}
    for table in tables:
        for clip in table.clips:
            if (earlier := first_table.setdefault(path_parts(clip), table)) is not table:
                return f"{earlier.source} and {table.source} both describe the clip {quoted(clip)}"
    return ""


def _is_named_after_clip(table: Annotations) -> bool:
    name = path_parts(derive_clip_name(table.source))[-1:]
    return table.unnamed or any(path_parts(clip)[-1:] == name for clip in table.clips[:1])


def _join_tables(source: FilePath, tables: list[Annotations], options: ReadOptions) -> Annotations:
    filled = [table for table in tables if len(table.events)]
    if filled and not any(map(_is_named_after_clip, filled)):
        # Among tables that name their clips in a column, an empty one is not a silent clip.
        tables = [table for table in tables if not (table.unnamed and "filename" in table.columns)]
    if shared := _find_shared_clip(tables):
        remedy = choose_wording(
            "compare() or OperatingPoints",
            f"{option('submissions')} or {option('operating_points')}",
        )
        raise InputError(
            f"{shared}, and two files for one clip are never added together. Remove one."
            + options.offer(f"If each table is a system or a threshold, use {remedy}.")
        )
    notices = []
    unlabelled = [table.source for table in filled if table.unlabelled]
    if 0 < len(unlabelled) < len(filled):
        if not options.chosen_classes:
            text = f"has events without a label, unlike other tables. {advise_labels(options)}"
            report_problems([Problem(name, None, f"{name} {text}") for name in unlabelled], options)
        notices.append(f"The events of {listed(unlabelled, 2)} have no labels and are left out.")
        tables = [t.select(range(len(t.clips)), []) if t.unlabelled else t for t in tables]
    unrated = [table.source for table in filled if table.confidence is None]
    if 0 < len(unrated) < len(filled) and not options.confidence:
        notices.append(f"No confidences are read, since they are missing in {listed(unrated, 2)}.")
        tables = [replace(table, confidence=None) for table in tables]
    joined = Annotations.concat(str(source), tables)
    # One table's values may expose those of another.
    check_flags(joined.unread, options)
    if "event_label" not in dict(options.columns):
        check_labels(joined, options)
    joined.notices.extend(notices)
    return joined


def read_reference(data: Any, options: ReadOptions, source: str) -> Annotations:
    """Read annotations that are taken as true."""
    found = read_annotations(data, _make_reference_options(options), source)
    return convert_to_reference(found, options)


def convert_to_reference(found: Annotations, options: ReadOptions) -> Annotations:
    """Check that annotations can be taken as true, and apply their soft labels."""
    if options.where and not len(found.events):
        conditions = " and ".join(options.where)
        raise InputError(f"No event of {found.source} has {conditions}. Correct the filter.")
    if "POS" in found.labels and {"UNK", "NEG"} & {*found.labels} and not options.chosen_classes:
        column = found.columns.get("event_label", "Q")
        raise InputError(
            f"{found.source} has the labels POS and UNK or NEG, which are not classes. Keep the "
            "POS rows."
            + options.offer(
                f"For that, pass {option(options.where_keyword, f'{column}=POS')}; or apply the "
                f"few-shot rules with {option('preset', 'dcase2024-task5')}."
            )
        )
    return apply_soft_labels(found, options)


def _make_reference_options(options: ReadOptions) -> ReadOptions:
    """Require complete confidences only if they were declared as soft labels."""
    named = dict(options.columns).get("confidence", NO_COLUMN)
    return options._replace(confidence=options.confidence or named.lower() != NO_COLUMN)


def apply_soft_labels(found: Annotations, options: ReadOptions) -> Annotations:
    """Keep a reference's rows with a confidence above one half, if those are soft labels.

    They are if the user says so, or if the table has the format of MAESTRO Real: a row for each
    second, under no header or under DCASE's. Otherwise every row counts, as in a detector's
    reviewed output.
    """
    if found.confidence is None:
        return found
    events, column = found.events, found.columns.get("confidence", "confidence")
    is_sure = found.confidence > DEFAULT_THRESHOLD
    is_by_second = (events.offset - events.onset == MICROSECONDS) & (
        events.onset % MICROSECONDS == 0
    )
    as_soft = options.advise("remove the rows up to 0.5", confidence=column)
    as_hard = options.advise("remove the column", confidence=NO_COLUMN)
    has_usual_header = all(name == role or name.isdigit() for role, name in found.columns.items())
    may_be_maestro = is_by_second.all() and not options.where
    # MAESTRO writes a long event as rows that touch.
    is_maestro = may_be_maestro and has_usual_header and np.isin(events.onset, events.offset).any()
    if _make_reference_options(options).confidence or is_maestro:
        if ((found.confidence < 0) | (found.confidence > 1)).any():
            raise InputError(
                f"{found.source}: the column {quoted(column)} has values outside 0 to 1, so they "
                f"are not soft labels. Scale them. To count every row, {as_hard}."
            )
        found = found.select_rows(is_sure)
        notice = (
            f"{found.source} has soft labels: {is_sure.sum():,} of its "
            f"{counted(len(events), 'row')} have a confidence above {DEFAULT_THRESHOLD}. "
            f"Only these rows are counted. To count every row, {as_hard}."
        )
    elif is_sure.all():
        return replace(found, confidence=None)
    elif may_be_maestro:
        raise InputError(
            f"{found.source} has a row for each second and the column {quoted(column)}. If that "
            f"holds soft labels, as in MAESTRO Real, {as_soft}. To count every row, {as_hard}."
        )
    else:
        notice = (
            f"Every row of {found.source} counts, whatever its confidence. If the column "
            f"{quoted(column)} holds soft labels, {as_soft}."
        )
    return replace(found, confidence=None, notices=[*found.notices, notice])


def _convert_targets(targets: Scores, source: str) -> Annotations:
    blocks = targets.values
    if targets.untimed:
        blocks = [np.concatenate(blocks)]
        clip, label = (blocks[0] > DEFAULT_THRESHOLD).nonzero()
        events = Events(clip, label, np.zeros_like(clip), np.zeros_like(clip))
    else:
        events = targets.tracks().detect(np.full(len(targets.classes), DEFAULT_THRESHOLD))
    notices = []
    if any(((block != 0) & (block != 1)).any() for block in blocks):
        notices.append(
            f"The targets are not all 0 or 1. Values above {DEFAULT_THRESHOLD} count as 1. If "
            "the targets are a system's scores, swap the arguments: the reference comes first."
        )
    return Annotations(
        source, targets.clips, targets.classes, events, untimed=targets.untimed, notices=notices
    )


def read_few_shot(data: Any, options: ReadOptions) -> tuple[Annotations, Annotations]:
    """Read a reference of few-shot bioacoustics: its POS events and its optional UNK events.

    Neither has labels. Each clip's scene is its subset, which is the folder of its table.
    """
    files = list_tables(data) if is_folder(data) else {"": data}
    if (loose := [name for name in files if "/" not in name]) and len(loose) < len(files):
        raise InputError(
            f"{data} has a folder per subset, but {listed(loose)} lies in none of them. Move it "
            "into the folder of its subset, or out of the reference."
        )
    tables = []
    for name, file in files.items():
        table = read_annotations(file, _make_reference_options(options), "the reference")
        scenes = table.scenes or [(clip, name.rpartition("/")[0] or "all") for clip in table.clips]
        tables.append(apply_soft_labels(replace(table, scenes=scenes), options))
    found = _join_tables(data, tables, options) if is_folder(data) else tables[0]
    marks = np.array([label.upper() for label in found.labels], str)
    if "POS" not in marks:
        raise InputError(
            f"{found.source} has no POS rows, only {listed(found.labels)}. A few-shot reference "
            "has the columns Audiofilename, Starttime, Endtime and Q."
        )

    def select(mark: str) -> Annotations:
        events = found.events.renumber(np.arange(len(found.clips)), np.where(marks == mark, 0, -1))
        return replace(found, labels=[DEFAULT_LABEL], events=events, unlabelled=True)

    return select("POS"), select("UNK")


def read_system(
    data: Any,
    options: ReadOptions,
    may_be_points: bool,
    read_files: Callable[[FilePath], Scores] = read_scores,
) -> Scores | list[Annotations]:
    """Read a system's frame scores, or its detections: one table, or one per operating point.

    Unless its type declares it, the content shows which of these `data` is.

    Args:
        may_be_points: Whether tables of a folder that describe the same clips are operating points.
        read_files: Reads a file or a folder of scores.
    """
    if hasattr(data, "keys") and not isinstance(data, Mapping | pd.DataFrame | pd.Series):
        data = dict(data)  # sed_scores_eval's lazy loader is a mapping in all but name
    if isinstance(data, OperatingPoints):
        return _read_points(data.tables, options)
    first = next(iter(data), None) if isinstance(data, Mapping | list | tuple) else None
    if isinstance(first, pd.DataFrame | float):  # the keys of a mapping may be thresholds
        raise InputError(
            "The estimate is several tables. If each is one threshold's detections, pass "
            "OperatingPoints(tables); if they are parts of one, concatenate them."
        )
    if (
        isinstance(data, Mapping)
        and isinstance(frame := data.get(first), pd.DataFrame)
        and holds_scores(read_table(frame, options.make_schema()), options)
    ):
        return read_scores(data)
    if not (isinstance(data, ScoreFiles) or is_folder(data)):
        found = _read_single(data, options, "the estimate", is_reference=False)
        return found if isinstance(found, Scores) else [found]
    if isinstance(data, ScoreFiles) or (
        not isinstance(data, EventFiles) and _has_scores(data, options)
    ):
        path = data.path if isinstance(data, ScoreFiles) else data
        return next(read_score_parts(path, math.inf, options)) if options.log else read_files(path)

    tables = _read_folder(data, options)
    has_file_names = not any(len(table.events) and table.unnamed for table in tables)
    if may_be_points and has_file_names and _find_shared_clip(tables):
        tables[0].notices.append(
            f"The tables in {data} are read as {len(tables)} operating points."
        )
        return tables
    joined = _join_tables(data, tables, options)
    # If all tables are empty, their names need not be those of clips.
    is_blank = all(table.unnamed for table in tables) and not len(joined.events)
    return [replace(joined, unnamed=is_blank)]


def _read_points(tables: Any, options: ReadOptions) -> list[Annotations]:
    if is_path(tables):
        return _read_folder(tables, options)
    items = tables.values() if isinstance(tables, Mapping) else tables
    points = [read_annotations(t, options, f"operating point {n}") for n, t in enumerate(items, 1)]
    if not points:
        raise InputError("There are no operating points. Give at least one table of detections.")
    return points


def _has_scores(folder: FilePath, options: ReadOptions) -> bool:
    """Judge a folder by its first table. If that is refused, it is so again with the others."""
    try:
        first = next(iter(list_tables(folder).values()))
        return holds_scores(read_table(first, options.make_schema()), options)
    except InputError:
        return False


def pair_paths(path: FilePath) -> list[tuple[Path, Path]]:
    """Read sed_eval's list of reference and estimate files."""

    def is_header(cells: list[str]) -> bool:
        return re.fullmatch(r"ref[^./\\]*\t[^./\\]*", "\t".join(cells), re.IGNORECASE) is not None

    table = read_table(path, Schema(is_header, lambda cells: False, lambda row: ["ref", "est"]))
    pairs: list[tuple[Path, Path]] = []
    for row, names in enumerate(zip(*map(table.texts, range(len(table.header))), strict=True)):
        from_here = [Path(name.replace("\\", "/")) for name in names]
        beside = [Path(path).parent / file for file in from_here]
        files = beside if all(map(Path.is_file, beside)) else from_here
        missing = [name for name, file in zip(names, files, strict=True) if not file.is_file()]
        if not missing and len(files) == 2:
            pairs.append((files[0], files[1]))
        elif any(names):
            table.report_row(
                row,
                f"there is no file {quoted((missing or names)[-1])}. Each row names a reference "
                "and an estimate, separated by a comma, a tab or a semicolon. Paths are relative "
                "to the list or to the working directory.",
            )
    raise_problems(table.problems)
    return pairs


def read_pairs(
    path: FilePath, ref_options: ReadOptions, est_options: ReadOptions
) -> tuple[Annotations, Annotations]:
    """Read the reference and the estimate from a list of file pairs."""
    ref_options = _make_reference_options(ref_options)
    references, estimates = [], []
    for ref_file, est_file in track_progress(pair_paths(path), "Reading pairs"):
        clip = derive_clip_name(Path(os.path.relpath(ref_file, Path(path).parent)).as_posix())
        reference = _read_file(ref_file, ref_options, clip)
        estimate = _read_file(est_file, est_options, clip)
        if len(reference.clips) == len(estimate.clips) == 1:  # the list pairs them
            estimate = estimate.with_clip_name(reference.clips[0])
        references.append(reference)
        estimates.append(estimate)
    reference = apply_soft_labels(_join_tables(path, references, ref_options), ref_options)
    return reference, _join_tables(path, estimates, est_options)
