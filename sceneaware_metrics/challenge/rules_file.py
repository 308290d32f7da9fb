"""The keys of a rules file: which there are, what each takes, and which name files."""

import difflib
from collections.abc import Collection, Iterable, Mapping, Sequence
from pathlib import Path
from types import UnionType
from typing import Annotated, Any, Union, get_args, get_origin

from ..errors import SettingError, quoted
from ..readers import FilePath, bundled, read_rules
from ..scoring.keywords import Keywords
from ..scoring.postprocessing import pick_of
from ..scoring.rules import KEYWORDS, PER_CLIP

MAX_PARTS = 50
PART_KEYS = {"name", "ref", "baseline", *KEYWORDS}
_NAMES = {bool: "true or false", int: "a whole number", float: "a number", str: "text in quotes"}
_NAMES |= {list: "a list", dict: "a table"}

# A text under one of these keys is a path. They take less here than the keywords do.
_FILE_KEYS: dict[str, Any] = {
    **dict.fromkeys(("ref", "optional", "gate", "postprocess"), str),
    "clips": str | float,
    "classes": str | list[str],
    "incidence": str | list[str],
    "map_labels": str | dict[str, str],
    "threshold": str | float | dict[str, float],
}
_CHALLENGE_KEYS: dict[str, Any] = {
    "combine": str,
    "task": str,
    "max_mib": float,
    "max_rows": int,
    "unscored_classes": list[str],
}
_HINTS: dict[str, Any] = {
    **Keywords.__annotations__,
    **dict.fromkeys(("name", "preset", "criterion"), str),
    "baseline": float,
    **_FILE_KEYS,
    **_CHALLENGE_KEYS,
}


def arguments_in(path: FilePath) -> dict[str, Any]:
    """The arguments of `Challenge`. A part's key above the first part holds for all of them."""
    content, folder = read_rules(path), Path(path).parent
    top_keys = {"part", *_CHALLENGE_KEYS, *PART_KEYS} - {"name", "baseline"}
    check_keys(content, top_keys, str(path))
    parts = content.pop("part", None)
    if not (isinstance(parts, list) and all(isinstance(part, dict) for part in parts)):
        raise SettingError(f"{path} has no parts. Start each with the line [[part]].")
    shared = _values(content, folder, str(path))
    arguments = {key: shared.pop(key) for key in _CHALLENGE_KEYS if key in shared}
    arguments["parts"] = []
    for number, part in enumerate(parts, 1):
        place = place_of(str(path), number, part)
        check_keys(part, PART_KEYS, place)
        arguments["parts"].append(shared | _values(part, folder, place))
    return arguments


def place_of(source: str, number: int, part: Mapping[str, Any]) -> str:
    name = part.get("name")
    place = f"part {quoted(name) if name and isinstance(name, str) else number}"
    return source and f"{source}, {place}"


def check_keys(given: Iterable[str], known: Collection[str], place: str) -> None:
    for key in given:
        if key not in known:
            close = difflib.get_close_matches(key[:100], known, 1)
            hint = f" Did you mean {close[0]}?" if close else ""
            if key in _HINTS:
                where = "above the first" if key in _CHALLENGE_KEYS else "in a"
                hint = f" It belongs {where} [[part]]."
            raise SettingError(f"{place}: there is no key {quoted(key)}.{hint}")


def _values(table: Mapping[str, Any], folder: Path, place: str) -> dict[str, Any]:
    for key, value in table.items():
        if not _fits(value, _HINTS[key]):
            forms = " or ".join(dict.fromkeys(map(_described, _forms(_HINTS[key]))))
            raise SettingError(f"{place}: {key} must be {forms}.")
    try:
        return {key: _located(key, value, folder) for key, value in table.items()}
    except SettingError as error:
        raise SettingError(f"{place}: {error}") from None


def _located(key: str, value: Any, folder: Path) -> Any:
    if key == "incidence" and isinstance(value, list):
        return [_located(key, name, folder) for name in value]
    if key not in _FILE_KEYS or not isinstance(value, str):
        return value
    if not value or len(value) > 1000 or "\0" in value or max(map(len, value.split("/"))) > 200:
        raise SettingError(f"{key} is no path that a file can have.")
    is_word = key == "threshold" and pick_of(value) is not None
    if key == "incidence" and not (folder / value).is_file():
        is_word = value == PER_CLIP or value.removesuffix(".json") in bundled()
    return value if is_word else folder / value


def _forms(hint: Any) -> list[tuple[type, Any]]:
    """Each of TOML's types that a type hint allows, with the hint of its entries."""
    kind, inner = get_origin(hint) or hint, get_args(hint)
    if kind is Annotated:
        return _forms(inner[0])
    if kind in (Union, UnionType):
        return [form for own in inner for form in _forms(own)]
    if kind in (list, Iterable, Sequence):
        return [(list, inner[0])]
    if kind in (dict, Mapping):
        return [(dict, inner[1])]
    return [(kind, None)] if kind in _NAMES else []


def _fits(value: Any, hint: Any) -> bool:
    if type(value) is int and abs(value) >= 2**63:  # as TOML says, though its parser allows more
        return False
    for kind, inner in _forms(hint):
        if type(value) is kind or (kind is float and type(value) is int):
            entries: Any = value.values() if isinstance(value, dict) else value
            return inner is None or all(_fits(entry, inner) for entry in entries)
    return False


def _described(form: tuple[type, Any]) -> str:
    kind, inner = form
    if inner is None:
        return _NAMES[kind]
    return f"{_NAMES[kind]} whose entries are {' or '.join(map(_described, _forms(inner)))}"
