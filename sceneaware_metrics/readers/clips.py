"""Tables that describe clips: their scenes, durations and groups."""

import re
from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from ..core.clips import Clips
from ..core.names import is_audio
from ..core.timebase import MAX_SECONDS, to_microseconds
from ..errors import InputError, quoted
from . import objects
from .files import table_or_text
from .headers import role_of
from .sheet import Sheet, is_number
from .table import Table
from .text import is_path

_DURATION = re.compile(r"dur($|[\W_]|ation)|len(gth)?($|[\W_])", re.IGNORECASE)


def read_clips(data: Any, source: str = "the clips", scenes_only: bool = False) -> Clips:
    """From a table, or a mapping from each clip to its duration, its scene or a dict of those."""
    table = _clip_file(data, scenes_only) if is_path(data) else _clip_object(data, source)
    if not table.header:
        raise InputError(f"{source} must describe at least one clip.")
    clips = table.clips(table.require("filename")).texts()
    scene, duration, group = map(table.find, ("scene_label", "duration", "group"))
    if duration is None and not scenes_only and (odd := [*filter(_DURATION.match, table.header)]):
        raise InputError(
            f"{table.source}: the column {quoted(odd[0])} seems to hold durations. Give them in "
            "seconds and name it 'duration', or remove it."
        )
    if scenes_only and scene is None:  # a classifier's output may call its scenes labels
        timed = "onset" in table.roles
        scene = table.require(
            "event_label" if "event_label" in table.roles and not timed else "scene_label"
        )

    def per_clip(values: list[Any], noun: str) -> dict[str, Any]:
        found: dict[str, Any] = {}
        for row, (clip, value) in enumerate(zip(clips, values, strict=True)):
            if value and not clip:
                raise InputError(f"{table.origin.of(row)}: the file name is missing. Add it.")
            if value and found.setdefault(clip, value) != value and noun != "scene":
                raise InputError(
                    f"{table.origin.of(row)}: {quoted(clip)} has another {noun} in an earlier row. "
                    "Keep one."
                )
        return found

    scenes = [] if scene is None else table.texts(scene)
    if scenes:
        per_clip(scenes, "scene")
    columns = {}
    if duration is not None:
        columns["duration"] = per_clip(_durations(table, duration), "duration")
    if group is not None:
        columns["group"] = per_clip(table.texts(group), "group")
    return Clips(
        table.source,
        list(dict.fromkeys(filter(None, clips))),
        [pair for pair in dict.fromkeys(zip(clips, scenes, strict=False)) if pair[1]],
        columns,
    )


def _durations(table: Table, column: int) -> list[int]:
    """In microseconds, with 0 for an empty cell."""
    seconds = table.seconds(column)
    table.origin.refuse(
        (seconds < 1e-6) | (seconds > MAX_SECONDS), "a duration must be above 0 and at most 10^8 s."
    )
    durations: list[int] = to_microseconds(np.nan_to_num(seconds)).tolist()
    return durations


def _clip_object(data: Any, source: str) -> Table:
    if isinstance(data, pd.Series):
        data = data.to_dict()
    if isinstance(data, Mapping) and not objects.is_columns(data):
        data = [
            {"filename": clip, **value}
            if isinstance(value, Mapping)
            else {"filename": clip, "scene_label" if isinstance(value, str) else "duration": value}
            for clip, value in data.items()
        ]
    return objects.table_of(data, source)


def _clip_file(path: Any, scenes_only: bool) -> Table:
    if isinstance(content := table_or_text(path), Table):
        return content
    sheet = Sheet(path, ["filename"], content)
    if sheet.header:
        numeric = [index for index, name in enumerate(sheet.header) if role_of(name) == "duration"]
        return sheet.table(sheet.header, numeric)
    first = next(sheet.lines(), None)
    if first and role_of(first.text) == "filename":
        sheet.start = first.end
    table = sheet.table(["filename", "scene_label", ""], more=True)
    clips, scenes = table.names(0), table.names(1).names
    add_header = "Add a header with filename and any of scene_label, duration and group."
    if scenes and all(is_number(s) and not (scenes_only and s.isdigit()) for s in scenes):
        raise InputError(f"{path} has no header, and numbers where its scenes belong. {add_header}")
    if not scenes_only and (third := table.names(2).names) and all(map(is_number, third)):
        raise InputError(f"{path} has no header to say what its numbers are. {add_header}")
    if len(clips.names) > 1 and not is_audio(clips.names[0]) and is_audio(clips.names[-1]):
        problem = f"{quoted(clips.names[0])} is neither a file name nor a known header."
        table.origin.refuse(clips.codes == 0, f"{problem} {add_header}")
    return table
