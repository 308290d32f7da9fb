"""Scoring one system, and ranking several."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from ..challenge.challenge import Challenge
from ..criteria import PSDS1
from ..errors import SettingError
from ..readers import FilePath
from ..results import Leaderboard, Result
from ..scoring.keywords import CriterionLike, EventsLike, IncidenceLike, Keywords
from ..scoring.rules import Settings, resolve
from ..scoring.scorer import Scorer
from ..scoring.system import Output, System
from ..submissions import Systems, as_system, failures_of, name_of, rivals_of, score_systems
from .signatures import takes_keywords

if TYPE_CHECKING:
    from typing_extensions import Unpack


@takes_keywords
def evaluate(
    ref: EventsLike,
    est: Output | System,
    incidence: IncidenceLike | None = None,
    criterion: CriterionLike | None = None,
    *,
    name: str | None = None,
    **keywords: Unpack[Keywords],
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
    settings = resolve({"incidence": incidence, "criterion": criterion, **keywords})
    return _only(ref, est, settings, name)


@takes_keywords
def evaluate_all(
    ref: EventsLike,
    est: Output | System,
    *,
    incidence: IncidenceLike | None = None,
    criterion: CriterionLike | None = None,
    name: str | None = None,
    **keywords: Unpack[Keywords],
) -> dict[str | None, Result]:
    """As `evaluate`, for a list of presets. The inputs are read once.

    Returns:
        The `Result` of each preset, by its name.

    >>> presets = ["dcase2017-task3", "dcase2018-task4"]
    >>> list(sam.evaluate_all("examples/ref.csv", "examples/est.csv", preset=presets))
    ['dcase2017-task3', 'dcase2018-task4']
    """
    settings = resolve({"incidence": incidence, "criterion": criterion, **keywords})
    return results_of(Scorer(ref, settings), as_system(est), name or name_of(est))


@takes_keywords
def psds(
    ref: EventsLike,
    est: Output | System,
    criterion: CriterionLike | None = None,
    *,
    incidence: IncidenceLike | None = None,
    name: str | None = None,
    **keywords: Unpack[Keywords],
) -> Result:
    """As `evaluate`, for the PSDS of scores, confidences or operating points. It needs `clips=`.

    Args:
        criterion: `PSDS1`, `PSDS2` or any `PSDS(...)`. Without it or a preset, it is PSDS1.

    Returns:
        A `Result` whose `value` is the PSDS.

    >>> scores = sam.Scores([[[0.9], [0.1]]], ["a"], ["dog"], hop=1)
    >>> sam.psds([("a", 0, 1, "dog")], scores, clips=2).value
    1.0
    """
    criterion = criterion or (None if keywords.get("preset") else PSDS1)
    settings = resolve({"incidence": incidence, "criterion": criterion, **keywords})
    if not all(rules.psds for rules in settings.rules):
        raise SettingError("`psds` takes PSDS1, PSDS2, PSDS(...) or a psds preset.")
    return _only(ref, est, settings, name)


@takes_keywords
def compare(
    ref: EventsLike | Systems | None = None,
    systems: Systems | None = None,
    *,
    incidence: IncidenceLike | None = None,
    criterion: CriterionLike | None = None,
    rules: Challenge | FilePath | None = None,
    **keywords: Unpack[Keywords],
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
    given: dict[str, Any] = {"incidence": incidence, "criterion": criterion, **keywords}
    if rules is not None:
        if ref is not None and systems is not None:
            raise SettingError("The rules name the reference. Give only the systems beside them.")
        challenge = rules if isinstance(rules, Challenge) else Challenge.load(rules)
        entrants: Any = ref if systems is None else systems
        return challenge.compare(entrants, **given)
    if ref is None:
        raise SettingError("`compare` needs a reference and the systems, or rules=.")
    settings = resolve(given)
    rivals = rivals_of(systems, [ref])
    scorer = Scorer(ref, settings, has_rivals=len(rivals) > 1)
    results, errors = score_systems([scorer], rivals)
    if not results and all(isinstance(error, SettingError) for *_, error in errors):
        raise errors[0][2]
    if not errors:
        scorer.check_all_used()
    return Leaderboard(results, failures_of(errors))


def results_of(scorer: Scorer, system: System, name: str) -> dict[str | None, Result]:
    """The only system's result under each preset, by its name."""
    return {own.rules.preset.name: Result(name, own) for own in scorer.score_all(system, name)}


def _only(ref: EventsLike, est: Output | System, settings: Settings, name: str | None) -> Result:
    if len(settings.rules) > 1:
        raise SettingError("`evaluate` takes one preset. Use `evaluate_all` for several.")
    (result,) = results_of(Scorer(ref, settings), as_system(est), name or name_of(est)).values()
    return result
