"""The plot of where systems differ from one of them, overall and class by class."""

import numpy as np
import pandas as pd
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from ..analysis.ranks import NOTABLE_P
from ..errors import SettingError
from ..results.leaderboard import Leaderboard
from ..results.titles import format_name, format_title
from .canvas import (
    FULL_WIDTH,
    GREY,
    INK,
    MOST_ROWS,
    ROW_HEIGHT,
    VERMILION,
    Canvas,
    NothingToPlot,
    Panels,
    check_most,
    count_axes,
    format_percent,
    make_round_ticks,
    select_ranking,
    style_axes,
)
from .text import NO_MARKUP, drawing_lock, label_rows, measure_widest, shorten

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
