"""`score-sed`: collect the systems, make one call to the library, and write what it returns."""

from collections.abc import Callable, Iterable
from dataclasses import replace
from functools import partial
from importlib import import_module
from pathlib import Path
from types import ModuleType
from typing import Any

import click
import pandas as pd

from ..api import Challenge, compare, read_pairs
from ..atomic import write_text
from ..errors import InputError, SettingError, counted, listed, quoted
from ..readers import EventFiles, OperatingPoints, ScoreFiles, pair_paths
from ..results import Leaderboard, to_csv, to_selection_table
from ..scoring.options import Topic
from ..scoring.postprocessing import System
from ..submissions import Runs, Submission, assign_names, collect_submissions, get_path, list_folder
from ..version import VERSION
from . import flags
from .flags import make_flag, make_flags, make_groups
from .output import (
    BAD_DATA,
    check_extension,
    check_outputs,
    say,
    shares_screen_with_stderr,
    write_result,
)

CURVE_POINTS = 400
EXTRA_FILES = {"report": ".html", "errors": ".csv", "curves": ".csv", "save_thresholds": ".json"}
RAVEN_ENDING = ".selections.txt"
SYSTEM_FLAGS = ("est", "scores", "operating_points", "submissions", "system")
PER_SYSTEM = ("postprocess", "gate")

GROUPS = {
    Topic.MAIN.value: [
        flags.REF,
        make_flag(
            "--est",
            "PATH",
            "A system's detected events. Repeat the option to rank several systems.",
            multiple=True,
        ),
        make_flag("--scores", "PATH", "A system's frame scores, in place of --est.", multiple=True),
        *make_flags("incidence", "preset"),
        make_flag("--rules", "FILE", "The rules of a challenge, in place of --ref."),
        *make_flags("clips"),
        flags.FORMAT,
        flags.OUTPUT,
    ],
    "Other ways to give systems": [
        make_flag(
            "--submissions",
            "FOLDER",
            "A folder in which each file or subfolder is one system.",
            multiple=True,
        ),
        make_flag(
            "--system",
            "NAME=PATTERN",
            "A system with several runs, such as seeds. Each matching path is one run.",
            multiple=True,
        ),
        make_flag(
            "--operating-points",
            "DIR",
            "A folder with a system's events at many thresholds, one table for each.",
            multiple=True,
        ),
        make_flag("--pairs", "LIST", "sed_eval's list of files, in place of --ref and --est."),
    ],
    **flags.SCORING_GROUPS,
    **make_groups(
        Topic.POSTPROCESSING, Topic.UNCERTAINTY, Topic.OUTPUT, without=[*PER_SYSTEM, "curves"]
    ),
}
GROUPS[Topic.POSTPROCESSING.value] += [
    make_flag(
        "--postprocess",
        "[NAME=]FILE",
        "A file from score-sed tune, for all systems or for the named one.",
        multiple=True,
    ),
    make_flag(
        "--gate",
        "[NAME=]TABLE",
        "Predicted scenes, for all systems or for the named one. Detections that the incidence "
        "rules out in the predicted scene are suppressed.",
        multiple=True,
    ),
]
GROUPS[Topic.UNCERTAINTY.value].append(
    make_flag(
        "--against",
        "NAME",
        "Show how every other system differs from this one, overall and class by class. "
        "In CSV, these differences take the place of the ranking.",
    )
)
GROUPS[Topic.OUTPUT.value] += [
    make_flag("--report", "FILE.html", "Write a report with plots."),
    make_flag(
        "--audio-root", "FOLDER", "The recordings, to hear the errors in the report or Raven."
    ),
    make_flag(
        "--errors",
        "FILE.csv",
        f"Write each false positive and each miss. NAME{RAVEN_ENDING} is a table for Raven.",
    ),
    make_flag("--curves", "FILE.csv", "Write each class's measures by threshold."),
    make_flag(
        "--curve-points",
        "N",
        f"Keep about N points of each curve. 0 keeps all. The default is {CURVE_POINTS}.",
        type=click.IntRange(0),
    ),
    make_flag("--save-thresholds", "FILE", "Write the thresholds as JSON, for --threshold."),
]

