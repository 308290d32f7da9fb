"""What the summary of one result says."""

import json
from pathlib import Path

import pytest

import sceneaware_metrics as sam
from sceneaware_metrics.results import to_json

EXAMPLES = Path(__file__).parents[2] / "examples"
SCORES = EXAMPLES / "scores"
REF = [("a", "home", 0, 4, "dog"), ("b", "park", 0, 4, "fan")]
EST = [("a", 0, 4, "dog"), ("a", 0, 3, "fan"), ("b", 0, 2, "fan")]


def words(result):
    return " ".join(repr(result).split())


def test_it_says_what_f_would_be_without_severe_false_positives():
    result = sam.evaluate(REF, EST, {"home": {"dog": 1, "fan": 0.25}, "park": ["fan"]})
    assert "0.75 mild (FP1), 2.25 severe (FP2)" in words(result)
    assert "Without the severe ones, micro F would be 81.36 %" in words(result)
    assert result.to_dict()["f_without_severe"] == pytest.approx(12 / (12 + 0.75 + 2))
    assert "Without" not in words(sam.evaluate(REF, EST, {"home": ["fan"], "park": ["fan"]}))


def test_per_clip_lists_the_most_severe_classes():
    ref = [(clip, *event) for clip, _, *event in REF]
    text = words(sam.evaluate(ref, EST, "per-clip"))
    assert "Most severe false positives Class FP2 Share % ----- --- ------- fan 3 100.00" in text
    assert "Scene" not in text


@pytest.mark.parametrize(
    ("event", "advice"),
    [
        (("a", "home", 0, 1, "Dishes"), "incidence='tut'"),
        (("a", "cafe_restaurant", 0, 1, "cutlery and dishes"), "give incidence='maestro',"),
        (("a", "home", 0, 1, "owl"), "your development annotations"),
        (("a", 0, 1, "dishes"), "incidence='per-clip'"),
    ],
)
def test_the_advice_on_an_incidence_suits_the_data(event, advice):
    assert advice in words(sam.evaluate([event], [event]))


def test_false_positives_per_hour_need_durations():
    assert "False positives per hour: 540.00." in words(sam.evaluate(REF, EST, clips=10))
    assert "per hour" not in words(sam.evaluate(REF, EST))


@pytest.mark.parametrize(
    ("rank_by", "line", "row"),
    [
        ("scene_harmonic.f_score", "69.57 (Scene harmonic F %)", "scene harmonic 69.57"),
        ("macro.deletion_rate", "0.2500 (Macro deletion rate)", "Deletion rate"),
    ],
)
def test_the_ranking_value_is_always_shown(rank_by, line, row):
    text = words(sam.evaluate(REF, EST, rank_by=rank_by))
    assert f"Ranking value: {line}" in text
    assert row in text


def test_undefined_counts_are_said_to_be_so():
    text = words(sam.psds(REF, sam.OperatingPoints([EST, EST[:1]]), clips=10))
    assert "The counts and F are undefined" in text
    assert "Hits" not in text


def test_our_indented_json_reads_back():
    content = {"a": [], "b": {}, 'é"': [{"c": {"d": {"e": [1.5, None]}, "f": "x\n"}}, True]}
    assert json.loads(to_json(content)) == content


def test_the_heading_gives_the_post_processing_in_words():
    ref = [("a", 0, 1, "dog"), ("a", 1, 2, "cat")]
    scores = sam.Scores([[[0.9, 0.1], [0.2, 0.3]]], ["a"], ["dog", "cat"], hop=1)
    result = sam.evaluate(ref, scores, postprocess=sam.tune(ref, scores, try_filters=[1]))
    assert repr(result).splitlines()[1:4] == [
        "1 clip, 2 classes; segment length:1",
        "Post-processing: threshold per class.",
        "Tuned on the same data that is scored, so its values are too optimistic.",
    ]


def test_a_column_of_counts_has_decimals_in_all_rows_or_none():
    ref, est = [("a", "home", 0, 1, "dog")], [("a", 0, 1, "cat"), ("a", 0, 2, "fan")]
    result = sam.evaluate(ref, est, {"home": {"dog": 1, "cat": 0.25, "fan": 0.5}})
    rows = [line.split() for line in repr(result).splitlines()]
    assert ["fan", "0", "1.00", "1.00", "0"] in [row[:5] for row in rows]
    assert ["home", "fan", "1.00"] in [row[:3] for row in rows]


@pytest.mark.parametrize("format", ["text", "markdown", "latex", "html"])
@pytest.mark.parametrize("systems", [[SCORES], [SCORES, EXAMPLES / "est.csv"]])
def test_the_advice_about_hm_appears_once_and_only_in_plain_text(format, systems):
    for preset in (["mpauc"], ["dcase2017-task3", "dcase2018-task4"]):
        board = sam.compare(EXAMPLES / "ref.csv", systems, preset=preset)
        assert board.render(format).count("tut-paper") == (format == "text")


def test_a_result_with_hm_gets_no_advice():
    assert "tut-paper" in str(sam.evaluate(EXAMPLES / "ref.csv", SCORES))
    assert "tut-paper" not in str(sam.evaluate(EXAMPLES / "ref.csv", SCORES, incidence="per-clip"))


@pytest.mark.parametrize(
    ("title", "rank_by"), [("AUROC", "macro.auroc"), ("Specificity", "micro.accuracy")]
)
def test_a_rare_measure_is_shown_only_if_its_kind_ranks_the_systems(title, rank_by):
    assert title not in str(sam.evaluate(EXAMPLES / "ref.csv", SCORES, clips=10))
    assert title in str(sam.evaluate(EXAMPLES / "ref.csv", SCORES, clips=10, rank_by=rank_by))


def test_a_folder_called_scores_is_named_with_its_parent():
    assert sam.evaluate(EXAMPLES / "ref.csv", SCORES).system == "examples/scores"
    board = sam.compare(EXAMPLES / "ref.csv", [SCORES, EXAMPLES / "est.csv"])
    assert [result.system for result in board.results] == ["examples/scores", "est.csv"]
