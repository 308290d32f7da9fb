"""Frame scores: a system's output before any threshold."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from copy import copy
from numbers import Integral
from types import MappingProxyType
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from ..errors import InputError, SettingError, check_range, listed, quoted
from .arrays import Array, as_array, is_bfloat16
from .events import MAX_SECONDS, MICROSECONDS, Events, as_decimal, to_seconds
from .frames import Frames, Pooling, plan_flattening
from .names import expand_per_class, index_names
from .tracks import DEFAULT_THRESHOLD, ScoredOutput, Tracks

MAX_MEDIAN_FILTER = 1001


class Scores:
    """Scores of each class in each frame of some clips.

    Args:
        values: An array or tensor of clips x frames x classes, or a list of frames x classes for
            clips of different lengths. It is not copied, so it may be memory-mapped. Scores
            outside 0 to 1, such as logits, need a threshold on their scale. For tagging, give
            clips x classes, and neither `hop` nor `timestamps`.
        clips: The clips' names. The default is "0", "1" and so on.
        classes: The classes' names, with the same default.
        timestamps: The frames + 1 edges in seconds, for all clips or as one array per clip. A
            clip's array may also be frames x 2, onset and offset. Such frames may overlap.
        hop: The seconds per frame, in place of `timestamps`.

    >>> scores = sam.Scores([[[0.9], [0.8], [0.1]]], ["a.wav"], ["dog"], hop=0.5)
    >>> scores.detections()
      filename  onset  offset event_label
    0    a.wav    0.0     1.0         dog
    """

    columns: Mapping[str, str] = MappingProxyType({})
    """The headers under which the times and the clips were read, if the scores come from tables."""

    def __init__(
        self,
        values: ArrayLike | Sequence[ArrayLike],
        clips: Iterable[object] | None = None,
        classes: Iterable[object] | None = None,
        *,
        timestamps: ArrayLike | Sequence[ArrayLike] | None = None,
        hop: float | None = None,
    ) -> None:
        given: Any = values
        first = next(iter(given), None)
        self.bfloat16 = is_bfloat16(first)
        self.untimed = timestamps is None and hop is None and as_array(first).ndim == 1
        """Whether these are the scores of whole clips. Each clip then has one frame."""
        if self.untimed:
            rows = given if hasattr(given, "ndim") else [*map(as_array, given)]
            given, hop = as_array(rows)[:, None], 1 / MICROSECONDS
        whole = as_array(given) if getattr(given, "ndim", 0) == 3 else None
        self.values: list[Array] = list(map(as_array, given) if whole is None else whole)
        if not self.values or any(block.ndim != 2 for block in self.values):
            raise InputError(
                "Scores are clips x frames x classes, or a list with one frames x classes array "
                "per clip, for at least one clip. For a single clip, pass [array]."
            )
        self.clips = _read_names(clips, len(self.values), "clips")
        self.classes = _read_names(classes, self.values[0].shape[1], "classes")
        self._check_values(whole)
        self.frames = self._build_frames(timestamps, hop)
        self.source = "the scores"

    def __repr__(self) -> str:
        return f"<Scores of {len(self.classes)} classes in {len(self.clips)} clips>"

    def select(self, rows: Sequence[int], columns: Sequence[int] | None = None) -> Scores:
        """Keep only the clips and classes with these indices, in this order."""
        selected = copy(self)
        selected.clips = [self.clips[row] for row in rows]
        selected.frames = [self.frames[row] for row in rows]
        selected.values = [self.values[row] for row in rows]
        if columns is not None and list(columns) != list(range(len(self.classes))):
            selected.classes = [self.classes[column] for column in columns]
            selected.values = [block.take(columns, 1) for block in selected.values]
        return selected

    @staticmethod
    def concat(parts: Sequence[Scores]) -> Scores:
        """Join the scores of several batches of clips. Their classes may be in any order."""
        if len(kinds := sorted({f"{part.precision} scores" for part in parts})) > 1:
            raise InputError(f"The batches mix {' and '.join(kinds)}. Give the same kind in each.")
        whole = min(parts, key=lambda part: part.classes).select([])
        whole.source = "the scores"
        for part in parts:
            if differing := sorted({*part.classes} ^ {*whole.classes}):
                raise InputError(
                    f"Only some batches have scores for {listed(differing)}. Give the same classes "
                    "in each."
                )
            columns = index_names(whole.classes, part.classes).tolist()
            whole.values += part.select(range(len(part.clips)), columns).values
            whole.clips += part.clips
            whole.frames += part.frames
        return whole

    @property
    def precision(self) -> str:
        """The name of the values' type, such as "float32"."""
        if self.bfloat16:
            return "bfloat16"
        return np.result_type(*{block.dtype for block in self.values}).name

    @property
    def hop(self) -> float:
        """The typical time from one frame to the next, in seconds."""
        return max(dict.fromkeys(self.frames), key=lambda frames: frames.count).step

    def list_frames(self, rows: Sequence[int]) -> Events:
        """List all frames of these clips. A frame's clip and label are both its place in `rows`."""
        pairs = {frames: frames.list_times() for frames in dict.fromkeys(self.frames)}
        onsets, offsets = zip(*(pairs[self.frames[row]] for row in rows), strict=True)
        place = np.arange(len(rows)).repeat([*map(len, onsets)])
        return Events(place, place, np.concatenate(onsets), np.concatenate(offsets))

    def tracks(
        self,
        rows: Sequence[int] | None = None,
        columns: Sequence[Sequence[int]] | None = None,
        median_filters: Sequence[int] | None = None,
        gate: Callable[[int], Array] | None = None,
        pooling: Pooling | None = None,
        jobs: int = 0,
    ) -> Tracks:
        """Arrange the scores by class, for all clips and columns or for the selected ones."""
        rows = range(len(self.clips)) if rows is None else rows
        columns = [[column] for column in range(len(self.classes))] if columns is None else columns
        frames = [self.frames[row] for row in rows]
        if pooling is None and any(layout.offsets is not None for layout in dict.fromkeys(frames)):
            pooling = plan_flattening(self.list_frames(rows), len(rows))
        blocks, filters = [self.values[row] for row in rows], median_filters or [1] * len(columns)
        return Tracks(blocks, frames, columns, filters, self.bfloat16, gate, pooling, jobs)

    def detections(
        self,
        threshold: float | Mapping[str, float] = DEFAULT_THRESHOLD,
        median_filter: int | Mapping[str, int] = 1,
    ) -> pd.DataFrame:
        """Return the events in which the median-filtered score is above the threshold.

        Each argument is one number, or a mapping from class names to numbers.
        """
        if not isinstance(threshold, Mapping):
            check_range("The threshold", threshold, -np.inf, np.inf)
        check_median_filter(median_filter)
        every = np.ones(len(self.classes), bool)
        filters = expand_per_class(median_filter, self.classes, every, "median filter").tolist()
        return self.tabulate_detections(self.tracks(median_filters=filters), threshold)

    def tabulate_detections(
        self, output: ScoredOutput, threshold: float | Mapping[str, float]
    ) -> pd.DataFrame:
        """Apply a threshold to the tracks or the boxes of these scores, and name the events."""
        events = output.detect(
            expand_per_class(threshold, self.classes, output.scored, "threshold")
        )
        return events.sort_by_onset().to_frame(self.clips, self.classes)

    def tables(self) -> Iterator[tuple[str, pd.DataFrame]]:
        """Yield each clip's name and its table with the columns onset, offset and the classes."""
        for clip, block, frames in zip(self.clips, self.values, self.frames, strict=True):
            onset, offset = map(to_seconds, frames.list_times())
            times = pd.DataFrame({"onset": onset, "offset": offset})
            yield clip, pd.concat([times, pd.DataFrame(block, columns=self.classes)], axis=1)

    def _check_values(self, whole: Array | None) -> None:
        """Refuse scores that are not real numbers. `whole` is all clips as one array, if given."""
        blocks = self.values if whole is None else [whole]
        for clip, block in zip(self.clips, blocks, strict=False):
            if block.dtype.kind not in "biuf" or block.shape[-1] != len(self.classes):
                raise InputError(
                    f"The scores of clip {quoted(clip)} must be real numbers for "
                    f"{len(self.classes)} classes, not {block.dtype} of shape {block.shape}."
                )
        # A minimum is NaN if any value is, and needs no copy of the scores.
        if any(block.size and np.isnan(block.min()) for block in blocks):
            for clip, block in zip(self.clips, self.values, strict=True):
                for frame, column in np.argwhere(np.isnan(block))[:1]:
                    raise InputError(
                        f"The score of class {quoted(self.classes[column])} in clip "
                        f"{quoted(clip)} is NaN at frame {frame + 1}. Check the model's output."
                    )

    def _build_frames(self, timestamps: Any, hop: float | None) -> list[Frames]:
        """Build the frames of each clip. Clips with the same times share one object."""
        if (timestamps is None) == (hop is None):
            raise SettingError("Scores need either hop= (seconds per frame) or timestamps=.")
        if hop is not None:
            check_range("The hop", hop, 1 / MICROSECONDS, MAX_SECONDS)
        elif len(timestamps) and np.ndim(next(iter(timestamps))):
            if len(timestamps) != len(self.clips):
                raise InputError(
                    f"There are {len(timestamps)} rows of timestamps for {len(self.clips)} clips. "
                    "Give one array of edges for all clips, or one per clip."
                )
            return [
                Frames.from_timestamps(times, len(block), f"Clip {quoted(clip)}, all classes")
                for clip, block, times in zip(self.clips, self.values, timestamps, strict=True)
            ]

        counts = [*map(len, self.values)]
        by_count = {}
        for count, clip in dict(zip(counts[::-1], self.clips[::-1], strict=True)).items():
            where = f"Clip {quoted(clip)}, all classes"
            if hop is None:
                by_count[count] = Frames.from_timestamps(timestamps, count, where)
            else:
                by_count[count] = Frames.regular(count, float(as_decimal(hop)), where)
        return [by_count[count] for count in counts]


