"""Keywords, resolved once into rules. Files are read here, so that mistakes show at once."""

from __future__ import annotations

import difflib
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from numbers import Integral
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from ..core.annotations import Annotations
from ..core.clips import NO_CLIPS, Clips
from ..core.scores import check_median_filter
from ..core.timebase import MAX_SECONDS, to_microseconds
from ..criteria import CRITERIA, PSDS, Criterion, Segment
from ..criteria.curves import ThresholdRule
from ..errors import SettingError, check_range, listed, option, quoted
from ..readers import (
    Gate,
    Reading,
    is_path,
    read_class_list,
    read_clips,
    read_gate,
    read_label_map,
    read_reference,
)
from .incidence import Incidence
from .keywords import Keywords
from .postprocessing import Postprocess, pick_of
from .presets import PRESETS, Preset
from .scenes import check_pattern

PER_CLIP = "per-clip"
UNKNOWN_CLIPS = ("error", "ignore", "silent")
MAX_RESAMPLES = 100_000
MAX_FILTERS = 200
PARAMETERS = {name: field for kind in CRITERIA.values() for name, field in kind.keywords().items()}
KEYWORDS = {"incidence", "criterion", *Keywords.__annotations__, *PARAMETERS}
_LIST_ENDINGS = (".txt", ".csv", ".tsv")
_DEFAULT_PRESET = Preset(None, Segment())


@dataclass(frozen=True)
class Rules:
    """How to score, under one preset. Fields are named after their keywords."""

    preset: Preset
    """With the keywords that override it applied."""
    rank_by: str
    threshold_rule: ThresholdRule | None = None
    preset_threshold: Postprocess | None = None
    """For systems that have none of their own."""
    incidence: Incidence | None = None
    per_clip: bool = False
    """Whether each clip's own reference events stand in for an incidence."""
    clips: Clips = NO_CLIPS
    scene_pattern: str | None = None
    classes: tuple[str, ...] | None = None
    map_labels: dict[str, str] | None = None
    unknown_clips: str = "error"
    optional: Annotations | None = None
    merge_gap: int | None = None
    """In microseconds."""
    bootstrap: int = 0
    seed: int = 0
    jackknife: bool = False
    curves: bool | int = False
    try_filters: tuple[int, ...] = ()
    diagnose: bool = False
    force: bool = False

    @property
    def criterion(self) -> Criterion:
        return self.preset.criterion

    @property
    def psds(self) -> PSDS | None:
        return self.criterion if isinstance(self.criterion, PSDS) else None

    @property
    def has_severity(self) -> bool:
        return self.per_clip or self.incidence is not None

    @property
    def side_average(self) -> str:
        """How the F, HM and IoU beside the ranking value are averaged."""
        return self.rank_by.rpartition(".")[0] or "micro"

    @property
    def title(self) -> str | None:
        """The preset's name, which says so if the challenge's settings are overridden."""
        name = self.preset.name
        return name if PRESETS.get(str(name), self.preset) == self.preset else f"{name}, modified"


class Settings(NamedTuple):
    """The rules of each preset, how to read both sides, and what holds for every system."""

    rules: list[Rules]
    ref_reading: Reading
    est_reading: Reading
    postprocess: Postprocess
    gate: Gate | None


def resolve(keywords: Mapping[str, Any]) -> Settings:
    given = _given(keywords)
    presets, threshold = _presets(given), given.get("threshold")
    ref_reading, est_reading = _reading(given, "ref", presets), _reading(given, "est", presets)
    common = _resampling(given) | _scope(given, ref_reading)
    own_threshold = None if pick_of(threshold) else threshold
    return Settings(
        [_rules(preset, threshold, common) for preset in presets],
        ref_reading,
        est_reading,
        Postprocess.of(given.get("postprocess"), own_threshold, given.get("median_filter")),
        read_gate(given["gate"]) if "gate" in given else None,
    )


def readings(keywords: Mapping[str, Any]) -> tuple[Reading, Reading]:
    """How the reference and the estimates are read under these keywords. No file is opened."""
    given = _given(keywords)
    presets = _presets(given)
    return _reading(given, "ref", presets), _reading(given, "est", presets)


