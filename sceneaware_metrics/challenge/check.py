"""Find all problems of a submission, without the reference."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from ..core.annotations import Annotations, TextColumn
from ..core.events import MICROSECONDS
from ..core.scores import Scores
from ..errors import counted, escape_controls, listed, quoted
from ..readers import EventTable, Problem, ReadLog, collect_problems
from ..scoring.postprocessing import System
from ..submissions import Errors, Submission, catch_errors, get_file, score_submission
from .parts import PreparedPart, Router, list_names

LINES_SHOWN = 10
MOST_SHOWN = 200
MOST_SUGGESTIONS = 50


@dataclass(frozen=True, repr=False)
class Checked:
    """What `Challenge.check` found. `print` shows it as `score-sed check` does.

    Args:
        problems: The problems of each system, by its name. Each has
            `source`, `line` (or None) and `text`.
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
        """Return what the command prints as JSON."""
        systems = {
            name: [
                {"source": each.source, "line": each.line, "text": each.text} for each in problems
            ]
            for name, problems in self.problems.items()
        }
        content = {"passed": self.passed, "problems": systems, "notices": self.notices}
        return {"format_version": 1, **content}

    def __repr__(self) -> str:
        lines = []
        for name, problems in self.problems.items():
            described = list(_describe_problems(problems))
            lines += described[:MOST_SHOWN]
            if len(described) > MOST_SHOWN:
                lines.append(f"{len(described) - MOST_SHOWN:,} more are in the JSON format.")
            verdict = f"has {counted(len(problems), 'problem')}" if problems else "can be scored"
            lines.append(f"{name} {verdict}.")
        return "".join(f"{escape_controls(line)}\n" for line in lines)


def _describe_problems(problems: Sequence[Problem]) -> Iterator[str]:
    """Write one line for all rows of a file that have the same problem."""
    alike: dict[tuple[str, str], list[Problem]] = {}
    for problem in problems:
        alike.setdefault((problem.source, problem.text), []).append(problem)
    for first, *others in alike.values():
        lines = ", ".join(str(other.line) for other in others[:LINES_SHOWN])
        more = f" and {len(others) - LINES_SHOWN:,} more" if len(others) > LINES_SHOWN else ""
        unit = first.unit + ("s" if len(others) > 1 else "")
        yield f"{first} Also in {unit} {lines}{more}." if others else str(first)


def check_submissions(router: Router, submissions: Sequence[Submission]) -> Checked:
    checks = {submission.name: _Check(router, submission) for submission in submissions}
    notices = dict.fromkeys(notice for check in checks.values() for notice in check.notices)
    return Checked({name: check.problems for name, check in checks.items()}, list(notices))


