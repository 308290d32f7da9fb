"""The output formats by name, and those that programs read: JSON and CSV, with unrounded values."""

from __future__ import annotations

import csv
import json
import math
from collections.abc import Callable, Iterable, Iterator, Mapping
from itertools import repeat
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from ..core.arrays import Array
from ..core.measures import AVERAGES, COUNTS, PSDS_VALUES
from ..core.names import index_names
from ..errors import SettingError, listed
from ..scoring.evaluation import Signature, joint_system_fields
from .markup import Section, to_latex, to_markdown, to_page, to_text
from .titles import format_counting_criterion

if TYPE_CHECKING:
    from ..scoring.rules import Rules
    from .leaderboard import Leaderboard, Ranking
    from .result import Result

FORMAT_VERSION = 1
CSV_FORMATS = ("csv", "long-csv")
FORMATS = ("text", "json", *CSV_FORMATS, "markdown", "latex", "html")
RANK_COLUMNS = ("rank", "f_rank", "hm_rank", "rank_low", "rank_high")
RANKING_COLUMNS = [
    "preset", "rank", "system", "rank_by", "value", "low", "high", "p_value",
    "f_score", "hm", "iou", "f_rank", "hm_rank", "rank_low", "rank_high", "runs", "std",
]  # fmt: skip
DIFFERENCE_COLUMNS = [
    "preset",
    "system",
    "against",
    "class",
    "difference",
    "low",
    "high",
    "p_value",
]
_LONG_COLUMNS = [*RANKING_COLUMNS, "average", "signature", "counted_by"]
"""The columns that a long table always has. `average` and `counted_by` describe F, HM and IoU."""
_WIDE_COLUMNS = (
    "std",
    "rank",
    "low",
    "high",
    "p_value",
    "rank_low",
    "rank_high",
    "rank_by",
    "signature",
)
"""The columns that a wide table always has for each preset, after the values."""
_WHOLE_NUMBERS = (*COUNTS, *RANK_COLUMNS, "runs", "events")
_INDENTED_LEVELS = 4
_FORMULA_STARTS = tuple("=+-@\t\r")
_encode_json = json.JSONEncoder(allow_nan=False, check_circular=False).encode
_RAVEN_HIGH_HERTZ = 8000
"""Raven needs a frequency range, which errors lack. This one suits rates from 16 kHz upwards."""

Record = dict[str, Any]


def render_sections(sections: Iterable[Section], format: str, bold: Callable[[str], str]) -> str:
    """Write sections in one of the formats that people read. `bold` styles text in a terminal."""
    if format not in FORMATS:
        raise SettingError(f"The format must be one of {listed(FORMATS)}.")
    if format == "text":
        return to_text(sections, bold)
    return {"markdown": to_markdown, "latex": to_latex, "html": to_page}[format](sections)


def to_json(content: Record) -> str:
    """Write JSON with one line per class or scene. The `indent` of `json.dumps` is far slower."""
    return "".join(stream_json(content))


def stream_json(value: Any, level: int = 0) -> Iterator[str]:
    """Yield JSON piece by piece. An iterator of (key, item) stands for a dict too large to hold."""
    if level == _INDENTED_LEVELS or not isinstance(value, dict | list | Iterator) or not value:
        yield _encode_json(value)
        return
    if isinstance(value, list):
        brackets, entries = "[]", (("", item) for item in value)
    else:
        pairs = value.items() if isinstance(value, dict) else value
        brackets, entries = "{}", ((f"{_encode_json(str(key))}: ", item) for key, item in pairs)
    new_line, separator = "\n" + " " * level, brackets[0]
    for key, item in entries:
        yield f"{separator}{new_line} {key}"
        yield from stream_json(item, level + 1)
        separator = ","
    yield new_line + brackets[1] + ("" if level else "\n")


def to_csv(frame: pd.DataFrame, **dialect: Any) -> str:
    """Write CSV. Text that starts like a spreadsheet formula gets an apostrophe, and stays text."""
    columns = {}
    for index, (name, column) in enumerate(frame.reset_index(drop=True).items()):
        if name in COUNTS and (column.dropna() % 1 == 0).all():
            column = column.astype("Int64")
        elif column.dtype.kind == "O":
            column = column.astype(object)
            is_formula = column.isin([cell for cell in column.unique() if _quote(cell) is not cell])
            column[is_formula] = "'" + column[is_formula]
        columns[index] = column
    header = [*map(_quote, frame.columns)]
    text: str = pd.DataFrame(columns).to_csv(
        index=False, header=header, lineterminator="\n", **dialect
    )
    return text


