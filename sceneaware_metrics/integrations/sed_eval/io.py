"""The loaders of `sed_eval.io`, on this package's readers."""

from collections.abc import Sequence
from io import StringIO
from pathlib import Path
from typing import Any

import pandas as pd

from ...errors import SettingError, quoted
from ...readers import FilePath, Reading, read_annotations, read_clips, read_text
from .util import EventList

__all__ = ["load_event_list", "load_scene_list"]


def load_event_list(filename: FilePath, **layout: Any) -> EventList:
    """The events in a file, as records. A silent clip's record has no times and no label.

    The layout is found from the content, unless `fields` names the columns. With `fields` go
    `csv_header`, `file_format`, `delimiter` and `decimal`, as in dcase_util.

    >>> from sceneaware_metrics.integrations import sed_eval
    >>> sed_eval.io.load_event_list("examples/ref.csv").unique_files[:2]
    ['crossing_1.wav', 'crossing_2.wav']
    """
    found = read_annotations(_source(filename, **layout), Reading(), str(filename))
    clips = {clip: {} if found.unnamed else {"filename": clip} for clip in found.clips}
    for clip, scene in found.scenes:
        clips[clip]["scene_label"] = scene
    rows = found.events.to_frame(found.clips, found.labels).to_numpy().tolist()
    records = [
        {**clips[clip], "onset": onset, "offset": offset, "event_label": label}
        for clip, onset, offset, label in rows
    ]
    sounding = {row[0] for row in rows}
    return EventList(records + [own for clip, own in clips.items() if own and clip not in sounding])


def load_scene_list(filename: FilePath, **layout: Any) -> EventList:
    """Each clip's `filename` and `scene_label`. The keywords are those of `load_event_list`.

    >>> from sceneaware_metrics.integrations import sed_eval
    >>> len(sed_eval.io.load_scene_list("examples/clips.csv"))
    8
    """
    table = read_clips(_source(filename, **layout), str(filename), scenes_only=True)
    return EventList({"filename": clip, "scene_label": scene} for clip, scene in table.scenes)


def _source(
    path: FilePath,
    fields: Sequence[str] | None = None,
    csv_header: bool = True,
    file_format: str | None = None,
    delimiter: str | None = None,
    decimal: str = "point",
) -> FilePath | pd.DataFrame:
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
