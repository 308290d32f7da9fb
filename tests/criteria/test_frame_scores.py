"""Thresholds, the forms that scores come in, and scores that cannot be right."""

import numpy as np
import pandas as pd
import pytest
from brute_force import COUNTS
from scenarios import (
    CRITERIA,
    LABELS,
    assert_same,
    evaluate,
    simulated_system,
    simulated_truth,
    sweep,
    written,
)

import sceneaware_metrics as sam

TRUTH = simulated_truth(0)
SYSTEM = simulated_system(TRUTH, 0, decimals=2)
each_criterion = pytest.mark.parametrize("kind", CRITERIA)


def one_track(values, dtype=float, **timing):
    block = np.array(values, dtype)[None, :, None]
    return sam.Scores(block, ["clip"], ["A"], **(timing or {"hop": 1}))


@each_criterion
def test_a_sweep_at_one_threshold_equals_the_plain_criterion(kind):
    curves = sweep(TRUTH, SYSTEM, kind, curves=True).curves
    for seed in range(8):
        rows = curves.groupby("class").sample(1, random_state=seed).set_index("class")
        detections = SYSTEM.scores.detections(rows["threshold"].to_dict())
        plain = evaluate(TRUTH, detections, kind).by_class
        assert plain[[*COUNTS, "hm"]].to_numpy().tolist() == rows[[*COUNTS, "hm"]].values.tolist()


@each_criterion
def test_a_thinned_curve_keeps_the_best_points(kind):
    full, thin = (sweep(TRUTH, SYSTEM, kind, curves=n).curves for n in (True, 6))
    assert len(thin.merge(full)) == len(thin) <= 8 * len(LABELS) < len(full)
    best = [curves.groupby("class")[["f_score", "hm"]].max() for curves in (full, thin)]
    assert best[0].equals(best[1])


@each_criterion
@pytest.mark.parametrize("rule", ["best", "best-hm"])
@pytest.mark.parametrize("dtype", [np.float16, np.float32, np.float64])
def test_saved_thresholds_reproduce_the_result(kind, rule, dtype, tmp_path):
    scores = sam.Scores(np.array(SYSTEM.scores.values, dtype), TRUTH.scenes, LABELS, hop=0.25)
    tuned = evaluate(TRUTH, scores, kind, threshold=rule)
    tuned.save_thresholds(tmp_path / "thresholds.json")
    again = evaluate(TRUTH, scores, kind, threshold=tmp_path / "thresholds.json")
    assert again.by_class.equals(tuned.by_class)
    assert "optimistic" in " ".join(tuned.notices)
    (notice,) = again.notices
    assert "tuned on this same reference" in notice
    assert again.signature.endswith(" tuned_on:ref")


@pytest.mark.parametrize("dtype", [np.float16, np.float32, np.float64])
@pytest.mark.parametrize("start", [0.3, 0.7, -1000, 0])
def test_the_best_threshold_parts_neighbouring_numbers(dtype, start):
    low = dtype(start)
    for _ in range(2):  # the middle rounds down for one pair, and up for the next
        high = np.nextafter(low, dtype(np.inf))
        result = sam.evaluate(written("A 1 2"), one_track([low, high], dtype), threshold="best")
        assert result["micro.f_score"] == 1
        low = high


def test_best_hm_gives_up_a_hit_to_avoid_severe_errors():
    scores = sam.Scores(np.array([[9, 1, 0], [5, 0, 0]])[..., None], ["a", "b"], ["A"], hop=1)
    ref, clips = written("A 0 2", "a"), {"a": "home", "b": "park"}
    options = {"incidence": {"home": ["A"], "park": []}, "clips": clips, "unknown_clips": "silent"}
    assert_same(sam.evaluate(ref, scores, threshold="best", **options).micro, {"tp": 2, "fp2": 1})
    assert_same(sam.evaluate(ref, scores, threshold="best-hm", **options).micro, {"tp": 1, "fp": 0})


