import math

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import average_precision_score, roc_auc_score

import sceneaware_metrics as sam
from sceneaware_metrics.integrations import sed_scores_eval as ours

io = ours.io
medfilt = ours.base_modules.postprocessing.medfilt
RATIOS = {"dtc_threshold": 0.5, "gtc_threshold": 0.6}
COLLARS = {"onset_collar": 0.25, "offset_collar": 0.25, "offset_collar_rate": 0.3}
SETTINGS = {
    "collar": COLLARS,
    "intersection": RATIOS,
    "segment": {"segment_length": 0.5},
    "clip": {},
}
ROOMS = {"home": ["cat"], "street": ["car"]}
TRUTH = {"a": [(0.0, 2.0, "cat")], "b": [(1.0, 3.0, "car")]}
SECONDS, SCENES = {"a": 60.0, "b": 60.0}, {"a": "home", "b": "street"}


def table(cat, car):
    return io.create_score_dataframe(np.transpose([cat, car]), [0, 1, 2, 3, 60], ["cat", "car"])


SCORES = {"b": table([0] * 4, [0, 0.6, 0.6, 0]), "a": table([0.9, 0.9, 0, 0], [0.7, 0, 0, 0])}


def assert_same(found, other, path="result"):
    """Equal in every type, key, length and value."""
    assert type(found) is type(other), path
    if isinstance(found, dict):
        assert found.keys() == other.keys(), path
        for key in found:
            assert_same(found[key], other[key], f"{path}[{key!r}]")
    elif isinstance(found, tuple | list):
        for index, pair in enumerate(zip(found, other, strict=True)):
            assert_same(*pair, f"{path}[{index}]")
    elif isinstance(found, str):
        assert found == other, path
    else:
        assert np.shape(found) == np.shape(other), path
        np.testing.assert_allclose(found, other, rtol=0, atol=1e-9, err_msg=path)


# Against the original.


@pytest.fixture(scope="module")
def theirs():
    return pytest.importorskip("sed_scores_eval")


def side_by_side(theirs, files, family, name, *arguments, **settings):
    truth, durations, scores = files
    inputs = [io.read_sed_scores(scores), truth]
    if family == "segment" or name == "psds":
        inputs.append(durations)
    calls = (getattr(getattr(package, f"{family}_based"), name) for package in (ours, theirs))
    return [call(*inputs, *arguments, **SETTINGS[family] | settings) for call in calls]


@pytest.mark.parametrize("family", SETTINGS)
@pytest.mark.filterwarnings("ignore:.*precision of 1")
def test_f_scores_equal_the_originals(theirs, files, family):
    assert_same(*side_by_side(theirs, files, family, "fscore", 0.3))
    assert_same(*side_by_side(theirs, files, family, "best_fscore"))


@pytest.mark.parametrize("limit", [{"min_precision": 0.9}, {"min_recall": 0.9}])
@pytest.mark.filterwarnings("ignore:.*precision of 1")
def test_limits_on_the_best_threshold_equal_the_originals(theirs, files, limit):
    assert_same(*side_by_side(theirs, files, "segment", "best_fscore", **limit))


@pytest.mark.parametrize("family", SETTINGS)
@pytest.mark.parametrize("name", ["fscore_curve", "precision_recall_curve"])
def test_curves_equal_the_originals(theirs, files, family, name):
    assert_same(*side_by_side(theirs, files, family, name))


@pytest.mark.parametrize("family", ["segment", "clip"])
@pytest.mark.filterwarnings("ignore:invalid value")  # a class that is in every clip
def test_roc_curves_and_average_precision_equal_the_originals(theirs, files, family):
    assert_same(*side_by_side(theirs, files, family, "average_precision"))
    (values, curves), (their_values, their_curves) = side_by_side(theirs, files, family, "auroc")
    undefined = [label for label in values if math.isnan(values[label])]
    assert undefined == [label for label, value in their_values.items() if math.isnan(value)]
    for label in curves.keys() - undefined:
        assert_same(curves[label], their_curves[label])
    assert_same(*({k: type(v).__name__ for k, v in d.items()} for d in (values, their_values)))


@pytest.mark.parametrize(
    "settings",
    [
        {"alpha_st": 1},
        {"cttc_threshold": 0.3, "alpha_ct": 0.5, "max_efpr": 400},
        {"unit_of_time": "minute", "max_efpr": 2, "num_jobs": 1},
    ],
)
def test_psds_equals_the_originals(theirs, files, settings):
    found, other = side_by_side(theirs, files, "intersection", "psds", **settings)
    if files[0].parent.name == "dcase2023":
        # Of several scores that give one step, ours is the highest and the original's the lowest.
        for label, (*_, scores) in found[3].items():
            assert (scores >= other[3][label][2]).all()
            other[3][label][2][:] = scores
    assert_same((found[0], dict(found[1]), *found[2:]), other)


