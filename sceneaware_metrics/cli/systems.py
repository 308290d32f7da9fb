"""The systems that the options of `score-sed` name, each with its own post-processing."""

from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

from ..errors import InputError, SettingError, listed, quoted
from ..readers import OperatingPoints, ScoreFiles
from ..scoring.system import System
from ..submissions import Runs, entries_of, named, path_of, unpacked

SYSTEM_OPTIONS: dict[str, Callable[[str, list[Any]], list[Any]]] = {
    "est": lambda path, refs: [path],
    "scores": lambda path, refs: [ScoreFiles(path)],
    "operating_points": lambda path, refs: [OperatingPoints(path)],
    "submissions": entries_of,
}


def take_systems(order: list[str], given: dict[str, Any]) -> list[tuple[str, str]]:
    """Takes the options that give systems out of all. Gives them with their values, in order."""
    values = {name: list(given.pop(name)) for name in (*SYSTEM_OPTIONS, "system")}
    return [(name, values[name].pop(0)) for name in order if name in values]


def systems_of(
    chosen: list[tuple[str, str]], refs: list[Any], task: str | None
) -> tuple[dict[str, Any], list[Any]]:
    """The systems by name, and the paths that they read."""
    plain = [(name, path) for name, path in chosen if name != "system"]
    outputs = [output for name, path in plain for output in SYSTEM_OPTIONS[name](path, refs)]
    systems = unpacked(named(outputs, None), task)
    for name, _, pattern in (text.partition("=") for kind, text in chosen if kind == "system"):
        if not (name and pattern) or name in systems:
            raise SettingError("Write --system NAME=PATTERN, with a name that no other system has.")
        runs = Runs(pattern).each()
        systems[name] = Runs(runs)
        outputs += runs.values()
    return systems, [*(path for _, path in plain), *map(path_of, outputs)]


def assign(
    keyword: str, entries: Iterable[str], systems: dict[str, Any], keywords: dict[str, Any]
) -> list[str]:
    """Gives each [NAME=]FILE to the system or SYSTEM/RUN of that name, or to all. Returns them."""
    files: dict[str, str] = {}
    for entry in entries:
        name, _, path = ("", "", entry) if Path(entry).exists() else entry.rpartition("=")
        if name in files:
            raise SettingError(f"--{keyword} is given twice for {name or 'all systems'}.")
        files[name] = path
    if "" in files:
        keywords[keyword] = files[""]
    known: list[str] = []

    def with_file(name: str, given: Any, inherited: str | None = None) -> Any:
        known.append(name)
        path = files.get(name, inherited)
        if isinstance(given, Runs):
            runs = given.each().items()
            return Runs({run: with_file(f"{name}/{run}", own, path) for run, own in runs})
        if path is None or isinstance(given, InputError):
            return given
        setting: dict[str, Any] = {keyword: path}
        own = System((), **setting)
        return System.of(given).over(own.postprocess, own.gate)

    systems |= {name: with_file(name, given) for name, given in systems.items()}
    if unknown := [name for name in files if name and name not in known]:
        raise SettingError(f"There is no system {quoted(unknown[0])}, only {listed(known, 20)}.")
    return [*files.values()]
