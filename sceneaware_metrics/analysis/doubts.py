"""Notices on intervals that the data cannot support."""

from collections.abc import Iterable, Iterator

import numpy as np

from ..core.measures import PSDS_VALUES
from ..errors import listed, option
from ..scoring.evaluation import Evaluation
from .estimates import Estimate
from .resampling import Draws, Jackknife

FEW_UNITS = 20
FEW_UNITS_FOR_JACKKNIFE = 50
MOST_LONE_CLASSES = 1 / 4
ROUNDING = 1e-9


def doubts(
    evaluation: Evaluation,
    draws: Draws,
    effective_units: float,
    estimates: Iterable[tuple[str, Estimate]],
) -> Iterator[str]:
    noun = "clip" if evaluation.reference.groups is None else "group"
    if draws.units < FEW_UNITS:
        yield f"With only {draws.units} {noun}s to resample, the intervals are rough guides."
        return

    true = evaluation.truth.events
    pairs = np.unique(true.label * draws.units + draws.unit[true.clip])
    units_of_class = np.bincount(pairs // draws.units)
    lone, classes = np.count_nonzero(units_of_class == 1), np.count_nonzero(units_of_class)
    if lone > 1 and lone > MOST_LONE_CLASSES * classes:
        yield (
            f"{lone} of the {classes} classes occur in one {noun} only. Other {noun}s would bring "
            "other classes, which intervals of averages over classes cannot allow for."
        )
    if not isinstance(draws, Jackknife):
        return

    reasons = []
    if effective_units < min(FEW_UNITS_FOR_JACKKNIFE, draws.units / 2):
        reasons.append(f"a few {noun}s hold most of the reference")
    if evaluation.rules.threshold_rule:
        reasons.append("it holds the picked thresholds fixed")
    watched = {"macro.f_score", *PSDS_VALUES, evaluation.rules.rank_by}
    if biased := [name for name, own in estimates if name in watched and _is_biased(own)]:
        reasons.append(f"rare or equally good classes bias {listed(biased)}")
    if reasons:
        yield (
            f"The jackknife's intervals may miss here: {'; '.join(reasons)}. Those of "
            f"{option('bootstrap', 1000)} allow for that."
        )


def _is_biased(estimate: Estimate) -> bool:
    if estimate.interval is None:
        return False
    bias, error = estimate.jackknife()
    return abs(bias) > error / 2 + ROUNDING
