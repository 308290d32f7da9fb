"""Columns of raw cells, from a file or from memory, and their conversion to names and numbers."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from ..core.arrays import Array
from ..core.names import is_audio
from ..errors import InputError, listed, quoted
from .cells import MISSING, NUMBER, as_number, as_seconds, as_text, factorized, plain_numbers
from .headers import SYNONYMS, TIME_ROLES, role_of, simplified, without_unit
from .problems import Problem, raise_for

_TOTALS = frozenset({"total", "totals", "grand total", "sum"})
_VALUE = re.compile(r"\s*([-+.#\d].*|.|n/?an?|inf\w*|true|false|yes|no)\s*", re.IGNORECASE)


class Names(NamedTuple):
    """A text column: for each row an index into the distinct names, or -1 if it is empty."""

    codes: Array
    names: list[str]

    def texts(self) -> list[str]:
        texts: list[str] = np.array([*self.names, ""], dtype=object)[self.codes].tolist()
        return texts


class Origin(NamedTuple):
    """Where rows come from. `lines` has each row's line in a file."""

    source: str
    lines: Sequence[int] | None = None
    typed: bool = False
    """Whether the cells have types although they come from lines, as those of JSON do."""
    rows: Sequence[int] | None = None
    """Without lines: each row's first number, if rows were dropped or repeated since."""

    @property
    def _unit(self) -> str:
        return "row" if self.lines is None else "line"

    def number(self, row: int) -> int:
        numbers = self.rows if self.lines is None else self.lines
        return row + 1 if numbers is None else numbers[row]

    def renumber(self, numbers: Sequence[int]) -> Origin:
        return self._replace(rows=numbers) if self.lines is None else self._replace(lines=numbers)

    def of(self, row: int) -> str:
        return f"{self.source}, {self._unit} {self.number(row)}"

    def problem(self, row: int, text: str) -> Problem:
        return Problem(self.source, self.number(row), text, self._unit)

    def problems(self, bad: Array, text: str) -> list[Problem]:
        return [self.problem(row, text) for row in bad.nonzero()[0].tolist()]

    def refuse(self, bad: Array, problem: str) -> None:
        """Raise `BadRows` with all the bad rows, if there are any."""
        raise_for(self.problems(bad, problem))


