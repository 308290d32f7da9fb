"""The classes of `sed_eval.sound_event`, with its arguments and result keys and our numbers."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import Any, ClassVar, TypeVar

from ...core.measures import average
from ...criteria import Criterion, Event, Segment
from ...errors import SettingError, counted, listed, quoted
from ...results import Result, Section, format_title, format_value, to_text
from ..calling import warn
from . import util
from .calls import Calls

# sed_eval's tutorial reaches `util` through this module.
__all__ = ["EventBasedMetrics", "SegmentBasedMetrics", "SoundEventMetrics", "util"]

Values = dict[str, float]
Metrics = TypeVar("Metrics", bound="SoundEventMetrics")

# The keys of sed_eval that have other names here.
_OUR_NAMES = {
    "f_measure": "f_score",
    "sensitivity": "recall",
    "Ntp": "tp",
    "Ntn": "tn",
    "Nfp": "fp",
    "Nfn": "fn",
    "Nsubs": "substitutions",
    "ER": "error_rate",
    "S": "substitutions",
    "D": "deletions",
    "I": "insertions",
}
_CLASS_ERRORS = ("error_rate", "deletion_rate", "insertion_rate")
_ERRORS = ("error_rate", "substitution_rate", "deletion_rate", "insertion_rate")


class SoundEventMetrics:
    """What the two kinds share. New clips are scored together when a value is next asked for."""

    _ACCURACIES: ClassVar[tuple[str, ...]] = ()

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
        self.empty_system_output_handling: str | None = None
        self._calls = Calls(self.event_label_list, criterion, incidence)
        self._f_measures = ["f_measure", "precision", "recall"]
        if incidence is not None:
            self._f_measures.append("hm")
        if lacking := self._calls.lacking_in_incidence():
            warn(
                f"The incidence lacks {listed(lacking)}, so each false positive of these classes "
                "is severe."
            )

    def __enter__(self: Metrics) -> Metrics:
        return self

    def __exit__(self, *exception: object) -> None:
        return None

    def reset(self: Metrics) -> Metrics:
        self._calls.clear()
        return self

    @property
    def evaluated_files(self) -> int:
        return len(self._calls.calls)

    def to_result(self) -> Result:
        """This package's own result, with values per scene and the list of errors."""
        return self._calls.result

    def results(self) -> dict[str, Any]:
        self._warn_if_averages_differ()
        return {
            "overall": self.results_overall_metrics(),
            "class_wise": self.results_class_wise_metrics(),
            "class_wise_average": self._groups(self._macro()),
        }

    def results_overall_metrics(self) -> dict[str, Values]:
        return self._groups(self._micro()) | {"error_rate": self.overall_error_rate()}

    def results_class_wise_metrics(self) -> dict[Any, dict[str, Values]]:
        return {
            label: self._groups(values) | {"count": _sizes(values)}
            for label, values in self._by_class().items()
        }

    def results_class_wise_average_metrics(self) -> dict[str, Values]:
        self._warn_if_averages_differ()
        return self._groups(self._macro())

    def overall_f_measure(self) -> Values:
        return _picked(self._micro(), self._f_measures)

    def overall_error_rate(self) -> Values:
        return _picked(self._micro(), _ERRORS)

    def overall_accuracy(self, factor: float = 0.5) -> Values:
        return self._accuracy(self._micro(), factor)

    def class_wise_count(self, event_label: Any) -> Values:
        return _sizes(self._by_class()[event_label])

    def class_wise_f_measure(self, event_label: Any) -> Values:
        return _picked(self._by_class()[event_label], self._f_measures)

    def class_wise_error_rate(self, event_label: Any) -> Values:
        return _picked(self._by_class()[event_label], _CLASS_ERRORS)

    def class_wise_accuracy(self, event_label: Any, factor: float = 0.5) -> Values:
        return self._accuracy(self._by_class()[event_label], factor)

    @property
    def class_wise(self) -> dict[Any, Values]:
        keys = ["Ntp", "Nfp", "Nfn", "Ntn"] if self._ACCURACIES else ["Ntp", "Nfp", "Nfn"]
        return {label: _sizes(v) | _picked(v, keys) for label, v in self._by_class().items()}

    def result_report_parameters(self) -> str:
        clips = counted(self.evaluated_files, "clip")
        return to_text([Section(type(self).__name__, [f"{clips}; {self._calls.criterion}"])])

    def result_report_overall(self) -> str:
        return self._report("Overall", {"micro": self._micro()}, _ERRORS)

    def result_report_class_wise_average(self) -> str:
        self._warn_if_averages_differ()
        return self._report("Class-wise average", {"macro": self._macro()}, _CLASS_ERRORS)

    def result_report_class_wise(self) -> str:
        return self._report("Class-wise", self._by_class(), _CLASS_ERRORS)

    def __str__(self) -> str:
        return "\n".join(
            [
                self.result_report_parameters(),
                self.result_report_overall(),
                self.result_report_class_wise_average(),
                self.result_report_class_wise(),
            ]
        )

    def _report(self, title: str, rows: Mapping[Any, Values], errors: Iterable[str]) -> str:
        accuracies = [key for key in self._ACCURACIES if key != "sensitivity"]  # it is the recall
        groups = [self._f_measures, errors, accuracies]
        tables = [_table(rows, keys, with_sizes=keys is groups[0]) for keys in groups if keys]
        return to_text([Section("" if n else title, (), *table) for n, table in enumerate(tables)])

    def _groups(self, values: Values) -> dict[str, Values]:
        return {
            "f_measure": _picked(values, self._f_measures),
            "error_rate": _picked(values, _CLASS_ERRORS),
            "accuracy": _picked(values, self._ACCURACIES),
        }

    def _accuracy(self, values: Values, factor: float) -> Values:
        picked = _picked(values, self._ACCURACIES)
        if picked and factor != 0.5:
            weighted = (1 - factor) * picked["sensitivity"] + factor * picked["specificity"]
            picked["balanced_accuracy"] = weighted
        return picked

    def _micro(self) -> Values:
        return self._calls.measures.micro

    def _by_class(self) -> dict[Any, Values]:
        return self._calls.measures.by_label

    def _macro(self) -> Values:
        """Over the listed labels, which need not be all that the events have."""
        means = average({name: values[:-1] for name, values in self._calls.measures.arrays.items()})
        return {name: float(mean) for name, mean in means.items()}

    def _warn_if_averages_differ(self) -> None:
        sizes = {label: _sizes(values) for label, values in self._by_class().items()}
        reasons = []
        undetected = [label for label, size in sizes.items() if size["Nref"] and not size["Nsys"]]
        if undetected and self.empty_system_output_handling != "zero_score":
            reasons.append(
                f"A class that is never predicted ({listed(undetected)}) counts with F = 0, where "
                "sed_eval leaves it out."
            )
        if absent := [label for label, size in sizes.items() if not size["Nref"]]:
            reasons.append(
                f"A class without reference events ({listed(absent)}) has no error rate or "
                "sensitivity. If it is predicted, it counts with F = 0, where sed_eval leaves it "
                "out. To leave it out here, take it out of event_label_list and of the estimate."
            )
        if reasons:
            warn(" ".join(["The class-wise average differs from sed_eval's.", *reasons]))


