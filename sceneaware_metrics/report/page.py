"""One self-contained HTML page: the rankings, then each system's tables and plots."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import count
from numbers import Integral
from typing import Any, NamedTuple

import matplotlib
from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup
from matplotlib.figure import Figure

from ..analysis.causes import choose_gain_measure
from ..atomic import write_text
from ..core.measures import is_threshold_free, lower_is_better
from ..errors import SettingError, escape_controls, quoted, warn_about
from ..readers import FilePath
from ..results.leaderboard import Leaderboard, Ranking
from ..results.markup import Section, to_html
from ..results.ranking_tables import (
    describe_failures,
    tabulate_classes_by_system,
    tabulate_differences,
    tabulate_gains,
    tabulate_presets,
    tabulate_ranking,
)
from ..results.result import Result
from ..results.summary import (
    CAUSE_MEANINGS,
    describe_causes,
    describe_result,
    select_occurring_causes,
)
from ..results.titles import format_name, format_title, format_value
from ..version import VERSION
from .canvas import (
    MOST_ROWS,
    NothingToPlot,
    check_result_or_leaderboard,
    drawing_lock,
    to_svg,
    use_settings,
)
from .causes import plot_boundaries, plot_causes, plot_confusions, plot_recall_by_length
from .curves import plot_psd_roc, plot_threshold_curves
from .false_positives import plot_false_positives
from .listening import MOST_MEGABYTES, AudioFolder, Excerpt, Excerpts
from .rates import plot_class_overview, plot_class_scores, plot_differences, plot_leaderboard
from .timelines import plot_timelines

DETAILED = 3
_LONGEST_HEADLINE = 10


class _Plot(NamedTuple):
    """A plot function, with the title and caption that the page gives it."""

    draw: Callable[..., Figure]
    title: str
    caption: str


_RANKING = [
    _Plot(plot_leaderboard, "Ranking", "The best system is at the top."),
    _Plot(
        plot_psd_roc,
        "PSD-ROCs of the systems",
        "For a system with several runs, the band shows their range.",
    ),
]
_DIFFERENCES = _Plot(
    plot_differences,
    "Where the systems differ",
    "This compares one system with the best of the others. "
    "A class's p-value is corrected for the number of classes.",
)
_CAUSES = _Plot(
    plot_causes, "Causes of errors", "The cause that lowers the score most is at the top."
)
_DIAGNOSIS = [
    _Plot(
        plot_boundaries,
        "Boundary errors",
        "Onset and offset errors of all pairs in which one detection overlaps one reference event, "
        "including hits. The outermost bins also count all larger errors.",
    ),
    _Plot(
        plot_recall_by_length,
        "Recall by length",
        "The number above a bar is the sum of its hits and misses.",
    ),
    _Plot(
        plot_confusions, "Confusions", "The true class, and the class that was detected instead."
    ),
]
_MAP = _Plot(
    plot_false_positives,
    "False positives by scene and class",
    "A blank cell has no false positives.",
)
_BARS = _Plot(
    plot_false_positives,
    "False positives by class",
    "A false positive is severe if its class occurs nowhere in the reference of that clip.",
)
_CLASSES = _Plot(plot_class_scores, "Scores per class", "The class with the best F is at the top.")
_OVERVIEW = _Plot(
    plot_class_overview,
    "Scores of all classes",
    "The table “Per class” has the names of the classes.",
)
_DETAILS = [
    _Plot(plot_psd_roc, "PSD-ROC", "PSDS is the fraction of the left panel that is shaded."),
    _Plot(plot_threshold_curves, "Threshold curves", "Each panel is one class."),
    _Plot(
        plot_timelines,
        "The worst clips",
        "For each class, the reference is drawn above the estimate.",
    ),
]


class _Picture(NamedTuple):
    number: int
    title: str
    caption: str
    svg: Markup


class _System(NamedTuple):
    """What the page shows of one run of a system."""

    name: str
    remark: str
    heading: Section
    lead: str
    causes: list[_Picture]
    headlines: list[Section]
    diagnosis: list[_Picture]
    pictures: list[_Picture]
    tables: list[Section]
    notices: list[str]
    signature: str
    excerpts: Sequence[Excerpt] = ()


class _Chapter(NamedTuple):
    """What the page shows of one ranking."""

    title: str
    ranking: list[Section]
    by_class: list[Section]
    pictures: list[_Picture]
    systems: list[_System]


@drawing_lock()
def write_report(
    scored: Leaderboard | Result,
    path: FilePath,
    detailed: int | None = DETAILED,
    against: str | None = None,
    audio_root: FilePath | AudioFolder | None = None,
) -> None:
    """Write one HTML page that needs no other file. The same input gives the same bytes.

    Args:
        scored: What `evaluate` or `compare` returned.
        path: The file to write.
        detailed: How many of the best systems of each ranking get plots, or None for all.
        against: The system that the plot of differences compares the others with, in place of the
            best one. It also adds the tables of those differences.
        audio_root: The folder of the recordings, to show and play excerpts of the worst errors.

    >>> from pathlib import Path
    >>> from tempfile import TemporaryDirectory
    >>> from sceneaware_metrics import report
    >>> with TemporaryDirectory() as folder:
    ...     page = Path(folder, "report.html")
    ...     report.write_report(sam.evaluate([(0, 2, "dog")], [(0, 4, "dog")]), page)
    ...     "costs most is “boundary”" in page.read_text("utf-8")
    True
    """
    check_result_or_leaderboard(scored)
    if detailed is not None and not (isinstance(detailed, Integral) and detailed >= 0):
        raise SettingError(f"detailed must be at least 0, or None for all, not {quoted(detailed)}.")
    board = Leaderboard([scored]) if isinstance(scored, Result) else scored
    compared = [] if against is None else board.select_rankings(against)
    numbers, excerpts = count(1), None
    if audio_root is not None:
        folder = audio_root if isinstance(audio_root, AudioFolder) else AudioFolder(audio_root)
        excerpts = Excerpts(folder, _to_inline_svg)
    defaults = dict(dict.items(matplotlib.rcParamsDefault))  # any other access starts a backend
    del defaults["backend"], defaults["interactive"]
    with use_settings(defaults):  # so that no matplotlibrc changes the page
        # The total of a challenge has no runs of its own, and comes before its parts.
        rankings = sorted(board.rankings, key=lambda ranking: bool(ranking.runs))
        if board.is_single:  # its total is in the overview, and there is nothing to rank
            rankings = [ranking for ranking in rankings if ranking.runs]
        chapters = [
            _build_chapter(
                board,
                ranking,
                detailed,
                against if ranking in compared else None,
                numbers,
                excerpts,
            )
            for ranking in rankings
        ]
    templates = Environment(
        loader=PackageLoader(__package__, ""),
        autoescape=True,
        undefined=StrictUndefined,
        finalize=lambda value: value if isinstance(value, Markup) else escape_controls(value),
        trim_blocks=True,
        lstrip_blocks=True,
    )
    page = templates.get_template("page.html").render(
        board=board,
        overview=tabulate_presets(board)[:1] if len(board.rankings) > 1 else [],
        chapters=chapters,
        failures=describe_failures(board.failures),
        scales={_name_severity_scale(result) for result in board.results},
        html=lambda *sections: Markup(to_html(sections)),
        excerpts=excerpts,
        most_megabytes=MOST_MEGABYTES,
        most_rows=MOST_ROWS,
        version=VERSION,
    )
    write_text(path, page + "\n")
    if excerpts:
        warn_about(folder.list_notices())


def _build_chapter(
    board: Leaderboard,
    ranking: Ranking,
    detailed: int | None,
    against: str | None,
    numbers: Iterator[int],
    excerpts: Excerpts | None,
) -> _Chapter:
    """Build a ranking's tables and plots, and those of its systems. `numbers` numbers figures."""
    table, *notes = tabulate_ranking(ranking)
    sections, by_class, pictures, systems = [], [], [], []
    if not board.is_single:
        sections = [table._replace(title=""), *notes]
        if any(run.has_causes for runs in ranking.runs.values() for run in runs):
            sections.append(tabulate_gains(ranking)._replace(title="Gain by cause"))
        pictures = _draw_pictures(_RANKING, numbers, board, ranking.name)
        pictures += _draw_pictures([_DIFFERENCES], numbers, board, against, ranking.name)
        if len(ranking.runs) > 1:
            by_class.append(tabulate_classes_by_system(ranking))
        if against is not None:
            by_class += tabulate_differences(ranking, against)
    all_runs = [
        sorted(ranking.runs.get(system, []), key=lambda run: abs(run.value - mean))
        for system, mean in ranking.table[["system", "value"]].to_numpy()
    ]
    typical_runs = [runs[0] for runs in all_runs if runs]
    for place, runs in enumerate(all_runs):
        is_detailed = detailed is None or place < detailed
        remark = f"nearest to the mean of {len(runs)} runs" if len(runs) > 1 else ""
        for run in runs[:1]:
            heard = [*excerpts.make(run, typical_runs)] if excerpts and is_detailed else []
            systems.append(
                _build_system(run, remark, is_detailed, numbers)._replace(excerpts=heard)
            )
        systems += [_build_system(run, "", False, numbers) for run in runs[1:]]
    return _Chapter(table.title, sections, by_class, pictures, systems)


