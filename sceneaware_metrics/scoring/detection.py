"""An aligned output under its post-processing: what can be swept, and its detections."""

from collections.abc import Iterable
from functools import partial

import numpy as np

from ..core.arrays import Array
from ..core.counts import Truth
from ..core.events import Events
from ..core.names import Vocabulary, index_names, per_class
from ..core.spans import merge_events
from ..core.tracks import DEFAULT_THRESHOLD, Confidences, ScoredOutput, Tracks
from ..criteria.psd_roc import psd_sweeps
from ..criteria.sweeps import Sweeps
from ..errors import InputError
from ..streaming.reduced import ReducedScores, renumbered
from . import needs
from .alignment import Aligned
from .gating import factors_of
from .rules import Rules
from .system import System


class Detector:
    """`output` is None unless the system has frame scores, or one table with confidences."""

    def __init__(self, aligned: Aligned, system: System, rules: Rules) -> None:
        self._aligned, self._system, self._rules = aligned, system, rules
        self._clips, self._classes = len(aligned.reference.clips), aligned.classes
        gate = system.gate
        self._factors = factors_of(gate, aligned.reference, aligned.classes) if gate else None
        self.output: ScoredOutput | None = None
        self.filters: dict[str, int] = {}
        """Each class's median filter, for frame scores."""
        if scores := aligned.scores:
            system.postprocess.check_hop(scores.scores)
            given, scored = system.postprocess.median_filter or 1, scores.scored
            lengths = np.nan_to_num(per_class(given, self._classes, scored, "median filter"))
            self.filters = {self._classes[i]: int(lengths[i]) for i in scored.nonzero()[0]}
            self.output = self.tracks(lengths.astype(int).tolist())
        elif aligned.is_thresholdable:
            self.output = self._rated(aligned.tables[0], aligned.confidences[0])

    @property
    def scored(self) -> Array:
        """Whether each class has anything to threshold."""
        if self.output is not None:
            return self.output.scored
        tables = zip(self._aligned.tables, self._aligned.confidences, strict=True)
        rated = Events.concat([events for events, own in tables if own is not None])
        return np.bincount(rated.label, minlength=len(self._classes)) > 0

    def tracks(self, filters: list[int]) -> Tracks:
        """The frame scores under these median filters, gated and pooled."""
        aligned, criterion = self._aligned, self._rules.criterion
        assert aligned.scores is not None
        pooled_by = criterion if criterion.averages_frames else None
        key = tuple(filters), pooled_by
        if key not in aligned.kept_tracks:
            gate = self._factors and partial(self._factors, np.arange(self._clips))
            aligned.kept_tracks.clear()
            aligned.kept_tracks[key] = aligned.scores.tracks(criterion, self._clips, filters, gate)
        return aligned.kept_tracks[key]

    @property
    def extremes(self) -> tuple[float, float]:
        """The lowest and the highest score or confidence."""
        assert self.output is not None
        return self.output.extremes

    def given_thresholds(self) -> Array | None:
        """Each class's threshold by the system's post-processing; None where every row counts."""
        threshold = self._system.postprocess.threshold
        if threshold is None and self._aligned.scores:
            threshold = DEFAULT_THRESHOLD
        if threshold is None or not needs.has_scores(self._aligned):
            return None
        needed = self.scored
        if not self._aligned.scores:
            # A detector of many species finds new ones in new data. Those are all false.
            true = self._aligned.reference.events
            needed = needed & (np.bincount(true.label, minlength=len(needed)) > 0)
        values = per_class(threshold, self._classes, needed, "threshold")
        return np.where(np.isnan(values), DEFAULT_THRESHOLD, values)

    def sweeps(self, truth: Truth) -> Sweeps:
        assert self.output is not None
        needs.check_sweepable(self._rules, self._aligned.reference)
        return self._rules.criterion.sweep(truth, self._sweepable(self.output))

    def psd_sweeps(self, truth: Truth, over_filters: bool, resamples: Iterable[Array]) -> Sweeps:
        """With `over_filters`, those of each filter to try, one after the other."""
        criterion = self._rules.psds
        assert criterion is not None
        if self.output is None:
            yield from psd_sweeps(criterion, truth, self.detections(self.given_thresholds()))
            return
        filters = ([length] * truth.classes for length in self._rules.try_filters)
        for output in map(self.tracks, filters) if over_filters else [self.output]:
            yield from psd_sweeps(criterion, truth, self._sweepable(output), resamples)

    def _sweepable(self, output: ScoredOutput) -> ScoredOutput:
        """Frames that touch are one detection anyway, but wider gaps are joined as rows."""
        gap = self._rules.merge_gap
        return output.as_rows(gap) if gap and isinstance(output, Tracks) else output

    def detections(self, thresholds: Array | None) -> list[Events]:
        """One table, or one per operating point. Without `thresholds`, every row counts."""
        if self.output is not None and thresholds is not None:
            tables = [self.output.detect(thresholds)]
        else:
            rows = zip(self._aligned.tables, self._aligned.confidences, strict=True)
            tables = [
                self._plain(events)
                if confidence is None or thresholds is None
                else self._rated(events, confidence).detect(thresholds)
                for events, confidence in rows
            ]
        gap = self._rules.merge_gap
        return [merge_events(table, gap, self._clips, len(self._classes)) for table in tables]

    def _plain(self, events: Events) -> Events:
        if self._factors is None:
            return events
        return events[self._factors(events.clip, events.label) > DEFAULT_THRESHOLD]

    def _rated(self, events: Events, confidence: Array | None) -> Confidences:
        assert confidence is not None
        # Capped, so that some finite threshold switches every row off.
        confidence = np.minimum(confidence, np.finfo(confidence.dtype).max)
        if self._factors is not None:
            finite = confidence > -np.inf
            confidence[finite] *= self._factors(events.clip, events.label)[finite]
        return Confidences(events, confidence, len(self._classes), self._rules.merge_gap)