class SegmentBasedMetrics(SoundEventMetrics):
    """Scores the labels of `event_label_list` in segments of `time_resolution` seconds.

    With an `incidence`, every `f_measure` dictionary also holds `hm`.

    >>> from sceneaware_metrics.integrations import sed_eval
    >>> true, found = ([{"onset": 0, "offset": end, "event_label": "cat"}] for end in (3, 1))
    >>> sed_eval.sound_event.SegmentBasedMetrics(["cat"]).evaluate(true, found).overall["Nfn"]
    2.0
    """

    _ACCURACIES = ("accuracy", "balanced_accuracy", "sensitivity", "specificity")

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
        self._calls.add(
            reference_event_list, estimated_event_list, evaluated_length_seconds, scene_label
        )
        return self

    @property
    def evaluated_length_seconds(self) -> float:
        return sum((call.seconds for call in self._calls.calls), 0.0)

    @property
    def overall(self) -> Values:
        micro = self._micro()
        return _sizes(micro) | _picked(micro, ("Ntp", "Ntn", "Nfp", "Nfn", "ER", "S", "D", "I"))


class EventBasedMetrics(SoundEventMetrics):
    """Pairs events whose onsets and offsets fit within `t_collar` seconds.

    An offset also fits within `percentage_of_length` of the reference event, a fraction. With an
    `incidence`, every `f_measure` dictionary also holds `hm`.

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
        self._calls.add(reference_event_list, estimated_event_list, 0.0, scene_label)
        return self

    @property
    def evaluated_length(self) -> float:
        return sum((call.reference.end for call in self._calls.calls), 0.0)

    @property
    def overall(self) -> Values:
        """As in sed_eval, `Nfp` and `Nfn` here leave out the substitutions."""
        micro = self._micro()
        rest = {"Nfp": float(micro["insertions"]), "Nfn": float(micro["deletions"])}
        return _sizes(micro) | _picked(micro, ("Ntp", "Nsubs")) | rest


def _table(
    rows: Mapping[Any, Values], keys: Iterable[str], with_sizes: bool
) -> tuple[list[str], list[list[str]]]:
    """A header and cells. An average of classes has no sizes."""
    names = [_OUR_NAMES.get(key, key) for key in keys]
    sizes = ["Nref", "Nsys"] if with_sizes and all("tp" in row for row in rows.values()) else []
    cells = [
        [
            str(key),
            *(f"{_sizes(row)[n]:,.0f}" for n in sizes),
            *(format_value(n, row[n]) for n in names),
        ]
        for key, row in rows.items()
    ]
    return ["", *sizes, *map(format_title, names)], cells


def _picked(values: Values, keys: Iterable[str]) -> Values:
    return {key: float(values[_OUR_NAMES.get(key, key)]) for key in keys}


def _sizes(values: Values) -> Values:
    return {"Nref": float(values["tp"] + values["fn"]), "Nsys": float(values["tp"] + values["fp"])}
