import math
import pickle
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

import sceneaware_metrics as sam
from sceneaware_metrics.integrations import sed_eval
from sceneaware_metrics.integrations.sed_eval.counting import ClipCounter

Segments = sed_eval.sound_event.SegmentBasedMetrics
Events = sed_eval.sound_event.EventBasedMetrics
BOTH = pytest.mark.parametrize("kind", [Segments, Events])
ROOMS = {"home": ["cat"], "street": ["car"]}


def events(*rows, **more):
    return [{"event_label": label, "onset": on, "offset": off, **more} for label, on, off in rows]


@BOTH
def test_each_call_is_one_clip_whatever_its_name(kind):
    metrics = kind(["cat"])
    metrics.evaluate(events(("cat", 0, 1), filename="a"), [])
    metrics.evaluate([{"filename": "a"}], events(("cat", 0, 1), filename="a"))
    metrics.evaluate(events(("cat", 0, 1), filename="a"), events(("cat", 0, 1), filename="b"))
    assert metrics.overall_f_measure() == {"f_measure": 0.5, "precision": 0.5, "recall": 0.5}
    assert metrics.evaluated_files == 3


def test_a_clip_ends_at_the_last_offset_unless_its_length_is_given():
    pair = events(("cat", 0, 1)), events(("cat", 1, 2))
    assert Segments(["cat"]).evaluate(*pair).overall_accuracy()["accuracy"] == 0
    assert Segments(["cat"]).evaluate(*pair, 10).overall_accuracy()["accuracy"] == 0.8
    assert Segments(["cat"]).evaluate(*pair, 1.0).overall["Nfp"] == 0
    assert Segments(["cat"]).evaluate([], []).overall["Ntn"] == 0


@BOTH
def test_a_never_predicted_class_is_left_out_and_the_warning_gives_our_value(kind):
    metrics = kind(["cat", "dog"])
    metrics.evaluate(events(("cat", 0, 1), ("dog", 2, 3)), events(("cat", 0, 1)))
    with pytest.warns(
        sam.InputWarning, match="'dog'.*f_measure would be 0.5000 instead of 1"
    ) as caught:
        assert metrics.results()["class_wise_average"]["f_measure"]["f_measure"] == 1
    assert [warning.filename for warning in caught] == [__file__]
    assert metrics.to_result().macro["f_score"] == 0.5


@BOTH
def test_a_class_without_reference_events_is_left_out_of_f(kind):
    """DESED_task's recipe of 2024 lists such classes."""
    metrics = kind(["cat", "dog"])
    metrics.evaluate(events(("cat", 0, 1)), events(("cat", 0, 1), ("dog", 2, 3)))
    with pytest.warns(
        sam.InputWarning, match="'dog'.*f_measure would be 0.5000 instead of 1.0000.$"
    ):
        average = metrics.results_class_wise_average_metrics()
    assert average["f_measure"] == {"f_measure": 1, "precision": 0.5, "recall": 1}
    assert average["error_rate"]["error_rate"] == 2**51


@BOTH
def test_an_unused_class_lowers_the_error_rate_with_a_warning(kind):
    metrics = kind(["cat", "dog"]).evaluate(events(("cat", 0, 1)), events(("cat", 2, 3)))
    with pytest.warns(sam.InputWarning, match="error_rate would be 2.0000 instead of 1.0000"):
        assert metrics.results_class_wise_average_metrics()["error_rate"]["error_rate"] == 1


@pytest.mark.filterwarnings("error")
def test_there_is_no_warning_where_sed_eval_agrees():
    metrics = Events(["cat", "dog"], empty_system_output_handling="zero_score")
    metrics.evaluate(events(("cat", 0, 1), ("dog", 2, 3)), events(("cat", 0, 1)))
    assert metrics.results_class_wise_average_metrics()["f_measure"]["f_measure"] == 0.5


