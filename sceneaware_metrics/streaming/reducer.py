"""Reduce frame scores part by part, so that they never have to be in memory all at once."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import suppress
from copy import copy
from dataclasses import replace
from functools import partial
from itertools import chain, compress, starmap

import numpy as np

from ..core.annotations import Annotations
from ..core.arrays import Array, invert_selection
from ..core.clips import Clips
from ..core.counts import Truth
from ..core.events import HOUR, NO_EVENTS, Events
from ..core.measures import AREAS
from ..core.names import Vocabulary, index_names, match_clips
from ..core.scores import Scores
from ..core.tracks import Confidences, Tracks
from ..criteria.candidates import Candidates, count_detection_changes
from ..criteria.intersection import PSDS, IntersectionMatcher
from ..criteria.sweeps import SWEEPING, Sweeps
from ..errors import InputError
from ..readers import FilePath, read_score_parts, read_scores
from ..scoring.alignment import Output, align
from ..scoring.detection import Detector
from ..scoring.postprocessing import System
from ..scoring.reference import Reference
from ..scoring.rules import Rules
from ..scoring.scorer import Scorer, apply_defaults, read_output
from .batches import checksum, find_distinct_rows
from .reduced import (
    Band,
    ClipSummary,
    ReducedScores,
    Reduction,
    compact_sweep,
    grow_bands,
    list_class_keys,
    lower_levels,
    renumber_sweep,
)

VALUES_PER_PART = 2**24  # a sweep has a fixed cost per class, which smaller parts would not repay
FIRST_PART_FACTOR = 5
MAX_VALUES_FOR_EVENT_SWEEPS = 2**24
# A clip that comes twice may differ a little, and only one copy counts in the end.
SAFETY_FACTOR, SAFETY_COUNT = 1.02, 2


class Reducer:
    """Holds the reductions of the scores that were added, under each preset."""

    def __init__(self, all_rules: Sequence[Rules], system: System) -> None:
        self._all_rules, self._system = all_rules, system
        self.parts: list[ReducedScores] = []

    @property
    def part_size(self) -> int:
        """The number of values worth adding at once. PSDS needs many clips to find a band."""
        is_first = not self.parts and any(rules.psds for rules in self._all_rules)
        return VALUES_PER_PART * (FIRST_PART_FACTOR if is_first else 1)

    def add(self, scores: Scores, reference: Annotations, clips: Clips) -> None:
        """Reduce scores against a reference that has their clips. An error changes nothing."""
        if Vocabulary(scores.classes).notices("classes"):
            raise InputError("Classes that differ only in case cannot be scored part by part.")
        Scores.concat([scores.select([0]), *(part.select([0]) for part in self.parts[:1])])
        rows = match_clips(scores.clips, reference.clips, scores.source, "the reference")
        reference = reference.select(rows[rows >= 0].tolist())
        if self._all_rules[0].unknown_clips == "silent":
            silent = compress(scores.clips, rows < 0)
            reference = replace(reference, clips=[*reference.clips, *silent])
        reductions = {
            rules.preset.name: self._reduce(scores, reference, rules, clips)
            for rules in self._all_rules
        }
        parts = [*self.parts, ReducedScores(scores, map(_summarize, scores.values), reductions)]
        # Joining sorts all that is kept, so it waits until a third of the clips is new.
        sizes = [len(part.clips) for part in parts]
        self.parts = [self._concat(parts)] if 3 * sizes[0] <= 2 * sum(sizes) else parts

    def join(self) -> ReducedScores:
        """Join all parts into one, in which each clip occurs once."""
        self.parts = [self._concat(self.parts)]
        return self.parts[0]

    def _is_small(self, scores: Scores) -> bool:
        """Tell whether these and all earlier scores are few enough to keep sweeps."""
        blocks = (block for part in (*self.parts, scores) for block in part.values)
        return sum(block.size for block in blocks) <= MAX_VALUES_FOR_EVENT_SWEEPS

    def _concat(self, parts: list[ReducedScores]) -> ReducedScores:
        # All values are zero, so the order of the columns does not matter, and none is copied.
        classes = Scores.concat([part.select([0]) for part in parts]).classes
        scores = Scores.concat([_with_classes(part, classes) for part in parts])
        summaries = [summary for part in parts for summary in part.summaries.values()]
        moments = [summary.moments for summary in summaries]
        kept = find_distinct_rows(scores, moments, lambda row: summaries[row].checksum)
        borders = np.cumsum([len(part.clips) for part in parts[:-1]])
        clip_indices = np.split(invert_selection(kept, len(scores.clips)), borders)
        reductions = {
            rules.preset.name: Reduction.concat(
                [part.reductions[rules.preset.name] for part in parts],
                clip_indices,
                _compute_false_positive_limit(rules),
            )
            for rules in self._all_rules
        }
        return ReducedScores(scores.select(kept), [summaries[row] for row in kept], reductions)

    def _reduce(
        self, scores: Scores, annotations: Annotations, rules: Rules, clips: Clips
    ) -> Reduction:
        if not annotations.clips:
            return Reduction([], NO_EVENTS, {}, (np.inf, -np.inf))
        limit = _compute_false_positive_limit(rules)
        # Unknown clips and labels are checked in the end, against the whole reference.
        rules = replace(rules, clips=clips, unknown_clips="ignore", force=True)
        aligned = align(Reference(annotations, rules), rules, scores)
        assert aligned.scores is not None
        detector = Detector(aligned, apply_defaults(self._system, rules), rules)
        (detections,) = detector.detect(detector.choose_thresholds())
        classes = list_class_keys(aligned)
        known = self.parts[0].reductions[rules.preset.name].bands if self.parts else {}
        bands = [known.get(name, []) for name in classes]
        indices = index_names(aligned.scores.clips, scores.clips), np.arange(len(classes))
        sweeps: Sweeps | None = None
        if rules.psds and isinstance(detector.output, Tracks):
            sweeps = _sweep_with_bands(rules.psds, detector.truth, detector.output, bands, limit)
        elif rules.psds and isinstance(detector.output, Confidences):
            sweeps = _sweep_boxes_for_psds(rules.psds, detector.truth, detector.output)
        elif "auroc" in rules.criterion.extra_measures or rules.rank_by.endswith(AREAS):
            sweeps = detector.sweeps()
        elif self._is_small(scores):
            # Sweeps of events are almost as large as the scores. Unless the ranking needs them,
            # they are kept only for small input, and only where they are possible.
            with suppress(InputError):
                sweeps = iter([*detector.sweeps()])
        kept = None
        if sweeps is not None:
            kept = {
                classes[label]: compact_sweep(renumber_sweep(sweep, *indices), ())
                for label, sweep in sweeps
            }
        detections, class_bands = detections.renumber(*indices), zip(classes, bands, strict=True)
        return Reduction(classes, detections, kept, detector.extremes, dict(class_bands))


def is_reducible(rules: Rules) -> bool:
    """Tell whether a clip's contribution to the result is known before the other clips are."""
    needs_all = rules.threshold_rule or rules.curves or rules.try_filters or rules.merge_gap
    if needs_all or rules.criterion.averages_frames or rules.preset.shots or rules.regions:
        return False
    if rules.optional and (rules.optional.unnamed or rules.optional.unlabelled):
        return False  # they belong to the whole reference's only clip or class
    # PSDS can drop changes only if the total duration is known, and leaving out clips changes it.
    has_intervals = rules.bootstrap or rules.jackknife
    return not rules.psds or (bool(rules.clips.durations) and not has_intervals)


