"""Apply a system's post-processing, to get its detections or to try all thresholds at once."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from functools import cached_property, partial
from typing import NamedTuple

import numpy as np
import pandas as pd

from ..core.annotations import Annotations
from ..core.arrays import Array, append_value
from ..core.boxes import Boxes, BoxFinder
from ..core.clips import match_scenes
from ..core.counts import FALSE_ALARM, MISS, Counts, Truth
from ..core.events import NO_EVENTS, Events
from ..core.frames import plan_flattening
from ..core.measures import AREAS
from ..core.names import Vocabulary, expand_per_class, match_clips
from ..core.spans import Axis, CellAxis, merge_events, upper_envelope
from ..core.threads import Output, map_in_threads
from ..core.tracks import DEFAULT_THRESHOLD, Confidences, ScoredOutput, Tracks
from ..criteria.curves import (
    PARTIAL_FPR,
    Curve,
    Shortlist,
    ThresholdRule,
    compute_class_areas,
    select_thresholds,
)
from ..criteria.psd_roc import sweep_for_psds
from ..criteria.sweeps import Sweep, Sweeps
from ..errors import SettingError, option, quoted
from ..readers import Gate
from .alignment import Aligned
from .postprocessing import System
from .rules import Rules

MAX_CACHED_CHANGES = 2**23

GateFactors = Callable[[Array, Array | int], Array]
"""Takes clips and classes, and returns the factor by which a gate multiplies their scores."""


class ScoreCurve(NamedTuple):
    """A class's score in a part of a clip: `scores[i]` holds from `starts[i]` to the next start."""

    starts: Array
    scores: Array


