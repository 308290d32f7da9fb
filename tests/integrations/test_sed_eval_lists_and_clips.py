"""sed_eval's loaders and lists, and its metrics for scenes and tags."""

import copy

import numpy as np
import pandas as pd
import pytest

import sceneaware_metrics as sam
from sceneaware_metrics.integrations import sed_eval

FIELDS = ("filename", "scene_label", "onset", "offset", "event_label")


def flat(results):
    return pd.json_normalize(results).to_dict("records")[0]


def scenes(**of_clip):
    return [{"file": clip, "scene_label": scene} for clip, scene in of_clip.items()]


def test_a_loaded_list_answers_the_tutorials_questions(write):
    text = "b.wav\thome\t0\t2.5\tcat\na.wav\tstreet\t1\t2\tcar\nb.wav\thome\t3\t4\tdog\nc.wav\n"
    events = sed_eval.io.load_event_list(filename=write({"ref.txt": text}) / "ref.txt")
    assert events[0] == dict(zip(FIELDS, ["b.wav", "home", 0, 2.5, "cat"], strict=True))
    assert events[-1] == {"filename": "c.wav"}
    assert (events[0].offset, events[-1].offset, events.max_offset) == (2.5, None, 4)
    assert events.unique_files == ["a.wav", "b.wav", "c.wav"]
    assert events.filter(filename="b.wav").unique_event_labels == ["cat", "dog"]
    assert events.filter(scene_label="home", event_list=["dog", "car"]) == [events[2]]
    assert (events + scenes(d="bus")).unique_scene_labels == ["bus", "home", "street"]
    assert copy.deepcopy(events) == events
    metrics = sed_eval.sound_event.EventBasedMetrics(events.unique_event_labels)
    for name in events.unique_files:
        metrics.evaluate(events.filter(filename=name), events.filter(name, event_label="cat"))
    assert (metrics.overall["Nref"], metrics.overall["Ntp"]) == (3, 1)


def test_the_helpers_take_plain_lists_with_the_older_keys():
    events = [{"file": "a", "event_onset": 0, "event_offset": 2, "event_label": "cat"}]
    assert sed_eval.util.unique_files(events) == ["a"]
    assert sed_eval.util.unique_event_labels(events) == ["cat"]
    assert sed_eval.util.max_event_offset(events) == 2
    assert sed_eval.util.filter_event_list(events, event_label="dog") == []
    assert sed_eval.sound_event.util.unique_scene_labels(scenes(a="bus")) == ["bus"]


@pytest.mark.parametrize(
    ("name", "text", "layout"),
    [
        ("a.txt", "0.5\t2\tcat\n", {}),
        ("a.txt", "cat\t0.5\t2\n", {"fields": ["event_label", "onset", "offset"]}),
        ("a.csv", "x,y,z\n0.5,2,cat\n", {"fields": FIELDS[2:]}),
        ("a.txt", "0,5;2;cat\n", {"fields": FIELDS[2:], "delimiter": ";", "decimal": "comma"}),
    ],
)
def test_a_file_of_one_clip_in_any_layout(write, name, text, layout):
    events = sed_eval.io.load_event_list(write({name: text}) / name, **layout)
    assert events == [{"onset": 0.5, "offset": 2, "event_label": "cat"}]


@pytest.mark.parametrize("layout", [{"delimiter": ";"}, {"file_format": "CPICKLE"}])
def test_a_layout_that_cannot_be_honoured_is_refused(write, layout):
    with pytest.raises(sam.SettingError, match=next(iter(layout))):
        sed_eval.io.load_event_list(write({"a.txt": "0\t1\tcat\n"}) / "a.txt", **layout)


def test_scene_lists_load_as_in_the_tutorial(write):
    path = write({"est.txt": "a.wav\t0\t30\tbus\nb.wav\t0\t30\tpark\n"}) / "est.txt"
    fields = ["filename", "onset", "offset", "scene_label"]
    loaded = sed_eval.io.load_scene_list(path, csv_header=False, file_format="CSV", fields=fields)
    assert [(item.filename, item.scene_label) for item in loaded] == [
        ("a.wav", "bus"),
        ("b.wav", "park"),
    ]


def test_scene_accuracy_adds_up_over_calls():
    metrics = sed_eval.scene.SceneClassificationMetrics(["bus", "park", "beach"])
    metrics.evaluate(scenes(a="bus", b="bus", c="park"), scenes(b="park", a="bus", c="park"))
    metrics.evaluate(scenes(a="bus"), scenes(a="beach"))
    results, report = metrics.results(), " ".join(str(metrics).split())
    assert results["overall"] == {"count": {"Ncorr": 2, "Nref": 4, "Nsys": 4}, "accuracy": 0.5}
    assert results["class_wise_average"]["accuracy"]["accuracy"] == pytest.approx(4 / 9)
    assert results["class_wise"]["beach"]["accuracy"]["accuracy"] == 0
    assert "bus 1 3 1 33.33" in report
    with pytest.raises(sam.InputError, match="'z'"):
        metrics.evaluate(scenes(a="bus"), scenes(a="bus", z="bus"))
    with pytest.raises(sam.SettingError, match="estimated_scene_list"):
        metrics.evaluate(scenes(a="bus"), scenes(a="bus"), [{"probability": 1}])
    assert metrics.overall["Nref"] == 4


