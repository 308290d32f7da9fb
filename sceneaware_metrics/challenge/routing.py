"""One output, read once and shared out among the parts of a challenge."""

from __future__ import annotations

from collections.abc import Sequence
from copy import copy
from dataclasses import replace
from typing import Any

import numpy as np

from ..core.annotations import Annotations
from ..core.arrays import Array
from ..core.clips import Clips
from ..core.names import Vocabulary, match_clips, path_parts
from ..core.scores import Scores
from ..errors import InputError, SettingError, counted, listed
from ..readers import FilePath, Limits, OperatingPoints, ScoreFiles, is_path
from ..readers.salvage import Piece
from ..scoring.scorer import Scorer, read_output
from ..scoring.system import System
from ..scoring.windows import recording_of

Found = list[Annotations] | Scores


def file_of(system: System) -> FilePath | None:
    """The file or folder of an output, as it was given."""
    output: Any = system.output
    if isinstance(output, ScoreFiles | OperatingPoints):
        output = output.path if isinstance(output, ScoreFiles) else output.tables
    return output if is_path(output) else None


class Claim:
    """Which clips and labels are a part's own. It may list more clips than it scores."""

    def __init__(self, scorer: Scorer, table: Clips) -> None:
        self.scorer, self.listed_clips = scorer, list(table.clips)
        (self.rules,) = scorer.settings.rules
        self.reference = scorer.reference(self.rules)
        self.takes_any_clip = self.rules.unknown_clips == "silent" and not table.clips

    def rows(self, piece: Piece, known: Sequence[str] | None = None) -> Array:
        """The index of each clip, or of a window's recording, among those scored or `known`."""
        found, known = piece.found, self.reference.clips if known is None else known
        if (found.unnamed or self.reference.annotations.unnamed) and len(found.clips) == len(
            known
        ) == 1:
            return np.zeros(1, np.int64)
        rows = match_clips(found.clips, known, found.source, "the challenge")
        if piece.has_scores and self.rules.criterion.averages_frames:
            (others,) = (rows < 0).nonzero()
            recordings = [recording_of(found.clips[row]) for row in others.tolist()]
            names = list(dict.fromkeys(recordings))
            matched = match_clips(names, known, found.source, "the challenge").tolist()
            row_of = dict(zip(names, matched, strict=True))
            rows[others] = [row_of[name] for name in recordings]
        return rows

    def missing(self, piece: Piece) -> list[str]:
        """The listed clips that it lacks. A whole recording stands for its windows."""
        clips = self.listed_clips or self.reference.clips
        covered = set(self.rows(piece, clips).tolist())
        missing = [clip for row, clip in enumerate(clips) if row not in covered]
        if not (piece.has_scores and self.rules.criterion.averages_frames):
            return missing
        given = set(map(path_parts, piece.found.clips))
        return [clip for clip in missing if path_parts(recording_of(clip)) not in given]

    def has_label(self, label: str, source: str) -> bool:
        labels = self.reference.labels
        return labels.unlabelled or bool(labels.vocabulary.find(labels.renamed(label), source))


class Panel:
    """All parts of a challenge, ready to score."""

    def __init__(
        self, claims: Sequence[Claim], unscored_classes: Sequence[str], limits: Limits
    ) -> None:
        self.claims, self._limits = claims, limits
        self.scorers = [claim.scorer for claim in claims]
        self._unscored = Vocabulary(unscored_classes)
        self._classes = Vocabulary(name for own in claims for name in own.rules.classes or ())
        readings = [scorer.settings.est_reading for scorer in self.scorers]
        if len({(tuple(own.label_columns), own.columns) for own in readings}) > 1:
            raise SettingError(
                "A submission is read once, so all parts need the same est_columns and "
                "label_column. Give them above the first part."
            )
        untimed = any(own.untimed for own in readings)
        self.reading = readings[0]._replace(chosen_classes=False, untimed=untimed)
        sure = [s.settings for s in self.scorers if s.settings.postprocess.threshold is not None]
        self._settings = next(iter(sure), self.scorers[0].settings)._replace(
            rules=[claim.rules for claim in claims], est_reading=self.reading
        )

    def check_files(self, system: System) -> None:
        if (path := file_of(system)) is not None:
            self._limits.check(path)

    def read(self, system: System) -> Found:
        return read_output(system, self._settings)

    def share(self, system: System) -> list[System]:
        """Each part's share. A clip or a label that belongs to none is refused."""
        self.check_files(system)
        return self.portions(system, self.read(system), refuse_strays=True)

    def portions(self, system: System, found: Found, refuse_strays: bool) -> list[System]:
        portions: list[list[Annotations | Scores]] = [[] for _ in self.claims]
        for output in found if isinstance(found, list) else [found]:
            owners = Owners(self, Piece.of(output))
            if refuse_strays:
                owners.refuse_strays()
            for own, clips, labels in zip(portions, owners.clips, owners.labels, strict=True):
                own.append(_portion(output, clips, labels))
        systems = [copy(system) for _ in portions]
        for shared, (first, *others) in zip(systems, portions, strict=True):
            shared.output = OperatingPoints([first, *others]) if others else first
        return systems

    def is_unscored(self, label: str, source: str) -> bool:
        return self._unscored.find(label, source) is not None

    def suggestion(self, label: str) -> str:
        return self._classes.suggestion(label[:200])


