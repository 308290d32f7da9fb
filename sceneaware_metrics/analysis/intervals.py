"""The estimates of an evaluation's headline values."""

from collections.abc import Iterable, Iterator
from functools import cached_property

import numpy as np

from ..core.arrays import Array
from ..core.counts import HIT, MISS, Totals
from ..core.measures import (
    AREAS,
    AVERAGES,
    NEGATIVE_RATES,
    PSDS_VALUES,
    RATES,
    lower_is_better,
    mean_of_defined,
)
from ..progress import track_progress
from ..scoring.evaluation import Evaluation
from .doubts import doubts
from .estimates import LEVEL, Estimate, deviations_for, weighted_sum
from .repicking import repicked_totals
from .resampled_areas import resampled_areas
from .resampled_psds import resampled_psds
from .resampling import Bootstrap, draws_of

# A few long clips can hold most of a scene's silence, and these then cover under 90 %.
UNDERCOVERED = [f"scene_macro.{rate}" for rate in (*NEGATIVE_RATES, "fp_per_hour")]

__all__ = ["Estimate", "Uncertainty", "weighted_sum"]

UNBOUNDED = ("error_rate", "insertion_rate", "fp_per_hour")
PER_REFERENCE = ("macro.error_rate", "macro.insertion_rate")
"""Means of ratios whose divisor, a rare class's few references, can be small by chance."""
PER_SILENCE = (*NEGATIVE_RATES, *AREAS, "fp_per_hour")
WORST_FACTOR = 4
"""No unit is wrong on all its silence. A bad one has this many times the usual errors on top."""

# The true bias as a multiple of the resamples', as benchmarks/coverage.py finds it. Noise adds to
# the spread of PSDS's classes, and to a best value, in less than proportion, so the further noise
# of a resample shows only part of that bias. The inverse of a small count does the opposite.
BIAS_OF_PSDS, BIAS_OF_PICKS, BIAS_PER_REFERENCE = 1.6, 2.3, 0.5


