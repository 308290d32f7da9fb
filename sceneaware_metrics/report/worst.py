"""What a plot can show, and which classes, scenes and clips if it has no room for all."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from ..errors import SettingError, listed, quoted
from ..results.leaderboard import Leaderboard, Ranking
from ..results.result import Result
from .canvas import NothingToPlot

MOST_ROWS = 30


def check_result(result: object) -> None:
    if isinstance(result, Leaderboard):
        raise SettingError(
            "This plot shows one result, not a leaderboard. Pass one of the leaderboard's "
            "`results`."
        )
    if not isinstance(result, Result):
        raise SettingError(
            f"This needs a result of `evaluate`, not this {type(result).__name__}. Of several "
            "results, pass one."
        )


def check_scored(scored: object) -> None:
    if not isinstance(scored, Result | Leaderboard):
        raise SettingError(
            "This needs a result of `evaluate` or a leaderboard of `compare`, not this "
            f"{type(scored).__name__}. `Leaderboard(results)` puts several results together."
        )


def check_counted(result: Result) -> None:
    check_result(result)
    if result.evaluation.counts is None:
        raise NothingToPlot(
            "There are no counts to plot. They need one set of detections: one table of a set of "
            "operating points, or a threshold that suits the scores."
        )


def check_most(most: int | None) -> None:
    if most is not None and not (isinstance(most, int | np.integer) and most >= 1):
        raise SettingError(f"most must be at least 1, or None for all, not {quoted(most)}.")


def chosen_ranking(rankings: Sequence[Ranking], preset: str | None) -> Ranking:
    by_name = {ranking.name: ranking for ranking in rankings if len(ranking.table)}
    if not by_name:
        raise NothingToPlot("No system could be scored. See the leaderboard's `failures`.")
    if preset is None and len(by_name) == 1:
        return next(iter(by_name.values()))
    if preset not in by_name:
        raise NothingToPlot(f"Give preset= one of {listed(by_name)}, not {quoted(preset)}.")
    return by_name[preset]


def worst(counts: pd.DataFrame, most: int | None) -> list[str]:
    """The first rows by severe false positives, and then by false positives and misses."""
    check_most(most)
    keys = pd.DataFrame({"severe": counts["fp2"], "all": counts["fp"] + counts["fn"]})
    return keys.sort_values(["severe", "all"], ascending=False).index[:most].tolist()


def selection(format_value: int, total: int, nouns: str) -> str:
    """What a plot says if it leaves some out."""
    return f"{format_value:,} of {total:,} {nouns}, by errors" if format_value < total else ""
