"""The tables of a leaderboard and their notes, as sections that any text format can write."""

from __future__ import annotations

import math
from collections.abc import Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any

from ..analysis.causes import CAUSES, choose_gain_measure
from ..analysis.ranks import NOTABLE_P
from ..core.measures import PSDS_VALUES, is_threshold_free
from .markup import Cell, Section
from .summary import (
    TUNED_ON_TEST_NOTE,
    describe_postprocessing,
    describe_result,
    explain_gain,
    is_tuned_on_test,
    list_breakdown_columns,
)
from .titles import (
    COMPANION_MEASURES,
    format_column,
    format_counting_criterion,
    format_name,
    format_title,
    format_value,
    tabulate_measures,
)

if TYPE_CHECKING:
    from .leaderboard import Failure, Leaderboard, Ranking
    from .result import Result

TUNED_ON_TEST_MARK = "†"
MOST_NAMES_IN_NOTE = 6
DIFFERENCES_NOTE = (
    "The overall p is corrected for all pairs of systems, and a class's p for the number of "
    "classes. The intervals are not corrected."
)

Row = Mapping[Any, Any]
"""A row of `Ranking.table`."""


def describe_leaderboard(
    board: Leaderboard, against: str | None = None, only_ranks: bool = False
) -> list[Section]:
    """List one table of all systems and presets. A single system is also shown in full.

    `only_ranks` leaves out the counts, causes and classes, which describe the reference.
    """
    sections = []
    if len(board.rankings) > 1:
        sections += tabulate_presets(board)
    elif board.rankings and (only_ranks or not board.is_single):
        sections += tabulate_ranking(board.rankings[0])
    if only_ranks:
        return sections
    if board.is_single:
        sections += [section for result in board.results for section in describe_result(result)]
    else:
        rankings = board.rankings
        sections += [tabulate_gains(each) for each in rankings if each.runs and each.rules.diagnose]
        sections += [table for each in rankings if each.runs for table in tabulate_breakdowns(each)]
    if against is not None:
        for ranking in board.select_rankings(against):
            sections += tabulate_differences(ranking, against)
    if not board.is_single:
        sections.sort(key=lambda section: section.is_aside)
    return sections


def describe_failures(failures: Sequence[Failure], with_reasons: bool = False) -> list[Section]:
    """List the systems that could not be scored, if there are any.

    A reason can hold local paths and the names of hidden clips, so it is not for publishing.
    """
    lines = [
        system + (f" ({preset})" if preset else "") + (f": {message}" if with_reasons else "")
        for system, preset, message in failures
    ]
    return [Section("Not ranked", lines)] if lines else []


def tabulate_ranking(ranking: Ranking) -> list[Section]:
    """Build the table of one preset, best system first, followed by the signature."""
    rows, rank_by = ranking.table.to_dict("records"), ranking.rank_by
    columns = {
        "#": [format_value("tp", row["rank"]) for row in rows],
        "System": [_mark_system(system, [ranking]) for system in ranking.systems],
        **_build_runs_column(ranking.table["runs"].tolist()),
        format_title(rank_by): [_format_mean(rank_by, row) for row in rows],
    }
    for title, format_cell in _UNCERTAINTY_COLUMNS.items():
        if any(cells := [*map(format_cell, rows)]):
            columns[title] = [cell or "-" for cell in cells]
    asides = []
    if ranking.runs:
        columns |= _build_side_columns(ranking)
        asides.append(f"Signature: {ranking.first.evaluation.signature.rules_text}")

    title = _format_ranking_title(ranking)
    notes = [f"{title}: {_describe_criterion(ranking)}."] if ranking.name else []
    notes += _list_notes([ranking])
    if "Move" in columns:
        notes.append("Move: how many places a system gains when it is ranked by HM instead of F.")
    lines = [f"Ranked by {rank_by}; {'lower' if ranking.lower_is_better else 'higher'} is better."]
    return [
        Section(title, lines, [*columns], [*zip(*columns.values(), strict=True)], 2, notes),
        Section(lines=asides, is_aside=True),
    ]


