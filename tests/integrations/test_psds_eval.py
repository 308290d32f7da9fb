import pickle

import numpy as np
import pandas as pd
import pytest

import sceneaware_metrics as sam
from sceneaware_metrics.integrations import psds_eval


def events(*rows):
    return pd.DataFrame(rows, columns=["filename", "onset", "offset", "event_label"])


CAT, CAR = ("a.wav", 0, 2, "cat"), ("b.wav", 1, 3, "car")
FOUND = events(CAT, CAR, ("silent.wav", 0, 1, "car"))
CLIPS = pd.DataFrame(
    {
        "filename": ["a.wav", "b.wav", "silent.wav"],
        "duration": [30, 30, 60],
        "scene_label": ["home", "street", "home"],
    }
)


def constraints(rows):
    return pd.DataFrame(rows, columns=["class_name", "constraint", "value"])


def scorer(**settings):
    return psds_eval.PSDSEval(ground_truth=events(CAT, CAR), metadata=CLIPS, **settings)


@pytest.mark.filterwarnings("error")
def test_all_clips_of_the_metadata_count():
    found = scorer()
    found.add_operating_point(FOUND, info={"threshold": 0.5})
    found.add_operating_point(pd.DataFrame())
    score = pickle.loads(pickle.dumps(found)).psds(max_efpr=100)
    assert (score.value, score.plt.xp.tolist(), score.plt.yp.tolist()) == (0.85, [0, 30], [0.5, 1])
    assert (found.psds().value, found.psds().max_efpr, found.psds(max_efpr=10).value) == (
        0.5,
        30,
        0.5,
    )
    assert found.compute_macro_f_score(FOUND) == ((1 + 2 / 3) / 2, {"car": 2 / 3, "cat": 1})
    assert (found.num_operating_points(), found.operating_points["threshold"][0]) == (2, 0.5)
    found.clear_all_operating_points()
    with pytest.raises(psds_eval.psds.PSDSEvalError, match="no operating points"):
        found.psds()


def test_an_incidence_appends_hm_or_scene_psds():
    found, rooms = scorer(), {"home": ["Cat"], "street": ["Car"]}
    found.add_operating_point(FOUND)
    found.add_operating_point(events())
    score = found.psds(max_efpr=100, incidence=rooms)
    assert (score.value, score.scene_psds) == (0.85, 0.7)
    assert found.compute_macro_f_score(FOUND, incidence=rooms)[2:] == (0.75, {"car": 0.5, "cat": 1})


@pytest.mark.filterwarnings("error")
def test_tables_as_desed_task_builds_them():
    found = scorer()
    untyped = FOUND[["event_label", "onset", "offset", "filename"]].astype(object)
    for table in untyped, untyped[:0], pd.DataFrame():
        found.add_operating_point(table.assign(index=range(1, len(table) + 1)).set_index("index"))
    assert found.psds(max_efpr=100).value == 0.85


def test_a_class_without_a_hit_is_left_out_and_the_warning_gives_our_mean():
    with pytest.warns(sam.InputWarning, match="without a hit: 'car'.* 0.5000 instead of 1.0000"):
        mean, by_class = scorer().compute_macro_f_score(events(CAT))
    assert (mean, by_class["cat"], np.isnan(by_class["car"])) == (1, 1, True)


def test_the_curves_and_the_selected_points_of_each_class():
    found = scorer()
    found.add_operating_point(events(CAT), info={"threshold": 0.9})
    found.add_operating_point(events(CAT, CAR, ("a.wav", 0, 1, "car")), info={"threshold": 0.1})
    by_fpr, by_ctr, by_efpr = found.psd_roc_curves(alpha_ct=0.5)
    assert (by_fpr.xp.tolist(), by_fpr.yp.tolist()) == ([0, 30], [[0, 1], [1, 1]])
    # One cross-trigger in the 2 s of the cat is 1,800 per hour.
    assert (by_ctr.xp[:2].tolist(), by_efpr.xp.tolist()) == ([0, 1800], [0, 930])
    assert by_efpr.mean.tolist() == found.psds(alpha_ct=0.5).plt.mean.tolist()
    rows = [("car", "tpr", 1), ("car", "efpr", 100), ("car", "tpr", 2), ("cat", "fscore", None)]
    selected = found.select_operating_points_per_class(constraints(rows), alpha_ct=0.5)
    assert selected.iloc[0].tolist() == ["car", 1, 30, 930, 2 / 3, 0.1]
    assert selected["threshold"].fillna(-1).tolist() == [0.1, 0.9, -1, 0.9]

    axes = pytest.importorskip("matplotlib.figure").Figure().add_subplot()
    psds_eval.plot_per_class_psd_roc(by_fpr, found.class_names, axes=axes, xlabel="FPR", xlim=50)
    assert [text.get_text() for text in axes.get_legend().texts] == ["car", "cat", "mean"]
    assert (axes.lines[0].get_xydata().tolist(), axes.get_xlim()) == ([[0, 0], [30, 1]], (0, 50))