def _build_system(
    result: Result, remark: str, is_detailed: bool, numbers: Iterator[int]
) -> _System:
    """Build the tables of one run, and its plots if `is_detailed`."""

    def draw(*plots: _Plot) -> list[_Picture]:
        return _draw_pictures(plots, numbers, result) if is_detailed else []

    heading, *sections, _ = describe_result(result, in_full=True)
    causes = [*describe_causes(result)] if result.has_causes else []
    sections = [section for section in sections if section not in causes]
    if not is_detailed:  # 50 tables of 400 classes would outweigh the rest of the page
        sections = [section for section in sections if len(section.rows) <= MOST_ROWS]
    plots = [_BARS if result.rules.per_clip else _MAP, _CLASSES]
    if len(result.classes) > MOST_ROWS:
        plots.append(_OVERVIEW)
    return _System(
        f"{result.system}: {result.run}" if result.run else result.system,
        remark,
        heading._replace(lines=[*heading.lines, *_describe_columns(result)]),
        _describe_costliest_cause(result),
        draw(_CAUSES),
        [section for section in sections if _is_headline(section)],
        draw(*_DIAGNOSIS),
        draw(*plots, *_DETAILS),
        causes + [section for section in sections if not _is_headline(section)],
        result.notices,
        result.signature,
    )


