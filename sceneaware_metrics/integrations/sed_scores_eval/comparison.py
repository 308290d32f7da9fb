"""Compare sed_scores_eval's score tables with its ground truth, under each of its criteria."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import Any, TypeVar

import numpy as np
import pandas as pd

from ...core.annotations import Annotations
from ...core.arrays import Array
from ...core.events import NO_EVENTS, to_seconds
from ...core.names import index_names
from ...criteria import Clip, Criterion, Event, Intersection, Segment
from ...criteria.curves import Curve
from ...errors import InputError, SettingError, listed, quoted
from ...readers import FilePath, ReadOptions, is_path, read_annotations, read_clips
from ...scoring.evaluation import Evaluation
from ...scoring.rules import PER_CLIP, to_clips
from ..common import index_labels, score_system, warn
from .tables import (
    Tables,
    check_time_decimals,
    join_tables,
    read_audio_durations,
    read_ground_truth,
    read_sed_scores,
)

ScoreTables = Tables | FilePath
GroundTruth = Mapping[str, Sequence[Any]] | FilePath
Durations = Mapping[str, float] | FilePath | None
Values = dict[Any, float]
Statistics = dict[str, Any]
Value = TypeVar("Value")

_COLUMNS = ["filename", "onset", "offset", "event_label"]


def compare_events(
    scores: ScoreTables,
    ground_truth: GroundTruth,
    *,
    onset_collar: float,
    offset_collar: float,
    offset_collar_rate: float = 0.0,
    return_onset_offset_dist_sum: bool = False,
    **common: Any,
) -> Comparison:
    """Match events whose onsets and offsets differ by at most a collar.

    The two collars are in seconds, and must be equal. Offsets may also differ by the fraction
    `offset_collar_rate` of the reference event's length.

    >>> from sceneaware_metrics.integrations.sed_scores_eval import collar_based
    >>> files = "examples/scores", "examples/ref.csv"
    >>> collar_based.fscore(*files, 0.5, onset_collar=1, offset_collar=1)[3]["car"]["n_ref"]
    3
    """
    if onset_collar != offset_collar:
        raise SettingError(
            f"onset_collar ({onset_collar}) and offset_collar ({offset_collar}) must be equal. To "
            "match only onsets, use sceneaware_metrics.Event(collar, onset_only=True)."
        )
    if return_onset_offset_dist_sum:
        raise SettingError("return_onset_offset_dist_sum is not offered. Leave it out.")
    return Comparison(Event(onset_collar, offset_collar_rate), scores, ground_truth, **common)


def compare_intersections(
    scores: ScoreTables,
    ground_truth: GroundTruth,
    *,
    dtc_threshold: float,
    gtc_threshold: float,
    **common: Any,
) -> Comparison:
    """Compare detections and reference events by how much they overlap.

    Reference events must cover the fraction `dtc_threshold` of a detection. Such detections must
    cover the fraction `gtc_threshold` of a reference event.

    >>> from sceneaware_metrics.integrations.sed_scores_eval import intersection_based
    >>> files = "examples/scores", "examples/ref.csv"
    >>> intersection_based.fscore(*files, 0.5, dtc_threshold=1, gtc_threshold=1)[3]["car"]["n_ref"]
    3
    """
    return Comparison(Intersection(dtc_threshold, gtc_threshold), scores, ground_truth, **common)


def compare_segments(
    scores: ScoreTables,
    ground_truth: GroundTruth,
    audio_durations: Durations,
    *,
    segment_length: float = 1.0,
    **common: Any,
) -> Comparison:
    """Compare which classes are active in each segment of `segment_length` seconds.

    If `audio_durations` is None, a clip ends with its last frame or its last event.

    >>> from sceneaware_metrics.integrations.sed_scores_eval import segment_based
    >>> files = "examples/scores", "examples/ref.csv", "examples/clips.csv"
    >>> print(round(segment_based.auroc(*files, segment_length=1.0)[0]["mean"], 2))
    0.97
    """
    return Comparison(Segment(segment_length), scores, ground_truth, audio_durations, **common)


def compare_tags(scores: ScoreTables, ground_truth: GroundTruth, **common: Any) -> Comparison:
    """Compare which classes occur in each clip. A clip's score is that of its highest frame.

    The ground truth maps each clip to its labels, or is a file of labels or events.

    >>> from sceneaware_metrics.integrations.sed_scores_eval import clip_based
    >>> float(clip_based.fscore("examples/scores", "examples/ref.csv", 0.5)[1]["car"])
    1.0
    """
    return Comparison(Clip(), scores, ground_truth, **common)


class Comparison:
    """A system's scores and the ground truth, checked and ready to be scored by one criterion."""

    def __init__(
        self,
        criterion: Criterion,
        scores: Any,
        ground_truth: GroundTruth,
        durations: Any = None,
        *,
        deltas: None = None,
        time_decimals: int = 6,
        num_jobs: int = 1,
    ) -> None:
        if deltas is not None:
            raise SettingError("deltas= is not offered. Give the scores instead.")
        check_time_decimals(time_decimals)
        self._scores, self._labels = join_tables(
            read_sed_scores(scores) if is_path(scores) else scores
        )
        self._reference = self._match(_read_reference(ground_truth, isinstance(criterion, Clip)))
        durations = read_audio_durations(durations) if is_path(durations) else durations
        self._options = {"criterion": criterion, "clips": to_clips(durations), "jobs": num_jobs}

    def score(
        self,
        threshold: float | Mapping[Any, float] = 0,
        incidence: Any = None,
        scenes: Any = None,
        quiet: bool = False,
    ) -> ClassResults:
        """Score the system. Curves and areas do not depend on the `threshold`."""
        if scenes is not None and incidence is None:
            raise SettingError("scenes= has no effect without incidence=. Give both, or neither.")
        reference = self._reference if scenes is None else _add_scenes(self._reference, scenes)
        if incidence is not None and str(incidence) != PER_CLIP and not reference.scenes:
            raise SettingError("An incidence needs each clip's scene. Give scenes={clip: scene}.")
        if not isinstance(threshold, Mapping):
            threshold = dict.fromkeys(self._labels, threshold)
        result = score_system(
            reference,
            self._scores,
            quiet=quiet,
            incidence=incidence,
            threshold=self._make_finite(threshold),
            **self._options,
        )
        return ClassResults(result.evaluation, self._labels)

    def _make_finite(self, thresholds: Mapping[Any, float]) -> Mapping[Any, float]:
        """Replace the infinite thresholds of `best_fscore` by finite ones with the same effect."""
        if not any(value in (-np.inf, np.inf) for value in thresholds.values()):
            return thresholds
        lowest, highest = self._scores.tracks().extremes
        finite = {-np.inf: lowest - 1e-3 * max(abs(lowest), 1), np.inf: highest}
        return {label: finite.get(value, value) for label, value in thresholds.items()}

    def _match(self, truth: Annotations) -> Annotations:
        """Give the ground truth the classes of the scores. Clips and classes must match exactly."""
        clips, labels = self._scores.clips, self._scores.classes
        if unmatched := sorted({*truth.clips} ^ {*clips}):
            raise InputError(
                f"Only one of the scores and the ground truth has the clips {listed(unmatched)}. "
                "Give both the same ids, which have no extension."
            )
        if unscored := sorted({*truth.labels} - {*labels}):
            raise InputError(
                f"The ground truth has {listed(unscored)}, but the scores have no such column. "
                "Use the same spelling in both, or remove these events."
            )
        if absent := sorted({*labels} - {*truth.labels}):
            warn(
                f"The ground truth has no {listed(absent)}. AUROC, average precision and PSDS "
                "leave such a class out, and its F is 0 if it is detected."
            )
        rows, columns = np.arange(len(truth.clips)), index_names(truth.labels, labels)
        return truth.renumber(rows, truth.clips, columns, labels)


