"""Score systems against one reference: the steps in their order, and what each step requires."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Sequence
from copy import copy
from dataclasses import replace
from typing import Any

from ..core.annotations import Annotations, digest
from ..core.clips import explain_how_to_give_scenes
from ..core.measures import AREAS, NEGATIVE_RATES, PSDS_VALUES, is_threshold_free
from ..core.regions import cut_reference, join_windows
from ..core.scores import Scores
from ..errors import InputError, SettingError, choose_wording, listed, option
from ..readers import FilePath, ReadOptions, read_few_shot, read_reference, read_scores, read_system
from . import checks
from .alignment import Aligned, Output, align
from .detection import Detector
from .evaluation import Evaluation, keep_set_fields, summarize_by_class
from .postprocessing import Postprocess, System
from .reference import Reference
from .rules import Rules, check_rules, make_read_options


class Scorer:
    """Reads the reference once, and then scores any number of systems under each preset.

    Args:
        ref: The reference, in any form that `evaluate` takes.
        all_rules: The rules of each preset.
        is_ranking: Whether several systems will be compared.
        part: The name of the challenge's part that it scores, if any.
    """

    def __init__(
        self,
        ref: Any,
        all_rules: Sequence[Rules],
        is_ranking: bool = False,
        part: str | None = None,
    ) -> None:
        self.all_rules, self.part, self._is_ranking = all_rules, part, is_ranking
        self._references: dict[Hashable, Reference] = {}
        self._notices: dict[str | None, list[str]] = {}
        self._used_options: set[str] = set()
        self._used_label_columns: set[str] = set()
        for rules in all_rules:
            check_rules(rules)
            if _reference_key(rules) not in self._references:
                self._references[_reference_key(rules)] = self._read_reference(ref, rules)
            reference = self.get_reference(rules)
            _require_of_reference(rules, reference)
            findings = checks.check_reference(reference, rules, is_ranking)
            self._notices[rules.preset.name] = checks.enforce(findings, rules)

    def get_reference(self, rules: Rules) -> Reference:
        return self._references[_reference_key(rules)]

    def align(self, output: Output) -> list[Aligned]:
        """Match a system's output to the reference of each preset."""
        for table in output if isinstance(output, list) else ():
            self._used_label_columns |= table.label_columns
        aligned: dict[Hashable, Aligned] = {}
        for rules in self.all_rules:
            if (key := _reference_key(rules)) not in aligned:
                aligned[key] = align(self._references[key], rules, output)
                self._require_same_clips(aligned[key].reference, rules)
        return [aligned[_reference_key(rules)] for rules in self.all_rules]

    def score(self, aligned: Aligned, system: System, rules: Rules, name: str) -> Evaluation:
        """Score an aligned output under one preset. Messages call the system by its `name`."""
        system = _select_entry(system, rules)
        _require_of_system(rules, aligned, system, name)
        has_frames, postprocess = aligned.scores is not None, system.postprocess
        is_used = {
            "threshold": aligned.takes_threshold and postprocess.threshold is None,
            "median_filter": postprocess.median_filter is None
            and (has_frames or not rules.postprocess.smooths),
            "gate": system.gate is None,
            "map_labels": aligned.reference.labels.map_is_used,
            "try_filters": has_frames and rules.psds,
        }
        self._used_options.update(keyword for keyword, used in is_used.items() if used)
        evaluation = evaluate_aligned(aligned, apply_defaults(system, rules), rules)
        evaluation.notices[:0] = self._notices[rules.preset.name]
        return evaluation

    def refuse_unused_options(self, exempt: Sequence[str] = ()) -> None:
        """Refuse an option that had no effect on any of the systems that were scored."""
        rules = self.all_rules[0]
        unused_columns = sorted(set(rules.label_column) - self._used_label_columns)
        reasons = {
            "threshold": rules.postprocess.threshold is not None
            and "no system has frame scores or a confidence column without a threshold of its own",
            "median_filter": (rules.postprocess.median_filter or rules.postprocess.boxes)
            and "no system has frame scores without a median filter of its own",
            "gate": rules.gate and "each system has its own gate",
            "map_labels": rules.map_labels is not None
            and "none of the old labels, in its first column, occurs",
            "label_column": unused_columns and f"no table has the column {listed(unused_columns)}",
            "try_filters": rules.try_filters and "it needs PSDS and frame scores",
        }
        for keyword, reason in reasons.items():
            if reason and keyword not in (*self._used_options, *exempt):
                raise SettingError(
                    f"{option(keyword)} has no effect: {reason}. Correct it, or leave it out."
                )

    def _read_reference(self, ref: Any, rules: Rules) -> Reference:
        reading = make_read_options(self.all_rules, "ref")
        if rules.preset.shots:
            annotations, unsure = read_few_shot(ref, reading)
            parts = [unsure] if rules.optional is None else [rules.optional, unsure]
            rules = replace(rules, optional=Annotations.concat("the optional events", parts))
        else:
            annotations = read_reference(ref, reading, "the reference")
        self._used_label_columns |= annotations.label_columns
        if table := rules.regions:
            # A class that is annotated only outside the regions is still not a misspelling.
            rules = replace(rules, extra_classes=(*rules.extra_classes, *annotations.labels))
            annotated_only = rules.unknown_clips == "ignore"
            annotations, regions = cut_reference(
                annotations, table, rules.clips, rules.scene_pattern, annotated_only
            )
            optional = rules.optional and regions.cut_table(rules.optional, may_be_elsewhere=True)
            rules = replace(rules, clips=regions.table, optional=optional, scene_pattern=None)
        elif rules.criterion.averages_frames:
            annotations, clips = join_windows(annotations, rules.clips)
            rules = replace(rules, clips=clips)
        return Reference(annotations, rules)

    def _require_same_clips(self, reference: Reference, rules: Rules) -> None:
        """Refuse a system that adds silent clips, if it is to be tested against other systems."""
        has_intervals = rules.bootstrap or rules.jackknife
        if self._is_ranking and has_intervals and reference is not reference.original:
            added = sorted({*reference.clips} - {*reference.original.clips})
            raise InputError(
                f"All systems must have the same clips, but this one adds {listed(added)}. "
                f"Correct the names, or list them in {option('clips')}."
            )