@pytest.mark.parametrize("dtype", [np.float16, np.float32, np.float64])
@pytest.mark.parametrize("value", [0.1, 0.3, 0.7])
def test_a_score_equal_to_the_threshold_in_its_own_dtype_is_inactive(dtype, value):
    result = sam.evaluate(written("A 0 2"), one_track([value, 1], dtype), threshold=value)
    assert_same(result.micro, {"tp": 1, "fn": 1})


@each_criterion
def test_infinite_logits(kind):
    scores = one_track([-np.inf, np.inf, 3, -np.inf])
    assert sam.evaluate(written("A 1 2"), scores, None, kind, threshold="best").value == 1


def test_events_after_the_end_of_the_scores_are_misses():
    result = sam.evaluate(written("A 0 1; A 3 4"), one_track([1, 0]), threshold="best")
    assert_same(result, {"micro.fn": 1, "micro.accuracy": None, "macro.auroc": 0.625})


def test_offsets_a_rounding_error_from_the_next_onset_leave_no_gap():
    scores = one_track([1, 1, 1], timestamps=[[[0, 0.333], [0.3333, 0.667], [0.6667, 1]]])
    assert scores.detections()[["onset", "offset"]].to_numpy().tolist() == [[0, 1]]


def test_merged_classes_take_the_larger_score():
    scores = sam.Scores(np.array([[[1, 0], [0, 1], [0, 0]]]), ["clip"], ["A", "B"], hop=1)
    assert sam.evaluate(written("A 0 2"), scores, map_labels={"B": "A"}).value == 1


@pytest.mark.parametrize("criterion", [*CRITERIA, sam.PSDS2], ids=str)
def test_the_scores_are_left_as_they_were(criterion):
    values = np.array(SYSTEM.scores.values)
    scores = sam.Scores(values, TRUTH.scenes, LABELS, hop=0.25)
    evaluate(TRUTH, scores, criterion, threshold="best", median_filter=3)
    assert np.array_equal(values, SYSTEM.scores.values)


@pytest.mark.parametrize("settings", [sam.PSDS1, sam.PSDS2], ids=["psds1", "psds2"])
def test_operating_points_at_every_threshold_give_the_psds_of_the_scores(settings):
    scores = simulated_system(TRUTH, 0, decimals=1).scores
    points = [scores.detections(level) for level in [-9, *np.unique(scores.values)]]
    exact = evaluate(TRUTH, scores, settings)
    assert 0 < exact.scene_psds <= exact.psds < 1
    for tables in (points, points[::-1] + points[:3]):
        result = evaluate(TRUTH, sam.OperatingPoints(tables), settings)
        assert_same(result, {"psds": exact.psds, "scene_psds": exact.scene_psds})


def test_scene_psds_is_psds_if_all_is_present():
    everywhere = dict.fromkeys(TRUTH.incidence, LABELS)
    noisy, settings = simulated_system(TRUTH, 0, spread=0.6), sam.PSDS(0.1, 0.1, max_efpr=1000)
    result = sweep(TRUTH, noisy, settings, incidence=everywhere)
    assert result.scene_psds == result.psds > sweep(TRUTH, noisy, settings).scene_psds


def test_psds_leaves_out_a_class_without_references_and_says_so():
    scores = sam.Scores(np.array([[[1, 1], [0, 1]]]), ["clip"], ["A", "B"], hop=1)
    result = sam.psds(written("A 0 1"), scores, clips=2)
    assert result.value == 1
    assert any("PSDS leaves out" in notice and "B" in notice for notice in result.notices)


def test_psds_needs_durations():
    with pytest.raises(sam.InputError, match="duration"):
        sam.psds(written("A 0 1"), one_track([1]))


@pytest.mark.parametrize("form", [np.asarray, list])
def test_a_nan_score_names_its_clip_and_class(form):
    values = np.zeros((3, 4, 2))
    values[1, 2, 1] = np.nan
    with pytest.raises(sam.InputError, match=r"dog.*second.*NaN"):
        sam.Scores(form(values), ["first", "second", "third"], ["cat", "dog"], hop=1)


