"""A signature says how a score was made. Results rank together if their rules are equal."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from ..core.hashes import digest
from ..core.timebase import MICROSECONDS
from ..criteria.criterion import shortest
from ..version import VERSION
from .reference import Reference
from .rules import PER_CLIP, Rules

_NOT_SETTINGS = ("rank_by", "ref", "incidence", "version")


class Signature(NamedTuple):
    """Fields by name. `str()` gives the line that is published."""

    rules: dict[str, str]
    system: dict[str, str]

    def differences(self, other: Signature) -> list[str]:
        """The names of the rules that differ."""
        names = {**self.rules, **other.rules}
        return [name for name in names if self.rules.get(name) != other.rules.get(name)]

    @property
    def settings(self) -> str:
        """For a heading: the rules without the ranking value and the hashes of the data."""
        return _words({n: text for n, text in self.rules.items() if n not in _NOT_SETTINGS})

    @property
    def of_rules(self) -> str:
        return _words(self.rules)

    def __str__(self) -> str:
        return f"{self.of_rules} | {_words(self.system)}" if self.system else self.of_rules


def rule_fields(rules: Rules, reference: Reference, extent: str | None = None) -> dict[str, str]:
    """`extent` is a hash of the clips' lengths, where the system's own output decides those."""
    incidence, preset, gap = reference.incidence, rules.preset, rules.merge_gap
    return _given(
        {
            "criterion": rules.criterion,
            "preset": preset.name,
            "own_clips": preset.own_clips and "yes",
            "shots": preset.shots,
            "threshold": rules.threshold_rule,
            "merge_gap": gap is not None and shortest(gap / MICROSECONDS),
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
            "incidence": PER_CLIP
            if rules.per_clip
            else incidence.fingerprint
            if incidence
            else "none",
            "version": VERSION,
        }
    )


def system_fields(
    thresholds: Mapping[str, float] | None,
    filters: Mapping[str, int],
    gate: str | None,
    tuned_here: bool,
) -> dict[str, str]:
    return _given(
        {
            "threshold": thresholds and of_classes(thresholds),
            "median_filter": max(filters.values(), default=1) > 1 and of_classes(filters),
            "gate": gate,
            "tuned_on": tuned_here and "ref",
        }
    )


def joint_system_fields(signatures: Sequence[Signature]) -> dict[str, str]:
    """Of several runs or folds. Where they differ, a field has each of its values."""
    names = dict.fromkeys(name for own in signatures for name in own.system)
    return {
        name: "/".join(sorted({own.system.get(name, "none") for own in signatures}))
        for name in names
    }


def of_classes(values: Mapping[str, float]) -> str:
    """The one value of all classes, or else a hash."""
    distinct = set(values.values())
    return shortest(distinct.pop()) if len(distinct) == 1 else digest(values)


def _given(fields: dict[str, Any]) -> dict[str, str]:
    return {name: str(value) for name, value in fields.items() if value}


def _words(fields: Mapping[str, str]) -> str:
    return " ".join(
        text if name == "criterion" else f"{name}:{text}" for name, text in fields.items()
    )
