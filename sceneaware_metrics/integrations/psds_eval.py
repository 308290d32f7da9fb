"""A drop-in replacement for psds_eval, which does not need to be installed."""

from __future__ import annotations

import sys
from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import TYPE_CHECKING, Any, NamedTuple, NoReturn

import numpy as np
import pandas as pd

from .. import criteria
from ..core.annotations import Annotations
from ..core.arrays import Array
from ..core.counts import FALSE_ALARM
from ..core.events import HOUR, scale_lengths
from ..core.measures import mean_of_defined
from ..core.names import index_names, match_clips
from ..criteria.intersection import CrossTriggers
from ..errors import InputError, SettingError, check_range, listed, quoted
from ..readers import FilePath, OperatingPoints, ReadOptions, read_annotations, read_clips
from ..scoring.evaluation import Evaluation
from . import describe_missing_name, explain_missing_names
from .common import (
    FIGURE_INCHES,
    check_beta,
    convert_to_hours,
    draw_psd_roc,
    index_labels,
    open_plot,
    score_system,
    warn,
    warn_if_flattering,
)

if TYPE_CHECKING:
    from matplotlib.axes import Axes

__all__ = [
    "PSDROC",
    "PSDS",
    "WORLD",
    "PSDSEval",
    "PSDSEvalError",
    "plot_per_class_psd_roc",
    "plot_psd_roc",
    "psds",
]

PSDSEvalError = InputError
WORLD = "injected_psds_world_label"
"""psds_eval lists this among the `class_names`, and programs remove it again."""

_NO_LIMIT = 1e12  # false positives per hour


class Thresholds(NamedTuple):
    """The three tolerance criteria, as fractions of an event's length."""

    gtc: float
    dtc: float
    cttc: float


class PSDROC(NamedTuple):
    """A curve with steps at the rates `xp`, and the mean and standard deviation of the classes."""

    yp: Array
    xp: Array
    mean: Array
    std: Array


class PSDS(NamedTuple):
    """A score, with its curve and its settings."""

    value: float
    plt: PSDROC
    alpha_st: float
    alpha_ct: float
    max_efpr: float
    duration_unit: str


class ScenePSDS(NamedTuple):
    """The fields of `PSDS`, followed by the score in which severe false positives count twice."""

    value: float
    plt: PSDROC
    alpha_st: float
    alpha_ct: float
    max_efpr: float
    duration_unit: str
    scene_psds: float


class Rates(NamedTuple):
    """The rates of each class (first axis) at each operating point (last axis).

    A last point without detections is added. False positives are per unit of time.
    """

    tpr: Array
    fpr: Array
    efpr: Array
    f_score: Array
    ctr: Array
    """Cross-triggers per unit of time of each other class (middle axis). NaN for the same class."""


