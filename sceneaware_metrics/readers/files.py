"""The content of one file, within the size limits: text, JSON, TOML, a workbook or Parquet."""

import codecs
import csv
import datetime
import gzip
import io
import json
import os
import re
import sys
import warnings
import zipfile
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import pandas as pd

from ..errors import InputError, listed, quoted
from .folders import READ_ERRORS, FilePath, find_member

MIB = 2**20
MAX_TEXT = 2048 * MIB
MAX_UNPACKED = 256 * MIB
MAX_BLANK_LINES = 2_000_000  # a spreadsheet may save all its 1,048,576 rows
MAX_WORKBOOK_CELLS = 20_000_000
MAX_PARQUET_CELLS = 200_000_000
RULES_VERSION = 1
MAX_RULES_CHARACTERS = 100_000
MAX_RULES_DOTS = 500  # in one line: the parser's memory grows with the square of a key's parts

# For each pattern of extensions, what such a file is and how to use it.
_UNSUPPORTED = {
    r"\.(textgrid|rttm)": "a Praat TextGrid or an RTTM file. Load it in Python, and pass a "
    "DataFrame of filename, onset, offset and event_label.",
    r"\.(np[yz]|pth?|h5|hdf5)": "a file of arrays. Load it with numpy, torch or h5py, and pass "
    "sam.Scores(array, clips, classes, hop=...).",
    r"\.eaf": "an ELAN document. Export it from ELAN as tab-delimited text.",
    r"\.(xls|ods)": "an unsupported kind of workbook. Save it as .xlsx or CSV.",
    r"\.parquet": "a Parquet file, which is not read for this input. Save it as CSV.",
    r"\.zip": "an archive. It can replace a folder, but cannot be a table or be inside a folder.",
}


def get_extension(path: FilePath) -> str:
    return os.path.splitext(path)[1].lower()  # noqa: PTH122 (called for each of many files)


def measure_file(path: FilePath) -> int:
    """Return the bytes in a file or in a member of a .zip, without reading it."""
    member = find_member(path)
    return member.info.file_size if member else os.path.getsize(path)  # noqa: PTH202


def read_bytes(path: FilePath) -> bytes:
    """Read a file or a member of a .zip, and unpack it if it is a .gz."""
    member, is_gzip = find_member(path), get_extension(path) == ".gz"
    limit = MAX_UNPACKED if is_gzip or member else MAX_TEXT
    parts: list[bytes] = []
    try:
        # Neither a .gz nor a pipe tells its size in advance, so the bytes are counted as well.
        size, expected = 0, measure_file(member or path)
        with member.open() if member else open(path, "rb") as file:  # noqa: PTH123
            stream: Any = gzip.GzipFile(fileobj=file) if is_gzip else file
            while max(size, expected) <= limit and (part := stream.read(max(expected, 2**16))):
                parts.append(part)
                size += len(part)
    except InputError:
        raise
    except READ_ERRORS as error:
        reason = getattr(error, "strerror", None) or error
        raise InputError(f"{path} cannot be read: {reason}. Check the path and the file.") from None
    if member and is_gzip:
        member.archive.inflated += size
        member.archive.check_size(member.archive.inflated)
    if max(size, expected) > limit:
        remedy = "Split it into a folder of smaller tables." if limit == MAX_TEXT else "Unpack it."
        raise InputError(f"{path} holds more than the limit of {limit // MIB} MiB. {remedy}")
    return b"".join(parts)


def read_text(path: FilePath) -> str:
    """Read a text file, with plain line ends. A workbook gives its cells, separated by tabs."""
    extension = get_extension(path)
    for pattern, description in _UNSUPPORTED.items():
        if re.fullmatch(pattern, extension):
            raise InputError(f"{path} is {description}")
    content = read_bytes(path)
    if extension in (".xlsx", ".xlsm"):
        return _read_workbook(content, path)
    is_utf16 = content.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    try:
        text = content.decode("utf-16" if is_utf16 else "utf-8-sig")
        if "\0" in text:
            raise UnicodeError
    except UnicodeError:
        raise InputError(
            f"{path} is not UTF-8 text. If it is a table, save it as 'CSV UTF-8'; audio cannot "
            "be read."
        ) from None
    if "\r" in text:
        text = text.replace("\r\n", "\n").replace("\r", "\n")
    # Each line becomes a row, so a small archive of blank lines could fill the memory. A line
    # that is not blank has at least one character besides separators and space.
    excess = text.count("\n") - MAX_BLANK_LINES if len(text) > MAX_BLANK_LINES else 0
    if excess > 0 and excess > len(content.translate(None, b' \t\r\n;,"\0')):
        raise InputError(f"{path} has more than {MAX_BLANK_LINES:,} blank lines. Remove them.")
    return text


@contextmanager
def _explain_failure(path: FilePath, kind: str, extra: str) -> Iterator[None]:
    """Turn the errors of an optional library, or its absence, into an `InputError`."""
    try:
        yield
    except ImportError:
        raise InputError(
            f"{path} is {kind}, which needs: pip install 'sceneaware-metrics[{extra}]'. Or save "
            "it as CSV."
        ) from None
    except InputError:
        raise
    except Exception as error:  # the libraries raise errors of many types for a damaged file
        raise InputError(f"{path} cannot be read as {kind}: {error}. Save it again.") from None


