"""A result broken down by clip, and by any column of the table of clips."""

import io

import pandas as pd
import pytest

import sceneaware_metrics as sam

FILES = {
    "ref.csv": "a.wav,0,4,owl\nb.wav,0,2,owl\nc.wav,0,1,wren\n",
    "est.csv": "a.wav,0,3,owl\nb.wav,0,4,owl\n",
    "clips.csv": "filename,duration,Site,snr\na,10,=north,10\nb,10,south,5\nc,10,south,\n",
}
ARGUMENTS = ["--ref", "ref.csv", "--est", "est.csv", "--clips", "clips.csv"]


@pytest.fixture(autouse=True)
def files(write, cli, monkeypatch):
    monkeypatch.chdir(write(FILES))


def test_counts_and_rates_by_column_and_by_clip():
    result = sam.evaluate("ref.csv", "est.csv", clips="clips.csv")
    columns = ["tp", "fp", "fn", "precision", "fp_per_hour"]
    assert result.by("site")[columns].T.to_dict("list") == {
        "=north": [3, 0, 1, 1, 0],
        "south": [2, 2, 1, 0.5, 360],
    }
    assert result.by("snr")["fn"].to_dict() == {"5": 0, "10": 1, "(none)": 1}
    assert [*result.by("snr").index] == ["5", "10", "(none)"]
    assert result.by_clip["tp"].to_dict() == {"a.wav": 3, "b.wav": 2, "c.wav": 0}


def test_every_format_has_the_breakdown(cli):
    arguments = [*ARGUMENTS, "--by", "Site", "--by", "snr"]
    by = cli(*arguments, "--format", "json").result["by"]
    assert (by["Site"]["south"]["recall"], by["snr"]["10"]["tp"]) == (2 / 3, 3)
    table = pd.read_csv(io.StringIO(cli(*arguments, "--format", "csv").out))
    rows = table[table["scope"] == "by Site"]
    assert dict(zip(rows["by_value"], rows["tp"], strict=True)) == {"'=north": 3, "south": 2}
    for format in ("text", "markdown", "latex"):
        assert "south" in cli(*arguments, "--format", format).out


def test_a_ranking_has_a_table_of_systems_by_value(cli):
    out = cli(*ARGUMENTS, "--est", "ref.csv", "--by", "Site", "--format", "markdown").out
    assert "| south | est.csv | 2 | 2 | 1 | 50.00 | 66.67 | 57.14 |" in out


def test_an_unknown_column_is_refused_before_scoring(cli):
    run = cli(*ARGUMENTS, "--by", "hour")
    assert run.status == 2
    assert "'Site', 'snr'" in run.err


def test_the_summary_collapses_classes_without_counts():
    unused = [f"species {number}" for number in range(50)]
    result = sam.evaluate("ref.csv", "est.csv", classes=["owl", "wren", *unused])
    assert "50 classes" in str(result)
    assert len(str(result).splitlines()) < 45
    assert len(result.by_class) == 52


def test_a_rankings_csv_has_columns_for_each_value(cli):
    out = cli(*ARGUMENTS, "--est", "ref.csv", "--by", "Site", "--format", "csv").out
    table = pd.read_csv(io.StringIO(out), index_col="system")
    assert table["Site=south_precision"].to_dict() == {"ref.csv": 1, "est.csv": 0.5}


def test_the_intervals_by_a_column_are_those_of_scenes():
    ref = [(f"clip {n}", 0, 2 + n % 3, "owl") for n in range(12)]
    est = [(f"clip {n}", 1, 3 + n % 2, "owl") for n in range(12)]
    clips = {f"clip {n}": {"scene_label": "ab"[n // 6], "site": "ab"[n // 6]} for n in range(12)}
    result = sam.evaluate(ref, est, clips=clips, bootstrap=20, by="site").to_dict()
    assert result["by_intervals"]["site"] == result["scene_intervals"]
    low, high = result["by_intervals"]["site"]["a"]["recall"]
    assert low < result["by"]["site"]["a"]["recall"] < high