class ClassResults:
    """An evaluation's values for each class, under the labels of the score tables' columns."""

    def __init__(self, evaluation: Evaluation, labels: Sequence[Any]) -> None:
        assert evaluation.detector is not None
        self.evaluation, self._detector = evaluation, evaluation.detector
        self.rows = index_labels(labels, evaluation)
        # Without detections, the whole reference is missed, so these counts give its size.
        truth = evaluation.truth._replace(durations=self._detector.lengths)
        missed = evaluation.rules.criterion.count(truth, NO_EVENTS)
        self._segments = None if missed.segments is None else missed.segments.sum()
        self._sizes, self._seconds = (
            self._attach_labels(np.bincount(missed.where.label, amounts, truth.classes))
            for amounts in (missed.amount, to_seconds(missed.where.offset - missed.where.onset))
        )

    def get_values(self, name: str) -> Values:
        """Return each class's value of one measure."""
        return self._attach_labels(self.evaluation.by_class(name))

    def get_values_and_averages(self, name: str) -> Values:
        """Return each class's value of one measure, with `macro_average` and `micro_average`."""
        return self.get_values(name) | {
            f"{average}_average": np.float64(self.evaluation.value(f"{average}.{name}"))
            for average in ("macro", "micro")
        }

    def compute_areas(self, name: str, max_fpr: float = 1.0) -> Values:
        """Compute each class's area under a curve, and the `mean` of those in the ground truth."""
        (areas,) = self._detector.areas_under([np.ones(self.evaluation.truth.clips)], max_fpr)[name]
        values = self._attach_labels(areas)
        return values | {"mean": np.float64(np.mean([values[c] for c in values if self._sizes[c]]))}

    def map_curves(self, function: Callable[[Any, Curve], Value]) -> dict[Any, Value]:
        """Apply a function to each class's label and curve. One curve at a time bounds memory."""
        labels = {row: label for label, row in self.rows.items()}
        by_row = {row: function(labels[row], curve) for row, curve in self._detector.curves()}
        return self._attach_labels(by_row)

    def list_operating_points(self) -> dict[Any, tuple[Array, Statistics]]:
        """List each class's rising scores, and the statistics of each score.

        A score's statistics hold when it is the lowest one detected. The last score is infinity.
        """
        return self.map_curves(self._list_points)

    def _list_points(self, label: Any, curve: Curve) -> tuple[Array, Statistics]:
        scores, tps, fps = np.append(np.inf, curve.levels), curve.sums.tp, curve.sums.fp
        if self._segments is not None and tps[-1] + fps[-1] < self._segments:
            # The remaining segments have the score -inf.
            scores, tps = np.append(scores, -np.inf), np.append(tps, self._sizes[label])
            fps = np.append(fps, self._segments - self._sizes[label])
        return scores[::-1], self.build_statistics(label, tps[::-1], fps[::-1])

    def build_statistics(self, label: Any, tps: Any, fps: Any) -> Statistics:
        """Build sed_scores_eval's "intermediate statistics" from hits and false positives."""
        size = self._sizes[label]
        statistics = {"tps": tps, "fps": fps, "n_ref": int(size)}
        if self._segments is not None:
            statistics.update(n_ref=size, n_sys=tps + fps, tns=self._segments - size - fps)
        elif isinstance(self.evaluation.rules.criterion, Intersection):
            others = [other for other in self.rows if other != label]
            statistics.update(
                cts=fps * 0,  # Only PSDS looks for cross-triggers.
                t_ref=float(self._seconds[label]),
                n_ref_other={other: int(self._sizes[other]) for other in others},
                t_ref_other={other: float(self._seconds[other]) for other in others},
            )
        return statistics

    def _attach_labels(self, values: Any) -> dict[Any, Any]:
        return {label: values[row] for label, row in self.rows.items()}


