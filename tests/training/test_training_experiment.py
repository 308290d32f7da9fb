"""`train-sed run`, `predict` and `demo`, from audio files to the summary."""

import contextvars
import io
import json
import re
import shutil
import sys

import pytest

pytest.importorskip("torch", reason="needs the train extra")
pytest.importorskip("librosa", reason="needs the train extra")

import numpy as np
import pandas as pd
import soundfile
import torch
from click.testing import CliRunner

import sceneaware_metrics as sam
from sceneaware_metrics import cli
from sceneaware_metrics.cli.train import main
from sceneaware_metrics.errors import in_command
from sceneaware_metrics.training import experiment, summary
from sceneaware_metrics.training.audio import Recording
from sceneaware_metrics.training.data import SEGMENTS, load_corpus, read_split
from sceneaware_metrics.training.model import Model, Validation
from sceneaware_metrics.training.prediction import name_score_files, predict
from sceneaware_metrics.training.settings import METHODS

HEADER = "filename\tscene_label\tonset\toffset\tevent_label\n"
TRAINING = HEADER + (
    "a/home_1.wav\thome\t0.1\t0.3\tNA\n"
    "a/home_1.wav\thome\t9.99\t10.5\t$x^$ | y\n"
    "a/home_2.wav\thome\t\t\t\n"
    "a/park_1.wav\tpark\t0.5\t1.5\tNA\n"
)
EVALUATION = HEADER + (
    "b/home_1.wav\thome\t1\t11\t$x^$ | y\nb/park_1.wav\tpark\t0\t1\tNA\nb/park_2.wav\tpark\t\t\t\n"
)
VALIDATION = HEADER + ("c/home_1.wav\thome\t0.2\t0.6\t$x^$ | y\nc/park_1.wav\tpark\t0.5\t1\tNA\n")
SECONDS = {
    "a/home_1.wav": 11,
    "a/home_2.wav": 1,
    "a/park_1.wav": 2,
    "b/home_1.wav": 12.345,
    "b/park_1.wav": 2,
    "b/park_2.wav": 0.5,
    "c/home_1.wav": 1,
    "c/park_1.wav": 1,
}


@pytest.fixture(scope="module", autouse=True)
def on_one_cpu_thread():
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    yield
    torch.set_num_threads(threads)


@pytest.fixture(autouse=True)
def without_plots(monkeypatch, request):
    """Skip the plots, which take longer than training here. The module's fixtures do draw them."""
    monkeypatch.setattr("matplotlib.figure.Figure.savefig", lambda _, path: path.touch())
    if "with_plots" not in request.fixturenames:
        monkeypatch.setattr(summary, "_save_plots", lambda *_: [])


@pytest.fixture
def with_plots():
    """Build the figures all the same, for data or methods that the module's fixtures lack."""


def write_data(root):
    random = np.random.default_rng(0)
    for clip, seconds in SECONDS.items():
        (root / clip).parent.mkdir(parents=True, exist_ok=True)
        soundfile.write(root / clip, random.normal(0, 0.1, round(seconds * 8000)), 8000)
    (root / "train.tsv").write_text(TRAINING)
    (root / "val.tsv").write_text(VALIDATION)
    (root / "eval.tsv").write_text(EVALUATION)
    return root


@pytest.fixture
def data(tmp_path):
    return write_data(tmp_path)


@pytest.fixture(scope="module")
def finished(tmp_path_factory):
    """The data, with all methods and two seeds in `out`. Tests must not change it."""
    root = write_data(tmp_path_factory.mktemp("finished"))
    assert run(root, "--seeds", 2).exit_code == 0
    return root


@pytest.fixture(scope="module")
def validated(tmp_path_factory):
    """As `finished`, with a validation split and one seed of each kind of network."""
    root = write_data(tmp_path_factory.mktemp("validated"))
    methods = ["--method", "cnn", "--method", "crnn", "--method", "mtl"]
    assert run(root, "--val", root / "val.tsv", "--threshold", 0.4, *methods).exit_code == 0
    return root


def train_sed(command, *options):
    arguments = [command, "--device", "cpu", *map(str, options)]
    return contextvars.copy_context().run(as_command, arguments)


def as_command(arguments):
    in_command.set(True)
    return CliRunner().invoke(main, arguments, catch_exceptions=False)


def run(root, *options):
    splits = ["--train", root / "train.tsv", "--eval", root / "eval.tsv", "--out", root / "out"]
    return train_sed("run", *splits, "--channels", 2, "--epochs", 4, "--batch-size", 3, *options)


