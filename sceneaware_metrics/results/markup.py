"""Sections, each with some text and at most one table, written as Markdown, LaTeX or HTML."""

from __future__ import annotations

import re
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