def test_files_and_tables_equal_the_originals(theirs, files, tmp_path):
    truth, durations, folder = files
    for name, source in [
        ("read_ground_truth_events", truth),
        ("read_ground_truth_events", pd.read_csv(truth, sep="\t")),
        ("read_ground_truth_tags", truth),
        ("read_audio_durations", durations),
    ]:
        assert_same(getattr(io, name)(source), getattr(theirs.io, name)(source))
    scores, lazy = io.read_sed_scores(folder), theirs.io.lazy_sed_scores_loader(folder)
    assert_same(scores, theirs.io.read_sed_scores(folder))
    assert_same(io.scores_to_event_list(lazy, 0.4), theirs.io.scores_to_event_list(lazy, 0.4))
    clip, first = next(iter(scores.items()))
    assert_same(io.validate_score_dataframe(first), theirs.io.validate_score_dataframe(first))
    for name, module in {"ours": io, "theirs": theirs.io}.items():
        module.write_sed_scores({clip: first}, tmp_path / name)
    assert len({path.read_text() for path in tmp_path.glob(f"*/{clip}.tsv")}) == 1
    assert_same(
        *([len(tables), *tables.keys()] for tables in (io.lazy_sed_scores_loader(folder), lazy))
    )


def test_written_detections_equal_the_originals(theirs, files, tmp_path):
    def square(table):
        return pd.concat([table.iloc[:, :2], table.iloc[:, 2:] ** 2], axis=1)

    scores = dict(list(io.read_sed_scores(files[2]).items())[:4])
    for name, module in {"ours": io, "theirs": theirs.io}.items():
        folder = tmp_path / name
        module.write_detections_for_multiple_thresholds(scores, [0.25, 0.5], folder, "flac", square)
        for threshold in (0.7, 0.2):  # The second call appends.
            module.write_detection(scores, threshold, folder / "both.tsv")
    texts = [{p.name: p.read_text() for p in (tmp_path / n).iterdir()} for n in ("ours", "theirs")]
    assert texts[0] == texts[1]


@pytest.mark.parametrize("length", [0.05, 0.25, 0.448, 1.5, 25.0, "by class"])
def test_the_median_filter_equals_the_originals(theirs, files, length):
    scores = dict(list(io.read_sed_scores(files[2]).items())[2:5])
    if length == "by class":
        length = np.arange(next(iter(scores.values())).shape[1] - 2) * 0.3
    original = pytest.importorskip("sed_scores_eval.base_modules.postprocessing")
    expected = original.medfilt(scores, length)
    for clip, filtered in medfilt(scores, length).items():
        pd.testing.assert_frame_equal(filtered, expected[clip], rtol=0, atol=1e-9)


@pytest.mark.parametrize("criterion", ["geq", "gt", "leq", "lt"])
@pytest.mark.parametrize("axis", [0, 1])
def test_the_first_index_equals_the_originals(theirs, criterion, axis):
    array = np.array([[0, 1, 2], [3, 1, 1], [1, 1, 1]])
    calls = (package.utils.array_ops.get_first_index_where for package in (ours, theirs))
    assert_same(*((f(array, criterion, 1, axis=axis), f(array[0], criterion, 2)) for f in calls))


# In any environment.


def test_areas_of_tags_equal_scikit_learn(simulated):
    scores, truth = io.read_sed_scores(simulated / "scores"), simulated / "ground_truth.tsv"
    tags, _ = io.read_ground_truth_tags(truth)
    true, peaks = zip(*(("cat" in tags[c], t["cat"].max()) for c, t in scores.items()), strict=True)
    assert ours.clip_based.auroc(scores, tags)[0]["cat"] == pytest.approx(
        roc_auc_score(true, peaks)
    )
    precision = ours.clip_based.average_precision(scores, truth)[0]["cat"]
    assert precision == pytest.approx(average_precision_score(true, peaks))
    corrected = ours.clip_based.auroc(scores, truth, max_fpr=0.3, mcclish_correction=True)[0]
    assert corrected["cat"] == pytest.approx(roc_auc_score(true, peaks, max_fpr=0.3))
    partial = ours.clip_based.auroc(scores, truth, max_fpr=0.3)[0]["cat"] * 0.3
    rescaled = (1 + (partial - 0.3**2 / 2) / (0.3 - 0.3**2 / 2)) / 2
    assert rescaled == pytest.approx(roc_auc_score(true, peaks, max_fpr=0.3))


