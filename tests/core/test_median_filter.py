"""Short and long median filters equal scipy's, clip by clip."""

import numpy as np
import pytest
from scipy.ndimage import median_filter

import sceneaware_metrics as sam


@pytest.mark.parametrize("length", range(3, 17, 2))
def test_each_clip_is_filtered_as_scipy_does(length):
    generator = np.random.default_rng(length)
    clips = [generator.integers(50, size=frames).astype(np.float32) for frames in (500, 9, 40)]
    tracks = sam.Scores([clip[:, None] for clip in clips], hop=1).tracks(median_filters=[length])
    ((_, track),) = tracks.iterate("Filtering")
    expected = [median_filter(clip, length, mode="reflect") for clip in clips]
    assert track[tracks.grid.is_frame].tolist() == np.concatenate(expected).tolist()
