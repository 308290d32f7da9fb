"""Plots of why a system makes errors: causes, confusions, boundaries, and recall by length."""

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
    check_most,
    check_result,
    draw_error_bars,
    drawing_lock,
    format_percent,
    label_rows,
    make_round_ticks,
    measure_widest,
    shorten,
    style_axes,
)

MOST_PAIRS = 10
_HEIGHT = 2.7
_BOUNDARY_STYLES: dict[str, dict[str, Any]] = {
    "Onset": {"fill": True, "color": ORANGE, "alpha": 0.6},
    "Offset": {"color": BLUE, "linewidth": 1.5},
}
_BINS_PER_SIDE, _SHARE_IN_VIEW = 15, 0.95


@drawing_lock()
def plot_causes(result: Result, *, ax: Panels | None = None) -> Figure:
    """Plot what fixing each cause of errors would gain, and beside that its errors.

    Args:
        result: A result with one set of detections, under a criterion that has times.
        ax: Your own axes: one for the gains, or two to have the errors too.

    Returns:
        The figure that was drawn on.

    >>> from sceneaware_metrics import report
    >>> figure = report.plot_causes(sam.evaluate([(0, 2, "dog")], [(0, 4, "dog")]))
    >>> figure.axes[0].get_yticklabels()[0].get_text()
    'boundary: right class, wrong onset or offset'
    """
    _check_has_causes(result)
    if (causes := select_occurring_causes(result)).empty:
        raise NothingToPlot("There are no errors, so there are no causes to plot.")
    canvas = Canvas(ax, FULL_WIDTH, 0.9 + 1.3 * ROW_HEIGHT * len(causes), columns=2)
    gains, *others = canvas.panels
    measure = choose_gain_measure(result.rules)
    scale = 100 if format_title(measure).endswith("%") else 1
    bars = gains.barh(range(len(causes)), scale * causes["gain"], 0.7, color=BLUE)
    labels = [format_value(measure, gain) for gain in causes["gain"]]
    gains.bar_label(bars, labels, padding=3, fontsize="small")
    label_rows(gains, [f"{cause}: {CAUSE_MEANINGS[cause]}" for cause in causes.index], inches=4)
    label = f"Gain in {format_name(measure)} if the cause were fixed"
    style_axes(gains, "x", xlabel=label, xmargin=0.18)  # the margin holds the numbers
    for axes in others:
        label = f"Errors, in {_name_unit(result)}s"
        canvas.add_legend(draw_error_bars(axes, causes, result, label, misses=True))
        label_rows(axes, [""] * len(causes))
    return canvas.figure


@drawing_lock()
def plot_confusions(
    result: Result, most: int | None = MOST_PAIRS, *, ax: Panels | None = None
) -> Figure:
    """Plot which class is detected as which other class.

    Args:
        result: A result with one set of detections, under a criterion that has times.
        most: How many of the most frequent pairs to show, or None for all.
        ax: Your own axes to draw on.

    Returns:
        The figure that was drawn on.

    >>> from sceneaware_metrics import report
    >>> result = sam.evaluate([(0, 2, "dog"), (5, 6, "cat")], [(0, 2, "cat")])
    >>> report.plot_confusions(result).axes[0].get_yticklabels()[0].get_text()
    'dog → cat'
    """
    _check_has_causes(result)
    check_most(most)
    if (pairs := result.confusions[:most]).empty:
        raise NothingToPlot("No class is taken for another.")
    true, found = pairs["reference"], pairs["detected"]
    width = max(HALF_WIDTH, measure_widest(true) + measure_widest(found) + 2.5)
    canvas = Canvas(ax, width, 0.6 + ROW_HEIGHT * len(pairs))
    axes, total = canvas.axes, len(result.confusions)
    selection = f"{len(pairs)} of {total:,} pairs" if len(pairs) < total else ""
    style_axes(axes, "x", xlabel="Overlaps", ylabel=selection)
    axes.barh(range(len(pairs)), pairs["overlaps"], 0.7, color=BLUE)
    label_rows(axes, [*(true.map(shorten) + " → " + found.map(shorten))], inches=5)
    axes.xaxis.set_major_locator(make_round_ticks(4))
    return canvas.figure