def _read_reference(truth: GroundTruth, are_tags: bool) -> Annotations:
    """Read a file, or a mapping from each clip to its events or its tags."""
    if not isinstance(truth, Mapping):
        return read_ground_truth(truth, are_tags)
    rows = [
        (clip, 0, 0, event) if are_tags else (clip, *event)
        for clip, events in truth.items()
        for event in events
    ]
    if wrong := [row[0] for row in rows if len(row) != len(_COLUMNS) or isinstance(row[1], str)]:
        raise InputError(f"The events of clip {quoted(wrong[0])} must be (onset, offset, label).")
    # The reader takes whole columns of numbers several times faster than records.
    table = read_annotations(
        pd.DataFrame(rows, columns=_COLUMNS), ReadOptions(), "the ground truth"
    )
    clips = [str(clip).strip() for clip in truth]
    events = table.events.renumber(index_names(table.clips, clips), np.arange(len(table.labels)))
    return replace(table, clips=clips, events=events, untimed=are_tags)


def _add_scenes(reference: Annotations, scenes: Any) -> Annotations:
    """Give the reference's clips their scenes from a mapping or a table."""
    table = read_clips(scenes, "the scenes", scenes_only=True)
    return replace(reference, scenes=list(table.select(reference.clips, reference.source).scenes))
