"""A table of events becomes `Annotations`. Each row is an event, a silent clip or a problem."""

from __future__ import annotations

import re
from collections import defaultdict
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from ..core.annotations import DEFAULT_LABEL, Annotations, TextColumn
from ..core.arrays import Array
from ..core.events import MAX_SECONDS, MICROSECONDS, Events, to_microseconds
from ..errors import InputError, SettingError, counted, listed, option, quoted
from .columns import BIRDCLEF, NO_COLUMN, EventColumns, ReadOptions, split_condition
from .folders import derive_clip_name
from .parsing import could_be_clip
from .table import (
    MISSING,
    TRUTH_VALUES,
    Problem,
    Table,
    find_named_column,
    is_number,
    raise_problems,
)
from .unread import check_unread_columns

_NO_EVENT_LABELS = ("nocall", "no call", "no_event", "no event")
_LIST = re.compile(r"\[\s*((['\"]).*\2)?\s*\]")
_SEPARATOR = re.compile(r"\s*[;|,]\s*")
_UNUSUAL_LABEL = re.compile(r'[;|,"%\[{]|\.\d|^-1$', re.MULTILINE)
# Labels that are something else than a class. Numbers count only if most labels have them.
_LABEL_FAULTS = {
    r"-1": "seems to mean no event. Remove the row, or leave only its file name",
    r'\[?\s*\{\s*".*': "is JSON, as Label Studio writes it. Give each event a row of its own",
    r'"[^"]*': "has a stray quotation mark. Remove it",
}
_NUMBER_FAULTS = {
    r"[-+]?\d*[.,]\d*[1-9]\d*([eE][-+]?\d+)?": "is a number with decimals. Check the columns",
    r".*[^\W\d].*[ _:=,(\[](0?\.\d+|1\.0+|\d+(\.\d+)? ?%)[)\]]?": "seems to hold a confidence. "
    "Give that a column of its own",
}


class EventTable(NamedTuple):
    """Annotations, with the table that they were read from."""

    annotations: Annotations
    table: Table
    rows: Array
    """The table's row of each event."""
    clips: TextColumn
    """The clip of each of the table's rows."""


@dataclass(eq=False)
class ReadLog:
    """What `score-sed check` keeps of reading a submission."""

    problems: list[Problem] = field(default_factory=list)
    tables: list[EventTable] = field(default_factory=list)


def report_problems(problems: list[Problem], options: ReadOptions) -> None:
    """Raise the problems, or add them to the log if there is one."""
    if options.log is None:
        raise_problems(problems)
    else:
        options.log.problems += problems


def read_event_table(table: Table, options: ReadOptions, clip: str | None = None) -> EventTable:
    """Check each row of a table and convert its events.

    Args:
        clip: For a table in a folder, the clip that it is named after.
    """
    columns = EventColumns(table, options)
    found = columns.found
    if "event_labels" in found:
        columns.table = table = _split_label_cells(columns)
    clips, labels = _read_clips(columns, clip), _read_labels(columns)
    _select_rows(columns, clips, labels)
    if "onset" in found:
        onset, offset = read_times(columns)
    else:  # weak labels have the time 0, and silent clips have none
        onset = offset = np.where(labels.codes >= 0, 0.0, np.nan)
    is_event = (onset >= 0) & (onset <= offset) & (offset <= MAX_SECONDS)
    is_event &= (labels.codes >= 0) & (clips.codes >= 0) & table.is_wanted
    is_unlabelled, is_regular = False, bool(is_event.all())
    if not is_regular:
        is_event = _check_rows(columns, clips, labels, onset, offset, clip)
        if is_unlabelled := bool(is_event.any() and labels.codes[is_event].max() < 0):
            labels = _fill_column(table, DEFAULT_LABEL)
        is_event &= ~_check_missing_labels(columns, is_event & (labels.codes < 0))
        if negative := np.count_nonzero(is_event & (onset < 0)):
            table.notices.append(f"{table.source}: {counted(negative, 'negative onset')} cut to 0.")
        onset = np.maximum(onset, 0)
    confidence = _read_confidence(columns, is_event)
    if table.problems:
        report_problems(table.problems, options)
        is_event &= ~np.isin(table.lines, [problem.line or 0 for problem in table.problems])
        is_regular = False

    rows = is_event.nonzero()[0]
    kept = slice(None) if is_regular else rows
    classes = labels if is_regular else labels.select(rows)  # the NA of a silent clip is no class
    source, unit, lines = table.source, table.unit, table.lines  # `locate` must not hold the cells

    def locate(name: str) -> str | None:
        for column in labels, clips:
            if name in column.names and len(lines):
                return f"{source}, {unit} {lines[column.find(name)]}"
        return None

    times = to_microseconds(onset[kept]), to_microseconds(offset[kept])
    annotations = Annotations(
        source,
        clips.names,
        classes.names,
        Events(clips.codes[kept], classes.codes, *times),
        _pair_scenes(clips, table.names(found["scene_label"])) if "scene_label" in found else [],
        None if confidence is None else confidence[kept],
        unnamed="filename" not in found and bool(clips.names),
        unlabelled=is_unlabelled,
        untimed=columns.label is not None and "onset" not in found,
        label_columns=frozenset(columns.label_columns),
        notices=table.notices,
        first_seen=locate,
        columns={role: columns.describe(index) for role, index in found.items()},
    )
    check_labels(annotations, options)
    if columns.unread:
        unread = check_unread_columns(columns, annotations, rows, clip is not None)
        annotations = replace(annotations, unread=unread)
    result = EventTable(annotations, table, rows, clips)
    if options.log is not None:
        options.log.tables.append(result)
    return result


