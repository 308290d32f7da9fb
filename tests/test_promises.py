"""What earlier releases wrote opens whole, and their hashes hold.

Release 0.1.0 (commit a3798e0) wrote the files in `stored/` from the example files, and release
0.2.0 (commit c8af013) those in `stored/0.2.0/`. test_docs.py runs the examples of their manuals,
and training/test_training_stored.py opens their checkpoints.
"""

import json
import shutil
from pathlib import Path

import pytest

import sceneaware_metrics as sam

STORED, EXAMPLES = Path(__file__).parent / "stored", Path(__file__).parents[1] / "examples"
REF, SCORES, CLIPS = (EXAMPLES / name for name in ("ref.csv", "scores", "clips.csv"))


def stored(name):
    return json.loads((STORED / name).read_text())


def test_the_hashes_of_the_reference_and_the_incidence():
    signature = sam.evaluate(REF, EXAMPLES / "est.csv", "tut").signature
    assert " ref:b07ff1bac5 incidence:3b7c96bfc9 " in signature


def test_an_incidence_opens_and_is_written_as_it_was():
    incidence = sam.Incidence.load(STORED / "incidence.json")
    assert incidence == sam.Incidence.from_annotations(REF)
    assert incidence.to_json() == (STORED / "incidence.json").read_text()


def test_thresholds_open_with_how_they_were_picked():
    path, rules = STORED / "thresholds.json", {"clips": CLIPS, "incidence": "tut"}
    result = sam.evaluate(REF, SCORES, threshold=path, median_filter=3, **rules)
    assert result.thresholds == stored("thresholds.json")["thresholds"]
    assert (
        result.thresholds == sam.evaluate(REF, SCORES, threshold="best", median_filter=3).thresholds
    )
    (notice,) = result.notices
    assert "tuned on this same reference" in notice
    assert "another median filter" in sam.evaluate(REF, SCORES, threshold=path).notices[0]


def within(old, new):
    """Whether all that the old JSON has is in the new one, at the same place."""
    if isinstance(old, dict):
        return all(key == "signature" or within(value, new[key]) for key, value in old.items())
    if isinstance(old, list):
        return len(old) == len(new) and all(map(within, old, new))
    assert new == pytest.approx(old, abs=1e-12)
    return True


def test_a_result_has_all_that_it_had(cli):
    rules = ["--clips", CLIPS, "--incidence", "tut", "--preset", "psds2"]
    old = stored("result.json")
    for entry in (*old["results"], *old["ranking"]):
        entry["system"] = "examples/scores"  # a documented change of release 0.3.0
    assert within(old, cli("--ref", REF, "--scores", SCORES, *rules, "--format", "json").json)


def test_a_graded_incidence_of_version_2_opens_and_is_written_as_it_was():
    incidence = sam.Incidence.load(STORED / "0.2.0/incidence.json")
    assert incidence.cells == {"home": {"dishes": 1, "fan": 0.25}, "park": {"bird": 0.5}}
    assert "car" in incidence.classes
    assert incidence.to_json() == (STORED / "0.2.0/incidence.json").read_text()


def test_postprocessing_of_version_2_gives_the_value_that_it_was_tuned_to():
    content, path = stored("0.2.0/postprocess.json"), STORED / "0.2.0/postprocess.json"
    result = sam.evaluate(REF, SCORES, criterion="event", postprocess=path)
    assert result.value == pytest.approx(12 / 17)
    assert result.thresholds == content["thresholds"]
    assert result.postprocess.median_filter == content["median_filters"]
    assert result.signature.endswith(content["signature"].partition(" | ")[2] + " tuned_on:ref")
    assert "another criterion" in sam.evaluate(REF, SCORES, postprocess=path).notices[-1]


def test_thresholds_of_version_2_bring_their_median_filter():
    result = sam.evaluate(REF, SCORES, threshold=STORED / "0.2.0/thresholds.json")
    assert result.thresholds == stored("0.2.0/thresholds.json")["thresholds"]
    assert " median_filter:3 " in result.signature


def test_a_rules_file_of_version_1_gives_the_results_that_it_gave(tmp_path):
    folder = shutil.copytree(EXAMPLES, tmp_path / "examples")
    rules = shutil.copy(STORED / "0.2.0/rules.toml", folder / "stored.toml")
    board = sam.compare(rules=rules, systems=[folder / "est.csv"])
    assert within(stored("0.2.0/result.json"), board.to_dict())
