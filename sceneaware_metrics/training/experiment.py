"""Plan, train and resume the runs of an experiment: one run for each method and seed.

The runs in one folder always share their data and recipe, and finished work is never repeated.
"""

import json
import re
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd
import torch
from filelock import FileLock, Timeout

from sceneaware_metrics import (
    InputError,
    Postprocess,
    SettingError,
    System,
    evaluate,
    evaluate_scenes,
    tune,
)
from sceneaware_metrics.atomic import write_text
from sceneaware_metrics.core.tracks import DEFAULT_THRESHOLD
from sceneaware_metrics.errors import option
from sceneaware_metrics.progress import track_progress
from sceneaware_metrics.readers.packages import (
    CHECKPOINT_FILE,
    HISTORY_FILE,
    POSTPROCESS_FILE,
    SETTINGS_FILE,
)
from sceneaware_metrics.training.data import SEGMENTS, Corpus, Split
from sceneaware_metrics.training.fitting import tabulate_history, train_epoch
from sceneaware_metrics.training.model import Model, Validation
from sceneaware_metrics.training.prediction import (
    predict,
    select_scenes,
    write_predictions,
    write_table,
)
from sceneaware_metrics.training.settings import (
    METHODS,
    Method,
    Recipe,
    Settings,
    describe_changes,
)

VALIDATION_FILE = "validation_scores.tsv"
VALIDATION_COLUMNS = {
    "epoch": int,
    "scene_f": float,
    "event_f": float,
    "score": float,
    "kept": bool,
}


@dataclass(frozen=True)
class Run:
    """One method with one seed, in the folder `METHOD/seedN`."""

    folder: Path
    settings: Settings

    @property
    def method(self) -> str:
        return self.folder.parent.name

    @property
    def name(self) -> str:
        return f"{self.method}/{self.folder.name}"

    @property
    def is_finished(self) -> bool:
        """Whether the run has been completed with these settings, including the epochs."""
        return (self.folder / HISTORY_FILE).exists() and _read_run(self.folder) == self

    def complete(
        self, corpus: Corpus, device: torch.device, report: Callable[["Run", Model, bool], None]
    ) -> None:
        """Train the remaining epochs and write the run's files.

        After each epoch, `report` gets the run, the model and whether it detected nothing.
        """
        folder, settings = self.folder, self.settings
        checkpoint = folder / CHECKPOINT_FILE
        model = Model.load(checkpoint, device) if checkpoint.exists() else Model(settings, device)
        if model.settings.seed != settings.seed or describe_changes(
            model.settings, settings.method, settings.recipe, settings.data
        ):
            raise InputError(f"{checkpoint} belongs to another run. Move it elsewhere.")
        model.settings = settings
        folder.mkdir(parents=True, exist_ok=True)
        for outdated in (HISTORY_FILE, POSTPROCESS_FILE):
            (folder / outdated).unlink(missing_ok=True)
        write_text(folder / SETTINGS_FILE, json.dumps(settings.to_dict(), indent=2))

        remaining = range(len(model.history), settings.recipe.epochs)
        for _ in track_progress(remaining, f"Epochs of {self.name}"):
            detected_nothing = train_epoch(model, corpus.examples)
            if corpus.validation:
                model.record_validation(validate(model, corpus.validation))
            model.save(checkpoint)
            report(self, model, detected_nothing)
        if not remaining:
            model.save(checkpoint)  # The stored settings may ask for more epochs.
        _write_outputs(model, corpus, folder)

    def read_table(self, name: str, columns: Mapping[str, type]) -> pd.DataFrame:
        """Read the history or the validation scores, and check that no epoch is missing."""
        try:
            # Labels such as "NA" must stay text.
            table = pd.read_csv(
                self.folder / name, sep="\t", dtype=columns, keep_default_na=False, na_values=""
            )[list(columns)]
            if table["epoch"].max() != self.settings.recipe.epochs:
                raise ValueError("the last epoch is missing")
        except (FileNotFoundError, KeyError, ValueError) as error:
            raise InputError(
                f"{self.folder / name} is empty, incomplete or changed since train-sed wrote it. "
                f"Delete {self.folder / HISTORY_FILE} and repeat the command, which writes the "
                "run's tables again from its checkpoint."
            ) from error
        return table


