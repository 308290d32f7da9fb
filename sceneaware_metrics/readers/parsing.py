"""`read_table`: a file or a Python object becomes a `Table`.

This is the only place that finds a separator and a header, and that splits text into cells.
"""

import csv
import io
import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import chain, islice, pairwise
from os import PathLike
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from ..core.arrays import as_array
from ..core.names import is_audio
from ..errors import InputError, listed, quoted
from .files import get_extension, is_json, parse_json_value, read_parquet, read_text
from .folders import FilePath, is_path
from .table import (
    LABEL_ROLES,
    NAME_ROLES,
    TIME_ROLES,
    Problem,
    Table,
    find_named_column,
    find_role,
    is_number,
    is_time,
    split_unit,
)

TableLike = FilePath | pd.DataFrame | Mapping[Any, Any] | Iterable[Any]

# The columns of events that have no header, by their number.
LAYOUTS = {
    3: ["onset", "offset", "event_label"],
    4: ["filename", "onset", "offset", "event_label"],
    5: ["filename", "scene_label", "onset", "offset", "event_label"],
}
LARGE = 2**18  # characters from which pandas' parser repays its start-up
SAMPLE_LINES = 20
CODE = re.compile(r"(?=.*[\d_/])[\w./\\-]+")  # rec_2, but not a word or a sentence

_PANDAS_VERSION = tuple(map(int, pd.__version__.split(".")[:2]))
_DIGITS_TO_ZERO = bytes.maketrans(b"123456789.E", b"0000000000e")
_LINE = re.compile(r"[^\n]+\n?")
# Audacity's lines of frequencies, and the fence around a table that was copied from Markdown.
_SKIPPED_LINES = re.compile(r"^(\\[\t;,]|```).*", re.MULTILINE)
_SPACED_TIMES = re.compile(r"(^|[\s|])[\d.,]+[\s|]+[\d.,]+([\s|]|$)")
_JSON_LINES = re.compile(r"\s*\{[^\n]*\}[ \t]*\n\s*\{")
# dcase_util adds these keys to its records by itself.
_BOOKKEEPING_KEYS = ("filename_original", "identifier", "source_label", "set_label")


def has_times(cells: Sequence[str]) -> bool:
    """Tell whether two neighbouring cells could be an onset and an offset."""
    return any(map(all, pairwise(map(is_time, cells))))


class Schema(NamedTuple):
    """How to recognise one kind of table in delimited text. Each function gets a line's cells."""

    is_header: Callable[[list[str]], bool]
    """Whether a line is a known header. The lines above it are a title."""
    is_row: Callable[[list[str]], bool] = has_times
    """Whether a line surely holds data, which ends the search for a known header."""
    name_columns: Callable[[list[str]], list[str]] = lambda first_row: []
    """The names of the first columns of a table without a header. The others get numbers."""
    expects_header: bool = False
    """Whether a first line of unknown words is a header even if no row follows it."""
    text_columns: Sequence[str] | None = None
    """The columns that must stay text although they hold digits, as `007` does. None means all."""


class TextFile(NamedTuple):
    """A file that has been read already. A pipe gives its text only once."""

    path: FilePath
    text: str


def read_table(source: Any, schema: Schema, name: str = "the table") -> Table:
    """Read a table from a file or from memory.

    Args:
        source: A path, a `TextFile`, a DataFrame, a mapping of columns, an iterable of dicts or
            tuples, or a mapping from each clip to its events.
        schema: How to find the header in delimited text.
        name: What messages call a source that is not a file.

    Returns:
        The table. Lines that could not be split into its columns are among its `problems`.
    """
    if not (is_path(source) or isinstance(source, TextFile)):
        return _convert_object(source, name)
    if is_path(source) and get_extension(source) == ".parquet":
        table = _convert_frame(read_parquet(source), str(source))
    else:
        path, text = (source, read_text(source)) if is_path(source) else source
        table = (
            _parse_json_table(text, str(path))
            if is_json(text)
            else _TextParser(str(path), text, schema).parse()
        )
    table.is_file = True
    return table


