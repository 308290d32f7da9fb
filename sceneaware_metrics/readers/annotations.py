"""A table of events becomes checked annotations: integer events with their own names."""

from __future__ import annotations

from dataclasses import replace

import numpy as np
import pandas as pd

from ..core.annotations import DEFAULT_LABEL, Annotations
from ..core.arrays import Array
from ..core.events import Events
from ..core.names import index_names
from ..core.timebase import MAX_SECONDS, MICROSECONDS, to_microseconds
from ..errors import counted, option
from . import formats
from .cells import MISSING
from .columns import NO_COLUMN, Columns
from .label_cells import check_labels, one_label_per_row
from .problems import Problem, raise_for
from .reading import Reading
from .table import Names, Table

__all__ = ["Reading", "annotations_of", "without_label"]


def annotations_of(table: Table, reading: Reading, lone_name: str = "clip") -> Annotations:
    """Check every row: each is an event, a silent clip or blank."""
    columns = Columns(table, reading)
    found, problems = columns.found, list(table.problems)
    notices = [*table.notices, *columns.notices]
    table = columns.format.tidy(table, found)
    if "event_labels" in found:
        table = one_label_per_row(table, found["event_labels"])
    origin = table.origin

    clips = table.clips(found["filename"]) if "filename" in found else _all(table, lone_name)
    labels = _all(table, None) if columns.label is None else table.names(columns.label)
    onset, offset = _times(table, columns, labels, problems)
    if (denied := formats.denied_rows(table)) is not None:
        onset, offset = np.where(denied, np.nan, [onset, offset])
        labels = labels._replace(codes=np.where(denied, -1, labels.codes))
    is_event = (onset >= 0) & (onset <= offset) & (offset <= MAX_SECONDS)
    is_event &= (labels.codes >= 0) & (clips.codes >= 0)
    rows: Array | slice = slice(None)
    unlabelled = False
    if not is_event.all():
        is_event = _check_rows(table, onset, offset, labels, clips, problems)
        bare = is_event & (labels.codes < 0)
        if unlabelled := bool(bare.any() and (bare == is_event).all()):
            labels = _all(table, DEFAULT_LABEL)
        elif bare.any() and reading.chosen_classes:
            is_event &= ~bare
            notices.append(
                f"{table.source}: {counted(bare.sum(), 'row')} without a label left out."
            )
        else:
            problems += origin.problems(bare, f"the event has no label. {without_label()}")
        if negative := np.count_nonzero(is_event & (onset < 0)):
            notices.append(f"{table.source}: {counted(negative, 'negative onset')} cut to 0.")
        rows, onset = is_event, np.maximum(onset, 0)
    confidence = _confidence(table, columns, is_event, problems, notices)
    raise_for(problems)

    label_codes, label_names = labels.codes[rows], labels.names
    if not isinstance(rows, slice):  # the NA of a silent clip is no class
        label_names = [labels.names[code] for code in np.bincount(label_codes).nonzero()[0]]
        label_codes = index_names(labels.names, label_names)[label_codes]

    def first_seen(name: str) -> str | None:
        for codes, names in (labels, clips):
            if name in names and (seen := (codes == names.index(name)).nonzero()[0]).size:
                return origin.of(int(seen[0]))
        return None

    times = to_microseconds(onset[rows]), to_microseconds(offset[rows])
    read = Annotations(
        table.source,
        clips.names,
        label_names,
        Events(clips.codes[rows], label_codes, *times),
        _scenes(table.names(found["scene_label"]), clips) if "scene_label" in found else [],
        confidence,
        unnamed="filename" not in found and len(table.header) > 0,
        unlabelled=unlabelled,
        untimed=columns.label is not None and not columns.is_timed,
        label_columns=frozenset(columns.label_columns),
        notices=notices,
        first_seen=first_seen,
    )
    if "event_label" not in found:
        return read
    doubts = check_labels(read, reading, columns.name(found["event_label"]))
    return replace(read, notices=notices + doubts) if doubts else read