class Detector:
    """An aligned output under its post-processing. Only this object holds the system's scores.

    A sweep is the way in which one class's counts change as the threshold falls. Best thresholds,
    curves, AUROC, average precision and PSDS all follow from sweeps.

    Attributes:
        output: The frame scores or confidences after smoothing and gating. None for plain events,
            and for a set of operating points.
        filters: The length of each class's median filter, for frame scores.
        boxes: The settings of each class's bounding boxes, if `output` consists of those.
    """

    has_values = True
    """Whether `output` holds the system's scores, and not only their times."""

    def __init__(self, aligned: Aligned, system: System, rules: Rules) -> None:
        self.aligned, self.system, self.rules = aligned, system, rules
        classes = aligned.classes
        self.truth = aligned.reference.truth(len(classes))
        self.severity = aligned.reference.severity(classes)
        self._gate = system.gate and _compute_gate_factors(system.gate, aligned)
        self._cached_sweeps: list[tuple[int, Sweep]] | None = None
        self.output: ScoredOutput | None = None
        self.filters: dict[str, int] = {}
        self.boxes: dict[str, Boxes] = {}
        if aligned.scores:
            filters, boxes = system.postprocess.expand_by_class(
                aligned.scores, classes, aligned.columns
            )
            self.output = tracks = self._make_tracks(filters)
            labels = tracks.scored.nonzero()[0]
            self.filters = {classes[label]: filters[label] for label in labels}
            if boxes:
                self.boxes = {classes[label]: boxes[label] for label in labels}
                self.output = self._find_boxes(tracks, boxes)
        elif aligned.can_sweep:
            self.output = self._make_confidences(aligned.tables[0])

    @property
    def scored(self) -> Array:
        """For each class, whether it has any scores or confidences."""
        if self.output is not None:
            return self.output.scored
        tables = self.aligned.tables
        events = Events.concat([table.events for table in tables if table.confidence is not None])
        return np.bincount(events.label, minlength=self.truth.classes) > 0

    @property
    def extremes(self) -> tuple[float, float]:
        """The lowest and the highest score or confidence."""
        return self.output.extremes if self.output else (np.inf, -np.inf)

    def choose_thresholds(self) -> Array | None:
        """Return each class's threshold, or None if every row of a table counts."""
        if rule := self.rules.threshold_rule:
            return self._apply_rule(rule)
        given = self.system.postprocess.threshold
        if given is None and self.aligned.scores:
            given = DEFAULT_THRESHOLD
        if given is None or not self.aligned.takes_threshold:
            return None
        is_needed, fallback = self.scored, DEFAULT_THRESHOLD
        origin = self.system.postprocess.origin
        if self.aligned.tables and origin and origin.fallback is not None:
            # A class without a tuned threshold is treated like one that had no hits in tuning.
            highest = self.extremes[1]
            is_needed = np.zeros_like(is_needed)
            fallback = origin.fallback if highest <= 1 else highest
        elif self.aligned.tables:
            # A detector of many species finds new ones in new data. Those are all false.
            has_events = np.bincount(self.truth.events.label, minlength=len(is_needed)) > 0
            is_needed = is_needed & has_events
        thresholds = expand_per_class(given, self.aligned.classes, is_needed, "threshold")
        return np.where(np.isnan(thresholds), fallback, thresholds)

    def make_shortlists(
        self, rule: ThresholdRule, subsets: Sequence[Array] = ()
    ) -> list[tuple[Shortlist, ...]]:
        """List each class's best thresholds: first on all clips, then on each subset of them."""
        weights = np.ones(self.truth.clips), *subsets
        positives = np.transpose([*map(self._count_positives, weights)])

        def make(label: int, curve: Curve) -> list[Shortlist]:
            parts = map(curve.select_clips, subsets, positives[label, 1:])
            return [part.make_shortlist(rule) for part in (curve, *parts)]

        swept = dict(self.map_curves(make))
        by_class = (
            swept.get(label) or make(label, Curve(Sweep(), counts[0], np.zeros(0), np.asarray))
            for label, counts in enumerate(positives)
        )
        return list(zip(*by_class, strict=True)) or [()] * len(weights)

    def detect(self, thresholds: Array | None) -> list[Events]:
        """Return the detections: one table of them, or one per operating point."""
        if self.output is not None and thresholds is not None:
            tables = [self.output.detect(thresholds)]
        else:
            tables = [self._detect_in_table(table, thresholds) for table in self.aligned.tables]
        gap, truth = self.rules.merge_gap, self.truth
        return [merge_events(table, gap, truth.clips, truth.classes) for table in tables]

    def sweeps(self) -> Sweeps:
        """Yield the sweep of each class that has scores. Small sweeps are kept for the next use."""
        if self._cached_sweeps is not None:
            yield from self._cached_sweeps
            return
        kept, size = [], 0
        for label, sweep in self._compute_sweeps():
            size += len(sweep.hits.clip) + len(sweep.false_alarms.clip)
            if size <= MAX_CACHED_CHANGES:
                kept.append((label, sweep))
            yield label, sweep
        self._cached_sweeps = kept if size <= MAX_CACHED_CHANGES else None

    def curves(self) -> Iterator[tuple[int, Curve]]:
        """Yield each class's counts at every threshold."""
        return self.map_curves(lambda _, curve: curve)

    def map_curves(self, function: Callable[[int, Curve], Output]) -> Iterator[tuple[int, Output]]:
        """Yield each class with `function(label, curve)`, computed in parallel for frame scores."""
        output = self.output
        assert output is not None
        positives = self._count_positives(np.ones(self.truth.clips))

        def apply(item: tuple[int, Sweep]) -> tuple[int, Output]:
            label, sweep = item
            severity = self.severity and self.severity(sweep.false_alarms.clip, label)
            curve = Curve(sweep, positives[label], severity, output.representable)
            return label, function(label, curve)

        size = output.grid.size if isinstance(output, Tracks) else 0
        return map_in_threads(apply, self.sweeps(), size, self.rules.jobs)

    def sweep_for_psds(self, over_filters: bool, resamples: Iterable[Array]) -> Sweeps:
        """Yield the sweeps for PSDS. With `over_filters`, yield those of each filter to try."""
        criterion, truth = self.rules.psds, self.truth
        assert criterion is not None
        if self.output is None:
            yield from sweep_for_psds(criterion, truth, self.detect(self.choose_thresholds()))
            return
        filters = ([length] * truth.classes for length in self.rules.try_filters)
        for output in map(self._make_tracks, filters) if over_filters else [self.output]:
            yield from sweep_for_psds(criterion, truth, self._allow_gaps(output), resamples)

    @cached_property
    def lengths(self) -> Array:
        """Each clip's duration. Without durations, a clip lasts until both sides have ended."""
        truth = self.truth
        if truth.durations is not None:
            return truth.durations
        assert self.output is not None
        lengths: Array = np.maximum(self.output.ends(truth.clips), truth.events.ends(truth.clips))
        return lengths

    @cached_property
    def areas(self) -> dict[str, Array]:
        """Each class's AUROC, partial AUROC and average precision, by name."""
        areas = self.areas_under([np.ones(self.truth.clips)])
        return {name: values[0] for name, values in areas.items()}

    def areas_under(
        self, weights: Iterable[Array], max_fpr: float = PARTIAL_FPR
    ) -> dict[str, Array]:
        """Compute `areas` for each set of clip weights, as arrays of weights x classes."""
        truth, criterion = self.truth, self.rules.criterion
        undetected = criterion.count(truth._replace(durations=self.lengths), NO_EVENTS)
        values = compute_class_areas(self.sweeps(), undetected, truth.classes, weights, max_fpr)
        if truth.durations is None and criterion.needs_times and not self.aligned.scores:
            values[:2] = np.nan  # a table does not tell how much silence follows its last row
        return dict(zip(AREAS, values, strict=True))

    def _apply_rule(self, rule: ThresholdRule) -> Array:
        """Select the thresholds that a rule asks for on the data that is scored."""
        thresholds = select_thresholds(self.make_shortlists(rule)[0], rule.micro)
        if rule.measure != "error_rate":
            return thresholds
        # Substitutions link the classes, which sweeps do not show. So the default may be better.
        lowest = DEFAULT_THRESHOLD if self.aligned.scores else self.extremes[0] - 1e-3
        return min(thresholds, np.full_like(thresholds, lowest), key=self._count_errors)

    def _count_errors(self, thresholds: Array) -> float:
        counts = self.rules.criterion.count(self.truth, self.detect(thresholds)[0])
        is_error = np.isin(counts.outcome, (FALSE_ALARM, MISS))
        return float(counts.amount @ is_error - counts.substitutions.sum())

    @cached_property
    def _undetected(self) -> Counts:
        return self.rules.criterion.count(self.truth, NO_EVENTS)

    def _count_positives(self, weights: Array) -> Array:
        """Count each class's reference events or segments, with a weight for each clip."""
        counts = self._undetected
        amount = counts.amount * (counts.outcome == MISS) * weights[counts.where.clip]
        return np.bincount(counts.where.label, amount, self.truth.classes)

    def _compute_sweeps(self) -> Sweeps:
        assert self.output is not None
        preset, criterion = self.rules.preset, self.rules.criterion
        is_special = preset.shots or preset.own_clips
        if is_special or (len(self.truth.optional) and criterion.pairs_rows):
            cause = f"the preset {preset.name}" if is_special else "optional events"
            raise SettingError(
                f"The {criterion.name} criterion cannot sweep thresholds with {cause}. Give "
                f"{option('threshold')} a number, or use the segment or intersection criterion."
            )
        return criterion.sweep(self.truth, self._allow_gaps(self.output))

    def _allow_gaps(self, output: ScoredOutput) -> ScoredOutput:
        """Turn frames into rows if `merge_gap` must join detections at every threshold."""
        gap = self.rules.merge_gap
        return output.to_confidences(gap) if gap and isinstance(output, Tracks) else output

    def _make_tracks(self, filters: list[int]) -> Tracks:
        """Arrange the frame scores by class, smoothed by these filters, gated and pooled."""
        aligned, criterion = self.aligned, self.rules.criterion
        scores, windows = aligned.scores, aligned.windows
        assert scores is not None
        key = tuple(filters), criterion if criterion.averages_frames else None
        tracks: Tracks | None = aligned.cached_tracks.get(key)
        if tracks:
            return tracks
        pooling, regions = None, aligned.reference.regions
        if regions:
            pool = criterion.plan_frame_pooling if criterion.averages_frames else plan_flattening
            pooling = regions.select_frames(scores.list_frames(range(len(scores.clips))), pool)
        elif criterion.averages_frames:
            frames = scores.list_frames(range(len(scores.clips)))
            if windows is not None:
                window = windows[frames.clip]
                onset = np.minimum(frames.onset + window.onset, window.offset)
                offset = np.minimum(frames.offset + window.onset, window.offset)
                frames = Events(window.clip, frames.label, onset, offset)
            pooling = criterion.plan_frame_pooling(frames, self.truth.clips)
        clips = np.arange(self.truth.clips) if windows is None else windows.clip
        if regions:  # a gate treats all regions of a file alike
            clips = np.unique(regions.file, return_index=True)[1]
        gate = self._gate and partial(self._gate, clips)
        aligned.cached_tracks.clear()
        tracks = scores.tracks(None, aligned.columns, filters, gate, pooling, self.rules.jobs)
        aligned.cached_tracks[key] = tracks
        return tracks

    def _find_boxes(self, tracks: Tracks, boxes: list[Boxes]) -> ScoredOutput:
        finder: BoxFinder = self.aligned.cached_tracks.setdefault(tracks, BoxFinder(tracks))
        return finder.find(boxes, self.rules.merge_gap)

    def _make_confidences(self, table: Annotations) -> Confidences:
        events, confidence = table.events, table.confidence
        assert confidence is not None
        # Infinity is capped, so that some finite threshold switches every row off.
        confidence = np.minimum(confidence, np.finfo(confidence.dtype).max)
        if self._gate:
            finite = confidence > -np.inf
            confidence[finite] *= self._gate(events.clip, events.label)[finite]
        return Confidences(events, confidence, self.truth.classes, self.rules.merge_gap)

    def _detect_in_table(self, table: Annotations, thresholds: Array | None) -> Events:
        if table.confidence is not None and thresholds is not None:
            return self._make_confidences(table).detect(thresholds)
        events = table.events
        if self._gate:
            return events[self._gate(events.clip, events.label) > DEFAULT_THRESHOLD]
        return events


