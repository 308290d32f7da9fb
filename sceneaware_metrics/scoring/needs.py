"""Refusals of rules that the reference or a system cannot meet. Nothing overrides these."""

from ..core.measures import AREAS, AVERAGES, NEGATIVE_RATES, PSDS_VALUES, RATES
from ..criteria import CRITERIA
from ..errors import InputError, SettingError, choose_wording, option, quoted
from .alignment import Aligned
from .reference import Reference
from .rules import Rules
from .scenes import how_to_give_scenes
from .system import System

HEADLINES = (
    *(f"{average}.{rate}" for average in AVERAGES for rate in RATES),
    *(f"macro.{area}" for area in AREAS),
    *PSDS_VALUES,
)


def check_rules(rules: Rules) -> None:
    """Refuse, before any work, to rank by a value that these rules cannot give."""
    rank_by, name = rules.rank_by, rules.rank_by.rpartition(".")[2]
    if rank_by not in HEADLINES:
        raise SettingError(
            f"There is no value {quoted(rank_by)} to rank by. Write {', '.join(PSDS_VALUES)}; or "
            f"one of {', '.join(AVERAGES)}, a dot, and one of {', '.join(RATES + AREAS)}."
        )
    remedy = f"needs an incidence. Give one with {option('incidence')}."
    if not rules.has_severity and name in ("hm", "scene_psds"):
        raise SettingError(f"Ranking by {rank_by} {remedy}")
    if not rules.has_severity and rules.threshold_rule and rules.threshold_rule.measure == "hm":
        raise SettingError(f"The threshold best-hm {remedy}")
    kinds = [kind.name for kind in CRITERIA.values() if name in kind.gives]
    if kinds and name not in rules.criterion.gives:
        raise SettingError(f"Ranking by {rank_by} needs the {' or '.join(kinds)} criterion.")
    if name == "pi_psds" and not rules.try_filters:
        raise SettingError(f"Ranking by pi_psds needs the filters of {option('try_filters')}.")
    if rules.diagnose and not rules.criterion.needs_times:
        raise SettingError(f"{option('diagnose', True)} needs a criterion that has times.")


def check_reference(rules: Rules, reference: Reference) -> None:
    criterion = rules.criterion
    average, _, name = rules.rank_by.rpartition(".")
    counts_time = name == "fp_per_hour" or (name in NEGATIVE_RATES and criterion.needs_times)
    if reference.durations is None and (criterion.needs_durations or counts_time):
        raise InputError(
            f"{'PSDS' if criterion.needs_durations else rules.rank_by} needs the duration of each "
            f"clip. Give {option('clips')} a table with filename and duration, or one duration."
        )
    if average.startswith("scene_") and not reference.scenes:
        raise InputError(
            f"Ranking by {rules.rank_by} needs one scene for each clip. {how_to_give_scenes()}"
        )
    _check_times(rules, reference.annotations.untimed, reference.source)


def check_system(rules: Rules, aligned: Aligned, system: System, name: str) -> None:
    _check_times(rules, aligned.given.untimed, aligned.given.source)
    if len(aligned.tables) > 1 and rules.rank_by not in PSDS_VALUES:
        apart = choose_wording("`compare`", option("submissions"))
        raise SettingError(
            f"{name} is a set of operating points, which gives only PSDS. Use "
            f"{option('preset', 'psds1')} or psds2, or score its tables as systems with {apart}."
        )
    if not aligned.is_thresholdable and (rules.threshold_rule or rules.rank_by.endswith(AREAS)):
        need = (
            f"The threshold {rules.threshold_rule}"
            if rules.threshold_rule
            else f"Ranking by {rules.rank_by}"
        )
        raise SettingError(
            f"{need} needs frame scores or a confidence column, but {name} has plain events."
        )
    if aligned.scores is None:
        if rules.rank_by == "pi_psds":
            raise SettingError(f"Ranking by pi_psds needs frame scores, but {name} has events.")
        lacks_extent = aligned.reference.durations is None and rules.criterion.needs_times
        if lacks_extent and rules.rank_by.endswith("auroc"):
            raise InputError(
                f"Ranking confidences by {rules.rank_by} needs the duration of each clip, to count "
                f"the segments without a row. Give {option('clips')} a table or one duration."
            )
        if system.postprocess.smooths:
            raise SettingError(f"The median filter has no effect: {name} has no frame scores.")
    if system.postprocess.threshold is not None and not has_scores(aligned):
        raise SettingError(f"The threshold has no effect: {name} has no scores or confidences.")


def check_sweepable(rules: Rules, reference: Reference) -> None:
    is_special = rules.preset.shots or rules.preset.own_clips
    if is_special or (len(reference.optional) and rules.criterion.pairs_rows):
        cause = f"the preset {rules.preset.name}" if is_special else "optional events"
        raise SettingError(
            f"The {rules.criterion.name} criterion cannot sweep thresholds with {cause}. Give "
            f"{option('threshold')} a number, or use the segment or intersection criterion."
        )


def has_scores(aligned: Aligned) -> bool:
    """Whether a threshold applies to any of it."""
    return bool(aligned.scores) or any(own is not None for own in aligned.confidences)


def _check_times(rules: Rules, untimed: bool, source: str) -> None:
    if untimed and rules.criterion.needs_times:
        raise InputError(
            f"{source} has no times, which the {rules.criterion.name} criterion needs. Give frame "
            f"scores their hop= or timestamps=; for tagging, use {option('criterion', 'clip')}."
        )