def _build_side_columns(ranking: Ranking) -> Iterator[tuple[str, list[str]]]:
    """Build the columns beside the ranking value, each as its title and its cells."""
    names: Sequence[str] = [
        f"{ranking.rules.companion_average}.{name}" for name in COMPANION_MEASURES
    ]
    # Beside a value over all thresholds, F at a single threshold would mislead.
    if covers_all_thresholds := is_threshold_free(ranking.rank_by):
        names = PSDS_VALUES
    for name in names:
        means = ranking.average_runs(name)["mean"]
        if name != ranking.rank_by and means.notna().any():
            yield format_title(name), format_column(name, means.tolist())
    moves = ranking.table["f_rank"] - ranking.table["hm_rank"]
    if moves.notna().any() and not covers_all_thresholds:
        yield (
            "Move",
            ["-" if math.isnan(move) else f"{move:+.0f}" if move else "0" for move in moves],
        )


def tabulate_presets(board: Leaderboard) -> list[Section]:
    """Build a table with a row per system and a column per preset, followed by the signatures."""
    rankings, systems = board.rankings, [*board.run_counts]
    columns = [("System", [_mark_system(system, rankings) for system in systems])]
    if (
        rankings[-1].weights and not board.is_single
    ):  # without a total, each preset has its own order
        ranks = dict(zip(rankings[-1].systems, rankings[-1].table["rank"], strict=True))
        columns.insert(
            0, ("#", [format_value("tp", ranks.get(name, math.nan)) for name in systems])
        )
    names = len(columns)
    columns += _build_runs_column([*board.run_counts.values()]).items()
    notes = []
    for ranking in rankings:
        columns += _build_preset_columns(ranking, systems)
        direction = "; lower is better" if ranking.lower_is_better else ""
        notes.append(
            f"{_format_ranking_title(ranking)}: {_describe_criterion(ranking)}{direction}."
        )
    if _has_values(rankings, "p_value"):
        notes.append("Below each value are its 95 % interval, p and rank range in that column.")
    elif _has_values(rankings, "low"):
        notes.append("Below each value is its 95 % interval.")
    notes += _list_notes(rankings)
    header, cells = zip(*columns, strict=True)
    table = Section("", (), header, [*zip(*cells, strict=True)], names, notes)
    if board.is_single:
        return [table]
    signatures = [
        f"Signature of {ranking.label}: {ranking.first.evaluation.signature.rules_text}"
        for ranking in rankings
        if ranking.runs
    ]
    return [table, Section(lines=signatures, is_aside=True)]


def _build_preset_columns(ranking: Ranking, systems: list[str]) -> Iterator[tuple[str, list[str]]]:
    """Build the column of a preset's ranking value, and one of PI-PSDS if that was computed."""
    tables = {ranking.rank_by: ranking.table}
    if ranking.runs and ranking.rank_by != "pi_psds":
        table = ranking.average_runs("pi_psds").rename(columns={"mean": "value"})
        if table["value"].notna().any():
            ranks = table["value"].rank(method="min", ascending=False)
            table = table.assign(system=table.index, rank=ranks)
            tables["pi_psds"] = table.reindex(columns=ranking.table.columns)
    for name, table in tables.items():
        rows = table.to_dict("records")
        # A value that is written like the best one is marked as the best too.
        best = {format_value(name, row["value"]) for row in rows if row["rank"] == 1}
        cells: dict[str, str] = {}
        for row in rows:
            interval, p, span = (format_cell(row) for format_cell in _UNCERTAINTY_COLUMNS.values())
            below = filter(None, [interval, p and f"p {p}", span and f"rank {span}"])
            is_best = len(systems) > 1 and format_value(name, row["value"]) in best
            cells[row["system"]] = Cell(_format_mean(name, row), [*below], is_best)
        title = Cell(
            _format_ranking_title(ranking), [] if ranking.weights else [format_title(name)]
        )
        yield title, [cells.get(system, "-") for system in systems]


