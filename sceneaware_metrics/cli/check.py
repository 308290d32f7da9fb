"""`score-sed check`: all problems of a submission, without the reference."""

from typing import Any

import click

from ..challenge.challenge import Challenge
from ..errors import SettingError
from ..results import to_json
from . import options
from .bars import progress_bars
from .destinations import deliver
from .options import GroupedCommand, option, repeatable
from .running import BAD_DATA
from .stderr import say

GROUPS = {
    "What it must meet": [
        option("--rules", "FILE", "The challenge's rules, in place of the others."),
        option("--clips", "TABLE", "The clips' names, and their durations if known."),
        repeatable("--classes", "CLASS|FILE", "The classes. Repeatable."),
        option("--preset", "NAME", "How it will be scored; see score-sed presets."),
    ],
    "Output": [
        option("--format", "FORMAT", "text or json.  [text]", type=click.Choice(["text", "json"]))
    ],
}


@click.command("check", GroupedCommand, groups=GROUPS)
@click.argument("submission")
@click.pass_context
def check(
    context: click.Context, /, submission: str, rules: str | None, format: str | None, **given: Any
) -> None:
    """Tell every problem of a submission, by file and line. It needs no
    reference. SUBMISSION is a table, a folder, a .zip or a DCASE package.

    \b
    Examples:
      score-sed check mine.zip --rules rules.toml
      score-sed check mine.csv --clips clips.csv --classes classes.txt
    """
    keywords = options.given(given)
    if rules and keywords:
        raise SettingError(f"--{next(iter(keywords))} would change the rules. Leave it out.")
    if not (rules or ("clips" in keywords and keywords.keys() & {"classes", "preset"})):
        raise click.UsageError("Give --rules, or --clips and --classes.")
    part = {"name": "check", **keywords}
    challenge = Challenge.load(rules) if rules else Challenge([part], source="")
    with progress_bars():
        checked = challenge.check(submission)
    content = to_json(checked.to_dict()) if format == "json" else str(checked)
    deliver(lambda *_: content, format, None)
    for notice in checked.notices:
        say("Notice", notice)
    if not checked.passed:
        context.exit(BAD_DATA)
