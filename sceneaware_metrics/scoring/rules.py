"""The table of options, and the rules that they resolve to.

Each option is declared once, as a field of `Rules`. That declaration makes it a keyword of
`evaluate` and the related functions, a flag of the commands and a key of rules files. The
parameters of the criteria are added to the table from their own declarations.
"""

from __future__ import annotations

import inspect
import textwrap
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, fields, replace
from functools import partial
from numbers import Integral
from pathlib import Path
from typing import Any, TypeVar

import numpy as np

from ..core.annotations import Annotations
from ..core.clips import NO_CLIPS, Clips, check_scene_pattern
from ..core.events import MAX_SECONDS, MICROSECONDS, to_microseconds
from ..core.measures import AREAS, AVERAGES, PSDS_VALUES, RATES
from ..core.scores import check_median_filter
from ..criteria import CRITERIA, PSDS, Criterion, Segment
from ..criteria.curves import OPTIMIZABLE, ThresholdRule
from ..errors import SettingError, check_range, listed, option, quoted
from ..readers import (
    Gate,
    ReadOptions,
    is_path,
    read_class_list,
    read_clips,
    read_gate,
    read_label_map,
    read_reference,
    read_regions,
)
from .incidence import Incidence
from .options import Option, Topic, declare, suggest_option
from .postprocessing import MedianFilter, Postprocess, parse_threshold_rule
from .presets import PRESETS, Preset, get_preset

PER_CLIP = "per-clip"
UNKNOWN_CLIPS = ("error", "ignore", "silent")
MAX_RESAMPLES = 100_000
MAX_FILTERS = 200
RANKING_VALUES = (
    *(f"{average}.{rate}" for average in AVERAGES for rate in RATES),
    *(f"macro.{area}" for area in AREAS),
    *PSDS_VALUES,
)
MAX_JOBS = 4096
_DEFAULT_PRESET = Preset(None, Segment())

Function = TypeVar("Function", bound=Callable[..., Any])


def to_clips(given: Any) -> Clips:
    """Convert whatever `clips=` takes: a table, a mapping, or one duration for all clips."""
    if given is None or isinstance(given, Clips):
        return given or NO_CLIPS
    if not isinstance(given, int | float | np.number):
        return read_clips(given)
    check_range("The clips' duration", float(given), 1e-6, MAX_SECONDS)
    return Clips(common_duration=int(to_microseconds(given)))


def to_texts(given: str | Iterable[object]) -> tuple[str, ...]:
    """Convert one text, or several, to a tuple."""
    return (given,) if isinstance(given, str) else tuple(map(str, given))


def to_column_roles(keyword: str, given: Any) -> tuple[tuple[str, str], ...]:
    """Convert a mapping, or texts of the form "ROLE=NAME,...", to pairs of role and column."""
    if isinstance(given, Mapping):
        lists = (
            (role, names if isinstance(names, list) else [names]) for role, names in given.items()
        )
        return tuple((str(role), str(name)) for role, names in lists for name in names)
    parts = [part.partition("=") for text in to_texts(given) if text for part in text.split(",")]
    if not all(role.strip() and name.strip() for role, _, name in parts):
        raise SettingError(f"Write {option(keyword)} as ROLE=NAME,..., as in onset=begin,offset=3.")
    return tuple((role.strip(), name.strip()) for role, _, name in parts)


def _to_conditions(given: Any) -> tuple[str, ...]:
    if isinstance(given, Mapping):
        return tuple(f"{column}={value}" for column, value in given.items())
    return to_texts(given)


def _to_classes(given: Any) -> tuple[str, ...]:
    """Collect class names. An entry that is the path of a file with an extension is a list."""
    names: list[str] = []
    for entry in [given] if is_path(given) else given:
        is_list = is_path(entry)
        if isinstance(entry, str):  # a misspelt file name must not pass for a class
            is_list = entry.lower().endswith((".txt", ".csv", ".tsv")) or (
                "." in entry and Path(entry).is_file()
            )
        names += read_class_list(entry) if is_list else [str(entry).strip()]
    if not names or "" in names:
        raise SettingError("The list of classes, or a name in it, is empty. Leave it out.")
    return tuple(sorted(set(names)))


def _to_gap(seconds: float) -> int:
    check_range("The gap to merge", seconds, 0, MAX_SECONDS)
    return int(to_microseconds(seconds))


