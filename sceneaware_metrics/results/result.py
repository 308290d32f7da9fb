"""The result of one system under one preset. Each value and table is computed when first read."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from ..analysis.causes import CAUSES, Causes
from ..analysis.intervals import Uncertainty
from ..core.arrays import Array
from ..core.counts import MISS
from ..core.events import as_decimal
from ..core.measures import COUNTS, RATES, Sums, mean_of_defined, measure
from ..core.names import as_text
from ..errors import SettingError
from ..readers import FilePath
from ..scoring.evaluation import Evaluation
from ..scoring.postprocessing import Postprocess
from ..scoring.presets import Preset
from .export import cast_whole_counts, result_to_dict
from .markup import to_html, to_text
from .summary import advise_on_hm, describe_result


class _Estimates(dict[str, Any]):
    """One field of each estimate, by name. Costly ones are computed only when looked up."""

    def __init__(self, uncertainty: Uncertainty, field: str) -> None:
        self._uncertainty, self._field = uncertainty, field
        for name in uncertainty.names:
            with suppress(KeyError):
                self[name] = self.__missing__(name)

    def __missing__(self, name: str) -> Any:
        if (value := getattr(self._uncertainty.estimate(name), self._field)) is None:
            raise KeyError(name)
        return value

    def get(self, name: str, default: Any = None, /) -> Any:
        try:
            return self[name]
        except KeyError:
            return default

    def __contains__(self, name: object) -> bool:
        return self.get(str(name)) is not None


class Result:
    """What `evaluate` returns. Values are fractions, not percentages, and NaN where undefined.

    `print(result)` gives the command's summary, and a notebook shows it as tables.

    >>> result = sam.evaluate("examples/ref.csv", "examples/est.csv", incidence="tut")
    >>> round(result["micro.hm"], 4), result.micro["fp2"], int(result.by_class.loc["fan", "fp2"])
    (0.8072, 10, 7)
    """

    def __init__(self, system: str, evaluation: Evaluation, run: str | None = None) -> None:
        self.system, self.run = as_text(str(system)), run and as_text(run)
        self.evaluation = evaluation
        self.rules, self.reference = evaluation.rules, evaluation.reference
        self.uncertainty = Uncertainty(evaluation)
        self.notices: list[str] = [*evaluation.notices, *self.uncertainty.notices]
        """Messages about the input and about how far the values can be trusted."""
        self.intervals: dict[str, tuple[float, float]] = _Estimates(self.uncertainty, "interval")
        """With `bootstrap` or `jackknife`, each overall value's 95 % interval, as (low, high).

        Other intervals are computed when they are looked up: those of AUROC and average precision,
        and those of one class or scene, such as "class.dog.f_score" or "scene.home.recall".
        """

    def __getitem__(self, name: str) -> float:
        """Return an overall value by its name, such as "micro.hm" or "psds"."""
        return _to_number(name.rpartition(".")[2], self.evaluation.value(name))

    def __repr__(self) -> str:
        return to_text(describe_result(self) + advise_on_hm([self]))

    def _repr_html_(self) -> str:
        return to_html(describe_result(self))

    def to_dict(self) -> dict[str, Any]:
        """Return this result's entry in the command's JSON, with None for undefined values."""
        return result_to_dict(self)

    @cached_property
    def samples(self) -> dict[str, Array]:
        """Draws around each value with its standard error, by the names of `intervals`.

        With `jackknife`, these are the values with each clip or group left out.
        """
        return _Estimates(self.uncertainty, "samples")

    @property
    def preset(self) -> Preset:
        """The criterion and the ranking value, with all keywords applied."""
        return self.rules.preset

    @property
    def classes(self) -> list[str]:
        """The classes of the reference, followed by those that only the system has."""
        return self.evaluation.classes

    @property
    def signature(self) -> str:
        """How the result was made: the rules, and after a "|" the system's own settings."""
        return str(self.evaluation.signature)

    @property
    def value(self) -> float:
        """The value that ranks systems. Under the PSDS criterion, this is PSDS."""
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
        """The counts summed over all classes and clips, and the rates computed from them."""
        return _to_numbers(self.evaluation.totals.micro)

    @cached_property
    def macro(self) -> dict[str, float]:
        """The mean over the classes of each rate, and of AUROC and average precision."""
        areas = {name: mean_of_defined(values) for name, values in self.evaluation.areas.items()}
        return _to_numbers(self.evaluation.totals.macro | areas)

    @cached_property
    def scene_macro(self) -> dict[str, float]:
        """The mean of each micro rate over the scenes."""
        return _to_numbers(self.evaluation.totals.scene_macro)

    @cached_property
    def scene_harmonic(self) -> dict[str, float]:
        """The harmonic mean of each micro rate over the scenes."""
        return _to_numbers(self.evaluation.totals.scene_harmonic)

    @property
    def f_without_severe(self) -> float:
        """The micro F if there were no severe false positives."""
        tp, fp1, fn = (self.evaluation.totals.micro[name] for name in ("tp", "fp1", "fn"))
        return float(measure(Sums(tp, fp1, fp1 * 0, fn))["f_score"])

    @property
    def thresholds(self) -> dict[str, float] | None:
        """Each class's threshold, or None if no threshold was applied."""
        applied = self.evaluation.postprocess.threshold
        return applied if isinstance(applied, dict) else None

    @property
    def postprocess(self) -> Postprocess:
        """The post-processing that was applied, for `postprocess=` on other data."""
        applied = self.evaluation.postprocess
        applied = applied if applied.smooths else replace(applied, median_filter=None)
        return self.evaluation.with_origin(applied, self.rules.threshold_rule)

    def save_thresholds(self, path: FilePath) -> None:
        """Write the thresholds, and any median filters, as JSON for `threshold=` on other data."""
        if self.thresholds is None:
            raise SettingError(f"{self.system} was not thresholded, so it has none to save.")
        self.postprocess.save(path)

    @cached_property
    def by_class(self) -> pd.DataFrame:
        """Each class's counts and rates, and any AUROC, average precision, PSDS and threshold."""
        evaluation = self.evaluation
        columns = evaluation.totals.by_class | evaluation.areas | evaluation.class_psds
        if (thresholds := self.thresholds) is not None:
            columns["threshold"] = np.array([thresholds.get(name, np.nan) for name in self.classes])
        return _to_frame(columns, pd.Index(self.classes, name="class", dtype=object)).sort_index()

    @cached_property
    def by_scene(self) -> pd.DataFrame:
        """Each scene's counts and rates."""
        return _tabulate_groups(self.evaluation, "scene")

    @cached_property
    def class_intervals(self) -> pd.DataFrame:
        """With `bootstrap` or `jackknife`, the `low` and `high` end for each class and measure.

        AUROC or average precision is included only if it is the ranking value.

        >>> ref = [(clip, 0, 4, "dog") for clip in "abcdefgh"]
        >>> sam.evaluate(ref, ref, bootstrap=1000).class_intervals["recall"].round(2)
                low  high
        class
        dog    0.63   1.0
        """
        measures = [*RATES, *self.evaluation.class_psds, self.rules.rank_by.rpartition(".")[2]]
        return _tabulate_intervals(self.uncertainty, "class", measures).sort_index()

    @cached_property
    def scene_intervals(self) -> pd.DataFrame:
        """The intervals of each scene's rates, in the form of `class_intervals`."""
        return _tabulate_intervals(self.uncertainty, "scene", RATES)

    @cached_property
    def by_clip(self) -> pd.DataFrame:
        """The counts and rates of each clip, or of each region."""
        clips = self.reference.clips
        return _tabulate_groups(self.evaluation.with_scenes(clips, clips), "clip")

    def by(self, column: str) -> pd.DataFrame:
        """Break the counts and rates down by a column of `clips` or `regions`.

        Numbers are sorted as numbers. Clips with an empty cell come last, as "(none)".

        >>> clips = {"a": {"site": "north"}, "b": {"site": "south"}}
        >>> ref = [("a", 0, 1, "owl"), ("b", 0, 1, "owl")]
        >>> sam.evaluate(ref, ref[:1], clips=clips).by("site")["recall"].to_dict()
        {'north': 1.0, 'south': 0.0}
        """
        return _tabulate_groups(self._group_clips(column), column)

    def by_intervals(self, column: str) -> pd.DataFrame:
        """Give the intervals of the rates in `by(column)`, in the form of `class_intervals`."""
        uncertainty = Uncertainty(self._group_clips(column))
        return _tabulate_intervals(uncertainty, "scene", RATES).rename_axis(column)

    def _group_clips(self, column: str) -> Evaluation:
        values = [value or "(none)" for value in self.reference.list_column(column)]
        names = pd.Series(sorted(set(values), key=lambda name: (name == "(none)", name)))
        names = names[pd.to_numeric(names, errors="coerce").sort_values(kind="stable").index]
        return self.evaluation.with_scenes(values, names.tolist())

    @cached_property
    def by_scene_class(self) -> pd.DataFrame:
        """TP, FP and FN of each scene and class, and whether the incidence has it `present`.

        A graded incidence adds its `plausibility`.
        """
        names = [self.reference.scenes, self.classes]
        index = pd.MultiIndex.from_product(names, names=["scene", "class"])
        columns = {name: values.ravel() for name, values in self.list_cell_matrices().items()}
        return _to_frame(columns, index).sort_index()

    def list_cell_matrices(self) -> dict[str, Array]:
        """List the columns of `by_scene_class` as matrices of scenes x `classes`."""
        shape = len(self.reference.scenes), len(self.classes)
        cells, size = self.evaluation.totals.by_scene_class, shape[0] * shape[1]
        matrices = {name: getattr(cells, name)[:size].reshape(shape) for name in ("tp", "fp", "fn")}
        if (plausibility := self.reference.plausibility(self.classes)) is None:
            return matrices | {"present": np.broadcast_to(np.array(None), shape)}
        matrices["present"] = plausibility > 0
        return matrices | ({"plausibility": plausibility} if _is_graded(plausibility) else {})

    @cached_property
    def conflicts(self) -> pd.DataFrame:
        """Pairs of scene and class that occur in the reference, but not in the incidence."""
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

        For frame scores or confidences, `score` is the class's highest score during the error.
        Under a graded incidence, `severity` is the fraction of a false positive that is severe,
        and it is called severe from one half upwards. `diagnose=True` adds each error's `cause`.
        """
        totals, reference = self.evaluation.totals, self.reference
        counts, rows = totals.counts, self.evaluation.error_rows
        where, is_miss = counts.where[rows], counts.outcome[rows] == MISS
        severity = np.zeros(len(rows)) if totals.severity is None else totals.severity[rows]
        events = reference.to_frame(where, self.classes)
        if not self.rules.criterion.needs_times:
            events[["onset", "offset"]] = np.nan
        kinds = ["false_positive" if totals.severity is None else "mild", "severe", "miss"]
        columns = {
            "error": np.array(kinds, dtype=object)[np.where(is_miss, 2, severity >= 0.5)],
            "clip": events["filename"],
            "scene": np.array([*reference.scenes, None], dtype=object)[reference.scene[where.clip]],
            "class": events["event_label"],
            "onset": events["onset"],
            "offset": events["offset"],
            "count": counts.amount[rows].astype(np.int64),
        }
        if (scores := self.evaluation.error_scores) is not None:
            columns["score"] = as_decimal(scores.peaks[rows])
        if reference.regions:
            columns["region"] = np.array(reference.clips, dtype=object)[where.clip]
        if _is_graded(severity):
            columns["severity"] = severity
        if self.is_diagnosed:
            columns["cause"] = np.array(CAUSES, dtype=object)[self.diagnosis.row_causes[rows]]
        return pd.DataFrame(columns)

    @property
    def has_causes(self) -> bool:
        """Whether errors have causes. That needs one set of detections, and times."""
        return self.evaluation.detections is not None and self.rules.criterion.needs_times

    @property
    def is_diagnosed(self) -> bool:
        """Whether the output formats show the causes of errors."""
        return self.rules.diagnose and self.has_causes

    @cached_property
    def diagnosis(self) -> Causes:
        """The analysis from which `causes` and the three tables after it are made."""
        if not (criterion := self.rules.criterion).needs_times:
            raise SettingError(f"Causes need a criterion that has times, not {criterion.name}.")
        if self.evaluation.detections is None:
            raise SettingError(f"{self.system} has no single set of detections to find causes in.")
        return Causes(self.evaluation)

    @cached_property
    def causes(self) -> pd.DataFrame:
        """Why the system makes errors: `fp`, `fp1`, `fp2` and `fn` by cause, the costliest first.

        `gain` is how much the ranking value would improve if a cause's false positives vanished
        and its misses were hits. If that value covers all thresholds, as PSDS does, `gain` is the
        rise of F in the same average. `f_gain` is always the rise of micro F.

        >>> result = sam.evaluate([(0, 2, "dog"), (5, 6, "cat")], [(0, 4, "dog")])
        >>> result.causes.index[0], result.causes["fn"].to_dict()["undetected"]
        ('boundary', 1)
        """
        index = pd.Index(CAUSES, name="cause", dtype=object)
        frame = _to_frame(self.diagnosis.count_causes(), index)
        return frame.sort_values(["gain", "f_gain", "fp"], ascending=False)

    @cached_property
    def confusions(self) -> pd.DataFrame:
        """Which `reference` class is `detected` as which, in the `confused` errors.

        `overlaps` says how often, and `seconds` for how long. The most frequent pair is first.

        >>> sam.evaluate([(0, 2, "dog"), (5, 6, "cat")], [(1, 3, "cat")]).confusions
          reference detected  overlaps  seconds
        0       dog      cat         1      1.0
        """
        frame = pd.DataFrame(self.diagnosis.count_confusions())
        return frame.sort_values(["overlaps", "seconds"], ascending=False, ignore_index=True)

    @cached_property
    def boundaries(self) -> pd.DataFrame:
        """Each reference event that forms a `boundary` group, and how far its detection is off.

        `onset_error` and `offset_error` are seconds, and positive if the detection is late.
        `has_error` is False where the criterion finds no fault with the pair.

        >>> result = sam.evaluate([(1, 3, "dog")], [(1.5, 2, "dog")], criterion="event")
        >>> result.boundaries[["class", "onset_error", "offset_error", "has_error"]]
          class  onset_error  offset_error  has_error
        0   dog          0.5          -1.0       True
        """
        return pd.DataFrame(self.diagnosis.measure_boundaries())

    @cached_property
    def recall_by_length(self) -> pd.DataFrame:
        """`tp`, `fn` and `recall` of the reference events of `above` to `up_to` seconds.

        >>> ref = [(0, 0.3, "dog"), (5, 9, "dog")]
        >>> sam.evaluate(ref, ref[1:], criterion="event").recall_by_length
           above  up_to  tp  fn  recall
        0    0.2    0.5   0   1     0.0
        1    2.0    5.0   1   0     1.0
        """
        return _to_frame(self.diagnosis.count_by_length())

    @cached_property
    def detections(self) -> pd.DataFrame:
        """The events that were scored: after any renaming, median filter, gate and threshold."""
        if (events := self.evaluation.detections) is None:
            raise SettingError(f"{self.system} has no single set of detections.")
        files, events = self.reference.locate(events)
        return events.sort_by_onset().to_frame(files, self.classes)

    @cached_property
    def curves(self) -> pd.DataFrame | None:
        """With `curves=`, each class's thresholds, counts and rates."""
        if not (by_label := self.evaluation.curves):
            return None
        curves = {self.classes[label]: columns for label, columns in by_label.items()}
        return _stack_classes(dict(sorted(curves.items())))

    @cached_property
    def psd_roc(self) -> pd.DataFrame | None:
        """For PSDS, the steps of the overall curve: `efpr`, `etpr` and `scene_etpr`."""
        if (criterion := self.rules.psds) is None:
            return None
        curves = {
            name.replace("psds", "etpr"): rocs.overall
            for name, rocs in self.evaluation.rocs.items()
        }
        steps = [curve.efpr for curve in curves.values()]
        efpr = np.unique(np.concatenate([[criterion.max_efpr], *steps]))
        heights = {name: curve.at(efpr) for name, curve in curves.items()}
        return pd.DataFrame({"efpr": efpr, "etpr": np.nan, "scene_etpr": np.nan} | heights)

    @cached_property
    def class_rocs(self) -> pd.DataFrame | None:
        """For PSDS, the steps of each class's curve: `class`, `efpr` and `tpr`."""
        if self.rules.psds is None:
            return None
        if not (curves := self.evaluation.rocs["psds"].by_class):
            return pd.DataFrame(columns=["class", "efpr", "tpr"])
        return _stack_classes({self.classes[label]: roc._asdict() for label, roc in curves.items()})


