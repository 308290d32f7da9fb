"""Intervals, against scoring that really drops clips, and against the published formulas."""

import pickle

import brute_force as brute
import numpy as np
import pandas as pd
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st
from scenarios import (
    CRITERIA,
    LABELS,
    described,
    evaluate,
    fewer_examples,
    outputs,
    psds_settings,
    rich_trials,
    rich_truths,
    simulated_events,
    simulated_system,
    simulated_truth,
    spans,
    sweep,
    table,
)
from scipy import stats

import sceneaware_metrics as sam
from sceneaware_metrics.analysis import estimates, jackknife_curves
from sceneaware_metrics.core.measures import AREAS, PSDS_VALUES, RATES

TRUTH = simulated_truth(3, clips=8)
TRUTH = TRUTH._replace(durations={c: (10 + i) * 10**6 for i, c in enumerate(TRUTH.scenes)})
EVENTS = simulated_events(TRUTH, 3)
SCORES = simulated_system(TRUTH, 3, decimals=2).scores
GROUPS = ["x", "y", "x", "z", "y", "x", "w", "z"]
ENDS = [("a", 1), ("b", 3), ("c", 4)]
CASES = {
    "segment": (EVENTS, sam.Segment(0.5), "scene_macro.accuracy"),
    "event": (EVENTS, sam.Event(), "micro.substitution_rate"),
    "intersection": (EVENTS, sam.Intersection(), "macro.hm"),
    "areas": (SCORES, sam.Segment(0.5), "macro.partial_auroc"),
    "event AP": (SCORES, sam.Event(1), "macro.average_precision"),
    "psds1": (SCORES, sam.PSDS(max_efpr=70), "psds"),
    "psds2": (SCORES, sam.PSDS(0.1, 0.1, 0.3, 0.5, 0.5, 400), "scene_psds"),
}
each_case = pytest.mark.parametrize(("est", "criterion", "headline"), CASES.values(), ids=CASES)
each_unit = pytest.mark.parametrize("groups", [None, GROUPS], ids=["clips", "groups"])


def with_groups(groups):
    return described(TRUTH).assign(**({"group": groups} if groups else {}))


def without(is_dropped, est, criterion, truth=TRUTH, **options):
    """Score the data with some clips really removed."""
    kept = [clip for clip, drop in zip(truth.scenes, is_dropped, strict=True) if not drop]
    scenes, durations = ({c: facts[c] for c in kept} for facts in (truth.scenes, truth.durations))
    if isinstance(est, sam.Scores):
        est = sam.Scores([est.values[est.clips.index(c)] for c in kept], kept, LABELS, hop=0.25)
    else:
        est = [row for row in est if row.clip in kept]
    events = [row for row in truth.events if row.clip in kept]
    smaller = brute.Truth(events, scenes, truth.incidence, durations)
    return evaluate(smaller, est, criterion, classes=LABELS, **options)


def read_all_values(result):
    """Return every value that can have an interval, by name."""
    values = {name: result[name] for name in PSDS_VALUES}
    values["f_without_severe"] = result.f_without_severe
    for average in "micro", "macro", "scene_macro", "scene_harmonic":
        values |= {f"{average}.{name}": value for name, value in getattr(result, average).items()}
    for level, rows in ("class", result.by_class), ("scene", result.by_scene):
        for label, row in rows.to_dict("index").items():
            values |= {f"{level}.{label}.{name}": value for name, value in row.items()}
    measures = (*RATES, *AREAS, *PSDS_VALUES, "f_without_severe")
    return {name: value for name, value in values.items() if name.rpartition(".")[2] in measures}


