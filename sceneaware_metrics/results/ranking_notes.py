"""What the table of a ranking must say for its numbers to be understood."""

from collections.abc import Iterator, Sequence

from ..analysis.ranks import method_notes
from ..core.measures import is_threshold_free
from .ranking import Ranking
from .values import Values

TUNED_HERE = "†"
MOST_NAMES = 6
_OPTIMISTIC = "Tuned on the very set that is scored, so its values are optimistic."


def criterion_of(ranking: Ranking) -> str:
    """What its value is computed under."""
    if ranking.weights:
        terms = (
            name if weight == 1 else f"{weight:.4g} × {name}"  # noqa: RUF001
            for name, weight in ranking.weights.items()
        )
        return f"{' + '.join(terms)}, as fractions"
    rules = ranking.first.rules
    if rules.threshold_rule and not is_threshold_free(rules.rank_by):
        return f"{rules.criterion}, at each class's {rules.threshold_rule} threshold, chosen on this data"
    return str(rules.criterion)


def marked(system: str, rankings: Sequence[Ranking]) -> str:
    """Its name, with a mark if any of its runs was tuned on the set that it is scored on."""
    return f"{system} {TUNED_HERE}" if _is_tuned_here(_results(system, rankings)) else system


def notes_of(rankings: Sequence[Ranking]) -> Iterator[str]:
    """On the runs, the uncertainty and each system's post-processing."""
    runs = {count for ranking in rankings for count in ranking.table["runs"]}
    if max(runs, default=1) > 1:
        over = f"{min(runs)} runs" if len(runs) == 1 else "the runs"
        yield f"Values are the mean ± the sample deviation over {over}."
    if tested := [own for own in rankings if own.runs and own.table["p_value"].notna().any()]:
        yield from method_notes(tested[0].first.rules.bootstrap)
    if any(own.table["rank_low"].notna().any() for own in rankings):
        yield "Rank range: the ranks that the data cannot tell apart at 95 %."
    systems = dict.fromkeys(system for ranking in rankings for system in ranking.runs)
    results = {system: _results(system, rankings) for system in systems}
    yield from _postprocessing_notes(results)
    if any(map(_is_tuned_here, results.values())):
        yield f"{TUNED_HERE} {_OPTIMISTIC}"


def postprocessing_lines(result: Values) -> Iterator[str]:
    """For a result that is shown alone. Its thresholds are in the title of a table already."""
    if result.thresholds and result.evaluation.signature.system.keys() <= {"threshold"}:
        return
    yield from _postprocessing_notes({result.system: [result]})
    if _is_tuned_here([result]):
        yield _OPTIMISTIC


def _results(system: str, rankings: Sequence[Ranking]) -> list[Values]:
    return [result for ranking in rankings for result in ranking.runs.get(system, ())]


def _is_tuned_here(results: Sequence[Values]) -> bool:
    return any("tuned_on" in result.evaluation.signature.system for result in results)


def _postprocessing_notes(results: dict[str, list[Values]]) -> Iterator[str]:
    owners: dict[str, list[str]] = {}
    for system, own in results.items():
        owners.setdefault(_postprocessing(own), []).append(system)
    if len(owners) == 1:
        yield from (f"Post-processing: {words}." for words in owners if words)
        return
    usual = max(owners, key=lambda words: len(owners[words]), default="")
    if len(owners.get(usual, ())) > MOST_NAMES:
        del owners[usual]
        owners[usual] = ["the others"]
    for words, systems in owners.items():
        yield f"Post-processing of {', '.join(systems)}: {words or 'none'}."


def _postprocessing(results: Sequence[Values]) -> str:
    """In words, and without a threshold that none of the values depends on."""
    thresholded = [own for own in results if not is_threshold_free(own.rules.rank_by)]
    parts = []
    for field, owners in ("threshold", thresholded), ("median_filter", results):
        values = {_setting(result, field) for result in owners}
        if values - {"none"}:
            parts.append(f"{field.replace('_', ' ')} {' or '.join(sorted(values))}")
    if any(gated := ["gate" in result.evaluation.signature.system for result in results]):
        parts.append(f"{'gated' if all(gated) else 'partly gated'} by predicted scenes")
    return ", ".join(parts)


def _setting(result: Values, field: str) -> str:
    text = result.evaluation.signature.system.get(field)
    if text is None:
        return (
            "chosen on this data"
            if field == "threshold" and result.rules.threshold_rule
            else "none"
        )
    by_class = getattr(result.evaluation.postprocess, field)
    if not by_class:
        return "per fold"
    return text if len(set(by_class.values())) == 1 else "per class"
