"""The plot of false positives by scene and class."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
import pandas as pd
from matplotlib import colormaps
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.collections import PolyCollection
from matplotlib.colors import to_rgba
from matplotlib.figure import Figure
from matplotlib.patches import Patch

from ..core.arrays import Array
from ..errors import option
from ..results.result import Result
from ..results.titles import format_value
from .canvas import (
    HALF_WIDTH,
    INK,
    LEAST_WIDTH,
    MOST_ROWS,
    NO_MARKUP,
    ROW_HEIGHT,
    Canvas,
    NothingToPlot,
    Panels,
    check_has_counts,
    describe_selection,
    draw_error_bars,
    drawing_lock,
    label_rows,
    measure_widest,
    select_worst,
    shorten,
    style_axes,
)

MOST_SCENES = 12
_WIDEST_UPRIGHT_NAMES = 5.5
_SQUARE = np.array([(-0.5, -0.5), (0.5, -0.5), (0.5, 0.5), (-0.5, 0.5)])
_MILD, _SEVERE = colormaps["Blues"], colormaps["Oranges"]
_EMPTY_ABSENT, _HATCH = "#e2e2e2", "///"
_LIGHTEST, _DARKEST = 0.08, 0.66  # black numbers stay readable on all


@drawing_lock()
def plot_false_positives(
    result: Result,
    most: int | None = MOST_ROWS,
    most_scenes: int | None = MOST_SCENES,
    *,
    ax: Panels | None = None,
) -> Figure:
    """Plot a map of the false positives by scene and class; under "per-clip", a bar per class.

    The severe share of each cell is hatched, and the incidence's conflicts have a triangle.

    Args:
        result: A result with scenes, or with the incidence "per-clip".
        most: How many of the classes with the worst errors to show, or None for all.
        most_scenes: The same for scenes.
        ax: Your own axes to draw on.

    Returns:
        The figure that was drawn on.

    >>> from sceneaware_metrics import report
    >>> result = sam.evaluate([("a", "home", 0, 1, "fan")], [("a", 0, 4, "fan")], "tut")
    >>> [count.get_text() for count in report.plot_false_positives(result).axes[0].texts]
    ['3']
    """
    check_has_counts(result)
    if not (result.classes and (result.reference.scenes or result.rules.per_clip)):
        raise NothingToPlot(
            "The map needs classes, and each clip's scene. Give a scene_label column, "
            f"{option('clips')} or {option('scene_pattern')}."
        )
    classes = select_worst(result.by_class, most)
    if result.rules.per_clip:
        canvas = Canvas(ax, HALF_WIDTH, 0.85 + ROW_HEIGHT * len(classes))
        counts = result.by_class.loc[classes]
        canvas.add_legend(draw_error_bars(canvas.axes, counts, result, "False positives"))
    else:
        canvas = _draw_map(result, classes, sorted(select_worst(result.by_scene, most_scenes)), ax)
    label_rows(canvas.axes, classes)
    canvas.axes.set_ylabel(describe_selection(len(classes), len(result.classes), "classes"))
    return canvas.figure


def _draw_map(result: Result, classes: list[str], scenes: list[str], ax: Panels | None) -> Canvas:
    cells = result.by_scene_class.loc[[(scene, name) for name in classes for scene in scenes]]
    counts, mild = cells["fp"].to_numpy(), _compute_mild_shares(result)[cells.index].to_numpy()
    is_graded = "plausibility" in cells or (mild % 1).any()
    is_conflict = cells.index.isin(result.conflicts.set_index(["scene", "class"]).index)
    centres = np.column_stack(np.divmod(np.arange(len(cells)), len(scenes))[::-1])

    is_slanted = measure_widest(scenes) * len(scenes) > _WIDEST_UPRIGHT_NAMES
    slant, upright = (
        (0.6 * measure_widest(scenes), 0) if is_slanted else (0, measure_widest(scenes) + 0.05)
    )
    column = max(0.35 + measure_widest([format_value("fp", counts.max())]), upright)
    width = max(LEAST_WIDTH, 0.3 + measure_widest(classes) + column * len(scenes) + slant)
    canvas = Canvas(ax, width, 0.85 + slant + ROW_HEIGHT * len(classes))
    axes, selection = canvas.axes, describe_selection(len(scenes), len(result.by_scene), "scenes")
    style_axes(axes, xlabel=selection, xlim=(-0.5, len(scenes) - 0.5))
    _draw_cells(axes, centres, counts, mild)
    _label_columns(axes, scenes, is_slanted)

    handles: list[Artist] = [Patch(color=_MILD(0.5), label="False positives")]
    if result.reference.incidence is not None:
        names = ("Mild share", "Severe share") if is_graded else ("Present: mild", "Absent: severe")
        handles = [
            Patch(color=_MILD(0.5), label=names[0]),
            Patch(facecolor=_SEVERE(0.5), edgecolor="white", hatch=_HATCH, label=names[1]),
        ]
    if is_conflict.any():
        x, y = centres[is_conflict].T
        handles += axes.plot(
            x - 0.4, y, "^", color=INK, ms=5.5, mec="white", mew=0.6, zorder=4, label="Conflict"
        )
    canvas.add_legend(handles)
    return canvas


def _compute_mild_shares(result: Result) -> pd.Series[float]:
    """Compute the share of each cell's false positives that is mild, by scene and class.

    That is the cell's plausibility. Pooled folds can differ in it, so counts are used where
    there are any.
    """
    index = pd.MultiIndex.from_product([result.reference.scenes, result.classes])
    if (plausibility := result.reference.plausibility(result.classes)) is None:
        return pd.Series(1.0, index)
    cells, shares = result.evaluation.totals.by_scene_class, plausibility.astype(float).ravel()
    (with_errors,) = cells.fp.nonzero()
    shares[with_errors] = 1 - cells.fp2[with_errors] / cells.fp[with_errors]
    return pd.Series(shares, index)


def _draw_cells(axes: Axes, centres: Array, counts: Array, mild_shares: Array) -> None:
    """Draw each cell with its count: blue from the left for its mild share, and then hatched."""
    # The square root keeps small counts visible beside one that dwarfs them.
    depths = _LIGHTEST + (_DARKEST - _LIGHTEST) * np.sqrt(counts / max(counts.max(), 1))
    mild, severe = _MILD(depths), _SEVERE(depths)
    mild[counts == 0], severe[counts == 0] = _MILD(0.03), to_rgba(_EMPTY_ABSENT)
    squares = centres[:, None] + _SQUARE
    parts, is_severe = squares.copy(), mild_shares < 1
    parts[:, _SQUARE[:, 0] < 0, 0] += mild_shares[:, None]
    severe_parts = [*parts[is_severe]]
    for layer in (
        PolyCollection([*squares], facecolors=mild, edgecolors="white"),
        PolyCollection(severe_parts, facecolors=severe[is_severe], edgecolors="white"),
        PolyCollection(severe_parts, facecolors="none", edgecolors=(1, 1, 1, 0.55), hatch=_HATCH),
    ):
        axes.add_collection(layer)
    colours = np.where(mild_shares[:, None] > 0.5, mild, severe)
    for cell in counts.nonzero()[0]:
        x, y = centres[cell]
        axes.text(
            x,
            y,
            format_value("fp", counts[cell]),
            color="black",
            fontsize="small",
            ha="center",
            va="center_baseline",
            bbox={"facecolor": colours[cell], "linewidth": 0, "pad": 1.5},  # clears the hatching
            in_layout=False,
        )


def _label_columns(axes: Axes, scenes: Sequence[str], is_slanted: bool) -> None:
    """Write the names of the scenes above the map, and remove its frame."""
    axes.xaxis.tick_top()
    axes.set_xticks(range(len(scenes)), [*map(shorten, scenes)], **NO_MARKUP)
    for name in axes.get_xticklabels() if is_slanted else ():
        name.set(rotation=30, ha="left", rotation_mode="anchor")
    axes.tick_params(length=0)
    axes.spines[:].set_visible(False)
