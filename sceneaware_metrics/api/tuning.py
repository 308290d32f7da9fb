"""Tune a system's post-processing on a development set, and report how far it can be trusted."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import asdict, dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd

from ..analysis.tuning import Search, run_searches
from ..core.measures import lower_is_better
from ..errors import InputError, SettingError, counted, listed, warn_about
from ..readers import FilePath
from ..results import Result, Section, format_title, format_value, to_html, to_text
from ..scoring.checks import describe_untuned_classes
from ..scoring.evaluation import Evaluation
from ..scoring.options import CriterionLike, EventsLike, IncidenceLike, OutputLike
from ..scoring.postprocessing import Postprocess, System
from ..scoring.rules import Rules, resolve_options, takes_options
from ..scoring.scorer import Scorer, apply_defaults, read_output
from ..submissions import get_default_name, to_system

FEW_HITS = 3
# The title of each setting in the table of classes, and the name by which its values are formatted.
_SETTING_COLUMNS = {
    "median_filter": ("Median filter", "tp"),
    "threshold": ("Threshold", "threshold"),
    "window": ("Window", "threshold"),
    "difference": ("Difference", "threshold"),
    "ratio": ("Ratio", "threshold"),
}


@dataclass(frozen=True, repr=False)
class Tuning:
    """What `tune` returns. Pass it, or its saved file, as `postprocess=` on other data.

    Attributes:
        postprocess: Each class's median filter and, where they apply, its boxes and threshold.
        before: The ranking value that `evaluate` gives with the same options, a threshold such as
            "best" included. NaN if the scores do not fit the default threshold.
        after: The ranking value with it, on the data that it was tuned on. This is optimistic.
        by_class: Each class's settings and its `measure` before and after. Selected thresholds
            come with the evidence for them: the hits (`tp`), `precision` and `recall`.
        result: The whole result after tuning.
        measure: What each class was tuned for.
        cross_validated: An estimate of the ranking value on new data. NaN for a single clip or
            group.
        method: "median", "boxes", or "thresholds" for a system without frames. It is "none" if
            tuning would have made the system worse.
        methods: The cross-validated value of each method that was tried.
        by_preset: With several presets, the `Tuning` of each by its name. `postprocess` then holds
            the entries of all presets, and the other attributes describe the first.

    >>> tuning = sam.tune("examples/ref.csv", "examples/scores", try_filters=[1, 3])
    >>> tuning.by_class.columns.tolist()
    ['median_filter', 'threshold', 'before', 'after', 'tp', 'precision', 'recall']
    """

    postprocess: Postprocess
    before: float
    after: float
    by_class: pd.DataFrame
    result: Result
    measure: str
    cross_validated: float
    method: str
    methods: dict[str, float]
    by_preset: dict[str | None, Tuning] = field(default_factory=dict)

    @property
    def notices(self) -> list[str]:
        """The notices of all presets."""
        tunings = self.by_preset.values() or [self]
        return list(dict.fromkeys(text for tuning in tunings for text in tuning.result.notices))

    def save(self, path: FilePath) -> None:
        """Write the post-processing as JSON."""
        self.postprocess.save(path)

    def sections(self) -> list[Section]:
        """Describe the tuning of each preset as a few lines and a table."""
        if self.by_preset:
            return [section for tuning in self.by_preset.values() for section in tuning.sections()]
        rules, table = self.result.rules, self.by_class.dropna(axis=1, how="all")
        before, after = (format_value(rules.rank_by, value) for value in (self.before, self.after))
        estimates = (f"{format_value(rules.rank_by, v)} with {m}" for m, v in self.methods.items())
        lines = [
            f"{format_title(rules.rank_by)}: {before} before, {after} after, on the data that it "
            "was tuned on.",
            "Cross-validation needs at least two clips or groups."
            if np.isnan(self.cross_validated)
            else f"Cross-validated, for new data: {', '.join(estimates)}.",
            f"Selected method: {self.method}.",
        ]
        known = _SETTING_COLUMNS | {
            name: (f"{format_title(self.measure)} {name}", self.measure)
            for name in ("before", "after")
        }
        columns = (known.get(name) or (format_title(name), name) for name in map(str, table))
        header, kinds = zip(*columns, strict=True)
        rows = [[name, *map(format_value, kinds, row)] for name, *row in table.itertuples()]
        title = f"{self.result.system} ({rules.title or rules.criterion})"
        return [Section(title, lines), Section("", (), ["Class", *header], rows)]

    def __repr__(self) -> str:
        return to_text(self.sections())

    def _repr_html_(self) -> str:
        return to_html(self.sections())


@takes_options
def tune(
    ref: EventsLike,
    scores: OutputLike | System,
    incidence: IncidenceLike | None = None,
    criterion: CriterionLike | None = None,
    *,
    method: str = "auto",
    name: str | None = None,
    **options: Any,
) -> Tuning:
    """Select each class's post-processing on a development set, for the best ranking value.

    The arguments are those of `evaluate`. `method` is "median" for median filters, "boxes" for
    sound event bounding boxes, or "auto" to choose between them by cross-validation. `try_filters`
    restricts the search to median filters of those lengths. A given `threshold` stays fixed, and
    PSDS, AUROC and average precision need none. With several presets, each is tuned separately.

    Returns:
        The `Tuning`. On the development set, its value is never worse than the untuned one,
        unless the threshold is "precision:P".

    >>> scores = sam.Scores([[[0.4], [0.1], [0.4], [0.4], [0.2], [0.2]]], ["a"], ["dog"], hop=1)
    >>> tuning = sam.tune([("a", 0, 4, "dog")], scores, try_filters=[1, 3])
    >>> tuning.before, tuning.after, tuning.postprocess.median_filter
    (0.0, 1.0, {'dog': 3})
    """
    all_rules = resolve_options(dict(options, incidence=incidence, criterion=criterion))
    if all_rules[0].bootstrap or all_rules[0].jackknife:
        raise SettingError("Tuning gives no intervals. Ask for them when you score new data.")
    scorer, system = Scorer(ref, all_rules), to_system(scores)
    searches = [
        Search(aligned, apply_defaults(system, rules), rules, method)
        for aligned, rules in zip(
            scorer.align(read_output(system, all_rules)), all_rules, strict=True
        )
    ]
    run_searches(searches)
    name = name or get_default_name(scores)
    tunings = {search.rules.preset.name: _conclude(search, scorer, name) for search in searches}
    scorer.refuse_unused_options(exempt=("threshold", "median_filter", "gate", "try_filters"))
    tuning, *others = tunings.values()
    if others:
        entries = {preset: each.postprocess for preset, each in tunings.items()}
        tuning = replace(tuning, postprocess=Postprocess(by_preset=entries), by_preset=tunings)
    warn_about(tuning.notices)
    return tuning


def _conclude(search: Search, scorer: Scorer, name: str) -> Tuning:
    """Take the method with the best cross-validated value that does not make the system worse."""
    rules, rule, system = search.rules, search.rule, search.system
    sign = -1 if lower_is_better(rules.rank_by) else 1

    def score(postprocess: Postprocess, rules: Rules = rules) -> Evaluation:
        tuned = System(system.output).with_defaults(postprocess, system.gate)
        return scorer.score(search.aligned, tuned, rules, name)

    try:
        before = score(system.postprocess, replace(rules, threshold_rule=search.threshold_rule))
    except InputError:  # The scores do not fit the default threshold, or `score` raises again.
        before = None
    untuned = before.value(rules.rank_by) if before else np.nan
    estimates = {method: search.cross_validate(method) for method in search.settings}
    # Thresholds that a rule selects are optimistic too, so they are compared on held-out clips.
    untuned_estimate = estimates.pop("none", untuned)
    for method in sorted(estimates, key=lambda method: -sign * estimates[method]):
        chosen = search.select(method)
        after = score(chosen)
        is_worse = sign * after.value(rules.rank_by) < sign * untuned
        # A precision that was asked for may cost some of the ranking value.
        if not is_worse or (rule and rule.at_least is not None):
            estimate = estimates[method]
            break
    else:
        method, rule, estimate = "none", search.threshold_rule, untuned_estimate
        threshold = (before if before and rule else system).postprocess.threshold
        chosen = Postprocess(threshold, 1 if search.aligned.scores else None)
        after = score(chosen)
        after.notices.append("No tuning was as good as the untuned system, so that is kept.")

    if sign * estimate < sign * untuned_estimate:
        after.notices.append(
            f"The cross-validated value of {rules.preset.name or rules.rank_by} is worse than the "
            "untuned one, so this tuning may not help on new data."
        )
    if before and rules.rank_by.startswith("macro."):
        after.notices += _describe_unequal_classes(before, after)
    if rule:
        after.notices += [*describe_untuned_classes(after, rule), *_describe_few_hits(after)]
    table = _tabulate_classes(chosen, before, after, search.measure, has_evidence=bool(rule))
    postprocess, result = after.with_origin(chosen, rule, is_tuned=True), Result(name, after)
    return Tuning(
        postprocess,
        untuned,
        result.value,
        table,
        result,
        search.measure,
        estimate,
        method,
        estimates,
    )


def _describe_unequal_classes(before: Evaluation, after: Evaluation) -> Iterator[str]:
    """Point out if a class enters the macro average only before tuning, or only after it."""
    rank_by = after.rules.rank_by
    measure = rank_by.removeprefix("macro.")
    values = pd.DataFrame(
        [before.by_class(measure), after.by_class(measure)], columns=after.classes
    )
    if unequal := sorted(values.columns[values.count() == 1]):
        first, second = (format_value(rank_by, mean) for mean in values.dropna(axis=1).mean(axis=1))
        yield (
            f"Only one of the averages before and after tuning includes {listed(unequal)}, because "
            "a class with neither reference events nor detections is left out. Over the same "
            f"classes, they are {first} and {second}."
        )


def _describe_few_hits(evaluation: Evaluation) -> Iterator[str]:
    hits = zip(evaluation.classes, evaluation.by_class("tp"), strict=True)
    if few := sorted(name for name, count in hits if 0 < count <= FEW_HITS):
        yield (
            f"The thresholds of {counted(len(few), 'class')} rest on {FEW_HITS} hits or fewer, and "
            f"may not hold on new data: {listed(few)}."
        )


def _tabulate_classes(
    chosen: Postprocess,
    before: Evaluation | None,
    after: Evaluation,
    measure: str,
    has_evidence: bool,
) -> pd.DataFrame:
    table = pd.DataFrame(index=pd.Index(after.classes, name="class"))
    for column in ("median_filter", "threshold"):
        values = getattr(chosen, column)
        table[column] = pd.Series(np.nan if values is None else values, table.index)
    if isinstance(chosen.boxes, dict):
        boxes = {name: asdict(setting) for name, setting in chosen.boxes.items()}
        table = table.join(pd.DataFrame.from_dict(boxes, orient="index"))
    table["before"] = before.by_class(measure) if before else np.nan
    table["after"] = after.by_class(measure)
    for column in ("tp", "precision", "recall") if has_evidence else ():
        table[column] = after.by_class(column)
    return table.sort_index()
