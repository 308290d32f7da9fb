"""Cells that hold more than one label, or something else than a label."""

import re
from collections.abc import Sequence
from typing import Any

import numpy as np

from ..core.annotations import Annotations
from ..errors import InputError, quoted
from .cells import NUMBER
from .columns import as_scores
from .reading import Reading
from .table import Table

_UNUSUAL = re.compile(r'[;|,"%\[]|\.\d|^-1$', re.MULTILINE)
_LIST = re.compile(r"\[\s*((['\"]).*\2)?\s*\]")
_SEPARATOR = re.compile(r"\s*[;|,]\s*")
_WORDS = re.compile(r"[\w ]+(;[\w ]+)+")
_RATED = re.compile(r".*[^\W\d].*[ _:=,(\[](0?\.\d+|1\.0+|\d+(\.\d+)? ?%)[)\]]?")


def one_label_per_row(table: Table, column: int) -> Table:
    """Repeat each row for each of the labels in its cell."""
    cells = [_several(cell) or [None] for cell in table.columns[column]]
    rows = np.repeat(np.arange(len(cells)), [*map(len, cells)]).tolist()
    return table.taking(rows).with_column(column, [label for cell in cells for label in cell])


def _several(cell: Any) -> Sequence[Any]:
    if isinstance(cell, list | tuple | set | np.ndarray):
        return list(cell)
    if not isinstance(cell, str):
        return [cell]
    if _LIST.fullmatch(cell):  # as pandas saves a list
        return [single or double for single, double in re.findall(r"'([^']*)'|\"([^\"]*)\"", cell)]
    return [*dict.fromkeys(filter(None, _SEPARATOR.split(cell.strip())))]


def check_labels(found: Annotations, reading: Reading, column: str) -> list[str]:
    """Refuse labels that are no classes. If the user named their column, only give a notice."""
    if not _UNUSUAL.search("\n".join(found.labels)):
        return []
    known = set(found.labels)
    doubts = {label: doubt for label in found.labels if (doubt := _doubt(label, known))}
    mostly = len(doubts) > len(known) / 2
    for label, doubt in doubts.items():
        if doubt in ("number", "rated") and not mostly:
            continue
        cause = {
            "several": "seems to be several labels. To split such cells, pass "
            + reading.naming({"event_labels": column}),
            "rated": "seems to hold a confidence. Give that a column of its own",
            "number": f"is a number with decimals. If these are scores, give them {as_scores()}",
            "none": "seems to mean no event. Remove the row, or leave only its file name",
            "quote": "has a stray quotation mark. Remove it",
        }[doubt]
        message = f"{found.locate(label)}: the label {quoted(label)} {cause}."
        if "event_label" in dict(reading.columns):
            return [message]
        keeping = reading.naming({"event_label": column})
        raise InputError(f"{message} If it is a class, pass {keeping}.")
    return []


def _doubt(label: str, known: set[str]) -> str | None:
    if label == "-1":
        return "none"
    if len(label) > 500:
        return None
    if NUMBER.fullmatch(label):
        return None if float(label.replace(",", ".")).is_integer() else "number"
    if _RATED.fullmatch(label):
        return "rated"
    if label.startswith('"') and label.count('"') == 1:
        return "quote"
    parts = _SEPARATOR.split(label)
    # AudioSet has classes such as `Chirp, tweet`, so a comma and a space need the most evidence.
    enough = all if ", " in label else any
    if len(parts) > 1 and enough(part in known for part in parts):
        return "several"
    return "several" if _LIST.fullmatch(label) or _WORDS.fullmatch(label) else None