class PSDSEval:
    """A scorer for tables of detections, under the intersection criterion.

    All clips of `metadata`, a table of filename and duration, count. Detections in other clips, or
    of classes that neither `ground_truth` nor `class_names` has, are left out with a warning.

    >>> import pandas as pd
    >>> from sceneaware_metrics.integrations.psds_eval import PSDSEval
    >>> truth, clips = pd.read_csv("examples/ref.csv"), pd.read_csv("examples/clips.csv")
    >>> scorer = PSDSEval(ground_truth=truth, metadata=clips)
    >>> for detections in truth[:5], truth:
    ...     scorer.add_operating_point(detections)
    >>> float(scorer.psds(max_efpr=100).value)
    1.0
    """

    def __init__(
        self,
        dtc_threshold: float = 0.5,
        gtc_threshold: float = 0.5,
        cttc_threshold: float = 0.3,
        *,
        ground_truth: pd.DataFrame | None = None,
        metadata: pd.DataFrame | None = None,
        duration_unit: str = "hour",
        class_names: Iterable[str] | None = None,
    ) -> None:
        self._criterion = criteria.PSDS(dtc_threshold, gtc_threshold, cttc_threshold)
        self._hours = convert_to_hours(duration_unit)
        self._reference: Annotations | None = None
        self._points: list[tuple[Annotations, Mapping[str, object]]] = []
        self.threshold = Thresholds(gtc_threshold, dtc_threshold, cttc_threshold)
        self.duration_unit = duration_unit
        self.class_names = [] if class_names is None else sorted({*map(str, class_names)})
        if ground_truth is not None or metadata is not None:
            self.set_ground_truth(ground_truth, metadata)

    def __getattr__(self, name: str) -> NoReturn:
        offered = [known for known in dir(type(self)) if not known.startswith("_")]
        raise AttributeError(describe_missing_name("psds_eval.PSDSEval", name, offered))

    def set_ground_truth(self, gt_t: pd.DataFrame | None, meta_t: pd.DataFrame | None) -> None:
        """Set the reference events and the clips' durations. This can be done only once."""
        if gt_t is None or meta_t is None or self._reference is not None:
            raise SettingError("Give the ground truth and the metadata together, and only once.")
        found = read_annotations(gt_t, ReadOptions(), "the ground truth")
        self._clips = read_clips(meta_t, "the metadata")
        described = {*match_clips(found.clips, self._clips.names, found.source, "the metadata")}
        silent = [clip for row, clip in enumerate(self._clips.names) if row not in described]
        self._reference = _restrict(
            found, [*found.clips, *silent], sorted({*found.labels, *self.class_names} - {WORLD})
        )
        self.class_names = sorted([*self._reference.labels, WORLD])

    def add_operating_point(
        self, detections: pd.DataFrame, info: Mapping[str, object] | None = None
    ) -> None:
        """Add the detections at one threshold. `info` is its row of `operating_points`."""
        self._points.append((self._read(detections), dict(info or {})))

    @property
    def operating_points(self) -> pd.DataFrame:
        """The `info` of each operating point."""
        return pd.DataFrame([info for _, info in self._points])

    def num_operating_points(self) -> int:
        """Count the operating points that were added."""
        return len(self._points)

    def clear_all_operating_points(self) -> None:
        """Forget the detections, and keep the reference."""
        self._points = []

    def psds(
        self,
        alpha_ct: float = 0.0,
        alpha_st: float = 0.0,
        max_efpr: float | None = None,
        en_interp: bool = False,
        *,
        incidence: Any = None,
    ) -> PSDS | ScenePSDS:
        """Compute the area under the PSD-ROC, up to the rate `max_efpr`.

        By default, the area ends at the highest rate of any operating point. With an `incidence`,
        the result also has `scene_psds`.
        """
        if en_interp:
            raise SettingError("en_interp is not offered, because the PSD-ROC is a staircase.")
        criterion = replace(self._criterion, alpha_ct=alpha_ct, alpha_st=alpha_st)
        points = OperatingPoints([table for table, _ in self._points])
        evaluation = self._score(
            points, replace(criterion, max_efpr=_NO_LIMIT), incidence=incidence
        )
        rocs = evaluation.rocs["psds"]
        if max_efpr is None:
            max_efpr = np.float64(rocs.highest_efpr * self._hours)
        if not max_efpr > 0:
            raise SettingError("The curve has no width. Give a max_efpr above 0, such as 100.")

        def compute_area(name: str) -> float:
            roc, limit = evaluation.rocs[name].overall, max_efpr / self._hours
            return np.float64(roc._replace(efpr=roc.efpr.clip(max=limit)).area(limit))

        efpr = np.union1d(rocs.overall.efpr, rocs.highest_efpr)
        by_class = np.array([roc.at(efpr) for roc in rocs.by_class.values()])
        curve = PSDROC(rocs.overall.at(efpr), efpr * self._hours, by_class.mean(0), by_class.std(0))
        score = PSDS(compute_area("psds"), curve, alpha_st, alpha_ct, max_efpr, self.duration_unit)
        return score if incidence is None else ScenePSDS(*score, compute_area("scene_psds"))

    def compute_macro_f_score(
        self, detections: pd.DataFrame, beta: float = 1.0, *, incidence: Any = None
    ) -> tuple[Any, ...]:
        """Compute the mean F score and each class's F score.

        As in psds_eval, a class without a hit has the score NaN, and the mean leaves it out. With
        an `incidence`, the mean HM and each class's HM follow. They count such a class as 0.
        """
        check_beta(beta)
        criterion = criteria.Intersection(self.threshold.dtc, self.threshold.gtc)
        estimate = self._read(detections)
        evaluation = self._score(estimate, criterion, incidence=incidence)
        rows = index_labels(estimate.labels, evaluation)
        f = np.where(evaluation.by_class("tp") > 0, evaluation.by_class("f_score"), np.nan)
        mean = np.float64(mean_of_defined(f))
        warn_if_flattering(
            "psds_eval's mean F score skips a class without a hit: "
            f"{listed([label for label, row in rows.items() if np.isnan(f[row])])}.",
            {"the mean": (mean, evaluation.value("macro.f_score"))},
        )
        results = mean, {label: f[row] for label, row in rows.items()}
        if incidence is None:
            return results
        hm = {label: evaluation.by_class("hm")[row] for label, row in rows.items()}
        return *results, np.float64(evaluation.value("macro.hm")), hm

    def psd_roc_curves(
        self, alpha_ct: float, linear_interp: bool = False
    ) -> tuple[PSDROC, PSDROC, PSDROC]:
        """Compute each class's true positive rate as a function of three kinds of rate.

        They are the false positive rate, the cross-trigger rate on each other class, and the
        effective false positive rate. `yp` has the classes on its first axis.
        """
        if linear_interp:
            raise SettingError("linear_interp is not offered, because the PSD-ROC is a staircase.")
        rates = self._compute_rates(alpha_ct)
        return (
            _build_curves(rates.fpr, rates.tpr),
            _build_curves(rates.ctr, rates.tpr),
            _build_curves(rates.efpr, rates.tpr),
        )

    def select_operating_points_per_class(
        self, class_constraints: pd.DataFrame, alpha_ct: float = 0.0, beta: float = 1.0
    ) -> pd.DataFrame:
        """Select an operating point for each row of `class_name`, `constraint` and `value`.

        The constraint "tpr" selects the lowest effective false positive rate at a true positive
        rate of at least the value. "fpr" and "efpr" select the highest true positive rate at a rate
        of at most the value. "fscore" selects the best F score. The result has the point's rates
        and its `info`. They are NaN if no point meets the constraint.
        """
        check_beta(beta)
        rates, labels = self._compute_rates(alpha_ct), self._get_reference().labels
        columns, rows = ["TPR", "FPR", "eFPR", "Fscore"], []
        constraints = class_constraints[["class_name", "constraint", "value"]].to_numpy()
        for label, constraint, value in constraints:
            if label not in labels:
                raise SettingError(f"The ground truth has no class {quoted(label)}.")
            values = np.array([rate[labels.index(label)] for rate in rates[:4]])
            point = _select_point(values, constraint, value)
            rows.append({"class_name": label})
            if point < len(self._points):
                rows[-1].update(zip(columns, values[:, point], strict=True))
                rows[-1].update(self._points[point][1])
        return pd.DataFrame(rows, columns=["class_name", *columns, *self.operating_points])

    def _compute_rates(self, alpha_ct: float) -> Rates:
        """Count each operating point separately. A PSD-ROC keeps only the best points."""
        check_range("alpha_ct", alpha_ct, 0, 1)
        reference, (gtc, dtc, cttc) = self._get_reference(), self.threshold
        criterion, classes = criteria.Intersection(dtc, gtc), len(reference.labels)
        tables = [table for table, _ in self._points] + [reference.select_rows(np.arange(0))]
        points = [self._score(table, criterion, quiet=True) for table in tables]
        tpr, fpr, f_score = (
            np.transpose([point.by_class(name) for point in points])
            for name in ("recall", "fp_per_hour", "f_score")
        )
        true = criterion.convert_events(points[0].truth, points[0].truth.events)
        hours = np.bincount(true.label, true.offset - true.onset, classes) / HOUR
        is_other = ~np.eye(classes, dtype=bool) & (hours > 0)
        triggers = np.dstack([_count_cross_triggers(point, cttc) for point in points])
        ctr = triggers / np.where(is_other, hours, np.nan)[..., None] * self._hours
        fpr = fpr * self._hours
        efpr = fpr + alpha_ct * np.nan_to_num(mean_of_defined(ctr.swapaxes(1, 2)))
        return Rates(tpr, fpr, efpr, f_score, ctr)

    def _get_reference(self) -> Annotations:
        if self._reference is None:
            raise SettingError("There is no ground truth yet. Call set_ground_truth first.")
        return self._reference

    def _read(self, detections: pd.DataFrame) -> Annotations:
        """Read a table of detections, and keep those of known clips and classes."""
        # If nothing is detected, a recipe's table may also lack its columns.
        table: Any = [] if getattr(detections, "empty", False) else detections
        truth = self._get_reference()
        found = read_annotations(table, ReadOptions(), "the detections")
        kept = _restrict(found, truth.clips, truth.labels)
        if len(kept.events) < len(found.events):
            clips, labels = {*found.clips} - {*truth.clips}, {*found.labels} - {*truth.labels}
            warn(
                "Detections are left out if their clip is not in the metadata, or their class is "
                f"not in the ground truth: {listed([*sorted(labels), *sorted(clips)])}."
            )
        return replace(kept, scenes=[])

    def _score(self, system: object, criterion: criteria.Criterion, **options: Any) -> Evaluation:
        reference = self._get_reference()
        return score_system(
            reference, system, criterion=criterion, clips=self._clips, **options
        ).evaluation


