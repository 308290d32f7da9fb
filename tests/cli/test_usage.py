"""Options, exit statuses and output files."""

import json
import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest

import sceneaware_metrics as sam
from sceneaware_metrics.atomic import atomic_write

EVENTS = ["--ref", "ref.csv", "--est", "est.csv"]
SCORES = ["--ref", "ref.csv", "--scores", "scores", "--clips", "clips.csv"]
RULES = ["--rules", "rules.toml", "--est", "est.csv"]
COMMAND = [sys.executable, "-m", "sceneaware_metrics"]


def test_the_command_and_the_library_agree(cli):
    run = cli(*EVENTS, "--incidence", "tut.json", "--format", "json")
    assert run.result == sam.evaluate("ref.csv", "est.csv", "tut").to_dict()
    assert (run.json["format_version"], run.err) == (1, "")
    assert run.json["ranking"][0]["value"] == run.result["micro"]["hm"] == 134 / 166


def test_without_an_incidence_hm_is_undefined_and_the_text_says_why(cli):
    micro = cli(*EVENTS, "--format", "json").result["micro"]
    assert (micro["hm"], micro["fp1"], micro["fp2"], micro["fp"]) == (None, None, None, 16)
    assert "give --incidence" in cli(*EVENTS).out


def test_a_dash_is_stdout(cli):
    assert cli(*EVENTS, "--output", "-") == cli(*EVENTS)


