"""Systems as users give them: their names, their runs, and the run folders of `train-sed`."""

from __future__ import annotations

import glob
import os
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd

from .core.scores import Scores
from .errors import InputError, SettingError, choose_wording, counted, quoted
from .progress import track_progress
from .readers import (
    Entry,
    FilePath,
    OperatingPoints,
    ScoreFiles,
    folder_entries,
    is_data,
    is_folder,
    is_path,
    read_package,
    run_folders,
)
from .results import Failure, Result
from .scoring.alignment import Aligned
from .scoring.postprocessing import Postprocess
from .scoring.scorer import Scorer
from .scoring.system import Output, System


@dataclass(frozen=True)
class Runs:
    """Several runs of one system, such as seeds. `compare` ranks their mean.

    Args:
        runs: A glob pattern, each match of which is one run; a list; a mapping from names; or
            the folder of a method of `train-sed`. A `System` gives a run its own post-processing.

    >>> board = sam.compare("examples/ref.csv", {"mine": sam.Runs("examples/submissions/*.csv")})
    >>> board.ranking["runs"].tolist()
    [3]
    """

    runs: FilePath | Iterable[System | Output] | Mapping[Any, System | Output]

    def each(self) -> dict[str, Any]:
        """Each run by its name."""
        runs: Any = self.runs
        if is_path(runs):
            runs = _matches(os.fspath(runs))
        if not (found := named(runs, None, "run")):
            raise SettingError("There are no runs. Give at least one.")
        return found


def _matches(pattern: str) -> list[Path]:
    if (path := Path(pattern).expanduser()).exists():
        return run_folders.runs_in(path) or [path]
    found = map(Path, glob.glob(str(path), recursive=True))  # noqa: PTH207 (it may be absolute)
    if not (paths := sorted(path for path in found if is_data(path.name))):
        raise SettingError(f"The pattern {quoted(pattern)} matches no file or folder. Check it.")
    return paths


def runs_of(given: Any) -> dict[str | None, System]:
    """By name. A system that is not given as `Runs` has one run without a name."""
    if isinstance(given, Runs):
        return {name: as_system(run) for name, run in given.each().items()}
    return {None: as_system(given)}


def as_system(given: Any) -> System:
    """A run folder of `train-sed` is its scores, under the post-processing that it tuned."""
    if isinstance(given, Runs):
        raise SettingError("Several runs are ranked by `compare`, as in {'name': Runs(...)}.")
    system, path = System.of(given), path_of(given)
    if path is None:
        return system
    if not run_folders.is_run(path):
        if seeds := run_folders.runs_in(path):
            how = choose_wording(f"Runs({quoted(path)})", f"--system NAME={path}")
            raise SettingError(
                f"{path} holds {counted(len(seeds), 'run')} of train-sed. Name one, or rank all "
                f"as one system with {how}."
            )
        return system
    run = System(ScoreFiles(run_folders.scores_of(path)), postprocess=system.postprocess)
    return run.over(Postprocess.of(threshold=run_folders.postprocess_of(path)), system.gate)


def name_of(system: Any) -> str:
    path = path_of(system)
    return path.name if path else "estimate"


def path_of(system: Any) -> Path | None:
    if isinstance(system, System):
        system = system.output
    if isinstance(system, ScoreFiles):
        system = system.path
    elif isinstance(system, OperatingPoints):
        system = system.tables
    return Path(os.path.abspath(system)) if is_path(system) else None  # noqa: PTH100 (keeps links)


def submissions(folder: FilePath, ref: Any) -> list[FilePath]:
    """Each entry of a folder is one system, except the reference, which would always win."""
    if not is_folder(folder):
        raise InputError(f"{folder} is not a folder of submissions. Check the path.")
    own = Path(ref).resolve() if is_path(ref) else None
    entries = [
        entry
        for name, entry in folder_entries(folder).items()
        if is_data(name) and Path(entry).resolve() != own
    ]
    if not entries:
        raise InputError(f"The folder {folder} holds no submissions. Check the path.")
    return entries


def named(
    systems: Mapping[Any, Any] | Iterable[Any] | FilePath, ref: Any, noun: str = "system"
) -> dict[str, Any]:
    """Each system under a name of its own: as much of its path as tells it from the others."""
    if isinstance(systems, Mapping):
        return {str(name): system for name, system in systems.items()}
    given = list(submissions(systems, ref) if isinstance(systems, str | os.PathLike) else systems)
    paths = [path_of(system) for system in given]
    endings = Counter(
        path.parts[start:] for path in set(paths) if path for start in range(len(path.parts))
    )
    found: dict[str, Any] = {}
    for number, (system, path) in enumerate(zip(given, paths, strict=True), 1):
        name = f"{noun} {number}"
        if path:
            tails = (path.parts[-size:] for size in range(1, len(path.parts) + 1))
            name = Path(*next(tail for tail in tails if endings[tail] == 1)).as_posix()
        found[f"{name} ({number})" if name in found else name] = system
    return found


Systems = Mapping[Any, System | Output | Runs] | Iterable[System | Output] | FilePath
Errors = list[tuple[str, str | None, InputError]]
"""Each with its system, and its preset unless it holds for all."""


def rivals_of(
    systems: Systems | None, refs: Sequence[Any], task: str | None = None
) -> dict[str, Any]:
    """Each system by its name. None of the `refs` is one, should it lie in a folder of them."""
    if isinstance(systems, pd.DataFrame | Scores):
        raise SettingError("`compare` takes several systems. Put a single one in a list.")
    given: Any = () if systems is None else systems
    if not (rivals := named(entries_of(given, refs) if is_path(given) else given, None)):
        raise SettingError("There are no systems to compare.")
    return unpacked(rivals, task)


