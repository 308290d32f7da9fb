"""Whatever a file holds, it gives a result or an InputError, never another exception."""

import contextlib
import json
from unittest import mock

import pytest
from hypothesis import given
from hypothesis import strategies as st

import sceneaware_metrics as sam
from sceneaware_metrics.readers import sheet

REF = [("a.wav", "home", 0, 1, "dog")]
SCORES = sam.Scores([[[0.9], [0.1]]], ["a.wav"], ["dog"], hop=1)
RAVEN = "Selection\tView\tBegin Time (s)\tEnd Time (s)\tBegin File\tFile Offset (s)\tBird\n"
EVENT = {"time": 0, "duration": 1, "value": {"label": "dog", "role": "foreground"}}


def as_both(path):
    return sam.evaluate(path, path, threshold=None)


READERS = {
    "events": (
        "filename,scene,onset,offset,label,score\na.wav,home,0,1,dog,1\nb.wav,home\n",
        as_both,
    ),
    "bare": ("a.wav\thome\t0\t1.5\tdog\nb.wav\n", as_both),
    "audacity": ("0\t1\tdog\n\\\t1\t2\n2\t2\tdog\n", as_both),
    "raven": (RAVEN + "1\tW\t0\t1\ta.wav\t0\tdog\n1\tS\t0\t1\ta.wav\t0\tdog\n", as_both),
    "scores": (
        "onset\toffset\tdog\tcat\n0\t1\t0.9\t0\n1\t2\t0.1\t1\n",
        lambda path: sam.evaluate(REF, sam.read_scores(path), threshold="best"),
    ),
    "matrix": ("scene,dog,cat\nhome,1,0\nbus,0,1\n", lambda path: sam.evaluate(REF, REF, path)),
    "clips": (
        "filename;scene;duration;group\na.wav;home;9,5;g\n",
        lambda path: sam.evaluate(REF, REF, clips=path),
    ),
    "scenes": ("a.wav\thome\nb.wav\tbus\n", lambda path: sam.evaluate_scenes(path, path)),
    "counts": ("scene,label,tp,fp,fn\nhome,dog,1,2,3\n", sam.from_counts),
    "label map": ("dog,animal\ncat,animal\n", lambda path: sam.evaluate(REF, REF, map_labels=path)),
    "thresholds": (
        "class,threshold\ndog,0.3\n",
        lambda path: sam.evaluate(REF, SCORES, threshold=path),
    ),
}
JSON_READERS = {
    "jams": ({"annotations": [{"namespace": "scaper", "data": [EVENT]}]}, as_both),
    "incidence": (
        {"format_version": 1, "name": "n", "scenes": {"home": ["dog"]}, "classes": ["cat"]},
        READERS["matrix"][1],
    ),
    "thresholds": ({"format_version": 1, "thresholds": {"dog": 0.3}}, READERS["thresholds"][1]),
}
PIECES = [
    *',;\t\n\r"\\ .-_{}0é\0',
    "",
    "1e400",
    "nan",
    "inf",
    "onset",
    "label",
    "1,5",
    "a.wav",
    "9" * 30,
]
json_values = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.sampled_from([*PIECES, "\ud800"]),
    lambda inner: (
        st.lists(inner, max_size=2) | st.dictionaries(st.sampled_from(PIECES), inner, max_size=2)
    ),
    max_leaves=4,
)


@st.composite
def damaged(draw, text):
    for _ in range(draw(st.integers(1, 4))):
        start = draw(st.integers(0, len(text)))
        stop = start + draw(st.sampled_from([0, 0, 1, 1, 3, 10, 100]))
        text = text[:start] + draw(st.sampled_from(PIECES)) + text[stop:]
    return text


@st.composite
def replaced(draw, value):
    if not isinstance(value, dict | list) or draw(st.integers(0, 4)) == 0:
        return draw(json_values)
    key = draw(st.sampled_from(list(value) if isinstance(value, dict) else range(len(value))))
    changed = value.copy()
    changed[key] = draw(replaced(value[key]))
    return changed


def outcome(read, path):
    """The result as it would be printed, or None for a refusal that explains itself."""
    with contextlib.suppress(sam.InputError):
        result = read(path)
        repr(result).encode()
        return json.dumps(result.to_dict(), allow_nan=False)
    return None


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(("text", "read"), READERS.values(), ids=READERS)
@given(data=st.data())
def test_damaged_tables(tmp_path, text, read, data):
    path = tmp_path / "a.txt"
    path.write_bytes(data.draw(damaged(text)).encode())
    small = outcome(read, path)
    with mock.patch.object(sheet, "LARGE", 0):
        assert outcome(read, path) == small  # both parsers agree


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(("content", "read"), JSON_READERS.values(), ids=JSON_READERS)
@given(data=st.data())
def test_damaged_json(tmp_path, content, read, data):
    path, damaged_content = tmp_path / "a.json", data.draw(replaced(content))
    path.write_text(json.dumps(damaged_content))
    compact = outcome(read, path)
    path.write_text(json.dumps(damaged_content, indent=1))
    assert not isinstance(damaged_content, dict) or outcome(read, path) == compact


@pytest.mark.parametrize(("text", "read"), [*READERS.values(), *JSON_READERS.values()])
def test_the_undamaged_samples_are_read(tmp_path, text, read):
    (tmp_path / "a.txt").write_text(text if isinstance(text, str) else json.dumps(text))
    assert outcome(read, tmp_path / "a.txt") is not None
