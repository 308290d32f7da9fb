"""A table of events becomes checked annotations: integer events with their own names."""

from __future__ import annotations

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from ..arrays import Array
from ..errors import InputError, counted, listed, quoted
from ..events import Events
from ..names import is_audio, positions
from ..timebase import MAX_SECONDS, to_microseconds
from . import dialects
from .headers import is_index
from .table import MISSING, Names, Table

_CLIP_WORDS = re.compile(
    r"file|path|clip|record|audio|wav|video|track|ytid|session|^(rec|utt|name$)", re.IGNORECASE
)


class Reading(NamedTuple):
    """How to read events: the label columns that the user chose, and whether confidence counts."""

    label_columns: Sequence[str] = ()
    confidence: bool = False


@dataclass(frozen=True, eq=False)
class Annotations:
    """The events of a reference or an estimate, before their names are matched to any other's."""

    source: str
    clips: list[str]
    labels: list[str]
    events: Events
    scenes: list[tuple[str, str]] = field(default_factory=list)
    """Each distinct (clip, scene)."""
    confidence: Array | None = None
    lone: bool = False
    """Whether this is one clip that no file name column names."""
    label_columns: frozenset[str] = frozenset()
    """Those of the chosen label columns that it has."""
    notices: list[str] = field(default_factory=list)
    first_seen: Callable[[str], str | None] | None = None
    """The file and line where a clip or label first appears."""

    def where(self, name: str) -> str:
        return self._line_of(name) or self.source

    def _line_of(self, name: str) -> str | None:
        return self.first_seen(name) if self.first_seen else None

    def keeping(self, rows: Array) -> Annotations:
        return replace(self, events=self.events[rows], confidence=None)

    def named(self, clip: str) -> Annotations:
        """A lone table under the name of its clip."""
        scenes = [(clip, scene) for _, scene in self.scenes]
        return replace(self, clips=[clip], scenes=scenes, lone=False)

    @staticmethod
    def joined(source: str, parts: Sequence[Annotations]) -> Annotations:
        """Parts that describe different clips, as one."""
        labels = list(dict.fromkeys(label for part in parts for label in part.labels))
        index = {label: position for position, label in enumerate(labels)}
        events: list[Events] = []
        clips: list[str] = []
        for part in parts:
            own = np.array([index[label] for label in part.labels], np.int64)
            events.append(part.events.renumbered(np.arange(len(part.clips)) + len(clips), own))
            clips += part.clips
        rated = [part.confidence for part in parts if part.confidence is not None]
        unrated = [part.source for part in parts if part.confidence is None and len(part.events)]
        if rated and unrated:
            raise InputError(
                f"{source}: some tables have a confidence column, but not {listed(unrated)}. "
                "Give it in all or in none."
            )
        return Annotations(
            source,
            clips,
            labels,
            Events.concatenate(events),
            [pair for part in parts for pair in part.scenes],
            np.concatenate(rated) if rated else None,
            label_columns=frozenset(name for part in parts for name in part.label_columns),
            notices=_summarised([*dict.fromkeys(n for part in parts for n in part.notices)]),
            first_seen=lambda name: next(filter(None, (p._line_of(name) for p in parts)), None),
        )


def _summarised(notices: list[str], most: int = 3) -> list[str]:
    if len(notices) <= most + 1:
        return notices
    return [*notices[:most], f"Other tables have {counted(len(notices) - most, 'more notice')}."]


