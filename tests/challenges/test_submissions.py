"""What teams send: `check`, DCASE's packages, and submissions that fail alone."""

import gzip
import json
import os
import random
import shlex
import shutil
import subprocess
import sys
from pathlib import Path
from unittest import mock

import pandas as pd
import pytest

import sceneaware_metrics as sam
from sceneaware_metrics.challenge import parts
from sceneaware_metrics.readers import files as reader_files

EXAMPLES = Path(__file__).parents[2] / "examples"
RULES = EXAMPLES / "rules.toml"
HEADER = "filename,onset,offset,event_label\n"
GOOD = HEADER + "desk_1.wav,0,10,fan\n"


def places(problems):
    return [(Path(problem.source).name, problem.line) for problem in problems]


def test_every_problem_of_a_table_at_once(cli):
    rows = [
        "desk_1.wav,0,10,fan",
        "desk_1.wav,5,2,fan",
        "",
        "desk_9.wav,0,1,fan",
        "desk_2.wav,zero,1,fan",
        "desk_2.wav,0,1,fann",
        "garden_2.wav,,,",
        "desk_2.wav,300,400,fan",
        "desk_2.wav,3,4,fann",
        "desk_2.wav,3,4,",
    ]
    Path("mine.csv").write_text(HEADER + "\n".join(rows))
    lists = ["--clips", EXAMPLES / "durations.csv", "--classes", EXAMPLES / "classes.txt"]
    run = cli("check", "mine.csv", *lists)
    expected = [
        "line 3: the offset is before the onset",
        "line 5: the clip 'desk_9.wav' is not in the list of clips",
        "line 6: 'zero' in the column 'onset' is not a number",
        "line 7: the label 'fann' is not a class. Did you mean 'fan'? Also in line 10.",
        "line 9: the event runs past the end of 'desk_2.wav', at 10 s",
        "line 11: the event has no label",
        "mine.csv has 7 problems",
    ]
    assert run.status == 1
    assert all(part in line for part, line in zip(expected, run.out.splitlines(), strict=True))
    assert "has no row for 5 clips" in run.err
    found = cli("check", "mine.csv", "--rules", RULES, "--format", "json").json
    assert [own["line"] for own in found["problems"]["mine.csv"]] == [3, 5, 6, 7, 9, 10, 11]


def test_every_problem_of_a_folder_of_scores_without_the_reference(contest, write):
    shutil.rmtree(contest.folder / "hidden")
    challenge = sam.Challenge.load(contest.rules)
    assert challenge.check(write(contest.files())).passed
    files = {name: text.replace("wind", "wnid") for name, text in contest.files().items()}
    files["clip9.tsv"] = files.pop("clip0.tsv")
    files["clip1.tsv"] = files["clip1.tsv"].replace("\n2.0\t3.0\t", "\n2.0\t3.0\tx")
    files["clip2.tsv"] = files["clip2.tsv"].replace("\n4.0\t", "\n\t")
    (problems,) = challenge.check(write(files)).problems.values()
    assert [place for place in places(problems) if place[1]] == [("clip1.tsv", 4), ("clip2.tsv", 6)]
    texts = [own.text for own in problems if own.line is None]
    expected = ["'wnid' is not", "for the clip 'clip0.wav'", "for the class 'wind'", "'clip9' is"]
    assert all(part in text for part, text in zip(expected, texts, strict=True))


@pytest.mark.parametrize(
    ("header", "notice"), [("confidence", "rules set no threshold"), ("p", "ignored: 'p'")]
)
def test_a_participant_is_told_that_confidences_are_ignored(cli, header, notice):
    Path("mine.csv").write_text(f"{HEADER.strip()},{header}\ndesk_1.wav,0,10,fan,0.1\n")
    run = cli("check", "mine.csv", "--rules", RULES)
    assert run.status == 0
    assert notice in run.err


