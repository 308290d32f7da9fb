"""Clips that are parts of longer recordings: regions and windows.

A region is an annotated part that is scored as a clip of its own. A table of regions is a `Clips`
with one clip per region. Its columns "filename", "onset" and "duration" say where in which
recording each region lies, and "file_duration" is that recording's duration, if it is known.

Windows go the other way. As in DCASE 2024, they are clips named RECORDING-START-END, in hundredths
of a second, which are joined so that the whole recording is scored.
"""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from itertools import compress

import numpy as np

from ..errors import InputError, counted, listed, quoted
from .annotations import Annotations
from .arrays import Array, expand_ranges
from .clips import Clips
from .events import MICROSECONDS, Events
from .frames import Pooling
from .names import index_names, match_clips, without_audio_extension
from .spans import Axis, merge_events


class Regions:
    """Converts between times in files and times in the regions of a table.

    Attributes:
        files: The names of the recordings.
        file: Each region's index in `files`.
        onset: Where each region starts in its file.
        offset: Where each region ends in its file.
    """

    def __init__(self, table: Clips) -> None:
        self.table = table
        filenames = table.column("filename") or []
        self.files = sorted(set(filenames))
        self.file = index_names(filenames, self.files)
        self.onset = np.array(table.column("onset"), np.int64)
        self.offset = self.onset + np.array(table.column("duration"), np.int64)

    def cut(self, events: Events) -> tuple[Events, Array]:
        """Cut events in `files` to the regions. Also return the row that each piece comes from.

        The pieces have regions as clips, and times from each region's onset. An event that only
        touches a region's border is outside of it, except for a point in time at its onset.
        """
        order = np.lexsort((self.onset, self.file))
        axis = Axis(len(self.files), 1 + max(events.end, int(self.offset.max())))
        starts, stops = (axis.key(self.file, time)[order] for time in (self.onset, self.offset))
        first = stops.searchsorted(axis.key(events.clip, events.onset), "right")
        stop = starts.searchsorted(
            axis.key(events.clip, np.maximum(events.offset, events.onset + 1))
        )
        rows, place = expand_ranges(first, np.maximum(first, stop))
        region = order[place]
        start = self.onset[region]
        onset = np.maximum(events.onset[rows], start) - start
        offset = np.minimum(events.offset[rows], self.offset[region]) - start
        return Events(region, events.label[rows], onset, offset), rows

    def locate(self, events: Events) -> Events:
        """Move events from their regions back to `files`, with times from each file's start."""
        start = self.onset[events.clip]
        file = self.file[events.clip]
        return Events(file, events.label, events.onset + start, events.offset + start)

    def select_frames(self, frames: Events, pool: Callable[[Events, int], Pooling]) -> Pooling:
        """Make the pooling that cuts the frames of `files` to the regions, and then pools them."""
        pieces, rows = self.cut(frames)
        order = pieces.clip.argsort(kind="stable")
        pooling = pool(pieces[order], len(self.file))
        return pooling._replace(source=rows[order][pooling.source])

    def match_files(self, table: Annotations) -> Array:
        """Find each of a table's clips in `files`, or -1 if it has no regions."""
        if table.unnamed and len(table.clips) == len(self.files) == 1:
            return np.zeros(1, np.int64)
        return match_clips(table.clips, self.files, table.source, self.table.source)

    def cut_table(self, table: Annotations, may_be_elsewhere: bool = False) -> Annotations:
        """Cut a table of events to the regions, which become its clips.

        Unless all its events `may_be_elsewhere`, a table that names none of the files is refused.
        """
        if table.untimed:
            raise InputError(f"{table.source} has no times, so it cannot be cut to regions.")
        file, notices = self.match_files(table), table.notices
        if len(table.clips) and (others := [*compress(table.clips, file < 0)]):
            if len(others) == len(file) and len(table.events) and not may_be_elsewhere:
                raise InputError(
                    f"None of the files of {table.source}, such as {quoted(others[0])}, has a "
                    f"region. The regions are in {listed(self.files)}. Name the files alike."
                )
            amount = f"{counted(len(others), 'file')} of {table.source} without any region"
            notices = [*notices, f"Left out: {amount}: {listed(others)}."]
        table = table.renumber(file, self.files, np.arange(len(table.labels)), table.labels)
        events, rows = self.cut(table.events)
        if len(table.events) and not (len(events) or may_be_elsewhere):
            notices = [
                *notices,
                f"No event of {table.source} lies in a region. Check that all times are seconds "
                "from the start of the file.",
            ]
        table = replace(table.select_rows(rows), events=events, scenes=[], notices=notices)
        labels = np.bincount(events.label, minlength=len(table.labels)).nonzero()[0].tolist()
        table = replace(table, clips=list(self.table.names), unnamed=False)
        is_whole = len(labels) == len(table.labels)
        return table if is_whole else table.select(range(len(table.clips)), labels)


def name_region(filename: str, onset: int, offset: int) -> str:
    """Name a region after its file and its times in seconds, as in "dawn.wav [60, 90.5]"."""
    return f"{filename} [{onset / MICROSECONDS:.15g}, {offset / MICROSECONDS:.15g}]"


