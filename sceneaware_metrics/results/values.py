"""The values and tables of a result, each made when first read."""

from __future__ import annotations

from collections.abc import Callable
from functools import cached_property
from typing import Any, TypeVar

import numpy as np
import pandas as pd

from ..analysis.intervals import Uncertainty
from ..core.arrays import Array
from ..core.counts import FALSE_ALARM, MISS
from ..core.measures import COUNTS, Sums, mean_of_defined, measure
from ..core.names import as_text
from ..errors import SettingError
from ..scoring.evaluation import Evaluation
from ..scoring.presets import Preset
from ..scoring.reference import Reference
from ..scoring.rules import Rules
from .dataframes import frame_of, stacked
from .diagnosis import Diagnosis

Value = TypeVar("Value")


class _OnDemand(dict[str, Value]):
    """Values by name. One that is costly is made when it is looked up."""

    def __init__(self, make: Callable[[str], Value | None], names: list[str]) -> None:
        super().__init__({name: value for name in names if (value := make(name)) is not None})
        self._make = make

    def __missing__(self, name: str) -> Value:
        if (value := self._make(name)) is None:
            raise KeyError(name)
        return value


class Values:
    """What a `Result` holds. The formats are written against this."""

    def __init__(self, system: str, evaluation: Evaluation, run: str | None = None) -> None:
        self.system, self.run = as_text(str(system)), run and as_text(run)
        self.evaluation = evaluation
        self.uncertainty = Uncertainty(evaluation)
        self.notices: list[str] = [*evaluation.notices, *self.uncertainty.notices]
        """What you should know of this result."""
        self.samples: dict[str, Array] = _OnDemand(self._samples, self.uncertainty.names)
        """With `bootstrap` or `jackknife`, each headline value in each resample, by name."""
        self.intervals: dict[str, tuple[float, float]] = _OnDemand(
            self._interval, self.uncertainty.names
        )
        """The 95 % interval of each, as (low, high). Those of areas are made when looked up."""

    def __getitem__(self, name: str) -> float:
        """A headline value by its name, such as "micro.hm" or "psds"."""
        value = self.evaluation.value(name)
        return _plain({name.rpartition(".")[2]: value}).popitem()[1]

    @property
    def rules(self) -> Rules:
        return self.evaluation.rules

    @property
    def preset(self) -> Preset:
        """The criterion and the ranking value, with all keywords applied."""
        return self.rules.preset

    @property
    def reference(self) -> Reference:
        return self.evaluation.reference

    @property
    def classes(self) -> list[str]:
        """The reference's, then those that only the system has."""
        return self.evaluation.classes

    @property
    def signature(self) -> str:
        """How the result was made: the rules, and after a bar the system's own settings."""
        return str(self.evaluation.signature)

    @property
    def value(self) -> float:
        """The value that ranks systems: PSDS for a PSDS criterion."""
        return self[self.rules.rank_by]

    @property
    def psds(self) -> float:
        """The polyphonic sound detection score, under the PSDS criterion."""
        return self["psds"]

    @property
    def scene_psds(self) -> float:
        """PSDS with each severe false positive counted twice."""
        return self["scene_psds"]

    @property
    def pi_psds(self) -> float:
        """PSDS independent of post-processing, over the filters of `try_filters`."""
        return self["pi_psds"]

    @cached_property
    def micro(self) -> dict[str, float]:
        """The counts of all classes and clips, and the rates from those."""
        return _plain(self.evaluation.totals.micro)

    @cached_property
    def macro(self) -> dict[str, float]:
        """The mean of each rate and area over the classes."""
        areas = {name: mean_of_defined(own) for name, own in self.evaluation.areas.items()}
        return _plain(self.evaluation.totals.macro | areas)

    @cached_property
    def scene_macro(self) -> dict[str, float]:
        """The mean of each micro rate over the scenes."""
        return _plain(self.evaluation.totals.scene_macro)

    @cached_property
    def scene_harmonic(self) -> dict[str, float]:
        """The harmonic mean of each micro rate over the scenes."""
        return _plain(self.evaluation.totals.scene_harmonic)

    @property
    def f_without_severe(self) -> float:
        """The micro F if there were no severe false positives."""
        tp, fp1, fn = (self.evaluation.totals.micro[name] for name in ("tp", "fp1", "fn"))
        return float(measure(Sums(tp, fp1, fp1 * 0, fn))["f_score"])

    @property
    def thresholds(self) -> dict[str, float] | None:
        """Each class's threshold, where one was applied."""
        used = self.evaluation.postprocess.threshold
        return used if isinstance(used, dict) else None

    @cached_property
    def by_class(self) -> pd.DataFrame:
        """Counts, rates, areas or PSDS, and the threshold of each class."""
        evaluation = self.evaluation
        columns = evaluation.totals.by_class | evaluation.areas | evaluation.class_psds
        if (thresholds := self.thresholds) is not None:
            columns["threshold"] = np.array([thresholds.get(c, np.nan) for c in self.classes])
        return frame_of(columns, pd.Index(self.classes, name="class", dtype=object)).sort_index()

    @cached_property
    def by_scene(self) -> pd.DataFrame:
        """Counts and rates of each scene."""
        scenes, by_scene = self.reference.scenes, self.evaluation.totals.by_scene
        columns = {name: values[: len(scenes)] for name, values in by_scene.items()}
        return frame_of(columns, pd.Index(scenes, name="scene", dtype=object))

    @cached_property
    def by_scene_class(self) -> pd.DataFrame:
        """TP, FP and FN of each scene and class, and whether the incidence has it `present`.

        A graded incidence adds its `plausibility`.
        """
        names = [self.reference.scenes, self.classes]
        index = pd.MultiIndex.from_product(names, names=["scene", "class"])
        cells = self.evaluation.totals.by_scene_class
        frame = frame_of({n: getattr(cells, n)[: len(index)] for n in ("tp", "fp", "fn")}, index)
        plausibility = self.reference.plausibility(self.classes)
        frame["present"] = None if plausibility is None else plausibility.ravel() > 0
        if plausibility is not None and _is_graded(plausibility):
            frame["plausibility"] = plausibility.ravel()
        return frame.sort_index()

    @cached_property
    def conflicts(self) -> pd.DataFrame:
        """Where the reference has events of a class that the incidence calls absent."""
        reference, rows = self.reference, []
        if (plausibility := reference.plausibility(self.classes)) is not None:
            true, shape = reference.events, plausibility.shape
            cell = reference.scene[true.clip] * len(self.classes) + true.label
            events = np.bincount(cell, minlength=plausibility.size).reshape(shape)
            cells = self.evaluation.totals.by_scene_class
            occurs = (events > 0) | (cells.tp + cells.fn > 0).reshape(shape)
            rows = [
                (reference.scenes[scene], self.classes[label], int(events[scene, label]) or None)
                for scene, label in np.argwhere(occurs & (plausibility == 0))
            ]
        return pd.DataFrame(rows, columns=["scene", "class", "events"])

    @cached_property
    def errors(self) -> pd.DataFrame:
        """Each false positive and miss, severe and longest first. `count` sums to the totals.

        Under a graded incidence, `severity` is the share of a false positive that is severe, and
        it is called severe from one half upwards. `diagnose=True` adds each error's `cause`.
        """
        totals, reference = self.evaluation.totals, self.reference
        counts = totals.counts
        (rows,) = np.isin(counts.outcome, (FALSE_ALARM, MISS)).nonzero()
        where, is_miss = counts.where[rows], counts.outcome[rows] == MISS
        severity = np.zeros(len(rows)) if totals.severity is None else totals.severity[rows]
        order = np.lexsort(
            (where.label, where.onset, where.clip, where.onset - where.offset, -severity, is_miss)
        )
        rows, where, is_miss, severity = rows[order], where[order], is_miss[order], severity[order]
        events = where.to_frame(reference.clips, self.classes)
        if not self.rules.criterion.needs_times:
            events[["onset", "offset"]] = np.nan
        kinds = ["false_positive" if totals.severity is None else "mild", "severe", "miss"]
        scenes = np.array([*reference.scenes, None], dtype=object)
        columns = {
            "error": np.array(kinds, dtype=object)[np.where(is_miss, 2, severity >= 0.5)],
            "clip": events["filename"],
            "scene": scenes[reference.scene[where.clip]],
            "class": events["event_label"],
            "onset": events["onset"],
            "offset": events["offset"],
            "count": counts.amount[rows].astype(np.int64),
        }
        if _is_graded(severity):
            columns["severity"] = severity
        if self.is_diagnosed:
            columns["cause"] = self.diagnosis.cause_of(rows)
        return pd.DataFrame(columns)

    @property
    def has_causes(self) -> bool:
        """They need one set of detections, and a criterion that has times."""
        return self.evaluation.detections is not None and self.rules.criterion.needs_times

    @property
    def is_diagnosed(self) -> bool:
        """Whether the formats show causes."""
        return self.rules.diagnose and self.has_causes

    @cached_property
    def diagnosis(self) -> Diagnosis:
        return Diagnosis(self.system, self.evaluation)

    @property
    def causes(self) -> pd.DataFrame:
        """Why the system errs: `fp`, `fp1`, `fp2` and `fn` by cause, the costliest first.

        `f_gain` is the rise of micro F if a cause's false positives vanished and its misses were
        hits.

        >>> result = sam.evaluate([(0, 2, "dog"), (5, 6, "cat")], [(0, 4, "dog")])
        >>> result.causes.index[0], result.causes["fn"].to_dict()["undetected"]
        ('boundary', 1)
        """
        return self.diagnosis.causes

    @property
    def confusions(self) -> pd.DataFrame:
        """Which `reference` class is `detected` as which, in the `confused` errors.

        `overlaps` says how often, and `seconds` for how long. The most frequent pair is first.

        >>> sam.evaluate([(0, 2, "dog"), (5, 6, "cat")], [(1, 3, "cat")]).confusions
          reference detected  overlaps  seconds
        0       dog      cat         1      1.0
        """
        return self.diagnosis.confusions

    @property
    def boundaries(self) -> pd.DataFrame:
        """Each reference event that forms a `boundary` group, and how far its detection is off.

        `onset_error` and `offset_error` are seconds, and positive if the detection is late.
        `has_error` is False where the criterion finds no fault with the pair.

        >>> result = sam.evaluate([(1, 3, "dog")], [(1.5, 2, "dog")], criterion="event")
        >>> result.boundaries[["class", "onset_error", "offset_error", "has_error"]]
          class  onset_error  offset_error  has_error
        0   dog          0.5          -1.0       True
        """
        return self.diagnosis.boundaries

    @property
    def recall_by_length(self) -> pd.DataFrame:
        """`tp`, `fn` and `recall` of the reference events of `above` to `up_to` seconds.

        >>> ref = [(0, 0.3, "dog"), (5, 9, "dog")]
        >>> sam.evaluate(ref, ref[1:], criterion="event").recall_by_length
           above  up_to  tp  fn  recall
        0    0.2    0.5   0   1     0.0
        1    2.0    5.0   1   0     1.0
        """
        return self.diagnosis.recall_by_length

    @cached_property
    def detections(self) -> pd.DataFrame:
        """The events that were scored: after any renaming, median filter, gate and threshold."""
        if (events := self.evaluation.detections) is None:
            raise SettingError(f"{self.system} has no one set of detections.")
        return events.sort_by_onset().to_frame(self.reference.clips, self.classes)

    @cached_property
    def curves(self) -> pd.DataFrame | None:
        """With `curves=`, each class's thresholds, counts and rates."""
        if not (by_label := self.evaluation.curves):
            return None
        curves = {self.classes[label]: columns for label, columns in by_label.items()}
        return stacked(dict(sorted(curves.items())))

    @cached_property
    def psd_roc(self) -> pd.DataFrame | None:
        """For PSDS, the steps of efpr, etpr and scene_etpr."""
        if (criterion := self.rules.psds) is None:
            return None
        curves = {name: rocs.overall for name, rocs in self.evaluation.rocs.items()}
        efpr = np.unique(np.concatenate([[criterion.max_efpr], *(c.efpr for c in curves.values())]))
        heights = {name.replace("psds", "etpr"): own.at(efpr) for name, own in curves.items()}
        return pd.DataFrame({"efpr": efpr, "etpr": np.nan, "scene_etpr": np.nan} | heights)

    @cached_property
    def class_rocs(self) -> pd.DataFrame | None:
        """For PSDS, the steps of class, efpr and tpr."""
        if self.rules.psds is None:
            return None
        curves = self.evaluation.rocs["psds"].by_class
        if not curves:
            return pd.DataFrame(columns=["class", "efpr", "tpr"])
        return stacked({self.classes[label]: own._asdict() for label, own in curves.items()})

    def _samples(self, name: str) -> Array | None:
        return self.uncertainty.estimate(name).samples

    def _interval(self, name: str) -> tuple[float, float] | None:
        return self.uncertainty.estimate(name).interval


def _is_graded(values: Array) -> bool:
    return bool(((values > 0) & (values < 1)).any())


def _plain(measures: dict[str, Any]) -> dict[str, float]:
    """As Python numbers, with whole counts as integers."""
    values = {name: float(value) for name, value in measures.items()}
    return {n: int(v) if n in COUNTS and v.is_integer() else v for n, v in values.items()}
