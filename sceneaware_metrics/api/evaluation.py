"""Score one system, rank several, and pool the folds of a cross-validation."""

from __future__ import annotations

from collections.abc import Iterable
from functools import partial
from typing import Any

from ..challenge.challenge import Challenge
from ..criteria import PSDS1
from ..errors import SettingError
from ..readers import FilePath
from ..results import Leaderboard, Result
from ..scoring.folds import pool_evaluations
from ..scoring.options import CriterionLike, EventsLike, IncidenceLike, OutputLike
from ..scoring.postprocessing import System
from ..scoring.rules import Rules, resolve_options, takes_options
from ..scoring.scorer import Scorer
from ..streaming.reducer import read_in_parts
from ..submissions import (
    Systems,
    collect_submissions,
    get_default_name,
    rank_submissions,
    score_system,
    to_system,
)


@takes_options
def evaluate(
    ref: EventsLike,
    est: OutputLike | System,
    incidence: IncidenceLike | None = None,
    criterion: CriterionLike | None = None,
    *,
    name: str | None = None,
    **options: Any,
) -> Result:
    """Score one system against a reference.

    Args:
        ref: The true events: a path, a DataFrame, a list of dicts or tuples, or a mapping from
            clips to those.
        est: The system's events in the same forms, or its `Scores` or `OperatingPoints`.
        incidence: Which classes occur in which scene, for HM: a bundled name such as "tut", a
            path, an `Incidence`, a mapping from scenes to classes, a list of those for their
            union, or "per-clip" for data without scenes.
        criterion: How events match: `Segment()` by default, `Event()`, `Overlap()`,
            `Intersection()`, `PSDS()` or `Clip()`, or the name of one.
        name: What the result calls the system.

    Returns:
        The `Result`. Bad data raises `InputError`, and a bad setting `SettingError`.

    >>> result = sam.evaluate("examples/ref.csv", "examples/est.csv", incidence="tut")
    >>> round(result.micro["f_score"], 4), round(result.micro["hm"], 4)
    (0.859, 0.8072)
    """
    all_rules = resolve_options(dict(options, incidence=incidence, criterion=criterion))
    if len(all_rules) > 1:
        raise SettingError("`evaluate` takes one preset. Use `evaluate_all` for several.")
    (result,) = _score(ref, est, all_rules, name).values()
    return result


@takes_options
def evaluate_all(
    ref: EventsLike,
    est: OutputLike | System,
    *,
    incidence: IncidenceLike | None = None,
    criterion: CriterionLike | None = None,
    name: str | None = None,
    **options: Any,
) -> dict[str | None, Result]:
    """Score one system under several presets, and read the inputs only once.

    The arguments are those of `evaluate`, with a list for `preset`.

    Returns:
        The `Result` of each preset, by its name.

    >>> presets = ["dcase2017-task3", "dcase2018-task4"]
    >>> list(sam.evaluate_all("examples/ref.csv", "examples/est.csv", preset=presets))
    ['dcase2017-task3', 'dcase2018-task4']
    """
    all_rules = resolve_options(dict(options, incidence=incidence, criterion=criterion))
    return _score(ref, est, all_rules, name)


@takes_options
def psds(
    ref: EventsLike,
    est: OutputLike | System,
    criterion: CriterionLike | None = None,
    *,
    incidence: IncidenceLike | None = None,
    name: str | None = None,
    **options: Any,
) -> Result:
    """Compute the polyphonic sound detection score of scores, confidences or operating points.

    The arguments are those of `evaluate`. PSDS needs the clips' durations in `clips`.

    Args:
        criterion: `PSDS1`, `PSDS2` or any `PSDS(...)`. Without it or a preset, it is PSDS1.

    Returns:
        A `Result` whose `value` is the PSDS.

    >>> scores = sam.Scores([[[0.9], [0.1]]], ["a"], ["dog"], hop=1)
    >>> sam.psds([("a", 0, 1, "dog")], scores, clips=2).value
    1.0
    """
    criterion = criterion or (None if options.get("preset") else PSDS1)
    all_rules = resolve_options(dict(options, incidence=incidence, criterion=criterion))
    if len(all_rules) > 1 or not all_rules[0].psds:
        raise SettingError("`psds` takes PSDS1, PSDS2, PSDS(...) or one psds preset.")
    (result,) = _score(ref, est, all_rules, name).values()
    return result