def could_be_clip(name: str, example: str) -> bool:
    """Tell whether a lone cell may name a silent clip, in a table that has a clip `example`."""
    if is_audio(name) or CODE.fullmatch(name):
        return True
    return not is_audio(example) and not (
        _SPACED_TIMES.search(name) if " " in example else re.search(r"[\s,;|`]", name)
    )


class _Line(NamedTuple):
    end: int
    """Where the next line starts in the text."""
    separator: str
    cells: list[str]
    """Without outer spaces. Empty cells at the end are left out."""
    width: int
    """The number of cells, including those."""


class _TextParser:
    """Splits delimited text. `start` is where its rows begin."""

    def __init__(self, source: str, text: str, schema: Schema) -> None:
        self.source, self.text, self.schema = source, text, schema
        if "`" in text or ("\\" in text and "\n\\" in text):  # one character is found far faster
            self.text = _SKIPPED_LINES.sub("", self.text)
        self.start, self.separator = 0, "\t"
        self.header: list[str] = []
        self.has_header = True
        self.notices: list[str] = []

    def parse(self) -> Table:
        first_row = self._find_header()
        if not self.header:
            self._take_unknown_header(first_row)
        if not self.header:
            self._name_columns(first_row)
        first = next(self._read_lines(), None)
        if (
            self.has_header
            and first
            and first.width == len(self.header) + 1
            and self._has_row_names()
        ):
            self.header = ["", *self.header]
        return self._split_rows(first.cells if first else [])

    def _read_lines(self, separators: Sequence[str] = ()) -> Iterator[_Line]:
        """Split each line that is not blank, at `separator` or at each of `separators` in turn."""
        for match in _LINE.finditer(self.text, self.start):
            line = match[0].rstrip("\n")
            if not line.strip('\t;," '):
                continue
            present = [separator for separator in separators if separator in line]
            for separator in present or separators[:1] or self.separator:
                cells = line.split(separator)
                if separator == " " or '"' in line:
                    cells = next(_make_reader([line[: csv.field_size_limit()]], separator))
                filled = [cell.strip() for cell in cells]
                while filled and not filled[-1]:
                    filled.pop()
                yield _Line(match.end(), separator, filled, len(cells))

    def _count_lines(self, position: int) -> int:
        """Return the number of the line that holds this position of the text."""
        return self.text.count("\n", 0, position) + 1

    def _find_header(self) -> list[str]:
        """Find the separator, and a known header or else a first row. Return the row, if any."""
        present = [separator for separator in "\t;," if separator in self.text]
        lines = islice(self._read_lines(present or "\t"), None if present else SAMPLE_LINES)
        # Spaces come last, since titles and names have them too.
        spaced = islice(self._read_lines(" "), 0 if "\t" in present else SAMPLE_LINES)
        for end, separator, cells, _ in chain(lines, spaced):
            self.separator = separator
            is_name = separator == " " and any(is_time(c) or is_audio(c) for c in cells)
            if not is_name and self.schema.is_header(cells):
                self.header, self.start = cells, end
                return []
            if self.schema.is_row(cells):
                return cells
        self.separator = [*present, "\t"][0]
        return []

    def _take_unknown_header(self, first_row: list[str]) -> None:
        """Take a line of words that stands above the rows, and is as wide, as their header."""
        for line in self._read_lines() if first_row or self.schema.expects_header else ():
            cells = line.cells
            if cells == first_row or any(map(is_audio, cells)):
                return
            is_wide = len(cells) >= max(len(first_row), 2) and not any(map(is_time, cells))
            heads_names = not first_row and [*map(find_role, cells)] == ["filename"]
            if is_wide or heads_names:
                self.header, self.start = cells, line.end
                return

    def _name_columns(self, first_row: list[str]) -> None:
        self.has_header = False
        names = self.schema.name_columns(first_row)
        if first_row:
            self._skip_title("filename" in names, first_row[0])
        if first_row and names:
            width = len(first_row)
        else:
            width = max((len(line.cells) for line in self._read_lines()), default=0)
        if self.separator == " " and "event_label" in names:  # further words belong to the label
            has_confidence = width > len(names) and "." in first_row[-1] and is_time(first_row[-1])
            width = len(names) + has_confidence
        if width:
            self.header = names + [str(index + 1) for index in range(len(names), width)]

    def _skip_title(self, has_clips: bool, example: str) -> None:
        """Skip the lines of one cell above the first row, unless they name silent clips."""
        for line in self._read_lines():
            name = "".join(line.cells)
            if (
                len(line.cells) > 1
                or is_audio(name)
                or is_number(name)
                or _SPACED_TIMES.search(name)
            ):
                return
            place = f"{self.source}, line {self._count_lines(line.end - 1)}"
            if has_clips and could_be_clip(name, example):
                if CODE.fullmatch(name) and not is_audio(example):
                    return
                raise InputError(
                    f"{place}: {quoted(name)} could be a title or a silent clip. Add a header with "
                    "filename, onset, offset and event_label. A title goes above it."
                )
            self.notices.append(f"{place}: {quoted(name)} is read as a title.")
            self.start = line.end

    def _has_row_names(self) -> bool:
        """Tell whether the rows start with numbers that have no header, as R writes them.

        Rows that merely end in a separator are as wide, so the cells must also fit the header.
        """
        sample = list(islice(self._read_lines(), SAMPLE_LINES))
        if {line.width for line in sample} != {len(self.header) + 1}:
            return False
        numbers = {line.cells[0] for line in sample if line.cells and line.cells[0].isdigit()}
        if len(numbers) < len(sample):
            return False
        cells = sample[0].cells[1:]
        return (len(cells) == len(self.header) or not find_role(self.header[-1])) and all(
            is_time(cell) or cell in ("", "NA")
            for name, cell in zip(self.header, cells, strict=False)
            if find_role(name) in (*TIME_ROLES, "confidence") or name.lower() in ("selection", "id")
        )

    def _split_rows(self, first_row: list[str]) -> Table:
        """Split the text from `start` on, with the fastest parser that can."""
        # Slicing off the usual last newline saves `rstrip` a second copy of a large text.
        body = self.text[self.start : len(self.text) - self.text.endswith("\n")].rstrip("\n")
        first_line = self._count_lines(self.start)
        problems: list[Problem] = []
        columns: Any = []
        if len(body) > LARGE // 256 and self.separator != " ":
            columns = _split_regular_text(body, self.separator, self._find_floats(first_row))
        if len(columns):
            lines: Sequence[int] = range(first_line, first_line + len(columns[0]))
        else:
            cells, lines, problems = self._split_any_text(body, first_line, csv.QUOTE_MINIMAL)
            columns = [cells[index :: len(self.header)] for index in range(len(self.header))]
        return Table(
            self.source,
            self.header,
            columns,
            lines,
            "line",
            self.separator,
            has_header=self.has_header,
            notices=self.notices,
            problems=problems,
        )

    def _find_floats(self, first_row: list[str]) -> list[bool]:
        """Tell for each column whether it may be parsed as floats, which is faster."""
        if self.schema.text_columns is None:
            return [False] * len(self.header)
        texts = {find_named_column(self.header, name) for name in self.schema.text_columns}
        numbers = {index for index, cell in enumerate(first_row) if is_number(cell)}
        return [
            index not in texts
            and (role in TIME_ROLES or (index in numbers and role not in NAME_ROLES))
            for index, role in enumerate(map(find_role, self.header))
        ]

    def _split_any_text(
        self, body: str, first_line: int, quoting: Any
    ) -> tuple[list[str], list[int], list[Problem]]:
        """Return all cells, row after row, the line of each row, and the rows that are too wide."""
        reader, width = _make_reader(io.StringIO(body), self.separator, quoting), len(self.header)
        cells: list[str] = []
        lines: list[int] = []
        problems: list[Problem] = []
        line = first_line
        try:
            for row in reader if width else ():
                next_line = first_line + reader.line_num
                if len(row) != width or next_line > line + 1:
                    row = self._fit_row(row)
                if len(row) == width:
                    cells += row
                    lines.append(line)
                else:
                    text = (
                        f"{len(row)} cells where {width} are expected. Put text that holds "
                        f"{quoted(self.separator)} in double quotes, write decimals with a point, "
                        "and name every column."
                    )
                    problems.append(Problem(self.source, line, text))
                line = next_line
        except csv.Error as error:
            # Raven and Audacity write notes as they were typed, with any quotation marks.
            if self.separator == "\t" and quoting != csv.QUOTE_NONE:
                return self._split_any_text(body, first_line, csv.QUOTE_NONE)
            raise InputError(f"{self.source}, line {line}: {error}. Check its quotes.") from None
        return cells, lines, problems

    def _fit_row(self, row: list[str]) -> list[str]:
        """Bring an irregular row to the width of the header, if nothing that is read gets lost."""
        width, separator = len(self.header), self.separator
        # A note may run over several lines, but those do not look like rows.
        continuations = [rest for cell in row for rest in cell.split("\n")[1:]]
        if any(width < 3 or rest.count(separator) > 1 for rest in continuations) or (
            0 < len(row) < width and separator == "\t" and "\t" in row[-1]
        ):
            raise csv.Error("a quotation mark opens here and joins the next cells into one")
        if len(row) > width and not self.has_header:
            if separator == " " and "event_label" in self.header:
                words = slice(
                    start := self.header.index("event_label"), start + len(row) - width + 1
                )
                row[words] = [" ".join(row[words])]
            elif separator != "," and (self.header[-1].isdigit() or self.header == LAYOUTS[5]):
                del row[width:]
        return row if "".join(row[width:]).strip() else row[:width] + [""] * (width - len(row))