def validate(model: Model, split: Split) -> Validation:
    """Score the model at the recipe's threshold, without tuning any post-processing."""
    probabilities, scores = predict(model, split.recordings)
    scene_f = event_f = None
    if probabilities is not None:
        scene_f = float(evaluate_scenes(split.clip_scenes, select_scenes(probabilities)).accuracy)
    if scores is not None:
        system = System(scores, threshold=model.settings.recipe.threshold)
        event_f = float(evaluate(split.events, system, **_build_rules(model, split)).value)
    return Validation(scene_f, event_f)


def _build_rules(model: Model, split: Split) -> dict[str, Any]:
    """Build the keywords with which the validation split is scored and tuned."""
    # The model may detect classes that the split lacks. The annotations were checked before
    # training, so `force` keeps a further check from ending a long run.
    classes = sorted({*model.settings.classes, *split.classes})
    return {"criterion": SEGMENTS, "classes": classes, "force": True}


def _write_outputs(model: Model, corpus: Corpus, folder: Path) -> None:
    """Tune the best epoch on the validation split, and predict the evaluation split with it."""
    model.restore_best_epoch()
    postprocess = Postprocess(model.settings.recipe.threshold)
    if split := corpus.validation:
        rows = [
            (epoch, *scores, scores.score, epoch == model.best_epoch)
            for epoch, scores in enumerate(model.validations, 1)
        ]
        write_table(pd.DataFrame(rows, columns=list(VALIDATION_COLUMNS)), folder / VALIDATION_FILE)
        if (scores := predict(model, split.recordings).scores) is not None:
            postprocess = tune(split.events, scores, **_build_rules(model, split)).postprocess
    # `score-sed` must get the same detections from the folder's scores.
    if model.settings.classes and postprocess != Postprocess(DEFAULT_THRESHOLD):
        postprocess.save(folder / POSTPROCESS_FILE)
    write_predictions(predict(model, corpus.evaluation.recordings), postprocess, folder)
    write_table(tabulate_history(model), folder / HISTORY_FILE)


@contextmanager
def lock_folder(out: Path) -> Iterator[None]:
    """Keep other commands out of the folder. The lock is released when the process ends."""
    out.mkdir(parents=True, exist_ok=True)
    try:
        with FileLock(out / ".lock", timeout=0):
            yield
    except Timeout as error:
        raise InputError(
            f"Another train-sed is working in {out}. Wait for it, "
            f"or choose another {option('out')}."
        ) from error


def plan_runs(
    out: Path, corpus: Corpus, recipe: Recipe, methods: Mapping[str, Method], seeds: int
) -> list[Run]:
    """List the requested runs seed by seed, after checking that they fit the runs in `out`."""
    for run in find_started_runs(out):
        method = methods.get(run.method, run.settings.method)
        if changes := describe_changes(run.settings, method, recipe, corpus.summary):
            raise SettingError(
                f"{run.folder} was trained with other settings or on other data: "
                f"{'; '.join(changes)}. Restore them, or choose another {option('out')}."
            )
        epochs, checkpoint = run.settings.recipe.epochs, run.folder / CHECKPOINT_FILE
        if epochs > recipe.epochs and checkpoint.exists():
            epochs = len(Model.load(checkpoint).history)  # The run may have been interrupted.
        if epochs > recipe.epochs:
            raise SettingError(
                f"{run.folder} has had {epochs} epochs. Give {option('epochs', epochs)} or "
                f"more, or choose another {option('out')}."
            )
    return [
        Run(out / name / f"seed{seed}", Settings(method, seed, recipe, corpus.summary))
        for seed in range(seeds)
        for name, method in methods.items()
    ]


def find_started_runs(out: Path) -> list[Run]:
    """Find the runs in a folder, ordered by method and seed.

    A run that failed in its first epoch has only a settings file. It does not count as started.
    """
    return [
        _read_run(folder)
        for method in METHODS
        for folder in sorted(out.glob(f"{method}/*"), key=lambda path: (len(path.name), path))
        if re.fullmatch(r"seed\d+", folder.name)
        and any(path.name != SETTINGS_FILE for path in folder.glob("[!.]*"))
    ]


def _read_run(folder: Path) -> Run:
    try:
        return Run(folder, Settings.from_dict(json.loads((folder / SETTINGS_FILE).read_bytes())))
    except (FileNotFoundError, KeyError, TypeError, ValueError) as error:
        raise InputError(
            f"{folder} contains files but no {SETTINGS_FILE} that this version of train-sed can "
            f"read. Move the folder elsewhere, or choose another {option('out')}."
        ) from error