def _count_cross_triggers(evaluation: Evaluation, cttc: float) -> Array:
    """Count the false positives of each class (rows) that each other class (columns) covers."""
    truth, counts = evaluation.truth, evaluation.totals.counts
    false = counts.where[counts.outcome == FALSE_ALARM]
    needed = scale_lengths(false.offset - false.onset, cttc).clip(min=1)
    rows, others = CrossTriggers(truth, max(truth.end, false.end)).find(false, needed)
    triggers = np.zeros((truth.classes, truth.classes))
    np.add.at(triggers, (false.label[rows], others), 1)
    return triggers


def _select_point(rates: Array, constraint: str, value: float) -> int:
    """Find the first of the best points that meet a constraint, or else an index past the end."""
    tpr, fpr, efpr, f_score = rates
    goals = {
        "tpr": np.where(tpr >= value, -efpr, np.nan),
        "fpr": np.where(fpr <= value, tpr, np.nan),
        "efpr": np.where(efpr <= value, tpr, np.nan),
        "fscore": f_score,
    }
    if constraint not in goals:
        raise SettingError(f"The constraint {quoted(constraint)} is not one of {listed(goals)}.")
    return int(np.nanargmax(np.append(goals[constraint], np.finfo(float).min)))


def _build_curves(rates: Array, tpr: Array) -> PSDROC:
    """Find each class's highest true positive rate at or below each rate that occurs."""
    steps = np.unique(rates)
    heights = np.full((*rates.shape[:-1], len(steps)), np.nan)
    for curve in map(tuple, np.argwhere(~np.isnan(rates[..., -1]))):
        order = rates[curve].argsort()
        last_reached = rates[curve][order].searchsorted(steps, "right") - 1
        heights[curve] = np.maximum.accumulate(tpr[curve[0], order])[last_reached]
    curves = heights.reshape(-1, len(steps))
    return PSDROC(heights, steps, np.nanmean(curves, 0), np.nanstd(curves, 0))


