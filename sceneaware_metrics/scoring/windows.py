"""Windows of recordings, named RECORDING-START-END in hundredths of a second, as in DCASE 2024."""

import re
from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from ..core.annotations import Annotations
from ..core.clips import Clips
from ..core.events import Events
from ..core.names import index_names, without_audio_extension
from ..core.spans import merge_events
from ..core.timebase import MICROSECONDS
from .rules import Rules

_WINDOW = re.compile(r"(.+)-(\d{1,10})-(\d{1,10})")
_UNIT = 10_000  # microseconds in a hundredth of a second


def windows_of(names: list[str]) -> tuple[list[str], Events] | None:
    """The recordings, and each name's recording, start and end; None unless all are windows."""
    matches = [_WINDOW.fullmatch(without_audio_extension(name)) for name in names]
    parts = [match.groups() for match in matches if match]
    if not parts or len(parts) < len(names):
        return None
    start, end = np.array([part[1:] for part in parts]).astype(np.int64).T * _UNIT
    recordings = sorted({part[0] for part in parts})
    recording = index_names((part[0] for part in parts), recordings)
    return (recordings, Events(recording, recording, start, end)) if (start < end).all() else None


def recording_of(name: str) -> str:
    """The recording of a window; any other name as it is."""
    match = _WINDOW.fullmatch(without_audio_extension(name))
    return match[1] if match else name


def joined_windows(reference: Annotations, rules: Rules) -> tuple[Annotations, Rules]:
    """With the reference and the table of clips in recordings, where they come in windows."""
    found, table = windows_of(reference.clips), rules.clips
    if found is not None:
        recordings, windows = found
        events, own = reference.events, windows[reference.events.clip]
        stated = [table.common_duration or 0, *map((table.durations or {}).get, reference.clips)]
        latest = max(events.onset.max(initial=0), *filter(None, stated), 0)
        if latest > (windows.offset - windows.onset).max() + MICROSECONDS:
            return reference, rules  # the numbers in the names are no times
        events = Events(own.clip, events.label, events.onset + own.onset, events.offset + own.onset)
        # Windows overlap, so they repeat each other's events.
        events = merge_events(events, 0, len(recordings), len(reference.labels))
        if table.common_duration:
            table = Clips.old(table.source, reference.clips, durations={})
        scenes = _of_recordings(reference.scenes)
        reference = replace(reference, clips=recordings, events=events, scenes=scenes)
    return reference, replace(rules, clips=_joined_table(table))


def _joined_table(table: Clips) -> Clips:
    """A recording lasts until its last window ends."""
    if (found := windows_of(list(table.clips))) is None:
        return table
    recordings, windows = found
    ends = dict(zip(recordings, windows.ends(len(recordings)).tolist(), strict=True))
    groups = table.groups and dict(_of_recordings(table.groups.items()))
    return Clips.old(table.source, recordings, _of_recordings(table.scenes), ends, groups)


def _of_recordings(facts: Iterable[tuple[str, str]]) -> list[tuple[str, str]]:
    return sorted({(recording_of(window), fact) for window, fact in facts})
