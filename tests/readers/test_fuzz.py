"""Whatever a file holds, it gives a result or an InputError, never another exception."""

import contextlib
import io
import json
import zipfile
from unittest import mock

import pytest
from hypothesis import given
from hypothesis import strategies as st

import sceneaware_metrics as sam
from sceneaware_metrics.readers import ReadOptions, parsing, read_annotations, read_class_list
from sceneaware_metrics.readers.columns import ROLES

REF = [("a.wav", "home", 0, 1, "dog")]
SCORES = sam.Scores([[[0.9], [0.1]]], ["a.wav"], ["dog"], hop=1)
RAVEN = "Selection\tView\tBegin Time (s)\tEnd Time (s)\tBegin File\tFile Offset (s)\tBird\n"
EVENT = {"time": 0, "duration": 1, "value": {"label": "dog", "role": "foreground"}}


def as_both(path):
    return sam.evaluate(path, path, threshold=None)


def as_tags(path):
    found = read_annotations(path, ReadOptions(untimed=True, chosen_classes=True), "the tags")
    return sam.evaluate(REF, [("a.wav", 0, 1, label) for label in found.labels])


READERS = {
    "clock times": (
        "file;start;dur (ms);label\na.wav;1:02:03,5;500;dog\na.wav;0:07;9;dog\n",
        as_both,
    ),
    "soft labels": ("0.0\t1.0\tdog\t0.9\n1.0\t2.0\tdog\t0.2\n", as_both),
    "kaleidoscope": (
        "INDIR,FOLDER,IN FILE,OFFSET,DURATION,TOP1MATCH,TOP1DIST\n/,x,a.wav,3,3,dog,0.9\n",
        as_both,
    ),
    "json lines": ('{"file": "a.wav", "start": 0, "end": "0:01", "label": "dog"}\n' * 2, as_both),
    "weak labels": ("filename\tevent_labels\na.wav\tdog,cat\nb.wav\n", as_tags),
    "scores of all clips": (
        "file,start,end,dog\na.wav,0,1,0.9\nb.wav,0,1,0.1\na.wav,1,2,0\n",
        lambda path: sam.evaluate(REF, path, unknown_clips="ignore"),
    ),
    "classes": ("class\ndog\n", lambda path: sam.evaluate(REF, REF, classes=read_class_list(path))),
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
    "records": ([{"file": "a.wav", "start": 0, "end": 1, "label": "dog", "score": 1}], as_both),
    "by clip": (
        {"a.wav": [[0, 1, "dog"]], "b.wav": [{"onset": 0, "offset": 1, "event_label": "x"}]},
        as_both,
    ),
    "columns": ({"onset": {"0": 0}, "offset": {"0": 1}, "labels": {"0": ["dog"]}}, as_both),
    "jams": ({"annotations": [{"namespace": "scaper", "data": [EVENT]}]}, as_both),
    "incidence": (
        {"format_version": 1, "name": "n", "scenes": {"home": ["dog"]}, "classes": ["cat"]},
        READERS["matrix"][1],
    ),
    "thresholds": ({"format_version": 1, "thresholds": {"dog": 0.3}}, READERS["thresholds"][1]),
}
PIECES = [
    *',;\t\n\r"\\ .:-_{}0é\0',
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


def assert_both_parsers_agree(read, path, text):
    path.write_bytes(text.encode())
    small = outcome(read, path)
    with mock.patch.object(parsing, "LARGE", 0):
        assert outcome(read, path) == small


@pytest.mark.filterwarnings("error", "ignore::sceneaware_metrics.errors.InputWarning")
@pytest.mark.parametrize(("text", "read"), READERS.values(), ids=READERS)
@given(data=st.data())
def test_damaged_tables(tmp_path, text, read, data):
    assert_both_parsers_agree(read, tmp_path / "a.txt", data.draw(damaged(text)))


@pytest.mark.filterwarnings("error", "ignore::sceneaware_metrics.errors.InputWarning")
@pytest.mark.parametrize(("content", "read"), JSON_READERS.values(), ids=JSON_READERS)
@given(data=st.data())
def test_damaged_json(tmp_path, content, read, data):
    path, damaged_content = tmp_path / "a.json", data.draw(replaced(content))
    path.write_text(json.dumps(damaged_content))
    compact = outcome(read, path)
    path.write_text(json.dumps(damaged_content, indent=1))
    assert not isinstance(damaged_content, dict) or outcome(read, path) == compact


@pytest.mark.filterwarnings("error", "ignore::sceneaware_metrics.errors.InputWarning")
@given(
    text=st.sampled_from([text for text, _ in READERS.values()]).flatmap(damaged),
    columns=st.dictionaries(
        st.sampled_from(ROLES), st.sampled_from([*"123456", "2:ms", "none", "start", *PIECES])
    ),
    untimed=st.booleans(),
)
def test_any_named_columns(tmp_path, text, columns, untimed):
    (path := tmp_path / "a.txt").write_bytes(text.encode())
    reading = ReadOptions(columns=tuple(columns.items()), untimed=untimed)
    with contextlib.suppress(sam.InputError):
        events = read_annotations(path, reading, "the events").events
        assert ((events.onset >= 0) & (events.onset <= events.offset)).all()


@pytest.mark.filterwarnings("error", "ignore::sceneaware_metrics.errors.InputWarning")
@given(data=st.data())
def test_damaged_zips(tmp_path, data):
    with zipfile.ZipFile(buffer := io.BytesIO(), "w") as archive:
        for name in ("top/a.txt", "top/b.txt"):
            archive.writestr(zipfile.ZipInfo(name), "0\t1\tdog\n", zipfile.ZIP_DEFLATED)
    content = bytearray(buffer.getvalue())
    for _ in range(data.draw(st.integers(1, 3))):
        content[data.draw(st.integers(0, len(content) - 1))] = data.draw(st.integers(0, 255))
    (path := tmp_path / "a.zip").write_bytes(content)
    with contextlib.suppress(sam.InputError):
        assert read_annotations(path, ReadOptions(), "the events").labels in (["dog"], [])


@pytest.mark.parametrize(("text", "read"), [*READERS.values(), *JSON_READERS.values()])
def test_the_undamaged_samples_are_read(tmp_path, text, read):
    (tmp_path / "a.txt").write_text(text if isinstance(text, str) else json.dumps(text))
    assert outcome(read, tmp_path / "a.txt") is not None
