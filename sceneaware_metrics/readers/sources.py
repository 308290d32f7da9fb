"""Whatever a user passes as a reference or a system, handed to the reader for its kind."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from ..core.annotations import Annotations
from ..core.events import Events
from ..core.scores import Scores
from ..core.tracks import DEFAULT_THRESHOLD
from ..errors import InputError, counted
from . import files, objects
from .annotations import Reading, annotations_of
from .columns import NO_COLUMN, as_scores
from .scores import holds_scores, read_scores, scores_of, surely_holds_scores
from .table import Table
from .text import FilePath, is_folder, is_path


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
    """A folder of `onset offset class...` tables, or one table, read when its turn comes."""

    path: FilePath


def read_annotations(data: Any, reading: Reading, source: str) -> Annotations:
    if is_folder(data):
        return files.as_one(data, files.read_folder_files(data, reading), reading)
    found = _read_one(data, reading, source)
    return _of_targets(found, source) if isinstance(found, Scores) else found


def _read_one(
    data: Any, reading: Reading, source: str, is_system: bool = False
) -> Annotations | Scores:
    """Anything but a folder. A table shows by its cells whether it holds events or scores."""
    if isinstance(data, Annotations | Scores):
        return data
    if _is_numeric_array(data):
        if reading.untimed and data.ndim == 2:  # clips x classes need no frame rate
            return Scores(data)
        raise InputError(
            f"{source} is an array, which does not say its frame rate. Wrap frame scores or "
            "targets as Scores(array, clips=..., classes=..., hop=...)."
        )
    # Unknown keys are a slip, unless they may be named columns or the classes of whole clips.
    content = None if reading.columns or reading.untimed else objects.EVENT_ROLES
    if is_path(data):
        table = files.read_table(data, reading)
    elif isinstance(data, Mapping) and not objects.is_columns(data):
        table = objects.table_of_clips(data, source, content)
    else:
        table = objects.table_of(data, source, content)
    if surely_holds_scores(table, reading, is_system):
        return scores_of(table, files.clip_name(Path(data).name) if is_path(data) else "clip")
    if is_path(data):
        return files.annotations_of_file(table, reading)
    found = annotations_of(table, reading)
    return found if table.header else replace(found, clips=[])


def read_reference(data: Any, reading: Reading, source: str) -> Annotations:
    """Annotations that are taken as true. Of soft labels, those above one half are."""
    found = read_annotations(data, reading._replace(confidence=True), source)
    if found.confidence is None:
        return found
    if ((found.confidence < 0) | (found.confidence > 1)).any():
        raise InputError(
            f"{found.source} has a confidence or score column with values outside 0 to 1, so they "
            "are no soft labels. Scale them, or count every row with "
            f"{reading.naming({'confidence': NO_COLUMN})}."
        )
    sure = found.confidence > DEFAULT_THRESHOLD
    notice = (
        f"{found.source} has soft labels: {np.count_nonzero(sure):,} of its "
        f"{counted(len(sure), 'row')} have a confidence above {DEFAULT_THRESHOLD} and count."
    )
    return replace(found.select_rows(sure), confidence=None, notices=[*found.notices, notice])


def read_system(
    data: Any,
    reading: Reading,
    may_be_points: bool,
    read_files: Callable[[FilePath], Scores] = read_scores,
) -> Scores | list[Annotations]:
    """A system's frame scores, or its one table of detections, or one per operating point.

    A folder or a mapping shows by its content which kind it holds. With `may_be_points`, a folder
    whose tables describe the same clips is a set of operating points. `read_files` reads a folder
    of scores.
    """
    if isinstance(data, Scores):
        return data
    if isinstance(data, ScoreFiles):
        return read_files(data.path)
    if isinstance(data, OperatingPoints):
        return _read_points(data.tables, reading)
    if hasattr(data, "keys") and not isinstance(data, Mapping | pd.DataFrame | pd.Series):
        data = dict(data)  # sed_scores_eval's lazy loader is a mapping in all but name
    if isinstance(data, Mapping):
        first = next(iter(data.values()), None)
        if isinstance(first, pd.DataFrame) and holds_scores(Table.of_frame(first, ""), reading):
            return read_scores(data)
    if _are_tables(data):
        raise InputError(
            "The estimate is several tables. If each is one threshold's detections, pass "
            "OperatingPoints(tables); if they are parts of one, concatenate them."
        )
    if not is_folder(data):
        found = _read_one(data, reading, "the estimate", is_system=True)
        return found if isinstance(found, Scores) else [found]
    if _has_scores(files.folder_files(data), reading):
        return read_files(data)
    parts = files.read_folder_files(data, reading)
    if (
        may_be_points
        and not any(len(p.events) and p.unnamed for p in parts)
        and files.shared_clip(parts)
    ):
        first, *others = _read_points(data, reading)
        notice = f"The tables in {data} are read as {len(others) + 1} operating points."
        return [replace(first, notices=[*first.notices, notice]), *others]
    return [files.as_one(data, parts, reading)]


def _read_points(tables: Any, reading: Reading) -> list[Annotations]:
    if is_path(tables):
        paths = files.folder_files(tables)
        if _has_scores(paths, reading):
            raise InputError(f"{tables} holds frame scores, not detections. Give it {as_scores()}.")
        return [files.read_file(path, reading) for path in paths.values()]
    items = tables.values() if isinstance(tables, Mapping) else tables
    points = [read_annotations(t, reading, f"operating point {n}") for n, t in enumerate(items, 1)]
    if not points:
        raise InputError("There are no operating points. Give at least one table of detections.")
    return points


def _are_tables(data: Any) -> bool:
    if isinstance(data, Mapping):
        return isinstance(next(iter(data), None), float)
    return isinstance(data, list | tuple) and isinstance(next(iter(data), None), pd.DataFrame)


def _has_scores(paths: Mapping[str, FilePath], reading: Reading) -> bool:
    """Judged by a folder's first table. If that is refused, it is so again with the others."""
    try:
        return holds_scores(files.read_table(next(iter(paths.values())), reading), reading)
    except InputError:
        return False


def _is_numeric_array(data: Any) -> bool:
    if isinstance(data, np.ndarray):
        return data.dtype.kind in "biuf"
    return hasattr(type(data), "detach")


def _of_targets(targets: Scores, source: str) -> Annotations:
    blocks = targets.values
    if targets.untimed:
        blocks = [np.concatenate(blocks)]
        clip, label = np.divmod(np.flatnonzero(blocks[0] > DEFAULT_THRESHOLD), len(targets.classes))
        events = Events(clip, label, np.zeros_like(clip), np.zeros_like(clip))
    else:
        events = targets.tracks().detect(np.full(len(targets.classes), DEFAULT_THRESHOLD))
    notices = []
    if any(((block != 0) & (block != 1)).any() for block in blocks):
        notices.append(
            f"The targets are not all 0 or 1; those above {DEFAULT_THRESHOLD} count. If they "
            "are a system's scores, swap the arguments: the reference comes first."
        )
    return Annotations(
        source, targets.clips, targets.classes, events, untimed=targets.untimed, notices=notices
    )
