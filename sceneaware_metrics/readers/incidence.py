"""The forms of an incidence: JSON, a matrix, a list, files of class names, or annotations."""

import math
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from functools import cache
from importlib import resources
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from ..core.annotations import Annotations
from ..core.arrays import Array
from ..core.names import is_audio, normalize_name
from ..core.tracks import DEFAULT_THRESHOLD
from ..errors import InputError, SettingError, choose_wording, counted, listed, option, quoted
from .columns import GROUP, ReadOptions, is_detail
from .events import read_event_table
from .files import check_version, get_extension, is_json, parse_json, read_text
from .folders import FilePath, derive_clip_name, is_folder, is_path, list_tables
from .lookups import read_class_list
from .parsing import SAMPLE_LINES, Schema, TextFile, has_times, read_table
from .sources import convert_to_reference, read_reference
from .table import (
    SYNONYMS,
    Table,
    cell_to_text,
    find_named_column,
    find_role,
    is_index,
    is_number,
    raise_problems,
    simplify_header,
)

Cells = dict[str, dict[str, float]]
"""The plausibility of classes, by scene."""

BINARY_VERSION, GRADED_VERSION = 1, 2

# Simplified headers, the likeliest first.
_SCENES = [*SYNONYMS["scene_label"].split(), "site", "siteid", "sitename", "location", "habitat"]
_CLASSES = SYNONYMS["event_label"].split()
_PLAUSIBILITIES = ["plausibility", *SYNONYMS["confidence"].split()]
_KNOWN_HEADERS = {*_SCENES, *_CLASSES, "filename"} - {"event", "annotation"}
_FORMULA_GUARD = re.compile(r"^'(?=[-=+@])")  # keeps a name text in the CSV that we write
_FILLED_LINE = re.compile(r'^.*[^\s,;"].*$', re.MULTILINE)
_BIRDNET_LIST = re.compile(r"[/_ .-]species_list$")
_SECOND_COLUMN = re.compile(r";|,\S|,\s*[\d.]+$")  # but `Chirp, tweet` is one name


class IncidenceData(NamedTuple):
    """The arguments of `Incidence`, and the notices from reading them."""

    scenes: Mapping[Any, Any]
    name: str
    source: str
    classes: Any = ()
    notices: Sequence[str] = ()


@cache
def list_bundled_incidences() -> dict[str, str]:
    """Return the path of each bundled incidence, by name."""
    files = sorted(map(str, resources.files("sceneaware_metrics.bundled").iterdir()))
    return dict(sorted((Path(file).stem, file) for file in files if file.endswith(".json")))


def find_incidence(name: FilePath) -> FilePath:
    """Find an incidence: the file of that name, else the bundled one, else a folder or a pipe."""
    if Path(name).is_file():
        return name
    if path := list_bundled_incidences().get(str(name).removesuffix(".json")):
        return path
    if str(name) and (Path(name).exists() or any(map(Path.is_file, Path(name).parents))):
        return name  # the latter lies in a .zip
    raise InputError(
        f"There is no incidence file {quoted(name)}, and the bundled ones are "
        f"{listed(list_bundled_incidences())}. Derive your own with "
        + choose_wording(
            "Incidence.from_annotations.", "score-sed incidence DEV_ANNOTATIONS -o FILE.json"
        )
    )


def read_incidence(source: Any, average_over: str | None) -> Any:
    """Read an incidence from a path or from memory.

    Returns:
        An `IncidenceData`. If the source holds annotations instead, it is returned in a form that
        `read_occurrences` takes.
    """
    name = Path(source).stem if is_path(source) else "custom"
    found = _read_path(source, name, average_over) if is_path(source) else _read_object(source)
    if isinstance(found, Table):
        if columns := _find_list_columns(found, average_over):
            return _convert_list(found, name, *columns, average_over)
        found = _convert_matrix(found, name)
    if isinstance(found, IncidenceData) and average_over is not None:
        raise SettingError(
            f"{quoted(name)} is an incidence already. {option('average_over')} needs one table "
            f"with the column {quoted(average_over)} and a row for each event, or scene and class."
        )
    return found


def _read_path(path: FilePath, name: str, average_over: str | None) -> Any:
    if is_folder(path):
        files = list_tables(path)
        if any(get_extension(f) == ".parquet" or _has_events(read_text(f)) for f in files.values()):
            return path
        return _read_class_lists(files, name)
    if get_extension(path) == ".parquet":
        return path
    file = TextFile(path, text := read_text(path))
    if not text.strip():
        raise InputError(f"{path} is empty. Derive it again with `score-sed incidence`.")
    if is_json(text) or get_extension(path) == ".json":
        if text.lstrip().startswith("[") or "annotations" in (content := parse_json(text, path)):
            return file
        return _convert_json(content, str(path), name)
    schema = Schema(_is_header, _is_row, _name_columns, False, ["1", *_SCENES, average_over or "1"])
    sample = read_table(TextFile(path, "\n".join(_take_first_lines(text))), schema)
    if sample.separator != " " and sample.separator in text and not _holds_annotations(sample):
        return read_table(file, schema)
    if _has_events(text) or not Path(path).is_file():
        return file
    return _read_class_lists({Path(path).name: path}, name)