def tabulate_differences(ranking: Ranking, against: str) -> Iterator[Section]:
    """Build a table for each other system: how it differs from `against`, overall and by class."""
    name = ranking.rank_by
    for system in ranking.systems:
        if system == against:
            continue
        rows = ranking.subtract(system, against).assign(rank_by=name).to_dict("records")
        columns = {
            "Class": ["Overall", *(row["class"] for row in rows[1:])],
            "Difference": [
                "+" * (row["difference"] > 0) + format_value(name, row["difference"])
                for row in rows
            ],
        }
        for title, format_cell in ("95 % interval", _format_interval), ("p", _format_p_value):
            if any(cells := [*map(format_cell, rows)]):
                columns[title] = [cell or "-" for cell in cells]
        unit = ", in percentage points" if format_title(name).endswith("%") else ""
        of_classes = f" and each class's {format_name(ranking.measure)}" if ranking.runs else ""
        lines = [f"Differences in {format_name(name)}{of_classes}{unit}."]
        title = f"{system} minus {against}" + (f" ({ranking.name})" if ranking.name else "")
        notes = [DIFFERENCES_NOTE] if "p" in columns and ranking.runs else []
        yield Section(title, lines, [*columns], [*zip(*columns.values(), strict=True)], 1, notes)


def tabulate_classes_by_system(ranking: Ranking) -> Section:
    """Build a table with a row per class and a column per system, and mark the best of each row."""
    table, rows = ranking.average_classes(), []
    best = table.min(axis=1) if ranking.lower_is_better else table.max(axis=1)
    for (label, *values), top in zip(table.itertuples(), best, strict=True):
        cells = (Cell(format_value(ranking.measure, v), is_best=v == top) for v in values)
        rows.append([label, *cells])
    title = f"{format_title(ranking.measure)} by class and system"
    return Section(title, (), ["Class", *table.columns], rows)


def tabulate_breakdowns(ranking: Ranking) -> Iterator[Section]:
    """Build a table of the systems for each column of `by`. Several runs give their mean."""
    measures = list_breakdown_columns(ranking.rules)
    for column in ranking.rules.by:
        rows = ranking.break_down(column).to_dict("index")
        title = f"By {column} ({ranking.name})" if ranking.name else f"By {column}"
        table = tabulate_measures(rows, measures, title, "System")
        cells = [[*names, *numbers] for names, *numbers in table.rows]
        yield table._replace(header=[column, *table.header], rows=cells, names=2)


def tabulate_gains(ranking: Ranking) -> Section:
    """Build the table of what each cause of errors costs each system, averaged over its runs."""
    rules, measure = ranking.rules, choose_gain_measure(ranking.rules)
    gains = ranking.average_gains().itertuples()
    rows = [[system, *format_column(measure, values)] for system, *values in gains]
    title = f"Gain by cause ({ranking.name})" if ranking.name else "Gain by cause"
    lines = [explain_gain(measure)]
    if measure != ranking.rank_by:
        criterion = format_counting_criterion(rules)
        lines.append(f"F is measured at each system's threshold, under {criterion}.")
    return Section(title, lines, ["System", *map(str.capitalize, CAUSES)], rows)


def _build_runs_column(counts: Sequence[int]) -> dict[str, list[str]]:
    """Build a column of the numbers of runs if they differ. Otherwise a note gives the number."""
    return {"Runs": [*map(str, counts)]} if len(set(counts)) > 1 else {}


def _format_ranking_title(ranking: Ranking) -> str:
    return (ranking.rules.title if ranking.runs else ranking.name) or _describe_criterion(ranking)


def _format_mean(name: str, row: Row) -> str:
    mean = format_value(name, row["value"])
    return mean if math.isnan(row["std"]) else f"{mean} ± {format_value(name, row['std'])}"