def test_repeated_incidences_are_united(cli):
    sam.Incidence({"home": ["fan"]}).save("more.json")
    run = cli(*EVENTS, "--incidence", "tut", "--incidence", "more.json", "--format", "json")
    assert (run.result["micro"]["fp1"], run.result["micro"]["fp2"]) == (13, 3)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ([], "Give --ref and a system"),
        ([*EVENTS, "--rules", "rules.toml"], "--rules in place of --ref"),
        ([*RULES, "--preset", "psds1"], "--preset would change the rules of rules.toml, part 's"),
        ([*RULES, "--clips", "10"], "--clips would change the rules"),
        ([*RULES, "--threshold", "best"], "--threshold would change the rules"),
        ([*RULES, "--threshold", "0.3"], "threshold has no effect"),
        ([*RULES, "--output", "ref.csv"], "is also the input"),
        ([*RULES, "--output", "durations.csv"], "is also the input"),
        (["check", "est.csv"], "Give --rules, or --clips and --classes"),
        (["check", "est.csv", "--clips", "clips.csv", "--preset", "psds1"], "needs --classes"),
        (["check", "est.csv", "--rules", "rules.toml", "--classes", "x"], "--classes would change"),
        ([*EVENTS, "--ref", "est.csv"], "--ref is given twice"),
        ([*EVENTS, "--collar", "1"], "--collar has no effect"),
        ([*EVENTS, "--criterion", "event", "--segment-length", "1"], "--segment-length has no"),
        ([*EVENTS, "--criterion", "event", "--onset-only", "--offset-ratio", "1"], "has no effect"),
        ([*EVENTS, "--criterion", "event", "--onset-only", "--offset-only"], "exclude each other"),
        ([*SCORES, "--preset", "psds1", "--cttc", "0.5"], "--alpha-ct above 0"),
        ([*EVENTS, "--threshold", "0.3"], "threshold has no effect"),
        ([*EVENTS, "--threshold", "best"], "needs frame scores"),
        ([*SCORES, "--threshold", "best-hm"], "needs an incidence"),
        ([*SCORES, "--threshold", "nan"], "not a finite number"),
        ([*SCORES, "--threshold", "bset"], "is not a number, best"),
        ([*EVENTS, "--median-filter", "3"], "--median-filter has no effect"),
        ([*SCORES, "--median-filter", "4"], "odd number"),
        ([*EVENTS, "--label-column", "species"], "no table has the column 'species'"),
        ([*EVENTS, "--label-column", "event_label", "--label-column", "x"], "the column 'x'."),
        ([*EVENTS, "--classes", ""], "is empty"),
        ([*EVENTS, "--output", "scores.xlsx"], "--output writes no .xlsx"),
        ([*EVENTS, "--errors", "errors.json"], "--errors writes no .json"),
        (["incidence", "tut", "--scene-pattern", "(a)"], "applies to annotations only"),
        ([*EVENTS, "--seed", "1"], "--seed has no effect"),
        ([*EVENTS, "--bootstrap", "9", "--jackknife"], "not both"),
        ([*EVENTS, "--segment-length", "0"], "must be between"),
        ([*EVENTS, "--segment-length", "1e-9"], "must be between"),
        ([*EVENTS, "--rank-by", "micro.hm"], "needs an incidence"),
        ([*EVENTS, "--rank-by", "hm"], "no value 'hm'"),
        ([*EVENTS, "--preset", "psds3"], "no preset 'psds3'"),
        ([*EVENTS, "--preset", "mpauc"], "needs frame scores"),
        ([*EVENTS, "--scene-pattern", "home"], "one group"),
        ([*EVENTS, "--curves", "c.csv"], "--curves has no effect"),
        ([*EVENTS, "--save-thresholds", "t.json"], "none to save"),
        (["--ref", "ref.csv", "--operating-points", "submissions"], "gives only PSDS"),
        ([*EVENTS, "--output", "./est.csv"], "is also the input"),
        ([*SCORES, "--errors", "scores/e.csv"], "lies in the input folder"),
        ([*EVENTS, "--output", "o", "--errors", "o"], "Two outputs"),
        (["incidence", "ref.csv", "--output", "ref.csv"], "is also the input"),
    ],
)
def test_bad_usage(cli, arguments, message):
    before = {path: path.read_bytes() for path in Path().rglob("*") if path.is_file()}
    run = cli(*arguments)
    assert (run.status, run.out) == (2, "")
    assert message in run.err
    assert before == {path: path.read_bytes() for path in Path().rglob("*") if path.is_file()}


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--ref", "nothing.csv", "--est", "est.csv"], "nothing.csv cannot be read"),
        (["--ref", "ref.csv", "--est", "clips.csv"], "clips.csv, line 1: the header"),
        (["--ref", "est.csv", "--est", "est.csv", "--incidence", "tut"], "no scenes"),
        (["--ref", "ref.csv", "--scores", "scores", "--preset", "psds1"], "needs the duration"),
        ([*EVENTS, "--output", "nowhere/out.json"], "folder does not exist"),
    ],
)
def test_bad_data(cli, arguments, message):
    run = cli(*arguments)
    assert (run.status, run.out) == (1, "")
    assert message in run.err


def test_an_option_overrides_its_preset_and_shows_in_the_signature(cli):
    presets = ["--preset", "dcase2018-task4", "--preset", "dcase2017-task3"]
    run = cli(*EVENTS, *presets, "--collar", "1", "--format", "json")
    first, second = (result["signature"] for result in run.json["results"])
    assert first.startswith("event collar:1 offset_ratio:0.2 preset:dcase2018-task4 ")
    assert second.startswith("segment length:1 preset:dcase2017-task3 ")
    assert [row["rank_by"] for row in run.json["ranking"]] == ["macro.f_score", "micro.error_rate"]


def test_saved_thresholds_give_the_same_counts(cli):
    best = cli(*SCORES, "--threshold", "best", "--save-thresholds", "t.json", "--format", "json")
    assert "optimistic" in best.err
    assert json.loads(Path("t.json").read_text())["format_version"] == 3
    assert (
        cli(*SCORES, "--threshold", "t.json", "--format", "json").result["micro"]
        == best.result["micro"]
    )


def test_the_extension_of_the_output_chooses_the_format(cli):
    assert cli(*EVENTS, "--output", "r.json").out == ""
    assert Path("r.json").read_text() == cli(*EVENTS, "--format", "json").out