def load(root, **tables):
    splits = {role: read_split(root / f"{name}.tsv") for role, name in tables.items()}
    return load_corpus(splits, METHODS, root / "cache")


def contents(folder, pattern="*"):
    files = (path for path in folder.rglob(pattern) if path.is_file())
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in files}


def score(root, estimate, **keywords):
    incidence = sam.Incidence.from_annotations(root / "train.tsv")
    return sam.evaluate(
        root / "eval.tsv", estimate, incidence=incidence, criterion=sam.Segment(0.02), **keywords
    )


def section(root, title):
    page = (root / "out/summary.md").read_text(encoding="utf-8")
    lines = page.split(f"## {title}\n")[1].split("\n## ")[0].splitlines()
    return [[cell.strip() for cell in re.split(r"(?<!\\)\|", line)[1:-1]] for line in lines]


def read_overview(root, method):
    rows = {row[0]: row for row in section(root, "Scenes and events") if row}
    return dict(zip(rows["Method"], rows[method], strict=True))


def test_each_run_leaves_what_its_heads_give(finished):
    always = {"settings.json", "checkpoint.pt", "history.tsv"}
    scenes = {"scenes.tsv", "scene_probabilities.tsv"}
    events = {"predictions.tsv", *(f"scores/b/{n}.tsv" for n in ("home_1", "park_1", "park_2"))}
    assert set(contents(finished / "out/cnn/seed1")) == {*always, *scenes}
    assert set(contents(finished / "out/crnn/seed1")) == always | events
    assert set(contents(finished / "out/mtl/seed0")) == {*always, *events, *scenes}
    for plot in ("learning.png", "scene-recall.png", "loss-weights.png"):
        assert (finished / "out" / plot).read_bytes().startswith(b"\x89PNG")
    checkpoint = torch.load(finished / "out/mtl/seed0/checkpoint.pt", weights_only=True)
    settings = json.loads((finished / "out/mtl/seed0/settings.json").read_text())
    assert checkpoint["settings"] == settings
    assert checkpoint["format_version"] == settings["format_version"] == 2


def test_scores_end_with_the_audio_and_give_the_predictions(finished):
    table = pd.read_csv(finished / "out/mtl/seed0/scores/b/home_1.tsv", sep="\t")
    assert (len(table), table["offset"].iloc[-1]) == (618, 12.345)
    detected = 0
    for scores in finished.glob("out/*/*/scores"):
        from_events = score(finished, scores.parent / "predictions.tsv").micro
        from_scores = score(finished, sam.read_scores(scores)).micro
        assert all(from_events[count] == from_scores[count] for count in ("tp", "fp", "fn"))
        detected += from_events["tp"] + from_events["fp"]
    assert detected > 0


def test_summary_holds_the_cores_scores(finished):
    seeds = [score(finished, finished / f"out/mtl/seed{k}/predictions.tsv") for k in (0, 1)]
    hm = [100 * seed.micro["hm"] for seed in seeds]
    assert (
        read_overview(finished, "mtl")["Segment micro HM"]
        == f"{np.mean(hm):.2f} ± {np.std(hm, ddof=1):.2f}"
    )

    tp, fp, fn = (sum(seed.micro[count] for seed in seeds) for count in ("tp", "fp", "fn"))
    together = section(finished, "F, IoU and HM of all seeds together")
    assert ["mtl", f"{200 * tp / (2 * tp + fp + fn):.2f}"] in [row[:2] for row in together]

    severe = sum(seed.micro["fp2"] for seed in seeds)
    counts = [row for row in section(finished, "Counts in each scene") if row[1:2] == ["mtl"]]
    assert severe > 0
    assert re.findall(r"(\d+)†", str(counts)) == [f"{severe:.0f}"]


def test_seeds_differ_and_an_interrupted_run_equals_an_unbroken_one(finished, data, monkeypatch):
    epochs, train_epoch = [], experiment.train_epoch

    def interrupted_once(model, examples):
        epochs.append(len(model.history))
        silent = train_epoch(model, examples)
        if epochs == [0, 1, 2, 3]:
            raise KeyboardInterrupt
        return silent

    monkeypatch.setattr(experiment, "train_epoch", interrupted_once)
    assert run(data, "--method", "mtl-dwa").exit_code != 0
    assert run(data, "--method", "mtl-dwa").exit_code == 0
    assert epochs == [0, 1, 2, 3, 3]
    resumed = contents(data / "out/mtl-dwa/seed0")
    assert resumed == contents(finished / "out/mtl-dwa/seed0")
    assert resumed["history.tsv"] != (finished / "out/mtl-dwa/seed1/history.tsv").read_bytes()


