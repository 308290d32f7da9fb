"""Users' files as DataFrames and as inputs of `evaluate`."""

from collections.abc import Iterable, Sequence

import numpy as np
import pandas as pd

from ..core.annotations import Annotations
from ..readers import FilePath, Reading, TableLike, read_annotations, read_reference
from ..readers import read_pairs as read_file_pairs
from ..scoring.keywords import Columns, CriterionLike, EventsLike
from ..scoring.presets import Preset
from ..scoring.rules import clip_table, column_roles, label_columns, readings
from ..scoring.scenes import check_pattern, claimed_scenes


def read_events(
    source: EventsLike,
    clips: TableLike | None = None,
    scene_pattern: str | None = None,
    label_column: str | Sequence[str] = (),
    as_reference: bool = False,
    columns: Columns | None = None,
) -> pd.DataFrame:
    """Any events as a DataFrame.

    Args:
        source: A file, a folder, or events in memory.
        clips: A table or mapping with each clip's scene.
        scene_pattern: A regular expression whose one group finds the scene in a file name.
        label_column: The column that holds the labels.
        as_reference: Apply a confidence column as soft labels, and do not keep it.
        columns: The table's columns by role, as in {"onset": "begin"}.

    Returns:
        filename, scene_label, onset, offset, event_label and any confidence. A silent clip has one
        row without times, and a clip without a scene has None.

    >>> sam.read_events("examples/ref.csv").loc[0].tolist()[:2]
    ['kitchen_1.wav', 'home']
    """
    roles = column_roles(columns, "columns")
    reading = Reading(label_columns(label_column), columns=roles, columns_keyword="columns")
    read = read_reference if as_reference else read_annotations
    found = read(source, reading._replace(confidence=True), "the events")
    check_pattern(scene_pattern)
    table = clip_table(clips).spelled_as(found.clips, found.source)
    scenes = claimed_scenes(found.clips, found.scenes, table, scene_pattern, found.source)
    frame = found.events.to_frame(found.clips, found.labels)
    if found.confidence is not None:
        frame["confidence"] = found.confidence
    (silent,) = (np.bincount(found.events.clip, minlength=len(found.clips)) == 0).nonzero()
    clip = np.concatenate([found.events.clip, silent])
    frame = frame.reindex(range(len(clip)))
    frame["filename"] = np.array(found.clips, dtype=object)[clip]
    frame.insert(1, "scene_label", np.array([*map(scenes.get, found.clips)], dtype=object)[clip])
    return frame


def read_pairs(
    path: FilePath,
    label_column: str | Sequence[str] = (),
    confidence: bool = False,
    *,
    ref_columns: Columns | None = None,
    est_columns: Columns | None = None,
    classes: Iterable[object] | FilePath | None = None,
    criterion: CriterionLike | None = None,
    preset: str | Preset | Sequence[str | Preset] | None = None,
) -> tuple[Annotations, Annotations]:
    """Read sed_eval's list of reference and estimate files.

    Args:
        path: The list. Each row names a reference and an estimate.
        label_column: The column that holds the labels.
        confidence: Refuse an estimate whose confidence column is incomplete.
        ref_columns: This and the rest are as for `evaluate`, and decide how the tables are read.

    Returns:
        The `ref` and the `est` for `evaluate`.

    >>> ref, est = sam.read_pairs("examples/pairs.txt")
    >>> sam.evaluate(ref, est).micro["tp"]
    67
    """
    columns = {"label_column": label_column, "ref_columns": ref_columns, "est_columns": est_columns}
    rules = {"classes": classes, "criterion": criterion, "preset": preset}
    reference, estimate = readings({**columns, **rules})
    return read_file_pairs(path, reference, estimate._replace(confidence=confidence))
