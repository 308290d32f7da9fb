"""sed_eval's segment-based and event-based metrics.

This package counts the hits and errors. Rates and averages follow sed_eval's definitions, which
differ from ours for a class that has no reference events or no detections.
"""

from __future__ import annotations

import math
from collections.abc import Iterable
from typing import Any, TypeVar

from ...criteria import Criterion, Event, Segment
from ...errors import SettingError, counted, quoted
from ...results import Result, Section, to_text
from ..common import warn
from .base import Groups, Metrics, Values, compute_f_measure, divide
from .counting import ClipCounter

__all__ = ["EventBasedMetrics", "SegmentBasedMetrics", "SoundEventMetrics"]

Self = TypeVar("Self", bound="SoundEventMetrics")

_SIZES = ("Nref", "Nsys")


class SoundEventMetrics(Metrics):
    """The base of both kinds of metrics. New clips are scored when a value is next read."""

    empty_system_output_handling: str | None = None
    _CLASS_COUNTS: tuple[str, ...] = (*_SIZES, "Ntp", "Nfp", "Nfn")

    def __init__(
        self, event_label_list: Iterable[Any], criterion: Criterion, incidence: Any
    ) -> None:
        if isinstance(event_label_list, str) or not isinstance(event_label_list, Iterable):
            raise SettingError(
                f"event_label_list must be a list of labels, not {quoted(event_label_list)}."
            )
        self.event_label_list = [
            label.item() if hasattr(label, "item") else label for label in event_label_list
        ]
        self._counter = ClipCounter(self.event_label_list, criterion, incidence)

    def reset(self: Self) -> Self:
        """Forget all clips."""
        self._counter.clear()
        return self

    @property
    def evaluated_files(self) -> int:
        """The number of clips that were added."""
        return len(self._counter.clips)

    @property
    def class_wise(self) -> dict[Any, Values]:
        """The counts of each class."""
        by_label = self._counter.measure().by_label
        return {label: _select(values, self._CLASS_COUNTS) for label, values in by_label.items()}

    def to_result(self) -> Result:
        """Return this package's result, with its definitions, values per scene and errors."""
        return self._counter.score(self._counter.clips)

    def results_overall_metrics(self) -> Groups:
        return self._compute_rates(self._counter.measure().overall) | {
            "error_rate": self.overall_error_rate()
        }

    def results_class_wise_metrics(self) -> dict[Any, Groups]:
        return {
            label: self._compute_rates(values) | {"count": _select(values, _SIZES)}
            for label, values in self._counter.measure().by_label.items()
        }

    def overall_f_measure(self) -> Values:
        """Compute F, precision and recall of all classes together."""
        return self._compute_f_measure(self._counter.measure().overall)

    def overall_error_rate(self) -> Values:
        """Compute the error rate of all classes together, and its three parts."""
        overall = self._counter.measure().overall
        return _compute_error_rates(overall, ("substitution", "deletion", "insertion"))

    def overall_accuracy(self, factor: float = 0.5) -> Values:
        """Compute the accuracies of all classes together. `factor` weights the specificity."""
        return _compute_accuracies(self._counter.measure().overall, factor)

    def class_wise_count(self, event_label: Any) -> Values:
        """Count the reference (Nref) and the detections (Nsys) of one class."""
        return _select(self._measure_class(event_label), _SIZES)

    def class_wise_f_measure(self, event_label: Any) -> Values:
        """Compute F, precision and recall of one class."""
        return self._compute_f_measure(self._measure_class(event_label))

    def class_wise_error_rate(self, event_label: Any) -> Values:
        """Compute the error rate of one class, and its two parts."""
        return _compute_error_rates(self._measure_class(event_label))

    def class_wise_accuracy(self, event_label: Any, factor: float = 0.5) -> Values:
        """Compute the accuracies of one class. `factor` weights the specificity."""
        return _compute_accuracies(self._measure_class(event_label), factor)

    def result_report_parameters(self) -> str:
        clips = counted(self.evaluated_files, "clip")
        return to_text([Section(type(self).__name__, [f"{clips}; {self._counter.criterion}"])])

    def _measure_class(self, label: Any) -> Values:
        return self._counter.measure().by_label[label]

    def _compute_rates(self, values: Values) -> Groups:
        return {
            "f_measure": self._compute_f_measure(values),
            "error_rate": _compute_error_rates(values),
            "accuracy": _compute_accuracies(values),
        }

    def _compute_f_measure(self, values: Values) -> Values:
        scores_zero = self.empty_system_output_handling == "zero_score"
        rates = compute_f_measure(values, empty_precision=0.0 if scores_zero else math.nan)
        # sed_eval has no HM, so it keeps this package's definition.
        return rates | {"hm": values["hm"]} if self._counter.has_incidence else rates


