"""From a system's output to its evaluation: the steps in their order."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterable
from functools import partial
from typing import Any

from ..core.annotations import Annotations
from ..core.arrays import Array
from ..core.counts import Truth
from ..core.events import NO_EVENTS
from ..core.hashes import digest
from ..core.measures import AREAS, is_threshold_free
from ..core.scores import Scores
from ..criteria import PSDS
from ..criteria.psd_roc import PsdCurves
from ..errors import InputError, SettingError, listed, option
from ..readers import FilePath, Gate, read_few_shot, read_reference, read_scores, read_system
from ..streaming.reduction import read_reduced
from . import checks, needs
from .alignment import Aligned, align
from .detection import Detector, detector_of
from .evaluation import Evaluation
from .postprocessing import Postprocess
from .reference import Reference, with_optional
from .rules import Rules, Settings
from .signature import Signature, rule_fields, system_fields
from .swept import Swept
from .system import System
from .windows import joined_windows


class Scorer:
    """Prepares the reference once, and then scores any number of systems under each preset."""

    def __init__(self, ref: Any, settings: Settings, has_rivals: bool = False) -> None:
        self.settings, self._has_rivals = settings, has_rivals
        self._references: dict[Hashable, Reference] = {}
        self._label_columns: set[str] = set()
        self._seen_scores = self._seen_frames = self._seen_unfiltered = self._seen_ungated = False
        for rules in settings.rules:
            needs.check_rules(rules)
            if _layout(rules) not in self._references:
                self._references[_layout(rules)] = self._reference(ref, rules)
            needs.check_reference(rules, self.reference(rules))
        self._notices = {
            rules.preset.name: checks.judged(
                checks.of_reference(self.reference(rules), rules), rules
            )
            for rules in settings.rules
        }

    def reference(self, rules: Rules) -> Reference:
        return self._references[_layout(rules)]

    def read(self, system: System, keep_scores: bool = False) -> list[Aligned]:
        """The system's output, aligned for each of the rules.

        A large folder of scores is reduced as it is read, unless they are to be kept.
        """
        all_rules, reference = self.settings.rules, self.reference(self.settings.rules[0])
        streamed = partial(read_reduced, self.settings, system, reference)
        found = read_output(system, self.settings, read_scores if keep_scores else streamed)
        for table in found if isinstance(found, list) else ():
            self._label_columns |= table.label_columns
        layouts = {_layout(rules): rules for rules in all_rules}
        aligned = {key: self._aligned(found, rules) for key, rules in layouts.items()}
        return [aligned[_layout(rules)] for rules in all_rules]

    def score_all(self, system: System, name: str) -> list[Evaluation]:
        """The only system's evaluation under each of the rules."""
        steps = zip(self.read(system), self.settings.rules, strict=True)
        evaluations = [self.score(aligned, system, rules, name) for aligned, rules in steps]
        self.check_all_used()
        return evaluations

    def score(self, aligned: Aligned, system: System, rules: Rules, name: str) -> Evaluation:
        needs.check_system(rules, aligned, system, name)
        self._seen_scores |= needs.has_scores(aligned) and system.postprocess.threshold is None
        self._seen_frames |= aligned.scores is not None
        self._seen_unfiltered |= bool(aligned.scores) and system.postprocess.median_filter is None
        self._seen_ungated |= system.gate is None
        system = system.over(self.settings.postprocess, self.settings.gate)
        system = system.over(rules.preset_threshold)
        evaluation = evaluated(aligned, system, rules, self.reference(rules))
        evaluation.notices[:0] = self._notices[rules.preset.name]
        if self._has_rivals:
            evaluation.notices += checks.judged(checks.of_ranking(aligned.reference, rules), rules)
        return evaluation

    def check_all_used(self) -> None:
        """Refuse a setting that had no effect on any system."""
        postprocess, all_rules = self.settings.postprocess, self.settings.rules
        unseen = set(self.settings.ref_reading.label_columns) - self._label_columns
        map_is_used = any(own.labels.map_is_used for own in self._references.values())
        if postprocess.threshold is not None and not self._seen_scores:
            setting = "threshold"
            reason = "no system has frame scores or a confidence column without one of its own"
        elif postprocess.smooths and not self._seen_frames:
            setting, reason = "median filter", "no system has frame scores"
        elif postprocess.median_filter and self._seen_frames and not self._seen_unfiltered:
            setting, reason = "median filter", "each system with frame scores has its own"
        elif self.settings.gate is not None and not self._seen_ungated:
            setting, reason = "gate", "each system has its own"
        elif all_rules[0].map_labels is not None and not map_is_used:
            setting, reason = "label map", "none of its old labels, in its first column, occurs"
        elif unseen:
            setting, reason = "label column", f"no table has the column {listed(sorted(unseen))}"
        elif all_rules[0].try_filters and not (
            self._seen_frames and any(rules.psds for rules in all_rules)
        ):
            setting, reason = "list of filters to try", "it needs PSDS and frame scores"
        else:
            return
        raise SettingError(f"The {setting} has no effect: {reason}. Correct it, or leave it out.")

    def _reference(self, ref: Any, rules: Rules) -> Reference:
        if rules.preset.shots:
            annotations, unsure = read_few_shot(ref, self.settings.ref_reading)
            rules = with_optional(rules, unsure)
        else:
            annotations = read_truth(ref, self.settings)
        self._label_columns |= annotations.label_columns
        if rules.criterion.averages_frames:
            annotations, rules = joined_windows(annotations, rules)
        return Reference(annotations, rules)

    def _aligned(self, output: list[Annotations] | Scores, rules: Rules) -> Aligned:
        reference = self.reference(rules)
        aligned = align(reference, rules, output)
        is_resampled = rules.bootstrap or rules.jackknife
        if self._has_rivals and is_resampled and aligned.reference is not reference:
            added = sorted({*aligned.reference.clips} - {*reference.clips})
            raise InputError(
                f"All systems are resampled on the same clips, and this one adds {listed(added)}. "
                f"Correct the names, or list them in {option('clips')}."
            )
        return aligned


