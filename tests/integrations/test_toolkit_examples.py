import runpy
from pathlib import Path

import pytest

import sceneaware_metrics as sam

EXAMPLES = Path(__file__).parents[2] / "examples"


def printed(script, monkeypatch, capsys, *arguments):
    monkeypatch.setattr("sys.argv", [script, *map(str, arguments)])
    runpy.run_path(EXAMPLES / script, run_name="__main__")
    lines = capsys.readouterr().out.splitlines()
    return {name: float(value) for name, value in map(str.split, lines)}


def test_the_desed_evaluation_runs_on_the_example_files(monkeypatch, capsys):
    values = printed("desed_evaluation.py", monkeypatch, capsys)
    assert list(values) == ["event_f", "segment_f", "psds1", "psds2"]
    segments = sam.evaluate(EXAMPLES / "ref.csv", EXAMPLES / "scores", clips=EXAMPLES / "clips.csv")
    assert values["segment_f"] == round(segments.macro["f_score"], 4)


def test_the_desed_evaluation_gives_the_peers_values(shared):
    peer = pytest.importorskip("sed_scores_eval")
    folder = shared / "dcase2023"
    truth = peer.io.read_ground_truth_events(folder / "ground_truth.tsv")
    durations = peer.io.read_audio_durations(folder / "audio_durations.tsv")
    scores = {path.stem: peer.io.read_sed_scores(path) for path in (folder / "scores").iterdir()}
    collars = {"onset_collar": 0.2, "offset_collar": 0.2, "offset_collar_rate": 0.2}
    segment_f, *_ = peer.segment_based.fscore(scores, truth, durations, 0.5, segment_length=1.0)
    expected = {
        "event_f": peer.collar_based.fscore(scores, truth, 0.5, **collars)[0]["macro_average"],
        "segment_f": segment_f["macro_average"],
        "psds1": 0.2697432829693092,
        "psds2": 0.5810546313412599,
    }
    evaluate_recipe = runpy.run_path(EXAMPLES / "desed_evaluation.py")["evaluate_recipe"]
    assert evaluate_recipe(scores, truth, durations) == pytest.approx(expected, abs=1e-9)


def test_the_lightning_loop_logs_hm_and_psds(monkeypatch, capsys):
    pytest.importorskip("torchmetrics")
    values = printed("lightning_validation.py", monkeypatch, capsys)
    assert 0 < values["dcase2020-task4/micro.hm"] < values["dcase2020-task4/micro.f_score"] < 1
    assert 0 < values["psds1/scene_psds"] <= values["psds1/psds"] < 1
