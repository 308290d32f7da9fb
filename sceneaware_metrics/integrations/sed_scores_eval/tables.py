"""Score tables: DataFrames of onset, offset and a column per class, with a row per frame."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from ...core.arrays import Array, as_array
from ...core.scores import Scores
from ...core.timebase import to_seconds
from ...errors import InputError, SettingError, listed, quoted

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
