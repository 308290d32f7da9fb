"""Frame scores reduced to their detections and to the changes of their counts.

An operating point at which the clips seen so far already pass PSDS's limit of false positives can
never count, whatever clips follow. A run of such levels is a *band*. All changes in a band are
moved to its lowest level, where most cancel, and a band that reaches down to -inf drops them.
"""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from ..core.arrays import Array
from ..core.events import Events
from ..core.frames import Frames
from ..core.names import index_names
from ..core.scores import Scores
from ..criteria.sweeps import Changes, SortedSweep, Sweep

Band = tuple[float, float]
"""The lowest and the highest level."""


class Summary(NamedTuple):
    """What remains of one clip's scores: enough to tell whether a second copy agrees."""

    frames: Frames
    checksum: int
    moments: Array


@dataclass(frozen=True, eq=False)
class Remainder:
    """What one preset keeps. Clips are rows of its `Reduced`, and labels index `classes`.

    Those are not the classes' names but their keys, which no later batch changes.
    """

    classes: list[str]
    detections: Events
    sweeps: dict[str, Sweep]
    extremes: tuple[float, float]
    bands: dict[str, list[Band]] = field(default_factory=dict)


@dataclass(frozen=True, eq=False)
class Reduced:
    clips: list[str]
    summaries: list[Summary]
    template: Scores
    """Scores of no clip, with the classes and the precision of the real ones."""
    remainders: dict[str | None, Remainder]
    """By the name of the preset."""


class ReducedScores(Scores):
    """Stands in for the scores when clips and classes are matched. Its values are all 0."""

    def __init__(self, reduced: Reduced) -> None:
        vars(self).update(vars(reduced.template))
        self.reduced, self.clips = reduced, reduced.clips
        self.frames = [summary.frames for summary in reduced.summaries]
        zero, width = np.zeros((), reduced.template.values[0].dtype), len(self.classes)
        blocks = {f: np.broadcast_to(zero, (f.count, width)) for f in dict.fromkeys(self.frames)}
        self.values = [blocks[frames] for frames in self.frames]


def united(parts: Sequence[Remainder], new_rows: Sequence[Array], allowed: float) -> Remainder:
    """`new_rows` has each part's clips in the whole, and -1 for those that are left out.

    The bands grow to where the parts together have more false positives than `allowed`.
    """
    classes = sorted({name for part in parts for name in part.classes})
    labels = [index_names(part.classes, classes) for part in parts]
    owners = list(zip(parts, new_rows, labels, strict=True))
    sweeps, bands = {}, {}
    for name in sorted({name for part in parts for name in part.sweeps}):
        own = [renumbered(p.sweeps[name], rows, new) for p, rows, new in owners if name in p.sweeps]
        sweep = _concatenated(own)
        known = _widest(band for part in parts for band in part.bands.get(name, ()))
        bands[name] = grown(known, sweep.false_alarms, allowed)
        sweeps[name] = collapsed(sweep, bands[name])
    lowest, highest = zip(*(part.extremes for part in parts), strict=True)
    found = Events.concat([p.detections.renumber(rows, new) for p, rows, new in owners])
    detections = Events(*map(_small, (found.clip, found.label, found.onset, found.offset)))
    return Remainder(classes, detections, sweeps, (min(lowest), max(highest)), bands)


def grown(bands: list[Band], false_alarms: Changes, allowed: float) -> list[Band]:
    """With the longest run of levels that have more false positives than `allowed`."""
    if np.abs(false_alarms.amount).sum(dtype=float) <= allowed:
        return bands
    false_alarms = false_alarms._replace(level=lowered(false_alarms.level, bands))
    ordered = SortedSweep(Sweep(false_alarms=false_alarms))
    is_past = np.concatenate([[False], ordered.false_alarms.totals()[1:] > allowed, [False]])
    first, stop = (is_past[1:] != is_past[:-1]).nonzero()[0].reshape(-1, 2).T
    if not len(first):
        return bands
    levels = np.append(ordered.levels, -np.inf)
    # The run that lasts to the end holds at every lower level too.
    lowest = levels[np.where(stop == len(ordered.levels), stop, stop - 1)]
    runs = list(zip(lowest.tolist(), levels[first].tolist(), strict=True))
    touching = [run for run in runs if any(run[0] <= low <= run[1] for low, _ in bands)]
    return _widest([*bands, *touching, runs[int((stop - first).argmax())]])


def lowered(levels: Array, bands: Iterable[Band]) -> Array:
    for lowest, highest in bands:
        levels = np.where((levels > lowest) & (levels <= highest), lowest, levels)
    return levels


def collapsed(sweep: Sweep, bands: Sequence[Band]) -> Sweep:
    """With the changes in the bands added up per clip, and in small types."""
    hits, false_alarms = (
        _netted(changes, np.zeros(len(changes.clip), np.int32), bands)[0] for changes in sweep[:2]
    )
    return Sweep(hits, false_alarms, *_netted(sweep.cross_triggers, sweep.triggered, bands))


def renumbered(sweep: Sweep, clips: Array, labels: Array) -> Sweep:
    """Under new indices. The changes of a clip or a triggered class that becomes -1 go."""
    hits, false_alarms, triggers = (c._replace(clip=clips[c.clip]) for c in sweep[:3])
    triggered = labels[sweep.triggered]
    kept = (triggers.clip >= 0) & (triggered >= 0)
    hits, false_alarms = hits.at(hits.clip >= 0), false_alarms.at(false_alarms.clip >= 0)
    return Sweep(hits, false_alarms, triggers.at(kept), triggered[kept])


def _concatenated(sweeps: list[Sweep]) -> Sweep:
    *changes, triggered = zip(*sweeps, strict=True)
    hits, false_alarms, triggers = map(Changes.concat, changes)
    return Sweep(hits, false_alarms, triggers, np.concatenate(triggered))


def _widest(bands: Iterable[Band]) -> list[Band]:
    """Bands that meet become one."""
    joined: list[Band] = []
    for lowest, highest in sorted(bands):
        if joined and lowest <= joined[-1][1]:
            joined[-1] = joined[-1][0], max(joined[-1][1], highest)
        else:
            joined.append((lowest, highest))
    return joined


def _netted(changes: Changes, other: Array, bands: Sequence[Band]) -> tuple[Changes, Array]:
    """`other` is a second key beside the clip."""
    for lowest, highest in bands:
        inside = (changes.level >= lowest) & (changes.level <= highest)
        summed = inside & (lowest > -np.inf)
        width = int(other.max(initial=0)) + 1
        keys = changes.clip[summed].astype(np.int64) * width + other[summed]
        keys, place = np.unique(keys, return_inverse=True)
        amount = np.bincount(place, changes.amount[summed], len(keys))
        clip, second = np.divmod(keys[amount != 0], width)
        net = Changes(np.full(len(clip), lowest, changes.level.dtype), clip, amount[amount != 0])
        (outside,) = (~inside).nonzero()
        changes = Changes.concat([changes.at(outside), net])
        other = np.concatenate([other[outside], second])
    return Changes(changes.level, _small(changes.clip), _small(changes.amount)), _small(other)


def _small(whole_numbers: Array) -> Array:
    largest = int(max(whole_numbers.max(initial=0), -whole_numbers.min(initial=0)))
    return whole_numbers.astype(np.min_scalar_type(-largest - 1))
