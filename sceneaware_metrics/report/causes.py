"""Why a system errs: its causes, confusions, boundary errors, and recall by length."""

from typing import Any

import numpy as np
from matplotlib.figure import Figure

from ..analysis.causes import choose_gain_measure
from ..core.arrays import Array
from ..criteria import Segment
from ..errors import SettingError, counted
from ..results.result import Result
from ..results.summary import CAUSE_MEANINGS, select_occurring_causes
from ..results.titles import format_name, format_title, format_value
from .canvas import (
    BLUE,
    FULL_WIDTH,
    GREY,
    HALF_WIDTH,
    INK,
    ORANGE,
    ROW_HEIGHT,
    Canvas,
    NothingToPlot,
    Panels,
    percent_ticks,
    round_ticks,
    tidy,
)
from .global_state import in_turn
from .lettering import name_rows, short, width_of
from .stacks import draw_counts, error_kinds
from .worst import check_most, check_result

MOST_PAIRS = 10
_HEIGHT = 2.7
_ENDS: dict[str, dict[str, Any]] = {
    "Onset": {"fill": True, "color": ORANGE, "alpha": 0.6},
    "Offset": {"color": BLUE, "linewidth": 1.5},
}
_BINS_PER_SIDE, _SHARE_IN_VIEW = 15, 0.95


@in_turn()
def plot_causes(result: Result, *, ax: Panels | None = None) -> Figure:
    """Plot what fixing each cause of errors would gain, and beside that its errors.

    Args:
        result: Of one set of detections, under a criterion that has times.
        ax: Your own axes: one for the cost, or two to have the errors too.

    Returns:
        The figure that was drawn on.

    >>> from sceneaware_metrics import report
    >>> figure = report.plot_causes(sam.evaluate([(0, 2, "dog")], [(0, 4, "dog")]))
    >>> figure.axes[0].get_yticklabels()[0].get_text()
    'boundary: right class, wrong onset or offset'
    """
    _check_diagnosable(result)
    if (causes := select_occurring_causes(result)).empty:
        raise NothingToPlot("There are no errors, and so no causes.")
    canvas = Canvas(ax, FULL_WIDTH, 0.9 + 1.3 * ROW_HEIGHT * len(causes), columns=2)
    gains, *others = canvas.panels
    tidy(gains, "x")
    measure = choose_gain_measure(result.rules)
    scale = 100 if format_title(measure).endswith("%") else 1
    bars = gains.barh(range(len(causes)), scale * causes["gain"], 0.7, color=BLUE)
    labels = [format_value(measure, gain) for gain in causes["gain"]]
    gains.bar_label(bars, labels, padding=3, fontsize="small")
    gains.margins(x=0.18)  # room for the labels
    name_rows(gains, [f"{cause}: {CAUSE_MEANINGS[cause]}" for cause in causes.index], inches=4)
    gains.set_xlabel(f"Gain in {format_name(measure)} if the cause were fixed", fontsize="small")
    for axes in others:
        canvas.legend(draw_counts(axes, causes, [*error_kinds(result), "fn"]))
        name_rows(axes, [""] * len(causes))
        axes.set_xlabel(f"Errors, in {_unit(result)}s", fontsize="small")
    return canvas.figure


@in_turn()
def plot_confusions(
    result: Result, most: int | None = MOST_PAIRS, *, ax: Panels | None = None
) -> Figure:
    """Which class is taken for which.

    Args:
        result: Of one set of detections, under a criterion that has times.
        most: How many of the most frequent pairs to show, or None for all.
        ax: Your own axes to draw on.

    Returns:
        The figure that was drawn on.

    >>> from sceneaware_metrics import report
    >>> result = sam.evaluate([(0, 2, "dog"), (5, 6, "cat")], [(0, 2, "cat")])
    >>> report.plot_confusions(result).axes[0].get_yticklabels()[0].get_text()
    'dog → cat'
    """
    _check_diagnosable(result)
    check_most(most)
    if (pairs := result.confusions[:most]).empty:
        raise NothingToPlot("No class is taken for another.")
    true, found = pairs["reference"], pairs["detected"]
    width = max(HALF_WIDTH, width_of(true) + width_of(found) + 2.5)
    canvas = Canvas(ax, width, 0.6 + ROW_HEIGHT * len(pairs))
    (axes,) = canvas.panels
    tidy(axes, "x")
    axes.barh(range(len(pairs)), pairs["overlaps"], 0.7, color=BLUE)
    name_rows(axes, [*(true.map(short) + " → " + found.map(short))], inches=5)
    axes.xaxis.set_major_locator(round_ticks(4))
    axes.set_xlabel("Overlaps", fontsize="small")
    if len(pairs) < len(result.confusions):
        axes.set_ylabel(f"{len(pairs)} of {len(result.confusions):,} pairs", fontsize="small")
    return canvas.figure


