"""Input that cannot be meant is refused, likely slips get a notice, and ordinary data neither."""

import numpy as np
import pandas as pd
import pytest

import sceneaware_metrics as sam

NAMES = [f"c{n}.wav" for n in range(20)]
_onset = np.random.default_rng(0).uniform(0, 5, 60).round(3)
REF = pd.DataFrame({"filename": NAMES * 3, "onset": _onset, "offset": _onset + 4.5})
REF["event_label"] = np.repeat(["dog", "cat", "car"], 20)
VALUES = np.random.default_rng(1).uniform(0.01, 1, (20, 100, 3))


def scaled(factor):
    return REF.assign(onset=REF["onset"] * factor, offset=REF["offset"] * factor)


def scores(values=VALUES, hop=0.1):
    return sam.Scores(values, NAMES, ["dog", "cat", "car"], hop=hop)


REFUSED = {
    "percent": (REF, scores(100 * VALUES), {}, "50 if they are percent"),
    "bytes": (REF, scores((255 * VALUES).astype(np.uint8)), {}, "127 if they are bytes"),
    "logs": (REF, scores(np.log(VALUES)), {}, "-0.693 if they are log-probabilities"),
    "logits": (REF, scores(4 * VALUES - 2), {}, "0 if they are logits"),
    "threshold in percent": (REF, scores(), {"threshold": 50}, "a threshold is 50"),
    "for confidences": (REF, REF.assign(confidence=0.7), {"threshold": 50}, "a threshold is 50"),
    "frames": (REF, scaled(15.625), {}, "not ms or frames"),
    "frames with durations": (REF, scaled(15.625), {"clips": 10}, "well past the end"),
    "twice the hop": (REF, scaled(2), {"clips": 10}, "well past the end"),
    "minutes": (REF, scaled(1 / 60), {"clips": 10}, "not ms or frames"),
    "reference in ms": (scaled(1000), REF, {}, "not ms or frames"),
    "with durations": (scaled(1000), scores(), {"clips": 10}, "The reference has 60 events"),
    "durations in ms": (REF, REF, {"clips": 10_000}, "durations milliseconds"),
    "in one clip": (REF.assign(filename="a"), [], {"clips": 10_000}, "durations millis"),
    "reference in ms beside scores": (scaled(1000), scores(), {}, "reference until 9"),
    "fast frames without durations": (REF, scores(hop=0.01), {}, "scores go on until 1 s"),
    "numbered frames": (REF, scores(hop=1), {}, "scores go on until 100 s"),
    "slow frames": (REF, scores(hop=0.2), {"clips": 10}, "frame rate"),
    "fast frames": (REF, scores(hop=0.08), {"clips": 10}, "frame rate"),
    "cut short": (REF, scores([*VALUES[:5, :20], *VALUES[5:]]), {"clips": 10}, "of 5 clips stop"),
}


@pytest.mark.parametrize(("ref", "est", "options", "cause"), REFUSED.values(), ids=REFUSED)
def test_refused_unless_forced(ref, est, options, cause):
    with pytest.raises(sam.InputError, match=f"{cause}.*force=True"):
        sam.evaluate(ref, est, **options)
    assert cause in " ".join(sam.evaluate(ref, est, force=True, **options).notices)


@pytest.mark.parametrize("preset", ["psds2", "mpauc"])
def test_threshold_free_values_need_no_scale(preset):
    right, logs = (
        sam.evaluate(REF, scores(values), preset=preset, clips=10)
        for values in (VALUES, np.log(VALUES))
    )
    assert logs.value == right.value
    assert (logs.to_dict()["micro"]["tp"], logs.thresholds) == (None, None)
    assert "counts are undefined" in logs.notices[0]


TOUCHING = [("a", second, second + 1, "car") for second in range(12)]
NOTICED = {
    "half": (REF, REF[REF["filename"].isin(NAMES[:10])], {}, "only 10 of the 20 clips"),
    "twice": (REF, pd.concat([REF, REF]), {"criterion": "event"}, "60 identical rows"),
    "points": ([(1, 1, "dog"), (2.5, 2.5, "dog")], [(1, 2, "dog")], {}, "1 event of zero length"),
    "confidences": (REF, REF.assign(confidence=0.2), {}, "whatever its confidence"),
    "touching": (TOUCHING, [("a", 0, 12, "car")], {"criterion": "event"}, "merge_gap=0"),
    "scenes": (REF, REF.assign(scene_label="home"), {}, "swapped"),
    "doubled hop": (REF, scores(hop=0.2), {}, "Check the frame rate"),
    "listed": (
        REF,
        scores(),
        {"preset": "psds1", "clips": dict.fromkeys([*NAMES, "x"], 10)},
        "'x'",
    ),
    "zero for logs": (REF, scores(np.log(VALUES)), {"threshold": 0}, "-0.693 if they are log"),
    "slow or padded": (REF, scores(hop=0.5), {}, "Check the frame rate"),
    "pooled rows": (REF, REF, {"segment_pooling": "mean"}, "Only frame scores are pooled"),
    "half of percent": (REF, scores(100 * VALUES), {"threshold": 0.5}, "if they are percent"),
}


