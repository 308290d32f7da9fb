"""Which column of an event table holds what.

The user's options decide first, then the format of a known tool, and then the header. Where these
leave a doubt, the table is refused. A message never proposes a column for a role because of its
cells, since a wrong proposal would run and give a wrong number.
"""

from __future__ import annotations

import re
import shlex
from collections.abc import Collection, Mapping, Sequence
from functools import lru_cache
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from ..core.names import is_audio
from ..errors import InputError, SettingError, choose_wording, listed, option, quoted
from .parsing import CODE, LAYOUTS, Schema, has_times
from .table import (
    LABEL_ROLES,
    MISSING,
    NAME_ROLES,
    TIME_ROLES,
    Table,
    find_named_column,
    find_role,
    is_index,
    is_time,
    simplify_header,
    split_unit,
)

if TYPE_CHECKING:
    from .events import ReadLog

ROLES = (*NAME_ROLES, *TIME_ROLES, "confidence", "ignore")
NO_COLUMN = "none"
_EVENT_DURATIONS = ("duration", "eventduration", "dur", "length", "deltatime")

# Headers of columns that describe single events: numbers of rows, notes and measurements.
_DETAIL = re.compile(
    r"selec(tion)?|(event|annotation|detection)?[\W_]?(uu)?id|(note|comment|remark)s?[\W\d_]*"
    r"|description|(low|high|min|max|peak)freq.*|(.*[\W_])?(freq(uency)?|k?hz|db|snr)([\W_].*)?"
    r"|f_?(min|max|low?|hi(gh)?)|(start|end|onset|offset|timestamp|created|modified|updated).*",
    re.IGNORECASE,
)
# Simplified headers of columns that tell recordings apart, or the people who annotated one.
_PLACES = r"(sub)?folder|dir|directory|site|station|recorder|deployment|dataset"
PLACE = re.compile(rf"({_PLACES})(id|name)?")
GROUP = re.compile(
    rf"({_PLACES}|date|year|fold|channel|mic|annotator|observer|rater|labell?er)(id|name)?"
)
_YES = re.compile(
    r"1|t|true.*|y(es)?|ja|wahr|oui|vrai|present|pos(itive)?|tp|correct|valid|accept(ed)?"
    r"|confirmed|keep"
)
_NO = re.compile(
    r"0|-1|f|false.*|no?|not[ _].*|nein|falsch|non|faux|absent|neg(ative)?|fp|incorrect|wrong"
    r"|invalid|(reject|discard)(ed)?"
)
_VERDICT = re.compile(r"presen|valid|verif|correct|confirm", re.IGNORECASE)

# The first rows that show each of `LAYOUTS`, with a letter for each cell as `_classify_cell` gives
# it. Any columns may follow a label in words. A number is a label only if it can be nothing else.
_FIRST_ROWS = {
    3: r"[if]{2}(i|[cw-].*)?",
    4: r"a[if]{2}|[acw][if]{2}i|[acwi][if]{2}[acw].*",
    5: r"a[cw-][if]{2}|a[cwi-][if]{2}i|(a[cwi-]|[ci][cw])[if]{2}[acw].*",
}


class ReadOptions(NamedTuple):
    """How to read a table of events."""

    label_columns: Sequence[str] = ()
    """Headers that hold the labels, in any table that has one of them."""
    confidence: bool = False
    """Whether the result depends on the confidences, so that a bad one is an error."""
    columns: tuple[tuple[str, str], ...] = ()
    """(role, header or number from 1) for each column that the user named. The role "ignore" may
    be given several times."""
    columns_keyword: str = "columns"
    """The keyword that sets `columns`, for messages."""
    offers_options: bool = False
    """Whether the user can give options, so that messages may recommend them."""
    chosen_classes: bool = False
    """Whether only some classes are scored, so that a row without a label can be left out."""
    untimed: bool = False
    """Whether tables without times are accepted, as they are for tagging."""
    where: tuple[str, ...] = ()
    """Conditions, COLUMN=VALUE or COLUMN!=VALUE, that a row must meet to be an event."""
    onsets_only: bool = False
    """Whether offsets are not scored, so that a table may lack them."""
    check_flags: bool = False
    """Whether to refuse an unread column that says yes in some rows and no in others."""
    filtered_flags: tuple[str, ...] = ()
    """For an estimate, the reference's `where`. A flag that it names only gets a notice here."""
    check_groups: bool = False
    """Whether to refuse an unread column that separates annotators, channels or recordings."""
    log: ReadLog | None = None
    """If given, problems are added to it and their rows are left out, instead of being raised."""

    @property
    def where_keyword(self) -> str:
        return self.columns_keyword.replace("columns", "where")

    def advise(self, otherwise: str, **columns: str) -> str:
        """Word a remedy: the option that names these columns, or else `otherwise`."""
        if not self.offers_options:
            return otherwise
        replaced = {*columns, *(LABEL_ROLES if {*columns} & {*LABEL_ROLES} else ())} - {"ignore"}
        pairs = [pair for pair in self.columns if pair[0] not in replaced]
        text = ",".join(map("=".join, [*pairs, *columns.items()]))
        return word_option(self.columns_keyword, text)

    def offer(self, sentence: str) -> str:
        """Return a sentence about other options only if the user can give scoring options."""
        return f" {sentence}" if self.offers_options and self.columns_keyword != "columns" else ""

    def make_schema(self) -> Schema:
        return _make_schema(self.columns, (*self.label_columns, *self.where), self.onsets_only)


