"""PSD-ROCs: of one system and its classes, or of several systems."""

from itertools import product

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from ..core.measures import PSDS_VALUES
from ..results.leaderboard import Leaderboard, Ranking
from ..results.result import Result
from ..results.titles import format_title, format_value
from .canvas import (
    BLUE,
    FULL_WIDTH,
    GREEN,
    INK,
    ORANGE,
    PURPLE,
    VERMILION,
    Canvas,
    NothingToPlot,
    Panels,
    tidy,
)
from .global_state import in_turn
from .lettering import name_lines, short
from .worst import check_most, check_scored, chosen_ranking

MOST_SYSTEMS = 10
_LINES = [*product(["-", "--", ":"], [BLUE, ORANGE, GREEN, PURPLE, INK])]
_KINDS = dict(zip(PSDS_VALUES, [("-", BLUE), ("--", VERMILION), (":", GREEN)], strict=True))
_NEED = "A PSD-ROC needs the PSDS criterion, such as the preset psds1."
_EFFECTIVE = "Effective true positive rate"


@in_turn()
def plot_psd_roc(
    result: Result | Leaderboard,
    preset: str | None = None,
    most: int | None = MOST_SYSTEMS,
    *,
    ax: Panels | None = None,
) -> Figure:
    """The effective curve, whose area is the PSDS: of one result, or of each system.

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
    check_scored(result)
    check_most(most)
    if isinstance(result, Leaderboard):
        rankings = [own for own in result.rankings if own.runs and own.first.rules.psds]
        if result.results and not rankings:
            raise NothingToPlot(_NEED)
        ranking = chosen_ranking(rankings, preset)
        canvas = Canvas(ax, 0.75 * FULL_WIDTH, 3.3)
        _draw_systems(canvas.panels[0], ranking, most)
        return canvas.figure
    if (roc := result.psd_roc) is None or result.class_rocs is None:
        raise NothingToPlot(_NEED)
    canvas = Canvas(ax, FULL_WIDTH, 3.3, columns=2)
    overall, *others = canvas.panels
    for name, (dashes, colour) in _KINDS.items():
        if pd.notna(result[name]):
            heights = roc[name.replace("psds", "etpr")]
            label = f"{format_title(name)} {format_value(name, result[name])}"
            overall.step(roc["efpr"], heights, dashes, where="post", color=colour, label=label)
    overall.fill_between(roc["efpr"], roc["etpr"], step="post", color=BLUE, alpha=0.1, linewidth=0)
    if overall.lines:
        overall.legend(loc="best", frameon=False, fontsize="small")
    _frame(overall, roc["efpr"].max(), _EFFECTIVE)
    for axes in others:
        _draw_classes(axes, result.class_rocs, roc["efpr"].max())
    return canvas.figure


def _draw_systems(axes: Axes, ranking: Ranking, most: int | None) -> None:
    """The curves are of the kind of PSDS that ranks the systems, or else of the plain one."""
    kind = ranking.rank_by if ranking.rank_by in PSDS_VALUES else "psds"
    criterion = ranking.first.rules.psds
    assert criterion is not None
    lines, names, means = list[Line2D](), [], ranking.average_runs(kind)["mean"]
    for place, system in enumerate(ranking.table["system"][:most]):
        runs, (dashes, colour) = ranking.runs[system], _LINES[place % len(_LINES)]
        curves = [run.evaluation.rocs[kind].overall for run in runs]
        efpr = np.unique(np.concatenate([[criterion.max_efpr], *(own.efpr for own in curves)]))
        heights = np.array([curve.at(efpr) for curve in curves])
        lines += axes.step(efpr, heights.mean(0), dashes, where="post", color=colour)
        if len(runs) > 1:
            ends = heights.min(0), heights.max(0)
            axes.fill_between(efpr, *ends, step="post", color=colour, alpha=0.15, linewidth=0)
        names.append(f"{short(system)} {format_value(kind, means[system])}")
    title = format_title(kind)
    if len(lines) < len(ranking.table):
        title += f", best {len(lines)} of {len(ranking.table):,} systems"
    name_lines(axes, lines, names, title)
    _frame(axes, criterion.max_efpr, _EFFECTIVE)


def _draw_classes(axes: Axes, rocs: pd.DataFrame, limit: float) -> None:
    """Each class has its own kind of line, as long as they can be told apart."""
    curves = dict(iter(rocs.groupby("class")))
    lines: list[Line2D] = []
    for curve in curves.values():
        steps = curve.drop_duplicates("tpr")
        efpr, tpr = np.append(steps["efpr"], limit), np.append(steps["tpr"], steps["tpr"].iloc[-1])
        lines += axes.step(efpr, tpr, where="post", color=INK, linewidth=0.6, alpha=0.18)
    names = [f"Each of {len(lines):,} classes"]
    if len(lines) <= len(_LINES):
        names = [short(str(name)) for name in curves]
        for line, (dashes, colour) in zip(lines, _LINES, strict=False):
            line.set(linestyle=dashes, color=colour, linewidth=1.2, alpha=1)
    name_lines(axes, lines[: len(names)], names)
    _frame(axes, limit, "True positive rate")


def _frame(axes: Axes, limit: float, rate: str) -> None:
    tidy(axes, "both")
    axes.set(xlim=(0, limit), ylim=(0, 1.02))
    axes.set_xlabel("Effective false positives per hour", fontsize="small")
    axes.set_ylabel(rate, fontsize="small")
