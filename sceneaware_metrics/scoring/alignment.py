"""A system's output under the reference's clips and classes."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import partial

import numpy as np

from ..core.annotations import Annotations
from ..core.arrays import Array
from ..core.events import NO_EVENTS, Events
from ..core.names import index_names, match_clips
from ..core.scores import Scores
from ..core.tracks import Tracks
from ..criteria import Criterion
from ..errors import InputError, counted, listed, option, quoted
from .reference import Reference
from .rules import Rules
from .windows import windows_of


@dataclass(frozen=True, eq=False)
class AlignedScores:
    scores: Scores
    rows: list[int]
    """The scores' clips, or windows, in the order of the reference's clips."""
    columns: list[list[int]]
    """The scores' columns of each class."""
    windows: Events | None = None
    """The clip of each row, and its place in that, if the rows are windows of recordings."""

    @property
    def scored(self) -> Array:
        return np.array([bool(own) for own in self.columns], bool)

    def tracks(
        self,
        criterion: Criterion,
        clips: int,
        filters: Sequence[int],
        gate: Callable[[int], Array] | None,
    ) -> Tracks:
        """`gate` gives a class's factor in each clip."""
        pooling, windows = None, self.windows
        if criterion.averages_frames:
            frames = self.scores.frame_times(self.rows)
            if windows is not None:
                own = windows[frames.clip]
                onset, offset = (
                    np.minimum(time + own.onset, own.offset)
                    for time in (frames.onset, frames.offset)
                )
                frames = Events(own.clip, frames.label, onset, offset)
            pooling = criterion.frame_pooling(frames, clips)
        if gate and windows is not None:
            gate = partial(_in_windows, gate, windows.clip)
        return self.scores.tracks(self.rows, self.columns, filters, gate, pooling)


@dataclass(frozen=True, eq=False)
class Aligned:
    reference: Reference
    classes: list[str]
    """The reference's, then those that only the system has."""
    notices: list[str]
    given: Annotations
    """The first table as it was read; for scores, only their names."""
    named: Array
    """Whether the system names each clip of the reference."""
    scores: AlignedScores | None = None
    tables: Sequence[Events] = ()
    """One table of detections, or one per operating point."""
    confidences: Sequence[Array | None] = ()
    kept_tracks: dict[object, Tracks] = field(default_factory=dict)
    """The last tracks that were made, for the next preset that needs the same."""

    @property
    def is_thresholdable(self) -> bool:
        """Whether it has frame scores, or one table with confidences."""
        return bool(self.scores) or (len(self.tables) == 1 and self.confidences[0] is not None)


def align(reference: Reference, rules: Rules, output: list[Annotations] | Scores) -> Aligned:
    if isinstance(output, Scores):
        return _of_scores(reference, rules, output)
    return _of_tables(reference, rules, output)


def _in_windows(gate: Callable[[int], Array], clip: Array, label: int) -> Array:
    return gate(label)[clip]


def _of_tables(reference: Reference, rules: Rules, tables: list[Annotations]) -> Aligned:
    notices = list(dict.fromkeys(notice for table in tables for notice in table.notices))
    # A table without rows says nothing about any clip, whatever its file is called.
    tables = [replace(t, clips=[]) if t.unnamed and not len(t.events) else t for t in tables]
    reference, clips = _match_clips(reference, rules, tables, notices)
    owners = {
        label: table
        for table, rows in zip(tables, clips, strict=True)
        for label in _labels_in(table, rows >= 0)
    }
    classes, name_of = reference.labels.match(owners, notices)
    events, confidences, named = [], [], np.zeros(len(reference.clips), bool)
    for table, rows in zip(tables, clips, strict=True):
        labels = index_names(map(name_of.get, table.labels), classes)
        events.append(table.events.renumber(rows, labels))
        named[rows[rows >= 0]] = True
        confidence = table.confidence
        if confidence is not None and len(confidence) > len(events[-1]):
            confidence = confidence[
                (rows[table.events.clip] >= 0) & (labels[table.events.label] >= 0)
            ]
        confidences.append(confidence)
    return Aligned(reference, classes, notices, tables[0], named, None, events, confidences)


