"""Event tables in files: with a header, or in one of DCASE's layouts without one."""

import re

import numpy as np

from ..errors import InputError, listed, quoted
from ..names import is_audio
from .annotations import Annotations
from .headers import role_of
from .sheet import Sheet, has_times, is_number
from .table import Table

TIMES = ("onset", "offset")
LAYOUTS = {
    3: ["onset", "offset", "event_label"],
    4: ["filename", "onset", "offset", "event_label"],
    5: ["filename", "scene_label", "onset", "offset", "event_label"],
}
_ADD_HEADER = "Add a header with filename, onset, offset and event_label."
_AUDACITY_FREQUENCIES = re.compile(r"^\\[\t;,].*", re.MULTILINE)
_SPACED_TIMES = re.compile(r"(^|[\s|])[\d.,]+[\s|]+[\d.,]+([\s|]|$)")


def event_table(sheet: Sheet, notices: list[str]) -> Table:
    if sheet.header:
        numeric = (*TIMES, "confidence", "file_offset")
        columns = [index for index, name in enumerate(sheet.header) if role_of(name) in numeric]
        return sheet.table(sheet.header, columns)
    if not sheet.first_row:
        return _file_names(sheet)

    header = LAYOUTS[min(max(len(sheet.first_row), 3), 5)]
    _check_layout(sheet, header)
    if "\n\\" in sheet.text:
        sheet.text = _AUDACITY_FREQUENCIES.sub("", sheet.text)
    _pass_title(sheet, header, notices)
    more = len(header) == 5 and (sheet.separator != "," or len(sheet.first_row) > 5)
    return sheet.table(header, [header.index(role) for role in TIMES], more)


def _could_be_clip(name: str, example: str) -> bool:
    """Whether a lone cell names a silent clip, in a table whose events name clips like this."""
    if is_audio(name):
        return True
    if " " in example:
        return not (is_audio(example) or _SPACED_TIMES.search(name))
    return not is_audio(example) and re.search(r"[\s,;|`]", name) is None


def _check_layout(sheet: Sheet, header: list[str]) -> None:
    """Refuse a first row that fits its layout only by taking a time or a file for a name."""
    row = dict(zip(header, sheet.first_row, strict=False))
    names = [row.get(role, "") for role in ("filename", "scene_label")]
    if (
        not all(is_number(row.get(role, "")) for role in TIMES)
        or any(is_number(name) and not name.isdigit() for name in names)
        or is_audio(names[1])
    ):
        line = next(
            line for line in sheet.lines() if line.cells(sheet.separator) == sheet.first_row
        )
        _refuse_unknown_header(sheet, line.number)
        raise InputError(
            f"{sheet.source}, line {line.number}: the cells {listed(sheet.first_row, 8)} do not "
            f"fit '{' '.join(header)}', the layout of a table of this width without a header. "
            + _ADD_HEADER
        )


def _refuse_unknown_header(sheet: Sheet, before: float) -> None:
    for line in sheet.lines():
        if line.number >= before:
            return
        cells = line.cells(sheet.separator)
        if len(cells) > 1 and not is_audio(cells[0]) and not any(map(is_number, cells)):
            missing = [role for role in TIMES if role not in map(role_of, cells)]
            raise InputError(
                f"{sheet.source}, line {line.number}: the header {listed(cells, 12)} has no "
                f"{' and no '.join(missing)} column. Name the columns filename, onset, offset and "
                "event_label, with times in seconds."
            )


def _pass_title(sheet: Sheet, header: list[str], notices: list[str]) -> None:
    for line in sheet.lines():
        cells = line.cells(sheet.separator)
        is_clip = len(header) > 3 and _could_be_clip(cells[0], sheet.first_row[0])
        if len(cells) > 1 or is_clip or is_number(cells[0]) or _SPACED_TIMES.search(cells[0]):
            if len(cells) > 2 and not has_times(cells):
                _refuse_unknown_header(sheet, line.number + 1)
            return
        notices.append(
            f"{sheet.source}, line {line.number}: {quoted(cells[0])} is read as a title."
        )
        sheet.start = line.end


def check_silent_clips(found: Annotations) -> None:
    """A footer, or a row with other separators, must not pass for a clip without events."""
    if len(found.events):
        example = found.clips[found.events.clip[0]]
        for clip in (np.bincount(found.events.clip, minlength=len(found.clips)) == 0).nonzero()[0]:
            if not _could_be_clip(name := found.clips[clip], example):
                raise InputError(
                    f"{found.where(name)}: {quoted(name)} is neither an event nor named like the "
                    "other clips. Separate its cells like those of the other rows, or remove it."
                )


def _file_names(sheet: Sheet) -> Table:
    """A table without any times can only list silent clips."""
    _refuse_unknown_header(sheet, float("inf"))
    for index, line in enumerate(sheet.lines()):
        name, *rest = line.cells(sheet.separator) or [""]
        if index == 0 and role_of(name) == "filename":
            sheet.start = line.end
        elif rest or not _could_be_clip(name, ""):
            raise InputError(
                f"{sheet.source}, line {line.number}: {quoted(line.text)} is neither an event nor "
                "a file name. An event has an onset and an offset in seconds and a label, "
                "separated by commas, tabs or semicolons."
            )
    return sheet.table(["filename"])
