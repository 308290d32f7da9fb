"""Tables of events under their own clip names and labels, and the hashes that signatures show.

No hash depends on the order of rows.
"""

from __future__ import annotations

import hashlib
import json
from collections.abc import Callable, Container, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np

from ..errors import InputError, counted, listed
from .arrays import Array, invert_selection
from .events import Events
from .names import index_names, path_parts

DEFAULT_LABEL = "event"
MAX_NOTICES = 3


class TextColumn(NamedTuple):
    """A column of text. Each row's code is an index into the distinct names, or -1 if empty."""

    codes: Array
    names: list[str]

    def to_list(self) -> list[str]:
        texts: list[str] = np.array([*self.names, ""], dtype=object)[self.codes].tolist()
        return texts

    def isin(self, names: Container[str]) -> Array:
        """Mark the rows that have one of these names. An empty cell has the name ""."""
        return np.array([name in names for name in (*self.names, "")])[self.codes]

    def find(self, name: str) -> int:
        """Return the first row that has this name."""
        return int((self.codes == self.names.index(name)).argmax())

    def rename(self, names: list[str]) -> TextColumn:
        """Replace each name. Names that become equal are merged, and "" empties the cell."""
        distinct = [*dict.fromkeys(filter(None, names))]
        return TextColumn(index_names([*names, None], distinct)[self.codes], distinct)

    def select(self, rows: Array) -> TextColumn:
        """Keep only these rows, and the names that they have."""
        codes = self.codes[rows]
        uses = np.bincount(codes + 1, minlength=len(self.names) + 1)[1:].tolist()
        names = [name if used else "" for name, used in zip(self.names, uses, strict=True)]
        return TextColumn(codes, self.names).rename(names)


class UnreadColumn(NamedTuple):
    """A column that has no role but may divide a table's events into groups."""

    header: str
    values: TextColumn
    """The value of each event of `table`."""
    table: Annotations


@dataclass(frozen=True, eq=False)
class Annotations:
    """The events of a reference or an estimate. `events` indexes `clips` and `labels`."""

    source: str
    """What messages call the table, usually its path."""
    clips: list[str]
    labels: list[str]
    events: Events
    scenes: list[tuple[str, str]] = field(default_factory=list)
    """Each distinct pair of clip and scene."""
    confidence: Array | None = None
    unnamed: bool = False
    """Whether the table has no file name column, and so describes a single clip."""
    unlabelled: bool = False
    """Whether the table has no label column. Its events then have `DEFAULT_LABEL`."""
    untimed: bool = False
    """Whether the rows are weak labels, which have no times. Onsets and offsets are then 0."""
    label_columns: frozenset[str] = frozenset()
    """The names given as `label_column` that are columns of this table."""
    notices: list[str] = field(default_factory=list)
    first_seen: Callable[[str], str | None] | None = None
    """Finds the file and line where a clip or a label first appears."""
    columns: Mapping[str, str] = field(default_factory=dict)
    """The header of the column that was read for each role. Without a header, its number."""
    unread: Sequence[UnreadColumn] = ()

    def __getstate__(self) -> dict[str, object]:
        """Leave out what refers to the whole input when pickling."""
        return vars(self) | {"first_seen": None, "unread": ()}

    def locate(self, name: str) -> str:
        """Return the file and line where a clip or a label first appears, for a message."""
        return (self.first_seen and self.first_seen(name)) or self.source

    def with_clip_name(self, clip: str) -> Annotations:
        """Give the single clip of an unnamed table a name."""
        scenes = [(clip, scene) for _, scene in self.scenes]
        return replace(self, clips=[clip], scenes=scenes, unnamed=False)

    def select_rows(self, rows: Array) -> Annotations:
        """Keep only the events in these rows. All clips and labels stay listed."""
        confidence = None if self.confidence is None else self.confidence[rows]
        return replace(self, events=self.events[rows], confidence=confidence)

    def select(self, clips: Sequence[int], labels: Sequence[int] | None = None) -> Annotations:
        """Keep only the clips and labels with these indices, in this order."""
        labels = range(len(self.labels)) if labels is None else labels
        return self.renumber(
            invert_selection(clips, len(self.clips)),
            [self.clips[clip] for clip in clips],
            invert_selection(labels, len(self.labels)),
            [self.labels[label] for label in labels],
        )

    def renumber(
        self, clip_index: Array, clips: list[str], label_index: Array, labels: list[str]
    ) -> Annotations:
        """Move the events to other lists of clips and labels.

        `clip_index` and `label_index` hold the new index of each old one. Events whose new index
        is -1 are dropped.
        """
        events, confidence = self.events.renumber(clip_index, label_index), self.confidence
        if confidence is not None and len(events) < len(confidence):
            is_kept = (clip_index[self.events.clip] >= 0) & (label_index[self.events.label] >= 0)
            confidence = confidence[is_kept]
        kept = set(clips) if self.scenes else ()
        scenes = [pair for pair in self.scenes if pair[0] in kept]
        return replace(
            self, clips=clips, labels=labels, events=events, scenes=scenes, confidence=confidence
        )

    @staticmethod
    def concat(source: str, parts: Sequence[Annotations]) -> Annotations:
        """Join tables that describe different clips."""
        labels = list(dict.fromkeys(label for part in parts for label in part.labels))
        label_index = index_names((label for part in parts for label in part.labels), labels)
        events: list[Events] = []
        clips: list[str] = []
        for part in parts:
            clip_index = np.arange(len(part.clips)) + len(clips)
            events.append(part.events.renumber(clip_index, label_index[: len(part.labels)]))
            label_index = label_index[len(part.labels) :]
            clips += part.clips

        filled = [part for part in parts if len(part.events)]
        untimed = [part.source for part in filled if part.untimed]
        if 0 < len(untimed) < len(filled):
            raise InputError(
                f"{source}: some tables have times, but not {listed(untimed)}. Add them."
            )
        confidences = [part.confidence for part in parts if part.confidence is not None]
        lacking = [part.source for part in filled if part.confidence is None]
        if 0 < len(lacking) < len(filled):
            raise InputError(
                f"{source}: some tables have a confidence column, but not {listed(lacking)}. "
                "Give it in all or in none."
            )
        notices = list(dict.fromkeys(notice for part in parts for notice in part.notices))
        if (more := len(notices) - MAX_NOTICES) > 1:
            notices[MAX_NOTICES:] = [f"Other tables have {counted(more, 'more notice')}."]
        finders = [part.first_seen for part in parts if part.first_seen]
        return Annotations(
            source,
            clips,
            labels,
            Events.concat(events),
            [pair for part in parts for pair in part.scenes],
            np.concatenate(confidences) if confidences and not lacking else None,
            unlabelled=bool(filled) and all(part.unlabelled for part in filled),
            untimed=any(part.untimed for part in filled or parts),
            label_columns=frozenset(name for part in parts for name in part.label_columns),
            notices=notices,
            first_seen=lambda name: next(filter(None, (find(name) for find in finders)), None),
            columns={role: name for part in filled or parts for role, name in part.columns.items()},
            unread=[column for part in parts for column in part.unread],
        )