@pytest.mark.parametrize("times", [[0, 1, 1], [0, 2, 1], [[0, 2.5], [1, 2]], [[1, 2], [0, 1]]])
def test_timestamps_that_do_not_increase_name_their_clip(times):
    with pytest.raises(sam.InputError, match=r"second.*all classes.*do not increase at frame 2"):
        sam.Scores(np.zeros((2, 2, 1)), ["first", "second"], timestamps=[[0, 1, 2], times])


def test_a_reference_clip_without_scores_is_an_error():
    with pytest.raises(sam.InputError, match=r"no scores.*clip011"):
        evaluate(TRUTH, sam.Scores(np.zeros((11, 1, 3)), [*TRUTH.scenes][:11], LABELS, hop=1), None)


def test_best_hm_trades_a_severe_false_alarm_for_a_mild_one():
    scores = sam.Scores(np.array([[9, 0, 5], [9, 5, 9]])[..., None], ["a", "b"], ["A"], hop=1)
    result = sam.evaluate(
        written("A 0 1", "a"),
        scores,
        {"home": ["A"], "park": []},
        "event",
        threshold="best-hm",
        clips={"a": "home", "b": "park"},
        unknown_clips="silent",
    )
    assert_same(result.micro, {"tp": 1, "fp1": 1, "fp2": 1})


def test_one_detection_can_find_many_references():
    ref = written("A 0 .9; A 1 1.9; A 2 2.9; A 3 3.9; A 4 5")
    scores = one_track([0.2, 0.1, 0.1, 0.1, 0.2])
    curves = sam.evaluate(ref, scores, None, "intersection", curves=True).curves
    assert curves["tp"].tolist() == [0, 2, 5]


@pytest.mark.parametrize(("max_efpr", "value"), [(0.9, 0), (1.5, 1 / 6), (2.5, 2 / 5), (4, 5 / 8)])
def test_psds_keeps_the_last_threshold_within_the_limit(max_efpr, value):
    """In one hour, false alarms and hits take turns as the threshold falls."""
    values = np.zeros((6, 3, 1))
    values[:, 0, 0] = [8, 6, 9, 7, 5, 4]
    ref = pd.concat([written("A 0 200", "0"), written("A 0 200", "1")])
    result = sam.psds(
        ref,
        sam.Scores(values, classes=["A"], hop=200),
        sam.PSDS(max_efpr=max_efpr),
        clips=600,
        unknown_clips="silent",
    )
    assert result.value == pytest.approx(value)


def test_scores_too_large_to_copy_at_once(tmp_path):
    shape, labels = (1, 900_000, 40), [f"class{index}" for index in range(40)]
    values = np.memmap(tmp_path / "scores", np.float16, "w+", shape=shape)
    values[0, range(40), range(40)] = 1
    ref = written(";".join(f"{label} {i} {i + 1}" for i, label in enumerate(labels)))
    assert sam.evaluate(ref, sam.Scores(values, ["clip"], labels, hop=1), None, "event").value == 1


def test_bfloat16_scores_are_compared_in_their_own_precision():
    torch = pytest.importorskip("torch")
    values = torch.tensor([[[0.3], [0.31]]], dtype=torch.bfloat16)
    result = sam.evaluate(
        written("A 1 2"), sam.Scores(values, ["clip"], ["A"], hop=1), threshold=0.3
    )
    assert result.value == 1


def test_a_preset_keeps_its_parameters():
    ref, scores = [("clip", 1, 2, "A")], one_track([0, 1, 1, 0])
    for result in (
        sam.psds(ref, scores, preset="psds2", clips=4),
        sam.psds(ref, scores, criterion=sam.PSDS2, clips=4),
        sam.evaluate(ref, scores, preset="psds2", criterion="psds", clips=4),
    ):
        assert (result.preset.criterion, result.value) == (sam.PSDS2, 1)
    assert sam.psds(ref, scores, clips=4).value == 0
    with pytest.raises(sam.SettingError, match="every preset"):
        sam.evaluate_all(ref, scores, preset=["psds1", "psds2"], criterion=sam.PSDS1, clips=4)
    with pytest.raises(sam.SettingError, match="one psds preset"):
        sam.psds(ref, scores, preset="mpauc", clips=4)