@BOTH
@pytest.mark.parametrize("incidence", [None, {"home": ["a", "dogs", "dog", "3"]}])
@pytest.mark.parametrize(("true", "detected"), [("a", "A"), ("dog", "dogs"), (3, "a")])
def test_labels_match_exactly(kind, incidence, true, detected):
    metrics = kind([true, detected], incidence=incidence)
    metrics.evaluate(events((true, 0, 1)), events((detected, 0, 1)), scene_label="home")
    by_class = metrics.results_class_wise_metrics()
    assert by_class[true]["count"] == {"Nref": 1, "Nsys": 0}
    assert by_class[detected]["count"] == {"Nref": 0, "Nsys": 1}
    assert metrics.overall_error_rate()["substitution_rate"] == 1


@BOTH
def test_hm_takes_the_scene_from_the_reference(kind):
    metrics = kind(["cat", "car"], incidence=ROOMS)
    detected = events(("cat", 0, 1), ("car", 2, 3), scene_label="street")
    metrics.evaluate(events(("cat", 0, 1), scene_label="Home"), detected)
    metrics.evaluate([{"scene_label": math.nan}], events(("car", 2, 3)), scene_label="street")
    assert metrics.overall_f_measure()["hm"] == 2 / 5
    assert metrics.class_wise_f_measure("car")["hm"] == 0
    assert metrics.to_result().by_scene["fp2"].to_dict() == {"home": 1, "street": 0}
    with pytest.warns(sam.InputWarning, match="'car'"):
        assert "HM %" in str(metrics)


@BOTH
def test_the_incidence_per_clip_needs_no_scene(kind):
    metrics = kind(["cat", "car"], incidence="per-clip")
    metrics.evaluate(events(("cat", 0, 1)), events(("cat", 0, 1), ("cat", 2, 3), ("car", 4, 5)))
    assert metrics.overall_f_measure()["hm"] == 2 / 5


def test_a_class_that_the_incidence_lacks_is_pointed_out():
    with pytest.warns(sam.InputWarning, match="The incidence lacks 'dog'"):
        Segments(["cat", "dog"], incidence=ROOMS)


@pytest.mark.parametrize(
    ("reference", "message"),
    [
        (events(("cat", 0, 1), ("cat", 2, 1)), "call 2, reference_event_list, row 2.*before"),
        (events(("cat", 0, math.nan)), "a time is missing"),
        (events(("cot", 0, 1)), "'cot' is not in event_label_list. Did you mean 'cat'"),
        ([{"from": 0, "to": 1, "what": "cat"}], "has no onset"),
        ([*events(("cat", 0, 1), filename="a"), {"filename": "b"}], "several files"),
        (events(("cat", 0, 1)), "needs the clip's one scene"),
        (events(("cat", 0, 1), scene_label="beach"), "'beach'"),
    ],
)
def test_bad_input_is_refused_at_once_and_leaves_no_trace(reference, message):
    metrics = Segments(["cat"], incidence=ROOMS)
    metrics.evaluate(events(("cat", 0, 1), scene_label="home"), events(("cat", 0, 1)))
    with pytest.raises(sam.InputError, match=message):
        metrics.evaluate(reference, [])
    assert (metrics.evaluated_files, metrics.overall_f_measure()["f_measure"]) == (1, 1)


@pytest.mark.parametrize(
    "given",
    [
        [{"event_onset": 100.02, "event_offset": 100.5, "event_label": "cat", "file": "a"}],
        events(("cat", np.float32(100.02), np.float32(100.5))),
        events((" cat ", "100.02", "100.5")),
        pd.DataFrame(events(("cat", 100.02, 100.5))),
        [(100.02, 100.5, "cat")],
    ],
)
def test_every_kind_of_event_list_reads_alike(given):
    metrics = Segments(np.array(["cat"]), 0.02).evaluate(given, events(("cat", 100.02, 100.5)))
    assert (metrics.overall["Nref"], metrics.overall["Ntp"]) == (24, 24)


@BOTH
def test_results_follow_evaluate_and_reset_but_not_the_callers_lists(kind):
    metrics, rows = kind(["cat"]), events(("cat", 0, 1))
    assert math.isnan(metrics.overall_f_measure()["f_measure"])
    metrics.evaluate(rows, rows)
    rows[0]["offset"] = 9
    assert metrics.class_wise_count("cat") == {"Nref": 1, "Nsys": 1}
    metrics = pickle.loads(pickle.dumps(metrics)).evaluate(events(("cat", 0, 1)), [])
    assert metrics.overall_f_measure()["recall"] == 0.5
    assert metrics.reset().evaluate(rows, []).overall_f_measure()["recall"] == 0


