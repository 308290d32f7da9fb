"""sed_scores_eval's median filter, which has a length in seconds and works in continuous time.

The scores are a step function of time, with the value -inf outside the clip. At each time, the
filter gives the median of that function over a window. So the result is a step function too, but
its steps need not lie on the edges of the frames.
"""

from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from ...core.arrays import Array
from ...core.events import to_microseconds, to_seconds
from ...errors import SettingError
from ...readers import FilePath, is_path
from .tables import (
    LazyTables,
    check_time_decimals,
    create_score_dataframe,
    lazy_sed_scores_loader,
    split_table,
    write_sed_scores,
)


def medfilt(
    scores: Any,
    filter_length_in_sec: ArrayLike,
    time_decimals: int = 6,
    lazy: bool = False,
    storage_dir: FilePath | None = None,
) -> dict[str, pd.DataFrame] | LazyTables:
    """Apply a median filter to each clip's table, or to each table in a folder.

    Give one length for all classes, or one for each column. The new tables have a row for each
    change of a score. With `lazy`, a table is filtered when it is used. The tables are also
    written to the folder `storage_dir`, if it is given.

    >>> from sceneaware_metrics.integrations.sed_scores_eval import base_modules, io
    >>> table = io.create_score_dataframe([[0.9], [0.1], [0.9], [0.9]], range(5), ["cat"])
    >>> base_modules.postprocessing.medfilt({"a": table}, 3.0)["a"]
       onset  offset  cat
    0    0.0     1.0  0.1
    1    1.0     4.0  0.9
    """
    check_time_decimals(time_decimals)
    reach = to_microseconds(np.divide(filter_length_in_sec, 2))
    if (reach < 0).any():
        raise SettingError("filter_length_in_sec must not be negative.")
    source = lazy_sed_scores_loader(scores) if is_path(scores) else scores
    filtered = LazyTables(source, partial(_filter_table, reach=reach))
    result = filtered if lazy else dict(filtered.items())
    if storage_dir is not None:
        write_sed_scores(result, storage_dir)
    return result


def _filter_table(table: pd.DataFrame, reach: Array) -> pd.DataFrame:
    """Filter each class, and join the results. `reach` is half of the window, in microseconds."""
    seconds, values, classes = split_table(table)
    edges = to_microseconds(seconds)
    tracks = [
        _filter_track(edges, track, half)
        for track, half in zip(values.T, np.broadcast_to(reach, len(classes)), strict=True)
    ]
    onsets = np.unique(np.concatenate([starts for starts, _ in tracks]))
    columns = [track[starts.searchsorted(onsets, "right") - 1] for starts, track in tracks]
    timestamps = to_seconds(np.append(onsets, edges[-1]))
    return create_score_dataframe(np.transpose(columns), timestamps, classes)


def _filter_track(edges: Array, scores: Array, reach: int) -> tuple[Array, Array]:
    """Filter one class. Return the times at which the median changes, and its values from then."""
    if not reach:
        return edges[:-1], scores
    # Between two of these times, the same frames are in the window.
    times = np.union1d(edges - reach, edges + reach).clip(edges[0], edges[-1])
    # The time that the lowest scores take up in the window then changes at a rate of 1 or 0. The
    # median can only change where that time passes half of the window.
    _, covered = _sort_windows(edges, scores, reach, times[:-1])
    crossings = times[:-1, None] + abs(covered - reach)
    times = np.union1d(times, crossings[crossings < times[1:, None]])
    ordered, covered = _sort_windows(edges, scores, reach, (times[:-1] + times[1:]) / 2)
    rows = np.arange(len(ordered))
    medians, upper = (
        ordered[rows, (covered < reach).sum(1)],
        ordered[rows, (covered <= reach).sum(1)],
    )
    # If the window splits exactly in half, there is a lower and an upper median. sed_scores_eval
    # then stays as close as possible to the previous value.
    for row in np.flatnonzero(medians[1:] < upper[1:]) + 1:
        medians[row] = min(max(medians[row - 1], medians[row]), upper[row])
    changes = np.append(True, medians[1:] != medians[:-1])
    return times[:-1][changes], medians[changes]


def _sort_windows(edges: Array, scores: Array, reach: int, centres: Array) -> tuple[Array, Array]:
    """Sort the scores in each window. Also return the cumulative time that they take up there."""
    edges = np.concatenate([[edges[0] - reach], edges, [edges[-1] + reach] * 2])
    scores = np.concatenate([[-np.inf], scores, [-np.inf] * 2])  # The last frame has no length.
    start, stop = centres[:, None] - reach, centres[:, None] + reach
    first = edges.searchsorted(start, "right") - 1
    most = (edges.searchsorted(stop) - first).max()
    frames = np.minimum(first + np.arange(most), len(scores) - 1)
    frames = np.take_along_axis(frames, scores[frames].argsort(), axis=1)
    lengths = edges[frames + 1].clip(start, stop) - edges[frames].clip(start, stop)
    return scores[frames], lengths.cumsum(1)
