"""How often intervals cover, in small versions of the regimes of benchmarks/coverage.py."""

import numpy as np
import pandas as pd
import pytest
from scenarios import spans

import sceneaware_metrics as sam


def ordinary(noise):
    """Each clip has 4 true segments, of which 1 to 4 are found, and 0 to 3 false ones follow."""
    return spans(np.zeros(60), 4), spans(noise.integers(4, size=60), 4 + noise.integers(4, size=60))


def unequal_clips(noise):
    """The lengths of 25 clips are log-normal, and each has its own recall around 0.7."""
    lengths = np.ceil(noise.lognormal(3, 1, 25)).astype(int)
    return spans(0 * lengths, lengths), spans(
        0 * lengths, noise.binomial(lengths, noise.beta(7, 3, 25))
    )


def rare_false_positives(noise):
    """Sixty clips have 1.2 false positives in all, on average."""
    return spans(np.zeros(60), 4), spans(np.zeros(60), 4 + noise.poisson(0.02, 60))


def rare_classes(noise):
    """Of 300 events in 100 classes, 70 % are found, and as many are detected in other clips."""
    ref = spans(np.zeros(300), 1).assign(event_label=noise.integers(100, size=300).astype(str))
    false = spans(np.ones(300), 2).assign(event_label=noise.integers(100, size=300).astype(str))
    return ref, pd.concat([ref[noise.random(300) < 0.7], false])


def rated(noise, clips=150):
    """Each clip has an event and a false detection of one of ten equally good classes.

    Above the threshold t, the recall is 1 - t ** 2, and 1 - t of the clips have a false positive.
    """
    ref = spans(np.zeros(clips), 1).assign(event_label=noise.integers(10, size=clips).astype(str))
    hits = ref.assign(confidence=noise.random(clips) ** 0.5)
    return ref, pd.concat([hits, ref.assign(onset=2, offset=3, confidence=noise.random(clips))])


CASES = {
    "ordinary": (ordinary, {}, "micro.f_score"),
    "unequal clips": (unequal_clips, {}, "micro.recall"),
    "rare false positives": (rare_false_positives, {"clips": 60}, "micro.fp_per_hour"),
    "rare classes": (rare_classes, {}, "macro.f_score"),
    "best thresholds": (rated, {"threshold": "best"}, "macro.f_score"),
    "equal classes": (rated, {"criterion": sam.PSDS(max_efpr=36), "clips": 10}, "psds"),
}


def measure_coverage(case, trials, **method):
    """Return how often the intervals hold the mean over the test sets, and their relative width."""
    make, options, name = CASES[case]
    noise, found = np.random.default_rng(0), []
    for _ in range(trials):
        result = sam.evaluate(*make(noise), **options, **method)
        found.append([result[name], *result.intervals[name]])
    value, low, high = np.transpose(found)
    covers = (low <= value.mean()) & (value.mean() <= high)
    return covers.mean(), np.mean(high - low) / (2 * 1.96 * value.std(ddof=1))


@pytest.mark.parametrize("case", CASES)
def test_intervals_cover_without_being_too_wide(case):
    share, width = measure_coverage(case, 100, bootstrap=100)
    assert share >= 0.9
    assert width <= 1.5


def test_dcases_intervals_cover_19_times_in_20():
    assert 0.91 <= measure_coverage("ordinary", 200, jackknife=True)[0] <= 0.985