def _format_interval(row: Row) -> str:
    if math.isnan(row["low"]):
        return ""
    return " to ".join(format_column(row["rank_by"], [row["low"], row["high"]]))


def _format_p_value(row: Row) -> str:
    if math.isnan(p := row["p_value"]):
        return ""
    return "<0.001" if p < 0.001 else f"{p:.3f}"


def _format_rank_range(row: Row) -> str:
    low, high = row["rank_low"], row["rank_high"]
    if math.isnan(low):
        return ""
    return f"{low:.0f}" if low == high else f"{low:.0f} to {high:.0f}"


_UNCERTAINTY_COLUMNS = {
    "95 % interval": _format_interval,
    "p": _format_p_value,
    "Rank range": _format_rank_range,
}


def _describe_criterion(ranking: Ranking) -> str:
    """Say how the ranking value is computed."""
    if ranking.weights:
        terms = (
            name if weight == 1 else f"{weight:.4g} × {name}"  # noqa: RUF001
            for name, weight in ranking.weights.items()
        )
        return f"{' + '.join(terms)}, as fractions"
    rules = ranking.rules
    text = str(rules.criterion)
    if rules.threshold_rule and not is_threshold_free(ranking.rank_by):
        text += f", at each class's {rules.threshold_rule} threshold, chosen on this data"
    return f"{text}, after {rules.reference_change}" if rules.reference_change else text


def _mark_system(system: str, rankings: Sequence[Ranking]) -> str:
    """Add a mark to the name of a system if any of its runs was tuned on the scored data."""
    is_marked = is_tuned_on_test(_collect_results(system, rankings))
    return f"{system} {TUNED_ON_TEST_MARK}" if is_marked else system


def _collect_results(system: str, rankings: Sequence[Ranking]) -> list[Result]:
    return [result for ranking in rankings for result in ranking.runs.get(system, ())]


def _has_values(rankings: Sequence[Ranking], column: str) -> bool:
    return any(ranking.table[column].notna().any() for ranking in rankings)


def _list_notes(rankings: Sequence[Ranking]) -> Iterator[str]:
    """List the notes below a table: on the runs, the uncertainty and the post-processing."""
    counts = {count for ranking in rankings for count in ranking.table["runs"]}
    if max(counts, default=1) > 1:
        runs = f"{min(counts)} runs" if len(counts) == 1 else "the runs"
        yield f"Values are the mean ± the standard deviation over {runs}."
    if tested := [each for each in rankings if each.runs and _has_values([each], "p_value")]:
        yield "p: wild cluster bootstrap against the leader, corrected for all pairs of systems."
        if (floor := 1 / (tested[0].rules.bootstrap + 1)) > NOTABLE_P:
            yield f"With so few resamples, no p is below {floor:.3f}."
        if 1 in counts and len(counts) > 1:
            yield "For a system with one run, p ignores the variation between runs."
    if _has_values(rankings, "rank_low"):
        yield "Rank range: the ranks that a system may have, with 95 % confidence."
    results = {
        system: _collect_results(system, rankings)
        for ranking in rankings
        for system in ranking.runs
    }
    yield from _list_postprocessing_notes(results)
    if any(map(is_tuned_on_test, results.values())):
        yield f"{TUNED_ON_TEST_MARK} {TUNED_ON_TEST_NOTE}"


def _list_postprocessing_notes(results: dict[str, list[Result]]) -> Iterator[str]:
    """List each kind of post-processing with the systems that use it."""
    users: dict[str, list[str]] = {}
    for system, system_results in results.items():
        users.setdefault(describe_postprocessing(system_results), []).append(system)
    if len(users) <= 1:
        yield from (f"Post-processing: {description}." for description in users if description)
        return
    most_common = max(users, key=lambda description: len(users[description]))
    if len(users[most_common]) > MOST_NAMES_IN_NOTE:
        del users[most_common]  # so that it comes last
        users[most_common] = ["the others"]
    for description, systems in users.items():
        yield f"Post-processing of {', '.join(systems)}: {description or 'none'}."