def _fill_column(table: Table, name: str) -> TextColumn:
    return TextColumn(np.zeros(len(table), np.int64), [name])


def _split_label_cells(columns: EventColumns) -> Table:
    """Repeat each row for each of the labels in its cell."""
    separator = re.compile(r"\s+") if columns.format is BIRDCLEF else _SEPARATOR

    def split(cell: Any) -> list[Any]:
        if not isinstance(cell, str):
            return [*cell] if isinstance(cell, list | tuple | set | np.ndarray) else [cell]
        if _LIST.fullmatch(cell):  # as pandas saves a list
            return [quoted_text[1:-1] for quoted_text in re.findall("'[^']*'|\"[^\"]*\"", cell)]
        return [*dict.fromkeys(filter(None, separator.split(cell.strip())))]

    table, index = columns.table, columns.found["event_labels"]
    cells = [split(cell) or [""] for cell in table.columns[index]]
    rows = [row for row, labels in enumerate(cells) for _ in labels]
    labels = [label for labels in cells for label in labels]
    return table.select(rows).replace_column(index, labels)


def _read_clips(columns: EventColumns, clip: str | None) -> TextColumn:
    table, index = columns.table, columns.found.get("filename")
    if index is None:
        name = clip or (derive_clip_name(Path(table.source).name) if table.is_file else "clip")
        return (
            _fill_column(table, name) if table.header or clip else TextColumn(np.empty(0, int), [])
        )
    clips = table.check_names(index)
    if table.simple_header[index] != "infile" or "folder" not in table.simple_header:
        return clips
    # Kaleidoscope splits a path in three, and recorders reuse their file names across folders.
    parts = [table.simple_header.index("folder"), index]
    if "indir" in table.simple_header:
        root = table.simple_header.index("indir")
        parts[:0] = [root] if len(table.names(root).names) > 1 else []
    paths = [
        "/".join(filter(None, row)) if row[-1] else ""
        for row in zip(*map(table.texts, parts), strict=True)
    ]
    return TextColumn(np.arange(len(paths)), paths).rename(paths)


def _read_labels(columns: EventColumns) -> TextColumn:
    table, index = columns.table, columns.label
    if index is None:
        return TextColumn(np.full(len(table), -1), [])
    labels = table.check_names(index)
    if table.has_header:
        return labels
    if table.separator == "," and index + 1 in columns.unread and table.is_remark(index + 1):
        table.report(
            (table.names(index + 1).codes < 0) & (labels.codes >= 0),
            "this row has fewer cells than the first. If a label there holds a comma, put it in "
            "double quotes. If not, add a header.",
        )
    # BirdNET's Audacity labels start with the scientific name, unlike those of its other tables.
    if re.search(r"(\.BirdNET\.|(^|[/\\])BirdNET_)[^/\\]*$", table.source):
        return labels.rename([n.split("_" if "_" in n else ", ", 1)[-1] for n in labels.names])
    return labels


