"""Causes of errors, against a word-for-word reading of their definition."""

import io
import tracemalloc
from collections import Counter

import brute_force
import numpy as np
import pandas as pd
import pytest
from brute_force import SECOND, Row
from hypothesis import given
from hypothesis import strategies as st
from scenarios import CRITERIA, LABELS, SCENES, evaluate, events, table, trials, written

import sceneaware_metrics as sam
from sceneaware_metrics.analysis import causes

criteria = st.one_of(*(CRITERIA[kind] for kind in CRITERIA if kind != "clip"))
gradings = st.lists(st.sampled_from([0, 0.25, 0.5, 1]), min_size=6, max_size=6)


def as_counted(rows, truth, criterion):
    if isinstance(criterion, sam.Event | sam.Overlap):
        return rows
    found = []
    for clip, label in sorted({(row.clip, row.label) for row in rows}):
        same = [row for row in rows if (row.clip, row.label) == (clip, label)]
        if isinstance(criterion, sam.Segment):
            end = truth.durations[clip] if truth.durations else max(row.offset for row in same)
            same = [
                Row(clip, label, *segment)
                for segment in brute_force.segments(criterion.length, end)
                if any(brute_force.marks(row.onset, row.offset, segment) for row in same)
            ]
        found += [Row(clip, label, *span) for span in brute_force.merged(same, label)]
    return found


def shared(one, other):
    overlap = min(one.offset, other.offset) - max(one.onset, other.onset)
    return max(overlap, 0) if one.clip == other.clip else 0


def is_confusion(one, other):
    shorter = min(one.offset - one.onset, other.offset - other.onset)
    return 0 < shorter <= 2 * shared(one, other)


def linked_groups(ref, est):
    """Each group's references and detections."""
    groups = [{("ref", i)} for i in range(len(ref))] + [{("est", j)} for j in range(len(est))]
    for i, true in enumerate(ref):
        for j, found in enumerate(est):
            if true.label == found.label and shared(true, found):
                linked = [group for group in groups if group & {("ref", i), ("est", j)}]
                groups = [group for group in groups if group not in linked] + [set().union(*linked)]
    return [
        ([ref[i] for side, i in g if side == "ref"], [est[j] for side, j in g if side == "est"])
        for g in groups
    ]


def lone_events(groups):
    true = [refs[0] for refs, ests in groups if not ests]
    return true, [ests[0] for refs, ests in groups if not refs]


def cause_of(group, groups):
    (refs, ests), (lone_true, lone_found) = group, lone_events(groups)
    if not refs:
        return "confused" if any(is_confusion(ests[0], r) for r in lone_true) else "spurious"
    if not ests:
        return "confused" if any(is_confusion(refs[0], e) for e in lone_found) else "undetected"
    return "merged" if len(refs) > 1 else "fragmented" if len(ests) > 1 else "boundary"


def rows_of(frame):
    times = (round(frame[name] * SECOND).astype(int) for name in ("onset", "offset"))
    return list(map(Row, frame["clip"], frame["class"], *times))


def event_of(error, side, criterion):
    def holds(event):
        if isinstance(criterion, sam.Event | sam.Overlap):
            return event == error
        return event[:2] == error[:2] and event.onset <= error.onset < error.offset <= event.offset

    return next(filter(holds, side))


@given(trials(), criteria, st.data())
def test_each_error_has_the_cause_of_its_group(trial, criterion, data):
    (truth, est), options = trial, {"classes": LABELS}
    optional = data.draw(st.one_of(st.just([]), events([*truth.scenes], est)))
    if optional:
        options["optional"] = table(optional)
    grades = np.reshape(data.draw(gradings), (2, 3))
    graded = sam.Incidence(
        {s: dict(zip(LABELS, g, strict=True)) for s, g in zip(SCENES, grades, strict=True)}
    )
    incidence = data.draw(st.sampled_from([truth.incidence, graded, "per-clip"]))
    result = evaluate(truth, est, criterion, incidence=incidence, diagnose=True, **options)

    true, unsure, found = (as_counted(r, truth, criterion) for r in (truth.events, optional, est))
    groups, errors = linked_groups(true + unsure, found), result.errors
    is_miss = errors["error"] == "miss"
    faulty = []
    for error, missed in zip(rows_of(errors), is_miss, strict=True):
        event = event_of(error, true if missed else found, criterion)
        faulty.append(next(group for group in groups if event in group[0 if missed else 1]))
    assert errors["cause"].tolist() == [cause_of(group, groups) for group in faulty]

    tp, fp, fn = (result.micro[name] for name in ("tp", "fp", "fn"))
    severity = errors.get("severity", errors["error"] == "severe")
    for cause, row in result.causes.iterrows():
        count = errors["count"] * (errors["cause"] == cause)
        false, missed = count[~is_miss].sum(), count[is_miss].sum()
        assert (row["fp"], row["fn"]) == (false, missed)
        assert row["fp2"] == pytest.approx((count * severity).sum())
        if tp + fp + fn:
            fixed = 2 * (tp + missed) / max(2 * (tp + missed) + fp - false + fn - missed, 1)
            assert row["f_gain"] == pytest.approx(fixed - 2 * tp / (2 * tp + fp + fn))
    for name in "fp", "fp1", "fp2", "fn":
        assert result.causes[name].sum() == pytest.approx(result.micro[name])

    pairs = [group for group in groups if cause_of(group, groups) == "boundary"]
    frame = result.boundaries
    shifts = (round(frame[name] * SECOND) for name in ("onset_error", "offset_error"))
    assert sorted(zip(rows_of(frame), *shifts, frame["has_error"], strict=True)) == sorted(
        (r, e.onset - r.onset, e.offset - r.offset, ([r], [e]) in faulty) for (r,), (e,) in pairs
    )


