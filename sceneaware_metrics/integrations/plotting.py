"""The PSD-ROC plot that two of the stand-ins offer. It needs matplotlib."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

from ..core.arrays import Array
from ..readers import FilePath

if TYPE_CHECKING:
    from matplotlib.axes import Axes

FIGURE_INCHES = (7, 7)


def plot_staircase(
    efpr: Array,
    etpr: Array,
    limit: float,
    unit: str,
    title: str,
    axes: Axes | None,
    filename: FilePath | None,
    figsize: tuple[float, float],
    band: Sequence[Array] = (),
) -> None:
    """Draw on `axes` and save to `filename`. With neither, show the plot."""
    from matplotlib import pyplot
    from matplotlib.figure import Figure

    shown = axes is None and not filename
    if axes is None:
        # pyplot would keep every saved figure of a training run in memory.
        axes = (pyplot.figure if shown else Figure)(figsize=figsize).add_subplot()
    (line,) = axes.step(efpr, etpr, where="post", label="PSD-ROC")
    axes.fill_between(efpr, etpr, step="post", color=line.get_color(), alpha=0.25)
    for border in band:
        axes.step(efpr, border, where="post", color=line.get_color(), linestyle=":")
    axes.set(xlim=(0, limit), ylim=(0, 1), title=title)
    axes.set(xlabel=f"Effective false positives per {unit}", ylabel="Effective true positive rate")
    axes.grid(True)
    if filename:
        axes.figure.figure.savefig(filename)
    if shown:
        pyplot.show()