_FACTOR, _SHIFT = np.array(0x9E3779B97F4A7C15, np.uint64), np.array(29, np.uint64)


def digest(content: Any) -> str:
    """Hash any content that JSON can represent into ten hexadecimal digits."""
    return hashlib.sha256(json.dumps(content, sort_keys=True).encode()).hexdigest()[:10]


def hash_rows(events: Events) -> Array:
    """Hash each event into one number, and return the numbers sorted."""
    mixed = np.zeros(len(events), np.uint64)
    for column in (events.clip, events.label, events.onset, events.offset):
        mixed += column.astype(np.int64, copy=False).view(np.uint64)
        mixed *= _FACTOR
        mixed ^= mixed >> _SHIFT
    mixed.sort()
    return mixed


def hash_events(events: Events) -> str:
    """Hash a table of events, whatever the order of its rows."""
    return hashlib.sha256(hash_rows(events).astype("<u8").tobytes()).hexdigest()


def hash_annotations(table: Annotations) -> str:
    """Hash annotations, ignoring the order of rows and the folders and extensions of clip names."""
    stems = [path_parts(clip)[-1:] for clip in table.clips]
    clips, labels = sorted(set(map(str, stems))), sorted(set(table.labels))
    rows = index_names(map(str, stems), clips), index_names(table.labels, labels)
    return digest([labels, hash_events(table.events.renumber(*rows))])


def hash_named_events(table: Annotations) -> list[int]:
    """Hash each event with the names of its clip and class, to recognise it in another table.

    The hashes are sorted, and are small enough for JSON. Tags get none, because those of unrelated
    clips with names such as "0" and "1" are often equal.
    """
    if table.untimed:
        return []
    stems = [path_parts(clip)[-1:] for clip in table.clips]
    numbers = (
        np.array([int(digest(name), 16) for name in names], np.int64)
        for names in (stems, table.labels)
    )
    return list(map(int, hash_rows(table.events.renumber(*numbers)) >> np.uint64(11)))
