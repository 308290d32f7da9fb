"""The parts of a challenge, and how one submission is divided among them."""

from __future__ import annotations

import math
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from itertools import compress
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from ..core.annotations import DEFAULT_LABEL, Annotations
from ..core.arrays import Array
from ..core.clips import NO_CLIPS, Clips
from ..core.events import NO_EVENTS, Events
from ..core.names import Vocabulary, index_names, match_clips, path_parts
from ..core.regions import strip_window
from ..core.scores import Scores
from ..errors import InputError, SettingError, counted, in_command, listed, option
from ..readers import FilePath, Limits, ReadOptions, is_path, read_system
from ..results import COMBINED
from ..scoring.alignment import Output
from ..scoring.checks import MANY
from ..scoring.options import Topic
from ..scoring.postprocessing import System, parse_threshold_rule
from ..scoring.presets import Preset
from ..scoring.rules import OPTIONS, PER_CLIP, Rules, check_rules, resolve_options
from ..scoring.scorer import Scorer, make_estimate_read_options
from ..submissions import get_file


class Part:
    """One part as the rules state it. No file is read yet, since a participant lacks some.

    Attributes:
        rules: Its rules, without what files would add to them.
    """

    def __init__(self, given: Mapping[str, Any], place: str) -> None:
        self._place = place
        self.options = {key: value for key, value in given.items() if value is not None}
        self.name: str = self.options.pop("name", "")
        self.ref: Any = self.options.pop("ref", None)
        self.baseline: float | None = self.options.pop("baseline", None)
        with self._name_part_in_errors():
            if not isinstance(self.name, str) or self.name.strip() in ("", COMBINED):
                raise SettingError(f"The part needs a name, other than {COMBINED}.")
            if self.baseline is not None and not 1e-9 <= self.baseline < math.inf:
                raise SettingError("The baseline must be a number above 0.")
            if not isinstance(self.options.get("preset", ""), str | Preset):
                raise SettingError("A part takes one preset. Make a part for each.")
            public = self._get_public_options().items()
            (self.rules,) = resolve_options({k: v for k, v in public if not _is_file(v)})
            check_rules(self.rules)

    @property
    def files(self) -> list[FilePath]:
        """The reference and the other files that the part names."""
        lists = (value if isinstance(value, list) else [value] for value in self.options.values())
        others = [entry for entries in lists for entry in entries if _is_file(entry)]
        return [self.ref, *others] if is_path(self.ref) else others

    def prepare(self, options: Mapping[str, Any], is_ranking: bool) -> PreparedPart:
        """Read the reference and the other files. `options` are those given beside the rules."""
        for key, value in options.items():
            fixes_threshold = key == "threshold" and (
                self.rules.preset.threshold is not None or parse_threshold_rule(value)
            )
            if key in self.options or fixes_threshold or not OPTIONS[key].allowed_beside_rules:
                raise SettingError(
                    f"{option(key)} would change the rules of {self._place}. Leave it out, or set "
                    f"{key} there."
                )
        # A mistake in these is the caller's, so its message does not name the part.
        resolve_options({k: v for k, v in options.items() if OPTIONS[k].topic is Topic.UNCERTAINTY})
        with self._name_part_in_errors():
            if self.ref is None:
                raise SettingError("It has no ref, so it can check submissions but not score them.")
            (rules,) = resolve_options({**self.options, **options})
            part = PreparedPart(self.name, self.ref, rules, is_ranking)
            counts_silence = rules.ranks_by_segment_scores and rules.criterion.needs_times
            if counts_silence and part.reference.durations is None:
                raise SettingError(
                    f"Ranking by {rules.rank_by} needs the durations in clips, or a system could "
                    "add true negatives by padding."
                )
        return part

    def prepare_without_reference(self) -> PreparedPart:
        """Prepare the part from what is published, with a reference that has every name.

        If the clips and classes are not published, the real reference is used.
        """
        with self._name_part_in_errors():
            (rules,) = resolve_options(self._get_public_options())
            classes = [DEFAULT_LABEL] if rules.preset.shots else rules.classes
            if rules.clips.names and classes:
                rules = replace(rules, preset=replace(rules.preset, shots=0))
                return PreparedPart(self.name, _make_full_reference(rules.clips, [*classes]), rules)
            if self.ref is None or (is_path(self.ref) and not Path(self.ref).exists()):
                raise SettingError(
                    f"Without the reference, a check needs {option('classes')} and a table for "
                    f"{option('clips')}."
                )
        return self.prepare({}, is_ranking=False)

    def _get_public_options(self) -> dict[str, Any]:
        """Return the options without those that may be hidden, or that need what is hidden."""
        public = {
            key: value for key, value in self.options.items() if not OPTIONS[key].organiser_only
        }
        return public | ({"incidence": PER_CLIP} if "incidence" in public else {})

    @contextmanager
    def _name_part_in_errors(self) -> Iterator[None]:
        """Make error messages start with the part, and name keys instead of flags."""
        if not self._place:
            yield
            return
        token = in_command.set(False)
        try:
            yield
        except InputError as error:
            kind = SettingError if isinstance(error, SettingError) else InputError
            raise kind(f"{self._place}: {error}") from None
        finally:
            in_command.reset(token)


