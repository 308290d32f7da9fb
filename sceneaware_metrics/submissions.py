"""Collect the systems that a user gives, and score them so that each can fail on its own."""

from __future__ import annotations

import glob
import os
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Any

import pandas as pd

from .core.scores import Scores
from .errors import InputError, SettingError, choose_wording, counted, listed, quoted, warn_about
from .progress import track_progress
from .readers import (
    FilePath,
    OperatingPoints,
    PackagedSystem,
    ScoreFiles,
    find_run_postprocess,
    find_run_scores,
    is_data_file,
    is_folder,
    is_path,
    is_run,
    list_folder_entries,
    list_runs,
    read_package,
)
from .results import Failure, Leaderboard, Result
from .scoring.alignment import Aligned, Output
from .scoring.options import OutputLike
from .scoring.postprocessing import Postprocess, System
from .scoring.scorer import Scorer

# These names say what a folder holds, but not which system wrote it.
_GENERIC_FOLDERS = ("scores", "predictions", "detections", "output", "outputs", "results")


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

    runs: FilePath | Iterable[System | OutputLike] | Mapping[Any, System | OutputLike]

    def expand(self) -> dict[str, Any]:
        """Return each run by its name."""
        runs: Any = self.runs
        if not (found := assign_names(_glob(runs) if is_path(runs) else runs, "run")):
            raise SettingError("There are no runs. Give at least one.")
        return found


Systems = Mapping[Any, System | OutputLike | Runs] | Iterable[System | OutputLike] | FilePath


@dataclass(frozen=True)
class Submission:
    """A named system with its runs, or with the reason why they cannot be found."""

    name: str
    runs: Mapping[str | None, System] = field(default_factory=dict)
    """Each run by its name. A system that is not given as `Runs` has one run, named None."""
    error: InputError | None = None


Errors = dict[str | None, InputError]
"""Why a submission failed, by the name of the preset. None stands for all presets."""

OutputReader = Callable[[System], Sequence[Output]]
"""Reads a system's output, and returns the part of it that each scorer gets."""


def collect_submissions(
    systems: Systems | None, exclude: Sequence[Any] = (), task: str | None = None
) -> list[Submission]:
    """Turn whatever `compare` takes into submissions with distinct names.

    Args:
        systems: A mapping, a list or a folder. A DCASE package stands for the systems in it.
        exclude: Files that are not submissions, should they lie in the folder.
        task: Take only this task's systems out of DCASE packages.
    """
    if isinstance(systems, pd.DataFrame | Scores):
        raise SettingError("`compare` takes several systems. Put a single one in a list.")
    given: Any = () if systems is None else systems
    if not (named := assign_names(list_folder(given, exclude) if is_path(given) else given)):
        raise SettingError("There are no systems to compare.")
    found = [(name, each) for name, system in named.items() for each in _unpack(name, system, task)]
    uses = Counter(submission.name for _, submission in found)
    return [
        replace(each, name=f"{name}/{each.name}")
        if name != each.name and uses[each.name] > 1
        else each
        for name, each in found
    ]


def list_folder(folder: FilePath, exclude: Sequence[Any]) -> list[FilePath]:
    """List the submissions in a folder. Skip the `validated` file that DCASE's validator writes."""
    if not is_folder(folder):
        raise InputError(f"{folder} is not a folder of submissions. Check the path.")
    excluded = {os.path.realpath(path) for path in exclude if is_path(path)}
    entries = [
        entry
        for name, entry in list_folder_entries(folder).items()
        if _is_submission(name, entry)
        if name != "validated" and os.path.realpath(entry) not in excluded
    ]
    if not entries:
        raise InputError(f"The folder {folder} holds no submissions. Check the path.")
    return entries


def assign_names(
    systems: Mapping[Any, Any] | Iterable[Any], noun: str = "system"
) -> dict[str, Any]:
    """Name each system after as much of its path as tells it from the others, or by number.

    A folder such as `scores` gets the name of its parent too, as in `crnn/scores`.
    """
    if isinstance(systems, Mapping):
        return {str(name): system for name, system in systems.items()}
    given = list(systems)
    paths = [get_path(system) for system in given]
    endings = Counter(
        path.parts[start:] for path in set(paths) if path for start in range(len(path.parts))
    )
    found: dict[str, Any] = {}
    for number, (system, path) in enumerate(zip(given, paths, strict=True), 1):
        name = f"{noun} {number}"
        if path:
            shortest = 2 if path.name.lower() in _GENERIC_FOLDERS else 1
            tails = (path.parts[-size:] for size in range(shortest, len(path.parts) + 1))
            name = Path(*next(tail for tail in tails if endings[tail] == 1)).as_posix()
        found[f"{name} ({number})" if name in found else name] = system
    return found


