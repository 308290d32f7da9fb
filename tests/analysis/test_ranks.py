"""p-values and ranges of ranks, against the classical tests and on equally good systems."""

import numpy as np
import pytest
from scenarios import LABELS, described, evaluate, simulated_events, simulated_truth, spans, table
from scipy import stats

import sceneaware_metrics as sam
from sceneaware_metrics.analysis import ranks
from sceneaware_metrics.analysis.estimates import Estimate, Method, weighted_sum
from sceneaware_metrics.analysis.ranks import compare_all_pairs, compute_standings

TRUTH = simulated_truth(3, clips=8)
EVENTS = simulated_events(TRUTH, 3)


def board(systems, **options):
    tables = {name: table(rows) for name, rows in systems.items()}
    ref = table(TRUTH.events, TRUTH.scenes)
    return sam.compare(ref, tables, incidence=TRUTH.incidence, clips=described(TRUTH), **options)


def means_over_clips(clips, draws, first=0):
    """Return a function that makes the estimate of a mean from each clip's value."""
    names, shares = np.arange(first, first + clips), np.full(clips, 1 / clips)

    def estimate(values):
        changes = (values.mean() - values) / (clips - 1)
        return Estimate(values.mean(), Method(draws, 0), names, changes, shares)

    return estimate


def column(ranked, name):
    return [getattr(standing, name) for standing in ranked]


@pytest.mark.parametrize("sign", [1, -1], ids=["higher is better", "lower is better"])
def test_p_values_and_ranks_are_tukeys_for_normal_data(sign):
    noise, estimate = np.random.default_rng(0), means_over_clips(400, 8000)
    # Exactly uncorrelated and equally spread, on top of a difficulty that all systems share.
    spread = np.linalg.qr(stats.zscore(noise.normal(size=(400, 6))))[0].T * 399**0.5
    behind = np.array([0, 1, 2.5, 3.5, 4.5, 9])  # in standard errors
    values = spread + 5 * noise.normal(size=400) - sign * behind[:, None] / 20
    ranked = compute_standings([[estimate(own)] for own in values], lower_is_better=sign < 0)
    expected = [np.nan, *stats.studentized_range.sf(behind[1:], 6, 399)]
    assert column(ranked, "p_value") == pytest.approx(expected, abs=0.02, nan_ok=True)
    assert column(ranked, "rank_low") == [1, 1, 1, 1, 2, 6]
    assert column(ranked, "rank_high") == [4, 5, 5, 5, 5, 6]


def test_two_systems_on_a_few_clips_get_the_exact_permutation_test():
    first, second = np.random.default_rng(1).normal([[0.4], [0]], size=(2, 12))
    estimate = means_over_clips(12, 50_000)
    ranked = compute_standings([[estimate(first)], [estimate(second)]], lower_is_better=False)
    exact = stats.permutation_test([first - second], np.mean, permutation_type="samples").pvalue
    assert ranked[1].p_value == pytest.approx(exact, rel=0.1)


def test_runs_alone_give_welchs_test():
    estimate, runs = means_over_clips(3000, 5000), [[0.50, 0.52, 0.57], [0.46, 0.48, 0.49, 0.5]]
    ranked = compute_standings(
        [[estimate(np.full(3000, run)) for run in each] for each in runs], False
    )
    assert (ranked[0].value, ranked[0].std) == pytest.approx((0.53, np.std(runs[0], ddof=1)))
    interval = stats.ttest_1samp(runs[0], 0).confidence_interval()
    assert (ranked[0].low, ranked[0].high) == pytest.approx(interval, abs=0.005)
    welch = stats.ttest_ind(*runs, equal_var=False).pvalue
    assert ranked[1].p_value == pytest.approx(welch, abs=0.015)


def test_one_entrant_with_very_different_runs_does_not_affect_other_pairs():
    noise, estimate = np.random.default_rng(0), means_over_clips(100, 1000)
    systems = [[0.75], [0.6], [0.1, 0.7], [0.3], [0.0]]
    ranked = compute_standings(
        [[estimate(noise.normal(r, 0.1, 100)) for r in runs] for runs in systems], False
    )
    p_values = column(ranked, "p_value")
    assert p_values[2] > 0.5
    assert max(p_values[1], *p_values[3:]) < 0.01
    assert column(ranked, "rank_low") == [1, 2, 1, 3, 4]
    assert column(ranked, "rank_high") == [2, 3, 5, 4, 5]


def test_the_parts_of_a_total_are_paired_by_the_names_of_their_clips():
    values = np.random.default_rng(0).random(201)
    first, second = means_over_clips(200, 10)(values[:-1]), means_over_clips(200, 10, 1)(values[1:])
    total = weighted_sum([first, second], [1, 2])
    others = [np.ma.masked_where(np.arange(201) == clip, values) for clip in range(201)]
    expected = [rest[:-1].mean() + 2 * rest[1:].mean() for rest in others]
    assert (total.value + total.changes).tolist() == pytest.approx(expected)
    assert total.upper_limit == 3


def test_batches_do_not_change_the_p_values(monkeypatch):
    values = np.random.default_rng(0).normal(size=(5, 30)) + np.arange(5)[:, None] / 4
    systems = [*map(means_over_clips(30, 100), values), Estimate(np.nan)]
    at_once = compare_all_pairs(systems)
    monkeypatch.setattr(ranks, "VALUES_AT_ONCE", 1)
    np.testing.assert_array_equal(compare_all_pairs(systems), at_once)
    assert np.isnan(at_once[-1]).all()


