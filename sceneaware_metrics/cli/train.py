"""The `train-sed` command."""

import functools
import math
from collections.abc import Callable, Mapping
from dataclasses import fields
from itertools import product
from pathlib import Path
from typing import Any

import click
import torch
from rich.filesize import decimal

from sceneaware_metrics import InputError, Postprocess, SettingError
from sceneaware_metrics.cli.output import print_output, say, tell
from sceneaware_metrics.errors import listed
from sceneaware_metrics.progress import track_progress
from sceneaware_metrics.readers.packages import POSTPROCESS_FILE
from sceneaware_metrics.training import audio, experiment, prediction, summary, tut
from sceneaware_metrics.training.data import Split, load_corpus, read_split
from sceneaware_metrics.training.fitting import average_losses, tabulate_history
from sceneaware_metrics.training.model import Model, choose_device, use_device
from sceneaware_metrics.training.settings import METHODS, Method, Recipe, choose_methods
from sceneaware_metrics.training.synthesis import synthesise


class _FiniteRange(click.FloatRange):
    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        number = super().convert(value, param, ctx)
        return number if math.isfinite(number) else self.fail(f"{value} is not finite.", param, ctx)


_EXISTING = click.Path(exists=True, path_type=Path)
_EXISTING_FOLDER = click.Path(exists=True, file_okay=False, path_type=Path)
_FILE = click.Path(exists=True, dir_okay=False, path_type=Path)
_FOLDER = click.Path(file_okay=False, path_type=Path)
_COUNT = click.IntRange(min=1)
_POSITIVE = _FiniteRange(min=0, min_open=True)
_EXPONENT = _FiniteRange(min=0)
_PROBABILITY = _FiniteRange(0, 1)
_NO_EVENTS = "{} would have no effect: cnn detects no events."


def _make_option(name: str, kind: Any, help: str, **more: Any) -> Callable[[Any], Any]:
    return click.option(*name.split(), type=kind, help=help, show_default=True, **more)


_device_option = _make_option(
    "--device",
    click.STRING,
    "cpu, cuda, cuda:N or mps.  [default: a GPU if there is one]",
    callback=lambda _context, _parameter, name: choose_device(name),
)


@click.group(context_settings={"help_option_names": ["-h", "--help"]})
def main() -> None:
    """Train and score the scene and event models of Nada et al. and Tonami et al."""


@main.command()
@_make_option("--train", _EXISTING, "Training annotations: a table or a folder.", required=True)
@_make_option(
    "--val",
    _EXISTING,
    "Validation annotations, used to select the epoch and tune the post-processing.",
)
@_make_option("--eval evaluation", _EXISTING, "Annotations of the clips to score.", required=True)
@_make_option(
    "--audio-root",
    _EXISTING_FOLDER,
    "The folder in which the file names start.  [default: the annotations' folder]",
)
@_make_option(
    "--scene-pattern",
    click.STRING,
    "A regular expression whose one group is the scene in a file name.",
)
@_make_option("--out", _FOLDER, "The experiment's folder.", required=True)
@_make_option("--cache", _FOLDER, "The folder in which features are kept.  [default: OUT/features]")
@_device_option
@_make_option(
    "--method names",
    click.Choice(list(METHODS)),
    "A method to train. Repeat the option for several.  [default: all]",
    multiple=True,
)
@_make_option(
    "--seeds", _COUNT, "The number of runs of each method. Their seeds start at 0.", default=1
)
@_make_option(
    "--epochs", _COUNT, "The number of passes over the training split.", default=Recipe.epochs
)
@_make_option(
    "--channels",
    _COUNT,
    "The number of channels in the shared convolution blocks.",
    default=Recipe.channels,
)
@_make_option(
    "--batch-size",
    _COUNT,
    "The number of 10 s chunks in a training step.",
    default=Recipe.batch_size,
)
@_make_option(
    "--learning-rate",
    _POSITIVE,
    "The learning rate of the RAdam optimiser.",
    default=Recipe.learning_rate,
)
@_make_option(
    "--threshold",
    _PROBABILITY,
    f"The detection threshold, until --val tunes it.  [default: {Recipe.threshold}]",
)
@_make_option(
    "--scene-weight --beta",
    _POSITIVE,
    "The scene loss weight of mtl and mtl-mfl* (Nada's lambda 1, Tonami's beta).",
)
@_make_option(
    "--event-weight", _POSITIVE, "The event loss weight of mtl and mtl-mfl* (Nada's lambda 2)."
)
@_make_option("--eta", _EXPONENT, "The focusing exponent of scenes in mtl-mfl*.")
@_make_option("--gamma", _EXPONENT, "The focusing exponent of active frames in mtl-mfl*.")
@_make_option("--zeta", _EXPONENT, "The focusing exponent of inactive frames in mtl-mfl*.")
@_make_option(
    "--temperature",
    _POSITIVE,
    "The temperature of mtl-dwa. A higher one keeps the weights closer to 1.",
)
def run(
    train: Path,
    val: Path | None,
    evaluation: Path,
    audio_root: Path | None,
    scene_pattern: str | None,
    out: Path,
    cache: Path | None,
    device: torch.device,
    names: tuple[str, ...],
    seeds: int,
    **options: Any,
) -> None:
    """Train each method with each seed, and print their scores.

    Repeat the command to resume it, or to add methods, seeds or epochs.
    """
    given = {name: value for name, value in options.items() if value is not None}
    if "threshold" in given and set(names) == {"cnn"}:
        raise SettingError(_NO_EVENTS.format("--threshold"))
    recipe = Recipe(**{f.name: given.pop(f.name) for f in fields(Recipe) if f.name in given})
    methods = choose_methods(names or METHODS, given)
    roles = {"training": train, "validation": val, "evaluation": evaluation}
    sources = {role: source for role, source in roles.items() if source}
    cache = cache or out / "features"
    for written, source in product((out, cache), sources.values()):
        if written.resolve().is_relative_to(source.resolve()):
            raise SettingError(f"{written} is among the annotations in {source}. Put it elsewhere.")
    needs_events = any(method.event_weight for method in methods.values())

    @functools.cache  # One table may serve as two splits.
    def read(source: Path) -> Split:
        return read_split(source, audio_root, scene_pattern, needs_events)

    splits = {role: read(source) for role, source in sources.items()}
    _run_experiment(splits, methods, seeds, recipe, device, out, cache)


