"""The small tables beside the events: clips, predicted scenes, classes, thresholds and counts."""

import csv
import re
from collections.abc import Collection, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from ..core.annotations import TextColumn, digest
from ..core.arrays import Array
from ..core.clips import Clips
from ..core.events import MAX_SECONDS, to_microseconds
from ..core.names import check_distinct, index_names, is_audio
from ..core.regions import name_region
from ..errors import InputError, quoted
from .columns import NO_COLUMN, EventColumns, ReadOptions
from .events import read_times
from .files import read_text
from .folders import FilePath
from .parsing import Schema, TextFile, is_columns, read_table
from .table import SYNONYMS, TIME_ROLES, Table, find_role, is_index, raise_problems, simplify_header

SUM_TOLERANCE = 0.02
COUNTS = ("tp", "fp", "fn")

_CLIPS = Schema(
    lambda cells: "filename" in map(find_role, cells) and not any(map(is_audio, cells)),
    name_columns=lambda first_row: ["filename", "scene_label", "3"],
)
_REGIONS = (
    ReadOptions()
    .make_schema()
    ._replace(
        name_columns=lambda first_row: ["filename", "onset", "offset", "scene_label"],
        text_columns=None,
    )
)
_DURATION = re.compile(r"dur($|[\W_]|ation)|len(gth)?($|[\W_])", re.IGNORECASE)
# The simplified headers of the keys, and those of the values.
_LABEL_MAP_HEADERS = (
    {"from", "old", "oldlabel", "oldname", "source", "original", "mid", "id"},
    {"to", "new", "newlabel", "newname", "target", "displayname", "name"},
)
_THRESHOLD_HEADERS = SYNONYMS["event_label"].split(), {"threshold"}
# Not every synonym of the label column: `event` or `annotation` may well be a class.
_CLASS_LIST_HEADER = re.compile(
    "class(es|name)?|(event)?labels?|(common|scientific|display)?name|species|category"
)


def read_clips(data: Any, source: str = "the clips", scenes_only: bool = False) -> Clips:
    """Read a table of clips, or a mapping from each to its duration, its scene or a dict of those.

    Further columns are kept as text, unless they have several values for one clip.

    Args:
        scenes_only: Whether only the scenes are needed. They may then be headed as labels.
    """
    return _convert_clips(_read_clip_table(data, source), scenes_only)


def read_regions(data: Any) -> Clips:
    """Read a table of regions, each of which becomes a clip. Further columns are kept as text."""
    if isinstance(data, Clips):
        return data
    table = read_table(data, _REGIONS, "the regions")
    if not len(table):
        raise InputError(f"{table.source} must describe at least one region.")
    file_index = table.require("filename")
    table.require("onset")
    event_columns = EventColumns(table, ReadOptions(columns=(("event_label", NO_COLUMN),)))
    time_indices = [index for role, index in event_columns.found.items() if role in TIME_ROLES]
    files = table.check_names(file_index)
    check_distinct(files.names, table.source)
    onset, offset = read_times(event_columns)
    is_empty = (files.codes < 0) & np.isnan(onset) & np.isnan(offset)
    is_valid = (
        (files.codes >= 0) & (onset >= 0) & (onset + 1e-6 <= offset) & (offset <= MAX_SECONDS)
    )
    table.report(
        ~(is_valid | is_empty),
        "a region needs a file name, an onset of at least 0, and an offset after its onset.",
    )
    raise_problems(table.problems)
    (rows,) = is_valid.nonzero()
    rows = rows[np.lexsort((onset[rows], files.codes[rows]))]
    onset, offset, file = (
        to_microseconds(onset[rows]),
        to_microseconds(offset[rows]),
        files.codes[rows],
    )
    for row in rows[1:][(file[1:] == file[:-1]) & (onset[1:] < offset[:-1])].tolist():
        table.report_row(row, "the region overlaps another of its file. Join or shorten them.")
    raise_problems(table.problems)

    filenames = TextColumn(file, files.names).to_list()
    names = [*map(name_region, filenames, onset.tolist(), offset.tolist())]
    roles = {table.find(role): role for role in ("scene_label", "group")}
    columns: dict[str, dict[str, Any]] = {}
    for index, header in enumerate(table.header):
        if index not in (file_index, *time_indices) and not is_index(header):
            values = zip(names, table.names(index).select(rows).to_list(), strict=True)
            columns[roles.get(index, header)] = {name: value for name, value in values if value}
    places = {"filename": filenames, "onset": onset.tolist(), "duration": (offset - onset).tolist()}
    columns |= {column: dict(zip(names, values, strict=True)) for column, values in places.items()}
    scenes = [*columns.pop("scene_label", {}).items()]
    return Clips(table.source, sorted(names), scenes, columns)


def _read_clip_table(data: Any, source: str) -> Table:
    if isinstance(data, pd.Series):
        data = data.to_dict()
    if isinstance(data, Mapping) and not is_columns(data):
        data = [
            {"filename": clip, **value}
            if isinstance(value, Mapping)
            else {"filename": clip, "scene_label" if isinstance(value, str) else "duration": value}
            for clip, value in data.items()
        ]
    table = read_table(data, _CLIPS, source)
    if not table.header:
        raise InputError(f"{table.source} must describe at least one clip.")
    return table


