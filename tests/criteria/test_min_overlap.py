"""Under `min_overlap`, the short end of a reference event does not mark a segment."""

import brute_force as brute
import pytest
from agreement import assert_areas, assert_curves, assert_scores
from hypothesis import given
from hypothesis import strategies as st
from scenarios import ODD_HOP, evaluate, fewer_examples, outputs, rich_trials, rich_truths, written

import sceneaware_metrics as sam

criteria = st.builds(
    lambda length, overlap: sam.Segment(length, min_overlap=min(length, overlap)),
    st.sampled_from([1.0, 0.5, 0.3, 16 * ODD_HOP]),
    st.sampled_from([0.2, 0.1, 0.3, 1.0]),
)


@pytest.mark.parametrize(
    ("event", "segments"),
    [
        ("A 2.5 3.01", [0]),
        ("A 2.5 3.1", [0, 1]),
        ("A 2.95 6.05", [1]),
        ("A 2.98 3.04", [1]),
        ("A 2.98 3.02", [0, 1]),
        ("A 4 4.01", [1]),
    ],
)
def test_the_segments_that_an_event_marks(event, segments):
    options = {"segment_length": 3, "min_overlap": 0.1, "force": True}
    windows = [written(f"A {3 * index} {3 * index + 3}") for index in range(3)]
    hits = [sam.evaluate(written(event), window, **options).micro["tp"] for window in windows]
    assert hits == [index in segments for index in range(3)]


def test_detections_are_not_trimmed():
    events = written("A 2.5 3.01")
    result = sam.evaluate(events, events, segment_length=3, min_overlap=0.1)
    assert [result.micro[count] for count in ("tp", "fp", "fn")] == [1, 1, 0]


def test_it_is_in_the_signature_only_if_it_is_used():
    assert str(sam.Segment(min_overlap=0)) == "segment length:1"
    assert str(sam.Segment(3, min_overlap=0.1)) == "segment length:3 min_overlap:0.1"


@pytest.mark.parametrize("overlap", [-0.1, 1.5])
def test_it_must_fit_into_a_segment(overlap):
    with pytest.raises(sam.SettingError, match="minimum overlap"):
        sam.Segment(1, min_overlap=overlap)


@given(rich_trials(), criteria)
def test_counts_equal_the_brute_force(trial, criterion):
    assert_scores(evaluate(*trial, criterion), brute.score(*trial, criterion))


@fewer_examples
@given(rich_truths(), criteria, st.data())
def test_sweeps_equal_the_brute_force(truth, criterion, data):
    assert_curves(truth, data.draw(outputs(truth)), criterion)


@fewer_examples
@given(rich_truths(timed=True), criteria, st.data())
def test_areas_equal_the_brute_force(truth, criterion, data):
    assert_areas(truth, data.draw(outputs(truth)), criterion)