@pytest.mark.parametrize("best", [None, 1, 3])
def test_an_extended_run_equals_a_direct_one_byte_for_byte(data, monkeypatch, best):
    def peaking(model, _):
        return Validation(0.5, float(len(model.history) == best))

    monkeypatch.setattr(experiment, "validate", peaking)
    options = ["--method", "mtl-dwa", *(["--val", data / "val.tsv"] if best else [])]
    run(data, *options, "--epochs", 2)
    assert run(data, *options).output.count(", epoch ") == 2
    run(data, *options, "--out", data / "direct")
    assert contents(data / "out/mtl-dwa") == contents(data / "direct/mtl-dwa")
    assert (data / "out/summary.md").read_bytes() == (data / "direct/summary.md").read_bytes()


def test_a_run_can_be_ended_where_it_was_interrupted(finished, data, monkeypatch):
    def interrupted(model, examples, train_epoch=experiment.train_epoch):
        if len(model.history) == 4:
            raise KeyboardInterrupt
        return train_epoch(model, examples)

    monkeypatch.setattr(experiment, "train_epoch", interrupted)
    assert run(data, "--method", "mtl", "--epochs", 300).exit_code != 0
    with pytest.raises(sam.SettingError, match="has had 4 epochs"):
        run(data, "--method", "mtl", "--epochs", 3)
    assert run(data, "--method", "mtl").exit_code == 0
    assert contents(data / "out/mtl/seed0") == contents(finished / "out/mtl/seed0")


def test_a_summary_never_mixes_numbers_of_epochs(finished, data, with_plots):
    shutil.copytree(finished / "out/cnn", data / "out/cnn")
    said = run(data, "--method", "cnn", "--epochs", 5).output
    assert "leaves out the runs with fewer epochs: 'cnn/seed1'" in said
    assert "| cnn | 1 |" in said


def test_the_best_epoch_is_kept_and_training_is_not_disturbed(finished, data, monkeypatch):
    scripted = iter([(0.9, 0.1), (0.5, 0.75), (0.75, 0.5), (0.1, 0.9)])
    monkeypatch.setattr(experiment, "validate", lambda *_: Validation(*next(scripted)))
    said = run(data, "--method", "mtl", "--val", data / "val.tsv").output
    assert re.search(
        r"4 of 4: scene loss .*, validation scene F 10.0%, segment F 90.0% \(best epoch: 3", said
    )
    run(data, "--method", "mtl", "--epochs", 3, "--out", data / "three")

    kept, three = (contents(data / folder / "mtl/seed0") for folder in ("out", "three"))
    for name in ("scores/b/home_1.tsv", "scene_probabilities.tsv"):
        assert kept[name] == three[name] != (finished / "out/mtl/seed0" / name).read_bytes()
    assert kept["history.tsv"] == (finished / "out/mtl/seed0/history.tsv").read_bytes()
    scores = pd.read_csv(data / "out/mtl/seed0/validation_scores.tsv", sep="\t")
    assert scores.loc[scores["kept"], "epoch"].tolist() == [3]


def test_validation_scores_are_the_cores(validated, tmp_path):
    folder = validated / "out/mtl/seed0"
    train_sed(
        "predict", folder / "checkpoint.pt", validated / "c", "--out", tmp_path, "--threshold", 0.4
    )
    events = sam.evaluate(validated / "val.tsv", tmp_path / "predictions.tsv", criterion=SEGMENTS)
    scenes = sam.evaluate_scenes(validated / "val.tsv", tmp_path / "scenes.tsv")
    scores = pd.read_csv(folder / "validation_scores.tsv", sep="\t")
    (kept,) = scores[scores["kept"]].itertuples()
    assert (kept.scene_f, kept.event_f) == pytest.approx((scenes.accuracy, events.micro["f_score"]))
    assert kept.event_f > 0
    assert kept.score == scores["score"].max() == pytest.approx((kept.scene_f + kept.event_f) / 2)


def counts(result):
    return [result.micro[count] for count in ("tp", "fp", "fn")]