@given(trials(), criteria)
def test_confusions_and_recall_by_length(trial, criterion):
    truth, est = trial
    result = evaluate(truth, est, criterion)
    true, found = (as_counted(rows, truth, criterion) for rows in (truth.events, est))
    groups = linked_groups(true, found)

    lone = lone_events(groups)
    true_spans, found_spans = (as_counted(rows, truth, sam.Intersection()) for rows in lone)
    confused_spans = {
        (event_of(r, true_spans, None), event_of(e, found_spans, None))
        for r in lone[0]
        for e in lone[1]
        if is_confusion(r, e)
    }
    lengths = {}
    for r, e in confused_spans:
        lengths.setdefault((r.label, e.label), []).append(shared(r, e))
    assert {(r, e): rest for r, e, *rest in result.confusions.to_numpy().tolist()} == {
        pair: [len(times), sum(times) / SECOND] for pair, times in lengths.items()
    }

    def band(event):
        return next(s for s in (0.01, 0.02, 0.05, 0.1, 0.2, 0.5, 1, 2, 5) if s * SECOND >= event)

    totals, misses = Counter(), Counter()
    for row in true:
        length = row.offset - row.onset
        is_segment = isinstance(criterion, sam.Segment)
        totals[band(length)] += round(length / SECOND / criterion.length) if is_segment else 1
    missed = result.errors[result.errors["error"] == "miss"]
    for error, count in zip(rows_of(missed), missed["count"], strict=True):
        event = event_of(error, true, criterion)
        misses[band(event.offset - event.onset)] += count
    assert result.recall_by_length[["up_to", "tp", "fn"]].to_numpy().tolist() == [
        [limit, total - misses[limit], misses[limit]] for limit, total in sorted(totals.items())
    ]


ONE_OF_EACH = (
    written("A 0 2; A 10 14; A 20 21; A 22 23; A 30 31; B 50 51; B 60 61"),
    written("A 1 3; A 10 11; A 12 14; A 20 23; B 30 31; B 40 41; B 60 61"),
)


def test_one_group_of_each_cause():
    result = sam.evaluate(*ONE_OF_EACH, criterion="event")
    assert result.causes[["fp", "fn"]].T.to_dict("list") == {
        "boundary": [1, 1],
        "fragmented": [2, 1],
        "merged": [1, 2],
        "confused": [1, 1],
        "spurious": [1, 0],
        "undetected": [0, 1],
    }
    assert result.causes.index[0] == "merged"
    assert result.causes["f_gain"].iloc[0] == pytest.approx(6 / 15 - 2 / 14)
    assert result.causes["fp2"].isna().all()


@pytest.mark.parametrize(
    ("detection", "is_confused"),
    [
        ("B 9.99 14.99", False),
        ("B 7.5 12.5", True),
        ("B 7.500001 12.500001", False),
        ("B 9 11", True),
        ("B 9 11.000001", False),
        ("B 3.999999 6", False),
        ("B 0 7.5", True),
        ("B 7 7", False),
    ],
)
def test_confused_needs_half_of_the_shorter_event(detection, is_confused):
    sides = written("A 5 10"), written(detection)
    result = sam.evaluate(*sides, criterion="event", classes=LABELS, force=True, diagnose=True)
    expected = ["confused"] * 2 if is_confused else ["spurious", "undetected"]
    assert result.errors["cause"].tolist() == expected
    assert len(result.confusions) == is_confused


