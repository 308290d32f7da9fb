"""The reference as it is scored: its clips, classes and scenes, and the true events."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from itertools import product, repeat
from typing import Any

import numpy as np
import pandas as pd

from ..core.annotations import Annotations, digest, hash_annotations, hash_events
from ..core.arrays import Array
from ..core.clips import Clips, match_scenes
from ..core.counts import Severity, Truth, severity_by_clip, severity_by_scene
from ..core.events import MICROSECONDS, NO_EVENTS, Events
from ..core.names import Vocabulary, check_distinct, index_names, normalize_name
from ..core.regions import Regions
from ..core.spans import merge_events
from ..errors import InputError, SettingError, counted, listed, option, quoted
from .labels import Labels
from .rules import Rules


class Reference:
    """The annotations under the rules. Names are sorted, so the order of rows has no effect.

    Attributes:
        clips: The names of the scored clips.
        clip_table: The same clips, with all that is known about them.
        durations: Each clip's duration, if durations are given.
        groups: Each clip's group, if groups are given.
        scenes: The names of the scenes. Empty if the clips have none.
        scene: Each clip's index in `scenes`, or 0.
        classes: The names of the scored classes.
        events: The events that a system must find.
        optional: The events that a system does not have to find.
        original: This reference before `with_silent_clips` added any clips to it.
    """

    def __init__(self, annotations: Annotations, rules: Rules, silent: Sequence[str] = ()) -> None:
        self.annotations, self.source, self._rules = annotations, annotations.source, rules
        self._original: Reference | None = None
        if annotations.unnamed and len(rules.clips.names) == 1:
            annotations = annotations.with_clip_name(rules.clips.names[0])
        if not annotations.clips:
            raise InputError(f"{self.source} has no rows, so there is nothing to score.")
        check_distinct(annotations.clips, self.source)

        optional = rules.optional
        optional_labels = optional.labels if optional and not optional.unlabelled else ()
        self.labels = Labels(annotations, optional_labels, rules)
        self.classes, self.incidence = self.labels.classes, self.labels.incidence
        inherited = rules.incidence.notices if rules.incidence else []
        self.notices = [*dict.fromkeys([*annotations.notices, *inherited]), *self.labels.notices]

        self.clips = sorted([*annotations.clips, *self._find_silent(annotations.clips), *silent])
        source = "the reference or the estimate" if silent else "the reference"
        self.clip_table = rules.clips.select(self.clips, source)
        durations = self.clip_table.column("duration", rules.clips.source)
        self.durations = None if durations is None else np.array(durations, np.int64)
        self.groups: list[str] | None = self.clip_table.column("group", rules.clips.source)
        scenes = self._find_scenes(annotations)
        self.scenes = sorted(set(scenes))
        self.scene = index_names(scenes, self.scenes) if scenes else np.zeros(len(self.clips), int)

        self.events = self._merge(
            annotations.events.renumber(
                index_names(annotations.clips, self.clips),
                index_names(self.labels.reference_classes, self.classes),
            )
        )
        self.optional = self._match_optional(optional) if optional else NO_EVENTS
        self._shots = NO_EVENTS
        if rules.preset.shots:
            self._drop_shots(rules.preset.shots)

    @property
    def original(self) -> Reference:
        return self._original or self

    def with_silent_clips(self, clips: Sequence[str]) -> Reference:
        """Return the reference with more clips, which have no events."""
        extended = Reference(self.annotations, self._rules, clips)
        extended._original = self
        return extended

    @cached_property
    def regions(self) -> Regions | None:
        """Where the clips lie in their files, if the clips are regions."""
        return Regions(self.clip_table) if self._rules.regions else None

    @property
    def files(self) -> list[str]:
        """The names under which a system knows the recordings."""
        return self.regions.files if self.regions else self.clips

    @property
    def file_durations(self) -> Array | None:
        """The duration of each of `files`, if all are known."""
        if not self.regions:
            return self.durations
        known = self.clip_table.columns.get("file_duration", {})
        by_file = dict(zip(self.regions.file.tolist(), map(known.get, self.clips), strict=True))
        durations = [by_file[file] for file in range(len(self.files))]
        return None if None in durations else np.array(durations, np.int64)

    def locate(self, events: Events) -> tuple[list[str], Events]:
        """Return `files`, and the events with their file as clip and with times in that file."""
        return self.files, self.regions.locate(events) if self.regions else events

    def to_frame(self, events: Events, classes: Sequence[str]) -> pd.DataFrame:
        """Convert events to a DataFrame that has the files' names and the times in the files."""
        files, events = self.locate(events)
        return events.to_frame(files, classes)

    def list_column(self, name: str) -> list[str]:
        """List each clip's value in a column of the clips or the regions, or "" if it has none."""
        columns = {"filename": dict(zip(self.clips, self.clips, strict=True))}
        if self.scenes:
            scenes = (self.scenes[scene] for scene in self.scene)
            columns["scene"] = columns["scene_label"] = dict(zip(self.clips, scenes, strict=True))
        all_columns: dict[str, Mapping[str, Any]] = {**columns, **self.clip_table.columns}
        if (found := Vocabulary(all_columns).find(name, "the column")) is None:
            raise SettingError(
                f"There is no column {quoted(name)} to break the result down by, only "
                f"{listed(all_columns, 12)}. Give it in {option('clips')} or {option('regions')}, "
                "with one value for each clip."
            )
        values = map(all_columns[found].get, self.clips, repeat(""))
        # Times are the only values that are not text.
        return [v if isinstance(v, str) else f"{v / MICROSECONDS:.15g}" for v in values]

    def find_unscored_clips(self) -> list[str]:
        """List the clips that have a duration in the table of clips, but are not scored."""
        table = self._rules.clips
        return table.find_unmatched(self.clips, self.source) if table.durations else []

    def name_single_clip(self, table: Annotations) -> Annotations:
        """Pair a table with the reference's only clip, if either has no file name column."""
        if table.unnamed and not len(table.events):
            return replace(table, clips=[])  # its file's name says nothing about any clip
        is_unnamed = table.unnamed or self.annotations.unnamed
        if is_unnamed and len(table.clips) == len(self.clips) == 1:
            return table.with_clip_name(self.clips[0])
        return table

    def truth(self, classes: int, detections: Events | None = None) -> Truth:
        """Return the reference in the form that a criterion takes, for so many classes.

        In a few-shot task, a clip without any of the `detections` misses its shots too.
        """
        events = self.events
        if detections is not None and len(self._shots):
            is_unanswered = ~np.isin(self._shots.clip, detections.clip)
            events = Events.concat([events, self._shots[is_unanswered]])
        return Truth(events, len(self.clips), classes, self.durations, self.optional)

    @cached_property
    def clip_class(self) -> Array | None:
        """For presets with `own_clips`, each clip's class: from its events, or else its name."""
        if not self._rules.preset.own_clips:
            return None
        present = np.zeros((len(self.clips), len(self.classes)), bool)
        present[self.events.clip, self.events.label] = True
        for clip in np.flatnonzero(~present.any(1)):
            name = normalize_name(self.clips[clip])
            present[clip] = [normalize_name(label) in name for label in self.classes]
        return np.where(present.sum(1) == 1, present @ np.arange(len(self.classes)), -1)

    def plausibility(self, classes: Sequence[str]) -> Array | None:
        """Return the incidence as an array of scenes x classes, if there is one."""
        return self.incidence.plausibility(self.scenes, classes) if self.incidence else None

    def severity(self, classes: Sequence[str]) -> Severity | None:
        """Return the function that tells how severe a false positive is, if the rules say."""
        if self._rules.per_clip:
            annotated = Events.concat([self.events, self.optional, self._shots])
            return severity_by_clip(annotated, len(self.clips))
        plausibility = self.plausibility(classes)
        return None if plausibility is None else severity_by_scene(plausibility, self.scene)

    @cached_property
    def fingerprint(self) -> str:
        """The hash that signatures show."""
        return self._hash(scenes=True, durations=True, groups=True)

    @cached_property
    def content_hash(self) -> str:
        """The hash of the annotations alone, which does not depend on the rules."""
        return hash_annotations(self.annotations)

    def has_hash(self, stored: str) -> bool:
        """Tell whether a hash in a post-processing file is that of this reference.

        Version 1 of those files stored a fingerprint, with or without scenes, durations and groups.
        """
        fingerprints = (self._hash(*included) for included in product((True, False), repeat=3))
        return stored == self.content_hash or stored in fingerprints

    def _hash(self, scenes: bool, durations: bool, groups: bool) -> str:
        facts = [
            self.scenes if scenes else [],
            self.scene.tolist() if scenes else [0] * len(self.clips),
            self.durations.tolist() if durations and self.durations is not None else None,
            self.groups if groups else None,
        ]
        optional = [hash_events(self.optional)] if len(self.optional) else []
        return digest([self.clips, self.classes, *facts, hash_events(self.events), *optional])

    def _merge(self, events: Events) -> Events:
        return merge_events(events, self._rules.merge_gap, len(self.clips), len(self.classes))

    def _find_silent(self, annotated: list[str]) -> list[str]:
        """List the clips that only the table of clips has, if they are to be scored."""
        table = self._rules.clips
        if self._rules.unknown_clips == "silent":
            if silent := table.find_unmatched(annotated, self.source):
                amount = counted(len(silent), "clip")
                self.notices.append(f"Scored as silent: {amount} that only {table.source} lists.")
            return silent
        if table.names and not (table.scenes or table.columns):
            raise InputError(
                f"{table.source} gives no scenes, durations or groups. Its header needs filename "
                "and any of scene_label, duration and group."
            )
        return []

    def _find_scenes(self, annotations: Annotations) -> list[str]:
        """List each clip's scene. Without an incidence, faulty scenes only give a notice."""
        rules, incidence = self._rules, self.incidence
        tables: list[Annotations | Clips] = [annotations, rules.clips]
        sources = [table.source for table in tables if table.scenes]
        source = " or ".join(sources) or (rules.regions or annotations).source
        clips = Clips(source, self.clips, self.clip_table.scenes)
        try:
            scenes = clips.list_scenes(annotations.scenes, rules.scene_pattern, bool(incidence))
        except InputError as error:
            if incidence:
                raise
            self.notices.append(f"There are no per-scene values. {error}")
            return []
        known = Vocabulary(incidence.scenes if incidence else sorted(set(scenes)))
        if incidence:
            scenes = match_scenes(scenes, known, source, f"the incidence {quoted(incidence.name)}")
        self.notices += known.notices("scenes")
        return scenes

    def _match_optional(self, table: Annotations) -> Events:
        if not len(table.events):
            return NO_EVENTS
        table, left_out = self.name_single_clip(table), list[str]()
        clips = self.clip_table.match(table.clips, table.source, "ignore", left_out)
        self.notices += [notice.replace(":", ": the optional events of", 1) for notice in left_out]
        _, class_of = self.labels.match(dict.fromkeys(table.labels, table), [])
        labels = index_names(map(class_of.get, table.labels), self.classes)
        return self._merge(table.events.renumber(clips, labels))

    def _drop_shots(self, shots: int) -> None:
        """Take out what a few-shot task gives the systems: all up to each clip's last shot."""
        events = self.events[np.lexsort((self.events.offset, self.events.onset, self.events.clip))]
        counts = np.bincount(events.clip, minlength=len(self.clips))
        if few := [self.clips[clip] for clip in (counts < shots).nonzero()[0]]:
            raise InputError(f"{self.source}: {listed(few)} must have {shots} events as its shots.")
        given_until = events.offset[counts.cumsum() - counts + shots - 1]
        is_shot = events.offset <= given_until[events.clip]
        self.events, self._shots = events[~is_shot], events[is_shot]
        self.optional = self.optional[self.optional.offset > given_until[self.optional.clip]]
