"""F, HM and IoU side by side, for classes and for systems."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from ..core.measures import is_threshold_free
from ..errors import SettingError
from ..results.leaderboard import Leaderboard, Ranking
from ..results.result import Result
from ..results.titles import TITLES, format_title
from .canvas import (
    BLUE,
    FULL_WIDTH,
    GREEN,
    GREY,
    HALF_WIDTH,
    INK,
    LEAST_WIDTH,
    ROW_HEIGHT,
    VERMILION,
    Canvas,
    NothingToPlot,
    Panels,
    percent_ticks,
    round_ticks,
    tidy,
)
from .global_state import in_turn
from .lettering import name_rows, width_of
from .worst import MOST_ROWS, check_counted, chosen_ranking, selection, worst

# F is an open ring, so that HM shows inside it where the two are equal.
_MARKS: dict[str, dict[str, Any]] = {
    "f_score": {"marker": "o", "color": BLUE, "markersize": 7.5, "markerfacecolor": "white"},
    "hm": {"marker": "D", "color": VERMILION, "markersize": 3.6},
    "iou": {"marker": "|", "color": INK, "markersize": 8, "markeredgewidth": 1.3},
}


@in_turn()
def plot_class_scores(
    result: Result, most: int | None = MOST_ROWS, *, ax: Panels | None = None
) -> Figure:
    """F, HM and IoU of each class, best F first.

    Args:
        result: What `evaluate` gave.
        most: How many of the classes with the worst errors to show, or None for all.
        ax: Your own axes to draw on.

    Returns:
        The figure that was drawn on.

    >>> from sceneaware_metrics import report
    >>> result = sam.evaluate([(0, 1, "cat"), (0, 1, "dog")], [(0, 1, "dog")])
    >>> [name.get_text() for name in report.plot_class_scores(result).axes[0].get_yticklabels()]
    ['dog', 'cat']
    """
    scored = _scored_classes(result)
    shown = scored[scored.index.isin(worst(scored, most))]
    names = shown.index.tolist()
    width = np.clip(width_of(names) + 3, LEAST_WIDTH, HALF_WIDTH)
    canvas = Canvas(ax, width, 0.85 + ROW_HEIGHT * len(names))
    (axes,) = canvas.panels
    canvas.legend(_draw_rows(axes, shown))
    name_rows(axes, names)
    axes.set_xlim(-0.03, 1.03)
    axes.set_xlabel("Score %", fontsize="small")
    axes.set_ylabel(selection(len(shown), len(scored), "classes"), fontsize="small")
    return canvas.figure


@in_turn()
def plot_class_overview(result: Result, *, ax: Panels | None = None) -> Figure:
    """F, HM and IoU of every class, best F first and unnamed, for large vocabularies.

    Args:
        result: What `evaluate` gave.
        ax: Your own axes to draw on.

    Returns:
        The figure that was drawn on.

    >>> from sceneaware_metrics import report
    >>> result = sam.evaluate([(0, 1, "cat"), (0, 1, "dog")], [(0, 1, "dog")])
    >>> report.plot_class_overview(result).axes[0].lines[0].get_ydata().tolist()
    [1.0, 0.0]
    """
    scored = _scored_classes(result)
    canvas = Canvas(ax, FULL_WIDTH, 2.9)
    (axes,) = canvas.panels
    tidy(axes, "y")
    places, handles = np.arange(len(scored)) + 1, []
    for name in _defined(scored):
        (dots,) = axes.plot(places, scored[name], linestyle="", label=TITLES[name], **_MARKS[name])
        dots.set(markersize=dots.get_markersize() * 0.55, markeredgewidth=0.6)
        handles.append(dots)
    axes.set(xlim=(0, len(scored) + 1), ylim=(-0.03, 1.03))
    axes.xaxis.set_major_locator(round_ticks())
    axes.yaxis.set_major_formatter(percent_ticks())
    axes.set_xlabel("Classes, by falling F", fontsize="small")
    axes.set_ylabel("Score %", fontsize="small")
    canvas.legend(handles)
    return canvas.figure


@in_turn()
def plot_leaderboard(
    board: Leaderboard, preset: str | None = None, *, ax: Panels | None = None
) -> Figure:
    """Each system's ranking value with its interval and its runs, and beside it F, HM and IoU.

    Args:
        board: What `compare` gave.
        preset: Which ranking to show, if there are several; "combined" for a challenge's total.
        ax: Your own axes: one for the ranking value, or two to have F, HM and IoU too.

    Returns:
        The figure that was drawn on.

    >>> from sceneaware_metrics import report
    >>> board = sam.compare([(0, 2, "dog")], {"half": [(0, 1, "dog")], "all": [(0, 2, "dog")]})
    >>> [name.get_text() for name in report.plot_leaderboard(board).axes[0].get_yticklabels()]
    ['all', 'half']
    """
    if not isinstance(board, Leaderboard):
        raise SettingError(
            f"This plot needs a leaderboard, not this {type(board).__name__}. `compare` gives "
            "one, and so does `Leaderboard(results)`."
        )
    ranking = chosen_ranking(board.rankings, preset)
    table = ranking.table
    # Beside a value over all thresholds, F at some one threshold would only mislead.
    has_sides = _defined(table) and not is_threshold_free(ranking.rank_by)
    columns, height = 2 if has_sides else 1, 0.9 + ROW_HEIGHT * len(table)
    canvas = Canvas(ax, FULL_WIDTH, height, columns=columns, gridspec_kw={"wspace": 0.05})
    values, *sides = canvas.panels
    handles = _draw_values(values, ranking)
    name_rows(values, table["system"].tolist())
    for axes in sides:
        handles += _draw_rows(axes, table)
        name_rows(axes, [""] * len(table))
        axes.set_xlabel(format_title(f"{ranking.first.rules.side_average}.score"), fontsize="small")
    if handles:
        canvas.legend(handles)
    return canvas.figure


def _scored_classes(result: Result) -> pd.DataFrame:
    check_counted(result)
    scored = result.by_class.dropna(subset="f_score")
    if scored.empty:
        raise NothingToPlot("No class has an event in the reference or the estimate.")
    return scored.sort_values("f_score", ascending=False, kind="stable")


def _defined(table: pd.DataFrame) -> list[str]:
    return [name for name in _MARKS if table[name].notna().any()]


def _draw_rows(axes: Axes, table: pd.DataFrame) -> list[Artist]:
    tidy(axes, "both")
    rows = np.arange(len(table))
    axes.hlines(rows, table["iou"], table["f_score"], color=GREY, linewidth=1)
    axes.hlines(rows, table["hm"], table["f_score"], color=VERMILION, linewidth=2)
    handles: list[Artist] = []
    for name in _defined(table):
        handles += axes.plot(table[name], rows, linestyle="", label=TITLES[name], **_MARKS[name])
    axes.xaxis.set_major_formatter(percent_ticks())
    return handles


def _draw_values(axes: Axes, ranking: Ranking) -> list[Artist]:
    tidy(axes, "both")
    table = ranking.table
    rows, handles = np.arange(len(table)), list[Artist]()
    if table["low"].notna().any():
        ends = table["low"], table["high"]
        handles.append(axes.hlines(rows, *ends, color=GREY, linewidth=3, label="95 % interval"))
    axes.plot(table["value"], rows, "s", color=INK, markersize=4.5, zorder=3)
    runs = [
        (run.value, row)
        for row, system in enumerate(table["system"])
        for run in ranking.runs.get(system, [])
        if run.run
    ]
    if runs:
        handles += axes.plot(*zip(*runs, strict=True), "x", color=GREEN, ms=5, label="One run")
    title = format_title(ranking.rank_by)
    if title.endswith("%"):
        axes.xaxis.set_major_formatter(percent_ticks())
    direction = "lower" if ranking.lower_is_better else "higher"
    axes.set_xlabel(f"{title} ({direction} is better)", fontsize="small")
    return handles