def _tabulate_intervals(
    uncertainty: Uncertainty, level: str, measures: Sequence[str]
) -> pd.DataFrame:
    """Build a table of the low and high end of each measure, for each class or each scene."""
    labels = uncertainty.list_labels(level) if uncertainty.method else []
    names = [*dict.fromkeys(measures)]
    ends = [uncertainty.compute_intervals(level, name)[1:] for name in names if labels]
    return pd.DataFrame(
        np.reshape(ends, (2 * len(names), len(labels))).T,
        pd.Index(labels, name=level, dtype=object),
        pd.MultiIndex.from_product([names, ["low", "high"]]),
    )


def _tabulate_groups(evaluation: Evaluation, title: str) -> pd.DataFrame:
    """Build the table of an evaluation's scenes, which may stand for other groups of clips."""
    scenes = evaluation.reference.scenes
    columns = {name: values[: len(scenes)] for name, values in evaluation.totals.by_scene.items()}
    return _to_frame(columns, pd.Index(scenes, name=title, dtype=object))


def _is_graded(values: Array) -> bool:
    return bool((values % 1).any())


def _to_number(name: str, value: Any) -> float:
    """Convert a value to a Python number. A whole count becomes an integer."""
    return int(value) if name in COUNTS and float(value).is_integer() else float(value)


def _to_numbers(measures: dict[str, Any]) -> dict[str, float]:
    return {name: _to_number(name, value) for name, value in measures.items()}


def _to_frame(columns: dict[str, Array], index: pd.Index[Any] | None = None) -> pd.DataFrame:
    """Build a DataFrame in which each column of whole counts has integers."""
    return pd.DataFrame(cast_whole_counts(columns), index)


def _stack_classes(by_class: dict[str, dict[str, Array]]) -> pd.DataFrame:
    """Join the columns of all classes into one DataFrame that starts with a `class` column."""
    parts = list(by_class.values())
    sizes = [len(next(iter(part.values()))) for part in parts]
    columns = {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}
    return pd.DataFrame({"class": np.array([*by_class], dtype=object).repeat(sizes)} | columns)