@pytest.mark.filterwarnings("ignore:.*precision of 1")
def test_each_score_of_a_psd_roc_gives_its_step(files):
    inputs = io.read_sed_scores(files[2]), files[0]
    hours = sum(io.read_audio_durations(files[1]).values()) / 3600
    curves = ours.intersection_based.psds(*inputs, files[1], max_efpr=400, **RATIOS)[3]
    for step in (0, -1):
        below = {label: np.nextafter(curve[2][step], 0) for label, curve in curves.items()}
        below = {label: min(threshold, 1) for label, threshold in below.items()}
        _, _, recall, statistics = ours.intersection_based.fscore(*inputs, below, **RATIOS)
        for label, (tpr, efpr, _) in curves.items():
            found = recall[label], statistics[label]["fps"] / hours
            assert found == pytest.approx((tpr[step], efpr[step]))


@pytest.mark.filterwarnings("error")
def test_known_values_without_a_warning():
    f, precision, recall, thresholds, statistics = ours.segment_based.best_fscore(
        SCORES, TRUTH, SECONDS, num_jobs=4, time_decimals=30
    )
    assert f == {"cat": 1, "car": 0.8, "macro_average": 0.9, "micro_average": 8 / 9}
    assert (precision["car"], recall["car"], thresholds) == (2 / 3, 1, {"cat": 0.45, "car": 0.3})
    assert statistics["car"] == {"tps": 2, "fps": 1, "n_ref": 2, "n_sys": 3, "tns": 117}
    assert ours.segment_based.fscore(SCORES, TRUTH, None, thresholds)[3] == statistics
    value, by_class, curve, curves = ours.intersection_based.psds(SCORES, TRUTH, SECONDS, **RATIOS)
    assert (value, by_class) == (0.85, {"cat": 1, "car": 0.7})
    assert np.array(curve).tolist() == [[0.5, 1, 1], [0, 30, 100]]
    assert np.array(curves["car"]).tolist() == [[0, 1], [0, 30], [math.inf, 0.6]]


@pytest.mark.filterwarnings("ignore:.*precision of 1")
@pytest.mark.filterwarnings("error")
def test_infinite_thresholds_and_logits_are_ordinary():
    f, *_, thresholds, _ = ours.collar_based.best_fscore(SCORES, TRUTH, min_precision=1, **COLLARS)
    assert (f["car"], thresholds["car"]) == (0, math.inf)
    assert ours.collar_based.fscore(SCORES, TRUTH, thresholds, **COLLARS)[0] == f
    assert ours.segment_based.fscore(SCORES, TRUTH, SECONDS, -math.inf)[3]["cat"]["tns"] == 0
    logits = {c: t.assign(cat=t["cat"] * 9 - 5, car=t["car"] * 9 - 5) for c, t in SCORES.items()}
    assert ours.intersection_based.psds(logits, TRUTH, SECONDS, **RATIOS)[0] == 0.85
    assert ours.segment_based.best_fscore(logits, TRUTH, SECONDS)[0]["car"] == 0.8
    assert ours.segment_based.auroc(logits, TRUTH, SECONDS)[0]["cat"] == 1


@pytest.mark.parametrize("rooms", [ROOMS, {"Home": ["CAT"], "street": ["Car"]}])
def test_an_incidence_appends_hm_or_scene_psds(rooms):
    aware = {"incidence": rooms, "scenes": {"a.wav": "home", "b.wav": "street", "c.wav": "home"}}
    *usual, hm = ours.intersection_based.fscore(SCORES, TRUTH, 0.5, **RATIOS, **aware)
    assert_same(tuple(usual), ours.intersection_based.fscore(SCORES, TRUTH, 0.5, **RATIOS))
    assert hm == {"cat": 1, "car": 0.5, "macro_average": 0.75, "micro_average": 4 / 6}
    assert ours.collar_based.best_fscore(SCORES, TRUTH, **COLLARS, **aware)[-1] == hm
    assert ours.clip_based.fscore(SCORES, {"a": ["cat"], "b": ["car"]}, 0.5, **aware)[-1] == hm
    per_clip = ours.collar_based.fscore(SCORES, TRUTH, 0.5, **COLLARS, incidence="per-clip")
    assert per_clip[-1] == hm
    psds, by_class, *_, scene_psds = ours.intersection_based.psds(
        SCORES, TRUTH, SECONDS, **RATIOS, **aware
    )
    assert (psds, by_class["car"], scene_psds) == (0.85, 0.7, 0.7)