def check_median_filter(lengths: object, alternatives: str = "") -> None:
    """Refuse a filter length, or a mapping of them, unless each is an odd number of frames."""
    for length in lengths.values() if isinstance(lengths, Mapping) else [lengths]:
        if not isinstance(length, int | Integral) or length % 2 == 0:
            raise SettingError(
                f"The median filter needs an odd number of frames, to be centred{alternatives}."
            )
        check_range("The median filter's length", int(length), 1, MAX_MEDIAN_FILTER)


def _read_names(given: Iterable[object] | None, count: int, noun: str) -> list[str]:
    """Return the names along one axis of the scores, checking that there are `count` distinct."""
    if isinstance(given, set | frozenset):
        raise InputError(f"The {noun} of the scores must be a list, in the order of their axis.")
    if isinstance(given, Mapping) and {*map(str, given.values())} == {*map(str, range(count))}:
        # The mapping gives the index of each name.
        given = sorted(given, key=given.__getitem__)
    if hasattr(given, "detach"):
        given = as_array(given)
    names = [str(name).strip() for name in (range(count) if given is None else given)]
    if len(names) != count:
        raise InputError(
            f"The scores have {count} {noun} but {len(names)} names for them. "
            "Their axes must be clips x frames x classes, in that order."
        )
    if len(set(names)) < count:
        repeated = [name for name, times in Counter(names).items() if times > 1]
        raise InputError(f"The scores name some {noun} twice: {listed(repeated)}. Rename them.")
    return names
