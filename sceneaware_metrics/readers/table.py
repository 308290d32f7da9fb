"""A table of raw cells: what its headers mean, how cells convert, and what is wrong with its rows.

A `Table` knows the line of each row. Faults in rows are collected in `Table.problems`, so that one
message can count them all, and `score-sed check` can list them.
"""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field, replace
from functools import lru_cache
from typing import Any, Literal, NamedTuple

import numpy as np
import pandas as pd

from ..core.annotations import TextColumn
from ..core.arrays import Array, as_array
from ..core.events import as_decimal
from ..core.names import index_names, is_audio
from ..errors import InputError, counted, listed, quoted

# For each role, its usual header and then the synonyms, as `simplify_header` gives them.
SYNONYMS = {
    "filename": "filename path filepath file beginpath beginfile audiofilename audiofile audiopath "
    "audio audioid wav wavfile fname clip clipname clipid recording segmentid recordingid "
    "soundfiles",
    "scene_label": "scenelabel scene acousticscene scenename",
    "onset": "onset eventonset eventstarttime start starttime begin begintime onsettime eventstart",
    "offset": "offset eventoffset eventendtime end endtime stop stoptime offsettime eventend",
    "event_label": "eventlabel label class event eventclass classname classlabel soundevent "
    "eventname category annotation species speciescode commonname scientificname speciesebirdcode",
    "event_labels": "eventlabels labels",
    "confidence": "confidence probability prob conf score",
    "duration": "duration clipduration audioduration",
    "group": "group",
    "file_offset": "fileoffset",
    "tp": "tp tps",
    "fp": "fp fps",
    "fn": "fn fns",
}
_ROLE_BY_SYNONYM = {name: role for role, names in SYNONYMS.items() for name in names.split()}
# These often stand beside a better column, so they count only if there is no other.
_LAST_RESORT = ("recordingid", "soundfiles", "speciesebirdcode")
TIME_ROLES = ("onset", "offset", "duration", "file_offset")
LABEL_ROLES = ("event_label", "event_labels")
NAME_ROLES = ("filename", "scene_label", *LABEL_ROLES)

# The spellings of each unit, by its length in seconds. ELAN calls seconds `ss.msec`.
_UNITS = {
    1.0: r"s|secs?|seconds|ss\.msec|(h+:)?m+:s+(\.(ms|[sf]+))?|min:sec",
    0.001: r"ms|msecs?|millis(ec(ond)?s?)?",
    60.0: r"mins?|minutes",
}
_INDEX = re.compile(r"|[Ii]ndex|row_id|level_\d|Unnamed: \d+(\.\d)?|\.\.\.1")

MISSING = frozenset({"", "na", "n/a", "nan", "null", "none"})
TRUTH_VALUES = {"true": "1", "false": "0"}
_SPREADSHEET_ERRORS = frozenset(
    {"#N/A", "#REF!", "#VALUE!", "#NAME?", "#DIV/0!", "#NUM!", "#NULL!"}
)
_NUMBER = re.compile(r"[-+]?(\d+([.,]\d*)?|[.,]\d+)([eE][-+]?\d+)?")
_CLOCK = re.compile(r"(?:(\d+):(?=[0-5]?\d:))?(\d+):([0-5]\d(?:[.,]\d+)?)")
_THOUSANDS = re.compile(r"[1-9]\d{0,2}(,\d{3})+")
# What people type into a column of numbers, correctly or not.
_VALUE = re.compile(r"\s*([-+.#\d].*|.|n/?an?|inf\w*|true|false|yes|no)\s*", re.IGNORECASE)


@lru_cache(maxsize=8192)
def split_unit(header: str) -> tuple[str, float | None]:
    """Split a header into its name, in lower case without punctuation, and its unit in seconds."""
    name, unit = header[:200].lower(), None
    for seconds, spellings in _UNITS.items():
        if ending := re.search(rf"[\W_]+(in[\W_]+)?({spellings})[\W_]*$", name):
            name, unit = name[: ending.start()], seconds
            break
    return re.sub(r"[\W_]+", "", name), unit


@lru_cache(maxsize=8192)
def simplify_header(header: str) -> str:
    return split_unit(header)[0]


@lru_cache(maxsize=8192)
def find_role(header: str) -> str | None:
    """Return what a column with this header holds, such as "onset", if the header is known."""
    name, unit = split_unit(header)
    role = _ROLE_BY_SYNONYM.get(name)
    return role if unit in (None, 1) or role in TIME_ROLES else None  # `score_min` is no score