def read_output(
    system: System,
    all_rules: Sequence[Rules],
    read_folder: Callable[[FilePath], Scores] = read_scores,
) -> Output:
    """Read a system's output once for all presets. `read_folder` reads a folder of frame scores."""
    reading = make_estimate_read_options(system, all_rules)
    may_be_operating_points = any(rules.psds for rules in all_rules)
    return read_system(system.output, reading, may_be_operating_points, read_folder)


def make_estimate_read_options(system: System, all_rules: Sequence[Rules]) -> ReadOptions:
    """Say how to read a system's tables, and whether the result depends on their confidences."""
    needs_confidence = any(
        apply_defaults(system, rules).postprocess.threshold is not None
        or rules.threshold_rule
        or is_threshold_free(rules.rank_by)
        for rules in all_rules
    )
    return make_read_options(all_rules, "est")._replace(confidence=needs_confidence)


def apply_defaults(system: System, rules: Rules) -> System:
    """Complete a system's own post-processing with the options, and then with the preset."""
    system = _select_entry(system, rules).with_defaults(rules.postprocess, rules.gate)
    return system.with_defaults(rules.preset_threshold)


def _select_entry(system: System, rules: Rules) -> System:
    """Keep only this preset's entry, if the system has post-processing for several presets."""
    system = copy(system)
    system.postprocess = system.postprocess.for_preset(rules.preset.name)
    return system


