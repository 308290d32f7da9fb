"""Frame scores reduced to their detections and to their sweeps, which take far less memory.

An operating point at which the clips seen so far already exceed PSDS's limit of false positives
can never count, whatever clips follow. A range of such score levels is called a *band*. All changes
of the counts within a band are moved to its lowest level, where most of them cancel. A band that
reaches down to -inf drops them.
"""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from ..core.arrays import Array, append_value
from ..core.boxes import Boxes
from ..core.events import Events
from ..core.frames import Frames
from ..core.names import Vocabulary, index_names
from ..core.scores import Scores
from ..core.tracks import Tracks
from ..criteria.sweeps import Changes, SortedSweep, Sweep, Sweeps
from ..errors import InputError, option
from ..scoring.alignment import Aligned
from ..scoring.detection import Detector
from ..scoring.postprocessing import System
from ..scoring.rules import Rules

Band = tuple[float, float]
"""The lowest and the highest level."""


class ClipSummary(NamedTuple):
    """Enough of one clip's scores to tell whether a second copy of them agrees."""

    checksum: int
    moments: Array


@dataclass(frozen=True, eq=False)
class Reduction:
    """What is kept of the scores for one preset. Clips are those of its `ReducedScores`."""

    classes: list[str]
    """The keys of the classes, from `list_class_keys`. Labels index this list."""
    detections: Events
    sweeps: dict[str, Sweep] | None
    """None if they were not kept."""
    extremes: tuple[float, float]
    bands: dict[str, list[Band]] = field(default_factory=dict)

    @staticmethod
    def concat(
        parts: Sequence[Reduction], clip_indices: Sequence[Array], limit: float
    ) -> Reduction:
        """Join reductions, and grow the bands to where they exceed `limit` false positives.

        `clip_indices` has the new index of each part's clips, and -1 for those that are left out.
        """
        classes = sorted({name for part in parts for name in part.classes})
        label_indices = [index_names(part.classes, classes) for part in parts]
        indexed = list(zip(parts, clip_indices, label_indices, strict=True))
        sweeps, bands = {}, {}
        for name in sorted({name for part in parts for name in part.sweeps or ()}):
            pieces = [
                renumber_sweep(part.sweeps[name], clips, labels)
                for part, clips, labels in indexed
                if part.sweeps and name in part.sweeps
            ]
            sweep = Sweep.concat(pieces)
            known = _merge_bands(band for part in parts for band in part.bands.get(name, ()))
            bands[name] = grow_bands(known, sweep.false_alarms, limit)
            sweeps[name] = compact_sweep(sweep, bands[name])
        kept = sweeps if all(part.sweeps is not None for part in parts) else None
        lowest, highest = zip(*(part.extremes for part in parts), strict=True)
        events = Events.concat([part.detections.renumber(*new) for part, *new in indexed])
        events = Events(*map(_shrink, (events.clip, events.label, events.onset, events.offset)))
        return Reduction(classes, events, kept, (min(lowest), max(highest)), bands)


class ReducedDetector(Detector):
    """A detector that answers from a `Reduction`, because the scores themselves are gone."""

    has_values = False

    def __init__(self, aligned: Aligned, system: System, rules: Rules) -> None:
        super().__init__(aligned, system, rules)
        scores = aligned.scores
        assert isinstance(scores, ReducedScores)
        self._reduction = scores.reductions[rules.preset.name]
        self._clip_index = index_names(scores.summaries, scores.clips)
        self._label_index = index_names(self._reduction.classes, list_class_keys(aligned))
        if (self._label_index < 0).any() or Vocabulary(aligned.classes).notices("classes"):
            raise InputError(
                "The batches spell a class in several ways, or classes differ only in case. Spell "
                "each alike in all scores and references."
            )

    @property
    def extremes(self) -> tuple[float, float]:
        return self._reduction.extremes

    def _find_boxes(self, tracks: Tracks, boxes: list[Boxes]) -> Tracks:
        return tracks  # The boxes were found before the scores were reduced.

    def detect(self, thresholds: Array | None) -> list[Events]:
        events = Events.concat([self._reduction.detections])  # this restores 64-bit integers
        events = events.renumber(self._clip_index, self._label_index)
        return [events[np.lexsort((events.onset, events.clip, events.label))]]

    def sweeps(self) -> Sweeps:
        sweeps = self._reduction.sweeps
        if sweeps is None:
            raise InputError(
                "These scores were reduced part by part, without the counts at other thresholds. "
                f"Use {option('rank_by', 'macro.average_precision')} to keep them."
            )
        for key, label in zip(self._reduction.classes, self._label_index.tolist(), strict=True):
            if key in sweeps:
                yield label, renumber_sweep(sweeps[key], self._clip_index, self._label_index)

    def sweep_for_psds(self, over_filters: bool, resamples: Iterable[Array]) -> Sweeps:
        return self.sweeps()


