"""An experiment's folder: one run for each method and seed, never mixed and never redone."""

import json
import re
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import pandas as pd
import torch
from filelock import FileLock, Timeout

from sceneaware_metrics import InputError, Postprocess, SettingError
from sceneaware_metrics.atomic import write_text
from sceneaware_metrics.core.tracks import DEFAULT_THRESHOLD
from sceneaware_metrics.errors import option
from sceneaware_metrics.progress import track_progress
from sceneaware_metrics.training.corpus import Corpus
from sceneaware_metrics.training.fitting import (
    HISTORY_COLUMNS,
    history_table,
    mean_losses,
    train_epoch,
)
from sceneaware_metrics.training.methods import METHODS, Method
from sceneaware_metrics.training.model import Model, Validation
from sceneaware_metrics.training.prediction import predict, write_predictions, write_table
from sceneaware_metrics.training.settings import Recipe, Settings, differences
from sceneaware_metrics.training.validation import (
    VALIDATION_COLUMNS,
    tuned_postprocess,
    validate,
    validation_table,
)

SETTINGS_FILE = "settings.json"
CHECKPOINT_FILE = "checkpoint.pt"
POSTPROCESS_FILE = "postprocess.json"
VALIDATION_FILE = "validation_scores.tsv"
HISTORY_FILE = "history.tsv"
"""Written last, so it marks a finished run."""


class Epoch(NamedTuple):
    """What a run tells while it trains."""

    number: int
    losses: dict[str, float]
    validation: Validation | None
    best: int
    detects_nothing: bool


@dataclass(frozen=True)
class Run:
    folder: Path
    settings: Settings

    @property
    def method(self) -> str:
        return self.folder.parent.name

    @property
    def name(self) -> str:
        return f"{self.method}/{self.folder.name}"

    @property
    def finished(self) -> bool:
        """A run that was finished with fewer epochs is not."""
        marked = (self.folder / HISTORY_FILE).exists()
        return marked and _stored_settings(self.folder) == self.settings

    def complete(self, corpus: Corpus, device: torch.device, tell: Callable[[Epoch], None]) -> None:
        """Does whatever is left of the run."""
        model, checkpoint = self._model(device), self.folder / CHECKPOINT_FILE
        self.folder.mkdir(parents=True, exist_ok=True)
        for outdated in (HISTORY_FILE, POSTPROCESS_FILE):
            (self.folder / outdated).unlink(missing_ok=True)
        write_text(self.folder / SETTINGS_FILE, json.dumps(self.settings.to_dict(), indent=2))
        epochs_left = range(len(model.history) + 1, self.settings.recipe.epochs + 1)
        for number in track_progress(epochs_left, f"Epochs of {self.name}"):
            silent, validation = train_epoch(model, corpus.examples), None
            if corpus.validation:
                model.record(validation := validate(model, corpus.validation))
            model.save(checkpoint)
            tell(Epoch(number, mean_losses(model), validation, model.best_epoch, silent))
        if not epochs_left:
            model.save(checkpoint)  # it may have been planned for more epochs
        self._write_outputs(model, corpus)

    def history(self) -> pd.DataFrame:
        return self._epochs_table(HISTORY_FILE, HISTORY_COLUMNS)

    def validation_scores(self) -> pd.DataFrame:
        return self._epochs_table(VALIDATION_FILE, VALIDATION_COLUMNS)

    def _epochs_table(self, name: str, columns: Mapping[str, type]) -> pd.DataFrame:
        try:
            # Labels such as "NA" are text.
            table = pd.read_csv(
                self.folder / name, sep="\t", dtype=columns, keep_default_na=False, na_values=""
            )[list(columns)]
            if table["epoch"].max() != self.settings.recipe.epochs:
                raise ValueError("the last epoch is missing")
        except (FileNotFoundError, KeyError, ValueError) as error:
            raise InputError(
                f"{self.folder / name} is empty, cut short or not as train-sed wrote it. Delete "
                f"{self.folder / HISTORY_FILE} and repeat the command, which writes the run's "
                "tables again from its checkpoint."
            ) from error
        return table

    def _model(self, device: torch.device) -> Model:
        checkpoint = self.folder / CHECKPOINT_FILE
        if not checkpoint.exists():
            return Model(self.settings, device)
        model = Model.load(checkpoint, device)
        if model.settings.with_epochs(self.settings.recipe.epochs) != self.settings:
            raise InputError(f"{checkpoint} belongs to another run. Move it away.")
        model.settings = self.settings
        return model

    def _write_outputs(self, model: Model, corpus: Corpus) -> None:
        model.return_to_best_epoch()
        postprocess = Postprocess(self.settings.recipe.threshold)
        if corpus.validation:
            write_table(validation_table(model), self.folder / VALIDATION_FILE)
            postprocess = tuned_postprocess(model, corpus.validation) or postprocess
        # The folder's scores, as `score-sed` reads them, must give its predictions.
        if self.settings.classes and postprocess != Postprocess(DEFAULT_THRESHOLD):
            postprocess.save(self.folder / POSTPROCESS_FILE)
        write_predictions(predict(model, corpus.evaluation.recordings), postprocess, self.folder)
        write_table(history_table(model), self.folder / HISTORY_FILE)


