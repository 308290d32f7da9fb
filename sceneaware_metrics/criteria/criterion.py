"""What every criterion does and declares. A new one is a subclass, and an entry in `CRITERIA`."""

from __future__ import annotations

from abc import ABC, abstractmethod
from dataclasses import dataclass, field, fields
from typing import Any, ClassVar, TypeVar

import numpy as np

from ..core.arrays import Array
from ..core.counts import Counts, Truth
from ..core.events import Events
from ..core.frames import Pooling
from ..core.tracks import ScoredOutput
from .sweeps import Sweeps

Value = TypeVar("Value")


def parameter(default: Value, meaning: str, keyword: str | None = None) -> Value:
    """A field of a criterion. It is also a keyword of the library, and a flag of the command."""
    return field(default=default, metadata={"meaning": meaning, "keyword": keyword})


@dataclass(frozen=True)
class Criterion(ABC):
    """The rule by which detections are hits or false positives. `str()` gives its settings."""

    name: ClassVar[str]
    gives: ClassVar[tuple[str, ...]] = ()
    """The measures that it has beyond those of TP, FP and FN."""
    needs_durations: ClassVar[bool] = False
    needs_times: ClassVar[bool] = True
    pairs_rows: ClassVar[bool] = False
    """Whether each row is one event, so that it matters how events are cut into rows."""

    @abstractmethod
    def count(self, truth: Truth, estimate: Events) -> Counts:
        """The outcome of one set of detections."""

    @abstractmethod
    def sweep(self, truth: Truth, output: ScoredOutput) -> Sweeps:
        """How the counts change as the threshold falls, for each class that has scores."""

    def as_counted(self, truth: Truth, events: Events) -> Events:
        """The events of either side as this criterion takes them, say merged or in segments."""
        return events

    def ignores(self, times: Array) -> Array:
        """Whether an event of zero length at each of these times cannot count."""
        return np.ones(len(times), bool)

    @property
    def averages_frames(self) -> bool:
        return False

    def frame_pooling(self, frames: Events, clips: int) -> Pooling:
        """If it `averages_frames`, how. A frame's label is the number of its window."""
        raise NotImplementedError

    @classmethod
    def keywords(cls) -> dict[str, Any]:
        """The field of each parameter, by its keyword."""
        return {own.metadata["keyword"] or own.name: own for own in fields(cls)}

    def without_effect(self) -> dict[str, str]:
        """The keywords that its other parameters switch off, each with what it would need."""
        return {}

    def __str__(self) -> str:
        words = [self.name]
        for own in fields(self):
            value = getattr(self, own.name)
            if isinstance(own.default, float):
                words.append(f"{own.name}:{shortest(value)}")
            elif value != own.default:
                words.append(own.name if value is True else f"{own.name}:{value}")
        return " ".join(words)


def shortest(number: float) -> str:
    return repr(float(number)).removesuffix(".0")
