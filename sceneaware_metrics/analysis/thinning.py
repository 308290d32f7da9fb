"""A sweep cut down to a few operating points, so that a resample costs the same at any size."""

from collections.abc import Callable, Iterator

import numpy as np

from ..core.arrays import Array
from ..core.counts import plain_sum
from ..criteria.sweeps import Running, SortedSweep
from .resampling import Draws, Jackknife

MOST_POINTS = 128
POINTS_OF_ALL_TURNS = 2**19


def corners(sweep: SortedSweep) -> Array:
    """The operating points that may be the best under some weights, and point 0.

    Any other has a neighbour that is at least as good in every clip.
    """
    better, worse = np.zeros((2, sweep.hits.size + 1), bool)
    for changes, sign in (sweep.hits, 1), (sweep.false_alarms, -1), (sweep.cross_triggers, -1):
        better[changes.point[sign * changes.amount > 0]] = True
        worse[changes.point[sign * changes.amount < 0]] = True
    better[0] = worse[1] = worse[-1] = True
    return (better[:-1] & worse[1:]).nonzero()[0]


def thinned(points: Array, importance: Array, draws: Draws) -> Array:
    """All the points if they are few; else the first, and others evenly by their importance."""
    most = MOST_POINTS
    if isinstance(draws, Jackknife):  # its bias magnifies small errors, so it keeps what it can
        most = max(most, POINTS_OF_ALL_TURNS // len(draws))
    if len(points) <= most:
        return points
    reached = np.append(0, importance[1:].cumsum())
    return points[np.unique(reached.searchsorted(np.linspace(0, reached[-1], most)))]


class Columns:
    """Sparse rows in blocks of columns, which are summed together under each draw."""

    def __init__(self) -> None:
        self._blocks: list[tuple[Array, Array, Array]] = []
        self._width = 0

    def add(self, clip: Array, column: Array, amount: Array, width: int) -> slice:
        """Where the sums of these rows will lie. Rows past the `width` are dropped."""
        block, inside = slice(self._width, self._width + width), column < width
        self._blocks.append((clip[inside], column[inside] + block.start, amount[inside]))
        self._width = block.stop
        return block

    def add_changes(self, changes: Running, points: Array, factor: Array | float = 1.0) -> slice:
        """Columns whose running sum is the count at each of the `points`."""
        column = places(points, changes)
        return self.add(changes.clip, column, changes.amount * factor, len(points))

    def sums(self, draws: Draws) -> Iterator[Array]:
        """Draws x columns, in batches."""
        return draws.sums(*self._rows(), self._width)

    def resampled(
        self, draws: Draws, values_of: Callable[[Array], Array], exact: Array | float
    ) -> Array:
        """Values with the draws on the last axis, moved by what thinning does to the plain ones."""
        plain = values_of(plain_sum(*self._rows(), self._width)[None])
        values = np.concatenate([values_of(sums) for sums in self.sums(draws)], axis=-1)
        moved: Array = values + (np.expand_dims(exact, -1) - plain)
        return moved

    def _rows(self) -> tuple[Array, Array, Array]:
        clip, column, amount = map(np.concatenate, zip(*self._blocks, strict=True))
        self._blocks = [(clip, column, amount)]
        return clip, column, amount


def places(points: Array, changes: Running) -> Array:
    """For each change, the first of the `points` at which it has happened."""
    return points.searchsorted(np.arange(changes.size))[changes.point]
