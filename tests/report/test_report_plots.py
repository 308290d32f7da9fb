import io
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure

import sceneaware_metrics as sam
from sceneaware_metrics import report
from sceneaware_metrics.report.canvas import shorten

# Warnings of matplotlib and numpy are errors, but notices about the input are expected.
pytestmark = pytest.mark.filterwarnings(
    "error::UserWarning", "error::RuntimeWarning", "ignore::sceneaware_metrics.InputWarning"
)


def rows(axes):
    return [label.get_text() for label in axes.get_yticklabels()]


def columns(axes):
    return [label.get_text() for label in axes.get_xticklabels()]


def lines(axes):
    return {line.get_label(): line for line in axes.lines}


def legend(figure):
    return [text.get_text() for text in figure.legends[0].get_texts()]


def cell_at(axes, x, y):
    return columns(axes)[round(x)], rows(axes)[round(y)]


def bars(axes, label):
    return {
        (rows(axes)[round(line.get_ydata()[0])], onset, offset)
        for line in axes.lines
        if line.get_label() == label
        for onset, offset, _ in line.get_xdata().reshape(-1, 3)
    }


def test_map_has_counts_absent_cells_and_conflicts_in_place(result):
    (axes,) = report.plot_false_positives(result).axes
    counts = {cell_at(axes, *text.get_position()): text.get_text() for text in axes.texts}
    assert counts == {("street", "tap"): "3", ("home", "car"): "1", ("home", "dog"): "2"}
    assert rows(axes) == ["tap", "car", "dog"]
    (hatching,) = (cells for cells in axes.collections if cells.get_hatch())
    absent = {cell_at(axes, *path.vertices[:4].mean(0)) for path in hatching.get_paths()}
    assert absent == {("home", "car"), ("street", "dog"), ("street", "tap")}
    conflicts = [cell_at(axes, *point) for point in lines(axes)["Conflict"].get_xydata()]
    assert conflicts == [("street", "dog")]


def test_without_an_incidence_nothing_is_called_mild_or_severe(ref, est):
    result = sam.evaluate(ref, est, scene_pattern=r"(\w+)\.wav")
    assert legend(report.plot_false_positives(result)) == ["False positives"]
    assert legend(report.plot_class_scores(result)) == ["F", "IoU"]
    assert legend(report.plot_timelines(result))[:2] == ["False positive", "Miss"]


def test_class_scores_are_the_results(result):
    (axes,) = report.plot_class_scores(result).axes
    assert rows(axes) == ["car", "dog", "tap"]
    for label, name in {"F": "f_score", "HM": "hm", "IoU": "iou"}.items():
        assert [*lines(axes)[label].get_xdata()] == [*result.by_class.loc[rows(axes), name]]


@pytest.mark.parametrize("plot", [report.plot_false_positives, report.plot_class_scores])
def test_of_many_classes_the_worst_are_shown_and_that_is_said(large, plot):
    (axes,) = plot(large).axes
    assert set(rows(axes)) == {f"c{n}" for n in range(365, 395)}
    assert axes.get_ylabel() == "30 of 395 classes, by errors"


def test_all_classes_can_be_shown(large):
    assert len(rows(report.plot_class_scores(large, most=None).axes[0])) == 395
    f_scores = lines(report.plot_class_overview(large).axes[0])["F"].get_ydata()
    assert [*f_scores] == sorted(large.by_class["f_score"], reverse=True)


def test_leaderboard_has_values_and_intervals_best_first(ref, est, options):
    systems = {"a": est, "b": ref, "c": ref[:0]}
    board = sam.compare(ref, systems, rank_by="micro.error_rate", bootstrap=20, **options)
    values, sides = report.plot_leaderboard(board).axes
    ranking = board.ranking
    assert rows(values) == ["b", "a", "c"]
    assert "lower is better" in values.get_xlabel()
    assert [*values.lines[0].get_xdata()] == [*ranking["value"]]
    ends = [segment[:, 0].tolist() for segment in values.collections[0].get_segments()]
    assert ends == ranking[["low", "high"]].to_numpy().tolist()
    assert [*lines(sides)["HM"].get_xdata()] == [*ranking["hm"]]


def test_of_several_presets_one_must_be_named(ref, est):
    board = sam.compare(ref, {"a": est, "b": ref}, preset=["dcase2017-task3", "dcase2018-task4"])
    assert "Macro F" in report.plot_leaderboard(board, "dcase2018-task4").axes[0].get_xlabel()
    with pytest.raises(sam.SettingError, match="'dcase2017-task3', 'dcase2018-task4'"):
        report.plot_leaderboard(board)