def _make_reader(lines: Iterable[str], separator: str, quoting: Any = csv.QUOTE_MINIMAL) -> Any:
    return csv.reader(lines, delimiter=separator, skipinitialspace=True, quoting=quoting)


def _split_regular_text(body: str, separator: str, is_float: list[bool]) -> Any:
    """Split text that has one full row in each line. Return no columns for any other text."""
    try:
        if len(body) > LARGE:
            return _split_with_pandas(body, separator, is_float)
        if all(is_float):
            lines = body.split("\n")
            rows = np.loadtxt(lines, delimiter=separator, comments=None, ndmin=2)
            return rows.T if rows.shape == (len(lines), len(is_float)) else []
    except ValueError:
        pass
    return []


def _split_with_pandas(body: str, separator: str, is_float: list[bool]) -> list[Any]:
    encoded = body.encode()
    options: dict[str, Any] = {}
    if _PANDAS_VERSION < (3, 1):
        # Its fast parser can be off in the last digit after an exponent or 15 digits.
        digits = encoded.translate(_DIGITS_TO_ZERO)
        if b"0e" in digits or b"0" * 16 in digits:
            options["float_precision"] = "round_trip"
    options["na_values"] = {index: ["", "NA"] for index, flag in enumerate(is_float) if flag}
    frame = pd.read_csv(
        io.BytesIO(encoded),
        sep=separator,
        header=None,
        dtype={index: float if flag else object for index, flag in enumerate(is_float)},
        keep_default_na=False,
        skip_blank_lines=False,
        skipinitialspace=True,
        **options,
    )
    columns = [column.to_numpy() for _, column in frame.items()]
    if separator == "\t" and '"' in body:  # a stray quote may have taken in a tab
        texts = (column for column in columns if column.dtype == object)
        if any("\t" in "".join(map(str, pd.unique(column))) for column in texts):
            return []
    # Only a quoted cell can hold a line end.
    height = body.count("\n") + 1 if '"' in body else len(frame)
    return columns if frame.shape == (height, len(is_float)) else []


