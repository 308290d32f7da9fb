"""Tables with a column of scores per class: one for each clip, or one for all clips."""

import math
from collections.abc import Iterator, Mapping
from functools import lru_cache
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from ..core.arrays import Array
from ..core.scores import Scores
from ..errors import InputError, choose_wording, listed, option, quoted
from ..progress import track_progress
from .columns import LABEL_ROLES
from .files import table_or_text
from .folders import clip_name, folder_files
from .formats import PLAIN, format_of
from .headers import is_aside, is_index, role_of
from .layouts import TIMES
from .problems import Problem, noting, raise_for
from .reading import Reading
from .sheet import Sheet, is_time
from .table import Table
from .text import FilePath, is_folder

_TRUTH = {"true": "1", "false": "0"}  # as pandas saves boolean targets


class _Plan(NamedTuple):
    """What a header says of its columns."""

    files: int | None
    times: list[int]
    indices: list[int]
    classes: list[int]


class _Clips(NamedTuple):
    """The clips of one table. Each has a block of scores, and one of times if the table has any."""

    source: str
    classes: list[str]
    names: list[str]
    values: list[Array]
    times: list[Array]


def read_scores(source: FilePath | pd.DataFrame | Mapping[Any, pd.DataFrame]) -> Scores:
    """Scores from tables of `onset`, `offset` and a column per class.

    Args:
        source: A folder or .zip with a table per clip; a mapping from clips to DataFrames; or one
            table, as a file or a DataFrame. That may hold all clips, under `filename` or in its
            index. With file names and no times, it holds the scores of whole clips.

    Returns:
        The scores, with their classes in alphabetical order.

    >>> import pandas as pd
    >>> frames = {"file": ["a", "a", "b"], "onset": [0, 1, 0], "offset": [1, 2, 1]}
    >>> sam.read_scores(pd.DataFrame(frames).assign(dog=[0.9, 0.2, 0.4])).clips
    ['a', 'b']
    """
    if isinstance(source, pd.DataFrame):
        return scores_of(Table.of_frame(source, "the scores"), "clip")
    if isinstance(source, Mapping):
        return _joined("the scores", [_of_frame(*item) for item in source.items()])
    (scores,) = read_score_parts(source, math.inf)
    return scores


def read_score_parts(source: FilePath, values: float) -> Iterator[Scores]:
    """The scores of a file or a folder, in parts of whole tables and about so many values."""
    files = folder_files(source) if is_folder(source) else {Path(source).name: source}
    tables: list[_Clips] = []
    problems: list[Problem] = []
    size = 0
    for name, path in track_progress(files.items(), "Reading scores"):
        if size >= values and not problems:
            yield _joined(str(source), tables)
            tables, size = [], 0
        with noting(problems, path):
            tables.append(_clips_of(_file_table(path), clip_name(name)))
            size += sum(block.size for block in tables[-1].values)
    raise_for(problems)
    yield _joined(str(source), tables)


def scores_of(table: Table, lone_name: str) -> Scores:
    return _joined(table.source, [_clips_of(table, lone_name)])


def holds_scores(table: Table, reading: Reading) -> bool:
    """Whether the header and the cells show scores per class, and not events."""
    if reading.columns or reading.label_columns or not len(table):
        return False
    # A column called `event` or `label` holds the scores of a class only if it has fractions.
    labels = [index for index, role in enumerate(table.roles) if role in LABEL_ROLES]
    if not all(_has_fractions(table, index) for index in labels):
        return False
    plan = _plan(tuple(table.header))
    if len(plan.times) < 2 and (plan.times or not reading.untimed):
        return False
    numeric = [index for index in plan.classes if _is_number(table, index)]
    return (
        format_of(table.simple_header) is PLAIN
        and all(i in numeric or is_aside(table.header[i]) for i in plan.classes)
        and any(i in labels or not (table.roles[i] or is_aside(table.header[i])) for i in numeric)
    )


