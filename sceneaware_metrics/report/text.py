"""Text on plots, and figures as SVG that keeps text as text.

Users' names are never read as markup, and never so long that they crowd out the data. Measuring
and saving text changes matplotlib's settings and Python's warning filters. All threads of a
process share those, so the lock that guards them is here too.
"""

import io
import warnings
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from threading import RLock
from typing import Any
from unicodedata import east_asian_width

import matplotlib
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.font_manager import FontProperties
from matplotlib.textpath import text_to_path

from ..errors import escape_controls

NO_MARKUP: dict[str, Any] = {"parse_math": False, "usetex": False}
LEGEND_BESIDE: dict[str, Any] = {
    "loc": "upper left",
    "bbox_to_anchor": (1, 1.03),
    "frameon": False,
    "fontsize": "small",
    "title_fontsize": "small",
}
_WIDEST_NAME_INCHES = 2.2
_MOST_LETTERS = 80
_LOCK = RLock()


@contextmanager
def drawing_lock() -> Iterator[None]:
    """Let one thread draw at a time, so that none sees or restores the settings of another."""
    with _LOCK:
        yield


@contextmanager
def use_settings(settings: Mapping[str, Any]) -> Iterator[None]:
    """Change matplotlib's settings for a while.

    Unlike `rc_context`, this restores only what it changed, so it undoes no other thread's work.
    """
    current: Any = matplotlib.rcParams
    with _LOCK:
        before = {key: current[key] for key, value in settings.items() if current[key] != value}
        try:
            current.update({key: settings[key] for key in before})
            yield
        finally:
            current.update(before)


@contextmanager
def _allow_missing_glyphs() -> Iterator[None]:
    """Silence the warnings about glyphs, for text that is only measured or left to a browser."""
    with _LOCK, warnings.catch_warnings():
        warnings.filterwarnings("ignore", r"Glyph \d+ .*missing|Matplotlib currently does not")
        yield


def to_svg(figure: Figure, salt: str = "") -> str:
    """Write a figure as SVG, in which the viewer's fonts draw the text, and so any script.

    The same figure gives the same bytes. Figures with different salts share no ids.
    """
    buffer = io.StringIO()
    # savefig has no keywords for these two settings.
    with use_settings({"svg.fonttype": "none", "svg.hashsalt": salt}), _allow_missing_glyphs():
        metadata = dict.fromkeys(["Creator", "Date", "Format", "Type"])
        figure.savefig(buffer, format="svg", metadata=metadata)
    return buffer.getvalue()


def shorten(name: str, inches: float = _WIDEST_NAME_INCHES) -> str:
    """Cut out the middle of a name that is too wide. Similar names tend to differ at one end."""
    whole = text = escape_controls(name)
    kept = min(len(whole), _MOST_LETTERS) // 2
    while kept > 1 and (len(text) > _MOST_LETTERS or _measure_inches(text) > inches):
        kept -= 1
        text = f"{whole[:kept]}…{whole[-kept:]}"
    return text


def measure_widest(names: Iterable[str]) -> float:
    """Measure the widest of the names in inches, after shortening them."""
    return max((_measure_inches(shorten(name)) for name in names), default=0)


def label_rows(axes: Axes, names: Sequence[str], inches: float = _WIDEST_NAME_INCHES) -> None:
    """Write a name beside each row of a plot, with row 0 at the top."""
    axes.set_yticks(range(len(names)), [shorten(name, inches) for name in names], **NO_MARKUP)
    axes.set_ylim(len(names) - 0.5, -0.5)
    axes.tick_params(axis="y", length=0)


def label_lines(axes: Axes, lines: Sequence[Artist], names: Sequence[str], title: str = "") -> None:
    """Add a legend of users' names to the right of a plot."""
    # The names are set afterwards, because `legend` drops those that start with "_".
    legend = axes.legend(lines, ["name"] * len(names), title=title, **LEGEND_BESIDE)
    for text, name in zip(legend.get_texts(), names, strict=True):
        text.set(text=name, **NO_MARKUP)


def _measure_inches(text: str) -> float:
    font = FontProperties(size="small")
    with _allow_missing_glyphs():
        points = text_to_path.get_text_width_height_descent(text, font, ismath=False)[0]
    # The box for a missing glyph can be narrower than the square that a CJK font draws.
    squares = sum(east_asian_width(character) in "WF" for character in text)
    return max(points, squares * font.get_size_in_points()) / 72
