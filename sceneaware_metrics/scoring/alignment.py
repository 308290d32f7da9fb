"""Match a system's clips and labels to those of the reference."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from itertools import compress
from typing import Any

import numpy as np

from ..core.annotations import Annotations
from ..core.arrays import Array
from ..core.clips import Clips
from ..core.events import MICROSECONDS, NO_EVENTS, Events
from ..core.names import index_names, match_clips
from ..core.regions import parse_windows
from ..core.scores import Scores
from ..errors import InputError, listed, option
from ..readers import check_both_sides
from .reference import Reference
from .rules import Rules, make_read_options

Output = list[Annotations] | Scores
"""What a system gives: frame scores, one table of detections, or one per operating point."""


@dataclass(frozen=True, eq=False)
class Aligned:
    """A system's output, numbered by the reference's clips and by `classes`."""

    reference: Reference
    classes: list[str]
    """The reference's classes, followed by those that only the system has."""
    notices: list[str]
    source: str
    untimed: bool
    is_named: Array
    """For each clip of the reference, whether the output names it."""
    tables: Sequence[Annotations] = ()
    """One table of detections, or one per operating point. Empty for frame scores."""
    uncut: Events = NO_EVENTS
    """With regions, the first table's events in the whole files."""
    scores: Scores | None = None
    """The scores of the reference's files, or of their windows, in the reference's order."""
    columns: Sequence[Sequence[int]] = ()
    """The columns of `scores` that belong to each class."""
    windows: Events | None = None
    """If the scores come in windows: the clip of each window, and where it lies in that clip."""
    cached_tracks: dict[object, Any] = field(default_factory=dict)
    """The last `Tracks` of the scores and their `BoxFinder`, in case they are needed again."""

    @property
    def takes_threshold(self) -> bool:
        """Whether a threshold applies: to frame scores, or to the confidences of any table."""
        return bool(self.scores) or any(table.confidence is not None for table in self.tables)

    @property
    def can_sweep(self) -> bool:
        """Whether all thresholds can be tried, which a set of operating points does not allow."""
        return self.takes_threshold and len(self.tables) <= 1


def align(reference: Reference, rules: Rules, output: Output) -> Aligned:
    """Match the output's clips and labels to the reference, and refuse what does not fit."""
    if isinstance(output, Scores):
        return _align_scores(reference, rules, output)
    uncut = NO_EVENTS
    if regions := reference.regions:
        whole = output[0]
        uncut = whole.events.renumber(regions.match_files(whole), np.arange(len(whole.labels)))
        output = [regions.cut_table(table, rules.unknown_clips != "error") for table in output]
    notices = list(dict.fromkeys(notice for table in output for notice in table.notices))
    if reference.annotations.unread:
        check_both_sides(reference.annotations, output[0], make_read_options([rules], "ref"))
    tables = [reference.name_single_clip(table) for table in output]
    reference, clip_indices = _match_clips(reference, rules, tables, notices)
    labels = {
        label: table
        for table, clip_index in zip(tables, clip_indices, strict=True)
        for label in _list_labels(table, clip_index >= 0)
    }
    classes, class_of = reference.labels.match(labels, notices)
    renumbered, is_named = [], np.zeros(len(reference.clips), bool)
    for table, clip_index in zip(tables, clip_indices, strict=True):
        label_index = index_names(map(class_of.get, table.labels), classes)
        renumbered.append(table.renumber(clip_index, reference.clips, label_index, classes))
        is_named[clip_index[clip_index >= 0]] = True
    first = tables[0]
    return Aligned(
        reference, classes, notices, first.source, first.untimed, is_named, renumbered, uncut
    )


def _list_labels(table: Annotations, is_scored: Array) -> list[str]:
    """List the labels that occur in the clips that are scored."""
    if is_scored.all():
        return table.labels
    return [table.labels[i] for i in np.unique(table.events.label[is_scored[table.events.clip]])]