def find_scores(
    output: ScoredOutput, truth: Truth, spans: Events, curves: int
) -> tuple[Array, dict[int, ScoreCurve]]:
    """Find the highest score in each span, and the whole curves of the first `curves` spans.

    These are the scores to which the threshold applies. Where there is none, the score is -inf.
    """
    spans = _give_length(spans)
    end = max(spans.end, int(output.ends(truth.clips).max()) + 1)
    parts: Iterable[tuple[Array, Array]]
    if isinstance(output, Tracks):
        axis = Axis(truth.clips, end)
        borders = axis.key(output.grid.clip, output.grid.edges)
        tracks = output.iterate("Reading scores")
        parts = (((spans.label == label).nonzero()[0], track) for label, track in tracks)
    else:
        # All classes form one track. An empty row at time 0 gives it a start before any span.
        axis = CellAxis(truth.clips, truth.classes, end)
        rows = (*axis.keys(_give_length(output.events)), output.confidence)
        borders, track = upper_envelope(*(np.insert(column, 0, 0) for column in rows))
        parts = [(np.arange(len(spans)), track)]
    starts, stops = axis.keys(spans)
    first, stop = borders.searchsorted(starts, "right") - 1, borders.searchsorted(stops)
    peaks, found = np.full(len(spans), -np.inf, np.float32), {}
    for chosen, track in parts:
        # `reduceat` also reads from each stop to the next start, which is short if sorted.
        chosen = chosen[first[chosen].argsort()]
        limits = np.column_stack([first[chosen], stop[chosen]]).ravel()
        peaks = peaks.astype(track.dtype, copy=False)
        peaks[chosen] = np.maximum.reduceat(append_value(track, -np.inf), limits)[::2]
        for span in chosen[chosen < curves].tolist():
            steps = slice(first[span], stop[span])
            times = axis.split(np.maximum(borders[steps], starts[span]))[1]
            found[span] = ScoreCurve(times, track[steps].copy())
    return peaks, found


