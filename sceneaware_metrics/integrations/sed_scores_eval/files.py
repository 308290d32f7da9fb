"""Read and write sed_scores_eval's files. A clip's id is its file name without the extension."""

import csv
from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from io import StringIO
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from ...atomic import write_text
from ...core.annotations import Annotations
from ...core.arrays import Array
from ...core.timebase import MICROSECONDS, as_decimal
from ...errors import InputError, SettingError, listed
from ...readers import (
    FilePath,
    ReadOptions,
    is_folder,
    list_tables,
    read_annotations,
    read_clips,
    read_text,
)
from .tables import (
    LazyTables,
    create_score_dataframe,
    scores_to_event_list,
    validate_score_dataframe,
)


def read_ground_truth_events(filepath: FilePath | pd.DataFrame) -> dict[str, list[list[Any]]]:
    """Read each clip's [onset, offset, label] lists, from a file or a DataFrame of events.

    >>> from sceneaware_metrics.integrations.sed_scores_eval import io
    >>> len(io.read_ground_truth_events("examples/ref.csv"))
    8
    """
    found = read_ground_truth(filepath, are_tags=False)
    events: dict[str, list[list[Any]]] = {clip: [] for clip in found.clips}
    for clip, *event in found.events.to_frame(found.clips, found.labels).to_numpy().tolist():
        events[clip].append(event)
    return events


def read_ground_truth_tags(filepath: FilePath) -> tuple[dict[str, list[str]], dict[str, int]]:
    """Read each clip's labels, and count how often each label occurs. The table needs no times.

    >>> from sceneaware_metrics.integrations.sed_scores_eval import io
    >>> io.read_ground_truth_tags("examples/ref.csv")[1]["car"]
    3
    """
    found = read_ground_truth(filepath, are_tags=True)
    tags: dict[str, list[str]] = {clip: [] for clip in found.clips}
    for clip, label in zip(found.events.clip, found.events.label, strict=True):
        tags[found.clips[clip]].append(found.labels[label])
    return tags, dict(Counter(label for labels in tags.values() for label in labels))


def read_audio_durations(filepath: FilePath) -> dict[str, float]:
    """Read each clip's duration in seconds from a table of filename and duration.

    >>> from sceneaware_metrics.integrations.sed_scores_eval import io
    >>> io.read_audio_durations("examples/clips.csv")["desk_1"]
    10.0
    """
    table = read_clips(filepath)
    if table.durations is None:
        raise InputError(f"{table.source} has no column named duration. Add it.")
    clips = _remove_extensions(list(table.durations), table.source)
    return dict(
        zip(clips, (length / MICROSECONDS for length in table.durations.values()), strict=True)
    )


def read_sed_scores(filepath: FilePath) -> Any:
    """Read a file of scores into a DataFrame, or a folder into one DataFrame for each clip.

    >>> from sceneaware_metrics.integrations.sed_scores_eval import io
    >>> len(io.read_sed_scores("examples/scores")["desk_1"])
    20
    """
    if is_folder(filepath):
        return dict(lazy_sed_scores_loader(filepath).items())
    table = pd.read_csv(StringIO(read_text(filepath)), sep="\t")
    try:
        validate_score_dataframe(table)
    except ValueError as error:
        raise InputError(f"{filepath}: {error}") from None
    return table


def lazy_sed_scores_loader(dir_path: FilePath) -> LazyTables:
    """Open a folder of scores. Each clip's table is read from its file when it is used.

    >>> from sceneaware_metrics.integrations.sed_scores_eval import io
    >>> len(io.lazy_sed_scores_loader("examples/scores")["desk_1"])
    20
    """
    paths = sorted(map(str, list_tables(dir_path).values()))
    clips = _remove_extensions([Path(path).name for path in paths], str(dir_path))
    return LazyTables(dict(zip(clips, paths, strict=True)), read_sed_scores)