def word_option(keyword: str, value: str) -> str:
    return f"pass {option(keyword, choose_wording(value, shlex.quote(value)))}"


def split_condition(condition: str) -> list[str]:
    """Split COLUMN=VALUE or COLUMN!=VALUE into the column, the operator and the value."""
    return [part.strip() for part in re.split("(!?=)=?", condition, maxsplit=1)]


class Format(NamedTuple):
    """What a tool's tables need besides the usual headers. Headers are given simplified."""

    marks: Collection[str] = ()
    """The headers by which it is recognised."""
    columns: Mapping[str, Collection[str]] = {}
    """The headers that may have each role. Exactly one of them must be filled."""
    builtin_columns: str = ""
    """A pattern for the full headers of the tool's bookkeeping and measurements."""
    no_event_labels: Collection[str] = ()
    """Labels, in lower case, that say that there is no event."""


RAVEN = Format(
    builtin_columns=r"view|occupancy|detector|(begin|end|pfc) .*|.* rel(ative|\.)?"
    r"|.*\((s|k?hz|db.*|bits|u|samples|frames|hz/ms)\)"
)
KALEIDOSCOPE = Format(
    columns={
        "filename": ["infile"],
        "onset": ["offset"],
        "duration": ["duration"],
        "event_label": ["manualid", "autoid", "top1match", "commonname"],
    },
    builtin_columns=r"indir|folder|(out ?(dir|file)|top\d|alternate|date|time|hour|review).*"
    r"|pulses|matching|n|qual|files|userid|vocalizations",
    no_event_labels=["noise"],
)
BIRDCLEF = Format(("rowid", "birds"), {"filename": ["rowid"], "event_labels": ["birds"]})
_FORMATS = (
    *(RAVEN._replace(marks=("begintime", mark)) for mark in ("selection", "view", "lowfreqhz")),
    *(KALEIDOSCOPE._replace(marks=("infile", "offset", m)) for m in ("manualid", "top2match")),
    # What is a distance in Kaleidoscope's tables, above, is a confidence in BirdNET's.
    KALEIDOSCOPE._replace(
        marks=("infile", "offset", "duration"),
        columns={**KALEIDOSCOPE.columns, "confidence": ["top1dist"]},
    ),
    BIRDCLEF,
    # The DataFrames of the birdnet library.
    Format(("input", "speciesname"), {"filename": ["input"], "event_label": ["speciesname"]}),
    # DCASE's few-shot task.
    Format(
        ("audiofilename", "starttime", "endtime", "q"),
        {"event_label": ["q"]},
        no_event_labels=["neg"],
    ),
)
PLAIN = Format()


@lru_cache(maxsize=64)
def recognize_format(*simple_header: str) -> Format:
    return next((known for known in _FORMATS if {*known.marks} <= {*simple_header}), PLAIN)


