"""The subcommands of `score-sed`: check, tune, pool, incidence, scenes and presets."""

from functools import partial
from typing import Any

import click

from .. import api
from ..core.measures import lower_is_better
from ..core.names import Vocabulary
from ..errors import SettingError
from ..readers import EventFiles, ScoreFiles, find_incidence, list_bundled_incidences
from ..results import Leaderboard, Section, render_incidence, to_json, to_text
from ..scoring.options import Topic
from ..scoring.presets import PRESETS
from . import flags
from .flags import Command, make_flag, make_flags
from .output import BAD_DATA, check_extension, check_outputs, print_output, say, write_result

MAIN = Topic.MAIN.value


@click.command(
    "check",
    Command,
    groups={
        MAIN: [
            make_flag(
                "--rules",
                "FILE",
                "The challenge's rules file. It replaces --clips, --classes and --preset.",
            ),
            make_flag("--clips", "TABLE", "The clips' names, and their durations if known."),
            *make_flags("classes"),
            make_flag(
                "--preset",
                "NAME",
                "The preset that will score the submission. See score-sed presets.",
            ),
            make_flag("--format", "FORMAT", "text or json.", type=click.Choice(["text", "json"])),
        ]
    },
)
@click.argument("submission")
@click.pass_context
def check(
    context: click.Context, /, submission: str, rules: str | None, format: str | None, **values: Any
) -> None:
    """List every problem of a submission, by file and line, without the
    reference. SUBMISSION is a table, a folder, a .zip or a DCASE package.

    \b
    Examples:
      score-sed check mine.zip --rules rules.toml
      score-sed check mine.csv --clips clips.csv --classes classes.txt
    """
    options = flags.keep_given(values)
    if rules and options:
        raise SettingError(f"--{next(iter(options))} would change the rules. Leave it out.")
    if not (rules or ("clips" in options and options.keys() & {"classes", "preset"})):
        raise click.UsageError("Give --rules, or --clips and --classes.")
    part = {"name": "check", **options}
    challenge = api.Challenge.load(rules) if rules else api.Challenge([part], source="")
    checked = challenge.check(submission)
    print_output(to_json(checked.to_dict()) if format == "json" else str(checked))
    say("Notice", *checked.notices)
    if not checked.passed:
        context.exit(BAD_DATA)


@click.command(
    "tune",
    Command,
    groups={
        MAIN: [
            flags.REF,
            make_flag("--scores", "PATH", "The system's frame scores for the development set."),
            make_flag(
                "--est", "PATH", "The system's events with confidences, in place of --scores."
            ),
            make_flag(
                "--method",
                "NAME",
                "median for median filters, boxes for sound event bounding boxes, or auto (the "
                "default) to choose by cross-validation.",
            ),
            *make_flags("try_filters", "incidence", "preset", "clips", "jobs"),
            make_flag("--output -o", "FILE.json", "Write the post-processing, for --postprocess."),
        ],
        **flags.SCORING_GROUPS,
        "What stays fixed": make_flags("threshold", "gate"),
    },
)
def tune(
    ref: str | None,
    scores: str | None,
    est: str | None,
    method: str | None,
    output: str | None,
    **values: Any,
) -> None:
    """Select each class's post-processing on a development set, for the value
    that ranks systems. With several presets, the file has an entry for each.

    \b
      score-sed tune --ref dev.tsv --scores dev/ --criterion event -o post.json
    """
    if not ref or bool(scores) == bool(est):
        raise click.UsageError("Give --ref, and either --scores or --est.")
    options = flags.keep_given(values)
    check_outputs([output], [ref, scores, est, *flags.list_input_files(options)])
    check_extension(output, fitting=[".json"])
    system = ScoreFiles(scores) if scores else EventFiles(str(est))
    tuning = api.tune(ref, system, method=method or "auto", **options)
    if output:
        tuning.save(output)
    print_output(str(tuning))
    say("Notice", *tuning.notices)


@click.command(
    "pool",
    Command,
    groups={
        MAIN: [
            make_flag(
                "--fold",
                "REF EST INCIDENCE",
                "A fold's reference, its events or frame scores, and its incidence.",
                nargs=3,
                multiple=True,
                required=True,
            ),
            *make_flags("preset", "clips", "threshold", "bootstrap", "by", "diagnose"),
            flags.FORMAT,
            flags.OUTPUT,
        ],
        **flags.SCORING_GROUPS,
    },
)
def pool(
    fold: list[tuple[str, str, str]], format: str | None, output: str | None, **values: Any
) -> None:
    """Score the folds of a cross-validation as one result. A fold's incidence
    may be its training annotations.

    \b
      score-sed pool --fold test1.tsv est1.tsv train1.tsv \\
                     --fold test2.tsv est2.tsv train2.tsv
    """
    options = flags.keep_given(values)
    inputs = [path for paths in fold for path in paths]
    check_outputs([output], [*inputs, *flags.list_input_files(options)])
    check_extension(output)
    if "regions" in options:  # each fold has only the regions of its own files
        options.setdefault("unknown_clips", "ignore")
    result = api.pool(api.evaluate(*paths, **options) for paths in fold)
    write_result(Leaderboard([result]).render, format, output)
    say("Notice", *result.notices)


