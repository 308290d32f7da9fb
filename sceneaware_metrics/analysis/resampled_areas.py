"""The macro averages of the areas under each draw."""

import numpy as np

from ..core.arrays import Array
from ..core.counts import MISS
from ..core.events import NO_EVENTS
from ..core.measures import AREAS
from ..criteria.areas import PARTIAL_FPR, areas, around_hits
from ..criteria.sweeps import Sweep
from ..progress import track_progress
from ..scoring.evaluation import Evaluation
from .resampling import Draws
from .thinning import Columns, thinned


def resampled_areas(evaluation: Evaluation, draws: Draws) -> dict[str, Array]:
    swept = evaluation.swept
    assert swept is not None
    whole = evaluation.truth._replace(durations=swept.lengths)
    undetected = evaluation.rules.criterion.count(whole, NO_EVENTS)
    where, is_positive = undetected.where, undetected.outcome == MISS
    segments = undetected.segments
    assert segments is not None
    exact = np.array([swept.areas[name] for name in AREAS])
    total, defined = np.zeros((2, len(AREAS), len(draws)))

    def add(label: int, sweep: Sweep) -> None:
        own = where.label == label
        clip, amount = where.clip[own], undetected.amount[own]
        positives = np.bincount(clip, amount * is_positive[own], whole.clips)
        negatives = segments - np.bincount(clip, amount, whole.clips)
        values = _of_class(sweep, positives, negatives, exact[:, label], draws)
        total[:] += np.nan_to_num(values)
        defined[:] += ~np.isnan(values)

    unswept = set(np.unique(where.label[is_positive]).tolist())
    for label, sweep in track_progress(swept.sweeps(), "Resampling the areas", whole.classes):
        if label in unswept:
            unswept.remove(label)
            add(label, sweep)
    for label in unswept:
        add(label, Sweep())
    means = total / np.where(defined > 0, defined, np.nan)
    return {f"macro.{name}": mean for name, mean in zip(AREAS, means, strict=True)}


def _of_class(
    sweep: Sweep, positives: Array, negatives: Array, exact: Array, draws: Draws
) -> Array:
    """Areas x draws. `positives` and `negatives` are each clip's."""
    hits, false_alarms = around_hits(sweep)
    tp, fp = hits.totals(), false_alarms.totals()
    fpr = fp / max(negatives.sum(), 1)
    # Each area needs points where its own axes move: the rates, and the precision at the start.
    axes = tp / positives.sum(), fpr, np.minimum(fpr / PARTIAL_FPR, 1), np.log1p(tp + fp) / 10
    points = thinned(np.arange(len(tp)), np.diff(sum(axes), prepend=0), draws)

    columns, clips, counts = Columns(), np.arange(len(positives)), []
    for changes, at_last in (hits, positives), (false_alarms, negatives):
        counts.append(
            (columns.add_changes(changes, points), columns.add(clips, 0 * clips, at_last, 1))
        )

    def areas_of(sums: Array) -> Array:
        tp, fp = (np.hstack([sums[:, steps].cumsum(1), sums[:, last]]) for steps, last in counts)
        return areas(tp, fp, PARTIAL_FPR)

    return columns.resampled(draws, areas_of, exact)
