"""`score-sed tune`."""

from typing import Any

import click

from ..api.tuning import tune as tune_system
from ..readers import ScoreFiles
from . import options
from .bars import progress_bars
from .destinations import check_extension, check_outputs
from .options import GroupedCommand, option
from .stderr import say

GROUPS = {
    "The main job": [
        options.REF,
        option("--scores", "PATH", "The system's frame scores on that set."),
        option("--est", "PATH", "Or its events with confidences."),
        options.TRY_FILTERS,
        options.INCIDENCE,
        options.PRESET,
        options.CLIPS,
        option("--output -o", "FILE.json", "Write the post-processing, for --postprocess."),
    ],
    "How events match": options.MATCHING,
    "What is scored, and how it is read": options.SCOPE,
    "What stays fixed": [
        options.THRESHOLD,
        option("--gate", "TABLE", "Suppress what the predicted scenes rule out."),
    ],
}


@click.command("tune", GroupedCommand, groups=GROUPS)
def tune(
    ref: str | None, scores: str | None, est: str | None, output: str | None, **given: Any
) -> None:
    """Pick each class's median filter and threshold on a development set, for
    the value that ranks systems.

    \b
      score-sed tune --ref dev.tsv --scores dev/ --criterion event -o post.json
    """
    if not ref or bool(scores) == bool(est):
        raise click.UsageError("Give --ref, and either --scores or --est.")
    keywords = options.given(given)
    check_outputs([output], [ref, scores, est, given["gate"], *options.input_paths(keywords)])
    check_extension(output, "--output", [".json"])
    with progress_bars():
        found = tune_system(ref, ScoreFiles(scores) if scores else str(est), **keywords)
    if output:
        found.save(output)
    click.echo(found, nl=False)
    for notice in found.result.notices:
        say("Notice", notice)
