"""How clips, labels and scenes match across inputs."""

import pandas as pd
import pytest

import sceneaware_metrics as sam

HOME = {"home": ["dishes", "people talking"], "street": ["car"]}


def counts(ref, est, **options):
    micro = sam.evaluate(ref, est, **options).micro
    return micro["tp"], micro["fp"], micro["fn"]


def one_event(*clips, label="x"):
    return [(clip, 0, 1, label) for clip in clips]


@pytest.mark.parametrize(
    "name", ["audio/a.wav", "a.wav", "a", "a.FLAC", r"C:\data\audio\a.wav", "./a"]
)
def test_a_clip_matches_by_the_end_of_its_path(name):
    assert counts(one_event("audio/a.wav", "audio/ba.wav"), one_event(name)) == (1, 0, 1)


@pytest.mark.parametrize(
    ("ref", "est", "message"),
    [
        (["1246.wav"], ["246.wav"], "row 1: the estimate has 1 clip that the reference lacks"),
        (["rec.1"], ["rec.2"], "lacks: 'rec.2'"),
        (["x/a.wav"], ["y/a.wav"], "lacks: 'y/a.wav'"),
        (["x/105.wav", "y/105.wav"], ["105.wav"], "several clips .*'x/105.wav', 'y/105.wav'"),
        (["x/a.wav"], ["a.wav", "x/a.wav"], "'a.wav', 'x/a.wav' both match"),
    ],
)
def test_clips_that_do_not_match(ref, est, message):
    with pytest.raises(sam.InputError, match=message):
        counts(one_event(*ref), one_event(*est))


@pytest.mark.parametrize("ending", ["_scores", "_birdnet_output", ".wav-pred"])
def test_an_ending_that_all_names_share_is_left_out(ending):
    plain, long = one_event("a_day", "b_day"), one_event(f"a_day{ending}", f"b_day{ending}")
    assert counts(plain, long) == counts(long, plain) == (2, 0, 0)
    assert "matched without" in sam.evaluate(plain, long).notices[0]
    with pytest.raises(sam.InputError, match="lacks"):
        counts(plain, one_event("a_night", "b_night"))


def test_a_mac_decomposes_the_accents_of_file_names():
    assert counts(one_event("caf\xe9.wav"), one_event("cafe\u0301")) == (1, 0, 0)


def test_unknown_clips_are_left_out_or_silent():
    ref, est = one_event("a"), one_event("a", "b") + one_event("c", label="y")
    assert counts(ref, est, unknown_clips="ignore") == (1, 0, 0)
    assert counts(ref, est, unknown_clips="silent") == (1, 2, 0)


def test_the_clips_table_adds_no_clips_unless_asked():
    durations = {"a.wav": 10, "b.wav": 10}
    results = [
        sam.evaluate(one_event("a"), one_event("a"), clips=durations, unknown_clips=rule)
        for rule in ("error", "silent")
    ]
    assert [result.micro["tn"] for result in results] == [9, 19]


def test_every_clip_needs_its_one_duration():
    with pytest.raises(sam.InputError, match=r"no duration for 1 clip .*'b'"):
        counts(one_event("a", "b"), [], clips={"a": 10})
    with pytest.raises(sam.InputError, match="row 2: 'a' has another duration"):
        counts(one_event("a"), [], clips=pd.DataFrame({"filename": ["a", "a"], "duration": [1, 2]}))


def test_a_lone_table_pairs_with_the_only_clip():
    assert counts([(0, 1, "x")], one_event("a.wav")) == (1, 0, 0)
    assert counts(one_event("a.wav"), [(0, 1, "x")]) == (1, 0, 0)
    for ref, est in [([(0, 1, "x")], one_event("a", "b")), (one_event("a", "b"), [(0, 1, "x")])]:
        with pytest.raises(sam.InputError, match="no filename column"):
            counts(ref, est)


def test_labels_and_scenes_match_in_any_case():
    ref = [("a", "Home", 0, 1, "People_talking")]
    result = sam.evaluate(ref, one_event("a", label=" PEOPLE\xa0talking "), HOME)
    assert result.by_scene_class["tp"].to_dict() == {("home", "people talking"): 1}


def test_known_labels_that_differ_in_case_stay_apart():
    ref = [("c", 0, 1, "a"), ("c", 1, 2, "A")]
    result = sam.evaluate(ref, [("c", 0, 2, "a")])
    assert result.by_class["tp"].to_dict() == {"A": 0, "a": 1}
    assert "kept apart" in result.notices[0]
    with pytest.raises(sam.InputError, match="could be any of 'Ab', 'ab'"):
        counts([("c", 0, 1, "ab"), ("c", 1, 2, "Ab")], [("c", 0, 2, "AB")])