def _to_filters(given: Any) -> tuple[int, ...]:
    lengths = list(given) if isinstance(given, Iterable) else [given]
    check_median_filter(dict(enumerate(lengths)))
    check_range("The number of filters to try", len(lengths), 0, MAX_FILTERS)
    return tuple(sorted(set(map(int, lengths))))


def _check_whole_number(keyword: str, highest: int, number: Any) -> Any:
    if not isinstance(number, Integral) or not 0 <= int(number) <= highest:
        raise SettingError(f"{option(keyword)} must be a whole number from 0 to {highest:,}.")
    return number


def _check_unknown_clips(given: str) -> str:
    if given not in UNKNOWN_CLIPS:
        raise SettingError(f"{option('unknown_clips')} must be one of {listed(UNKNOWN_CLIPS)}.")
    return given


@dataclass(frozen=True)
class Rules:
    """All options under one preset, checked and with their files read. Times are microseconds."""

    incidence: Incidence | None = declare(
        None,
        Topic.MAIN,
        "Which classes occur in which scene. HM needs this. Give a file, a bundled name such as "
        "tut, or per-clip for data without scenes.",
        Path,
        list[Path],
        metavar="X",
    )
    preset: Preset = declare(
        _DEFAULT_PRESET,
        Topic.MAIN,
        "A named group of settings, such as psds1 or dcase2020-task4.",
        str,
        list[str],
        metavar="NAME",
    )
    clips: Clips = declare(
        NO_CLIPS,
        Topic.MAIN,
        "A table with each clip's scene, duration or group, or one duration in seconds for all.",
        Path,
        float,
        metavar="TABLE|S",
        convert=to_clips,
    )
    criterion: Criterion = declare(
        _DEFAULT_PRESET.criterion,
        Topic.MATCHING,
        f"How detections match the reference: {', '.join(CRITERIA)}. The default is segment.",
        str,
        metavar="NAME",
    )
    rank_by: str = declare(
        "",
        Topic.MATCHING,
        "The value that ranks systems, such as micro.hm or macro.f_score.",
        str,
        metavar="VALUE",
    )
    regions: Clips | None = declare(
        None,
        Topic.SCOPE,
        "A table of filename, onset and offset. Only these parts of the files are scored, each "
        "as a clip that can have its own scene.",
        Path,
        metavar="TABLE",
        convert=read_regions,
        organiser_only=True,
    )
    classes: tuple[str, ...] | None = declare(
        None,
        Topic.SCOPE,
        "Score only these classes, or those that a file lists.",
        Path,
        list[str],
        metavar="CLASS|FILE",
        convert=_to_classes,
    )
    extra_classes: tuple[str, ...] = declare(
        (),
        Topic.SCOPE,
        "Classes of the estimate that the reference lacks, and that are not misspellings.",
        Path,
        list[str],
        metavar="CLASS|FILE",
        convert=_to_classes,
    )
    map_labels: dict[str, str] | None = declare(
        None,
        Topic.SCOPE,
        "A table of old labels and their new names, to rename or merge classes.",
        Path,
        dict[str, str],
        metavar="TABLE",
        convert=read_label_map,
    )
    scene_pattern: str | None = declare(
        None,
        Topic.SCOPE,
        "A regular expression that finds the scene in a file name. Put the scene in brackets.",
        str,
        metavar="REGEX",
        convert=check_scene_pattern,
        organiser_only=True,
    )
    optional: Annotations | None = declare(
        None,
        Topic.SCOPE,
        "Reference events that a system does not have to find.",
        Path,
        metavar="TABLE",
        organiser_only=True,
    )
    merge_gap: int | None = declare(
        None,
        Topic.SCOPE,
        "Join the events of a class that are at most this many seconds apart. This changes the "
        "reference as well as the estimate, so the result is not comparable with a challenge's. To "
        "fill gaps in frame scores only, use a median filter.",
        float,
        metavar="S",
        convert=_to_gap,
    )
    unknown_clips: str = declare(
        "error",
        Topic.SCOPE,
        "What to do with clips that the reference lacks: error (the default), ignore, or silent "
        "to score them as clips without events.",
        str,
        metavar="HOW",
        convert=_check_unknown_clips,
    )
    force: bool = declare(
        False,
        Topic.SCOPE,
        "Score input that looks implausible instead of refusing it.",
        bool,
        allowed_beside_rules=True,
    )
    label_column: tuple[str, ...] = declare(
        (),
        Topic.READING,
        "The column that holds the labels, in any table that has it.",
        str,
        list[str],
        metavar="NAME",
        convert=to_texts,
    )
    ref_columns: tuple[tuple[str, str], ...] = declare(
        (),
        Topic.READING,
        "Which columns of the reference to read, as in onset=begin,offset=3. ignore=NAME states "
        "that a column does not matter.",
        str,
        list[str],
        dict[str, str],
        dict[str, int],
        metavar="ROLE=NAME,..",
        convert=partial(to_column_roles, "ref_columns"),
        organiser_only=True,
    )
    est_columns: tuple[tuple[str, str], ...] = declare(
        (),
        Topic.READING,
        "Which columns of the estimates to read, in the same form.",
        str,
        list[str],
        dict[str, str],
        dict[str, int],
        metavar="ROLE=NAME,..",
        convert=partial(to_column_roles, "est_columns"),
    )
    ref_where: tuple[str, ...] = declare(
        (),
        Topic.READING,
        "Keep only the rows of the reference where COLUMN=VALUE, or COLUMN!=VALUE.",
        str,
        list[str],
        metavar="COLUMN=VALUE",
        convert=_to_conditions,
        organiser_only=True,
    )
    est_where: tuple[str, ...] = declare(
        (),
        Topic.READING,
        "Keep only the rows of the estimates that match, in the same form.",
        str,
        list[str],
        metavar="COLUMN=VALUE",
        convert=_to_conditions,
    )
    threshold: float | Mapping[str, float] | None = declare(
        None,
        Topic.POSTPROCESSING,
        "The decision threshold: a number, or a file with one for each class. The default for "
        "frame scores is 0.5. The values best, best-hm and precision:P select each class's "
        "threshold on the scored data, for the best F, the best HM or a precision of P.",
        Path,
        float,
        dict[str, float],
        metavar="X",
        allowed_beside_rules=True,
    )
    median_filter: MedianFilter | None = declare(
        None,
        Topic.POSTPROCESSING,
        "Smooth frame scores with a median filter. Give its length in frames, or in seconds as "
        "in 0.45s. A list such as 3,9,5 has one length for each class, in the scores' order.",
        str,
        int,
        list[int],
        dict[str, int],
        metavar="N",
        allowed_beside_rules=True,
    )
    postprocess: Postprocess = declare(  # with `threshold` and `median_filter` applied to it
        Postprocess(),
        Topic.POSTPROCESSING,
        "The post-processing that tune found, or its file.",
        Path,
        metavar="FILE",
        allowed_beside_rules=True,
    )
    gate: Gate | None = declare(
        None,
        Topic.POSTPROCESSING,
        "The system's predicted scenes, or their probabilities. Detections that the incidence "
        "rules out in the predicted scene are suppressed.",
        Path,
        metavar="TABLE",
        convert=read_gate,
        allowed_beside_rules=True,
        organiser_only=True,
    )
    try_filters: tuple[int, ...] = declare(
        (),
        Topic.POSTPROCESSING,
        "Median filter lengths to try, for tuning and for post-processing-independent PSDS.",
        list[int],
        metavar="N,N,..",
        convert=_to_filters,
    )
    bootstrap: int = declare(
        0,
        Topic.UNCERTAINTY,
        "Give 95 % confidence intervals, and p-values from this many bootstrap resamples.",
        int,
        metavar="N",
        convert=partial(_check_whole_number, "bootstrap", MAX_RESAMPLES),
        allowed_beside_rules=True,
        organiser_only=True,
    )
    seed: int = declare(
        0,
        Topic.UNCERTAINTY,
        "The seed of the bootstrap. The default is 0.",
        int,
        metavar="N",
        convert=partial(_check_whole_number, "seed", 2**63),
        allowed_beside_rules=True,
        organiser_only=True,
    )
    jackknife: bool = declare(
        False,
        Topic.UNCERTAINTY,
        "Give the jackknife intervals that DCASE reports.",
        bool,
        allowed_beside_rules=True,
        organiser_only=True,
    )
    by: tuple[str, ...] = declare(
        (),
        Topic.OUTPUT,
        "Break the result down by this column of the clips or the regions, such as site.",
        str,
        list[str],
        metavar="COLUMN",
        convert=to_texts,
        allowed_beside_rules=True,
        organiser_only=True,
    )
    diagnose: bool = declare(
        False, Topic.OUTPUT, "Show the causes of errors.", bool, allowed_beside_rules=True
    )
    curves: bool | int = declare(
        False,
        Topic.OUTPUT,
        "Keep each class's measures at every threshold, or at about this many thresholds.",
        bool,
        int,
        convert=partial(_check_whole_number, "curves", 2**63),
        allowed_beside_rules=True,
    )
    jobs: int = declare(
        0,
        Topic.OUTPUT,
        "The number of threads for frame scores, which does not change any result. The default, "
        "0, uses all available cores, or one in a Dask worker and under torch.distributed.",
        int,
        metavar="N",
        compare=False,
        convert=partial(_check_whole_number, "jobs", MAX_JOBS),
        allowed_beside_rules=True,
    )

    # These follow from the options.
    per_clip: bool = False
    """Whether each clip's own reference events take the place of an incidence."""
    threshold_rule: ThresholdRule | None = None
    """How to select thresholds on the scored data, if that was asked for."""
    preset_threshold: Postprocess | None = None
    """The preset's fixed threshold, for systems that have none."""

    @property
    def psds(self) -> PSDS | None:
        """The criterion, if it is PSDS."""
        return self.criterion if isinstance(self.criterion, PSDS) else None

    @property
    def ranks_by_segment_scores(self) -> bool:
        """Whether systems are ranked by AUROC or average precision over segments or clips."""
        return self.rank_by.endswith(AREAS) and "auroc" in self.criterion.extra_measures

    @property
    def has_severity(self) -> bool:
        """Whether false positives are split into mild and severe ones."""
        return self.per_clip or self.incidence is not None

    @property
    def companion_average(self) -> str:
        """The average of the F, HM and IoU that are shown beside the ranking value."""
        return self.rank_by.rpartition(".")[0] or "micro"

    @property
    def reference_change(self) -> str | None:
        """A clause that says how the reference's events were changed, if they were."""
        if self.merge_gap is None:
            return None
        seconds = self.merge_gap / MICROSECONDS
        return f"the reference's events were merged across gaps of up to {seconds:g} s"

    @property
    def modification(self) -> str | None:
        """Why the result is not comparable with a challenge's, if the options changed its rules."""
        is_overridden = PRESETS.get(str(self.preset.name), self.preset) != self.preset
        overridden = "options override the preset's settings" if is_overridden else None
        return self.reference_change or overridden

    @property
    def title(self) -> str | None:
        """The preset's name, marked as modified if options override the challenge's settings."""
        name = self.preset.name
        return f"{name}, modified" if self.modification and name in PRESETS else name


