"""What measures are called, and how their values are written."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

from ..core.measures import COUNTS, ERROR_RATES, PSDS_VALUES
from ..criteria.intersection import Intersection
from ..scoring.rules import Rules
from .markup import Section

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
_FRACTIONS = (*ERROR_RATES, *PSDS_VALUES, "fp_per_hour", "combined")


def format_title(name: str) -> str:
    """Such as "Micro HM %" for "micro.hm"."""
    average, _, measure = name.rpartition(".")
    title = TITLES.get(measure) or measure.replace("_", " ")
    title = f"{average.replace('_', ' ')} {title}".strip()
    unit = "" if measure in (*COUNTS, *_FRACTIONS, "threshold") else " %"
    return title[0].upper() + title[1:] + unit


def counted_by(rules: Rules) -> str:
    """The criterion of the counts, and so of F. PSDS has none of its own."""
    if psds := rules.psds:
        return str(Intersection(psds.dtc, psds.gtc))
    return str(rules.criterion)


def format_value(name: str, value: float) -> str:
    """Rates in percent; error rates and PSDS as fractions, as the field prints them."""
    measure = name.rpartition(".")[2]
    if math.isnan(value):
        return "-"
    if measure in COUNTS:
        return f"{value:,.2f}".removesuffix(".00")
    if measure == "fp_per_hour":
        return f"{value:,.2f}"
    if measure == "threshold":
        return f"{value:.4g}"
    return f"{value:.4f}" if measure in _FRACTIONS else f"{100 * value:.2f}"


def shown_column(name: str, values: Sequence[float]) -> list[str]:
    """If one count is a fraction, all have decimals, so that their digits line up."""
    if name in COUNTS and any(value % 1 > 0 for value in values):
        return ["-" if math.isnan(value) else f"{value:,.2f}" for value in values]
    return [format_value(name, value) for value in values]


def measure_table(title: str, noun: str, rows: Mapping[Any, Any], names: Sequence[str]) -> Section:
    """A table of the measures that any row has a value for."""
    values = {name: [row.get(name, math.nan) for row in rows.values()] for name in names}
    names = [name for name in names if not all(map(math.isnan, values[name]))]
    cells = [*zip(rows, *(shown_column(name, values[name]) for name in names), strict=True)]
    return Section(title, (), [noun, *map(format_title, names)] if names else (), cells)
