"""Draw the learning curves, and the figures of Nada et al.: scene recall and loss weights."""

import math
from collections.abc import Sequence
from typing import Any

import pandas as pd
from cycler import cycler
from matplotlib import rc_context, rcParamsDefault
from matplotlib.figure import Figure

from sceneaware_metrics.errors import escape_controls
from sceneaware_metrics.readers.packages import HISTORY_FILE
from sceneaware_metrics.training.experiment import (
    VALIDATION_COLUMNS,
    VALIDATION_FILE,
    Run,
)
from sceneaware_metrics.training.fitting import HISTORY_COLUMNS, average_losses, average_terms
from sceneaware_metrics.training.settings import METHODS

_LEARNING_PANELS = {
    "scene": "Scene training loss",
    "event": "Event training loss",
    "scene_f": "Scene micro F on the validation split",
    "event_f": "Segment-based micro F on the validation split",
}
_PARTS = {"scene": "scene", "active": "active frames", "inactive": "inactive frames"}
_LEGEND_ROWS = 16
# Labels are users' text, so "$" must not start a formula. The line styles tell 40 classes apart.
_use_label_style = rc_context(
    {
        "text.parse_math": False,
        "axes.prop_cycle": cycler(linestyle=["-", "--", ":", "-."])
        * rcParamsDefault["axes.prop_cycle"],
    }
)


def plot_learning_curves(runs: Sequence[Run]) -> Figure:
    """Plot each run's losses, and below them any validation scores. A dot marks the kept epoch."""
    is_validated = runs[0].settings.data.validation_digest
    layout: list[Any] = (
        [["scene", "event"], ["scene_f", "event_f"]] if is_validated else [["scene", "event"]]
    )
    figure = Figure(figsize=(11, 3.5 * len(layout)), layout="constrained")
    panels, lines = figure.subplot_mosaic(layout, sharex=True), {}
    for run in runs:
        curves = average_losses(run.read_table(HISTORY_FILE, HISTORY_COLUMNS)).assign(kept=False)
        if is_validated:
            scores = run.read_table(VALIDATION_FILE, VALIDATION_COLUMNS).set_index("epoch")
            curves = curves.assign(**scores)
        colour = f"C{list(METHODS).index(run.method)}"
        for name in curves.columns.intersection(list(panels)):
            (lines[run.method],) = panels[name].plot(
                curves[name], "o-", markevery=curves["kept"], color=colour, linewidth=1
            )
    for name, axes in panels.items():
        scale = "log" if name in layout[0] else "linear"
        axes.set(title=_LEARNING_PANELS[name], xlabel="Epoch", yscale=scale)
        axes.locator_params("x", integer=True)
    title = "Dots: kept epochs" if is_validated else None
    figure.legend(lines.values(), lines, title=title, loc="outside right upper")
    return figure


@_use_label_style
def plot_scene_recall(recalls: pd.DataFrame) -> Figure:
    """Plot Figure 2: the mean recall of each scene, with its standard deviation over seeds.

    `recalls` has a column for each scene and a row for each run, indexed by method.
    """
    seeds = (100 * recalls).rename(columns=escape_controls).groupby(level=0, sort=False)
    figure = Figure(figsize=(4 + recalls.shape[1], 4), layout="constrained")
    axes = figure.subplots()
    seeds.mean().T.plot.bar(ax=axes, yerr=seeds.std().T.fillna(0), rot=0, legend=False)
    axes.set(xlabel="", ylabel="Recall (%)", ylim=(0, 100))
    figure.legend(loc="outside right upper")
    return figure


@_use_label_style
def plot_loss_weights(runs: Sequence[Run]) -> Figure:
    """Plot Figures 3 and 4 in the upper row and Figures 5 and 6 below, averaged over seeds."""
    histories = pd.concat(
        run.read_table(HISTORY_FILE, HISTORY_COLUMNS).assign(method=run.method) for run in runs
    ).groupby("method", sort=False)
    figure = Figure(figsize=(2.5 + 3.5 * len(histories), 7), layout="constrained")
    grid = figure.subplots(2, len(histories), squeeze=False, sharex=True)
    for column, (method, history) in zip(grid.T, histories, strict=True):
        groupings = {
            "Mean loss weight": history["part"].map(_PARTS),
            "Mean weight of active frames": history["label"].where(history["part"] == "active"),
        }
        for axes, (title, groups) in zip(column, groupings.items(), strict=True):
            weights = average_terms(history, history["weight"] * history["terms"], groups)
            lines = axes.plot(weights, linewidth=1.2)
            axes.set(title=method, xlabel="Epoch", ylabel=title, ylim=0)
            axes.locator_params("x", integer=True)
            if axes in grid[:, -1]:
                axes.legend(
                    lines,
                    map(escape_controls, weights),
                    loc="upper left",
                    bbox_to_anchor=(1, 1),
                    fontsize="small",
                    ncols=math.ceil(len(lines) / _LEGEND_ROWS),
                )
    return figure