@each_case
@each_unit
def test_the_jackknife_of_every_value_against_leaving_out(est, criterion, headline, groups):
    result = evaluate(
        TRUTH, est, criterion, clips=with_groups(groups), jackknife=True, rank_by=headline
    )
    units = np.array(groups or [*TRUTH.scenes])
    others = pd.DataFrame(
        [read_all_values(without(units == unit, est, criterion)) for unit in np.unique(units)]
    )
    assert headline in result.intervals
    for name, value in read_all_values(result).items():
        if np.isnan(value):
            continue
        samples = result.samples[name].tolist()
        assert samples == pytest.approx(others[name].tolist(), abs=1e-9, nan_ok=True), name
        n, values = others[name].count(), others[name].dropna().to_numpy()
        centre = value - (n - 1) * (values.mean() - value)
        reach = stats.t.ppf(0.975, n - 1) * np.sqrt((n - 1) * values.var())
        assert result.intervals[name] == pytest.approx((centre - reach, centre + reach), abs=1e-8)


def drop_clip(rows, clip):
    return [row for row in rows if row.clip != clip]


def drop_from_truth(truth, clip):
    return truth._replace(
        events=drop_clip(truth.events, clip),
        optional=drop_clip(truth.optional, clip),
        scenes={other: scene for other, scene in truth.scenes.items() if other != clip},
        durations=truth.durations and {c: d for c, d in truth.durations.items() if c != clip},
    )


@fewer_examples
@given(rich_trials(), st.one_of(*CRITERIA.values()))
def test_leaving_out_counts_against_brute_force(trial, criterion):
    truth, est = trial
    assume(len(truth.scenes) > 1)
    result = evaluate(truth, est, criterion, jackknife=True)
    others = [
        brute.score(drop_from_truth(truth, clip), drop_clip(est, clip), criterion)
        for clip in sorted(truth.scenes)
    ]
    for name in {"micro.hm", "micro.f_score", "macro.hm"}.intersection(result.intervals):
        average, rate = name.split(".")
        expected = [other[average][rate] for other in others]
        np.testing.assert_allclose(result.samples[name], np.array(expected, float), atol=1e-9)


@fewer_examples
@given(truth=rich_truths(timed=True), settings=psds_settings, data=st.data())
def test_leaving_out_psds_against_brute_force(truth, settings, data):
    assume(len(truth.scenes) > 1)
    system = data.draw(outputs(truth))
    result = sweep(truth, system, settings, jackknife=True)
    assume(not np.isnan(result.value))
    expected = []
    for clip in sorted(truth.scenes):
        rest = {
            label: {other: scores for other, scores in by_clip.items() if other != clip}
            for label, by_clip in system.plain.items()
        }
        smaller = drop_from_truth(truth, clip), type(system.plain)(rest)
        expected.append(brute.psds_of_scores(*smaller, settings, 2)[0])
    np.testing.assert_allclose(result.samples["scene_psds"], np.array(expected, float), atol=1e-9)


def test_macro_averages_lose_the_classes_of_the_unit_that_is_left_out():
    # Only the first clip has class A, only the second has B, and C is never in the reference.
    ref = spans(np.zeros(5), [4, 3, 2, 5, 1]).assign(event_label=[*"ABDDD"])
    est = spans([1, 0, 0, 4, 0], [6, 2, 3, 7, 1]).assign(event_label=[*"ABCDD"])
    durations = dict(zip(ref["filename"], [8, 9, 9, 12, 20], strict=True))
    options = {"clips": durations, "classes": [*"ABCD"], "force": True}
    result = sam.evaluate(ref, est, jackknife=True, **options)
    others = [sam.evaluate(ref.drop(clip), est.drop(clip), **options) for clip in range(5)]
    for name in (f"macro.{rate}" for rate in RATES if rate != "hm"):
        assert result.samples[name].tolist() == pytest.approx([o[name] for o in others]), name