class _Check:
    """Checks one system: its rows, its names and times, and then a trial scoring."""

    def __init__(self, router: Router, submission: Submission) -> None:
        self._router = router
        self.problems: list[Problem] = []
        self.notices: list[str] = []
        self._incomplete_parts: set[str | None] = set()
        """The parts for which scores are missing."""
        errors: Errors = {}
        with catch_errors(errors, None):
            if submission.error:
                raise submission.error
            outputs = {system: self._read(system) for system in submission.runs.values()}
            if all(outputs.values()):
                _, errors = score_submission(
                    submission,
                    router.scorers,
                    lambda system: router.split(outputs[system], not self.problems),
                )
        self.problems += [
            Problem(submission.name, None, _drop_advice_on_options(str(error)))
            for part, error in errors.items()
            if part not in self._incomplete_parts
        ]
        # A row's first problem may cause others, so only that one is listed.
        distinct: dict[tuple[str, object], Problem] = {}
        for problem in self.problems:
            distinct.setdefault((problem.source, problem.line or problem.text), problem)
        self.problems = sorted(distinct.values(), key=lambda each: (each.source, each.line or 0))

    def _read(self, system: System) -> Any:
        """Read one run, and check what could be read. Return its output if all of it could."""
        log, output = ReadLog(), None
        reading = self._router.make_read_options(system)._replace(log=log)
        with collect_problems(log.problems, get_file(system) or "the estimate"):
            output = self._router.read(system, reading)
        self.problems += log.problems
        if isinstance(output, Scores):
            self._check_scores(list_names(output))
        elif output and (not log.problems or any(table.clips for table in output)):
            for table in output:
                self._check_events(table, log.tables)
            self._note_ignored_confidences(output[0], log, reading.confidence)
        return None if log.problems else output

    def _find_unknown_names(self, table: Annotations, has_scores: bool) -> list[dict[str, str]]:
        """Word a problem for each unknown clip, and for each unknown label."""
        router = self._router
        clips = {
            name: f"the clip {quoted(name)} is not in the list of clips."
            for name in router.assign_clips(table, has_scores).unknown
        }
        labels = {}
        for number, name in enumerate(router.assign_labels(table).unknown):
            advice = (
                f" {router.classes.suggestion(name[:200])}" if number < MOST_SUGGESTIONS else ""
            )
            labels[name] = f"the label {quoted(name)} is not a class.{advice}"
        return [clips, labels]

    def _check_scores(self, names: Annotations) -> None:
        """Require scores for each of the challenge's clips and classes, and for nothing else."""
        source = names.source
        clips, labels = self._find_unknown_names(names, has_scores=True)
        texts = [f"{source}: {text}" for text in labels.values()]
        for part in self._router.parts:
            known = part.reference.labels
            given = {known.vocabulary.find(known.rename(name), source) for name in names.labels}
            classes = [] if known.unlabelled else sorted({*part.reference.classes} - given)
            for noun, missing in ("clip", part.find_missing_clips(names, True)), ("class", classes):
                for name in missing:
                    self._incomplete_parts.add(part.rules.preset.name)
                    texts.append(f"{source} has no scores for the {noun} {quoted(name)}.")
        texts += [f"{source}: {text}" for text in clips.values()]
        self.problems += [Problem(source, None, text) for text in texts]

    def _check_events(self, whole: Annotations, tables: list[EventTable]) -> None:
        """Check all events at once. Only if some are wrong, look for their rows in `tables`."""
        self.notices += whole.notices
        clips, labels = self._find_unknown_names(whole, has_scores=False)
        ends: dict[str, tuple[int, int]] = {}
        for part in self._router.parts:
            ends |= _find_clip_ends(whole, part)
            if missing := part.find_missing_clips(whole, False):
                amount = counted(len(missing), "clip")
                self.notices.append(f"{whole.source} has no row for {amount}: {listed(missing)}.")
        if not (clips or labels or _find_late_events(whole, ends)):
            return
        for found, table, rows, row_clips in tables:
            table.problems, table.is_wanted = self.problems, np.ones(len(table), bool)
            if found.unnamed and clips.keys() & found.clips:
                text = f"{found.source} has no filename column, and is not named after a clip."
                self.problems.append(Problem(found.source, None, text))
                continue
            for row in row_clips.isin(clips).nonzero()[0].tolist():
                table.report_row(row, clips[row_clips.names[row_clips.codes[row]]])
            event_labels = TextColumn(found.events.label, found.labels)
            for event in event_labels.isin(labels).nonzero()[0].tolist():
                table.report_row(rows[event], labels[found.labels[found.events.label[event]]])
            for event, text in _find_late_events(found, ends).items():
                table.report_row(rows[event], text)

    def _note_ignored_confidences(self, whole: Annotations, log: ReadLog, are_used: bool) -> None:
        if whole.confidence is not None:
            if not are_used:
                self.notices.append(
                    f"The confidences in {whole.source} will be ignored, because the rules set no "
                    "threshold. Every row counts as a detection, so leave out those that you doubt."
                )
            return
        headers = {
            header for each in log.tables for header in each.table.header if each.table.has_header
        }
        if unread := sorted(headers - {"", *whole.columns.values()}):
            self.notices.append(
                f"These columns of {whole.source} will be ignored: {listed(unread)}. Confidences "
                "are read only from a column named 'confidence'."
            )


def _find_clip_ends(table: Annotations, part: PreparedPart) -> dict[str, tuple[int, int]]:
    """Return the duration of each of a table's clips in this part, and its length if padded."""
    if (durations := part.reference.file_durations) is None:
        return {}
    # Clips may have been padded to the length that most of them have.
    lengths = durations.tolist()
    usual, count = Counter(lengths).most_common(1)[0]
    padding = usual if 2 * count > len(lengths) else 0
    rows = zip(table.clips, part.match_clips(table, False).tolist(), strict=True)
    return {clip: (lengths[row], max(lengths[row], padding)) for clip, row in rows if row >= 0}


def _find_late_events(table: Annotations, ends: dict[str, tuple[int, int]]) -> dict[int, str]:
    """Word a problem for each event that lies far past the end of its clip, by its index."""
    events = table.events
    end = np.array([ends[clip][1] if clip in ends else np.inf for clip in table.clips])[events.clip]
    is_late = (events.onset > end) | (events.offset > 1.2 * end + MICROSECONDS)
    clips = {event: table.clips[events.clip[event]] for event in is_late.nonzero()[0].tolist()}
    return {
        event: f"the event runs past the end of {quoted(clip)}, at "
        f"{ends[clip][0] / MICROSECONDS:g} s. Write seconds from its start."
        for event, clip in clips.items()
    }


def _drop_advice_on_options(message: str) -> str:
    """Remove the sentences that recommend an option, since a participant cannot give any."""
    first, *others = re.split(r"(?<=[.?]) (?=[A-Z])", message)
    return " ".join([first, *(text for text in others if not re.search(r" --\w|\w=", text))])
