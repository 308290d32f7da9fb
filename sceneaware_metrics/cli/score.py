"""`score-sed`: options in, one call to the library, output out."""

from pathlib import Path
from typing import Any

import click

from ..api.evaluating import compare
from ..api.loading import read_pairs
from ..challenge.challenge import Challenge
from ..errors import InputError, SettingError, counted
from ..readers import pair_paths
from ..results import Leaderboard
from ..version import VERSION
from . import options
from .bars import progress_bars
from .destinations import FORMAT, OUTPUT, check_extension, check_outputs, deliver, joins_stderr
from .extras import EXTENSIONS, report_writer, write_files
from .options import GroupedCommand, option, repeatable
from .running import BAD_DATA
from .stderr import say
from .systems import assign, systems_of, take_systems

CURVE_POINTS = 400
READING = ("label_column", "ref_columns", "est_columns", "classes", "criterion", "preset")
GROUPS = {
    "The main job": [
        options.REF,
        repeatable("--est", "PATH", "A system's events. Repeat it to rank several."),
        repeatable("--scores", "PATH", "A system's frame scores, in place of --est."),
        options.INCIDENCE,
        options.PRESET,
        option("--rules", "FILE", "A whole challenge, in place of --ref."),
        options.CLIPS,
        FORMAT,
        OUTPUT,
    ],
    "Other ways to give systems": [
        repeatable("--submissions", "FOLDER", "Each entry in it is one system."),
        repeatable("--system", "NAME=PATTERN", "Each match is one run, such as a seed."),
        repeatable("--operating-points", "DIR", "A system's events at many thresholds."),
        option("--pairs", "LIST", "sed_eval's file list, for --ref and --est."),
    ],
    "How events match": options.MATCHING,
    "What is scored, and how it is read": options.SCOPE,
    "From scores to detections": [
        options.THRESHOLD,
        option("--median-filter", "N", "Smooth frame scores over N frames.", type=int),
        repeatable("--postprocess", "[NAME=]FILE", "From score-sed tune, for all systems or one."),
        repeatable("--gate", "[NAME=]TABLE", "Suppress what the predicted scenes rule out."),
        options.TRY_FILTERS,
    ],
    "Uncertainty": [
        option(
            "--bootstrap", "N", "Intervals and p-values from N resamples.", type=click.IntRange(2)
        ),
        option("--seed", "N", "Of the bootstrap.  [0]", type=int),
        option("--jackknife", None, "DCASE's leave-one-out intervals."),
    ],
    "More output": [
        option("--diagnose", None, "Show why the system errs."),
        option("--report", "FILE.html", "Write a report with plots."),
        option("--errors", "FILE.csv", "Write each false positive and miss."),
        option("--curves", "FILE.csv", "Write each class's measures by threshold."),
        option(
            "--curve-points",
            "N",
            f"Thin the curves to about N points; 0 keeps all.  [{CURVE_POINTS}]",
            type=click.IntRange(0),
        ),
        option("--save-thresholds", "FILE", "Write them as JSON, for --threshold."),
    ],
}
EPILOG = """\b
Other commands, each with its own --help:
  score-sed check       Find the problems of a submission; needs no reference.
  score-sed tune        Pick filters and thresholds on a development set.
  score-sed pool        Score the folds of a cross-validation as one.
  score-sed incidence   Derive an incidence from annotations, or show one.
  score-sed scenes      Score acoustic scene classification.
  score-sed presets     List the presets.

\b
Examples:
  score-sed --ref ref.csv --est est.csv --criterion event --diagnose
  score-sed --ref ref.tsv --scores scores/ --clips clips.tsv --preset psds1
  score-sed --ref ref.tsv --submissions entries/ --preset dcase2018-task4 \\
            --bootstrap 1000 --report report.html
"""


@click.command("score-sed", GroupedCommand, groups=GROUPS, epilog=EPILOG)
@click.version_option(VERSION, message="score-sed %(version)s")
@click.pass_context
def score(context: click.Context, /, format_: str | None, **given: Any) -> None:
    """Score sound event detection. HM is the F-score with the severe false
    positives counted twice: those of a class that the clip's scene never has.

    \b
      score-sed --ref ref.csv --est est.csv --incidence tut.json
    """
    files = {name: given.pop(name) for name in ("output", *EXTENSIONS)}
    ref, pairs, points = given.pop("ref"), given.pop("pairs"), given.pop("curve_points")
    own_files = {name: given.pop(name) for name in ("postprocess", "gate")}
    rules, chosen = given.pop("rules"), take_systems(context.meta["order"], given)
    if sum(map(bool, (ref, rules, pairs))) != 1 or bool(chosen) == bool(pairs):
        raise click.UsageError(
            "Give --ref and a system (--est, --scores, --system, --operating-points or "
            "--submissions), or --rules in place of --ref, or --pairs alone."
        )
    challenge = Challenge.load(rules) if rules else None
    refs = challenge.files if challenge else [ref]
    systems, inputs = systems_of(chosen, refs, challenge.task if challenge else None)
    if pairs:
        inputs += [pairs, *(path for pair in pair_paths(pairs) for path in pair)]
    keywords = options.given(given)
    if "seed" in keywords and "bootstrap" not in keywords:
        raise SettingError("--seed has no effect without --bootstrap.")
    if points is not None and not files["curves"]:
        raise SettingError("--curve-points has no effect without --curves.")
    for keyword, entries in own_files.items():
        inputs += assign(keyword, entries, systems, keywords)
    check_outputs(files.values(), [rules, *refs, *inputs, *options.input_paths(keywords)])
    check_extension(files["output"], "--output")
    for name, extension in EXTENSIONS.items():
        check_extension(files[name], "--" + name.replace("_", "-"), [extension])
    write_report = report_writer() if files["report"] else None
    if files["curves"] or write_report:
        keywords["curves"] = CURVE_POINTS if points is None else points or True

    with progress_bars():
        if pairs:
            reading = {name: keywords[name] for name in READING if name in keywords}
            ref, est = read_pairs(pairs, confidence="threshold" in keywords, **reading)
            systems = {Path(pairs).name: est}
        board = compare(ref, systems, rules=challenge, **keywords)
        if not board.results and len(board.systems) == 1:
            raise InputError(board.failures[0].message)
        write_files(board, files)
        if write_report and board.results:
            write_report(board, files["report"])
    deliver(board.render, format_, files["output"])
    _tell(board)
    if not joins_stderr(format_, files["output"]):  # there, the output has just named them
        for failure in board.failures:
            say("Error", f"{failure.system} is not ranked: {failure.message}")
    if board.failures:
        context.exit(BAD_DATA)


def _tell(board: Leaderboard) -> None:
    """Each notice once, with its systems, or else their runs, unless all have it."""
    owners: dict[str, dict[tuple[str, str | None], None]] = {}
    for result in board.results:
        for notice in result.notices:
            owners.setdefault(notice, {})[result.system, result.run] = None
    scored = {(result.system, result.run) for result in board.results}
    for notice, runs in owners.items():
        spared = {system for system, _ in scored.difference(runs)}
        names = [*dict.fromkeys(f"{own}/{run}" if own in spared else own for own, run in runs)]
        noun = "run" if any(own in spared for own, _ in runs) else "system"
        many = counted(len(runs if noun == "run" else names), noun)
        few = ", ".join(names) if len(names) <= 3 else many
        say("Notice", f"{few}: {notice}" if spared else notice)
