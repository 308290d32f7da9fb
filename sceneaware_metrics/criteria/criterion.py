"""The interface of a criterion. To add one, write a subclass and list it in `CRITERIA`."""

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


def parameter(
    default: Value, meaning: str, keyword: str | None = None, always_shown: bool = True
) -> Value:
    """Declare a parameter of a criterion, which also becomes a keyword and a command-line flag.

    `meaning` is its help text. `keyword` is its name as an option, if that is not the field's name.
    A number that is not `always_shown` enters signatures only if it differs from its default.
    """
    metadata = {"meaning": meaning, "keyword": keyword, "always_shown": always_shown}
    return field(default=default, metadata=metadata)


@dataclass(frozen=True)
class Criterion(ABC):
    """A rule for counting detections as hits or false positives. `str()` gives its settings."""

    name: ClassVar[str]
    extra_measures: ClassVar[tuple[str, ...]] = ()
    """The measures that it offers in addition to those that follow from TP, FP and FN."""
    needs_durations: ClassVar[bool] = False
    needs_times: ClassVar[bool] = True
    pairs_rows: ClassVar[bool] = False
    """Whether each row is one event, so that it matters how events are cut into rows."""

    @abstractmethod
    def count(self, truth: Truth, estimate: Events) -> Counts:
        """Count the hits, false alarms and misses of one set of detections."""

    @abstractmethod
    def sweep(self, truth: Truth, output: ScoredOutput) -> Sweeps:
        """Find how the counts change as the threshold falls, for each class that has scores."""

    def trim_reference(self, truth: Truth) -> Truth:
        """Cut off the ends of reference events that this criterion does not count."""
        return truth

    def convert_events(self, truth: Truth, events: Events) -> Events:
        """Return events as this criterion counts them: for example merged, or in whole segments."""
        return events

    def ignores_instants(self, times: Array) -> Array:
        """Return for each time whether an event of zero length there is ignored."""
        return np.ones(len(times), bool)

    @property
    def averages_frames(self) -> bool:
        """Whether frame scores are averaged by `frame_pooling` before any threshold applies."""
        return False

    def plan_frame_pooling(self, frames: Events, clips: int) -> Pooling:
        """Plan how frames are averaged. The `label` of a frame is the number of its window."""
        raise NotImplementedError

    @classmethod
    def keywords(cls) -> dict[str, Any]:
        """Return the dataclass field of each parameter, by its keyword."""
        return {entry.metadata["keyword"] or entry.name: entry for entry in fields(cls)}

    def find_unused_keywords(self) -> dict[str, str]:
        """Return the keywords that have no effect, each with the condition for having one."""
        return {}

    def __str__(self) -> str:
        words = [self.name]
        for entry in fields(self):
            value = getattr(self, entry.name)
            if isinstance(entry.default, float):
                if value != entry.default or entry.metadata["always_shown"]:
                    words.append(f"{entry.name}:{format_shortest(value)}")
            elif value != entry.default:
                words.append(entry.name if value is True else f"{entry.name}:{value}")
        return " ".join(words)


def format_shortest(number: float) -> str:
    """Format a number with the fewest digits that identify it: 1, not 1.0."""
    return repr(float(number)).removesuffix(".0")