def _convert_clips(table: Table, scenes_only: bool) -> Clips:
    clip_index = table.require("filename")
    clips = table.check_names(clip_index)
    scene, duration, group = map(table.find, ("scene_label", "duration", "group"))
    if not table.has_header:
        _check_unheaded_clips(table, scenes_only)
    if duration is None and not scenes_only and (odd := [*filter(_DURATION.match, table.header)]):
        raise InputError(
            f"{table.source}: the column {quoted(odd[0])} seems to hold durations. Give them in "
            "seconds and name it 'duration', or remove it."
        )
    if scenes_only and scene is None:  # a classifier's output may call its scenes labels
        has_labels = "event_label" in table.roles and "onset" not in table.roles
        scene = table.require("event_label" if has_labels else "scene_label")

    names = clips.to_list()
    known: dict[str, list[Any]] = {}
    for role, index in ("scene", scene), ("duration", duration), ("group", group):
        if index is not None:
            known[role] = (
                _read_durations(table, index) if role == "duration" else table.texts(index)
            )
            table.report(
                (clips.codes < 0) & np.fromiter(map(bool, known[role]), bool),
                "the file name is missing. Add it.",
            )
    scenes = _list_filled_pairs(names, known.pop("scene")) if "scene" in known else []
    columns = {role: _check_unique(table, names, values, role) for role, values in known.items()}
    raise_problems(table.problems)
    for index, header in enumerate(table.header if table.has_header and not scenes_only else ()):
        if index not in (clip_index, scene, duration, group) and not is_index(header):
            pairs = _list_filled_pairs(names, table.texts(index))
            if len(by_clip := dict(pairs)) == len(pairs):
                columns.setdefault(header, by_clip)
    return Clips(table.source, clips.names, scenes, columns)


def _list_filled_pairs(clips: list[str], values: list[str]) -> list[tuple[str, str]]:
    return [*filter(all, dict.fromkeys(zip(clips, values, strict=True)))]


def _check_unique(
    table: Table, keys: Sequence[str], values: Sequence[Any], noun: str
) -> dict[str, Any]:
    """Map each key to its value, and report the rows that give a key a second value."""
    found: dict[str, Any] = {}
    for row, (key, value) in enumerate(zip(keys, values, strict=True)):
        if value != "" and found.setdefault(key, value) != value:
            table.report_row(row, f"{quoted(key)} has another {noun} in an earlier row. Keep one.")
    return found


def _read_durations(table: Table, index: int) -> list[Any]:
    """Read durations in microseconds, with "" for an empty cell."""
    seconds = table.seconds(index)
    is_bad = (seconds < 1e-6) | (seconds > MAX_SECONDS)
    table.report(is_bad, "a duration must be above 0 and at most 10^8 s.")
    raise_problems(table.problems)
    return [value or "" for value in to_microseconds(np.nan_to_num(seconds)).tolist()]


def _check_unheaded_clips(table: Table, scenes_only: bool) -> None:
    """Without a header, the columns must be the file name and the scene."""
    remedy = "Add a header with filename and any of scene_label, duration and group."
    kinds = {table.classify(1)} if scenes_only else {table.classify(1), table.classify(2)}
    if "fractions" in kinds or ("integers" in kinds and not scenes_only):
        raise InputError(f"{table.source} has no header to say what its numbers are. {remedy}")
    codes, names = table.names(0)
    if names and not is_audio(names[0]) and is_audio(names[-1]):
        text = f"{quoted(names[0])} is neither a file name nor a known header. {remedy}"
        table.report(codes == 0, text)


class Gate(NamedTuple):
    """A system's predicted scenes."""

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
    """Read a table, or a mapping from each clip to its scene or to its scenes' probabilities."""
    if isinstance(data, pd.DataFrame) and all(kind.kind in "biuf" for kind in data.dtypes):
        data = data if "filename" in data else data.rename_axis("filename")
    table = _read_clip_table(data, "the gate")
    if {"scene_label", "event_label"} & {*table.roles}:
        pairs = _convert_clips(table, scenes_only=True).scenes
        scene_by_clip = dict(pairs)
        for clip, scene in pairs:
            if scene_by_clip[clip] != scene:
                raise InputError(
                    f"{table.source}: the clip {quoted(clip)} has two scenes. Keep one."
                )
        scenes = sorted({*scene_by_clip.values()})
        one_hot = np.eye(len(scenes))[index_names(scene_by_clip.values(), scenes)]
        return Gate(table.source, [*scene_by_clip], scenes, one_hot)

    clip_index = table.require("filename")
    others = (i for i, name in enumerate(table.header) if i != clip_index and not is_index(name))
    if not (columns := [index for index in others if not table.is_remark(index)]):
        raise InputError(f"{table.source} needs scene_label, or each scene's probabilities.")
    clips, values = table.names(clip_index), np.column_stack([*map(table.numbers, columns)])
    if isinstance(data, Mapping):  # it may leave out a scene
        values = np.where(np.isnan(values), 0, values)
    table.is_wanted = (clips.codes >= 0) | ~np.isnan(values).all(1)
    table.report(clips.codes < 0, "the file name is missing. Add it.")
    table.report(~((values >= 0) & (values <= 1)).all(1), "a probability must be from 0 to 1.")
    sums = values.clip(0, 1).sum(1)
    table.report(
        np.abs(sums - 1) > SUM_TOLERANCE,
        "the probabilities of the scenes must add up to 1. Apply a softmax first.",
    )
    table.report(pd.Index(clips.codes).duplicated(), "this clip has a row already.")
    raise_problems(table.problems)
    probabilities = values[table.is_wanted] / sums[table.is_wanted, None]
    return Gate(table.source, clips.names, [table.header[i] for i in columns], probabilities)


