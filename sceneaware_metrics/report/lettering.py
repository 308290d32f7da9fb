"""Users' names on a plot: never markup, and never so long that they crowd out the data."""

import warnings
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any
from unicodedata import east_asian_width

from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.font_manager import FontProperties
from matplotlib.textpath import text_to_path

from ..errors import escape_controls
from .global_state import in_turn

LITERAL: dict[str, Any] = {"parse_math": False, "usetex": False}
BESIDE: dict[str, Any] = {
    "loc": "upper left",
    "bbox_to_anchor": (1, 1.03),
    "frameon": False,
    "fontsize": "small",
    "title_fontsize": "small",
}
_WIDEST_NAME, _MOST_LETTERS = 2.2, 80


@contextmanager
def any_script() -> Iterator[None]:
    """Text that is only measured, or left for a browser to draw, needs no glyphs here."""
    with in_turn(), warnings.catch_warnings():
        warnings.filterwarnings("ignore", r"Glyph \d+ .*missing|Matplotlib currently does not")
        yield


def short(name: str, inches: float = _WIDEST_NAME) -> str:
    """Cut in the middle, since names that are alike tend to differ at one end."""
    whole = text = escape_controls(name)
    kept = min(len(whole), _MOST_LETTERS) // 2
    while kept > 1 and (len(text) > _MOST_LETTERS or _inches(text) > inches):
        kept -= 1
        text = f"{whole[:kept]}…{whole[-kept:]}"
    return text


def width_of(names: Iterable[str]) -> float:
    """The inches that the widest name takes."""
    return max((_inches(short(name)) for name in names), default=0)


def name_rows(axes: Axes, names: Sequence[str], inches: float = _WIDEST_NAME) -> None:
    """Row 0 is at the top."""
    axes.set_yticks(range(len(names)), [short(name, inches) for name in names], **LITERAL)
    axes.set_ylim(len(names) - 0.5, -0.5)
    axes.tick_params(axis="y", length=0)


def name_lines(axes: Axes, lines: Sequence[Artist], names: Sequence[str], title: str = "") -> None:
    """A legend to the right. Names are set afterwards, as it drops those that start with "_"."""
    legend = axes.legend(lines, ["name"] * len(names), title=title, **BESIDE)
    for text, name in zip(legend.get_texts(), names, strict=True):
        text.set(text=name, **LITERAL)


def _inches(text: str) -> float:
    font = FontProperties(size="small")
    with any_script():
        points = text_to_path.get_text_width_height_descent(text, font, ismath=False)[0]
    # The box for a missing glyph can be narrower than the square that a CJK font draws.
    squares = sum(east_asian_width(character) in "WF" for character in text)
    return max(points, squares * font.get_size_in_points()) / 72
