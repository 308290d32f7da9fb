"""The settings that decide a run's result: its method, seed, recipe and data."""

from collections.abc import Iterable, Mapping
from dataclasses import asdict, dataclass, replace
from typing import Any

from sceneaware_metrics import SettingError
from sceneaware_metrics.errors import option

FORMAT_VERSION = 2
"""The version of settings files and checkpoints. Version 1 had no validation split."""


@dataclass(frozen=True)
class Method:
    """The parameters of the loss, from Equations 3 to 9 of Nada et al.

    The six methods of the papers differ only in these. A task with weight 0 has no network head.
    """

    scene_weight: float = 1.0
    event_weight: float = 1.0
    eta: float = 0.0
    """The focusing exponent of the scene loss. With 0, the loss is plain cross-entropy."""
    gamma: float = 0.0
    """The focusing exponent of active frames."""
    zeta: float = 0.0
    """The focusing exponent of inactive frames."""
    temperature: float | None = None
    """The temperature of the dynamic weight average, or None if the method does not use it."""

    @property
    def is_adaptive(self) -> bool:
        """Whether the loss weights change during training."""
        return any((self.temperature, self.eta, self.gamma, self.zeta))


METHODS = {
    "cnn": Method(event_weight=0.0),
    "crnn": Method(scene_weight=0.0),
    "mtl": Method(scene_weight=0.001),
    "mtl-dwa": Method(temperature=1.0),
    "mtl-mfl1": Method(eta=1.0, gamma=1.0, zeta=1.0),
    "mtl-mfl2": Method(scene_weight=0.001, eta=1.0, gamma=1.0, zeta=0.0625),
}

_FOCAL_METHODS = {"mtl-mfl1", "mtl-mfl2"}
_METHODS_BY_PARAMETER = {
    "scene_weight": {"mtl", *_FOCAL_METHODS},
    "event_weight": {"mtl", *_FOCAL_METHODS},
    "eta": _FOCAL_METHODS,
    "gamma": _FOCAL_METHODS,
    "zeta": _FOCAL_METHODS,
    "temperature": {"mtl-dwa"},
}


def choose_methods(names: Iterable[str], parameters: Mapping[str, float]) -> dict[str, Method]:
    """Look up methods by name, and set each parameter in the methods that have it."""
    methods = {name: METHODS[name] for name in names}
    for parameter, value in parameters.items():
        affected = _METHODS_BY_PARAMETER[parameter]
        if affected.isdisjoint(methods):
            raise SettingError(
                f"{option(parameter)} would have no effect: it is a parameter of "
                f"{', '.join(sorted(affected))} only."
            )
        for name in affected.intersection(methods):
            methods[name] = replace(methods[name], **{parameter: value})
    return methods


@dataclass(frozen=True)
class Recipe:
    """The choices that all runs of an experiment share. The defaults are the authors' choices."""

    channels: int = 128
    epochs: int = 300
    batch_size: int = 64
    learning_rate: float = 2e-4
    threshold: float = 0.5


@dataclass(frozen=True)
class DataSummary:
    """What a run stores about its data. The digests show whether the data has changed."""

    sample_rate: int
    scenes: list[str]
    classes: list[str]
    training_digest: str
    evaluation_digest: str
    validation_digest: str | None = None


@dataclass(frozen=True)
class Settings:
    """The content of a run's `settings.json`."""

    method: Method
    seed: int
    recipe: Recipe
    data: DataSummary

    @property
    def scenes(self) -> list[str]:
        """The outputs of the scene head. The list is empty if the method has no such head."""
        return self.data.scenes if self.method.scene_weight else []

    @property
    def classes(self) -> list[str]:
        """The outputs of the event head. The list is empty if the method has no such head."""
        return self.data.classes if self.method.event_weight else []

    def to_dict(self) -> dict[str, Any]:
        return {"format_version": FORMAT_VERSION, **asdict(self)}

    @staticmethod
    def from_dict(stored: dict[str, Any]) -> "Settings":
        """Rebuild the settings. Other content raises ValueError, KeyError or TypeError."""
        if stored["format_version"] not in (1, FORMAT_VERSION):
            raise ValueError(f"format version {stored['format_version']} is unknown")
        return Settings(
            Method(**stored["method"]),
            stored["seed"],
            Recipe(**stored["recipe"]),
            DataSummary(**stored["data"]),
        )


_DIGEST_CHANGES = {
    "training_digest": "the training audio or annotations differ",
    "evaluation_digest": "the evaluation audio differs",
    "validation_digest": "the validation split differs, or was added or removed",
}


def describe_changes(old: Settings, method: Method, recipe: Recipe, data: DataSummary) -> list[str]:
    """Describe how a method, a recipe and data differ from those of an earlier run.

    The number of epochs may differ, because no epoch depends on how many epochs follow it.
    """
    before = vars(old.method) | vars(old.recipe) | vars(old.data)
    return [
        _DIGEST_CHANGES.get(name, f"{name} was {before[name]} and is now {value}")
        for name, value in (vars(method) | vars(recipe) | vars(data)).items()
        if value != before[name] and name != "epochs"
    ]
