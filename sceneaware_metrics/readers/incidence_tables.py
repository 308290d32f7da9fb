"""An incidence as a table: scenes by classes, or a list with a row for each scene and class."""

import math
import re
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from itertools import islice
from typing import Any, NamedTuple

import numpy as np

from ..core.arrays import Array
from ..core.names import is_audio, normalize_name
from ..errors import InputError, SettingError, counted, listed, option, quoted
from .cells import as_text
from .headers import SYNONYMS, is_index, is_note, role_of, simplified
from .sheet import SEPARATORS, Line, Sheet, has_times, is_number
from .table import Table
from .text import FilePath

Cells = dict[str, dict[str, float]]
"""The plausibility of classes, by scene."""

_GUARD = re.compile(r"^'(?=[-=+@])")  # what keeps a name text in the CSV that we write
_FILLED_LINE = re.compile(r'^.*[^\s,;"].*$', re.MULTILINE)
# Headers, the likeliest first. Common names come first as they do in tables of detections.
_SCENES = [*SYNONYMS["scene_label"].split(), "site", "siteid", "sitename", "location", "habitat"]
_CLASSES = SYNONYMS["event_label"].split()
_PLAUSIBILITIES = ["plausibility", *SYNONYMS["confidence"].split()]
_SURE_HEADERS = {*_SCENES, *_CLASSES, "filename"} - {"event", "annotation"}
_RANGE = "from 0 (the class never occurs in the scene) to 1 (it does)"


class Stored(NamedTuple):
    scenes: Mapping[Any, Any]
    name: str
    source: str
    classes: Any = ()
    notices: Sequence[str] = ()


def first_lines(text: str) -> str:
    """Enough of a text to tell its kind by."""
    return "\n".join(match[0] for match in islice(_FILLED_LINE.finditer(text), 20))


def incidence_table(path: FilePath, text: str) -> Table | None:
    """None if the text has one column only, or if its first rows show annotations."""
    sheet = Sheet(path, (), "")
    sheet.text = text
    lines = list(islice(sheet.lines(), 20))

    def wide(separator: str) -> list[Line]:
        return [line for line in lines if len(line.cells(separator)) > 1]

    sheet.separator = max(SEPARATORS, key=lambda separator: len(wide(separator)))
    if not (rows := {line: line.cells(sheet.separator) for line in wide(sheet.separator)}):
        return None
    headers = (line for line, cells in rows.items() if _SURE_HEADERS & {*map(simplified, cells)})
    head = next(headers, None)
    line = head or next(iter(rows))
    header = rows[line]
    first = next((cells for other, cells in rows.items() if other.start > line.start), [])
    if any(map(is_audio, header)) or (head is None and header[0] and has_times(header)):
        return None
    if _are_annotations(header, first):
        return None
    if head is None and _is_list_row(header, first):
        sheet.start = line.start
        width = max(map(len, rows.values()))
        third = "plausibility" if len(header) > 2 and is_number(header[2]) else "3"
        made_up = ["scene", "class", third, *map(str, range(4, width + 1))]
        return sheet.table(made_up[:width], [2] if third == "plausibility" else ())
    sheet.start = line.end
    if (classes := _column(header, _CLASSES)) is None or len(header) > 3:
        classes = -1  # a wide table may well have a class of that name
    names = (_column(header, _SCENES) or 0, classes)
    numeric = [i for i, cell in enumerate(first[: len(header)]) if is_number(cell)]
    # Scenes, classes and raters may be numbered, and `01` is not `1`.
    numeric = [i for i in numeric if i not in names and not re.fullmatch(r"0\d+", first[i])]
    return sheet.table(header, numeric)


def _is_list_row(cells: list[str], following: list[str]) -> bool:
    """As opposed to a header in unknown words, which has numbers below it."""
    below = zip(cells[1:], following[1:], strict=False)
    return bool(cells[0]) and not any(_is_share(cell) and not is_number(top) for top, cell in below)


def _is_share(cell: str) -> bool:
    return is_number(cell) and 0 <= float(cell.replace(",", ".")) <= 1


def _are_annotations(header: list[str], first: list[str]) -> bool:
    """A class may be called `start` or `audio`, but then it has numbers in a scene's row."""
    roles = [*map(role_of, header)]
    if any(map(is_audio, first)):
        return True
    if "filename" not in roles and not ("onset" in roles and {"offset", "duration"} & {*roles}):
        return False
    if (scene := _column(header, _SCENES)) is None and is_index(header[0]) and first:
        scene = None if is_number(first[0]) else 0
    if scene is None or {"filename", "event_label"} <= {*roles}:
        return True
    known = [cell for cell, role in zip(first, roles, strict=False) if role]
    return len(first) < 2 or sum(not is_number(cell) for cell in known) > bool(roles[scene])