def _restrict(found: Annotations, clips: list[str], labels: list[str]) -> Annotations:
    """Keep the events of these clips and labels, and declare all of them, even without events."""
    rows = match_clips(found.clips, clips, found.source, "the metadata")
    events = found.events.renumber(rows, index_names(found.labels, labels))
    return Annotations(found.source, clips, labels, events, found.scenes)


def plot_psd_roc(
    psd: PSDS | ScenePSDS,
    en_std: bool = False,
    axes: Axes | None = None,
    filename: FilePath | None = None,
    *,
    figsize: tuple[float, float] = FIGURE_INCHES,
) -> None:
    """Plot the curve of `PSDSEval.psds`. `en_std` adds the standard deviation of the classes.

    The plot is drawn on `axes` and saved to `filename`. With neither, it is shown.
    """
    # The last step goes on to the limit.
    etpr, _, mean, deviation = (np.append(values, values[-1]) for values in psd.plt)
    efpr = np.append(psd.plt.xp, max(psd.plt.xp[-1], psd.max_efpr))
    title = f"PSDS {psd.value:.4f}\nalpha_ct {psd.alpha_ct}, alpha_st {psd.alpha_st}"
    with open_plot(axes, filename, figsize, title=title, xlim=(0, psd.max_efpr)) as plot:
        draw_psd_roc(plot, efpr, etpr, psd.duration_unit)
        if en_std:
            plot.step(efpr, np.transpose([mean - deviation, mean + deviation]), "k:", where="post")


def plot_per_class_psd_roc(
    psd: PSDROC,
    class_names: Iterable[str],
    max_efpr: float | None = None,
    axes: Axes | None = None,
    filename: FilePath | None = None,
    *,
    figsize: tuple[float, float] = FIGURE_INCHES,
    title: str = "PSD-ROC of each class",
    xlabel: str = "(Effective) false positive rate",
    xlim: float | None = None,
) -> None:
    """Plot each class's curve and their mean, from the first or last result of `psd_roc_curves`.

    The axis ends at `xlim` or `max_efpr`. The plot is drawn on `axes` and saved to `filename`.
    With neither, it is shown.
    """
    labels, limits = [name for name in class_names if name != WORLD], (0, xlim or max_efpr)
    with open_plot(axes, filename, figsize, title=title, xlabel=xlabel, xlim=limits) as plot:
        lines = [plot.step(psd.xp, tpr, where="post")[0] for tpr in psd.yp]
        lines += plot.step(psd.xp, psd.mean, "k--", where="post")
        plot.legend(lines, [*labels, "mean"])
        plot.set_ylabel("True positive rate")


# The original offers the same names in its submodule `psds`.
psds = sys.modules[f"{__name__}.psds"] = sys.modules[__name__]

explain_missing_names(__name__)
