"""Each class's median filter and threshold, picked on a development set."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from ..core.measures import is_threshold_free, lower_is_better
from ..core.scores import MAX_MEDIAN_FILTER
from ..criteria.curves import PICKABLE, ThresholdRule
from ..errors import SettingError, option
from ..progress import track_progress
from ..scoring.alignment import Aligned
from ..scoring.postprocessing import Postprocess, System
from ..scoring.rules import Rules
from ..scoring.scorer import evaluate_aligned
from .ranks import SAME

USUAL_SECONDS = (0.1, 0.2, 0.3, 0.45, 0.6, 0.8, 1, 1.3, 1.6, 2, 2.5, 3)


class Choice(NamedTuple):
    value: float
    median_filter: int
    threshold: float | None


def usual_filters(hop: float) -> list[int]:
    """Odd lengths from none to about three seconds, and at least up to five frames."""
    frames = {2 * int(seconds / hop / 2) + 1 for seconds in USUAL_SECONDS}
    return sorted(length for length in {1, 3, 5, *frames} if length <= MAX_MEDIAN_FILTER)


def class_measure(rules: Rules) -> str:
    """What each class is tuned for."""
    if rules.threshold_rule:
        return (
            "recall" if rules.threshold_rule.at_least is not None else rules.threshold_rule.measure
        )
    measure = rules.rank_by.rpartition(".")[2]
    if measure == "pi_psds" or not (measure in PICKABLE or is_threshold_free(measure)):
        raise SettingError(
            f"Tuning for {rules.rank_by} is not offered. Give {option('rank_by')} F, HM, IoU, the "
            "error rate, an area or PSDS."
        )
    return measure


def threshold_rule(system: System, rules: Rules) -> ThresholdRule | None:
    """How thresholds are picked, unless the system has its own or the measure needs none."""
    measure = class_measure(rules)
    if (
        rules.threshold_rule
        or system.postprocess.threshold is not None
        or is_threshold_free(measure)
    ):
        return rules.threshold_rule
    return ThresholdRule(measure)


def tuned(aligned: Aligned, system: System, rules: Rules) -> Postprocess:
    """On a tie, the shortest filter wins."""
    measure, scores, given = class_measure(rules), aligned.scores, system.postprocess
    if given.smooths:
        raise SettingError(f"Tuning picks the median filters. Use {option('try_filters')}.")
    lengths = [1]
    if scores and not aligned.untimed:
        lengths = list(rules.try_filters) or usual_filters(scores.hop)
    elif rules.try_filters:
        raise SettingError(f"{option('try_filters')} has no effect: there are no frame scores.")
    pick = threshold_rule(system, rules)
    if not aligned.can_sweep:
        raise SettingError("There is nothing to tune: that needs frame scores, or confidences.")
    if not (pick or scores):
        raise SettingError(
            "There is nothing to tune: filters need frame scores, and the threshold is given or "
            f"has no effect on {rules.rank_by}."
        )

    rules = replace(rules, threshold_rule=pick, try_filters=())
    best: dict[str, Choice] = {}
    for length in track_progress(lengths, "Trying filters"):
        smoothed = System(system.output, median_filter=length).with_defaults(given, system.gate)
        evaluation = evaluate_aligned(aligned, smoothed, rules)
        values = evaluation.by_class(measure) * (-1 if lower_is_better(measure) else 1)
        thresholds = evaluation.postprocess.threshold
        for name, value in zip(aligned.classes, np.nan_to_num(values).tolist(), strict=True):
            if name not in best or value > best[name].value + SAME:
                threshold = thresholds.get(name) if isinstance(thresholds, dict) else None
                best[name] = Choice(value, length, threshold)
    chosen = sorted(best.items())
    picked = {name: own.threshold for name, own in chosen if own.threshold is not None}
    filters = {name: own.median_filter for name, own in chosen} if scores else None
    return Postprocess(picked if pick else given.threshold, filters)