class Owners:
    """`clips` and `labels` say for each part which of a table's it gets. The strays get to none."""

    def __init__(self, panel: Panel, piece: Piece) -> None:
        self._panel, self._found = panel, piece.found
        found, claims = piece.found, panel.claims
        self.clips = [claim.rows(piece) >= 0 for claim in claims]
        unclaimed = ~np.any(self.clips, axis=0)
        for claim in claims:
            if unclaimed.any() and claim.listed_clips:
                unclaimed &= claim.rows(piece, claim.listed_clips) < 0
        for own, claim in zip(self.clips, claims, strict=True):
            own |= unclaimed & claim.takes_any_clip
        tolerant = all(c.takes_any_clip or c.rules.unknown_clips == "ignore" for c in claims)
        is_blank = found.unnamed and not (len(found.events) or piece.has_scores)
        self.stray_clips = unclaimed & (not (tolerant or is_blank))

        self.labels = [
            np.array([claim.has_label(label, found.source) for label in found.labels], bool)
            | found.unlabelled
            for claim in claims
        ]
        unclaimed = ~np.any(self.labels, axis=0)
        unclaimed &= np.array([not panel.is_unscored(n, found.source) for n in found.labels], bool)
        # A part that lists no classes takes these as any scoring does: as false positives.
        for own, claim in zip(self.labels, claims, strict=True):
            own |= unclaimed & (not claim.rules.classes)
        self.stray_labels = ~np.any(self.labels, axis=0) & unclaimed

    def refuse_strays(self) -> None:
        found = self._found
        if found.unnamed and self.stray_clips.any() and len(found.events):
            raise InputError(f"{found.source} has no filename column. Add one.")
        for noun, names, strays in (
            ("clip", found.clips, self.stray_clips),
            ("label", found.labels, self.stray_labels),
        ):
            if unknown := [names[index] for index in strays.nonzero()[0]]:
                advice = self._panel.suggestion(unknown[0]) if noun == "label" else "Correct them."
                raise InputError(
                    f"{found.locate(unknown[0])}: the output has {counted(len(unknown), noun)} "
                    f"that the challenge lacks: {listed(unknown)}. {advice}"
                )


def _portion(output: Annotations | Scores, clips: Array, labels: Array) -> Annotations | Scores:
    if clips.all() and labels.all():
        return output
    rows = clips.nonzero()[0].tolist()
    if isinstance(output, Scores):
        own = copy(output)
        own.clips = [output.clips[row] for row in rows]
        own.frames = [output.frames[row] for row in rows]
        own.classes = [output.classes[column] for column in labels.nonzero()[0]]
        blocks = (output.values[row] for row in rows)
        own.values = [block if labels.all() else block.compress(labels, 1) for block in blocks]
        return own
    events = output.events
    kept = clips[events.clip] & labels[events.label]
    used = np.bincount(events.label[kept], minlength=len(labels)) > 0
    names = [output.clips[row] for row in rows]
    return replace(
        output,
        clips=names,
        labels=[output.labels[index] for index in used.nonzero()[0]],
        events=events[kept].renumber(clips.cumsum() - 1, used.cumsum() - 1),
        scenes=[],
        confidence=None if output.confidence is None else output.confidence[kept],
    )
