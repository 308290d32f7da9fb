"""What all plots share: the figure, its colours and its furniture. Lengths are inches."""

from collections.abc import Sequence
from typing import Any

from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter

from ..errors import SettingError
from .svg import to_svg

FULL_WIDTH, LEAST_WIDTH, ROW_HEIGHT = 10.0, 4.2, 0.21

# Okabe and Ito's colours, which stay apart under every common colour blindness.
BLUE, SKY, VERMILION, ORANGE = "#0072b2", "#56b4e9", "#d55e00", "#e69f00"
GREEN, PURPLE, YELLOW = "#009e73", "#cc79a7", "#f0e442"
INK, GREY, PALE = "#222222", "#a6a6a6", "#e9e9e9"


class NothingToPlot(SettingError):
    """The result lacks what this plot shows. The message says how to get it."""


class Plot(Figure):
    """A figure that pyplot does not know of, and that a notebook shows all the same."""

    def _repr_svg_(self) -> str:
        return to_svg(self)


def new_figure(width: float, height: float) -> Figure:
    return Plot((width, height), layout="constrained")


def tidy(axes: Axes, grid: Any = None) -> None:
    """An open frame, and faint lines along the ticks of the axis `grid`: x, y or both."""
    axes.spines[["top", "right"]].set_visible(False)
    axes.spines[["left", "bottom"]].set_color(GREY)
    axes.tick_params(labelsize="small", color=GREY)
    axes.set_axisbelow(True)
    axes.grid(False)
    if grid:
        axes.grid(True, axis=grid, color=PALE, linewidth=0.7)


def percent_ticks() -> FuncFormatter:
    return FuncFormatter(lambda fraction, _: f"{round(100 * fraction, 6):g}")


def add_legend(figure: Figure, handles: Sequence[Artist], columns: int | None = None) -> None:
    figure.legend(
        handles=handles,
        loc="outside lower center",
        ncols=columns or len(handles),
        frameon=False,
        fontsize="small",
        columnspacing=1.4,
        handletextpad=0.5,
    )