PARAMETERS = {name: field for kind in CRITERIA.values() for name, field in kind.keywords().items()}
"""The fields of the criteria, by their keywords."""


def _list_criteria_with(parameter: str) -> list[str]:
    return [kind.name for kind in CRITERIA.values() if parameter in kind.keywords()]


def _declare_parameter(name: str) -> Option:
    default, meaning = PARAMETERS[name].default, PARAMETERS[name].metadata["meaning"]
    help = f"({', '.join(_list_criteria_with(name))}) {meaning}"
    if not isinstance(default, bool):
        help += f" The default is {str(default).removesuffix('.0')}."
    return Option(Topic.MATCHING, help, (type(default),), "X")


OPTIONS: dict[str, Option] = {
    **{field.name: field.metadata["option"] for field in fields(Rules) if field.metadata},
    **{name: _declare_parameter(name) for name in PARAMETERS},
}


def takes_options(function: Function) -> Function:
    """Show the `**options` of a public function one by one, in its signature and its docstring."""
    signature = inspect.signature(function)
    parameters = [p for p in signature.parameters.values() if p.kind is not p.VAR_KEYWORD]
    lines = [inspect.cleandoc(function.__doc__ or ""), "", "Keyword Args:"]
    for name in (name for name in OPTIONS if name not in signature.parameters):
        parameters.append(inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=None))
        lines.append(textwrap.indent(f"{name}: {OPTIONS[name].help}", " " * 4))
    function.__signature__ = signature.replace(parameters=parameters)  # type: ignore[attr-defined]
    function.__doc__ = "\n".join(lines) + "\n"
    return function