def find_row_confidences(output: Confidences, events: Events, thresholds: Array) -> Array:
    """Find the confidence of the detected row that each event is, or NaN if it is none.

    Of rows that differ only in confidence, the events get the least confident ones.
    """
    rows = output.confidence.argsort()
    rows = rows[(output.confidence > thresholds[output.events.label])[rows]]
    confidences = pd.Series(output.confidence[rows], _index_events(output.events[rows]))
    return confidences.reindex(_index_events(events)).to_numpy()


def _give_length(events: Events) -> Events:
    """Make each event last at least a microsecond, so that it can overlap others."""
    return replace(events, offset=np.maximum(events.offset, events.onset + 1))


def _index_events(events: Events) -> pd.MultiIndex:
    """Build a unique index of events, in which equal events are numbered in their order."""
    table = pd.DataFrame(vars(events))
    return pd.MultiIndex.from_frame(table.assign(repeat=table.groupby([*table]).cumcount()))


def _compute_gate_factors(gate: Gate, aligned: Aligned) -> GateFactors:
    """Weight each class in each clip by its mean plausibility in the predicted scenes."""
    reference, incidence = aligned.reference, aligned.reference.incidence
    if incidence is None:
        raise SettingError(
            f"A gate needs an incidence with its scenes. Give one with {option('incidence')}."
        )
    target = f"the incidence {quoted(incidence.name)}"
    scenes = match_scenes(gate.scenes, Vocabulary(incidence.scenes), gate.source, target)
    rows = match_clips(reference.files, gate.clips, "the reference", gate.source)
    rows = rows[reference.regions.file] if reference.regions else rows
    reference.clip_table.require(rows >= 0, "scene", gate.source)
    plausibility = incidence.plausibility(scenes, aligned.classes)
    return partial(_average_plausibility, gate.probabilities[rows], plausibility)


def _average_plausibility(
    probabilities: Array, plausibility: Array, clip: Array, label: Array | int
) -> Array:
    mean = np.zeros(len(clip))
    for probability, row in zip(probabilities.T, plausibility, strict=True):
        mean += probability[clip] * row[label]
    return mean.round(12)  # so that probabilities that add up to 1 leave a score as it is
