"""The draws of the bootstrap and the jackknife, and sums of sparse rows under each draw."""

from collections.abc import Iterator
from functools import cached_property, partial
from weakref import WeakKeyDictionary

import numpy as np

from ..core.arrays import Array
from ..core.counts import Summing, plain_sum
from ..errors import InputError
from ..scoring.reference import Reference
from ..scoring.rules import Rules

VALUES_AT_ONCE = 2**23
ARRAYS_PER_COLUMN = 16  # about how many are alive while the measures of one batch are computed
_DRAWN: "WeakKeyDictionary[Reference, dict[tuple[int, int], Bootstrap]]" = WeakKeyDictionary()


def units_of(reference: Reference) -> Array:
    """Each clip's unit of resampling: its group, or else itself."""
    if reference.groups is None:
        unit = np.arange(len(reference.clips))
    else:
        unit = np.unique(np.array(reference.groups, dtype=object), return_inverse=True)[1]
    if unit.max() < 1:
        raise InputError("Intervals need at least two clips, or two groups if clips have groups.")
    return unit


class Bootstrap:
    """`count` resamples of the units, with replacement. One seed gives all systems the same."""

    def __init__(self, reference: Reference, count: int, seed: int) -> None:
        self.unit, self._count, self._seed = units_of(reference), count, seed
        self.units = int(self.unit.max()) + 1

    def __len__(self) -> int:
        return self._count

    def __iter__(self) -> Iterator[Array]:
        """Each resample's weight of every clip."""
        return (weights for batch in self.batches(1) for weights in batch.T)

    def batches(self, width: int) -> Iterator[Array]:
        """Clips x resamples, of as many as fit in memory when each has `width` sums."""
        size = _batch_size(width, len(self.unit))
        if self._count * len(self.unit) > VALUES_AT_ONCE:
            return self._drawn(size)
        return (self._kept[:, first : first + size] for first in range(0, self._count, size))

    def summings(self, width: int) -> Iterator[Summing]:
        return (partial(weighted, weights) for weights in self.batches(width))

    def sums(self, clip: Array, column: Array, amount: Array, width: int) -> Iterator[Array]:
        """Resamples x columns, in batches."""
        from scipy.sparse import csr_array

        by_clip = csr_array((amount, (column, clip)), (width, len(self.unit)), float)
        return ((by_clip @ weights).T for weights in self.batches(width))

    def _drawn(self, size: int) -> Iterator[Array]:
        generator = np.random.default_rng(self._seed)
        for first in range(0, self._count, size):
            chosen = generator.integers(
                self.units, size=(min(size, self._count - first), self.units)
            )
            counts = np.array([np.bincount(own, minlength=self.units) for own in chosen])
            yield counts.T[self.unit].astype(np.float64, order="C")

    @cached_property
    def _kept(self) -> Array:
        return next(self._drawn(self._count))


def weighted(weights: Array, clip: Array, column: Array, amount: Array, width: int) -> Array:
    """The `Summing` under weights of clips x resamples."""
    from scipy.sparse import csr_array

    sums: Array = csr_array((amount, (column, clip)), (width, len(weights)), float) @ weights
    return sums.T


class Jackknife:
    """Each unit left out in turn: the total less its own rows, with no matrix of weights."""

    def __init__(self, reference: Reference) -> None:
        self.unit = units_of(reference)
        self.units = int(self.unit.max()) + 1

    def __len__(self) -> int:
        return self.units

    def summings(self, width: int) -> Iterator[Summing]:
        return (partial(self._without, turns) for turns in self._turns(width))

    def sums(self, clip: Array, column: Array, amount: Array, width: int) -> Iterator[Array]:
        """Turns x columns, in batches."""
        from scipy.sparse import csr_array

        total = plain_sum(clip, column, amount, width)
        by_unit = csr_array((amount, (self.unit[clip], column)), (self.units, width), float)
        return (total - by_unit[turns].toarray() for turns in self._turns(width))

    def _turns(self, width: int) -> Iterator[slice]:
        size = _batch_size(width, 1)
        return (slice(first, min(first + size, self.units)) for first in range(0, self.units, size))

    def _without(
        self, turns: slice, clip: Array, column: Array, amount: Array, width: int
    ) -> Array:
        turn, count = self.unit[clip] - turns.start, turns.stop - turns.start
        own = (turn >= 0) & (turn < count)
        left_out = np.bincount(turn[own] * width + column[own], amount[own], count * width)
        sums: Array = plain_sum(clip, column, amount, width) - left_out.reshape(count, width)
        return sums


def _batch_size(width: int, clips: int) -> int:
    return max(1, VALUES_AT_ONCE // max(ARRAYS_PER_COLUMN * width, clips))


Draws = Bootstrap | Jackknife


def draws_of(reference: Reference, rules: Rules) -> Draws | None:
    """The systems of one leaderboard share their reference, and so draw only once."""
    if rules.jackknife:
        return Jackknife(reference)
    if not rules.bootstrap:
        return None
    drawn = _DRAWN.setdefault(reference, {})
    if (key := (rules.bootstrap, rules.seed)) not in drawn:
        drawn[key] = Bootstrap(reference, *key)
    return drawn[key]