@pytest.mark.parametrize("runs", [[1] * 2, [1] * 10, [2, 2], [3, 3, 3], [2, 5], [2, 3, 5]], ids=str)
def test_equal_systems_seldom_differ_and_a_much_weaker_one_does(runs):
    noise, estimate, alarms = np.random.default_rng(0), means_over_clips(100, 200), []
    between_runs = 0.3 if max(runs) > 1 else 0

    def system(count, mean=0):
        return [
            estimate(noise.normal(run, 1, 100)) for run in noise.normal(mean, between_runs, count)
        ]

    for _ in range(200):
        ranked = compute_standings([system(count) for count in runs], lower_is_better=False)
        alarms.append(np.nanmin(column(ranked, "p_value")) <= 0.05)
    assert np.mean(alarms) <= 0.08  # two standard errors above 5 %
    systems = [*map(system, runs[1:]), system(runs[0], -10 * between_runs - 1)]
    weaker = compute_standings(systems, lower_is_better=False)[-1]
    assert weaker.p_value <= 0.05
    assert weaker.rank_low == weaker.rank_high == len(runs)


def test_the_ranking_resamples_runs_as_well_as_clips():
    ref = spans(np.zeros(40), 10)
    runs = {"a": [5, 9], "b": [4, 8]}

    def ranking(system_of):
        systems = {name: system_of([ref.assign(offset=end) for end in runs[name]]) for name in runs}
        return sam.compare(ref, systems, rank_by="micro.recall", bootstrap=200).ranking

    assert ranking(lambda tables: tables[0])["p_value"][1] < 0.01
    both = ranking(sam.Runs)
    assert both["value"].tolist() == pytest.approx([0.7, 0.6])
    assert both["p_value"][1] > 0.5
    np.testing.assert_allclose(
        both[["low", "high", "rank_low", "rank_high"]], [[0, 1, 1, 2]] * 2, atol=1e-3
    )


def test_equally_good_systems_differ_significantly_once_in_20():
    noise, p_values = np.random.default_rng(0), []
    for _ in range(100):
        systems = {name: spans(noise.integers(4, size=60), 5) for name in "ab"}
        ranking = sam.compare(spans(np.zeros(60), 4), systems, bootstrap=200).ranking
        p_values.append(ranking["p_value"][1])
    assert 0.01 <= np.mean(np.array(p_values) <= 0.05) <= 0.1


def test_one_event_of_a_rare_class_makes_no_significant_difference():
    ref = [(f"c{clip}", 0, 1, "dog") for clip in range(30)] + [("c0", 2, 3, "bell")]
    ranked = sam.compare(ref, {"a": ref, "b": ref[:-1]}, rank_by="macro.recall", bootstrap=999)
    # The difference is 1 / 2, and without the first clip it is 0: its standard error is 29 / 60.
    assert ranked.ranking["p_value"][1] == pytest.approx(2 * stats.norm.sf(30 / 29))


def test_two_groups_show_no_significance():
    ranked = sam.compare(
        spans(np.zeros(40), 4),
        {"good": spans(np.zeros(40), 4), "bad": spans(np.zeros(40), 1)},
        clips={f"{clip:04}": {"group": str(clip % 2)} for clip in range(40)},
        bootstrap=4000,
    )
    assert ranked.ranking["p_value"][1] == pytest.approx(0.5, abs=0.03)
    assert "only 2 groups" in ranked.results[0].notices[0]


def test_a_system_with_a_stray_clip_fails_alone():
    ref = spans([0, 0], 4)
    systems = {"right": ref, "stray": spans([0, 0, 0], 4)}
    ranked = sam.compare(ref, systems, unknown_clips="silent", bootstrap=10)
    assert ranked.ranking["system"].tolist() == ["right"]
    assert "adds '0002'" in ranked.failures[0].message


def test_identical_systems_share_a_rank_and_have_a_p_value_of_one():
    systems = {"b": EVENTS, "worse": EVENTS[:3], "a": EVENTS[::-1], "c": EVENTS}
    ranking = board(systems, bootstrap=100).ranking
    assert ranking["system"].tolist() == ["a", "b", "c", "worse"]
    assert ranking["rank"].tolist() == [1, 1, 1, 4]
    assert ranking["p_value"][1:3].tolist() == [1, 1]
    assert ranking["p_value"][3] < 0.05
    assert ranking["rank_high"].tolist() == [3, 3, 3, 4]
    assert ranking.equals(board(dict(reversed(systems.items())), bootstrap=100).ranking)


@pytest.mark.parametrize(
    ("truth", "options"),
    [
        (TRUTH, {"criterion": sam.Segment(0.5)}),
        (TRUTH, {"criterion": sam.Event()}),
        (TRUTH, {"classes": ["A", "B"]}),
        (TRUTH, {"bootstrap": 10}),
        (TRUTH, {"rank_by": "macro.hm"}),
        (TRUTH._replace(events=TRUTH.events[1:]), {}),
        (TRUTH._replace(incidence={"home": LABELS, "park": LABELS}), {}),
        (TRUTH._replace(durations=None), {}),
        (TRUTH._replace(scenes=dict.fromkeys(TRUTH.scenes, "home")), {}),
    ],
)
def test_results_with_different_signatures_are_not_compared(truth, options):
    usual = evaluate(TRUTH, EVENTS, None, name="usual")
    other = evaluate(truth, EVENTS, name="other", **{"criterion": None} | options)
    with pytest.raises(sam.InputError, match="scored differently"):
        sam.Leaderboard([usual, other])