@contextmanager
def exclusive(out: Path) -> Iterator[None]:
    """Keeps a second command out of the folder. The lock ends with the process."""
    out.mkdir(parents=True, exist_ok=True)
    try:
        with FileLock(out / ".lock", timeout=0):
            yield
    except Timeout as error:
        raise InputError(
            f"Another train-sed is working in {out}. Wait for it, "
            f"or choose another {option('out')}."
        ) from error


def plan(
    out: Path, corpus: Corpus, recipe: Recipe, methods: Mapping[str, Method], seeds: int
) -> list[Run]:
    """The runs asked for, seed by seed, provided that they agree with those already there."""
    for run in started_runs(out):
        old = run.settings.with_epochs(recipe.epochs)
        changes = [
            *differences(old.recipe, recipe),
            *differences(old.data, corpus.summary),
            *differences(old.method, methods.get(run.method, old.method)),
        ]
        if changes:
            raise SettingError(
                f"{run.folder} was trained under other settings or on other data: "
                f"{'; '.join(changes)}. Restore them, or choose another {option('out')}."
            )
        if (trained := _epochs_had(run, recipe.epochs)) > recipe.epochs:
            raise SettingError(
                f"{run.folder} has had {trained} epochs. Give {option('epochs', trained)} or "
                f"more, or choose another {option('out')}."
            )
    return [
        Run(out / name / f"seed{seed}", Settings(method, seed, recipe, corpus.summary))
        for seed in range(seeds)
        for name, method in methods.items()
    ]


def _epochs_had(run: Run, wanted: int) -> int:
    """Or a bound that is no more than `wanted`, which saves opening the checkpoint."""
    planned, checkpoint = run.settings.recipe.epochs, run.folder / CHECKPOINT_FILE
    if planned <= wanted or run.finished or not checkpoint.exists():
        return planned
    return len(Model.load(checkpoint).history)


def started_runs(out: Path) -> list[Run]:
    """Runs with work to lose, in the papers' order. One that failed in epoch 1 binds nothing."""
    runs = []
    for method in METHODS:
        folders = (path for path in out.glob(f"{method}/*") if re.fullmatch(r"seed\d+", path.name))
        started = (
            Run(folder, _stored_settings(folder))
            for folder in folders
            if any(path.name != SETTINGS_FILE for path in folder.glob("[!.]*"))
        )
        runs += sorted(started, key=lambda run: run.settings.seed)
    return runs


def _stored_settings(folder: Path) -> Settings:
    try:
        return Settings.from_dict(json.loads((folder / SETTINGS_FILE).read_bytes()))
    except (FileNotFoundError, KeyError, TypeError, ValueError) as error:
        raise InputError(
            f"{folder} holds files but no {SETTINGS_FILE} that this version of train-sed wrote. "
            f"Move it away, or choose another {option('out')}."
        ) from error
