"""Tuning a system's post-processing on a development set."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from ..analysis.tuning import class_measure, threshold_rule, tuned
from ..errors import InputError, SettingError, warn_about
from ..readers import FilePath
from ..results import Result, Section, format_title, format_value, to_html, to_text
from ..scoring.checks import describe_untuned_classes
from ..scoring.options import CriterionLike, EventsLike, IncidenceLike, OutputLike
from ..scoring.postprocessing import Postprocess, System
from ..scoring.rules import resolve_options, takes_options
from ..scoring.scorer import Scorer, apply_defaults, read_output
from ..submissions import get_default_name, to_system


@dataclass(frozen=True, repr=False)
class Tuning:
    """What `tune` gives. Pass it, or its saved file, as `postprocess=` on other data.

    Attributes:
        postprocess: Each class's median filter and, where one applies, its threshold.
        before: The ranking value without it. NaN if the scores do not fit the default threshold.
        after: The ranking value with it, on the data that it was tuned on.
        by_class: Each class's `median_filter`, `threshold`, and its measure `before` and `after`.
        result: The whole result after tuning.

    >>> tuning = sam.tune("examples/ref.csv", "examples/scores", try_filters=[1, 3])
    >>> tuning.by_class.columns.tolist()
    ['median_filter', 'threshold', 'before', 'after']
    """

    postprocess: Postprocess
    before: float
    after: float
    by_class: pd.DataFrame
    result: Result
    measure: str

    def save(self, path: FilePath) -> None:
        """Write the post-processing as JSON."""
        self.postprocess.save(path)

    def sections(self) -> list[Section]:
        rank_by, table = self.result.rules.rank_by, self.by_class.dropna(axis=1, how="all")
        before, after = format_value(rank_by, self.before), format_value(rank_by, self.after)
        change = f"{before} before, {after} after"
        titles = {"median_filter": "Median filter", "threshold": "Threshold"}
        formats = {"median_filter": "tp", "threshold": "threshold"}  # frames are written as a count
        header = [titles.get(str(name), f"{format_title(self.measure)} {name}") for name in table]
        kinds = [formats.get(str(name), self.measure) for name in table]
        rows = [[name, *map(format_value, kinds, row)] for name, *row in table.itertuples()]
        lines = [f"{format_title(rank_by)}: {change}, on the data that it was tuned on."]
        title = f"{self.result.system} ({self.result.rules.title or self.result.rules.criterion})"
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
    name: str | None = None,
    **options: Any,
) -> Tuning:
    """Pick each class's median filter and threshold for the best value of the ranking measure.

    The arguments are those of `evaluate`, on a development set. `try_filters` are the lengths to
    try; the default runs up to about three seconds. On a tie, the shortest wins. A given
    `threshold` stays fixed, and PSDS and the areas need none.

    Returns:
        The `Tuning`.

    >>> scores = sam.Scores([[[0.4], [0.1], [0.4], [0.4], [0.2], [0.2]]], ["a"], ["dog"], hop=1)
    >>> tuning = sam.tune([("a", 0, 4, "dog")], scores, try_filters=[1, 3])
    >>> tuning.before, tuning.after, tuning.postprocess.median_filter
    (0.0, 1.0, {'dog': 3})
    """
    rules, *others = resolve_options(dict(options, incidence=incidence, criterion=criterion))
    if others or rules.bootstrap or rules.jackknife:
        raise SettingError("Tuning takes one preset, and gives no intervals.")
    scorer, name = Scorer(ref, [rules]), name or get_default_name(scores)
    system = apply_defaults(to_system(scores), rules)
    (aligned,) = scorer.align(read_output(system, [rules]))
    chosen = tuned(aligned, system, rules)

    plain, measure = replace(rules, threshold_rule=None, try_filters=()), class_measure(rules)
    after = scorer.score(
        aligned, System(system.output).with_defaults(chosen, system.gate), plain, name
    )
    if pick := threshold_rule(system, rules):
        after.notices += describe_untuned_classes(after, pick)
    columns = {"median_filter": chosen.median_filter, "threshold": chosen.threshold}
    table = pd.DataFrame(index=pd.Index(after.classes, name="class"))
    for column, values in columns.items():
        table[column] = pd.Series(values) if isinstance(values, dict) else values or np.nan
    try:
        before = scorer.score(aligned, system, plain, name)
        value, table["before"] = before.value(rules.rank_by), before.by_class(measure)
    except InputError:  # all else has passed, so the scores do not fit the default threshold
        value = table["before"] = np.nan
    table["after"] = after.by_class(measure)
    postprocess = after.with_origin(chosen, was_picked=True)
    result = Result(name, after)
    warn_about(after.input_notices)
    return Tuning(postprocess, value, result.value, table.sort_index(), result, measure)
