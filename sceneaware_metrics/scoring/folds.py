"""The evaluations of a cross-validation's folds, joined into one."""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from ..core.annotations import Annotations
from ..core.arrays import Array
from ..core.clips import Clips
from ..core.counts import Counts, Severity, Truth
from ..core.events import Events
from ..core.hashes import digest
from ..core.measures import is_threshold_free
from ..core.names import index_names, normalize_name
from ..errors import InputError, SettingError, counted, listed
from .evaluation import Evaluation
from .postprocessing import Postprocess
from .reference import Reference
from .signature import Signature, joint_system_fields

SOURCE = "the folds"
_OWN_FIELDS = ("ref", "incidence")


class _Numbering(NamedTuple):
    """The clips and classes of all folds."""

    folds: Sequence[Evaluation]
    clips: list[str]
    classes: list[str]

    def events(self, part: Callable[[Evaluation], Events | None]) -> Events:
        parts = [
            events.renumber(self.rows(fold), index_names(fold.classes, self.classes))
            for fold in self.folds
            if (events := part(fold)) is not None
        ]
        return Events.concat(parts)

    def rows(self, fold: Evaluation) -> Array:
        return index_names(fold.reference.clips, self.clips)

    def per_clip(self, parts: Iterable[Any]) -> Array:
        rows = np.concatenate([self.rows(fold) for fold in self.folds])
        return np.concatenate([*parts])[rows.argsort()]


def pooled(folds: Sequence[Evaluation]) -> Evaluation:
    """Each false positive keeps the severity that its own fold's incidence gives it."""
    _check_rules(folds)
    _check_names(folds)
    reference = _reference(folds)
    extra = {name for fold in folds for name in fold.classes}.difference(reference.classes)
    joint = _Numbering(folds, reference.clips, [*reference.classes, *sorted(extra)])
    truth = Truth(
        joint.events(lambda fold: fold.truth.events),
        len(joint.clips),
        len(joint.classes),
        reference.durations,
        reference.optional,
    )
    first = folds[0]
    is_alike = all(fold.postprocess == first.postprocess for fold in folds)
    return Evaluation(
        first.rules,
        reference,
        joint.classes,
        truth,
        _severity(joint),
        _counts(joint),
        partial(Signature, *_signature([fold.signature for fold in folds])),
        list(dict.fromkeys(notice for fold in folds for notice in fold.notices)),
        joint.events(lambda fold: fold.detections),
        first.postprocess if is_alike else Postprocess(),
        first.hop,
    )


def _check_rules(folds: Sequence[Evaluation]) -> None:
    first = folds[0]
    if first.rules.psds or is_threshold_free(first.rules.rank_by):
        raise SettingError(
            "PSDS and the areas need one sweep over all clips, so they cannot be pooled from "
            "results. Score the scores of all folds together against the whole reference."
        )
    for number, fold in enumerate(folds, 1):
        if fold.counts is None:
            raise InputError(f"Fold {number} has no counts to pool. Give it a fitting threshold.")
        differing = [n for n in first.signature.differences(fold.signature) if n not in _OWN_FIELDS]
        differing += [name for name, has in _facts(fold).items() if has != _facts(first)[name]]
        if differing:
            raise InputError(
                f"Folds 1 and {number} were scored differently: they disagree on "
                f"{listed(differing)}. Only the clips, the incidence and the post-processing may "
                "differ between folds."
            )


def _facts(fold: Evaluation) -> dict[str, Any]:
    reference = fold.reference
    return {
        "the kind of incidence": (fold.rules.per_clip, reference.incidence is None),
        "having scenes": bool(reference.scenes),
        "having durations": reference.durations is not None,
        "having groups": reference.groups is not None,
    }


