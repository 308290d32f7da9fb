"""Plots of F, HM and IoU for classes and for systems, and of the differences between systems."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from ..analysis.ranks import NOTABLE_P
from ..core.measures import is_threshold_free
from ..errors import SettingError
from ..results.leaderboard import Leaderboard, Ranking
from ..results.result import Result
from ..results.titles import TITLES, format_name, format_title
from .canvas import (
    BLUE,
    FULL_WIDTH,
    GREEN,
    GREY,
    HALF_WIDTH,
    INK,
    LEAST_WIDTH,
    MOST_ROWS,
    NO_MARKUP,
    ROW_HEIGHT,
    VERMILION,
    Canvas,
    NothingToPlot,
    Panels,
    check_has_counts,
    check_most,
    count_axes,
    describe_selection,
    drawing_lock,
    format_percent,
    label_rows,
    make_round_ticks,
    measure_widest,
    select_ranking,
    select_worst,
    shorten,
    style_axes,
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
        style_axes(axes, "both", xlabel=format_title(f"{ranking.rules.companion_average}.score"))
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


MOST_SYSTEMS = 3
_PANEL_WIDTH = 3.4


@drawing_lock()
def plot_differences(
    board: Leaderboard,
    against: str | None = None,
    preset: str | None = None,
    most: int | None = MOST_ROWS,
    *,
    ax: Panels | None = None,
) -> Figure:
    """Plot how the best other systems differ from one system, overall and class by class.

    Args:
        board: What `compare` returned.
        against: The system to compare with. The default is the best one.
        preset: Which ranking to show, if there are several.
        most: How many of the classes with the clearest differences to show, or None for all.
        ax: Your own axes to draw on, one for each system. The default is up to three systems.

    Returns:
        The figure that was drawn on.

    >>> from sceneaware_metrics import report
    >>> ref = [(0, 2, "cat"), (0, 2, "dog")]
    >>> board = sam.compare(ref, {"old": ref[:1], "new": ref[1:]})
    >>> axes = report.plot_differences(board, "old").axes[0]
    >>> [name.get_text() for name in axes.get_yticklabels()]
    ['Overall', 'dog', 'cat']
    """
    if not isinstance(board, Leaderboard):
        raise SettingError(f"This plot needs a leaderboard, not this {type(board).__name__}.")
    check_most(most)
    rankings = board.rankings if against is None else board.select_rankings(against)
    ranking = select_ranking(rankings, preset)
    against = ranking.systems[0] if against is None else against
    systems = [name for name in ranking.systems if name != against]
    if not systems or not ranking.runs:
        raise NothingToPlot("Differences by class need two systems under one preset.")
    systems = systems[: count_axes(ax) or MOST_SYSTEMS]
    tables = [ranking.subtract(system, against) for system in systems]

    # Row 0 is the overall difference. Of the others, keep the most significant or else the largest.
    classes = pd.concat(table[1:] for table in tables).dropna(subset="difference")
    classes["size"] = classes["difference"].abs()
    clearest = classes.sort_values(["p_value", "size"], ascending=[True, False]).index.unique()
    order = [0, *tables[0]["difference"][clearest[:most]].sort_values(ascending=False).index]
    names = ["Overall", *tables[0]["class"][order[1:]]]

    width = min(measure_widest(names) + 0.3 + _PANEL_WIDTH * len(systems), FULL_WIDTH)
    height = 1.3 + ROW_HEIGHT * len(names)
    canvas = Canvas(ax, width, height, 1, len(systems), sharex=True, sharey=True)
    is_percent = format_title(ranking.rank_by).endswith("%")
    label = f"Difference in {format_name(ranking.measure)}" + " (points)" * is_percent
    if len(clearest) > len(order) - 1:
        label += f", {len(order) - 1} of {len(clearest):,} classes"
    handles: dict[object, Artist] = {}
    for axes, system, table in zip(canvas.panels, systems, tables, strict=True):
        label_rows(axes, names)
        handles |= {handle.get_label(): handle for handle in _draw(axes, table.loc[order])}
        style_axes(axes, "both", xlabel=label)
        title = f"{shorten(system, 1.1)} minus {shorten(against, 1.1)}"
        axes.set_title(title, fontsize="small", **NO_MARKUP)
        axes.xaxis.set_major_locator(make_round_ticks(6, integer=False))
        if is_percent:
            axes.xaxis.set_major_formatter(format_percent)
    return canvas.add_legend([*handles.values()])


def _draw(axes: Axes, table: pd.DataFrame) -> list[Artist]:
    """Draw one system's differences and intervals. Return the handles for a legend."""
    rows, values = np.arange(len(table)), table["difference"]
    axes.axvline(0, color=INK, linewidth=0.8)
    axes.axhline(0.5, color=GREY, linewidth=0.8)
    handles: list[Artist] = [*axes.plot(values, rows, "o", color=INK, ms=3.5, label="Difference")]
    if (is_notable := table["p_value"] <= NOTABLE_P).any():
        label = f"p ≤ {NOTABLE_P}"
        handles += axes.plot(values[is_notable], rows[is_notable], "D", c=VERMILION, label=label)
    if table["low"].notna().any():
        ends = table["low"], table["high"]
        handles.append(axes.hlines(rows, *ends, GREY, lw=3, zorder=1.5, label="95 % interval"))
    return handles
