"""sed_scores_eval's metrics, with its shapes of results: F scores, curves, areas and PSDS.

Most of them work with any criterion. `create_family` joins them with one, and so makes a module
such as `collar_based`.
"""

from __future__ import annotations

import inspect
from collections.abc import Callable, Iterable, Mapping
from types import ModuleType
from typing import TYPE_CHECKING, Any

import numpy as np

from ...core.arrays import Array
from ...core.measures import Sums, measure
from ...criteria import PSDS
from ...criteria.curves import Curve
from ...errors import SettingError, check_range, listed
from ...readers import FilePath
from .. import create_module
from ..common import (
    FIGURE_INCHES,
    check_beta,
    convert_to_hours,
    draw_psd_roc,
    open_plot,
    warn_if_flattering,
)
from .comparison import (
    ClassResults,
    Comparison,
    Durations,
    GroundTruth,
    ScoreTables,
    Statistics,
    Values,
)

if TYPE_CHECKING:
    from matplotlib.axes import Axes

Curves = dict[Any, tuple[Any, ...]]
Function = Callable[..., Any]

_RATES = ("f_score", "precision", "recall")


def create_family(
    name: str, compare: Function, metrics: Iterable[Function], *others: Function
) -> ModuleType:
    """Create the module of one criterion, with each of the `metrics` applied to `compare`."""
    functions = [_compose(compare, metric, f"{__package__}.{name}") for metric in metrics]
    return create_module(f"sed_scores_eval.{name}", *functions, *others)


def _compose(compare: Function, metric: Function, module: str) -> Function:
    """Make `metric(compare(...), ...)` one function, which takes the arguments of both."""
    *inputs, _ = inspect.signature(compare).parameters.values()
    _, *settings = inspect.signature(metric).parameters.values()
    common = [
        parameter
        for parameter in inspect.signature(Comparison).parameters.values()
        if parameter.kind == parameter.KEYWORD_ONLY
    ]
    signature = inspect.Signature(sorted(inputs + settings + common, key=lambda p: p.kind))

    def call(*args: Any, **kwargs: Any) -> Any:
        given = signature.bind(*args, **kwargs).arguments
        for_metric = {p.name: given.pop(p.name) for p in settings if p.name in given}
        return metric(compare(**given), **for_metric)

    call.__module__ = module
    call.__name__ = call.__qualname__ = metric.__name__
    call.__doc__ = f"{inspect.getdoc(metric)}\n\n{inspect.getdoc(compare)}"
    call.__signature__ = signature  # type: ignore[attr-defined]
    return call


def fscore(
    comparison: Comparison,
    threshold: float | Mapping[Any, float],
    *,
    beta: float = 1.0,
    incidence: Any = None,
    scenes: Any = None,
) -> tuple[Any, ...]:
    """Compute F, precision, recall and the statistics of each class at a threshold.

    `threshold` is one number, or a mapping with one for each class. The first three results also
    hold `macro_average` and `micro_average`. A class without detections has a precision of 1.

    With an `incidence`, HM follows in the same form as F. `scenes` then maps each clip to its
    scene, or is a table that does.
    """
    check_beta(beta)
    results = comparison.score(threshold, incidence, scenes)
    f, precision, recall = map(results.get_values_and_averages, _RATES)
    tps, fps = map(results.get_values, ("tp", "fp"))
    if undetected := [label for label in tps if precision[label] == 0 == fps[label]]:
        strict = precision["macro_average"]
        precision.update(dict.fromkeys(undetected, np.float64(1)))
        precision["macro_average"] = np.float64(np.nanmean([precision[label] for label in tps]))
        warn_if_flattering(
            "sed_scores_eval gives a precision of 1 to a class without detections: "
            f"{listed(undetected)}.",
            {"the macro precision": (precision["macro_average"], strict)},
        )
    statistics = {label: results.build_statistics(label, tps[label], fps[label]) for label in tps}
    hm = [] if incidence is None else [results.get_values_and_averages("hm")]
    return f, precision, recall, statistics, *hm