def test_post_processing_is_tuned_on_the_validation_split_and_applied(validated, tmp_path):
    folder = validated / "out/mtl/seed0"
    saved = sam.Postprocess.load(folder / "postprocess.json")
    train_sed("predict", folder / "checkpoint.pt", validated / "c", "--out", tmp_path)
    tuning = sam.tune(validated / "val.tsv", tmp_path / "scores", criterion=SEGMENTS)
    assert saved.threshold == pytest.approx(tuning.postprocess.threshold)
    assert saved.median_filter == tuning.postprocess.median_filter
    predicted = sam.evaluate(
        validated / "val.tsv", tmp_path / "predictions.tsv", criterion=SEGMENTS
    )
    assert predicted.value == pytest.approx(tuning.after)
    assert tuning.after > tuning.before

    as_system, untuned = score(validated, folder), score(validated, folder / "scores")
    assert counts(as_system) == counts(score(validated, folder / "predictions.tsv"))
    assert counts(as_system) != counts(untuned)
    assert (
        read_overview(validated, "mtl")["Segment micro HM"] == f"{100 * as_system.micro['hm']:.2f}"
    )
    assert not (validated / "out/cnn/seed0/postprocess.json").exists()


def test_a_run_folder_keeps_its_threshold_as_a_system(data):
    run(data, "--method", "crnn", "--epochs", 1, "--threshold", 0.99)
    folder = data / "out/crnn/seed0"
    assert counts(score(data, folder)) == counts(score(data, folder / "predictions.tsv"))
    assert counts(score(data, folder)) != counts(score(data, folder / "scores"))


def test_predict_takes_saved_post_processing(validated, tmp_path):
    checkpoint = shutil.copy(validated / "out/mtl/seed0/checkpoint.pt", tmp_path)
    command = ["predict", checkpoint, validated / "c", "--out"]
    assert "postprocess.json is absent" in train_sed(*command, tmp_path / "plain").output

    sam.Postprocess({"NA": 0, "$x^$ | y": 1}, 3).save(file := tmp_path / "mine.json")
    assert "absent" not in train_sed(*command, tmp_path / "mine", "--postprocess", file).output
    rows = (tmp_path / "mine/predictions.tsv").read_text().splitlines()[1:]
    assert rows == ["home_1.wav\t0.0\t1.0\tNA", "park_1.wav\t0.0\t1.0\tNA"]

    sam.Postprocess({"dog": 0.5}).save(file)
    with pytest.raises(sam.InputError, match="no threshold for"):
        train_sed(*command, tmp_path / "other", "--postprocess", file)
    assert not (tmp_path / "other").exists()


def test_both_scene_tables_gate_a_run(finished):
    folder = finished / "out/mtl/seed0"
    plain = score(finished, folder, threshold=0.3).micro["fp"]
    for name in ("scenes.tsv", "scene_probabilities.tsv"):
        assert 0 < score(finished, folder, threshold=0.3, gate=folder / name).micro["fp"] < plain


def test_held_out_splits_may_lack_a_class_and_scenes(data, with_plots):
    rows = [("train", TRAINING), ("val", VALIDATION), ("eval", EVALUATION)]
    for name, text in rows:
        text = text if name == "train" else text.replace("$x^$ | y", "NA")
        (data / f"{name}.tsv").write_text(re.sub(r"\t(scene_label|home|park)", "", text))
    options = ["--method", "crnn", "--epochs", 1, "--threshold", 0.01]
    said = run(data, "--val", data / "val.tsv", *options).output
    assert said.index("so those classes cannot be tuned") < said.index("to train")
    assert "| crnn | 1 |" in said


def test_seeds_that_detect_in_different_clips_are_one_system(data, with_plots):
    (data / "eval.tsv").write_text(EVALUATION + "c/home_1.wav\thome\t0\t1\tNA\n")
    options = ["--method", "crnn", "--seeds", 2, "--epochs", 1]
    run(data, *options)
    for seed, clips in enumerate([("b/home_1", "b/park_1"), ("b/park_2", "c/home_1")]):
        rows = "".join(f"{clip}.wav\t0\t0.5\tNA\n" for clip in clips)
        (data / f"out/crnn/seed{seed}/predictions.tsv").write_text(rows)
    assert "| crnn | 2 | - | - | 7.69 ± 0.00 |" in run(data, *options).output


