"""What all plots share: the figure, its style and text, and the choices of what to show.

Lengths are in inches. Users' names are never read as markup, and never so long that they crowd out
the data. Measuring and saving text changes matplotlib's settings and Python's warning filters. All
threads of a process share those, so the lock that guards them is here too.
"""

import io
import warnings
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from threading import RLock
from typing import Any
from unicodedata import east_asian_width

import matplotlib
import numpy as np
import pandas as pd
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.font_manager import FontProperties
from matplotlib.textpath import text_to_path
from matplotlib.ticker import MaxNLocator

from ..core.arrays import Array
from ..errors import SettingError, escape_controls, listed, quoted
from ..results.leaderboard import Leaderboard, Ranking
from ..results.result import Result

Panels = Axes | Sequence[Axes] | Array
"""What `ax=` takes, as `subplots` returns it."""

FULL_WIDTH = 10.0
HALF_WIDTH = 4.85
"""Two plots of this width fit side by side on the page."""
LEAST_WIDTH = 4.2
ROW_HEIGHT = 0.21
MOST_ROWS = 30

# Okabe and Ito's colours, which stay distinct under every common colour blindness.
BLUE, SKY, VERMILION, ORANGE = "#0072b2", "#56b4e9", "#d55e00", "#e69f00"
GREEN, PURPLE, YELLOW = "#009e73", "#cc79a7", "#f0e442"
INK, GREY, PALE = "#222222", "#a6a6a6", "#e9e9e9"
ERROR_STYLES: dict[str, dict[str, Any]] = {
    "fp2": {"label": "Severe false positive", "color": VERMILION},
    "fp1": {"label": "Mild false positive", "color": SKY},
    "fp": {"label": "False positive", "color": SKY},
    "fn": {"label": "Miss", "color": YELLOW},
}


class NothingToPlot(SettingError):
    """The result lacks what this plot shows. The message says how to get it.

    >>> from sceneaware_metrics import report
    >>> try:
    ...     report.plot_psd_roc(sam.evaluate([(0, 1, "dog")], []))
    ... except report.NothingToPlot as error:
    ...     print(error)
    A PSD-ROC needs the PSDS criterion, such as the preset psds1.
    """


class Plot(Figure):
    """A figure that a notebook shows, although it is not registered with pyplot."""

    def _repr_svg_(self) -> str:
        return to_svg(self)


class Canvas:
    """The panels of a plot: as many of the user's axes as there are, or those of a new figure."""

    def __init__(
        self,
        ax: Panels | None,
        width: float,
        height: float,
        rows: int = 1,
        columns: int = 1,
        **layout: Any,
    ) -> None:
        self.is_new = ax is None
        if ax is None:
            ax = Plot((width, height), layout="constrained").subplots(rows, columns, **layout)
        self.panels = _list_axes(ax)[: rows * columns]
        self.axes = self.panels[0]
        """The main panel."""
        self.figure: Figure = self.axes.figure.figure  # for a subfigure, this is the whole figure

    def add_legend(self, handles: Sequence[Artist]) -> Figure:
        """Add a legend below a new figure, or beside the user's axes. Return the figure."""
        if self.is_new:
            self.figure.legend(
                handles=handles,
                loc="outside lower center",
                ncols=len(handles),
                frameon=False,
                fontsize="small",
                columnspacing=1.4,
                handletextpad=0.5,
            )
        else:
            self.panels[-1].legend(handles=handles, **LEGEND_BESIDE)
        return self.figure


def _list_axes(ax: Panels) -> list[Axes]:
    panels: list[Axes] = np.array(ax, dtype=object).ravel().tolist()
    if not panels or not all(isinstance(panel, Axes) for panel in panels):
        raise SettingError(
            f"ax= takes matplotlib axes, one or a list of them, not this {type(ax).__name__}."
        )
    return panels


def count_axes(ax: Panels | None) -> int | None:
    """Count the axes that the user gave. None means a new figure, which has no limit."""
    return None if ax is None else len(_list_axes(ax))


