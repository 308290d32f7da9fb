"""The interpolated average precision of the criteria that count events."""

import pickle

import brute_force as brute
import numpy as np
import pytest
from agreement import possible
from hypothesis import given
from hypothesis import strategies as st
from scenarios import (
    CRITERIA,
    assert_same,
    fewer_examples,
    outputs,
    rich_truths,
    simulated_system,
    simulated_truth,
    sweep,
    table,
    written,
)

import sceneaware_metrics as sam

MAP = "macro.average_precision"


@pytest.mark.parametrize("kind", ["event", "overlap", "intersection"])
@fewer_examples
@given(data=st.data())
def test_it_equals_the_brute_force(kind, data):
    truth = data.draw(rich_truths(optional=kind == "intersection"))
    system, criterion = data.draw(outputs(truth)), data.draw(CRITERIA[kind])
    result = sweep(truth, system, criterion)
    plain = type(system.plain)({label: {} for label in truth.classes} | system.plain)
    expected = {}
    for label in plain:
        points = possible(truth, system._replace(plain=plain), criterion, label)
        expected[label] = {"average_precision": brute.interpolated_average_precision(points)}
        assert_same(result.by_class.loc[label], expected[label])
    assert_same(result.macro, brute.average(expected.values(), ["average_precision"]))


def test_a_later_higher_precision_replaces_a_lower_one():
    ref = written("A 0 1; A 2 3; A 4 5; A 6 7")
    est = written("A 0 1; A 8 9; A 2 3; A 4 5").assign(confidence=[0.9, 0.8, 0.7, 0.6])
    result = sam.evaluate(ref, est, criterion=sam.Overlap(0.5), rank_by=MAP)
    assert result.value == pytest.approx((1 + 3 / 4 + 3 / 4 + 0) / 4)
    assert "auroc" not in result.macro
    assert "62.50" in str(result)


def test_where_events_cannot_be_swept_only_ranking_by_it_is_refused():
    ref, est = written("A 0 1"), written("A 0 1; A 2 3").assign(confidence=0.9)
    options = {"criterion": "event", "optional": written("A 2 3"), "threshold": 0.5}
    macro = sam.evaluate(ref, est, **options).macro
    assert macro["f_score"] == 1 and "average_precision" not in macro
    with pytest.raises(sam.SettingError, match="cannot sweep thresholds with optional events"):
        _ = sam.evaluate(ref, est, rank_by=MAP, **options).value


@pytest.mark.parametrize(
    ("limit", "rank_by", "is_kept"),
    [(10**6, None, True), (1000, None, False), (1000, MAP, True)],
)
def test_an_accumulator_keeps_it_for_small_input_or_for_ranking(
    monkeypatch, limit, rank_by, is_kept
):
    monkeypatch.setattr("sceneaware_metrics.streaming.reducer.MAX_VALUES_FOR_EVENT_SWEEPS", limit)
    truth, options = simulated_truth(1), {"criterion": "event", "rank_by": rank_by, "force": True}
    ref, scores = table(truth.events, truth.scenes), simulated_system(truth, 1).scores
    accumulator = sam.Accumulator(**options)
    for rows in np.split(np.arange(12), 3):
        batch = scores.select(rows)
        accumulator.update(ref[ref["filename"].isin(batch.clips)], batch)
        accumulator = pickle.loads(pickle.dumps(accumulator))
    expected = sam.evaluate(ref, scores, **options)[MAP]
    assert accumulator.compute().macro.get("average_precision") == (expected if is_kept else None)