def _read_object(data: Any) -> Any:
    source = "the incidence"
    if isinstance(data, Mapping):
        scenes = data.get("scenes")
        if isinstance(scenes, dict) and not any(map(pd.api.types.is_number, scenes.values())):
            return _convert_json(dict(data), source, "custom")
        return IncidenceData(data, "custom", "")
    if isinstance(data, pd.DataFrame):
        if all(kind.kind in "biuf" for kind in data.dtypes):
            if "scene_label" not in (find_role(str(name)) for name in data.columns):
                name = str(data.index.name or "scene")
                data = data.rename_axis(name).reset_index(allow_duplicates=True)
            return _convert_matrix(read_table(data, Schema(_is_header), source), "custom")
        table = read_table(data, Schema(_is_header), source)
        return data if _holds_annotations(table) else table
    # An event's second value is a time, or its row is longer.
    if (
        isinstance(data, list | tuple)
        and data
        and all(
            isinstance(row, list | tuple) and len(row) in (2, 3) and isinstance(row[1], str)
            for row in data
        )
    ):
        columns = zip(*((*row, 1)[:3] for row in data), strict=True)
        return Table(source, ["scene", "class", "plausibility"], [*map(list, columns)])
    return data


def _convert_json(content: dict[str, Any], source: str, name: str) -> IncidenceData:
    check_version(content, GRADED_VERSION, source)
    if not isinstance(content.get("scenes"), dict):
        raise InputError(
            f'{source} is not an incidence, which has "scenes": {{"home": ["dishes"], ...}}.'
        )
    about = str(content.get("name", name)), str(content.get("source", ""))
    return IncidenceData(content["scenes"], *about, content.get("classes", ()))


def _take_first_lines(text: str) -> list[str]:
    return [match[0] for match in islice(_FILLED_LINE.finditer(text), SAMPLE_LINES)]


def _has_events(text: str) -> bool:
    return is_json(text) or any(
        "filename" in row
        or {"onset", "offset"} <= {*map(find_role, row)}
        or has_times(row)
        or any(map(is_audio, row))
        for row in (re.split(r'[\s,;|"]+', line) for line in _take_first_lines(text))
    )


def _read_class_lists(files: dict[str, FilePath], name: str) -> IncidenceData:
    """Read a file for each scene. BirdNET's `species_list.txt` may lie in a scene's folder."""
    scenes: dict[str, list[str]] = {}
    for relative_path, path in files.items():
        if (scene := _BIRDNET_LIST.sub("", derive_clip_name(relative_path))) in scenes:
            raise InputError(f"{path} is a second list for the scene {quoted(scene)}. Keep one.")
        scenes[scene] = read_class_list(path) if read_text(path).strip() else []
        if wide := next(filter(_SECOND_COLUMN.search, scenes[scene]), None):
            raise InputError(
                f"{path} has several columns, as in {quoted(wide)}. Keep only the class names, "
                "or give all scenes in one table of scene, class and plausibility."
            )
    if not any(scenes.values()):
        raise InputError(f"The files of {quoted(name)} have neither events nor class names.")
    _check_spellings(scenes, f"The lists of {quoted(name)}")
    return IncidenceData(scenes, name, "a list of classes for each scene")


def _is_header(cells: list[str]) -> bool:
    is_known = not _KNOWN_HEADERS.isdisjoint(map(simplify_header, cells))
    return len(cells) > 1 and (is_known or not cells[0])


def _is_row(cells: list[str]) -> bool:
    return any(is_number(cell) or cell.lower() in ("true", "false") for cell in cells[1:])


def _name_columns(first_row: list[str]) -> list[str]:
    if has_times(first_row):
        return ["onset", "offset"]
    return (
        ["scene", "class", "plausibility"]
        if any(map(is_number, first_row[2:3]))
        else ["scene", "class"]
    )


def _find_column(table: Table, headers: Iterable[str]) -> int | None:
    names = table.simple_header
    return next((names.index(header) for header in headers if header in names), None)


def _holds_annotations(table: Table) -> bool:
    """Tell annotations from a matrix, whose classes may be called `start` or `audio` too."""
    roles = {*table.roles}
    first_row = [cell_to_text(column[0]) if len(table) else "" for column in table.columns]
    if any(map(is_audio, first_row)) or {"filename", "event_label"} <= roles:
        return True
    if "filename" not in roles and not ("onset" in roles and roles & {"offset", "duration"}):
        return False
    scene = _find_column(table, _SCENES)
    if scene is None and is_index(table.header[0]) and not is_number(first_row[0]):
        scene = 0
    known = (cell for index, cell in enumerate(first_row) if table.roles[index] and index != scene)
    return scene is None or not all(map(is_number, known))