def _labels_in(table: Annotations, is_scored: Array) -> list[str]:
    if is_scored.all():
        return table.labels
    return [table.labels[i] for i in np.unique(table.events.label[is_scored[table.events.clip]])]


def _of_scores(reference: Reference, rules: Rules, scores: Scores) -> Aligned:
    notices: list[str] = []
    in_windows = rules.criterion.averages_frames and not windows_of(reference.clips)
    found = windows_of(scores.clips) if in_windows else None
    recordings, windows = found or (scores.clips, None)
    names = Annotations(
        scores.source, recordings, scores.classes, NO_EVENTS, untimed=scores.untimed
    )
    reference, (clips,) = _match_clips(reference, rules, [names], notices)
    clip = clips if windows is None else clips[windows.clip]
    named = np.bincount(clip[clip >= 0], minlength=len(reference.clips)) > 0
    if missing := [reference.clips[row] for row in (~named).nonzero()[0]]:
        raise InputError(
            f"{scores.source}: there are no scores for {counted(len(missing), 'clip')} of the "
            f"reference: {listed(missing)}. Score every clip, or take these out of the reference."
        )
    classes, name_of = reference.labels.match(dict.fromkeys(scores.classes, names), notices)
    columns: dict[str | None, list[int]] = {name: [] for name in classes}
    for column, label in enumerate(scores.classes):
        columns.get(name_of.get(label), []).append(column)
    if unscored := [name for name in classes if not columns[name]]:
        notices.append(
            f"There are no scores for {listed(unscored)}, which count as never detected."
        )
    order = (clip,) if windows is None else (windows.offset, windows.onset, clip)
    rows = np.lexsort(order)[np.count_nonzero(clip < 0) :]
    places = None if windows is None else replace(windows, clip=clip)[rows]
    aligned = AlignedScores(scores, rows.tolist(), list(columns.values()), places)
    return Aligned(reference, classes, notices, names, named, aligned)


def _match_clips(
    reference: Reference, rules: Rules, tables: list[Annotations], notices: list[str]
) -> tuple[Reference, list[Array]]:
    """The reference to score against, and each table's clips in it, -1 for those left out."""
    own_clips, is_lone = reference.clips, reference.annotations.unnamed

    def matched(table: Annotations, reference: Reference) -> Array:
        if (table.unnamed or is_lone) and len(table.clips) == len(own_clips) == 1:
            return index_names(own_clips, reference.clips)
        return match_clips(table.clips, reference.clips, table.source, "the reference")

    clips = [matched(table, reference) for table in tables]
    unknown = {
        table.clips[index]: table
        for table, own in zip(tables, clips, strict=True)
        for index in (own < 0).nonzero()[0]
    }
    if not unknown:
        return reference, clips
    first, table = next(iter(unknown.items()))
    if table.unnamed or (is_lone and len(unknown) == len(table.clips)):
        lone, other = (
            (table.source, "the reference") if table.unnamed else ("The reference", table.source)
        )
        raise InputError(
            f"{lone} has no filename column, so it is one clip, but {other} has no clip of its "
            "name. Add a filename column."
        )
    amount = f"{counted(len(unknown), 'clip')} that the reference lacks"
    if rules.unknown_clips == "error":
        covers_all = np.count_nonzero(clips[0] >= 0) == len(own_clips)
        swapped = " Are the reference and the estimate swapped?" if covers_all else ""
        raise InputError(
            f"{table.locate(first)}: the estimate has {amount}: {listed(unknown)}. The reference's "
            f"are named like {quoted(reference.clips[0])}. Correct the names; or leave these out "
            f"with {option('unknown_clips', 'ignore')}; or, if they have no events, use "
            f"{option('unknown_clips', 'silent')}.{swapped}"
        )
    action = "Left out" if rules.unknown_clips == "ignore" else "Scored as silent"
    notices.append(f"{action}: {amount}: {listed(sorted(unknown))}.")
    if rules.unknown_clips == "ignore":
        return reference, clips
    reference = reference.with_silent([*unknown])
    return reference, [matched(table, reference) for table in tables]