class SegmentBasedMetrics(SoundEventMetrics):
    """Metrics that compare the active classes in segments of `time_resolution` seconds.

    With an `incidence`, every `f_measure` dictionary also holds `hm`.

    >>> from sceneaware_metrics.integrations import sed_eval
    >>> true, found = ([{"onset": 0, "offset": end, "event_label": "cat"}] for end in (3, 1))
    >>> sed_eval.sound_event.SegmentBasedMetrics(["cat"]).evaluate(true, found).overall["Nfn"]
    2.0
    """

    _CLASS_COUNTS = (*SoundEventMetrics._CLASS_COUNTS, "Ntn")

    def __init__(
        self,
        event_label_list: Iterable[Any],
        time_resolution: float = 1.0,
        *,
        incidence: Any = None,
    ) -> None:
        super().__init__(event_label_list, Segment(time_resolution), incidence)
        self.time_resolution = time_resolution

    def evaluate(
        self,
        reference_event_list: Any,
        estimated_event_list: Any,
        evaluated_length_seconds: float | None = None,
        *,
        scene_label: str | None = None,
    ) -> SegmentBasedMetrics:
        """Add one clip. Without a length, it ends at the last offset of either list."""
        self._counter.add(
            reference_event_list, estimated_event_list, evaluated_length_seconds, scene_label
        )
        return self

    @property
    def evaluated_length_seconds(self) -> float:
        """The total length of all clips."""
        return sum((clip.seconds for clip in self._counter.clips), 0.0)

    @property
    def overall(self) -> Values:
        """The counts of all classes, with substitutions (S), deletions (D) and insertions (I)."""
        values = self._counter.measure().overall
        errors = {"ER": "error_rate", "S": "substitutions", "D": "deletions", "I": "insertions"}
        return _select(values, self._CLASS_COUNTS) | {k: values[n] for k, n in errors.items()}


class EventBasedMetrics(SoundEventMetrics):
    """Metrics that match events whose onsets and offsets differ by at most `t_collar` seconds.

    Offsets may also differ by the fraction `percentage_of_length` of the reference event's length.
    With an `incidence`, every `f_measure` dictionary also holds `hm`.

    >>> from sceneaware_metrics.integrations import sed_eval
    >>> true, found = ([{"onset": 0, "offset": end, "event_label": "cat"}] for end in (3, 2))
    >>> sed_eval.sound_event.EventBasedMetrics(["cat"]).evaluate(true, found).overall["Ntp"]
    1.0
    """

    def __init__(
        self,
        event_label_list: Iterable[Any],
        evaluate_onset: bool = True,
        evaluate_offset: bool = True,
        t_collar: float = 0.2,
        percentage_of_length: float = 0.5,
        event_matching_type: str = "optimal",
        *,
        empty_system_output_handling: str | None = None,
        incidence: Any = None,
    ) -> None:
        if not (evaluate_onset or evaluate_offset):
            raise SettingError("Set evaluate_onset, evaluate_offset or both to True.")
        if event_matching_type == "greedy":
            warn(
                "Events are always matched optimally, so there may be more hits than sed_eval's "
                "greedy matching finds."
            )
        elif event_matching_type != "optimal":
            raise SettingError("event_matching_type must be 'optimal' or 'greedy'.")
        criterion = Event(t_collar, percentage_of_length, not evaluate_offset, not evaluate_onset)
        super().__init__(event_label_list, criterion, incidence)
        self.evaluate_onset, self.evaluate_offset = evaluate_onset, evaluate_offset
        self.t_collar, self.percentage_of_length = t_collar, percentage_of_length
        self.event_matching_type = event_matching_type
        self.empty_system_output_handling = empty_system_output_handling

    def evaluate(
        self,
        reference_event_list: Any,
        estimated_event_list: Any,
        *,
        scene_label: str | None = None,
    ) -> EventBasedMetrics:
        """Add one clip."""
        self._counter.add(reference_event_list, estimated_event_list, 0.0, scene_label)
        return self

    @property
    def evaluated_length(self) -> float:
        """The sum of the last reference offset of each clip."""
        return sum((clip.reference.end for clip in self._counter.clips), 0.0)

    @property
    def overall(self) -> Values:
        """The counts of all classes. As in sed_eval, Nfp and Nfn leave out the substitutions."""
        values = self._counter.measure().overall
        errors = {"Nsubs": "substitutions", "Nfp": "insertions", "Nfn": "deletions"}
        return _select(values, self._CLASS_COUNTS) | {k: values[n] for k, n in errors.items()}


def _compute_error_rates(
    values: Values, kinds: Iterable[str] = ("deletion", "insertion")
) -> Values:
    """Divide each kind of error by the size of the reference. The error rate is their sum."""
    rates = {f"{kind}_rate": divide(values[f"{kind}s"], values["Nref"]) for kind in kinds}
    return {"error_rate": sum(rates.values())} | rates


def _compute_accuracies(values: Values, factor: float = 0.5) -> Values:
    """Compute the rates that need true negatives. Event-based metrics have none."""
    tp, tn, fp, fn = _select(values, ("Ntp", "Ntn", "Nfp", "Nfn")).values()
    if math.isnan(tn):
        return {}
    sensitivity, specificity = divide(tp, tp + fn), divide(tn, tn + fp)
    return {
        "accuracy": divide(tp + tn, tp + tn + fp + fn),
        "balanced_accuracy": (1 - factor) * sensitivity + factor * specificity,
        "sensitivity": sensitivity,
        "specificity": specificity,
    }


def _select(values: Values, names: Iterable[str]) -> Values:
    return {name: values[name] for name in names}