def test_confused_events_that_barely_overlap_each_other_are_no_pair():
    ref, est = written("A 0 5; B 4.9 10"), written("C 0 5; D 4.9 10")
    result = sam.evaluate(ref, est, criterion="event", classes=[*"ABCD"], force=True)
    assert result.confusions.to_numpy().tolist() == [["B", "D", 1, 5.1], ["A", "C", 1, 5.0]]


@pytest.mark.parametrize("criterion", ["segment", "event"])
@pytest.mark.parametrize(
    "rank_by", ["macro.f_score", "micro.hm", "micro.error_rate", "macro.error_rate", "micro.recall"]
)
def test_the_gain_is_what_scoring_a_fixed_system_gains(criterion, rank_by):
    ref = written("A 0 2; A 30 31; B 50 51; B 60 61; A 70 71")
    # Under the segment criterion, the spurious C and the late A are a substitution at 0 to 1 s.
    parts = {
        "boundary": ("A 1 3", "A 0 2"),
        "confused": ("B 30 31", "A 30 31"),
        "spurious": ("C 0 1; B 40 41", "B 60 61"),
        "undetected": ("A 70 71", "A 70 71; B 50 51"),
    }

    def score(fixed):
        rows = [versions[cause == fixed] for cause, versions in parts.items()]
        est = written("; ".join([*rows, *["B 60 61"] * (fixed != "spurious")]))
        return sam.evaluate(
            ref, est, "per-clip", criterion=criterion, rank_by=rank_by, classes=LABELS
        )

    result, sign = score(None), -1 if rank_by.endswith("error_rate") else 1
    gains = {cause: sign * (score(cause).value - result.value) for cause in parts}
    assert result.causes["gain"].to_dict() == pytest.approx(gains | {"merged": 0, "fragmented": 0})
    assert result.causes["gain"].is_monotonic_decreasing


def test_the_ranking_average_decides_which_cause_is_first():
    """Two spurious detections of a common class, and the only event of a rare class is missed."""
    ref = written("A 0 1; A 2 3; A 4 5; A 6 7; B 8 9")
    est = written("A 0 1; A 2 3; A 4 5; A 6 7; A 10 11; A 12 13")
    options = {"criterion": "event", "diagnose": True}
    assert sam.evaluate(ref, est, rank_by="micro.f_score", **options).causes.index[0] == "spurious"
    board = sam.compare(ref, {"a": est, "b": ref}, rank_by="macro.f_score", **options)
    result = board.results[0]
    assert result.causes.index[0] == "undetected"
    assert result.causes.iloc[0][["gain", "f_gain"]].tolist() == pytest.approx(
        [0.5, 10 / 12 - 8 / 11]
    )
    for text in repr(result), repr(board):
        assert "Gain: how much macro F would improve" in text
        assert "50.00\n" in text.partition("Gain:")[2]
    row = pd.read_csv(io.StringIO(board.render("csv")), index_col="system").loc["a"]
    assert (row["gain_undetected"], row["f_gain_undetected"]) == pytest.approx(
        (0.5, 10 / 12 - 8 / 11)
    )


def test_a_value_over_all_thresholds_has_the_gain_of_f_in_its_average():
    scores = sam.Scores([[[0.9, 0.1], [0.9, 0.1], [0.1, 0.2]]], ["a"], ["A", "B"], hop=1)
    ref = [("a", 0, 2, "A"), ("a", 2, 3, "B")]
    result = sam.evaluate(ref, scores, threshold=0.5, rank_by="macro.auroc")
    assert result.causes.loc["undetected", ["gain", "f_gain"]].tolist() == pytest.approx([0.5, 0.2])


def test_causes_do_not_depend_on_the_class_that_a_clip_counts_for():
    ref, est = [("a", 0, 1, "A"), ("b", 0, 1, "B")], [("a", 0, 1, "A"), ("b", 5, 6, "B")]
    found = sam.evaluate(ref, est, preset="dcase2017-task2").causes
    assert found.loc[["spurious", "undetected"], ["fp", "fn"]].to_numpy().tolist() == [
        [1, 0],
        [0, 1],
    ]
    assert found["gain"].iloc[:2].tolist() == [0.5, 0.5]


def test_a_spill_below_the_minimum_overlap_links_nothing():
    ref, est = written("A 0 1.01; A 5 6"), written("A 1 3; A 5 6")
    result = sam.evaluate(ref, est, criterion=sam.Segment(1, min_overlap=0.1), diagnose=True)
    assert sorted(result.errors["cause"]) == ["spurious", "undetected"]


