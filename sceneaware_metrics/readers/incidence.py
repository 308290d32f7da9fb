"""Incidences as they are stored: JSON, a table, or a list of class names for each scene."""

import re
from functools import cache
from importlib import resources
from pathlib import Path
from typing import Any

from ..core.names import is_audio
from ..errors import InputError, choose_wording, listed, quoted
from .class_lists import read_class_list
from .folders import clip_name, folder_files
from .headers import role_of
from .incidence_tables import (
    Stored,
    check_spellings,
    first_lines,
    incidence_table,
    of_table,
    unaveraged,
)
from .sheet import has_times
from .text import FilePath, check_version, ending, is_folder, is_json, parse_json, read_text

BINARY_VERSION, GRADED_VERSION = 1, 2
_BIRDNET_LIST = re.compile(r"[/_ .-]species_list$")
_SECOND_COLUMN = re.compile(r";|,\S|,\s*[\d.]+$")  # but `Chirp, tweet` is one name


@cache
def bundled() -> dict[str, str]:
    """The path of each bundled incidence, by name."""
    entries = resources.files("sceneaware_metrics.bundled").iterdir()
    return dict(sorted((e.name[:-5], str(e)) for e in entries if e.name.endswith(".json")))


def locate(name: FilePath) -> FilePath:
    """The regular file of that name, else the bundled incidence, else a folder or a pipe."""
    if Path(name).is_file():
        return name
    if path := bundled().get(str(name).removesuffix(".json")):
        return path
    if str(name) and (Path(name).exists() or any(map(Path.is_file, Path(name).parents))):
        return name  # the latter lies in a .zip
    raise InputError(
        f"There is no incidence file {quoted(name)}, and the bundled ones are {listed(bundled())}. "
        "Derive your own with "
        + choose_wording(
            "Incidence.from_annotations.", "score-sed incidence DEV_ANNOTATIONS -o FILE.json"
        )
    )


def read_stored(path: FilePath, average_over: str | None = None) -> Stored | str | None:
    """The incidence at a path. For annotations it is their text, or None if they are no text."""
    name = Path(path).stem
    if is_folder(path):
        files = folder_files(path)
        if any(ending(f) == ".parquet" or _has_events(read_text(f)) for f in files.values()):
            return None
        return unaveraged(_of_class_lists(files, name), average_over, path)
    if ending(path) == ".parquet":
        return None
    text = read_text(path)
    if not text.strip():
        raise InputError(f"{path} is empty. Derive it again with `score-sed incidence`.")
    if is_json(text) or ending(path) == ".json":
        if text.lstrip().startswith("[") or "annotations" in (content := parse_json(text, path)):
            return text
        return unaveraged(of_json(content, str(path), name), average_over, path)
    if (table := incidence_table(path, text)) is not None:
        return of_table(table, name, average_over) or text
    if _has_events(text) or not Path(path).is_file():
        return text
    return unaveraged(_of_class_lists({Path(path).name: path}, name), average_over, path)


def of_json(content: dict[str, Any], source: str, name: str) -> Stored:
    check_version(content, GRADED_VERSION, source)
    if not isinstance(content.get("scenes"), dict):
        raise InputError(
            f'{source} is no incidence, which has "scenes": {{"home": ["dishes"], ...}}.'
        )
    about = str(content.get("name", name)), str(content.get("source", ""))
    return Stored(content["scenes"], *about, content.get("classes", ()))


def _has_events(text: str) -> bool:
    rows = (re.split(r'[\s,;|"]+', line) for line in first_lines(text).split("\n"))
    return is_json(text) or any(map(_is_of_events, rows))


def _is_of_events(row: list[str]) -> bool:
    is_header = "filename" in row or {"onset", "offset"} <= {*map(role_of, row)}
    return is_header or has_times(row) or any(map(is_audio, row))


def _of_class_lists(files: dict[str, FilePath], name: str) -> Stored:
    """Each file is named after its scene. BirdNET's `species_list.txt` may lie in such a folder."""
    scenes: dict[str, list[str]] = {}
    for relative_path, path in files.items():
        if (scene := _BIRDNET_LIST.sub("", clip_name(relative_path))) in scenes:
            raise InputError(f"{path} is a second list for the scene {quoted(scene)}. Keep one.")
        scenes[scene] = read_class_list(path) if read_text(path).strip() else []
        if wide := next(filter(_SECOND_COLUMN.search, scenes[scene]), None):
            raise InputError(
                f"{path} has several columns, as in {quoted(wide)}. Keep the names; or give all "
                "scenes in one table of scene, class and plausibility."
            )
    if not any(scenes.values()):
        raise InputError(f"The files of {quoted(name)} have neither events nor class names.")
    check_spellings(scenes, f"The lists of {quoted(name)}")
    return Stored(scenes, name, "a list of classes for each scene")