def annotations_of(table: Table, reading: Reading, lone_name: str = "clip") -> Annotations:
    """Check every row: each is an event, a silent clip or blank."""
    files = table.find("filename")
    raven = dialects.is_raven(table)
    chosen = {name: i for name in reading.label_columns if (i := table.named(name)) is not None}
    if set(table.roles) <= {"filename", "scene_label"} or (raven and not len(table)):
        notices = []
        onset = offset = np.full(len(table), np.nan)
        labels = Names(np.full(len(table), -1), [])
    else:
        times = table.require("onset"), table.require("offset")
        label = next(iter(chosen.values())) if chosen else dialects.usual_label_column(table)
        notices = [] if files is not None else _check_lone(table, label)
        if raven:
            table = dialects.one_row_per_selection(table, times, files, label)
        onset, offset, labels = *map(table.numbers, times), table.names(label)
        if raven:
            onset, offset = dialects.in_file_time(table, onset, offset)
        if (denied := dialects.denied_rows(table)) is not None:
            onset, offset = np.where(denied, np.nan, [onset, offset])
            labels = labels._replace(codes=np.where(denied, -1, labels.codes))

    origin = table.origin
    clips = (
        Names(np.zeros(len(table), np.int64), [lone_name]) if files is None else table.names(files)
    )
    is_event = _check_rows(table, onset, offset, labels, clips)
    rows: Array | slice = slice(None) if is_event.all() else is_event
    onset, offset = to_microseconds(onset[rows]), to_microseconds(offset[rows])
    if (offset < onset).any():
        backwards = np.zeros(len(table), bool)
        backwards[rows] = offset < onset
        origin.refuse(backwards, "the offset is before the onset. Are the two columns swapped?")
    if negative := np.count_nonzero(onset < 0):
        notices.append(f"{table.source}: {counted(negative, 'negative onset')} cut to 0.")
        onset, offset = np.maximum(onset, 0), np.maximum(offset, 0)

    label_codes, label_names = labels.codes[rows], labels.names
    if not isinstance(rows, slice):  # the NA of a silent clip is no class
        label_names = [labels.names[code] for code in np.bincount(label_codes).nonzero()[0]]
        label_codes = positions(labels.names, label_names)[label_codes]

    def first_seen(name: str) -> str | None:
        for codes, names in (labels, clips):
            if name in names and (found := (codes == names.index(name)).nonzero()[0]).size:
                return origin.of(int(found[0]))
        return None

    return Annotations(
        table.source,
        clips.names,
        label_names,
        Events(clips.codes[rows], label_codes, onset, offset),
        _scenes(table, clips),
        _confidence(table, is_event) if reading.confidence else None,
        lone=files is None and len(table.header) > 0,
        label_columns=frozenset(chosen),
        notices=notices,
        first_seen=first_seen,
    )


def _check_rows(table: Table, onset: Array, offset: Array, labels: Names, clips: Names) -> Array:
    in_range = np.maximum(np.abs(onset), np.abs(offset)) <= MAX_SECONDS
    is_event: Array = in_range & (labels.codes >= 0) & (clips.codes >= 0)
    if is_event.all():
        return is_event
    refuse = table.origin.refuse
    no_label = np.array([*(name.lower() in MISSING for name in labels.names), True])[labels.codes]
    quiet = np.isnan(onset) & np.isnan(offset) & no_label
    refuse(
        ~quiet & (np.isnan(onset) | np.isnan(offset)),
        "a time is missing. An event needs an onset and an offset; a silent clip has only its "
        "file name.",
    )
    refuse(~quiet & ~in_range, "a time is infinite or beyond 10^8 s. Write times in seconds.")
    refuse(~quiet & (labels.codes < 0), "the event has no label. Add one, or remove the row.")
    refuse(~quiet & (clips.codes < 0), "the event has no file name. Write it in every row.")
    return is_event


def _check_lone(table: Table, label: int) -> list[str]:
    """A file name column that is not recognised would pile all clips onto one."""
    if dialects.is_raven(table):
        return []
    varying = []
    for index, (name, role) in enumerate(zip(table.header, table.roles, strict=True)):
        if role or index == label:
            continue
        values = table.names(index).names
        if len(values) > 1 and (_CLIP_WORDS.search(name) or any(map(is_audio, values))):
            raise InputError(
                f"{table.source} has no filename column, so it would be scored as one clip, but "
                f"the column {quoted(name)} seems to name clips ({listed(values, 2)}). "
                "Rename it to 'filename', or remove it."
            )
        if len(values) > 1 and not is_index(name):
            varying.append(name)
    if not varying:
        return []
    return [f"{table.source} has no filename column and is one clip. Unread: {listed(varying)}."]


def _scenes(table: Table, clips: Names) -> list[tuple[str, str]]:
    if (column := table.find("scene_label")) is None:
        return []
    codes, scenes = table.names(column)
    pairs = (clips.codes * len(scenes) + codes)[(codes >= 0) & (clips.codes >= 0)]
    distinct = np.sort(pd.unique(pairs))  # faster than np.unique where most rows repeat
    clip, scene = np.divmod(distinct, max(len(scenes), 1))
    return [(clips.names[c], scenes[s]) for c, s in zip(clip.tolist(), scene.tolist(), strict=True)]


def _confidence(table: Table, is_event: Array) -> Array | None:
    if (column := table.find("confidence")) is None:
        return None
    values = table.numbers(column)
    if np.isnan(values).all() and len(values):
        return None
    table.origin.refuse(is_event & np.isnan(values), "the confidence is missing. Fill it in.")
    return values[is_event]
