"""Refuse a table whose unread columns change what its rows mean.

Scoring such a table would count rejected detections as events, or pool several annotators,
channels or recordings. The rules look at the cells, so they work under any header. Notes,
measurements and numbers of rows are never refused.
"""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from functools import lru_cache

import numpy as np
import pandas as pd

from ..core.annotations import Annotations, TextColumn, UnreadColumn
from ..core.arrays import Array
from ..core.names import is_audio, normalize_name, path_parts
from ..errors import InputError, listed, quoted
from .columns import (
    GROUP,
    PLACE,
    PLAIN,
    EventColumns,
    ReadOptions,
    is_detail,
    is_flag,
    split_condition,
    word_option,
)
from .table import LABEL_ROLES, MISSING, TIME_ROLES, is_index, simplify_header

_CLIP_WORDS = re.compile(
    r"file|path|clip|record|audio|wav|video|track|ytid|session|^(rec|utt|name$)", re.IGNORECASE
)
_OTHER_LABEL = re.compile(r"(class|label|species|category)(id|idx|index)")
_SUFFIX = re.compile(r"([\W_]*\d+|[\W_]+[a-rt-z])\W*$")  # but _s is a unit


def check_unread_columns(
    columns: EventColumns, events: Annotations, rows: Array, is_named_by_file: bool
) -> list[UnreadColumn]:
    """Apply the rules that need only one table, and return the columns that form groups.

    Args:
        rows: The table's row of each event.
        is_named_by_file: Whether the table is one of a folder, and so is meant to be one clip.
    """
    table, options = columns.table, columns.options
    is_one_clip = events.unnamed and "filename" not in columns.named
    # A tool's table and a table in a folder are known to describe one recording.
    may_be_several = table.has_header and not is_named_by_file and columns.format is PLAIN
    groups = []
    for index in columns.unread if len(rows) else ():
        header, name = table.header[index], table.simple_header[index]
        _check_repeated_name(columns, index)
        is_unknown = not is_detail(header) and table.roles[index] in (None, "group", *LABEL_ROLES)
        # An `id` that repeats is not that of an event. `pandas.concat` puts its keys in an index.
        is_key = name == "id" or (is_index(header) and is_index([*table.header, "-"][index + 1]))
        if columns.is_builtin(index) or not (is_unknown or (is_one_clip and is_key)):
            continue
        kind = table.classify(index)
        if not (kind == "words" or (kind == "integers" and table.has_header)):
            continue
        values = table.names(index)
        values = values if len(rows) == len(table) else values.select(rows)
        values = values.rename(["" if text.lower() in MISSING else text for text in values.names])
        if (table.roles[index] in LABEL_ROLES or _OTHER_LABEL.fullmatch(name)) and not _splits(
            events.events.label, values
        ):
            continue  # it names the classes in another way
        column = UnreadColumn(columns.describe(index), values, events)
        is_flagged, is_known_group = is_flag(header, values.names), GROUP.fullmatch(name)
        forms_groups = is_unknown and (
            is_known_group or is_flagged or _has_few_values(values, kind)
        )
        if forms_groups:
            groups.append(column)
        if not is_one_clip or len(values.names) < 2:
            continue
        names_clips = _CLIP_WORDS.search(header) or is_audio(values.names[0])
        may_split = may_be_several and not is_flagged and (forms_groups or kind == "words")
        if (
            len(values.names) < np.sum(values.codes >= 0)
            if is_key
            else names_clips or (options.check_groups and (is_known_group or may_split))
        ):
            finding = "may separate clips or channels, but the table would be scored as one clip"
            raise _refuse(column, options, finding)
    check_flags(groups, options)
    for column in groups if options.check_groups else ():
        _check_groups(column, options, "filename" in columns.named)
    return groups


def _splits(keys: Array, values: TextColumn) -> bool:
    """Tell whether some rows have the same key but different values."""
    is_filled = values.codes >= 0
    pairs = pd.unique((keys * len(values.names) + values.codes)[is_filled])
    return len(pairs) > len(pd.unique(keys[is_filled]))


def _has_few_values(values: TextColumn, kind: str) -> bool:
    """Tell whether a column's values may name groups, unlike identifiers and measurements."""
    if 2 * len(values.names) <= np.sum(values.codes >= 0):
        return True
    # In a very short table, a group may have only one row.
    are_small = all(re.fullmatch(r"\d\d?(\.0)?", name) for name in values.names)
    return len(values.names) <= 3 and (kind == "words" or are_small)


def _check_repeated_name(columns: EventColumns, index: int) -> None:
    """Refuse a column such as `Start.1` or `species2`, which holds further events."""
    table, options = columns.table, columns.options
    name = _strip_suffix(table.header[index])
    for role, other in columns.found.items() if name and options.check_flags else ():
        is_repeat = name == _strip_suffix(table.header[other]) and role in (
            *TIME_ROLES,
            *LABEL_ROLES,
        )
        if is_repeat and table.classify(index) != "empty":
            remedy = options.advise("remove the column", ignore=columns.describe(index))
            raise InputError(
                f"{table.source}: the column {quoted(table.header[index])} repeats the name of the "
                f"{role} column, and would not be read. Give each event a row of its own, or "
                f"{remedy}."
            )


