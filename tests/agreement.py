"""What it means for a result to agree with the brute-force scorer."""

import brute_force as brute
import numpy as np
from scenarios import assert_same, sweep

AREAS = ("auroc", "partial_auroc", "average_precision")


def assert_scores(result, expected):
    for average in ("micro", "macro", "scene_macro", "scene_harmonic"):
        assert_same(getattr(result, average), expected[average])
    for part in ("by_class", "by_scene"):
        rows = getattr(result, part).to_dict("index")
        for name, values in expected[part].items():
            assert_same(rows[name], values)


def assert_psds(result, expected):
    for name, severe_weight in (("psds", 1), ("scene_psds", 2)):
        value, by_class = expected(severe_weight)
        assert_same(result, {name: value})
        assert_same(result.by_class[name], dict.fromkeys(result.classes) | by_class)
        heights = result.psd_roc[name.replace("psds", "etpr")].to_numpy()[:-1]
        efpr = result.psd_roc["efpr"].to_numpy()
        assert_same({name: heights @ np.diff(efpr) / efpr[-1]}, {name: value})


def possible(truth, system, criterion, label):
    """A class's measures at every threshold, the highest first."""
    return [
        brute.class_measures(truth, system.plain, criterion, label, threshold)
        for threshold in brute.levels(system.plain, label)
    ]


def assert_curves(truth, system, criterion, **options):
    def outcomes(rows):
        return {tuple(round(float(row[name]), 9) for name in brute.COUNTS) for row in rows}

    curves = sweep(truth, system, criterion, curves=True, **options).curves
    if curves is None:
        assert not any(frames for clips in system.plain.values() for frames in clips.values())
        return
    curves = curves.to_dict("records")
    for label in system.plain:
        rows = [row for row in curves if row["class"] == label]
        for row in rows:
            expected = brute.class_measures(truth, system.plain, criterion, label, row["threshold"])
            assert_same(row, {name: expected[name] for name in row if name in expected})
        assert outcomes(rows) == outcomes(possible(truth, system, criterion, label))


def picked(truth, system, criterion, rule, **options):
    """The result of a rule, whose counts must be those of the thresholds that it reports."""
    result = sweep(truth, system, criterion, threshold=rule, **options)
    est = brute.detect(system.plain, {label: result.thresholds[label] for label in system.plain})
    assert_scores(result, brute.score(truth, est, criterion))
    return result


def assert_best(truth, system, criterion, rule, measure, **options):
    by_class = picked(truth, system, criterion, rule, **options).by_class
    for label in system.plain:
        values = [row[measure] for row in possible(truth, system, criterion, label)]
        # A class without reference events is best left undetected, which leaves it undefined.
        assert_same(by_class.loc[label], {measure: None if values[0] is None else max(values)})


def assert_precise(truth, system, criterion, precision, **options):
    by_class = picked(truth, system, criterion, f"precision:{precision}", **options).by_class
    for label in system.plain:
        rows = possible(truth, system, criterion, label)
        hits = [r["tp"] for r in rows if r["tp"] and r["precision"] >= brute.exact(precision)]
        if hits:
            assert by_class.loc[label, "tp"] == max(hits)
            assert by_class.loc[label, "precision"] >= precision
        else:
            assert_same(by_class.loc[label], {"tp": 0, "fp": 0})


def assert_areas(truth, system, criterion, **options):
    result = sweep(truth, system, criterion, **options)
    unscored = {label: {clip: [] for clip in truth.scenes} for label in truth.classes}
    plain = unscored | system.plain
    length, overlap = getattr(criterion, "length", None), getattr(criterion, "min_overlap", 0)
    expected = {}
    for label in plain:
        expected[label] = brute.areas(brute.segment_scores(truth, plain, length, label, overlap))
        assert_same(result.by_class.loc[label], expected[label])
    assert_same(result.macro, brute.average(expected.values(), AREAS))
