"""An experiment's folder: one run for each method and seed, never mixed and never redone."""

import json
import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from filelock import FileLock, Timeout

from sceneaware_metrics import InputError, SettingError
from sceneaware_metrics.atomic import write_text
from sceneaware_metrics.progress import tracked
from sceneaware_metrics.training.corpus import Corpus
from sceneaware_metrics.training.fitting import history_table, train_epoch
from sceneaware_metrics.training.methods import METHODS, Method
from sceneaware_metrics.training.model import Model
from sceneaware_metrics.training.prediction import write_predictions, write_table
from sceneaware_metrics.training.settings import Recipe, Settings, differences

SETTINGS_FILE = "settings.json"
CHECKPOINT_FILE = "checkpoint.pt"
HISTORY_FILE = "history.tsv"
"""Written last, so it marks a finished run."""


@dataclass(frozen=True)
class Run:
    folder: Path
    settings: Settings

    @property
    def method(self) -> str:
        return self.folder.parent.name

    @property
    def finished(self) -> bool:
        return (self.folder / HISTORY_FILE).exists()

    def complete(self, corpus: Corpus) -> None:
        """Does whatever is left of the run."""
        if self.finished:
            return
        checkpoint, recipe = self.folder / CHECKPOINT_FILE, self.settings.recipe
        model = Model.load(checkpoint) if checkpoint.exists() else Model(self.settings)
        if model.settings != self.settings:
            raise InputError(f"{checkpoint} belongs to another run. Move it away.")
        self.folder.mkdir(parents=True, exist_ok=True)
        write_text(self.folder / SETTINGS_FILE, json.dumps(self.settings.to_dict(), indent=2))
        epochs_left = range(len(model.history), recipe.epochs)
        for _ in tracked(epochs_left, f"Epochs of {self.method}, seed {self.settings.seed}"):
            train_epoch(model, corpus.examples)
            model.save(checkpoint)
        write_predictions(model, corpus.evaluation_recordings, recipe.threshold, self.folder)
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
            f"Another train-sed is working in {out}. Wait for it, or choose another --out."
        ) from error


def plan(
    out: Path, corpus: Corpus, recipe: Recipe, methods: Mapping[str, Method], seeds: int
) -> list[Run]:
    """The runs asked for, seed by seed, provided that they agree with those already there."""
    for run in started_runs(out):
        old = run.settings
        changes = [
            *differences(old.recipe, recipe),
            *differences(old.data, corpus.summary),
            *differences(old.method, methods.get(run.method, old.method)),
        ]
        if changes:
            raise SettingError(
                f"{run.folder} was trained under other settings or on other data: "
                f"{'; '.join(changes)}. Restore them, or choose another --out."
            )
    return [
        Run(out / name / f"seed{seed}", Settings(method, seed, recipe, corpus.summary))
        for seed in range(seeds)
        for name, method in methods.items()
    ]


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
            "Move it away, or choose another --out."
        ) from error