@in_turn()
def plot_boundaries(result: Result, *, ax: Panels | None = None) -> Figure:
    """How early or late detections start and end, where one overlaps one reference event.

    Args:
        result: Of one set of detections, under a criterion that has times.
        ax: Your own axes to draw on.

    Returns:
        The figure that was drawn on. The outermost bins also hold all that lies beyond them.

    >>> from sceneaware_metrics import report
    >>> result = sam.evaluate([(0, 2, "dog")], [(0.5, 2, "dog")], criterion="event")
    >>> report.plot_boundaries(result).axes[0].patches[0].get_label()
    'Onset, median +0.5 s'
    """
    _check_diagnosable(result)
    errors = result.boundaries[["onset_error", "offset_error"]].to_numpy()
    if not errors.any():
        raise NothingToPlot("No detection differs from the one reference event that it overlaps.")
    width, reach = _bins(result, errors)
    bins = np.rint(errors / width).clip(-reach, reach).astype(int) + reach
    edges = (np.arange(-reach, reach + 2) - 0.5) * width
    canvas = Canvas(ax, HALF_WIDTH, _HEIGHT)
    (axes,) = canvas.panels
    tidy(axes, "y")
    handles = []
    for column, (name, style) in enumerate(_ENDS.items()):
        counts = np.bincount(bins[:, column], minlength=2 * reach + 1)
        label = f"{name}, median {round(np.median(errors[:, column]), 3):+g} s"
        handles.append(axes.stairs(counts, edges, label=label, **style))
    axes.axvline(0, color=GREY, linewidth=0.7)
    axes.yaxis.set_major_locator(round_ticks(5))
    axes.set_xlabel("Seconds early (below 0) or late", fontsize="small")
    axes.set_ylabel(f"Pairs, of {len(errors):,}", fontsize="small")
    canvas.legend(handles)
    return canvas.figure


@in_turn()
def plot_recall_by_length(result: Result, *, ax: Panels | None = None) -> Figure:
    """The recall of short and of long reference events. Above each bar are its hits plus misses.

    Args:
        result: Of one set of detections, under a criterion that has times.
        ax: Your own axes to draw on.

    Returns:
        The figure that was drawn on.

    >>> from sceneaware_metrics import report
    >>> result = sam.evaluate([(0, 1, "dog"), (5, 9, "dog")], [(5, 8, "dog")])
    >>> [float(bar.get_height()) for bar in report.plot_recall_by_length(result).axes[0].patches]
    [0.0, 0.75]
    """
    _check_diagnosable(result)
    if (bands := result.recall_by_length).empty:
        raise NothingToPlot("The reference has no events to recall.")
    canvas = Canvas(ax, HALF_WIDTH, _HEIGHT)
    (axes,) = canvas.panels
    tidy(axes, "y")
    limits = np.unique(bands[["above", "up_to"]])
    bars = axes.bar(limits.searchsorted(bands["above"]) + 0.5, bands["recall"], 0.9, color=BLUE)
    sizes = [f"{size:,}" for size in bands["tp"] + bands["fn"]]
    axes.bar_label(bars, sizes, padding=2, fontsize="x-small", color=INK)
    axes.set_xticks(range(len(limits)), [f"{limit:g}" for limit in limits])
    axes.set(ylim=(0, 1.1), yticks=np.linspace(0, 1, 5))
    axes.yaxis.set_major_formatter(percent_ticks())
    axes.set_xlabel("Length of the reference event (s)", fontsize="small")
    total = counted(bands["tp"].sum() + bands["fn"].sum(), _unit(result))
    axes.set_ylabel(f"Recall %, of {total}", fontsize="small")
    return canvas.figure


def _check_diagnosable(result: Result) -> None:
    check_result(result)
    try:
        _ = result.diagnosis
    except SettingError as error:
        raise NothingToPlot(str(error)) from None


def _unit(result: Result) -> str:
    return "segment" if isinstance(result.rules.criterion, Segment) else "event"


def _bins(result: Result, errors: Array) -> tuple[float, int]:
    """The width of a bin, and how many lie on each side of the one around 0."""
    limit = float(np.quantile(np.abs(errors[errors != 0]), _SHARE_IN_VIEW))
    width = limit / _BINS_PER_SIDE
    if isinstance(criterion := result.rules.criterion, Segment):
        # Errors are whole segments, and each bin must hold as many of those as the next.
        width = criterion.length * (2 * round(width / criterion.length / 2) + 1)
    return width, max(round(limit / width), 1)
