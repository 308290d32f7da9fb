"""`score-sed pool`."""

from typing import Any

import click

from ..api.evaluating import evaluate
from ..api.folds import pool as pool_folds
from ..results import Leaderboard
from . import options
from .bars import progress_bars
from .destinations import FORMAT, OUTPUT, check_extension, check_outputs, deliver
from .options import GroupedCommand, option
from .stderr import say

GROUPS = {
    "The main job": [
        option(
            "--fold",
            "REF EST INCIDENCE",
            "A fold's reference, its events or frame scores, and its incidence.",
            nargs=3,
            multiple=True,
            required=True,
        ),
        option("--preset", "NAME", "A challenge's settings; see score-sed presets."),
        options.CLIPS,
        options.THRESHOLD,
        option("--bootstrap", "N", "Intervals from N resamples.", type=click.IntRange(2)),
        option("--diagnose", None, "Show why the system errs."),
        FORMAT,
        OUTPUT,
    ],
    "How events match": options.MATCHING,
    "What is scored, and how it is read": options.SCOPE,
}


@click.command("pool", GroupedCommand, groups=GROUPS)
def pool(
    fold: list[tuple[str, str, str]], format_: str | None, output: str | None, **given: Any
) -> None:
    """Score the folds of a cross-validation as one result. A fold's incidence
    may be its training annotations.

    \b
      score-sed pool --fold test1.tsv est1.tsv train1.tsv \\
                     --fold test2.tsv est2.tsv train2.tsv
    """
    keywords = options.given(given)
    check_outputs(
        [output], [*(path for own in fold for path in own), *options.input_paths(keywords)]
    )
    check_extension(output, "--output")
    with progress_bars():
        result = pool_folds(evaluate(*own, **keywords) for own in fold)
    deliver(Leaderboard([result]).render, format_, output)
    for notice in result.notices:
        say("Notice", notice)