class Uncertainty:
    """The resampled values of one evaluation. The areas' are costly, and made only when read."""

    def __init__(self, evaluation: Evaluation) -> None:
        self._evaluation = evaluation
        self._draws = draws_of(evaluation.reference, evaluation.rules)

    @cached_property
    def names(self) -> list[str]:
        """The values that have an interval without being asked for."""
        if self._draws is None:
            return []
        evaluation = self._evaluation
        rank_by = evaluation.rules.rank_by
        averages = [name for name in AVERAGES if name != "scene_harmonic" or name in rank_by]
        names = [f"{average}.{rate}" for average in averages for rate in RATES]
        if isinstance(self._draws, Bootstrap):
            names = [name for name in names if name not in UNDERCOVERED]
        names = [*dict.fromkeys([*names, *PSDS_VALUES, rank_by])]
        return [name for name in names if not np.isnan(evaluation.value(name))]

    @property
    def notices(self) -> list[str]:
        if self._draws is None:
            return []
        estimates = ((name, self.estimate(name)) for name in self.names)
        return [*doubts(self._evaluation, self._draws, self._effective_units, estimates)]

    def estimate(self, name: str) -> Estimate:
        value, draws = self._evaluation.value(name), self._draws
        if draws is None:
            return Estimate(value)
        if name.endswith(AREAS):
            samples = self._of_areas.get(name)
        else:
            samples = (self._of_psds if name in PSDS_VALUES else self._of_counts).get(name)
        estimate = Estimate(value, samples, draws)
        if len(defined := estimate.defined) < 2:
            return estimate
        measure, bias = name.rpartition(".")[2], defined.mean() - value
        deviations = float(deviations_for(self._effective_units, len(defined)))
        if name in PSDS_VALUES:
            bias *= BIAS_OF_PSDS
        elif name in PER_REFERENCE and value > 0 and defined.std() > 0:
            # Losing a class hides the bias, and resamples that lie too high also spread too much.
            kept = self._of_counts[f"{name} of all classes"]
            bias = BIAS_PER_REFERENCE * (kept.mean() - value)
            deviations *= kept.std() / defined.std() * value / max(kept.mean(), value)
        return estimate._replace(
            bias=bias,
            flattery=self._flattery(name) * defined.std(),
            upset=self._upset(name, value, np.ptp(defined) == 0),
            highest=np.inf if measure in UNBOUNDED else 1.0,
            deviations=deviations,
        )

    def _flattery(self, name: str) -> float:
        """In deviations. Only the measure that is picked for shows it, but all others share it."""
        pick, (average, _, measure) = self._evaluation.rules.threshold_rule, name.partition(".")
        if pick is None or measure not in RATES:
            return 0.0
        picked = f"{average}.{pick.measure if pick.at_least is None else 'f_score'}"
        own = Estimate(self._evaluation.value(picked), self._of_counts.get(picked))
        if len(own.defined) < 2 or own.defined.std() == 0:
            return 0.0
        gain = _upwards(picked) * (own.defined.mean() - own.value) / own.defined.std()
        return float(_upwards(name) * BIAS_OF_PICKS * max(gain, 0))

    def _upset(self, name: str, value: float, is_constant: bool) -> float:
        """The change from one more unit, as large as the largest, on which the system fails."""
        measure = name.rpartition(".")[2]
        best, worst = (0.0, 1.0) if lower_is_better(name) else (1.0, 0.0)
        if name == "macro.substitution_rate":  # one class has none
            return 0.0
        if is_constant and value in (best, worst) and measure != "fp_per_hour":
            # The share of units that may be the opposite, although none of those seen was.
            unseen = 1 - ((1 - LEVEL) / 2) ** (1 / self._effective_units)
            return float(unseen * (best + worst - 2 * value))
        loss = np.inf if measure == "fp_per_hour" else max(_upwards(name) * (value - worst), 0)
        if measure in PER_SILENCE:
            loss = min(loss, WORST_FACTOR * abs(value - best))
        return float(-_upwards(name) * self._shares.max() * loss)

    @cached_property
    def _shares(self) -> Array:
        """Each unit's share of the reference, as the criterion counts it."""
        assert self._draws is not None
        counts, clip, amount = self._evaluation.counts, self._evaluation.truth.events.clip, None
        if counts is not None:
            is_true = (counts.outcome == HIT) | (counts.outcome == MISS)
            clip, amount = counts.where.clip[is_true], counts.amount[is_true]
        unit = self._draws.unit
        sizes = np.bincount(unit[clip], amount) if len(clip) else np.ones(self._draws.units)
        shares: Array = sizes / sizes.sum()
        return shares

    @cached_property
    def _effective_units(self) -> float:
        """Kish's effective sample size."""
        return max(float(1 / (self._shares**2).sum()), 2.0)

    @cached_property
    def _of_counts(self) -> dict[str, Array]:
        draws, evaluation, totals = self._draws, self._evaluation, self._evaluation.totals
        names = [name for name in self.names if name.rpartition(".")[2] in RATES]
        if draws is None or not names:
            return {}
        resampled: Iterable[Totals]
        if isinstance(draws, Bootstrap) and evaluation.rules.threshold_rule and evaluation.swept:
            resampled = repicked_totals(evaluation, draws)
        else:
            resampled = map(totals.under, draws.summings(max(totals.classes, totals.scenes)))
        batches = [dict(self._read(own, names)) for own in track_progress(resampled, "Resampling")]
        return {name: np.concatenate([batch[name] for batch in batches]) for name in batches[0]}

    def _read(self, resampled: Totals, names: list[str]) -> Iterator[tuple[str, Array]]:
        for name in names:
            average, rate = name.split(".")
            yield name, getattr(resampled, average)[rate]
            if name in PER_REFERENCE:
                rates, plain = resampled.by_class[rate], self._evaluation.totals.by_class[rate]
                kept = mean_of_defined(np.where(np.isnan(rates), plain, rates))
                yield f"{name} of all classes", kept

    @cached_property
    def _of_areas(self) -> dict[str, Array]:
        if self._draws is None or not self._evaluation.has_areas:
            return {}
        return resampled_areas(self._evaluation, self._draws)

    @cached_property
    def _of_psds(self) -> dict[str, Array]:
        draws, evaluation = self._draws, self._evaluation
        assert draws is not None
        weights: Iterable[Array] = ()  # the plain sweeps hold with any one clip left out
        if isinstance(draws, Bootstrap):
            weights = draws
        elif draws.units < len(draws.unit):
            # Finding where each turn without a group passes the limit would take quadratic time.
            # Weights of 0 never pass it, so they ask for whole sweeps.
            weights = [np.zeros(len(draws.unit))]
        kinds = track_progress(evaluation.psd_curves(weights).items(), "Resampling PSDS")
        return {name: resampled_psds(*own, evaluation.value(name), draws) for name, own in kinds}


def _upwards(name: str) -> int:
    return -1 if lower_is_better(name) else 1
