"""All problems of a submission, found without the reference."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from ..core.events import NO_EVENTS
from ..core.scores import Scores
from ..core.timebase import MICROSECONDS
from ..errors import counted, escape_controls, listed, quoted
from ..readers.problems import Problem, noting
from ..readers.salvage import Piece, salvaged
from ..scoring.alignment import Output
from ..scoring.postprocessing import System
from ..scoring.rules import make_reading
from ..scoring.scorer import read_output
from ..submissions import Errors, Submission, catch_errors, get_file, score_submission
from .parts import PreparedPart, Router

LINES_SHOWN = 10
MOST_SHOWN = 200
MOST_SUGGESTIONS = 50


@dataclass(frozen=True, repr=False)
class Checked:
    """What `Challenge.check` found. `print` shows it as `score-sed check` does.

    Args:
        problems: Of each system by its name. Each has `source`, `line` (or None) and `text`.
        notices: What is allowed, but may not be meant.

    >>> checked = sam.Challenge.load("examples/rules.toml").check("examples/est.csv")
    >>> checked.passed, checked.problems
    (True, {'est.csv': []})
    """

    problems: dict[str, list[Problem]]
    notices: list[str]

    @property
    def passed(self) -> bool:
        """Whether no system has a problem."""
        return not any(self.problems.values())

    def to_dict(self) -> dict[str, Any]:
        """The command's JSON."""
        systems = {
            name: [{"source": own.source, "line": own.line, "text": own.text} for own in problems]
            for name, problems in self.problems.items()
        }
        content = {"passed": self.passed, "problems": systems, "notices": self.notices}
        return {"format_version": 1, **content}

    def __repr__(self) -> str:
        lines = []
        for name, problems in self.problems.items():
            told = list(_told(problems))
            lines += told[:MOST_SHOWN]
            if len(told) > MOST_SHOWN:
                lines.append(f"{len(told) - MOST_SHOWN:,} more are in the JSON format.")
            verdict = f"has {counted(len(problems), 'problem')}" if problems else "can be scored"
            lines.append(f"{name} {verdict}.")
        return "".join(f"{escape_controls(line)}\n" for line in lines)


def _told(problems: Sequence[Problem]) -> Iterator[str]:
    """The rows of a file that have the same problem share a line."""
    alike: dict[tuple[str, str], list[Problem]] = {}
    for problem in problems:
        alike.setdefault((problem.source, problem.text), []).append(problem)
    for first, *others in alike.values():
        lines = ", ".join(str(other.line) for other in others[:LINES_SHOWN])
        more = f" and {len(others) - LINES_SHOWN:,} more" if len(others) > LINES_SHOWN else ""
        unit = first.unit + ("s" if len(others) > 1 else "")
        yield f"{first} Also in {unit} {lines}{more}." if others else str(first)


def check_submissions(router: Router, submissions: Sequence[Submission]) -> Checked:
    checks = {each.name: _Check(router, each) for each in submissions}
    notices = dict.fromkeys(notice for own in checks.values() for notice in own.notices)
    return Checked({name: own.problems for name, own in checks.items()}, list(notices))