def test_the_ground_truths_file_may_hold_the_scenes(write):
    text = "filename,scene_label,onset,offset,event_label\na.wav,home,0,2,cat\nb.wav,street,1,3,car"
    path = write({"ref.csv": text}) / "ref.csv"
    assert (
        ours.segment_based.fscore(SCORES, path, SECONDS, 0.5, incidence=ROOMS)[-1]["car"] == 4 / 6
    )


def test_a_class_without_reference_events_is_left_out_with_a_warning():
    truth = {"a": TRUTH["a"], "b": []}
    with pytest.warns(sam.InputWarning, match="'car'") as caught:
        value, by_class, *_ = ours.intersection_based.psds(SCORES, truth, SECONDS, **RATIOS)
    assert (value, by_class, caught[0].filename) == (1, {"cat": 1}, __file__)
    with pytest.warns(sam.InputWarning, match="'car'"):
        assert ours.segment_based.auroc(SCORES, truth, SECONDS)[0]["mean"] == 1


def test_durations_in_milliseconds_are_scored_with_a_warning(simulated):
    inputs = simulated / "scores", simulated / "ground_truth.tsv"
    seconds = io.read_audio_durations(simulated / "audio_durations.tsv")
    right = ours.intersection_based.psds(*inputs, seconds, **RATIOS)[0]
    with pytest.warns(sam.InputWarning, match="seconds"):
        wrong = ours.intersection_based.psds(*inputs, dict.fromkeys(seconds, 1e4), **RATIOS)[0]
    assert wrong > right


def test_segments_without_frames_end_the_roc_curve():
    short = {clip: found[:3] for clip, found in SCORES.items()}
    truth = TRUTH | {"a": [(0, 4, "cat")]}
    seconds = dict.fromkeys(SECONDS, 4)
    values, curves = ours.segment_based.auroc(short, truth, seconds)
    tpr, fpr, scores, _ = curves["cat"]
    assert (tpr[-1], fpr[-1], scores[-1]) == (1, 1, -math.inf)
    assert values["cat"] == np.diff(fpr) @ (tpr[1:] + tpr[:-1]) / 2
    assert ours.segment_based.best_fscore(short, truth, seconds)[0]["cat"] == 4 / 6


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"beta": 2}, "beta"),
        ({"deltas": {}}, "deltas"),
        ({"time_decimals": 3}, "time_decimals"),
        ({"offset_collar": 1}, "must be equal"),
        ({"return_onset_offset_dist_sum": True}, "not offered"),
        ({"scenes": SCENES}, "without incidence"),
        ({"incidence": ROOMS}, "scenes="),
        ({"threshold": {"cat": 0.5}}, "'car'"),
        ({"ground_truth": {"a.wav": [], "b": []}}, "'a', 'a.wav'"),
        ({"ground_truth": {"a": [(0, 1, "Cat")], "b": []}}, "'Cat'"),
        ({"ground_truth": {"a": [(0, 1)], "b": []}}, "'a' must be"),
        ({"ground_truth": {"a": [(2, 1, "cat")], "b": []}}, "before"),
        ({"scores": [SCORES, SCORES]}, "for each"),
        ({"scores": SCORES | {"a": SCORES["a"].iloc[:, [0, 1, 3, 2]]}}, "'a'.*same columns"),
        ({"scores": SCORES | {"a": SCORES["a"].drop(index=1)}}, "'a'.*gaps"),
        ({"scores": SCORES | {"a": SCORES["a"].assign(cat=np.nan)}}, "'a'.*NaN"),
    ],
)
def test_what_cannot_be_honoured_is_an_error(change, message):
    arguments = {"scores": SCORES, "ground_truth": TRUTH, "threshold": 0.5, **COLLARS}
    with pytest.raises(sam.InputError, match=message):
        ours.collar_based.fscore(**arguments | change)


def test_an_unknown_keyword_is_an_error():
    with pytest.raises(TypeError, match="incidence"):
        ours.segment_based.auroc(SCORES, TRUTH, SECONDS, incidence=ROOMS)


@pytest.mark.parametrize("position", [1, 2])
def test_the_plot_takes_what_older_and_newer_recipes_hand_it(position):
    axes = pytest.importorskip("matplotlib.figure").Figure().add_subplot()
    settings = RATIOS | {"cttc_threshold": None, "alpha_ct": 0, "alpha_st": 0}
    settings |= {"unit_of_time": "hour", "max_efpr": 100}
    result = ours.intersection_based.psds(SCORES, TRUTH, SECONDS, **settings)
    ours.utils.visualization.plot_psd_roc(result[position], psds=result[0], axes=axes, **settings)
    assert axes.lines[0].get_xydata().tolist() == [[0, 0.5], [30, 1], [100, 1]]