def test_classes_that_have_their_own_clips_against_leaving_out():
    ref = spans(np.zeros(6), 4).assign(event_label=[*"AABBCC"])
    est = spans([0, 1, 0, 2, 0, 3], 5).assign(event_label=[*"ABBBAC"])
    options = {"preset": "dcase2017-task2"}
    result = sam.evaluate(ref, est, jackknife=True, **options)
    others = [sam.evaluate(ref.drop(clip), est.drop(clip), **options) for clip in range(6)]
    for name in "macro.error_rate", "macro.substitution_rate", "macro.f_score":
        assert result.samples[name].tolist() == pytest.approx([o[name] for o in others]), name


@each_case
@pytest.mark.parametrize("method", [{"bootstrap": 10}, {"jackknife": True}], ids=str)
def test_the_intervals_of_all_classes_at_once_are_those_of_each(est, criterion, headline, method):
    uncertainty = evaluate(TRUTH, est, criterion, **method).uncertainty
    measure = headline.rpartition(".")[2]
    for level, measures in ("class", {*RATES, measure}), ("scene", RATES):
        for name in measures:
            each = [
                uncertainty.estimate(f"{level}.{label}.{name}").interval or (np.nan, np.nan)
                for label in uncertainty.list_labels(level)
            ]
            np.testing.assert_allclose(
                uncertainty.compute_intervals(level, name)[1:].T, each, 0, 1e-7
            )


@fewer_examples
@given(st.data(), rich_truths(timed=True), st.one_of(*CRITERIA.values(), psds_settings))
def test_any_interval_holds_its_value_and_stays_in_range(data, truth, criterion):
    assume(len(truth.scenes) > 1)
    result = sweep(truth, data.draw(outputs(truth)), criterion, bootstrap=20)
    for name, value in read_all_values(result).items():
        if not np.isnan(value) and (interval := result.uncertainty.estimate(name).interval):
            top = np.inf if name.endswith(("error_rate", "insertion_rate", "fp_per_hour")) else 1
            assert 0 <= interval[0] <= value <= interval[1] <= top, name
            assert np.isfinite(interval[1]), name


@pytest.mark.parametrize("clips_per_group", [1, 5])
def test_psds_without_a_unit_may_need_lower_thresholds_than_the_whole(clips_per_group):
    truth, settings = simulated_truth(7, clips=20), sam.PSDS(0.1, 0.1, max_efpr=40)
    scores, group = simulated_system(truth, 7, spread=0.5).scores, np.arange(20) // clips_per_group
    clips = described(truth).assign(group=[f"{number:02}" for number in group])
    result = evaluate(truth, scores, settings, clips=clips, jackknife=True)
    others = [without(group == number, scores, settings, truth) for number in np.unique(group)]
    assert result.samples["psds"].tolist() == pytest.approx([other.psds for other in others])


@pytest.mark.parametrize("method", [{"bootstrap": 100}, {"jackknife": True}], ids=str)
@pytest.mark.parametrize(
    ("criterion", "names"),
    [
        (sam.Segment(0.25), [f"macro.{area}" for area in AREAS]),
        (sam.PSDS(0.1, 0.1, 0.3, 0.5, 1, 1000), ["psds", "scene_psds"]),
    ],
    ids=["areas", "psds"],
)
def test_thinning_long_sweeps_hardly_moves_the_intervals(monkeypatch, method, criterion, names):
    truth = simulated_truth(5, clips=400)
    scores = simulated_system(truth, 5, spread=0.8).scores
    limit = "POINTS" if "bootstrap" in method else "POINTS_FOR_DCASE"

    def intervals():
        result = evaluate(truth, scores, criterion, **method)
        return np.array([result.intervals[name] for name in names])

    usual = intervals()
    # As with thousands of clips.
    monkeypatch.setattr(jackknife_curves, limit, (getattr(jackknife_curves, limit)[0], 0))
    thin = intervals()
    monkeypatch.setattr(jackknife_curves, limit, (10**9, 0))
    exact = intervals()
    assert (abs(usual - exact) / np.diff(exact)).max() < 0.03
    assert 0 < abs(np.diff(thin) / np.diff(exact) - 1).max() < 0.06


