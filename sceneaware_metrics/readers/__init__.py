"""Read files and objects into core values. No other part of the package opens an input.

`parsing.read_table` turns any source into a `Table` of raw cells. The modules `events`, `scores`,
`lookups` and `incidence` convert such tables, and `sources` chooses among them.
"""

from .columns import ReadOptions
from .events import EventTable, ReadLog
from .files import read_rules, read_text
from .folders import (
    FilePath,
    derive_clip_name,
    is_data_file,
    is_folder,
    is_path,
    list_folder_entries,
    list_tables,
)
from .incidence import (
    BINARY_VERSION,
    GRADED_VERSION,
    Cells,
    IncidenceData,
    average_ratings,
    find_incidence,
    list_bundled_incidences,
    read_incidence,
    read_occurrences,
)
from .lookups import (
    Gate,
    read_class_list,
    read_clips,
    read_counts,
    read_gate,
    read_label_map,
    read_regions,
)
from .packages import (
    Limits,
    PackagedSystem,
    find_run_postprocess,
    find_run_scores,
    is_run,
    list_runs,
    read_package,
)
from .parsing import TableLike
from .postprocess_files import POSTPROCESS_VERSION, PostprocessOrigin, read_postprocess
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
    "GRADED_VERSION",
    "POSTPROCESS_VERSION",
    "Cells",
    "EventFiles",
    "EventTable",
    "FilePath",
    "Gate",
    "IncidenceData",
    "Limits",
    "OperatingPoints",
    "PackagedSystem",
    "PostprocessOrigin",
    "Problem",
    "ReadLog",
    "ReadOptions",
    "ScoreFiles",
    "TableLike",
    "average_ratings",
    "check_both_sides",
    "collect_problems",
    "derive_clip_name",
    "find_incidence",
    "find_run_postprocess",
    "find_run_scores",
    "is_data_file",
    "is_folder",
    "is_path",
    "is_run",
    "list_bundled_incidences",
    "list_folder_entries",
    "list_runs",
    "list_tables",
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
    "read_regions",
    "read_rules",
    "read_score_parts",
    "read_scores",
    "read_system",
    "read_text",
]