def best_fscore(
    comparison: Comparison,
    *,
    min_precision: float = 0.0,
    min_recall: float = 0.0,
    beta: float = 1.0,
    incidence: Any = None,
    scenes: Any = None,
) -> tuple[Any, ...]:
    """Compute the results of `fscore` at each class's best threshold.

    The thresholds are the fourth result, before the statistics. A threshold must reach
    `min_precision` and `min_recall`. On a tie the highest one is used, so a class without any hit
    gets the threshold infinity.
    """
    check_beta(beta)
    # `fscore` gives the warnings.
    thresholds = comparison.score(quiet=True).map_curves(
        lambda _, curve: _find_best_threshold(curve, min_precision, min_recall)
    )
    f, precision, recall, *rest = fscore(comparison, thresholds, incidence=incidence, scenes=scenes)
    return f, precision, recall, thresholds, *rest


def fscore_curve(comparison: Comparison, *, beta: float = 1.0) -> Curves:
    """Compute each class's F, precision, recall, scores and statistics, sorted by score."""
    check_beta(beta)
    return {
        label: (*map(_compute_rates(statistics).get, _RATES), scores, statistics)
        for label, (scores, statistics) in comparison.score().list_operating_points().items()
    }


def precision_recall_curve(comparison: Comparison) -> Curves:
    """Compute each class's precision, recall, scores and statistics, sorted by recall."""
    return _compute_curves(comparison.score(), "precision", "recall")


def roc_curve(comparison: Comparison) -> Curves:
    """Compute each class's true positive rates, false positive rates, scores and statistics."""
    return _compute_curves(comparison.score(), "recall", "fpr")


def auroc(
    comparison: Comparison, *, max_fpr: float | None = None, mcclish_correction: bool = False
) -> tuple[Values, Curves]:
    """Compute each class's area under the ROC curve, with their `mean`, and the `roc_curve`.

    With `max_fpr`, it is the area up to that false positive rate, divided by that rate.
    `mcclish_correction` rescales that value so that chance gives 0.5, as scikit-learn does.
    """
    limit = 1.0 if max_fpr is None else max_fpr
    check_range("max_fpr", limit, 1e-12, 1)
    results = comparison.score()
    areas = results.compute_areas("partial_auroc", limit)
    if mcclish_correction:
        areas = {label: (1 + area - limit) / (2 - limit) for label, area in areas.items()}
    return areas, _compute_curves(results, "recall", "fpr")


def average_precision(comparison: Comparison) -> tuple[Values, Curves]:
    """Compute each class's average precision, with their `mean`, and `precision_recall_curve`."""
    results = comparison.score()
    curves = _compute_curves(results, "precision", "recall")
    return results.compute_areas("average_precision"), curves


class ClassPSDS(dict[Any, float]):
    """Each class's PSDS, which is the second result of `psds`.

    Early releases returned the curve there, and recipes of that time pass it to `plot_psd_roc`.
    """

    curve: tuple[Array, Array]