@BOTH
@pytest.mark.filterwarnings("ignore:sed_eval's class-wise average", "ignore:.*identical row")
@pytest.mark.parametrize("incidence", [None, ROOMS, "per-clip"])
def test_reading_after_every_clip_scores_each_clip_once(kind, incidence, monkeypatch):
    generator, scored = np.random.default_rng(0), []

    def some_events():
        onsets = generator.integers(0, 40, generator.integers(5)) / 8
        return events(*((generator.choice(["cat", "car"]), on, on + 1) for on in onsets))

    clips = [(some_events(), some_events(), generator.choice(list(ROOMS))) for _ in range(30)]
    at_once, one_by_one = (kind(["cat", "car"], incidence=incidence) for _ in range(2))
    for *sides, scene in clips:
        at_once.evaluate(*sides, scene_label=scene)
    expected, score = at_once.results(), ClipCounter._convert
    monkeypatch.setattr(
        ClipCounter, "_convert", lambda self, new: scored.extend(new) or score(self, new)
    )
    for *sides, scene in clips:
        last = one_by_one.evaluate(*sides, scene_label=scene).results()
    assert len(scored) == len(clips)
    assert last == expected
    assert one_by_one.to_result().micro["f_score"] == last["overall"]["f_measure"]["f_measure"] > 0


@BOTH
def test_the_report_has_the_sizes_and_the_three_error_rates(kind):
    true = events(("cat", 0, 1), ("cat", 2, 3), ("dog", 4, 5), ("dog", 8, 9))
    metrics = kind(["cat", "dog"]).evaluate(true, events(("cat", 0, 1), ("dog", 2, 3)))
    lines = [" ".join(line.split()) for line in str(metrics).splitlines()]
    assert {
        "Nref Nsys F % Precision % Recall %",
        "micro 4 2 33.33 50.00 25.00",
        "cat 2 1 66.67 100.00 50.00",
        "ER Substitution rate Deletion rate Insertion rate",
        "micro 0.7500 0.2500 0.5000 0.0000",
    } <= set(lines)


@BOTH
@pytest.mark.filterwarnings("error")
def test_frame_numbers_as_times_are_scored_with_a_warning(kind):
    right, wrong = kind(["cat"]), kind(["cat"])
    for start in range(12):
        true = events(("cat", start, start + 1))
        right.evaluate(true, true)
        wrong.evaluate(true, events(("cat", 20 * start, 20 * start + 20)))
    assert right.overall["Ntp"] == 12
    with pytest.warns(sam.InputWarning) as caught:
        assert wrong.overall["Ntp"] <= 1
    assert sum("times are seconds" in str(warning.message) for warning in caught) == 1


def test_greedy_matching_is_optimal_with_a_warning():
    with pytest.warns(sam.InputWarning, match="optimally"):
        metrics = Events(["A"], event_matching_type="greedy")
    metrics.evaluate(events(("A", 1, 2), ("A", 1.3, 2)), events(("A", 1.15, 2), ("A", 0.9, 2)))
    assert metrics.overall_f_measure()["f_measure"] == 1