def test_threshold_curves_are_the_results(swept):
    panels = report.plot_threshold_curves(swept).axes
    assert [axes.get_title() for axes in panels] == ["car", "dog", "tap"]
    dog = swept.curves[swept.curves["class"] == "dog"]
    line = lines(panels[1])["HM"]
    np.testing.assert_array_equal(line.get_xydata(), dog[["lowest_threshold", "hm"]])
    assert line.get_drawstyle() == "steps-pre"
    assert lines(panels[1])["Threshold used"].get_xdata()[0] == 0.5


def test_areas_under_the_drawn_steps_are_the_psds(swept):
    def area(line):
        assert line.get_drawstyle() == "steps-post"
        efpr, tpr = line.get_xydata().T
        return np.diff(efpr) @ tpr[:-1] / 2000

    overall, per_class = report.plot_psd_roc(swept).axes
    assert swept.psds > 0
    assert [*map(area, overall.lines)] == pytest.approx([swept.psds, swept.scene_psds])
    names = [text.get_text() for text in per_class.get_legend().get_texts()]
    assert [*map(area, per_class.lines)] == pytest.approx([*swept.by_class.loc[names, "psds"]])


def test_timelines_put_each_event_and_error_at_its_time(result):
    street, home = report.plot_timelines(result).axes
    assert street.get_title("left") == "street.wav · street"
    assert street.get_xlim() == (0, 10)
    assert bars(street, "Reference (above)") == {("car", 0, 6), ("dog", 8, 9)}
    assert bars(street, "Estimate (below)") == {("car", 0, 6), ("tap", 2, 5)}
    assert bars(street, "Severe false positive") == {("tap", 2, 5)}
    assert bars(street, "Miss") == {("dog", 8, 9)}
    assert bars(home, "Mild false positive") == {("dog", 4, 6)}


def test_timelines_of_named_clips_may_be_silent(table):
    ref = table(("a/loud.wav", 0, 1, "dog"), ("a/silent.wav", None, None, None))
    panels = report.plot_timelines(sam.evaluate(ref, ref), ["silent", "loud"]).axes
    assert [*map(rows, panels)] == [["no events"], ["dog"]]


def test_a_crowded_clip_keeps_lanes_for_its_reference(large):
    (axes,) = report.plot_timelines(large, "s0.wav").axes
    assert len({name for name, *_ in bars(axes, "Severe false positive")}) == 4
    assert len({name for name, *_ in bars(axes, "Reference (above)")}) == 4


def test_an_hour_is_cut_to_its_worst_stretch_or_drawn_with_few_bars(table):
    ref = table(*[("a.wav", n / 5, n / 5 + 0.1, "tick") for n in range(18_000)])
    result = sam.evaluate(ref, pd.concat([ref, table(("a.wav", 2000, 2010, "dog"))]))
    (axes,) = report.plot_timelines(result).axes
    assert axes.get_xlim() == (1800, 2160)
    assert axes.get_title("left") == "a.wav · worst 360 of 3,600 s"
    (axes,) = report.plot_timelines(result, seconds=None).axes
    assert len(bars(axes, "Reference (above)")) == 1
    assert bars(axes, "False positive") == {("dog", 2000, 2010)}


@pytest.mark.parametrize(
    ("plot", "message"),
    [
        (report.plot_false_positives, "scene_label"),
        (report.plot_threshold_curves, "curves=400"),
        (report.plot_psd_roc, "psds1"),
        (report.plot_causes, "no errors"),
        (report.plot_confusions, "No class is taken"),
        (report.plot_boundaries, "No detection differs"),
        (report.plot_timelines, "No clip has an error"),
    ],
)
def test_a_plot_without_data_says_what_it_needs(ref, plot, message):
    with pytest.raises(report.NothingToPlot, match=message):
        plot(sam.evaluate(ref, ref))


@pytest.mark.parametrize(
    ("keywords", "message"),
    [
        ({"most": 0}, "at least 1"),
        ({"lanes": -1}, "at least 1"),
        ({"most": "4"}, "at least 1"),
        ({"clips": ["home", "street"], "ax": Figure().subplots()}, "2 clips need as many axes"),
        ({"seconds": 0}, "above 0"),
        ({"clips": "park.wav"}, "no clip 'park.wav'"),
    ],
)
def test_bad_settings_are_refused(result, keywords, message):
    with pytest.raises(sam.SettingError, match=message):
        report.plot_timelines(result, **keywords)


def widths(axes, label):
    (found,) = (bars for bars in axes.containers if bars.get_label() == label)
    return [bar.get_width() for bar in found]