class ReducedDetector(Detector):
    """For scores that were reduced before the whole reference was known."""

    def __init__(self, aligned: Aligned, system: System, rules: Rules) -> None:
        super().__init__(aligned, system, rules)
        assert aligned.scores is not None and isinstance(aligned.scores.scores, ReducedScores)
        reduced = aligned.scores.scores.reduced
        self._kept = kept = reduced.remainders[rules.preset.name]
        self._new_clips = np.full(len(reduced.clips), -1)
        self._new_clips[aligned.scores.rows] = np.arange(len(aligned.scores.rows))
        self._new_labels = index_names(kept.classes, class_keys(aligned))
        if (self._new_labels < 0).any() or Vocabulary(aligned.classes).notices("classes"):
            raise InputError(
                "The batches spell a class in several ways, or classes differ only in case. Spell "
                "each alike in all scores and references."
            )

    @property
    def extremes(self) -> tuple[float, float]:
        return self._kept.extremes

    def detections(self, thresholds: Array | None) -> list[Events]:
        # Joined to nothing, so that the small types that they were kept in become the usual ones.
        events = Events.concat([self._kept.detections])
        events = events.renumber(self._new_clips, self._new_labels)
        return [events[np.lexsort((events.onset, events.clip, events.label))]]

    def sweeps(self, truth: Truth) -> Sweeps:
        for key, label in zip(self._kept.classes, self._new_labels.tolist(), strict=True):
            if key in self._kept.sweeps:
                yield label, renumbered(self._kept.sweeps[key], self._new_clips, self._new_labels)

    def psd_sweeps(self, truth: Truth, over_filters: bool, resamples: Iterable[Array]) -> Sweeps:
        return self.sweeps(truth)


def class_keys(aligned: Aligned) -> list[str]:
    """A class's name depends on which reference events are known. Its scores' columns do not."""
    assert aligned.scores is not None
    labels = aligned.scores.scores.classes
    return [
        repr(sorted(labels[column] for column in columns) or name)
        for name, columns in zip(aligned.classes, aligned.scores.columns, strict=True)
    ]


def detector_of(aligned: Aligned, system: System, rules: Rules) -> Detector:
    is_reduced = aligned.scores is not None and isinstance(aligned.scores.scores, ReducedScores)
    return (ReducedDetector if is_reduced else Detector)(aligned, system, rules)
