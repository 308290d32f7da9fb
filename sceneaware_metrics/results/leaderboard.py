"""Several results side by side: one ranking per preset, and the total of a challenge's parts."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from ..analysis.causes import CAUSES
from ..analysis.estimates import Estimate, average_runs, weighted_sum
from ..analysis.ranks import (
    Standing,
    compare_all_pairs,
    compute_standings,
    rank_values,
    subtract_pairs,
)
from ..core.measures import lower_is_better
from ..errors import InputError, SettingError, listed, option, quoted
from ..scoring.rules import Rules
from .export import (
    CSV_FORMATS,
    DIFFERENCE_COLUMNS,
    RANK_COLUMNS,
    RANKING_COLUMNS,
    leaderboard_to_dict,
    mark_if_modified,
    render_sections,
    stream_json,
    tabulate_leaderboard,
    to_csv,
)
from .markup import to_html
from .ranking_tables import describe_failures, describe_leaderboard
from .result import Result
from .summary import advise_on_hm, list_breakdown_columns
from .titles import COMPANION_MEASURES

COMBINED = "combined"


class Failure(NamedTuple):
    """A system that could not be scored. `preset` is None if it failed under every preset."""

    system: str
    preset: str | None
    message: str


class Leaderboard:
    """One ranking per preset, as `compare` returns it. Results whose rules differ are refused.

    Args:
        results: Results that were scored separately, each with its own `name=`.
        failures: The systems that could not be scored.
        weights: Each preset's weight in a total, which is then ranked as "combined".

    >>> ref = [(0, 2, "dog")]
    >>> results = [sam.evaluate(ref, [(0, end, "dog")], name=f"to {end}") for end in (1, 2)]
    >>> sam.Leaderboard(results).ranking["system"].tolist()
    ['to 2', 'to 1']
    """

    def __init__(
        self,
        results: Iterable[Result],
        failures: Iterable[Failure] = (),
        weights: Mapping[str, float] | None = None,
    ) -> None:
        self.results, self.failures = list(results), list(failures)
        self.by_preset: dict[str | None, list[Result]] = {}
        for result in self.results:
            self.by_preset.setdefault(result.preset.name, []).append(result)
        self.rankings = [*map(_rank_results, self.by_preset.values())]
        if weights and len(self.rankings) == len(weights):
            self.rankings.append(_rank_totals(self.rankings, weights))

    @cached_property
    def ranking(self) -> pd.DataFrame:
        """A row per preset and system, best first."""
        if tables := [ranking.table for ranking in self.rankings if len(ranking.table)]:
            return pd.concat(tables, ignore_index=True)
        return pd.DataFrame(columns=RANKING_COLUMNS)

    @property
    def systems(self) -> list[str]:
        """The names of all systems, including those that failed."""
        entries: list[Result | Failure] = [*self.results, *self.failures]
        return list(dict.fromkeys(entry.system for entry in entries))

    @property
    def run_counts(self) -> dict[str, int]:
        """The number of runs of each ranked system, in the order of any total or else as given."""
        counts = {
            system: len(runs) for ranking in self.rankings for system, runs in ranking.runs.items()
        }
        totals = [name for ranking in self.rankings if ranking.weights for name in ranking.systems]
        return {name: counts[name] for name in (*totals, *self.systems) if name in counts}

    @property
    def is_single(self) -> bool:
        """Whether there is only one run of one system, and so nothing to rank."""
        return len(self.systems) == 1 and not any(result.run for result in self.results)

    def differences(self, against: str) -> pd.DataFrame:
        """Compare every other system with the system `against`, overall and class by class.

        Returns:
            For each preset and system, a row for the ranking value, whose `class` is None, and a
            row for each class's value of the same measure. `difference` is `system` minus
            `against`. With `bootstrap` or `jackknife`, `low` and `high` are its 95 % interval.
            With `bootstrap`, `p_value` is corrected for all pairs of systems in the first row, and
            for the number of classes in the others.

        >>> ref = [(0, 2, "cat"), (0, 2, "dog")]
        >>> board = sam.compare(ref, {"old": ref[:1], "new": ref[1:]})
        >>> board.differences("old")[["system", "class", "difference"]]
          system class  difference
        0    new  None         0.0
        1    new   cat        -1.0
        2    new   dog         1.0
        """
        tables = [
            ranking.subtract(system, against)
            for ranking in self.select_rankings(against)
            for system in ranking.systems
            if system != against
        ]
        if not tables:
            return pd.DataFrame(columns=DIFFERENCE_COLUMNS)
        return pd.concat(tables, ignore_index=True)

    def select_rankings(self, system: str) -> list[Ranking]:
        """Select the rankings that have this system. Refuse a name that none of them has."""
        if rankings := [ranking for ranking in self.rankings if system in ranking.estimates]:
            return rankings
        reasons = [f" {failure.message}" for failure in self.failures if failure.system == system]
        raise SettingError(
            f"{option('against', system)} needs one of the ranked systems: "
            f"{listed(self.run_counts, 20)}.{''.join(reasons[:1])}"
        )

    def to_dict(self, against: str | None = None) -> dict[str, Any]:
        """Return the content of the command's JSON, with any `differences` from `against`."""
        return leaderboard_to_dict(self, against)

    def render(
        self, format: str = "text", bold: Callable[[str], str] = str, against: str | None = None
    ) -> str:
        """Return the command's output in one of its formats.

        They are "text", "json", "csv", "long-csv", "markdown", "latex" or "html".

        "html" is a page to publish: it has the ranking alone, and nothing about the reference. Only
        "text" and "json" say why a system failed, because that can reveal paths and clip names.

        `against` adds the `differences` from that system. A CSV file has room for one table, so
        there they take the place of the ranking.
        """
        if format == "json":
            return "".join(self.stream_json(against))
        if format in CSV_FORMATS:
            if against is not None:
                return to_csv(self.differences(against))
            return to_csv(tabulate_leaderboard(self, format))
        sections = describe_leaderboard(self, against, only_ranks=format == "html")
        sections += describe_failures(self.failures, with_reasons=format == "text")
        if format == "text":
            sections += advise_on_hm(self.results)
        return render_sections(sections, format, bold)

    def stream_json(self, against: str | None = None) -> Iterator[str]:
        """Yield the command's JSON piece by piece, which takes far less memory than `render`."""
        return stream_json(leaderboard_to_dict(self, against, is_streamed=True))

    __repr__ = render

    def _repr_html_(self) -> str:
        return to_html(describe_leaderboard(self) + describe_failures(self.failures, True))


