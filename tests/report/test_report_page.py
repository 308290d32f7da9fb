import os
import re
import subprocess
import sys
import warnings
from concurrent.futures import ThreadPoolExecutor
from html.parser import HTMLParser

import matplotlib
import numpy as np
import pytest

import sceneaware_metrics as sam
from sceneaware_metrics.report import plot_causes, plot_class_scores, write_report
from sceneaware_metrics.report.canvas import use_settings
from sceneaware_metrics.report.page import _describe_costliest_cause

# Warnings of matplotlib and numpy are errors, but notices about the input are expected.
pytestmark = pytest.mark.filterwarnings(
    "error::UserWarning", "error::RuntimeWarning", "ignore::sceneaware_metrics.InputWarning"
)

RANKING = ["Ranking", "Where the systems differ"]
MAP, CLASSES = "False positives by scene and class", "Scores per class"
CURVES, CLIPS = "Threshold curves", "The worst clips"
CAUSES, BOUNDARIES, RECALL = "Causes of errors", "Boundary errors", "Recall by length"
DIAGNOSIS, ROCS = [CAUSES, BOUNDARIES, RECALL], "PSD-ROCs of the systems"


class Page(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.source = path.read_text(encoding="utf-8")
        self.tags, self.attributes, self.texts = [], [], {}
        self.feed(self.source)
        self.figures = re.findall(r"<b>Figure \d+\. (.*?)\.</b>", self.source)

    def handle_starttag(self, tag, attributes):
        self.tags.append(tag)
        self.attributes += attributes

    def handle_data(self, data):
        if data.strip():
            self.texts.setdefault(self.tags[-1], []).append(data.strip())


@pytest.fixture
def page_of(tmp_path):
    def write(scored, **keywords):
        write_report(scored, tmp_path / "report.html", **keywords)
        return Page(tmp_path / "report.html")

    return write


def test_one_system_has_its_plots_numbers_and_signature_and_needs_no_other_file(page_of, swept):
    page = page_of(swept)
    assert page.figures == [CAUSES, RECALL, MAP, CLASSES, "PSD-ROC", CURVES, CLIPS]
    assert page.texts["code"] == [swept.signature]
    assert {f"{swept.psds:.4f}", f"{100 * swept.micro['hm']:.2f}"} <= set(page.texts["td"])

    ids = [value for name, value in page.attributes if name == "id"]
    assert len(ids) == len(set(ids))
    links = [value for name, value in page.attributes if name.endswith(("href", "src"))]
    assert {*links, *re.findall(r"url\((.*?)\)", page.source)} <= {f"#{name}" for name in ids}
    assert "://" not in page.source


def test_the_same_bytes_whatever_the_users_style(page_of, result):
    usual = page_of(result).source
    with matplotlib.rc_context({"font.size": 30, "text.usetex": True, "axes.facecolor": "black"}):
        assert page_of(result).source == usual


def test_threads_write_the_same_bytes_and_keep_the_users_settings(tmp_path, table):
    result = sam.evaluate(table(("a.wav", 0, 1, "犬")), table(("a.wav", 0, 1, "犬")))

    def written(number):
        write_report(result, tmp_path / f"{number}.html")
        return (tmp_path / f"{number}.html").read_bytes()

    def font_size(_):
        return plot_class_scores(result).axes[0].title.get_fontsize()

    with matplotlib.rc_context({"font.size": 30}), ThreadPoolExecutor(6) as pool:
        usual, own_size = written("alone"), font_size(0)
        before = dict(dict.items(matplotlib.rcParams)), warnings.filters[:]
        pages, sizes = pool.map(written, range(4)), pool.map(font_size, range(4))
        assert (set(pages), set(sizes)) == ({usual}, {own_size})
        assert (dict(dict.items(matplotlib.rcParams)), warnings.filters) == before


def test_a_setting_made_while_a_page_is_drawn_is_kept():
    with matplotlib.rc_context({"svg.fonttype": "path"}):
        with use_settings({"svg.fonttype": "none"}):
            matplotlib.rcParams["font.size"] = 30
        assert [matplotlib.rcParams[key] for key in ("font.size", "svg.fonttype")] == [30, "path"]


def test_the_page_leads_with_the_costliest_cause(page_of, ref, est, options):
    page = page_of(sam.evaluate(ref, est, diagnose=True, **options))
    assert page.texts["p"][2] == (
        "The cause that costs most is “spurious”: a detection with no event. It accounts for "
        "4 of 6 false positives. Fixing it would raise micro HM from 60.61 to 80.00 %."
    )
    assert "Without the severe ones, micro F would be 80.00 %." in page.texts["p"]
    assert page.texts["h4"].count(CAUSES) == 1


@pytest.mark.parametrize(
    ("incidence", "figure", "term"),
    [
        ("per-clip", "False positives by class", "in the same clip"),
        ({"home": {"dog": 0.5, "tap": 1}, "street": {"car": 1}}, MAP, "plausibility"),
    ],
)
def test_each_kind_of_severity_is_explained(page_of, ref, est, options, incidence, figure, term):
    page = page_of(sam.evaluate(ref, est, **options | {"incidence": incidence}))
    assert page.figures == [*DIAGNOSIS, figure, CLASSES, CLIPS]
    assert term in page.source.partition("<footer")[2]


def test_tags_have_no_causes_or_timelines(page_of, ref, scores, options):
    page = page_of(sam.evaluate(ref, scores, criterion="clip", curves=20, **options))
    assert page.figures == [MAP, CLASSES, CURVES]


def test_confidences_have_curves(cli, tmp_path, ref, est):
    ref.to_csv("ref.csv", index=False)
    est.assign(confidence=[0.9, 0.3, 0.8, 0.6]).to_csv("est.csv", index=False)
    run = cli("--ref", "ref.csv", "--est", "est.csv", "--report", "r.html")
    page = Page(tmp_path / "r.html")
    assert (run.status, page.figures) == (0, [*DIAGNOSIS, CLASSES, CURVES, CLIPS])
    assert "Threshold used" not in page.texts["text"]


def test_rules_that_cannot_be_swept_have_all_but_curves(cli, tmp_path, ref, est):
    ref[:3].to_csv("ref.csv", index=False)
    ref[3:].to_csv("optional.csv", index=False)
    est.assign(confidence=0.9).to_csv("est.csv", index=False)
    rules = "--criterion", "overlap", "--optional", "optional.csv", "--threshold", 0.5
    run = cli("--ref", "ref.csv", "--est", "est.csv", *rules, "--report", "r.html")
    assert (run.status, Page(tmp_path / "r.html").figures) == (0, [*DIAGNOSIS, CLASSES, CLIPS])


def test_every_run_has_tables_and_the_most_typical_has_plots(page_of, table):
    runs = {f"seed{end}": table(("a.wav", 0, end, "dog")) for end in (1, 9, 4)}
    page = page_of(sam.compare(table(("a.wav", 0, 10, "dog")), {"crnn": sam.Runs(runs)}))
    assert page.texts["summary"] == ["crnn: seed4", "crnn: seed9", "crnn: seed1"]
    assert page.texts["span"] == [
        "plots and tables; nearest to the mean of 3 runs",
        *["tables"] * 2,
    ]
    assert page.figures == ["Ranking", *DIAGNOSIS, CLASSES, CLIPS]


def test_the_total_of_a_challenge_comes_first(page_of, ref, est):
    presets = ["dcase2018-task4", "dcase2019-task4"]
    results = sam.compare(ref, {"a": est, "b": ref}, preset=presets).results
    page = page_of(sam.Leaderboard(results, weights=dict.fromkeys(presets, 1)), detailed=0)
    assert page.texts["h2"] == ["combined", *presets]
    assert page.figures == ["Ranking", *RANKING * 2]
    assert {"System", "combined", *presets} <= set(page.texts["th"])
    alone = [result for result in results if result.system == "a"]
    page = page_of(sam.Leaderboard(alone, weights=dict.fromkeys(presets, 1)), detailed=0)
    assert (page.texts["h2"], page.figures) == (presets, [])
    assert "combined" in page.texts["th"]


def test_the_same_bytes_in_every_process(tmp_path, ref, est):
    ref.assign(scene_label=ref["filename"]).to_csv(tmp_path / "ref.csv")
    est.to_csv(tmp_path / "est.csv")
    command = "-m sceneaware_metrics --ref ref.csv --est est.csv --incidence ref.csv --report"
    for seed in "12":
        run = subprocess.run(
            [sys.executable, *command.split(), f"{seed}.html"],
            cwd=tmp_path,
            env=os.environ | {"PYTHONHASHSEED": seed},
            capture_output=True,
        )
        assert (run.returncode, run.stderr) == (0, b"")
    assert (tmp_path / "1.html").read_bytes() == (tmp_path / "2.html").read_bytes()
    assert Page(tmp_path / "1.html").figures == [*DIAGNOSIS, MAP, CLASSES, CLIPS]


def test_fifty_systems_all_have_tables_and_the_best_three_have_plots(page_of, table):
    ref = table(("a.wav", 0, 60, "dog"))
    systems = {f"system{n:02}": table(("a.wav", 0, n + 1, "dog")) for n in range(50)}
    page = page_of(sam.compare(ref, systems))
    assert page.figures == [*RANKING, *[*DIAGNOSIS, CLASSES, CLIPS] * 3]
    assert page.texts["summary"] == [*reversed(systems)]
    assert page.texts["span"] == ["plots and tables"] * 3 + ["tables"] * 47
    assert len(page.source) < 600_000


def test_each_preset_has_a_chapter(page_of, ref, est):
    presets = ["dcase2017-task3", "dcase2018-task4"]
    page = page_of(sam.compare(ref, {"a": est, "b": ref}, preset=presets), detailed=0)
    assert page.texts["h2"] == page.texts["a"] == presets
    assert page.figures == RANKING * 2


def test_detailed_may_be_all_but_not_negative(page_of, ref):
    board = sam.compare(ref, dict.fromkeys("abcd", ref))
    assert page_of(board, detailed=None).figures == [*RANKING, *[RECALL, CLASSES] * 4]
    with pytest.raises(sam.SettingError, match="at least 0"):
        page_of(board, detailed=-1)


def test_a_malformed_submission_is_named_and_the_rest_are_ranked(cli, tmp_path, ref):
    ref.to_csv("ref.csv", index=False)
    ref.assign(offset="soon").to_csv("bad.csv", index=False)
    run = cli("--ref", "ref.csv", "--est", "ref.csv", "--est", "bad.csv", "--report", "r.html")
    page = Page(tmp_path / "r.html")
    assert run.status == 1
    assert page.texts["h4"][0] == "Not ranked"
    assert "bad.csv" in page.texts["p"]
    assert "line 2" not in page.source
    assert page.texts["summary"] == ["ref.csv"]


def test_only_failures(page_of, ref):
    page = page_of(sam.compare(ref, {"bad": ref.assign(offset="soon")}))
    assert (page.texts["h4"], page.figures) == (["Not ranked"], [])


def test_empty_and_perfect_estimates(page_of, ref, options):
    assert page_of(sam.evaluate(ref, ref[:0], **options)).figures == [
        CAUSES,
        RECALL,
        MAP,
        CLASSES,
        CLIPS,
    ]
    assert page_of(sam.evaluate(ref, ref, **options)).figures == [RECALL, MAP, CLASSES]


def test_a_reference_without_events(page_of, table, scores, options):
    silent = table(("home.wav", None, None, None), ("street.wav", None, None, None))
    assert page_of(sam.evaluate(silent, silent)).figures == []
    assert CURVES in page_of(sam.psds(silent, scores, curves=20, **options)).figures


def test_operating_points_have_no_counts(page_of, ref, est, options):
    systems = {"a": sam.OperatingPoints([est, ref]), "b": sam.OperatingPoints([est, ref[:0]])}
    board = sam.compare(ref, systems, preset="psds1", **options)
    assert page_of(board).figures == [RANKING[0], ROCS, RANKING[1], "PSD-ROC", "PSD-ROC"]


@pytest.mark.filterwarnings("error::FutureWarning")
def test_published_counts_have_no_times(page_of, result, options):
    counts = result.by_scene_class.rename_axis(["scene_label", "event_label"]).reset_index()
    assert page_of(sam.from_counts(counts, options["incidence"])).figures == [MAP, CLASSES]


def test_395_classes_are_all_in_a_folded_table(page_of, large):
    page = page_of(large)
    assert page.figures == [CAUSES, RECALL, MAP, CLASSES, "Scores of all classes", CLIPS]
    assert page.texts["summary"] == ["Per class"]
    assert set(large.classes) <= set(page.texts["td"])
    assert {"30 of 395 classes, by errors", "12 of 20 scenes, by errors"} <= set(page.texts["text"])


def test_names_stay_text(page_of, table):
    labels = ["$x$", r"$\oops{$", "<script>f()</script>", "_under", "犬の声", "हिन्दी", "{{ 1 }}"]
    classes = [*labels, "W" * 300, "new\nline\x1b"]
    clip, scene, system = "$c$</svg>.wav", "_$s$<img>", "$n$</title><iframe>"
    ref = table(*[(clip, n, n + 1, name) for n, name in enumerate(classes)])
    values = np.random.default_rng(0).random((1, 10, len(classes)))
    board = sam.compare(
        ref.assign(scene_label=scene),
        {system: sam.Scores(values, [clip], classes, hop=1), "<script>": "<embed>.csv"},
        incidence={scene: classes[:4]},
        preset="psds1",
        clips=10,
        curves=20,
    )
    page = page_of(board)
    assert page.figures == [
        "Ranking",
        ROCS,
        *DIAGNOSIS,
        "Confusions",
        MAP,
        CLASSES,
        "PSD-ROC",
        CURVES,
        CLIPS,
    ]
    assert not {"script", "img", "iframe", "embed"} & set(page.tags)
    for label in *labels, r"new\nline\x1b":
        assert label in page.texts["td"]
        assert page.texts["text"].count(label) >= 4  # all but the timeline have every class
    assert {system, scene, f"{clip} · {scene} · 8 of 9 classes"} <= set(page.texts["text"])
    assert "\x1b" not in page.source


def test_real_frame_scores_from_the_command(cli, tmp_path, shared):
    data = shared / "dcase2023"
    inputs = ["--ref", data / "ground_truth.tsv", "--clips", data / "audio_durations.tsv"]
    run = cli(*inputs, "--scores", data / "scores", "--preset", "psds1", "--report", "r.html")
    assert (run.status, run.err) == (0, "")
    assert Page(tmp_path / "r.html").figures == [
        *DIAGNOSIS,
        "Confusions",
        CLASSES,
        "PSD-ROC",
        CURVES,
        CLIPS,
    ]


def test_the_gain_of_an_error_rate_is_its_fall():
    ref, est = [(0, 4, "dog")], [(0, 4, "dog"), (6, 7, "dog")]
    result = sam.evaluate(ref, est, rank_by="micro.error_rate")
    assert _describe_costliest_cause(result).endswith("lower micro ER from 0.2500 to 0.0000.")
    assert [bar.get_width() for bar in plot_causes(result).axes[0].patches] == [0.25]