def cut_reference(
    reference: Annotations, table: Clips, clips: Clips, pattern: str | None, annotated_only: bool
) -> tuple[Annotations, Regions]:
    """Cut a reference to regions, and complete those with what is known about their files.

    A region without a scene, a group or another value of its own takes that of its file. By
    default, the regions of one file are one group.

    Args:
        reference: The annotations of the whole files, which may give their scenes.
        table: The regions.
        clips: The table of the whole files.
        pattern: The pattern that finds a scene in a file's name.
        annotated_only: Whether to leave out the regions of files that the reference lacks.
    """
    regions, notices = Regions(table), []
    rows = regions.match_files(reference).tolist()
    file_named = {
        clip: regions.files[row]
        for clip, row in zip(reference.clips, rows, strict=True)
        if row >= 0
    }
    filenames = dict(table.columns["filename"])
    if silent := set(regions.files).difference(file_named.values()):
        if annotated_only and file_named:
            filenames = {name: file for name, file in filenames.items() if file not in silent}
        else:
            notices.append(
                f"The reference lacks {counted(len(silent), 'file')} of {table.source}, whose "
                f"regions are scored as having no events: {listed(sorted(silent))}."
            )
    files = clips.select(regions.files, table.source)
    ends = np.array([(files.durations or {}).get(file, np.inf) for file in regions.files])
    for row in (regions.offset > ends[regions.file] + MICROSECONDS).nonzero()[0][:1]:
        raise InputError(
            f"{table.source}: the region {quoted(table.names[row])} ends after its file does. "
            "Give regions and durations in seconds."
        )

    columns = dict(table.columns)
    for column, by_file in files.columns.items():
        inherited = {name: by_file[file] for name, file in filenames.items() if file in by_file}
        columns[column] = inherited | dict(table.columns.get(column, {}))
        if column == "duration":
            columns["file_duration"] = inherited
    columns["group"] = filenames | dict(columns.get("group", {}))

    file_scenes: dict[str, list[str]] = {}
    stated = [(file_named[clip], scene) for clip, scene in reference.scenes if clip in file_named]
    from_names = Clips(table.source, regions.files).find_scenes(pattern=pattern).items()
    for file, scene in (*stated, *files.scenes, *from_names):
        file_scenes.setdefault(file, []).append(scene)
    has_scene = {name for name, _ in table.scenes}
    scenes = [pair for pair in table.scenes if pair[0] in filenames] + [
        (name, scene)
        for name, file in (filenames.items() if file_scenes else ())
        if name not in has_scene
        for scene in file_scenes.get(file, ())
    ]
    regions = Regions(Clips(table.source, sorted(filenames), scenes, columns))
    reference = regions.cut_table(reference)
    return replace(reference, notices=[*reference.notices, *notices]), regions


_WINDOW = re.compile(r"(.+)-(\d{1,10})-(\d{1,10})")
_UNIT = 10_000  # microseconds in a hundredth of a second


def parse_windows(names: Sequence[str]) -> tuple[list[str], Events] | None:
    """Find the recordings, and each name's recording, start and end, if all names are windows."""
    matches = [_WINDOW.fullmatch(without_audio_extension(name)) for name in names]
    parts = [match.groups() for match in matches if match]
    if not parts or len(parts) < len(names):
        return None
    start, end = np.array([part[1:] for part in parts]).astype(np.int64).T * _UNIT
    recordings = sorted({part[0] for part in parts})
    recording = index_names((part[0] for part in parts), recordings)
    return (recordings, Events(recording, recording, start, end)) if (start < end).all() else None


def strip_window(name: str) -> str:
    """Return the recording of a window, and any other name as it is."""
    match = _WINDOW.fullmatch(without_audio_extension(name))
    return match[1] if match else name


def join_windows(reference: Annotations, table: Clips) -> tuple[Annotations, Clips]:
    """Turn the windows of a reference and of a table of clips into whole recordings.

    Names are not taken for windows if the given durations or the events contradict them.
    """
    if found := parse_windows(reference.clips):
        recordings, windows = found
        length = int((windows.offset - windows.onset).max())
        stated = table.select(reference.clips, reference.source).durations or {}
        longest, events = max(stated.values(), default=length), reference.events
        if max(abs(longest - length), events.onset.max(initial=0) - length) > MICROSECONDS:
            notice = (
                "The numbers in the clips' names are not read as windows of recordings, because "
                f"the clips do not last the {length / MICROSECONDS:g} s that these would mean."
            )
            return replace(reference, notices=[*reference.notices, notice]), table
        window = windows[events.clip]
        onset, offset = events.onset + window.onset, events.offset + window.onset
        # Windows overlap, so they repeat each other's events.
        events = merge_events(
            Events(window.clip, events.label, onset, offset),
            0,
            len(recordings),
            len(reference.labels),
        )
        if table.common_duration:
            table = Clips(table.source, reference.clips)
        scenes = _rename_to_recordings(reference.scenes)
        reference = replace(reference, clips=recordings, events=events, scenes=scenes)

    if found := parse_windows(table.names):
        recordings, windows = found
        columns = {
            name: dict(_rename_to_recordings(values.items()))
            for name, values in table.columns.items()
        }
        ends = windows.ends(len(recordings)).tolist()  # a recording ends with its last window
        columns["duration"] = dict(zip(recordings, ends, strict=True))
        table = Clips(table.source, recordings, _rename_to_recordings(table.scenes), columns)
    return reference, table


def _rename_to_recordings(pairs: Iterable[tuple[str, str]]) -> list[tuple[str, str]]:
    return sorted({(strip_window(window), value) for window, value in pairs})