def is_columns(data: Mapping[Any, Any]) -> bool:
    """Tell whether a mapping's keys are the headers of columns, and not the names of clips."""
    keys = {find_role(str(key)): key for key in islice(data, 20)}
    if ("onset" in keys and ("offset" in keys or "duration" in keys)) or "filename" in data:
        return True
    # A clip may be called `audio` or `recording`, but then it holds events, not names.
    cells = data[keys["filename"]] if "filename" in keys else None
    return isinstance(cells, list | tuple | np.ndarray | pd.Series) and isinstance(
        next(iter(cells), None), str | PathLike | int | np.integer
    )


def _convert_object(data: Any, source: str) -> Table:
    if isinstance(data, pd.DataFrame) or getattr(getattr(data, "dtype", None), "names", None):
        return _convert_frame(
            data if isinstance(data, pd.DataFrame) else pd.DataFrame(data), source
        )
    if isinstance(data, Mapping):
        return _convert_columns(data, source) if is_columns(data) else _convert_clips(data, source)
    rows = [row._asdict() if hasattr(row, "_asdict") else row for row in _to_list(data, source)]
    if all(issubclass(kind, Mapping) for kind in {*map(type, rows)}):
        return _convert_dicts(rows, source)
    return _convert_tuples(rows, source)


def _to_list(data: Any, source: str) -> list[Any]:
    if isinstance(data, str | bytes) or not isinstance(data, Iterable):
        raise InputError(
            f"{source} is {quoted(data)}, but must be a path, a DataFrame, a list of dicts or "
            "tuples, or a mapping from clips to those."
        )
    return list(as_array(data) if hasattr(data, "detach") else data)