@dataclass(eq=False)
class Table:
    origin: Origin
    header: list[str]
    columns: Sequence[Any] | Array
    """A sequence of cells for each column. A table of floats only may be one array."""
    notices: Sequence[str] = ()
    problems: Sequence[Problem] = ()
    """The rows that could not be split into cells, if its reader asked to go on without them."""
    roles: list[str | None] = field(init=False)
    simple_header: list[str] = field(init=False)

    def __post_init__(self) -> None:
        self.roles = [*map(role_of, self.header)]
        self.simple_header = [*map(simplified, self.header)]
        self._names: dict[int, Names] = {}

    @staticmethod
    def of_frame(frame: pd.DataFrame, source: str) -> Table:
        """An index becomes columns, unless it only numbers the rows."""
        index = frame.index
        if index.name is not None or index.dtype.kind not in "iuf":
            has_files = "filename" in (role_of(str(name)) for name in frame.columns)
            if not has_files or any(role_of(str(name)) for name in index.names):
                frame = frame.reset_index(allow_duplicates=True)
        header = [str(name).strip() for name in frame.columns.tolist()]
        # Asking for the types is slow, and a table with labels hardly has only floats.
        block = None if "event_label" in map(role_of, header) else _floats_of(frame)
        columns = [column.values for _, column in frame.items()] if block is None else block
        return Table(Origin(source), header, columns)

    def __len__(self) -> int:
        return len(self.columns[0]) if len(self.columns) else 0

    @property
    def source(self) -> str:
        return self.origin.source

    @property
    def _is_text(self) -> bool:
        return self.origin.lines is not None and not self.origin.typed

    def named(self, name: str) -> int | None:
        if name in self.header:
            return self.header.index(name)
        wanted = simplified(name)
        return self.simple_header.index(wanted) if wanted in self.simple_header else None

    def taking(self, rows: list[int]) -> Table:
        return replace(
            self,
            origin=self.origin.renumber([*map(self.origin.number, rows)]),
            columns=[[column[row] for row in rows] for column in self.columns],
        )

    def with_column(self, index: int, cells: Any) -> Table:
        return replace(self, columns=[*self.columns[:index], cells, *self.columns[index + 1 :]])

    def candidates(self, role: str) -> list[int]:
        """The columns that could have a role: one, if it has the usual name or they all agree."""
        if self.roles.count(role) < 2:
            return [self.roles.index(role)] if role in self.roles else []
        found = [index for index, own in enumerate(self.roles) if own == role]
        synonyms = SYNONYMS[role].split()
        rank = {
            index: (synonyms.index(self.simple_header[index]), self.header[index] != role)
            for index in found
        }
        best = [index for index in found if rank[index] == min(rank.values())]
        if role in TIME_ROLES and all(self._same_times(found[0], other) for other in found):
            return best[:1]
        if rank[best[0]][0] == 0 or (
            role == "filename" and all(self._same_clips(best[0], other) for other in found)
        ):
            return best
        return found

    def find(self, role: str) -> int | None:
        if len(found := self.candidates(role)) > 1:
            raise InputError(
                f"{self.source}: the columns {listed([self.header[index] for index in found])} "
                f"could each be the {role}. Keep one, or rename the right one to '{role}'."
            )
        return found[0] if found else None

    def _same_clips(self, first: int, second: int) -> bool:
        """Whether two columns name the same clips, as a path and its base name do."""
        pairs = {*zip(self.texts(first), self.texts(second), strict=True)}
        one_to_one = all(len({*side}) == len(pairs) for side in zip(*pairs, strict=True))
        return one_to_one or all(path.endswith(name) for path, name in pairs)

    def _same_times(self, first: int, second: int) -> bool:
        """Whether two columns hold the same times, as ELAN writes them in several units."""
        one, other = (self.seconds(index, []) for index in (first, second))
        return np.allclose(one, other, rtol=0, atol=1e-6, equal_nan=True)

    def require(self, role: str) -> int:
        if (index := self.find(role)) is None:
            raise InputError(
                f"{self.source} has no '{role}' column, only {listed(self.header, 12)}. "
                "Add it or rename one."
            )
        return index

    def names(self, index: int) -> Names:
        if index not in self._names:
            self._names[index] = self._names_of(index)
        return self._names[index]

    def _names_of(self, index: int) -> Names:
        cells = self.columns[index]
        try:
            if isinstance(cells, list):
                seen: dict[Any, int] = {}
                codes = np.array([seen.setdefault(cell, len(seen)) for cell in cells], np.int64)
                distinct = list(seen)
            else:
                codes, distinct = factorized(cells, is_text=self._is_text)
        except TypeError:
            raise InputError(
                f"{self.source}: a cell of the column {quoted(self.header[index])} holds several "
                "values. Give each its own row, or name a column of labels 'event_labels'."
            ) from None
        try:
            texts = list(map(str.strip, distinct))
        except TypeError:
            texts = list(map(as_text, distinct))
        if texts == distinct and "" not in texts:
            return Names(codes, texts)
        position = {text: i for i, text in enumerate(dict.fromkeys(filter(None, texts)))}
        return Names(np.array([*(position.get(t, -1) for t in texts), -1])[codes], list(position))

    def is_remark(self, index: int) -> bool:
        """Whether a column has words only, so that it is no class among columns of numbers."""
        cells = self.columns[index]
        if len(cells) and isinstance(cells[0], str) and _VALUE.fullmatch(cells[0]):
            return False
        is_numeric = isinstance(cells, np.ndarray) and cells.dtype.kind in "biuf"
        words = [] if is_numeric else self.names(index).names
        return bool(words) and not any(map(_VALUE.fullmatch, words))

    def texts(self, index: int) -> list[str]:
        return self.names(index).texts()

    def clips(self, index: int) -> Names:
        """A column of file names, which must not end in a spreadsheet's row of totals."""
        codes, names = clips = self.names(index)
        if len(names) > 1 and names[-1].lower() in _TOTALS and is_audio(names[0]):
            problem = f"{quoted(names[-1])} is not named like the other clips. Remove the row."
            self.origin.refuse(codes == len(names) - 1, problem)
        return clips

    def content(self, index: int) -> str:
        """What a column holds: "nothing", "integers", "fractions" (among numbers) or "words"."""
        cells = self.columns[index]
        if isinstance(cells, np.ndarray) and cells.dtype.kind in "biuf":
            values = cells[np.isfinite(cells)].astype(float)
        else:
            names = [name for name in self.names(index).names if name.lower() not in MISSING]
            if not all(map(NUMBER.fullmatch, names)):
                return "words"
            values = np.array([name.replace(",", ".") for name in names], float)
        if not len(values):
            return "nothing"
        return "integers" if (values == np.floor(values)).all() else "fractions"

    def numbers(self, index: int, problems: list[Problem] | None = None) -> Array:
        """A column as float64, with NaN for empty cells.

        Cells that are no numbers are refused or, given a list of `problems`, added to that.
        """
        return self._converted(index, problems, None)

    def seconds(
        self, index: int, problems: list[Problem] | None = None, unit: float | None = None
    ) -> Array:
        """As `numbers`, from clock times, or from numbers in `unit` or else that of the header."""
        return self._converted(index, problems, unit or without_unit(self.header[index])[1] or 1)

    def _converted(self, index: int, problems: list[Problem] | None, unit: float | None) -> Array:
        cells = self.columns[index]
        values = plain_numbers(cells, self._is_text)
        if values is not None:
            return values if unit is None or unit == 1 else values * unit
        values = np.full(len(cells), np.nan)
        advice = "Write a plain number such as 12.5" if unit is None else "Write 62.5 or 1:02.5"
        bad = []
        for row, cell in enumerate(cells):
            try:
                values[row] = as_number(cell) if unit is None else as_seconds(cell, unit)
            except (TypeError, ValueError, OverflowError):
                text = (
                    f"{quoted(cell)} in the column {quoted(self.header[index])} is not a number. "
                    f"{advice}, and check the header and the separators."
                )
                bad.append(self.origin.problem(row, text))
        if problems is None:
            raise_for(bad)
        else:
            problems += bad
        return values


def _floats_of(frame: pd.DataFrame) -> Sequence[Any] | Array | None:
    """A table of floats comes out in one step, which is far quicker than column by column."""
    types = frame.dtypes.tolist()
    if not types or not all(isinstance(own, np.dtype) and own.kind == "f" for own in types):
        return None
    block: Array = frame.to_numpy().T
    if len(set(types)) == 1:
        return block
    return [column.astype(own, copy=False) for column, own in zip(block, types, strict=True)]
