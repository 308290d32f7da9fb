"""A drop-in replacement for sed_scores_eval, which does not need to be installed."""

from .. import create_module, explain_missing_names
from . import comparison, metrics, postprocessing, tables

__all__ = [
    "base_modules",
    "clip_based",
    "collar_based",
    "intersection_based",
    "io",
    "segment_based",
    "utils",
]

_F_SCORES = (
    metrics.fscore,
    metrics.best_fscore,
    metrics.fscore_curve,
    metrics.precision_recall_curve,
)
_AREAS = metrics.auroc, metrics.roc_curve, metrics.average_precision
_TABLES = tables.create_score_dataframe, tables.validate_score_dataframe
_IO = (
    *_TABLES,
    tables.scores_to_event_list,
    tables.lazy_sed_scores_loader,
    tables.read_audio_durations,
    tables.read_ground_truth_events,
    tables.read_ground_truth_tags,
    tables.read_sed_scores,
    tables.write_detection,
    tables.write_detections_for_multiple_thresholds,
    tables.write_sed_scores,
)

collar_based = metrics.create_family("collar_based", comparison.compare_events, _F_SCORES)
segment_based = metrics.create_family(
    "segment_based", comparison.compare_segments, _F_SCORES + _AREAS
)
clip_based = metrics.create_family("clip_based", comparison.compare_tags, _F_SCORES + _AREAS)
intersection_based = metrics.create_family(
    "intersection_based", comparison.compare_intersections, _F_SCORES, metrics.psds
)
io = create_module("sed_scores_eval.io", *_IO)
base_modules = create_module(
    "sed_scores_eval.base_modules",
    create_module("sed_scores_eval.base_modules.detection", tables.scores_to_event_list),
    create_module("sed_scores_eval.base_modules.io", *_IO),
    create_module("sed_scores_eval.base_modules.postprocessing", postprocessing.medfilt),
    create_module("sed_scores_eval.base_modules.scores", *_TABLES),
)
utils = create_module(
    "sed_scores_eval.utils",
    create_module("sed_scores_eval.utils.array_ops", tables.get_first_index_where),
    create_module("sed_scores_eval.utils.scores", *_TABLES),  # the path in early releases
    create_module("sed_scores_eval.utils.visualization", metrics.plot_psd_roc),
)

explain_missing_names(__name__)