def _select_rows(columns: EventColumns, clips: TextColumn, labels: TextColumn) -> None:
    """Mark the rows that are filtered out or say that there is no event. They only name a clip."""
    table, names = columns.table, columns.table.simple_header
    if columns.options.where and len(table):
        table.is_wanted &= _match_conditions(table, columns.options)
    denials = (*_NO_EVENT_LABELS, *columns.format.no_event_labels)
    if absent := [label for label in labels.names if label.lower() in denials]:
        table.is_wanted &= ~labels.isin(absent)
        table.notices.append(f"Rows with the label {listed(absent)} are read as no event.")
    if "present" in names:  # AudioSet
        table.is_wanted &= ~table.names(names.index("present")).isin(["NOT_PRESENT"])
    if "selection" in names and "view" in names:
        # Raven repeats a selection for each view. Rows that agree in number and content are one.
        selection = names.index("selection")
        if len({*table.columns[selection]}) < len(table):
            times = (
                table.parse_seconds(i)
                for i, role in enumerate(table.roles)
                if role in ("onset", "offset")
            )
            keys = np.column_stack(
                [table.names(selection).codes, clips.codes, labels.codes, *times]
            )
            (wanted,) = table.is_wanted.nonzero()
            first = wanted[np.unique(keys[wanted], axis=0, return_index=True)[1]]
            table.is_wanted = np.isin(np.arange(len(table)), first)


def _match_conditions(table: Table, options: ReadOptions) -> Array:
    """Mark the rows that meet all conditions. Of several `=` for one column, one must hold."""
    keyword = option(options.where_keyword)
    wanted: dict[tuple[int, str], list[str]] = defaultdict(list)
    for condition in options.where:
        if len(parts := split_condition(condition)) < 3:
            raise SettingError(f"Write {keyword} as COLUMN=VALUE or COLUMN!=VALUE.")
        name, operator, value = parts
        if (index := find_named_column(table.header, name)) is None:
            raise InputError(
                f"{table.source} has no column {quoted(name)} for {keyword}, only "
                f"{listed(table.header, 12)}."
            )
        cells = table.names(index).names
        same = [cell for cell in (*cells, "") if _standardize(cell) == _standardize(value)]
        wanted[index, operator] += same
        if not same:
            table.notices.append(
                f"{table.source} has no {quoted(value)} in {quoted(name)}, only {listed(cells)}."
            )
    is_match = np.ones(len(table), bool)
    for (index, operator), values in wanted.items():
        is_match &= table.names(index).isin(values) == (operator == "=")
    table.notices.append(
        f"{table.source}: {keyword} keeps {is_match.sum():,} of {counted(len(table), 'row')}."
    )
    return is_match


def _standardize(value: str) -> str:
    """Undo what spreadsheets and pandas change: letter case, 1 into 1.0, and 1 into TRUE."""
    value = re.sub(r"[.,]0+$", "", value) if is_number(value) else value.lower()
    return TRUTH_VALUES.get(value, value)


def read_times(columns: EventColumns) -> tuple[Array, Array]:
    """Read each row's onset and offset, in seconds from the start of its clip."""
    table, found = columns.table, columns.found

    def read(role: str) -> Array:
        return table.seconds(found[role], columns.get_unit(role))

    onset = offset = read("onset")
    if "offset" in found:
        offset = read("offset")
    elif "duration" in found:
        with np.errstate(all="ignore"):  # infinite times are refused later
            offset = onset + read("duration")
    if columns.options.onsets_only:
        offset = np.where(np.isnan(offset), onset, offset)
    if "filename" not in found:
        return onset, offset
    _check_raven_files(columns)
    if "file_offset" not in found:
        return onset, offset

    # Raven's times run on across the files of a table. `File Offset` is the onset within one.
    start = read("file_offset")
    with np.errstate(all="ignore"):
        earlier, length = onset - start, offset - onset
        if "commonname" in table.simple_header and "confidence" in table.simple_header:
            # BirdNET's File Offset is exact, but it adds the earlier files in single precision.
            error = np.where(earlier == 0, 0, 2 * np.spacing(offset.astype(np.float32)))
            length = np.where(np.abs(length - length.round(2)) <= error, length.round(2), length)
        else:
            # Raven rounds it, so the exact times stay wherever the file starts on a whole second.
            is_whole = np.abs(earlier - earlier.round()) <= 0.000501
            start = np.where(is_whole, onset - earlier.round(), start)
        return start, start + length