def surely_holds_scores(table: Table, reading: Reading, is_system: bool) -> bool:
    """As `holds_scores`, for a lone table, whose numbers might as well describe its events.

    A reference has targets of 0 and 1. A system may have any scores, but no column of whole
    numbers beside others outside 0 to 1.
    """
    if not holds_scores(table, reading):
        return False
    plan, head = _plan(tuple(table.header)), table.taking([*range(min(len(table), 200))])
    values = _values(head, [index for index in plan.classes if _is_number(head, index)], [])
    is_whole = ((values == np.floor(values)) | np.isnan(values)).all(0)
    if ((values < 0) | (values > 1)).any() and is_whole.any():
        return False
    if not is_system and ((values != 0) & (values != 1) & ~np.isnan(values)).any():
        return False
    if not plan.times:
        return True
    # Most frames are as long as the next, or end where it starts.
    onset, offset = (head.seconds(index, []) for index in plan.times)
    with np.errstate(all="ignore"):
        steps = np.minimum(np.abs(np.diff(offset - onset)), np.abs(onset[1:] - offset[:-1]))
    return bool(np.count_nonzero(steps < 0.002) >= np.count_nonzero(steps >= 0.002))


def _is_number(table: Table, index: int) -> bool:
    """Judged by the first cell that is filled."""
    filled = (cell for cell in table.columns[index] if not isinstance(cell, str) or cell.strip())
    if isinstance(cell := next(filled, None), str):
        return is_time(cell.strip()) or cell.strip().lower() in ("nan", "inf", "-inf", *_TRUTH)
    return isinstance(cell, int | float | np.number | np.bool_)


@lru_cache(maxsize=64)
def _plan(header: tuple[str, ...]) -> _Plan:
    # A class may be called `Stop` or `Start`, so the usual names and then the first ones win.
    roles = [*map(role_of, header)]
    found = {
        role: header.index(role) if role in header else roles.index(role)
        for role in ("filename", *TIMES)
        if role in roles
    }
    times = [found[role] for role in TIMES if role in found]
    indices = [index for index, name in enumerate(header) if is_index(name)]
    if len(times) == 1 and header[times[0]] not in TIMES and "duration" not in roles:
        times = []
    rest = {*range(len(header))} - {found.get("filename"), *times, *indices}
    return _Plan(found.get("filename"), times, indices, sorted(rest))


def _of_frame(clip: object, frame: Any) -> _Clips:
    source = f"the scores of clip {quoted(clip)}"
    if not isinstance(frame, pd.DataFrame):
        raise InputError(f"{source} must be a DataFrame with onset, offset and a column per class.")
    return _clips_of(Table.of_frame(frame, source), str(clip), by_key=True)


def _file_table(path: FilePath) -> Table:
    if isinstance(content := table_or_text(path), Table):
        return content
    sheet = Sheet(path, _is_header, content)
    if not sheet.header:
        events = choose_wording("as they are", f"with {option('est')}")
        raise InputError(
            f"{path} is not a table of scores, which has the header onset, offset and then one "
            f"column per class. Give tables of events {events}."
        )
    plan = _plan(tuple(sheet.header))
    return sheet.split(sheet.header, [*plan.times, *plan.classes])


def _is_header(cells: list[str]) -> bool:
    roles = {*map(role_of, cells)}
    is_wide = len(cells) > 2 or cells[:1] == ["filename"]
    if roles >= {"event_label", "confidence"}:  # a detector's events
        return False
    return roles >= {*TIMES} or (is_wide and (role_of(cells[0]) == "filename" or not cells[0]))


def _plan_of(table: Table) -> _Plan:
    """The header's plan, checked against the cells: a class may be called `Audio`."""
    files, times, indices, classes = _plan(tuple(table.header))
    if files is not None and table.header[files] != "filename" and _has_fractions(table, files):
        classes = [*classes, files]
        files = None
    if files is None:
        files = next((index for index in indices if table.content(index) == "words"), None)
    if len(times) == 1 or (not times and files is None):
        for role in TIMES:
            table.require(role)
    if not isinstance(table.columns, np.ndarray):
        classes = [index for index in classes if not table.is_remark(index)]
    if not classes or not len(table):
        raise InputError(
            f"{table.source} has no scores. It needs a column per class and a row per frame."
        )
    return _Plan(files, times, indices, sorted(classes, key=table.header.__getitem__))


