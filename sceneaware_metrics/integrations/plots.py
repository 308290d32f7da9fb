"""The PSD-ROC plots of psds_eval and sed_scores_eval. They need matplotlib."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

from ..core.arrays import Array
from ..readers import FilePath

if TYPE_CHECKING:
    from matplotlib.axes import Axes

FIGURE_INCHES = (7, 7)


@contextmanager
def open_plot(
    axes: Axes | None, filename: FilePath | None, figsize: tuple[float, float], **properties: Any
) -> Iterator[Axes]:
    """Yield the axes to draw on, then set their `properties` and save the plot to `filename`.

    Without `axes`, a new figure is made. It is shown, unless it is saved.
    """
    from matplotlib import pyplot
    from matplotlib.figure import Figure

    is_shown = axes is None and not filename
    if axes is None:
        # pyplot would keep every saved figure of a training run in memory.
        axes = (pyplot.figure if is_shown else Figure)(figsize=figsize).add_subplot()
    yield axes
    axes.set(ylim=(0, 1), **properties)
    axes.grid(True)
    if filename:
        axes.figure.figure.savefig(filename)
    if is_shown:
        pyplot.show()


def draw_psd_roc(axes: Axes, efpr: Array, etpr: Array, unit: str) -> None:
    """Draw a PSD-ROC as steps, and fill the area under it."""
    (line,) = axes.step(efpr, etpr, where="post", label="PSD-ROC")
    axes.fill_between(efpr, etpr, step="post", color=line.get_color(), alpha=0.25)
    axes.set(xlabel=f"Effective false positives per {unit}", ylabel="Effective true positive rate")
