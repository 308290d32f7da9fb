"""Sound event bounding boxes: events with one confidence each, found in frame scores.

A threshold decides which boxes are detections, but it does not move their onsets and offsets.
The method is that of Ebbers, Germain, Wichern and Le Roux, "Sound event bounding boxes",
Interspeech 2024:

1. At each frame border, subtract the mean score just before it from the mean score just after it.
2. A candidate runs from a local maximum of that difference to the next local minimum.
3. Neighbouring candidates are joined unless the score between them falls clearly.
4. A box's confidence is its mean score.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache, partial

import numpy as np

from ..errors import InputError, check_range
from .arrays import Array
from .events import Events, to_microseconds
from .frames import Grid
from .tracks import Confidences, Tracks

MAX_WINDOW = 3600


@dataclass(frozen=True)
class Boxes:
    """The settings with which one class's sound event bounding boxes are found.

    Two neighbouring candidates are joined if the lowest score between them is close to the higher
    of their peaks, by either `difference` or `ratio`.

    Args:
        window: The seconds around a frame border whose two halves are compared. Each half is
            rounded to whole frames, and has at least one.
        difference: Join if the peak minus the lowest score is below this.
        ratio: Join if the peak divided by the lowest score is below this.

    >>> scores = sam.Scores([[[0.1], [0.9], [0.7], [0.1]]], ["a.wav"], ["dog"], hop=1)
    >>> sam.Postprocess(threshold=0.75, boxes=sam.Boxes(2)).detections(scores)
      filename  onset  offset event_label
    0    a.wav    1.0     3.0         dog
    """

    window: float
    difference: float = 0.0
    ratio: float = 1.0

    def __post_init__(self) -> None:
        check_range("The boxes' window", self.window, 0, MAX_WINDOW)
        check_range("The boxes' difference", self.difference, 0, 1)
        check_range("The boxes' ratio", self.ratio, 1, 1e6)


@dataclass(frozen=True, eq=False, kw_only=True)
class FoundBoxes(Confidences):
    """Boxes as a table. Their frames still tell which classes have scores, and where clips end."""

    tracks: Tracks

    @property
    def scored(self) -> Array:
        return self.tracks.scored

    @property
    def extremes(self) -> tuple[float, float]:
        return self.tracks.extremes

    def ends(self, clips: int) -> Array:
        return self.tracks.ends(clips)


class BoxFinder:
    """Finds the boxes in `tracks`. Settings that only join differently share most of the work."""

    def __init__(self, tracks: Tracks) -> None:
        self._tracks = tracks
        self._windows: list[float] = []
        self._candidates: tuple[Array, ...] = ()

    def find(self, settings: Sequence[Boxes], gap: int | None = None) -> Confidences:
        """Find the boxes of all classes, each with its own settings.

        `gap` is that of `merge_gap`, which joins detections after the threshold.
        """
        if (windows := [boxes.window for boxes in settings]) != self._windows:
            self._candidates, self._windows = _find_candidates(self._tracks, windows), windows
        label, start, stop, peak, dip, total, gap_total = self._candidates
        difference, ratio = np.array([(s.difference, s.ratio) for s in settings]).T[:, label]

        higher = np.maximum(peak, np.roll(peak, -1))
        joins_next = (higher - dip < difference) | (higher < dip * ratio)
        (first,), (last,) = (~np.roll(joins_next, 1)).nonzero(), (~joins_next).nonzero()
        start, stop, grid = start[first], stop[last], self._tracks.grid
        boxes = Events(grid.clip[start], label[first], grid.edges[start], grid.edges[stop])
        total = np.add.reduceat(total + gap_total * joins_next, first)
        # Rounding errors must not separate the means of equal scores, which are ties.
        confidence = np.round(total / (boxes.offset - boxes.onset), 12)
        return FoundBoxes(boxes, confidence, len(settings), gap, tracks=self._tracks)


def _find_candidates(tracks: Tracks, windows: Sequence[float]) -> tuple[Array, ...]:
    """Find each class's candidates, before any are joined.

    The columns are a candidate's class, its first slot, the slot after its last, its peak, the
    lowest score before the next candidate, and the integrals of the score over it and that gap.
    """
    lowest, highest = tracks.extremes
    if lowest < 0 or highest > 1:
        raise InputError(
            f"Bounding boxes need scores from 0 to 1, but these run from {lowest:g} to "
            f"{highest:g}. If they are logits, apply a sigmoid first."
        )
    grid = tracks.grid
    lengths = np.where(grid.is_frame, np.diff(grid.edges, append=0), 0)
    window_ends = cache(partial(_find_window_ends, grid, lengths))
    parts = [(np.empty(0, np.int64),) * 7]
    for label, track in tracks.iterate("Finding boxes"):
        scores = np.maximum(track, 0, dtype=np.float64)  # 0 outside the runs of frames
        before, after = window_ends(windows[label])
        # From a frame's onset to its offset, the frame passes from one half of the window to the
        # other, while one frame enters the window and one leaves it. So the difference of the two
        # means changes in proportion to this, and running sums with their rounding are not needed.
        slope = scores[before] + scores[after] - 2 * scores
        slope[grid.breaks] = 1
        # A candidate is a stretch over which the difference falls. It may be level in between.
        (sloped,) = (slope != 0).nonzero()
        (turns,) = np.diff(slope[sloped] < 0).nonzero()
        start, stop = sloped[turns[::2] + 1], sloped[turns[1::2]] + 1
        borders = np.column_stack([start, stop]).ravel()
        peak = np.maximum.reduceat(track, borders)[::2]
        dip = np.minimum.reduceat(track, borders)[1::2]  # -inf at the end of a run of frames
        totals = np.add.reduceat(scores * lengths, borders)
        labels = np.full(len(start), label)
        parts.append((labels, start, stop, peak, dip, totals[::2], totals[1::2]))
    return tuple(map(np.concatenate, zip(*parts, strict=True)))


def _find_window_ends(grid: Grid, lengths: Array, window: float) -> tuple[Array, Array]:
    """Find the slots that lie half a window before and after the middle of each slot."""
    half = int(to_microseconds(window / 2))
    # A slot that is no frame lasts so long that no window reaches across it.
    lengths = np.where(grid.is_frame, lengths, half + 1)
    ends, slot = lengths.cumsum(), np.arange(grid.size)
    middle = ends - lengths / 2
    before = np.minimum(ends.searchsorted(middle - half, "left"), slot - 1)
    after = np.maximum(ends.searchsorted(middle + half, "right"), slot + 1)
    return before, np.minimum(after, grid.size - 1)
