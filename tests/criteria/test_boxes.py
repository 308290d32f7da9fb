"""Sound event bounding boxes, against the method as its paper states it."""

from fractions import Fraction
from itertools import groupby, pairwise

import numpy as np
import pytest

import sceneaware_metrics as sam
from sceneaware_metrics.core.boxes import Boxes, BoxFinder


def find(scores, *settings):
    """List each box as (clip, class, onset, offset, confidence)."""
    found = BoxFinder(scores.tracks()).find(settings)
    boxes = found.events
    columns = boxes.clip, boxes.label, boxes.onset / 1e6, boxes.offset / 1e6, found.confidence
    return sorted(zip(*(column.tolist() for column in columns), strict=True))


def find_step_by_step(frames, half, boxes):
    """List (first frame, frame after the last, confidence), in exact arithmetic."""
    frames = [Fraction(score) for score in frames]
    borders = range(len(frames) + 1)
    steps = [sum(frames[i : i + half]) - sum(frames[max(i - half, 0) : i]) for i in borders]
    plateaus = [(step, list(group)) for step, group in groupby(borders, steps.__getitem__)]
    heights = [-np.inf, *(step for step, _ in plateaus), np.inf]
    falls = [left > right for left, right in pairwise(heights)]
    turns = list(zip(plateaus, pairwise(falls), strict=True))
    onsets = [group[-1] for (_, group), turn in turns if turn == (False, True)]
    offsets = [group[0] for (_, group), turn in turns if turn == (True, False)]
    candidates = list(zip(onsets, offsets, strict=True))

    joined = candidates[:1]
    for (start, stop), (next_start, next_stop) in pairwise(candidates):
        peak = max(frames[start:stop] + frames[next_start:next_stop])
        dip = min(frames[stop:next_start])
        if peak - dip < boxes.difference or (dip and peak / dip < boxes.ratio):
            joined[-1] = joined[-1][0], next_stop
        else:
            joined.append((next_start, next_stop))
    return [(a, b, float(sum(frames[a:b]) / (b - a))) for a, b in joined]


@pytest.mark.parametrize("levels", [2, 8, 1024])
@pytest.mark.parametrize("half", [1, 2, 5])
def test_boxes_follow_the_published_steps(half, levels):
    random = np.random.default_rng(levels + half)
    values = [random.integers(0, levels + 1, (count, 3)) / levels for count in (40, 0, 1, 3, 25)]
    values[-1] = values[-1].repeat(3, axis=0)
    settings = Boxes(half, 0.375), Boxes(half, ratio=2), Boxes(half + 1, 0.25, 3)
    expected = [
        (clip, label, start / 2, stop / 2, pytest.approx(confidence))
        for clip, block in enumerate(values)
        for label, boxes in enumerate(settings)
        for start, stop, confidence in find_step_by_step(block[:, label], boxes.window, boxes)
    ]
    assert len(expected) > 10
    assert find(sam.Scores(values, hop=0.5), *settings) == expected


def test_a_weak_and_a_strong_event_both_keep_their_borders():
    frames = np.array([0, 0, 0.3, 0.3, 0.3, 0, 0, 0, 0.9, 1, 0.8, 0.9, 0, 0])
    scores = sam.Scores([frames[:, None]], hop=1)
    assert find(scores, Boxes(4, 0.25)) == [(0, 0, 2, 5, 0.3), (0, 0, 8, 12, 0.9)]


@pytest.mark.parametrize(("window", "half"), [(0, 1), (0.5, 1), (2.9, 1), (3, 2), (4.9, 2)])
def test_half_a_window_is_rounded_to_whole_frames(window, half):
    scores = sam.Scores(np.random.default_rng(0).random((2, 50, 1)), hop=1)
    assert find(scores, Boxes(window)) == find(scores, Boxes(2 * half))
    assert find(scores, Boxes(window)) != find(scores, Boxes(2 * half + 2))


def test_no_box_crosses_a_gap_or_a_score_of_minus_infinity():
    times = [[(0, 1), (1, 2), (3, 4), (4, 5), (5, 6), (6, 9)]]
    scores = sam.Scores([[[0.5], [0.5], [0.5], [-np.inf], [0.25], [0.75]]], timestamps=times)
    expected = [(0, 0, 0, 2, 0.5), (0, 0, 3, 4, 0.5), (0, 0, 6, 9, 0.75)]
    assert find(scores, Boxes(1, 1)) == expected


def test_silence_has_no_boxes():
    assert find(sam.Scores(np.zeros((2, 5, 1)), hop=1), Boxes(2)) == []
    assert find(sam.Scores(np.zeros((2, 0, 1)), hop=1), Boxes(2)) == []


def test_logits_are_refused():
    with pytest.raises(sam.InputError, match="these run from -2 to 3"):
        find(sam.Scores([[[-2], [3]]], hop=1), Boxes(2))
