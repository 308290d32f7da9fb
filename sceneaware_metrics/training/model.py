"""A network with its training state, its checkpoint file, and the device that it runs on."""

import pickle
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from statistics import fmean
from typing import NamedTuple

import torch
from torch import Tensor

from sceneaware_metrics import InputError, SettingError
from sceneaware_metrics.atomic import atomic_write
from sceneaware_metrics.errors import listed, option, quoted
from sceneaware_metrics.training.network import Network
from sceneaware_metrics.training.settings import FORMAT_VERSION, Settings

_LOADING_ERRORS = (
    pickle.UnpicklingError,
    EOFError,
    LookupError,
    OSError,
    RuntimeError,
    TypeError,
    ValueError,
)


class Validation(NamedTuple):
    """The micro F of each head on the validation split, or None if the model lacks that head."""

    scene_f: float | None
    event_f: float | None
    """The segment-based F on 20 ms segments."""

    @property
    def score(self) -> float:
        """The mean over the heads, which decides the best epoch."""
        return fmean(value for value in self if value is not None)


class Model:
    """A network and its optimiser. The initial weights depend on the seed, not on the device."""

    def __init__(self, settings: Settings, device: torch.device | str = "cpu") -> None:
        self.settings, self.device = settings, device
        with torch.random.fork_rng(devices=[]):
            torch.default_generator.manual_seed(settings.seed)
            network = Network(len(settings.scenes), len(settings.classes), settings.recipe.channels)
        self.network = network.to(device)
        self.optimizer = torch.optim.RAdam(
            network.parameters(), settings.recipe.learning_rate, foreach=True
        )
        self.history: list[Tensor] = []
        """The loss sums of each finished epoch, in the layout that `fitting` describes."""
        self.validations: list[Validation] = []
        """The scores of each finished epoch. The list is empty without a validation split."""
        # A list in the order of the state dict. A dict would be saved with different bytes after
        # loading, and then a resumed run would not equal an uninterrupted one.
        self._best_weights: list[Tensor] = []

    @property
    def best_epoch(self) -> int:
        """The epoch with the best validation score, counted from 1. The later one wins a tie."""
        return max((scores.score, epoch) for epoch, scores in enumerate(self.validations, 1))[1]

    def record_validation(self, validation: Validation) -> None:
        """Store the scores of the epoch just trained, and its weights if it is the best so far."""
        self.validations.append(validation)
        if self.best_epoch == len(self.validations):
            self._best_weights = [tensor.clone() for tensor in self.network.state_dict().values()]

    def restore_best_epoch(self) -> None:
        """Load the best epoch's weights for prediction. Do not train or save the model after it."""
        if self._best_weights:
            names = self.network.state_dict()
            self.network.load_state_dict(dict(zip(names, self._best_weights, strict=True)))

    def save(self, path: Path) -> None:
        """Write a checkpoint."""
        checkpoint = {
            "format_version": FORMAT_VERSION,
            "settings": self.settings.to_dict(),
            "network": self.network.state_dict(),
            "optimizer": self.optimizer.state_dict(),
            "history": torch.stack(self.history),
            "validations": list(map(list, self.validations)),
            "best_weights": self._best_weights,
        }
        with atomic_write(path) as temporary, temporary.open("wb") as file:
            torch.save(checkpoint, file)

    @staticmethod
    def load(path: Path, device: torch.device | str = "cpu") -> "Model":
        """Read a checkpoint of this release or an earlier one."""
        with path.open("rb") as file:
            try:
                checkpoint = dict(torch.load(file, map_location="cpu", weights_only=True))
                version = {"format_version": checkpoint["format_version"]}
                settings = Settings.from_dict(checkpoint["settings"] | version)
            except _LOADING_ERRORS as error:
                raise InputError(
                    f"{path} is damaged or is not a checkpoint of this version of train-sed. Use a "
                    "checkpoint.pt that `train-sed run` wrote. If you delete a run's checkpoint, "
                    "the run starts again."
                ) from error
        model = Model(settings, device)
        model.network.load_state_dict(checkpoint["network"])
        model.optimizer.load_state_dict(checkpoint["optimizer"])
        model.history = list(checkpoint["history"])
        model.validations = [Validation(*scores) for scores in checkpoint.get("validations", [])]
        model._best_weights = [tensor.to(device) for tensor in checkpoint.get("best_weights", [])]
        return model


def choose_device(name: str | None) -> torch.device:
    """Return the named device. Without a name, return a GPU if torch finds one."""
    cards = [f"cuda:{index}" for index in range(torch.cuda.device_count())]
    available = ["cuda", *cards] if torch.cuda.is_available() else []
    available += ["mps", "cpu"] if torch.backends.mps.is_available() else ["cpu"]
    if name not in (None, *available):
        raise SettingError(
            f"torch {torch.__version__} finds no device {quoted(name)} here. Give "
            f"{option('device')} one of {listed(available, len(available))}, or install a build of "
            "torch for your GPU."
        )
    return torch.device(name or available[0])


@contextmanager
def use_device(device: torch.device) -> Iterator[None]:
    """Make the device's results repeatable, and give advice if its memory runs out."""
    torch.backends.cudnn.deterministic = True
    try:
        yield
    except RuntimeError as error:
        # Only CUDA has an exception class for this. Other devices say it in the message.
        if not re.search("OutOfMemoryError|(allocate|not enough|out of) memory", repr(error)):
            raise
        raise InputError(
            f"The memory of the {device} device is full. Lower {option('batch_size')} or "
            f"{option('channels')}, or choose another {option('device')}."
        ) from error