def find_ambiguous_optional(rules: Rules, clips: list[str]) -> list[str]:
    """List the clips of optional events that would match another clip in a part without them."""
    if not rules.optional:
        return []
    names, source = rules.optional.clips, rules.optional.source
    matched = {*match_clips(names, clips, source, "the reference").tolist()}
    others = [clip for row, clip in enumerate(clips) if row not in matched]
    try:
        return [*compress(names, match_clips(names, others, source, "the reference") >= 0)]
    except InputError:  # a name matches several of them
        return names


def sum_durations(clips: Clips) -> int:
    return sum((clips.durations or {}).values())


def read_in_parts(scorer: Scorer, system: System) -> list[Output]:
    """Read a system's output for one scorer. A large folder of scores is reduced as it is read."""
    return [read_output(system, scorer.all_rules, partial(_read_folder, scorer, system))]


def _read_folder(scorer: Scorer, system: System, path: FilePath) -> Scores:
    rules = scorer.all_rules[0]
    reference = scorer.get_reference(rules)
    has_similar_classes = reference.labels.vocabulary.notices("classes")
    is_ambiguous = has_similar_classes or find_ambiguous_optional(rules, reference.clips)
    if is_ambiguous or not all(map(is_reducible, scorer.all_rules)):
        return read_scores(path)
    parts, reducer = read_score_parts(path, VALUES_PER_PART), Reducer(scorer.all_rules, system)
    first, second = next(parts), next(parts, None)
    if second is None:
        return first
    parts, clips = chain(iter([first, second]), parts), 0
    del first, second
    for part in parts:
        try:
            reducer.add(part, reference.annotations, rules.clips)
        except InputError:  # what is wrong for a part may be right for the whole
            return read_scores(path)
        clips += len(part.clips)
    whole = reducer.join()
    if len(whole.clips) < clips:
        raise InputError(f"{path} has the scores of some clips twice. Keep one table for each.")
    return whole