def test_events_at_each_classs_threshold():
    expected = [(0, 2, "cat")]
    assert io.scores_to_event_list(SCORES["a"], {"car": 0.7, "cat": 0.5}) == expected
    assert io.scores_to_event_list(SCORES, [0.5, 0.7]) == {"a": expected, "b": []}


def test_an_array_is_written_and_read_again(tmp_path):
    layout = {"timestamps": [0, 1, 2, 3, 60], "event_classes": ["cat", "car"]}
    io.write_sed_scores({"x.1": SCORES["a"].to_numpy()[:, 2:]}, tmp_path / "new", **layout)
    pd.testing.assert_frame_equal(io.read_sed_scores(tmp_path / "new")["x.1"], SCORES["a"])
    with pytest.raises(sam.InputError, match="other frames"):
        io.validate_score_dataframe(SCORES["a"], [0, 1, 2, 3, 4])
    with pytest.raises(sam.InputError, match="frames x classes"):
        io.create_score_dataframe(np.zeros((2, 4)), **layout)


def test_a_class_without_detections_has_precision_1_and_the_warning_gives_our_value():
    with pytest.warns(sam.InputWarning, match="'car'.*would be 0.5000 instead of 1.0000") as caught:
        f, precision, *_ = ours.collar_based.fscore(SCORES, TRUTH, 0.8, **COLLARS)
    assert precision == {"cat": 1, "car": 1, "macro_average": 1, "micro_average": 1}
    assert (f["macro_average"], len(caught)) == (0.5, 1)


@pytest.mark.parametrize("dtype", [np.float64, np.float32])
def test_written_scores_have_the_text_that_pandas_writes(tmp_path, dtype):
    values = np.array([[0.1 + 0.2, 1e-300, 1, 2.5e-7], [123456.789012, -3.1415926, 0, -np.inf]])
    cells = np.column_stack([[0, 1], [1, 2], values]).astype(dtype)
    given = pd.DataFrame(cells, columns=["onset", "offset", 'a "b"', "c\td", "é", "f"])
    io.write_sed_scores(given, tmp_path / "a.tsv")
    expected = given.to_csv(sep="\t", index=False, lineterminator="\n")
    assert (tmp_path / "a.tsv").read_text(encoding="utf-8") == expected


def test_a_lazy_folder_is_filtered_written_and_scored(tmp_path):
    io.write_sed_scores(SCORES, tmp_path / "raw")
    lazy = io.lazy_sed_scores_loader(tmp_path / "raw")
    assert (lazy.keys(), [len(table) for table in lazy]) == (("a", "b"), [4, 4])
    assert ours.intersection_based.psds(lazy, TRUTH, SECONDS, **RATIOS)[0] == 0.85
    # Outside the clip the scores are -inf, so the car's first second is less than half the window.
    filtered = medfilt(tmp_path / "raw", [0, 3], lazy=True, storage_dir=tmp_path / "filtered")
    assert io.scores_to_event_list(filtered, 0.5) == {"a": [(0, 2, "cat")], "b": [(1, 3, "car")]}
    pd.testing.assert_frame_equal(io.read_sed_scores(tmp_path / "filtered")["a"], filtered["a"])
    io.write_sed_scores(medfilt(SCORES, 200), tmp_path / "never")
    assert io.read_sed_scores(tmp_path / "never")["a"]["cat"].tolist() == [-math.inf]

    io.write_detections_for_multiple_thresholds(lazy, [0.8], tmp_path, threshold_decimals=1)
    assert (tmp_path / "0.8.tsv").read_text().splitlines()[1:] == ["a.wav\t0.0\t2.0\tcat"]
    with pytest.raises(sam.SettingError, match="threshold_decimals"):
        io.write_detections_for_multiple_thresholds(lazy, [0.5, 0.5001], tmp_path)


def test_num_jobs_is_the_number_of_threads(monkeypatch):
    requested, make_tracks = [], sam.Scores.tracks

    def record(*args, **kwargs):
        tracks = make_tracks(*args, **kwargs)
        requested.append(tracks.jobs)
        return tracks

    monkeypatch.setattr(sam.Scores, "tracks", record)
    ours.intersection_based.psds(SCORES, TRUTH, SECONDS, num_jobs=3, **RATIOS)
    ours.segment_based.auroc(SCORES, TRUTH, SECONDS, num_jobs=2)
    assert set(requested) == {3, 2}
