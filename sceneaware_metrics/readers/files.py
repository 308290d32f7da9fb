"""Events from a file, a folder with one file per clip, or sed_eval's list of file pairs."""

import os
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

from ..core.annotations import Annotations
from ..core.events import Events
from ..core.names import path_parts
from ..errors import InputError, choose_wording, listed, option, quoted
from ..progress import track_progress
from .annotations import Reading, annotations_of, without_label
from .binary import parquet_frame
from .folders import clip_name, folder_files, is_combined_table, is_data
from .json_events import json_table
from .label_cells import check_labels
from .layouts import check_silent_clips, text_table
from .problems import Problem, noting, raise_for
from .sheet import Sheet
from .table import Table
from .text import FilePath, ending, is_json, read_bytes, read_text

__all__ = ["clip_name", "folder_files", "is_data", "pair_paths", "read_file", "read_pairs"]


def table_or_text(path: FilePath, text: str | None = None) -> Table | str:
    """The table in a file that has columns of its own, or else the text to split into them."""
    if ending(path) == ".parquet":
        return Table.of_frame(parquet_frame(read_bytes(path), path), str(path))
    text = read_text(path) if text is None else text
    return json_table(text, str(path)) if is_json(text) else text


def read_table(path: FilePath, reading: Reading, text: str | None = None) -> Table:
    content = table_or_text(path, text)
    return content if isinstance(content, Table) else text_table(path, content, reading)


def read_file(
    path: FilePath, reading: Reading, clip: str | None = None, text: str | None = None
) -> Annotations:
    """One table. Without a file name column it is the clip `clip`, or is named by its file."""
    return annotations_of_file(read_table(path, reading, text), reading, clip)


def annotations_of_file(table: Table, reading: Reading, clip: str | None = None) -> Annotations:
    found = annotations_of(table, reading, clip or clip_name(Path(table.source).name))
    if not table.header:
        found = replace(found, clips=[])
    if table.origin.lines is not None:
        check_silent_clips(found, clip)
    return replace(found, clips=[clip], unnamed=True) if clip and not found.clips else found


def read_folder_files(folder: FilePath, reading: Reading) -> list[Annotations]:
    """Each table of a folder. A refusal has the problems of them all."""
    parts: list[Annotations] = []
    combined: list[Annotations] = []
    problems: list[Problem] = []
    for name, path in track_progress(folder_files(folder).items(), "Reading tables"):
        with noting(problems, path):
            if is_combined_table(name):
                combined.append(read_file(path, reading))
            else:
                parts.append(read_file(path, reading, clip_name(name)))
    raise_for(problems)
    # BirdNET's combined table repeats those of the recordings. If it does not, neither is dropped.
    counts = [sum(len(part.events) for part in tables) for tables in (parts, combined)]
    return parts if parts and counts[0] == counts[1] else parts + combined


def shared_clip(parts: Iterable[Annotations]) -> tuple[str, str, str] | None:
    """A clip that two of the files describe, and those two."""
    sources: dict[tuple[str, ...], Annotations] = {}
    for part in parts:
        for clip in part.clips:
            if (earlier := sources.setdefault(path_parts(clip), part)) is not part:
                return clip, earlier.source, part.source
    return None


def as_one(source: FilePath, parts: list[Annotations], reading: Reading) -> Annotations:
    if shared := shared_clip(parts):
        clip, first, second = shared
        apart = choose_wording(
            "compare() or OperatingPoints",
            f"{option('submissions')} or {option('operating_points')}",
        )
        raise InputError(
            f"{first} and {second} both describe the clip {quoted(clip)}, and two files for one "
            "clip are never added together. Remove one; or, if each table is a system or a "
            f"threshold of its own, use {apart}."
        )
    notices = []
    eventful = [part for part in parts if len(part.events)]
    bare = [part.source for part in eventful if part.unlabelled]
    if 0 < len(bare) < len(eventful):
        if not reading.chosen_classes:
            text = f"has events without a label, unlike other tables. {without_label()}"
            raise_for(Problem(name, None, f"{name} {text}") for name in bare)
        notices.append(f"The events of {listed(bare, 2)} have no labels and are left out.")
        parts = [_silenced(part) if part.unlabelled else part for part in parts]
    unrated = [part.source for part in parts if part.confidence is None and len(part.events)]
    if unrated and not reading.confidence and any(p.confidence is not None for p in eventful):
        notices.append(f"No confidences are read, since they are missing in {listed(unrated, 2)}.")
        parts = [replace(part, confidence=None) for part in parts]
    joined = Annotations.concat(str(source), parts)
    if "event_label" not in dict(reading.columns):
        check_labels(joined, reading, "NAME")  # one table's labels may expose those of another
    return replace(joined, notices=joined.notices + notices)


def _silenced(part: Annotations) -> Annotations:
    nothing = Events.concat([])
    return replace(part, labels=[], events=nothing, confidence=None, unlabelled=False)


def pair_paths(path: FilePath) -> list[tuple[Path, Path]]:
    """The rows of a list of reference and estimate files, which lie beside it or from here."""
    table = Sheet(path, ()).table(["reference", "estimate"])
    pairs: list[tuple[Path, Path]] = []
    for row, names in enumerate(zip(table.texts(0), table.texts(1), strict=True)):
        if not any(names):
            continue
        from_here = [Path(name.replace("\\", "/")) for name in names]
        beside = [Path(path).parent / file for file in from_here]
        files = beside if all(file.is_file() for file in beside) else from_here
        if missing := [name for name, file in zip(names, files, strict=True) if not file.is_file()]:
            if not pairs and names[0].lower().startswith("ref") and "." not in names[0]:
                continue  # a header
            raise InputError(
                f"{table.origin.of(row)}: there is no file {quoted(missing[-1])}. Each row names a "
                "reference and an estimate, separated by a comma, a tab or a semicolon, and "
                "relative to the list or to the working directory."
            )
        pairs.append((files[0], files[1]))
    return pairs


def read_pairs(
    path: FilePath, reading: Reading, estimate_reading: Reading | None = None
) -> tuple[Annotations, Annotations]:
    """The reference and the estimate of a list of file pairs. `reading` may serve for both."""
    readings = reading._replace(confidence=True), estimate_reading or reading
    references, estimates = [], []
    for files in track_progress(pair_paths(path), "Reading pairs"):
        own_name = clip_name(Path(os.path.relpath(files[0], Path(path).parent)).as_posix())
        reference = read_file(files[0], readings[0], own_name)
        estimate = read_file(files[1], readings[1], own_name)
        if len(reference.clips) == len(estimate.clips) == 1:  # the list pairs them
            estimate = estimate.with_clip_name(reference.clips[0])
        references.append(reference)
        estimates.append(estimate)
    return as_one(path, references, readings[0]), as_one(path, estimates, readings[1])
