"""Search for each class's post-processing on a development set, and cross-validate the search.

Each setting is swept once. Sweeps keep the clip of every change, so the same sweep gives the best
thresholds for all clips and for the training clips of every fold.
"""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from copy import copy
from dataclasses import replace
from itertools import chain
from typing import Any, NamedTuple

import numpy as np

from ..core.arrays import Array
from ..core.boxes import Boxes
from ..core.events import Events
from ..core.frames import Frames
from ..core.measures import PSDS_VALUES, is_threshold_free
from ..core.scores import MAX_MEDIAN_FILTER
from ..criteria.curves import (
    OPTIMIZABLE,
    Shortlist,
    ThresholdRule,
    maximize_micro_average,
    select_thresholds,
)
from ..criteria.sweeps import Sweep, Sweeps
from ..errors import SettingError, option
from ..progress import track_progress
from ..scoring.alignment import Aligned
from ..scoring.detection import Detector
from ..scoring.evaluation import Evaluation
from ..scoring.postprocessing import Postprocess, System, count_filter_frames
from ..scoring.rules import Rules
from .jackknife import Units
from .ranks import SAME

METHODS = ("auto", "median", "boxes")
FOLDS = 5
FILTER_SECONDS = (0.1, 0.2, 0.3, 0.45, 0.6, 0.8, 1, 1.3, 1.6, 2, 2.5, 3)
# The seconds of a median filter, and of the window that then finds the boxes. Without the filter,
# single noisy frames split the boxes.
BOX_SECONDS = (
    (0, 0.16),
    (0.2, 0.32),
    (0.2, 0.48),
    (0.45, 0.48),
    (0.3, 0.64),
    (0.45, 0.96),
    (0.8, 1.5),
    (1.3, 2.4),
)
# The difference and the ratio below which boxes are joined.
BOX_LIMITS = ((0.2, 1.0), (0.1, 2.0), (0.2, 3.0), (0.0, 3.0))
_NO_FRAMES = Frames.regular(0, 1, "")


class Setting(NamedTuple):
    """One way to shape a class's scores before the threshold."""

    median_filter: int = 1
    boxes: Boxes | None = None


