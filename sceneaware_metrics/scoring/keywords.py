"""The keywords of `evaluate` and its kin, each with its type and meaning."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Annotated, Any, TypedDict

from ..core.annotations import Annotations
from ..core.scores import Scores
from ..criteria import Criterion
from ..readers import FilePath, TableLike
from .incidence import Incidence
from .postprocessing import Postprocess, Threshold
from .presets import Preset

EventsLike = TableLike | Scores | Annotations
IncidenceLike = Incidence | TableLike
CriterionLike = Criterion | str
Columns = str | Mapping[str, str | int]


class Keywords(TypedDict, total=False):
    """None stands for a keyword that is not given."""

    preset: Annotated[
        str | Preset | Sequence[str | Preset] | None,
        "A name in `PRESETS`, or a `Preset`. Other keywords override what it sets.",
    ]
    rank_by: Annotated[str | None, 'The value that ranks systems, such as "macro.f_score".']

    clips: Annotated[
        TableLike | float | None,
        "A table or mapping with each clip's scene, duration or group; or one duration for all.",
    ]
    scene_pattern: Annotated[
        str | None, "A regular expression whose one group finds the scene in a file name."
    ]
    classes: Annotated[Iterable[Any] | FilePath | None, "Score only these; or a file of them."]
    map_labels: Annotated[TableLike | None, "Old labels and their new ones, to rename or merge."]
    unknown_clips: Annotated[
        str | None,
        'For clips that the reference lacks: "error" (the default), "ignore" or "silent".',
    ]
    optional: Annotated[EventsLike | None, "Reference events that need not be found."]
    merge_gap: Annotated[
        float | None, "Join the events of a class that are at most so many seconds apart."
    ]
    label_column: Annotated[
        str | Sequence[str] | None, "The column that holds the labels, in any table that has it."
    ]
    ref_columns: Annotated[
        Columns | None, 'The reference\'s columns by role, as in {"onset": "begin", "offset": 3}.'
    ]
    est_columns: Annotated[Columns | None, "The same for the estimates."]

    threshold: Annotated[
        Threshold | None,
        'A number, one per class, or a file; or "best", "best-hm" or "precision:0.9" to pick each '
        "class's on the scored set. The default for frame scores is 0.5.",
    ]
    median_filter: Annotated[
        int | Mapping[str, int] | None, "Smooth frame scores over so many frames, or one per class."
    ]
    postprocess: Annotated[
        Postprocess | FilePath | None, "Thresholds and median filters from `tune`, or their file."
    ]
    gate: Annotated[
        TableLike | None,
        "The system's predicted scenes or their probabilities, to suppress what they rule out.",
    ]

    bootstrap: Annotated[int | None, "The number of resamples for 95 % intervals and p-values."]
    seed: Annotated[int | None, "Of the bootstrap. The default is 0."]
    jackknife: Annotated[bool | None, "DCASE's leave-one-out intervals instead."]
    curves: Annotated[
        bool | int | None, "Keep each class's measures at every threshold, or at about so many."
    ]
    try_filters: Annotated[
        Iterable[int] | None, "Median filters to try, for `pi_psds` and for `tune`."
    ]
    diagnose: Annotated[bool | None, "Show the causes of errors in the summary and in `errors`."]
    force: Annotated[bool | None, "Score input that looks implausible, with a notice."]

    segment_length: Annotated[float | None, "This and the rest set the criterion's parameters."]
    segment_pooling: str | None
    collar: float | None
    offset_ratio: float | None
    onset_only: bool | None
    offset_only: bool | None
    min_iou: float | None
    dtc: float | None
    gtc: float | None
    cttc: float | None
    alpha_ct: float | None
    alpha_st: float | None
    max_efpr: float | None