def _convert_frame(frame: pd.DataFrame, source: str) -> Table:
    """Convert a DataFrame. Its index becomes columns, unless it only numbers the rows."""
    index = frame.index
    if index.name is not None or index.dtype.kind not in "iuf":
        has_clips = "filename" in (find_role(str(name)) for name in frame.columns)
        if not has_clips or any(find_role(str(name)) for name in index.names):
            frame = frame.reset_index(allow_duplicates=True)
    header = [str(name).strip() for name in frame.columns.tolist()]
    # Scores come out in one step, which is far quicker than column by column. Asking for the
    # types is slow too, and a table with labels hardly has only floats.
    types = [] if "event_label" in map(find_role, header) else frame.dtypes.tolist()
    if not types or not all(isinstance(kind, np.dtype) and kind.kind == "f" for kind in {*types}):
        return Table(source, header, [column.values for _, column in frame.items()])
    block: Any = frame.to_numpy().T
    if len({*types}) > 1:
        block = [*map(np.asarray, block, types)]
    return Table(source, header, block)


def _convert_columns(data: Mapping[Any, Any], source: str) -> Table:
    if any(isinstance(column, Mapping) for column in data.values()):  # DataFrame.to_dict()
        try:
            frame = pd.DataFrame(dict(data))
        except (TypeError, ValueError, OverflowError):
            raise InputError(f"{source}: the columns {listed(data)} differ in shape.") from None
        is_numbered = all(str(row).isdigit() for row in frame.index)  # JSON has only text keys
        return _convert_frame(frame.reset_index(drop=True) if is_numbered else frame, source)
    columns = [_to_list(column, source) for column in data.values()]
    if len({*map(len, columns)}) > 1:
        raise InputError(f"{source}: the columns {listed(data)} differ in length.")
    return Table(source, [*map(str, data)], columns)


def _convert_clips(data: Mapping[Any, Any], source: str) -> Table:
    """Convert a mapping from each clip to its events or labels. A clip without any is silent."""
    records: list[dict[str, Any]] = []
    for clip, events in data.items():
        rows = events
        if isinstance(rows, list) and all(type(row) is tuple and len(row) == 3 for row in rows):
            header = LAYOUTS[3]
        elif isinstance(rows, list | tuple | set) and all(isinstance(row, str) for row in rows):
            header, rows = ["event_label"], zip(rows)
        else:
            convert = _convert_columns if isinstance(events, Mapping) else _convert_object
            table = convert(events, f"{source}, clip {quoted(clip)}")
            header, rows = table.header, list(zip(*table.columns, strict=True))
            if header == LAYOUTS[4] and rows and not isinstance(rows[0][0], str):
                header = [*LAYOUTS[3], "confidence"]  # since the key names the clip
        records += [dict(zip(header, row, strict=True), filename=clip) for row in rows]
        records.append({"filename": clip})
    return _convert_dicts(records, source)