def entries_of(folder: FilePath, refs: Sequence[Any]) -> list[FilePath]:
    """The submissions in a folder. DCASE's validator leaves a mark there, which is none."""
    hidden = {Path(ref).resolve() for ref in refs if is_path(ref)}
    return [
        entry
        for entry in submissions(folder, next(iter(refs), None))
        if Path(entry).resolve() not in hidden and Path(entry).name != "validated"
    ]


def unpacked(rivals: Mapping[str, Any], task: str | None = None) -> dict[str, Any]:
    """With the systems of each DCASE package in its place, by label; with `task`, only its own.

    The reason why a system cannot be read stands in its place, as an `InputError`.
    """
    found: list[tuple[str, str | None, Any]] = []
    for name, given in rivals.items():
        failed: dict[str | None, InputError] = {}
        entries: list[Entry] = []
        with alone(failed, None):
            entries = read_package(given) if is_path(given) else []
        own = [entry for entry in entries if task is None or entry.task in (task.lower(), None)]
        found += [(name, entry.label, _system(entry)) for entry in own]
        if entries and not own:
            found.append((name, None, InputError(f"{given} has no system for {task}.")))
        elif not entries:
            found.append((name, None, failed.get(None, given)))
    uses = Counter(label or name for name, label, _ in found)
    return {
        f"{name}/{label}" if label and uses[label] > 1 else label or name: system
        for name, label, system in found
    }


def failures_of(errors: Errors) -> list[Failure]:
    return [Failure(name, preset, str(error)) for name, preset, error in errors]


def _system(entry: Entry) -> Any:
    try:
        runs = entry.runs()
    except InputError as error:
        return error
    return Runs(runs) if len(runs) > 1 else next(iter(runs.values()))


def each_run(given: Any) -> dict[str | None, System]:
    if isinstance(given, InputError):
        raise given
    return runs_of(given)


@contextmanager
def alone(
    failed: dict[str | None, InputError], preset: str | None, any_fault: bool = True
) -> Iterator[None]:
    """Note the first refusal under `preset`, or any fault at all, and carry on."""
    try:
        yield
    except InputError as error:
        failed.setdefault(preset, error)
    except Exception as error:
        if not any_fault:
            raise
        # Its own text could quote the reference.
        cause = "is too large" if isinstance(error, MemoryError) else "is of an unforeseen kind"
        refusal = InputError(f"The output {cause}, and cannot be scored ({type(error).__name__}).")
        refusal.__cause__ = error
        failed.setdefault(preset, refusal)


def score_systems(
    scorers: Sequence[Scorer],
    rivals: Mapping[str, Any],
    share: Callable[[System], Sequence[System]] | None = None,
) -> tuple[list[Result], Errors]:
    """`share` gives each scorer its part of an output. One failed run fails its system."""
    results: list[Result] = []
    errors: Errors = []
    for name, given in track_progress(rivals.items(), "Scoring systems"):
        turn = _Turn(name, share is not None, len(rivals) > 1)
        with turn.alone(None):
            for run, system in each_run(given).items():
                for scorer, own in zip(scorers, share(system) if share else [system], strict=True):
                    turn.score(scorer, own, run)
        if None in turn.failed:
            errors.append((name, None, turn.failed[None]))
        else:
            results += [own for own in turn.results if own.preset.name not in turn.failed]
            errors += [(name, preset, error) for preset, error in turn.failed.items()]
    # A traceback would keep the output of each failed system in memory.
    for *_, error in errors if len(rivals) > 1 else ():
        error.__traceback__ = error.__cause__ = error.__context__ = None
    return results, errors


class _Turn:
    """The results and the failures of one system."""

    def __init__(self, name: str, has_parts: bool, has_rivals: bool) -> None:
        self._name, self._has_parts, self._has_rivals = name, has_parts, has_rivals
        self.results: list[Result] = []
        self.failed: dict[str | None, InputError] = {}
        self._first_runs: dict[Scorer, Aligned] = {}

    def alone(self, preset: str | None) -> AbstractContextManager[None]:
        """Outside a contest, a fault of ours keeps its traceback."""
        return alone(self.failed, preset, self._has_parts or self._has_rivals)

    def score(self, scorer: Scorer, system: System, run: str | None) -> None:
        all_rules = scorer.settings.rules
        with self.alone(all_rules[0].preset.name if self._has_parts else None):
            all_aligned = scorer.read(system)
            _check_same_clips(self._first_runs.setdefault(scorer, all_aligned[0]), all_aligned[0])
            for aligned, rules in zip(all_aligned, all_rules, strict=True):
                with self.alone(rules.preset.name):
                    evaluation = scorer.score(aligned, system, rules, run or self._name)
                    result = Result(self._name, evaluation, run)
                    _ = result.value  # now, or a fault in it would stop the whole ranking
                    if self._has_rivals or run:
                        evaluation.release()  # the scores of all may not fit in memory
                    self.results.append(result)


def _check_same_clips(first: Aligned, other: Aligned) -> None:
    """A run may detect nothing in some clips, but runs that share few are folds, not seeds."""
    if first is other:
        return
    is_same = first.reference.clips == other.reference.clips
    # Even weak runs that have nothing to do with each other share so many clips by chance.
    by_chance = first.named.mean() * other.named.sum()
    if not is_same or (by_chance >= 1 and 2 * (first.named & other.named).sum() < by_chance):
        raise InputError(
            f"The runs {quoted(first.given.source)} and {quoted(other.given.source)} cover "
            "different clips. The runs of a system must all be scored on the same ones; the folds "
            "of a cross-validation are pooled instead."
        )