def test_a_numeric_label_beside_a_silent_clip():
    ref = pd.DataFrame(
        {"filename": [1, 2], "onset": [0, None], "offset": [1, None], "label": [3, None]}
    )
    assert counts(ref, [("1", 0, 1, "3")]) == (1, 0, 0)


def test_unknown_labels():
    ref, est = [("a", "home", 0, 1, "dishes")], [("a", 0, 1, "dishes"), ("a", 0, 1, "dishs")]
    assert counts(ref, est, incidence=HOME) == (1, 1, 0)  # it uses the known label too
    assert counts(ref, est) == (1, 1, 0)
    assert "'dishs'" in sam.evaluate(ref, est).notices[0]
    assert counts(ref, est, incidence=HOME, classes=["dishes"]) == (1, 0, 0)
    assert counts(ref, est, incidence=HOME, map_labels={"dishs": "car"}) == (1, 1, 0)
    with pytest.raises(sam.InputError, match="that the reference lacks"):
        counts(ref, est[1:])
    with pytest.raises(sam.InputError, match="Did you mean 'dishes'"):
        counts(ref, est, classes=["dihses"])


def test_scenes_come_from_the_reference_the_clips_or_the_name():
    est = [("x/home_1.wav", "street", 0, 1, "car")]
    bare = one_event("x/home_1.wav", label="dishes")
    for ref, options in [
        ([("x/home_1.wav", "home", 0, 1, "dishes")], {}),
        (bare, {"clips": {"home_1": "home"}}),
        (bare, {"scene_pattern": "^([a-z]+)"}),
    ]:
        assert sam.evaluate(ref, est, HOME, **options).micro["fp2"] == 1


@pytest.mark.parametrize(
    ("ref", "message"),
    [
        (one_event("a"), "no scenes"),
        ([("a", "home", 0, 1, "x"), ("b", None, 0, 1, "x")], "no scene for 1 clip: 'b'"),
        ([("a", "home", 0, 1, "x"), ("a", "street", 0, 1, "x")], "'a' has two scenes"),
        ([("a", "hom", 0, 1, "x")], "lacks: 'hom'. Did you mean 'home'"),
    ],
)
def test_scenes_are_required_only_with_an_incidence(ref, message):
    with pytest.raises(sam.InputError, match=message):
        sam.evaluate(ref, [], HOME)
    assert sam.evaluate(ref, []).micro["f_score"] == 0


def test_the_inputs_are_not_changed():
    frame = pd.DataFrame({"File": ["a"], "Start": [-1.0], "End": [1.0], "Label": [" x "]})
    before = frame.copy(deep=True)
    assert counts(frame, frame) == (1, 0, 0)
    pd.testing.assert_frame_equal(frame, before)


def test_a_map_or_threshold_for_one_spelling_leaves_the_other_class_alone():
    ref = [("c", 0, 1, "a"), ("c", 1, 2, "A")]
    assert sam.evaluate(ref, ref, map_labels={"a": "x"}).classes == ["A", "x"]
    est = {"c": [(0, 1, "a", 0.9), (1, 2, "A", 0.9)]}
    with pytest.raises(sam.InputError, match="no threshold for 'A'"):
        sam.evaluate(ref, est, threshold={"a": 0.5})


def test_a_map_reaches_the_references_spelling_of_an_incidence_class():
    ref = [("a", "home", 0, 1, "Dishes")]
    assert sam.evaluate(ref, [], HOME, map_labels={"dishes": "x"}).classes == ["x"]


@pytest.mark.parametrize("twin", ["./x/a.wav", "x/./a.wav", "x//a.wav", r"x\a.wav", "x/a"])
def test_a_reference_spells_each_clip_one_way(twin):
    with pytest.raises(sam.InputError, match="seem to be one clip"):
        counts(one_event("x/a.wav", twin), [])


def test_clips_that_only_look_alike():
    names = "a.wav", "a.flac", "../a.wav", "rec", "rec.1"
    assert counts(one_event(*names), one_event(*names)) == (5, 0, 0)


def test_events_after_the_duration_get_a_notice():
    result = sam.evaluate([("a", 0, 1, "x"), ("a", 30, 31, "x")], [], clips={"a": 1.5})
    assert "1 event after the end of the clip, as in 'a'" in result.notices[0]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("a.wav,home,10\n", "what its numbers are"),
        (
            "filename,scene,duration_samples\na.wav,home,9000\n",
            "'duration_samples' seems to hold durations",
        ),
        ("filename,scene,length\na.wav,home,441000\n", "'length' seems to hold durations"),
    ],
)
def test_durations_are_never_passed_over(write, content, message):
    with pytest.raises(sam.InputError, match=message):
        counts(one_event("a.wav"), [], clips=write({"clips.csv": content}) / "clips.csv")
