"""The `train-sed` command."""

import functools
import math
import sys
from collections.abc import Callable, Mapping
from dataclasses import fields
from itertools import product
from pathlib import Path
from typing import Any

import click
import torch
from rich.filesize import decimal

from sceneaware_metrics import InputError, Postprocess, SettingError
from sceneaware_metrics.cli.bars import progress_bars
from sceneaware_metrics.cli.stderr import say
from sceneaware_metrics.errors import escape_controls, listed
from sceneaware_metrics.progress import track_progress
from sceneaware_metrics.training import audio, experiment, prediction, summary, tables, tut
from sceneaware_metrics.training.corpus import load_corpus
from sceneaware_metrics.training.devices import choose_device, working_on
from sceneaware_metrics.training.features import load_recordings
from sceneaware_metrics.training.labelled import LabelledAudio
from sceneaware_metrics.training.methods import METHODS, Method, choose_methods
from sceneaware_metrics.training.model import Model
from sceneaware_metrics.training.scored import score_runs
from sceneaware_metrics.training.settings import Recipe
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


def _option(name: str, kind: Any, help: str, **more: Any) -> Callable[[Any], Any]:
    return click.option(*name.split(), type=kind, help=help, show_default=True, **more)


_device_option = _option(
    "--device",
    click.STRING,
    "cpu, cuda, cuda:N or mps.  [default: a GPU if there is one]",
    callback=lambda _context, _parameter, name: choose_device(name),
)


@click.group(context_settings={"help_option_names": ["-h", "--help"]})
def main() -> None:
    """Train and score the scene and event models of Nada et al. and Tonami et al."""
    click.get_current_context().with_resource(progress_bars())


@main.command()
@_option("--train", _EXISTING, "Training annotations: a table or a folder.", required=True)
@_option("--val", _EXISTING, "Annotations on which to pick the epoch, thresholds and filters.")
@_option("--eval held_out", _EXISTING, "Annotations of the clips to score.", required=True)
@_option("--audio-root", _EXISTING_FOLDER, "Where file names start, if not beside the annotations.")
@_option("--scene-pattern", click.STRING, "A regex whose one group is the scene in a file name.")
@_option("--out", _FOLDER, "The experiment's folder.", required=True)
@_option("--cache", _FOLDER, "Where features are kept, if not in OUT/features.")
@_device_option
@_option("--method names", click.Choice(list(METHODS)), "Repeatable; all if absent.", multiple=True)
@_option("--seeds", _COUNT, "Runs of each method, with seeds from 0.", default=1)
@_option("--epochs", _COUNT, "Passes over the training split.", default=Recipe.epochs)
@_option("--channels", _COUNT, "Width of the shared blocks.", default=Recipe.channels)
@_option("--batch-size", _COUNT, "10 s chunks in a step.", default=Recipe.batch_size)
@_option("--learning-rate", _POSITIVE, "Of RAdam.", default=Recipe.learning_rate)
@_option(
    "--threshold",
    _PROBABILITY,
    f"Of detections, until --val tunes it.  [default: {Recipe.threshold}]",
)
@_option("--scene-weight --beta", _POSITIVE, "mtl, mtl-mfl*: lambda 1, or Tonami's beta.")
@_option("--event-weight", _POSITIVE, "mtl, mtl-mfl*: lambda 2.")
@_option("--eta", _EXPONENT, "mtl-mfl*: focusing exponent of scenes.")
@_option("--gamma", _EXPONENT, "mtl-mfl*: focusing exponent of active frames.")
@_option("--zeta", _EXPONENT, "mtl-mfl*: focusing exponent of inactive frames.")
@_option("--temperature", _POSITIVE, "mtl-dwa: T.")
def run(
    train: Path,
    val: Path | None,
    held_out: Path,
    audio_root: Path | None,
    scene_pattern: str | None,
    out: Path,
    cache: Path | None,
    device: torch.device,
    names: tuple[str, ...],
    seeds: int,
    **options: Any,
) -> None:
    """Train methods x seeds and print their scores.

    Repeat the command to resume it, or to add methods, seeds or epochs.
    """
    given = {name: value for name, value in options.items() if value is not None}
    if "threshold" in given and set(names) == {"cnn"}:
        raise SettingError(_NO_EVENTS.format("--threshold"))
    recipe = Recipe(**{f.name: given.pop(f.name) for f in fields(Recipe) if f.name in given})
    methods = choose_methods(names or METHODS, given)
    for written, source in product(
        filter(None, (out, cache)), filter(None, (train, val, held_out))
    ):
        if written.resolve().is_relative_to(source.resolve()):
            raise SettingError(
                f"{written} lies among the annotations in {source}. Put it elsewhere."
            )
    scenes_suffice = not any(method.event_weight for method in methods.values())

    @functools.cache  # one table may serve as two splits
    def read(source: Path) -> LabelledAudio:
        return LabelledAudio.read(source, audio_root, scene_pattern, scenes_suffice)

    splits = read(train), read(val) if val else None, read(held_out)
    _conduct(splits, methods, seeds, recipe, device, out, cache)


@main.command()
@_option("--out", _FOLDER, "Where the data and the runs go.", default="train-sed-demo")
@_device_option
def demo(out: Path, device: torch.device) -> None:
    """Synthesise a tiny data set, train two small models on it and score them."""
    summary.check_room(out)
    splits = []
    for seed, (name, clips_per_scene) in enumerate([("development", 16), ("evaluation", 6)]):
        table = out / "synthetic-data" / f"{name}.tsv"
        if not table.exists():  # it is written last
            synthesise(table, clips_per_scene, seed)
        splits.append(LabelledAudio.read(table, audio_root=None, scene_pattern=None))
    recipe = Recipe(channels=16, epochs=15, batch_size=4, learning_rate=0.01)
    methods = choose_methods(["crnn", "mtl-mfl1"], {})
    _conduct((splits[0], None, splits[1]), methods, 1, recipe, device, out, None)