class Search:
    """The search for the post-processing of one system under one preset.

    Attributes:
        rules: The rules without any threshold rule, for scoring with tuned thresholds.
        threshold_rule: The rule that the options give, which also applies to the untuned system.
        measure: What each class is tuned for.
        rule: How thresholds are selected. None if they are given, or if the measure needs none.
        settings: The settings to try, by method. In a tie, the earlier one wins. Under a
            threshold rule, the method "none" selects only thresholds, as the untuned system does.
    """

    def __init__(self, aligned: Aligned, system: System, rules: Rules, method: str) -> None:
        self.aligned, self.system = aligned, system
        self.rules = replace(rules, threshold_rule=None, try_filters=())
        self.threshold_rule = rules.threshold_rule
        average, _, measure = rules.rank_by.rpartition(".")
        # A scene's value is a micro average over its classes, so scene averages are tuned as one.
        is_micro = average not in ("macro", "")
        self._goal = rules.threshold_rule or ThresholdRule(measure, micro=is_micro)
        self.measure = self._goal.measure if self._goal.at_least is None else "recall"
        needs_none = system.postprocess.threshold is not None or is_threshold_free(measure)
        self.rule = rules.threshold_rule or (None if needs_none else self._goal)
        self._refuse_impossible(rules)
        self.settings = self._list_settings(rules.try_filters, method)
        if rules.threshold_rule:
            self.settings["none"] = [Setting()]

        fold = Units(aligned.reference).index % FOLDS
        self._training = [fold != number for number in range(fold.max() + 1) if fold.any()]
        self._shortlists: dict[Setting, Sequence[Sequence[Shortlist]]] = {}
        """For each setting, each class's shortlist on all clips and on each training set."""

    def try_setting(self, setting: Setting) -> None:
        """Measure how well a setting suits each class, on all clips and on each training set."""
        threshold = self.system.postprocess.threshold
        length = setting.median_filter if self.aligned.scores else None
        detector = self._make_detector(Postprocess(threshold, length, boxes=setting.boxes))
        if self.rule:
            self._shortlists[setting] = detector.make_shortlists(self.rule, self._training)
        else:  # There is no threshold to select, so each shortlist has one entry.
            no_threshold = np.full(1, np.nan)
            self._shortlists[setting] = [
                [Shortlist(no_threshold, *pair) for pair in np.transpose(fraction)[..., None]]
                for fraction in self._compute_fractions(detector)
            ]

    def select(self, method: str, subset: int = 0) -> Postprocess:
        """Select each class's setting and threshold on all clips, or on training set 1, 2, ..."""
        settings, goal, classes = self.settings[method], self._goal, self.aligned.classes
        table = [self._shortlists[setting][subset] for setting in settings]
        average = None
        if goal.micro:
            average = maximize_micro_average([*map(Shortlist.concat, zip(*table, strict=True))])
        ratings = np.array([[each.compute_merit(average).max() for each in row] for row in table])
        if method == "boxes":
            # With so many settings, a class's best one is often luck. It holds better on new data
            # if it also suits the other classes.
            ratings += ratings[:, : len(self.aligned.reference.classes) or None].mean(1)[:, None]
        best = (ratings >= ratings.max(0) - SAME).argmax(0)

        is_scored = [*map(bool, self.aligned.columns)] or [True] * len(classes)
        labels = sorted((name, label) for label, name in enumerate(classes) if is_scored[label])
        threshold = self.system.postprocess.threshold
        if self.rule:
            shortlists = [table[row][label] for label, row in enumerate(best)]
            thresholds = select_thresholds(shortlists, goal.micro)
            threshold = {name: float(thresholds[label]) for name, label in labels}
        chosen = {name: settings[best[label]] for name, label in labels if self.aligned.scores}
        filters = {name: setting.median_filter for name, setting in chosen.items()}
        boxes = {name: setting.boxes for name, setting in chosen.items() if setting.boxes}
        return Postprocess(threshold, filters or None, boxes=boxes or None)

    def cross_validate(self, method: str) -> float:
        """Compute the ranking value when each clip's post-processing is tuned on the other folds.

        It is NaN if there is only one clip or group.
        """
        folds = [
            (self._make_detector(self.select(method, subset), ~is_training), ~is_training)
            for subset, is_training in enumerate(self._training, 1)
        ]
        if not folds:
            return np.nan
        detector = _HeldOutDetector(self.aligned, self.system, self.rules)
        detector.folds = folds
        detections = None
        if not is_threshold_free(self.rules.rank_by):
            tables = [(each.detect(each.choose_thresholds())[0], clips) for each, clips in folds]
            detections = Events.concat([events[clips[events.clip]] for events, clips in tables])
        return self._evaluate(detector, detections).value(self.rules.rank_by)

    def _refuse_impossible(self, rules: Rules) -> None:
        measure = self._goal.measure
        is_offered = measure in OPTIMIZABLE or is_threshold_free(measure)
        if measure == "pi_psds" or not (is_offered or rules.threshold_rule):
            raise SettingError(
                f"Tuning for {rules.rank_by} is not offered. Give {option('rank_by')} F, HM, IoU, "
                "the error rate, AUROC, average precision or PSDS."
            )
        if self.system.postprocess.smooths:
            raise SettingError(f"Tuning selects the median filters. Use {option('try_filters')}.")
        if not self.aligned.can_sweep:
            raise SettingError("There is nothing to tune: that needs frame scores, or confidences.")
        if not (self.rule or self.aligned.scores):
            raise SettingError(
                "There is nothing to tune: filters need frame scores, and the threshold is given "
                f"or has no effect on {rules.rank_by}."
            )

    def _list_settings(self, lengths: Sequence[int], method: str) -> dict[str, list[Setting]]:
        scores = self.aligned.scores
        if method not in METHODS:
            raise SettingError(f"{option('method')} must be auto, median or boxes.")
        if scores is None or self.aligned.untimed:
            if lengths or method == "boxes":
                given = option("try_filters") if lengths else option("method", method)
                raise SettingError(f"{given} has no effect: there are no frame scores.")
            return {"thresholds": [Setting()]}
        if lengths and method == "boxes":
            raise SettingError(f"{option('try_filters')} has no effect on boxes. Leave it out.")

        def count_frames(seconds: float) -> int:
            return min(count_filter_frames(seconds, scores.hop), MAX_MEDIAN_FILTER)

        usual = sorted({1, 3, 5, *map(count_frames, FILTER_SECONDS)})
        settings = {
            "median": [*map(Setting, lengths or usual)],
            "boxes": [
                Setting(count_frames(seconds), Boxes(window, *limits))
                for seconds, window in BOX_SECONDS
                for limits in BOX_LIMITS
            ],
        }
        if method == "auto":
            lowest, highest = self._make_detector(Postprocess()).extremes
            if not lengths and lowest >= 0 and highest <= 1:
                return settings
            method = "median"
        return {method: settings[method]}

    def _make_detector(self, postprocess: Postprocess, clips: Array | None = None) -> Detector:
        """Apply post-processing. With `clips`, the frames of all other clips are left out."""
        system = copy(self.system)
        system.postprocess = postprocess
        aligned = self.aligned if clips is None else _keep_frames(self.aligned, clips)
        return Detector(aligned, system, self.rules)

    def _compute_fractions(self, detector: Detector) -> Iterable[tuple[Array, Array]]:
        """Yield each class's measure as a fraction, on all clips and on each training set."""
        weights = np.array([np.ones(detector.truth.clips), *self._training])
        ones = np.ones(detector.truth.classes)
        if not is_threshold_free(self.measure):
            (detections,) = detector.detect(detector.choose_thresholds())
            totals = self._evaluate(detector, detections).totals
            counts = totals.counts
            for weight in weights:
                weighted = replace(counts, amount=counts.amount * weight[counts.where.clip])
                yield self._goal.compute_fraction(replace(totals, counts=weighted).class_sums)
        elif (criterion := self.rules.psds) and self.measure in PSDS_VALUES:
            curves, severity = self._evaluate(detector).psd_curves(weights)[self.measure]
            for weight in weights:
                values = 0 * ones
                for label, curve in curves.compute_rocs(weight, severity).by_class.items():
                    values[label] = curve.area(criterion.max_efpr)
                yield values, ones
        else:
            for values in detector.areas_under(weights)[self.measure]:
                yield np.nan_to_num(values), ones

    def _evaluate(self, detector: Detector, detections: Events | None = None) -> Evaluation:
        """Count any detections, without the checks that `evaluate_aligned` would repeat."""
        rules, reference, classes = self.rules, self.aligned.reference, self.aligned.classes
        truth = reference.truth(len(classes), detections)
        counts = None if detections is None else rules.criterion.count(truth, detections)
        return Evaluation(
            rules, reference, classes, truth, detector.severity, counts, detector=detector
        )