def _check_raven_files(columns: EventColumns) -> None:
    """Refuse the selections of a Raven table whose time within one file is not known."""
    table, found, options = columns.table, columns.found, columns.options
    names, clips = table.simple_header, table.names(found["filename"])
    if not (names[found["onset"]] == "begintime" and names[found["filename"]].startswith("begin")):
        return
    if len(clips.names) > 1 and "file_offset" not in {*found, *columns.named}:
        raise InputError(
            f"{table.source} covers several files ({listed(clips.names, 2)}) but has no 'File "
            "Offset (s)' column. Export it with that measurement. If its times restart in each "
            f"file, {options.advise('rename the file column to filename', file_offset=NO_COLUMN)}."
        )
    for index in columns.unread:
        if names[index] in ("endfile", "endpath"):
            pairs = zip(clips.to_list(), table.texts(index), strict=True)
            table.report(
                np.array(
                    [not (first.endswith(last) or last.endswith(first)) for first, last in pairs]
                ),
                "the selection runs into the next file. Split it there. To count all of it in the "
                f"first file, {options.advise('remove End File', ignore=columns.describe(index))}.",
            )


def _check_rows(
    columns: EventColumns,
    clips: TextColumn,
    labels: TextColumn,
    onset: Array,
    offset: Array,
    clip: str | None,
) -> Array:
    """Mark the rows that are meant as events, and report what is wrong with any row."""
    table = columns.table
    no_times = (np.isnan(onset) & np.isnan(offset)) | ((onset == -1) & (offset == -1))
    no_label = labels.isin({"", "-1", *(name for name in labels.names if name.lower() in MISSING)})
    is_event: Array = ~(no_times & no_label) & table.is_wanted
    if columns.options.chosen_classes:  # some tools list a class without events as a row
        is_listing = is_event & np.isnan(onset) & ~(offset > 0)
        is_listing &= ~np.isin(labels.codes, labels.codes[~np.isnan(onset)])
        if is_listing.any():
            classes = listed(labels.select(is_listing).names)
            table.notices.append(f"{table.source}: {classes} has no times, and so no events.")
        is_event &= ~is_listing
    with np.errstate(over="ignore"):
        is_backwards = np.rint(offset * MICROSECONDS) < np.rint(onset * MICROSECONDS)
    faults = {
        "a time is missing. An event needs an onset and an offset; a silent clip has only its "
        "file name.": np.isnan(onset) | np.isnan(offset),
        "a time is infinite or beyond 10^8 s. Write times in seconds.": (
            np.maximum(np.abs(onset), np.abs(offset)) > MAX_SECONDS
        ),
        "the offset is before the onset. Are the two columns swapped?": is_backwards,
        "the event ends before 0 s. For a silent clip, leave only its file name.": offset < 0,
        "the event has no file name. Write it in every row.": clips.codes < 0,
    }
    for text, is_bad in faults.items():
        table.report(is_event & is_bad, text)

    if table.unit == "line" and "filename" in columns.found:
        _check_silent_clips(table, clips, clips.select(~(no_times & no_label)).names, clip)
    return is_event


def _check_silent_clips(
    table: Table, clips: TextColumn, eventful: list[str], file_clip: str | None
) -> None:
    """Report a footer, a note or a row with other separators, which passes for a silent clip."""
    example = eventful[0] if eventful else f"{file_clip}.wav" if file_clip else ""
    for name in {*clips.names} - {*eventful, file_clip or ""}:
        is_lone_onset = not (eventful or table.has_header or name.isdigit()) and is_number(name)
        if is_lone_onset or not could_be_clip(name, example):
            table.report_row(
                clips.find(name),
                f"{quoted(name)} is neither an event nor named like a clip. If it is a silent "
                "clip, add its audio extension. If it is an event, give its onset, offset and "
                "label, with the same separator as in the other rows.",
            )