def drop_unset(options: Mapping[str, Any]) -> dict[str, Any]:
    """Drop the options that are None, and refuse a keyword that is not an option."""
    for name in options.keys() - OPTIONS.keys():
        raise TypeError(f"There is no keyword {name!r}.{suggest_option(name, OPTIONS)}")
    return {name: value for name, value in options.items() if value is not None}


def resolve_options(options: Mapping[str, Any]) -> list[Rules]:
    """Check the options, read the files that they name, and return the rules of each preset."""
    given = drop_unset(options)
    presets = _resolve_presets(given)
    values = {
        name: convert(value) if (convert := OPTIONS[name].convert) else value
        for name, value in given.items()
        if name not in PARAMETERS
    }
    if values.get("bootstrap"):
        check_range("The number of resamples", values["bootstrap"], 2, MAX_RESAMPLES)
        if values.get("jackknife"):
            raise SettingError("Choose the bootstrap or the jackknife, not both.")

    threshold = given.get("threshold")
    fixed_threshold = None if parse_threshold_rule(threshold) else threshold
    postprocess = Postprocess.from_options(
        given.get("postprocess"), fixed_threshold, given.get("median_filter")
    )
    values["postprocess"] = postprocess
    if "incidence" in given:
        values["incidence"] = _read_incidence(values)
        values["per_clip"] = values["incidence"] is None
    if "optional" in given:
        untimed = not all(preset.criterion.needs_times for preset in presets)
        reading = ReadOptions(
            values.get("label_column", ()),
            chosen_classes="classes" in given,
            untimed=untimed,
            check_flags=True,
        )
        values["optional"] = read_reference(given["optional"], reading, "the optional events")
    return [_apply_preset(preset, threshold, values) for preset in presets]