def test_intervals_of_areas_outlive_the_scores():
    options = {"criterion": sam.Segment(0.5), "threshold": 0.5, "bootstrap": 10}
    alone, pickled = (evaluate(TRUTH, SCORES, **options) for _ in range(2))
    ref, systems = table(TRUTH.events, TRUTH.scenes), {"a": SCORES, "b": SCORES}
    board = sam.compare(ref, systems, clips=described(TRUTH), force=True, **options)
    assert not board.failures
    assert board.results[0].evaluation.detector is None
    for result in board.results[0], pickle.loads(pickle.dumps(pickled)):
        for name in "macro.auroc", f"class.{LABELS[0]}.average_precision":
            assert result.intervals[name] == alone.intervals[name]


def test_intervals_depend_on_neither_the_seed_nor_the_order_of_rows():
    backwards = TRUTH._replace(
        events=TRUTH.events[::-1], scenes=dict(reversed(TRUTH.scenes.items()))
    )
    first, same, other = (
        evaluate(truth, EVENTS, "segment", bootstrap=50, seed=seed)
        for truth, seed in [(TRUTH, 1), (backwards, 1), (TRUTH, 2)]
    )
    assert first.intervals == same.intervals == other.intervals
    samples = [result.samples["micro.hm"].tolist() for result in (first, same, other)]
    assert samples[0] == samples[1] != samples[2]


# Clip i has LENGTHS[i] segments, of which HITS[i] are found.
LENGTHS, HITS = np.array([[4, 4, 8, 2, 6, 12] * 5, [3, 4, 2, 2, 5, 9] * 5])


def compute_variances(numerators, denominators):
    """Return the jackknife variance of a ratio, and that times (t / z) ** 2."""
    left_out = (numerators.sum() - numerators) / (denominators.sum() - denominators)
    variance = (len(left_out) - 1) * left_out.var()
    units = denominators.sum() ** 2 / (denominators**2).sum()
    return variance, variance * (stats.t.ppf(0.975, units - 1) / stats.norm.ppf(0.975)) ** 2


def test_a_fraction_gets_the_interval_of_korn_and_graubard():
    result = sam.evaluate(spans(0 * HITS, LENGTHS), spans(0 * HITS, HITS), bootstrap=500)
    value = HITS.sum() / LENGTHS.sum()
    size = value * (1 - value) / compute_variances(HITS, LENGTHS)[1]
    right, wrong = size * value, size * (1 - value)
    expected = stats.beta.ppf([0.025, 0.975], [right, right + 1], [wrong + 1, wrong])
    assert result.intervals["micro.recall"] == pytest.approx(expected)


def test_an_unbounded_rate_gets_the_gamma_interval():
    ref, est = spans(0 * HITS, LENGTHS), spans(0 * HITS, LENGTHS + HITS)
    value = HITS.sum() / LENGTHS.sum()
    scale = compute_variances(HITS, LENGTHS)[1] / value
    expected = stats.gamma.ppf([0.025, 0.975], [value / scale, value / scale + 1], scale=scale)
    intervals = sam.evaluate(ref, est, bootstrap=500).intervals
    assert intervals["micro.insertion_rate"] == pytest.approx(expected)


def test_samples_have_the_standard_error_and_are_paired(monkeypatch):
    monkeypatch.setattr(estimates, "SIGNS_AT_ONCE", 9000)
    result = sam.evaluate(spans(0 * HITS, LENGTHS), spans(0 * HITS, HITS), bootstrap=10_000)
    samples, error = result.samples["micro.recall"], compute_variances(HITS, LENGTHS)[0] ** 0.5
    assert len(samples) == 10_000
    assert samples.mean() == pytest.approx(result["micro.recall"], abs=error / 20)
    assert samples.std() == pytest.approx(error, rel=0.03)
    np.testing.assert_allclose(samples + result.samples["micro.deletion_rate"], 1)


