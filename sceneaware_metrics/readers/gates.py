"""A system's predicted scenes: one for each clip, or a probability for each scene."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from ..core.arrays import Array
from ..core.hashes import digest
from ..core.names import index_names
from ..errors import InputError, quoted
from .clips import read_clips
from .headers import is_index, role_of
from .objects import is_columns, table_of
from .sheet import Sheet
from .table import Table
from .text import is_path

SUM_TOLERANCE = 0.02


class Gate(NamedTuple):
    source: str
    clips: list[str]
    scenes: list[str]
    probabilities: Array
    """Clips x scenes."""

    @property
    def fingerprint(self) -> str:
        rows = zip(self.clips, self.probabilities.tolist(), strict=True)
        return digest({clip: dict(zip(self.scenes, row, strict=True)) for clip, row in rows})


def read_gate(data: Any) -> Gate:
    """From a table, or a mapping from each clip to its scene or to its scenes' probabilities."""
    table = _table(data)
    if table is None or {"scene_label", "event_label"} & set(table.roles):
        return _of_scenes(data)
    names = table.require("filename")
    others = (i for i, name in enumerate(table.header) if i != names and not is_index(name))
    columns = [index for index in others if not table.is_remark(index)]
    if not columns:
        raise InputError(f"{table.source} needs scene_label, or a column of probabilities a scene.")
    clips, values = table.names(names), np.column_stack([*map(table.numbers, columns)])
    filled, refuse = (clips.codes >= 0) | ~np.isnan(values).all(1), table.origin.refuse
    refuse(filled & (clips.codes < 0), "the file name is missing. Add it.")
    refuse(filled & ~((values >= 0) & (values <= 1)).all(1), "a probability must be from 0 to 1.")
    refuse(
        filled & (np.abs(values.sum(1) - 1) > SUM_TOLERANCE),
        "the probabilities of the scenes must add up to 1. Apply a softmax first.",
    )
    refuse(filled & pd.Series(clips.codes).duplicated().to_numpy(), "this clip has a row already.")
    values = values[filled] / values[filled].sum(1, keepdims=True)
    own = [clips.names[code] for code in clips.codes[filled]]
    return Gate(table.source, own, [table.header[index] for index in columns], values)


def _table(data: Any) -> Table | None:
    """None for the forms that can only hold one scene per clip."""
    if is_path(data):
        sheet = Sheet(data, ["filename"])
        numeric = [index for index, name in enumerate(sheet.header) if not role_of(name)]
        return sheet.table(sheet.header, numeric) if sheet.header else None
    if isinstance(data, pd.Series):
        return None
    if isinstance(data, Mapping) and not is_columns(data):
        if not all(isinstance(row, Mapping) for row in data.values()):
            return None
        data = pd.DataFrame.from_dict(dict(data), orient="index").fillna(0)
    if isinstance(data, pd.DataFrame) and all(kind.kind in "biuf" for kind in data.dtypes):
        data = data if "filename" in data else data.rename_axis("filename")
    return table_of(data, "the gate")


def _of_scenes(data: Any) -> Gate:
    table = read_clips(data, "the gate", scenes_only=True)
    scene_of: dict[str, str] = {}
    for clip, scene in table.scenes:
        if scene_of.setdefault(clip, scene) != scene:
            raise InputError(f"{table.source}: the clip {quoted(clip)} has two scenes. Keep one.")
    scenes = sorted(set(scene_of.values()))
    one_hot = np.eye(len(scenes))[index_names(scene_of.values(), scenes)]
    return Gate(table.source, list(scene_of), scenes, one_hot)
