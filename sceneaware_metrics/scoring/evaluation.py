"""The outcome of scoring one system under one set of rules, and the signature that describes it."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from copy import copy
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from ..core.annotations import digest, hash_named_events
from ..core.arrays import Array
from ..core.counts import FALSE_ALARM, MISS, Counts, Severity, Totals, Truth
from ..core.events import MICROSECONDS, NO_EVENTS, Events
from ..core.measures import AREAS, AVERAGES, PSDS_VALUES, mean_of_defined
from ..core.names import index_names
from ..core.tracks import Confidences
from ..criteria.criterion import format_shortest
from ..criteria.curves import ThresholdRule
from ..criteria.psd_roc import PsdCurves, Rocs
from ..errors import InputError, SettingError
from ..readers import PostprocessOrigin
from ..version import VERSION
from .detection import Detector, ScoreCurve, find_row_confidences, find_scores
from .postprocessing import Postprocess
from .reference import Reference
from .rules import PER_CLIP, Rules

THRESHOLD_RULE_NOTICE = "Each class's threshold is the one with the"
EXCERPTS_PER_OUTCOME = {FALSE_ALARM: 6, MISS: 4}
EXCERPT_CONTEXT, LONGEST_EXCERPT = 2 * MICROSECONDS, 10 * MICROSECONDS
SAMPLED_EVENTS = 20
KEPT_ROWS_PER_COUNT = 4
"""A table about as large as its counts is kept, because most rankings never read errors' scores."""


class Signature(NamedTuple):
    """How a result was made. Results can be ranked together if their `rules` are equal.

    `str()` gives the line that is published.
    """

    rules: dict[str, str]
    system: dict[str, str]
    """The system's own post-processing."""

    def differences(self, other: Signature) -> list[str]:
        """List the rules in which two signatures differ."""
        names = {**self.rules, **other.rules}
        return [name for name in names if self.rules.get(name) != other.rules.get(name)]

    @property
    def settings(self) -> str:
        """The rules as text for a heading, without the ranking value and the hashes."""
        left_out = ("rank_by", "ref", "incidence", "version")
        return _join_fields({n: text for n, text in self.rules.items() if n not in left_out})

    @property
    def rules_text(self) -> str:
        """The rules as text."""
        return _join_fields(self.rules)

    def __str__(self) -> str:
        return (
            f"{self.rules_text} | {_join_fields(self.system)}" if self.system else self.rules_text
        )


class ErrorScores(NamedTuple):
    """What is kept of a system's scores to explain its errors."""

    peaks: Array
    """For each row of the counts that is an error, its class's highest score there, or NaN."""
    curves: dict[int, ScoreCurve]
    """The score curve in each excerpt that has one, by the number of the excerpt."""


