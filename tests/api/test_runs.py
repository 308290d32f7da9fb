"""Several runs as one system, and the run folders of train-sed."""

import json
import shutil
import statistics
from pathlib import Path

import pytest

import sceneaware_metrics as sam

ROOT = Path(__file__).parents[2]
STORED_RUN = ROOT / "tests/stored/training/runs/mtl-dwa/seed0"
REF = [("a", 0, 4, "dog"), ("b", 0, 4, "dog")]
HEADER = "filename,onset,offset,event_label\n"


def until(end):
    return [("a", 0, end, "dog"), ("b", 0, end, "dog")]


def test_a_system_ranks_by_the_mean_of_its_runs():
    board = sam.compare(REF, {"seeds": sam.Runs([*map(until, (1, 2, 4))]), "one": until(3)})
    values = [2 * end / (end + 4) for end in (1, 2, 4)]
    one, seeds = board.ranking.to_dict("records")
    assert (one["runs"], one["value"]) == (1, pytest.approx(6 / 7))
    assert (seeds["runs"], seeds["rank"]) == (3, 2)
    assert [seeds["value"], seeds["f_score"]] == pytest.approx([statistics.mean(values)] * 2)
    assert seeds["std"] == pytest.approx(statistics.stdev(values))


@pytest.mark.parametrize(
    ("own", "shared"),
    [
        ({"median_filter": 3}, {"median_filter": 1}),
        ({"gate": {"a": "home"}}, {"gate": {"a": "park"}}),
    ],
)
def test_a_setting_for_all_that_each_system_overrides_is_refused(own, shared):
    ref, scores = [("a", "home", 0, 1, "dog")], sam.Scores([[[0.9]]], ["a"], ["dog"], hop=1)
    systems = {"own": sam.System(scores, **own)}
    settings = {"incidence": {"home": ["dog"], "park": []}, **shared}
    with pytest.raises(sam.SettingError, match=r"no effect: .*its own"):
        sam.compare(ref, systems, **settings)
    assert not sam.compare(ref, systems | {"plain": scores}, **settings).failures


def test_a_notice_names_the_run_that_it_is_about(cli, write):
    whole = f"{HEADER}a,0,4,dog\n"
    folder = write({"ref.csv": whole, "seed1.csv": whole, "seed2.csv": HEADER})
    found = cli("--ref", folder / "ref.csv", "--system", f"mine={folder}/seed*.csv")
    assert found.err == "Notice: mine/seed2.csv: The estimate has no detections.\n"


def test_each_match_of_a_pattern_is_a_run(cli, write):
    files = {f"seed{end}/est.csv": f"{HEADER}a,0,{end},dog\n" for end in (1, 2)}
    folder = write({"ref.csv": f"{HEADER}a,0,4,dog\n", **files})
    found = cli(
        "--ref", folder / "ref.csv", "--system", f"mine={folder}/seed*/est.csv", "--format", "json"
    ).json
    assert [own["run"] for own in found["results"]] == ["seed1/est.csv", "seed2/est.csv"]
    assert found["ranking"][0]["value"] == pytest.approx((2 / 5 + 4 / 6) / 2)


def test_a_pattern_that_matches_nothing_is_refused(cli):
    run = cli("--ref", ROOT / "examples/ref.csv", "--system", "mine=seed*.csv")
    assert (run.status, run.out) == (2, "")
    assert "'seed*.csv' matches no file or folder" in run.err
    with pytest.raises(sam.SettingError, match="matches no file"):
        sam.compare(REF, {"mine": sam.Runs("seed*.csv")})


def test_runs_on_different_clips_are_refused():
    ref = [(clip, 0, 1, "dog") for clip in "abcd"]
    board = sam.compare(ref, {"folds": sam.Runs([ref[:2], ref[2:]]), "whole": ref})
    assert board.ranking["system"].tolist() == ["whole"]
    assert "cover different clips" in board.failures[0].message


def test_weak_runs_that_detect_in_a_few_other_clips_are_no_folds():
    ref = [(str(clip), 0, 1, "dog") for clip in range(40)]
    board = sam.compare(ref, {"weak": sam.Runs([ref[:3], ref[3:6]])})
    assert (board.failures, board.ranking["runs"].tolist()) == ([], [2])


def test_one_failed_run_fails_its_system():
    board = sam.compare(REF, {"seeds": sam.Runs([until(4), [("a", 2, 1, "dog")]]), "one": until(1)})
    assert [result.system for result in board.results] == ["one"]
    assert [failure.system for failure in board.failures] == ["seeds"]


@pytest.fixture
def method(tmp_path):
    """The folder of a method with two seeds."""
    for seed in ("seed0", "seed1"):
        shutil.copytree(STORED_RUN, tmp_path / "method" / seed)
    return tmp_path / "method"


TRUE = [("home.wav", 0, 0.3, "hum"), ("park.wav", 0.1, 0.4, "whistle")]
FRAMES = {"criterion": sam.Segment(0.02)}


def test_a_run_folder_scores_like_its_predictions():
    found, expected = (
        sam.evaluate(TRUE, path, **FRAMES) for path in (STORED_RUN, STORED_RUN / "predictions.tsv")
    )
    assert found.micro["tp"] == expected.micro["tp"] > 0
    assert found.value == expected.value


def test_a_run_folder_brings_its_own_postprocessing(method):
    settings = json.loads((method / "seed0/settings.json").read_text())
    settings["recipe"]["threshold"] = 0.25
    (method / "seed0/settings.json").write_text(json.dumps(settings))
    sam.Postprocess(0.75, 3).save(method / "seed1/postprocess.json")
    for runs in (method, f"{method}/seed*"):
        results = sam.compare(TRUE, {"mine": sam.Runs(runs)}, **FRAMES).results
        assert {own.run: own.evaluation.signature.system for own in results} == {
            "seed0": {"threshold": "0.25"},
            "seed1": {"threshold": "0.75", "median_filter": "3"},
        }
    assert sam.evaluate(TRUE, sam.System(method / "seed1", threshold=0.1)).thresholds["hum"] == 0.1
    with pytest.raises(sam.SettingError, match=r"threshold= has no effect.*of its own"):
        sam.evaluate(TRUE, method / "seed1", threshold=0.1)


def test_a_folder_of_runs_and_an_unfinished_run_are_no_system(method):
    with pytest.raises(sam.SettingError, match=r"holds 2 runs of train-sed.*Runs\("):
        sam.evaluate(TRUE, method)
    (method / "seed0/history.tsv").unlink()
    with pytest.raises(sam.InputError, match="seed0 is unfinished"):
        sam.evaluate(TRUE, method / "seed0")
