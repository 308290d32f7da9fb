"""Read files and objects into core values. No other part of the package opens an input.

`parsing.read_table` turns any source into a `Table` of raw cells. The modules `events`, `scores`,
`lookups` and `incidence` convert such tables, and `sources` chooses among them.
"""

from .columns import Reading
from .events import EventTable, ReadLog
from .files import read_rules, read_text
from .folders import (
    FilePath,
    derive_clip_name,
    folder_entries,
    folder_files,
    is_data,
    is_folder,
    is_path,
)
from .incidence import (
    BINARY_VERSION,
    GRADED_VERSION,
    Cells,
    IncidenceData,
    average_ratings,
    bundled,
    locate,
    read_incidence,
    read_occurrences,
)
from .lookups import Gate, read_class_list, read_clips, read_counts, read_gate, read_label_map
from .packages import Entry, Limits, read_package
from .parsing import TableLike
from .postprocess_files import FORMAT_VERSION, Origin, read_postprocess
from .scores import read_score_parts, read_scores
from .sources import (
    EventFiles,
    OperatingPoints,
    ScoreFiles,
    pair_paths,
    read_annotations,
    read_few_shot,
    read_pairs,
    read_reference,
    read_system,
)
from .table import Problem, collect_problems
from .unread import check_both_sides

__all__ = [
    "BINARY_VERSION",
    "FORMAT_VERSION",
    "GRADED_VERSION",
    "Cells",
    "Entry",
    "EventFiles",
    "EventTable",
    "FilePath",
    "Gate",
    "IncidenceData",
    "Limits",
    "OperatingPoints",
    "Origin",
    "Problem",
    "ReadLog",
    "Reading",
    "ScoreFiles",
    "TableLike",
    "average_ratings",
    "bundled",
    "check_both_sides",
    "collect_problems",
    "derive_clip_name",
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
    "read_incidence",
    "read_label_map",
    "read_occurrences",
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