@dataclass(eq=False)
class Evaluation:
    """The counts of one system, as arrays. Costly values are computed when first read."""

    rules: Rules
    reference: Reference
    classes: list[str]
    """The reference's classes, followed by those that only the system has."""
    truth: Truth
    severity: Severity | None
    counts: Counts | None
    """None if the system has no single set of detections, as with several operating points."""
    notices: list[str] = field(default_factory=list)
    detections: Events | None = None
    postprocess: Postprocess = field(default_factory=Postprocess)
    """The threshold and median filter that were applied to each class."""
    system_fields: dict[str, str] = field(default_factory=dict)
    """The system's part of the signature."""
    hop: float | None = None
    """The seconds per frame, for frame scores."""
    detector: Detector | None = None
    """The system's output, until `release_scores` is called."""
    kept_rows: Confidences | None = None
    """After that, the system's confidences if they are few, for `error_scores`."""
    estimate_columns: Mapping[str, str] = field(default_factory=dict)
    """The column of the system's tables that was read for each role."""

    @property
    def columns(self) -> dict[str, dict[str, str]]:
        """For each side, the column that was read for each role, unless it has the role's name."""
        sides = {"reference": self.reference.annotations.columns, "estimate": self.estimate_columns}
        return {
            side: {role: header for role, header in columns.items() if header != role}
            for side, columns in sides.items()
        }

    @property
    def input_notices(self) -> list[str]:
        """The notices, without the one that only restates what a threshold rule does."""
        return [notice for notice in self.notices if not notice.startswith(THRESHOLD_RULE_NOTICE)]

    @cached_property
    def totals(self) -> Totals:
        """The counts summed by class, by scene and overall, with their measures."""
        reference = self.reference
        counts = self.counts or Counts.from_events(
            NO_EVENTS, NO_EVENTS, NO_EVENTS, np.zeros(self.truth.clips)
        )
        severity = None
        if self.severity is not None:
            (false,) = (counts.outcome == FALSE_ALARM).nonzero()
            severity = np.zeros(len(counts.outcome))
            severity[false] = self.severity(counts.where.clip[false], counts.where.label[false])
        return Totals(
            counts,
            severity,
            reference.scene,
            len(reference.scenes),
            len(self.classes),
            len(reference.classes),
            reference.durations,
            self.counts is not None,
            reference.clip_class,
        )

    @cached_property
    def error_rows(self) -> Array:
        """The rows of the counts that are errors: severe and longest first, and misses last."""
        counts, severity = self.totals.counts, self.totals.severity
        (rows,) = np.isin(counts.outcome, (FALSE_ALARM, MISS)).nonzero()
        where, is_miss = counts.where[rows], counts.outcome[rows] == MISS
        mildness = np.zeros(len(rows)) if severity is None else -severity[rows]
        keys = where.label, where.onset, where.clip, where.onset - where.offset, mildness, is_miss
        return rows[np.lexsort(keys)]

    def select_excerpts(self) -> tuple[Array, Events]:
        """Select the worst errors. Return their places in `error_rows` and the time around each."""
        counts = self.totals.counts
        outcomes = counts.outcome[self.error_rows]
        places = np.concatenate(
            [(outcomes == kind).nonzero()[0][:most] for kind, most in EXCERPTS_PER_OUTCOME.items()]
        )
        errors = counts.where[self.error_rows[places]]
        after = EXCERPT_CONTEXT
        if not self.rules.criterion.needs_times:  # go to the first event of the class in the clip
            events = Events.concat([self.truth.events, self.detections or NO_EVENTS])
            for row, (clip, label) in enumerate(zip(errors.clip, errors.label, strict=True)):
                onset = events.onset[(events.clip == clip) & (events.label == label)].min()
                errors.onset[row], errors.offset[row], after = onset, onset + 1, LONGEST_EXCERPT
        start = np.maximum(errors.onset - EXCERPT_CONTEXT, 0)
        end = np.minimum(start + LONGEST_EXCERPT, errors.offset + after)
        if self.reference.durations is not None:
            # An error may lie past the end of its clip, and must still be shown.
            end = np.minimum(end, np.maximum(self.reference.durations[errors.clip], errors.offset))
        return places, replace(errors, onset=start, offset=end)

    @cached_property
    def error_scores(self) -> ErrorScores | None:
        """The score of each error and the curves of the excerpts, if the system has scores."""
        detector, criterion = self.detector, self.rules.criterion
        output = detector.output if detector and detector.has_values else self.kept_rows
        if output is None or self.counts is None:
            return None
        rows, (_, excerpts) = self.error_rows, self.select_excerpts()
        errors = self.counts.where[rows]
        ends = output.ends(self.truth.clips)
        if not criterion.needs_times:
            errors = replace(errors, offset=ends[errors.clip] + 1)
        with_curve = len(excerpts) if ends.max() > 1 else 0  # tags last at most a microsecond
        spans = Events.concat([excerpts, errors])
        peaks, curves = find_scores(output, self.truth, spans, with_curve)
        scores = np.full(len(self.counts.outcome), np.nan, peaks.dtype)
        scores[rows] = np.where(peaks > -np.inf, peaks, np.nan)[len(excerpts) :]
        is_row = criterion.pairs_rows and self.rules.merge_gap is None
        if is_row and isinstance(output, Confidences):
            # A false positive has its own confidence, even if a more confident row overlaps it.
            is_false = self.counts.outcome == FALSE_ALARM
            scores[is_false] = find_row_confidences(
                output, self.counts.where[is_false], self.list_thresholds()
            )
        return ErrorScores(scores, curves)

    def list_thresholds(self) -> Array:
        """List the threshold that was applied to each class, or -inf if there was none."""
        applied = self.postprocess.threshold
        by_class = applied if isinstance(applied, dict) else {}
        return np.array([by_class.get(name, -np.inf) for name in self.classes])

    def list_undetected_classes(self) -> list[str]:
        """List the classes that have a threshold, but neither hits nor false positives."""
        is_detected = self.by_class("tp") + self.by_class("fp") > 0
        is_undetected = ~is_detected & (self.list_thresholds() > -np.inf)
        return sorted(self.classes[label] for label in is_undetected.nonzero()[0])

    @property
    def sweepable(self) -> Detector | None:
        """The detector, if it has scores or confidences whose thresholds can be swept."""
        return self.detector if self.detector and self.detector.output else None

    @cached_property
    def areas(self) -> dict[str, Array]:
        """Each class's AUROC, partial AUROC and average precision, where they exist."""
        rules = self.rules
        names = [name for name in AREAS if name in rules.criterion.extra_measures]
        if self.sweepable is None or not names:
            return {}
        try:
            return {name: self.sweepable.areas[name] for name in names}
        except InputError:
            # Events cannot always be swept, and that must not stop a user who asked only for F.
            if "auroc" in names or rules.rank_by.endswith(AREAS):
                raise
            return {}

    @cached_property
    def curves(self) -> dict[int, dict[str, Array]] | None:
        """Each class's measures by threshold, if the rules ask for them and there are scores."""
        if not self.rules.curves or self.sweepable is None:
            return None
        most = None if self.rules.curves is True else self.rules.curves
        return {label: curve.columns(most) for label, curve in self.sweepable.curves()}

    @cached_property
    def rocs(self) -> dict[str, Rocs]:
        """The PSD-ROC curves of each kind of PSDS, by its name."""
        weights = np.ones(self.truth.clips)
        return {
            name: curves.compute_rocs(weights, severity)
            for name, (curves, severity) in self.psd_curves(()).items()
        }

    def psd_curves(
        self, resamples: Iterable[Array]
    ) -> dict[str, tuple[PsdCurves, Severity | None]]:
        """Sweep the thresholds for each kind of PSDS, so that it holds under these clip weights."""
        criterion, detector = self.rules.psds, self.detector
        if criterion is None or detector is None:
            return {}
        plain = PsdCurves(criterion, self.truth, detector.sweep_for_psds(False, resamples))
        found: dict[str, tuple[PsdCurves, Severity | None]] = {"psds": (plain, None)}
        if self.severity is not None:
            found["scene_psds"] = plain, self.severity
        if self.rules.try_filters and self.hop is not None:
            sweeps = detector.sweep_for_psds(True, resamples)
            found["pi_psds"] = PsdCurves(criterion, self.truth, sweeps), None
        return found

    @cached_property
    def class_psds(self) -> dict[str, Array]:
        """Each class's area under its own PSD-ROC, for each kind of PSDS."""
        found = {}
        for name, rocs in self.rocs.items():
            found[name] = np.full(len(self.classes), np.nan)
            for label, curve in rocs.by_class.items():
                found[name][label] = curve.area(self._max_efpr)
        return found

    def by_class(self, measure: str) -> Array:
        """Return one measure for each class."""
        if measure in PSDS_VALUES:
            return self.class_psds[measure]
        return self.areas[measure] if measure in AREAS else self.totals.by_class[measure]

    def value(self, name: str) -> float:
        """Return an overall value, such as "micro.hm" or "psds". Raise KeyError for other names."""
        average, _, measure = name.partition(".")
        if name in PSDS_VALUES:
            return self.rocs[name].overall.area(self._max_efpr) if name in self.rocs else np.nan
        if average == "macro" and measure in AREAS:
            return float(mean_of_defined(self.areas[measure]))
        if average not in AVERAGES:
            raise KeyError(name)
        return float(getattr(self.totals, average)[measure])

    @cached_property
    def signature(self) -> Signature:
        rules, reference, extent = self.rules, self.reference.original, None
        if self.sweepable and reference.durations is None and rules.ranks_by_segment_scores:
            # Without durations, AUROC depends on where this system's scores end.
            lengths = self.sweepable.lengths
            truth = self.truth._replace(durations=lengths)
            segments = rules.criterion.count(truth, NO_EVENTS).segments
            extent = digest(None if segments is None else segments.tolist())
        preset, gap = rules.preset, rules.merge_gap
        incidence = reference.incidence.fingerprint if reference.incidence else "none"
        fields = {
            "criterion": rules.criterion,
            "preset": preset.name,
            "own_clips": preset.own_clips and "yes",
            "shots": preset.shots,
            "threshold": rules.threshold_rule,
            "merge_gap": gap is not None and format_shortest(gap / MICROSECONDS),
            "regions": rules.regions and "yes",
            "classes": rules.classes and digest(reference.classes),
            "map_labels": rules.map_labels and digest(rules.map_labels),
            "unknown_clips": rules.unknown_clips != "error" and rules.unknown_clips,
            "try_filters": ",".join(map(str, rules.try_filters)),
            "rank_by": rules.rank_by,
            "extent": extent,
            "bootstrap": rules.bootstrap,
            "seed": rules.bootstrap and str(rules.seed),
            "jackknife": rules.jackknife and "yes",
            "ref": reference.fingerprint,
            "incidence": PER_CLIP if rules.per_clip else incidence,
            "version": VERSION,
        }
        return Signature(keep_set_fields(fields), self.system_fields)

    def with_scenes(self, scenes: list[str], names: list[str]) -> Evaluation:
        """Return the same counts with the clips grouped differently, as if by scene.

        `scenes` has each clip's group, and `names` the groups in order. Severities do not change.
        """
        reference = copy(self.reference)
        reference.scenes, reference.scene = names, index_names(scenes, names)
        grouped = replace(self, reference=reference)
        grouped.totals = replace(self.totals, scene=reference.scene, scenes=len(names))
        return grouped

    def with_origin(
        self, postprocess: Postprocess, rule: ThresholdRule | None, is_tuned: bool = False
    ) -> Postprocess:
        """Record in the post-processing how it was made, so that a later misuse gives a notice.

        `rule` selected its thresholds, if any did. `is_tuned` tells that other settings were tuned.
        """
        was_picked = is_tuned or rule
        if not was_picked and self.postprocess.origin:
            return replace(postprocess, origin=self.postprocess.origin)
        filters = postprocess.median_filter
        origin = PostprocessOrigin(
            str(self.signature),
            str(self.rules.criterion),
            self.reference.content_hash if was_picked else "",
            self.hop if filters else None,
            summarize_by_class(filters) if isinstance(filters, dict) else "1",
            "gate" in self.system_fields,
            rule and rule.fallback,
            boxed=bool(postprocess.boxes),
            undetected=tuple(self.list_undetected_classes() if rule else ()),
        )
        if is_tuned:
            sample = hash_named_events(self.reference.annotations)[:SAMPLED_EVENTS]
            origin = origin._replace(tuned_for=self.rules.rank_by, event_sample=tuple(sample))
        return replace(postprocess, origin=origin)

    def release_scores(self) -> None:
        """Compute all values that need the system's scores, and then let go of the scores."""
        output = self.detector.output if self.detector else None
        most_rows = KEPT_ROWS_PER_COUNT * len(self.counts.outcome) if self.counts else 0
        if isinstance(output, Confidences) and len(output.events) <= most_rows:
            self.kept_rows = output
        elif output:
            _ = self.error_scores
        _ = self.areas, self.rocs, self.signature
        with suppress(SettingError):  # raised again if the curves are read
            _ = self.curves
            self.detector = None

    def __getstate__(self) -> dict[str, Any]:
        """Pickle the values without the system's scores, which may be very large."""
        light = object.__new__(Evaluation)
        vars(light).update(vars(self))
        light.release_scores()
        return vars(light)

    @property
    def _max_efpr(self) -> float:
        assert self.rules.psds is not None
        return self.rules.psds.max_efpr


def joint_system_fields(signatures: Sequence[Signature]) -> dict[str, str]:
    """Combine the system fields of several runs or folds, listing each value where they differ."""
    names = dict.fromkeys(name for signature in signatures for name in signature.system)
    return {
        name: "/".join(sorted({signature.system.get(name, "none") for signature in signatures}))
        for name in names
    }


def summarize_by_class(values: Mapping[str, float | str]) -> str:
    """Write a per-class setting for a signature: its value if all classes share it, or a hash."""
    distinct = set(values.values())
    return str(distinct.pop()).removesuffix(".0") if len(distinct) == 1 else digest(values)


def keep_set_fields(fields: Mapping[str, Any]) -> dict[str, str]:
    """Turn the fields of a signature into text, and drop those that are not set."""
    return {name: str(value) for name, value in fields.items() if value}


def _join_fields(fields: Mapping[str, str]) -> str:
    return " ".join(
        text if name == "criterion" else f"{name}:{text}" for name, text in fields.items()
    )