def test_scene_results_equal_sed_eval():
    true = scenes(a="bus", b="bus", c="park", d="park", e="park", f="tram", unpredicted="bus")
    predicted = scenes(a="bus", b="park", c="park", d="tram", e="park", f="tram")
    ours, theirs = (
        package.scene.SceneClassificationMetrics(["bus", "park", "beach"]).evaluate(true, predicted)
        for package in (sed_eval, pytest.importorskip("sed_eval"))
    )
    assert flat(ours.results()) == pytest.approx(flat(theirs.results()))


def test_tags_and_probabilities_give_f_and_the_equal_error_rate():
    true = [
        {"file": clip, "tags": tags}
        for clip, tags in {"a": "cat; dog", "b": "cat", "c": ""}.items()
    ]
    predicted = [{"filename": clip, "tags": ["cat"]} for clip in "cba"]
    scores = {"cat": [0.9, 0.5, 0.5], "dog": [0.3, 0.1, 0.2]}
    probabilities = [
        {"filename": clip, "label": label, "probability": score}
        for label in scores
        for clip, score in zip("abc", scores[label], strict=True)
    ]
    metrics = sed_eval.audio_tag.AudioTaggingMetrics(["cat", "dog"])
    with pytest.raises(sam.InputError, match="'c', 'dog'"):
        metrics.evaluate(true, predicted, probabilities[:-1])
    metrics.evaluate(true, predicted, probabilities)
    with pytest.warns(sam.InputWarning, match="'dog'.*f_measure would be 0.4000 instead of 0.8000"):
        results, report = metrics.results(), " ".join(str(metrics).split())
    assert results["overall"]["count"] == {"Nref": 3, "Nsys": 3}
    assert results["class_wise"]["cat"]["eer"]["eer"] == pytest.approx(1 / 3)
    assert results["class_wise"]["dog"]["eer"]["eer"] == 0
    assert "EER %" in report
    assert "cat 33.33 dog 0.00" in report
    assert metrics.reset().results()["class_wise_average"]["f_measure"]["recall"] is None


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("given", [(True, True), (True, False), (False, True)])
def test_tagging_results_equal_sed_eval(given):
    original, generator = pytest.importorskip("sed_eval"), np.random.default_rng(0)
    tags, clips = ["cat", "dog", "missed", "absent", "unused"], [f"{n}.wav" for n in range(12)]
    true, predicted = (
        [{"filename": c, "tags": [t for t in used if generator.random() < 0.5]} for c in clips]
        for used in (["cat", "dog", "missed", "unlisted"], ["cat", "dog", "absent"])
    )
    probabilities = [
        {"filename": clip, "label": tag, "probability": round(generator.random(), 1)}
        for clip in clips
        for tag in tags
    ]
    outputs = predicted if given[0] else None, probabilities if given[1] else None
    ours, theirs = (
        package.audio_tag.AudioTaggingMetrics(tags).evaluate(true, *outputs).results()
        for package in (sed_eval, original)
    )
    assert flat(ours) == pytest.approx(flat(theirs), nan_ok=True)


def test_an_event_roll_has_no_rounding_error_at_a_border():
    events = [{"event_onset": 0.3, "event_offset": 0.1 * 6, "event_label": "cat"}, {"file": "a"}]
    roll = sed_eval.util.event_list_to_event_roll(events, time_resolution=0.1)
    assert roll.T.tolist() == [[0, 0, 0, 1, 1, 1]]
    assert sed_eval.util.event_list_to_event_roll([], ["cat"]).shape == (0, 1)


@pytest.mark.parametrize("reverse_labels", [False, True])
def test_event_rolls_equal_sed_eval(shared, reverse_labels):
    original = pytest.importorskip("sed_eval")
    events = original.io.load_event_list(str(shared / "street/street_fold1_reference.txt"))
    labels = events.unique_event_labels[::-1] if reverse_labels else None
    rolls = (p.util.event_list_to_event_roll(events, labels, 0.25) for p in (sed_eval, original))
    np.testing.assert_array_equal(*rolls, strict=True)


@pytest.mark.parametrize("name", ["street_fold1_reference.txt", "street_fold1_detected.txt"])
def test_loaded_events_equal_sed_eval(shared, name):
    theirs = pytest.importorskip("sed_eval").io.load_event_list(str(shared / "street" / name))
    ours = sed_eval.io.load_event_list(shared / "street" / name)
    assert ours == [pytest.approx(dict(item), abs=1e-9) for item in theirs]
    together = type(theirs)()
    together += ours
    assert together.unique_event_labels == ours.unique_event_labels == theirs.unique_event_labels
    assert ours.unique_files == theirs.unique_files
