"""Tables with a column of scores for each class: one table for each clip, or one for all clips."""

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
from .columns import GROUP, PLAIN, ReadOptions, is_detail, recognize_format
from .events import report_problems
from .folders import FilePath, derive_clip_name, is_folder, list_tables
from .parsing import read_table
from .table import LABEL_ROLES, Problem, Table, collect_problems, find_role, is_index

_NO_OPTIONS = ReadOptions()
_SAMPLE_ROWS = 200


class _ScoreColumns(NamedTuple):
    clips: int | None
    times: list[int]
    classes: list[int]


class _ScoreTable(NamedTuple):
    """The clips of one table. Each has a block of scores, and one of times if there are any."""

    source: str
    classes: list[str]
    clips: list[str]
    values: list[Array]
    times: list[Array]
    columns: dict[str, str]


def read_scores(source: FilePath | pd.DataFrame | Mapping[Any, pd.DataFrame]) -> Scores:
    """Read scores from tables of `onset`, `offset` and a column for each class.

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
        return convert_scores(read_table(source, _NO_OPTIONS.make_schema(), "the scores"), "clip")
    if isinstance(source, Mapping):
        return _join_tables("the scores", [_read_frame(*item) for item in source.items()])
    (scores,) = read_score_parts(source, math.inf)
    return scores


def read_score_parts(
    source: FilePath, values: float, options: ReadOptions = _NO_OPTIONS
) -> Iterator[Scores]:
    """Read a file or a folder in parts, each of whole tables and about this many values."""
    files = list_tables(source) if is_folder(source) else {Path(source).name: source}
    tables: list[_ScoreTable] = []
    problems: list[Problem] = []
    size = 0
    for name, path in track_progress(files.items(), "Reading scores"):
        if size >= values and not problems:
            yield _join_tables(str(source), tables)
            tables, size = [], 0
        with collect_problems(problems, path):
            table = read_table(path, _NO_OPTIONS.make_schema())
            tables.append(_split_clips(table, derive_clip_name(name)))
            problems += table.problems
            size += sum(block.size for block in tables[-1].values)
    report_problems(problems, options if tables else _NO_OPTIONS)
    yield _join_tables(str(source), tables)


def _read_frame(clip: object, frame: Any) -> _ScoreTable:
    source = f"the scores of clip {quoted(clip)}"
    if not isinstance(frame, pd.DataFrame):
        raise InputError(f"{source} must be a DataFrame with onset, offset and a column per class.")
    table = read_table(frame, _NO_OPTIONS.make_schema(), source)
    scores = _split_clips(table, str(clip), is_one_clip=True)
    report_problems(table.problems, _NO_OPTIONS)
    return scores


def convert_scores(table: Table, clip: str, options: ReadOptions = _NO_OPTIONS) -> Scores:
    """Convert one table. If it has no file names, it is the clip `clip`."""
    scores = _split_clips(table, clip)
    report_problems(table.problems, options)
    return _join_tables(table.source, [scores])


def holds_scores(table: Table, options: ReadOptions) -> bool:
    """Tell whether the header and the first cells show scores for each class, and not events."""
    if options.columns or options.label_columns or options.where or not len(table):
        return False
    # A column called `event` or `label` holds the scores of a class only if it has fractions.
    labels = [index for index, role in enumerate(table.roles) if role in LABEL_ROLES]
    if not (table.has_header and all(_has_fractions(table, index) for index in labels)):
        return False
    _, times, classes = _find_columns(*table.header)
    if len(times) < 2 and (times or not options.untimed):
        return False
    others = [
        i
        for i in classes
        if not is_detail(table.header[i]) and not GROUP.fullmatch(table.simple_header[i])
    ]
    return (
        recognize_format(*table.simple_header) is PLAIN
        and not any(map(table.is_remark, others))
        and any(index in labels or not table.roles[index] for index in others)
    )


def surely_holds_scores(table: Table, options: ReadOptions, is_reference: bool) -> bool:
    """Test a single table as `holds_scores` does. Its numbers might also describe its events.

    A reference has targets of 0 and 1. A system may have any scores, but no column of whole
    numbers beside others outside 0 to 1. Most frames must start by the end of the one before.
    """
    if not holds_scores(table, options):
        return False
    _, times, classes = _find_columns(*table.header)
    head = table.select([*range(min(len(table), _SAMPLE_ROWS))])
    values = np.array([head.parse_numbers(index) for index in classes])
    values = np.nan_to_num(values[~np.isnan(values).all(1)])
    is_whole = (values == np.floor(values)).all(1)
    if not len(values) or (is_whole.any() and (values.min() < 0 or values.max() > 1)):
        return False
    if is_reference and not is_whole.all():
        return False
    if not times:
        return True
    onset, offset = map(head.parse_seconds, times)
    with np.errstate(all="ignore"):
        touches = np.abs(onset[1:] - offset[:-1]) < 0.002
        keeps_length = np.abs(np.diff(offset - onset)) < 0.002
        # A detector's windows are equally long too, but with one column they have gaps.
        is_frame = touches | (keeps_length & ((onset[1:] < offset[:-1]) | (len(values) > 1)))
    return bool(2 * is_frame.sum() >= np.isfinite(onset[1:] + offset[:-1]).sum())


def _has_fractions(table: Table, index: int) -> bool:
    first = table.columns[index][0]
    return (
        not (isinstance(first, str) and first[:1].isalpha())
        and table.classify(index) == "fractions"
    )


@lru_cache(maxsize=64)
def _find_columns(*header: str) -> _ScoreColumns:
    # A class may be called `Stop` or `Start`, so the usual names and then the first ones win.
    roles = [*map(find_role, header)]
    found = {
        role: header.index(role) if role in header else roles.index(role)
        for role in ("filename", "onset", "offset")
        if role in roles
    }
    clips, times = found.pop("filename", None), [*found.values()]
    if len(times) == 1 and header[times[0]] not in found and "duration" not in roles:
        times = []
    classes = [
        i for i, name in enumerate(header) if i not in (clips, *times) and not is_index(name)
    ]
    return _ScoreColumns(clips, times, sorted(classes, key=header.__getitem__))


def _check_columns(table: Table) -> _ScoreColumns:
    """Find the columns by their headers, and correct that by their cells."""
    header = table.header
    if not table.has_header or {"event_label", "confidence"} <= {*table.roles}:
        raise InputError(
            f"{table.source} is not a table of scores, which has the header onset, offset and "
            "then one column for each class. Give tables of events "
            f"{choose_wording('as they are', 'with ' + option('est'))}."
        )
    clips, times, classes = _find_columns(*header)
    if (
        clips is not None
        and header[clips] != "filename"
        and len(table)
        and _has_fractions(table, clips)
    ):
        classes = sorted([*classes, clips], key=header.__getitem__)  # a class called `Audio`
        clips = None
    if not isinstance(table.columns, np.ndarray):
        classes = [index for index in classes if not table.is_remark(index)]
        if clips is None:
            indices = (index for index, name in enumerate(header) if is_index(name))
            clips = next((index for index in indices if table.classify(index) == "words"), None)
    if len(times) == 1 or (not times and clips is None):
        table.require("onset")
        table.require("offset")
    if not classes or not len(table):
        raise InputError(
            f"{table.source} has no scores. It needs a column per class and a row per frame."
        )
    return _ScoreColumns(clips, times, classes)


def _split_clips(table: Table, clip: str, is_one_clip: bool = False) -> _ScoreTable:
    """Split a table into its clips. Bad rows are added to its problems and left out."""
    columns = _check_columns(table)
    classes = [table.header[index] for index in columns.classes]
    if isinstance(table.columns, np.ndarray):
        values = table.columns[columns.classes].T
    else:
        values = np.array([_read_class(table, index) for index in columns.classes]).T
    times = np.array([*map(table.seconds, columns.times)]).reshape(-1, len(table)).T
    headers = dict(
        zip(("onset", "offset"), map(table.header.__getitem__, columns.times), strict=False)
    )
    codes, clips = np.zeros(len(table), np.int64), [clip]
    if columns.clips is not None and not is_one_clip and table.names(columns.clips).names:
        codes, clips = table.check_names(columns.clips)
        headers["filename"] = table.header[columns.clips]

    if np.isnan(times).any() or np.isnan(values.min()) or codes.min() < 0:
        is_gap, lacks_time = np.isnan(values), np.isnan(times)
        is_blank = lacks_time.all(1) & is_gap.all(1) & (bool(columns.times) | (codes < 0))
        table.is_wanted = ~is_blank
        table.report(lacks_time.any(1), "a time is missing.")
        table.report(codes < 0, "the file name is missing.")
        for row in np.flatnonzero(is_gap.any(1)).tolist():
            table.report_row(
                row,
                f"the score of class {quoted(classes[is_gap[row].argmax()])} in clip "
                f"{quoted(clips[codes[row]])} is NaN or missing. Check the model's output.",
            )
        is_good = ~(lacks_time.any(1) | is_gap.any(1) | (codes < 0))
        times, values, codes = times[is_good], values[is_good], codes[is_good]

    if not columns.times:
        return _ScoreTable(table.source, classes, [clips[c] for c in codes], [values], [], headers)
    if len(clips) == 1:
        return _ScoreTable(table.source, classes, clips, [values], [times], headers)
    order = np.lexsort((times[:, 0], codes))
    edges = np.bincount(codes, minlength=len(clips)).cumsum()[:-1]
    blocks = np.split(values[order], edges), np.split(times[order], edges)
    return _ScoreTable(table.source, classes, clips, *blocks, headers)


def _read_class(table: Table, index: int) -> Array:
    """Read a column of scores. Floats keep their precision, since a threshold may tie with them."""
    cells = table.columns[index]
    return (
        cells if isinstance(cells, np.ndarray) and cells.dtype.kind == "f" else table.numbers(index)
    )


def _join_tables(source: str, tables: list[_ScoreTable]) -> Scores:
    if not tables:
        raise InputError(f"{source} must have at least one clip.")
    first = tables[0]
    for table in tables:
        if table.classes != first.classes or bool(table.times) != bool(first.times):
            differing = sorted({*table.classes} ^ {*first.classes}) or table.classes
            raise InputError(
                f"{table.source} and {first.source} differ in the classes {listed(differing)}. "
                "Every clip needs the same columns."
            )
    clips = [clip for table in tables for clip in table.clips]
    values = [block for table in tables for block in table.values]
    times = [block for table in tables for block in table.times]
    try:
        if times:
            scores = Scores(values, clips, first.classes, timestamps=_share_edges(times))
        else:
            scores = Scores(np.concatenate(values), clips, first.classes)
    except InputError as error:
        raise InputError(f"{source}: {error}") from None
    scores.source, scores.columns = source, first.columns
    return scores


def _share_edges(times: list[Array]) -> Array | list[Array]:
    """Return one array of frame edges if all clips have the same frames, without gaps."""
    first = times[0]
    is_gapless = len(first) and (first[1:, 0] == first[:-1, 1]).all()
    if is_gapless and all(np.array_equal(first, other) for other in times):
        return np.append(first[:, 0], first[-1, 1])
    return times
