"""Reduces frame scores part by part, so that they need never be in memory together."""

from __future__ import annotations

from collections.abc import Sequence
from copy import copy
from dataclasses import replace
from itertools import chain, compress

import numpy as np

from ..core.annotations import Annotations
from ..core.arrays import Array
from ..core.clips import Clips
from ..core.counts import Truth
from ..core.events import NO_EVENTS, Events
from ..core.frames import Frames
from ..core.measures import AREAS
from ..core.names import Vocabulary, match_clips
from ..core.scores import Scores
from ..core.timebase import HOUR
from ..core.tracks import Tracks
from ..criteria.candidates import Candidates, detection_changes
from ..criteria.intersection import PSDS, IntersectionMatcher
from ..criteria.sweeps import Sweeps
from ..errors import InputError, listed
from ..readers import FilePath, read_score_parts, read_scores
from ..scoring.alignment import align
from ..scoring.detection import Detector, class_keys
from ..scoring.reference import Reference
from ..scoring.rules import Rules, Settings
from ..scoring.system import System
from .reduced import (
    Band,
    Reduced,
    ReducedScores,
    Remainder,
    Summary,
    collapsed,
    grown,
    lowered,
    renumbered,
    united,
)
from .repeats import checksum, precision_of, rows_once

VALUES_PER_PART = 2**24  # a sweep has a fixed cost per class, which smaller parts would not repay
FIRST_PART = 5
# A clip that comes twice may differ a little, and only one copy counts in the end.
SAFETY_FACTOR, SAFETY_COUNT = 1.02, 2


def is_reducible(rules: Rules) -> bool:
    """Whether a clip's share of the result is known before all other clips are."""
    needs_all = rules.threshold_rule or rules.curves or rules.try_filters or rules.merge_gap
    if needs_all or rules.criterion.averages_frames or rules.preset.shots:
        return False
    if rules.optional and (rules.optional.unnamed or rules.optional.unlabelled):
        return False  # they belong to the whole reference's only clip or class
    # PSDS drops changes only with the total duration known, and resamples change that.
    return not rules.psds or (
        bool(rules.clips.durations) and not (rules.bootstrap or rules.jackknife)
    )


def ambiguous_optional(rules: Rules, clips: list[str]) -> list[str]:
    """The names of optional events that would fit another clip, in a part without their own."""
    if not rules.optional:
        return []
    names, source = rules.optional.clips, rules.optional.source
    own = {*match_clips(names, clips, source, "the reference").tolist()}
    others = [clip for row, clip in enumerate(clips) if row not in own]
    try:
        return [*compress(names, match_clips(names, others, source, "the reference") >= 0)]
    except InputError:  # a name fits several of them
        return names


class Reducer:
    """Holds what remains of the scores that were added, under all presets of the settings."""

    def __init__(self, settings: Settings, system: System) -> None:
        self._settings, self._system = settings, system.over(settings.postprocess, settings.gate)
        self.parts: list[Reduced] = []

    def add(self, scores: Scores, reference: Annotations, clips: Clips) -> None:
        """`reference` may have more clips. If this raises, nothing has changed."""
        if Vocabulary(scores.classes).notices("classes"):
            raise InputError("Classes that differ only in case cannot be scored part by part.")
        check_alike([scores, *(part.template for part in self.parts[:1])])
        rows = match_clips(scores.clips, reference.clips, scores.source, "the reference")
        own = reference.select(rows[rows >= 0].tolist())
        if self._settings.rules[0].unknown_clips == "silent":
            own = replace(own, clips=[*own.clips, *compress(scores.clips, rows < 0)])
        remainders = {
            rules.preset.name: self._remainder(scores, own, rules, clips)
            for rules in self._settings.rules
        }
        template = copy(scores)
        precision = np.result_type(*{block.dtype for block in scores.values})
        template.clips, template.frames = [], []
        template.values = [np.empty((0, len(scores.classes)), precision)]
        summaries = [*map(_summary, scores.values, scores.frames)]
        parts = [*self.parts, Reduced(scores.clips, summaries, template, remainders)]
        # Uniting sorts all that is kept, so it waits until a third of the clips is new.
        sizes = [len(part.clips) for part in parts]
        self.parts = [self._united(parts)] if 3 * sizes[0] <= 2 * sum(sizes) else parts

    def whole(self) -> Reduced:
        """All parts as one, with each clip once."""
        self.parts = [self._united(self.parts)]
        return self.parts[0]

    @property
    def part_size(self) -> int:
        """The values worth adding at once. PSDS needs many clips before it can drop a level."""
        is_first = not self.parts and any(rules.psds for rules in self._settings.rules)
        return VALUES_PER_PART * (FIRST_PART if is_first else 1)

    def _united(self, parts: list[Reduced]) -> Reduced:
        check_alike([part.template for part in parts])
        clips = [clip for part in parts for clip in part.clips]
        summaries = [summary for part in parts for summary in part.summaries]
        kept = rows_once(
            clips,
            [summary.frames for summary in summaries],
            [summary.moments for summary in summaries],
            [summary.checksum for summary in summaries].__getitem__,
            precision_of(parts[0].template),
        )
        new_row = np.full(len(clips), -1)
        new_row[kept] = np.arange(len(kept))
        new_rows = np.split(new_row, np.cumsum([len(part.clips) for part in parts[:-1]]))
        remainders = {
            rules.preset.name: united(
                [part.remainders[rules.preset.name] for part in parts], new_rows, _allowed(rules)
            )
            for rules in self._settings.rules
        }
        template = min((part.template for part in parts), key=lambda scores: scores.classes)
        return Reduced(
            [clips[row] for row in kept], [summaries[row] for row in kept], template, remainders
        )

    def _remainder(
        self, scores: Scores, annotations: Annotations, rules: Rules, clips: Clips
    ) -> Remainder:
        if not annotations.clips:
            return Remainder([], NO_EVENTS, {}, (np.inf, -np.inf))
        # Unknown clips and labels are judged in the end, against the whole reference.
        allowed = _allowed(rules)
        rules = replace(rules, clips=clips, unknown_clips="ignore", force=True)
        aligned = align(Reference(annotations, rules), rules, scores)
        assert aligned.scores is not None
        detector = Detector(aligned, self._system.over(rules.preset_threshold), rules)
        (detections,) = detector.detections(detector.given_thresholds())
        truth, classes = aligned.reference.truth(len(aligned.classes)), class_keys(aligned)
        known = self.parts[0].remainders[rules.preset.name].bands if self.parts else {}
        bands = [known.get(name, []) for name in classes]
        sweeps: Sweeps = iter(())
        if rules.psds and isinstance(detector.output, Tracks):
            sweeps = _psd_sweeps(rules.psds, truth, detector.output, bands, allowed)
        elif AREAS[0] in rules.criterion.gives:
            sweeps = detector.sweeps(truth)
        rows, labels = np.array(aligned.scores.rows), np.arange(len(classes))
        kept = {
            classes[label]: collapsed(renumbered(own, rows, labels), ()) for label, own in sweeps
        }
        return Remainder(
            classes,
            detections.renumber(rows, labels),
            kept,
            detector.extremes,
            dict(zip(classes, bands, strict=True)),
        )