def get_file(system: Any) -> FilePath | None:
    """Return the file or folder of a system's output as it was given, if it has one."""
    output: Any = system.output if isinstance(system, System) else system
    if isinstance(output, ScoreFiles | OperatingPoints):
        output = output.path if isinstance(output, ScoreFiles) else output.tables
    file: FilePath | None = output if is_path(output) else None
    return file


def get_path(system: Any) -> Path | None:
    """Return the absolute path of a system's output, with links left as they are."""
    file = get_file(system)
    return None if file is None else Path(os.path.abspath(file))  # noqa: PTH100


def get_default_name(system: Any) -> str:
    """Name a single system after its path, if it has one."""
    return next(iter(assign_names([system]))) if get_path(system) else "estimate"


def to_system(given: Any) -> System:
    """Wrap an output as a `System`. A run folder of `train-sed` brings its post-processing."""
    if isinstance(given, Runs):
        raise SettingError("Several runs are ranked by `compare`, as in {'name': Runs(...)}.")
    system, path = given if isinstance(given, System) else System(given), get_path(given)
    if path and is_run(path):
        run = System(ScoreFiles(find_run_scores(path)), postprocess=system.postprocess)
        tuned = Postprocess.from_options(threshold=find_run_postprocess(path))
        return run.with_defaults(tuned, system.gate)
    if path and (seeds := list_runs(path)):
        how = choose_wording(f"Runs({quoted(path)})", f"--system NAME={path}")
        raise SettingError(
            f"{path} holds {counted(len(seeds), 'run')} of train-sed. Name one, or rank all as one "
            f"system with {how}."
        )
    return system


def score_submission(
    submission: Submission, scorers: Sequence[Scorer], read: OutputReader, has_others: bool = False
) -> tuple[list[Result], Errors]:
    """Score every run under every preset. A run that fails takes its system out of that preset.

    If the submission `has_others` beside it, its scores are not kept in memory, and even an
    unexpected exception only makes this submission fail.
    """
    if submission.error:
        return [], {None: submission.error}
    results, errors, first_runs = [], Errors(), dict[Scorer, Aligned]()
    catch_all = has_others or scorers[0].part is not None

    def score(scorer: Scorer, output: Output, system: System, run: str | None) -> None:
        all_aligned = scorer.align(output)
        _require_same_clips(first_runs.setdefault(scorer, all_aligned[0]), all_aligned[0])
        for aligned, rules in zip(all_aligned, scorer.all_rules, strict=True):
            with catch_errors(errors, rules.preset.name, catch_all):
                evaluation = scorer.score(aligned, system, rules, run or submission.name)
                result = Result(submission.name, evaluation, run)
                if catch_all or run:
                    _ = result.value  # now, so that a fault in it cannot stop the whole ranking
                if has_others or run:
                    result.uncertainty.precompute()
                    evaluation.release_scores()
                results.append(result)

    with catch_errors(errors, None, catch_all):
        for run, system in submission.runs.items():
            for scorer, output in zip(scorers, read(system), strict=True):
                with catch_errors(errors, scorer.part, catch_all):
                    score(scorer, output, system, run)
    if None in errors:
        return [], {None: errors[None]}
    return [result for result in results if result.preset.name not in errors], errors


def score_system(
    scorer: Scorer, system: System, name: str, read: OutputReader
) -> dict[str | None, Result]:
    """Score a single system, and return its result under each preset. Raise any error."""
    results, errors = score_submission(Submission(name, {None: system}), [scorer], read)
    for error in errors.values():
        raise error
    scorer.refuse_unused_options()
    warn_about(notice for result in results for notice in result.evaluation.input_notices)
    return {result.preset.name: result for result in results}