@click.command(
    "incidence",
    Command,
    groups={
        MAIN: [
            make_flag("--clips", "TABLE", "A table of filename and scene_label."),
            *make_flags("regions", "scene_pattern", "label_column"),
            make_flag(
                "--average-over",
                "COLUMN",
                "Grade each cell by the fraction of this column's values, such as annotators, that "
                "have the class in the scene.",
            ),
            make_flag("--name", "NAME", "The name to store in the incidence's file."),
            make_flag(
                "--format",
                "FORMAT",
                "text, json or csv. With --output, the default is json, or csv by its extension.",
                type=click.Choice(["text", "json", "csv"]),
            ),
            flags.OUTPUT,
        ]
    },
)
@click.argument("sources", metavar="[DEV_ANNOTATIONS]...", nargs=-1)
def incidence(
    sources: tuple[str, ...],
    name: str | None,
    format: str | None,
    output: str | None,
    **values: Any,
) -> None:
    """Derive an incidence from development annotations, or show one.

    A class is present in a scene if it occurs there at least once. Several sources give their
    union. Without any source, the bundled incidences are listed.

    \b
    Examples:
      score-sed incidence tut
      score-sed incidence development.tsv --output mine.json
      score-sed incidence rated.tsv --average-over annotator -o graded.json
      score-sed incidence jssed/train/ --scene-pattern '^([a-z]+)' -o jssed.json
    """
    options = flags.keep_given(values)
    if not sources:
        if name or format or output or options:
            raise SettingError("Name the annotations to derive from, or the incidence to show.")
        rows = [
            [name, api.Incidence.load(path).source]
            for name, path in list_bundled_incidences().items()
        ]
        print_output(to_text([Section("Bundled incidences", (), ["Name", "Source"], rows, 2)]))
        return
    paths = [str(find_incidence(source)) for source in sources]
    check_outputs([output], [*paths, options.get("clips"), options.get("regions")])
    check_extension(output, fitting=[".json", ".csv"])
    if options and all(path.endswith(".json") for path in paths):
        flag = "--" + next(iter(options)).replace("_", "-")
        raise SettingError(f"{flag} applies to annotations only.")
    found = api.Incidence.of(sources, **options)
    found.name = name or found.name
    if output is not None:
        format = format or ("csv" if output.lower().endswith(".csv") else "json")
    write_result(partial(render_incidence, found), format, output)
    say("Notice", *found.notices, *Vocabulary(found.scenes).notices("scenes"))
    say("Notice", *Vocabulary(found.classes).notices("classes"))


@click.command(
    "scenes",
    Command,
    groups={
        MAIN: [
            make_flag(
                "--ref", "TABLE", "A table of filename and the true scene_label.", required=True
            ),
            make_flag(
                "--est",
                "TABLE",
                "A table of filename and the predicted scene_label.",
                required=True,
            ),
            *make_flags("scene_pattern"),
            make_flag(
                "--unknown-clips",
                "HOW",
                "What to do with clips that the reference lacks: error (the default) or ignore.",
                type=click.Choice(["error", "ignore"]),
            ),
            flags.FORMAT,
            flags.OUTPUT,
        ]
    },
)
def scenes(ref: str, est: str, format: str | None, output: str | None, **values: Any) -> None:
    """Score acoustic scene classification: F, accuracy, recall and the confusion matrix.

    \b
    Example:
      score-sed scenes --ref evaluation.tsv --est scenes.tsv
    """
    check_outputs([output], [ref, est])
    check_extension(output)
    result = api.evaluate_scenes(ref, est, **flags.keep_given(values))
    write_result(result.render, format, output)
    say("Notice", *result.notices)


@click.command("presets", Command, groups={})
def presets() -> None:
    """List the presets: the settings of DCASE's challenges."""
    rows = []
    for name, preset in PRESETS.items():
        settings = {key: getattr(preset, key) for key in ("threshold", "own_clips", "shots")}
        settings["left_out"] = len(preset.left_out)
        words = [
            key if value is True else f"{key}:{value}" for key, value in settings.items() if value
        ]
        best = "lowest" if lower_is_better(str(preset.rank_by)) else "highest"
        rows.append([name, " ".join([str(preset.criterion), *words]), f"{preset.rank_by} ({best})"])
    print_output(to_text([Section("", (), ["Preset", "Settings", "Ranked by"], rows, 3)]))


SUBCOMMANDS: dict[str | None, click.Command] = {
    command.name: command for command in (check, tune, pool, incidence, scenes, presets)
}