@lru_cache(maxsize=16)
def _make_schema(
    columns: tuple[tuple[str, str], ...], text_columns: tuple[str, ...], onsets_only: bool
) -> Schema:
    """Describe tables of events or scores, with the columns that the user named."""
    named = {role: name for role, name in columns if role != "ignore" and name.lower() != NO_COLUMN}
    headers = [name for name in named.values() if not simplify_header(name).isdigit()]
    times = [name for role, name in named.items() if role in TIME_ROLES]

    def is_header(cells: list[str]) -> bool:
        roles, names = {*map(find_role, cells)}, [*map(simplify_header, cells)]
        has_end = "offset" in roles or onsets_only or not {*names}.isdisjoint(_EVENT_DURATIONS)
        if ("onset" in roles and has_end) or recognize_format(*names) is not PLAIN:
            return True
        if headers and all(find_named_column(cells, name) is not None for name in headers):
            return True
        if has_times(cells):  # classes may be numbered
            are_counting = cells[1:] == [*map(str, range(len(cells) - 1))]
            return cells[0] == "filename" or (not cells[0] and are_counting)
        return "filename" in roles and not roles.isdisjoint(LABEL_ROLES)

    def is_row(cells: list[str]) -> bool:
        found = [find_named_column([""] * len(cells), name) for name in times]  # by number
        if len(times) > 1 and None not in found:
            return all(is_time(cell) for index, cell in enumerate(cells) if index in found)
        return has_times(cells) or (onsets_only and any(map(is_time, cells[:2])))

    def name_columns(first_row: list[str]) -> list[str]:
        if "onset" in named or not first_row:
            return [] if named else ["filename"]  # a table without rows can only list clips
        kinds = "".join(map(_classify_cell, first_row))
        if onsets_only and re.fullmatch("[if][cw]?", kinds):
            return ["onset", "event_label"]
        return next(
            (LAYOUTS[n] for n, rows in _FIRST_ROWS.items() if re.fullmatch(rows, kinds)), []
        )

    texts = [name for role, name in named.items() if role in NAME_ROLES]
    texts += [split_condition(text)[0] for text in text_columns]
    return Schema(is_header, is_row, name_columns, bool(headers) or not named, texts)


def _classify_cell(cell: str) -> str:
    """Return i (integer), f (other time), a (audio file), c (code), w (word) or - (empty)."""
    if is_time(cell):
        return "i" if re.fullmatch(r"-?\d+", cell) else "f"
    if is_audio(cell):
        return "a"
    if CODE.fullmatch(cell) or 0 < len(cell) < 3:
        return "c"
    return "w" if cell else "-"


@lru_cache(maxsize=8192)
def is_detail(header: str) -> bool:
    """Tell whether a header names something that describes an event, but not its class or group."""
    return is_index(header) or _DETAIL.fullmatch(header[:200]) is not None


def is_flag(header: str, values: Sequence[str], has_blanks: bool = False) -> bool:
    """Tell whether a column has a yes and a no, and at most one more word such as `unsure`.

    Under a header such as `presence`, any no is enough, and so is a yes beside blank cells.
    """
    words = {re.sub(r"\.0+$", "", value.lower()) for value in values[:100]} - MISSING
    others = [word for word in words if not _NO.fullmatch(word)]
    if _VERDICT.search(header):
        is_ticked = any(word == "x" or _YES.fullmatch(word) for word in words)
        return len(others) < len(words) or (is_ticked and has_blanks)
    if not 0 < len(others) < len(words):
        return False
    third = [word for word in others if not _YES.fullmatch(word)]
    return len(third) < min(len(others), 2) and not any(map(is_time, third))


