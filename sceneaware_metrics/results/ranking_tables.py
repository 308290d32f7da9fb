"""What people read of a leaderboard, as sections that any markup can write."""

import math
from collections.abc import Iterator, Mapping, Sequence
from operator import itemgetter
from typing import Any

from ..core.measures import PSDS_VALUES, is_threshold_free
from .advice import incidence_advice
from .cause_summary import compared_causes
from .markup import Cell, Section
from .ranking import SIDE_MEASURES, Board, Ranking
from .ranking_notes import criterion_of, marked, notes_of
from .summary import result_sections
from .titles import format_title, format_value

Row = Mapping[Any, Any]


def board_sections(board: Board) -> list[Section]:
    """One table of all systems and presets. A single system is also shown in full."""
    sections = []
    if len(board.rankings) > 1:
        sections += _paper_sections(board)
    elif board.rankings and not board.is_single:
        sections += ranking_sections(board.rankings[0])
    if board.is_single:
        sections += [section for result in board.results for section in result_sections(result)]
    else:
        sections += compared_causes(board.rankings)
        sections.sort(key=lambda section: section.is_aside)
    if board.failures:
        lines = [
            f"{f.system}{f' ({f.preset})' if f.preset else ''}: {f.message}" for f in board.failures
        ]
        sections.append(Section("Not ranked", lines))
    return sections


def ranking_sections(ranking: Ranking) -> list[Section]:
    """The table of one preset, best first, and its asides."""
    rows, rank_by = ranking.table.to_dict("records"), ranking.rank_by
    columns = {
        "#": [format_value("tp", row["rank"]) for row in rows],
        "System": [marked(row["system"], [ranking]) for row in rows],
        **_runs_column([row["runs"] for row in rows]),
        format_title(rank_by): [_value(rank_by, row["value"], row["std"]) for row in rows],
    }
    for title, cell in ("95 % interval", _interval), ("p", _p_value), ("Rank range", _rank_range):
        if any(cells := [cell(row) for row in rows]):
            columns[title] = [text or "-" for text in cells]
    columns |= _side_columns(ranking)

    notes = [f"{_title(ranking)}: {criterion_of(ranking)}."] if ranking.name else []
    notes += notes_of([ranking])
    if "Move" in columns:
        notes.append("Move: places gained from the ranking by F to the ranking by HM.")
    asides = []
    if ranking.runs:
        if not ranking.first.rules.has_severity:
            asides.append(incidence_advice(ranking.first.reference))
        asides.append(f"Signature: {ranking.first.evaluation.signature.of_rules}")
    lines = [f"Ranked by {rank_by}; {'lower' if ranking.lower_is_better else 'higher'} is better."]
    table = [*zip(*columns.values(), strict=True)]
    return [
        Section(_title(ranking), lines, [*columns], table, 2, notes),
        Section(lines=asides, is_aside=True),
    ]


def _side_columns(ranking: Ranking) -> Iterator[tuple[str, list[str]]]:
    """Beside a value over all thresholds, F at some one threshold would only mislead."""
    if not ranking.runs:
        return
    table, rules = ranking.table, ranking.first.rules
    names: Sequence[str] = [f"{rules.side_average}.{name}" for name in SIDE_MEASURES]
    if is_threshold_free(ranking.rank_by):
        names = PSDS_VALUES if rules.psds else ()
    for name in names:
        means = ranking.beside(itemgetter(name))["mean"]
        if name != ranking.rank_by and means.notna().any():
            yield format_title(name), [format_value(name, mean) for mean in means]
    moves = table["f_rank"] - table["hm_rank"]
    if moves.notna().any() and not is_threshold_free(ranking.rank_by):
        yield "Move", ["-" if math.isnan(m) else f"{m:+.0f}" if m else "0" for m in moves]


