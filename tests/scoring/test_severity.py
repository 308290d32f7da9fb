"""Against brute force: gates, and any severity."""

import brute_force as brute
import numpy as np
import pytest
from agreement import assert_areas, assert_best, assert_curves, assert_psds, assert_scores
from hypothesis import given
from hypothesis import strategies as st
from scenarios import (
    CRITERIA,
    QUARTERS,
    SCENES,
    assert_same,
    evaluate,
    events,
    fewer_examples,
    generators,
    outputs,
    psds_settings,
    rich_trials,
    rich_truths,
    sweep,
)

import sceneaware_metrics as sam

criteria = st.one_of(*CRITERIA.values())
# Plausibilities and probabilities are quarters, so that their products are exact.
gateable = rich_truths(timed=True, optional=False, per_clip=False)


@st.composite
def gates(draw, truth):
    """The probabilities of the scenes, and the same as a user would pass them."""
    noise, is_sure = draw(generators), draw(st.booleans())
    chances = {clip: noise.choice([0, 1] if is_sure else QUARTERS) for clip in truth.scenes}
    gate = {clip: {SCENES[0]: p, SCENES[1]: 1 - p} for clip, p in chances.items()}
    return gate, {clip: max(row, key=row.get) for clip, row in gate.items()} if is_sure else gate


@st.composite
def gated_trials(draw):
    truth = draw(gateable)
    system, (gate, passed) = draw(outputs(truth, probabilities=True)), draw(gates(truth))
    return truth, system._replace(plain=brute.gated(truth, gate, system.plain)), passed


@fewer_examples
@given(gateable, criteria, st.data())
def test_a_plain_detection_stays_above_one_half(truth, criterion, data):
    est, (gate, passed) = data.draw(events([*truth.scenes], truth.events)), data.draw(gates(truth))
    kept = [row for row in est if brute.gate_factor(truth, gate, row.clip, row.label) > 0.5]
    result = evaluate(truth, est, criterion, gate=passed)
    assert_scores(result, brute.score(truth, kept, criterion))


@fewer_examples
@given(rich_trials(per_clip=False), criteria)
def test_the_true_scene_makes_hm_equal_f(trial, criterion):
    truth, est = trial
    present = {s: [k for k in "ABC" if brute.in_scene(truth.incidence, s, k)] for s in SCENES}
    truth = truth._replace(incidence=truth.incidence | present)
    result = evaluate(truth, est, criterion, gate=truth.scenes)
    assert_same(result.micro, {"fp2": 0, "hm": result.micro["f_score"]})


@given(gated_trials(), criteria)
def test_gated_curves_and_best_thresholds(trial, criterion):
    truth, system, gate = trial
    assert_curves(truth, system, criterion, gate=gate)
    assert_best(truth, system, criterion, "best-hm", "hm", gate=gate)


@fewer_examples
@given(gated_trials(), CRITERIA["segment"] | CRITERIA["clip"], psds_settings)
def test_gated_areas_and_psds(trial, criterion, settings):
    truth, system, gate = trial
    assert_areas(truth, system, criterion, gate=gate)
    result = sweep(truth, system, settings, gate=gate)
    assert_psds(result, lambda weight: brute.psds_of_scores(truth, system.plain, settings, weight))


@pytest.mark.parametrize("changed_by", [{"gate": {"a": "home"}}, {"segment_pooling": "mean"}])
def test_picked_thresholds_hold_for_half_precision_scores_that_were_changed(changed_by):
    values = np.random.default_rng(0).random((1, 60, 8)).astype(np.float16)
    scores, ref = sam.Scores(values, ["a"], hop=1 / 3), [("a", "home", 0, 5, "0")]
    incidence = {"home": dict.fromkeys(scores.classes, 0.9)}
    result = sam.evaluate(ref, scores, incidence, threshold="best", curves=True, **changed_by)
    assert result.by_class["fp"].iloc[1:].sum() == 0
    assert result.by_class.loc["0", "f_score"] == result.curves["f_score"].max()
