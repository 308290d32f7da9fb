"""A part of a challenge: its keywords, and a scorer for its reference or for a stand-in."""

from __future__ import annotations

import math
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from ..core.annotations import DEFAULT_LABEL, Annotations
from ..core.clips import NO_CLIPS, Clips
from ..core.events import Events
from ..core.measures import AREAS
from ..errors import InputError, SettingError, in_command, option
from ..readers import FilePath, is_path
from ..results import COMBINED
from ..scoring import needs
from ..scoring.checks import MANY
from ..scoring.postprocessing import pick_of
from ..scoring.presets import Preset
from ..scoring.rules import PER_CLIP, Rules, Settings, resolve
from ..scoring.scorer import Scorer
from .rules_file import PART_KEYS, check_keys

POSTPROCESSING = ("threshold", "median_filter", "postprocess")
RESAMPLING = ("bootstrap", "seed", "jackknife")
RUN_KEYWORDS = {*POSTPROCESSING, *RESAMPLING, "gate", "curves", "diagnose", "force"}
"""Those that may be given beside the rules."""
_HIDDEN = ("optional", "scene_pattern", "ref_columns", "gate", *RESAMPLING)


class Part:
    """Nothing is read until a scorer is made, since a participant lacks some of the files."""

    def __init__(self, given: Mapping[str, Any], place: str) -> None:
        check_keys(given, PART_KEYS, place)
        self.place = place
        self.keywords = {key: value for key, value in given.items() if value is not None}
        self.name: str = self.keywords.pop("name", "")
        self.ref: Any = self.keywords.pop("ref", None)
        self.baseline: float | None = self.keywords.pop("baseline", None)
        with self._placed():
            if not isinstance(self.name, str) or self.name.strip() in ("", COMBINED):
                raise SettingError(f"It needs a name, other than {COMBINED}.")
            if self.baseline is not None and not 1e-9 <= self.baseline < math.inf:
                raise SettingError("The baseline must be a number above 0.")
            if not isinstance(self.keywords.get("preset", ""), str | Preset):
                raise SettingError("It takes one preset. Make a part for each.")
            plain = {key: value for key, value in self._public().items() if not _is_file(value)}
            (self.rules,) = resolve(plain).rules
            """Without what files would add."""
            needs.check_rules(self.rules)

    @property
    def files(self) -> list[FilePath]:
        lists = (own if isinstance(own, list) else [own] for own in self.keywords.values())
        others = [entry for entries in lists for entry in entries if _is_file(entry)]
        return [self.ref, *others] if is_path(self.ref) else others

    def scorer(self, run: Mapping[str, Any], has_rivals: bool) -> tuple[Scorer, Clips]:
        """With the published list of clips. `run` has the keywords beside the rules."""
        for key, value in run.items():
            self._check_beside(key, value)
        resolve({key: run[key] for key in run.keys() & {*RESAMPLING, "curves"}})
        with self._placed():
            if self.ref is None:
                raise SettingError("It has no ref, so it can check submissions but not score them.")
            settings = resolve({**self.keywords, **run})
            table = settings.rules[0].clips
            scorer = Scorer(self.ref, self._named(settings), has_rivals)
            (rules,) = scorer.settings.rules
            is_area = rules.rank_by.endswith(AREAS) and rules.criterion.needs_times
            if is_area and scorer.reference(rules).durations is None:
                raise SettingError(
                    f"Ranking by {rules.rank_by} needs the durations in clips, or a system could "
                    "add true negatives by padding."
                )
        return scorer, table

    def stand_in(self) -> tuple[Scorer, Clips]:
        """A scorer that needs only what is published. It refuses what the real one might."""
        with self._placed():
            settings = resolve(self._public())
        (rules,) = settings.rules
        table, classes = rules.clips, [DEFAULT_LABEL] if rules.preset.shots else rules.classes
        if not (table.clips and classes):
            if self.ref is None or (is_path(self.ref) and not Path(self.ref).exists()):
                with self._placed():
                    raise SettingError(
                        f"Without the reference, a check needs {option('classes')} and a table "
                        f"for {option('clips')}."
                    )
            return self.scorer({}, has_rivals=False)
        rules = replace(rules, preset=replace(rules.preset, shots=0))
        ref = _full_reference(table, list(classes))
        with self._placed():
            return Scorer(ref, self._named(settings._replace(rules=[rules]))), table

    def _public(self) -> dict[str, Any]:
        """The keywords without what may be hidden, or needs what is."""
        keywords = {key: value for key, value in self.keywords.items() if key not in _HIDDEN}
        return keywords | ({"incidence": PER_CLIP} if "incidence" in keywords else {})

    def _named(self, settings: Settings) -> Settings:
        (rules,) = settings.rules
        rules = replace(rules, preset=replace(rules.preset, name=self.name))
        return settings._replace(rules=[_without_bare_list(rules)])

    def _check_beside(self, key: str, value: Any) -> None:
        fixed = {*self.keywords}
        if self.rules.preset.threshold is not None or pick_of(value if key == "threshold" else 0):
            fixed.add("threshold")
        if key not in RUN_KEYWORDS or key in fixed:
            raise SettingError(
                f"{option(key)} would change the rules of {self.place}. Leave it out, or set "
                f"{key} there."
            )

    @contextmanager
    def _placed(self) -> Iterator[None]:
        """Messages name the part, and keys in place of flags."""
        if not self.place:
            yield
            return
        token = in_command.set(False)
        try:
            yield
        except InputError as error:
            kind = SettingError if isinstance(error, SettingError) else InputError
            raise kind(f"{self.place}: {error}") from None
        finally:
            in_command.reset(token)


def _is_file(value: Any) -> bool:
    return is_path(value) and not isinstance(value, str)


def _without_bare_list(rules: Rules) -> Rules:
    """A list of names says nothing about the clips, which `Reference` would take for a slip."""
    table = rules.clips
    has_facts = table.scenes or table.durations or table.groups or table.common_duration
    return rules if has_facts or rules.unknown_clips == "silent" else replace(rules, clips=NO_CLIPS)


def _full_reference(table: Clips, classes: list[str]) -> Annotations:
    """Every class and every clip has an event, which lasts as long as the clip."""
    clips, durations = list(table.clips), table.durations or {}
    number = np.arange(max(len(clips), len(classes), MANY))  # enough to judge units of time
    clip, label = number % len(clips), number % len(classes)
    ends = np.array([durations.get(name, 0) for name in clips], np.int64)
    return Annotations(
        "the list of clips",
        clips,
        classes,
        Events(clip, label, np.zeros_like(clip), ends[clip]),
        [] if table.scenes else [(name, "all") for name in clips],
        unlabelled=classes == [DEFAULT_LABEL],
    )