def make_read_options(all_rules: Sequence[Rules], side: str) -> ReadOptions:
    """Collect what the options say about how to read the tables of one side, "ref" or "est"."""
    rules = all_rules[0]
    return ReadOptions(
        label_columns=rules.label_column,
        columns=getattr(rules, f"{side}_columns"),
        columns_keyword=f"{side}_columns",
        offers_options=True,
        check_flags=True,
        filtered_flags=rules.ref_where if side == "est" else (),
        check_groups=True,
        where=getattr(rules, f"{side}_where"),
        chosen_classes=rules.classes is not None,
        untimed=not all(each.criterion.needs_times for each in all_rules),
        onsets_only=all(getattr(each.criterion, "onset_only", False) for each in all_rules),
    )


def check_rules(rules: Rules) -> None:
    """Refuse, before any work is done, to compute a value that these rules cannot give."""
    rank_by, measure = rules.rank_by, rules.rank_by.rpartition(".")[2]
    if rank_by not in RANKING_VALUES:
        raise SettingError(
            f"There is no value {quoted(rank_by)} to rank by. Write {', '.join(PSDS_VALUES)}; or "
            f"one of {', '.join(AVERAGES)}, a dot, and one of {', '.join(RATES + AREAS)}."
        )
    remedy = f"needs an incidence. Give one with {option('incidence')}."
    if not rules.has_severity and measure in ("hm", "scene_psds"):
        raise SettingError(f"Ranking by {rank_by} {remedy}")
    if not rules.has_severity and rules.threshold_rule and rules.threshold_rule.measure == "hm":
        raise SettingError(f"The threshold best-hm {remedy}")
    criteria = [kind.name for kind in CRITERIA.values() if measure in kind.extra_measures]
    if criteria and measure not in rules.criterion.extra_measures:
        raise SettingError(f"Ranking by {rank_by} needs the {' or '.join(criteria)} criterion.")
    if measure == "pi_psds" and not rules.try_filters:
        raise SettingError(f"Ranking by pi_psds needs the filters of {option('try_filters')}.")
    if rules.diagnose and not rules.criterion.needs_times:
        raise SettingError(f"{option('diagnose', True)} needs a criterion that has times.")