def read_label_map(data: Any) -> dict[str, str]:
    """Read a mapping, or a table of each old label and its new one."""
    table, old, new = _read_two_columns(data, "the label map", _LABEL_MAP_HEADERS)
    return _map_labels(table, old, table.texts(new), "new name")


def read_thresholds(data: Any, source: str, text: str | None = None) -> dict[str, float]:
    """Read a mapping, or the `text` of a table of each class and its threshold."""
    data = dict(data) if text is None else TextFile(data, text)
    table, label, threshold = _read_two_columns(data, source, _THRESHOLD_HEADERS)
    values = [value if np.isfinite(value) else "" for value in table.numbers(threshold).tolist()]
    return _map_labels(table, label, values, "finite threshold")


def _read_two_columns(
    data: Any, source: str, headers: Sequence[Collection[str]]
) -> tuple[Table, int, int]:
    """Read a table of keys and values, and find those two columns."""

    def find_columns(cells: list[str]) -> list[int]:
        names = [*map(simplify_header, cells)]
        found = ([index for index, name in enumerate(names) if name in known] for known in headers)
        return [indices[0] for indices in found if indices]

    if isinstance(data, Mapping):
        return Table(source, ["label", "value"], [[*data], [*data.values()]]), 0, 1
    schema = Schema(
        lambda cells: len(find_columns(cells)) == 2,
        lambda cells: False,
        lambda first_row: ["label", "value"],
    )
    table = read_table(data, schema, source)
    if len(found := find_columns(table.header)) < 2 and len(table.header) != 2:
        raise InputError(f"{table.source} needs two columns: each label, and its value beside it.")
    key, value = found if len(found) == 2 else (0, 1)
    return table, key, value


def _map_labels(table: Table, index: int, values: list[Any], noun: str) -> dict[str, Any]:
    labels = table.texts(index)
    for row, (label, value) in enumerate(zip(labels, values, strict=True)):
        if (label == "") != (value == ""):
            table.report_row(
                row,
                f"the label {quoted(label)} needs one {noun} beside it. If this row is a title, "
                "add a header below it: 'from,to' or 'class,threshold'.",
            )
    found = _check_unique(table, labels, values, noun)
    raise_problems(table.problems)
    return found


def read_class_list(path: FilePath) -> list[str]:
    """Read one name per line, below an optional header. A name may hold commas, quoted or not."""
    names: list[str] = []
    for line in read_text(path).split("\n"):
        name = line.strip().rstrip(",;")  # a spreadsheet may add empty cells
        if name.startswith('"') and name.endswith('"') and len(name) < csv.field_size_limit():
            name = "\t".join(next(csv.reader([name])))
        if "\t" in (name := name.strip()):
            raise InputError(
                f"{path} has several columns, as in {quoted(name)}. Keep only the column of names."
            )
        names += filter(None, [name])
    if names and _CLASS_LIST_HEADER.fullmatch(simplify_header(names[0])):
        del names[0]
    if not names:
        raise InputError(f"{path} lists no classes. Write one name in each line.")
    return list(dict.fromkeys(names))


def read_counts(data: Any) -> tuple[str, TextColumn, TextColumn, Array]:
    """Read a table of TP, FP and FN. Return its source, and each row's scene, class and counts."""
    table = read_table(
        data, Schema(lambda cells: {*COUNTS} <= {*map(find_role, cells)}), "the counts"
    )
    if not table.has_header:
        raise InputError(f"{data} needs the header scene_label, event_label, tp, fp, fn.")
    scenes, labels = (table.names(table.require(role)) for role in ("scene_label", "event_label"))
    counts = np.column_stack([table.numbers(table.require(role)) for role in COUNTS])
    rows = table.is_wanted = (scenes.codes >= 0) | (labels.codes >= 0) | ~np.isnan(counts).all(1)
    table.report((scenes.codes < 0) | (labels.codes < 0), "the scene or the class is missing.")
    is_whole = (counts >= 0) & (counts < 2**53) & (counts == np.floor(counts))
    table.report(~is_whole.all(1), "tp, fp and fn must be whole numbers from 0 up.")
    raise_problems(table.problems)
    return table.source, scenes.select(rows), labels.select(rows), counts[rows]