def read_parquet(path: FilePath) -> pd.DataFrame:
    file = io.BytesIO(read_bytes(path))
    with _explain_failure(path, "Parquet", "parquet"):
        from pyarrow.parquet import read_metadata

        shape = read_metadata(file)
        if shape.num_rows * shape.num_columns > MAX_PARQUET_CELLS:
            raise InputError(
                f"{path} has more than {MAX_PARQUET_CELLS:,} cells. Split it into a folder."
            )
        return pd.read_parquet(file)


def _read_workbook(content: bytes, path: FilePath) -> str:
    """Convert the one sheet that holds a table to text. A sheet of one column is taken as notes."""
    file = io.BytesIO(content)
    sheets: dict[str, list[list[Any]]] = {}
    cells_left = MAX_WORKBOOK_CELLS
    with _explain_failure(path, "a workbook", "excel"), warnings.catch_warnings():
        from openpyxl import load_workbook

        warnings.simplefilter("ignore")  # about styles and the like, which are not read
        if sum(info.file_size for info in zipfile.ZipFile(file).filelist) > MAX_UNPACKED:
            raise InputError(f"{path} unpacks to more than {MAX_UNPACKED >> 20} MiB. Save as CSV.")
        for sheet in load_workbook(file, read_only=True, data_only=True).worksheets:
            sheet.reset_dimensions()  # what the file says of its size may be wrong
            rows, width = sheets.setdefault(sheet.title, []), 1
            for row in sheet.rows:
                rows.append([*map(_convert_workbook_cell, row)])
                width = max(width, len(row))
                if len(rows) * width > cells_left:
                    raise InputError(
                        f"{path} spans more than {MAX_WORKBOOK_CELLS:,} cells. Delete the rows and "
                        f"columns beyond the table in {quoted(sheet.title)}, or save it as CSV."
                    )
            cells_left -= len(rows) * width
    tables = [name for name, rows in sheets.items() if any(any(row[1:]) for row in rows)]
    tables = tables or [name for name, rows in sheets.items() if any(map(any, rows))]
    if len(tables) > 1:
        raise InputError(f"{path} has the sheets {listed(tables)}. Save the right one by itself.")
    text = io.StringIO()
    csv.writer(text, delimiter="\t", lineterminator="\n").writerows(tables and sheets[tables[0]])
    return text.getvalue()


def _convert_workbook_cell(cell: Any) -> str:
    value = cell.value
    if isinstance(value, datetime.time | datetime.timedelta):
        # Excel takes a typed 1:02 for hours and minutes. Such a cell must not pass for a time.
        if "s" not in cell.number_format.lower():
            return f"{value} (formatted as h:mm, so Excel may have taken minutes for hours)"
        if isinstance(value, datetime.timedelta):
            value = value.total_seconds()
    return "" if value is None else str(value)


def is_json(text: str) -> bool:
    return re.match(r"\s*(\{|\[\s*[\[{\]])", text[:1000]) is not None


def parse_json_value(text: str, source: object) -> Any:
    def refuse_repeated_keys(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
        if len(content := dict(pairs)) < len(pairs):
            ((key, _),) = Counter(key for key, _ in pairs).most_common(1)
            raise ValueError(f"the key {quoted(key)} appears twice")
        return content

    try:
        return json.loads(text, object_pairs_hook=refuse_repeated_keys)
    except RecursionError:
        raise InputError(f"{source} is JSON that is nested too deeply to be read.") from None
    except ValueError as error:
        raise InputError(f"{source} is not valid JSON: {error}. Correct it there.") from None


def parse_json(text: str, source: object) -> dict[str, Any]:
    """Parse text that must hold a JSON object."""
    if not isinstance(content := parse_json_value(text, source), dict):
        raise InputError(f"{source} must hold a JSON object, in curly braces.")
    return content


def check_version(content: dict[str, Any], newest: int, source: object) -> None:
    version = content.get("format_version", newest)
    if str(version) not in map(str, range(1, newest + 1)):
        raise InputError(
            f"{source} has format_version {quoted(version)}, and this release reads up to "
            f"{newest}. Upgrade sceneaware-metrics."
        )


def read_rules(path: FilePath) -> dict[str, Any]:
    """Read a challenge's rules file. Its `format_version` is checked and left out."""
    # Imported here, so that commands without rules start sooner.
    if sys.version_info >= (3, 11):
        import tomllib
    else:
        import tomli as tomllib

    text = read_text(path)
    most_dots = max(line.count(".") for line in text[:MAX_RULES_CHARACTERS].split("\n"))
    if len(text) > MAX_RULES_CHARACTERS or most_dots > MAX_RULES_DOTS:
        raise InputError(
            f"{path} is past the limit of {MAX_RULES_CHARACTERS:,} characters, or of "
            f"{MAX_RULES_DOTS} dots in a line. Put long lists in files of their own, and give "
            "the names of these files instead."
        )
    try:
        content = tomllib.loads(text)
    except RecursionError:
        raise InputError(f"{path} is TOML that is nested too deeply to be read.") from None
    except ValueError as error:
        raise InputError(f"{path} is not valid TOML: {error}. Correct it there.") from None
    if type(content.get("format_version")) is not int:
        raise InputError(f"{path} must start with the line format_version = {RULES_VERSION}.")
    check_version(content, RULES_VERSION, path)
    del content["format_version"]
    return content
