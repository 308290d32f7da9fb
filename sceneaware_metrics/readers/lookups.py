"""Tables with one value per class: new names and thresholds."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from ..errors import InputError, listed, quoted
from . import objects
from .headers import role_of
from .sheet import Sheet
from .table import Origin, Table
from .text import check_version, is_json, is_path, parse_json, read_text

THRESHOLDS_VERSION = 1


def _two_columns(path: Any, text: str) -> Table:
    sheet = Sheet(path, (), text)
    for line in sheet.lines():  # a title has one cell
        if len(line.cells(sheet.separator)) > 1:
            break
        sheet.start = line.end
    return sheet.table(["first", "second"])


def _pairs(table: Table, skip_first: bool, noun: str) -> dict[str, str]:
    pairs: dict[str, str] = {}
    rows = [
        row for row in enumerate(zip(table.texts(0), table.texts(1), strict=True)) if any(row[1])
    ]
    for row, (key, value) in rows[skip_first:]:
        if not (key and value) or pairs.setdefault(key, value) != value:
            raise InputError(
                f"{table.origin.of(row)}: each row needs a label and its one {noun}, and "
                f"{quoted(key)} has {'two' if key and value else 'none'}."
            )
    return pairs


def _first_row(table: Table) -> tuple[str, str]:
    rows = zip(table.texts(0), table.texts(1), strict=True)
    return next((row for row in rows if any(row)), ("", ""))


def read_label_map(data: Any) -> dict[str, str]:
    """From a mapping, or a table of two columns: each old label and its new one."""
    source = "the label map"
    if isinstance(data, Mapping):
        table = Table(Origin(source), ["from", "to"], [list(data), list(data.values())])
    else:
        table = (
            _two_columns(data, read_text(data)) if is_path(data) else objects.table_of(data, source)
        )
    if len(table.header) != 2:
        raise InputError(f"{source} needs two columns, old and new, not {listed(table.header)}.")
    # A header needs no detection: it renames a label that does not occur.
    return _pairs(table, False, "new name")


def read_thresholds(data: Any) -> dict[str, float]:
    """From a mapping, a saved JSON file, or a table of two columns: class and threshold."""
    source = str(data) if is_path(data) else "the thresholds"
    if is_path(data):
        text = read_text(data)
        if is_json(text):
            content = parse_json(text, source)
            check_version(content, THRESHOLDS_VERSION, source)
            data = content.get("thresholds", content)
        else:
            table = _two_columns(data, text)
            pairs = _pairs(table, role_of(_first_row(table)[1]) == "threshold", "threshold")
            data = {label: value.replace(",", ".") for label, value in pairs.items()}
    if not isinstance(data, Mapping | pd.Series):
        raise InputError(f"{source} must map each class to its threshold.")
    labels = [str(label).strip() for label, _ in data.items()]
    values = Table(Origin(source), ["threshold"], [[v for _, v in data.items()]]).numbers(0)
    if bad := [
        label for label, value in zip(labels, values, strict=True) if not np.isfinite(value)
    ]:
        raise InputError(f"{source}: the threshold of {listed(bad)} is not a finite number.")
    return dict(zip(labels, values.tolist(), strict=True))