def _describe_columns(result: Result) -> list[str]:
    """Say for each side which column was read as what, where the header does not."""
    return [
        f"Columns of the {side}: "
        + ", ".join(f"{header!r} as {role}" for role, header in columns.items())
        for side, columns in result.evaluation.columns.items()
        if columns
    ]


def _describe_costliest_cause(result: Result) -> str:
    """Say which cause of errors costs most, or return "" if there is none."""
    if not result.has_causes or (causes := select_occurring_causes(result)).empty:
        return ""
    cause, row = str(causes.index[0]), causes.iloc[0]
    shares = [
        f"{format_value(name, row[name])} of {format_value(name, result.micro[name])} {nouns}"
        for name, nouns in (("fp", "false positives"), ("fn", "misses"))
        if row[name]
    ]
    measure = choose_gain_measure(result.rules)
    verb, sign = ("lower", -1) if lower_is_better(measure) else ("raise", 1)
    before, after = result[measure], result[measure] + sign * row["gain"]
    unit = " %" if format_title(measure).endswith("%") else ""
    start = "At one operating point, the" if is_threshold_free(result.rules.rank_by) else "The"
    return (
        f"{start} cause that costs most is “{cause}”: {CAUSE_MEANINGS[cause]}. It accounts for "
        f"{' and '.join(shares)}. Fixing it would {verb} {format_name(measure)} from "
        f"{format_value(measure, before)} to {format_value(measure, after)}{unit}."
    )


def _is_headline(section: Section) -> bool:
    """Tell whether a section goes above the plots. The others go below them, for reference."""
    return len(section.rows) <= _LONGEST_HEADLINE and not section.title.startswith("Per ")


def _name_severity_scale(result: Result) -> str:
    """Name the way in which false positives are graded, which the footer explains."""
    if (plausibility := result.reference.plausibility(result.classes)) is None:
        return "per-clip" if result.rules.per_clip else "binary"
    return "graded" if (plausibility % 1).any() else "binary"


def _draw_pictures(
    plots: Iterable[_Plot], numbers: Iterator[int], *arguments: Any
) -> list[_Picture]:
    """Draw those of the plots that there is data for."""
    pictures = []
    for draw, title, caption in plots:
        with suppress(NothingToPlot):
            figure, number = draw(*arguments), next(numbers)
            svg = _to_inline_svg(figure, str(number))
            pictures.append(_Picture(number, title, caption, svg))
    return pictures


def _to_inline_svg(figure: Figure, salt: str) -> Markup:
    """Write SVG for a page: without a prolog, namespaces, indentation, or ids that would repeat."""
    root, _, body = to_svg(figure, salt).partition("<svg ")[2].partition(">")
    root = re.sub(r'xmlns\S*="[^"]*" ', "", root)
    body = re.sub(r'<g id="[^"]*"', "<g", body)
    return Markup(f"<svg {root}>" + re.sub(r" *\n *", " ", body))