def test_a_failed_write_leaves_the_old_file_and_nothing_else(tmp_path):
    before = sorted(tmp_path.iterdir())
    with pytest.raises(KeyboardInterrupt), atomic_write(tmp_path / "est.csv") as temporary:
        temporary.write_text("half")
        raise KeyboardInterrupt
    assert sorted(tmp_path.iterdir()) == before
    assert (tmp_path / "est.csv").read_text().startswith("filename")


@pytest.mark.skipif(sys.platform != "linux", reason="needs /dev/full and named pipes")
class TestAsAProcess:
    def test_a_full_disk(self, tmp_path):
        with Path("/dev/full").open("w") as full:
            run = subprocess.run(
                [*COMMAND, *EVENTS], cwd=tmp_path, stdout=full, stderr=subprocess.PIPE
            )
        assert (run.returncode, run.stderr) == (1, b"Error: The output: No space left on device.\n")

    def test_a_closed_pipe(self, tmp_path):
        reading, writing = os.pipe()
        os.close(reading)
        run = subprocess.run(
            [*COMMAND, *EVENTS], cwd=tmp_path, stdout=writing, stderr=subprocess.PIPE
        )
        os.close(writing)
        assert (run.returncode, run.stderr) == (141, b"")

    def test_ctrl_c(self, tmp_path):
        os.mkfifo(tmp_path / "slow.csv")
        process = subprocess.Popen(
            [*COMMAND, "--ref", "slow.csv", "--est", "est.csv", "-o", "out.json"],
            cwd=tmp_path,
            stderr=subprocess.PIPE,
            preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
        )
        with (tmp_path / "slow.csv").open("w"):  # returns once the command is reading
            process.send_signal(signal.SIGINT)
        assert (process.communicate()[1], process.returncode) == (b"Error: Interrupted.\n", 130)
        assert not list(tmp_path.glob("*out.json"))


def test_help_version_and_lists_fit_a_terminal(cli):
    for arguments in (
        ["--help"],
        ["incidence", "--help"],
        ["scenes", "-h"],
        ["check", "-h"],
        ["presets"],
        ["incidence"],
    ):
        run = cli(*arguments)
        assert run.status == 0
        assert 0 < max(map(len, run.out.splitlines())) <= 80
    assert all(name in cli("presets").out for name in sam.PRESETS)
    assert cli("--version").out == f"score-sed {sam.__version__}\n"


@pytest.mark.parametrize("redirection", ["> out.json", ">&-"])
def test_output_that_is_lost_is_an_error_also_when_unbuffered(tmp_path, redirection):
    script = f'ulimit -f 1; PYTHONUNBUFFERED=1 "$@" --format json {redirection}'
    command = ["sh", "-c", script, "sh", *COMMAND, *EVENTS]
    run = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=False)
    assert (run.returncode, run.stderr[:6]) == (1, "Error:")


def test_a_file_name_that_is_not_utf8_is_spelled_out(cli):
    Path(os.fsdecode(b"submissions/lat\xe9n.csv")).write_bytes(Path("est.csv").read_bytes())
    assert cli("--ref", "ref.csv", "--submissions", "submissions", "-o", "z.csv").status == 0
    assert r"lat\udce9n.csv" in Path("z.csv").read_text()
    for side, row in ("true", "0,1,dog"), ("found", "1,2,dog"):
        Path(side).mkdir()
        Path(side, os.fsdecode(b"lat\xe9n.csv")).write_text(row)
    assert cli("--ref", "true", "--est", "found", "--errors", "e.csv").status == 0
    assert r"lat\udce9n" in Path("e.csv").read_text()
    Path(os.fsdecode(b"submissions/lat\xe9n.csv")).write_text("broken,row")
    assert cli("--ref", "ref.csv", "--submissions", "submissions", "-o", "z.csv").status == 1


def test_a_ranking_says_how_it_was_made(cli):
    out = cli(
        *SCORES, "--scores", "scores", "--preset", "dcase2023-task4b", "--segment-length", 2
    ).out
    assert out.startswith("dcase2023-task4b, modified\n")
    assert "best threshold, chosen on this data" in " ".join(out.split())
