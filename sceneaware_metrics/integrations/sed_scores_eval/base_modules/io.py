"""References, durations and score tables in files. A clip's id is its name without extension."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace
from io import StringIO
from pathlib import Path
from typing import Any

import pandas as pd
from numpy.typing import ArrayLike

from ....atomic import write_text
from ....core.annotations import Annotations
from ....core.arrays import Array
from ....core.timebase import MICROSECONDS
from ....errors import InputError, listed
from ....readers import (
    FilePath,
    Reading,
    folder_files,
    is_folder,
    read_annotations,
    read_clips,
    read_text,
)
from .detection import scores_to_event_list
from .scores import create_score_dataframe, validate_score_dataframe

__all__ = [
    "create_score_dataframe",
    "read_audio_durations",
    "read_ground_truth_events",
    "read_ground_truth_tags",
    "read_sed_scores",
    "scores_to_event_list",
    "validate_score_dataframe",
    "write_sed_scores",
]


def read_ground_truth_events(filepath: FilePath | pd.DataFrame) -> dict[str, list[list[Any]]]:
    """Each clip's [onset, offset, label] lists, from a file or a DataFrame of events.

    >>> from sceneaware_metrics.integrations.sed_scores_eval import io
    >>> len(io.read_ground_truth_events("examples/ref.csv"))
    8
    """
    found = under_ids(read_annotations(filepath, Reading(), "the ground truth"))
    events: dict[str, list[list[Any]]] = {clip: [] for clip in found.clips}
    for clip, *event in found.events.to_frame(found.clips, found.labels).to_numpy().tolist():
        events[clip].append(event)
    return events


def read_ground_truth_tags(filepath: FilePath) -> tuple[dict[str, list[str]], dict[str, int]]:
    """Each clip's labels, and how often each label occurs. The table needs no times.

    >>> from sceneaware_metrics.integrations.sed_scores_eval import io
    >>> io.read_ground_truth_tags("examples/ref.csv")[1]["car"]
    3
    """
    found = under_ids(read_annotations(filepath, Reading(untimed=True), "the ground truth"))
    tags: dict[str, list[str]] = {clip: [] for clip in found.clips}
    for clip, label in zip(found.events.clip, found.events.label, strict=True):
        tags[found.clips[clip]].append(found.labels[label])
    return tags, dict(Counter(label for own in tags.values() for label in own))


def read_audio_durations(filepath: FilePath) -> dict[str, float]:
    """Each clip's seconds, from a table of filename and duration.

    >>> from sceneaware_metrics.integrations.sed_scores_eval import io
    >>> io.read_audio_durations("examples/clips.csv")["desk_1"]
    10.0
    """
    table = read_clips(filepath)
    if table.durations is None:
        raise InputError(f"{table.source} has no column named duration. Add it.")
    clips = _ids(list(table.durations), table.source)
    return dict(
        zip(clips, (length / MICROSECONDS for length in table.durations.values()), strict=True)
    )


def read_sed_scores(filepath: FilePath) -> Any:
    """The DataFrame in a file of scores, or from a folder of them each clip's DataFrame.

    >>> from sceneaware_metrics.integrations.sed_scores_eval import io
    >>> len(io.read_sed_scores("examples/scores")["desk_1"])
    20
    """
    if is_folder(filepath):
        paths = sorted(map(str, folder_files(filepath).values()))
        clips = _ids([Path(path).name for path in paths], str(filepath))
        return {clip: read_sed_scores(path) for clip, path in zip(clips, paths, strict=True)}
    table = pd.read_csv(StringIO(read_text(filepath)), sep="\t")
    try:
        validate_score_dataframe(table)
    except ValueError as error:
        raise InputError(f"{filepath}: {error}") from None
    return table


def write_sed_scores(
    scores: pd.DataFrame | Array | Mapping[str, pd.DataFrame | Array],
    storage_path: FilePath,
    *,
    timestamps: ArrayLike | None = None,
    event_classes: Sequence[str] | None = None,
) -> None:
    """Write one table to a file, or each clip's into a folder.

    An array of frames x classes needs the `timestamps` of its edges and its `event_classes`.
    """
    if isinstance(scores, Mapping):
        Path(storage_path).mkdir(parents=True, exist_ok=True)
        for clip, own in scores.items():
            path = Path(storage_path, f"{clip}.tsv")
            write_sed_scores(own, path, timestamps=timestamps, event_classes=event_classes)
        return
    if not isinstance(scores, pd.DataFrame):
        if timestamps is None or event_classes is None:
            raise InputError("An array of scores needs timestamps= and event_classes=.")
        scores = create_score_dataframe(scores, timestamps, event_classes)
    validate_score_dataframe(scores, timestamps, event_classes)
    write_text(storage_path, scores.to_csv(sep="\t", index=False))


def under_ids(found: Annotations) -> Annotations:
    ids = dict(zip(found.clips, _ids(found.clips, found.source), strict=True))
    scenes = [(ids[clip], scene) for clip, scene in found.scenes]
    return replace(found, clips=list(ids.values()), scenes=scenes, unnamed=False)


def _ids(names: list[str], source: str) -> list[str]:
    """The names up to their last dot."""
    first: dict[str, str] = {}
    for name in names:
        if (other := first.setdefault(name.rsplit(".", 1)[0], name)) != name:
            raise InputError(
                f"{source}: {listed([other, name])} are one clip without their extensions. Give "
                "each clip one name, with an extension."
            )
    return list(first)
