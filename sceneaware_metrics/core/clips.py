"""Lists of clips, with what is known about each: its scene, duration, group and other columns."""

from __future__ import annotations

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import accumulate, compress
from typing import Any

import numpy as np

from ..errors import InputError, SettingError, counted, listed, option, quoted
from .arrays import Array
from .names import Vocabulary, match_clips, normalize_name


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
        self,
        names: Sequence[str],
        source: str,
        on_unknown: str,
        notices: list[str],
        locate: Callable[[str], str] | None = None,
    ) -> Array:
        """Find the index of each clip of another table, or -1 if it is not one of these clips.

        Args:
            names: The clips of the other table.
            source: What messages call that table.
            on_unknown: "error" refuses unknown clips. "ignore" and "silent" add to `notices` that
                they are left out, or that they are scored as clips without events.
            notices: The list that gains the notice.
            locate: Finds the line of a table of events where a clip first appears.
        """
        rows = match_clips(names, self.names, source, self.source)
        if len(rows) and rows.max() < 0:
            rows = self._match_without_ending(names, source, notices)
        if not (unknown := list(compress(names, (rows < 0).tolist()))):
            return rows
        amount = f"{counted(len(unknown), 'clip')} that {self.source} lacks"
        if on_unknown == "error":
            silent = f"; or, if they have no events, use {option('unknown_clips', 'silent')}"
            raise InputError(
                f"{locate(unknown[0]) if locate else source}: the estimate has {amount}: "
                f"{listed(unknown)}. The reference's are named like {quoted(self.names[0])}. "
                f"Correct the names; or leave these out with {option('unknown_clips', 'ignore')}"
                f"{silent if locate else ''}."
            )
        action = "Left out" if on_unknown == "ignore" else "Scored as silent"
        notices.append(f"{action}: {amount}: {listed(sorted(unknown))}.")
        return rows

    def _match_without_ending(self, names: Sequence[str], source: str, notices: list[str]) -> Array:
        """Match again without an ending that all names of one side share, such as `_scores`."""
        for side in range(2):
            sides = [names, self.names]
            for ending in _find_common_endings(sides[side]):
                sides[side] = [name.removesuffix(ending) for name in (names, self.names)[side]]
                if (rows := match_clips(sides[0], sides[1], source, self.source)).max() >= 0:
                    owner = (source, self.source)[side]
                    notices.append(f"The clips of {owner} are matched without {quoted(ending)}.")
                    return rows
        return np.full(len(names), -1)

    def find_unmatched(self, names: Sequence[str], source: str) -> list[str]:
        """List the clips of this table that are not among the clips of another."""
        if not self.names:
            return []
        matched = set(match_clips(names, self.names, source, self.source).tolist())
        return sorted(name for row, name in enumerate(self.names) if row not in matched)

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
        if names == self.names and self.common_duration is None:
            return Clips(source, names, self.scenes, self.columns)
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
        if None in (found := [*map(values.get, self.names)]):
            self.require([value is not None for value in found], name, source)
        return found

    def find_scenes(
        self, pairs: Sequence[tuple[str, str]] = (), pattern: str | None = None
    ) -> dict[str, str]:
        """Return the scene of each clip that has one, and refuse a clip that has two.

        A scene comes from this table, from further `pairs` of clip and scene, or from the `pattern`
        in the clip's name.
        """
        pairs = [*pairs, *self.scenes]
        for clip in self.names if pattern else ():
            path = clip.replace("\\", "/")
            matches = (re.search(str(pattern), text) for text in (path.rpartition("/")[2], path))
            if (match := next(filter(None, matches), None)) and match[1]:
                pairs.append((clip, match[1]))
        found: dict[str, str] = {}
        for clip, scene in pairs:
            if (other := found.setdefault(clip, scene)) != scene:
                if normalize_name(other) != normalize_name(scene):
                    raise InputError(
                        f"{self.source}: the clip {quoted(clip)} has two scenes, "
                        f"{listed(sorted([other, scene]))}. Give each clip one."
                    )
                found[clip] = min(other, scene)
        return found

    def list_scenes(
        self,
        pairs: Sequence[tuple[str, str]] = (),
        pattern: str | None = None,
        required: bool = True,
    ) -> list[str]:
        """Return one scene per clip, as `find_scenes` finds them, and refuse a clip without one.

        Unless scenes are `required`, the list is empty if no clip has a scene.
        """
        found = self.find_scenes(pairs, pattern)
        if not (found or pattern or required):
            return []
        if missing := [clip for clip in self.names if clip not in found]:
            problem = f"there is no scene for {counted(len(missing), 'clip')}: {listed(missing)}"
            raise InputError(
                f"{self.source}: {problem if found or pattern else 'the clips have no scenes'}. "
                f"{explain_how_to_give_scenes()}"
            )
        return [found[clip] for clip in self.names]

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


def _find_common_endings(names: Sequence[str]) -> list[str]:
    """List the endings of up to three whole words that all names share, the shortest first."""
    words = re.findall(r"[_. -][A-Za-z]{2,}", "".join(names[:1])[-100:])[::-1]
    endings = list(accumulate(words[:3], lambda ending, word: word + ending))
    return [ending for ending in endings if all(name.endswith(ending) for name in names)]


NO_CLIPS = Clips()


def check_scene_pattern(pattern: str | None) -> str | None:
    """Refuse a pattern that is not a regular expression with exactly one group."""
    try:
        groups = 1 if pattern is None else re.compile(pattern).groups
    except re.error as error:
        raise SettingError(f"The scene pattern is not a regular expression: {error}.") from None
    if groups != 1:
        raise SettingError(
            "The scene pattern needs one group in brackets around the scene, as in '^([a-z]+)'."
        )
    return pattern


def explain_how_to_give_scenes() -> str:
    return (
        f"Give scenes in a scene_label column, in a table for {option('clips')}, or with a "
        f"{option('scene_pattern')} that matches the file names."
    )


def match_scenes(scenes: list[str], known: Vocabulary, source: str, target: str) -> list[str]:
    """Spell the scenes of `source` as `target` does, and refuse any that `target` lacks."""
    spelled = {scene: known.find(scene, source) for scene in sorted(set(scenes))}
    if unknown := [scene for scene, found in spelled.items() if found is None]:
        raise InputError(
            f"{source} has {counted(len(unknown), 'scene')} that {target} lacks: "
            f"{listed(unknown)}. {known.suggestion(unknown[0])}"
        )
    return [spelled[scene] or scene for scene in scenes]
