"""What an organiser publishes, the table for Raven, and JSON that is too large to hold."""

import io
import json
import re
import tracemalloc
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import soundfile

import sceneaware_metrics as sam

RANKING = ["--ref", "ref.csv", "--incidence", "tut", "--submissions"]
RAVEN_COLUMNS = [
    "Selection", "View", "Channel", "Begin Time (s)", "End Time (s)", "Low Freq (Hz)",
    "High Freq (Hz)", "Begin Path", "File Offset (s)",
]  # fmt: skip


@pytest.fixture
def submissions(cli):
    Path("submissions/broken.csv").write_text("filename,onset,offset,label\ndesk_1.wav,2,1,fan\n")
    return Path("submissions").resolve()


def list_rows(page):
    rows = re.findall(r"<tr>(.*?)</tr>", page)
    return [re.findall(r"<t[dh] [^>]*>(?:<b>)?([^<]*)", row) for row in rows]


@pytest.mark.parametrize("name", ["r.html", "r.md", "r.tex", "r.csv"])
def test_only_the_messages_say_why_a_system_failed(cli, submissions, name):
    run = cli(*RANKING, submissions, "-o", name)
    assert run.status == 1
    assert f"{submissions / 'broken.csv'}, line 2" in run.err
    published = Path(name).read_text("utf-8")
    assert ("broken.csv" in published) == (name != "r.csv")
    assert "submissions" not in published
    assert "line 2" not in published


def test_the_organiser_still_reads_the_reason_in_text_json_and_notebooks(submissions):
    board = sam.compare("ref.csv", submissions)
    for shown in board.render("text"), board.render("json"), board._repr_html_():
        assert "swapped?" in shown


@pytest.mark.parametrize("systems", [["submissions"], ["submissions", "--against", "baseline.csv"]])
def test_the_page_has_the_ranking_and_nothing_about_the_reference(cli, systems):
    page = cli(*RANKING, *systems, "--diagnose", "--format", "html").out
    assert [row[:3] for row in list_rows(page)] == [
        ["#", "System", "Micro HM %"],
        ["1", "scene_aware.csv", "84.28"],
        ["2", "baseline.csv", "80.72"],
        ["3", "cautious.csv", "80.00"],
    ]
    reference = pd.read_csv("ref.csv")
    for name in "ref:", *reference["filename"], *reference["event_label"].dropna():
        assert not re.search(rf"\b{name}\b", page)


def test_the_page_of_one_system_has_no_classes_and_keeps_its_name_as_text():
    page = sam.compare([(0, 1, "dog")], {"<script>": [(0, 1, "dog")]}).render("html")
    assert list_rows(page)[1][:3] == ["1", "&lt;script&gt;", "100.00"]
    assert "dog" not in page


def test_parts_are_ranked_by_their_total():
    ref, presets = [(0, 2, "dog")], ["dcase2017-task3", "dcase2018-task4"]
    systems = {"worse": [(0, 1, "dog")], "tied": ref, "good": ref, "partial": ref}
    results = sam.compare(ref, systems, preset=presets, rank_by="micro.f_score").results[:-1]
    board = sam.Leaderboard(results, weights=dict.fromkeys(presets, 0.5))
    ranks = [" ".join(row[:2]) for row in list_rows(board.render("html"))]
    assert ranks == ["# System", "1 good", "1 tied", "3 worse", "- partial"]
    assert list_rows(sam.Leaderboard(results).render("html"))[0][0] == "System"


def test_a_selection_table_is_read_back_as_the_errors(cli):
    arguments = "--ref", "ref.csv", "--scores", "scores", "--incidence", "tut", "--errors"
    cli(*arguments, "e.csv")
    assert cli(*arguments, "e.selections.txt").status == 0
    errors, table = pd.read_csv("e.csv"), pd.read_csv("e.selections.txt", sep="\t")
    assert [*table][:9] == RAVEN_COLUMNS
    assert table["Selection"].tolist() == [*range(1, len(errors) + 1)]
    assert table["Score"].tolist() == errors["score"].tolist()
    expected = [*errors[["clip", "onset", "offset", "class"]].itertuples(index=False, name=None)]
    result = sam.evaluate(expected, "e.selections.txt", criterion="event", collar=0, offset_ratio=0)
    assert (result.micro["tp"], result.micro["f_score"]) == (len(errors), 1)


def test_a_notice_says_how_to_get_the_scores_of_a_large_folder(cli, monkeypatch):
    monkeypatch.setattr("sceneaware_metrics.streaming.reducer.VALUES_PER_PART", 1)
    arguments = "--ref", "ref.csv", "--scores", "scores", "--errors", "e.csv"
    assert "--errors has no scores for" in cli(*arguments).err
    assert "has no scores" not in cli(*arguments, "--curves", "c.csv").err
    assert pd.read_csv("e.csv")["score"].notna().all()


def test_a_selection_table_has_scores_of_six_digits(cli):
    Path("r.csv").write_text("filename,onset,offset,label\na.wav,0,1,dog\n")
    Path("e.csv").write_text("filename,onset,offset,label,confidence\na.wav,2,3,dog,0.122480451421")
    cli("--ref", "r.csv", "--est", "e.csv", "--errors", "e.selections.txt")
    assert pd.read_csv("e.selections.txt", sep="\t", dtype=str)["Score"][0] == "0.12248"


def test_a_selection_table_leads_raven_to_the_audio(cli):
    Path("audio/site").mkdir(parents=True)
    soundfile.write("audio/site/a.flac", np.zeros(800), 8000)
    Path("r.csv").write_text('filename,onset,offset,label\na.wav,0,1,"=x\t""y"""\nb.wav,0,1,dog\n')
    Path("e.csv").write_text("filename,onset,offset,label\na.wav,0,1,dog\n")
    options = "--criterion", "clip", "--errors", "e.selections.txt", "--audio-root", "audio"
    run = cli("--ref", "r.csv", "--est", "e.csv", *options)
    assert "No audio for 1 clip: 'b.wav'" in run.err
    rows = [line.split("\t") for line in Path("e.selections.txt").read_text().splitlines()]
    path = str(Path("audio/site/a.flac").resolve())
    assert [row[7:10] for row in rows[1:]] == [
        [path, "0.0", "dog"],
        [path, "0.0", '\'=x "y"'],
        ["b.wav", "0.0", "dog"],
    ]


def test_an_audio_root_must_exist_and_have_an_effect(cli):
    run = cli(*RANKING, "submissions", "--audio-root", "scores")
    assert (run.status, "has no effect" in run.err) == (2, True)
    run = cli(*RANKING, "submissions", "--audio-root", "nowhere", "--report", "r.html")
    assert (run.status, "is not a folder" in run.err) == (1, True)


def test_json_holds_the_cells_of_only_one_scene_at_a_time():
    ref = [(f"{n}.wav", f"site {n}", 0, 1, f"species {n}") for n in range(150)]
    board = sam.compare(ref, [[("0.wav", 0, 1, "added"), ("1.wav", 0, 1, "species 1")]])
    text = io.StringIO()
    text.writelines(board.stream_json())
    content = json.loads(text.getvalue())
    assert content == board.to_dict()
    cell = content["results"][0]["by_scene_class"]["site 0"]["added"]
    assert cell == {"tp": 0, "fp": 1, "fn": 0, "present": None}

    tracemalloc.start()
    size = sum(map(len, board.stream_json()))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < size
