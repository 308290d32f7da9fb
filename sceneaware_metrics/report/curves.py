"""Plots over all thresholds: PSD-ROCs, and each class's measures against the threshold."""

from itertools import product
from math import ceil
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from ..core.measures import PSDS_VALUES
from ..errors import SettingError
from ..results.leaderboard import Leaderboard, Ranking
from ..results.result import Result
from ..results.titles import format_title, format_value
from .canvas import (
    BLUE,
    FULL_WIDTH,
    GREEN,
    GREY,
    INK,
    NO_MARKUP,
    ORANGE,
    PURPLE,
    VERMILION,
    Canvas,
    NothingToPlot,
    Panels,
    check_most,
    check_result,
    check_result_or_leaderboard,
    count_axes,
    describe_selection,
    drawing_lock,
    format_percent,
    label_lines,
    make_round_ticks,
    select_ranking,
    select_worst,
    shorten,
    style_axes,
)

MOST_SYSTEMS = 10
_LINE_STYLES = [*product(["-", "--", ":"], [BLUE, ORANGE, GREEN, PURPLE, INK])]
_PSDS_STYLES = dict(zip(PSDS_VALUES, [("-", BLUE), ("--", VERMILION), (":", GREEN)], strict=True))
_NEEDS_PSDS = "A PSD-ROC needs the PSDS criterion, such as the preset psds1."
_EFFECTIVE_RATE = "Effective true positive rate"

MOST_PANELS, _PANELS_IN_ROW = 15, 5
_MEASURE_STYLES: dict[str, dict[str, Any]] = {
    "precision": {"label": "Precision", "color": GREY, "linewidth": 1},
    "recall": {"label": "Recall", "color": GREY, "linewidth": 1, "linestyle": "--"},
    "f_score": {"label": "F", "color": BLUE, "linewidth": 2},
    "hm": {"label": "HM", "color": VERMILION, "linewidth": 1.3, "linestyle": (0, (4, 1))},
}
_THRESHOLD_STYLE: dict[str, Any] = {
    "label": "Threshold used",
    "color": INK,
    "linewidth": 1,
    "linestyle": ":",
}


@drawing_lock()
def plot_psd_roc(
    result: Result | Leaderboard,
    preset: str | None = None,
    most: int | None = MOST_SYSTEMS,
    *,
    ax: Panels | None = None,
) -> Figure:
    """Plot the PSD-ROC, whose area is the PSDS, of one result or of each system.

    Args:
        result: One result, which also gets the curves of its classes; or a leaderboard, where a
            system with several runs has their mean curve, in a band from the lowest to the highest.
        preset: Which ranking of a leaderboard to show, if several have the PSDS criterion.
        most: How many of a leaderboard's best systems to show, or None for all.
        ax: Your own axes: one for the effective curves, or two to have a result's classes too.

    Returns:
        The figure that was drawn on.

    >>> from sceneaware_metrics import report
    >>> ref = [(0, 2, "dog"), (5, 7, "dog")]
    >>> board = sam.compare(ref, {"half": ref[:1], "all": ref}, preset="psds1", clips=10)
    >>> [name.get_text() for name in report.plot_psd_roc(board).axes[0].get_legend().get_texts()]
    ['all 1.0000', 'half 0.5000']
    """
    check_result_or_leaderboard(result)
    check_most(most)
    if isinstance(result, Leaderboard):
        rankings = [ranking for ranking in result.rankings if ranking.runs and ranking.rules.psds]
        if result.results and not rankings:
            raise NothingToPlot(_NEEDS_PSDS)
        ranking = select_ranking(rankings, preset)
        canvas = Canvas(ax, 0.75 * FULL_WIDTH, 3.3)
        _draw_systems(canvas.axes, ranking, most)
        return canvas.figure
    if (roc := result.psd_roc) is None or result.class_rocs is None:
        raise NothingToPlot(_NEEDS_PSDS)
    canvas = Canvas(ax, FULL_WIDTH, 3.3, columns=2)
    overall, *others = canvas.panels
    for name, (dashes, colour) in _PSDS_STYLES.items():
        if pd.notna(result[name]):
            heights = roc[name.replace("psds", "etpr")]
            label = f"{format_title(name)} {format_value(name, result[name])}"
            overall.step(roc["efpr"], heights, dashes, where="post", color=colour, label=label)
    overall.fill_between(roc["efpr"], roc["etpr"], step="post", color=BLUE, alpha=0.1, linewidth=0)
    if overall.lines:
        overall.legend(loc="best", frameon=False, fontsize="small")
    _style_roc(overall, roc["efpr"].max(), _EFFECTIVE_RATE)
    for axes in others:
        _draw_classes(axes, result.class_rocs, roc["efpr"].max())
    return canvas.figure


