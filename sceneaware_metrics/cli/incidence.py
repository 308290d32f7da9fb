"""`score-sed incidence`."""

from functools import partial
from typing import Any

import click

from ..core.names import Vocabulary
from ..errors import SettingError
from ..readers import bundled, locate
from ..results import Section, render_incidence, to_text
from ..scoring.incidence import Incidence
from .bars import progress_bars
from .destinations import OUTPUT, check_extension, check_outputs, deliver
from .options import SCENE_PATTERN
from .stderr import say


@click.command(
    context_settings={"help_option_names": ["-h", "--help"]}, params=[SCENE_PATTERN, OUTPUT]
)
@click.argument("sources", metavar="[DEV_ANNOTATIONS]...", nargs=-1)
@click.option("--clips", metavar="TABLE", help="filename and scene_label.")
@click.option("--label-column", metavar="NAME", multiple=True, help="The column with the labels.")
@click.option(
    "--average-over",
    metavar="COLUMN",
    help="Grade each cell by the share of this column's values, such as annotators, that have it.",
)
@click.option("--name", help="The name to store.")
@click.option(
    "--format",
    "format_",
    type=click.Choice(["text", "json", "csv"]),
    help="The default is text; for --output it is json, or csv by its extension.",
)
def incidence(
    sources: tuple[str, ...],
    name: str | None,
    format_: str | None,
    output: str | None,
    **deriving: Any,
) -> None:
    """Derive an incidence from development annotations, or show one.

    A class is present in a scene if it occurs there at least once. Several sources give their
    union. Without any, the bundled incidences are listed.

    \b
    Examples:
      score-sed incidence tut
      score-sed incidence development.tsv --output mine.json
      score-sed incidence rated.tsv --average-over annotator -o graded.json
      score-sed incidence jssed/train/ --scene-pattern '^([a-z]+)' -o jssed.json
    """
    if not sources:
        if name or format_ or output or any(deriving.values()):
            raise SettingError("Name the annotations to derive from, or the incidence to show.")
        rows = [[own, Incidence.load(path).source] for own, path in bundled().items()]
        click.echo(
            to_text([Section("Bundled incidences", (), ["Name", "Source"], rows, 2)]), nl=False
        )
        return
    check_outputs([output], [*map(str, map(locate, sources)), deriving["clips"]])
    check_extension(output, "--output", [".json", ".csv"])
    if any(deriving.values()) and all(str(locate(s)).endswith(".json") for s in sources):
        raise SettingError(
            "--clips, --scene-pattern, --label-column and --average-over apply to annotations only."
        )
    with progress_bars():
        found = Incidence.of(sources, **deriving)
    found.name = name or found.name
    if output is not None:
        format_ = format_ or ("csv" if output.lower().endswith(".csv") else "json")
    deliver(partial(render_incidence, found), format_, output)
    spellings = Vocabulary(found.scenes).notices("scenes")
    for notice in found.notices + spellings + Vocabulary(found.classes).notices("classes"):
        say("Notice", notice)