def test_causes_have_their_gains_and_counts(result):
    gains, counts = report.plot_causes(result).axes
    assert [name.partition(":")[0] for name in rows(gains)] == [
        "spurious",
        "undetected",
        "boundary",
    ]
    assert [bar.get_width() for bar in gains.patches] == [*100 * result.causes["gain"][:3]]
    assert widths(counts, "Severe false positive") == [4, 0, 0]
    assert widths(counts, "Mild false positive") == [0, 0, 2]
    assert widths(counts, "Miss") == [0, 3, 0]


def test_the_most_frequent_confusions_are_shown(table):
    ref = table(*[("a.wav", 2 * n, 2 * n + 1, label) for n, label in enumerate("AABC")])
    result = sam.evaluate(ref, ref.assign(event_label=[*"BBCA"]))
    (axes,) = report.plot_confusions(result, most=1).axes
    assert (rows(axes), [bar.get_width() for bar in axes.patches]) == (["A → B"], [2])
    assert axes.get_ylabel() == "1 of 3 pairs"


@pytest.mark.parametrize("criterion", ["segment", "event"])
def test_each_boundary_error_is_in_its_bin_or_an_outermost_one(table, criterion):
    ref = table(*[(f"{n}.wav", 2, 50, "dog") for n in range(20)])
    est = ref.assign(onset=[1.1] * 5 + [4] * 15, offset=[50] * 19 + [99])
    figure = report.plot_boundaries(sam.evaluate(ref, est, criterion=criterion))
    onsets, offsets = (steps.get_data() for steps in figure.axes[0].patches)
    assert [*onsets.values] == [*np.histogram(est["onset"] - 2, onsets.edges)[0]]
    assert (offsets.values[len(offsets.values) // 2], offsets.values[-1]) == (19, 1)
    assert legend(figure) == ["Onset, median +2 s", "Offset, median +0 s"]


def test_a_graded_cell_is_hatched_over_its_severe_share(ref, est, options):
    incidence = {"home": {"dog": 0.75, "tap": 1}, "street": {"car": 1, "dog": 1, "tap": 1}}
    figure = report.plot_false_positives(
        sam.evaluate(ref, est, **options | {"incidence": incidence})
    )
    (axes,) = figure.axes
    (hatching,) = (cells for cells in axes.collections if cells.get_hatch())
    corners = [path.vertices[:4] for path in hatching.get_paths()]
    shares = {cell_at(axes, *cell.mean(0)): np.ptp(cell[:, 0]) for cell in corners}
    assert shares == {("home", "dog"): 0.25, ("home", "car"): 1}
    assert legend(figure) == ["Mild share", "Severe share"]


def test_a_pooled_cell_is_hatched_over_the_share_that_its_folds_call_severe():
    def fold(clip, classes, end):
        ref, est = [(clip, "home", 0, 2, "dog")], [(clip, 0, end, "fan")]
        return sam.evaluate(ref, est, {"home": classes, "office": ["fan"]})

    figure = report.plot_false_positives(
        sam.pool([fold("a", ["dog", "fan"], 1), fold("b", ["dog"], 3)])
    )
    (hatching,) = (cells for cells in figure.axes[0].collections if cells.get_hatch())
    assert [np.ptp(path.vertices[:4, 0]) for path in hatching.get_paths()] == [0.75]
    assert legend(figure) == ["Mild share", "Severe share"]


def test_per_clip_has_severe_against_mild_for_each_class(ref, est):
    (axes,) = report.plot_false_positives(sam.evaluate(ref, est, "per-clip")).axes
    assert rows(axes) == ["tap", "car", "dog"]
    assert widths(axes, "Severe false positive") == [3, 1, 0]
    assert widths(axes, "Mild false positive") == [0, 0, 2]


def test_timelines_show_optional_events(ref, est):
    (axes,) = report.plot_timelines(sam.evaluate(ref[:3], est, optional=ref[3:]), "street").axes
    assert bars(axes, "Optional") == {("dog", 8, 9)}


def test_each_systems_curve_has_its_psds_as_its_area(ref, est, scores, options):
    systems = {"_one": scores, "two": sam.Runs({"a": est, "b": ref})}
    board = sam.compare(ref, systems, criterion=sam.PSDS(max_efpr=2000), **options)
    (axes,) = report.plot_psd_roc(board).axes
    ranking = board.ranking
    areas = [np.diff(line.get_xdata()) @ line.get_ydata()[:-1] / 2000 for line in axes.lines]
    assert areas == pytest.approx([*ranking["value"]])
    names = [f"{system} {value:.4f}" for system, value in ranking[["system", "value"]].to_numpy()]
    assert [text.get_text() for text in axes.get_legend().get_texts()] == names
    assert len(report.plot_psd_roc(board, most=1).axes[0].lines) == 1
    runs = lines(report.plot_leaderboard(board).axes[0])["One run"].get_xdata()
    assert [*runs] == [result.value for result in board.results if result.run]


def test_the_only_psds_preset_need_not_be_named(ref, options):
    def board(*presets):
        return sam.compare(ref, {"a": ref}, preset=[*presets, "dcase2018-task4"], **options)

    assert len(report.plot_psd_roc(board("psds1")).axes[0].lines) == 1
    with pytest.raises(report.NothingToPlot, match="one of 'psds1', 'psds2'"):
        report.plot_psd_roc(board("psds1", "psds2"))
    with pytest.raises(report.NothingToPlot, match="needs the PSDS criterion"):
        report.plot_psd_roc(board())


PLOTS = [getattr(report, name) for name in report.__all__ if name.startswith("plot_")]


@pytest.fixture(scope="module")
def with_all_plots(ref, scores, options):
    swapped = sam.Scores(scores.values, scores.clips, ["tap", "dog", "car"], hop=0.5)
    return sam.psds(
        ref.assign(offset=ref["offset"] + 1), swapped, curves=20, threshold=0.8, **options
    )


@pytest.mark.parametrize("plot", PLOTS)
@pytest.mark.parametrize("given", [1, 2])
def test_every_plot_draws_on_the_users_axes_and_nowhere_else(plot, given, with_all_plots):
    scored = (
        sam.Leaderboard([with_all_plots]) if plot is report.plot_leaderboard else with_all_plots
    )
    if plot is report.plot_differences:
        scored = sam.Leaderboard(sam.Result(name, with_all_plots.evaluation) for name in "ab")
    figure = Figure()
    panels = figure.subfigures(2)[0].subplots(3)
    assert plot(scored, ax=panels[0] if given == 1 else panels[:2]) is figure
    assert panels[0].has_data()
    assert not any(axes.has_data() for axes in panels[given:])
    assert (len(figure.axes), figure.legends, figure.texts) == (3, [], [])
    with pytest.raises(sam.SettingError, match="ax= takes matplotlib axes"):
        plot(scored, ax=figure)


@pytest.mark.parametrize("plot", [*PLOTS, lambda scored: report.write_report(scored, "page.html")])
def test_the_wrong_kind_of_object_is_named(plot, result):
    for wrong in result.by_class, [result], "est.csv", None:
        with pytest.raises(sam.SettingError, match=f"not this {type(wrong).__name__}"):
            plot(wrong)
    if plot in (report.plot_leaderboard, report.plot_differences):
        with pytest.raises(sam.SettingError, match="needs a leaderboard, not this Result"):
            plot(result)
    elif plot in PLOTS and plot is not report.plot_psd_roc:
        with pytest.raises(sam.SettingError, match="one result, not a leaderboard"):
            plot(sam.Leaderboard([result]))


def test_long_names_keep_both_ends():
    assert shorten("Electric_shaver_toothbrush") == "Electric_shaver_toothbrush"
    name = shorten("team_" + "x" * 10_000 + "_run7")
    assert name.startswith("team_") and name.endswith("_run7") and len(name) < 50


def test_a_figure_saves_as_pdf_and_shows_in_a_notebook(result):
    figure, file = report.plot_false_positives(result), io.BytesIO()
    figure.savefig(file, format="pdf")
    assert isinstance(figure, Figure)
    assert file.getvalue().startswith(b"%PDF")
    assert ">street</text>" in figure._repr_svg_()


def test_global_state_is_left_alone(tmp_path):
    script = """
import sys
import sceneaware_metrics as sam
assert "matplotlib" not in sys.modules
import matplotlib
matplotlib.rcParams["font.size"] = 11
before = repr(dict.items(matplotlib.rcParams))
from sceneaware_metrics import report
events = [{"filename": "a", "onset": 0, "offset": 1, "event_label": "dog"}]
result = sam.evaluate(events, events)
report.plot_class_scores(result)
report.write_report(result, "report.html")
assert repr(dict.items(matplotlib.rcParams)) == before
assert "matplotlib.pyplot" not in sys.modules
"""
    run = subprocess.run([sys.executable, "-c", script], cwd=tmp_path, capture_output=True)
    assert (run.returncode, run.stdout, run.stderr) == (0, b"", b"")