def test_other_clips_and_classes_are_left_out_with_a_warning():
    """The 2024 recipe hands over the detections on MAESTRO too."""
    found = events(CAT, CAR, ("a.wav", 4, 5, "tram"), ("park.wav", 0, 1, "cat"))
    with pytest.warns(sam.InputWarning, match="'tram', 'park.wav'") as caught:
        assert scorer().compute_macro_f_score(found) == (1, {"car": 1, "cat": 1})
    assert caught[0].filename == __file__


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: scorer(dtc_threshold=2), "dtc"),
        (lambda: scorer(duration_unit="week"), "week"),
        (lambda: scorer().compute_macro_f_score(FOUND, beta=2), "beta"),
        (lambda: scorer().psds(en_interp=True), "en_interp"),
        (lambda: scorer().psd_roc_curves(0, linear_interp=True), "linear_interp"),
        (lambda: scorer().psd_roc_curves(2), "alpha_ct"),
        (lambda: scorer().select_operating_points_per_class(constraints([("x", "tpr", 1)])), "'x'"),
        (lambda: scorer().select_operating_points_per_class(constraints([("cat", "f", 1)])), "'f'"),
        (lambda: scorer().set_ground_truth(FOUND, CLIPS), "once"),
        (lambda: psds_eval.PSDSEval().add_operating_point(FOUND), "no ground truth"),
    ],
)
def test_what_cannot_be_honoured_is_an_error(call, message):
    with pytest.raises(psds_eval.PSDSEvalError, match=message):
        call()


def test_the_plot_goes_on_to_the_limit():
    axes, found = pytest.importorskip("matplotlib.figure").Figure().add_subplot(), scorer()
    found.add_operating_point(FOUND)
    found.add_operating_point(events())
    psds_eval.plot_psd_roc(found.psds(max_efpr=100), en_std=True, axes=axes)
    assert axes.lines[0].get_xydata().tolist() == [[0, 0.5], [30, 1], [100, 1]]
    assert len(axes.lines) == 3


@pytest.mark.filterwarnings("ignore")
def test_whole_results_equal_the_originals(files):
    original = pytest.importorskip("psds_eval")
    truth, durations = (pd.read_csv(path, sep="\t") for path in files[:2])
    scores, results, curves, selected = sam.read_scores(files[2]), [], [], []
    points = {threshold: scores.detections(threshold) for threshold in (0.1, 0.3, 0.5, 0.7)}
    points = {key: t.assign(filename=t["filename"] + ".wav") for key, t in points.items()}
    limits = [("tpr", 0.6), ("tpr", 1), ("fpr", 0.7), ("efpr", 2), ("fscore", None)]
    wanted = constraints([(c, *limit) for c in scores.classes for limit in limits])
    for package in (psds_eval, original):
        found = package.PSDSEval(
            0.5, 0.6, ground_truth=truth.dropna(), metadata=durations, duration_unit="minute"
        )
        for threshold, table in points.items():
            found.add_operating_point(table, info={"threshold": threshold})
        areas = found.psds(), found.psds(0.5, 1, 2.5)
        f_scores = found.compute_macro_f_score(points[0.7])
        results.append((found.class_names, found.threshold, f_scores, areas))
        curves.append(found.psd_roc_curves(alpha_ct=0.5))
        selected.append(found.select_operating_points_per_class(wanted, alpha_ct=0.5))
    pd.testing.assert_frame_equal(*selected)
    for ours, theirs in zip(*curves, strict=True):
        for pair in zip(ours, theirs, strict=True):
            np.testing.assert_allclose(*pair, atol=1e-9)
    (*plain, (mean, by_class), areas), (*expected, their_f, their_areas) = results
    assert plain == expected
    assert (mean, by_class) == (pytest.approx(their_f[0]), pytest.approx(their_f[1], nan_ok=True))
    assert [*map(type, [mean, *by_class.values()])] == [type(their_f[0])] * (len(by_class) + 1)
    for score, other in zip(areas, their_areas, strict=True):
        assert (score._fields, score.plt._fields) == (other._fields, other.plt._fields)
        assert [*map(type, (score[0], *score[2:]))] == [*map(type, (other[0], *other[2:]))]
        assert (score[0], *score[2:]) == pytest.approx((other[0], *other[2:]))
        # The original repeats a height at each rate of any point, so compare between its rates.
        wide = np.diff(other.plt.xp) > 1e-9
        steps = score.plt.xp.searchsorted(other.plt.xp[1:][wide] - 1e-9) - 1
        for name in ("yp", "mean", "std"):
            heights = getattr(other.plt, name)[:-1][wide]
            assert getattr(score.plt, name)[steps] == pytest.approx(heights)
