"""Where each system stands, and whether two systems differ by more than chance."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import combinations, islice
from math import erfc
from typing import NamedTuple

import numpy as np

from ..core.arrays import Array
from .estimates import Estimate, average_runs, weighted_sum

SAME = 1e-12  # values closer than this differ only by floating-point rounding
NOTABLE_P = 0.05
VALUES_AT_ONCE = 2**22


class Standing(NamedTuple):
    """One system in a ranking. What is not known is NaN."""

    value: float
    """The mean of its runs."""
    std: float
    rank: float
    low: float
    high: float
    p_value: float
    rank_low: float
    rank_high: float


def compute_standings(
    systems: Sequence[Sequence[Estimate]], lower_is_better: bool
) -> list[Standing]:
    """Rank systems that have one estimate per run, all on the same units."""
    means = [average_runs(runs) for runs in systems]
    values = np.array([mean.value for mean in means])
    stds = [
        (mean.run_variance * len(runs)) ** 0.5 if len(runs) > 1 else np.nan
        for mean, runs in zip(means, systems, strict=True)
    ]
    ranks = rank_values(-values if lower_is_better else values)
    ends = [mean.interval or (np.nan, np.nan) for mean in means]

    p_values = compare_all_pairs(means)
    differs = p_values <= NOTABLE_P
    best = 1 + (differs & (ranks < ranks[:, None])).sum(1)
    worst = np.count_nonzero(~np.isnan(ranks)) - (differs & (ranks > ranks[:, None])).sum(1)
    is_tested = [_can_be_tested(mean) for mean in means]
    spans = np.where(is_tested, [best, worst], np.nan).T
    to_leader = p_values[ranks.argsort(kind="stable")[0]]
    rows = np.column_stack([values, stds, ranks, ends, to_leader, spans])
    return [Standing(*row) for row in rows.tolist()]


def rank_values(values: Array) -> Array:
    """Rank the highest as 1. Equal values share the best of their ranks, and NaN has none."""
    rising = np.sort(values[~np.isnan(values)])
    better = len(rising) - rising.searchsorted(values + SAME, "right")
    return np.where(np.isnan(values), np.nan, better + 1)


def subtract_pairs(pairs: Iterable[Sequence[Estimate]]) -> Array:
    """Return a row of difference, low, high and p-value for each pair of estimates.

    The p-values are corrected for the number of pairs. The 95 % intervals are not.
    """
    rows = []

    def subtract(pair: Sequence[Estimate]) -> Estimate:
        difference, ends = weighted_sum(pair, [1, -1]), np.full(2, np.nan)
        # A class that occurs in one unit cannot show how the difference varies.
        if difference.method and (moments := difference.moments).units > 1:
            ends = moments.compute_t_interval(difference.method)
            if ends[1] - ends[0] < SAME < abs(difference.value):
                # The same difference in every unit is no proof that it never varies.
                first, second = (each.moments.compute_interval(difference.method) for each in pair)
                ends = first - second[::-1]
        rows.append([difference.value, *ends.clip(-pair[1].upper_limit, pair[0].upper_limit)])
        return difference

    p_values = compute_p_values(map(subtract, pairs))
    return np.column_stack([np.reshape(rows, (-1, 3)), p_values])


def compare_all_pairs(systems: Sequence[Estimate]) -> Array:
    """Return the p-values of systems x systems, corrected for the number of pairs."""
    p_values = np.full((len(systems), len(systems)), np.nan)
    first, second = np.triu_indices(len(systems), 1)
    differences = (weighted_sum(pair, [1, -1]) for pair in combinations(systems, 2))
    p_values[first, second] = p_values[second, first] = compute_p_values(differences)
    return p_values


def compute_p_values(differences: Iterable[Estimate]) -> Array:
    """Test whether each difference is 0, by the wild cluster bootstrap.

    Each p-value is the chance that any of the differences would be as many standard errors from
    0 (max-T), so it is corrected for their number. It is NaN where no test is possible.
    """
    from scipy.special import ndtri, stdtr

    statistics, lowest, largest = [], list[float](), np.zeros(1)
    noise = None
    for batch in _split_into_batches(differences):
        found = np.full(len(batch), np.nan)
        statistics.append(found)
        lowest += map(_compute_normal_p_value, batch)
        if not (rows := [row for row, estimate in enumerate(batch) if _can_be_tested(estimate)]):
            continue
        tested = [batch[row] for row in rows]
        method = tested[0].method
        assert method is not None
        contributions = np.array([*map(_split_into_contributions, tested)])
        values, between_runs, satterthwaite = np.transpose(
            [
                (estimate.value, estimate.run_variance, estimate.run_satterthwaite)
                for estimate in tested
            ]
        )
        errors = np.sqrt((contributions**2).sum(1) + between_runs)
        errors[errors < SAME] = np.inf
        noise = noise or np.random.default_rng([method.seed, 1])
        sums = method.flip_signs(contributions)
        if between_runs.any():
            sums += noise.standard_normal(sums.shape) * np.sqrt(between_runs)[:, None]
        largest = np.maximum(largest, (np.abs(sums) / errors[:, None]).max(0))

        # A variance from a few runs is itself uncertain. Each difference is therefore moved from
        # its own Student's t to the normal scale, so that it does not affect the other tests.
        t = np.abs(values) / errors
        unsure = (satterthwaite > 0) & np.isfinite(errors)
        t[unsure] = -ndtri(stdtr(errors[unsure] ** 4 / satterthwaite[unsure], -t[unsure]))
        found[rows] = t

    observed = np.concatenate([[], *statistics])
    as_large = len(largest) - np.sort(largest).searchsorted(observed - 1e-9)
    # Where one unit makes nearly all of a difference, tiny contributions of the others would
    # decide the test by their signs alone. The jackknife's standard error shows such a case.
    p_values = np.maximum((as_large + 1) / (len(largest) + 1), lowest)
    return np.where(np.isnan(observed), np.nan, p_values)


def _compute_normal_p_value(difference: Estimate) -> float:
    """Return the two-sided p-value of a difference over its standard error, if that is normal."""
    return erfc(abs(difference.value) / max((2 * difference.moments.variance) ** 0.5, SAME))


def _split_into_batches(estimates: Iterable[Estimate]) -> Iterator[list[Estimate]]:
    """Group the estimates so that the changes and the draws of one batch fit in memory."""
    remaining = iter(estimates)
    for first in remaining:
        width = len(first.units) + (first.method.draws if first.method else 1)
        yield [first, *islice(remaining, VALUES_AT_ONCE // width)]


def _can_be_tested(estimate: Estimate) -> bool:
    return bool(estimate.method and estimate.method.draws) and not np.isnan(estimate.value)


def _split_into_contributions(difference: Estimate) -> Array:
    """Split a difference into one part per unit: its influence, plus its share of the rest.

    Leaving out a large unit also shrinks the denominator, which the factor 1 - share undoes. The
    parts of a difference in micro recall are then exactly each unit's difference in hits.
    """
    influences = -np.nan_to_num(difference.changes) * (1 - difference.shares)
    contributions: Array = influences + difference.shares * (difference.value - influences.sum())
    return contributions