def find_named_column(header: list[str], name: str) -> int | None:
    """Find a column by its header or its number from 1. A unit may follow, as in `3:ms`."""
    bare = name.rpartition(":")[0] if split_unit(name)[1] and ":" in name else name
    if name in header or bare in header:
        return header.index(name if name in header else bare)
    if re.fullmatch(r"[0-9]{1,6}", bare):
        return int(bare) - 1 if 0 < int(bare) <= len(header) else None
    names, wanted = [*map(simplify_header, header)], simplify_header(bare)
    return names.index(wanted) if wanted in names else None


def is_index(header: str) -> bool:
    """Tell whether this is how pandas or R head the numbers or names of rows."""
    return _INDEX.fullmatch(header) is not None


def is_number(cell: str) -> bool:
    return _NUMBER.fullmatch(cell) is not None


def is_time(cell: str) -> bool:
    return is_number(cell) or _CLOCK.fullmatch(cell) is not None


def cell_to_text(cell: Any) -> str:
    """Convert a cell of any type to text without outer spaces. A missing value gives ""."""
    if isinstance(cell, str):
        return cell.strip()
    if hasattr(cell, "ndim"):
        cell = as_array(cell).squeeze()[()]
    if pd.api.types.is_scalar(cell) and pd.isna(cell):
        return ""
    if isinstance(cell, float | np.floating) and float(cell).is_integer():
        return str(int(cell))  # pandas turns the label 3 into 3.0 beside a silent clip
    return (cell.decode(errors="replace") if isinstance(cell, bytes) else str(cell)).strip()


def _parse_number(text: str, unit: float | None) -> float:
    """Parse a number or, given a unit, a time in seconds. Anything else gives NaN."""
    text = text.replace(",", ".")
    if unit and (clock := _CLOCK.fullmatch(text)):
        hours, minutes, seconds = map(float, clock.groups("0"))
        return hours * 3600 + minutes * 60 + seconds
    if "_" in text:  # `float` would read 1_5 as 15
        return np.nan
    try:
        return float(text) * unit if unit else float(TRUTH_VALUES.get(text.lower(), text))
    except ValueError:
        return np.nan


def is_numeric_array(cells: Any) -> bool:
    return isinstance(cells, np.ndarray) and cells.dtype.kind in "biuf"


class Problem(NamedTuple):
    """What is wrong with one row. Without a `line`, it is the whole source, which `text` names."""

    source: str
    line: int | None
    text: str
    unit: str = "line"
    """What `line` counts: the lines of a text, or the rows of any other table."""

    def __str__(self) -> str:
        if self.line is None:
            return self.text
        return f"{self.source}, {self.unit} {self.line}: {self.text}"


class BadRows(InputError):
    """An error whose message gives the first problem and counts the others."""

    problems: Sequence[Problem] = ()


def raise_problems(problems: Iterable[Problem]) -> None:
    """Raise `BadRows` if there are problems. A row's first may cause others, so only it counts."""
    by_source: dict[str, dict[int | None, Problem]] = {}
    for problem in problems:
        by_source.setdefault(problem.source, {}).setdefault(problem.line, problem)
    if not by_source:
        return
    tables = [sorted(rows.values(), key=lambda row: row.line or 0) for rows in by_source.values()]
    first, *others = tables[0]
    message = str(first)
    if others and first.line:
        more = counted(len(others), "more row")
        message = f"{first.source}, {first.unit} {first.line} (and {more}): {first.text}"
    if len(tables) > 1:
        message += f" There are problems in {counted(len(tables) - 1, 'other table')} too."
    error = BadRows(message)
    error.problems = [problem for table in tables for problem in table]
    raise error from None


@contextmanager
def collect_problems(problems: list[Problem], source: object) -> Iterator[None]:
    """Catch an error in reading `source`, and add it to `problems`."""
    try:
        yield
    except BadRows as error:
        problems += error.problems
    except InputError as error:
        problems.append(Problem(str(source), None, str(error)))


