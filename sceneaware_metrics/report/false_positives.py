"""False positives by scene and class."""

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
from .canvas import HALF_WIDTH, INK, LEAST_WIDTH, ROW_HEIGHT, Canvas, NothingToPlot, Panels
from .global_state import in_turn
from .lettering import LITERAL, name_rows, short, width_of
from .stacks import draw_counts, error_kinds
from .worst import MOST_ROWS, check_counted, selection, worst

MOST_SCENES = 12
_WIDEST_UPRIGHT_NAMES = 5.5
_SQUARE = np.array([(-0.5, -0.5), (0.5, -0.5), (0.5, 0.5), (-0.5, 0.5)])
_MILD, _SEVERE = colormaps["Blues"], colormaps["Oranges"]
_EMPTY_ABSENT, _HATCH = "#e2e2e2", "///"
_LIGHTEST, _DARKEST = 0.08, 0.66  # black numbers stay readable on all


@in_turn()
def plot_false_positives(
    result: Result,
    most: int | None = MOST_ROWS,
    most_scenes: int | None = MOST_SCENES,
    *,
    ax: Panels | None = None,
) -> Figure:
    """A map of the false positives by scene and class; under "per-clip", a bar for each class.

    The severe share of each cell is hatched, and the incidence's conflicts have a triangle.

    Args:
        result: With scenes, or with the incidence "per-clip".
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
    check_counted(result)
    if not (result.classes and (result.reference.scenes or result.rules.per_clip)):
        raise NothingToPlot(
            "The map needs classes, and each clip's scene. Give a scene_label column, "
            f"{option('clips')} or {option('scene_pattern')}."
        )
    classes = worst(result.by_class, most)
    if result.rules.per_clip:
        canvas = _bars(result, classes, ax)
    else:
        canvas = _map(result, classes, sorted(worst(result.by_scene, most_scenes)), ax)
    (axes,) = canvas.panels
    name_rows(axes, classes)
    axes.set_ylabel(selection(len(classes), len(result.classes), "classes"), fontsize="small")
    return canvas.figure


def _bars(result: Result, classes: list[str], ax: Panels | None) -> Canvas:
    canvas = Canvas(ax, HALF_WIDTH, 0.85 + ROW_HEIGHT * len(classes))
    (axes,) = canvas.panels
    canvas.legend(draw_counts(axes, result.by_class.loc[classes], error_kinds(result)))
    axes.set_xlabel("False positives", fontsize="small")
    return canvas


def _map(result: Result, classes: list[str], scenes: list[str], ax: Panels | None) -> Canvas:
    cells = result.by_scene_class.loc[[(scene, name) for name in classes for scene in scenes]]
    counts, mild = cells["fp"].to_numpy(), _mild_shares(result)[cells.index].to_numpy()
    is_graded = "plausibility" in cells or (mild % 1).any()
    conflict = cells.index.isin(result.conflicts.set_index(["scene", "class"]).index)
    centres = np.column_stack(np.divmod(np.arange(len(cells)), len(scenes))[::-1])

    is_slanted = width_of(scenes) * len(scenes) > _WIDEST_UPRIGHT_NAMES
    slant, upright = (0.6 * width_of(scenes), 0) if is_slanted else (0, width_of(scenes) + 0.05)
    column = max(0.35 + width_of([format_value("fp", counts.max())]), upright)
    width = max(LEAST_WIDTH, 0.3 + width_of(classes) + column * len(scenes) + slant)
    canvas = Canvas(ax, width, 0.85 + slant + ROW_HEIGHT * len(classes))
    (axes,) = canvas.panels
    _draw_cells(axes, centres, counts, mild)
    _name_columns(axes, scenes, is_slanted)
    axes.set_xlabel(selection(len(scenes), len(result.by_scene), "scenes"), fontsize="small")

    handles: list[Artist] = [Patch(color=_MILD(0.5), label="False positives")]
    if result.reference.incidence is not None:
        names = ("Mild share", "Severe share") if is_graded else ("Present: mild", "Absent: severe")
        handles = [
            Patch(color=_MILD(0.5), label=names[0]),
            Patch(facecolor=_SEVERE(0.5), edgecolor="white", hatch=_HATCH, label=names[1]),
        ]
    if conflict.any():
        x, y = centres[conflict].T
        handles += axes.plot(x - 0.4, y, "^", color=INK, ms=5.5, mec="white", mew=0.6, zorder=4)
        handles[-1].set_label("Conflict")
    canvas.legend(handles)
    return canvas


def _mild_shares(result: Result) -> pd.Series[float]:
    """By scene and class. Where pooled folds differ on a cell, only its counts tell the share."""
    index = pd.MultiIndex.from_product([result.reference.scenes, result.classes])
    if (plausibility := result.reference.plausibility(result.classes)) is None:
        return pd.Series(1.0, index)
    cells, shares = result.evaluation.totals.by_scene_class, plausibility.astype(float).ravel()
    (erring,) = cells.fp.nonzero()
    shares[erring] = 1 - cells.fp2[erring] / cells.fp[erring]
    return pd.Series(shares, index)


def _draw_cells(axes: Axes, centres: Array, counts: Array, plausibility: Array) -> None:
    """Each cell is mild from its left edge for the share that is plausible, and then severe."""
    # The square root keeps small counts visible beside one that dwarfs them.
    depths = _LIGHTEST + (_DARKEST - _LIGHTEST) * np.sqrt(counts / max(counts.max(), 1))
    mild, severe = _MILD(depths), _SEVERE(depths)
    mild[counts == 0], severe[counts == 0] = _MILD(0.03), to_rgba(_EMPTY_ABSENT)
    squares = centres[:, None] + _SQUARE
    parts, doubted = squares.copy(), plausibility < 1
    parts[:, _SQUARE[:, 0] < 0, 0] += plausibility[:, None]
    hatching = PolyCollection([*parts[doubted]], facecolors="none", edgecolors=(1, 1, 1, 0.55))
    hatching.set_hatch(_HATCH)
    axes.add_collection(PolyCollection([*squares], facecolors=mild, edgecolors="white"))
    axes.add_collection(
        PolyCollection([*parts[doubted]], facecolors=severe[doubted], edgecolors="white")
    )
    axes.add_collection(hatching)
    colours = np.where(plausibility[:, None] > 0.5, mild, severe)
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


def _name_columns(axes: Axes, scenes: Sequence[str], is_slanted: bool) -> None:
    axes.xaxis.tick_top()
    axes.set_xticks(range(len(scenes)), [*map(short, scenes)], **LITERAL)
    for name in axes.get_xticklabels() if is_slanted else ():
        name.set(rotation=30, ha="left", rotation_mode="anchor")
    axes.set_xlim(-0.5, len(scenes) - 0.5)
    axes.tick_params(length=0, labelsize="small")
    axes.spines[:].set_visible(False)
    axes.grid(False)