EPILOG = """\b
Other commands, each with its own --help:
  score-sed check       Find the problems of a submission.
  score-sed tune        Tune the post-processing on a development set.
  score-sed pool        Score the folds of a cross-validation as one result.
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


@click.command("score-sed", flags.Command, groups=GROUPS, epilog=EPILOG)
@click.version_option(VERSION, message="score-sed %(version)s")
@click.pass_context
def score(
    context: click.Context,
    /,
    ref: str | None,
    rules: str | None,
    pairs: str | None,
    format: str | None,
    output: str | None,
    curve_points: int | None,
    audio_root: str | None,
    against: str | None,
    **values: Any,
) -> None:
    """Evaluate sound event detection systems. The hybrid metric (HM) is an F-score
    in which a false positive counts twice if its class does not occur in the scene.

    \b
      score-sed --ref ref.csv --est est.csv --incidence tut
    """
    files = {name: values.pop(name) for name in EXTRA_FILES}
    per_system = {name: values.pop(name) for name in PER_SYSTEM}
    by_flag = {name: list(values.pop(name)) for name in SYSTEM_FLAGS}
    systems = [(name, by_flag[name].pop(0)) for name in context.meta["order"] if name in by_flag]
    options = flags.keep_given(values)
    if sum(map(bool, (ref, rules, pairs))) != 1 or bool(systems) == bool(pairs):
        raise click.UsageError(
            "Give --ref and a system (--est, --scores, --system, --operating-points or "
            "--submissions), or --rules in place of --ref, or --pairs alone."
        )
    if "seed" in options and "bootstrap" not in options:
        raise SettingError("--seed has no effect without --bootstrap.")
    if curve_points is not None and not files["curves"]:
        raise SettingError("--curve-points has no effect without --curves.")
    if audio_root is not None and not (files["report"] or _is_for_raven(files["errors"])):
        raise SettingError(
            f"--audio-root has no effect without --report or --errors NAME{RAVEN_ENDING}."
        )

    challenge = Challenge.load(rules) if rules else None
    references = challenge.files if challenge else [ref]
    submissions, inputs = _collect(systems, references, challenge.task if challenge else None)
    if pairs:
        inputs += [pairs, *(path for pair in pair_paths(pairs) for path in pair)]
    for keyword, entries in per_system.items():
        paths = _parse_named_files(keyword, entries)
        inputs += paths.values()
        if "" in paths:
            options[keyword] = paths.pop("")
        submissions = _assign_files(keyword, paths, submissions)
    inputs += [rules, *references, *flags.list_input_files(options)]
    check_outputs([output, *files.values()], inputs)
    check_extension(output)
    for name, extension in EXTRA_FILES.items():
        check_extension(files[name], "--" + name.replace("_", "-"), [extension])
    report = _import_report(audio_root is not None) if files["report"] or audio_root else None
    audio = report.listening.AudioFolder(audio_root) if report and audio_root else None
    if files["curves"] or files["report"]:
        options["curves"] = CURVE_POINTS if curve_points is None else curve_points or True

    named: dict[str, Any] = {submission.name: submission for submission in submissions}
    if pairs:
        ref, named[Path(pairs).name] = read_pairs(  # type: ignore[assignment]
            pairs, confidence="threshold" in options, **options
        )
    if against is not None and (against not in named or len(named) < 2):
        raise SettingError(
            f"--against needs the name of one of several systems. There are: {listed(named, 20)}."
        )
    board = compare(ref, named, rules=challenge, **options)
    if not board.results and len(board.systems) == 1:
        raise InputError(board.failures[0].message)

    if against is not None and against not in board.run_counts:
        say("Notice", f"There are no differences, because {against} could not be scored.")
        against = None
    if board.results:
        _write_extra_files(board, files, audio.find if audio else str)
        if report and files["report"]:
            report.write_report(board, files["report"], against=against, audio_root=audio)
    write_result(partial(_render, board, against), format, output)
    _say_notices(board)
    if audio:
        say("Notice", *audio.list_notices())
    if not shares_screen_with_stderr(format, output):  # there, the output has just named them
        say("Error", *(f"{each.system} is not ranked: {each.message}" for each in board.failures))
    if board.failures:
        context.exit(BAD_DATA)


def _render(
    board: Leaderboard, against: str | None, format: str, bold: Callable[[str], str]
) -> str | Iterable[str]:
    return board.stream_json(against) if format == "json" else board.render(format, bold, against)


def _collect(
    systems: list[tuple[str, str]], references: list[Any], task: str | None
) -> tuple[list[Submission], list[Any]]:
    """Turn pairs of flag and value into submissions, and list the paths that these will read."""
    wrappers = {"est": EventFiles, "scores": ScoreFiles, "operating_points": OperatingPoints}
    outputs: list[Any] = []
    for flag, path in systems:
        if flag == "submissions":
            outputs += list_folder(path, references)
        elif flag in wrappers:
            outputs.append(wrappers[flag](path))
    named = assign_names(outputs)
    for name, _, pattern in (text.partition("=") for flag, text in systems if flag == "system"):
        if not (name and pattern) or name in named:
            raise SettingError("Write --system NAME=PATTERN, with a name that no other system has.")
        runs = Runs(pattern).expand()
        named[name] = Runs(runs)
        outputs += runs.values()
    paths = [*(path for flag, path in systems if flag != "system"), *map(get_path, outputs)]
    return collect_submissions(named, task=task) if named else [], paths


def _parse_named_files(keyword: str, entries: Iterable[str]) -> dict[str, str]:
    """Parse entries of the form [NAME=]FILE. The name "" stands for all systems."""
    paths: dict[str, str] = {}
    for entry in entries:
        name, _, path = ("", "", entry) if Path(entry).exists() else entry.rpartition("=")
        if name in paths:
            raise SettingError(f"--{keyword} is given twice for {name or 'all systems'}.")
        paths[name] = path
    return paths


def _assign_files(
    keyword: str, paths: dict[str, str], submissions: list[Submission]
) -> list[Submission]:
    """Give each file to the system, or to the SYSTEM/RUN, that has its name."""
    known, assigned = [], []
    for submission in submissions:
        name, runs = submission.name, dict(submission.runs)
        known += [name, *(f"{name}/{run}" for run in runs if run)]
        for run, system in runs.items():
            if path := paths.get(f"{name}/{run}") or paths.get(name):
                setting: dict[str, Any] = {keyword: path}
                runs[run] = System(system.output, **setting).with_defaults(
                    system.postprocess, system.gate
                )
        assigned.append(replace(submission, runs=runs))
    if unknown := [name for name in paths if name not in known]:
        raise SettingError(f"There is no system {quoted(unknown[0])}, only {listed(known, 20)}.")
    return assigned


def _is_for_raven(path: str | None) -> bool:
    return (path or "").lower().endswith(RAVEN_ENDING)


def _import_report(with_audio: bool) -> ModuleType:
    try:
        if with_audio:
            import_module("soundfile")
        return import_module("..report", __package__)
    except ModuleNotFoundError as error:
        raise InputError(
            f"{'--audio-root' if with_audio else '--report'} needs the report extra ({error.name} "
            'is missing). In a clone of sceneaware-metrics, run: pip install ".[report]"'
        ) from None


def _write_extra_files(
    board: Leaderboard, files: dict[str, str | None], find_audio: Callable[[str], object]
) -> None:
    """Write the errors, curves and thresholds. Nothing is written if any of them is refused."""
    tables = {path: _join_tables(board, n) for n in ("errors", "curves") if (path := files[n])}
    if path := files["save_thresholds"]:
        if len(board.results) + len(board.failures) > 1:
            raise SettingError("--save-thresholds takes one system and one preset.")
        board.results[0].save_thresholds(path)
    for path, table in tables.items():
        is_selections = path == files["errors"] and _is_for_raven(path)
        write_text(path, to_selection_table(table, find_audio) if is_selections else to_csv(table))


def _join_tables(board: Leaderboard, name: str) -> pd.DataFrame:
    """Join the errors or the curves of all results, with columns that tell the results apart."""
    results = [
        result
        for result in board.results
        if (result.evaluation.detections if name == "errors" else result.curves) is not None
    ]
    need = "one set of detections" if name == "errors" else "frame scores or confidences"
    if not results:
        raise SettingError(f"--{name} has no effect: no system has {need}.")
    if lacking := {each.system for each in board.results} - {each.system for each in results}:
        say("Notice", f"--{name} leaves out {listed(sorted(lacking))}, which lack {need}.")
    tables: list[pd.DataFrame] = [getattr(result, name) for result in results]
    pairs = zip(results, tables, strict=True)
    reduced = {each.system for each, table in pairs if each.evaluation.hop and "score" not in table}
    if name == "errors" and reduced:
        say(
            "Notice",
            f"--errors has no scores for {listed(sorted(reduced))}: such large folders are read "
            "part by part. Add --curves or --report to keep their scores in memory.",
        )
    if len(board.results) == 1:
        return tables[0]
    keys = ["system", "preset", *(["run"] if any(result.run for result in results) else [])]
    labelled = (
        table.assign(system=each.system, run=each.run, preset=each.preset.name)[[*keys, *table]]
        for each, table in zip(results, tables, strict=True)
    )
    return pd.concat(labelled, ignore_index=True)


def _say_notices(board: Leaderboard) -> None:
    """Say each notice once. Unless all results have it, name its systems, or else its runs."""
    runs_with: dict[str, dict[tuple[str, str | None], None]] = {}
    for result in board.results:
        for notice in result.notices:
            runs_with.setdefault(notice, {})[result.system, result.run] = None
    scored = {(result.system, result.run) for result in board.results}
    for notice, runs in runs_with.items():
        others = {system for system, _ in scored.difference(runs)}
        names = [*dict.fromkeys(f"{name}/{run}" if name in others else name for name, run in runs)]
        names_runs = any(name in others for name, _ in runs)
        amount = counted(len(runs), "run") if names_runs else counted(len(names), "system")
        subject = ", ".join(names) if len(names) <= 3 else amount
        say("Notice", f"{subject}: {notice}" if others else notice)