def test_importing_the_replacement_loads_no_heavy_package():
    code = (
        "import sys; from sceneaware_metrics.integrations import sed_eval;"
        "print({'torch', 'scipy', 'matplotlib', 'sed_eval', 'dcase_util'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"


# Against the real sed_eval.

DATA = {
    "desed": ("desed/validation.tsv", "desed/predictions0.5.csv"),
    "street": ("street/street_fold1_reference.txt", "street/street_fold1_detected.txt"),
    "tut": ("tut/meta_evaluation.txt", "tut/simulated_estimate.csv"),
}


@pytest.fixture(scope="module")
def real():
    return pytest.importorskip("sed_eval").sound_event


def clip_by_clip(shared, name):
    tables = [sam.read_events(shared / path) for path in DATA[name]]
    reference, estimate = ({clip: [] for clip in tables[0].filename} for _ in tables)
    for table, lists in zip(tables, (reference, estimate), strict=True):
        for row in table.dropna(subset="onset").to_dict("records"):
            lists[row["filename"]].append(row)
    labels = sorted(set(pd.concat(tables).event_label.dropna()))
    return labels, [(reference[clip], estimate[clip]) for clip in reference]


def flat(tree, path=()):
    if not isinstance(tree, dict) or not tree:
        return {path: tree or 0}
    return {k: v for key, branch in tree.items() for k, v in flat(branch, (*path, key)).items()}


def side_by_side(real, kind, labels, pairs, **settings):
    ours, theirs = kind(labels, **settings), getattr(real, kind.__name__)(labels, **settings)
    for pair in pairs:
        ours.evaluate(*pair)
        theirs.evaluate(*pair)
    return ours, theirs


def same(ours, theirs):
    return flat(ours) == pytest.approx(flat(theirs), rel=1e-12, abs=1e-12, nan_ok=True)


def test_desed_segments_equal_sed_eval(real, shared):
    ours, theirs = side_by_side(real, Segments, *clip_by_clip(shared, "desed"))
    assert same(ours.results(), theirs.results())
    assert same(ours.class_wise, theirs.class_wise)
    assert same(ours.overall | {"ER": 0}, theirs.overall)  # sed_eval never fills it in
    assert same(ours.overall_accuracy(0.2), theirs.overall_accuracy(0.2))
    assert ours.evaluated_length_seconds == pytest.approx(theirs.evaluated_length_seconds)


@pytest.mark.parametrize(
    ("settings", "spare"),
    [
        ({"percentage_of_length": 0.2000001}, 0),
        ({"evaluate_offset": False}, 0),
        ({"evaluate_onset": False}, 6),
    ],
)
def test_desed_events_equal_sed_eval_off_the_ties(real, shared, settings, spare):
    """DESED's times are whole milliseconds, and sed_eval settles exact ties in floating point."""
    labels, pairs = clip_by_clip(shared, "desed")
    settings = {"t_collar": 0.2000001, "percentage_of_length": 0.5000001} | settings
    ours, theirs = side_by_side(real, Events, labels, pairs, **settings)
    found, expected = ours.results(), theirs.results()
    # sed_eval pairs substitutions in row order, so it can find fewer.
    assert ours.overall["Nsubs"] == theirs.overall["Nsubs"] + spare
    for name in expected["overall"]["error_rate"]:
        sign = 1 if name == "substitution_rate" else -1
        expected["overall"]["error_rate"][name] += sign * spare / theirs.overall["Nref"]
    assert same(found, expected)


@BOTH
@pytest.mark.parametrize("name", ["street", "tut"])
@pytest.mark.filterwarnings("ignore")
def test_results_with_missed_classes_equal_sed_eval(real, shared, kind, name):
    ours, theirs = side_by_side(real, kind, *clip_by_clip(shared, name))
    assert same(ours.results(), theirs.results())


@pytest.mark.parametrize(
    ("kind", "settings"),
    [(Segments, {}), (Events, {}), (Events, {"empty_system_output_handling": "zero_score"})],
)
@pytest.mark.parametrize("true", [[], events(("cat", 0, 1), ("dog", 2, 3))])
@pytest.mark.parametrize("detected", [[], events(("cat", 0, 1), ("car", 4, 5))])
@pytest.mark.filterwarnings("ignore")
def test_empty_cases_equal_sed_eval(real, kind, settings, true, detected):
    labels = ["cat", "dog", "car", "unused"]
    ours, theirs = side_by_side(real, kind, labels, [(true, detected)], **settings)
    assert same(ours.results(), theirs.results())


def test_an_unlisted_label_counts_overall_only_as_in_sed_eval(real):
    from dcase_util.containers import MetaDataContainer

    true = events(("cat", 0, 1), ("dog", 2, 3), ("dog", 5, 6), file="a.wav")
    detected = events(("cat", 0, 1), ("dog", 2, 3), ("Cat", 5, 6), ("cat", 8, 9), file="a.wav")
    pairs = [(MetaDataContainer(true), MetaDataContainer(detected))]
    ours, theirs = side_by_side(real, Events, ["cat"], pairs)
    assert same(ours.results(), theirs.results())
    assert same(ours.overall, theirs.overall)
    assert ours.evaluated_length == theirs.evaluated_length