def evaluate_aligned(aligned: Aligned, system: System, rules: Rules) -> Evaluation:
    """Post-process an aligned output, check that it is plausible, and count its hits and errors."""
    reference, classes = aligned.reference, aligned.classes
    # Scores that were reduced while they were streamed bring their own kind of detector.
    detector: Detector = getattr(aligned.scores, "detector_type", Detector)(aligned, system, rules)
    thresholds = detector.choose_thresholds()
    findings = list(checks.check_scale(detector))
    notices = [*reference.notices, *aligned.notices, *checks.enforce(findings, rules)]

    truth, detections, counts = detector.truth, None, None
    if len(aligned.tables) <= 1 and not any(finding.voids_counts for finding in findings):
        (detections,) = detector.detect(thresholds)
    notices += checks.enforce(checks.check_output(detector, detections), rules)
    if detections is not None:
        truth = reference.truth(len(classes), detections)
        counts = rules.criterion.count(truth, detections)

    applied = None
    if thresholds is not None and (counts or not detector.output):
        # A class without rows here may have some where the selected thresholds are applied.
        has_threshold = detector.scored | bool(rules.threshold_rule and not aligned.scores)
        labels = has_threshold.nonzero()[0]
        applied = dict(sorted((classes[label], float(thresholds[label])) for label in labels))
    origin, filters = system.postprocess.origin, detector.filters
    is_tuned_here = origin and origin.picked_on and reference.original.has_hash(origin.picked_on)
    system_fields = {
        "threshold": not rules.threshold_rule and applied and summarize_by_class(applied),
        "median_filter": max(filters.values(), default=1) > 1 and summarize_by_class(filters),
        "boxes": detector.boxes and digest(str(sorted(detector.boxes.items()))),
        "gate": system.gate and system.gate.fingerprint,
        "tuned_on": is_tuned_here and "ref",
    }
    evaluation = Evaluation(
        rules,
        reference,
        classes,
        truth,
        detector.severity,
        counts,
        notices,
        detections,
        Postprocess(applied, filters or None, origin, detector.boxes or None),
        keep_set_fields(system_fields),
        aligned.scores.hop if aligned.scores else None,
        detector,
        estimate_columns=dict((aligned.scores or aligned.tables[0]).columns),
    )
    _ = evaluation.rocs  # now, while the caller's scores are certain to be unchanged
    notices += checks.describe_evaluation(evaluation, system)
    return evaluation


def _reference_key(rules: Rules) -> Hashable:
    """Return what makes two presets need separately prepared references."""
    preset = rules.preset
    return preset.shots, preset.left_out, preset.own_clips, rules.criterion.averages_frames


def _require_of_reference(rules: Rules, reference: Reference) -> None:
    """Refuse a reference that lacks the durations, scenes or times that the rules need."""
    criterion = rules.criterion
    average, _, measure = rules.rank_by.rpartition(".")
    counts_time = measure == "fp_per_hour" or (measure in NEGATIVE_RATES and criterion.needs_times)
    if reference.durations is None and (criterion.needs_durations or counts_time):
        raise InputError(
            f"{'PSDS' if criterion.needs_durations else rules.rank_by} needs the duration of each "
            f"clip. Give {option('clips')} a table with filename and duration, or one duration."
        )
    if average.startswith("scene_") and not reference.scenes:
        raise InputError(
            f"Ranking by {rules.rank_by} needs one scene for each clip. "
            f"{explain_how_to_give_scenes()}"
        )
    _require_times(rules, reference.annotations)
    for column in rules.by:
        reference.list_column(column)


def _require_of_system(rules: Rules, aligned: Aligned, system: System, name: str) -> None:
    """Refuse a kind of output that cannot give what the rules ask for."""
    _require_times(rules, aligned)
    rank_by, rule = rules.rank_by, rules.threshold_rule
    if len(aligned.tables) > 1 and rank_by not in PSDS_VALUES:
        raise SettingError(
            f"{name} is a set of operating points, which gives only PSDS. Use "
            f"{option('preset', 'psds1')} or psds2, or score its tables as systems with "
            f"{choose_wording('`compare`', option('submissions'))}."
        )
    if not aligned.can_sweep and (rule or rank_by.endswith(AREAS)):
        subject = f"The threshold {rule}" if rule else f"Ranking by {rank_by}"
        raise SettingError(
            f"{subject} needs frame scores or a confidence column, but {name} has plain events."
        )
    if aligned.scores is None:
        if rank_by == "pi_psds":
            raise SettingError(f"Ranking by pi_psds needs frame scores, but {name} has events.")
        lacks_durations = aligned.reference.durations is None and rules.criterion.needs_times
        if lacks_durations and rank_by.endswith("auroc"):
            raise InputError(
                f"Ranking confidences by {rank_by} needs the duration of each clip, to count the "
                f"segments without a row. Give {option('clips')} a table or one duration."
            )
        if system.postprocess.smooths:
            raise SettingError(f"The median filter has no effect: {name} has no frame scores.")
    if system.postprocess.threshold is not None and not aligned.takes_threshold:
        raise SettingError(f"The threshold has no effect: {name} has no scores or confidences.")


def _require_times(rules: Rules, side: Annotations | Aligned) -> None:
    if side.untimed and rules.criterion.needs_times:
        raise InputError(
            f"{side.source} has no times, which the {rules.criterion.name} criterion needs. Give "
            f"frame scores their hop= or timestamps=; for tagging, use "
            f"{option('criterion', 'clip')}."
        )
