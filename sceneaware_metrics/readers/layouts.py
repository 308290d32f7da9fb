"""Text becomes a table of events or scores: under its header, or in a known layout without one."""

import re
from dataclasses import replace

import numpy as np

from ..core.annotations import Annotations
from ..core.names import is_audio
from ..errors import InputError, quoted
from . import formats
from .columns import EVENT_DURATIONS, LABEL_ROLES, NO_COLUMN, column_named
from .headers import TIME_ROLES, is_index, role_of, simplified
from .reading import Reading
from .sheet import Sheet, has_times, is_number, is_time
from .table import Origin, Table
from .text import FilePath

TIMES = ("onset", "offset")
LAYOUTS = {
    3: ["onset", "offset", "event_label"],
    4: ["filename", "onset", "offset", "event_label"],
    5: ["filename", "scene_label", "onset", "offset", "event_label"],
}
# The first rows that show each layout, with a letter per cell as `_kind` gives it. Any columns may
# follow a label in words. A number is a label only where it cannot be anything else.
_FIRST_ROWS = {
    3: re.compile(r"[if]{2}(i|[cw-].*)?"),
    4: re.compile(r"a[if]{2}|[acw][if]{2}i|[acwi][if]{2}[acw].*"),
    5: re.compile(r"a[cw-][if]{2}|a[cwi-][if]{2}i|(a[cwi-]|[ci][cw])[if]{2}[acw].*"),
}
_ADD_HEADER = "Add a header with filename, onset, offset and event_label."
_AUDACITY_FREQUENCIES = re.compile(r"^\\[\t;,].*", re.MULTILINE)
_CODE = re.compile(r"(?=.*[\d_/])[\w./\\-]+")  # rec_2, but no word or sentence
_SPACED_TIMES = re.compile(r"(^|[\s|])[\d.,]+[\s|]+[\d.,]+([\s|]|$)")
_NUMERIC_ROLES = (*TIME_ROLES, "confidence")


def text_table(path: FilePath, text: str, reading: Reading) -> Table:
    named = {role: name for role, name in reading.columns if name.lower() != NO_COLUMN}
    headed = [name for name in named.values() if not simplified(name).isdigit()]

    def is_header(cells: list[str]) -> bool:
        if headed and {*map(simplified, headed)} <= {*map(simplified, cells)}:
            return True
        return _is_known_header(cells)

    def is_row(cells: list[str]) -> bool:
        times = _named_columns(_numbered(len(cells)), reading, (*TIMES, "duration"))
        return all(is_time(cells[index]) for index in times) if len(times) > 1 else has_times(cells)

    sheet = Sheet(path, is_header, text, is_row)
    by_number = bool(named) and not headed
    if not sheet.header and (sheet.first_row or not by_number):
        _take_unknown_header(sheet)
    if sheet.header:
        return sheet.split(sheet.header, _numbers_under_header(sheet, reading))
    if not sheet.first_row and not by_number:
        return _file_names(sheet)
    return _without_header(sheet, reading)


def _is_known_header(cells: list[str]) -> bool:
    roles, names = {*map(role_of, cells)}, {*map(simplified, cells)}
    if "onset" in roles and ("offset" in roles or not EVENT_DURATIONS.isdisjoint(names)):
        return True
    if formats.format_of(names) is not formats.PLAIN:
        return True
    if has_times(cells):  # classes may be numbered
        counting = cells[1:] == [str(number) for number in range(len(cells) - 1)]
        return cells[0] == "filename" or (not cells[0] and counting)
    return "filename" in roles and not roles.isdisjoint(LABEL_ROLES)


def _take_unknown_header(sheet: Sheet) -> None:
    """A line of words above the rows, and as wide, is a header although its names are unknown."""
    for line in sheet.lines():
        cells = line.cells(sheet.separator)
        if cells == sheet.first_row or any(map(is_audio, cells)):
            return
        if len(cells) >= max(len(sheet.first_row), 2) and not any(map(is_time, cells)):
            if not {*map(role_of, cells)} <= {"filename", "scene_label"}:
                sheet.header, sheet.start = cells, line.end
            return


