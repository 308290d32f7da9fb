"""Score tables, and the files that sed_scores_eval reads and writes.

A score table is a DataFrame of onset, offset and a column per class, with a row per frame. A clip's
id is its file name without the extension.
"""

from __future__ import annotations

import csv
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from io import StringIO
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from ...atomic import write_text
from ...core.annotations import Annotations
from ...core.arrays import Array, as_array
from ...core.events import MICROSECONDS, as_decimal, to_seconds
from ...core.scores import Scores
from ...errors import InputError, SettingError, listed, quoted
from ...readers import (
    FilePath,
    ReadOptions,
    is_folder,
    list_tables,
    read_annotations,
    read_clips,
    read_text,
)

Detections = list[tuple[float, float, str]]
Tables = Mapping[str, pd.DataFrame]

_TIMES = ["onset", "offset"]
_COMPARISONS = {"geq": np.greater_equal, "gt": np.greater, "leq": np.less_equal, "lt": np.less}


class LazyTables:
    """Each clip's table, which `function` makes from the clip's entry in `source` when it is read.

    As with the lazy_dataset package, iterating gives the tables, and `keys()` gives the clips.
    """

    def __init__(self, source: Any, function: Callable[[Any], pd.DataFrame]) -> None:
        self._source, self._function = source, function

    def __getitem__(self, clip: str) -> pd.DataFrame:
        return self._function(self._source[clip])

    def __iter__(self) -> Iterator[pd.DataFrame]:
        return map(self.__getitem__, self.keys())

    def __len__(self) -> int:
        return len(self._source)

    def keys(self) -> tuple[str, ...]:
        """List the clips."""
        return tuple(self._source.keys())

    def items(self) -> Iterable[tuple[str, pd.DataFrame]]:
        """Yield each clip with its table."""
        return zip(self.keys(), self, strict=True)

    def map(self, function: Callable[[pd.DataFrame], pd.DataFrame]) -> LazyTables:
        """Apply a function to each table when it is read."""
        return LazyTables(self, function)


def create_score_dataframe(
    scores: ArrayLike, timestamps: ArrayLike, event_classes: Sequence[str]
) -> pd.DataFrame:
    """Build a table from frames x classes `scores` and the frames' edges `timestamps`.

    >>> from sceneaware_metrics.integrations.sed_scores_eval import io
    >>> io.create_score_dataframe([[0.9], [0.2]], [0, 0.5, 1], ["cat"])
       onset  offset  cat
    0    0.0     0.5  0.9
    1    0.5     1.0  0.2
    """
    values, edges = as_array(scores), as_array(timestamps)
    if edges.ndim != 1 or values.shape != (len(edges) - 1, len(event_classes)):
        raise InputError(
            f"The scores have shape {values.shape}, with {edges.size} timestamps and "
            f"{len(event_classes)} classes. Give frames x classes, and frames + 1 timestamps."
        )
    cells = np.column_stack([edges[:-1], edges[1:], values])
    return pd.DataFrame(cells, columns=[*_TIMES, *event_classes])


def validate_score_dataframe(
    scores: pd.DataFrame,
    timestamps: ArrayLike | None = None,
    event_classes: Sequence[str] | None = None,
) -> tuple[Array, list[str]]:
    """Check a table, and return its frames' edges and its classes. They must equal any given ones.

    >>> from sceneaware_metrics.integrations.sed_scores_eval import io
    >>> io.validate_score_dataframe(io.create_score_dataframe([[0.9]], [0, 0.5], ["cat"]))
    (array([0. , 0.5]), ['cat'])
    """
    edges, _, classes = split_table(scores, event_classes)
    if timestamps is not None:
        given = as_array(timestamps)
        if given.shape != edges.shape or not np.allclose(given, edges):
            raise InputError("The table of scores has other frames than `timestamps` says.")
    return edges, classes