def _convert_dicts(records: Sequence[Mapping[Any, Any]], source: str) -> Table:
    rows_by_keys: dict[tuple[Any, ...], list[int]] = {}
    for row, record in enumerate(records):
        rows_by_keys.setdefault(tuple(record), []).append(row)
    if len(rows_by_keys) == 1:
        (keys,) = rows_by_keys
        return Table(source, [*map(str, keys)], [[row[key] for row in records] for key in keys])
    columns: dict[str, list[Any]] = {}
    has_events = any("onset" in map(find_role, map(str, keys)) for keys in rows_by_keys)
    for keys, rows in rows_by_keys.items():
        roles = [find_role(str(key)) for key in keys]
        for key, role in zip(keys, roles, strict=True):
            # A misspelt event must not pass for a silent clip.
            is_unknown = not role and key not in _BOOKKEEPING_KEYS
            if is_unknown and has_events and {"onset", "offset", *LABEL_ROLES}.isdisjoint(roles):
                raise InputError(
                    f"{source}, row {rows[0] + 1}: the key {quoted(key)} is not understood. An "
                    "event has filename, onset, offset and event_label; a silent clip has only "
                    "its filename."
                )
            # A synonym takes its role's name, so that records may spell their keys differently.
            name = str(key)
            if role and role not in LABEL_ROLES and roles.count(role) == 1:
                name = role if split_unit(name)[1] in (None, 1) else name
            column = columns.get(name) or columns.setdefault(name, [None] * len(records))
            for row in rows:
                column[row] = records[row][key]
    return Table(source, [*columns], [*columns.values()])


def _convert_tuples(records: list[Any], source: str) -> Table:
    rows = [_to_list(record, f"{source}, row {row}") for row, record in enumerate(records, 1)]
    width = max(map(len, rows))
    for row, cells in enumerate(rows, 1):
        if width not in LAYOUTS or len(cells) not in (width, 1 if width > 3 else width):
            raise InputError(
                f"{source}, row {row} has {len(cells)} values. All events are (onset, offset, "
                "label), or all (filename, onset, offset, label). For frame scores or targets, "
                "use Scores(array, clips=..., classes=..., hop=...)."
            )
        cells += [None] * (width - len(cells))
    return Table(source, LAYOUTS[width], [*map(list, zip(*rows, strict=True))])


def _parse_json_table(text: str, source: str) -> Table:
    """Parse JSON Lines, a list of records, an object of columns or of clips, or a JAMS file."""
    if _JSON_LINES.match(text):
        lines = {number: line for number, line in enumerate(text.split("\n"), 1) if line.strip()}
        records = [parse_json_value(line, f"{source}, line {n}") for n, line in lines.items()]
        return replace(_convert_object(records, source), lines=[*lines], unit="line")
    content = parse_json_value(text, source)
    if not isinstance(content, dict) or (content and all(map(is_audio, content))):
        return _convert_object(content, source)
    if "annotations" in content:
        return _convert_jams(content, source)
    if not is_columns(content):
        raise InputError(
            f"{source} is a JSON object with the keys {listed(content)}. Give a list of records "
            "with filename, onset, offset and event_label, or one record in each line."
        )
    has_columns = all(isinstance(value, list | dict) for value in content.values())
    return _convert_object(content if has_columns else [content], source)


def _convert_jams(content: dict[str, Any], source: str) -> Table:
    """Take Scaper's foreground events. The outer time and duration include time stretching."""
    try:
        (annotation,) = (item for item in content["annotations"] if item["namespace"] == "scaper")
        events = [item for item in annotation["data"] if item["value"]["role"] != "background"]
        columns = [
            [event["time"] for event in events],
            [event["duration"] for event in events],
            [event["value"]["label"] for event in events],
        ]
    except (KeyError, TypeError, ValueError):
        raise InputError(
            f"{source} is JSON but not a Scaper JAMS file: that has one annotation in the "
            "namespace 'scaper', whose data each have a time, a duration, and a value with a "
            "label and a role. Give other events as a list of records."
        ) from None
    return Table(source, ["onset", "duration", "label"], columns)