def _clips_of(table: Table, lone_name: str, by_key: bool = False) -> _Clips:
    """With `by_key`, the table is the clip `lone_name` whatever its cells say."""
    plan, problems = _plan_of(table), list(table.problems)
    classes = [table.header[index] for index in plan.classes]
    values = _values(table, plan.classes, problems)
    times: Array = np.empty((len(table), len(plan.times)))
    for position, index in enumerate(plan.times):
        times[:, position] = table.seconds(index, problems)
    codes, names = np.zeros(len(table), np.int64), [lone_name]
    if plan.files is not None and not by_key and table.names(plan.files).names:
        codes, names = table.clips(plan.files)

    if np.isnan(times).any() or np.isnan(values.min()) or codes.min() < 0:
        gaps: Array = np.isnan(values)
        filled = np.asarray(~(np.isnan(times).all(1) & gaps.all(1)))
        if not plan.times:
            filled |= codes >= 0
        origin = table.origin
        problems += origin.problems(filled & np.isnan(times).any(1), "a time is missing.")
        problems += origin.problems(filled & (codes < 0), "the file name is missing.")
        for row in np.flatnonzero(filled & gaps.any(1)).tolist():
            where = f"{quoted(classes[gaps[row].argmax()])} in clip {quoted(names[codes[row]])}"
            text = f"the score of class {where} is NaN or missing. Check the model's output."
            problems.append(origin.problem(row, text))
        times, values, codes = times[filled], values[filled], codes[filled]
    raise_for(problems)

    if not plan.times:
        return _Clips(table.source, classes, [names[code] for code in codes], [values], [])
    if len(names) == 1:
        return _Clips(table.source, classes, names, [values], [times])
    order = np.lexsort((times[:, 0], codes))
    edges = np.bincount(codes, minlength=len(names)).cumsum()[:-1]
    blocks = np.split(values[order], edges), np.split(times[order], edges)
    return _Clips(table.source, classes, names, *blocks)


def _has_fractions(table: Table, index: int) -> bool:
    return _is_number(table, index) and table.content(index) == "fractions"


def _values(table: Table, columns: list[int], problems: list[Problem]) -> Array:
    """Rows x classes. Floats keep their precision, since a threshold may tie with them."""
    if isinstance(table.columns, np.ndarray):
        return table.columns[columns].T

    def converted(index: int) -> Array:
        cells = table.columns[index]
        if len(cells) and isinstance(cells[0], str) and cells[0].lower() in _TRUTH:
            digits = [_TRUTH.get(text.lower(), text) for text in table.texts(index)]
            return table.with_column(index, digits).numbers(index, problems)
        is_float = isinstance(cells, np.ndarray) and cells.dtype.kind == "f"
        return np.asarray(cells) if is_float else table.numbers(index, problems)

    return np.array([converted(index) for index in columns]).T


def _joined(source: str, tables: list[_Clips]) -> Scores:
    for table in tables[1:]:
        if table.classes != tables[0].classes or bool(table.times) != bool(tables[0].times):
            differing = sorted({*table.classes} ^ {*tables[0].classes}) or table.classes
            raise InputError(
                f"{table.source} and {tables[0].source} differ in the classes {listed(differing)}. "
                "Every clip needs the same columns."
            )
    clips = [name for table in tables for name in table.names]
    values = [block for table in tables for block in table.values]
    times = [block for table in tables for block in table.times]
    classes = tables[0].classes if tables else None
    try:
        if values and not times:
            scores = Scores(np.concatenate(values), clips, classes)
        else:
            scores = Scores(values, clips, classes, timestamps=_shared(times))
    except InputError as error:
        raise InputError(f"{source}: {error}") from None
    scores.source = source
    return scores


def _shared(times: list[Array]) -> Array | list[Array]:
    """The edges of the frames, if all clips have the same and there is no gap between them."""
    if not times or not len(first := times[0]) or (first[1:, 0] != first[:-1, 1]).any():
        return times
    if not all(np.array_equal(first, other) for other in times):
        return times
    return np.append(first[:, 0], first[-1, 1])
