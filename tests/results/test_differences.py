"""Where two systems differ, and the intervals of each class, in every output format."""

import csv
import io
import json

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner
from scenarios import spans
from scipy import stats

import sceneaware_metrics as sam
from sceneaware_metrics.cli.score import score

CLIPS = 30
COLUMNS = ["preset", "system", "against", "class", "difference", "low", "high", "p_value"]
NOISE = np.random.default_rng(0)
# How many of each clip's 10 seconds are found. "new" is better at cats and worse at dogs.
FOUND = {
    name: {label: NOISE.binomial(9, chance, CLIPS) + 1 for label, chance in chances.items()}
    for name, chances in {
        "old": {"cat": 0.4, "dog": 0.8, "owl": 0.6},
        "new": {"cat": 0.8, "dog": 0.4, "owl": 0.6},
    }.items()
}


def build_events(ends):
    return pd.concat(spans(np.zeros(CLIPS), end).assign(event_label=c) for c, end in ends.items())


REF = build_events(dict.fromkeys(FOUND["old"], 10))
SYSTEMS = {name: build_events(ends) for name, ends in FOUND.items()}


@pytest.fixture(scope="module")
def board():
    return sam.compare(REF, SYSTEMS, rank_by="macro.recall", bootstrap=2000)


def test_classes_can_differ_where_the_overall_value_does_not(board):
    table = board.differences("old")
    assert table.columns.tolist() == COLUMNS
    assert table["class"].tolist() == [None, "cat", "dog", "owl"]
    gaps = [(FOUND["new"][label] - FOUND["old"][label]) / 10 for label in FOUND["old"]]
    for row, gap in zip(table.itertuples(), [np.mean(gaps, axis=0), *gaps], strict=True):
        expected = gap.mean(), *stats.ttest_1samp(gap, 0).confidence_interval()
        assert (row.difference, row.low, row.high) == pytest.approx(expected)
    assert (table["p_value"] <= 0.05).tolist() == [False, True, True, False]
    assert table["p_value"][0] == board.ranking["p_value"][1]
    single = stats.ttest_1samp(gaps[2], 0).pvalue
    assert table["p_value"][3] == pytest.approx(1 - (1 - single) ** 3, abs=0.05)


def test_the_other_direction_has_the_opposite_sign(board):
    forth, back = board.differences("old"), board.differences("new")
    np.testing.assert_allclose(forth[["difference", "low"]], -back[["difference", "high"]])
    assert forth["p_value"].equals(back["p_value"])


@pytest.mark.parametrize(
    ("method", "missing"), [({}, COLUMNS[5:]), ({"jackknife": True}, COLUMNS[7:])], ids=str
)
def test_intervals_and_p_values_need_their_method(board, method, missing):
    table = sam.compare(REF, SYSTEMS, rank_by="macro.recall", **method).differences("old")
    assert table[missing].isna().all(axis=None)
    known = [name for name in COLUMNS[4:] if name not in missing]
    np.testing.assert_allclose(table[known], board.differences("old")[known])


def test_a_class_in_one_clip_shows_no_significant_difference():
    ref = pd.concat([REF, REF[:1].assign(event_label="yak")])
    systems = {"with": ref, "without": REF}
    row = sam.compare(ref, systems, bootstrap=200).differences("without").iloc[-1]
    assert (row["class"], row["difference"], row["p_value"]) == ("yak", 1, 1)
    assert np.isnan(row["low"])


def test_the_same_difference_in_every_clip_is_still_uncertain():
    row = sam.compare(REF, {"all": REF, "none": []}, bootstrap=10).differences("none").iloc[0]
    unseen = 1 - 0.025 ** (1 / CLIPS)
    assert (row["low"], row["high"]) == pytest.approx((1 - 2 * unseen, 1))


def test_a_total_needs_the_right_weights_and_equally_many_runs():
    presets = ["dcase2017-task3", "dcase2018-task4"]
    results = sam.compare(REF, {"a": sam.Runs([REF, REF])}, preset=presets).results
    with pytest.raises(sam.SettingError, match="must name the presets"):
        sam.Leaderboard(results, weights={presets[0]: 1, "typo": 1})
    with pytest.raises(sam.InputError, match="same number of runs"):
        sam.Leaderboard(results[:-1], weights=dict.fromkeys(presets, 1))


