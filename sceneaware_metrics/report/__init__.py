"""The HTML report, and its plots as matplotlib figures. Needs the `report` extra."""

from .canvas import NothingToPlot
from .causes import plot_boundaries, plot_causes, plot_confusions, plot_recall_by_length
from .curves import plot_psd_roc, plot_threshold_curves
from .false_positives import plot_false_positives
from .page import write_report
from .rates import plot_class_overview, plot_class_scores, plot_differences, plot_leaderboard
from .timelines import plot_timelines

__all__ = [
    "NothingToPlot",
    "plot_boundaries",
    "plot_causes",
    "plot_class_overview",
    "plot_class_scores",
    "plot_confusions",
    "plot_differences",
    "plot_false_positives",
    "plot_leaderboard",
    "plot_psd_roc",
    "plot_recall_by_length",
    "plot_threshold_curves",
    "plot_timelines",
    "write_report",
]
