"""The event criterion: events pair one to one when their ends lie within a collar."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from ..core.arrays import Array
from ..core.counts import Counts, Truth
from ..core.events import Events
from ..core.timebase import MAX_SECONDS, scale_lengths, to_microseconds
from ..core.tracks import ScoredOutput
from ..errors import SettingError, check_range, option
from .criterion import Criterion, parameter
from .pairing import count_pairs, sweep_pairs, within
from .sweeps import Sweeps


@dataclass(frozen=True)
class Event(Criterion):
    """Events pair one to one, for the most hits, where their onsets and offsets fit.

    Args:
        collar: The seconds by which onsets may differ.
        offset_ratio: Offsets may differ by this share of the reference's length, or the collar.
        onset_only: Ignore offsets.
        offset_only: Ignore onsets.

    >>> sam.evaluate([(0, 2, "dog")], [(0.1, 2.3, "dog")], criterion=sam.Event()).micro["tp"]
    1
    """

    collar: float = parameter(0.2, "the tolerance in seconds")
    offset_ratio: float = parameter(0.2, "offset tolerance per length")
    onset_only: bool = parameter(False, "ignore offsets")
    offset_only: bool = parameter(False, "ignore onsets")
    name: ClassVar[str] = "event"
    pairs_rows: ClassVar[bool] = True

    def __post_init__(self) -> None:
        check_range("The collar", self.collar, 0, MAX_SECONDS)
        check_range("The offset ratio", self.offset_ratio, 0, 1)
        if self.onset_only and self.offset_only:
            raise SettingError("Onset-only and offset-only exclude each other. Choose one.")

    def count(self, truth: Truth, estimate: Events) -> Counts:
        return count_pairs(self._fitting, truth, estimate, substitutions=True)

    def sweep(self, truth: Truth, output: ScoredOutput) -> Sweeps:
        return sweep_pairs(self._fitting, truth, output)

    def ignores(self, times: Array) -> Array:
        return np.zeros(len(times), bool)

    def without_effect(self) -> dict[str, str]:
        return {"offset_ratio": f"without {option('onset_only', True)}"} if self.onset_only else {}

    def _fitting(self, reference: Events, estimate: Events, clips: int) -> tuple[Array, Array]:
        collar = to_microseconds(self.collar)
        lengths = reference.offset - reference.onset
        tolerance = np.maximum(collar, scale_lengths(lengths, self.offset_ratio))
        if self.offset_only:
            centre, reach, times = reference.offset, tolerance, estimate.offset
        else:
            centre, reach, times = reference.onset, collar, estimate.onset
        true, detected = within(reference, centre - reach, centre + reach, estimate, times, clips)
        if self.onset_only or self.offset_only:
            return true, detected
        fits = np.abs(reference.offset[true] - estimate.offset[detected]) <= tolerance[true]
        return true[fits], detected[fits]