def clip_table(clips: Any) -> Clips:
    """From whatever `clips=` takes."""
    if clips is None or isinstance(clips, Clips):
        return clips or NO_CLIPS
    if not isinstance(clips, int | float | np.number):
        return read_clips(clips)
    check_range("The clips' duration", float(clips), 1e-6, MAX_SECONDS)
    return NO_CLIPS._replace(common_duration=int(to_microseconds(clips)))


def label_columns(given: str | Iterable[str] | None) -> tuple[str, ...]:
    return (given,) if isinstance(given, str) else tuple(given or ())


def column_roles(given: Any, keyword: str) -> tuple[tuple[str, str], ...]:
    """From a mapping, or from "ROLE=NAME,..."."""
    if isinstance(given, Mapping):
        return tuple((str(role), str(name)) for role, name in given.items())
    parts = [part.partition("=") for part in str(given).split(",")] if given else []
    if not all(role.strip() and name.strip() for role, _, name in parts):
        raise SettingError(f"Write {option(keyword)} as ROLE=NAME,..., as in onset=begin,offset=3.")
    return tuple((role.strip(), name.strip()) for role, _, name in parts)


def _given(keywords: Mapping[str, Any]) -> dict[str, Any]:
    for name in keywords.keys() - KEYWORDS:
        close = difflib.get_close_matches(name, KEYWORDS, 1)
        hint = f" Did you mean {close[0]!r}?" if close else ""
        raise TypeError(f"There is no keyword {name!r}.{hint}")
    return {name: value for name, value in keywords.items() if value is not None}


def _rules(preset: Preset, threshold: Any, common: dict[str, Any]) -> Rules:
    has_severity = common["per_clip"] or common["incidence"] is not None
    usual = "micro.hm" if has_severity else "micro.f_score"
    rank_by = preset.rank_by or ("psds" if isinstance(preset.criterion, PSDS) else usual)
    pick = pick_of(preset.threshold if threshold is None else threshold)
    fallback = None
    if threshold is None and preset.threshold is not None and pick is None:
        fallback = Postprocess.of(threshold=preset.threshold)
    if pick_of(preset.threshold) != pick:
        preset = replace(preset, threshold=pick and str(pick))
    return Rules(replace(preset, rank_by=rank_by), rank_by, pick, fallback, **common)


def _presets(given: Mapping[str, Any]) -> list[Preset]:
    names, criterion = given.get("preset"), given.get("criterion")
    names = [names] if isinstance(names, str | Preset) else names
    presets = [Preset.named(name) for name in names or [_DEFAULT_PRESET]]
    if len({preset.name for preset in presets}) < len(presets):
        raise SettingError("A preset is given twice. Give each once.")
    if len(presets) > 1 and isinstance(criterion, Criterion):
        raise SettingError(
            "The criterion would replace that of every preset. Leave it out, or give each its "
            "own, as in Preset('mine', PSDS(max_efpr=50))."
        )
    criteria = _with_parameters([_criterion(preset, criterion) for preset in presets], given)
    return [
        replace(preset, criterion=own, rank_by=given.get("rank_by", preset.rank_by))
        for preset, own in zip(presets, criteria, strict=True)
    ]


def _criterion(preset: Preset, given: Any) -> Criterion:
    """To name the kind of criterion that a preset has already keeps its parameters."""
    if isinstance(given, Criterion):
        return given
    if given is None or given == preset.criterion.name:
        return preset.criterion
    if not isinstance(given, str) or given not in CRITERIA:
        raise SettingError(
            f"{quoted(given)} is no criterion. Use one of {listed(CRITERIA, 20)}, or an object "
            "such as Event(collar=0.5)."
        )
    return CRITERIA[given]()


def _with_parameters(criteria: list[Criterion], given: Mapping[str, Any]) -> list[Criterion]:
    wanted = {name for name in PARAMETERS.keys() & given.keys() if given[name] is not False}
    if not wanted:
        return criteria
    changed, unused = [], set(wanted)
    conditions: dict[str, str] = {}
    for criterion in criteria:
        own = wanted & criterion.keywords().keys()
        changed.append(replace(criterion, **{PARAMETERS[name].name: given[name] for name in own}))
        conditions |= changed[-1].without_effect()
        unused -= own - changed[-1].without_effect().keys()
    for name in sorted(unused):
        kinds = " or ".join(kind.name for kind in CRITERIA.values() if name in kind.keywords())
        use = f"the criterion {kinds} {conditions.get(name, '')}".strip()
        raise SettingError(f"{option(name)} has no effect here. It belongs to {use}.")
    return changed