def _find_list_columns(table: Table, average_over: str | None) -> tuple[int, int] | None:
    """Find the columns of the scenes and of the classes, unless the table is a matrix."""
    scenes, classes = _find_column(table, _SCENES), _find_column(table, _CLASSES)
    raters = _find_raters(table, average_over)
    free = [
        i
        for i, name in enumerate(table.header)
        if i not in (raters, classes) and not is_index(name)
    ]
    if classes is None:
        is_list = len(free) in (2, 3) and scenes in (None, free[0]) and table.is_remark(free[1])
        return (free[0], free[1]) if is_list else None
    if scenes is None:
        return (free[0], classes) if free and table.is_remark(free[0]) else None
    # A matrix may have a class that is called `event` or `label`.
    values, names = table.parse_numbers(classes), table.names(scenes)
    has_shares = not table.is_remark(classes) and not ((values < 0) | (values > 1)).any()
    is_matrix = (
        has_shares
        and table.classify(classes) != "words"
        and len(names.names) == np.count_nonzero(names.codes >= 0)
    )
    return None if is_matrix and table.has_header else (scenes, classes)


def _read_names(table: Table, index: int) -> list[str]:
    column = table.names(index)
    return column.rename([_FORMULA_GUARD.sub("", name) for name in column.names]).to_list()


def _read_plausibilities(table: Table, index: int) -> Array:
    values = table.numbers(index)
    for row in ((values < 0) | (values > 1)).nonzero()[0].tolist():
        table.report_row(
            row,
            f"the column {quoted(table.header[index])} has {values[row]}, but a plausibility runs "
            "from 0 (the class never occurs in the scene) to 1 (it does). Correct the cell, or "
            "remove the column if it holds something else.",
        )
    return values


def _convert_matrix(table: Table, name: str) -> IncidenceData:
    """Convert scenes by classes, or classes by scenes if the header says so. A blank cell is 0."""
    names = _find_column(table, _SCENES) or 0
    if table.is_remark(0) and not table.is_remark(names):
        names = 0
    indices = [
        index
        for index, header in enumerate(table.header)
        if index != names and not is_index(header) and not table.is_remark(index)
    ]
    if not indices:
        raise InputError(
            f"{table.source} needs the columns scene and class, or a column of numbers for each "
            "class."
        )
    values = np.nan_to_num(np.column_stack([_read_plausibilities(table, i) for i in indices]))
    is_named = table.names(names).codes >= 0
    table.report(~is_named & values.any(1), "the scene's name is missing. Add it.")
    raise_problems(table.problems)
    scenes, values = [*filter(None, _read_names(table, names))], values[is_named]
    classes = [_FORMULA_GUARD.sub("", table.header[index]) for index in indices]
    if table.roles[names] == "event_label":
        scenes, classes, values = classes, scenes, values.T
    cells: Cells = {}
    for scene, row in zip(scenes, values, strict=True):
        if scene in cells:
            raise InputError(f"{table.source} lists the scene {quoted(scene)} twice. Give it once.")
        rising = row.argsort()[np.count_nonzero(row == 0) :]  # of a class's two columns, the larger
        cells[scene] = dict(zip([classes[i] for i in rising], row[rising].tolist(), strict=True))
    return IncidenceData(cells, name, "a table of scenes by classes", classes)


def _convert_list(
    table: Table, name: str, scenes: int, classes: int, average_over: str | None
) -> IncidenceData:
    """Convert rows of a scene, a class and perhaps a plausibility."""
    has_scene, has_class = (table.names(index).codes >= 0 for index in (scenes, classes))
    table.report(has_class & ~has_scene, "the scene is missing. Write it in every row.")
    taken = scenes, classes, _find_raters(table, average_over)
    rest = [i for i, header in enumerate(table.header) if i not in taken and not is_index(header)]
    rest = [index for index in rest if table.classify(index) != "empty"]
    graded = [index for index in rest if table.simple_header[index] in _PLAUSIBILITIES] or [
        index
        for index in rest
        if not (
            table.is_remark(index)
            or is_detail(table.header[index])
            or GROUP.fullmatch(table.simple_header[index])
        )
    ]
    if len(graded) > 1:
        raise InputError(
            f"{table.source}: the columns {table.list_headers(graded)} could each be the "
            "plausibility. Name the right one 'plausibility', or remove them."
        )
    values = _read_plausibilities(table, graded[0]) if graded else np.ones(len(table))
    table.report(has_class & np.isnan(values), "the plausibility is missing. Add it.")
    table.report(~has_class & (values > 0) & bool(graded), "the class is missing. Add it.")
    raters = _read_raters(table, average_over, has_scene)
    ratings: dict[tuple[str, str, str], float] = {}
    keys = zip(raters, _read_names(table, scenes), _read_names(table, classes), strict=True)
    for row, (key, value) in enumerate(zip(keys, values.tolist(), strict=True)):
        if has_scene[row] and ratings.setdefault(key, value) != value and has_class[row]:
            table.report_row(
                row,
                f"{quoted(key[2])} has another plausibility in {quoted(key[1])} already. Keep "
                "one, or average them with `score-sed incidence`.",
            )
    raise_problems(table.problems)
    cells, averaging = average_ratings(ratings, average_over)
    _check_spellings(cells, table.source)
    unread = table.list_headers(index for index in rest if index not in graded)
    notices = [
        f"{table.source}: {unread} is not read. Only scene, class and plausibility are read."
    ]
    source = f"a list of scenes and classes{averaging}"
    return IncidenceData(cells, name, source, notices=notices if unread else [])