@main.command()
@click.argument("checkpoint", type=_FILE)
@click.argument("sources", metavar="AUDIO...", type=_EXISTING, nargs=-1, required=True)
@_option("--out", _FOLDER, "A folder without predictions.", required=True)
@_option("--threshold", _PROBABILITY, "Of detections, if not the run's.")
@_option("--postprocess", _FILE, "Thresholds and filters from `score-sed tune`, if not the run's.")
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
    chosen = _postprocess_of(model, checkpoint, postprocess, threshold)
    paths = audio.gather(sources)
    prediction.score_files(paths)
    recordings = load_recordings(paths, model.settings.data.sample_rate)
    model.return_to_best_epoch()
    with working_on(device):
        predictions = prediction.predict(model, recordings)
    prediction.write_predictions(predictions, chosen, out)
    _tell(f"Predictions for {len(recordings)} file(s) are in {out}.")


@main.command("fetch-tut")
@click.argument("folder", type=_FOLDER)
@click.option("--yes", is_flag=True, help="Accept the size and the licence without a question.")
def fetch_tut(folder: Path, yes: bool) -> None:
    """Download the papers' TUT recordings and annotations into FOLDER."""
    downloads = tut.catalogue()
    if missing := tut.to_download(downloads, folder):
        size = decimal(sum(download.size for download in missing))
        _tell(f"{len(missing)} file(s) to download: {size}, and more than that again unpacked.")
        _tell(tut.TERMS)
        if not (yes or click.confirm("Download?", err=True)):
            raise click.ClickException("Nothing was downloaded.")
    tut.fetch(downloads, folder, _tell)
    _tell(
        f"The data is in {folder}. The .zip files in {folder / tut.ARCHIVES_FOLDER} may be deleted."
    )


def _postprocess_of(
    model: Model, checkpoint: Path, file: Path | None, threshold: float | None
) -> Postprocess:
    """What is given, over the run's own. A threshold alone replaces the run's filters too."""
    own, usual = checkpoint.with_name(experiment.POSTPROCESS_FILE), model.settings.recipe.threshold
    if file is None and threshold is None and model.validations and model.settings.classes:
        if own.exists():
            file = own
        else:
            say(
                "Notice", f"{own} is absent, so the threshold is {usual:g} and nothing is filtered."
            )
    return Postprocess.of(file, threshold).over(Postprocess(usual))


def _conduct(
    splits: tuple[LabelledAudio, LabelledAudio | None, LabelledAudio],
    methods: Mapping[str, Method],
    seeds: int,
    recipe: Recipe,
    device: torch.device,
    out: Path,
    cache: Path | None,
) -> None:
    summary.check_room(out)
    with experiment.exclusive(out), working_on(device):
        corpus = load_corpus(*splits, methods, cache or out / "features")
        for notice in corpus.notices:
            say("Notice", notice)
        runs = experiment.plan(out, corpus, recipe, methods, seeds)
        left = [each for each in runs if not each.finished]
        if summary.has_other_reference(out, corpus):
            say("Notice", "The evaluation annotations have changed, so all runs are scored anew.")
        named = zip(("training", "validation", "evaluation"), splits, strict=True)
        sizes = [f"{len(split.paths)} {name}" for name, split in named if split]
        _tell(f"Files: {', '.join(sizes)}.")
        _tell(f"{len(left)} of {len(runs)} run(s) to train, on {device}.")
        for each in track_progress(left, "Runs"):
            each.complete(corpus, device, functools.partial(_tell_epoch, each))
            _tell(f"Finished {each.folder}.")
        finished = [each for each in experiment.started_runs(out) if each.finished]
        shorter = [each for each in finished if each.settings.recipe.epochs < recipe.epochs]
        if shorter:
            names = listed([each.name for each in shorter])
            say("Notice", f"The summary leaves out the runs with fewer epochs: {names}.")
        results = score_runs([each for each in finished if each not in shorter], corpus)
        summary.write_summary(out, results, corpus)
    for notice, owners in results.notices.items():
        if notice not in corpus.notices:
            say("Notice", f"{', '.join(owners)}: {notice}")
    click.echo(tables.as_markdown(tables.overview(results)))
    _tell(f"All tables and plots: {out / summary.SUMMARY_FILE}")


def _tell_epoch(run: experiment.Run, epoch: experiment.Epoch) -> None:
    recipe = run.settings.recipe
    facts = [f"{head} loss {loss:.3g}" for head, loss in epoch.losses.items()]
    if epoch.validation:
        heads = zip(("scene", "event"), epoch.validation, strict=True)
        scores = ", ".join(f"{head} F {value:.1%}" for head, value in heads if value is not None)
        facts.append(f"validation {scores} (best epoch: {epoch.best})")
    if epoch.detects_nothing:
        facts.append(f"detects nothing above {recipe.threshold:g}")
    _tell(f"{run.name}, epoch {epoch.number} of {recipe.epochs}: {', '.join(facts)}")


def _tell(message: str) -> None:
    # Progress bars replace sys.stderr, to keep such lines above them.
    click.echo(escape_controls(message), file=sys.stderr)
