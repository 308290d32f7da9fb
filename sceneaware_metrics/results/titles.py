"""The titles of measures, and how their values are written for people to read."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

from ..core.measures import COUNTS, ERROR_RATES, PSDS_VALUES
from ..criteria.intersection import Intersection
from ..scoring.rules import Rules
from .markup import Section

COMPANION_MEASURES = ("f_score", "hm", "iou")
"""The measures that a ranking shows beside its ranking value."""
TITLES = {
    "f_score": "F",
    "iou": "IoU",
    "error_rate": "ER",
    "partial_auroc": "Partial AUROC",
    "average_precision": "AP",
    "scene_psds": "Scene PSDS",
    "pi_psds": "PI-PSDS",
    "fp_per_hour": "FP per hour",
} | {name: name.upper() for name in ("tp", "fp", "fp1", "fp2", "fn", "hm", "auroc", "psds")}
_NOT_IN_PERCENT = (*COUNTS, *ERROR_RATES, *PSDS_VALUES, "fp_per_hour", "combined", "threshold")


def format_name(name: str) -> str:
    """Write the name of a value for a sentence, such as "micro HM" for "micro.hm"."""
    return " ".join(TITLES.get(part, part.replace("_", " ")) for part in name.split("."))


def format_title(name: str) -> str:
    """Write the name of a value for a heading, such as "Micro HM %" for "micro.hm"."""
    title = format_name(name)
    unit = "" if name.rpartition(".")[2] in _NOT_IN_PERCENT else " %"
    return title[0].upper() + title[1:] + unit


def format_value(name: str, value: float) -> str:
    """Write a value as papers do: rates in percent, but error rates and PSDS as fractions."""
    measure = name.rpartition(".")[2]
    if math.isnan(value):
        return "-"
    if measure in COUNTS:
        return f"{value:,.2f}".removesuffix(".00")
    if measure == "fp_per_hour":
        return f"{value:,.2f}"
    if measure == "threshold":
        return f"{value:.4g}"
    return f"{value:.4f}" if measure in _NOT_IN_PERCENT else f"{100 * value:.2f}"


def format_column(name: str, values: Sequence[float]) -> list[str]:
    """Write a column of values. If one count is not whole, all get decimals and so line up."""
    if name in COUNTS and any(value % 1 > 0 for value in values):
        return ["-" if math.isnan(value) else f"{value:,.2f}" for value in values]
    return [format_value(name, value) for value in values]


def format_counting_criterion(rules: Rules) -> str:
    """Name the criterion that gives the counts, and so F. For PSDS, that is intersection."""
    psds = rules.psds
    return str(Intersection(psds.dtc, psds.gtc) if psds else rules.criterion)


def tabulate_measures(
    rows: Mapping[Any, Any], names: Sequence[str], title: str = "", row_title: str = ""
) -> Section:
    """Build a table of the measures `names`, without those that are undefined in every row."""
    values = {name: [row.get(name, math.nan) for row in rows.values()] for name in names}
    names = [name for name in names if not all(map(math.isnan, values[name]))]
    cells = [*zip(rows, *(format_column(name, values[name]) for name in names), strict=True)]
    return Section(title, (), [row_title, *map(format_title, names)] if names else (), cells)