def read_reduced(
    settings: Settings, system: System, reference: Reference, path: FilePath
) -> Scores:
    """The scores of a folder. If they are more than one part, only what remains of them."""
    spelled_alike = reference.labels.vocabulary.notices("classes")
    is_ambiguous = spelled_alike or ambiguous_optional(settings.rules[0], reference.clips)
    if is_ambiguous or not all(map(is_reducible, settings.rules)):
        return read_scores(path)
    parts, reducer = read_score_parts(path, VALUES_PER_PART), Reducer(settings, system)
    first, second = next(parts), next(parts, None)
    if second is None:
        return first
    parts, clips = chain(iter([first, second]), parts), 0
    del first, second
    for part in parts:
        try:
            reducer.add(part, reference.annotations, settings.rules[0].clips)
        except InputError:  # what is wrong with a part may be right for the whole
            return read_scores(path)
        clips += len(part.clips)
    whole = reducer.whole()
    if len(whole.clips) < clips:
        raise InputError(f"{path} has the scores of some clips twice. Keep one table for each.")
    return ReducedScores(whole)


def _allowed(rules: Rules) -> float:
    """The false positives from which an operating point is certain not to count."""
    if rules.psds is None:
        return np.inf
    return rules.psds.max_efpr * total_duration(rules.clips) / HOUR * SAFETY_FACTOR + SAFETY_COUNT


def total_duration(clips: Clips) -> int:
    return sum((clips.durations or {}).values())


def check_alike(parts: Sequence[Scores]) -> None:
    if len(kinds := sorted({f"{precision_of(part)} scores" for part in parts})) > 1:
        raise InputError(f"The batches mix {' and '.join(kinds)}. Give the same kind in each.")
    for part in parts:
        if differing := sorted({*part.classes} ^ {*parts[0].classes}):
            raise InputError(
                f"Only some batches have scores for {listed(differing)}. Give the same classes in "
                "each."
            )


def _psd_sweeps(
    criterion: PSDS, truth: Truth, tracks: Tracks, bands: list[list[Band]], allowed: float
) -> Sweeps:
    """Of every class, since its reference events may be yet to come. `bands` grow on the way."""
    judge, grid = IntersectionMatcher(criterion, truth, int(tracks.grid.ends.max())), tracks.grid
    cttc = criterion.cttc if criterion.alpha_ct else None
    tolerated = Events.concat([truth.events, truth.optional])
    for label, track in tracks.each("Sweeping thresholds"):
        if not bands[label]:
            # In a clip without the class every detection is false, and those are quickly counted.
            lacks = (
                np.bincount(tolerated.clip[tolerated.label == label], minlength=truth.clips) == 0
            )
            bands[label] = grown([], detection_changes(track, grid, lacks[grid.clip]), allowed)
        found = Candidates.of_track(lowered(track, bands[label]), grid, label)
        yield from judge.sweeps(found, np.array([label]), cttc)


def _summary(block: Array, frames: Frames) -> Summary:
    """The moments are each class's mean, and its mean weighted towards the end, sorted."""
    weights = np.array([np.ones(len(block)), np.linspace(0, 2, len(block))], np.float32)
    with np.errstate(invalid="ignore", over="ignore"):
        moments = np.sort(weights @ block.astype(np.float32, copy=False)) / max(len(block), 1)
    return Summary(frames, checksum(block), moments)