@lru_cache(maxsize=1024)
def _strip_suffix(header: str) -> str:
    return _SUFFIX.sub("", header[:200]).lower()


def _refuse(column: UnreadColumn, options: ReadOptions, finding: str) -> InputError:
    header, values = column.header, column.values.names
    select = "remove the other rows"
    if options.offers_options:
        select = word_option(options.where_keyword, f"{header}=VALUE")
    clips = "If it identifies the recording, add its values to the file names."
    if column.table.unnamed:
        clips = f"If it names the clips, {options.advise('call it filename', filename=header)}."
    return InputError(
        f"{column.table.source}: the unread column {quoted(header)} ({listed(values, 3)}) "
        f"{finding}. To score only some rows, {select}. {clips} If it does not matter, "
        f"{options.advise('remove it', ignore=header)}."
    )


def _group_by_header(columns: Iterable[UnreadColumn]) -> dict[str, list[UnreadColumn]]:
    groups = defaultdict(list)
    for column in columns:
        groups[normalize_name(column.header)].append(column)
    return groups


def check_flags(columns: Sequence[UnreadColumn], options: ReadOptions) -> None:
    """Refuse a column that has both yes and no, in one table or across those of a folder."""
    for header, same in _group_by_header(columns).items() if options.check_flags else ():
        values = sorted({value for column in same for value in column.values.names})
        has_blanks = any((column.values.codes < 0).any() for column in same)
        if not is_flag(header, values, has_blanks) or GROUP.fullmatch(simplify_header(header)):
            continue
        column = same[0]._replace(values=same[0].values._replace(names=values))
        # A detector's reviewed table is the reference with its filter, and the estimate without.
        filtered = [normalize_name(split_condition(text)[0]) for text in options.filtered_flags]
        if header not in filtered:
            raise _refuse(column, options, "seems to say which rows are events and which are not")
        notice = f"Every row of the estimate counts, whatever its {quoted(column.header)}."
        column.table.notices.append(notice)


def _check_groups(column: UnreadColumn, options: ReadOptions, is_filename_given: bool) -> None:
    """Refuse a column that separates overlapping events, or the recordings of one name."""
    if len(column.values.names) < 2:
        return
    events, values = column.table.events, column.values.codes
    name = simplify_header(column.header)
    # Recorders name files by the time, so each site has files of the same names.
    if PLACE.fullmatch(name) and not is_filename_given and _splits(events.clip, column.values):
        raise _refuse(column, options, "has several values for one file name")
    tracks = events.clip * len(column.table.labels) + events.label
    pooled, apart = _count_overlaps(tracks, values, events.onset, events.offset)
    # Under an unknown header, a few overlaps may be separated by chance.
    is_systematic = pooled >= max(10 * apart, len(events) / 6)
    if pooled > apart and (is_systematic or GROUP.fullmatch(name)):
        raise _refuse(column, options, "separates events of one class that overlap in time")


def _count_overlaps(tracks: Array, values: Array, onset: Array, offset: Array) -> list[int]:
    """Count the events that overlap an earlier one of their track: any, and one of equal value."""
    counts = []
    order = onset.argsort(kind="stable")
    ends = pd.Series(np.maximum(offset, onset + 1)[order])  # weak labels have no length
    for keys in [tracks[order]], [tracks[order], values[order]]:
        reach = ends.groupby(keys).cummax().groupby(keys).shift()
        counts.append(int((onset[order] < reach).sum()))
    return counts


def check_both_sides(reference: Annotations, estimate: Annotations, options: ReadOptions) -> None:
    """Refuse an unread column that splits a clip in the same way in the reference and the estimate.

    `options` are those of the reference.
    """
    estimated = _group_by_header(estimate.unread)
    for header, columns in _group_by_header(reference.unread).items():
        if header not in estimated or not options.check_groups:
            continue
        sides = [_list_split_events(side) for side in (columns, estimated[header])]
        first, second = (side.groupby("filename")["value"].agg(frozenset).items() for side in sides)
        events = pd.concat(sides)
        events = events[events["filename"].isin([clip for clip, _ in {*first} & {*second}])]
        tracks = events.groupby(["filename", "event_label"]).ngroup().to_numpy()
        times = (events[name].to_numpy() * 1e6 for name in ("onset", "offset"))
        pooled, apart = _count_overlaps(tracks, events["value"].to_numpy(), *times)
        # Under an unknown header, it must also decide which events meet.
        if pooled > apart or (len(events) and GROUP.fullmatch(simplify_header(header))):
            finding = f"splits {quoted(events['filename'].iloc[0])} in the estimate too"
            raise _refuse(columns[0], options, finding)


def _list_split_events(columns: list[UnreadColumn]) -> pd.DataFrame:
    """List the events, with their values, of the clips in which a column has several values."""
    frames = []
    varying = [column for column in columns if len(column.values.names) > 1]
    for _, values, table in varying or columns[:1]:
        clips = ["".join(path_parts(clip)[-1:]) for clip in table.clips]
        frames.append(table.events.to_frame(clips, table.labels).assign(value=values.to_list()))
    events = pd.concat(frames)
    return events[events.groupby("filename")["value"].transform("nunique") > 1]
