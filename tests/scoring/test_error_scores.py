"""The `score` column of `Result.errors`, and the score curves that are kept for the report."""

import pickle

import numpy as np
import pandas as pd
import pytest

import sceneaware_metrics as sam

CLIPS, CLASSES = ["a", "b", "c"], ["cat", "dog"]
CRITERIA = ["segment", "event", "overlap", "intersection", "psds", "clip"]
REF = [("a", 1, 4, "dog"), ("a", 6, 7, "cat"), ("b", 0, 9, "cat"), ("c", 2, 3, "dog")]


def make_rows(*rows):
    return pd.DataFrame(rows, columns=["filename", "onset", "offset", "event_label", "confidence"])


def find_highest(rows, error):
    onset, offset = (0, 99) if np.isnan(error["onset"]) else (error["onset"], error["offset"])
    cell = rows[(rows["filename"] == error["clip"]) & (rows["event_label"] == error["class"])]
    return cell.loc[(cell["onset"] < offset) & (cell["offset"] > onset), "confidence"].max()


@pytest.mark.parametrize("criterion", CRITERIA)
@pytest.mark.parametrize("kind", ["frames", "rows"])
def test_an_error_has_the_highest_score_of_its_class_during_it(criterion, kind):
    values = np.random.default_rng(1).random((3, 20, 2)).round(3)
    values[2, :, 1] /= 2  # so that even the clip criterion has a miss
    rows = make_rows(
        *(
            (CLIPS[clip], frame / 2, frame / 2 + 0.5, CLASSES[label], value)
            for (clip, frame, label), value in np.ndenumerate(values)
        )
    )
    est = sam.Scores(values.astype(np.float32), CLIPS, CLASSES, hop=0.5)
    options = {"criterion": criterion, "clips": 10, "threshold": 0.7, "force": True}
    errors = sam.evaluate(REF, est if kind == "frames" else rows, **options).errors
    assert set(errors["error"]) == {"false_positive", "miss"}
    assert errors["score"].tolist() == [find_highest(rows, row) for _, row in errors.iterrows()]


@pytest.mark.parametrize("criterion", ["event", "overlap"])
def test_a_false_row_has_its_confidence_and_not_that_of_a_hit_beside_it(criterion):
    hit, longer = ("a", 1, 2, "dog"), ("a", 0, 9, "dog")
    rows = make_rows((*hit, 0.7), (*hit, 0.9), (*hit, 0.2), (*hit, 0.6), (*longer, 0.55))
    errors = sam.evaluate([hit], rows, criterion=criterion, threshold=0.5, force=True).errors
    assert errors["score"].tolist() == [0.55, 0.6, 0.7]


def test_a_merged_detection_has_the_highest_confidence_of_its_rows():
    rows = make_rows(("a", 5, 6, "dog", 0.6), ("a", 6.1, 7, "dog", 0.8))
    errors = sam.evaluate([("a", 0, 1, "dog")], rows, criterion="event", merge_gap=0.2).errors
    np.testing.assert_equal(errors["score"].tolist(), [0.8, np.nan])


def test_the_score_is_the_one_that_was_compared_with_the_threshold():
    est = sam.Scores([[[0.6], [0.99], [0.7], [0.1], [0.1], [0.2]]], ["a"], ["dog"], hop=1)
    errors = sam.evaluate([("a", 4, 7, "dog")], est, median_filter=3).errors
    assert errors[["error", "score"]].to_numpy().tolist() == [
        ["false_positive", 0.7],
        ["miss", 0.2],
    ]


def test_tags_have_scores():
    est = sam.Scores([[0.9, 0.2]], ["a"], CLASSES)
    errors = sam.evaluate([("a", 0, 1, "dog")], est, criterion="clip", classes=CLASSES).errors
    assert errors["score"].tolist() == [0.9, 0.2]


def test_plain_events_have_no_score_column():
    assert "score" not in sam.evaluate(REF, REF[1:]).errors


def test_scores_of_errors_survive_ranking_pickling_and_pooling():
    def make_scores(clip, high):
        return sam.Scores([[[0.3], [0.1], [high]]], [clip], ["dog"], hop=1)

    systems = {"x": make_scores("a", 0.8), "y": make_scores("a", 0.9)}
    first, second = sam.compare([("a", 0, 1, "dog")], systems).results
    assert first.evaluation.detector is None
    assert first.errors["score"].tolist() == [0.8, 0.3]
    starts, scores = second.evaluation.error_scores.curves[0]
    assert (starts[:3].tolist(), scores[:3].tolist()) == ([0, 1e6, 2e6], [0.3, 0.1, 0.9])
    assert scores.base is None  # a view would keep all scores in memory

    fold = pickle.loads(pickle.dumps(sam.evaluate([("b", 0, 1, "dog")], make_scores("b", 0.6))))
    assert sam.pool([fold, first]).errors["score"].tolist() == [0.8, 0.6, 0.3, 0.3]


@pytest.mark.parametrize("faint", [1, 50])
def test_a_ranking_keeps_only_small_tables_but_gives_the_scores_of_all(faint):
    rows = make_rows(("a", 5, 6, "dog", 0.8), *[("a", 0, 1, "dog", 0.2)] * faint)
    result, _ = sam.compare([("a", 0, 1, "dog")], [rows, rows], threshold=0.5).results
    assert (result.evaluation.kept_rows is None) == (faint == 50)
    assert result.errors["score"].tolist() == [0.8, 0.2]


def test_scores_that_were_reduced_while_streaming_are_not_mistaken_for_zeros():
    accumulator = sam.Accumulator()
    accumulator.update([("a", 0, 1, "dog")], sam.Scores([[[0.3], [0.9]]], ["a"], ["dog"], hop=1))
    errors = pickle.loads(pickle.dumps(accumulator)).compute().errors
    assert len(errors) == 2
    assert "score" not in errors
