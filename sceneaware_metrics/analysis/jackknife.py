"""How the measures of counts change when one unit is left out.

A unit is a clip, or a group of clips. All intervals and p-values are computed from these changes.
Most classes are absent from most units, so the changes are stored sparsely, and the work grows
with the number of counted rows and not with units x classes.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from ..core.arrays import Array
from ..core.counts import Totals
from ..core.events import HOUR
from ..core.measures import NEGATIVE_RATES, RATES, Sums, mean_of_defined, measure
from ..scoring.reference import Reference


class Units:
    """The independent parts of a test set: its groups, or else its clips."""

    def __init__(self, reference: Reference) -> None:
        self.noun = "clip" if reference.groups is None else "group"
        names = np.array(reference.groups or reference.clips, dtype=object)
        self.names, self.index = np.unique(names, return_inverse=True)
        """The sorted names, and the index of each clip's unit among them."""

    def __len__(self) -> int:
        return len(self.names)

    def sum(self, per_clip: Array | None) -> Array:
        """Add a quantity over the clips of each unit. It is NaN if it is not known."""
        return np.full(len(self), np.nan) if per_clip is None else np.bincount(self.index, per_clip)


class Cells(NamedTuple):
    """A sparse table of units x columns, sorted by column. Columns are classes or scenes."""

    unit: Array
    column: Array
    amount: Array
    columns: int

    @staticmethod
    def gather(unit: Array, column: Array, columns: int) -> tuple[Cells, Array]:
        """Count the rows in each distinct cell. Also return the index of each row's cell."""
        units = unit.max(initial=0) + 1
        keys, cell = np.unique(column * units + unit, return_inverse=True)
        return Cells(keys % units, keys // units, np.bincount(cell), columns), cell

    def write_column(self, column: int, per_unit: Array) -> Array:
        """Write the cells of one column into an array over the units, and return that array."""
        rows = slice(*self.column.searchsorted([column, column + 1]))
        per_unit[self.unit[rows]] = self.amount[rows]
        return per_unit

    def fill(self, amount: Any) -> Cells:
        """Return the same cells with other amounts."""
        return self._replace(amount=amount)

    def sum_columns(self) -> Array:
        """Return the sum of each column."""
        return np.bincount(self.column, self.amount, self.columns)


@dataclass(frozen=True)
class LeftOut:
    """One measure of several columns (classes or scenes), and its change without each unit.

    The listed `cells` hold the changes from units that have counts in a column. Any other unit only
    takes away time, and its change is `background[length_group[unit], column] * time_ratio[unit]`.
    A change is NaN where the measure is undefined without that unit.
    """

    values: Array
    sizes: Cells
    """The amount of reference, or of time, that the measure is a fraction of. If this table has a
    single column, that applies to all."""
    cells: Cells
    background: Array
    length_group: Array
    time_ratio: Array

    @classmethod
    def from_dense(cls, values: Array, sizes: Cells, changes: Array) -> LeftOut:
        """Wrap a full table of units x columns."""
        none, units = np.empty(0, np.int64), len(changes)
        cells = Cells(none, none, np.empty(0), len(values))
        return cls(values, sizes, cells, changes, np.arange(units), np.ones(units))

    def select(self, column: int) -> Array:
        """Return the change of one column without each unit."""
        return self.cells.write_column(
            column, self.background[self.length_group, column] * self.time_ratio
        )

    def sum_powers(self) -> Iterator[Array]:
        """Yield each column's number of defined changes, their sum, and their sum of squares."""
        for power in range(3):
            background = np.bincount(self.length_group, self.time_ratio**power) @ _power_or_zero(
                self.background, power
            )
            correction = _power_or_zero(self.cells.amount, power) - _power_or_zero(
                self._replaced, power
            )
            yield background + self.cells.fill(correction).sum_columns()

    def average(self) -> Array:
        """Return the change without each unit of the mean over the columns that are defined."""
        unit, column, change, _ = self.cells
        deviations = self.values - mean_of_defined(self.values)
        total = _power_or_zero(deviations + 0 * self.background, 1).sum(1)[self.length_group]
        total += _power_or_zero(self.background, 1).sum(1)[self.length_group] * self.time_ratio
        count = _power_or_zero(self.background, 0).sum(1)[self.length_group]
        for sign, listed in (1, change), (-1, self._replaced):
            total += sign * np.bincount(
                unit, _power_or_zero(deviations[column] + listed, 1), len(total)
            )
            count += sign * np.bincount(unit, ~np.isnan(listed), len(total))
        changes: Array = total / np.where(count > 0, count, np.nan)
        return changes

    def average_harmonically(self) -> Array:
        """Return the change without each unit of the harmonic mean over the columns."""
        changes = np.transpose([*map(self.select, range(len(self.values)))])
        with np.errstate(divide="ignore"):
            means: Array = 1 / mean_of_defined(1 / (self.values + changes))
            return means - float(1 / mean_of_defined(1 / self.values))

    def restrict_to(self, other: LeftOut) -> LeftOut:
        """Make the measure undefined wherever another measure of the same cells is undefined."""
        # Here and elsewhere, 0 * x is 0 where x is defined, and NaN where it is not.
        return replace(
            self,
            values=self.values + 0 * other.values,
            background=self.background + 0 * other.values,
            cells=self.cells.fill(self.cells.amount + 0 * other.cells.amount),
        )

    @property
    def _replaced(self) -> Array:
        """The background changes that the listed cells replace."""
        unit = self.cells.unit
        changes: Array = (
            self.background[self.length_group[unit], self.cells.column] * self.time_ratio[unit]
        )
        return changes


def leave_out_by_scene(totals: Totals, units: Units, scene: Array) -> dict[str, LeftOut]:
    """Leave out each unit from the rates of each scene. One scene for all clips gives micro."""
    cells, cell = Cells.gather(units.index, scene, int(scene.max()) + 1)
    part = _broadcast(replace(totals, scene=cell, scenes=len(cells.unit)).scene_sums)
    whole = Sums(*(cells.fill(count).sum_columns() for count in part))
    times = map(cells.fill, (part.hours, part.tp + part.fn + part.negatives))
    return _subtract_cells(whole, part, units, cells, *times)


def leave_out_by_class(totals: Totals, units: Units) -> dict[str, LeftOut]:
    """Leave out each unit from the rates of each class."""
    counts, where = totals.counts, totals.counts.where
    clip_class = np.full(len(units.index), -1) if totals.clip_class is None else totals.clip_class
    follows_clip = clip_class[where.clip] >= 0
    label = np.where(follows_clip, clip_class[where.clip], where.label)
    cells, cell = Cells.gather(units.index[where.clip], label, totals.classes)
    clip_cell = np.full(len(clip_class), -1)
    clip_cell[where.clip[follows_clip]] = cell[follows_clip]

    # Each cell is counted as a class of its own. Its time is then that of all units, not of one.
    part = replace(
        totals,
        counts=replace(counts, where=replace(where, label=cell)),
        classes=len(cells.unit),
        reference_classes=len(cells.unit),
        clip_class=clip_cell,
    ).class_sums
    segments, hours = units.sum(counts.segments), units.sum(totals.durations) / HOUR
    elsewhere = segments.sum() - segments[cells.unit]
    part = part._replace(
        tn=part.tn - elsewhere, negatives=part.negatives - elsewhere, hours=hours[cells.unit]
    )
    whole = _broadcast(totals.class_sums._replace(hours=hours.sum()))
    unit = np.arange(len(units))
    times = (Cells(unit, 0 * unit, time, 1) for time in (hours, segments))
    rates = _subtract_cells(whole, part, units, cells, *times)

    # A unit without the class still has time and true negatives. Units of one length are alike.
    lengths, length_group = np.unique(segments, return_inverse=True)
    tn, negatives = whole.tn - lengths[:, None], whole.negatives - lengths[:, None]
    shorter = measure(whole._replace(tn=np.where(tn < 0, np.nan, tn), negatives=negatives))
    for name in NEGATIVE_RATES:
        rates[name] = replace(
            rates[name], background=shorter[name] - rates[name].values, length_group=length_group
        )
    remaining, per_hour = hours.sum() - hours, rates["fp_per_hour"]
    time_ratio = hours / np.where(remaining > 0, remaining, np.inf)
    return rates | {
        "fp_per_hour": replace(per_hour, background=per_hour.values[None], time_ratio=time_ratio)
    }


def _broadcast(sums: Sums) -> Sums:
    return Sums(*np.broadcast_arrays(*sums))


def _subtract_cells(
    whole: Sums, part: Sums, units: Units, cells: Cells, hours: Cells, segments: Cells
) -> dict[str, LeftOut]:
    """Take each cell's `part` from the sums of its column. All other cells change nothing."""
    counts: Any = zip(whole, part, strict=True)
    values = _measure_all(whole)
    without = _measure_all(Sums(*(total[cells.column] - count for total, count in counts)))
    references = cells.fill(part.tp + part.fn)
    sizes = {"fp_per_hour": hours, "specificity": segments, "accuracy": segments}
    length_group, time_ratio = np.zeros(len(units), np.int64), np.ones(len(units))
    return {
        name: LeftOut(
            values[name],
            sizes.get(name, references),
            cells.fill(without[name] - values[name][cells.column]),
            0 * values[name][None],
            length_group,
            time_ratio,
        )
        for name in (*RATES, "f_without_severe")
    }


def _measure_all(sums: Sums) -> dict[str, Array]:
    mild = sums._replace(fp=sums.fp - sums.fp2)
    return measure(sums) | {"f_without_severe": measure(mild)["f_score"]}


def _power_or_zero(changes: Array, power: int) -> Array:
    """Raise changes to a power, with 0 for those that are undefined."""
    return np.where(np.isnan(changes), 0.0, changes**power)
