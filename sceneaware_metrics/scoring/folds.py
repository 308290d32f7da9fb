"""Join the evaluations of the folds of a cross-validation into one."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from ..core.annotations import Annotations, digest
from ..core.arrays import Array
from ..core.clips import Clips
from ..core.counts import Counts
from ..core.events import NO_EVENTS, Events, as_decimal
from ..core.measures import is_threshold_free
from ..core.names import index_names, normalize_name
from ..errors import InputError, SettingError, counted, listed, option
from .evaluation import ErrorScores, Evaluation, Signature, joint_system_fields
from .postprocessing import Postprocess
from .reference import Reference

_FIELDS_PER_FOLD = ("ref", "incidence")


def pool_evaluations(folds: Sequence[Evaluation]) -> Evaluation:
    """Join the folds. A false positive keeps the severity that its own fold's incidence gave it."""
    _check_rules(folds)
    _check_names(folds)
    first, reference = folds[0], _join_references(folds)
    extra = {name for fold in folds for name in fold.classes}.difference(reference.classes)
    classes = [*reference.classes, *sorted(extra)]
    clip_indices = [index_names(fold.reference.clips, reference.clips) for fold in folds]

    def join_events(parts: Iterable[Events | None]) -> Events:
        return Events.concat(
            [
                (events or NO_EVENTS).renumber(clip_index, index_names(fold.classes, classes))
                for events, clip_index, fold in zip(parts, clip_indices, folds, strict=True)
            ]
        )

    def join_per_clip(parts: Iterable[Any]) -> Array:
        return np.concatenate([*parts])[np.concatenate(clip_indices).argsort()]

    parts = [fold.totals.counts for fold in folds]
    counts = Counts(
        join_events(part.where for part in parts),
        np.concatenate([part.outcome for part in parts]),
        np.concatenate([part.amount for part in parts]),
        join_per_clip(part.substitutions for part in parts),
        None if parts[0].segments is None else join_per_clip(part.segments for part in parts),
    )
    true_events = join_events(fold.truth.events for fold in folds)
    is_alike = all(fold.postprocess == first.postprocess for fold in folds)
    pooled = Evaluation(
        first.rules,
        reference,
        classes,
        reference.truth(len(classes))._replace(events=true_events),
        None,
        counts,
        list(dict.fromkeys(notice for fold in folds for notice in fold.notices)),
        join_events(fold.detections for fold in folds),
        first.postprocess if is_alike else Postprocess(),
        joint_system_fields([fold.signature for fold in folds]),
        first.hop,
    )
    pooled.signature = Signature(_join_rule_fields(folds), pooled.system_fields)
    if severities := [fold.totals.severity for fold in folds if fold.totals.severity is not None]:
        pooled.totals = replace(pooled.totals, severity=np.concatenate(severities))
    if all(scores := [fold.error_scores for fold in folds]):
        peaks = [as_decimal(fold_scores.peaks) for fold_scores in scores if fold_scores]
        pooled.error_scores = ErrorScores(np.concatenate(peaks), {})
    return pooled


def _check_rules(folds: Sequence[Evaluation]) -> None:
    first = folds[0]
    if first.rules.psds or is_threshold_free(first.rules.rank_by):
        raise SettingError(
            "PSDS, AUROC and average precision need one sweep over all clips, so they cannot be "
            "pooled from results. Score the scores of all folds together against the whole "
            "reference."
        )
    for number, fold in enumerate(folds, 1):
        if fold.counts is None:
            raise InputError(
                f"Fold {number} has no counts to pool. Give it a threshold that suits its scores."
            )
        differing = first.signature.differences(fold.signature)
        differing = [name for name in differing if name not in _FIELDS_PER_FOLD]
        differing += [name for name, _ in _describe_input(fold) - _describe_input(first)]
        if differing:
            raise InputError(
                f"Folds 1 and {number} were scored differently: they disagree on "
                f"{listed(sorted(differing))}. Only the clips, the incidence and the "
                "post-processing may differ between folds."
            )


def _describe_input(fold: Evaluation) -> set[tuple[str, Any]]:
    """List the facts about a fold's input that its signature does not show."""
    reference = fold.reference
    return {
        ("the kind of incidence", (fold.rules.per_clip, reference.incidence is None)),
        ("having scenes", bool(reference.scenes)),
        ("having durations", reference.durations is not None),
        ("having groups", reference.groups is not None),
    }


def _check_names(folds: Sequence[Evaluation]) -> None:
    """Refuse folds that share clips, or that spell a class or a scene differently."""
    clips = Counter(clip for fold in folds for clip in fold.reference.clips)
    if repeated := [clip for clip, count in clips.items() if count > 1]:
        advice = f" To share one table of regions, give {option('unknown_clips', 'ignore')}."
        raise InputError(
            f"The folds overlap in {counted(len(repeated), 'clip')}: {listed(repeated)}. Give "
            "each fold only its own part of the reference. Runs on the same clips are not folds."
            + (advice if folds[0].rules.regions else "")
        )
    spellings: dict[tuple[str, str], set[str]] = {}
    for fold in folds:
        incidence, in_fold = fold.reference.incidence, dict[tuple[str, str], set[str]]()
        classes = [*fold.classes, *(incidence.classes if incidence else ())]
        scenes = incidence.scenes if incidence else fold.reference.scenes
        for kind, names in ("class", classes), ("scene", scenes):
            for name in names:
                in_fold.setdefault((kind, normalize_name(name)), set()).add(name)
        for (kind, key), found in in_fold.items():
            if (known := spellings.setdefault((kind, key), found)) != found:
                raise InputError(
                    f"The folds spell one {kind} as {listed(sorted(known | found))}. Choose one."
                )


def _join_references(folds: Sequence[Evaluation]) -> Reference:
    """Join the references as they were scored, without applying any rule a second time."""
    parts = [fold.reference for fold in folds]
    required, optional = [], []
    for part in parts:
        scenes = [part.scenes[scene] for scene in part.scene] if part.scenes else []
        pairs = [*zip(part.clips, scenes, strict=False)]
        required.append(Annotations(part.source, part.clips, part.classes, part.events, pairs))
        optional.append(Annotations(part.source, part.clips, part.classes, part.optional))
    incidences = [part.incidence for part in parts if part.incidence]
    clips = Clips.concat([part.clip_table for part in parts])
    rules = replace(
        folds[0].rules,
        preset=replace(folds[0].rules.preset, shots=0),
        incidence=incidences[0].union(*incidences[1:]) if incidences else None,
        clips=replace(clips, scenes=()) if clips.columns else Clips(),
        optional=Annotations.concat("the folds", optional),
        scene_pattern=None,
        classes=None,
        map_labels=None,
        merge_gap=None,
    )
    return Reference(Annotations.concat("the folds", required), rules)


def _join_rule_fields(folds: Sequence[Evaluation]) -> dict[str, str]:
    """Combine the rules in the folds' signatures. The order of the folds has no effect."""
    pairs = sorted([fold.signature.rules[name] for name in _FIELDS_PER_FOLD] for fold in folds)
    incidences = {incidence for _, incidence in pairs}
    return folds[0].signature.rules | {
        "ref": digest([ref for ref, _ in pairs]),
        "incidence": incidences.pop() if len(incidences) == 1 else digest(pairs),
        "folds": str(len(folds)),
    }