@pytest.mark.parametrize(("ref", "est", "options", "cause"), NOTICED.values(), ids=NOTICED)
def test_one_notice(ref, est, options, cause):
    (notice,) = sam.evaluate(ref, est, **options).notices
    assert cause in notice


def test_nothing_is_guessed_from_file_names(tmp_path):
    for name in ("predictions.csv", "ground_truth.csv"):
        REF.to_csv(tmp_path / name, index=False)
    paths = tmp_path / "predictions.csv", tmp_path / "ground_truth.csv"
    assert sam.evaluate(*paths).notices == []


def test_thresholds_picked_on_this_reference_stay_marked_under_other_rules(tmp_path):
    sam.evaluate(REF, scores(), threshold="best").save_thresholds(tmp_path / "t.json")
    options = {"threshold": tmp_path / "t.json", "clips": 10, "classes": ["dog", "cat"]}
    assert "tuned_on:ref" in sam.evaluate(REF[::-1], scores(), **options).signature
    assert sam.evaluate(scaled(0.99), scores(), **options).notices == []


def test_scenes_in_file_names_are_noticed_in_a_ranking_by_hm():
    ref = [("home_1", "home", 0, 1, "dishes"), ("office_1", "office", 0, 1, "fan")]
    board = sam.compare(ref, {"a": ref, "b": ref}, incidence="tut")
    assert "show their scene" in board.results[0].notices[0]
    assert (
        sam.compare(ref, [ref, ref], incidence="tut", rank_by="micro.iou").results[0].notices == []
    )


def sparse(seed, events):
    noise = np.random.default_rng(seed)
    onset = noise.uniform(0, 3590, events)
    names = [*NAMES, *noise.choice(NAMES, events - len(NAMES))]
    return pd.DataFrame({"filename": names, "onset": onset, "offset": onset + 2, "label": "owl"})


PADDED = {name: 9.5 + n / 50 if n < 10 else n - 9 for n, name in enumerate(NAMES)}
PADDED_VALUES = np.pad(VALUES, ((0, 0), (0, 100), (0, 0)))
FIRST_FRAME = pd.DataFrame({"filename": NAMES, "onset": 0, "offset": 0.064, "label": "dog"})
ORDINARY = {
    "sparse": (sparse(0, 20), sparse(1, 400), {"clips": 3600}),
    "sparse without durations": (sparse(2, 25), sparse(3, 20), {}),
    "padded": (scaled(0.1), scores(), {"clips": {n: 1 + i / 3 for i, n in enumerate(NAMES)}}),
    "some padded": (scaled(0.1), scores(), {"clips": PADDED}),
    "one bout": (REF.assign(filename="a"), REF.assign(filename="a"), {"clips": 3600}),
    "padded without durations": (REF, scores(PADDED_VALUES), {}),
    "padded to the model's input": (REF, scores(PADDED_VALUES), {"clips": 10}),
    "one bout, and false positives all over": (
        REF.assign(filename="a"),
        sparse(4, 100).assign(filename="a", label="dog"),
        {"clips": 3600},
    ),
    "a reference on a grid": (REF.assign(onset=REF["onset"] // 0.064 * 0.064), REF, {}),
    "untrained": (REF, FIRST_FRAME, {"clips": 10}),
    "logits with their threshold": (REF, scores(4 * VALUES - 2), {"threshold": 0}),
    "rounding": (REF, scores(1.001 * VALUES), {"clips": 10.05}),
}


@pytest.mark.parametrize(("ref", "est", "options"), ORDINARY.values(), ids=ORDINARY)
def test_ordinary_input_has_no_notice(ref, est, options):
    assert sam.evaluate(ref, est, **options).notices == []


def test_confidences_have_no_auroc_to_rank_by_without_durations():
    est = REF.assign(confidence=0.7)
    with pytest.raises(sam.InputError, match="needs the duration of each clip"):
        sam.evaluate(REF, est, preset="mpauc")
    assert sam.evaluate(REF, est, preset="mpauc", clips=10).value == pytest.approx(1)


def test_a_class_without_rows_gets_a_threshold_that_holds_on_other_data():
    est = REF.assign(confidence=0.7)
    picked = sam.evaluate(REF, est[est["event_label"] != "cat"], threshold="precision:0.9")
    assert "where nothing is detected: 'cat'" in picked.notices[-1]
    applied = sam.evaluate(REF, est, threshold=picked.thresholds)
    assert applied.by_class["recall"].to_dict() == {"car": 1, "cat": 0, "dog": 1}


@pytest.mark.parametrize(
    ("options", "is_noticed"),
    [
        ({"criterion": "overlap"}, True),
        ({"criterion": "event"}, True),
        ({"criterion": "intersection"}, True),
        ({"criterion": "overlap", "min_iou": 0.01}, False),
        ({"criterion": "event", "onset_only": True}, False),
        ({"segment_length": 3}, False),
    ],
)
def test_calls_that_are_too_short_to_match_a_detectors_windows(options, is_noticed):
    calls = [(name, 1, 1.09, "wren") for name in NAMES]
    windows = [(name, 0, 3, "wren") for name in NAMES]
    notices = sam.evaluate(calls, windows, **options).notices
    assert any("0.09 s" in notice and "3 s" in notice for notice in notices) == is_noticed
