"""Events as columns of integers, which is the form in which criteria see them.

Times are rounded once to whole microseconds, and are then compared exactly.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from .arrays import Array, as_array


@dataclass(frozen=True, eq=False)
class Events:
    """A table of events. `clip` and `label` index lists of names, and times are microseconds."""

    clip: Array
    label: Array
    onset: Array
    offset: Array

    def __len__(self) -> int:
        return len(self.clip)

    def __getitem__(self, rows: Array | slice) -> Events:
        return Events(self.clip[rows], self.label[rows], self.onset[rows], self.offset[rows])

    @staticmethod
    def concat(parts: Sequence[Events]) -> Events:
        columns = [(part.clip, part.label, part.onset, part.offset) for part in parts]
        nothing = (np.empty(0, np.int64),) * 4
        return Events(*map(np.concatenate, zip(nothing, *columns, strict=True)))

    def renumber(self, clips: Array, labels: Array) -> Events:
        """Give clips and labels new indices. Events whose clip or label becomes -1 are dropped."""
        events = Events(clips[self.clip], labels[self.label], self.onset, self.offset)
        if clips.min(initial=0) >= 0 and labels.min(initial=0) >= 0:
            return events
        return events[(events.clip >= 0) & (events.label >= 0)]

    def separate_classes(self, clips: int) -> Events:
        """Make each class of each clip a clip of its own, so that classes are never compared."""
        return Events(self.label * clips + self.clip, self.label, self.onset, self.offset)

    def sort_by_onset(self) -> Events:
        return self[np.lexsort((self.onset, self.clip))]

    def ends(self, clips: int) -> Array:
        """Return the last offset in each clip, or 0 for a clip without events."""
        ends = np.zeros(clips, np.int64)
        np.maximum.at(ends, self.clip, self.offset)
        return ends

    @property
    def end(self) -> int:
        return int(self.offset.max(initial=0))

    def to_frame(self, clips: Sequence[str], labels: Sequence[str]) -> pd.DataFrame:
        """Convert to a DataFrame with names and seconds, in the columns that DCASE uses."""
        return pd.DataFrame(
            {
                "filename": np.array(clips, dtype=object)[self.clip],
                "onset": to_seconds(self.onset),
                "offset": to_seconds(self.offset),
                "event_label": np.array(labels, dtype=object)[self.label],
            }
        )


NO_EVENTS = Events.concat([])


MICROSECONDS = 1_000_000
MAX_SECONDS = 1e8
HOUR = 3600 * MICROSECONDS


def as_decimal(values: Any) -> Array:
    """Convert to float64, reading a float32 as its shortest decimal: 100.02, not 100.019997."""
    array = as_array(values)
    if array.dtype.kind == "f" and array.dtype.itemsize < 8:
        distinct, index = np.unique(array, return_inverse=True)
        return distinct.astype(str).astype(np.float64)[index].reshape(array.shape)
    return array.astype(np.float64, copy=False)


def to_microseconds(seconds: Any) -> Array:
    return np.asarray(np.rint(as_decimal(seconds) * MICROSECONDS), dtype=np.int64)


def to_seconds(microseconds: Array) -> Array:
    return microseconds / MICROSECONDS


def scale_lengths(lengths: Array, ratio: float) -> Array:
    """Multiply lengths by a ratio, and round them to whole microseconds."""
    return np.asarray(np.rint(lengths * ratio), dtype=np.int64)