@drawing_lock()
def plot_boundaries(result: Result, *, ax: Panels | None = None) -> Figure:
    """Plot how early or late detections start and end, where one overlaps one reference event.

    Args:
        result: A result with one set of detections, under a criterion that has times.
        ax: Your own axes to draw on.

    Returns:
        The figure that was drawn on. The outermost bins also hold all that lies beyond them.

    >>> from sceneaware_metrics import report
    >>> result = sam.evaluate([(0, 2, "dog")], [(0.5, 2, "dog")], criterion="event")
    >>> report.plot_boundaries(result).axes[0].patches[0].get_label()
    'Onset, median +0.5 s'
    """
    _check_has_causes(result)
    errors = result.boundaries[["onset_error", "offset_error"]].to_numpy()
    if not errors.any():
        raise NothingToPlot("No detection differs from the one reference event that it overlaps.")
    width, reach = _choose_bins(result, errors)
    bins = np.rint(errors / width).clip(-reach, reach).astype(int) + reach
    edges = (np.arange(-reach, reach + 2) - 0.5) * width
    canvas = Canvas(ax, HALF_WIDTH, _HEIGHT)
    axes, handles = canvas.axes, []
    style_axes(
        axes, "y", xlabel="Seconds early (below 0) or late", ylabel=f"Pairs, of {len(errors):,}"
    )
    for column, (name, style) in enumerate(_BOUNDARY_STYLES.items()):
        counts = np.bincount(bins[:, column], minlength=2 * reach + 1)
        label = f"{name}, median {round(np.median(errors[:, column]), 3):+g} s"
        handles.append(axes.stairs(counts, edges, label=label, **style))
    axes.axvline(0, color=GREY, linewidth=0.7)
    axes.yaxis.set_major_locator(make_round_ticks(5))
    return canvas.add_legend(handles)


@drawing_lock()
def plot_recall_by_length(result: Result, *, ax: Panels | None = None) -> Figure:
    """Plot the recall of reference events by their length. Each bar is labelled with its size.

    Args:
        result: A result with one set of detections, under a criterion that has times.
        ax: Your own axes to draw on.

    Returns:
        The figure that was drawn on.

    >>> from sceneaware_metrics import report
    >>> result = sam.evaluate([(0, 1, "dog"), (5, 9, "dog")], [(5, 8, "dog")])
    >>> [float(bar.get_height()) for bar in report.plot_recall_by_length(result).axes[0].patches]
    [0.0, 0.75]
    """
    _check_has_causes(result)
    if (bands := result.recall_by_length).empty:
        raise NothingToPlot("The reference has no events to recall.")
    canvas = Canvas(ax, HALF_WIDTH, _HEIGHT)
    axes, sizes = canvas.axes, bands["tp"] + bands["fn"]
    limits = np.unique(bands[["above", "up_to"]])
    bars = axes.bar(limits.searchsorted(bands["above"]) + 0.5, bands["recall"], 0.9, color=BLUE)
    axes.bar_label(bars, [f"{size:,}" for size in sizes], padding=2, fontsize="x-small", color=INK)
    axes.set_xticks(range(len(limits)), [f"{limit:g}" for limit in limits])
    axes.yaxis.set_major_formatter(format_percent)
    style_axes(
        axes,
        "y",
        xlabel="Length of the reference event (s)",
        ylabel=f"Recall %, of {counted(sizes.sum(), _name_unit(result))}",
        ylim=(0, 1.1),
        yticks=np.linspace(0, 1, 5),
    )
    return canvas.figure


def _check_has_causes(result: Result) -> None:
    check_result(result)
    try:
        _ = result.diagnosis
    except SettingError as error:
        raise NothingToPlot(str(error)) from None


def _name_unit(result: Result) -> str:
    """Name what the criterion counts."""
    return "segment" if isinstance(result.rules.criterion, Segment) else "event"


def _choose_bins(result: Result, errors: Array) -> tuple[float, int]:
    """Choose the width of a bin, and how many bins lie on each side of the one around 0."""
    limit = float(np.quantile(np.abs(errors[errors != 0]), _SHARE_IN_VIEW))
    width = limit / _BINS_PER_SIDE
    if isinstance(criterion := result.rules.criterion, Segment):
        # Errors are whole segments, and each bin must hold as many of those as the next.
        width = criterion.length * (2 * round(width / criterion.length / 2) + 1)
    return width, max(round(limit / width), 1)
