"""What holds for every criterion."""

import re
from collections import Counter

import numpy as np
import pandas as pd
import pytest
from brute_force import COUNTS, SECOND, Truth
from hypothesis import given
from hypothesis import strategies as st
from scenarios import (
    CRITERIA,
    LABELS,
    assert_same,
    evaluate,
    fewer_examples,
    simulated_events,
    simulated_system,
    simulated_truth,
    sweep,
    trials,
)

import sceneaware_metrics as sam
from sceneaware_metrics.criteria import CRITERIA as CRITERION_TYPES

pytestmark = pytest.mark.parametrize("kind", CRITERIA)


@fewer_examples
@given(trial=trials(), data=st.data())
def test_hm_lies_between_iou_and_f_and_is_f_if_all_is_present(kind, trial, data):
    (truth, est), criterion = trial, data.draw(CRITERIA[kind])
    result = evaluate(truth, est, criterion)
    averages = pd.DataFrame([result.micro, result.macro, result.scene_macro])
    values = pd.concat([averages, result.by_class, result.by_scene]).dropna(subset="f_score")
    assert values["hm"].between(values["iou"] - 1e-12, values["f_score"] + 1e-12).all()

    everywhere = evaluate(truth, est, criterion, incidence=dict.fromkeys(truth.incidence, LABELS))
    assert_same(everywhere.micro, {"hm": result.micro["f_score"], "fp2": 0})
    assert_same(everywhere.macro, {"hm": result.macro["f_score"]})


@fewer_examples
@given(trial=trials(), data=st.data())
def test_the_order_of_rows_does_not_matter(kind, trial, data):
    (truth, est), criterion = trial, data.draw(CRITERIA[kind])
    shuffle = data.draw(st.randoms(use_true_random=True))
    ref, rows, scenes = (shuffle.sample(x, len(x)) for x in (truth.events, est, [*truth.scenes]))
    shuffled = truth._replace(events=ref, scenes={clip: truth.scenes[clip] for clip in scenes})
    one, other = evaluate(truth, est, criterion), evaluate(shuffled, rows, criterion)
    assert one.to_dict() == other.to_dict()
    assert one.errors.equals(other.errors)


@fewer_examples
@given(trial=trials(), data=st.data())
def test_shards_add_up(kind, trial, data):
    (truth, est), criterion = trial, data.draw(CRITERIA[kind])
    names, totals = (*COUNTS, "substitutions"), Counter()
    for clip, scene in truth.scenes.items():
        ref, own = ([row for row in rows if row.clip == clip] for rows in (truth.events, est))
        shard = evaluate(truth._replace(events=ref, scenes={clip: scene}), own, criterion)
        totals.update({name: shard.micro[name] for name in names})
    assert_same(evaluate(truth, est, criterion).micro, {name: totals[name] for name in names})


@fewer_examples
@given(trial=trials(), data=st.data())
def test_errors_and_cells_agree_with_the_counts(kind, trial, data):
    result = evaluate(*trial, data.draw(CRITERIA[kind]))
    errors, cells = Counter(), result.by_scene_class
    for row in result.errors.to_dict("records"):
        errors[row["scene"], row["class"], row["error"]] += row["count"]
    expected = Counter()
    for (scene, label), cell in cells.to_dict("index").items():
        assert cell["present"] == (label in trial[0].incidence[scene])
        expected[scene, label, "mild" if cell["present"] else "severe"] = cell["fp"]
        expected[scene, label, "miss"] = cell["fn"]
    assert errors == expected
    assert_same(result.micro, {name: cells[name].sum() for name in ("tp", "fp", "fn")})


def test_the_reference_itself_is_perfect(kind):
    truth = simulated_truth(0)
    result = evaluate(truth, truth.events, kind)
    assert_same(result.micro, {"f_score": 1, "hm": 1, "iou": 1, "error_rate": 0})


def crowd(truth, clips):
    """The truth with silent clips before its own."""
    scenes = {f"blank{index}": "home" for index in range(clips)}
    return Truth(truth.events, scenes | truth.scenes, truth.incidence, None)


def late(rows):
    shift = (10**8 - 10) * SECOND
    return [row._replace(onset=row.onset + shift, offset=row.offset + shift) for row in rows]


@pytest.mark.parametrize("clips", [40_000, 100_000])
def test_times_too_late_for_64_bit_keys(kind, clips):
    """2^63 microseconds hold 92,233 timelines of 10^8 s: clips, or clips x classes."""
    truth = simulated_truth(1, clips=60)
    est = simulated_events(truth, 1)
    early = evaluate(crowd(truth, 0), est, kind)
    result = evaluate(crowd(truth, clips)._replace(events=late(truth.events)), late(est), kind)
    assert min(early.micro[name] for name in COUNTS) > 0
    negatives = ["tn", "specificity", "accuracy", "balanced_accuracy"]  # silent clips add some
    assert result.by_class.drop(columns=negatives).equals(early.by_class.drop(columns=negatives))
    assert_same(result.micro, {k: early.micro[k] for k in early.micro if k not in negatives})
    onsets = early.errors["onset"] + (0 if kind == "clip" else 10**8 - 10)  # a tag has no time
    assert result.errors["onset"].tolist() == pytest.approx(onsets.tolist(), abs=1e-6, nan_ok=True)


def test_a_sweep_too_late_for_64_bit_keys(kind):
    truth = simulated_truth(2, clips=4)._replace(durations=None)
    system = simulated_system(simulated_truth(2, clips=4), 2, decimals=1)
    early = sweep(truth, system, kind, curves=True).curves

    crowded = crowd(truth, 31_000)._replace(events=late(truth.events))
    values = np.full((len(crowded.scenes), 40, len(LABELS)), -np.inf)
    values[-4:] = system.scores.values
    edges = 10**8 - 10 + np.arange(41) / 4
    scores = sam.Scores(values, [*crowded.scenes], LABELS, timestamps=edges)
    assert evaluate(crowded, scores, kind, curves=True).curves.equals(early)


def test_the_help_of_each_parameter_is_a_sentence(kind):
    for field in CRITERION_TYPES[kind].keywords().values():
        assert re.fullmatch(r"[A-Z].+\.", field.metadata["meaning"])