def _align_scores(reference: Reference, rules: Rules, scores: Scores) -> Aligned:
    notices: list[str] = []
    may_be_windows = rules.criterion.averages_frames and not (
        reference.regions or parse_windows(reference.clips)
    )
    clips, windows = (may_be_windows and parse_windows(scores.clips)) or (scores.clips, None)
    names = Annotations(scores.source, clips, scores.classes, NO_EVENTS)
    if reference.regions:  # the frames are cut later, after they are smoothed
        clip = reference.regions.match_files(names)
    else:
        names = reference.name_single_clip(names)
        reference, (clip,) = _match_clips(reference, rules, [names], notices)
    if windows is not None:
        _check_window_length(windows, scores)
        clip = clip[windows.clip]
    is_named = np.bincount(clip[clip >= 0], minlength=len(reference.files)) > 0
    Clips(reference.clip_table.source, reference.files).require(is_named, "scores", scores.source)

    classes, class_of = reference.labels.match(dict.fromkeys(scores.classes, names), notices)
    columns: dict[str | None, list[int]] = {name: [] for name in classes}
    for column, label in enumerate(scores.classes):
        columns.get(class_of.get(label), []).append(column)
    if unscored := [name for name in classes if not columns[name]]:
        notices.append(
            f"There are no scores for {listed(unscored)}, which count as never detected."
        )
    keys = (clip,) if windows is None else (windows.offset, windows.onset, clip)
    rows = np.lexsort(keys)[np.count_nonzero(clip < 0) :]
    return Aligned(
        reference,
        classes,
        notices,
        scores.source,
        scores.untimed,
        is_named,
        scores=scores.select(rows.tolist()),
        columns=list(columns.values()),
        windows=None if windows is None else replace(windows, clip=clip)[rows],
    )


def _check_window_length(windows: Events, scores: Scores) -> None:
    """Refuse names whose numbers are in a smaller unit than hundredths of a second."""
    length = (windows.offset - windows.onset).max()
    end = max(frames.end for frames in scores.frames)
    if length > 2 * end + MICROSECONDS:
        raise InputError(
            f"{scores.source}: names such as {listed(scores.clips[:1])} mean windows of "
            f"{length / MICROSECONDS:g} s, but the scores last {end / MICROSECONDS:g} s. Write the "
            "start and end in hundredths of a second. If these are not windows of recordings, give "
            f"their duration with {option('clips')}."
        )


def _match_clips(
    reference: Reference, rules: Rules, tables: list[Annotations], notices: list[str]
) -> tuple[Reference, list[Array]]:
    """Return the reference to score against, and the index of each table's clips in it.

    The index is -1 for a clip that is left out. With `unknown_clips="silent"`, the reference gains
    the clips that it lacks.
    """
    indices, unknown = [], dict[str, None]()
    for table in tables:
        if table.unnamed or reference.annotations.unnamed:
            _require_common_clip(reference, table)
        new_notices: list[str] = []
        index = reference.clip_table.match(
            table.clips, table.source, rules.unknown_clips, new_notices, table.locate
        )
        indices.append(index)
        if not unknown:  # one notice is enough for a set of operating points
            notices += new_notices
        unknown |= dict.fromkeys(compress(table.clips, (index < 0).tolist()))
    if unknown and rules.unknown_clips == "silent":
        return _match_clips(reference.with_silent_clips([*unknown]), rules, tables, notices)
    return reference, indices


def _require_common_clip(reference: Reference, table: Annotations) -> None:
    """Refuse a table without a file name column whose clip the other side does not have."""
    if (
        table.clips
        and match_clips(table.clips, reference.clips, table.source, "the reference").max() < 0
    ):
        unnamed, other = (
            (table.source, "the reference") if table.unnamed else ("The reference", table.source)
        )
        raise InputError(
            f"{unnamed} has no filename column, so it is one clip, but {other} has no clip of its "
            "name. Add a filename column."
        )
