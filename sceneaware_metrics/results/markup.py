"""Sections of prose and one table each, written as Markdown, LaTeX or HTML."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from html import escape
from itertools import zip_longest
from typing import TYPE_CHECKING, NamedTuple

from ..errors import escape_controls as plain

if TYPE_CHECKING:
    import pandas as pd

_MARKDOWN = re.compile(r"[\\`*\[\]<>|~&$#]|(?<![^\W_])_|_(?![^\W_])")
_LATEX = str.maketrans(
    {mark: "\\" + mark for mark in "&%$#_{}"}
    | {"~": r"\textasciitilde{}", "^": r"\textasciicircum{}", "\\": r"\textbackslash{}"}
    | {"<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}"}
    | {"±": r"$\pm$", "†": r"$\dagger$", "×": r"$\times$"}  # noqa: RUF001
    | {"[": "{[}", "]": "{]}", "*": "{*}"}  # after a row's \\ these would be its arguments
)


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
    """The first `names` columns of the table hold text, the others numbers."""

    title: str = ""
    lines: Sequence[str] = ()
    header: Sequence[str] = ()
    rows: Sequence[Sequence[str]] = ()
    names: int = 1
    notes: Sequence[str] = ()
    """Below the table: what a reader needs to understand it."""
    is_aside: bool = False
    """Advice or a signature, which a paper does not print."""


def lines_of(cell: str, text: Callable[[str], str], bold: str) -> list[str]:
    """Each line as `text` writes it. The best value goes between the braces of `bold`."""
    if not isinstance(cell, Cell):
        return [text(cell)]
    return [bold.format(text(cell)) if cell.is_best else text(cell), *map(text, cell.below)]


def markdown(sections: Iterable[Section]) -> str:
    def text(cell: str) -> str:
        return _MARKDOWN.sub(r"\\\g<0>", plain(cell))

    def row_of(cells: Sequence[str]) -> str:
        return f"| {' | '.join('<br>'.join(lines_of(cell, text, '**{}**')) for cell in cells)} |"

    blocks = []
    for section in sections:
        if section.title:
            blocks.append(f"### {text(section.title)}")
        blocks += map(text, section.lines)
        if section.header:
            rule = [":--" if side == "left" else "--:" for side in _sides(section)]
            blocks.append("\n".join(map(row_of, [section.header, rule, *section.rows])))
        blocks += map(text, section.notes)
    return "\n\n".join(blocks) + "\n"


def markdown_table(frame: pd.DataFrame, names: int = 1) -> str:
    return markdown([Section(header=[*frame.columns], rows=frame.to_numpy().tolist(), names=names)])


def latex(sections: Iterable[Section]) -> str:
    """Tables for the booktabs package, to stand in a float or in the text. Asides are comments."""
    return "\n\n".join("\n".join(_latex_lines(section)) for section in sections) + "\n"


def _latex_lines(section: Section) -> Iterator[str]:
    if section.is_aside:
        yield from (f"% {plain(line)}" for line in (section.title, *section.lines) if line)
        return
    if section.title:
        yield rf"\noindent\textbf{{{_latex_text(section.title)}}}\par"
    yield from (rf"\noindent {_latex_text(line)}\par" for line in section.lines)
    if section.header:
        rows = [*map(_latex_row, section.rows)]
        between = "\n\\addlinespace\n" if any("\n" in row for row in rows) else "\n"
        yield r"\smallskip\noindent"
        yield rf"\begin{{tabular}}{{{''.join(side[0] for side in _sides(section))}}}"
        yield from (r"\toprule", _latex_row(section.header), r"\midrule", between.join(rows))
        yield from (r"\bottomrule", r"\end{tabular}\par\smallskip")
    if section.notes:
        notes = "\n".join(map(_latex_text, section.notes))
        yield rf"{{\noindent\footnotesize {notes}\par}}"


def _latex_row(cells: Sequence[str]) -> str:
    columns = (lines_of(cell, _latex_text, r"\textbf{{{}}}") for cell in cells)
    return "\n".join(" & ".join(line) + r" \\" for line in zip_longest(*columns, fillvalue=""))


def _latex_text(text: str) -> str:
    return plain(text).translate(_LATEX).replace("--", "-{}-")


def html(sections: Iterable[Section]) -> str:
    def text(cell: str) -> str:
        return escape(plain(cell))

    def row_of(tag: str, cells: Sequence[str], sides: list[str]) -> str:
        contents = ("<br>".join(lines_of(cell, text, "<b>{}</b>")) for cell in cells)
        parts = (
            f'<{tag} style="text-align:{side}">{content}</{tag}>'
            for side, content in zip(sides, contents, strict=True)
        )
        return f"<tr>{''.join(parts)}</tr>"

    parts = []
    for section in sections:
        if section.title:
            parts.append(f"<h4>{text(section.title)}</h4>")
        parts += [f"<p>{text(line)}</p>" for line in section.lines]
        if section.header:
            sides = _sides(section)
            body = "".join(row_of("td", row, sides) for row in section.rows)
            parts.append(
                f"<table><thead>{row_of('th', section.header, sides)}</thead>{body}</table>"
            )
        parts += [f"<p>{text(note)}</p>" for note in section.notes]
    # The classes keep a notebook from typesetting names with $ as mathematics.
    return '<div class="tex2jax_ignore mathjax_ignore">' + "\n".join(parts) + "</div>"


def _sides(section: Section) -> list[str]:
    return ["left" if column < section.names else "right" for column in range(len(section.header))]