@main.command()
@_make_option("--out", _FOLDER, "The folder for the data and the runs.", default="train-sed-demo")
@_device_option
def demo(out: Path, device: torch.device) -> None:
    """Synthesise a tiny data set, train two small models on it and score them."""
    summary.check_output_files(out)
    splits = {}
    for role, name, clips_per_scene, seed in [
        ("training", "development", 16, 0),
        ("evaluation", "evaluation", 6, 1),
    ]:
        table = out / "synthetic-data" / f"{name}.tsv"
        if not table.exists():  # The table is written after the audio.
            synthesise(table, clips_per_scene, seed)
        splits[role] = read_split(table)
    recipe = Recipe(channels=16, epochs=15, batch_size=4, learning_rate=0.01)
    methods = choose_methods(["crnn", "mtl-mfl1"], {})
    _run_experiment(splits, methods, 1, recipe, device, out, out / "features")


@main.command()
@click.argument("checkpoint", type=_FILE)
@click.argument("sources", metavar="AUDIO...", type=_EXISTING, nargs=-1, required=True)
@_make_option(
    "--out", _FOLDER, "The output folder. It must not contain predictions yet.", required=True
)
@_make_option("--threshold", _PROBABILITY, "The detection threshold.  [default: the run's]")
@_make_option("--postprocess", _FILE, "A file from `score-sed tune`.  [default: the run's]")
@_device_option
def predict(
    checkpoint: Path,
    sources: tuple[Path, ...],
    out: Path,
    threshold: float | None,
    postprocess: Path | None,
    device: torch.device,
) -> None:
    """Apply a run's checkpoint.pt to audio files, or to folders of them."""
    model = Model.load(checkpoint, device)
    recipe = model.settings.recipe
    if not model.settings.classes and (postprocess or threshold is not None):
        raise SettingError(_NO_EVENTS.format("--postprocess" if postprocess else "--threshold"))
    for name in prediction.OUTPUTS:
        if (out / name).exists():
            raise InputError(f"{out / name} exists. Delete it, or choose another --out.")
    if len(model.history) < recipe.epochs:
        say("Notice", f"{checkpoint} has had {len(model.history)} of {recipe.epochs} epochs.")
    chosen = _choose_postprocess(model, checkpoint, postprocess, threshold)
    paths = audio.collect_audio(sources)
    prediction.name_score_files(paths)
    recordings = audio.load_recordings(paths, model.settings.data.sample_rate)
    model.restore_best_epoch()
    with use_device(device):
        predictions = prediction.predict(model, recordings)
    prediction.write_predictions(predictions, chosen, out)
    tell(f"Predictions for {len(recordings)} file(s) are in {out}.")


