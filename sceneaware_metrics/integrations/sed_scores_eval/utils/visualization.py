"""The plot of a PSD-ROC."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from ....core.arrays import Array
from ....readers import FilePath
from ...plotting import FIGURE_INCHES, plot_staircase

if TYPE_CHECKING:
    from matplotlib.axes import Axes

__all__ = ["plot_psd_roc"]


class ClassScores(dict[Any, float]):
    """Each class's PSDS, which is the second value of `psds`.

    In the first releases that was the curve, and recipes of that time pass it to `plot_psd_roc`.
    """

    curve: tuple[Array, Array]


def plot_psd_roc(
    psd_roc: tuple[Array, Array] | ClassScores,
    *,
    dtc_threshold: float,
    gtc_threshold: float,
    cttc_threshold: float | None,
    alpha_ct: float,
    alpha_st: float,
    unit_of_time: str,
    max_efpr: float,
    psds: float,
    axes: Axes | None = None,
    filename: FilePath | None = None,
    figsize: tuple[float, float] = FIGURE_INCHES,
) -> None:
    """Plot (etpr, efpr), the third value of `psds`, with its settings in the title.

    It is drawn on `axes` and saved to `filename`. With neither, it is shown.
    """
    title = (
        f"PSDS {psds:.4f}\ndtc {dtc_threshold}, gtc {gtc_threshold}, cttc {cttc_threshold}, "
        f"alpha_ct {alpha_ct}, alpha_st {alpha_st}"
    )
    etpr, efpr = psd_roc.curve if isinstance(psd_roc, ClassScores) else psd_roc
    plot_staircase(efpr, etpr, max_efpr, unit_of_time, title, axes, filename, figsize)
