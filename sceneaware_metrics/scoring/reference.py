"""The reference, prepared once: which clips, classes and scenes are scored, and the true events."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from itertools import product

import numpy as np

from ..core.annotations import Annotations
from ..core.arrays import Array
from ..core.counts import Severity, Truth, severity_by_clip, severity_by_scene
from ..core.events import NO_EVENTS, Events
from ..core.hashes import annotations_digest, digest, events_digest
from ..core.names import Vocabulary, check_distinct, index_names, match_clips, normalize_name
from ..core.spans import merge_events
from ..errors import InputError, counted, listed, quoted
from .labels import Labels
from .rules import Rules
from .scenes import known_scenes, required, scenes_of


class Reference:
    """Names are sorted, so that nothing depends on the order of rows.

    `silent` are more clips without events, which a system brought.
    """

    def __init__(self, annotations: Annotations, rules: Rules, silent: Sequence[str] = ()) -> None:
        self.annotations, self._rules, self.source = annotations, rules, annotations.source
        if annotations.unnamed and len(rules.clips.clips) == 1:
            annotations = annotations.with_clip_name(rules.clips.clips[0])
        if not annotations.clips:
            raise InputError(f"{self.source} has no rows, so there is nothing to score.")
        check_distinct(annotations.clips, self.source)
        optional = rules.optional
        more = optional.labels if optional and not optional.unlabelled else ()
        self.labels = Labels(annotations, more, rules)
        self.classes, self.incidence = self.labels.classes, self.labels.incidence
        inherited = rules.incidence.notices if rules.incidence else []
        self.notices = [*dict.fromkeys([*annotations.notices, *inherited]), *self.labels.notices]

        self.clips = sorted([*annotations.clips, *self._listed_clips(annotations.clips), *silent])
        source = "the reference or the estimate" if silent else self.source
        table = rules.clips.spelled_as(self.clips, source)
        self.unscored_clips = sorted(set(table.durations or ()).difference(self.clips))
        """Those that have a duration but are not scored."""
        self.durations: Array | None = None
        if table.durations is not None:
            durations = table.of_each(table.durations, "duration", self.clips, source)
            self.durations = np.array(durations, np.int64)
        self.groups: list[str] | None = None
        if table.groups is not None:
            self.groups = table.of_each(table.groups, "group", self.clips, source)

        try:
            scene_of = scenes_of(self.clips, annotations.scenes, table, rules.scene_pattern, source)
        except InputError as error:
            if self.incidence:
                raise
            scene_of = []
            self.notices.append(f"There are no per-scene values. {error}")
        known = Vocabulary(self.incidence.scenes if self.incidence else sorted(set(scene_of)))
        if self.incidence:
            target = f"the incidence {quoted(self.incidence.name)}"
            scene_of = known_scenes(required(scene_of, source), known, self.source, target)
        self.notices += known.notices("scenes")
        self.scenes = sorted(set(scene_of))
        """Empty if the clips have none."""
        self.scene = np.zeros(len(self.clips), np.int64)
        """Each clip's index in `scenes`, or 0."""
        if scene_of:
            self.scene = index_names(scene_of, self.scenes)

        rows = index_names(annotations.clips, self.clips)
        events = annotations.events.renumber(
            rows, index_names(self.labels.of_reference, self.classes)
        )
        self.events, self.optional = self._joined(events), self._optional(optional)
        self._shots = NO_EVENTS
        if rules.preset.shots:
            self._drop_shots(rules.preset.shots)

    def with_silent(self, clips: Sequence[str]) -> Reference:
        return Reference(self.annotations, self._rules, clips)

    def truth(self, classes: int, detections: Events | None = None) -> Truth:
        """In a few-shot task, a clip without any of the `detections` misses its shots too."""
        events = self.events
        if detections is not None and len(self._shots):
            unanswered = ~np.isin(self._shots.clip, detections.clip)
            events = Events.concat([events, self._shots[unanswered]])
        return Truth(events, len(self.clips), classes, self.durations, self.optional)

    @cached_property
    def clip_class(self) -> Array | None:
        """Where each class has its own clips: the one in a clip's events, or else in its name."""
        if not self._rules.preset.own_clips:
            return None
        present = np.zeros((len(self.clips), len(self.classes)), bool)
        present[self.events.clip, self.events.label] = True
        for clip in np.flatnonzero(~present.any(1)):
            present[clip] = [
                normalize_name(label) in normalize_name(self.clips[clip]) for label in self.classes
            ]
        return np.where(present.sum(1) == 1, present @ np.arange(len(self.classes)), -1)

    def plausibility(self, classes: Sequence[str]) -> Array | None:
        """Scenes x classes, if there is an incidence."""
        return self.incidence.plausibility(self.scenes, classes) if self.incidence else None

    def severity(self, classes: Sequence[str]) -> Severity | None:
        if self._rules.per_clip:
            annotated = Events.concat([self.events, self.optional, self._shots])
            return severity_by_clip(annotated, len(self.clips))
        plausibility = self.plausibility(classes)
        return None if plausibility is None else severity_by_scene(plausibility, self.scene)

    @cached_property
    def fingerprint(self) -> str:
        return self._hash(True, True, True)

    @cached_property
    def content_hash(self) -> str:
        """Of the annotations alone, whatever the rules add to them or leave out."""
        return annotations_digest(self.annotations)

    def has_hash(self, stored: str) -> bool:
        """Version 1 of the thresholds stored a fingerprint, perhaps without the clips' facts."""
        variants = (self._hash(*facts) for facts in product((True, False), repeat=3))
        return stored == self.content_hash or stored in variants

    def _hash(self, scenes: bool, durations: bool, groups: bool) -> str:
        facts = [
            self.scenes if scenes else [],
            self.scene.tolist() if scenes else [0] * len(self.clips),
            self.durations.tolist() if durations and self.durations is not None else None,
            self.groups if groups else None,
        ]
        optional = [events_digest(self.optional)] if len(self.optional) else []
        return digest([self.clips, self.classes, *facts, events_digest(self.events), *optional])

    def _joined(self, events: Events) -> Events:
        return merge_events(events, self._rules.merge_gap, len(self.clips), len(self.classes))

    def _listed_clips(self, own: list[str]) -> list[str]:
        """The clips that only the clips table has, if those are to be scored."""
        table = self._rules.clips
        if self._rules.unknown_clips == "silent":
            added = sorted(set(table.spelled_as(own, self.source).clips).difference(own))
            if added:
                amount = counted(len(added), "clip")
                self.notices.append(f"Scored as silent: {amount} that only {table.source} lists.")
            return added
        if table.clips and not table.scenes and table.durations is None and table.groups is None:
            raise InputError(
                f"{table.source} gives no scenes, durations or groups. Its header needs filename "
                "and any of scene_label, duration and group."
            )
        return []

    def _optional(self, table: Annotations | None) -> Events:
        if table is None or not len(table.events):
            return NO_EVENTS
        if table.unnamed and len(self.clips) == 1:
            table = table.with_clip_name(self.clips[0])
        clips = match_clips(table.clips, self.clips, table.source, "the reference")
        if unknown := [table.clips[row] for row in (clips < 0).nonzero()[0]]:
            self.notices.append(
                f"Left out: the optional events of {counted(len(unknown), 'clip')} that the "
                f"reference lacks: {listed(unknown)}."
            )
        name_of = self.labels.match(dict.fromkeys(table.labels, table), [])[1]
        labels = index_names(map(name_of.get, table.labels), self.classes)
        return self._joined(table.events.renumber(clips, labels))

    def _drop_shots(self, shots: int) -> None:
        """What ends no later than each clip's last shot was given to the systems."""
        events = self.events[np.lexsort((self.events.offset, self.events.onset, self.events.clip))]
        counts = np.bincount(events.clip, minlength=len(self.clips))
        if few := [self.clips[clip] for clip in (counts < shots).nonzero()[0]]:
            raise InputError(f"{self.source}: {listed(few)} must have {shots} events as its shots.")
        given_until = events.offset[counts.cumsum() - counts + shots - 1]
        is_shot = events.offset <= given_until[events.clip]
        self.events, self._shots = events[~is_shot], events[is_shot]
        self.optional = self.optional[self.optional.offset > given_until[self.optional.clip]]


def with_optional(rules: Rules, more: Annotations) -> Rules:
    parts = [more] if rules.optional is None else [rules.optional, more]
    return replace(rules, optional=Annotations.concat("the optional events", parts))