def _column(header: list[str], names: Iterable[str]) -> int | None:
    simple = [*map(simplified, header)]
    return next((simple.index(name) for name in names if name in simple), None)


def of_table(table: Table, name: str, average_over: str | None = None) -> Stored | None:
    """None if the table holds annotations."""
    first = [as_text(column[0]) for column in table.columns] if len(table) else []
    if not table.header or _are_annotations(table.header, first):
        return None
    over = None if average_over is None else raters_column(table, average_over)
    if (columns := _list_columns(table, over)) is None:
        return unaveraged(matrix_of(table, name), average_over, table.source)
    return _of_list(table, name, *columns, over)


def _list_columns(table: Table, over: int | None) -> tuple[int, int] | None:
    """The columns of the scenes and the classes, if the table is a list."""
    scenes, classes = _column(table.header, _SCENES), _column(table.header, _CLASSES)
    free = [i for i, name in enumerate(table.header) if i != over and not is_index(name)]
    if classes is None:
        if len(free) > 3 or len(free) < 2 or scenes not in (None, free[0]):
            return None
        scenes, classes = free[:2]
        return (scenes, classes) if table.is_remark(classes) else None
    if scenes is None:
        others = [index for index in free if index != classes]
        return (others[0], classes) if others and table.is_remark(others[0]) else None
    names = [*filter(None, table.texts(scenes))]
    is_one_class = all(map(_is_share, table.names(classes).names)) and len({*names}) == len(names)
    return None if is_one_class else (scenes, classes)


def _of_list(table: Table, name: str, scenes: int, classes: int, over: int | None) -> Stored:
    scene_of, class_of = _unguarded(table, scenes), _unguarded(table, classes)
    has_scene, has_class = (table.names(index).codes >= 0 for index in (scenes, classes))
    table.origin.refuse(has_class & ~has_scene, "the scene is missing. Write it in every row.")
    taken = (scenes, classes, over)
    rest = [i for i, own in enumerate(table.header) if i not in taken and not is_index(own)]
    values = np.ones(len(table))
    if (column := _plausibility_column(table, rest)) is not None:
        values = table.numbers(column)
        table.origin.refuse(~has_class & (values > 0), "the class is missing. Add it.")
        _check_range(table, [column], values[:, None], has_class)
    grades = values.tolist()

    def cells_of(rows: Iterable[int]) -> Cells:
        cells: Cells = defaultdict(dict)
        for row in rows:
            own, label = cells[scene_of[row]], class_of[row]
            if label and own.setdefault(label, grades[row]) != grades[row]:
                raise InputError(
                    f"{table.origin.of(row)}: {quoted(label)} has another plausibility in "
                    f"{quoted(scene_of[row])} already. Keep one, or use {option('average_over')}."
                )
        return cells

    source = "a list of scenes and classes"
    if over is None:
        cells = cells_of(has_scene.nonzero()[0].tolist())
    else:
        parts = [cells_of(rows) for rows in rows_by_rater(table, over, has_scene)]
        cells, source = averaged(parts), f"{source}, {averaging(table.header[over], parts)}"
    check_spellings(cells, table.source)
    unread = [table.header[i] for i in rest if i != column and table.content(i) != "nothing"]
    notice = f"{table.source}: {listed(unread)} is not read; only scene, class and plausibility."
    return Stored(cells, name, source, notices=[notice] if unread else [])


def check_spellings(scenes: Mapping[str, Iterable[str]], source: str) -> None:
    """Lists are typed, and a second spelling would split a scene or a class in two."""
    for names in (scenes, {label for own in scenes.values() for label in own}):
        seen: dict[str, str] = {}
        for name in sorted(names):
            if (twin := seen.setdefault(normalize_name(name), name)) != name:
                raise InputError(
                    f"{source}: {listed([twin, name])} differ only in case or spacing. Spell them "
                    "alike; or, if they are two, give a table of scenes by classes."
                )