@pytest.mark.parametrize(
    "text",
    [
        "file,von,bis,label\ndesk_1.wav,0,1,fan\n",
        "file,onset,offset,label,ok\ndesk_1.wav,0,1,fan,1\ndesk_1.wav,2,3,fan,0\n",
        "file,onset,offset\ndesk_1.wav,0,1\n",
        GOOD + "desk_1.wav,0,1,\n",
    ],
)
def test_check_recommends_no_option(cli, text):
    Path("mine.csv").write_text(text)
    run = cli("check", "mine.csv", "--rules", RULES)
    assert run.status == 1
    assert "--" not in run.out


def test_a_submission_is_read_once(write, monkeypatch):
    challenge, folder = (
        sam.Challenge.load(RULES),
        write({"a.csv": GOOD, "b.csv": HEADER + "x,0,1,y"}),
    )
    monkeypatch.setattr(
        reader_files, "read_bytes", read := mock.Mock(wraps=reader_files.read_bytes)
    )
    assert not challenge.check(folder).passed
    assert [Path(call.args[0]).name for call in read.call_args_list].count("b.csv") == 1


def test_an_event_in_a_later_region_is_not_past_the_end():
    events = [("a.wav", 70, 72, "owl")]
    regions = pd.DataFrame({"filename": "a.wav", "onset": [0, 60], "offset": [60, 120]})
    assert sam.Challenge([{"name": "s", "ref": events, "regions": regions}]).check(events).passed


def test_each_listed_window_needs_scores(contest):
    pd.DataFrame({"filename": contest.windows, "duration": 10}).to_csv(
        contest.folder / "long_clips.tsv", sep="\t", index=False
    )
    challenge = sam.Challenge.load(contest.rules)
    assert challenge.check(contest.scores()).passed
    assert not challenge.compare({"mine": contest.scores()}).failures
    clips = [clip for clip in contest.short + contest.windows if clip != "park-500-1500"]
    ((problem,),) = challenge.check(contest.scores(clips=clips)).problems.values()
    assert "no scores for the clip 'park-500-1500'" in problem.text


def test_what_scoring_refuses_is_a_problem(contest):
    challenge = sam.Challenge.load(contest.rules)
    assert "needs frame scores or a confidence" in str(challenge.check([("park", 0, 1, "car")]))
    scores = contest.scores()
    fast = sam.Scores(scores.values, scores.clips, scores.classes, hop=0.25)
    assert "Check the frame rate" in str(challenge.check(fast))


def test_a_part_without_lists_needs_its_reference(contest):
    contest.rules.write_text(contest.rules.read_text().replace('classes = ["cat", "dog"]', ""))
    assert sam.Challenge.load(contest.rules).check(contest.scores()).passed
    shutil.rmtree(contest.folder / "hidden")
    with pytest.raises(sam.SettingError, match="part 'short': Without the reference"):
        sam.Challenge.load(contest.rules).check(contest.scores())


def test_a_few_shot_submission_needs_only_the_names_of_the_clips(cli):
    Path("clips.txt").write_text("a.wav\nb.wav\n")
    Path("mine.csv").write_text(
        "Audiofilename,Starttime,Endtime\na.wav,1,2\nc.wav,1,2\nb.wav,3,1\n"
    )
    options = ["--clips", "clips.txt", "--preset", "dcase2024-task5", "--format", "json"]
    problems = cli("check", "mine.csv", *options).json["problems"]["mine.csv"]
    assert [own["line"] for own in problems] == [3, 4]


def damaged(files, generator):
    """With a cell, a column, a row or a file changed in a way that people manage."""
    files, name = dict(files), generator.choice(sorted(files))
    separator = "\t" if "\t" in files[name] else ","
    kind, column = generator.randrange(8), generator.randrange(4)
    cell = generator.choice(["", "x", "-1", "7", "0.5", "nan", "1e9", "25", "fan", "cat", "desk_2"])
    factor = generator.choice([0.01, 0.15, 0.7, 1.1, 8, 1000])
    for own in files if kind in (0, 1, 2) else [name]:
        rows = [line.split(separator) for line in files[own].splitlines()]
        row = generator.randrange(len(rows))
        if kind in (0, 1):
            timed = [i for i, title in enumerate(rows[0]) if (title in ("onset", "offset")) != kind]
            for cells in rows[1:]:
                for i in (i for i in timed if cells[i].replace(".", "").isdigit()):
                    cells[i] = f"{float(cells[i]) * factor:g}"
        elif kind == 2:
            rows = rows[: 1 + int(len(rows) * factor) % len(rows)]
        elif kind in (3, 4):
            rows[row][column] = cell
        elif kind == 5:
            rows.insert(generator.randrange(len(rows)), rows[row])
        elif kind == 6:
            del rows[row]
        files[own] = "".join(separator.join(cells) + "\n" for cells in rows)
    if kind == 7:
        files[generator.choice([f"more/{name}", "other.tsv", name + ".bak"])] = files.pop(name)
    return files


