"""Which column of an event table is which: as the user says, else its format, else its name.

Whatever is guessed is checked against the cells. Where that fails, the user is asked.
"""

import re

from ..core.arrays import Array
from ..core.names import is_audio
from ..errors import InputError, SettingError, choose_wording, listed, option, quoted
from .formats import PLAIN, format_of
from .headers import is_aside, is_index, is_note, without_unit
from .reading import Reading
from .sheet import is_time
from .table import Table

LABEL_ROLES = ("event_label", "event_labels")
ROLES = ("filename", "scene_label", "onset", "offset", "duration", *LABEL_ROLES, "confidence")
NO_COLUMN = "none"
EVENT_DURATIONS = frozenset({"duration", "eventduration", "dur", "length", "deltatime"})
_PLACE = re.compile(r"((sub)?folder|dir|directory|site|station|recorder|deployment)(id|name)?")
_CLIP_WORDS = re.compile(
    r"file|path|clip|record|audio|wav|video|track|ytid|session|^(rec|utt|name$)", re.IGNORECASE
)


def column_named(table: Table, name: str) -> int | None:
    """By its header or its number from 1. A unit may follow, as in `3:ms`."""
    bare = without_unit(name)[0]
    if name in table.header or not re.fullmatch(r"[0-9]{1,6}", bare):
        return table.named(name)
    return int(bare) - 1 if 0 < int(bare) <= len(table.header) else None


