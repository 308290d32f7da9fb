"""The one reader of delimited text: finds the separator and the header, and splits the cells."""

import csv
import io
import re
from collections.abc import Collection, Iterator, Sequence
from itertools import pairwise
from typing import Any, NamedTuple

import pandas as pd

from ..errors import InputError, quoted
from .headers import role_of
from .table import Origin, Table
from .text import FilePath, read_text

SEPARATORS = "\t;,"
LARGE = 2**18  # characters from which pandas' parser repays its start-up
_PANDAS = tuple(map(int, pd.__version__.split(".")[:2]))
_NUMBER_SHAPES = bytes.maketrans(b"123456789.E", b"0000000000e")
_NUMBER = re.compile(r"[-+]?(\d+([.,]\d*)?|[.,]\d+)([eE][-+]?\d+)?")
_THOUSANDS = re.compile(r"[1-9]\d{0,2}(,\d{3})+")


def is_number(cell: str) -> bool:
    return _NUMBER.fullmatch(cell) is not None


def has_times(cells: Sequence[str]) -> bool:
    return any(first and second for first, second in pairwise(map(is_number, cells)))


def _exact_floats(text: bytes) -> dict[str, Any]:
    """Before 3.1, pandas needs its slow parser for an exponent or more than 15 digits.

    The fast one can then be off in the last digit, which would move a tie.
    """
    if _PANDAS >= (3, 1):
        return {}
    shapes = text.translate(_NUMBER_SHAPES)
    return {"float_precision": "round_trip"} if b"0" * 16 in shapes or b"0e" in shapes else {}


class Line(NamedTuple):
    number: int
    start: int
    end: int
    text: str

    def cells(self, separator: str) -> list[str]:
        """The cells, stripped, without the empty ones at the end."""
        split = self.text.split(separator)
        if '"' in self.text and len(self.text) < csv.field_size_limit():
            split = next(csv.reader([self.text], delimiter=separator, skipinitialspace=True))
        cells = [cell.strip() for cell in split]
        while cells and not cells[-1]:
            cells.pop()
        return cells


class Sheet:
    """A text table. Its `header` is the first line that names all `needs`; above it is a title.

    The search ends at a row with two numbers side by side, which is then the `first_row`.
    """

    def __init__(self, path: FilePath, needs: Collection[str], text: str | None = None) -> None:
        self.source = str(path)
        self.text = read_text(path) if text is None else text
        self.header: list[str] = []
        self.first_row: list[str] = []
        self.start = 0
        for line in self.lines():
            for separator in [mark for mark in SEPARATORS if mark in line.text]:
                cells = line.cells(separator)
                if needs and {*map(role_of, cells)}.issuperset(needs):
                    self.separator, self.header, self.start = separator, cells, line.end
                    return
                if has_times(cells):
                    self.separator, self.first_row = separator, cells
                    return
        self.separator = next((mark for mark in SEPARATORS if mark in self.text), "\t")

    def lines(self) -> Iterator[Line]:
        """The lines from `start` on that are not blank."""
        number, counted = 1, 0
        for match in re.compile(r"[^\n]+\n?").finditer(self.text, self.start):
            if match[0].strip(SEPARATORS + ' "\n'):
                number += self.text.count("\n", counted, match.start())
                counted = match.start()
                yield Line(number, *match.span(), match[0].rstrip("\n"))

    def table(self, header: list[str], numeric: Sequence[int] = (), more: bool = False) -> Table:
        """The rows from `start` on. With `more`, cells beyond the header are left unread."""
        # Slicing off the usual last newline saves `rstrip` a second copy of a large text.
        body = self.text[self.start : len(self.text) - self.text.endswith("\n")].rstrip("\n")
        first = self.text.count("\n", 0, self.start) + 1
        if len(body) > LARGE and (columns := self._split_fast(body, len(header), numeric)):
            return Table(
                Origin(self.source, range(first, first + len(columns[0]))), header, columns
            )
        cells, lines = self._split(body, first, len(header), more)
        columns = [cells[index :: len(header)] for index in range(len(header))]
        origin = Origin(self.source, lines)
        if "," in body and (self.separator != "," or '"' in body):
            self._settle_decimal_commas(columns, numeric, origin)
        return Table(origin, header, columns)

    def _split_fast(self, body: str, width: int, numeric: Sequence[int]) -> list[Any]:
        """The columns of a regular table with one row per line; nothing for any other."""
        empty: Any = {index: [""] for index in numeric}
        encoded = body.encode()
        try:
            frame: pd.DataFrame = pd.read_csv(
                io.BytesIO(encoded),
                sep=self.separator,
                header=None,
                dtype={index: float if index in numeric else object for index in range(width)},
                na_values=empty,
                keep_default_na=False,
                skip_blank_lines=False,
                skipinitialspace=True,
                **_exact_floats(encoded),
            )
        except ValueError:
            return []
        regular = frame.shape == (body.count("\n") + 1, width)
        return [column.to_numpy() for _, column in frame.items()] if regular else []

    def _split(self, body: str, first: int, width: int, more: bool) -> tuple[list[str], list[int]]:
        reader = csv.reader(io.StringIO(body), delimiter=self.separator, skipinitialspace=True)
        cells: list[str] = []
        lines: list[int] = []
        line = first
        try:
            for row in reader:
                following = first + reader.line_num
                if following > line + 1 and self._swallows_rows(row):
                    raise csv.Error("a quotation mark opens here and takes in the next rows")
                if len(row) != width:
                    if not more and "".join(row[width:]).strip():
                        raise InputError(
                            f"{self.source}, line {line}: {len(row)} cells where {width} are "
                            f"expected. Put text that holds {quoted(self.separator)} in double "
                            "quotes, write decimals with a point, and name every column."
                        )
                    row = row[:width] + [""] * (width - len(row))
                cells += row
                lines.append(line)
                line = following
        except csv.Error as error:
            raise InputError(f"{self.source}, line {line}: {error}. Check its quotes.") from None
        return cells, lines

    def _swallows_rows(self, row: list[str]) -> bool:
        """A note may run over several lines, but those do not look like rows."""
        continuations = (rest for cell in row for rest in cell.split("\n")[1:])
        marks = 2 if len(self.header or self.first_row) > 2 else 0
        return any(rest.count(self.separator) >= marks for rest in continuations)

    def _settle_decimal_commas(
        self, columns: list[Any], numeric: Sequence[int], origin: Origin
    ) -> None:
        commas = [
            (row, cell) for i in numeric for row, cell in enumerate(columns[i]) if "," in cell
        ]
        if not commas:
            return
        mixed = any("." in cell for index in numeric for cell in columns[index])
        grouped = all(_THOUSANDS.fullmatch(cell.strip()) for _, cell in commas)
        if mixed or (grouped and self.separator != ";"):
            row, cell = commas[0]
            raise InputError(
                f"{origin.of(row)}: the comma in {quoted(cell)} could mark decimals or thousands. "
                "Write all numbers with one decimal mark and no thousands separator."
            )
        for index in numeric:
            columns[index] = [cell.replace(",", ".") for cell in columns[index]]
