"""The list of subcommands, and the small ones: `scenes` and `presets`."""

from functools import partial
from typing import Any

import click

from ..api.classification import evaluate_scenes
from ..core.measures import lower_is_better
from ..results import Section, to_text
from ..scoring.presets import PRESETS, Preset
from .check import check
from .destinations import FORMAT, OUTPUT, check_extension, check_outputs, deliver
from .incidence import incidence
from .options import SCENE_PATTERN
from .pool import pool
from .stderr import say
from .tune import tune

command = partial(click.command, context_settings={"help_option_names": ["-h", "--help"]})


@command(params=[SCENE_PATTERN, FORMAT, OUTPUT])
@click.option("--ref", metavar="TABLE", required=True, help="filename and true scene_label.")
@click.option("--est", metavar="TABLE", required=True, help="filename and predicted scene_label.")
@click.option(
    "--unknown-clips",
    type=click.Choice(["error", "ignore"]),
    default="error",
    help="For the estimate's clips that --ref lacks.",
)
def scenes(ref: str, est: str, format_: str | None, output: str | None, **options: Any) -> None:
    """Score acoustic scene classification: F, accuracy, recall and the confusion matrix.

    \b
    Example:
      score-sed scenes --ref evaluation.tsv --est scenes.tsv
    """
    check_outputs([output], [ref, est])
    check_extension(output, "--output")
    result = evaluate_scenes(ref, est, **options)
    deliver(result.render, format_, output)
    for notice in result.notices:
        say("Notice", notice)


@command()
def presets() -> None:
    """List the presets: the settings of DCASE's challenges."""
    rows = [
        [
            name,
            " ".join([str(preset.criterion), *_particulars(preset)]),
            f"{preset.rank_by} ({'lowest' if lower_is_better(str(preset.rank_by)) else 'highest'})",
        ]
        for name, preset in PRESETS.items()
    ]
    click.echo(to_text([Section("", (), ["Preset", "Settings", "Ranked by"], rows, 3)]), nl=False)


def _particulars(preset: Preset) -> list[str]:
    values = {name: getattr(preset, name) for name in ("threshold", "own_clips", "shots")}
    values["left_out"] = len(preset.left_out)
    return [name if value is True else f"{name}:{value}" for name, value in values.items() if value]


SUBCOMMANDS: dict[str, click.Command] = {
    "check": check,
    "tune": tune,
    "pool": pool,
    "incidence": incidence,
    "scenes": scenes,
    "presets": presets,
}
