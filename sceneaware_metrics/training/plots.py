"""Learning curves, and Nada et al.'s figures: each scene's recall, and the loss weights."""

from collections.abc import Mapping

import numpy as np
import pandas as pd
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from sceneaware_metrics import SceneResult
from sceneaware_metrics.errors import escape_controls

_PARTS = {"scene": "scene", "active": "active frames", "inactive": "inactive frames"}
_COLOURS = [*colormaps["tab10"](range(10))] * 4
_STYLES = [style for style in ("-", "--", ":", "-.") for _ in range(10)]


def scene_recall(scenes: Mapping[str, list[SceneResult]]) -> Figure:
    """Figure 2, with the standard deviation over seeds."""
    recalls = {
        method: 100 * pd.concat([seed.by_scene["recall"] for seed in seeds], axis=1)
        for method, seeds in scenes.items()
    }
    means = pd.DataFrame({method: table.mean(axis=1) for method, table in recalls.items()})
    spreads = pd.DataFrame({method: table.std(axis=1) for method, table in recalls.items()})
    figure = Figure(figsize=(4 + len(means), 4), layout="constrained")
    axes = means.plot.bar(ax=figure.subplots(), yerr=spreads.fillna(0), width=0.8, legend=False)
    axes.set_xticklabels(map(escape_controls, means.index), rotation=0, parse_math=False)
    axes.set(xlabel="", ylabel="Recall (%)", ylim=(0, 100))
    figure.legend(loc="outside right upper")
    return figure


def learning_curves(
    histories: Mapping[str, list[pd.DataFrame]], validations: Mapping[str, list[pd.DataFrame]]
) -> Figure:
    """A line for each run and head: the loss above, and any validation scores below."""
    rows = 2 if validations else 1
    figure = Figure(figsize=(11, 3.5 * rows), layout="constrained")
    grid = figure.subplots(rows, 2, squeeze=False, sharex=True)
    colours = dict(zip(histories, _COLOURS, strict=False))
    for column, head in zip(grid.T, ("scene", "event"), strict=True):
        for method, seeds in histories.items():
            for history in seeds:
                own = history[(history["part"] == "scene") == (head == "scene")]
                sums = own.groupby("epoch")[["loss", "terms"]].sum()
                column[0].plot(sums["loss"] / sums["terms"], color=colours[method], linewidth=1)
            for scores in validations.get(method, []):
                percent = 100 * scores.set_index("epoch")[f"{head}_f"]
                kept = np.flatnonzero(scores["kept"]).tolist()
                column[1].plot(percent, "o-", markevery=kept, color=colours[method], linewidth=1)
        column[0].set(title=f"{head.capitalize()}s", ylabel="Training loss", yscale="log")
        if validations:
            column[1].set(ylabel="Validation micro F (%); a dot is kept", ylim=(0, 101))
        column[-1].set_xlabel("Epoch")
        column[-1].locator_params(axis="x", integer=True)
    lines = [Line2D([], [], color=colour, label=method) for method, colour in colours.items()]
    figure.legend(handles=lines, loc="outside right upper")
    return figure


def loss_weights(histories: Mapping[str, pd.DataFrame]) -> Figure:
    """Figures 3 and 4 in the upper row, 5 and 6 in the lower, averaged over seeds."""
    figure = Figure(figsize=(2.5 + 3.5 * len(histories), 7), layout="constrained")
    upper, lower = figure.subplots(2, len(histories), squeeze=False, sharex=True)
    for column, (method, history) in enumerate(histories.items()):
        parts = _mean_weights(history, "part")[list(_PARTS)].rename(columns=_PARTS)
        classes = _mean_weights(history[history["part"] == "active"], "label")
        for axes, lines in ((upper[column], parts), (lower[column], classes)):
            _draw(axes, lines, with_legend=column == len(histories) - 1)
        upper[column].set_title(method)
        lower[column].set_xlabel("Epoch")
    upper[0].set_ylabel("Mean loss weight")
    lower[0].set_ylabel("Mean weight of a class's active frames")
    return figure


def _mean_weights(history: pd.DataFrame, by: str) -> pd.DataFrame:
    weighted = history.assign(total=history["weight"] * history["terms"])
    sums = weighted.groupby(["epoch", by])[["total", "terms"]].sum()
    return (sums["total"] / sums["terms"]).unstack()


def _draw(axes: Axes, lines: pd.DataFrame, with_legend: bool) -> None:
    axes.set_prop_cycle(color=_COLOURS, linestyle=_STYLES)
    handles = axes.plot(lines.index, lines.to_numpy(), linewidth=1.2)
    axes.set_ylim(bottom=0)
    axes.locator_params(axis="x", integer=True)
    if with_legend:
        labels = [escape_controls(label) for label in lines.columns]
        legend = axes.legend(
            handles,
            labels,
            loc="upper left",
            bbox_to_anchor=(1, 1),
            fontsize="small",
            ncols=1 + (len(labels) - 1) // 16,
        )
        for text in legend.get_texts():
            text.set_parse_math(False)