@takes_options
def compare(
    ref: EventsLike | Systems | None = None,
    systems: Systems | None = None,
    *,
    incidence: IncidenceLike | None = None,
    criterion: CriterionLike | None = None,
    rules: Challenge | FilePath | None = None,
    **options: Any,
) -> Leaderboard:
    """Score and rank several systems under the same rules. The arguments are those of `evaluate`.

    Args:
        systems: A mapping from their names, a list, or a folder of submissions. A `System` has
            its own post-processing, `Runs` are several runs of one system, and a DCASE package
            stands for the systems in it.
        rules: A `Challenge` or its file. That names the references, so give only the systems.

    Returns:
        The `Leaderboard`. A system that cannot be scored is listed in its `failures`, and the
        others are still ranked.

    >>> board = sam.compare("examples/ref.csv", "examples/submissions", incidence="tut")
    >>> board.ranking["system"].tolist()
    ['scene_aware.csv', 'baseline.csv', 'cautious.csv']
    """
    options.update(incidence=incidence, criterion=criterion)
    if rules is not None:
        if ref is not None and systems is not None:
            raise SettingError("The rules name the reference. Give only the systems beside them.")
        challenge = rules if isinstance(rules, Challenge) else Challenge.load(rules)
        given: Any = ref if systems is None else systems
        return challenge.compare(given, **options)
    if ref is None:
        raise SettingError("`compare` needs a reference and the systems, or rules=.")
    all_rules = resolve_options(options)
    submissions = collect_submissions(systems, exclude=[ref])
    scorer = Scorer(ref, all_rules, is_ranking=len(submissions) > 1)
    board = rank_submissions(submissions, [scorer], partial(read_in_parts, scorer))
    if not board.failures:
        scorer.refuse_unused_options()
    return board


def pool(results: Iterable[Result], *, name: str = "pooled") -> Result:
    """Join the results of a cross-validation's folds, as if all clips were scored at once.

    Counts are added before any rate is taken, and intervals resample the clips of all folds.

    Args:
        results: One per fold, on clips of its own. Each may have its own incidence and
            post-processing; all other rules must be the same. PSDS, AUROC and average precision
            are refused.
        name: What the result calls the system.

    Returns:
        The `Result`. Its `conflicts`, and `present` in `by_scene_class`, refer to the union of
        the incidences.

    >>> def fold(clip, classes):
    ...     ref, est = [(clip, "home", 0, 2, "dog")], [(clip, 0, 2, "dog"), (clip, 0, 1, "fan")]
    ...     return sam.evaluate(ref, est, {"home": classes})
    >>> micro = sam.pool([fold("a", ["dog", "fan"]), fold("b", ["dog"])]).micro
    >>> micro["tp"], micro["fp1"], micro["fp2"]
    (4, 1, 1)
    """
    folds = list(results) if isinstance(results, Iterable) else []
    if not folds or not all(isinstance(fold, Result) for fold in folds):
        raise SettingError("`pool` takes a list of results, one for each fold.")
    return Result(name, pool_evaluations([fold.evaluation for fold in folds]))


def _score(
    ref: EventsLike, est: OutputLike | System, all_rules: list[Rules], name: str | None
) -> dict[str | None, Result]:
    """Read the reference, and then read and score one system under each preset."""
    scorer = Scorer(ref, all_rules)
    name = name or get_default_name(est)
    return score_system(scorer, to_system(est), name, partial(read_in_parts, scorer))
