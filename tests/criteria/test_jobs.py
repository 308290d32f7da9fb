"""Neither the number of threads nor the grouping of classes changes a result."""

import pickle
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from scenarios import described, simulated_system, simulated_truth, table

import sceneaware_metrics as sam

TRUTH = simulated_truth(0, clips=24)
REF, CLIPS = table(TRUTH.events, TRUTH.scenes), described(TRUTH)
SCORES = simulated_system(TRUTH, 0, decimals=1).scores
PSDS2 = sam.PSDS(0.1, 0.1, alpha_ct=0.5, max_efpr=300)


@pytest.fixture
def use_threads(monkeypatch):
    """Return a function that makes small input use threads, and lists the size of each pool."""
    sizes = []

    def make_pool(threads):
        sizes.append(threads)
        return ThreadPoolExecutor(threads)

    def switch_on():
        monkeypatch.setattr("sceneaware_metrics.core.threads.MIN_VALUES_PER_TASK", 1)
        monkeypatch.setattr("sceneaware_metrics.core.tracks.VALUES_PER_GROUP", 1)
        return sizes

    monkeypatch.setattr("sceneaware_metrics.core.threads.ThreadPoolExecutor", make_pool)
    return switch_on


@pytest.mark.parametrize(
    "options",
    [
        {"criterion": "segment", "threshold": "best"},
        {"criterion": "clip", "threshold": "best"},
        {"criterion": "event", "threshold": "best", "median_filter": {"A": 3, "B": 5, "C": 3}},
        {"criterion": "intersection", "threshold": "best"},
        {"criterion": PSDS2, "try_filters": [1, 3]},
    ],
    ids=lambda options: str(options["criterion"]),
)
def test_threads_give_the_same_result(use_threads, options):
    options = options | {"clips": CLIPS, "curves": True, "force": True}
    expected = sam.evaluate(REF, SCORES, jobs=3, **options)
    expected, expected_curves = expected.to_dict(), expected.curves
    pools = use_threads()
    assert pools == []
    result = sam.evaluate(REF, SCORES, jobs=3, **options)
    assert result.to_dict() == expected
    assert result.curves.equals(expected_curves)
    assert set(pools) == {3}


def test_accumulators_with_different_jobs_merge(use_threads):
    options = {"criterion": PSDS2, "clips": CLIPS, "force": True}
    expected, pools, shards = sam.evaluate(REF, SCORES, **options), use_threads(), []
    for jobs, rows in zip((1, 3), np.split(np.arange(24), 2), strict=True):
        batch = SCORES.select(rows)
        shard = sam.Accumulator(jobs=jobs, **options)
        shard.update(REF[REF["filename"].isin(batch.clips)], batch)
        shards.append(pickle.loads(pickle.dumps(shard)))
    result = shards[1].merge(shards[0]).compute()
    assert (result.value, result.signature) == (expected.value, expected.signature)
    assert set(pools) == {3}


@pytest.mark.parametrize("jobs", [-1, 1.5])
def test_jobs_must_be_a_whole_number(jobs):
    with pytest.raises(sam.SettingError, match=r"jobs.* must be a whole number"):
        sam.evaluate(REF, SCORES, jobs=jobs)