def write_sed_scores(
    scores: pd.DataFrame | Array | Mapping[str, pd.DataFrame | Array] | LazyTables,
    storage_path: FilePath,
    *,
    timestamps: ArrayLike | None = None,
    event_classes: Sequence[str] | None = None,
) -> None:
    """Write one table to a file, or each clip's table into a folder.

    An array of frames x classes needs the `timestamps` of its edges and its `event_classes`.
    """
    if isinstance(scores, Mapping | LazyTables):
        Path(storage_path).mkdir(parents=True, exist_ok=True)
        for clip, table in scores.items():
            path = Path(storage_path, f"{clip}.tsv")
            write_sed_scores(table, path, timestamps=timestamps, event_classes=event_classes)
        return
    if not isinstance(scores, pd.DataFrame):
        if timestamps is None or event_classes is None:
            raise InputError("An array of scores needs timestamps= and event_classes=.")
        scores = create_score_dataframe(scores, timestamps, event_classes)
    validate_score_dataframe(scores, timestamps, event_classes)
    write_text(storage_path, _format_table(scores))


def write_detection(
    scores: Any,
    threshold: float | Mapping[str, float],
    filepath: FilePath,
    audio_format: str = "wav",
) -> None:
    """Write the events of each clip's table at a threshold into a tab-separated file.

    As in sed_scores_eval, they are appended if the file exists, so one call can add one batch.
    """
    events: Any = scores_to_event_list(scores, threshold)
    with Path(filepath).open("a", encoding="utf-8", newline="") as file:
        writer = csv.writer(file, delimiter="\t", lineterminator="\n")
        if not file.tell():
            writer.writerow(["filename", "onset", "offset", "event_label"])
        writer.writerows(
            (f"{clip}.{audio_format}", *row) for clip in events for row in events[clip]
        )


def write_detections_for_multiple_thresholds(
    scores: Any,
    thresholds: Iterable[float],
    dir_path: FilePath,
    audio_format: str = "wav",
    score_transform: Callable[[pd.DataFrame], pd.DataFrame] | None = None,
    threshold_decimals: int = 3,
) -> None:
    """Call `write_detection` for each threshold, with file names such as 0.500.tsv.

    `score_transform` is a function that is first applied to each clip's table.
    """
    if not (score_transform is None or callable(score_transform)):
        raise SettingError("score_transform must be a function. A file is not accepted.")
    paths = {value: Path(dir_path, f"{value:.{threshold_decimals}f}.tsv") for value in thresholds}
    if any(abs(float(path.stem) - value) > 1e-12 for value, path in paths.items()):
        raise SettingError("The thresholds have more decimals than threshold_decimals. Raise it.")
    tables = dict(LazyTables(scores, score_transform) if score_transform else scores)
    Path(dir_path).mkdir(parents=True, exist_ok=True)
    for threshold, path in paths.items():
        write_detection(tables, threshold, path, audio_format)


def read_ground_truth(source: FilePath | pd.DataFrame, are_tags: bool) -> Annotations:
    """Read a table of events or tags, and name its clips by their ids."""
    found = read_annotations(source, ReadOptions(untimed=are_tags), "the ground truth")
    ids = dict(zip(found.clips, _remove_extensions(found.clips, found.source), strict=True))
    scenes = [(ids[clip], scene) for clip, scene in found.scenes]
    return replace(found, clips=list(ids.values()), scenes=scenes, unnamed=False)


def _remove_extensions(names: list[str], source: str) -> list[str]:
    """Cut each name at its last dot. The results must differ."""
    first: dict[str, str] = {}
    for name in names:
        if (other := first.setdefault(name.rsplit(".", 1)[0], name)) != name:
            raise InputError(
                f"{source}: {listed([other, name])} are one clip without their extensions. Give "
                "each clip one name, with an extension."
            )
    return list(first)


def _format_table(table: pd.DataFrame) -> str:
    """Write the same text as `table.to_csv(sep="\\t", index=False)`, but faster."""
    # Turning numbers into text takes most of the time. Times repeat, and so do most scores after a
    # median filter, so each distinct number is converted only once.
    index, distinct = pd.factorize(table.to_numpy().ravel(), use_na_sentinel=False)
    cells = np.array([*map(repr, as_decimal(distinct).tolist())], object)[index]
    text = StringIO()
    csv.writer(text, delimiter="\t", lineterminator="\n").writerow(table.columns.tolist())
    rows = map("\t".join, cells.reshape(table.shape).tolist())
    text.write("\n".join([*rows, ""]))
    return text.getvalue()