def test_the_summary_tells_segment_f_collar_f_and_psds1_apart(data):
    """Class NA is detected exactly. The other class's event of 10 s is detected 1 s late."""
    options = ["--method", "crnn", "--epochs", 1]
    run(data, *options)
    folder, events = (
        data / "out/crnn/seed0",
        {"home_1": (2, 11, "$x^$ | y"), "park_1": (0, 1, "NA")},
    )
    for file in (folder / "scores/b").iterdir():
        table = pd.read_csv(file, sep="\t")
        table[["NA", "$x^$ | y"]] = 0.0
        if file.stem in events:
            onset, offset, label = events[file.stem]
            table.loc[table["onset"].between(onset, offset, "left"), label] = 0.9
        table.to_csv(file, sep="\t", index=False)
    rows = (f"b/{clip}.wav\t{on}\t{off}\t{label}\n" for clip, (on, off, label) in events.items())
    (folder / "predictions.tsv").write_text("".join(rows))
    run(data, *options)
    row = read_overview(data, "crnn")
    assert row["Segment micro F"] == f"{100 * 2 * 10 / (10 + 11):.2f}"
    assert (row["Collar macro F"], row["PSDS1"]) == ("50.00", "100.00")


def test_evaluation_clips_without_any_event_are_summarised(data, with_plots):
    (data / "eval.tsv").write_text(HEADER + "b/park_2.wav\tpark\t\t\t\n")
    assert run(data, "--method", "mtl", "--epochs", 1).exit_code == 0
    assert read_overview(data, "mtl")["PSDS1"] == "-"


def test_a_run_that_detects_nothing_says_so_while_it_trains(data):
    said = run(data, "--method", "crnn", "--epochs", 1, "--threshold", 0.99).output
    assert re.search(r"epoch 1 of 1: event loss [\d.]+, detects nothing above 0.99\n", said)
    options = ["--method", "crnn", "--method", "cnn", "--epochs", 1, "--out", data / "other"]
    assert "detects nothing" not in run(data, *options, "--threshold", 0.01).output


def test_a_validation_split_is_checked_and_cannot_be_swapped(validated, data):
    shutil.copytree(validated / "out/mtl", data / "out/mtl")
    (data / "val.tsv").write_text(VALIDATION.replace("0.6", "0.7"))
    for options in ([], ["--val", data / "val.tsv"]):
        with pytest.raises(sam.SettingError, match="the validation split differs"):
            run(data, "--threshold", 0.4, *options)
    (data / "val.tsv").write_text(HEADER + "c/home_1.wav\thome\t\t\t\n")
    with pytest.raises(sam.InputError, match=r"needs events, and .*val\.tsv has none"):
        run(data, "--val", data / "val.tsv")

    (notice,) = load(data, training="train", validation="eval", evaluation="eval").notices
    assert re.match("3 evaluation file.* also in the validation split", notice)
    (notice,) = load(data, training="train", validation="train", evaluation="eval").notices
    assert re.match("3 validation file.* also in the training split", notice)


@pytest.mark.parametrize("kept", [0, 1, 5])
def test_a_damaged_history_is_named_and_the_advice_fixes_it(finished, data, kept, with_plots):
    history = shutil.copytree(finished / "out/mtl/seed0", data / "out/mtl/seed0") / "history.tsv"
    whole = history.read_text()
    history.write_text("".join(whole.splitlines(keepends=True)[:kept]))
    with pytest.raises(sam.InputError, match=r"history\.tsv is empty, incomplete .* Delete"):
        run(data, "--method", "mtl")
    history.unlink()
    assert ", epoch " not in run(data, "--method", "mtl").output
    assert history.read_text() == whole


class BrokenStream(io.StringIO):
    def write(self, _):
        raise BrokenPipeError


class Terminal(io.TextIOWrapper):
    def isatty(self):
        return True


@pytest.mark.parametrize(
    ("encoding", "stderr", "sign"),
    [("cp1252", None, "±"), ("koi8-r", BrokenStream(), r"\xb1")],
    ids=["closed", "broken"],
)
def test_training_survives_an_old_terminal_and_a_lost_stderr(
    data, monkeypatch, encoding, stderr, sign
):
    monkeypatch.chdir(data)
    command = "train-sed run --train train.tsv --eval eval.tsv --out 実験 --method cnn --seeds 2"
    terminal = Terminal(io.BytesIO(), encoding, write_through=True)
    with monkeypatch.context() as patch:
        patch.setattr(sys, "argv", f"{command} --channels 2 --epochs 1 --device cpu".split())
        patch.setattr(sys, "stdout", terminal)
        patch.setattr(sys, "stderr", stderr)
        cli.train_sed()
    header, _, row = terminal.buffer.getvalue().decode(encoding).splitlines()
    assert header.startswith("| Method |")
    assert sign in row
    assert (data / "実験/cnn/seed1/history.tsv").exists()


