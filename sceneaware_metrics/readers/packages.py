"""Folders that hold several outputs: DCASE's packages and `train-sed`'s runs. Limits on an output.

A package has a folder per system, with `LABEL.meta.yaml` beside `LABEL.output.csv`, or beside the
folders `LABEL_run1.output` and so on. Reports, code and `_unprocessed` outputs are passed over.
"""

import os
import re
from collections import defaultdict
from pathlib import Path
from typing import NamedTuple

from ..core.tracks import DEFAULT_THRESHOLD
from ..errors import InputError, listed
from .files import MIB, get_extension, measure_file, parse_json, read_bytes, read_text
from .folders import FilePath, Member, find_member, is_data_file, is_folder, list_tables

MAX_SYSTEMS = 32
MAX_RUNS = 10
LONGEST_NAME = 255  # of a file on any usual system

# The files of a run, which `train-sed` writes and the scorer reads.
SETTINGS_FILE = "settings.json"
CHECKPOINT_FILE = "checkpoint.pt"
POSTPROCESS_FILE = "postprocess.json"
HISTORY_FILE = "history.tsv"
"""This file is written last, so it marks a finished run."""

_META = ".meta.yaml"
_OUTPUT = re.compile(r"(.+?)(_run\d+)?(_unprocessed)?\.output(\.\w+(\.gz)?|_\w+)?")
_TASK = re.compile(r"_(task\d+[a-z]?)(_|$)", re.IGNORECASE)


class PackagedSystem(NamedTuple):
    """One system of a package."""

    label: str
    outputs: dict[str, FilePath]
    """By their paths in the package."""

    @property
    def task(self) -> str | None:
        """The task, as in the label Cornell_CMU_task4_1."""
        match = _TASK.search(self.label)
        return match[1].lower() if match else None

    def runs(self) -> dict[str, FilePath]:
        """Return the outputs by name. Several must be numbered runs."""
        runs = {name.rpartition("/")[2]: path for name, path in self.outputs.items()}
        numbers = {match[2] for name in runs if (match := _OUTPUT.fullmatch(name))} - {None}
        if not runs:
            raise InputError(
                f"{self.label}{_META} has no output beside it. Name the output "
                f"{self.label}.output.csv. For several runs, use {self.label}_run1.output "
                "and so on."
            )
        if len(self.outputs) > max(len(numbers), 1):
            raise InputError(
                f"{self.label} has several outputs that are not its runs: {listed(self.outputs)}. "
                "Keep the one to be scored."
            )
        if len(runs) > MAX_RUNS:
            raise InputError(f"{self.label} has more than the limit of {MAX_RUNS} runs.")
        return runs


def read_package(path: FilePath) -> list[PackagedSystem]:
    """List the systems in a folder or a .zip. There are none unless it is a package."""
    if not is_folder(path):
        return []
    root = find_member(path) or Path(path)
    described: set[str] = set()
    outputs: dict[str, dict[str, FilePath]] = defaultdict(dict)
    for relative in sorted(
        root.list_files() if isinstance(root, Member) else _list_all_files(root)
    ):
        parts = relative.split("/")
        if parts[-1].endswith(_META) and not any(part.startswith(".") for part in parts):
            described.add(parts[-1].removesuffix(_META))
        for depth, part in enumerate(parts if ".output" in relative else (), 1):
            if len(part) > LONGEST_NAME or not is_data_file(part):
                break
            if match := _OUTPUT.fullmatch(part):
                if not match[3]:
                    name = "/".join(parts[:depth])
                    outputs[match[1]][name] = root / name
                break
    labels = described | {label for label in outputs if _TASK.search(label)}
    if labels.isdisjoint(outputs) and not any(map(_TASK.search, labels)):
        return []
    if len(labels := labels | outputs.keys()) > MAX_SYSTEMS:
        raise InputError(f"{path} has more than the limit of {MAX_SYSTEMS} systems.")
    return [PackagedSystem(label, outputs[label]) for label in sorted(labels)]


def _list_all_files(folder: Path) -> list[str]:
    found = []
    for parent, _, names in os.walk(folder):
        prefix = "".join(f"{part}/" for part in Path(parent).relative_to(folder).parts)
        found += [prefix + name for name in names]
    return found


class Limits(NamedTuple):
    """The limits on one run's output, unpacked."""

    max_mib: float = 512
    max_rows: int = 3_000_000

    def check(self, path: FilePath) -> None:
        """Refuse an output that is too large or links to other files, before it is parsed."""
        files = [*list_tables(path).values()] if is_folder(path) else [find_member(path) or path]
        root = Path(path).resolve()
        for file in files:
            # A link could lead to the hidden reference, and a pipe might never end.
            real = None if isinstance(file, Member) else Path(file).resolve()
            if real and not real.exists():
                return  # the reader says so
            if real and not (real.is_file() and real.is_relative_to(root)):
                raise InputError(f"{file} is not a plain file of the submission. Send a copy.")
        size = sum(map(measure_file, files))
        self._check_total(path, size, 0)
        # A row takes at least a byte, so a small output need not be opened.
        if size > self.max_rows or ".gz" in map(get_extension, files):
            size = rows = 0
            for content in map(read_bytes, files):
                size += len(content)
                rows += content.count(b"\n") + content.count(b"\r") - content.count(b"\r\n")
                self._check_total(path, size, rows)

    def _check_total(self, path: FilePath, size: int, rows: int) -> None:
        if size > self.max_mib * MIB or rows > self.max_rows:
            raise InputError(
                f"{path} is past this challenge's limit of {self.max_mib:g} MiB, or of "
                f"{self.max_rows:,} rows. Write fewer digits or rows."
            )


def is_run(folder: Path) -> bool:
    """Tell whether `train-sed` keeps a run in this folder."""
    marks = (CHECKPOINT_FILE, HISTORY_FILE)  # the large checkpoint may have been deleted
    return (folder / SETTINGS_FILE).is_file() and any((folder / name).exists() for name in marks)


def list_runs(folder: Path) -> list[Path]:
    """List the runs of each seed, if this is the folder of a method."""
    return sorted(filter(is_run, folder.glob("*")))


def find_run_scores(run: Path) -> Path:
    if not (run / HISTORY_FILE).exists():  # written last, so any scores are of an earlier epoch
        raise InputError(f"The run {run} is unfinished. Repeat its train-sed command.")
    if not (run / "scores").is_dir():
        raise InputError(f"The run {run} has no scores of events. Leave it out.")
    return run / "scores"


def find_run_postprocess(run: Path) -> Path | float | None:
    """Find a run's post-processing file, or else its threshold if that is not the default.

    Release 0.1.0 wrote no such file.
    """
    if (tuned := run / POSTPROCESS_FILE).exists():
        return tuned
    recipe = parse_json(read_text(run / SETTINGS_FILE), run / SETTINGS_FILE).get("recipe")
    threshold = recipe.get("threshold") if isinstance(recipe, dict) else None
    return None if threshold == DEFAULT_THRESHOLD else threshold
