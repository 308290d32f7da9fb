"""Plots of F, HM and IoU side by side, for classes and for systems."""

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
    MOST_ROWS,
    ROW_HEIGHT,
    VERMILION,
    Canvas,
    NothingToPlot,
    Panels,
    check_has_counts,
    describe_selection,
    format_percent,
    make_round_ticks,
    select_ranking,
    select_worst,
    style_axes,
)
from .text import (
    drawing_lock,
    label_rows,
    measure_widest,
)

# F is an open ring, so that HM shows inside it where the two are equal.
_MARKERS: dict[str, dict[str, Any]] = {
    "f_score": {"marker": "o", "color": BLUE, "markersize": 7.5, "markerfacecolor": "white"},
    "hm": {"marker": "D", "color": VERMILION, "markersize": 3.6},
    "iou": {"marker": "|", "color": INK, "markersize": 8, "markeredgewidth": 1.3},
}


@drawing_lock()
def plot_class_scores(
    result: Result, most: int | None = MOST_ROWS, *, ax: Panels | None = None
) -> Figure:
    """Plot F, HM and IoU of each class, best F first.

    Args:
        result: What `evaluate` returned.
        most: How many of the classes with the worst errors to show, or None for all.
        ax: Your own axes to draw on.

    Returns:
        The figure that was drawn on.

    >>> from sceneaware_metrics import report
    >>> result = sam.evaluate([(0, 1, "cat"), (0, 1, "dog")], [(0, 1, "dog")])
    >>> [name.get_text() for name in report.plot_class_scores(result).axes[0].get_yticklabels()]
    ['dog', 'cat']
    """
    scored = _sort_classes(result)
    shown = scored[scored.index.isin(select_worst(scored, most))]
    names = shown.index.tolist()
    width = np.clip(measure_widest(names) + 3, LEAST_WIDTH, HALF_WIDTH)
    canvas = Canvas(ax, width, 0.85 + ROW_HEIGHT * len(names))
    selection = describe_selection(len(shown), len(scored), "classes")
    style_axes(canvas.axes, "both", xlabel="Score %", ylabel=selection, xlim=(-0.03, 1.03))
    return canvas.add_legend(_draw_rates(canvas.axes, shown, names))


@drawing_lock()
def plot_class_overview(result: Result, *, ax: Panels | None = None) -> Figure:
    """Plot F, HM and IoU of all classes without their names, best F first.

    Args:
        result: What `evaluate` returned.
        ax: Your own axes to draw on.

    Returns:
        The figure that was drawn on.

    >>> from sceneaware_metrics import report
    >>> result = sam.evaluate([(0, 1, "cat"), (0, 1, "dog")], [(0, 1, "dog")])
    >>> report.plot_class_overview(result).axes[0].lines[0].get_ydata().tolist()
    [1.0, 0.0]
    """
    scored = _sort_classes(result)
    canvas = Canvas(ax, FULL_WIDTH, 2.9)
    axes, places, handles = canvas.axes, np.arange(len(scored)) + 1, []
    for name in _list_defined(scored):
        (dots,) = axes.plot(
            places, scored[name], linestyle="", label=TITLES[name], **_MARKERS[name]
        )
        dots.set(markersize=dots.get_markersize() * 0.55, markeredgewidth=0.6)
        handles.append(dots)
    style_axes(
        axes,
        "y",
        xlabel="Classes, by falling F",
        ylabel="Score %",
        xlim=(0, len(scored) + 1),
        ylim=(-0.03, 1.03),
    )
    axes.xaxis.set_major_locator(make_round_ticks())
    axes.yaxis.set_major_formatter(format_percent)
    return canvas.add_legend(handles)


@drawing_lock()
def plot_leaderboard(
    board: Leaderboard, preset: str | None = None, *, ax: Panels | None = None
) -> Figure:
    """Plot each system's ranking value with its interval and runs, and beside it F, HM and IoU.

    Args:
        board: What `compare` returned.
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
    ranking = select_ranking(board.rankings, preset)
    table = ranking.table
    # Beside a value over all thresholds, F at a single threshold would mislead.
    has_rates = _list_defined(table) and not is_threshold_free(ranking.rank_by)
    columns, height = 2 if has_rates else 1, 0.9 + ROW_HEIGHT * len(table)
    canvas = Canvas(ax, FULL_WIDTH, height, columns=columns, gridspec_kw={"wspace": 0.05})
    handles = _draw_ranking_values(canvas.axes, ranking)
    for axes in canvas.panels[1:]:
        style_axes(axes, "both", xlabel=format_title(f"{ranking.rules.side_average}.score"))
        handles += _draw_rates(axes, table, [""] * len(table))
    return canvas.add_legend(handles) if handles else canvas.figure


def _sort_classes(result: Result) -> pd.DataFrame:
    """Sort the classes that have an F by that F, the best first."""
    check_has_counts(result)
    scored = result.by_class.dropna(subset="f_score")
    if scored.empty:
        raise NothingToPlot("No class has an event in the reference or the estimate.")
    return scored.sort_values("f_score", ascending=False, kind="stable")


def _list_defined(table: pd.DataFrame) -> list[str]:
    """List those of F, HM and IoU that the table has any value for."""
    return [name for name in _MARKERS if table[name].notna().any()]


def _draw_rates(axes: Axes, table: pd.DataFrame, names: list[str]) -> list[Artist]:
    """Draw F, HM and IoU of each row of a table. Return the handles for a legend."""
    label_rows(axes, names)
    rows = np.arange(len(table))
    axes.hlines(rows, table["iou"], table["f_score"], color=GREY, linewidth=1)
    axes.hlines(rows, table["hm"], table["f_score"], color=VERMILION, linewidth=2)
    handles: list[Artist] = []
    for name in _list_defined(table):
        handles += axes.plot(table[name], rows, linestyle="", label=TITLES[name], **_MARKERS[name])
    axes.xaxis.set_major_formatter(format_percent)
    return handles


def _draw_ranking_values(axes: Axes, ranking: Ranking) -> list[Artist]:
    """Draw each system's value, interval and runs. Return the handles for a legend."""
    label_rows(axes, ranking.systems)
    table = ranking.table
    rows, handles = np.arange(len(table)), list[Artist]()
    if table["low"].notna().any():
        ends = table["low"], table["high"]
        handles.append(axes.hlines(rows, *ends, color=GREY, linewidth=3, label="95 % interval"))
    axes.plot(table["value"], rows, "s", color=INK, markersize=4.5, zorder=3)
    runs = [
        (run.value, row)
        for row, system in enumerate(ranking.systems)
        for run in ranking.runs.get(system, [])
        if run.run
    ]
    if runs:
        handles += axes.plot(*zip(*runs, strict=True), "x", color=GREEN, ms=5, label="One run")
    title = format_title(ranking.rank_by)
    if title.endswith("%"):
        axes.xaxis.set_major_formatter(format_percent)
    direction = "lower" if ranking.lower_is_better else "higher"
    style_axes(axes, "both", xlabel=f"{title} ({direction} is better)")
    return handles
