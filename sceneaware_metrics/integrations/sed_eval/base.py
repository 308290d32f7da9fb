"""What sed_eval's metrics classes share: its definitions of F and of averages, and the reports.

Results are nested dictionaries, such as `{"f_measure": {"precision": 0.5, ...}, "count": {...}}`.
"""

from __future__ import annotations

import math
from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Mapping
from statistics import fmean
from typing import Any, TypeVar

from ...errors import listed
from ...results import Section, format_title, format_value, to_text
from ..common import warn_if_flattering

Values = dict[str, float]
Groups = dict[str, Any]
Self = TypeVar("Self")

_TITLES = {"f_measure": "F %", "eer": "EER %"}


def compute_f_measure(counts: Values, empty_precision: float = math.nan) -> Values:
    """Compute F, precision and recall from the counts Ntp, Nref and Nsys, as sed_eval defines them.

    Without detections, the precision is `empty_precision`. Without reference events, the recall is
    NaN. F is NaN if either of them is.
    """
    hits, true, detected = counts["Ntp"], counts["Nref"], counts["Nsys"]
    precision = hits / detected if detected else empty_precision
    recall = hits / true if true else math.nan
    f_measure = math.nan if math.isnan(precision + recall) else 2 * hits / (true + detected)
    return {"f_measure": f_measure, "precision": precision, "recall": recall}


def divide(numerator: float, denominator: float) -> float:
    """Divide counts as sed_eval does: 0 / 0 is 0, and 1 / 0 is 4.5e15."""
    return numerator / (denominator or math.ulp(1))


class Metrics(ABC):
    """The averages and the text reports of results that a subclass computes."""

    @property
    @abstractmethod
    def overall(self) -> Values:
        """The counts of all classes together."""

    @abstractmethod
    def results_overall_metrics(self) -> Groups:
        """Compute the results of all classes together (the micro average)."""

    @abstractmethod
    def results_class_wise_metrics(self) -> dict[Any, Groups]:
        """Compute the results of each class."""

    def results_class_wise_average_metrics(self) -> Groups:
        """Average each rate over the classes for which it is defined (the macro average)."""
        return self._average(self.results_class_wise_metrics())

    def results(self) -> Groups:
        """Compute the `overall`, `class_wise` and `class_wise_average` results."""
        by_class = self.results_class_wise_metrics()
        return {
            "overall": self.results_overall_metrics(),
            "class_wise": by_class,
            "class_wise_average": self._average(by_class),
        }

    def result_report_parameters(self) -> str:
        """Write the heading of the report."""
        return to_text([Section(type(self).__name__)])

    def result_report_overall(self) -> str:
        """Write the results of all classes together as text."""
        sizes = {name: self.overall[name] for name in ("Nref", "Nsys")}
        return _format_report(
            "Overall", {"micro": {"count": sizes} | self.results_overall_metrics()}
        )

    def result_report_class_wise_average(self) -> str:
        """Write the average of the classes' results as text."""
        average = self.results_class_wise_average_metrics()
        return _format_report("Class-wise average", {"macro": average})

    def result_report_class_wise(self) -> str:
        """Write the results of each class as text."""
        return _format_report("Class-wise", self.results_class_wise_metrics())

    def __str__(self) -> str:
        return "\n".join(
            [
                self.result_report_parameters(),
                self.result_report_overall(),
                self.result_report_class_wise_average(),
                self.result_report_class_wise(),
            ]
        )

    def __enter__(self: Self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        return None

    def _average(self, by_class: dict[Any, Groups]) -> Groups:
        """Average the classes' results, and warn if sed_eval's definition flatters the system."""
        classes = list(by_class.values())
        average = {
            group: {name: _average_defined([c[group][name] for c in classes]) for name in names}
            for group, names in next(iter(classes), {}).items()
            if group != "count"
        }
        if "f_measure" in average:
            _check_average(average, by_class)
        return average


def _check_average(average: Groups, by_class: dict[Any, Groups]) -> None:
    """Compare sed_eval's average with this package's.

    Ours counts a class that only one side has with F = 0 and precision = 0, and gives no error
    rate to a class without reference events.
    """
    rates: dict[str, list[float | None]] = defaultdict(list)
    incomplete = []
    for label, groups in by_class.items():
        true, detected = groups["count"]["Nref"], groups["count"]["Nsys"]
        if not (true and detected):
            incomplete.append(label)
        if true or detected:
            for name in ("f_measure", "precision"):
                rates[name].append(groups["f_measure"][name] if true and detected else 0)
        if true and "error_rate" in groups:
            rates["error_rate"].append(groups["error_rate"]["error_rate"])
    theirs = average["f_measure"] | average.get("error_rate", {})
    warn_if_flattering(
        "sed_eval's class-wise average skips a class without detections or without reference "
        f"events, or gives it an error rate of 0: {listed(incomplete)}.",
        {name: (theirs[name], _average_defined(values)) for name, values in rates.items()},
    )


def _average_defined(values: list[float | None]) -> float | None:
    """Average the values that are neither None nor NaN. If all are None, return None."""
    numbers = [value for value in values if value is not None]
    return fmean([n for n in numbers if not math.isnan(n)] or numbers) if numbers else None


def _format_report(title: str, results: Mapping[Any, Groups]) -> str:
    """Write one table for each group of rates. The counts go into the first table."""
    tables: dict[int, dict[Any, Values]] = defaultdict(dict)
    for label, groups in results.items():
        rates = [
            values if isinstance(values, dict) else {group: values}
            for group, values in groups.items()
            if group != "count" and values != {}
        ]
        for number, values in enumerate(rates):
            tables[number][label] = values if number else groups.get("count", {}) | values
    sections = []
    for number, rows in tables.items():
        keys = next(iter(rows.values()))
        header = [key if key[0] == "N" else _TITLES.get(key) or format_title(key) for key in keys]
        cells = [
            [str(label), *map(_format_cell, keys, row.values())] for label, row in rows.items()
        ]
        sections.append(Section("" if number else title, (), ["", *header], cells))
    return to_text(sections)


def _format_cell(key: str, value: float | None) -> str:
    if value is None:
        return "-"
    return f"{value:,.0f}" if key[0] == "N" else format_value(key, value)
