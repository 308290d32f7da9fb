"""What can still be read of an output that has problems, so that all are told at once."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np

from ..core.annotations import Annotations
from ..core.arrays import Array
from ..core.events import NO_EVENTS
from ..core.scores import Scores
from ..errors import InputError
from .annotations import Reading
from .files import annotations_of_file, read_table
from .folders import clip_name, folder_files
from .problems import BadRows, Problem, noting
from .scores import holds_scores, scores_of, surely_holds_scores
from .table import Origin, Table
from .text import FilePath, is_folder

MOST_SEARCHED = 200  # each search passes over all rows
_ROW = "row of the table"


class Piece(NamedTuple):
    """The names and events of one table."""

    found: Annotations
    origin: Origin | None = None
    """With the line of each event, if it comes from a file."""
    has_scores: bool = False

    @staticmethod
    def of(output: Annotations | Scores) -> Piece:
        if isinstance(output, Annotations):
            return Piece(output)
        names = Annotations(output.source, output.clips, output.classes, NO_EVENTS)
        return Piece(names, has_scores=True)

    @staticmethod
    def of_all(source: str, pieces: Sequence[Piece]) -> Piece:
        """The names of several, so that they are matched only once."""
        if len(pieces) == 1 and pieces[0].found.source == source:
            return pieces[0]
        tables = [piece.found for piece in pieces]
        clips = dict.fromkeys(name for table in tables for name in table.clips)
        labels = dict.fromkeys(name for table in tables for name in table.labels)
        names = Annotations(source, list(clips), list(labels), NO_EVENTS)
        names = replace(names, unlabelled=any(table.unlabelled for table in tables))
        return Piece(names, has_scores=any(piece.has_scores for piece in pieces))

    def problem(self, event: int, text: str) -> Problem:
        if self.origin is not None:
            return self.origin.problem(event, text)
        return Problem(self.found.source, None, f"{self.found.source}: {text}")

    def naming(self, texts: Mapping[str, str], names: list[str], codes: Array) -> list[Problem]:
        """A problem in each event whose name has a text, or else where that is first seen."""
        found, bad = self.found, [code for code, name in enumerate(names) if name in texts]
        rows = np.isin(codes, bad).nonzero()[0].tolist() if self.origin else []
        problems = [self.problem(row, texts[names[codes[row]]]) for row in rows]
        for number, code in enumerate(sorted({*bad} - {*codes[rows].tolist()})):
            place = found.locate(names[code]) if number < MOST_SEARCHED else found.source
            problems.append(Problem(found.source, None, f"{place}: {texts[names[code]]}"))
        return problems


def salvaged(path: FilePath, reading: Reading, problems: list[Problem]) -> Iterator[Piece]:
    """Each table of a file or folder, without its bad rows. Those are added to `problems`."""
    is_lone = not is_folder(path)
    for name, file in ({Path(path).name: path} if is_lone else folder_files(path)).items():
        clip = clip_name(name)
        # Of a table that cannot be read at all, only the name says which clip it is.
        piece = Piece(Annotations(str(file), [clip], [], NO_EVENTS, unnamed=True))
        with noting(problems, file):
            table = read_table(file, reading)
            is_scores = (
                surely_holds_scores(table, reading, is_system=True)
                if is_lone
                else holds_scores(table, reading)
            )
            own_clip = clip if is_scores or not is_lone else None
            try:
                piece = _piece(table, reading, own_clip, is_scores)
            except BadRows as error:
                problems += error.problems
                piece = _piece(_without(table, error), reading, own_clip, is_scores)
        yield piece


def _piece(table: Table, reading: Reading, clip: str | None, is_scores: bool) -> Piece:
    if is_scores:
        return Piece.of(scores_of(table, str(clip)))
    found = annotations_of_file(table, reading, clip)
    try:
        return Piece(found, _lines_of_events(table, reading))
    except InputError:
        return Piece(found)


def _lines_of_events(table: Table, reading: Reading) -> Origin:
    """Rows are dropped and repeated on their way to events. A confidence follows them there."""
    lines = np.array(_lines(table), float)
    numbered = replace(table, header=[*table.header, _ROW], columns=[*table.columns, lines])
    columns = {**dict(reading.columns), "confidence": _ROW}
    found = annotations_of_file(numbered, reading._replace(columns=tuple(columns.items())))
    own = [] if found.confidence is None else found.confidence.astype(int).tolist()
    return table.origin.renumber(own)


def _without(table: Table, error: BadRows) -> Table:
    bad = {problem.line for problem in error.problems}
    kept = table.taking([row for row, line in enumerate(_lines(table)) if line not in bad])
    return replace(kept, problems=())


def _lines(table: Table) -> list[int]:
    return [*map(table.origin.number, range(len(table)))]
