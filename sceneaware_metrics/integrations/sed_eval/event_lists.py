"""Lists of events or scenes as sed_eval's programs use them: the loaders and the helpers."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from io import StringIO
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from ...core.arrays import Array
from ...core.events import to_microseconds
from ...criteria import Segment
from ...errors import SettingError, quoted
from ...readers import FilePath, ReadOptions, read_annotations, read_clips, read_text

Records = Iterable[Mapping[str, Any]]

_OLDER_KEYS = {"filename": "file", "onset": "event_onset", "offset": "event_offset"}
_FIELDS = frozenset(
    {*_OLDER_KEYS, "event_label", "scene_label", "identifier", "source_label", "tags"}
)


class Item(dict[str, Any]):
    """A record whose usual fields are also attributes. A missing field reads as None."""

    def __init__(self, record: Mapping[str, Any]) -> None:
        super().__init__({key: record[old] for key, old in _OLDER_KEYS.items() if old in record})
        self.update(record)

    def __getattr__(self, name: str) -> Any:
        if name not in _FIELDS:
            raise AttributeError(name)
        return self.get(name)

    def __setattr__(self, name: str, value: Any) -> None:
        self[name] = value


class EventList(list[Item]):
    """A list of records, with the methods of dcase_util's `MetaDataContainer` that scoring needs.

    >>> from sceneaware_metrics.integrations.sed_eval.util import EventList
    >>> events = EventList([{"file": "a.wav", "onset": 0.0, "offset": 2.0, "event_label": "cat"}])
    >>> events.filter(filename="a.wav").unique_event_labels
    ['cat']
    """

    def __init__(self, records: Records = ()) -> None:
        super().__init__(map(Item, records))

    def __add__(self, other: Records) -> EventList:  # type: ignore[override]
        return EventList([*self, *other])

    def filter(
        self,
        filename: str | None = None,
        file_list: Iterable[str] | None = None,
        scene_label: str | None = None,
        scene_list: Iterable[str] | None = None,
        event_label: str | None = None,
        event_list: Iterable[str] | None = None,
    ) -> EventList:
        """Copy the records that have each given value, or a value from each given list."""
        records: list[Item] = self
        for field, one, several in [
            ("filename", filename, file_list),
            ("scene_label", scene_label, scene_list),
            ("event_label", event_label, event_list),
        ]:
            if one is not None or several is not None:
                wanted = {one} if several is None else set(several)
                records = [record for record in records if record.get(field) in wanted]
        return EventList(records)

    @property
    def unique_files(self) -> list[str]:
        """The file names, sorted."""
        return self._list_distinct("filename")

    @property
    def unique_event_labels(self) -> list[str]:
        """The event labels, sorted."""
        return self._list_distinct("event_label")

    @property
    def unique_scene_labels(self) -> list[str]:
        """The scene labels, sorted."""
        return self._list_distinct("scene_label")

    @property
    def max_offset(self) -> float:
        """The latest offset in seconds, or 0."""
        return float(max(self._list_distinct("offset"), default=0))

    def _list_distinct(self, field: str) -> list[Any]:
        return sorted({record.get(field) for record in self} - {None})


def filter_event_list(
    event_list: Records,
    scene_label: str | None = None,
    event_label: str | None = None,
    filename: str | None = None,
) -> EventList:
    """Keep the events that have each given value."""
    return EventList(event_list).filter(filename, scene_label=scene_label, event_label=event_label)


def unique_files(event_list: Records) -> list[str]:
    """List the distinct file names, sorted."""
    return EventList(event_list).unique_files


def unique_event_labels(event_list: Records) -> list[str]:
    """List the distinct event labels, sorted."""
    return EventList(event_list).unique_event_labels


def unique_scene_labels(scene_list: Records) -> list[str]:
    """List the distinct scene labels, sorted."""
    return EventList(scene_list).unique_scene_labels


def max_event_offset(event_list: Records) -> float:
    """Find the latest offset in seconds. It is 0 if there are no events."""
    return EventList(event_list).max_offset


def event_list_to_event_roll(
    source_event_list: Records,
    event_label_list: Sequence[str] | None = None,
    time_resolution: float = 0.01,
) -> Array:
    """Convert events into a matrix of segments x labels, with 1 where an event overlaps a segment.

    The segments last `time_resolution` seconds, and end with the last event.

    >>> from sceneaware_metrics.integrations import sed_eval
    >>> events = [{"onset": 1.5, "offset": 3.0, "event_label": "cat"}]
    >>> sed_eval.util.event_list_to_event_roll(events, ["cat", "dog"], 1.0).tolist()
    [[0.0, 0.0], [1.0, 0.0], [1.0, 0.0]]
    """
    events = [event for event in EventList(source_event_list) if event.offset is not None]
    labels = unique_event_labels(events) if event_label_list is None else list(event_label_list)
    times = (to_microseconds([event[key] for event in events]) for key in ("onset", "offset"))
    starts, stops = Segment(time_resolution).find_overlapped_segments(*times)
    roll = np.zeros((stops.max(initial=0), len(labels)))
    for event, start, stop in zip(events, starts.clip(0), stops.clip(0), strict=True):
        roll[start:stop, labels.index(event.event_label)] = 1
    return roll


def load_event_list(filename: FilePath, **layout: Any) -> EventList:
    """Read a file of events into records. A silent clip's record has no times and no label.

    The layout is detected from the content, unless `fields` names the columns. Then `csv_header`,
    `file_format`, `delimiter` and `decimal` apply too, as in dcase_util.

    >>> from sceneaware_metrics.integrations import sed_eval
    >>> sed_eval.io.load_event_list("examples/ref.csv").unique_files[:2]
    ['crossing_1.wav', 'crossing_2.wav']
    """
    found = read_annotations(_apply_layout(filename, **layout), ReadOptions(), str(filename))
    clips = {clip: {} if found.unnamed else {"filename": clip} for clip in found.clips}
    for clip, scene in found.scenes:
        clips[clip]["scene_label"] = scene
    rows = found.events.to_frame(found.clips, found.labels).to_numpy().tolist()
    records = [
        {**clips[clip], "onset": onset, "offset": offset, "event_label": label}
        for clip, onset, offset, label in rows
    ]
    with_events = {row[0] for row in rows}
    silent = [record for clip, record in clips.items() if record and clip not in with_events]
    return EventList(records + silent)


def load_scene_list(filename: FilePath, **layout: Any) -> EventList:
    """Read each clip's `filename` and `scene_label`. The keywords are those of `load_event_list`.

    >>> from sceneaware_metrics.integrations import sed_eval
    >>> len(sed_eval.io.load_scene_list("examples/clips.csv"))
    8
    """
    table = read_clips(_apply_layout(filename, **layout), str(filename), scenes_only=True)
    return EventList({"filename": clip, "scene_label": scene} for clip, scene in table.scenes)


def _apply_layout(
    path: FilePath,
    fields: Sequence[str] | None = None,
    csv_header: bool = True,
    file_format: str | None = None,
    delimiter: str | None = None,
    decimal: str = "point",
) -> FilePath | pd.DataFrame:
    """Read a file in the layout that `fields` states. Without `fields`, return the path."""
    if file_format not in (None, "CSV", "TXT", "ANN"):
        raise SettingError(f"file_format must be CSV, TXT or ANN, not {quoted(file_format)}.")
    if fields is None:
        if not csv_header or delimiter or decimal != "point":
            raise SettingError(
                "csv_header, delimiter and decimal apply only with fields=. Leave them out, and "
                "the layout is found from the content."
            )
        return path
    is_csv = (file_format or Path(path).suffix[1:].upper()) == "CSV"
    text = read_text(path)
    return pd.read_csv(
        StringIO(text),
        sep=delimiter or next((mark for mark in "\t;" if mark in text), ","),
        names=list(fields),
        skiprows=int(is_csv and csv_header),
        index_col=False,
        decimal="," if decimal == "comma" else ".",
        keep_default_na=False,
    )
