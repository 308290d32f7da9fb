"""Real data with known right values, through the command."""

import json

import pytest

import sceneaware_metrics as sam


def test_every_case_of_expected_json(cli, shared, monkeypatch):
    monkeypatch.chdir(shared)
    cases = json.loads((shared / "expected.json").read_text())
    assert len(cases) >= 19
    for case in cases:
        result = cli(*case["args"].split(), "--format", "json").result
        for key, expected in case["expect"].items():
            found = result[key]
            if isinstance(expected, dict):
                found = {name: found[name] for name in expected}
            assert found == pytest.approx(expected, abs=case["tolerance"], rel=0), case["args"]


def test_summary_of_tut(cli, shared):
    ref, est = shared / "tut/meta_evaluation.txt", shared / "tut/simulated_estimate.csv"
    run = cli("--ref", ref, "--est", est, "--incidence", "tut.json")
    rows = [line.split() for line in run.out.splitlines()]
    assert ["micro", "69.75", "62.69", "53.55"] in [row[:4] for row in rows]
    assert ["city_center", "bird", "singing", "35"] in rows
    assert ["city_center", "breathing", "11"] in rows
    assert max(map(len, run.out.splitlines())) <= 80


@pytest.mark.parametrize(
    ("name", "annotations", "pattern", "cells"),
    [
        ("tut", "tut/meta_development.txt", None, 34),
        ("maestro", "maestro/gt_dev.csv", r"(.+)_\d+", 24),
    ],
)
def test_bundled_incidences_derive_again(shared, name, annotations, pattern, cells):
    derived = sam.Incidence.from_annotations(shared / annotations, scene_pattern=pattern)
    assert derived == sam.Incidence.load(name)
    assert derived.to_frame().to_numpy().sum() == cells


def test_the_papers_incidence_has_one_more_cell():
    extra = sam.Incidence({"residential_area": ["large vehicle"]})
    assert sam.Incidence.load("tut-paper") == sam.Incidence.load("tut") | extra
    assert sam.Incidence.load("tut-paper") != sam.Incidence.load("tut")
