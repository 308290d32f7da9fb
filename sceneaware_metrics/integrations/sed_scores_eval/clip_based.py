"""Scores as tags: a class is in a clip, or not, and its score is its largest there."""

from collections.abc import Mapping
from dataclasses import replace

from ...criteria import Clip
from ...readers import Reading, read_annotations
from . import measures
from .base_modules.io import under_ids
from .comparison import Comparison, GroundTruth, ScoreTables
from .composing import composed

__all__ = [
    "auroc",
    "average_precision",
    "best_fscore",
    "fscore",
    "fscore_curve",
    "precision_recall_curve",
    "roc_curve",
]


def _compare(scores: ScoreTables, ground_truth: GroundTruth) -> Comparison:
    """The ground truth maps each clip to its labels, or is a file of labels or events.

    >>> from sceneaware_metrics.integrations.sed_scores_eval import clip_based
    >>> float(clip_based.fscore("examples/scores", "examples/ref.csv", 0.5)[1]["car"])
    1.0
    """
    if isinstance(ground_truth, Mapping):
        events = {clip: [(0, 0, tag) for tag in tags] for clip, tags in ground_truth.items()}
        found = replace(read_annotations(events, Reading(), "the ground truth"), untimed=True)
    else:
        found = under_ids(read_annotations(ground_truth, Reading(untimed=True), "the ground truth"))
    return Comparison(Clip(), scores, found)


fscore = composed(_compare, measures.fscore)
best_fscore = composed(_compare, measures.best_fscore)
fscore_curve = composed(_compare, measures.fscore_curve)
precision_recall_curve = composed(_compare, measures.precision_recall_curve)
auroc = composed(_compare, measures.auroc)
roc_curve = composed(_compare, measures.roc_curve)
average_precision = composed(_compare, measures.average_precision)