@pytest.mark.parametrize("kind", ["events", "scores"])
def test_what_passes_can_be_scored(contest, write, kind):
    generator = random.Random(0)
    challenge = sam.Challenge.load(RULES if kind == "events" else contest.rules)
    files = {"est.csv": (EXAMPLES / "est.csv").read_text()} if kind == "events" else contest.files()
    passed, refused = {}, 0
    for number in range(60 if kind == "events" else 30):
        folder = write(damaged(files, generator))
        submission = next(folder.iterdir()) if kind == "events" else folder
        checked = challenge.check(submission)
        assert "unforeseen" not in str(checked), submission
        if checked.passed:
            passed[number] = submission
        refused += not checked.passed
    assert min(len(passed), refused) >= 5
    assert challenge.compare(passed).failures == []


def package(contest, team, seeds):
    """The layout that the validator of DCASE 2024 task 4 asks for."""
    files = {f"task4/{team}_task4.technical_report.pdf": "%PDF", "task4/validated": "yes"}
    for number, runs in enumerate(seeds, 1):
        label = f"{team}_task4_{number}"
        folder = f"task4/{label}/{label}"
        files |= {f"{folder}.meta.yaml": f"submission:\n  label: {label}\n"}
        files |= {f"task4/{label}/codecarbon/emissions.csv": "kWh\n1\n"}
        for run, seed in enumerate(runs, 1):
            files |= contest.files(seed, f"{folder}_run{run}.output/")
            files |= contest.files(99, f"{folder}_run{run}_unprocessed.output/")
    return files


def test_packages_with_several_systems_and_runs(contest, pack, cli, tmp_path):
    other_task = {
        f"task5/A_Uni_task5_1/A_Uni_task5_1{end}": "" for end in (".meta.yaml", ".output.csv")
    }
    first = pack(tmp_path / "sent" / "a.zip", package(contest, "A_Uni", [[0, 1], [2]]) | other_task)
    pack(tmp_path / "sent" / "b.zip", package(contest, "B_Lab", [[3], []]))
    contest.rules.write_text('task = "task4"\n' + contest.rules.read_text())
    run = cli("--rules", contest.rules, "--submissions", "sent", "--format", "json")
    totals = {row["system"]: row for row in run.json["ranking"] if row["preset"] == "combined"}
    alone = sam.compare({seed: contest.scores(seed) for seed in range(4)}, rules=contest.rules)
    value = alone.ranking.query("preset == 'combined'").set_index("system")["value"]
    assert {name: row["value"] for name, row in totals.items()} == pytest.approx(
        {
            "A_Uni_task4_1": (value["0"] + value["1"]) / 2,
            "A_Uni_task4_2": value["2"],
            "B_Lab_task4_1": value["3"],
        }
    )
    assert totals["A_Uni_task4_1"]["runs"] == 2
    ((system, _, message),) = (own.values() for own in run.json["failures"])
    assert (run.status, system) == (1, "B_Lab_task4_2")
    assert "has no output beside it" in message
    run = cli("check", first, "--rules", contest.rules)
    assert (run.status, run.out) == (
        0,
        "A_Uni_task4_1 can be scored.\nA_Uni_task4_2 can be scored.\n",
    )


