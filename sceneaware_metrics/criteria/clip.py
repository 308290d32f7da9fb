"""The clip criterion, or tagging: one decision per class and clip."""

from dataclasses import dataclass, replace
from typing import ClassVar

import numpy as np

from ..core.arrays import Array
from ..core.counts import Counts, Truth
from ..core.events import Events
from ..core.measures import AREAS, NEGATIVE_RATES
from ..core.tracks import Confidences, ScoredOutput
from .criterion import Criterion
from .decisions import count_decisions, sweep_pieces, sweep_rows
from .sweeps import Sweeps


@dataclass(frozen=True)
class Clip(Criterion):
    """A class is active in a clip if it has any event there, and its score is its largest.

    >>> sam.evaluate([(0, 1, "dog")], [(5, 6, "dog")], criterion=sam.Clip()).micro["tp"]
    1
    """

    name: ClassVar[str] = "clip"
    gives: ClassVar[tuple[str, ...]] = AREAS + NEGATIVE_RATES
    needs_times: ClassVar[bool] = False

    def count(self, truth: Truth, estimate: Events) -> Counts:
        counts = count_decisions(_tags_of(truth), _tags(estimate), np.ones(truth.clips, np.int64))
        return replace(counts, where=replace(counts.where, offset=counts.where.onset))

    def sweep(self, truth: Truth, output: ScoredOutput) -> Sweeps:
        if isinstance(output, Confidences):
            return sweep_rows(_tags_of(truth), replace(output, events=_tags(output.events)))
        clip = np.arange(truth.clips)
        levels = output.peaks("Sweeping thresholds")
        pieces = _tags(Events(clip, np.zeros_like(clip), clip, clip))
        return sweep_pieces(_tags_of(truth), pieces, ((label, peak) for label, _, peak in levels))

    def ignores(self, times: Array) -> Array:
        return np.zeros(len(times), bool)


def _tags(events: Events) -> Events:
    """Each event as the one segment of its clip."""
    return Events(events.clip, events.label, np.zeros_like(events.clip), np.ones_like(events.clip))


def _tags_of(truth: Truth) -> Truth:
    return truth._replace(events=_tags(truth.events), optional=_tags(truth.optional))