def _numbered(width: int) -> list[str]:
    return [str(number + 1) for number in range(width)]


def _named_columns(header: list[str], reading: Reading, roles: tuple[str, ...]) -> list[int]:
    """The columns that the user named for these roles."""
    table = Table(Origin(""), header, [])
    found = (column_named(table, name) for role, name in reading.columns if role in roles)
    return [index for index in found if index is not None]


def _numbers_under_header(sheet: Sheet, reading: Reading) -> list[int]:
    """The columns to parse as numbers. Names must stay text, since `007` is not `7`."""
    header = sheet.header
    roles = [*map(role_of, header)]
    described = formats.format_of([*map(simplified, header)]).columns.get("confidence", ())
    numeric = {
        index
        for index, name in enumerate(header)
        if roles[index] in _NUMERIC_ROLES or simplified(name) in (*EVENT_DURATIONS, *described)
    }
    if "offset" in roles and "onset" in roles:  # the duration is then not read
        numeric -= {i for i in numeric if roles[i] in ("duration", None)}
    first = next(sheet.lines(), None)
    cells = dict(enumerate(first.cells(sheet.separator) if first else []))
    rest = [i for i, name in enumerate(header) if roles[i] != "filename" and not is_index(name)]
    if not reading.label_columns and all(is_time(cells.get(index, "")) for index in rest):
        numeric |= {i for i in rest if not roles[i] or not cells[i].isdigit()}  # scores, it seems
    texts = _named_columns(header, reading, ("filename", "scene_label", *LABEL_ROLES))
    return sorted({*numeric, *_named_columns(header, reading, _NUMERIC_ROLES)} - {*texts})


def _kind(cell: str) -> str:
    """An integer, a fraction or clock time, an audio file, a code, a word, or empty."""
    if is_time(cell):
        return "i" if re.fullmatch(r"-?\d+", cell) else "f"
    if is_audio(cell):
        return "a"
    if _CODE.fullmatch(cell) or 0 < len(cell) < 3:
        return "c"
    return "w" if cell else "-"


def _without_header(sheet: Sheet, reading: Reading) -> Table:
    """Columns that no layout names have their numbers for a header."""
    if "\n\\" in sheet.text:
        sheet.text = _AUDACITY_FREQUENCIES.sub("", sheet.text)
    row = sheet.first_row
    kinds = "".join(map(_kind, row))
    layout = next((LAYOUTS[key] for key, rows in _FIRST_ROWS.items() if rows.fullmatch(kinds)), [])
    if "onset" in dict(reading.columns):
        layout = []
    notices = _pass_title(sheet, layout) if row else []
    if not layout:
        width = max((len(line.cells(sheet.separator)) for line in sheet.lines()), default=0)
        header = _numbered(width)
        table = sheet.split(header, _named_columns(header, reading, _NUMERIC_ROLES))
        return replace(table, notices=notices) if width else Table(table.origin, [], [])

    header, further = layout + _numbered(len(row))[len(layout) :], kinds[len(layout) :]
    numeric = [header.index(role) for role in TIMES]
    if further.startswith(("i", "f")):
        numeric.append(len(layout))
    more = sheet.separator != "," and (len(layout) == 5 or bool(further))
    table = replace(sheet.split(header, numeric, more), notices=notices)
    table = formats.with_common_names(table, len(layout) - 1)
    if further and sheet.separator == "," and len(layout) not in numeric:
        table.origin.refuse(
            (table.names(len(layout)).codes < 0) & (table.names(len(layout) - 1).codes >= 0),
            "this row has fewer cells than the first. If a label there holds a comma, put it in "
            "double quotes. If not, add a header.",
        )
    if len(layout) not in numeric or "confidence" in dict(reading.columns):
        return table
    return _with_confidence(table, len(layout), further, reading)