def rank_submissions(
    submissions: Sequence[Submission],
    scorers: Sequence[Scorer],
    read: OutputReader,
    weights: Mapping[str, float] | None = None,
) -> Leaderboard:
    """Score and rank submissions. Those that cannot be scored are the leaderboard's failures."""
    results: list[Result] = []
    failures, setting_errors = [], []
    for submission in track_progress(submissions, "Scoring systems"):
        scored, errors = score_submission(submission, scorers, read, len(submissions) > 1)
        results += scored
        failures += [Failure(submission.name, key, str(error)) for key, error in errors.items()]
        setting_errors += [str(e) for e in errors.values() if isinstance(e, SettingError)]
    if not results and len(setting_errors) == len(failures) and scorers[0].part is None:
        raise SettingError(setting_errors[0])  # the options are at fault, not the systems

    # A notice that all systems share is about the reference or the options.
    systems_with: dict[str, dict[str, None]] = {}
    for result in results:
        for notice in result.evaluation.input_notices:
            systems_with.setdefault(notice, {})[result.system] = None
    warn_about(
        notice if len(names) == len(submissions) else f"{listed(names)}: {notice}"
        for notice, names in systems_with.items()
    )
    return Leaderboard(results, failures, weights)


@contextmanager
def catch_errors(errors: Errors, preset: str | None, catch_all: bool = True) -> Iterator[None]:
    """Record the first `InputError` under `preset`, or with `catch_all` any exception."""
    try:
        yield
    except InputError as error:
        errors.setdefault(preset, error)
    except Exception as error:
        if not catch_all:
            raise
        # The exception's own text could quote the hidden reference.
        cause = "is too large" if isinstance(error, MemoryError) else "is of an unforeseen kind"
        message = f"The output {cause}, and cannot be scored ({type(error).__name__})."
        errors.setdefault(preset, InputError(message))


def _unpack(name: str, given: Any, task: str | None) -> list[Submission]:
    """Make the submission of one system, or of each system in a DCASE package."""
    if isinstance(given, Submission):
        return [given]
    errors = Errors()
    with catch_errors(errors, None):
        if not (entries := read_package(given) if is_path(given) else []):
            return [_make_submission(name, lambda: given)]
        if task and not (entries := [e for e in entries if e.task in (task.lower(), None)]):
            raise InputError(f"{given} has no system for {task}.")
        return [_make_submission(entry.label, partial(_get_runs, entry)) for entry in entries]
    return [Submission(name, error=errors[None])]


def _get_runs(entry: PackagedSystem) -> Runs | FilePath:
    runs = entry.runs()
    return Runs(runs) if len(runs) > 1 else next(iter(runs.values()))


def _make_submission(name: str, find_system: Callable[[], Any]) -> Submission:
    errors = Errors()
    with catch_errors(errors, None):
        given = find_system()
        runs: Mapping[Any, Any] = given.expand() if isinstance(given, Runs) else {None: given}
        return Submission(name, {run: to_system(system) for run, system in runs.items()})
    return Submission(name, error=errors[None])


def _glob(pattern: FilePath) -> list[Path]:
    if (path := Path(pattern).expanduser()).exists():
        return list_runs(path) or [path]
    found = map(Path, glob.glob(str(path), recursive=True))  # noqa: PTH207 (it may be absolute)
    if not (paths := sorted(path for path in found if _is_submission(path.name, path))):
        raise SettingError(f"The pattern {quoted(pattern)} matches no file or folder. Check it.")
    return paths


def _is_submission(name: str, entry: FilePath) -> bool:
    """Skip hidden files, backups, documents and audio. A folder such as team2.raw is not audio."""
    if is_data_file(name) or not is_folder(entry):
        return is_data_file(name)
    return is_data_file(f"{name}.csv")


def _require_same_clips(first: Aligned, other: Aligned) -> None:
    """Refuse runs that have few clips in common, because those are folds and not seeds."""
    if first is other:
        return
    # Even weak, unrelated runs have detections in so many common clips by chance.
    by_chance = first.is_named.mean() * other.is_named.sum()
    if first.reference.clips != other.reference.clips or (
        by_chance >= 1 and 2 * (first.is_named & other.is_named).sum() < by_chance
    ):
        raise InputError(
            f"The runs {quoted(first.source)} and {quoted(other.source)} cover different clips. "
            "The runs of a system must all be scored on the same clips; the folds of a "
            "cross-validation are pooled instead."
        )