@dataclass(eq=False)
class Ranking:
    """The systems of one preset in order, or the total of a challenge's parts."""

    name: str | None
    rank_by: str
    lower_is_better: bool
    table: pd.DataFrame
    """A row per system, best first. F, HM and IoU are averaged like the ranking value, or micro."""
    runs: dict[str, list[Result]]
    """Each system's results, one per run. This is empty in the total of a challenge."""
    estimates: dict[str, list[Estimate]]
    """Each system's ranking value with its uncertainty, one per run."""
    weights: Mapping[str, float] | None = None
    """In a total, the weight of each part."""

    def __post_init__(self) -> None:
        table = self.table.assign(preset=self.name, rank_by=self.rank_by)
        table = table.reindex(columns=RANKING_COLUMNS)
        self.table = table.astype({name: int for name in RANK_COLUMNS if table[name].notna().all()})

    @property
    def systems(self) -> list[str]:
        """The names of the systems, best first."""
        return self.table["system"].tolist()

    @property
    def first(self) -> Result:
        """The first result, from which to read what all results share."""
        return next(iter(self.runs.values()))[0]

    @property
    def rules(self) -> Rules:
        return self.first.rules

    @property
    def label(self) -> str:
        """The name of the preset, or the criterion if there is no preset."""
        return self.name or str(self.rules.criterion)

    @property
    def measure(self) -> str:
        """The measure of each class that corresponds to the ranking value."""
        return self.rank_by.rpartition(".")[2]

    def break_down(self, column: str) -> pd.DataFrame:
        """Build a row for each value of a column and each system. Runs give their mean."""
        measures = list_breakdown_columns(self.rules, with_iou=True)
        tables = [
            run.by(column)[measures].assign(system=system).set_index("system", append=True)
            for system in self.systems
            for run in self.runs[system]
        ]
        means = pd.concat(tables).groupby(level=[0, 1], sort=False).mean()
        return means.reindex(means.index.unique(0), level=0)

    def subtract(self, system: str, against: str) -> pd.DataFrame:
        """Compute the rows of `Leaderboard.differences` for one system."""
        rows = subtract_pairs([[average_runs(self.estimates[name]) for name in (system, against)]])
        rows[0, -1] = self._p_values[system][against]
        labels = sorted(self.first.reference.classes) if self.runs else []
        by_class = subtract_pairs(
            [self._estimate_class(name, label) for name in (system, against)] for label in labels
        )
        table = pd.DataFrame(np.vstack([rows, by_class]), columns=DIFFERENCE_COLUMNS[4:])
        table["class"] = pd.Series([None, *labels], dtype=object)
        table = table.assign(preset=self.name, system=system, against=against)[DIFFERENCE_COLUMNS]
        return mark_if_modified(table, self.rules) if self.runs else table

    def _estimate_class(self, system: str, label: str) -> Estimate:
        name = f"class.{label}.{self.measure}"
        return average_runs([run.uncertainty.estimate(name) for run in self.runs[system]])

    @cached_property
    def _p_values(self) -> pd.DataFrame:
        """The p-values of all pairs of systems, as the table has them for the leader."""
        names = sorted(self.estimates)
        means = [average_runs(self.estimates[name]) for name in names]
        return pd.DataFrame(compare_all_pairs(means), names, names)

    def average_classes(self) -> pd.DataFrame:
        """Compute the `measure` of each class (rows) and system (columns), as a mean over runs."""
        labels = self.first.reference.classes
        means = {
            system: np.mean(
                [run.evaluation.by_class(self.measure)[: len(labels)] for run in runs], 0
            )
            for system, runs in self.runs.items()
        }
        return pd.DataFrame(means, labels)[self.systems].sort_index()

    def average_runs(self, name: str) -> pd.DataFrame:
        """Compute the `mean` and `std` of a value over each system's runs, best system first."""
        return _average_runs(self.runs, name).loc[self.systems]

    def average_gains(self, column: str = "gain") -> pd.DataFrame:
        """Compute the mean gain of each cause (columns) over the runs of each system (rows)."""
        unknown = pd.Series(np.nan, CAUSES)
        gains = [
            np.mean(
                [(run.causes[column] if run.has_causes else unknown)[[*CAUSES]] for run in runs], 0
            )
            for runs in self.runs.values()
        ]
        return pd.DataFrame(gains, [*self.runs], CAUSES).loc[self.systems]