class EventColumns:
    """The columns of an event table.

    Attributes:
        found: The index of the column of each role that the table has.
        unread: The columns without a role that the user has not declared to be irrelevant.
    """

    def __init__(self, table: Table, options: ReadOptions) -> None:
        self.table, self.options = table, options
        self.format = recognize_format(*table.simple_header)
        self.found: dict[str, int] = {}
        self.unread = [*range(len(table.header))]
        self.named = dict(options.columns)
        self._settled: set[str] = set()
        self.label_columns = {
            name: index
            for name in options.label_columns
            if (index := find_named_column(table.header, name)) is not None
        }
        if table.header:
            self._take_named()
            self._take_by_header()
            self._take_clips_from_index()
            self._check_times()
        if "onset" in self.found and self.unread:
            self._check_label()
            self._take_unheaded_confidence()

    @property
    def label(self) -> int | None:
        return self.found.get("event_label", self.found.get("event_labels"))

    def describe(self, index: int) -> str:
        """Name a column as the options take it: by its header if possible, else by its number."""
        name = self.table.header[index]
        is_plain = re.fullmatch(r"[^,=]{1,60}", name) and self.table.header.count(name) == 1
        return name if is_plain and self.table.has_header else str(index + 1)

    def get_unit(self, role: str) -> float | None:
        """Return the seconds in the unit that the user or the header gives for a time."""
        named, header = self.named.get(role, ""), self.table.header[self.found[role]]
        return (":" in named and split_unit(named)[1]) or split_unit(header)[1]

    def _settle(self, role: str) -> None:
        self._settled.update(LABEL_ROLES if role in LABEL_ROLES else [role])

    def _take(self, role: str, candidates: Sequence[int]) -> None:
        """Give a role to the one candidate that is still free. Empty columns do not compete."""
        free = [index for index in candidates if index in self.unread]
        if not free or role in self._settled:
            return
        if len(free) > 1:
            free = [index for index in free if self.table.classify(index) != "empty"] or free[:1]
        if len(free) > 1:
            remedy = self.options.advise("remove the others", **{role: "NAME"})
            message = (
                f"{self.table.source}: the columns {self.table.list_headers(free)} could each be "
                f"the {role}. To choose one, {remedy}."
            )
            if role != "confidence" or self.options.confidence:
                raise InputError(message)
            self.table.notices.append(f"No confidences are read. {message}")
        else:
            self.found[role] = free[0]
            self.unread.remove(free[0])
        self._settle(role)

    def _take_named(self) -> None:
        table, keyword = self.table, self.options.columns_keyword
        for role, name in self.options.columns:
            if role not in ROLES:
                raise SettingError(
                    f"{option(keyword)} has the role {quoted(role)}. Known are {listed(ROLES, 12)}."
                )
            index = find_named_column(table.header, name)
            if role == "ignore":  # in a folder, only some tables may have the column
                self.unread = [other for other in self.unread if other != index]
            elif index is not None and index in self.unread:
                self._take(role, [index])
            elif index is None and name.lower() == NO_COLUMN:
                self._settle(role)
            else:
                fault = "which it lacks" if index is None else "which has another role already"
                raise InputError(
                    f"{table.source}: {option(keyword)} gives the {role} as the column "
                    f"{quoted(name)}, {fault}. Its columns are {listed(table.header, 12)}."
                )
        self._take("event_label", [*self.label_columns.values()][:1])

    def _take_by_header(self) -> None:
        table, found, names = self.table, self.found, self.table.simple_header

        def find_all(headers: Collection[str]) -> list[int]:
            return [index for index in self.unread if names[index] in headers]

        for role, headers in self.format.columns.items():
            self._take(role, find_all(headers))
        if "commonname" in names:  # BirdNET names each species in two or three ways
            others = find_all(("scientificname", "speciescode"))
            self.unread = [index for index in self.unread if index not in others]
        if "duration" in found:
            self._settle("offset")
        for role in (*NAME_ROLES, "onset", "offset", "file_offset", "confidence"):
            if role in table.roles:
                self._take(role, table.find_candidates(role))
        if "onset" in found and "offset" not in found:
            self._take("duration", find_all(_EVENT_DURATIONS))

    def _take_clips_from_index(self) -> None:
        """Take clip names that pandas or R wrote as the names of the rows."""
        table = self.table
        for index in [] if "filename" in self._settled else [*self.unread]:
            if is_index(table.header[index]) and table.classify(index) == "words":
                could_be_labels = self.label is None and "onset" in self.found
                if not could_be_labels or any(map(is_audio, table.names(index).names)):
                    self._take("filename", [index])

    def _check_times(self) -> None:
        table, found, options = self.table, self.found, self.options
        end = "offset" if "offset" in found else "duration"
        if "onset" in found and end in found:
            # Beside `start_ms`, a bare `end` may be in either unit, and `t_min` is not in minutes.
            first, second = self.get_unit("onset"), self.get_unit(end)
            if {first, second} - {None, 1} and not (second and (first or end == "duration")):
                units = {role: f"{self.describe(found[role])}:UNIT" for role in ("onset", end)}
                headers = table.list_headers([found["onset"], found[end]])
                raise InputError(
                    f"{table.source}: only one of {headers} seems to have a unit. To give the unit "
                    "of both (s, ms or min), "
                    f"{options.advise('end each header with its unit', **units)}."
                )
            return
        is_untimed = {*found}.isdisjoint(TIME_ROLES)
        has_tags = is_untimed and "filename" in found and self.label is not None
        only_lists_clips = {*table.roles} <= {"filename", "scene_label"} and not options.columns
        if only_lists_clips or (
            options.untimed if has_tags else options.onsets_only and "onset" in found
        ):
            return
        missing = [role for role in ("onset", "offset") if role not in found]
        if table.has_header:
            fault = (
                f"the header {listed(table.header, 12)} has no {' and no '.join(missing)} column"
            )
        else:
            cells = [str(column[0]) for column in table.columns if len(table)]
            fault = f"there is no header, and the cells {listed(cells, 8)} fit no known layout"
        place = table.source
        if table.separator and len(table):
            place += f", line {table.lines[0] - table.has_header}"
        remedy = options.advise("rename the columns", **dict.fromkeys(missing, "NAME"))
        hint = ""
        if "filename" in found and "onset" not in found:
            hint = options.offer(
                "With a column for each class, a reference holds only 0 and 1."
                if options.untimed
                else f"For labels or scores of whole clips, pass {option('criterion', 'clip')}."
            )
        raise InputError(
            f"{place}: {fault}. Add a header of known names, or {remedy}. Times are seconds from "
            f"the start of the clip, not dates.{hint}"
        )

    def is_builtin(self, index: int) -> bool:
        header = self.table.header[index][:200]
        return bool(header and re.fullmatch(self.format.builtin_columns, header, re.IGNORECASE))

    def _check_label(self) -> None:
        """Accept that a table has no labels only if none of its unread columns could hold them."""
        table, options = self.table, self.options
        if self.label_columns or not self.named.keys().isdisjoint(LABEL_ROLES):
            return
        if self.label is not None and table.names(self.label).names:
            return
        is_raven = self.format.builtin_columns == RAVEN.builtin_columns
        filters = [find_named_column(table.header, split_condition(c)[0]) for c in options.where]
        words, numbers = [], []
        for index in self.unread:
            header, kind = table.header[index], table.classify(index)
            if (
                index in filters
                or self.is_builtin(index)
                or GROUP.fullmatch(simplify_header(header))
            ):
                continue
            if kind == "words":
                values = table.names(index).names
                is_note = re.match("note|comment|remark", header, re.IGNORECASE)
                if not (is_note or is_flag(header, values) or all(map(is_audio, values))):
                    words.append(index)
            elif (
                not is_detail(header) and kind != "empty" and not (is_raven and kind == "fractions")
            ):
                numbers.append(index)
        if is_raven and words:  # its users add their labels under any name
            self._settled.discard("event_label")
            self._take("event_label", words)
        elif words or numbers:
            scores = choose_wording("through read_scores()", f"as {option('scores')}")
            raise InputError(
                f"{table.source} has no 'event_label' column with labels, but has "
                f"{table.list_headers(words or numbers)}. If one holds the labels, "
                f"{options.advise('rename it', event_label='NAME')}. If all events are of one "
                f"class, {options.advise('remove those columns', event_label=NO_COLUMN)}."
                + ("" if words else options.offer(f"If it holds scores, give it {scores}."))
            )

    def _take_unheaded_confidence(self) -> None:
        """Take a last column of values from 0 to 1 after a layout, as in MAESTRO and BirdNET."""
        table = self.table
        if table.has_header or "confidence" in self._settled or "event_label" not in table.header:
            return
        index = table.header.index("event_label") + 1
        values = table.parse_numbers(index) if index in self.unread else np.empty(0)
        if not len(values := values[~np.isnan(values)]):
            return
        remedy = self.options.advise("add a header", confidence=str(index + 1))
        are_whole = (values == np.floor(values)).all()
        is_last = index == len(table.header) - 1
        # LEAD has two ratings from 1 up there, and tables with scenes may number their sources.
        if values.min() < 0 or values.max() > 1 or (are_whole and (index == 5 or not is_last)):
            table.notices.append(
                f"Numbers after the label are not read. If they are confidences, {remedy}."
            )
        elif not is_last or (are_whole and values.min() == 0):
            raise InputError(
                f"{table.source} has no header to say whether column {index + 1} holds "
                f"confidences. If so, {remedy}; else "
                f"{self.options.advise('remove it', confidence=NO_COLUMN)}."
            )
        else:
            self._take("confidence", [index])