class PreparedPart:
    """A part that is ready to score. Its table of clips may list more clips than it scores."""

    def __init__(self, name: str, ref: Any, rules: Rules, is_ranking: bool = False) -> None:
        table, is_silent = rules.clips, rules.unknown_clips == "silent"
        self.listed_clips = list(table.names)
        self.takes_any_clip = (is_silent or bool(rules.regions)) and not table.names
        if not (is_silent or table.scenes or table.columns or table.common_duration):
            table = NO_CLIPS  # a list of names alone is fine here, but `Reference` refuses it
        self.rules = replace(rules, clips=table, preset=replace(rules.preset, name=name))
        self.scorer = Scorer(ref, [self.rules], is_ranking, part=name)
        self.reference = self.scorer.get_reference(self.rules)

    def match_clips(
        self, table: Annotations, has_scores: bool, known: Sequence[str] | None = None
    ) -> Array:
        """Find each of a table's clips among the scored clips, or among `known`; else -1.

        A window of frame scores matches its recording.
        """
        known = self.reference.files if known is None else known
        is_unnamed = table.unnamed or self.reference.annotations.unnamed
        if is_unnamed and len(table.clips) == len(known) == 1:
            return np.zeros(1, np.int64)
        rows = match_clips(table.clips, known, table.source, "the challenge")
        if has_scores and self.rules.criterion.averages_frames:
            recordings = [strip_window(clip) for clip in compress(table.clips, rows < 0)]
            names = list(dict.fromkeys(recordings))
            matched = match_clips(names, known, table.source, "the challenge")
            rows[rows < 0] = matched[index_names(recordings, names)]
        return rows

    def find_missing_clips(self, table: Annotations, has_scores: bool) -> list[str]:
        """List the part's clips that a table lacks. A whole recording covers its windows."""
        clips = self.listed_clips or self.reference.files
        covered = set(self.match_clips(table, has_scores, clips).tolist())
        missing = [clip for row, clip in enumerate(clips) if row not in covered]
        if not (has_scores and self.rules.criterion.averages_frames):
            return missing
        given = set(map(path_parts, table.clips))
        return [clip for clip in missing if path_parts(strip_window(clip)) not in given]


class Assignment(NamedTuple):
    """Which of a table's clips, or of its labels, go to which part."""

    by_part: list[Array]
    """For each part, a mask of those that it gets."""
    unknown: list[str]
    """Those that the challenge does not have."""