def _rank_results(results: Sequence[Result]) -> Ranking:
    """Rank the results of one preset. Refuse those that cannot be compared."""
    runs: dict[str, list[Result]] = {}
    for result in results:
        _check_comparable(results[0], result)
        earlier = runs.setdefault(result.system, [])
        if any(None in (other.run, result.run) or other.run == result.run for other in earlier):
            raise InputError(f"Two results are called {quoted(result.system)}. Give each a name=.")
        earlier.append(result)
    rules = results[0].rules
    is_lower_better = lower_is_better(rules.rank_by)
    estimates = {system: _get_estimates(system_runs) for system, system_runs in runs.items()}
    table = _tabulate_standings(estimates, is_lower_better)
    for name in COMPANION_MEASURES:
        means = _average_runs(runs, f"{rules.companion_average}.{name}")["mean"]
        table[name] = table["system"].map(means)
    for column, name in ("f_rank", "f_score"), ("hm_rank", "hm"):
        table[column] = rank_values(table[name].to_numpy())
    return Ranking(rules.preset.name, rules.rank_by, is_lower_better, table, runs, estimates)


def _rank_totals(parts: Sequence[Ranking], weights: Mapping[str, float]) -> Ranking:
    """Rank the weighted sums of the parts' values, run by run. A system must be in all parts."""
    names = [str(part.name) for part in parts]
    if set(names) != set(weights):
        raise SettingError(f"weights= must name the presets {listed(names)}.")
    for system in parts[0].runs:
        if len({len(part.runs[system]) for part in parts if system in part.runs}) > 1:
            raise InputError(
                f"A total adds run to run, so {quoted(system)} needs the same number of runs in "
                "every part."
            )
    factors = [weights[name] for name in names]
    totals = {
        system: [
            weighted_sum(run, factors)
            for run in zip(*(_get_estimates(part.runs[system]) for part in parts), strict=True)
        ]
        for system in parts[0].runs
        if all(system in part.runs for part in parts)
    }
    is_lower_better = parts[0].lower_is_better
    table = _tabulate_standings(totals, is_lower_better)
    return Ranking(COMBINED, COMBINED, is_lower_better, table, {}, totals, weights)


def _get_estimates(runs: list[Result]) -> list[Estimate]:
    return [run.uncertainty.estimate(run.rules.rank_by) for run in runs]


def _tabulate_standings(systems: dict[str, list[Estimate]], is_lower_better: bool) -> pd.DataFrame:
    """Build the table of values, ranks, intervals and p-values. Ties are in order of name."""
    names = sorted(systems)
    estimates = [systems[name] for name in names]
    rows = compute_standings(estimates, is_lower_better) if names else []
    table = pd.DataFrame(rows, columns=list(Standing._fields))
    table = table.assign(system=names, runs=[*map(len, estimates)])
    return table.sort_values("rank", kind="stable", ignore_index=True)


def _average_runs(systems: Mapping[str, list[Result]], name: str) -> pd.DataFrame:
    values = ([run[name] for run in runs] for runs in systems.values())
    rows = [(np.mean(row), np.std(row, ddof=1) if len(row) > 1 else np.nan) for row in values]
    return pd.DataFrame(rows, [*systems], ["mean", "std"])


def _check_comparable(first: Result, other: Result) -> None:
    """Refuse two results that were scored under different rules or on different data."""
    signatures = first.evaluation.signature, other.evaluation.signature
    pair = f"{quoted(first.run or first.system)} and {quoted(other.run or other.system)}"
    differing = signatures[0].differences(signatures[1])
    if differing == ["extent"]:
        raise InputError(
            f"The scores of {pair} end at different times, which changes their AUROC and average "
            f"precision. Give the clips' durations with {option('clips')}."
        )
    if differing:
        differences = [
            f"{name}: {' against '.join(side.rules.get(name, 'none') for side in signatures)}"
            for name in differing
        ]
        raise InputError(
            f"{pair} were scored differently ({listed(differences)}) and cannot be compared. "
            "Score them in one `compare` call."
        )
    if other.uncertainty.names and other.reference.clips != first.reference.clips:
        raise InputError(
            f"{pair} add different silent clips to the reference, so they cannot be compared "
            f"clip by clip. List all clips in {option('clips')}."
        )
