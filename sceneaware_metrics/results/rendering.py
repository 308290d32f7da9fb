"""The output formats of `score-sed`."""

import json
from collections.abc import Callable, Iterable
from typing import Any

import pandas as pd

from ..core.measures import COUNTS
from ..errors import SettingError, listed
from .markup import Section, latex, markdown
from .ranking import Board
from .ranking_tables import board_sections
from .records import FORMAT_VERSION, records, result_record
from .sheets import long_sheet, result_sheet, wide_sheet
from .terminal import text

CSV_FORMATS = ("csv", "long-csv")
FORMATS = ("text", "json", *CSV_FORMATS, "markdown", "latex")
INDENTED_LEVELS = 4
_FORMULA_STARTS = tuple("=+-@\t\r")


def render(board: Board, format: str, bold: Callable[[str], str] = str) -> str:
    if format == "json":
        return to_json(board_record(board))
    if format not in CSV_FORMATS:
        return prose(board_sections(board), format, bold)
    if board.is_single and board.results:
        return to_csv(pd.concat(map(result_sheet, board.results)))
    is_wide = format == "csv" and len(board.rankings) > 1
    return to_csv(wide_sheet(board) if is_wide else long_sheet(board))


def board_record(board: Board) -> dict[str, Any]:
    return {
        "format_version": FORMAT_VERSION,
        "results": [result_record(result) for result in board.results],
        "ranking": [row for ranking in board.rankings for row in records(ranking.table)],
        "failures": [failure._asdict() for failure in board.failures],
    }


def to_csv(frame: pd.DataFrame) -> str:
    """CSV in which a name that starts like a formula gets an apostrophe, and so stays text."""

    def as_text(cell: Any) -> Any:
        return f"'{cell}" if isinstance(cell, str) and cell.startswith(_FORMULA_STARTS) else cell

    columns = {}
    for index, (name, column) in enumerate(frame.reset_index(drop=True).items()):
        if name in COUNTS and (column.dropna() % 1 == 0).all():
            column = column.astype("Int64")
        elif column.dtype.kind == "O":
            column = column.astype(object)
            is_formula = column.isin(
                [cell for cell in column.unique() if as_text(cell) is not cell]
            )
            column[is_formula] = [*map(as_text, column[is_formula])]
        columns[index] = column
    header = [*map(as_text, frame.columns)]
    return pd.DataFrame(columns).to_csv(index=False, header=header, lineterminator="\n")


def to_json(content: dict[str, Any]) -> str:
    """Indented down to a line per class or scene. Python's indenting is far slower."""
    encode = json.JSONEncoder(allow_nan=False, check_circular=False).encode

    def written(value: Any, level: int) -> str:
        if level == INDENTED_LEVELS or not isinstance(value, dict | list) or not value:
            return encode(value)
        if isinstance(value, dict):
            parts = [f"{encode(str(key))}: {written(own, level + 1)}" for key, own in value.items()]
        else:
            parts = [written(own, level + 1) for own in value]
        opening, closing = ("{", "}") if isinstance(value, dict) else ("[", "]")
        outer = "\n" + " " * level
        return f"{opening}{outer} {f',{outer} '.join(parts)}{outer}{closing}"

    return written(content, 0) + "\n"


def prose(sections: Iterable[Section], format: str, bold: Callable[[str], str]) -> str:
    if format not in FORMATS:
        raise SettingError(f"The format must be one of {listed(FORMATS)}.")
    if format == "text":
        return text(sections, bold)
    return markdown(sections) if format == "markdown" else latex(sections)
