"""The formulas of all measures. They broadcast over classes, scenes, thresholds and resamples."""

from typing import NamedTuple

import numpy as np

from .arrays import Array

COUNTS = ("tp", "fp", "fp1", "fp2", "fn", "tn", "substitutions", "deletions", "insertions")
ERROR_RATES = ("error_rate", "substitution_rate", "deletion_rate", "insertion_rate")
NEGATIVE_RATES = ("specificity", "accuracy", "balanced_accuracy")
RATES = (
    *("precision", "recall", "f_score", "iou", "hm"),
    *ERROR_RATES,
    *NEGATIVE_RATES,
    "fp_per_hour",
)
AREAS = ("auroc", "partial_auroc", "average_precision")
PSDS_VALUES = ("psds", "scene_psds", "pi_psds")
AVERAGES = ("micro", "macro", "scene_macro", "scene_harmonic")


def lower_is_better(name: str) -> bool:
    return name.rpartition(".")[2] in (*ERROR_RATES, "fp_per_hour")


def is_threshold_free(name: str) -> bool:
    return name.rpartition(".")[2] in AREAS + PSDS_VALUES


class Sums(NamedTuple):
    """Summed counts. One that is not known is NaN, and so is every measure that needs it."""

    tp: Array
    fp: Array
    fp2: Array
    fn: Array
    substitutions: Array | float = 0.0
    tn: Array | float = np.nan
    negatives: Array | float = np.nan
    """TN + FP over the classes that have true negatives."""
    hours: Array | float = np.nan


def measure(sums: Sums) -> dict[str, Array]:
    """Compute all counts and rates from summed counts, and return them by name."""
    tp, fp, fp2, fn = sums[:4]
    zero = np.zeros_like(tp)
    substitutions, tn, negatives, hours = (count + zero for count in sums[4:])
    fp1 = fp - fp2
    deletions, insertions = fn - substitutions, fp - substitutions
    # Dividing by NaN, not by zero, makes a rate undefined without a warning.
    positives = _or_nan(tp + fn)
    hits = np.where(tp + fp + fn > 0, tp, np.nan)
    recall = tp / positives
    specificity = tn / _or_nan(negatives)
    return {
        "tp": tp,
        "fp": fp,
        "fp1": fp1,
        "fp2": fp2,
        "fn": fn,
        "tn": tn,
        "precision": hits / np.maximum(tp + fp, 1),  # It is 0 for a class that is never predicted.
        "recall": recall,
        "f_score": 2 * hits / (2 * hits + fp + fn),
        "iou": 2 * hits / (2 * hits + 2 * fp + 2 * fn),
        "hm": 2 * hits / (2 * hits + fp1 + 2 * fp2 + fn),
        "error_rate": (substitutions + deletions + insertions) / positives,
        "substitutions": substitutions,
        "deletions": deletions,
        "insertions": insertions,
        "substitution_rate": substitutions / positives,
        "deletion_rate": deletions / positives,
        "insertion_rate": insertions / positives,
        "specificity": specificity,
        "accuracy": (tp + tn) / _or_nan(tp + fn + negatives),
        "balanced_accuracy": (recall + specificity) / 2,
        "fp_per_hour": fp / _or_nan(hours),
    }


def average(measures: dict[str, Array], skip_empty: bool = True) -> dict[str, Array]:
    """Average each rate over the classes or scenes (the last axis) where it is defined.

    `skip_empty` leaves out those without any TP, FP or FN. Their only defined rates would be a
    specificity and an accuracy of 1.
    """
    rates = np.array([measures[name] for name in RATES])
    if skip_empty:
        rates[:, np.isnan(measures["f_score"])] = np.nan
    return dict(zip(RATES, mean_of_defined(rates), strict=True))


def average_harmonically(measures: dict[str, Array]) -> dict[str, Array]:
    """Compute the harmonic mean of each rate's defined values. A single 0 makes it 0."""
    with np.errstate(divide="ignore"):
        means = 1 / mean_of_defined(1 / np.array([measures[name] for name in RATES]))
    return dict(zip(RATES, means, strict=True))


def mean_of_defined(values: Array) -> Array:
    """Average over the last axis, skipping NaNs. The result is NaN if all values are."""
    defined = ~np.isnan(values)
    mean: Array = np.where(defined, values, 0).sum(-1) / _or_nan(defined.sum(-1))
    return mean


def _or_nan(count: Array) -> Array:
    return np.where(count > 0, count, np.nan)