def _with_confidence(table: Table, column: int, kinds: str, reading: Reading) -> Table:
    """One more column with values from 0 to 1 is the confidence, as MAESTRO and BirdNET have it.

    `kinds` are those of the first row's cells from that column on.
    """
    values = table.numbers(column, [])
    naming = reading.naming({"confidence": str(column + 1)})
    is_whole = kinds[0] == "i" and not (values != np.floor(values))[~np.isnan(values)].any()
    # LEAD has two ratings from 1 up there, and tables with scenes may number their sources.
    if ((values < 0) | (values > 1)).any() or (is_whole and (len(kinds) > 1 or column == 5)):
        notice = f"Numbers after the label are not read. If they are confidences, pass {naming}."
        return replace(table, notices=[*table.notices, notice])
    if len(kinds) > 1 or (is_whole and (values == 0).any()):
        raise InputError(
            f"{table.source} has no header to say whether column {column + 1} holds confidences. "
            f"If so, pass {naming}; else {reading.naming({'confidence': NO_COLUMN})}."
        )
    return replace(table, header=[*table.header[:column], "confidence"])


def _could_be_clip(name: str, example: str) -> bool:
    """Whether a lone cell names a silent clip, in a table whose events name clips like this."""
    if is_audio(name) or _CODE.fullmatch(name):
        return True
    if " " in example:
        return not (is_audio(example) or _SPACED_TIMES.search(name))
    return not is_audio(example) and re.search(r"[\s,;|`]", name) is None


def _pass_title(sheet: Sheet, layout: list[str]) -> list[str]:
    notices = []
    for line in sheet.lines():
        cells = line.cells(sheet.separator) or [""]
        name, example = cells[0], sheet.first_row[0]
        is_clip = ("filename" in layout or is_audio(name)) and _could_be_clip(name, example)
        is_sure = is_audio(name) or (_CODE.fullmatch(name) and not is_audio(example))
        if is_clip and len(cells) == 1 and not is_sure:
            raise InputError(
                f"{sheet.source}, line {line.number}: {quoted(name)} could be a title or a silent "
                f"clip. {_ADD_HEADER} A title goes above it."
            )
        if len(cells) > 1 or is_clip or is_number(name) or _SPACED_TIMES.search(name):
            break
        notices.append(f"{sheet.source}, line {line.number}: {quoted(name)} is read as a title.")
        sheet.start = line.end
    return notices


def check_silent_clips(found: Annotations, own_clip: str | None) -> None:
    """A footer, a note, or a row with other separators must not pass for a clip without events.

    `own_clip` is the clip that a table in a folder is named after.
    """
    if found.unnamed or not (len(found.events) or own_clip):
        return
    example = found.clips[found.events.clip[0]] if len(found.events) else f"{own_clip}.wav"
    for clip in (np.bincount(found.events.clip, minlength=len(found.clips)) == 0).nonzero()[0]:
        if (name := found.clips[clip]) != own_clip and not _could_be_clip(name, example):
            raise InputError(
                f"{found.locate(name)}: {quoted(name)} is neither an event nor named like the other "
                "clips. If it is a silent clip, add its audio extension. Otherwise separate its "
                "cells like those of the other rows, or remove it."
            )


def _file_names(sheet: Sheet) -> Table:
    """A table without any times can only list silent clips."""
    for index, line in enumerate(sheet.lines()):
        name, *rest = line.cells(sheet.separator) or [""]
        if index == 0 and role_of(name) == "filename" and not rest:
            sheet.start = line.end
        elif rest or _kind(name) == "f" or role_of(name) in TIMES or not _could_be_clip(name, ""):
            raise InputError(
                f"{sheet.source}, line {line.number}: {quoted(line.text)} is neither an event nor "
                "a file name. An event has an onset and an offset in seconds and a label, "
                "separated by commas, tabs or semicolons."
            )
    return sheet.table(["filename"])