def test_packages_of_tables_without_rules(pack, write, tmp_path):
    def system(label, *endings):
        return {f"{label}/{label}{end}": GOOD for end in (".meta.yaml", *endings)}

    sent = write(
        {f"unpacked/{name}": t for name, t in system("C_x_task5_1", ".output.csv").items()}
    )
    pack(
        sent / "a.zip", system("A_x_task5_1", ".output.csv") | system("A_x_task5_2", ".output.csv")
    )
    pack(sent / "copycat.zip", system("A_x_task5_1", ".output.csv"))
    pack(sent / "d.zip", system("D_x_task5_1", ".output.csv", ".output_PSDS/0.5.csv"))
    pack(sent / "e.zip", {f"E_x_task5_{number}.output.csv": "" for number in range(33)})
    pack(
        sent / "f.zip", system("F_x_task5_1", *(f"_run{number}.output.csv" for number in range(11)))
    )
    board = sam.compare(EXAMPLES / "ref.csv", sent)
    assert sorted(board.ranking["system"]) == [
        "A_x_task5_2",
        "C_x_task5_1",
        "a.zip/A_x_task5_1",
        "copycat.zip/A_x_task5_1",
    ]
    expected = ["several outputs", "limit of 32 systems", "limit of 10 runs"]
    assert all(part in own.message for part, own in zip(expected, board.failures, strict=True))


@pytest.mark.skipif(sys.platform != "linux", reason="needs links and named pipes")
def test_bad_submissions_fail_alone(write, pack, tmp_path):
    shutil.copytree(EXAMPLES, tmp_path / "hidden")
    (rules := tmp_path / "hidden" / "rules.toml").write_text(
        "max_mib = 1\nmax_rows = 70_000\n" + RULES.read_text()
    )
    huge = HEADER + "desk_1.wav,0,10,fan\n" * 60_000
    sent = write({"good.csv": GOOD, "huge.csv": huge, "broken.zip": "PK", "empty/README": ""})
    (sent / "rows.csv").write_bytes(b"x\r" * 70_001)
    pack(sent / "bomb.zip", {"a.csv": huge})
    (sent / "bomb.csv.gz").write_bytes(gzip.compress(huge.encode()))
    (sent / "link").mkdir()
    (sent / "link" / "mine.csv").symlink_to(tmp_path / "hidden" / "ref.csv")
    os.mkfifo(sent / "pipe.csv")
    board = sam.compare(sent, rules=rules)
    assert set(board.ranking["system"]) == {"good.csv"}
    expected = dict.fromkeys(["huge.csv", "bomb.zip", "bomb.csv.gz", "rows.csv"], "limit of 1 MiB")
    expected |= dict.fromkeys(["link", "pipe.csv"], "not a plain file")
    expected |= {"broken.zip": "cannot be read as a .zip", "empty": "holds no tables"}
    failures = {failure.system: failure.message for failure in board.failures}
    assert {name: expected[name] in text for name, text in failures.items()} == dict.fromkeys(
        expected, True
    )
    for name, message in expected.items():
        assert message in str(sam.Challenge.load(rules).check(sent / name))


def test_a_path_of_very_many_folders_is_matched_by_its_end():
    est = [("a/" * 200_000 + "b/c.wav", 0, 1, "dog")]
    assert sam.evaluate([("b/c.wav", 0, 1, "dog"), ("d/c.wav", 0, 1, "dog")], est).micro["tp"] == 1


@pytest.mark.parametrize("fault", [MemoryError(), KeyError("an event at 12.5 s"), RecursionError()])
def test_any_fault_fails_one_system_and_is_not_quoted(monkeypatch, fault):
    def rows():
        raise fault
        yield

    systems = {"bad": rows(), "good": EXAMPLES / "est.csv"}
    board = sam.compare(EXAMPLES / "ref.csv", systems)
    assert board.ranking["system"].tolist() == ["good"]
    assert board.failures[0].message.endswith(f"cannot be scored ({type(fault).__name__}).")
    with pytest.raises(type(fault)):
        sam.compare(EXAMPLES / "ref.csv", {"bad": rows()})
    monkeypatch.setattr(parts, "read_system", lambda *_: next(rows()))
    assert not sam.Challenge.load(RULES).check(EXAMPLES / "est.csv").passed


