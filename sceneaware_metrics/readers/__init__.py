"""Read files and objects into core values. No other part of the package opens an input."""

from .annotations import Reading
from .class_lists import read_class_list
from .clips import read_clips
from .count_tables import read_counts
from .fewshot import read_few_shot
from .files import pair_paths, read_pairs
from .folders import folder_entries, folder_files, is_data
from .gates import Gate, read_gate
from .incidence import bundled, locate
from .lookups import read_label_map
from .objects import TableLike
from .packages import Entry, Limits, read_package
from .postprocess_files import FORMAT_VERSION, Origin, read_postprocess
from .rules_files import read_rules
from .scores import read_score_parts, read_scores
from .sources import OperatingPoints, ScoreFiles, read_annotations, read_reference, read_system
from .text import FilePath, is_folder, is_path, read_text

__all__ = [
    "FORMAT_VERSION",
    "Entry",
    "FilePath",
    "Gate",
    "Limits",
    "OperatingPoints",
    "Origin",
    "Reading",
    "ScoreFiles",
    "TableLike",
    "bundled",
    "folder_entries",
    "folder_files",
    "is_data",
    "is_folder",
    "is_path",
    "locate",
    "pair_paths",
    "read_annotations",
    "read_class_list",
    "read_clips",
    "read_counts",
    "read_few_shot",
    "read_gate",
    "read_label_map",
    "read_package",
    "read_pairs",
    "read_postprocess",
    "read_reference",
    "read_rules",
    "read_score_parts",
    "read_scores",
    "read_system",
    "read_text",
]
