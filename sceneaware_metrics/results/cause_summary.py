"""What people read of the causes of errors, as sections that any markup can write."""

import math
from collections.abc import Iterable, Iterator
from functools import partial

import pandas as pd

from ..analysis.causes import CAUSES
from ..core.measures import is_threshold_free
from .markup import Section
from .ranking import Ranking
from .titles import counted_by, format_title, format_value, shown_column
from .values import Values

MOST_CONFUSIONS = 5
MEANINGS = {
    "boundary": "right class, wrong onset or offset",
    "fragmented": "one event, several detections",
    "merged": "several events taken as one",
    "confused": "right time, wrong class",
    "spurious": "a detection with no event",
    "undetected": "an event with no detection",
}
TITLE = "Causes of errors"
_GAIN = "F gain: the points of micro F that mending the cause would add."


def occurring_causes(result: Values) -> pd.DataFrame:
    return result.causes[result.causes["fp"] + result.causes["fn"] > 0]


def cause_sections(result: Values) -> Iterator[Section]:
    """The causes that occur, the costliest first, and the most frequent confusions."""
    if not result.has_causes:
        yield Section(TITLE, ["They need one set of detections, which this system lacks."])
        return
    if (causes := occurring_causes(result)).empty:
        yield Section(TITLE, ["There are no errors."])
        return
    counts = ["fp1", "fp2", "fn"] if result.rules.has_severity else ["fp", "fn"]
    columns = (shown_column(name, causes[name].tolist()) for name in (*counts, "f_gain"))
    table = [*zip(causes.index, causes.index.map(MEANINGS), *columns, strict=True)]
    yield Section(
        TITLE, [_GAIN], ["Cause", "Meaning", *map(format_title, counts), "F gain"], table, 2
    )
    if pairs := result.confusions.head(MOST_CONFUSIONS).to_numpy().tolist():
        rows = [[*names, f"{count:,}", f"{seconds:,.1f}"] for *names, count, seconds in pairs]
        header = ["Reference", "Detected as", "Overlaps", "Seconds"]
        yield Section("Most frequent confusions", (), header, rows, 2)


def costliest_cause(result: Values) -> str:
    """In words; empty if there are no errors."""
    if (causes := occurring_causes(result)).empty:
        return ""
    cause, row = str(causes.index[0]), causes.iloc[0]
    shares = [
        f"{format_value(name, row[name])} of {format_value(name, result.micro[name])} {nouns}"
        for name, nouns in (("fp", "false positives"), ("fn", "misses"))
        if row[name]
    ]
    now = result.micro["f_score"]
    start = "At one operating point, the" if is_threshold_free(result.rules.rank_by) else "The"
    return (
        f"{start} cause that costs most is “{cause}”: {MEANINGS[cause]}. It accounts for "
        f"{' and '.join(shares)}. Mending it would raise micro F from {format_value('f_score', now)} to "
        f"{format_value('f_score', now + row['f_gain'])} %."
    )


def compared_causes(rankings: Iterable[Ranking]) -> list[Section]:
    return [gain_table(own) for own in rankings if own.runs and own.first.rules.diagnose]


def gain_table(ranking: Ranking) -> Section:
    """What each cause costs each system, as the mean over its runs."""
    gains = mean_gains(ranking).itertuples()
    rows = [[system, *(format_value("f_gain", gain) for gain in own)] for system, *own in gains]
    title = f"F gain by cause ({ranking.name})" if ranking.name else "F gain by cause"
    lines, rules = [_GAIN], ranking.first.rules
    if is_threshold_free(rules.rank_by):
        lines.append(f"F is that of each system's threshold, under {counted_by(rules)}.")
    return Section(title, lines, ["System", *map(str.capitalize, CAUSES)], rows)


def mean_gains(ranking: Ranking) -> pd.DataFrame:
    """By system and cause."""
    return pd.DataFrame({own: ranking.beside(partial(_gain, own))["mean"] for own in CAUSES})


def _gain(cause: str, result: Values) -> float:
    return float(result.causes["f_gain"][cause]) if result.has_causes else math.nan
