"""Scores from counts that were made elsewhere, such as a paper's tables."""

from functools import partial

import numpy as np

from ..core.annotations import Annotations
from ..core.arrays import Array
from ..core.counts import FALSE_ALARM, HIT, MISS, Counts
from ..core.events import NO_EVENTS, Events
from ..core.hashes import digest
from ..errors import InputError, SettingError
from ..readers import TableLike, read_counts
from ..results import Result
from ..scoring.alignment import align
from ..scoring.evaluation import Evaluation
from ..scoring.keywords import IncidenceLike
from ..scoring.reference import Reference
from ..scoring.rules import resolve
from ..scoring.signature import Signature, rule_fields


def from_counts(
    table: TableLike, incidence: IncidenceLike | None = None, *, name: str = "counts"
) -> Result:
    """Score counts that were made elsewhere.

    Args:
        table: scene_label, event_label, tp, fp and fn. Repeated cells are added.
        incidence: As for `evaluate`, with scenes.
        name: What the result calls the system.

    Returns:
        The `Result`. Counts do not tell substitutions, so the micro error rate is undefined.

    >>> cell = {"scene_label": "office", "event_label": "cutlery", "tp": 2, "fp": 1, "fn": 0}
    >>> sam.from_counts([cell], "tut").micro["fp2"]
    1
    """
    (rules,) = resolve({"incidence": incidence}).rules
    if rules.per_clip:
        raise SettingError("Counts have no clips, so they need an incidence with scenes.")
    source, scenes, labels, amounts = read_counts(table)
    if not len(amounts):
        raise InputError(f"{source} has no rows, so there is nothing to score.")
    # Each scene stands in as one clip, so that names match by the rules of any other input.
    tp, _, fn = amounts.T
    occurring = [labels.names[code] for code in np.unique(labels.codes[tp + fn > 0])]
    own_scenes = [(scene, scene) for scene in scenes.names]
    reference = Reference(
        Annotations(source, scenes.names, occurring, NO_EVENTS, own_scenes), rules
    )
    rows = np.arange(len(amounts))
    cells = Events(scenes.codes, labels.codes, rows, rows)
    aligned = align(reference, rules, [Annotations(source, scenes.names, labels.names, cells)])

    (cells,), classes = aligned.tables, aligned.classes
    no_time: Array = np.zeros(3 * len(cells), np.int64)
    where = Events(cells.clip.repeat(3), cells.label.repeat(3), no_time, no_time)
    outcome = np.tile([HIT, FALSE_ALARM, MISS], len(cells))
    counts = Counts(where, outcome, amounts.ravel(), np.full(len(scenes.names), np.nan))
    positives = np.zeros((len(reference.scenes), len(classes)))
    np.add.at(positives, (reference.scene[cells.clip], cells.label), tp + fn)
    criterion = f"counts positives:{digest(positives[:, : len(reference.classes)].tolist())}"
    sign = partial(Signature, rule_fields(rules, reference) | {"criterion": criterion}, {})
    truth, severity = reference.truth(len(classes)), reference.severity(classes)
    notices = [*reference.notices, *aligned.notices]
    return Result(
        name, Evaluation(rules, reference, classes, truth, severity, counts, sign, notices)
    )