def to_selection_table(errors: pd.DataFrame, find_file: Callable[[str], object]) -> str:
    """Write errors as a Raven selection table. `find_file` returns a clip's audio file, or None.

    Raven opens the files itself if a table has `Begin Path` and `File Offset (s)`. An error without
    times is a point at the start of its file.
    """
    paths = {clip: str(find_file(clip) or clip) for clip in errors["clip"].unique()}
    onset = errors["onset"].fillna(0)
    table = pd.DataFrame(
        {
            "Selection": range(1, len(errors) + 1),
            "View": "Spectrogram 1",
            "Channel": 1,
            "Begin Time (s)": onset,
            "End Time (s)": errors["offset"].fillna(0),
            "Low Freq (Hz)": 0,
            "High Freq (Hz)": _RAVEN_HIGH_HERTZ,
            "Begin Path": errors["clip"].map(paths),
            "File Offset (s)": onset,
            "Annotation": errors["class"],
        }
    ).join(errors.drop(columns=["clip", "class", "onset", "offset"]).rename(columns=str.capitalize))
    if "Score" in table:  # Raven shows every digit.
        table["Score"] = [float(f"{score:.6g}") for score in table["Score"]]
    # Raven knows no quoting, so a name cannot keep a tab or a line break.
    table = table.replace(r"[\t\r\n]", " ", regex=True)
    return to_csv(table, sep="\t", quoting=csv.QUOTE_NONE, quotechar=None)


def _quote(cell: Any) -> Any:
    return f"'{cell}" if isinstance(cell, str) and cell.startswith(_FORMULA_STARTS) else cell


def leaderboard_to_dict(
    board: Leaderboard, against: str | None, is_streamed: bool = False
) -> Record:
    """Convert a leaderboard to the content of its JSON."""
    return {
        "format_version": FORMAT_VERSION,
        "results": [result_to_dict(result, is_streamed) for result in board.results],
        "ranking": [row for ranking in board.rankings for row in to_records(ranking.table)],
        "differences": None if against is None else to_records(board.differences(against)),
        "failures": [failure._asdict() for failure in board.failures],
    }


def result_to_dict(result: Result, is_streamed: bool = False) -> Record:
    """Convert a result to its entry in the JSON. If it `is_streamed`, that is for `stream_json`."""
    cells = _stream_cells(result)
    return {
        "system": result.system,
        "run": result.run,
        "preset": result.preset.name,
        "modified": result.rules.modification,
        "signature": result.signature,
        **_to_record({"value": result.value, "f_without_severe": result.f_without_severe}),
        **{name: _to_record(getattr(result, name)) for name in AVERAGES},
        "by_class": to_records_by_index(result.by_class),
        "by_scene": to_records_by_index(result.by_scene),
        "by": {column: to_records_by_index(result.by(column)) for column in result.rules.by},
        "by_scene_class": cells if is_streamed and result.reference.scenes else dict(cells),
        "conflicts": to_records(result.conflicts),
        "causes": to_records_by_index(result.causes) if result.is_diagnosed else None,
        "notices": list(result.notices),
        "columns": result.evaluation.columns,
        **_to_record({name: result[name] for name in PSDS_VALUES}),
        "psd_roc": None if result.psd_roc is None else to_records(result.psd_roc),
        "thresholds": result.thresholds and dict(result.thresholds),
        "intervals": {name: list(interval) for name, interval in result.intervals.items()},
        "class_intervals": _nest_intervals(result.class_intervals),
        "scene_intervals": _nest_intervals(result.scene_intervals),
        "by_intervals": {
            name: _nest_intervals(result.by_intervals(name)) for name in result.rules.by
        },
    }


def _nest_intervals(table: pd.DataFrame) -> dict[str, Record]:
    """List the intervals that are defined by class or scene, and then by measure."""
    measures = table.columns.get_level_values(0)[::2].tolist()
    rows = table.to_numpy().reshape(len(table), len(measures), 2).tolist()
    return {
        label: {n: ends for n, ends in zip(measures, row, strict=True) if not math.isnan(ends[0])}
        for label, row in zip(table.index, rows, strict=True)
    }


def _stream_cells(result: Result) -> Iterator[tuple[str, Record]]:
    """Yield each scene with the cells of its classes. There can be millions of cells in all."""
    matrices, labels = result.list_cell_matrices(), sorted(result.classes)
    order = index_names(labels, result.classes)
    for row, scene in enumerate(result.reference.scenes):
        columns = {name: matrix[row, order] for name, matrix in matrices.items()}
        yield scene, dict(zip(labels, to_records(cast_whole_counts(columns)), strict=True))


def cast_whole_counts(columns: dict[str, Array]) -> dict[str, Array]:
    """Give integers to each column of counts that are all whole."""
    return columns | {
        name: values.astype(np.int64)
        for name, values in columns.items()
        if name in COUNTS and (values % 1 == 0).all()
    }


def to_records(table: pd.DataFrame | dict[str, Array]) -> list[Record]:
    """Convert each row to a dict of values that JSON can hold."""
    columns = (
        column.tolist()
        if column.dtype.kind in "biu"
        else map(_to_json_value, repeat(name), column.tolist())
        for name, column in table.items()
    )
    rows = zip(*columns, strict=True)
    # There can be a million rows, so this avoids a loop in Python.
    return list(map(dict, map(zip, repeat([*table]), rows)))


