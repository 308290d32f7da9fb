"""A network with the state of its training, and its checkpoint file."""

import pickle
from pathlib import Path
from statistics import fmean
from typing import NamedTuple

import torch
from torch import Tensor

from sceneaware_metrics import InputError
from sceneaware_metrics.atomic import atomic_write
from sceneaware_metrics.training.devices import CPU
from sceneaware_metrics.training.losses import LossSums
from sceneaware_metrics.training.network import Network
from sceneaware_metrics.training.settings import Settings

FORMAT_VERSION = 2
"""Version 1 had no validation."""
_NOT_OUR_FILE = (pickle.UnpicklingError, EOFError, LookupError, RuntimeError, TypeError, ValueError)


class Validation(NamedTuple):
    """Each head's micro F on the validation split; None for a head that the model lacks."""

    scene_f: float | None
    event_f: float | None

    @property
    def score(self) -> float:
        return fmean(value for value in self if value is not None)


class Model:
    """Starts from weights that depend only on the seed, whatever the device."""

    def __init__(self, settings: Settings, device: torch.device = CPU) -> None:
        self.settings, self.device = settings, device
        with torch.random.fork_rng(devices=[]):
            torch.default_generator.manual_seed(settings.seed)
            network = Network(len(settings.scenes), len(settings.classes), settings.recipe.channels)
        self.network = network.to(device)
        self.optimizer = torch.optim.RAdam(
            self.network.parameters(), settings.recipe.learning_rate, foreach=True
        )
        self.history: list[LossSums] = []
        """One entry for each finished epoch, with the scenes' tasks before the classes'."""
        self.validations: list[Validation] = []
        """One entry for each finished epoch, or none without a validation split."""
        self._best_weights: list[Tensor] = []
        """In the order of the state dict, whose names would not be saved alike after loading."""

    @property
    def best_epoch(self) -> int:
        """Counted from 1: the last of those with the best validation score, or just the last."""
        scores = [(each.score, epoch) for epoch, each in enumerate(self.validations, 1)]
        return max(scores)[1] if scores else len(self.history)

    def record(self, validation: Validation) -> None:
        """Takes the score of the epoch just trained, and keeps its weights if it is the best."""
        self.validations.append(validation)
        if self.best_epoch == len(self.validations):
            self._best_weights = [each.clone() for each in self.network.state_dict().values()]

    def return_to_best_epoch(self) -> None:
        """For predicting. Training goes on from the last epoch, so neither train nor save after."""
        if self._best_weights:
            names = self.network.state_dict()
            self.network.load_state_dict(dict(zip(names, self._best_weights, strict=True)))

    def save(self, path: Path) -> None:
        checkpoint = {
            "format_version": FORMAT_VERSION,
            "settings": self.settings.to_dict(),
            "network": self.network.state_dict(),
            "optimizer": self.optimizer.state_dict(),
            "history": torch.stack([torch.stack(epoch) for epoch in self.history]),
            "validations": [list(each) for each in self.validations],
            "best_weights": self._best_weights,
        }
        with atomic_write(path) as temporary, temporary.open("wb") as file:
            torch.save(checkpoint, file)

    @classmethod
    def load(cls, path: Path, device: torch.device = CPU) -> "Model":
        with path.open("rb") as file:
            try:
                checkpoint = dict(torch.load(file, map_location="cpu", weights_only=True))
                if checkpoint["format_version"] not in (1, FORMAT_VERSION):
                    raise ValueError("unknown format version")
                settings = Settings.from_dict(checkpoint["settings"])
            except (*_NOT_OUR_FILE, OSError) as error:
                raise InputError(
                    f"{path} is damaged or is not a checkpoint of this version of train-sed. "
                    "Use a checkpoint.pt that `train-sed run` wrote; a run without one starts anew."
                ) from error
        model = cls(settings, device)
        model.network.load_state_dict(checkpoint["network"])
        model.optimizer.load_state_dict(checkpoint["optimizer"])
        model.history = [LossSums(*epoch) for epoch in checkpoint["history"]]
        model.validations = [Validation(*each) for each in checkpoint.get("validations", [])]
        model._best_weights = [each.to(device) for each in checkpoint.get("best_weights", [])]
        return model