def _check_names(folds: Sequence[Evaluation]) -> None:
    clips = Counter(clip for fold in folds for clip in fold.reference.clips)
    if repeated := [clip for clip, count in clips.items() if count > 1]:
        raise InputError(
            f"The folds overlap in {counted(len(repeated), 'clip')}: {listed(repeated)}. Give "
            "each fold only its own part of the reference. Runs on the same clips are not folds."
        )
    spellings: dict[tuple[str, str], set[str]] = {}
    for fold in folds:
        incidence, own = fold.reference.incidence, dict[tuple[str, str], set[str]]()
        classes = [*fold.classes, *(incidence.classes if incidence else ())]
        scenes = incidence.scenes if incidence else fold.reference.scenes
        for kind, names in ("class", classes), ("scene", scenes):
            for name in names:
                own.setdefault((kind, normalize_name(name)), set()).add(name)
        for (kind, key), found in own.items():
            if (known := spellings.setdefault((kind, key), found)) != found:
                raise InputError(
                    f"The folds spell one {kind} as {listed(sorted(known | found))}. Choose one."
                )


def _reference(folds: Sequence[Evaluation]) -> Reference:
    """From the folds' events as they were scored, so no rule is applied a second time."""
    parts = [fold.reference for fold in folds]
    clips = [clip for part in parts for clip in part.clips]
    classes = sorted({name for part in parts for name in part.classes})
    joint, first = _Numbering(folds, clips, classes), parts[0]
    scenes = [
        (clip, part.scenes[scene])
        for part in parts
        if part.scenes
        for clip, scene in zip(part.clips, part.scene, strict=True)
    ]

    def by_clip(values: list[Any]) -> dict[str, Any] | None:
        if values[0] is None:
            return None
        return dict(zip(clips, np.concatenate(values).tolist(), strict=True))

    durations, groups = (by_clip([getattr(p, n) for p in parts]) for n in ("durations", "groups"))
    incidences = [part.incidence for part in parts if part.incidence]
    optional = joint.events(lambda fold: fold.reference.optional)
    rules = replace(
        folds[0].rules,
        preset=replace(folds[0].rules.preset, shots=0),
        incidence=first.incidence and first.incidence.union(*incidences[1:]),
        clips=Clips.old(SOURCE, durations=durations, groups=groups),
        optional=Annotations(SOURCE, clips, classes, optional),
        scene_pattern=None,
        classes=None,
        map_labels=None,
        merge_gap=None,
    )
    events = joint.events(lambda fold: fold.reference.events)
    return Reference(Annotations(SOURCE, clips, classes, events, scenes), rules)


def _counts(joint: _Numbering) -> Counts:
    parts = [fold.counts for fold in joint.folds if fold.counts]
    return Counts(
        joint.events(lambda fold: fold.counts.where if fold.counts else None),
        np.concatenate([part.outcome for part in parts]),
        np.concatenate([part.amount for part in parts]),
        joint.per_clip(part.substitutions for part in parts),
        None if parts[0].segments is None else joint.per_clip(part.segments for part in parts),
    )


def _severity(joint: _Numbering) -> Severity | None:
    parts = []
    for fold in joint.folds:
        classes = list(dict.fromkeys([*fold.classes, *joint.classes]))
        if (severity := fold.reference.severity(classes)) is None:
            return None
        own_clip = index_names(joint.clips, fold.reference.clips)
        parts.append((severity, own_clip, index_names(joint.classes, classes)))
    return partial(_in_own_fold, parts)


def _in_own_fold(
    folds: list[tuple[Severity, Array, Array]], clip: Array, label: Array | int
) -> Array:
    found, labels = np.zeros(len(clip)), np.broadcast_to(label, len(clip))
    for severity, own_clip, own_label in folds:
        (rows,) = (own_clip[clip] >= 0).nonzero()
        found[rows] = severity(own_clip[clip[rows]], own_label[labels[rows]])
    return found


def _signature(signatures: list[Signature]) -> Signature:
    """The same for any order of the folds."""
    pairs = sorted([own.rules[name] for name in _OWN_FIELDS] for own in signatures)
    incidences = {incidence for _, incidence in pairs}
    rules = signatures[0].rules | {
        "ref": digest([ref for ref, _ in pairs]),
        "incidence": incidences.pop() if len(incidences) == 1 else digest(pairs),
        "folds": str(len(signatures)),
    }
    return Signature(rules, joint_system_fields(signatures))