@dataclass(eq=False)
class Table:
    """Columns of cells under a header. Methods take a column by its index."""

    source: str
    header: list[str]
    columns: Sequence[Any] | Array
    """A sequence of cells for each column. A table of floats only may be one array."""
    lines: Sequence[int] = ()
    """The number of each row in its source. By default, they count from 1."""
    unit: str = "row"
    """What messages call those numbers: "row" or "line"."""
    separator: str = ""
    """What separated the cells, if they come from delimited text."""
    is_file: bool = False
    has_header: bool = True
    """If not, `header` comes from a known layout, and has numbers for any further columns."""
    notices: list[str] = field(default_factory=list)
    problems: list[Problem] = field(default_factory=list)

    def __post_init__(self) -> None:
        self.lines = self.lines or range(1, len(self.columns[0]) + 1 if len(self.columns) else 1)
        self.roles = [*map(find_role, self.header)]
        self.simple_header = [*map(simplify_header, self.header)]
        self.is_wanted = np.ones(len(self), bool)
        """Rows for which this is set to False can have no problems."""
        self._text_columns: dict[int, TextColumn] = {}

    def __len__(self) -> int:
        return len(self.lines)

    def locate(self, row: int) -> str:
        return f"{self.source}, {self.unit} {self.lines[row]}"

    def report_row(self, row: int, text: str) -> None:
        if self.is_wanted[row]:
            self.problems.append(Problem(self.source, self.lines[row], text, self.unit))

    def report(self, is_bad: Any, text: str) -> None:
        """Add a problem for each row of a mask."""
        for row in is_bad.nonzero()[0].tolist():
            self.report_row(row, text)

    def select(self, rows: list[int]) -> Table:
        columns = [[column[row] for row in rows] for column in self.columns]
        return replace(self, columns=columns, lines=[self.lines[row] for row in rows])

    def replace_column(self, index: int, cells: Any) -> Table:
        return replace(self, columns=[*self.columns[:index], cells, *self.columns[index + 1 :]])

    def list_headers(self, indices: Iterable[int]) -> str:
        return listed([self.header[index] for index in indices], 12)

    def find_candidates(self, role: str) -> list[int]:
        """Find the columns that may have a role: one, if it has the usual name or all agree."""
        if self.roles.count(role) < 2:
            return [self.roles.index(role)] if role in self.roles else []
        names, synonyms = self.simple_header, SYNONYMS[role].split()
        found = [index for index, other in enumerate(self.roles) if other == role]
        found = [index for index in found if names[index] not in _LAST_RESORT] or found
        best = min(found, key=lambda i: (synonyms.index(names[i]), self.header[i] != role))
        if all(self._hold_same(role, best, other) for other in found if other != best):
            return [best]
        if names[best] == synonyms[0]:
            return [index for index in found if self.header[index] == self.header[best]]
        return found

    def _hold_same(self, role: str, first: int, second: int) -> bool:
        if role in TIME_ROLES:  # ELAN writes times in several units
            times = self.parse_seconds(first), self.parse_seconds(second)
            return np.allclose(*times, rtol=0, atol=1e-6, equal_nan=True)
        if role != "filename":
            return False
        pairs = {*zip(self.texts(first), self.texts(second), strict=True)}
        is_one_to_one = all(len({*side}) == len(pairs) for side in zip(*pairs, strict=True))
        return is_one_to_one or all(path.endswith(name) for path, name in pairs)

    def find(self, role: str) -> int | None:
        if len(found := self.find_candidates(role)) > 1:
            raise InputError(
                f"{self.source}: the columns {self.list_headers(found)} could each be the {role}. "
                f"Keep one, or rename the right one to '{role}'."
            )
        return found[0] if found else None

    def require(self, role: str) -> int:
        if (index := self.find(role)) is None:
            raise InputError(
                f"{self.source} has no '{role}' column, only {listed(self.header, 12)}. "
                "Add it or rename one."
            )
        return index

    def names(self, index: int) -> TextColumn:
        """Read a column as text, without outer spaces."""
        if index not in self._text_columns:
            try:
                codes, distinct = _factorize(self.columns[index], bool(self.separator))
            except TypeError:  # a cell is a list or the like
                codes, distinct = _factorize([*map(cell_to_text, self.columns[index])], True)
            try:
                texts = [*map(str.strip, distinct)]
            except TypeError:
                texts = [*map(cell_to_text, distinct)]
            column = TextColumn(codes, texts)
            is_clean = texts == distinct and "" not in texts
            self._text_columns[index] = column if is_clean else column.rename(texts)
        return self._text_columns[index]

    def texts(self, index: int) -> list[str]:
        return self.names(index).to_list()

    def check_names(self, index: int) -> TextColumn:
        """Read a column of clips or classes, and report what a spreadsheet has left in it."""
        column = self.names(index)
        for name in sorted(_SPREADSHEET_ERRORS.intersection(column.names)):
            self.report(column.isin([name]), f"{name} is a spreadsheet's error value. Correct it.")
        first, last = "".join(column.names[:1]), "".join(column.names[-1:])
        if last.lower() in ("total", "totals", "grand total", "sum") and is_audio(first):
            text = f"{quoted(last)} is not named like the other clips. Remove the row."
            self.report(column.isin([last]), text)
        return column

    def classify(self, index: int) -> Literal["empty", "integers", "fractions", "words"]:
        """Tell what a column holds. One word makes it "words", and one fraction "fractions"."""
        if (values := self._convert_plain_numbers(index)) is None:
            names = self.names(index).names
            if not all(is_number(name) or name.lower() in MISSING for name in names):
                return "words"
            values = np.array([_parse_number(name, None) for name in names])
        values = values[np.isfinite(values)]
        if not len(values):
            return "empty"
        return "integers" if (values == np.floor(values)).all() else "fractions"

    def is_remark(self, index: int) -> bool:
        """Tell whether a column has only words, so that it is not one of mistyped numbers."""
        cells = self.columns[index]
        if is_numeric_array(cells) or not len(cells) or _VALUE.fullmatch(cell_to_text(cells[0])):
            return False
        words = self.names(index).names
        return bool(words) and not any(map(_VALUE.fullmatch, words))

    def parse_numbers(self, index: int, unit: float | None = None) -> Array:
        """Read a column as float64, with NaN for each cell that is not a number.

        Given the seconds in the column's `unit`, read it as seconds, and accept clock times too.
        """
        if (values := self._convert_plain_numbers(index)) is not None:
            return values if unit in (None, 1) else values * unit
        self._check_decimal_commas(index)
        codes, texts = self.names(index)
        return np.array([*(_parse_number(text, unit) for text in texts), np.nan])[codes]

    def _convert_plain_numbers(self, index: int) -> Array | None:
        """Convert a whole column in one step, if each of its cells is a plain number."""
        cells = self.columns[index]
        if is_numeric_array(cells):
            return as_decimal(cells)
        if self.separator or {*map(type, cells)} <= {float, int, np.float64}:
            with suppress(TypeError, ValueError, OverflowError):
                values = np.array(cells, np.float64)
                # numpy reads a name such as 20200101_120000 as a number.
                if not self.separator or "_" not in "".join(cells):
                    return values
        return None

    def parse_seconds(self, index: int) -> Array:
        return self.parse_numbers(index, split_unit(self.header[index])[1] or 1)

    def numbers(self, index: int, unit: float | None = None) -> Array:
        """Read a column as `parse_numbers` does, and report the cells that are not numbers."""
        values, cells = self.parse_numbers(index, unit), self.columns[index]
        for row in () if is_numeric_array(cells) else np.isnan(values).nonzero()[0].tolist():
            if (text := cell_to_text(cells[row])).lower() not in MISSING:
                self.report_row(
                    row,
                    f"{quoted(text)} in the column {quoted(self.header[index])} is not a number. "
                    f"Write {'seconds such as 62.5 or 1:02.5' if unit else 'one such as 12.5'}, "
                    "and check the header and the separators.",
                )
        return values

    def seconds(self, index: int, unit: float | None = None) -> Array:
        """Read and check a column of times, which are in `unit` or else in that of the header."""
        return self.numbers(index, unit or split_unit(self.header[index])[1] or 1)

    def _check_decimal_commas(self, index: int) -> None:
        """Refuse commas that may separate thousands, judging by this column and the times."""
        column = self.names(index)
        commas = [text for text in column.names if "," in text and is_time(text)]
        if not commas:
            return
        times = [other for other, role in enumerate(self.roles) if role in TIME_ROLES]
        cells = [text for other in {index, *times} for text in self.names(other).names]
        are_thousands = all(_THOUSANDS.fullmatch(text) for text in cells if "," in text)
        if any("." in text for text in cells) or (are_thousands and self.separator != ";"):
            raise InputError(
                f"{self.locate(column.find(commas[0]))}: the comma in {quoted(commas[0])} could "
                "mark decimals or thousands. Write all numbers with one decimal mark and no "
                "thousands separator."
            )


def _factorize(cells: Any, is_text: bool) -> tuple[Array, list[Any]]:
    """Return the index of each cell among the distinct cells, and those."""
    if isinstance(cells, list):
        distinct = [*dict.fromkeys(cells)]
        return index_names(cells, distinct), distinct
    if is_text and len(cells):
        # The rows of one clip mostly lie together, and a run of equal cells is looked up once.
        starts = np.flatnonzero(np.append(True, cells[1:] != cells[:-1]))
        if len(starts) < len(cells) / 2:
            codes, distinct = _factorize(cells[starts], False)
            return codes.repeat(np.diff(starts, append=len(cells))), distinct
    codes, uniques = pd.factorize(cells, size_hint=1024)  # a small hash table stays in the cache
    return codes, uniques.tolist()
