"""Leaderboards and the output formats."""

import csv
import io
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import sceneaware_metrics as sam

REF = ["--ref", "ref.csv", "--incidence", "tut"]
HOSTILE = "=1+$x$_*[b]<i>|&%\\\x1b[31m"


def rows(text):
    return list(csv.DictReader(io.StringIO(text)))


def test_systems_keep_their_order_and_get_distinct_names(cli):
    shutil.copy("est.csv", "submissions/est.csv")
    systems = [
        "--est",
        "submissions/est.csv",
        "--scores",
        "scores",
        "--est",
        "est.csv",
        "--est",
        "est.csv",
    ]
    content = cli(*REF, *systems, "--format", "json").json
    here = Path.cwd().name
    names = ["submissions/est.csv", f"{here}/scores", f"{here}/est.csv", f"{here}/est.csv (4)"]
    assert [result["system"] for result in content["results"]] == names
    assert [row["rank"] for row in content["ranking"]] == [1, 2, 2, 2]


def test_a_malformed_submission_is_named_and_the_rest_are_ranked(cli):
    Path("submissions/broken.csv").write_text("filename,onset,offset,label\ndesk_1.wav,2,1,fan\n")
    shutil.copytree("scores", "submissions/soft")
    run = cli(*REF, "--submissions", "submissions", "--format", "csv")
    assert run.status == 1
    assert "broken.csv is not ranked: submissions/broken.csv, line 2" in run.err
    ranked = [(row["system"], row["rank"], row["f_rank"]) for row in rows(run.out)]
    assert ranked == [
        ("scene_aware.csv", "1", "3"),
        ("soft", "2", "1"),
        ("baseline.csv", "3", "2"),
        ("cautious.csv", "4", "4"),
    ]


def test_the_reference_among_the_submissions_is_no_system(cli):
    arguments = ["--submissions", "submissions", "--format", "csv"]
    expected = cli("--ref", "ref.csv", *arguments).out
    inside = shutil.copy("ref.csv", Path("submissions").resolve())
    assert cli("--ref", inside, *arguments).out == expected
    assert len(sam.compare(inside, "submissions").results) == 3


def test_a_ranking_says_when_its_p_values_cannot_be_small(cli):
    arguments = [*REF, "--submissions", "submissions", "--bootstrap"]
    assert "no p is below 0.100" in cli(*arguments, "9").out
    assert "no p is below" not in cli(*arguments, "1000").out


def test_a_submission_may_be_a_folder_of_operating_points(cli):
    shutil.copytree("submissions", "entries/points")
    psds = [*REF, "--clips", "clips.csv", "--preset", "psds1", "--format", "json"]
    found = cli(*psds, "--submissions", "entries").result
    assert found["notices"] == ["The tables in entries/points are read as 3 operating points."]
    assert found | {"notices": []} == cli(*psds, "--operating-points", "entries/points").result
    assert found["psds"] > 0
    assert found["micro"]["tp"] is None


def test_the_real_operating_points_rank_as_fifty_systems(cli, shared):
    folder, ref = shared / "desed/operating_points", shared / "desed/validation.tsv"
    run = cli(
        "--ref", ref, "--submissions", folder, "--preset", "dcase2018-task4", "--format", "json"
    )
    ranking = run.json["ranking"]
    values = [row["value"] for row in ranking]
    assert (len(values), values) == (50, sorted(values, reverse=True))
    best = sam.evaluate(ref, folder / ranking[0]["system"], criterion=sam.Event())
    assert values[0] == best.macro["f_score"]


def test_csv_has_the_unrounded_values_of_json(cli):
    arguments = [*REF, "--est", "est.csv", "--bootstrap", "20", "--format"]
    table, result = rows(cli(*arguments, "csv").out), cli(*arguments, "json").result
    found = {(row["scope"], row["scene"], row["class"]): row for row in table}
    assert float(found["macro", "", ""]["hm"]) == result["macro"]["hm"]
    assert float(found["micro_low", "", ""]["hm"]) == result["intervals"]["micro.hm"][0]
    assert found["class", "", "fan"]["fp2"] == found["scene_class", "home", "fan"]["fp"] == "7"


def test_the_list_of_errors_adds_up(cli):
    micro = cli(*REF, "--est", "est.csv", "--errors", "e.csv", "--format", "json").result["micro"]
    errors = rows(Path("e.csv").read_text())
    assert [*errors[0].values()] == ["severe", "kitchen_2.wav", "home", "fan", "2.0", "9.0", "7"]
    for kind, count in {"severe": "fp2", "mild": "fp1", "miss": "fn"}.items():
        assert sum(int(row["count"]) for row in errors if row["error"] == kind) == micro[count]