def _compute_false_positive_limit(rules: Rules) -> float:
    """Return the number of false positives above which an operating point cannot count."""
    if rules.psds is None:
        return np.inf
    return rules.psds.max_efpr * sum_durations(rules.clips) / HOUR * SAFETY_FACTOR + SAFETY_COUNT


def _sweep_with_bands(
    criterion: PSDS, truth: Truth, tracks: Tracks, bands: list[list[Band]], limit: float
) -> Sweeps:
    """Sweep every class, since its reference events may be yet to come. Grow `bands` on the way."""
    matcher, grid = IntersectionMatcher(criterion, truth, int(tracks.grid.ends.max())), tracks.grid
    cttc = criterion.cttc if criterion.alpha_ct else None
    annotated = Events.concat([truth.events, truth.optional])

    def apply_bands(label: int, track: Array) -> tuple[Array, float]:
        """Return the track with the scores in its bands lowered, and its floor."""
        if not bands[label]:
            # In a clip without the class every detection is false, and those are quickly counted.
            events = np.bincount(annotated.clip[annotated.label == label], minlength=truth.clips)
            false_alarms = count_detection_changes(track, grid, (events == 0)[grid.clip])
            bands[label] = grow_bands([], false_alarms, limit)
        if bands[label] and bands[label][0][0] == -np.inf:
            return lower_levels(track, bands[label][1:]), bands[label][0][1]
        return lower_levels(track, bands[label]), -np.inf

    def sweep_group(group: dict[int, Array]) -> Sweeps:
        lowered, floors = zip(*starmap(apply_bands, group.items()), strict=True)
        candidates = Candidates.from_tracks(dict(zip(group, lowered, strict=True)), grid, floors)
        return matcher.sweeps(candidates, np.array([*group]), cttc)

    return tracks.map_groups(sweep_group, SWEEPING)


def _sweep_boxes_for_psds(criterion: PSDS, truth: Truth, boxes: Confidences) -> Sweeps:
    """Sweep every class at every threshold, which is quick because boxes are few."""
    found = Candidates.from_confidences(boxes, truth.clips, as_union=True)
    matcher = IntersectionMatcher(criterion, truth, found.events.end)
    cttc = criterion.cttc if criterion.alpha_ct else None
    return matcher.sweeps(found, boxes.scored.nonzero()[0], cttc)


def _with_classes(scores: Scores, classes: list[str]) -> Scores:
    renamed = copy(scores)
    renamed.classes = classes
    return renamed


def _summarize(block: Array) -> ClipSummary:
    """Compute a checksum and two means per class, one of which weights later frames more.

    The means are sorted by value, so that the order of the columns does not matter.
    """
    weights = np.array([np.ones(len(block)), np.linspace(0, 2, len(block))], np.float32)
    with np.errstate(invalid="ignore", over="ignore"):
        moments = np.sort(weights @ block.astype(np.float32, copy=False)) / max(len(block), 1)
    return ClipSummary(checksum(block), moments)
