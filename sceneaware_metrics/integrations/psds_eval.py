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
from ..core.measures import mean_of_defined
from ..core.names import index_names, match_clips
from ..errors import InputError, SettingError, listed
from ..readers import FilePath, OperatingPoints, Reading, read_annotations, read_clips
from ..scoring.evaluation import Evaluation
from .common import (
    check_beta,
    convert_to_hours,
    index_labels,
    score_system,
    warn,
    warn_if_flattering,
)
from .modules import describe_missing_name, explain_missing_names
from .plots import FIGURE_INCHES, draw_psd_roc, open_plot

if TYPE_CHECKING:
    from matplotlib.axes import Axes

__all__ = ["PSDROC", "PSDS", "WORLD", "PSDSEval", "PSDSEvalError", "plot_psd_roc", "psds"]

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
        found = read_annotations(gt_t, Reading(), "the ground truth")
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
        evaluation = self._score(points, replace(criterion, max_efpr=_NO_LIMIT), incidence)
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
        evaluation = self._score(estimate, criterion, incidence)
        rows = index_labels(estimate.labels, evaluation)
        f = np.where(evaluation.by_class("tp") > 0, evaluation.by_class("f_score"), np.nan)
        mean = np.float64(mean_of_defined(f))
        warn_if_flattering(
            "psds_eval's mean F score skips a class without a hit: "
            f"{listed([label for label, row in rows.items() if np.isnan(f[row])])}.",
            {"the mean": mean},
            {"the mean": evaluation.value("macro.f_score")},
        )
        results = mean, {label: f[row] for label, row in rows.items()}
        if incidence is None:
            return results
        hm = {label: evaluation.by_class("hm")[row] for label, row in rows.items()}
        return *results, np.float64(evaluation.value("macro.hm")), hm

    def _get_reference(self) -> Annotations:
        if self._reference is None:
            raise SettingError("There is no ground truth yet. Call set_ground_truth first.")
        return self._reference

    def _read(self, detections: pd.DataFrame) -> Annotations:
        """Read a table of detections, and keep those of known clips and classes."""
        # If nothing is detected, a recipe's table may also lack its columns.
        table: Any = [] if getattr(detections, "empty", False) else detections
        truth, found = self._get_reference(), read_annotations(table, Reading(), "the detections")
        kept = _restrict(found, truth.clips, truth.labels)
        if len(kept.events) < len(found.events):
            clips, labels = {*found.clips} - {*truth.clips}, {*found.labels} - {*truth.labels}
            warn(
                "Detections are left out if their clip is not in the metadata, or their class is "
                f"not in the ground truth: {listed([*sorted(labels), *sorted(clips)])}."
            )
        return replace(kept, scenes=[])

    def _score(self, system: object, criterion: criteria.Criterion, incidence: Any) -> Evaluation:
        return score_system(
            self._get_reference(),
            system,
            criterion=criterion,
            clips=self._clips,
            incidence=incidence,
        )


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


# The original offers the same names in its submodule `psds`.
psds = sys.modules[f"{__name__}.psds"] = sys.modules[__name__]

explain_missing_names(__name__)