def test_an_absent_device_is_refused_before_any_work(data):
    with pytest.raises(sam.SettingError, match=r"no device 'cuda:99' here. Give --device .*'cpu'"):
        run(data, "--device", "cuda:99")
    assert not (data / "out").exists()


def test_adding_a_method_leaves_finished_runs_alone(data):
    run(data, "--method", "crnn", "--epochs", 1)
    stamps = {path: path.stat().st_mtime_ns for path in (data / "out/crnn").rglob("*")}
    run(data, "--method", "crnn", "--epochs", 1)
    result = run(data, "--method", "cnn", "--epochs", 1)
    assert stamps == {path: path.stat().st_mtime_ns for path in (data / "out/crnn").rglob("*")}
    assert re.search(r"\| cnn .*\n\| crnn ", result.output)


@pytest.mark.parametrize(
    ("options", "change", "message"),
    [
        (["--epochs", 3], None, "has had 4 epochs. Give --epochs 4 or more"),
        (["--beta", 1e-4], None, "scene_weight was 0.001 and is now 0.0001"),
        (
            [],
            lambda d: (d / "train.tsv").write_text(TRAINING.replace("0.3", "0.4")),
            "the training audio or annotations differ",
        ),
        ([], lambda d: shutil.copy(d / "b/park_2.wav", d / "b/park_1.wav"), "evaluation audio"),
    ],
)
def test_other_settings_or_data_are_refused(finished, data, options, change, message):
    before = contents(shutil.copytree(finished / "out/mtl", data / "out/mtl"))
    if change:
        change(data)
    with pytest.raises(sam.SettingError, match=message):
        run(data, *options)
    assert contents(data / "out/mtl") == before


@pytest.mark.parametrize("name", ["incidence.json", "mtl/seed0/predictions.tsv"])
def test_files_from_elsewhere_are_not_replaced(data, name):
    (data / "out" / name).parent.mkdir(parents=True)
    (data / "out" / name).write_text("mine")
    with pytest.raises(sam.InputError, match="choose another --out"):
        run(data)
    assert (data / "out" / name).read_text() == "mine"


def test_a_folder_in_use_is_refused(data):
    with experiment.lock_folder(data / "out"), pytest.raises(sam.InputError, match="Another"):
        run(data)


def full_gpu(*_):
    raise torch.cuda.OutOfMemoryError


@pytest.mark.parametrize("exhausted", [full_gpu, lambda *_: torch.empty(2**60, dtype=torch.int8)])
def test_full_memory_is_explained(data, monkeypatch, exhausted):
    monkeypatch.setattr("sceneaware_metrics.training.fitting.train_step", exhausted)
    with pytest.raises(sam.InputError, match="Lower --batch-size"):
        run(data)


def test_a_run_that_diverged_at_once_can_be_given_other_settings(data):
    with pytest.raises(sam.InputError, match="Lower --learning-rate"):
        run(data, "--method", "mtl", "--learning-rate", 1e30, "--batch-size", 1)
    assert run(data, "--method", "mtl").exit_code == 0


def rename_to_raw(root):
    (root / "b/park_2.wav").rename(root / "b/park_2.RAW")
    (root / "eval.tsv").write_text(EVALUATION.replace("park_2.wav", "park_2.RAW"))


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda d: (d / "b/park_2.wav").unlink(), "park_2.wav: no such file"),
        (lambda d: (d / "b/park_2.wav").write_text("text"), "park_2.wav: .*not recogni"),
        (
            lambda d: (d / "eval.tsv").write_text(EVALUATION.replace("\tpark", "\tpier")),
            "train.tsv lacks: 'pier'",
        ),
        (rename_to_raw, "park_2.RAW: a .raw file has no header"),
        (lambda d: soundfile.write(d / "b/park_2.wav", [1e25] * 99, 8000, "FLOAT"), "above 1e"),
        (
            lambda d: (d / "train.tsv").write_text(TRAINING.replace("\tpark", "\thome")),
            "two scenes",
        ),
    ],
)
def test_bad_data_is_named_before_training(data, change, message):
    change(data)
    with pytest.raises(sam.InputError, match=message):
        run(data)
    assert not list(data.glob("out/*/seed0"))


@pytest.mark.parametrize("option", [["--zeta", "nan"], ["--seeds", 0], ["--threshold", 2]])
def test_values_out_of_range_are_usage_errors(data, option):
    assert run(data, *option).exit_code == 2