def _check_spellings(scenes: Mapping[str, Iterable[str]], source: str) -> None:
    """Refuse a second spelling in typed lists, which would split a scene or a class in two."""
    for names in (scenes, {label for labels in scenes.values() for label in labels}):
        seen: dict[str, str] = {}
        for name in sorted(names):
            if (twin := seen.setdefault(normalize_name(name), name)) != name:
                raise InputError(
                    f"{source}: {listed([twin, name])} differ only in case or spacing. If they "
                    "mean the same, use one spelling. If not, give a table with a row for each "
                    "scene and a column for each class."
                )


def _find_raters(table: Table, average_over: str | None) -> int | None:
    index = None if average_over is None else find_named_column(table.header, average_over)
    if index is None and average_over is not None:
        raise InputError(
            f"{table.source} has no column {quoted(average_over)} to average over, only "
            f"{listed(table.header, 12)}."
        )
    return index


def _read_raters(table: Table, average_over: str | None, is_filled: Array) -> list[str]:
    """Read who or what gave each row. Without `average_over`, all rows have the same rater."""
    if (index := _find_raters(table, average_over)) is None:
        return [""] * len(table)
    text = f"the column {quoted(table.header[index])} is empty. Fill it in every row."
    table.report(is_filled & (table.names(index).codes < 0), text)
    raise_problems(table.problems)
    return table.texts(index)


def average_ratings(
    ratings: Mapping[tuple[str, str, str], float], average_over: str | None
) -> tuple[Cells, str]:
    """Average each cell over the raters who have its scene, and say so for `Incidence.source`.

    Args:
        ratings: A plausibility for each (rater, scene, class). The class "" only names the scene.
    """
    rater_counts = Counter(scene for _, scene in {key[:2] for key in ratings})
    by_cell = defaultdict(list)
    for (_, scene, label), value in ratings.items():
        by_cell[scene, label].append(value)
    cells: Cells = {scene: {} for scene in rater_counts}
    for (scene, label), values in by_cell.items():
        if label:
            cells[scene][label] = math.fsum(values) / rater_counts[scene]
    raters = counted(len({key[0] for key in ratings}), "value")
    return cells, "" if average_over is None else f", averaged over {raters} of {average_over}"


def read_occurrences(
    annotations: Any, label_columns: Sequence[str], average_over: str | None
) -> tuple[Annotations, set[tuple[str, str, str]]]:
    """Read annotations, and list each (rater, clip, class) in them. The class "" names a clip."""
    options, source = ReadOptions(label_columns, untimed=True, check_flags=True), "the annotations"
    if average_over is None:
        found = read_reference(annotations, options, source)
        raters, clips = [""] * len(found.clips), found.clips
        event_rows = found.events.clip
    elif is_folder(annotations):
        raise SettingError(f"{option('average_over')} needs one table, not a folder. Join them.")
    else:
        options = options._replace(columns=(("ignore", average_over),))
        table = read_table(annotations, options.make_schema(), source)
        found, table, event_rows, clip_column = read_event_table(table, options)
        confidence, found = found.confidence, convert_to_reference(found, options)
        if confidence is not None and len(found.events) < len(event_rows):  # soft labels
            event_rows = event_rows[confidence > DEFAULT_THRESHOLD]
        raters = _read_raters(table, average_over, clip_column.codes >= 0)
        clips = clip_column.to_list()
    occurrences = {(rater, clip, "") for rater, clip in zip(raters, clips, strict=True) if clip}
    pairs = {*zip(event_rows.tolist(), found.events.label.tolist(), strict=True)}
    occurrences.update((raters[row], clips[row], found.labels[label]) for row, label in pairs)
    return found, occurrences
