"""Windows of recordings, named RECORDING-START-END in hundredths of a second, as in DCASE 2024."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import replace

import numpy as np

from ..core.annotations import Annotations
from ..core.clips import Clips
from ..core.events import Events
from ..core.names import index_names, without_audio_extension
from ..core.spans import merge_events
from ..core.timebase import MICROSECONDS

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
