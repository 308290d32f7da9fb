"""The overlap criterion: events pair one to one by their intersection over union."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from ..core.arrays import Array
from ..core.counts import Counts, Truth
from ..core.events import Events
from ..core.tracks import ScoredOutput
from ..errors import SettingError, check_range
from .criterion import Criterion, parameter
from .pairing import count_pairs, sweep_pairs, within
from .sweeps import Sweeps


@dataclass(frozen=True)
class Overlap(Criterion):
    """Events of one class pair one to one, for the most hits, where they overlap enough.

    Args:
        min_iou: Their intersection over their union must be above this.

    >>> sam.evaluate([(0, 2, "dog")], [(1, 3, "dog")], criterion=sam.Overlap(0.3)).micro["tp"]
    1
    """

    min_iou: float = parameter(0.3, "intersection over union to exceed")
    name: ClassVar[str] = "overlap"
    pairs_rows: ClassVar[bool] = True

    def __post_init__(self) -> None:
        check_range("The least intersection over union", self.min_iou, 0, 1)
        if self.min_iou == 1:
            raise SettingError("No intersection over union is above 1. Choose a lower limit.")

    def count(self, truth: Truth, estimate: Events) -> Counts:
        return count_pairs(self._fitting, truth, estimate, substitutions=False)

    def sweep(self, truth: Truth, output: ScoredOutput) -> Sweeps:
        return sweep_pairs(self._fitting, truth, output)

    def _fitting(self, reference: Events, estimate: Events, clips: int) -> tuple[Array, Array]:
        # A detection that starts further from the onset leaves too much of the union unshared.
        later = (reference.offset - reference.onset) * (1 - self.min_iou)
        longest = (estimate.offset - estimate.onset).max(initial=0)
        earlier = np.minimum(later / max(self.min_iou, 1e-15), longest)
        low = reference.onset - earlier.astype(np.int64) - 1
        high = reference.onset + later.astype(np.int64) + 1
        true, detected = within(reference, low, high, estimate, estimate.onset, clips)
        onsets = reference.onset[true], estimate.onset[detected]
        offsets = reference.offset[true], estimate.offset[detected]
        shared = np.minimum(*offsets) - np.maximum(*onsets)
        union = np.maximum(*offsets) - np.minimum(*onsets)
        fits = shared / np.maximum(union, 1) > self.min_iou
        return true[fits], detected[fits]