def without_label() -> str:
    return f"Add one, or leave such events out by naming the classes with {option('classes')}."


def _all(table: Table, name: str | None) -> Names:
    """A column that has one name, or none, in every row."""
    if name is None:
        return Names(np.full(len(table), -1), [])
    return Names(np.zeros(len(table), np.int64), [name])


def _times(
    table: Table, columns: Columns, labels: Names, problems: list[Problem]
) -> tuple[Array, Array]:
    """Onsets and offsets in seconds. Weak labels have 0, and silent clips NaN."""
    if not columns.is_timed:
        times = np.where(labels.codes >= 0, 0.0, np.nan)
        return times, times

    def seconds(role: str) -> Array:
        return table.seconds(columns.found[role], problems, columns.units.get(role))

    onset = seconds("onset")
    if "offset" in columns.found:
        offset = seconds("offset")
    else:
        with np.errstate(all="ignore"):  # infinite times are refused later
            offset = onset + seconds("duration")
    return formats.in_file_time(table, columns.found, onset, offset)


def _check_rows(
    table: Table, onset: Array, offset: Array, labels: Names, clips: Names, problems: list[Problem]
) -> Array:
    """Which rows have an event's times. Those that are no silent clip either are problems."""
    nothing = [name.lower() in MISSING or name == "-1" for name in labels.names]
    no_times = (np.isnan(onset) & np.isnan(offset)) | ((onset == -1) & (offset == -1))
    is_event: Array = ~(no_times & np.array([*nothing, True])[labels.codes])
    with np.errstate(over="ignore"):
        backwards = np.rint(offset * MICROSECONDS) < np.rint(onset * MICROSECONDS)
    faults = {
        "a time is missing. An event needs an onset and an offset; a silent clip has only its "
        "file name.": np.isnan(onset) | np.isnan(offset),
        "a time is infinite or beyond 10^8 s. Write times in seconds.": (
            np.maximum(np.abs(onset), np.abs(offset)) > MAX_SECONDS
        ),
        "the offset is before the onset. Are the two columns swapped?": backwards,
        "the event ends before 0 s. For a silent clip, leave only its file name.": offset < 0,
        "the event has no file name. Write it in every row.": clips.codes < 0,
    }
    for text, bad in faults.items():
        problems += table.origin.problems(is_event & bad, text)
    return is_event


def _scenes(scenes: Names, clips: Names) -> list[tuple[str, str]]:
    codes, names = scenes
    pairs = (clips.codes * len(names) + codes)[(codes >= 0) & (clips.codes >= 0)]
    distinct = np.sort(pd.unique(pairs))  # faster than np.unique where most rows repeat
    clip, scene = np.divmod(distinct, max(len(names), 1))
    return [(clips.names[c], names[s]) for c, s in zip(clip.tolist(), scene.tolist(), strict=True)]


def _confidence(
    table: Table, columns: Columns, is_event: Array, problems: list[Problem], notices: list[str]
) -> Array | None:
    """The events' confidences, if each has one. Gaps are problems if the result depends on them."""
    if (column := columns.found.get("confidence")) is None:
        return None
    bad: list[Problem] = []
    values = table.numbers(column, bad)
    if not bad and len(values) and np.isnan(values).all():
        return None
    bad += table.origin.problems(
        is_event & np.isnan(values), "the confidence is missing. Fill it in."
    )
    if not bad:
        return values[is_event]
    if columns.reading.confidence:
        unread = columns.reading.naming({"confidence": NO_COLUMN})
        problems += [own._replace(text=f"{own.text} To ignore it, pass {unread}.") for own in bad]
    else:
        place = f"{table.source}, {bad[0].unit} {bad[0].line}"
        notices.append(f"{place}: the confidence is no number, so that column is not read.")
    return None
