"""Lists of clips, with what is known about each: its scene, duration, group and other columns."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from itertools import compress
from typing import Any

from ..errors import InputError, counted, listed, option, quoted
from .arrays import Array
from .names import match_clips


@dataclass(frozen=True)
class Clips:
    """A table of clips. Durations are in microseconds."""

    source: str = "the clips"
    """What messages call the table."""
    names: Sequence[str] = ()
    scenes: Sequence[tuple[str, str]] = ()
    """Pairs of clip and scene. Two scenes for one clip are refused only if scenes are needed."""
    columns: Mapping[str, Mapping[str, Any]] = field(default_factory=dict)
    """The values of "duration", "group" and any other column, by clip. Empty cells are absent."""
    common_duration: int | None = None
    """The duration of every clip, whether it is listed or not."""

    @property
    def durations(self) -> Mapping[str, int] | None:
        return self.columns.get("duration")

    def match(
        self, names: Sequence[str], source: str, on_unknown: str, notices: list[str]
    ) -> Array:
        """Find the index of each clip of another table, or -1 if it is not one of these.

        With `on_unknown="error"`, an unknown clip is refused. Otherwise `notices` gains a note that
        such clips are left out ("ignore") or scored as clips without events ("silent").
        """
        rows = match_clips(names, self.names, source, self.source)
        if unknown := sorted(compress(names, (rows < 0).tolist())):
            amount = f"{counted(len(unknown), 'clip')} that {self.source} lacks: {listed(unknown)}"
            if on_unknown == "error":
                raise InputError(
                    f"{source} has {amount}. The clips there are named like "
                    f"{quoted(self.names[0])}. Correct the names, or leave these clips out with "
                    f"{option('unknown_clips', 'ignore')}."
                )
            action = "Left out" if on_unknown == "ignore" else "Scored as silent"
            notices.append(f"{action}: {amount}.")
        return rows

    def require(self, is_present: Sequence[bool] | Array, noun: str, source: str) -> None:
        """Refuse unless `source` gives a value, such as a scene, for each of these clips."""
        if not all(is_present):
            pairs = zip(self.names, is_present, strict=True)
            missing = [name for name, present in pairs if not present]
            raise InputError(
                f"{source} has no {noun} for {counted(len(missing), 'clip')} of {self.source}: "
                f"{listed(missing)}. Every clip needs its {noun}."
            )

    def select(self, names: Sequence[str], source: str) -> Clips:
        """Look up the clips of another table, and return their rows under that table's names."""
        new_name: dict[str, str] = {}
        if self.names:
            rows = match_clips(names, self.names, source, self.source).tolist()
            new_name = {self.names[r]: name for name, r in zip(names, rows, strict=True) if r >= 0}
        columns: dict[str, Mapping[str, Any]] = {
            column: {new_name[clip]: value for clip, value in values.items() if clip in new_name}
            for column, values in self.columns.items()
        }
        if self.common_duration is not None:
            columns["duration"] = dict.fromkeys(names, self.common_duration)
        scenes = [(new_name[clip], scene) for clip, scene in self.scenes if clip in new_name]
        return Clips(source, names, scenes, columns)

    def column(self, name: str, source: str = "The table of clips") -> list[Any] | None:
        """Return one value for each clip, or None if there is no such column.

        An empty cell is refused, in a message that calls the table `source`.
        """
        if (values := self.columns.get(name)) is None:
            return None
        self.require([clip in values for clip in self.names], name, source)
        return [values[clip] for clip in self.names]

    @staticmethod
    def concat(parts: Sequence[Clips]) -> Clips:
        """Join tables. A clip may be in several of them, if they agree about it."""
        columns: dict[str, dict[str, Any]] = {}
        for part in parts:
            for column, values in part.columns.items():
                for clip, value in values.items():
                    if columns.setdefault(column, {}).setdefault(clip, value) != value:
                        raise InputError(
                            f"The clip {quoted(clip)} is given two {column}s. Give it one."
                        )
        names = sorted({name for part in parts for name in part.names})
        scenes = sorted({pair for part in parts for pair in part.scenes})
        return Clips(names=names, scenes=scenes, columns=columns)

    # TEMPORARY
    @property
    def clips(self) -> Sequence[str]:
        return self.names

    @property
    def groups(self) -> Any:
        return self.columns.get("group")

    def _replace(self, **changes: Any) -> Clips:
        import dataclasses

        return dataclasses.replace(self, **changes)

    @staticmethod
    def old(source, clips=(), scenes=(), durations=None, groups=None):
        columns = {"duration": durations, "group": groups}
        return Clips(source, clips, scenes, {k: v for k, v in columns.items() if v is not None})

    def spelled_as(self, clips, source):
        if self.common_duration is not None:
            return Clips.old(self.source, durations=dict.fromkeys(clips, self.common_duration))
        if not self.clips:
            return self
        rows = match_clips(clips, self.clips, source, self.source).tolist()
        new = {self.clips[row]: clip for clip, row in zip(clips, rows, strict=True) if row >= 0}
        return Clips(
            self.source,
            [new.get(clip, clip) for clip in self.clips],
            [(new.get(clip, clip), scene) for clip, scene in self.scenes],
            {k: {new.get(c, c): v for c, v in d.items()} for k, d in self.columns.items()},
        )

    def of_each(self, values, noun, clips, source):
        return Clips(source, clips, (), {noun: values}).column(noun, self.source)


NO_CLIPS = Clips()