def read_truth(ref: Any, settings: Settings) -> Annotations:
    return read_reference(ref, settings.ref_reading, "the reference")


def read_output(
    system: System, settings: Settings, read_files: Callable[[FilePath], Scores] = read_scores
) -> list[Annotations] | Scores:
    has_threshold = system.over(settings.postprocess).postprocess.threshold is not None
    needs_confidence = has_threshold or any(
        rules.threshold_rule or rules.preset_threshold or is_threshold_free(rules.rank_by)
        for rules in settings.rules
    )
    reading = settings.est_reading._replace(confidence=needs_confidence)
    return read_system(
        system.output, reading, any(rules.psds for rules in settings.rules), read_files
    )


def _layout(rules: Rules) -> Hashable:
    """What makes rules read the reference and the systems differently."""
    return rules.preset.shots, rules.preset.left_out, rules.criterion.averages_frames


def evaluated(aligned: Aligned, system: System, rules: Rules, signed: Reference) -> Evaluation:
    """`signed` is the reference before any clips of this system were added to it."""
    reference, classes, criterion = aligned.reference, aligned.classes, rules.criterion
    truth, severity = reference.truth(len(classes)), reference.severity(classes)
    detector = detector_of(aligned, system, rules)
    output, swept = detector.output, None
    hop = aligned.scores.scores.hop if aligned.scores else None
    if output is not None:
        sweep = partial(detector.sweeps, truth)
        ends = partial(output.ends, truth.clips)
        swept = Swept(
            criterion, truth, severity, sweep, ends, output.representable, hop is not None
        )

    thresholds = (
        swept.picked(rules.threshold_rule)
        if rules.threshold_rule and swept
        else detector.given_thresholds()
    )
    findings = [*checks.of_system(aligned, system, rules, detector)]
    notices = [*reference.notices, *aligned.notices, *checks.judged(findings, rules)]
    is_counted = len(aligned.tables) <= 1 and not any(own.voids_counts for own in findings)
    detections, counts, used = None, None, None
    if is_counted:
        (detections,) = detector.detections(thresholds)
        truth = reference.truth(len(classes), detections)
        counts = criterion.count(truth, detections)
    if thresholds is not None and (is_counted or output is None):
        # A class without rows here may have some where the picked thresholds are applied.
        kept = detector.scored | bool(rules.threshold_rule and hop is None)
        used = {classes[label]: float(thresholds[label]) for label in kept.nonzero()[0]}
        used = dict(sorted(used.items()))

    origin = system.postprocess.origin
    tuned_here = bool(origin and origin.picked_on and signed.has_hash(origin.picked_on))
    own = None if rules.threshold_rule else used
    evaluation = Evaluation(
        rules,
        reference,
        classes,
        truth,
        severity,
        counts,
        partial(_signature, rules, signed, swept, own, detector.filters, system.gate, tuned_here),
        notices,
        detections,
        Postprocess(used, detector.filters or None, origin),
        hop,
        swept,
        partial(_psd_curves, rules.psds, truth, detector) if rules.psds else None,
    )
    _ = evaluation.rocs  # now, while the caller's scores are certain to be unchanged
    notices += checks.judged(checks.of_evaluation(evaluation, system, tuned_here), rules)
    return evaluation


def _psd_curves(
    criterion: PSDS,
    truth: Truth,
    detector: Detector,
    over_filters: bool,
    resamples: Iterable[Array],
) -> PsdCurves:
    return PsdCurves(criterion, truth, detector.psd_sweeps(truth, over_filters, resamples))


def _signature(
    rules: Rules,
    reference: Reference,
    swept: Swept | None,
    thresholds: dict[str, float] | None,
    filters: dict[str, int],
    gate: Gate | None,
    tuned_here: bool,
) -> Signature:
    extent = None
    if swept and reference.durations is None and rules.rank_by.endswith(AREAS):
        # Without durations, a system's areas depend on where its own scores end.
        truth = reference.truth(len(reference.classes))
        whole = truth._replace(clips=len(swept.lengths), durations=swept.lengths)
        segments = rules.criterion.count(whole, NO_EVENTS).segments
        extent = digest(None if segments is None else segments.tolist())
    return Signature(
        rule_fields(rules, reference, extent),
        system_fields(thresholds, filters, gate.fingerprint if gate else None, tuned_here),
    )
