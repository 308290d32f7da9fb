import pytest

from sceneaware_metrics.readers import ReadOptions, parsing, read_annotations


@pytest.fixture
def rows():
    """Reads any source into (clip, onset, offset, label[, confidence]), and (clip,) if silent."""

    def read(source, columns="", **settings):
        named = tuple(tuple(pair.split("=")) for pair in columns.split(",") if pair)
        settings = {"columns_keyword": "ref_columns", "offers_options": True, **settings}
        reading = ReadOptions(columns=named, check_flags=True, check_groups=True, **settings)
        found = read_annotations(source, reading, "the events")
        frame = found.events.to_frame(found.clips, found.labels)
        if found.confidence is not None:
            frame["confidence"] = found.confidence
        silent = [(clip,) for clip in found.clips if clip not in set(frame["filename"])]
        return [*frame.itertuples(index=False, name=None), *silent]

    return read


@pytest.fixture(params=["small", "large"])
def saved(request, write, monkeypatch):
    """Saves text as a file, which the parser for small tables reads, and then that for large."""
    if request.param == "large":
        monkeypatch.setattr(parsing, "LARGE", 0)
    return lambda text, name="t.txt": write({name: text}) / name