def _paper_sections(board: Board) -> list[Section]:
    """A row per system and a column per preset."""
    rankings, runs = board.rankings, board.runs
    columns: list[tuple[str, list[str]]] = [("System", [marked(own, rankings) for own in runs])]
    columns += _runs_column([*runs.values()]).items()
    notes = []
    for ranking in rankings:
        measure = [] if ranking.weights else [format_title(ranking.rank_by)]
        columns.append((Cell(_title(ranking), measure), _paper_cells(ranking, [*runs])))
        columns += _pi_psds_column(ranking, [*runs])
        direction = "; lower is better" if ranking.lower_is_better else ""
        notes.append(f"{_title(ranking)}: {criterion_of(ranking)}{direction}.")
    if any(ranking.table["p_value"].notna().any() for ranking in rankings):
        notes.append("Below each value are its 95 % interval, p and rank range in that column.")
    elif any(ranking.table["low"].notna().any() for ranking in rankings):
        notes.append("Below each value is its 95 % interval.")
    header, cells = zip(*columns, strict=True)
    table = Section("", (), header, [*zip(*cells, strict=True)], 1, [*notes, *notes_of(rankings)])
    if board.is_single:
        return [table]
    signatures = [
        f"Signature of {ranking.label}: {ranking.first.evaluation.signature.of_rules}"
        for ranking in rankings
        if ranking.runs
    ]
    return [table, Section(lines=signatures, is_aside=True)]


def _paper_cells(ranking: Ranking, systems: Sequence[str]) -> list[str]:
    """Values that look like the best one are the best too."""
    rows = {row["system"]: row for row in ranking.table.to_dict("records")}
    best = {
        format_value(ranking.rank_by, row["value"]) for row in rows.values() if row["rank"] == 1
    }
    cells: dict[str, str] = {}
    for system, row in rows.items():
        p, ranks = _p_value(row), _rank_range(row)
        below = [_interval(row), p and f"p {p}", ranks and f"rank {ranks}"]
        is_best = len(systems) > 1 and format_value(ranking.rank_by, row["value"]) in best
        value = _value(ranking.rank_by, row["value"], row["std"])
        cells[system] = Cell(value, [line for line in below if line], is_best)
    return [cells.get(system, "-") for system in systems]


def _pi_psds_column(ranking: Ranking, systems: Sequence[str]) -> Iterator[tuple[str, list[str]]]:
    """Where it was asked for, and is not the ranking value already."""
    if not ranking.runs or ranking.rank_by == "pi_psds":
        return
    table = ranking.beside(itemgetter("pi_psds")).reindex([*systems])
    if table["mean"].notna().any():
        best = format_value("pi_psds", table["mean"].max())
        cells: list[str] = [
            Cell(
                _value("pi_psds", mean, std),
                (),
                len(table) > 1 and format_value("pi_psds", mean) == best,
            )
            for mean, std in table.to_numpy().tolist()
        ]
        yield Cell(_title(ranking), [format_title("pi_psds")]), cells


def _title(ranking: Ranking) -> str:
    return (ranking.first.rules.title if ranking.runs else ranking.name) or criterion_of(ranking)


def _runs_column(runs: Sequence[int]) -> dict[str, list[str]]:
    """A number that all systems share is in the notes."""
    return {"Runs": [*map(str, runs)]} if len(set(runs)) > 1 else {}


def _value(name: str, mean: float, std: float) -> str:
    return (
        format_value(name, mean)
        if math.isnan(std)
        else f"{format_value(name, mean)} ± {format_value(name, std)}"
    )


def _interval(row: Row) -> str:
    if math.isnan(row["low"]):
        return ""
    return (
        f"{format_value(row['rank_by'], row['low'])} to {format_value(row['rank_by'], row['high'])}"
    )


def _p_value(row: Row) -> str:
    if math.isnan(p := row["p_value"]):
        return ""
    return "<0.001" if p < 0.001 else f"{p:.3f}"


def _rank_range(row: Row) -> str:
    low, high = row["rank_low"], row["rank_high"]
    if math.isnan(low):
        return ""
    return f"{low:.0f}" if low == high else f"{low:.0f} to {high:.0f}"