class ReducedScores(Scores):
    """Scores whose values are replaced by zeros that take no memory, and by their reductions.

    Attributes:
        summaries: The summary of each clip, in the order in which the reductions number them.
        reductions: The reduction for each preset, by its name.
    """

    detector_type = ReducedDetector

    def __init__(
        self,
        scores: Scores,
        summaries: Iterable[ClipSummary],
        reductions: dict[str | None, Reduction],
    ) -> None:
        vars(self).update(vars(scores))
        self.summaries = dict(zip(scores.clips, summaries, strict=True))
        self.reductions = reductions
        self._dtype = np.result_type(*{block.dtype for block in scores.values})
        self.__setstate__({})

    def __getstate__(self) -> dict[str, object]:
        """Leave out the zeros, which pickling would write in full."""
        return vars(self) | {"values": []}

    def __setstate__(self, state: dict[str, object]) -> None:
        vars(self).update(state)
        zero, width = np.zeros((), self._dtype), len(self.classes)
        blocks: dict[Frames, Array] = {
            frames: np.broadcast_to(zero, (frames.count, width)) for frames in set(self.frames)
        }
        self.values = [blocks[frames] for frames in self.frames]


def list_class_keys(aligned: Aligned) -> list[str]:
    """Identify each class by its columns in the scores, which no later batch can change."""
    assert aligned.scores is not None
    labels = aligned.scores.classes
    return [
        repr(sorted(labels[column] for column in columns) or name)
        for name, columns in zip(aligned.classes, aligned.columns, strict=True)
    ]


def grow_bands(bands: list[Band], false_alarms: Changes, limit: float) -> list[Band]:
    """Add the longest range of levels at which there are more than `limit` false positives."""
    if np.abs(false_alarms.amount).sum(dtype=float) <= limit:
        return bands
    false_alarms = false_alarms._replace(level=lower_levels(false_alarms.level, bands))
    ordered = SortedSweep(Sweep(false_alarms=false_alarms))
    is_past = np.concatenate([[False], ordered.false_alarms.totals()[1:] > limit, [False]])
    first, stop = (is_past[1:] != is_past[:-1]).nonzero()[0].reshape(-1, 2).T
    if not len(first):
        return bands
    levels = append_value(ordered.levels, -np.inf)
    # The range that lasts to the end holds at every lower level too.
    lowest = levels[np.where(stop == len(ordered.levels), stop, stop - 1)]
    ranges = list(zip(lowest.tolist(), levels[first].tolist(), strict=True))
    touching = [each for each in ranges if any(each[0] <= low <= each[1] for low, _ in bands)]
    return _merge_bands([*bands, *touching, ranges[int((stop - first).argmax())]])


def lower_levels(levels: Array, bands: Iterable[Band]) -> Array:
    """Move each level that lies in a band to the band's lowest level."""
    for lowest, highest in bands:
        levels = np.where((levels > lowest) & (levels <= highest), lowest, levels)
    return levels


def compact_sweep(sweep: Sweep, bands: Sequence[Band]) -> Sweep:
    """Add up each clip's changes within the bands, and store them in small integer types."""
    hits, false_alarms = (
        _sum_in_bands(changes, np.zeros(len(changes.clip), np.int32), bands)[0]
        for changes in sweep[:2]
    )
    return Sweep(hits, false_alarms, *_sum_in_bands(sweep.cross_triggers, sweep.triggered, bands))


def renumber_sweep(sweep: Sweep, clip_index: Array, label_index: Array) -> Sweep:
    """Give clips and cross-triggered classes new indices, and drop those that become -1."""
    hits, false_alarms, triggers = (c._replace(clip=clip_index[c.clip]) for c in sweep[:3])
    triggered = label_index[sweep.triggered]
    kept = (triggers.clip >= 0) & (triggered >= 0)
    hits, false_alarms = hits.at(hits.clip >= 0), false_alarms.at(false_alarms.clip >= 0)
    return Sweep(hits, false_alarms, triggers.at(kept), triggered[kept])


def _merge_bands(bands: Iterable[Band]) -> list[Band]:
    merged: list[Band] = []
    for lowest, highest in sorted(bands):
        if merged and lowest <= merged[-1][1]:
            merged[-1] = merged[-1][0], max(merged[-1][1], highest)
        else:
            merged.append((lowest, highest))
    return merged


def _sum_in_bands(changes: Changes, label: Array, bands: Sequence[Band]) -> tuple[Changes, Array]:
    """Replace the changes in each band by one per clip and `label`. Return the new labels too."""
    for lowest, highest in bands:
        inside = (changes.level >= lowest) & (changes.level <= highest)
        summed = inside & (lowest > -np.inf)
        width = int(label.max(initial=0)) + 1
        keys = changes.clip[summed].astype(np.int64) * width + label[summed]
        keys, place = np.unique(keys, return_inverse=True)
        amount = np.bincount(place, changes.amount[summed], len(keys))
        clip, new_label = np.divmod(keys[amount != 0], width)
        net = Changes(np.full(len(clip), lowest, changes.level.dtype), clip, amount[amount != 0])
        (outside,) = (~inside).nonzero()
        changes = Changes.concat([changes.at(outside), net])
        label = np.concatenate([label[outside], new_label])
    return Changes(changes.level, _shrink(changes.clip), _shrink(changes.amount)), _shrink(label)


def _shrink(whole_numbers: Array) -> Array:
    """Convert whole numbers to the smallest signed integer type that holds them."""
    largest = int(max(whole_numbers.max(initial=0), -whole_numbers.min(initial=0)))
    return whole_numbers.astype(np.min_scalar_type(-largest - 1))