def run_searches(searches: Sequence[Search]) -> None:
    """Try all settings of all searches, in an order that applies each median filter only once."""
    steps = [
        (setting, search)
        for search in searches
        for setting in dict.fromkeys(chain(*search.settings.values()))
    ]
    steps.sort(key=lambda step: (step[0].median_filter, str(step[0].boxes)))
    for setting, search in track_progress(steps, "Trying settings"):
        search.try_setting(setting)


class _HeldOutDetector(Detector):
    """Joins the sweeps of the folds, each of which has its own post-processing."""

    folds: list[tuple[Detector, Array]]

    def sweeps(self) -> Sweeps:
        return _join_sweeps(detector.sweeps() for detector, _ in self.folds)

    def sweep_for_psds(self, *arguments: Any) -> Sweeps:
        return _join_sweeps(detector.sweep_for_psds(*arguments) for detector, _ in self.folds)


def _keep_frames(aligned: Aligned, clips: Array) -> Aligned:
    """Remove the frames of all but these clips, while every clip keeps its number."""
    scores, reference = copy(aligned.scores), copy(aligned.reference)
    if regions := copy(reference.regions):
        regions.offset = np.where(clips, regions.offset, regions.onset)
        reference.regions = regions
    elif scores:
        is_kept = clips if aligned.windows is None else clips[aligned.windows.clip]
        scores.values, scores.frames = list(scores.values), list(scores.frames)
        for row in (~is_kept).nonzero()[0].tolist():
            scores.values[row], scores.frames[row] = scores.values[row][:0], _NO_FRAMES
    return replace(aligned, reference=reference, scores=scores, cached_tracks={})


def _join_sweeps(folds: Iterable[Sweeps]) -> Sweeps:
    by_class: dict[int, list[Sweep]] = {}
    for sweeps in folds:
        for label, sweep in sweeps:
            by_class.setdefault(label, []).append(sweep)
    return ((label, Sweep.concat(parts)) for label, parts in by_class.items())