def to_records_by_index(frame: pd.DataFrame) -> dict[Any, Record]:
    """Convert each row to a dict as `to_records` does, and list them by the index."""
    return dict(zip(frame.index, to_records(frame), strict=True))


def _to_record(values: Mapping[str, Any]) -> Record:
    return {name: _to_json_value(name, value) for name, value in values.items()}


def _to_json_value(name: Any, value: Any) -> Any:
    """Replace NaN by None, and a whole count or rank by an integer."""
    if not isinstance(value, float):
        return value
    if math.isnan(value):
        return None
    return int(value) if name in _WHOLE_NUMBERS and value.is_integer() else value


def tabulate_leaderboard(board: Leaderboard, format: str) -> pd.DataFrame:
    """Build the table of a CSV format. A single system gets all of its values, and no ranking."""
    if board.is_single and board.results:
        return pd.concat(map(_tabulate_result, board.results))
    if format == "csv" and len(board.rankings) > 1:
        return _tabulate_wide(board)
    return _tabulate_long(board.rankings)


def mark_if_modified(table: pd.DataFrame, rules: Rules) -> pd.DataFrame:
    """Add the column `modified` with the reason, if options changed the preset or the reference."""
    return table.assign(modified=rules.modification) if rules.modification else table


def _tabulate_long(rankings: Iterable[Ranking]) -> pd.DataFrame:
    """Build a row per preset and system."""
    rows = [row for ranking in rankings for row in _list_systems(ranking)]
    names = dict.fromkeys([*_LONG_COLUMNS, *(name for row in rows for name in row)])
    return pd.DataFrame(rows, columns=[*names], dtype=object)


def _tabulate_wide(board: Leaderboard) -> pd.DataFrame:
    """Build a row per system: first its value under each preset, then the details of each."""
    values, details = [pd.Series(board.run_counts, name="runs")], []
    for ranking in board.rankings:
        table = _tabulate_long([ranking]).set_index("system", drop=False)
        values.append(table["value"].rename(ranking.label))
        names = [*_WIDE_COLUMNS, *table.columns.drop(_LONG_COLUMNS)]
        details.append(table[names].add_prefix(f"{ranking.label}_"))
    wide = pd.concat([*values, *details], axis=1)
    return wide.rename_axis("system").reset_index(allow_duplicates=True)


def _list_systems(ranking: Ranking) -> list[Record]:
    """List the rows of a ranking, with the values that only some options give.

    Each row has its own signature, because the post-processing of the systems may differ.
    """
    if not ranking.runs:
        return to_records(ranking.table)
    rules = ranking.rules
    names = [name for name in PSDS_VALUES if name != ranking.rank_by]
    extras = pd.DataFrame({name: ranking.average_runs(name)["mean"] for name in names})
    if rules.diagnose:
        for column in "f_gain", "gain":
            extras = extras.join(ranking.average_gains(column).add_prefix(f"{column}_"))
    for column in rules.by:
        for value, table in ranking.break_down(column).groupby(level=0, sort=False):
            extras = extras.join(table.droplevel(0).add_prefix(f"{column}={value}_"))
    joined = ranking.table.join(extras.dropna(axis=1, how="all"), on="system")
    rows = to_records(mark_if_modified(joined, rules))
    for row in rows:
        signatures = [run.evaluation.signature for run in ranking.runs[row["system"]]]
        row["average"], row["counted_by"] = (
            rules.companion_average,
            format_counting_criterion(rules),
        )
        row["signature"] = str(Signature(signatures[0].rules, joint_system_fields(signatures)))
    return rows


def _tabulate_result(result: Result) -> pd.DataFrame:
    """Build a row per average, end of its interval, class, scene, cause, and scene and class."""
    averages = ["micro", "macro", "scene_macro", result.rules.companion_average]
    overall = {name: getattr(result, name) for name in averages}
    if result.rules.psds:
        overall["psds"] = {name: result[name] for name in PSDS_VALUES}
    for name, interval in result.intervals.items():
        average, _, measure = name.rpartition(".")
        for end, value in zip(("low", "high"), interval, strict=True):
            overall.setdefault(f"{average or 'psds'}_{end}", {})[measure] = value
    details = {"class": result.by_class, "scene": result.by_scene}
    for intervals in result.class_intervals, result.scene_intervals:
        for index, end in enumerate(("low", "high")):
            details[f"{intervals.index.name}_{end}"] = intervals.iloc[:, index::2].droplevel(
                1, axis=1
            )
    for column in result.rules.by:
        details[f"by {column}"] = result.by(column).rename_axis("by_value")
    if result.is_diagnosed:
        details["cause"] = result.causes
    details["scene_class"] = result.by_scene_class
    tables = [
        pd.DataFrame(columns=["system", "preset", "scope", "scene", "class"], dtype=object),
        pd.DataFrame([*overall.values()]).assign(scope=[*overall]),
        *(rows.reset_index().assign(scope=scope) for scope, rows in details.items() if len(rows)),
    ]
    table = mark_if_modified(pd.concat(tables), result.rules)
    return table.assign(system=result.system, preset=result.preset.name, signature=result.signature)