def test_a_detection_of_an_optional_event_confuses_nothing():
    ref, optional = written("A 0 1; B 5 6"), written("B 0 1; B 8 9")
    est = written("B 0 1; B 5 6; B 8.5 10")
    result = sam.evaluate(ref, est, criterion="event", optional=optional, diagnose=True)
    assert result.errors["cause"].tolist() == ["boundary", "undetected"]


def test_nothing_is_diagnosed_unless_asked(monkeypatch):
    monkeypatch.setattr(causes, "Groups", None)
    result = sam.evaluate(*ONE_OF_EACH)
    assert "cause" not in result.errors
    assert result.to_dict()["causes"] is None
    assert "Causes" not in repr(result)


def test_the_command(cli):
    for name, side in zip(("ref.csv", "est.csv"), ONE_OF_EACH, strict=True):
        side.to_csv(name, index=False)
    arguments = "--ref", "ref.csv", "--est", "est.csv", "--criterion", "event", "--diagnose"
    lines = [line.split() for line in cli(*arguments, "--errors", "errors.csv").out.splitlines()]
    assert ["merged", "several", "events", "taken", "as", "one", "1", "2", "25.71"] in lines
    assert ["A", "B", "1", "1.0"] in lines
    assert pd.read_csv("errors.csv")["cause"].value_counts()["fragmented"] == 3
    spurious = cli(*arguments, "--format", "json").result["causes"]["spurious"]
    gains = dict.fromkeys(["f_gain", "gain"], 2 / 13 - 2 / 14)
    assert spurious == {"fp": 1, "fp1": None, "fp2": None, "fn": 0, **gains}


def test_systems_are_compared_by_the_mean_of_their_runs():
    ref, est = ONE_OF_EACH
    board = sam.compare(
        ref, {"one": est, "two": sam.Runs({"a": est, "b": ref})}, criterion="event", diagnose=True
    )
    table = repr(board).partition("Gain by cause")[2].partition("\n\n")[0]
    merged = {line.split()[0]: line.split()[3] for line in table.splitlines()[-2:]}
    assert merged == {"one": "25.71", "two": "12.86"}


def test_psds_has_the_causes_of_its_counts():
    options = {"clips": 70, "force": True}
    found = sam.evaluate(*ONE_OF_EACH, criterion=sam.PSDS1, **options).causes
    assert found.equals(sam.evaluate(*ONE_OF_EACH, criterion="intersection", **options).causes)


def test_results_without_causes_say_why():
    ref, est = ONE_OF_EACH
    with pytest.raises(sam.SettingError, match="a criterion that has times"):
        _ = sam.evaluate(ref, est, criterion="clip").causes
    points = sam.psds(ref, sam.OperatingPoints([est, ref]), clips=70, diagnose=True)
    with pytest.raises(sam.SettingError, match="no single set of detections"):
        _ = points.confusions
    assert "They need one set of detections" in repr(points)
    assert points.to_dict()["causes"] is None


def test_piles_take_little_memory():
    """Each of 5,000 detections overlaps as many references: of its own class, then of another."""
    onset = np.arange(5000.0)
    ref = pd.DataFrame({"onset": onset, "offset": onset + 6000, "label": "A"})
    est = ref.assign(onset=onset + 0.5)
    for label, cause in ("A", "merged"), ("B", "confused"):
        sides = ref, est.assign(label=label)
        result = sam.evaluate(*sides, criterion="event", classes=["A", "B"], force=True)
        tracemalloc.start()
        found, pairs = result.causes, result.confusions
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        assert found.loc[cause, ["fp", "fn"]].tolist() == [5000, 5000]
        assert len(pairs) == (cause == "confused")
        assert peak < 5e6


def test_confusions_add_up_over_parts(monkeypatch):
    ref, est = written("A 0 9; B 1 9; A 20 21"), written("C 0 2; C 3 4; C 5 6; C 19 22")
    monkeypatch.setattr(causes, "_PAIRS_AT_ONCE", 2)
    found = sam.evaluate(ref, est, criterion="event", classes=LABELS).confusions
    assert found.to_numpy().tolist() == [["A", "C", 4, 5.0], ["B", "C", 3, 3.0]]


def test_the_desed_baseline(shared):
    desed = shared / "desed"
    sides = desed / "validation.tsv", desed / "predictions0.5.csv"
    assert sam.evaluate(*sides, criterion="intersection").causes[["fp", "fn"]].T.to_dict(
        "list"
    ) == {
        "boundary": [179, 478],
        "fragmented": [4, 57],
        "merged": [68, 212],
        "confused": [277, 291],
        "undetected": [0, 931],
        "spurious": [388, 0],
    }