def test_runs_are_averaged_and_widen_the_interval(board):
    systems = {"old": SYSTEMS["old"], "both": sam.Runs([*SYSTEMS.values()])}
    cat = (
        sam.compare(REF, systems, rank_by="macro.recall", bootstrap=200).differences("old").iloc[1]
    )
    assert cat["difference"] == pytest.approx(board.differences("old")["difference"][1] / 2)
    assert cat["low"] < 0 < cat["high"]
    assert cat["p_value"] > 0.3


def test_the_total_of_a_challenge_has_no_classes():
    presets = ["dcase2017-task3", "dcase2018-task4"]
    results = sam.compare(REF, SYSTEMS, preset=presets, bootstrap=50).results
    table = sam.Leaderboard(results, weights=dict.fromkeys(presets, 0.5)).differences("old")
    assert table["preset"].tolist() == [presets[0]] * 4 + [presets[1]] * 4 + ["combined"]
    assert table["difference"][8] == pytest.approx(table["difference"][[0, 4]].mean())


def test_every_format_has_the_differences(board):
    table = board.differences("old")
    records = json.loads(board.render("json", against="old"))["differences"]
    assert records == table.to_dict("records")
    assert board.to_dict()["differences"] is None
    for format in "csv", "long-csv":
        rows = [*csv.DictReader(io.StringIO(board.render(format, against="old")))]
        assert [float(row["high"]) for row in rows] == table["high"].tolist()
    for format in "text", "markdown", "latex":
        text = board.render(format, against="old")
        assert "new minus old" in text
        assert f"+{100 * table['difference'][1]:.2f}" in text
        assert f"{100 * table['low'][2]:.2f} to {100 * table['high'][2]:.2f}" in text


def test_an_unknown_name_is_refused(board):
    with pytest.raises(sam.SettingError, match="ranked systems: 'old', 'new'"):
        board.differences("older")


def test_the_command_takes_against(board, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name, events in (SYSTEMS | {"ref": REF}).items():
        events.to_csv(f"{name}.csv", index=False)
    (tmp_path / "broken.csv").write_text("filename,onset,offset,event_label\n0000,x,1,cat\n")

    def run(*more):
        words = "--ref ref.csv --est old.csv --est new.csv --rank-by macro.recall --format json"
        return CliRunner().invoke(score, [*words.split(), *more])

    rows = json.loads(run("--against", "old.csv", "--bootstrap", "2000").stdout)["differences"]
    assert [row["low"] for row in rows] == board.differences("old")["low"].tolist()
    assert "There are: 'old.csv', 'new.csv'" in str(run("--against", "old").exception)
    output = run("--est", "broken.csv", "--against", "broken.csv").output
    assert "broken.csv could not be scored" in output
    assert '"ranking"' in output


def test_each_class_has_its_intervals_in_the_table_the_json_and_the_csv():
    ref = REF.assign(scene_label="farm")
    result = sam.evaluate(ref, SYSTEMS["old"], bootstrap=10)
    interval = pytest.approx(result.intervals["class.dog.f_score"])
    assert result.class_intervals["f_score"].loc["dog"].tolist() == interval
    assert "class.dog.f_score" in result.intervals
    assert result.intervals.get("class.yak.f_score") is None
    content = result.to_dict()
    assert content["class_intervals"]["dog"]["f_score"] == interval
    assert "hm" not in content["class_intervals"]["dog"]
    assert content["scene_intervals"]["farm"]["iou"] == pytest.approx(result.intervals["micro.iou"])
    table = pd.read_csv(io.StringIO(sam.Leaderboard([result]).render("csv")), index_col="scope")
    assert (
        table[table["class"] == "dog"]["f_score"][["class_low", "class_high"]].tolist() == interval
    )
    assert sam.evaluate(ref, SYSTEMS["old"]).to_dict()["class_intervals"] == {}
