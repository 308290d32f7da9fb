"""Runs that earlier releases wrote in tests/stored/training, on two synthetic clips.

`RELEASES` has the options of each one's `train-sed run` command.
"""

import json
import shutil
from pathlib import Path
from typing import NamedTuple

import pytest

pytest.importorskip("torch", reason="needs the train extra")
pytest.importorskip("librosa", reason="needs the train extra")

import numpy as np
import pandas as pd
import torch
from click.testing import CliRunner

import sceneaware_metrics as sam
from sceneaware_metrics.cli.train import main
from sceneaware_metrics.training.fitting import tabulate_history
from sceneaware_metrics.training.model import Model

STORED = Path(__file__).parents[1] / "stored/training"
COMMAND = "run --train clips.tsv --eval clips.tsv --channels 2"


class Release(NamedTuple):
    format_version: int
    run: Path
    options: str
    epochs: int
    overview: str


RELEASES = {
    "0.1.0": Release(
        1,
        Path("runs/mtl-dwa/seed0"),
        "--out runs --method mtl-dwa --learning-rate 0.01",
        40,
        "| mtl-dwa | 1 | 100.00 | 100.00 | 66.67 | 54.53 | 66.67 |",
    ),
    "0.2.0": Release(
        2,
        Path("runs-0.2.0/mtl-mfl1/seed0"),
        "--out runs-0.2.0 --method mtl-mfl1 --learning-rate 0.03 --val clips.tsv",
        28,
        "| mtl-mfl1 | 1 | 100.00 | 100.00 | 100.00 | 100.00 | 100.00 |",
    ),
}


@pytest.fixture(params=RELEASES)
def release(request):
    return RELEASES[request.param]


def table(path):
    return pd.read_csv(path, sep="\t")


def train_sed(command):
    result = CliRunner().invoke(main, f"{command} --device cpu", catch_exceptions=False)
    assert result.exit_code == 0
    return result.output


@pytest.fixture
def copy(tmp_path, monkeypatch):
    monkeypatch.setattr("matplotlib.figure.Figure.savefig", lambda _, path: path.touch())
    monkeypatch.chdir(shutil.copytree(STORED, tmp_path / "copy"))


def test_the_checkpoint_opens_whole(release):
    stored = torch.load(STORED / release.run / "checkpoint.pt", weights_only=True)
    model = Model.load(STORED / release.run / "checkpoint.pt")
    assert stored["format_version"] == release.format_version
    exactly = {"rtol": 0, "atol": 0}
    torch.testing.assert_close(model.network.state_dict(), stored["network"], **exactly)
    moments = model.optimizer.state_dict()["state"]
    torch.testing.assert_close(moments, stored["optimizer"]["state"], **exactly)
    expected = table(STORED / release.run / "history.tsv")
    pd.testing.assert_frame_equal(tabulate_history(model), expected, check_dtype=False)


def test_validation_scores_and_post_processing_open_whole():
    folder = STORED / RELEASES["0.2.0"].run
    model, scores = Model.load(folder / "checkpoint.pt"), table(folder / "validation_scores.tsv")
    np.testing.assert_allclose(model.validations, scores[["scene_f", "event_f"]])
    assert [model.best_epoch] == scores.loc[scores["kept"], "epoch"].tolist() == [26]

    stored = json.loads((folder / "postprocess.json").read_text())
    postprocess = sam.Postprocess.load(folder / "postprocess.json")
    assert stored["format_version"] == 2
    assert postprocess.threshold == stored["thresholds"]
    assert postprocess.median_filter == stored["median_filters"]
    detections = postprocess.detections(sam.read_scores(folder / "scores"))
    columns = ["onset", "offset", "event_label"]
    assert detections[columns].to_dict() == table(folder / "predictions.tsv")[columns].to_dict()


def test_it_predicts_what_it_did(copy, release):
    train_sed(f"predict {release.run.as_posix()}/checkpoint.pt home.wav park.wav --out new")
    for name in ("scores/home.tsv", "scores/park.tsv", "predictions.tsv", "scenes.tsv"):
        expected = table(release.run / name)
        pd.testing.assert_frame_equal(table(f"new/{name}"), expected, rtol=0, atol=1e-5)


def test_the_run_counts_as_finished_and_can_be_extended(copy, release):
    command, history = f"{COMMAND} {release.options} --epochs", release.run / "history.tsv"
    said = train_sed(f"{command} {release.epochs}")
    assert "0 of 1 run(s) to train" in said
    assert release.overview in said
    assert train_sed(f"{command} {release.epochs + 1}").count(", epoch ") == 1
    assert history.read_text().splitlines()[:13] == (STORED / history).read_text().splitlines()[:13]
    assert table(history)["epoch"].max() == release.epochs + 1