def _draw_systems(axes: Axes, ranking: Ranking, most: int | None) -> None:
    """Draw each system's curve, for the kind of PSDS that ranks them or else for plain PSDS."""
    kind = ranking.rank_by if ranking.rank_by in PSDS_VALUES else "psds"
    criterion = ranking.rules.psds
    assert criterion is not None
    lines, names, means = list[Line2D](), [], ranking.average_runs(kind)["mean"]
    for place, system in enumerate(ranking.systems[:most]):
        runs, (dashes, colour) = ranking.runs[system], _LINE_STYLES[place % len(_LINE_STYLES)]
        curves = [run.evaluation.rocs[kind].overall for run in runs]
        efpr = np.unique(np.concatenate([[criterion.max_efpr], *(curve.efpr for curve in curves)]))
        heights = np.array([curve.at(efpr) for curve in curves])
        lines += axes.step(efpr, heights.mean(0), dashes, where="post", color=colour)
        if len(runs) > 1:
            ends = heights.min(0), heights.max(0)
            axes.fill_between(efpr, *ends, step="post", color=colour, alpha=0.15, linewidth=0)
        names.append(f"{shorten(system)} {format_value(kind, means[system])}")
    title = format_title(kind)
    if len(lines) < len(ranking.table):
        title += f", best {len(lines)} of {len(ranking.table):,} systems"
    label_lines(axes, lines, names, title)
    _style_roc(axes, criterion.max_efpr, _EFFECTIVE_RATE)


def _draw_classes(axes: Axes, rocs: pd.DataFrame, limit: float) -> None:
    """Draw each class's curve. If there are more classes than line styles, all curves are grey."""
    curves = dict(iter(rocs.groupby("class")))
    lines: list[Line2D] = []
    for curve in curves.values():
        steps = curve.drop_duplicates("tpr")
        efpr, tpr = np.append(steps["efpr"], limit), np.append(steps["tpr"], steps["tpr"].iloc[-1])
        lines += axes.step(efpr, tpr, where="post", color=INK, linewidth=0.6, alpha=0.18)
    names = [f"Each of {len(lines):,} classes"]
    if len(lines) <= len(_LINE_STYLES):
        names = [shorten(str(name)) for name in curves]
        for line, (dashes, colour) in zip(lines, _LINE_STYLES, strict=False):
            line.set(linestyle=dashes, color=colour, linewidth=1.2, alpha=1)
    label_lines(axes, lines[: len(names)], names)
    _style_roc(axes, limit, "True positive rate")


def _style_roc(axes: Axes, limit: float, rate: str) -> None:
    xlabel = "Effective false positives per hour"
    style_axes(axes, "both", xlabel=xlabel, ylabel=rate, xlim=(0, limit), ylim=(0, 1.02))


@drawing_lock()
def plot_threshold_curves(
    result: Result, most: int | None = MOST_PANELS, *, ax: Panels | None = None
) -> Figure:
    """Plot F, HM, precision and recall against the threshold, with a panel for each class.

    Args:
        result: A result of frame scores or confidences, evaluated with `curves=`.
        most: How many of the classes with the worst errors to show, or None for all.
        ax: Your own axes, one for each class to show.

    Returns:
        The figure that was drawn on.

    >>> from sceneaware_metrics import report
    >>> scores = sam.Scores([[[0.9], [0.6]]], ["a"], ["dog"], hop=1)
    >>> result = sam.evaluate([("a", 0, 1, "dog")], scores, curves=400)
    >>> report.plot_threshold_curves(result).axes[0].get_title()
    'dog'
    """
    check_result(result)
    try:
        table = result.curves
    except SettingError as error:  # these rules allow no sweep over thresholds
        raise NothingToPlot(str(error)) from None
    if table is None:
        raise NothingToPlot(
            "Threshold curves need frame scores or confidences, evaluated with curves=400."
        )
    curves = dict(iter(table.groupby("class")))
    classes = sorted(select_worst(result.by_class.loc[[*curves]], most)[: count_axes(ax)])
    columns = min(len(classes), _PANELS_IN_ROW)
    rows = ceil(len(classes) / columns)
    width = max(FULL_WIDTH * columns / _PANELS_IN_ROW, 5.5)
    canvas = Canvas(ax, width, 0.6 + 1.6 * rows, rows, columns, sharey=True)
    styles = {name: style for name, style in _MEASURE_STYLES.items() if table[name].notna().any()}
    handles: dict[str, Line2D] = {}
    for place, (axes, name) in enumerate(zip(canvas.panels, classes, strict=False)):
        curve = curves[name]
        for measure, style in styles.items():
            (handles[measure],) = axes.step(curve["lowest_threshold"], curve[measure], **style)
        if name in (result.thresholds or {}):
            handles["used"] = axes.axvline(result.by_class["threshold"][name], **_THRESHOLD_STYLE)
        axes.set_title(shorten(name, 1.7), fontsize="small", **NO_MARKUP)
        style_axes(axes, "y", ylim=(-0.03, 1.03), yticks=[0, 0.5, 1])
        axes.xaxis.set_major_locator(make_round_ticks(3, integer=False))
        axes.yaxis.set_major_formatter(format_percent)
        if place >= len(classes) - columns or not canvas.is_new:
            axes.set_xlabel("Threshold")
        if place % columns == 0 or not canvas.is_new:
            axes.set_ylabel("Score %")
    if canvas.is_new:
        for axes in canvas.panels[len(classes) :]:
            axes.remove()
        if note := describe_selection(len(classes), len(curves), "classes"):
            canvas.figure.suptitle(note, fontsize="small")
    del canvas.panels[len(classes) :]
    return canvas.add_legend([*handles.values()])