def _reading(given: Mapping[str, Any], side: str, presets: list[Preset]) -> Reading:
    keyword = f"{side}_columns"
    return Reading(
        label_columns(given.get("label_column")),
        columns=column_roles(given.get(keyword), keyword),
        columns_keyword=keyword,
        chosen_classes="classes" in given,
        untimed=not all(preset.criterion.needs_times for preset in presets),
    )


def _resampling(given: Mapping[str, Any]) -> dict[str, Any]:
    numbers = {name: given.get(name, 0) for name in ("bootstrap", "seed", "curves")}
    for name, number in numbers.items():
        if not isinstance(number, int | Integral) or number < 0:
            raise SettingError(f"{option(name)} must be a whole number, and not negative.")
    if numbers["bootstrap"]:
        check_range("The number of resamples", numbers["bootstrap"], 2, MAX_RESAMPLES)
    check_range("The seed", numbers["seed"], 0, 2**63)
    flags = {name: bool(given.get(name)) for name in ("jackknife", "diagnose", "force")}
    if numbers["bootstrap"] and flags["jackknife"]:
        raise SettingError("Choose the bootstrap or the jackknife, not both.")
    filters = given.get("try_filters", ())
    filters = list(filters) if isinstance(filters, Iterable) else [filters]
    check_median_filter(dict(enumerate(filters)))
    check_range("The number of filters to try", len(filters), 0, MAX_FILTERS)
    return numbers | flags | {"try_filters": tuple(sorted(set(map(int, filters))))}


def _scope(given: Mapping[str, Any], reading: Reading) -> dict[str, Any]:
    """What decides which clips, classes and events are scored."""
    unknown_clips, pattern = given.get("unknown_clips", "error"), given.get("scene_pattern")
    if unknown_clips not in UNKNOWN_CLIPS:
        raise SettingError(f"{option('unknown_clips')} must be one of {listed(UNKNOWN_CLIPS)}.")
    check_pattern(pattern)
    clips, gap = clip_table(given.get("clips")), given.get("merge_gap")
    if gap is not None:
        check_range("The gap to merge", gap, 0, MAX_SECONDS)
    optional = given.get("optional")
    if optional is not None:
        optional = read_reference(optional, reading._replace(columns=()), "the optional events")
        optional = replace(optional, first_seen=None)
    incidence, per_clip = _incidence(given.get("incidence"), clips, pattern, reading)
    return {
        "incidence": incidence,
        "per_clip": per_clip,
        "clips": clips,
        "scene_pattern": pattern,
        "classes": _classes(given["classes"]) if "classes" in given else None,
        "map_labels": read_label_map(given["map_labels"]) if "map_labels" in given else None,
        "unknown_clips": unknown_clips,
        "optional": optional,
        "merge_gap": None if gap is None else int(to_microseconds(gap)),
    }


def _incidence(
    given: Any, clips: Clips, pattern: str | None, reading: Reading
) -> tuple[Incidence | None, bool]:
    """If it has to be derived, its annotations are read like the reference."""
    if isinstance(given, Criterion):
        raise SettingError("The incidence is a criterion. Pass that as criterion=.")
    parts = given if isinstance(given, list | tuple) else [given]
    if any(isinstance(part, str) and part == PER_CLIP for part in parts):
        if len(parts) > 1:
            raise SettingError(f"The incidence {PER_CLIP} cannot be united with another.")
        return None, True
    if given is None:
        return None, False
    columns = reading.label_columns
    return Incidence.of(given, clips=clips, scene_pattern=pattern, label_column=columns), False


def _classes(given: Any) -> tuple[str, ...]:
    """An entry is a class, unless it is the path of a file with an extension."""
    names: list[str] = []
    for entry in [given] if is_path(given) else given:
        is_list = is_path(entry)
        if isinstance(entry, str):  # a misspelt file must not pass for a class
            is_list = entry.lower().endswith(_LIST_ENDINGS) or (
                "." in entry and Path(entry).is_file()
            )
        names += read_class_list(entry) if is_list else [str(entry).strip()]
    if not names or "" in names:
        raise SettingError("The list of classes, or a name in it, is empty. Leave it out.")
    return tuple(sorted(set(names)))
