"""Damaged incidences, gates and post-processing give a result or an InputError, nothing else."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st
from scenarios import fewer_examples
from test_fuzz import REF, SCORES, assert_both_parsers_agree, damaged, outcome, replaced

import sceneaware_metrics as sam

INCIDENCE = {"home": ["dog"], "bus": []}


def as_incidence(path):
    incidence = sam.Incidence.load(path)
    assert sam.Incidence.of(json.loads(incidence.to_json())) == incidence
    return incidence


def as_average(path):
    return sam.Incidence.load(path, average_over="year")


def as_gate(path):
    return sam.evaluate(REF, SCORES, INCIDENCE, gate=path)


def as_postprocess(path):
    return sam.evaluate(REF, SCORES, postprocess=path)


def as_label_map(path):
    return sam.evaluate(REF, REF, INCIDENCE, map_labels=path)


TABLES = {
    "graded": ("scene;start;end\nhome;1;0,5\nbus;0;1\n", as_incidence),
    "transposed": ("class,home,bus\ndog,1,0.5\ncat,0,1\n", as_incidence),
    "list": ("site,species,plausibility\nhome,dog,0.5\nbus,cat,1\n", as_incidence),
    "bare list": ("home\tdog\nbus\tcat\n", as_incidence),
    "folder": ("Canis lupus_dog\nEngine_Engine\n", lambda path: as_incidence(path.parent)),
    "years": ("year,site,species\n1,home,dog\n2,home,cat\n", as_average),
    "raters": ("year,file,scene,start,end,label\n1,a_1,x,0,1,dog\n2,a_1,x\n", as_average),
    "gate": ("filename,scene_label\na.wav,home\nb.wav,bus\n", as_gate),
    "probabilities": ("filename,home,bus\na.wav,0.75,0.25\nb.wav,0,1\n", as_gate),
    "thresholds": ("threshold;class\n0,3;dog\n1;cat\n", as_postprocess),
    "label map": ("to,from\nanimal,dog\nanimal,cat\n", as_label_map),
}
PICKED = {"signature": "x", "criterion": "segment:1", "picked_on": "y", "hop": 1, "smoothing": "3"}
JSON = {
    "graded": ({"scenes": {"a": {"dog": 0.5}}, "classes": ["cat"]}, as_incidence),
    "postprocess": (
        {"format_version": 2, "thresholds": {"dog": 0.3}, "median_filters": {"dog": 3}, **PICKED},
        as_postprocess,
    ),
}


@pytest.mark.filterwarnings("error", "ignore::sceneaware_metrics.errors.InputWarning")
@pytest.mark.parametrize(("text", "read"), TABLES.values(), ids=TABLES)
@fewer_examples
@given(data=st.data())
def test_damaged_tables(tmp_path, text, read, data):
    assert_both_parsers_agree(read, tmp_path / "a.txt", data.draw(damaged(text)))


@pytest.mark.filterwarnings("error", "ignore::sceneaware_metrics.errors.InputWarning")
@pytest.mark.parametrize(("content", "read"), JSON.values(), ids=JSON)
@given(data=st.data())
def test_damaged_json(tmp_path, content, read, data):
    path, changed = tmp_path / "a.json", data.draw(replaced(content))
    path.write_text(json.dumps(changed))
    compact = outcome(read, path)
    path.write_text(json.dumps(changed, indent=1))
    assert outcome(read, path) == compact


@pytest.mark.parametrize(("text", "read"), [*TABLES.values(), *JSON.values()])
def test_the_undamaged_samples_are_read(tmp_path, text, read):
    (tmp_path / "a.txt").write_text(text if isinstance(text, str) else json.dumps(text))
    assert outcome(read, tmp_path / "a.txt") is not None