def scores_to_event_list(
    scores: pd.DataFrame | Tables,
    thresholds: float | Mapping[str, float] | Sequence[float] | Array,
    event_classes: Sequence[str] | None = None,
) -> Detections | dict[str, Detections]:
    """Find the events above the thresholds, as sorted (onset, offset, label) tuples.

    `scores` is one table, or a mapping from clips to tables, and the result has the same form.
    Give one threshold for all classes, or one for each, by name or in the order of the columns.

    >>> from sceneaware_metrics.integrations.sed_scores_eval import io
    >>> table = io.create_score_dataframe([[0.9], [0.2]], [0, 1, 2], ["cat"])
    >>> print(*io.scores_to_event_list(table, 0.5)[0])
    0.0 1.0 cat
    """
    tables: Any = {"clip": scores} if isinstance(scores, pd.DataFrame) else scores
    joined, classes = join_tables(tables)
    clips = list(tables.keys())
    validate_score_dataframe(tables[clips[0]], event_classes=event_classes)
    if isinstance(thresholds, Mapping):
        thresholds = [thresholds[label] for label in classes]
    events = joined.tracks().detect(np.broadcast_to(np.asarray(thresholds, float), len(classes)))
    found: dict[str, Detections] = {clip: [] for clip in sorted(clips)}
    times = to_seconds(events.onset), to_seconds(events.offset)
    for clip, label, onset, offset in zip(events.clip, events.label, *times, strict=True):
        found[clips[clip]].append((onset, offset, classes[label]))
    for clip_events in found.values():
        clip_events.sort()
    return found["clip"] if isinstance(scores, pd.DataFrame) else found


def get_first_index_where(array: ArrayLike, criterion: str, value: Any, *, axis: int = 0) -> Any:
    """Find the first index where `array` is "geq", "gt", "leq" or "lt" `value`.

    If there is none, the result is the length of the axis.

    >>> from sceneaware_metrics.integrations.sed_scores_eval.utils import array_ops
    >>> int(array_ops.get_first_index_where([0.0, 0.5, 1.0], "gt", 0.5))
    2
    """
    if criterion not in _COMPARISONS:
        raise SettingError(f"criterion must be one of {listed(_COMPARISONS)}.")
    return (_COMPARISONS[criterion](array, value).cumsum(axis) == 0).sum(axis)


def check_time_decimals(time_decimals: int) -> None:
    """Refuse a precision below microseconds. A finer one is accepted, and has no effect."""
    if time_decimals < 6:
        raise SettingError("time_decimals must be at least 6, because times are microseconds here.")


def join_tables(tables: Tables) -> tuple[Scores, list[Any]]:
    """Join the clips' tables into `Scores`. Also return the classes as the columns name them."""
    if not hasattr(tables, "keys"):
        raise InputError("The scores must map clips to tables. Call once for each system.")
    clips = list(tables.keys())  # A lazy dataset has keys, but iterates over its values.
    if not clips:
        raise InputError("There are no scores. Give a table for at least one clip.")
    classes, edges, values = None, [], []
    for clip in clips:
        source = f"The table of clip {quoted(clip)}"
        times, block, classes = split_table(tables[clip], classes, source)
        edges.append(times)
        values.append(block)
    alike = all(np.array_equal(times, edges[0]) for times in edges)
    return Scores(values, clips, classes, timestamps=edges[0] if alike else edges), classes or []


def split_table(
    table: pd.DataFrame, classes: Sequence[Any] | None = None, source: str = "The table of scores"
) -> tuple[Array, Array, list[Any]]:
    """Check a table, and split it into its frames' edges, its scores and its classes."""
    header = table.columns.tolist() if isinstance(table, pd.DataFrame) else []
    if header[:2] != _TIMES or len(header) < 3:
        raise InputError(f"{source} must be a DataFrame of onset, offset and a column per class.")
    if classes is not None and header[2:] != list(classes):
        raise InputError(
            f"{source} has the classes {listed(header[2:])}, where {listed(classes)} are expected, "
            "in this order. Give every table the same columns."
        )
    cells = table.to_numpy()
    if cells.dtype.kind != "f":
        cells = cells.astype(np.float64)
    onset, offset = cells[:, 0], cells[:, 1]
    if not ((onset[1:] == offset[:-1]).all() and (onset < offset).all()):
        raise InputError(
            f"{source} has frames that overlap, leave gaps or have no length. Each onset must be "
            "the offset before it."
        )
    return np.append(onset, offset[-1:]), cells[:, 2:], header[2:]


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
                f"{source}: {listed([other, name])} have the same name if the extensions are "
                "removed. Give each clip one name, with an extension."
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