@pytest.mark.parametrize("tables", [["train.tsv", "eval.tsv"], ["eval.tsv"], ["train.tsv"]])
def test_only_crnn_trains_without_scenes(data, tables):
    for name in tables:
        (data / name).write_text(
            re.sub(r"\t(scene_label|home|park)", "", (data / name).read_text())
        )
    with pytest.raises(sam.InputError, match="needs every clip's scene"):
        run(data, "--method", "mtl")
    run(data, "--method", "crnn", "--epochs", 1)
    row = read_overview(data, "crnn")
    assert (row["Segment micro F"] != "-", row["Segment micro HM"]) == (True, "-")


@pytest.mark.parametrize("header", ["filename\tscene_label\n", ""])
def test_cnn_needs_only_a_list_of_scenes(finished, data, header):
    for name, folder in (("train.tsv", "a"), ("eval.tsv", "b")):
        rows = [f"{clip}\t{clip[2:6]}\n" for clip in SECONDS if clip.startswith(folder)]
        (data / name).write_text(header + "".join(rows))
    with pytest.raises(sam.InputError, match=r"(use|Try) --method cnn"):
        run(data)
    assert run(data, "--method", "cnn").exit_code == 0
    expected = contents(finished / "out/cnn/seed0", "*.tsv")
    assert contents(data / "out/cnn/seed0", "*.tsv") == expected


def test_corrected_evaluation_annotations_are_scored_with_a_notice(finished, data):
    shutil.copytree(finished / "out/mtl/seed0", data / "out/mtl/seed0")
    shutil.copy(finished / "out/summary.md", data / "out")
    assert "scored again" not in run(data, "--method", "mtl").output
    (data / "eval.tsv").write_text(EVALUATION.replace("\t11\t", "\t9\t"))
    assert "scored again" in run(data, "--method", "mtl").output


def test_similar_labels_are_noticed_before_training(data):
    (data / "train.tsv").write_text(TRAINING.replace("1.5\tNA", "1.5\tNa"))
    said = run(data, "--method", "crnn", "--epochs", 1).output
    assert said.index("differ only in case") < said.index("to train")
    assert said.count("differ only in case") == 1


@pytest.mark.parametrize("onset", [0, 500])
def test_targets_and_notices(data, onset):
    (data / "eval.tsv").write_text(HEADER + f"a/park_1.wav\tpark\t{onset}\t1500\tNA\n")
    corpus = load(data, training="train", evaluation="eval")
    long, silent, _ = (example.active for example in corpus.examples)
    assert np.flatnonzero(long[:, 0]).tolist() == list(range(499, 525))
    assert np.flatnonzero(long[:, 1]).tolist() == list(range(5, 15))
    assert (silent.shape, silent.any()) == ((50, 2), False)
    assert [example.scene for example in corpus.examples] == [0, 0, 1]
    late, shared = corpus.notices
    assert "continue after their audio ends" in late
    assert "also in the training split" in shared


def test_a_jssed_folder_trains_as_it_is(data):
    for clip in SECONDS:
        (data / clip).with_suffix(".txt").write_text("0.1\t0.4\tbuspassby\n")
        (data / clip).with_suffix(".jams").write_text("{}")
    folders = ["--train", data / "a", "--eval", data / "b", "--scene-pattern", "([a-z]+)_"]
    assert run(data, *folders, "--method", "mtl", "--beta", 1e-6, "--epochs", 1).exit_code == 0
    scenes = pd.read_csv(data / "out/mtl/seed0/scenes.tsv", sep="\t")
    assert scenes["filename"].tolist() == ["home_1", "park_1", "park_2"]
    assert set(scenes["scene_label"]) <= {"home", "park"}
    hits = scenes["scene_label"] == ["home", "park", "park"]
    assert sam.evaluate_scenes(data / "b", scenes, scene_pattern="(.+)_").accuracy == hits.mean()

    with pytest.raises(sam.SettingError, match="among the annotations"):
        run(data, *folders, "--out", data / "a/runs")
    for extension in ("txt", "jams"):
        (data / f"b/park_2.{extension}").unlink()
    said = run(data, *folders, "--method", "cnn", "--epochs", 1, "--out", data / "other").output
    assert "park_2.wav, have no annotations" in said