def test_a_system_without_errors_may_make_some_on_other_clips():
    ref = spans(np.zeros(30), 4)
    intervals = sam.evaluate(ref, ref, clips=60, bootstrap=50).intervals
    exact, poisson = stats.binomtest(30, 30).proportion_ci(), -np.log(0.025)
    assert intervals["micro.f_score"] == pytest.approx((exact.low, 1))
    assert intervals["micro.error_rate"] == pytest.approx((0, poisson / 120))
    assert intervals["micro.fp_per_hour"] == pytest.approx((0, poisson / 0.5))
    assert intervals["macro.fp_per_hour"] == pytest.approx((0, poisson / 0.5))
    assert sam.evaluate(ref, [], bootstrap=50).intervals["micro.recall"] == pytest.approx(
        (0, 1 - exact.low)
    )


def test_a_rare_class_is_judged_by_the_clips_that_have_it():
    ref = spans(np.zeros(40), 4).assign(event_label=[*["A.b"] * 3, *"D" * 37])
    intervals = sam.evaluate(ref, ref, bootstrap=10).intervals
    assert intervals["class.A.b.recall"] == pytest.approx(stats.binomtest(3, 3).proportion_ci())
    for name in "class.E.recall", "class.D.auroc", "class.D.nothing", "scene.home.recall":
        with pytest.raises(KeyError):
            intervals[name]


def test_one_clip_gives_no_interval_but_can_be_pooled():
    folds = [sam.evaluate([(c, 0, 4, "A")], [(c, 0, end, "A")], bootstrap=10) for c, end in ENDS]
    assert not folds[0].intervals
    assert "at least two clips" in folds[0].notices[-1]
    whole = sam.evaluate(
        [(c, 0, 4, "A") for c, _ in ENDS], [(c, 0, end, "A") for c, end in ENDS], bootstrap=10
    )
    pooled = sam.pool(folds)
    assert pooled.intervals["micro.recall"] == whole.intervals["micro.recall"]
    assert pooled.notices == whole.notices


def test_one_resample_is_refused():
    with pytest.raises(sam.SettingError, match="between 2 and"):
        sam.evaluate(spans([0, 0], 4), [], bootstrap=True)


def read_notices(ref, est, **options):
    notices = sam.evaluate(ref, est, **options).notices
    return " ".join(notice for notice in notices if "intervals" in notice)


def test_bursts_of_errors_get_a_notice():
    ref = spans(np.zeros(100), 4)
    assert not read_notices(ref, ref.assign(offset=6), bootstrap=10)
    assert not read_notices(ref, ref.assign(offset=[5] * 3 + [4] * 97), bootstrap=10)
    # 2 x 200 and 98 x 1 false positives: 498 ** 2 / 80_098 clips.
    bursts = ref.assign(offset=[204] * 2 + [5] * 98)
    assert "positives: the effective number of clips is 3.1" in read_notices(
        ref, bursts, bootstrap=10
    )
    assert "most of the misses" in read_notices(bursts, ref, bootstrap=10)


def test_thresholds_that_were_selected_on_the_test_set_get_a_notice():
    ref = spans(np.zeros(30), 4)
    est = ref.assign(confidence=np.linspace(0.1, 0.9, 30))
    assert "thresholds fixed" in read_notices(ref, est, bootstrap=10, threshold="best")
    assert not read_notices(ref, est, bootstrap=10, threshold=0.5)


def test_the_jackknife_says_when_its_bias_correction_is_large():
    ref = spans(np.zeros(200), 4)
    assert not read_notices(ref, spans(np.arange(200) % 4, 5), jackknife=True)
    # Each class has two events, of which one is found, and is wrongly detected in other clips.
    rare = ref.assign(event_label=[f"class{clip // 2}" for clip in range(200)])
    wrong = rare.assign(event_label=np.roll(rare["event_label"], 1))
    assert "moves the intervals of 'macro.f_score'" in read_notices(rare, wrong, jackknife=True)