@main.command("fetch-tut")
@click.argument("folder", type=_FOLDER)
@click.option("--yes", is_flag=True, help="Accept the size and the licence without being asked.")
def fetch_tut(folder: Path, yes: bool) -> None:
    """Download the papers' TUT recordings and annotations into FOLDER."""
    downloads = tut.list_downloads(folder)
    if missing := [download for download in downloads if not download.path.exists()]:
        size = decimal(sum(download.size for download in missing))
        tell(
            f"{len(missing)} file(s) to download: {size}. Unpacked, they need more space than that."
        )
        tell(tut.TERMS)
        if not (yes or click.confirm("Download?", err=True)):
            raise click.ClickException("Nothing was downloaded.")
    tut.fetch(downloads, folder, tell)
    tell(
        f"The data is in {folder}. The .zip files in {folder / tut.ARCHIVES_FOLDER} may be deleted."
    )


def _choose_postprocess(
    model: Model, checkpoint: Path, file: Path | None, threshold: float | None
) -> Postprocess:
    """Choose the post-processing that the user gave, or else that of the run.

    A threshold that is given alone also replaces the run's filters.
    """
    run_threshold = model.settings.recipe.threshold
    if file is None and threshold is None and model.validations and model.settings.classes:
        tuned = checkpoint.with_name(POSTPROCESS_FILE)
        if tuned.exists():
            file = tuned
        else:
            say(
                "Notice",
                f"{tuned} is absent, so the threshold is {run_threshold:g}, without a filter.",
            )
    return Postprocess.from_options(file, threshold).with_defaults(Postprocess(run_threshold))


def _run_experiment(
    splits: Mapping[str, Split],
    methods: Mapping[str, Method],
    seeds: int,
    recipe: Recipe,
    device: torch.device,
    out: Path,
    cache: Path,
) -> None:
    """Train the runs that are not finished, then summarise all the finished runs in `out`."""
    summary.check_output_files(out)
    with experiment.lock_folder(out), use_device(device):
        corpus = load_corpus(splits, methods, cache)
        say("Notice", *corpus.notices)
        runs = experiment.plan_runs(out, corpus, recipe, methods, seeds)
        unfinished = [run for run in runs if not run.is_finished]
        if summary.has_reference_changed(out, corpus):
            say("Notice", "The evaluation annotations have changed, so all runs are scored again.")
        sizes = [f"{len(split.paths)} {role}" for role, split in splits.items()]
        tell(f"Files: {', '.join(sizes)}.")
        tell(f"{len(unfinished)} of {len(runs)} run(s) to train, on {device}.")
        for run in track_progress(unfinished, "Runs"):
            run.complete(corpus, device, _report_epoch)
            tell(f"Finished {run.folder}.")
        finished = [run for run in experiment.find_started_runs(out) if run.is_finished]
        if shorter := [run.name for run in finished if run.settings.recipe.epochs < recipe.epochs]:
            say("Notice", f"The summary leaves out the runs with fewer epochs: {listed(shorter)}.")
        comparable = [run for run in finished if run.name not in shorter]
        overview, notices = summary.write_summary(out, comparable, corpus)
    for notice, run_names in notices.items():
        if notice not in corpus.notices:
            say("Notice", f"{', '.join(run_names)}: {notice}")
    print_output(f"{overview}\n")
    tell(f"All tables and plots: {out / summary.SUMMARY_FILE}")


def _report_epoch(run: experiment.Run, model: Model, detected_nothing: bool) -> None:
    """Print the losses and any validation scores of the epoch that has just been trained."""
    recipe, epoch = run.settings.recipe, len(model.history)
    losses = average_losses(tabulate_history(model, first_epoch=epoch - 1)).loc[epoch]
    facts = [f"{head} loss {loss:.3g}" for head, loss in losses.items()]
    if model.validations:
        heads = zip(("scene", "segment"), model.validations[-1], strict=True)
        scores = ", ".join(f"{head} F {value:.1%}" for head, value in heads if value is not None)
        facts.append(f"validation {scores} (best epoch: {model.best_epoch})")
    if detected_nothing:
        facts.append(f"detects nothing above {recipe.threshold:g}")
    tell(f"{run.name}, epoch {epoch} of {recipe.epochs}: {', '.join(facts)}")