def _apply_preset(preset: Preset, threshold: Any, values: dict[str, Any]) -> Rules:
    """Combine the options with one preset, and fill in the default ranking value."""
    rule = parse_threshold_rule(preset.threshold if threshold is None else threshold)
    default = "micro.hm" if "incidence" in values else "micro.f_score"
    if rule and rule.at_least is None:
        default = f"macro.{rule.measure}"  # which each class's best threshold maximises
    rank_by = preset.rank_by or ("psds" if isinstance(preset.criterion, PSDS) else default)
    preset_threshold = None
    if threshold is None and preset.threshold is not None and rule is None:
        preset_threshold = Postprocess.from_options(threshold=preset.threshold)
    if parse_threshold_rule(preset.threshold) != rule:
        preset = replace(preset, threshold=rule and str(rule))
    average, _, measure = rank_by.partition(".")
    if rule and rule.at_least is None and average == "micro" and measure in OPTIMIZABLE:
        rule = ThresholdRule(measure, micro=True)
    postprocess = values["postprocess"].for_preset(preset.name)
    resolved: dict[str, Any] = {
        "postprocess": postprocess,
        "threshold": postprocess.threshold,
        "preset": replace(preset, rank_by=rank_by),
        "criterion": preset.criterion,
        "rank_by": rank_by,
    }
    return Rules(**values | resolved, threshold_rule=rule, preset_threshold=preset_threshold)


def _resolve_presets(given: Mapping[str, Any]) -> list[Preset]:
    """Look up the presets, and apply the options that override their criterion or ranking value."""
    names, criterion = given.get("preset"), given.get("criterion")
    names = [names] if isinstance(names, str | Preset) else names
    presets = [get_preset(name) for name in names or [_DEFAULT_PRESET]]
    if len({preset.name for preset in presets}) < len(presets):
        raise SettingError("A preset is given twice. Give each once.")
    if len(presets) > 1 and isinstance(criterion, Criterion):
        raise SettingError(
            "The criterion would replace that of every preset. Leave it out, or give each its "
            "own, as in Preset('mine', PSDS(max_efpr=50))."
        )
    criteria = _set_parameters([_choose_criterion(preset, criterion) for preset in presets], given)
    return [
        replace(preset, criterion=chosen, rank_by=given.get("rank_by", preset.rank_by))
        for preset, chosen in zip(presets, criteria, strict=True)
    ]


def _choose_criterion(preset: Preset, given: Any) -> Criterion:
    """Return the given criterion. Naming the preset's kind of criterion keeps its parameters."""
    if isinstance(given, Criterion):
        return given
    if given is None or given == preset.criterion.name:
        return preset.criterion
    if not isinstance(given, str) or given not in CRITERIA:
        raise SettingError(
            f"{quoted(given)} is not a criterion. Use one of {listed(CRITERIA, 20)}."
        )
    return CRITERIA[given]()


def _set_parameters(criteria: list[Criterion], given: Mapping[str, Any]) -> list[Criterion]:
    """Set each given parameter in the criteria that have it. Refuse one that has no effect."""
    if not (names := PARAMETERS.keys() & given.keys()):
        return criteria
    changed, unused = [], {name for name in names if given[name] is not False}
    conditions: dict[str, str] = {}
    for criterion in criteria:
        applicable = names & criterion.keywords().keys()
        changed.append(replace(criterion, **{PARAMETERS[n].name: given[n] for n in applicable}))
        conditions |= changed[-1].find_unused_keywords()
        unused -= applicable - changed[-1].find_unused_keywords().keys()
    for name in sorted(unused):
        use = f"the criterion {' or '.join(_list_criteria_with(name))} {conditions.get(name, '')}"
        raise SettingError(f"{option(name)} has no effect here. It belongs to {use.strip()}.")
    return changed


def _read_incidence(values: Mapping[str, Any]) -> Incidence | None:
    """Read or derive the incidence. Return None for "per-clip"."""
    given = values["incidence"]
    if isinstance(given, Criterion):
        raise SettingError("The incidence is a criterion. Pass that as criterion=.")
    parts = given if isinstance(given, list | tuple) else [given]
    if any(isinstance(part, str) and part == PER_CLIP for part in parts):
        if len(parts) > 1:
            raise SettingError(f"The incidence {PER_CLIP} cannot be united with another.")
        return None
    # Annotations from which it is derived are read like the reference.
    shared = values.keys() & {"clips", "regions", "scene_pattern", "label_column"}
    return Incidence.of(given, **{name: values[name] for name in shared})
