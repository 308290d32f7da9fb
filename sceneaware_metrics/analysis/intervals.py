"""The estimates of all values of one evaluation, and notices on those that may be unreliable."""

from collections.abc import Iterator
from functools import cached_property
from typing import Any

import numpy as np

from ..core.arrays import Array
from ..core.counts import FALSE_ALARM, MISS
from ..core.measures import AREAS, AVERAGES, PSDS_VALUES, RATES, is_threshold_free
from ..errors import listed, option
from ..scoring.evaluation import Evaluation
from .estimates import Estimate, Method, Moments, count_effective_units
from .jackknife import LeftOut, Units, leave_out_by_class, leave_out_by_scene
from .jackknife_curves import leave_out_areas, leave_out_psds

UNBOUNDED = ("error_rate", "insertion_rate", "fp_per_hour")
FEW_UNITS = 20


class Uncertainty:
    """Estimates by name: "micro.hm", "psds", "class.dog.f_score" or "scene.home.recall".

    Nothing is computed before it is asked for.
    """

    def __init__(self, evaluation: Evaluation) -> None:
        self._evaluation, rules = evaluation, evaluation.rules
        self._is_wanted = bool(rules.bootstrap or rules.jackknife)
        self.method = None
        """None if there are no intervals."""
        if self._is_wanted and len(self._units) > 1:
            self.method = Method(rules.bootstrap, rules.seed)

    @cached_property
    def names(self) -> list[str]:
        """The overall values that have an interval without being asked for."""
        if self.method is None:
            return []
        rank_by = self._evaluation.rules.rank_by
        averages = [name for name in AVERAGES if name != "scene_harmonic" or name in rank_by]
        names = [f"{average}.{rate}" for average in averages for rate in RATES]
        names = [*dict.fromkeys([*names, *PSDS_VALUES, rank_by])]
        return [name for name in names if not np.isnan(self._evaluation.value(name))]

    @property
    def notices(self) -> list[str]:
        """Why the intervals are missing, or may hold the true value too rarely."""
        return [*self._check_units(), *self._check_method()] if self._is_wanted else []

    def precompute(self) -> None:
        """Compute all that needs the system's scores, so that those can be freed."""
        if self.method is not None:
            _ = self._areas, self._psds

    def __getstate__(self) -> dict[str, Any]:
        """Pickle with all that needs the scores, because the evaluation is pickled without them."""
        self.precompute()
        return vars(self)

    def estimate(self, name: str) -> Estimate:
        """Return a value with its changes. Raise KeyError if there is no such name."""
        level, _, rest = name.partition(".")
        if level in ("class", "scene"):
            label, _, measure = rest.rpartition(".")
            if label not in (labels := self.list_labels(level)):
                raise KeyError(name)
            evaluation, column = self._evaluation, labels.index(label)
            is_class = level == "class"
            values = (
                evaluation.by_class(measure) if is_class else evaluation.totals.by_scene[measure]
            )
            if self.method is None:
                return Estimate(float(values[column]))
            return self._estimate_column(level, measure, column)
        if name == "f_without_severe" and self.method:
            return self._estimate_column("micro", name, 0)

        value = self._evaluation.value(name)
        if self.method is None or np.isnan(value):
            return Estimate(value)
        measure = rest or name
        left_out = self._leave_out(level, measure)
        if name in PSDS_VALUES:
            changes = self._psds[name][0]
        elif level == "scene_harmonic":
            changes = left_out.average_harmonically()
        else:
            if level == "macro" and measure in RATES:  # which skips classes without any count
                left_out = left_out.restrict_to(self._classes["f_score"])
            changes = left_out.average()
        error_weights = _compute_error_weights(left_out)[~np.isnan(left_out.values)]
        sizes = np.bincount(left_out.sizes.unit, left_out.sizes.amount, len(changes))
        return self._assemble(
            measure, value, changes, sizes, error_weights.max() / len(error_weights)
        )

    def compute_intervals(self, level: str, measure: str) -> Array:
        """Return the values, lower ends and upper ends for all classes or all scenes at once."""
        assert self.method is not None
        left_out = self._leave_out(level, measure)
        count, change_sum, square_sum = left_out.sum_powers()
        sizes = left_out.sizes
        moments = Moments(
            left_out.values,
            count,
            change_sum,
            square_sum,
            count_effective_units(sizes.sum_columns(), sizes.fill(sizes.amount**2).sum_columns()),
            sizes.fill(sizes.amount > 0).sum_columns(),
            _find_upper_limit(measure),
            _compute_error_weights(left_out),
        )
        return np.vstack([left_out.values, moments.compute_interval(self.method)])

    def list_labels(self, level: str) -> list[str]:
        """List the names of the classes if `level` is "class", and else those of the scenes."""
        return self._evaluation.classes if level == "class" else self._evaluation.reference.scenes

    def _estimate_column(self, level: str, measure: str, column: int) -> Estimate:
        left_out = self._leave_out(level, measure)
        cells = left_out.sizes
        sizes = cells.write_column(column % cells.columns, np.zeros(len(self._units)))
        value, error_weight = float(left_out.values[column]), 1 / (sizes.sum() or np.nan)
        return self._assemble(measure, value, left_out.select(column), sizes, error_weight)

    def _assemble(
        self, measure: str, value: float, changes: Array, sizes: Array, error_weight: float
    ) -> Estimate:
        shares, upper_limit = sizes / (sizes.sum() or 1), _find_upper_limit(measure)
        return Estimate(
            value, self.method, self._units.names, changes, shares, upper_limit, error_weight
        )

    def _leave_out(self, level: str, measure: str) -> LeftOut:
        if level == "micro":
            return self._micro[measure]
        if level in ("scene", "scene_macro", "scene_harmonic"):
            return self._scenes[measure]
        if measure in PSDS_VALUES:
            return self._psds[measure][1]
        return self._areas[measure] if measure in AREAS else self._classes[measure]

    @cached_property
    def _units(self) -> Units:
        return Units(self._evaluation.reference)

    @cached_property
    def _micro(self) -> dict[str, LeftOut]:
        totals = self._evaluation.totals
        return leave_out_by_scene(totals, self._units, 0 * totals.scene)

    @cached_property
    def _scenes(self) -> dict[str, LeftOut]:
        totals = self._evaluation.totals
        return leave_out_by_scene(totals, self._units, totals.scene)

    @cached_property
    def _classes(self) -> dict[str, LeftOut]:
        return leave_out_by_class(self._evaluation.totals, self._units)

    @cached_property
    def _areas(self) -> dict[str, LeftOut]:
        return leave_out_areas(self._evaluation, self._units) if self._evaluation.areas else {}

    @cached_property
    def _psds(self) -> dict[str, tuple[Array, LeftOut]]:
        return leave_out_psds(self._evaluation, self._units)

    def _check_units(self) -> Iterator[str]:
        units, counts = self._units, self._evaluation.counts
        if len(units) < 2:
            yield f"There are no intervals, because they need at least two {units.noun}s."
        elif len(units) < FEW_UNITS:
            yield f"With only {len(units)} {units.noun}s, the intervals are rough guides."
        elif counts is not None and not is_threshold_free(self._evaluation.rules.rank_by):
            for outcome, errors in (FALSE_ALARM, "false positives"), (MISS, "misses"):
                amount = counts.amount * (counts.outcome == outcome)
                sizes = np.bincount(units.index[counts.where.clip], amount)
                effective = count_effective_units(sizes.sum(), sizes @ sizes)
                # Errors that are merely rare have few effective units too, but those do no harm.
                if effective < min(FEW_UNITS, np.count_nonzero(sizes) / 2):
                    yield (
                        f"A few {units.noun}s hold most of the {errors}: the effective number of "
                        f"{units.noun}s is {effective:.1f}. Other data may have larger bursts of "
                        "errors, so the intervals may miss more often than 1 time in 20."
                    )
                    return

    def _check_method(self) -> Iterator[str]:
        rules = self._evaluation.rules
        if rules.threshold_rule and self.method and not is_threshold_free(rules.rank_by):
            yield (
                "The intervals hold the selected thresholds fixed. Other data would select others, "
                "so they are too narrow for values that the thresholds do not maximise."
            )
        if not rules.jackknife:
            return
        watched = [name for name in self.names if name in ("macro.f_score", rules.rank_by)]
        moments = {name: self.estimate(name).moments for name in watched}
        if moved := [n for n, s in moments.items() if s.change_sum**2 > s.variance / 4 + 1e-18]:
            yield (
                f"DCASE's bias correction moves the intervals of {listed(moved)} by more than half "
                f"a standard error. Those of {option('bootstrap', 1000)} stay around the value."
            )


def _find_upper_limit(measure: str) -> float:
    return np.inf if measure in UNBOUNDED else 1.0


def _compute_error_weights(left_out: LeftOut) -> Array:
    """Return how much one more error adds to a rate of each column."""
    sizes = left_out.sizes.sum_columns() + np.zeros(len(left_out.values))
    error_weights: Array = 1 / np.where(sizes > 0, sizes, np.nan)
    return error_weights