@pytest.mark.parametrize(
    ("format", "written"),
    [
        ("text", "=1+$x$_*[b]<i>|&%\\\\x1b[31m"),
        ("csv", "'" + HOSTILE),
        ("markdown", r"=1+\$x\$\_\*\[b\]\<i\>\|\&%\\\\x1b\[31m"),
        ("latex", r"=1+\$x\$\_{*}{[}b{]}\textless{}i\textgreater{}\textbar{}\&\%\textbackslash{}"),
    ],
)
def test_names_stay_text(format, written):
    events = [("a", 0, 1, HOSTILE)]
    assert written in sam.compare(events, {"one": events}).render(format)
    assert written in sam.compare(events, {HOSTILE: events, "two": []}).render(format)


def test_a_notebook_shows_escaped_tables():
    events = [("a", 0, 1, HOSTILE)]
    for shown in (sam.evaluate(events, events), sam.compare(events, {HOSTILE: events, "two": []})):
        page = shown._repr_html_()
        assert "<table>" in page
        assert "&lt;i&gt;" in page
        assert "<i>" not in page


def test_long_and_wide_names_wrap_within_eighty_columns():
    from rich.cells import cell_len

    events = [("a", "x" * 90, 0, 1e6, "long label " * 12), ("a", "x" * 90, 0, 1, "鳥の声" * 20)]
    lines = repr(sam.evaluate(events, events[:1], {"x" * 90: ["b"]})).splitlines()
    assert max(map(cell_len, lines)) == 80
    assert sum(line.count("鳥") for line in lines) == 40  # in the conflicts, and per class


def test_scene_classification(cli):
    Path("true.txt").write_text("x/a.wav\thome\nx/b.wav\thome\nx/c.wav\tpark\nx/d.wav\tbus\n")
    Path("guess.csv").write_text("file,label\nd,park\nc,Park\nb,park\na,home\n")
    result = cli("scenes", "--ref", "true.txt", "--est", "guess.csv", "--format", "json").result
    assert result["accuracy"] == result["micro"]["f_score"] == 0.5
    assert result["macro"]["f_score"] == pytest.approx((0 + 2 / 3 + 1 / 2) / 3)
    assert {scene: row["recall"] for scene, row in result["by_scene"].items()} == {
        "bus": 0,
        "home": 0.5,
        "park": 1,
    }
    assert result["confusion"]["home"] == {"bus": 0, "home": 1, "park": 1}
    table = rows(cli("scenes", "--ref", "true.txt", "--est", "guess.csv", "--format", "csv").out)
    assert (table[0]["accuracy"], table[3]["predicted park"]) == ("0.5", "1")


def test_scene_classification_needs_every_clip():
    with pytest.raises(sam.InputError, match=r"no scene for 1 clip .*'b'"):
        sam.evaluate_scenes({"a": "home", "b": "bus"}, {"a": "home"})


@pytest.mark.parametrize(("format", "times"), [("text", 1), ("json", 2)])
def test_a_failed_system_is_named_once_where_output_and_messages_meet(cli, format, times):
    Path("broken.csv").write_text("filename,onset,offset,label\ndesk_1.wav,2,1,fan\n")
    arguments = [*REF, "--est", "est.csv", "--est", "broken.csv", "--format", format]
    command = [sys.executable, "-m", "sceneaware_metrics", *arguments]
    run = subprocess.run(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, check=False)
    assert (run.returncode, run.stdout.count(b"broken.csv, line 2")) == (1, times)


@pytest.mark.parametrize("command", [["tune"], []])
def test_a_terminal_that_lacks_a_character_still_gets_the_output(command, cli, write, monkeypatch):
    table = "filename,onset,offset,event_label,confidence\na,0,1,犬,0.9\nb,0,1,犬,0.8"
    folder = write({"est.csv": table, "ref.csv": "a,0,1,犬\nb,0,1,犬"})
    terminal = io.TextIOWrapper(io.BytesIO(), "cp1252")
    terminal.isatty = lambda: True
    monkeypatch.setattr(sys, "stdout", terminal)
    assert cli(*command, "--ref", folder / "ref.csv", "--est", folder / "est.csv").status == 0
    assert b"\\u72ac" in terminal.buffer.getvalue()


@pytest.mark.parametrize(("estimate", "status"), [("est.csv", 0), ("missing.csv", 1)])
@pytest.mark.parametrize("redirection", ["2>&-", "2>/dev/full"])
def test_a_stderr_that_takes_nothing_changes_no_outcome(write, estimate, status, redirection):
    folder = write({"ref.csv": "a.wav,0,1,dog", "est.csv": "filename,onset,offset,event_label"})
    arguments = f"--ref {folder}/ref.csv --est {folder}/{estimate} {redirection}"
    done = subprocess.run(
        f"{sys.executable} -m sceneaware_metrics {arguments}", shell=True, capture_output=True
    )
    assert (done.returncode, b"Signature" in done.stdout) == (status, status == 0)


def test_an_output_that_is_a_loop_of_links_is_refused(cli, write, tmp_path):
    folder = write({"ref.csv": "a.wav,0,1,dog"})
    (tmp_path / "loop.json").symlink_to("loop.json")
    run = cli("--ref", folder / "ref.csv", "--est", folder / "ref.csv", "-o", "loop.json")
    assert run.status == 1
    assert run.err.startswith("Error: loop.json: ")