def style_axes(axes: Axes, grid: Any = None, **properties: Any) -> None:
    """Give axes an open frame and small labels, and set `properties` such as `xlabel`.

    `grid` is the axis whose ticks get faint lines: "x", "y" or "both".
    """
    axes.spines[["top", "right"]].set_visible(False)
    axes.spines[["left", "bottom"]].set_color(GREY)
    axes.tick_params(labelsize="small", color=GREY)
    axes.set(axisbelow=True, **properties)
    for axis in axes.xaxis, axes.yaxis:
        axis.label.set_fontsize("small")
    axes.grid(False)
    if grid:
        axes.grid(True, axis=grid, color=PALE, linewidth=0.7)


def make_round_ticks(most: int = 10, integer: bool = True) -> MaxNLocator:
    """Make ticks with at most `most` steps of 1, 2 or 5 times a power of ten."""
    return MaxNLocator(most, integer=integer, steps=[1, 2, 5, 10])


def format_percent(fraction: float, _position: float) -> str:
    """Write the label of a tick in percent."""
    return f"{round(100 * fraction, 6):g}"


def draw_error_bars(
    axes: Axes, counts: pd.DataFrame, result: Result, label: str, misses: bool = False
) -> list[Any]:
    """Draw a stacked bar of each row's false positives, and optionally its misses.

    Return the handles for a legend.
    """
    kinds = ["fp2", "fp1"] if result.rules.has_severity else ["fp"]
    left, handles = np.zeros(len(counts)), []
    for kind in [*kinds, "fn"] if misses else kinds:
        handles.append(axes.barh(range(len(counts)), counts[kind], 0.7, left, **ERROR_STYLES[kind]))
        left = left + counts[kind].to_numpy()
    style_axes(axes, "x", xlabel=label, xlim=(0, 1.03 * max(left.max(), 1)))
    axes.xaxis.set_major_locator(make_round_ticks(5))
    axes.xaxis.set_major_formatter("{x:,.0f}")
    return handles


def check_result(result: object) -> None:
    """Refuse anything but one result."""
    if isinstance(result, Leaderboard):
        raise SettingError(
            "This plot shows one result, not a leaderboard. Pass one of the leaderboard's "
            "`results`."
        )
    if not isinstance(result, Result):
        raise SettingError(
            f"This needs a result of `evaluate`, not this {type(result).__name__}. Of several "
            "results, pass one."
        )


def check_result_or_leaderboard(scored: object) -> None:
    """Refuse anything but a result or a leaderboard."""
    if not isinstance(scored, Result | Leaderboard):
        raise SettingError(
            "This needs a result of `evaluate` or a leaderboard of `compare`, not this "
            f"{type(scored).__name__}. `Leaderboard(results)` puts several results together."
        )


def check_has_counts(result: Result) -> None:
    """Refuse anything but a result that has counts."""
    check_result(result)
    if result.evaluation.counts is None:
        raise NothingToPlot(
            "There are no counts to plot. They need one set of detections: one table of a set of "
            "operating points, or a threshold that suits the scores."
        )


def check_most(most: int | None) -> None:
    """Refuse a limit that is not a positive whole number or None."""
    if most is not None and not (isinstance(most, int | np.integer) and most >= 1):
        raise SettingError(f"most must be at least 1, or None for all, not {quoted(most)}.")


def select_ranking(rankings: Sequence[Ranking], preset: str | None) -> Ranking:
    """Select the ranking of a preset. If there is only one ranking, `preset` may be None."""
    by_name = {ranking.name: ranking for ranking in rankings if len(ranking.table)}
    if not by_name:
        raise NothingToPlot("No system could be scored. See the leaderboard's `failures`.")
    if preset is None and len(by_name) == 1:
        (preset,) = by_name
    if preset not in by_name:
        raise NothingToPlot(f"Give preset= one of {listed(by_name)}, not {quoted(preset)}.")
    return by_name[preset]


def select_worst(counts: pd.DataFrame, most: int | None) -> list[str]:
    """Name the rows with the most severe false positives, and then with the most errors."""
    check_most(most)
    keys = pd.DataFrame({"severe": counts["fp2"], "all": counts["fp"] + counts["fn"]})
    return keys.sort_values(["severe", "all"], ascending=False).index[:most].tolist()


def describe_selection(shown: int, total: int, nouns: str) -> str:
    """Say how many classes or scenes a plot shows, or return "" if it shows all."""
    return f"{shown:,} of {total:,} {nouns}, by errors" if shown < total else ""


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
