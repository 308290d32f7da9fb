"""Sections as plain text that fits a terminal."""

import textwrap
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import zip_longest

from ..errors import escape_controls
from .markup import Cell, Section, format_cell

WIDTH = 80
GAP = 2
NARROWEST_NAME = 12
BEST_MARK = "*"
_FIRST_COMBINING = "\u0300"  # every character before the combining accents fills one column

Column = list[list[str]]
"""The lines of each cell, from the heading down."""


def to_text(sections: Iterable[Section], bold: Callable[[str], str] = str) -> str:
    """Write sections as lines of at most 80 columns. `bold` styles titles and the best values."""
    blocks = []
    for section in sections:
        lines = [*map(bold, _wrap(section.title))]
        lines += [part for line in section.lines for part in _wrap(line)]
        if section.header:
            lines += _write_table(section, bold)
        blocks.append("\n".join(lines))
        notes = [*section.notes]
        if any(_is_best(cell) for row in section.rows for cell in row):
            notes.insert(0, f"{BEST_MARK} The best of its column.")
        if notes:
            blocks.append("\n".join(part for note in notes for part in _wrap(note)))
    return "\n\n".join(blocks) + "\n"


def _wrap(line: str, width: int = WIDTH) -> list[str]:
    return textwrap.wrap(escape_controls(line), width, break_on_hyphens=False)


def _is_best(cell: str) -> bool:
    return isinstance(cell, Cell) and cell.is_best


def _measure_width(line: str) -> int:
    """Count the terminal columns that a line fills. An East Asian character fills two."""
    if line.isascii() or max(line) < _FIRST_COMBINING:
        return len(line)
    from rich.cells import cell_len

    return cell_len(line)


def _write_table(section: Section, bold: Callable[[str], str]) -> Iterator[str]:
    """Write the lines of a table. Columns that do not fit continue in another table below.

    Names wrap within their column, but numbers never do.
    """
    table, names = [section.header, *section.rows], section.names
    columns = [
        [format_cell(cell, escape_controls, BEST_MARK + "{}") for cell in cells]
        for cells in zip(*table, strict=True)
    ]
    widths = [max(_measure_width(line) for cell in column for line in cell) for column in columns]
    least = [min(width, NARROWEST_NAME) for width in widths[:names]]
    least += map(_find_least_width, columns[names:], widths[names:])
    parts = [[*range(names)]]
    for index in range(names, len(columns)):
        if len(parts[-1]) > names and _sum_widths([least[i] for i in (*parts[-1], index)]) > WIDTH:
            parts.append([*range(names)])
        parts[-1].append(index)

    for part in parts:
        if part is not parts[0]:
            yield ""
        fitted = _fit_widths([widths[i] for i in part], [least[i] for i in part], names)
        for number, row in enumerate(table):
            styles = [bold if _is_best(row[i]) else str for i in part]
            yield from _write_row([columns[i][number] for i in part], fitted, names, styles)
            if number == 0:
                yield (" " * GAP).join("-" * width for width in fitted)


def _sum_widths(widths: Sequence[int]) -> int:
    return sum(widths) + GAP * (len(widths) - 1)


def _find_least_width(column: Column, width: int) -> int:
    """Find the width of a column with its heading wrapped, if that saves enough space."""
    words = [word for line in column[0] for word in line.split()]
    narrowest = max(map(_measure_width, [*words, *(line for cell in column[1:] for line in cell)]))
    return narrowest if width - narrowest > GAP else width


def _fit_widths(widths: list[int], least: list[int], names: int) -> list[int]:
    """Shrink the columns to fit the terminal: first wrap the headings, and then the names."""
    if _sum_widths(widths) > WIDTH:
        widths[names:] = least[names:]
    for _ in range(_sum_widths(widths) - WIDTH):
        widest = max(range(names), key=widths.__getitem__)
        widths[widest] = max(widths[widest] - 1, least[widest])
    return widths


def _write_row(
    cells: Sequence[list[str]], widths: list[int], names: int, styles: list[Callable[[str], str]]
) -> Iterator[str]:
    columns = (
        [part for line in cell for part in _wrap_cell(line, width)]
        for cell, width in zip(cells, widths, strict=True)
    )
    for number, line in enumerate(zip_longest(*columns, fillvalue="")):
        parts = []
        for column, (part, width) in enumerate(zip(line, widths, strict=True)):
            padding = " " * (width - _measure_width(part))
            styled = part if number else styles[column](part)
            parts.append(styled + padding if column < names else padding + styled)
        yield (" " * GAP).join(parts).rstrip()


def _wrap_cell(line: str, width: int) -> list[str]:
    """Wrap a line of a cell that is wider than its column."""
    return (
        [line]
        if _measure_width(line) <= width
        else _wrap(line, width * len(line) // _measure_width(line))
    )