def _check_missing_labels(columns: EventColumns, is_missing: Array) -> Array:
    """Report the events that lack a label, unless the user has chosen the classes."""
    table = columns.table
    if is_missing.any() and columns.options.chosen_classes:
        rows = counted(is_missing.sum(), "row")
        table.notices.append(f"{table.source}: {rows} without a label left out.")
    elif is_missing.any():
        full = [
            i
            for i in columns.unread
            if table.is_remark(i) and table.names(i).codes[is_missing].min() >= 0
        ]
        other = columns.options.advise("rename it", event_label="NAME")
        other = f" If one of {table.list_headers(full)} holds the labels, {other}." if full else ""
        table.report(is_missing, f"the event has no label.{other} {advise_labels(columns.options)}")
    return is_missing


def advise_labels(options: ReadOptions) -> str:
    sentence = f"To leave such events out, name the classes with {option('classes')}."
    return f"Give each event a label.{options.offer(sentence)}"


def _read_confidence(columns: EventColumns, is_event: Array) -> Array | None:
    """Read each row's confidence. A gap is a problem if the result depends on the confidences."""
    table, options, index = columns.table, columns.options, columns.found.get("confidence")
    if index is None:
        return None
    values = table.parse_numbers(index)
    if not (is_missing := is_event & np.isnan(values)).any():
        return values
    if table.classify(index) != "empty":
        text = "the confidence is missing or not a number."
        if options.confidence:
            remedy = options.advise("remove the column", confidence=NO_COLUMN)
            table.report(is_missing, f"{text} Correct it, or {remedy}.")
            return values
        table.notices.append(f"{table.locate(int(is_missing.argmax()))}: {text} None is read.")
    del columns.found["confidence"]
    return None


def _pair_scenes(clips: TextColumn, scenes: TextColumn) -> list[tuple[str, str]]:
    count = len(scenes.names)
    pairs = (clips.codes * count + scenes.codes)[(scenes.codes >= 0) & (clips.codes >= 0)]
    distinct = sorted(pd.unique(pairs).tolist())  # faster than np.unique where most rows repeat
    return [(clips.names[pair // count], scenes.names[pair % count]) for pair in distinct]


def check_labels(annotations: Annotations, options: ReadOptions) -> None:
    """Refuse labels that are not classes. If the user named their column, only add a notice."""
    labels, known = annotations.labels, set(annotations.labels)
    column = annotations.columns.get("event_label") or annotations.columns.get("event_labels", "")
    has_lists = annotations.untimed or "event_labels" in annotations.columns
    if not (has_lists or _UNUSUAL_LABEL.search("\n".join(labels))):
        return
    faults: list[tuple[str, str]] = []
    for pattern, fault in (_LABEL_FAULTS | _NUMBER_FAULTS).items():
        matches = [label for label in labels if re.fullmatch(pattern, label[:500], re.DOTALL)]
        if pattern in _LABEL_FAULTS or len(matches) > len(labels) / 2:
            faults += [(label, fault) for label in matches]
    for label in labels:
        # AudioSet has classes such as `Chirp, tweet`, so a comma and a space need more evidence.
        parts, words = _SEPARATOR.split(label[:500]), label.split()
        has_known = (all if ", " in label else any)(
            part in known for part in parts if part != label
        )
        if (
            (len(parts) > 1 and has_known)
            or _LIST.fullmatch(label[:500])
            or re.fullmatch(r"[\w ]+(;[\w ]+)+", label[:500])
        ):
            remedy = options.advise("give each a row", event_labels=column)
            faults.append((label, f"seems to be several labels. To split such cells, {remedy}"))
        elif has_lists and len(words) > 1 and known.issuperset(words):
            faults.append((label, "seems to be several labels. Separate them with commas"))
    for label, fault in faults[:1]:
        message = f"{annotations.locate(label)}: the label {quoted(label)} {fault}."
        if "event_label" not in dict(options.columns):
            remedy = options.advise("rename it", event_label=column)
            raise InputError(f"{message} If it is a class, {remedy}.")
        annotations.notices.append(message)
