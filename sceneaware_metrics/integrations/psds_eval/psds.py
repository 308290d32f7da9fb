"""psds_eval's scorer, with its arguments and shapes of results and our numbers."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import TYPE_CHECKING, Any, NamedTuple, NoReturn

import numpy as np
import pandas as pd

from ... import criteria
from ...core.annotations import Annotations
from ...core.arrays import Array
from ...core.names import index_names, match_clips
from ...errors import InputError, SettingError, listed
from ...readers import FilePath, OperatingPoints, Reading, read_annotations, read_clips
from ...scoring.evaluation import Evaluation
from ..calling import check_beta, hours_in, rows_of, scored, warn
from ..offered import not_offered
from ..plotting import FIGURE_INCHES, plot_staircase

if TYPE_CHECKING:
    from matplotlib.axes import Axes

__all__ = ["PSDROC", "PSDS", "WORLD", "PSDSEval", "PSDSEvalError", "plot_psd_roc"]

PSDSEvalError = InputError
WORLD = "injected_psds_world_label"
"""psds_eval lists this among the `class_names`, and programs take it out again."""

_NO_LIMIT = 1e12  # false positives per hour


class Thresholds(NamedTuple):
    gtc: float
    dtc: float
    cttc: float


class PSDROC(NamedTuple):
    """Steps at the rates `xp`: the effective true positive rate, and the classes' statistics."""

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
    """As `PSDS`, and last the score in which severe false positives count twice."""

    value: float
    plt: PSDROC
    alpha_st: float
    alpha_ct: float
    max_efpr: float
    duration_unit: str
    scene_psds: float


class PSDSEval:
    """Scores tables of detections by the intersection criterion.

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
        self._hours = hours_in(duration_unit)
        self._reference: Annotations | None = None
        self._points: list[tuple[Annotations, Mapping[str, object]]] = []
        self.threshold = Thresholds(gtc_threshold, dtc_threshold, cttc_threshold)
        self.duration_unit = duration_unit
        self.class_names = [] if class_names is None else sorted({*map(str, class_names)})
        if ground_truth is not None or metadata is not None:
            self.set_ground_truth(ground_truth, metadata)

    def __getattr__(self, name: str) -> NoReturn:
        offered = [own for own in dir(type(self)) if not own.startswith("_")]
        raise AttributeError(not_offered("psds_eval.PSDSEval", name, offered))

    def set_ground_truth(self, gt_t: pd.DataFrame | None, meta_t: pd.DataFrame | None) -> None:
        """Give the reference events and the clips' durations, once."""
        if gt_t is None or meta_t is None or self._reference is not None:
            raise SettingError("Give the ground truth and the metadata together, and only once.")
        found = read_annotations(gt_t, Reading(), "the ground truth")
        self._clips = read_clips(meta_t, "the metadata")
        described = {*match_clips(found.clips, self._clips.names, found.source, "the metadata")}
        silent = [clip for row, clip in enumerate(self._clips.names) if row not in described]
        self._reference = _renamed(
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
        """How many have been added."""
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
        """The area under the PSD-ROC up to `max_efpr`, or else up to the highest rate of any point.

        With an `incidence`, the result also has `scene_psds`.
        """
        if en_interp:
            raise SettingError("en_interp is not offered, because the PSD-ROC is a staircase.")
        criterion = replace(self._criterion, alpha_ct=alpha_ct, alpha_st=alpha_st)
        points = OperatingPoints([table for table, _ in self._points])
        evaluation = self._scored(points, replace(criterion, max_efpr=_NO_LIMIT), incidence)
        rocs = evaluation.rocs["psds"]
        if max_efpr is None:
            max_efpr = np.float64(rocs.highest_efpr * self._hours)
        if not max_efpr > 0:
            raise SettingError("The curve has no width. Give a max_efpr above 0, such as 100.")

        def area(name: str) -> float:
            roc, limit = evaluation.rocs[name].overall, max_efpr / self._hours
            return np.float64(roc._replace(efpr=roc.efpr.clip(max=limit)).area(limit))

        efpr = np.union1d(rocs.overall.efpr, rocs.highest_efpr)
        by_class = np.array([own.at(efpr) for own in rocs.by_class.values()])
        curve = PSDROC(rocs.overall.at(efpr), efpr * self._hours, by_class.mean(0), by_class.std(0))
        score = PSDS(area("psds"), curve, alpha_st, alpha_ct, max_efpr, self.duration_unit)
        return score if incidence is None else ScenePSDS(*score, area("scene_psds"))

    def compute_macro_f_score(
        self, detections: pd.DataFrame, beta: float = 1.0, *, incidence: Any = None
    ) -> tuple[Any, ...]:
        """The mean F score and each class's. With an `incidence`, the same two of HM follow."""
        check_beta(beta)
        criterion = criteria.Intersection(self.threshold.dtc, self.threshold.gtc)
        estimate = self._read(detections)
        evaluation = self._scored(estimate, criterion, incidence)
        rows, values = rows_of(estimate.labels, evaluation), []
        if missed := [
            label for label, row in rows.items() if evaluation.by_class("recall")[row] == 0
        ]:
            warn(f"Unlike psds_eval's, the mean has F = 0 for what has no hit: {listed(missed)}.")
        for name in ["f_score"] if incidence is None else ["f_score", "hm"]:
            by_class = {label: evaluation.by_class(name)[row] for label, row in rows.items()}
            values += [np.float64(evaluation.value(f"macro.{name}")), by_class]
        return tuple(values)

    def _truth(self) -> Annotations:
        if self._reference is None:
            raise SettingError("There is no ground truth yet. Call set_ground_truth first.")
        return self._reference

    def _read(self, detections: pd.DataFrame) -> Annotations:
        # Where nothing is detected, a recipe's table may lack the columns too.
        table: Any = [] if getattr(detections, "empty", False) else detections
        truth, found = self._truth(), read_annotations(table, Reading(), "the detections")
        kept = _renamed(found, truth.clips, truth.labels)
        if len(kept.events) < len(found.events):
            clips, labels = {*found.clips} - {*truth.clips}, {*found.labels} - {*truth.labels}
            warn(
                "Detections are left out where the metadata lacks their clip or the ground truth "
                f"their class: {listed([*sorted(labels), *sorted(clips)])}."
            )
        return replace(kept, scenes=[])

    def _scored(self, system: object, criterion: criteria.Criterion, incidence: Any) -> Evaluation:
        return scored(
            self._truth(), system, criterion=criterion, clips=self._clips, incidence=incidence
        )


def _renamed(found: Annotations, clips: list[str], labels: list[str]) -> Annotations:
    """The events of these clips and labels, which all count as described."""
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
    """Plot the curve of `PSDSEval.psds`, and with `en_std` the deviation between the classes.

    It is drawn on `axes` and saved to `filename`. With neither, it is shown.
    """
    # The last step goes on to the limit.
    etpr, _, mean, deviation = (np.append(values, values[-1]) for values in psd.plt)
    efpr = np.append(psd.plt.xp, max(psd.plt.xp[-1], psd.max_efpr))
    band = [mean - deviation, mean + deviation] if en_std else []
    title = f"PSDS {psd.value:.4f}\nalpha_ct {psd.alpha_ct}, alpha_st {psd.alpha_st}"
    plot_staircase(
        efpr, etpr, psd.max_efpr, psd.duration_unit, title, axes, filename, figsize, band
    )
