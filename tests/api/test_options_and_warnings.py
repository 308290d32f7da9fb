"""Options, warnings and pickling, as a caller of the library meets them."""

import pickle
import shutil
import warnings
from pathlib import Path

import numpy as np
import pytest

import sceneaware_metrics as sam

EXAMPLES = Path(__file__).parents[2] / "examples"
REF, SCORES = EXAMPLES / "ref.csv", EXAMPLES / "scores"
DOG = [("a", 0, 2, "dog")]


@pytest.mark.parametrize(
    "options",
    [
        {"incidence": "tut", "curves": True, "diagnose": True},
        {"incidence": "per-clip", "preset": "psds2", "clips": EXAMPLES / "clips.csv"},
        {"incidence": "tut", "gate": EXAMPLES / "clips.csv", "threshold": "best", "bootstrap": 20},
    ],
)
def test_a_result_of_frame_scores_can_be_pickled(options):
    result = sam.evaluate(REF, SCORES, **options)
    copy = pickle.loads(pickle.dumps(result))
    assert copy.to_dict() == result.to_dict()
    assert copy.errors.equals(result.errors)
    assert (copy.curves is None) == ("curves" not in options)


def test_a_pickled_result_does_not_carry_the_scores():
    scores = sam.Scores(np.full((1, 200_000, 1), 0.9), ["a"], ["dog"], hop=0.01)
    assert len(pickle.dumps(sam.evaluate(DOG, scores))) < 50_000


def test_a_tuning_can_be_pickled():
    tuning = sam.tune(REF, SCORES, try_filters=[1, 3])
    assert repr(pickle.loads(pickle.dumps(tuning))) == repr(tuning)


@pytest.mark.parametrize(
    "score",
    [
        lambda: sam.evaluate(DOG, []),
        lambda: sam.compare(DOG, {"empty": [], "full": DOG}),
        lambda: sam.Accumulator().update(DOG, []).compute(),
        lambda: sam.Challenge([{"name": "part", "ref": DOG}]).compare({"empty": []}),
    ],
)
def test_a_notice_about_the_input_is_a_warning_at_the_callers_line(score):
    with pytest.warns(sam.InputWarning, match="no detections") as caught:
        score()
    assert [warning.filename for warning in caught] == [__file__]


def test_clean_input_and_the_commands_raise_no_warning(cli, write):
    folder = write({"ref.csv": "a.wav,0,1,dog", "est.csv": "filename,onset,offset,event_label"})
    scores = sam.Scores([[[0.9], [0.9], [0.1]]], ["a"], ["dog"], hop=1)
    with warnings.catch_warnings():
        warnings.simplefilter("error", sam.InputWarning)
        assert "optimistic" in sam.evaluate(DOG, scores, threshold="best").notices[0]
        assert "no detections" in cli("--ref", folder / "ref.csv", "--est", folder / "est.csv").err


@pytest.mark.parametrize(
    ("theirs", "ours"),
    [("dtc_threshold", "dtc"), ("audio_durations", "clips"), ("t_collar", "collar")],
)
def test_a_keyword_of_another_scorer_leads_to_ours(theirs, ours):
    with pytest.raises(TypeError, match=f"Did you mean '{ours}'"):
        sam.evaluate(DOG, DOG, **{theirs: 0.5})


def test_a_folder_named_like_an_audio_file_is_a_submission(tmp_path):
    for name in ("team1", "team2.raw", ".hidden.wav"):
        (tmp_path / name).mkdir()
        shutil.copy(EXAMPLES / "est.csv", tmp_path / name)
    (tmp_path / "example.wav").write_bytes(b"RIFF")
    assert sam.compare(REF, tmp_path).systems == ["team1", "team2.raw"]
    assert sam.compare(REF, {"all": sam.Runs(f"{tmp_path}/team*")}).ranking["runs"][0] == 2


def test_classes_are_the_names_after_the_map():
    ref = [("a", 0, 2, "Male speech"), ("a", 5, 8, "Speech")]
    options = {"map_labels": {"Male speech": "Speech", "Speech": "Other voice"}}
    micro = sam.evaluate(ref, ref[:1], classes=["Speech"], **options).micro
    assert (micro["tp"], micro["fp"], micro["fn"]) == (2, 0, 0)
    with pytest.raises(sam.SettingError, match="renames 'Male speech'"):
        sam.evaluate(ref, ref, classes=["Male speech"], **options)


def test_a_similar_label_is_refused_only_if_the_known_one_is_never_used():
    ref, rain = (
        [("a", 0, 2, "Train"), ("a", 4, 5, "dog")],
        [("a", 4, 5, "dog"), ("a", 0, 2, "Rain")],
    )
    assert sam.evaluate(ref, [*ref, *rain], "per-clip").micro["fp2"] == 2
    with pytest.raises(sam.InputError, match=r"Did you mean 'Train'.*extra_classes"):
        sam.evaluate(ref, rain, "per-clip")
    result = sam.evaluate(ref, rain, "per-clip", extra_classes=["Rain"])
    assert (result.micro["fp2"], result.notices) == (2, [])


def test_stated_durations_win_over_numbers_in_clip_names():
    def mpauc(names, **options):
        ref = [(name, 2 * n, 2 * n + 3, "dog") for n, name in enumerate(names)]
        values = np.random.default_rng(0).random((3, 20, 1))
        scores = sam.Scores(values, names, ["dog"], hop=0.5)
        return sam.evaluate(ref, scores, preset="mpauc", segment_pooling="mean", **options).value

    in_milliseconds = [f"rec-{start}-{start + 10000}" for start in (10000, 20000, 30000)]
    assert mpauc(in_milliseconds, clips=10) == mpauc(["a", "b", "c"], clips=10)
    with pytest.raises(sam.InputError, match="hundredths of a second"):
        mpauc(in_milliseconds)


@pytest.mark.parametrize("order", [1, -1])
def test_a_preset_gives_the_same_result_beside_any_other(order):
    ref = [*DOG, ("b", 0, 2, "cat")]
    est = [*DOG, ("a", 5, 6, "cat"), ("a", 8, 9, "cat"), ("b", 5, 6, "cat")]
    results = sam.evaluate_all(ref, est, preset=["dcase2017-task2", "dcase2018-task4"][::order])
    assert results["dcase2018-task4"].value == 0.5
    assert results["dcase2017-task2"].by_class["fp"].to_dict() == {"cat": 1, "dog": 2}


def test_a_map_that_renames_only_the_estimate_counts_as_used():
    est = [("a", 0, 2, "hound"), ("z", 0, 1, "hound")]
    result = sam.evaluate(DOG, est, map_labels={"hound": "dog"}, unknown_clips="silent")
    assert (result.micro["tp"], result.micro["fp"]) == (2, 1)


def test_false_switches_off_a_presets_flag():
    est = [("a", 0, 9, "dog")]
    assert sam.evaluate(DOG, est, preset="dcase2017-task2", onset_only=False).micro["tp"] == 0
    assert sam.evaluate(DOG, est, onset_only=False).micro["tp"] == 2
