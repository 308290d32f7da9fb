"""sed_scores_eval's inputs in the core's form, and the counts that its results are made of."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace
from os import PathLike
from typing import Any

import numpy as np
import pandas as pd

from ...core.annotations import Annotations
from ...core.names import index_names, match_clips
from ...criteria import Criterion
from ...errors import InputError, SettingError, listed, quoted
from ...readers import FilePath, Reading, read_annotations, read_clips
from ...scoring.rules import PER_CLIP, clip_table
from ..calling import scored, warn
from .base_modules.io import read_audio_durations, read_sed_scores, under_ids
from .base_modules.scores import Tables, as_scores
from .outcome import Outcome

ScoreTables = Tables | FilePath
GroundTruth = Mapping[str, Sequence[Any]] | FilePath
Durations = Mapping[str, float] | FilePath | None

_COLUMNS = ["filename", "onset", "offset", "event_label"]


class Comparison:
    """A system's scores against the ground truth, under one criterion."""

    def __init__(
        self,
        criterion: Criterion,
        scores: ScoreTables,
        ground_truth: GroundTruth | Annotations,
        durations: Durations = None,
    ) -> None:
        self._criterion = criterion
        tables = read_sed_scores(scores) if isinstance(scores, str | PathLike) else scores
        self._scores, self._labels = as_scores(tables)
        self._reference = self._matched(_annotations(ground_truth))
        if isinstance(durations, str | PathLike):
            durations = read_audio_durations(durations)
        self._durations = clip_table(durations)

    def outcome(
        self,
        threshold: float | Mapping[Any, float] = 0,
        incidence: Any = None,
        scenes: Any = None,
    ) -> Outcome:
        """Curves and areas need no `threshold`, and 0 lies on any scale of scores."""
        if scenes is not None and incidence is None:
            raise SettingError("scenes= has no effect without incidence=. Give both, or neither.")
        needs_scenes = incidence is not None and str(incidence) != PER_CLIP
        if needs_scenes and scenes is None and not self._reference.scenes:
            raise SettingError("An incidence needs each clip's scene. Give scenes={clip: scene}.")
        if not isinstance(threshold, Mapping):
            threshold = dict.fromkeys(self._labels, threshold)
        evaluation = scored(
            self._reference if scenes is None else _in_scenes(self._reference, scenes),
            self._scores,
            criterion=self._criterion,
            clips=self._durations,
            incidence=incidence,
            threshold=self._finite(threshold),
        )
        return Outcome(evaluation, self._labels)

    def _finite(self, thresholds: Mapping[Any, float]) -> Mapping[Any, float]:
        """`best_fscore` gives infinite thresholds too, and the core takes only finite ones."""
        if not any(value in (-np.inf, np.inf) for value in thresholds.values()):
            return thresholds
        lowest, highest = self._scores.tracks().extremes
        finite = {-np.inf: lowest - 1e-3 * max(abs(lowest), 1), np.inf: highest}
        return {label: finite.get(value, value) for label, value in thresholds.items()}

    def _matched(self, truth: Annotations) -> Annotations:
        """The ground truth with the scores' classes. Names match exactly."""
        clips, labels = self._scores.clips, self._scores.classes
        if unmatched := sorted({*truth.clips} ^ {*clips}):
            raise InputError(
                f"Only one of the scores and the ground truth has the clips {listed(unmatched)}. "
                "Give both the same ids, which have no extension."
            )
        if unscored := sorted({*truth.labels} - {*labels}):
            raise InputError(
                f"The ground truth has {listed(unscored)}, but the scores have no such column. "
                "Spell the classes alike, or take these events out."
            )
        if absent := sorted({*labels} - {*truth.labels}):
            warn(
                f"The ground truth has no {listed(absent)}. Areas leave such a class out, and its "
                "F is 0 if it is detected."
            )
        rows, columns = np.arange(len(truth.clips)), index_names(truth.labels, labels)
        return replace(truth, labels=labels, events=truth.events.renumber(rows, columns))


def _annotations(truth: GroundTruth | Annotations) -> Annotations:
    if isinstance(truth, Annotations):
        return truth
    if not isinstance(truth, Mapping):
        return under_ids(read_annotations(truth, Reading(), "the ground truth"))
    rows = [(clip, *event) for clip, events in truth.items() for event in events]
    if odd := [row[0] for row in rows if len(row) != len(_COLUMNS) or isinstance(row[1], str)]:
        raise InputError(f"The events of clip {quoted(odd[0])} must be (onset, offset, label).")
    # The reader takes whole columns of numbers several times faster than records.
    found = read_annotations(pd.DataFrame(rows, columns=_COLUMNS), Reading(), "the ground truth")
    clips = [str(clip).strip() for clip in truth]
    events = found.events.renumber(index_names(found.clips, clips), np.arange(len(found.labels)))
    return replace(found, clips=clips, events=events)


def _in_scenes(reference: Annotations, scenes: Any) -> Annotations:
    table = read_clips(scenes, "the scenes", scenes_only=True)
    rows = match_clips(reference.clips, table.names, reference.source, table.source)
    own = {table.names[r]: clip for clip, r in zip(reference.clips, rows, strict=True) if r >= 0}
    return replace(reference, scenes=[(own[n], scene) for n, scene in table.scenes if n in own])
