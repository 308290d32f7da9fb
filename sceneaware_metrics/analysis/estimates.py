"""A value with its leave-one-out changes, and the confidence interval that follows from them.

docs/uncertainty.md describes the methods and gives their references.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from ..core.arrays import Array

TAIL = 0.025  # on each side of a 95 % interval
ROUNDING = 1e-20  # a variance below this is left over from floating-point sums
SIGNS_AT_ONCE = 2**22


class Method(NamedTuple):
    """The number of random draws and their seed. No draws means DCASE's jackknife."""

    draws: int
    seed: int

    def flip_signs(self, contributions: Array) -> Array:
        """Sum rows x units with a random sign for each unit, and return rows x draws.

        The same seed and number of units always give the same signs.
        """
        generator, units = np.random.default_rng(self.seed), contributions.shape[1]
        batch, sums = max(1, SIGNS_AT_ONCE // units), []
        for first in range(0, self.draws, batch):
            is_kept = generator.integers(
                2, size=(min(batch, self.draws - first), units), dtype=bool
            )
            sums.append(2 * contributions @ is_kept.T.astype(np.float64))
        flipped: Array = np.hstack(sums) - contributions.sum(1, keepdims=True)
        return flipped


class Moments(NamedTuple):
    """All that the interval of a value needs to know. Fields may be arrays, for many values."""

    value: Any
    count: Any
    """The number of units without which the value is still defined."""
    change_sum: Any
    square_sum: Any
    effective_units: Any
    """Kish's effective number of units: 1 over the sum of their squared shares."""
    units: Any
    """The number of units that have a share."""
    upper_limit: float
    error_weight: Any
    run_variance: float = 0.0
    run_satterthwaite: float = 0.0

    @property
    def variance(self) -> Any:
        """The delete-one jackknife variance, plus the variance from the choice of runs."""
        count = np.maximum(self.count, 1)
        squares = np.maximum(self.square_sum - self.change_sum**2 / count, 0)
        return (count - 1) / count * squares + self.run_variance

    def compute_interval(self, method: Method) -> Array:
        """Return the lower and the upper end. They are NaN where there is no interval."""
        if method.draws:
            ends = self._compute_gamma() if np.isinf(self.upper_limit) else self._compute_beta()
        else:
            ends = self.compute_t_interval(method)
        return np.where((self.count < 2) | np.isnan(self.value), np.nan, ends)

    def compute_t_interval(self, method: Method) -> Array:
        """Return Student's interval. DCASE's is moved by the jackknife's estimate of the bias."""
        centre, units = self.value, self.effective_units
        if not method.draws:
            centre = centre - self.change_sum * (self.count - 1) / np.maximum(self.count, 1)
            units = self.count
        half_width = self._compute_quantile(units) * np.sqrt(self.variance)
        return np.array([centre - half_width, centre + half_width])

    def _compute_quantile(self, units: Any) -> Any:
        """Return Student's t, with the degrees of freedom of Welch and Satterthwaite."""
        from scipy.special import stdtrit

        variance = np.maximum(self.variance, ROUNDING)
        satterthwaite = (variance - self.run_variance) ** 2 / np.maximum(
            units - 1, 1
        ) + self.run_satterthwaite
        return stdtrit(variance**2 / satterthwaite, 1 - TAIL)

    @property
    def _adjusted_variance(self) -> Any:
        """The variance times (t / z) ** 2. It is NaN if the units show no variation at all."""
        from scipy.special import ndtri

        widening = (self._compute_quantile(self.effective_units) / ndtri(1 - TAIL)) ** 2
        return np.where(self.variance > ROUNDING, self.variance * widening, np.nan)

    def _compute_beta(self) -> Array:
        """Return the Clopper-Pearson interval at the effective sample size (Korn and Graubard)."""
        from scipy.special import betaincinv

        share = np.clip(self.value / self.upper_limit, 0, 1)
        size = share * (1 - share) * self.upper_limit**2 / self._adjusted_variance
        size = np.where(size > 0, size, np.maximum(self.units, 1))
        right, wrong = size * share, size * (1 - share)
        low = np.where(right > 0, betaincinv(right, wrong + 1, TAIL), 0)
        high = np.where(wrong > 0, betaincinv(right + 1, wrong, 1 - TAIL), 1)
        return np.array([low * self.upper_limit, high * self.upper_limit])

    def _compute_gamma(self) -> Array:
        """Return the gamma interval (Fay and Feuer), which is the exact one for a Poisson count."""
        from scipy.special import gammaincinv

        scale = self._adjusted_variance / np.where(self.value > 0, self.value, np.nan)
        scale = np.where(scale > 0, scale, self.error_weight)
        count = self.value / scale
        low = np.where(count > 0, gammaincinv(count, TAIL), 0)
        ends: Array = np.array([low, gammaincinv(count + 1, 1 - TAIL)]) * scale
        return ends


class Estimate(NamedTuple):
    """A value, and how it changes when each unit is left out. Without a `method`, only a value."""

    value: float
    method: Method | None = None
    units: Array = np.empty(0)
    """Their sorted names."""
    changes: Array = np.empty(0)
    """NaN for a unit without which the value is undefined."""
    shares: Array = np.empty(0)
    """Each unit's fraction of the reference, or of the time for a rate over time."""
    upper_limit: float = 1.0
    """The top of the value's range, which may be infinite."""
    error_weight: float = 0.0
    """How much one more error can add to an unbounded rate."""
    run_variance: float = 0.0
    """For a mean over runs, its variance from the choice of those runs."""
    run_satterthwaite: float = 0.0
    """The sum of each system's squared `run_variance` over its degrees of freedom."""

    @property
    def moments(self) -> Moments:
        defined = self.changes[~np.isnan(self.changes)]
        return Moments(
            self.value,
            len(defined),
            defined.sum(),
            defined @ defined,
            count_effective_units(self.shares.sum(), self.shares @ self.shares),
            np.count_nonzero(self.shares),
            self.upper_limit,
            self.error_weight,
            self.run_variance,
            self.run_satterthwaite,
        )

    @property
    def interval(self) -> tuple[float, float] | None:
        """The 95 % confidence interval, if there is one."""
        if self.method is None:
            return None
        low, high = self.moments.compute_interval(self.method).tolist()
        return None if np.isnan(low) else (low, high)

    @property
    def samples(self) -> Array | None:
        """Draws around the value with its standard error, or the leave-one-out values for DCASE.

        All values on the same units get the same signs, so their draws are paired.
        """
        if self.method is None:
            return None
        if not self.method.draws:
            return self.value + self.changes
        moments = self.moments
        count = max(moments.count, 1)
        influences = (
            np.nan_to_num(moments.change_sum / count - self.changes) * (1 - 1 / count) ** 0.5
        )
        samples: Array = self.value + self.method.flip_signs(influences[None])[0]
        return samples


def count_effective_units(size_sum: Any, square_sum: Any) -> Any:
    """Return Kish's effective number of units, from the sums of their sizes and squared sizes."""
    return size_sum**2 / np.where(square_sum > 0, square_sum, np.inf)


def weighted_sum(parts: Sequence[Estimate], weights: Sequence[float]) -> Estimate:
    """Add estimates, such as the parts of a challenge. Units with the same name are one unit."""
    factors = np.array(weights, float)
    value = float(factors @ [part.value for part in parts])
    if any(part.method is None for part in parts):
        return Estimate(value)
    units = parts[0].units
    if not all(part.units is units or np.array_equal(part.units, units) for part in parts):
        units = np.unique(np.concatenate([part.units for part in parts]))
    changes, shares = np.zeros((2, len(units)))
    for part, factor in zip(parts, factors, strict=True):
        rows = slice(None) if len(part.units) == len(units) else units.searchsorted(part.units)
        changes[rows] += factor * part.changes
        shares[rows] += abs(factor) * part.shares
    return Estimate(
        value,
        parts[0].method,
        units,
        changes,
        shares / (shares.sum() or 1),
        abs(factors) @ [part.upper_limit for part in parts],
        max(abs(factors) * [part.error_weight for part in parts]),
        factors**2 @ [part.run_variance for part in parts],
        factors**4 @ [part.run_satterthwaite for part in parts],
    )


def average_runs(runs: Sequence[Estimate]) -> Estimate:
    """Return the mean of one system's runs, with the variance between those runs."""
    if len(runs) == 1:
        return runs[0]
    variance = float(np.var([run.value for run in runs], ddof=1)) / len(runs)
    mean = weighted_sum(runs, [1 / len(runs)] * len(runs))
    return mean._replace(run_variance=variance, run_satterthwaite=variance**2 / (len(runs) - 1))
