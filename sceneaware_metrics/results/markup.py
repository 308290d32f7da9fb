"""Sections, each with some text and at most one table, as plain text, Markdown, LaTeX or HTML."""

from __future__ import annotations

import re
import textwrap
from collections.abc import Callable, Iterable, Iterator, Sequence
from html import escape
from itertools import zip_longest
from typing import TYPE_CHECKING, NamedTuple

from ..errors import escape_controls

if TYPE_CHECKING:
    import pandas as pd

_MARKDOWN_SYNTAX = re.compile(r"[\\`*\[\]<>|~&$#]|(?<![^\W_])_|_(?![^\W_])")
_LATEX_ESCAPES = str.maketrans(
    {mark: "\\" + mark for mark in "&%$#_{}"}
    | {"~": r"\textasciitilde{}", "^": r"\textasciicircum{}", "\\": r"\textbackslash{}"}
    | {"<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}"}
    | {"±": r"$\pm$", "†": r"$\dagger$", "×": r"$\times$"}  # noqa: RUF001
    | {"[": "{[}", "]": "{]}", "*": "{*}"}  # after a row's \\ these would be its arguments
)
_PAGE_START = """<!DOCTYPE html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<title>Results</title>
<style>
body { max-width: 60rem; margin: 2.5rem auto; padding: 0 1.25rem; font: 15px/1.5 sans-serif; }
div { overflow-x: auto; }
h4 { margin: 1.6rem 0 .4rem; font-size: 1.15rem; }
p { margin: .3rem 0; color: #555; font-size: 13px; }
table { margin: .8rem 0; border-block: 1.5px solid; border-collapse: collapse; }
thead { border-bottom: 1px solid; }
th, td { padding: .3rem .9rem; vertical-align: top; font-variant-numeric: tabular-nums; }
tbody tr:nth-child(even) { background: #f5f5f5; }
</style>
<h1>Results</h1>
"""


class Cell(str):
    """The text of a table's cell, which may be the best of its column or have lines below it."""

    __slots__ = ("below", "is_best")
    below: Sequence[str]
    is_best: bool

    def __new__(cls, text: str, below: Sequence[str] = (), is_best: bool = False) -> Cell:
        cell = super().__new__(cls, text)
        cell.below, cell.is_best = below, is_best
        return cell


class Section(NamedTuple):
    """A title, lines of text, a table and notes. Each of them is optional."""

    title: str = ""
    lines: Sequence[str] = ()
    header: Sequence[str] = ()
    rows: Sequence[Sequence[str]] = ()
    names: int = 1
    """How many columns at the left hold text. The other columns hold numbers."""
    notes: Sequence[str] = ()
    """Lines below the table that a reader needs to understand it."""
    is_aside: bool = False
    """Whether this is a signature, which a paper does not print."""

    @property
    def alignments(self) -> list[str]:
        return ["left" if column < self.names else "right" for column in range(len(self.header))]


def format_cell(cell: str, escape_text: Callable[[str], str], bold: str) -> list[str]:
    """Escape each line of a cell. The best value of a column goes into the template `bold`."""
    text = escape_text(cell)
    if not isinstance(cell, Cell):
        return [text]
    return [bold.format(text) if cell.is_best else text, *map(escape_text, cell.below)]


def to_markdown(sections: Iterable[Section]) -> str:
    """Write sections as Markdown, with GitHub's tables."""
    blocks = []
    for section in sections:
        if section.title:
            blocks.append(f"### {_escape_markdown(section.title)}")
        blocks += map(_escape_markdown, section.lines)
        if section.header:
            rule = [":--" if side == "left" else "--:" for side in section.alignments]
            blocks.append(
                "\n".join(map(_write_markdown_row, [section.header, rule, *section.rows]))
            )
        blocks += map(_escape_markdown, section.notes)
    return "\n\n".join(blocks) + "\n"