class Columns:
    """`found` has the column of each role that the table has."""

    def __init__(self, table: Table, reading: Reading) -> None:
        self.table, self.reading = table, reading
        self.format = format_of(table.simple_header)
        self.found: dict[str, int] = {}
        self.units: dict[str, float | None] = {}
        self.notices: list[str] = []
        self.label_columns = {
            name: index
            for name in reading.label_columns
            if (index := table.named(name)) is not None
        }
        self._settled: set[str] = set()
        self._take_named()
        self._take_described()
        for role in ("filename", "scene_label", "onset"):
            self._take(role, table.candidates(role))
        self._take_end()
        self._take_label()
        self._take_confidence()
        if "filename" not in self._settled:
            self._take_index()
        if not {*table.roles} <= {"filename", "scene_label"} or reading.columns:
            self._check()

    @property
    def label(self) -> int | None:
        return self.found.get("event_label", self.found.get("event_labels"))

    @property
    def is_timed(self) -> bool:
        return "onset" in self.found

    def name(self, index: int) -> str:
        """A column as the option takes it: by its header if that is fit to be typed."""
        name = self.table.header[index]
        is_plain = re.fullmatch(r"[^,=]{1,60}", name) and name.isprintable()
        return name if is_plain and self.table.header.count(name) == 1 else str(index + 1)

    def _naming(self, role: str, index: int | None) -> str:
        return self.reading.naming({role: NO_COLUMN if index is None else self.name(index)})

    def _names(self, indices: list[int]) -> str:
        return listed([self.table.header[index] for index in indices])

    def _rest(self) -> list[int]:
        """The columns that have no role."""
        taken = self.found.values()
        return [i for i, role in enumerate(self.table.roles) if not role and i not in taken]

    def _take(self, role: str, candidates: list[int]) -> None:
        if not candidates or role in self._settled:
            return
        free = [index for index in candidates if index not in self.found.values()]
        if len(free) > 1:
            other = f", or with {option('label_column')}" if role == "event_label" else ""
            raise InputError(
                f"{self.table.source}: the columns {self._names(free)} could each be the {role}. "
                f"Choose one, as in {self._naming(role, free[0])}{other}."
            )
        if free:
            self.found[role] = free[0]
            self._settled.update(LABEL_ROLES if role in LABEL_ROLES else [role])

    def _take_named(self) -> None:
        table, keyword = self.table, self.reading.columns_keyword
        for role, name in self.reading.columns if table.header else ():
            if role not in ROLES:
                raise SettingError(
                    f"{option(keyword)} has the role {quoted(role)}. Known are {listed(ROLES, 8)}."
                )
            self._settled.update(LABEL_ROLES if role in LABEL_ROLES else [role])
            if (index := column_named(table, name)) is None and name.lower() == NO_COLUMN:
                continue
            if index is None or index in self.found.values():
                fault = "which it lacks" if index is None else "which has another role already"
                raise InputError(
                    f"{table.source}: {option(keyword)} gives the {role} as the column "
                    f"{quoted(name)}, {fault}. Its columns are {listed(table.header, 12)}."
                )
            self.found[role], self.units[role] = index, without_unit(name)[1]
        self._take("event_label", [*self.label_columns.values()][:1])

    def _take_described(self) -> None:
        for role, names in self.format.columns.items():
            present = [i for i, name in enumerate(self.table.simple_header) if name in names]
            self._take(role, self._filled(present))

    def _filled(self, indices: list[int]) -> list[int]:
        """Of several columns for one role, the empty ones are no rivals."""
        return [i for i in indices if len(indices) == 1 or self.table.content(i) != "nothing"]

    def _take_end(self) -> None:
        table = self.table
        if "duration" not in self.found:
            self._take("offset", table.candidates("offset"))
        if "offset" not in self.found and "onset" in self.found:
            names = enumerate(table.simple_header)
            self._take("duration", [index for index, name in names if name in EVENT_DURATIONS])
        self._take("file_offset", table.candidates("file_offset"))

    def _take_label(self) -> None:
        labels = self.table.candidates("event_label")
        if len(labels) > 1 and "commonname" in (names := self.table.simple_header):
            # BirdNET names each species in two or three ways.
            labels = [i for i in labels if names[i] not in ("scientificname", "speciescode")]
        self._take("event_label", self._filled(labels) or labels[:1])
        self._take("event_labels", self.table.candidates("event_labels"))

    def _take_confidence(self) -> None:
        try:
            self._take("confidence", self.table.candidates("confidence"))
        except InputError as error:
            if self.reading.confidence:
                raise
            self.notices.append(f"No confidences are read. {error}")

    def _take_index(self) -> None:
        """pandas writes clip names that are a table's index without a header."""
        table = self.table
        indices = [index for index in self._rest() if is_index(table.header[index])]
        for index in indices:
            names = table.names(index).names
            if any(map(is_audio, names)) or (
                table.content(index) == "words" and (self.label is not None or not self.is_timed)
            ):
                self._take("filename", [index])
            elif index != indices[-1] and 1 < len(names) < len(table):  # keys of pandas.concat
                self._check_lone(index, names, suspect=True)
            if "filename" in self.found:
                return

    def _check(self) -> None:
        table, found = self.table, self.found
        has_end = "offset" in found or "duration" in found
        if not self.is_timed or not has_end:
            is_tags = {"onset", "offset"}.isdisjoint(found) and "filename" in found
            if not (is_tags and self.label is not None and self.reading.untimed):
                self._refuse_times()
        else:
            self._check_units("offset" if "offset" in found else "duration")
            self._look_for_label(self._rest())
        if "filename" in found and "filename" not in self.units and self.format is PLAIN:
            self._check_places(found["filename"])
        if "filename" not in self._settled and self.format.own_columns is None:
            unread = [i for i in self._rest() if self._check_lone(i, table.names(i).names)]
            if unread:
                self.notices.append(
                    f"{table.source} has no filename column and is one clip. "
                    f"Unread: {self._names(unread)}."
                )

    def _check_units(self, end: str) -> None:
        """Beside `start_ms`, a bare `end` may be in either unit, and `t_min` is in no minutes."""
        columns = {role: self.found[role] for role in ("onset", end)}
        first, second = (
            self.units.get(role) or without_unit(self.table.header[index])[1]
            for role, index in columns.items()
        )
        if {first, second} - {None, 1} and not (second and (first or end == "duration")):
            naming = {role: f"{index + 1}:UNIT" for role, index in columns.items()}
            raise InputError(
                f"{self.table.source}: only one of {self._names([*columns.values()])} seems to "
                f"have a unit. Pass {self.reading.naming(naming)}, with s, ms or min for UNIT."
            )

    def _check_places(self, files: int) -> None:
        """Recorders name files by the time, so that each site has files of the same names."""
        table = self.table
        for index in self._rest():
            if not _PLACE.fullmatch(table.simple_header[index]):
                continue
            places: dict[str, str] = {}
            for name, place in zip(table.texts(files), table.texts(index), strict=True):
                if name and place and places.setdefault(name, place) != place:
                    raise InputError(
                        f"{table.source}: {quoted(name)} has {listed([places[name], place])} in "
                        f"the column {self._names([index])}. If they are different recordings, put "
                        f"that in their names; else pass {self._naming('filename', files)}."
                    )

    def _check_lone(self, index: int, values: list[str], suspect: bool = False) -> bool:
        """Whether an unread column varies. If it names clips, they would all pile onto one."""
        name = self.table.header[index]
        if len(values) > 1 and (suspect or _CLIP_WORDS.search(name) or any(map(is_audio, values))):
            raise InputError(
                f"{self.table.source} has no filename column, so it would be scored as one clip, "
                f"but the column {quoted(name)} seems to name clips ({listed(values, 2)}). If so, "
                f"pass {self._naming('filename', index)}; else {self._naming('filename', None)}."
            )
        return len(values) > 1 and not is_index(name)

    def _look_for_label(self, rest: list[int]) -> None:
        """A table has no labels only if none of its other columns could hold them."""
        table, own = self.table, self.format.own_columns
        if any(role in LABEL_ROLES for role, _ in self.reading.columns) or self.label_columns:
            return
        if "event_labels" in self.found or (
            self.label is not None and table.names(self.label).names
        ):
            return
        header = table.header
        content = {
            i: table.content(i) for i in rest if not (own and own.fullmatch(header[i][:200]))
        }
        words = [i for i in content if content[i] == "words" and not is_note(header[i])]
        words = [i for i in words if not all(map(is_audio, table.names(i).names))]
        if own and words:
            self._settled.discard("event_label")
            self._take("event_label", words)
            return
        kinds = ["integers"] if own else ["integers", "fractions"]
        numbers = [
            index
            for index, kind in content.items()
            if kind in kinds and not is_index(header[index]) and not is_aside(header[index])
        ]
        if suspects := words or numbers:
            scores = "" if words or own else f" If it holds scores, give it {as_scores()}."
            raise InputError(
                f"{table.source} has no 'event_label' column with labels, but has "
                f"{self._names(suspects)}. If that holds them, pass "
                f"{self._naming('event_label', suspects[-1])}. If all events are of one class, "
                f"pass {self._naming('event_label', None)}.{scores}"
            )
        if notes := [index for index, kind in content.items() if kind == "words"]:
            self.notices.append(f"{table.source} has no labels. Unread: {self._names(notes)}.")

    def _refuse_times(self) -> None:
        table = self.table
        missing = " and no ".join(role for role in ("onset", "offset") if role not in self.found)
        if table.header == [str(number + 1) for number in range(len(table.header))]:
            cells = [table.texts(index)[0] for index in range(len(table.header)) if len(table)]
            place = table.origin.of(0) if len(table) else table.source
            seen = f"{place}: there is no header, and the cells {listed(cells, 8)} fit no layout."
        else:
            lines = None if table.origin.typed else table.origin.lines
            place = f"{table.source}, line {lines[0] - 1}" if lines else table.source
            seen = f"{place}: the header {listed(table.header, 12)} has no {missing} column."
        likely = self._likely()
        advice = f"Add a header of known names, or name them as in {self.reading.naming(likely)}."
        if "filename" in self.found and self.reading.untimed and not self.is_timed:
            advice += (
                " With a column per class, a reference holds only 0 and 1, and a system has no "
                "column of whole numbers unless all its scores lie from 0 to 1."
            )
        if likely["onset"] != "NAME":
            advice += " Numbers are read as seconds, unless :ms or :min follows the name."
        if "filename" in self.found and not (self.is_timed or self.reading.untimed):
            advice += f" For labels or scores of whole clips, pass {option('criterion', 'clip')}."
        raise InputError(f"{seen} {advice}")

    def _likely(self) -> dict[str, str]:
        """The columns that the first cells suggest, for the user to confirm."""
        table, found = self.table.taking([*range(min(len(self.table), 100))]), self.found
        if "offset" in found and "duration" in table.roles:  # an offset into the file
            duration = table.roles.index("duration")
            return {"onset": self.name(found["offset"]), "duration": self.name(duration)}
        times: dict[int, Array] = {}
        words: dict[int, list[str]] = {}
        for index, name in enumerate(table.header):
            if index == self.label:
                continue
            cells = table.names(index).names
            if cells and all(map(is_time, cells)) and not is_index(name):
                points = [cell.replace(",", ".") for cell in table.texts(index)]
                times[index] = table.with_column(index, points).seconds(index, [], 1)
            elif cells and index not in found.values() and not is_index(name):
                words[index] = cells
        likely = {"onset": "NAME", "offset": "NAME"}
        for index in times:
            if index + 1 in times and not (times[index] > times[index + 1]).any():
                is_other = re.search("sampl|frame", table.header[index], re.IGNORECASE)
                is_ms = not is_other and _are_milliseconds(times[index], times[index + 1])
                unit = ":ms" if is_ms else ""
                likely = {"onset": self.name(index) + unit, "offset": self.name(index + 1) + unit}
                break
        files = [index for index, cells in words.items() if any(map(is_audio, cells))]
        if files and "filename" not in found:
            likely["filename"] = self.name(files[0])
        if self.label is None and (labels := [index for index in words if index not in files]):
            likely["event_label"] = self.name(labels[-1])
        return likely


def _are_milliseconds(onset: Array, offset: Array) -> bool:
    is_whole = (onset == onset.round()) & (offset == offset.round())
    return bool(is_whole.all() and (offset >= onset + 100).all())


def as_scores() -> str:
    return choose_wording("through read_scores()", f"as {option('scores')}")