def test_a_class_that_cannot_be_tuned_gets_no_threshold_in_the_noise():
    scores = sam.Scores([np.array([[0.9, 0.01, 0.7]])], ["clip"], "ABC", hop=1)
    result = sam.evaluate([("clip", 0, 1, "A")], scores, threshold="best")
    assert (result.thresholds["B"], result.thresholds["C"], result.micro["fp"]) == (0.5, 0.7, 0)
    assert "No threshold gives a hit for 'B', 'C'" in result.notices[-1]


def test_classes_may_map_to_their_columns():
    assert sam.Scores(np.zeros((1, 1, 2)), classes={"A": 1, "B": 0}, hop=1).classes == ["B", "A"]


def test_a_curves_point_holds_from_its_lowest_threshold():
    curves = sweep(TRUTH, SYSTEM, "event", curves=True).curves
    for threshold in (0.1, 0.5, 0.93):
        rows = curves[curves["lowest_threshold"] <= threshold].groupby("class").head(1)
        plain = sweep(TRUTH, SYSTEM, "event", threshold=threshold).by_class
        assert rows[["tp", "fp"]].to_numpy().tolist() == plain[["tp", "fp"]].to_numpy().tolist()


def test_padding_the_scores_wins_no_ranking_by_an_area():
    ref = [("clip", 0, 1, "A")]
    systems = {"plain": one_track([0.4, 0.6]), "padded": one_track([0.4, 0.6, 0, 0, 0])}
    with pytest.raises(sam.InputError, match=r"end at different times.*durations"):
        sam.compare(ref, systems, preset="mpauc")
    assert sam.compare(ref, systems, preset="mpauc", clips=2).ranking["rank"].tolist() == [1, 1]


def test_each_class_has_its_own_median_filter():
    scores = sam.Scores([np.array([[0, 0], [1, 1], [0, 0]])], ["clip"], "AB", hop=1)
    ref = [("clip", 1, 2, "A"), ("clip", 1, 2, "B")]
    result = sam.evaluate(ref, scores, median_filter={"A": 3, "B": 1})
    assert result.detections.to_numpy().tolist() == [["clip", 1, 2, "B"]]
    assert result.signature != sam.evaluate(ref, scores, median_filter={"A": 1, "B": 3}).signature
    with pytest.raises(sam.InputError, match="no median filter for 'B'"):
        sam.evaluate(ref, scores, median_filter={"A": 3})


@pytest.mark.parametrize(
    ("ref", "values", "options", "notice"),
    [
        ([("clip", 0, 1, "A")], [1, 0], {"clips": 2000}, "after 2 s on average, but"),
        ([("clip", 0, 1, "A")], [3, -3], {"force": True}, "0 if they are logits"),
        (one_track([0.9, 0.2]), [1, 0], {}, "the reference comes first"),
    ],
)
def test_likely_mistakes_get_a_notice(ref, values, options, notice):
    (found,) = sam.evaluate(ref, one_track(values), **options).notices
    assert notice in found


def test_thresholds_from_other_settings_get_a_notice(tmp_path):
    evaluate(TRUTH, SYSTEM.scores, "event", threshold="best").save_thresholds(tmp_path / "t.json")
    for kind, length, cause in [("segment", 1, "criterion"), ("event", 3, "median filter")]:
        options = {"threshold": tmp_path / "t.json", "median_filter": length}
        assert f"another {cause}" in evaluate(TRUTH, SYSTEM.scores, kind, **options).notices[-1]


@pytest.mark.parametrize(
    ("mistake", "message"),
    [
        (lambda: sam.Scores(np.zeros((1, 1, 2)), classes={"A", "B"}, hop=1), "must be a list"),
        (lambda: sam.PSDS(cttc=None), "cttc must be between"),
        (lambda: one_track([1]).detections("thresholds.json"), "threshold must be"),
        (lambda: sam.evaluate([(0, 1, "A")], [], sam.Event()), "as criterion="),
        (lambda: sam.psds([(0, 1, "A")], [pd.DataFrame()], clips=1), "OperatingPoints"),
    ],
)
def test_mistaken_arguments_are_explained(mistake, message):
    with pytest.raises(sam.InputError, match=message):
        mistake()