def test_predict_repeats_a_runs_scores_and_replaces_nothing(finished, tmp_path):
    folder = finished / "out/mtl/seed0"
    command = ["predict", folder / "checkpoint.pt", finished / "b", "--out", tmp_path]
    assert train_sed(*command, "--threshold", 0).exit_code == 0
    assert contents(tmp_path / "scores") == contents(folder / "scores/b")
    events = pd.read_csv(tmp_path / "predictions.tsv", sep="\t")
    assert events["offset"].tolist() == [12.345, 12.345, 2, 2, 0.5, 0.5]  # joined across chunks
    with pytest.raises(sam.InputError, match="exists"):
        train_sed(*command)


def test_predict_mirrors_no_absolute_path(finished, tmp_path):
    files = [finished / "a/park_1.wav", finished / "b/park_1.wav"]
    train_sed("predict", finished / "out/mtl/seed0/checkpoint.pt", *files, "--out", tmp_path)
    assert set(contents(tmp_path / "scores")) == {"a/park_1.tsv", "b/park_1.tsv"}
    probabilities = pd.read_csv(
        tmp_path / "scene_probabilities.tsv", sep="\t", index_col="filename"
    )
    assert probabilities.index.tolist() == ["a/park_1.wav", "b/park_1.wav"]
    assert probabilities[["home", "park"]].sum(axis=1).tolist() == pytest.approx([1, 1])


def test_scene_probabilities_weigh_chunks_by_their_frames(finished):
    model = Model.load(finished / "out/cnn/seed0/checkpoint.pt")
    features = np.random.default_rng(0).normal(0, 30, (600, 64)).astype(np.float32)
    parts = {"whole": features, "first": features[:500], "rest": features[500:]}
    recordings = {name: Recording(part, len(part) / 50, "") for name, part in parts.items()}
    whole, first, rest = predict(model, recordings).probabilities.to_numpy()
    mean = first ** (5 / 6) * rest ** (1 / 6)
    assert abs(first - rest).max() > 1e-4
    np.testing.assert_allclose(whole, mean / mean.sum(), rtol=1e-6)


def test_a_long_recording_is_its_chunks_in_order(finished):
    model = Model.load(finished / "out/crnn/seed0/checkpoint.pt")
    features = np.random.default_rng(0).normal(size=(4620, 64)).astype(np.float32)
    pieces = [
        Recording(part, len(part) / 50, "") for part in np.split(features, range(500, 4620, 500))
    ]
    (whole,) = predict(model, {"whole": Recording(features, 92.4, "")}).scores.values
    alone = [predict(model, {"piece": piece}).scores.values[0] for piece in pieces]
    np.testing.assert_allclose(whole, np.concatenate(alone), atol=1e-5)


@pytest.mark.parametrize(
    "write",
    [
        lambda path, real: path.write_bytes(real.read_bytes()[:5000]),
        lambda path, real: path.write_text("text"),
        lambda path, real: torch.save(torch.zeros(3), path),
        lambda path, real: torch.save(torch.nn.ReLU(), path),
        lambda path, real: torch.save(torch.load(real) | {"format_version": 3}, path),
    ],
)
def test_other_files_are_not_taken_for_checkpoints(finished, tmp_path, write):
    write(tmp_path / "x.pt", finished / "out/cnn/seed0/checkpoint.pt")
    with pytest.raises(sam.InputError, match="is not a checkpoint"):
        train_sed("predict", tmp_path / "x.pt", finished / "b", "--out", tmp_path)


def test_score_files_stay_in_their_folder():
    clips = ["/data/a.wav", "../b.flac", "C:\\c\\rec.1"]
    assert name_score_files(clips) == ["data/a.tsv", "b.tsv", "c/rec.1.tsv"]
    with pytest.raises(sam.InputError, match="would share"):
        name_score_files(["a.wav", "a.flac"])


def test_demo_replaces_no_table(tmp_path):
    (tmp_path / "synthetic-data").mkdir()
    (table := tmp_path / "synthetic-data/development.tsv").write_text(TRAINING)
    with pytest.raises(sam.InputError, match="no such file"):
        train_sed("demo", "--out", tmp_path)
    assert table.read_text() == TRAINING


def test_demo_learns(tmp_path):
    assert train_sed("demo", "--out", tmp_path).exit_code == 0
    for method in ("crnn", "mtl-mfl1"):
        estimate = tmp_path / method / "seed0/predictions.tsv"
        reference = tmp_path / "synthetic-data/evaluation.tsv"
        assert sam.evaluate(reference, estimate, criterion=sam.Segment(0.02)).micro["f_score"] > 0.5