def _plausibility_column(table: Table, rest: list[int]) -> int | None:
    if (named := _column([table.header[index] for index in rest], _PLAUSIBILITIES)) is not None:
        return rest[named]
    filled = (i for i in rest if not is_note(table.header[i]) and table.content(i) != "nothing")
    numeric = [index for index in filled if not table.is_remark(index)]
    if len(numeric) > 1:
        raise InputError(
            f"{table.source}: the columns {listed([table.header[index] for index in numeric])} "
            "could each be the plausibility. Name the right one 'plausibility', or remove them."
        )
    return numeric[0] if numeric else None


def matrix_of(table: Table, name: str) -> Stored:
    """Rows are scenes, unless the column with their names is headed as the classes."""
    names = _column(table.header, _SCENES)
    if names is None or (names > 0 and not table.is_remark(names) and table.is_remark(0)):
        names = 0
    rows = _unguarded(table, names)
    marked = [
        index
        for index, label in enumerate(table.header)
        if index != names and not is_index(label) and not table.is_remark(index)
    ]
    if not marked:
        raise InputError(
            f"{table.source} needs the columns scene and class, or a column of numbers for each "
            "class."
        )
    columns = [_GUARD.sub("", table.header[index]) for index in marked]
    values = np.column_stack([table.numbers(index) for index in marked])
    named = table.names(names).codes >= 0
    table.origin.refuse(~named & ~np.isnan(values).all(1), "the scene's name is missing. Add it.")
    _check_range(table, marked, values, named)
    rows, values = list(filter(None, rows)), values[named]
    if table.roles[names] == "event_label":
        rows, columns, values = columns, rows, values.T
    if len(set(rows)) < len(rows):
        twice = next(row for index, row in enumerate(rows) if row in rows[:index])
        raise InputError(f"{table.source} lists the scene {quoted(twice)} twice. Give it once.")
    cells: Cells = {}
    for scene, row in zip(rows, values, strict=True):
        rising = row.argsort()[np.count_nonzero(row == 0) :]  # of a class's two columns, the larger
        cells[scene] = dict(zip([columns[i] for i in rising], row[rising].tolist(), strict=True))
    return Stored(cells, name, "a table of scenes by classes", columns)


def _unguarded(table: Table, column: int) -> list[str]:
    found = table.names(column)
    return found._replace(names=[_GUARD.sub("", name) for name in found.names]).texts()


def _check_range(table: Table, columns: list[int], values: Array, counts: Array) -> None:
    """`values` are rows x columns. Only the rows that `counts` marks are checked."""
    bad: Array = ~((values >= 0) & (values <= 1)) & counts[:, None]
    if bad.any():
        row, column = np.unravel_index(bad.argmax(), bad.shape)
        seen = "nothing" if np.isnan(values[row, column]) else values[row, column]
        table.origin.refuse(
            bad.sum(1) > 0,
            f"the column {quoted(table.header[columns[column]])} has {seen}, but a plausibility "
            f"runs {_RANGE}. Correct the cell, or remove the column if it holds something else.",
        )


def raters_column(table: Table, name: str) -> int:
    if (column := table.named(name)) is None:
        raise InputError(
            f"{table.source} has no column {quoted(name)} to average over, only "
            f"{listed(table.header, 12)}."
        )
    return column


def rows_by_rater(table: Table, column: int, filled: Array) -> list[list[int]]:
    """The `filled` rows, grouped by their value in a column."""
    codes = table.names(column).codes
    missing = f"the column {quoted(table.header[column])} is empty. Fill it in every row."
    table.origin.refuse(filled & (codes < 0), missing)
    groups = defaultdict(list)
    for row in filled.nonzero()[0].tolist():
        groups[codes[row]].append(row)
    return list(groups.values())


def averaged(parts: Sequence[Cells]) -> Cells:
    """Each cell's mean over the parts that have its scene."""
    mean: Cells = {}
    for scene in {scene for part in parts for scene in part}:
        raters = [part[scene] for part in parts if scene in part]
        ratings = defaultdict(list)
        for rater in raters:
            for label, rating in rater.items():
                ratings[label].append(rating)
        mean[scene] = {label: math.fsum(own) / len(raters) for label, own in ratings.items()}
    return mean


def averaging(column: str, parts: Sequence[Cells]) -> str:
    return f"averaged over {counted(len(parts), 'value')} of {column}"


def unaveraged(stored: Stored, average_over: str | None, source: object) -> Stored:
    if average_over is not None:
        raise SettingError(
            f"{source} is an incidence already. {option('average_over')} needs one table with "
            f"the column {quoted(average_over)} and a row for each event, or scene and class."
        )
    return stored