def psds(
    scores: ScoreTables,
    ground_truth: GroundTruth,
    audio_durations: Durations,
    *,
    dtc_threshold: float,
    gtc_threshold: float,
    cttc_threshold: float | None = None,
    alpha_ct: float = 0.0,
    alpha_st: float = 0.0,
    unit_of_time: str = "hour",
    max_efpr: float = 100.0,
    incidence: Any = None,
    scenes: Any = None,
    deltas: None = None,
    time_decimals: int = 6,
    num_jobs: int = 1,
) -> tuple[Any, ...]:
    """Compute PSDS, each class's PSDS, the curve (etpr, efpr) and each class's (tpr, efpr, scores).

    The settings are those of `sceneaware_metrics.PSDS`, with rates per `unit_of_time`. With an
    `incidence`, scene PSDS follows. `scenes` then maps each clip to its scene, or is a table.

    >>> from sceneaware_metrics.integrations.sed_scores_eval import intersection_based
    >>> files = "examples/scores", "examples/ref.csv", "examples/clips.csv"
    >>> print(round(intersection_based.psds(*files, dtc_threshold=0.5, gtc_threshold=0.5)[0], 2))
    0.82
    """
    if (cttc_threshold is None) != (alpha_ct == 0):
        raise SettingError("Give cttc_threshold together with an alpha_ct above 0, or neither.")
    hours = convert_to_hours(unit_of_time)
    cttc = PSDS.cttc if cttc_threshold is None else cttc_threshold
    criterion = PSDS(dtc_threshold, gtc_threshold, cttc, alpha_ct, alpha_st, max_efpr / hours)
    results = Comparison(
        criterion,
        scores,
        ground_truth,
        audio_durations,
        deltas=deltas,
        time_decimals=time_decimals,
        num_jobs=num_jobs,
    ).score(incidence=incidence, scenes=scenes)
    evaluation, rocs = results.evaluation, results.evaluation.rocs["psds"]
    values, curves = ClassPSDS(), {}
    for label, row in results.rows.items():
        if roc := rocs.by_class.get(row):
            corners = np.append(np.diff(roc.efpr) > 0, True)
            values[label] = evaluation.by_class("psds")[row]
            curves[label] = roc.tpr[corners], roc.efpr[corners] * hours, rocs.levels[row][corners]
    efpr = np.append(rocs.overall.efpr, criterion.max_efpr)
    values.curve = rocs.overall.at(efpr), efpr * hours
    scene_psds = [] if incidence is None else [np.float64(evaluation.value("scene_psds"))]
    return np.float64(evaluation.value("psds")), values, values.curve, curves, *scene_psds


def plot_psd_roc(
    psd_roc: tuple[Array, Array] | ClassPSDS,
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
    """Plot (etpr, efpr), the third result of `psds`, with the settings in the title.

    The plot is drawn on `axes` and saved to `filename`. With neither, it is shown.
    """
    title = (
        f"PSDS {psds:.4f}\ndtc {dtc_threshold}, gtc {gtc_threshold}, cttc {cttc_threshold}, "
        f"alpha_ct {alpha_ct}, alpha_st {alpha_st}"
    )
    etpr, efpr = psd_roc.curve if isinstance(psd_roc, ClassPSDS) else psd_roc
    with open_plot(axes, filename, figsize, title=title, xlim=(0, max_efpr)) as plot:
        draw_psd_roc(plot, efpr, etpr, unit_of_time)


def _find_best_threshold(curve: Curve, min_precision: float, min_recall: float) -> float:
    """Find the highest threshold with the best F, among those that reach both limits."""
    rates = measure(curve.sums)
    allowed = (rates["precision"] >= min_precision) & (rates["recall"] >= min_recall)
    point = np.where(allowed, rates["f_score"], 0).argmax()
    if point == 0:
        return np.float64(np.inf)
    if point == len(curve.levels):
        return -np.inf
    return np.float64(curve.thresholds(np.array([point]))[0])


def _compute_rates(statistics: Statistics) -> dict[str, Array]:
    """Compute the rates at each operating point of one class."""
    tp, fp, tn = statistics["tps"], statistics["fps"], statistics.get("tns", np.nan)
    rates = measure(Sums(tp, fp, fp * np.nan, statistics["n_ref"] - tp, tn=tn, negatives=tn + fp))
    rates["precision"][tp + fp == 0] = 1
    return rates | {"fpr": 1 - rates["specificity"]}


def _compute_curves(results: ClassResults, y: str, x: str) -> Curves:
    """Compute each class's curve of two rates, with its scores and statistics, sorted by `x`."""
    curves = {}
    for label, (scores, statistics) in results.list_operating_points().items():
        rates = _compute_rates(statistics)
        order = np.lexsort((rates[y], rates[x]))
        in_order = {k: v[order] if isinstance(v, np.ndarray) else v for k, v in statistics.items()}
        curves[label] = rates[y][order], rates[x][order], scores[order], in_order
    return curves