class _Check:
    """Of one system: its rows, its names, and then a trial scoring for whatever else is refused."""

    def __init__(self, router: Router, submission: Submission) -> None:
        self._router, name = router, submission.name
        self.problems: list[Problem] = []
        self.notices: list[str] = []
        self._incomplete: set[str | None] = set()
        """The parts for which scores are missing."""
        failed: Errors = {}
        with catch_errors(failed, None):
            if submission.error:
                raise submission.error
            runs = submission.runs
            found = {system: self._read(system) for system in runs.values()}
            readable = {system: own for system, own in found.items() if own is not None}
            if len(readable) == len(runs):
                self._try(submission, readable)
        self.problems += [Problem(name, None, str(error)) for error in failed.values()]
        distinct = {str(problem): problem for problem in self.problems}.values()
        self.problems = sorted(distinct, key=lambda own: (own.source, own.line or 0))

    def _read(self, system: System) -> Output | None:
        router, path, refusals = self._router, get_file(system), list[Problem]()
        if path is not None:
            router.limits.check(path)
        found, source = None, str(path or "the estimate")
        with noting(refusals, source):
            found = read_output(system, router.all_rules)
        pieces = [*map(Piece.of, [found] if isinstance(found, Scores) else found or [])]
        self.notices += [notice for piece in pieces for notice in piece.found.notices]
        if path is not None and not isinstance(found, Scores):
            more: list[Problem] = []
            with noting(more, path):
                pieces = list(salvaged(path, make_reading(router.all_rules, "est"), more))
            # What is left of a table without its bad rows may be refused for no fault of its own.
            told = {(own.source, line) for own in refusals for line in (own.line, None)}
            refusals += [own for own in more if found is None and own[:2] not in told]
        self.problems += refusals
        if found is not None or any(piece.found.labels for piece in pieces):
            whole = Piece.of_all(source, pieces)
            with noting(self.problems, source):
                self._check_names(whole, pieces)
                for claim in router.parts:
                    self._check_times(whole, pieces, claim)
                    self._check_coverage(whole, claim)
        return found

    def _check_names(self, whole: Piece, pieces: list[Piece]) -> None:
        clips = {
            name: f"the clip {quoted(name)} is not in the list of clips."
            for name in self._router.assign_clips(whole.found, whole.has_scores).unknown
        }
        labels = {}
        for number, name in enumerate(self._router.assign_labels(whole.found).unknown):
            advice = (
                f" {self._router.classes.suggestion(name[:200])}"
                if number < MOST_SUGGESTIONS
                else ""
            )
            labels[name] = f"the label {quoted(name)} is not a class.{advice}"
        for piece in pieces:
            found = piece.found
            if found.unnamed and clips.keys() & found.clips:
                text = f"{found.source} has no filename column, and is not named after a clip."
                self.problems.append(Problem(found.source, None, text))
            else:
                self.problems += piece.naming(clips, found.clips, found.events.clip)
            # All tables of scores have the same columns, so those are told once.
            if not piece.has_scores:
                self.problems += piece.naming(labels, found.labels, found.events.label)
        if whole.has_scores:
            self.problems += whole.naming(labels, whole.found.labels, NO_EVENTS.label)

    def _check_times(self, whole: Piece, pieces: list[Piece], claim: PreparedPart) -> None:
        if (durations := claim.reference.durations) is None or whole.has_scores:
            return
        # Clips may have been padded to the length that most of them have.
        usual, count = Counter(durations.tolist()).most_common(1)[0]
        limits = np.maximum(durations, usual if 2 * count > len(durations) else 0)
        row_of = dict(
            zip(whole.found.clips, claim.match_clips(whole.found, False).tolist(), strict=True)
        )
        for piece in pieces:
            names, events = piece.found.clips, piece.found.events
            clip = np.array([row_of[name] for name in names], np.int64)[events.clip]
            end = limits[clip]
            is_late = (events.onset > end) | (events.offset > 1.2 * end + MICROSECONDS)
            for row in (is_late & (clip >= 0)).nonzero()[0].tolist():
                text = (
                    f"the event runs past the end of {quoted(names[events.clip[row]])}, at "
                    f"{durations[clip[row]] / MICROSECONDS:g} s. Write seconds from its start."
                )
                self.problems.append(piece.problem(row, text))

    def _check_coverage(self, whole: Piece, claim: PreparedPart) -> None:
        """Scores must be there for every clip and class. A clip without events needs no row."""
        source, missing = (
            whole.found.source,
            claim.find_missing_clips(whole.found, whole.has_scores),
        )
        if not whole.has_scores:
            if missing:
                amount = counted(len(missing), "clip")
                self.notices.append(f"{source} has no row for {amount}: {listed(missing)}.")
            return
        labels = claim.reference.labels
        spelled = {labels.vocabulary.find(labels.rename(n), source) for n in whole.found.labels}
        classes = [] if labels.unlabelled else sorted({*claim.reference.classes} - spelled)
        for noun, absent in ("clip", missing), ("class", classes):
            for name in absent:
                self._incomplete.add(claim.rules.preset.name)
                text = f"{source} has no scores for the {noun} {quoted(name)}."
                self.problems.append(Problem(source, None, text))

    def _try(self, submission: Submission, found: dict[System, Output]) -> None:
        def share(system: System) -> list[Output]:
            return self._router.split(found[system], refuse_unknown=not self.problems)

        _, errors = score_submission(submission, self._router.scorers, share)
        self.problems += [
            Problem(submission.name, None, str(error))
            for part, error in errors.items()
            if part not in self._incomplete
        ]