def test_failures_say_nothing_of_the_reference(tmp_path, monkeypatch):
    """They are the same under another reference of the same clips and classes, in another place."""
    monkeypatch.setattr("sceneaware_metrics.criteria.pairing.MAX_PAIRS", 10)
    monkeypatch.setattr("sceneaware_metrics.criteria.pairing.MAX_PAIRS_PER_EVENT", 0)
    clips = [f"clip{number:02}" for number in range(12)]
    events = [(clip, 1, 2 + number / 10, "dog") for number, clip in enumerate(clips)]
    cut = [[[0.9]] * (4 if number < 6 else 10) for number in range(12)]
    systems = {
        "milliseconds": [(clip, on / 1000, off / 1000, label) for clip, on, off, label in events],
        "cut short": sam.Scores(cut, clips, ["dog"], hop=1),
        "few scores": sam.Scores(cut[:2], clips[:2], ["dog"], hop=1),
        "one clip": [(0, 1, "dog")],
        "new clip": [("other", 0, 1, "dog")],
        "new label": [("clip00", 0, 1, "owl")],
        "no label": pd.DataFrame({"filename": clips, "onset": 0, "offset": 1}),
        "repeats": [(clip, 0, 1, "cat") for clip in clips] * 30,
    }
    told = []
    for name, late, more in ("secret", clips[:4], 1), ("other", clips[1:], 2):
        rows = [(clip, 0, 9 - more / 10 if clip in late else 3, "dog") for clip in clips]
        rows += [(clip, 0, 1, "cat") for clip in clips[:more]]
        table = pd.DataFrame(rows, columns=HEADER.strip().split(","))
        table.to_csv(path := tmp_path / f"{name}.csv", index=False)
        durations = dict.fromkeys(clips, 10)
        for unknown in ("error", "silent"):
            keywords = {"clips": durations, "criterion": "event", "unknown_clips": unknown}
            told.append(sam.compare(path, systems, **keywords).failures)
    assert [failure.system for failure in told[0]] == [*systems]
    assert told[:2] == told[2:]


def test_the_codabench_program(contest, tmp_path):
    app = tmp_path / "app"
    shutil.copytree(EXAMPLES / "codabench", app / "program")
    shutil.copytree(contest.folder, app / "input" / "ref")
    for folder in ("output", "input/res"):
        (app / folder).mkdir()
    for name, text in contest.files().items():
        (app / "input" / "res" / name).write_text(text)
    (app / "input" / "res" / "metadata").write_text("elapsedTime: null\nexitCode: null\n")
    key, _, command = (app / "program" / "metadata.yaml").read_text().partition(": ")
    program, *arguments = shlex.split(command.replace("/app/", f"{app.as_posix()}/"))
    assert (key, program) == ("command", "python3")

    def run():
        return subprocess.run([sys.executable, *arguments], capture_output=True, text=True)

    assert (run().returncode, [own.name for own in (app / "output").iterdir()]) == (
        0,
        ["scores.json"],
    )
    ranking = sam.compare({"mine": contest.scores()}, rules=contest.rules).ranking
    scores = json.loads((app / "output" / "scores.json").read_text())
    assert scores == dict(zip(["short", "long", "combined"], ranking["value"], strict=True))
    (app / "input" / "res" / "clip3.tsv").unlink()
    failed = run()
    assert failed.returncode == 1
    assert "no scores for 1 clip" in failed.stderr and "Traceback" not in failed.stderr

    for table in (app / "input" / "res").glob("*.tsv"):
        table.unlink()
    shutil.copy(EXAMPLES / "est.csv", app / "input" / "res")
    for name in ("rules.toml", "ref.csv", "durations.csv", "classes.txt"):
        shutil.copy(EXAMPLES / name, app / "input" / "ref")
    assert run().returncode == 0
    scores = json.loads((app / "output" / "scores.json").read_text())
    assert scores["combined"] == pytest.approx(0.7066, abs=1e-4)