def markdown_table(frame: pd.DataFrame, names: int = 1) -> str:
    """Write a DataFrame of strings as Markdown. The first `names` columns are aligned left."""
    return to_markdown([Section("", (), [*frame.columns], frame.to_numpy().tolist(), names)])


def _write_markdown_row(row: Sequence[str]) -> str:
    cells = ("<br>".join(format_cell(cell, _escape_markdown, "**{}**")) for cell in row)
    return f"| {' | '.join(cells)} |"


def _escape_markdown(text: str) -> str:
    return _MARKDOWN_SYNTAX.sub(r"\\\g<0>", escape_controls(text))


def to_latex(sections: Iterable[Section]) -> str:
    """Write sections as LaTeX for the booktabs package. Asides become comments."""
    return "\n\n".join("\n".join(_write_latex_lines(section)) for section in sections) + "\n"


def _write_latex_lines(section: Section) -> Iterator[str]:
    if section.is_aside:
        yield from (
            f"% {escape_controls(line)}" for line in (section.title, *section.lines) if line
        )
        return
    if section.title:
        yield rf"\noindent\textbf{{{_escape_latex(section.title)}}}\par"
    yield from (rf"\noindent {_escape_latex(line)}\par" for line in section.lines)
    if section.header:
        rows = [*map(_write_latex_row, section.rows)]
        separator = "\n\\addlinespace\n" if any("\n" in row for row in rows) else "\n"
        yield r"\smallskip\noindent"
        yield rf"\begin{{tabular}}{{{''.join(side[0] for side in section.alignments)}}}"
        yield from (
            r"\toprule",
            _write_latex_row(section.header),
            r"\midrule",
            separator.join(rows),
        )
        yield from (r"\bottomrule", r"\end{tabular}\par\smallskip")
    if section.notes:
        notes = "\n".join(map(_escape_latex, section.notes))
        yield rf"{{\noindent\footnotesize {notes}\par}}"


def _write_latex_row(row: Sequence[str]) -> str:
    cells = (format_cell(cell, _escape_latex, r"\textbf{{{}}}") for cell in row)
    return "\n".join(" & ".join(line) + r" \\" for line in zip_longest(*cells, fillvalue=""))


def _escape_latex(text: str) -> str:
    return escape_controls(text).translate(_LATEX_ESCAPES).replace("--", "-{}-")


def to_html(sections: Iterable[Section]) -> str:
    """Write sections as one HTML element, for a notebook or the report."""
    parts = []
    for section in sections:
        if section.title:
            parts.append(f"<h4>{_escape_html(section.title)}</h4>")
        parts += [f"<p>{_escape_html(line)}</p>" for line in section.lines]
        if section.header:
            alignments = section.alignments
            head = _write_html_row("th", section.header, alignments)
            body = "".join(_write_html_row("td", row, alignments) for row in section.rows)
            parts.append(f"<table><thead>{head}</thead>{body}</table>")
        parts += [f"<p>{_escape_html(note)}</p>" for note in section.notes]
    # The classes keep a notebook from typesetting names with $ as mathematics.
    return '<div class="tex2jax_ignore mathjax_ignore">' + "\n".join(parts) + "</div>"


def to_page(sections: Iterable[Section]) -> str:
    """Write sections as a web page that needs no other file. Asides are left out."""
    return f"{_PAGE_START}{to_html(each for each in sections if not each.is_aside)}\n</html>\n"


def _write_html_row(tag: str, row: Sequence[str], alignments: list[str]) -> str:
    contents = ("<br>".join(format_cell(cell, _escape_html, "<b>{}</b>")) for cell in row)
    cells = (
        f'<{tag} style="text-align:{side}">{content}</{tag}>'
        for side, content in zip(alignments, contents, strict=True)
    )
    return f"<tr>{''.join(cells)}</tr>"


def _escape_html(text: str) -> str:
    return escape(escape_controls(text))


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