class Router:
    """Reads a submission once, and gives each part of the challenge its clips and classes."""

    def __init__(
        self, parts: Sequence[PreparedPart], unscored_classes: Sequence[str], limits: Limits
    ) -> None:
        self.parts, self.limits = parts, limits
        self.scorers = [part.scorer for part in parts]
        self.classes = Vocabulary(name for part in parts for name in part.rules.classes or ())
        self._unscored = Vocabulary(unscored_classes)
        # Whether a class is scored is decided part by part, after reading.
        self.all_rules = [replace(part.rules, classes=None) for part in parts]
        if len({(r.label_column, r.est_columns, r.est_where) for r in self.all_rules}) > 1:
            raise SettingError(
                "A submission is read once, so all parts need the same est_columns, est_where and "
                "label_column. Give them above the first part."
            )

    def make_read_options(self, system: System) -> ReadOptions:
        """Say how to read a submission. Its errors recommend no options, which the rules fix."""
        return make_estimate_read_options(system, self.all_rules)._replace(offers_options=False)

    def read(self, system: System, reading: ReadOptions) -> Output:
        """Check a submission's size, and read it."""
        if (file := get_file(system)) is not None:
            self.limits.check(file)
        return read_system(system.output, reading, any(rules.psds for rules in self.all_rules))

    def read_and_split(self, system: System) -> list[Output]:
        """Read a submission, and return each part's share."""
        return self.split(self.read(system, self.make_read_options(system)))

    def split(self, output: Output, refuse_unknown: bool = True) -> list[Output]:
        """Return each part's share. Refuse clips and labels that the challenge does not have."""
        has_scores = isinstance(output, Scores)
        shares: list[list[Any]] = [[] for _ in self.parts]
        for each in output if isinstance(output, list) else [output]:
            table = list_names(each)
            clips, labels = self.assign_clips(table, has_scores), self.assign_labels(table)
            if refuse_unknown:
                self._refuse_unknown(table, clips.unknown, labels.unknown)
            for share, *masks in zip(shares, clips.by_part, labels.by_part, strict=True):
                share.append(_select(each, *masks))
        return [share[0] if has_scores else share for share in shares]

    def assign_clips(self, table: Annotations, has_scores: bool) -> Assignment:
        """Assign a submission's clips to the parts of the challenge."""
        masks = [part.match_clips(table, has_scores) >= 0 for part in self.parts]
        unassigned = ~np.any(masks, axis=0)
        for part in self.parts:
            if unassigned.any() and part.listed_clips:
                unassigned &= part.match_clips(table, has_scores, part.listed_clips) < 0
        for mask, part in zip(masks, self.parts, strict=True):
            mask |= unassigned & part.takes_any_clip
        is_allowed = all(p.takes_any_clip or p.rules.unknown_clips == "ignore" for p in self.parts)
        is_blank = table.unnamed and not len(table.events)
        return Assignment(
            masks, [] if is_allowed or is_blank else [*compress(table.clips, unassigned)]
        )

    def assign_labels(self, table: Annotations) -> Assignment:
        """Assign a submission's labels to the parts of the challenge."""
        labels, source = table.labels, table.source
        masks = [
            np.array([part.reference.labels.is_known(label, source) for label in labels], bool)
            | table.unlabelled
            for part in self.parts
        ]
        unassigned = ~np.any(masks, axis=0)
        unassigned &= np.array([not self._unscored.find(label, source) for label in labels], bool)
        # A part that lists no classes counts these as false positives, as any scoring does.
        for mask, part in zip(masks, self.parts, strict=True):
            mask |= unassigned & (not part.rules.classes)
        return Assignment(masks, [*compress(labels, unassigned & ~np.any(masks, axis=0))])

    def _refuse_unknown(self, table: Annotations, clips: list[str], labels: list[str]) -> None:
        if clips and table.unnamed:
            raise InputError(f"{table.source} has no filename column. Add one.")
        if unknown := clips or labels:
            advice = "Correct them." if clips else self.classes.suggestion(unknown[0][:200])
            raise InputError(
                f"{table.locate(unknown[0])}: the output has "
                f"{counted(len(unknown), 'clip' if clips else 'label')} that the challenge lacks: "
                f"{listed(unknown)}. {advice}"
            )


def list_names(output: Annotations | Scores) -> Annotations:
    """Return a table as it is, and for frame scores a table of their names without events."""
    if isinstance(output, Annotations):
        return output
    return Annotations(output.source, output.clips, output.classes, NO_EVENTS)


def _select(output: Annotations | Scores, clips: Array, labels: Array) -> Annotations | Scores:
    """Keep the clips and labels in these masks. A table keeps only the labels that still occur."""
    if clips.all() and labels.all():
        return output
    if isinstance(output, Annotations):
        occurring = output.events.label[clips[output.events.clip]]
        labels = labels & (np.bincount(occurring, minlength=len(labels)) > 0)
    return output.select(clips.nonzero()[0].tolist(), labels.nonzero()[0].tolist())


def _is_file(value: Any) -> bool:
    return is_path(value) and not isinstance(value, str)


def _make_full_reference(table: Clips, classes: list[str]) -> Annotations:
    """Make a reference in which every class and every clip has an event as long as the clip."""
    clips, durations = list(table.names), table.durations or {}
    number = np.arange(max(len(clips), len(classes), MANY))  # enough to check units of time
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
