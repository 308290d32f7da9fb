import base64
import io
import re

import numpy as np
import pandas as pd
import pytest
import soundfile

import sceneaware_metrics as sam
from sceneaware_metrics.report import listening, write_report
from sceneaware_metrics.report.listening import AudioFolder, Excerpts

RATE = 8000
REF = [("a.wav", 3, 4, "dog")]


def write_tones(path, seconds=30):
    """Second n of the file is a tone of 100 x (n + 1) Hz."""
    time = np.arange(seconds * RATE) / RATE
    path.parent.mkdir(exist_ok=True, parents=True)
    soundfile.write(path, 0.1 * np.sin(2 * np.pi * 100 * (time // 1 + 1) * time), RATE)


def list_seconds(samples, rate):
    """Tell from its tone which second of the file each second of an excerpt is."""
    seconds = samples[: len(samples) // rate * rate].reshape(-1, rate)
    return (np.abs(np.fft.rfft(seconds)).argmax(1) // 100 - 1).tolist()


def decode(url):
    return soundfile.read(io.BytesIO(base64.b64decode(url.partition(",")[2])))


@pytest.fixture
def root(tmp_path):
    write_tones(tmp_path / "audio" / "site" / "a.wav")
    return tmp_path / "audio"


@pytest.fixture
def make_excerpts(root):
    """Make a result's excerpts, each with its figure in place of the SVG."""

    def make(result, systems=()):
        figures = []
        excerpts = Excerpts(AudioFolder(root), lambda figure, _: figures.append(figure) or "")
        made = list(excerpts.make(result, systems))
        return [each._replace(svg=figure) for each, figure in zip(made, figures, strict=True)]

    return make


def list_bars(axes):
    return [(line.get_ydata()[0], *line.get_xdata()[:2]) for line in axes.lines]


def make_scores(onset, peak):
    values = np.full((1, 30, 1), 0.25)
    values[0, onset] = peak
    return sam.Scores(values, ["a.wav"], ["dog"], hop=1)


def test_a_ranked_system_has_its_audio_its_curve_and_the_lanes_of_the_others(make_excerpts):
    systems = {"x": make_scores(20, 0.9), "y": make_scores(21, 0.8)}
    results = sam.compare(REF, systems, threshold=0.6).results
    false, miss = make_excerpts(results[1], results)
    assert (false.title, miss.title) == (
        "False positive: dog · score 0.8",
        "Miss: dog · score 0.25",
    )
    assert false.caption == "a.wav · 21.00 to 22.00 s"
    assert list_seconds(*decode(false.audio)) == [19, 20, 21, 22, 23]

    spectrogram, lanes, scores = false.svg.axes
    assert lanes.get_xlim() == (19, 24)
    image = spectrogram.images[0].get_array()
    assert image[:, image.shape[1] // 2].argmax() / (len(image) - 1) * RATE / 2 == 2200
    assert [label.get_text() for label in lanes.get_yticklabels()] == ["Reference", "y", "x"]
    assert list_bars(lanes) == [(1, 21, 22), (1, 21, 22), (2, 20, 21)]
    assert list_bars(miss.svg.axes[1]) == [(0, 3, 4), (0, 3, 4)]
    values, edges, _ = scores.patches[0].get_data()
    assert values.tolist() == [0.25, 0.25, 0.8, 0.25, 0.25]
    assert edges.tolist() == [19, 20, 21, 22, 23, 24]
    assert scores.lines[0].get_ydata()[0] == 0.6


@pytest.mark.parametrize("criterion", ["segment", "event", "intersection", "psds", "clip"])
def test_confidences_have_excerpts_under_each_criterion(make_excerpts, criterion):
    columns = ["filename", "onset", "offset", "event_label", "confidence"]
    est = pd.DataFrame([(*REF[0], 0.9), ("a.wav", 12, 25, "cat", 0.75)], columns=columns)
    (excerpt,) = make_excerpts(sam.evaluate(REF, est, criterion=criterion, clips=30, force=True))
    assert list_seconds(*decode(excerpt.audio)) == [*range(10, 20)]
    values, edges, _ = excerpt.svg.axes[2].patches[0].get_data()
    np.testing.assert_equal([*values, *edges], [np.nan, 0.75, 10, 12, 20])


def test_an_error_in_a_region_is_heard_at_its_time_in_the_file(make_excerpts):
    regions = pd.DataFrame({"filename": "a.wav", "onset": [0, 19], "offset": [10, 22]})
    est = make_scores([3, 20], 0.9)
    (excerpt,) = make_excerpts(sam.evaluate(REF, est, regions=regions))
    assert excerpt.caption == "a.wav · 20.00 to 21.00 s"
    assert list_seconds(*decode(excerpt.audio)) == [19, 20, 21]
    assert list_bars(excerpt.svg.axes[1]) == [(1, 20, 21), (1, 20, 21)]
    values, edges, _ = excerpt.svg.axes[2].patches[0].get_data()
    assert (values.tolist(), edges.tolist()) == ([0.25, 0.9, 0.25], [19, 20, 21, 22])


def test_tags_fill_their_lane_and_have_no_curve(make_excerpts):
    est = sam.Scores([[0.9, 0.8]], ["a.wav"], ["cat", "dog"])
    (excerpt,) = make_excerpts(sam.evaluate(REF, est, criterion="clip"))
    assert (excerpt.title, excerpt.caption) == ("False positive: cat · score 0.9", "a.wav")
    assert list_bars(excerpt.svg.axes[-1]) == [(1, 0, 10), (1, 0, 10), (2, 3, 4)]
    assert excerpt.svg.axes[-1].get_yticklabels()[2].get_text() == "Ref.: dog"


def test_counts_without_detections_have_no_excerpts(make_excerpts):
    counts = pd.DataFrame({"scene": ["home"], "class": "dog", "tp": 1, "fp": 2, "fn": 1})
    assert make_excerpts(sam.from_counts(counts)) == []


def test_only_the_excerpt_of_a_file_is_decoded(root, monkeypatch):
    read, lengths = soundfile.SoundFile.read, []

    def record(*arguments, **keywords):
        lengths.append(len(samples := read(*arguments, **keywords)))
        return samples

    monkeypatch.setattr(soundfile.SoundFile, "read", record)
    assert list_seconds(*AudioFolder(root).read("a", 27, 29)) == [27, 28]
    assert lengths == [2 * RATE]


@pytest.mark.parametrize("clip", ["a", "a.flac", "site/a.wav", r"D:\data\site\a.WAV"])
def test_a_file_is_found_as_clips_are_matched(root, clip):
    assert AudioFolder(root).find(clip) == root / "site" / "a.wav"


def test_a_name_never_leads_outside_the_root(root):
    write_tones(outside := root.parent / "other" / "b.wav", 1)
    (root / "link.wav").symlink_to(outside)
    (root / "folder").symlink_to(outside.parent)
    for clip in "../other/b.wav", str(outside), "link.wav", "folder/b.wav":
        assert AudioFolder(root).find(clip) is None


@pytest.mark.parametrize(
    ("clip", "start", "problem"),
    [
        ("b.wav", 0, "no file for 'b.wav'"),
        ("a.wav", 0, "fits several clips"),
        ("text.wav", 0, "cannot be read"),
        ("site/a.wav", 40, "ends before this excerpt"),
    ],
)
def test_missing_audio_is_named_and_the_rest_is_drawn(make_excerpts, root, clip, start, problem):
    write_tones(root / "elsewhere" / "a.wav", 1)
    (root / "text.wav").write_text("not audio")
    (excerpt,) = make_excerpts(sam.evaluate([(clip, start + 2, start + 3, "dog")], []))
    assert problem in excerpt.problem
    assert (excerpt.audio, len(excerpt.svg.axes)) == ("", 1)


def test_missing_and_unreadable_audio_get_separate_notices(root, tmp_path):
    (root / "text.wav").write_text("not audio")
    result = sam.evaluate([("text.wav", 0, 1, "dog"), ("absent.wav", 0, 1, "dog")], [])
    with pytest.warns(sam.InputWarning) as caught:
        write_report(result, tmp_path / "page.html", audio_root=root)
    text = " ".join(str(warning.message) for warning in caught)
    assert "No audio for 1 clip: 'absent.wav'." in text
    assert "Unreadable or too short audio for 1 clip: 'text.wav'." in text


def test_the_page_holds_its_audio_keeps_names_as_text_and_is_reproducible(root, tmp_path):
    name = "<script>{x}$"
    result = sam.evaluate([("a.wav", 3, 4, name), (f"{name}.wav", 0, 1, name)], [], name=name)
    pages = [tmp_path / "first.html", tmp_path / "second.html"]
    for path in pages:
        with pytest.warns(sam.InputWarning, match="No audio for 1 clip: '<script>"):
            write_report(result, path, audio_root=root)
    first, second = (path.read_text("utf-8") for path in pages)
    assert first == second
    assert "<script" not in first
    assert str(tmp_path) not in first
    assert "media-src data:" in first
    (url,) = re.findall(r'<audio [^>]*src="(.*?)"', first)
    assert list_seconds(*decode(url)) == [1, 2, 3, 4, 5]


def test_excerpts_stop_at_the_size_limit(root, monkeypatch):
    monkeypatch.setattr(listening, "MOST_MEGABYTES", 2.5)
    excerpts = Excerpts(AudioFolder(root), lambda *_: " " * 1_000_000)
    result = sam.evaluate([("a.wav", n, n + 1, "dog") for n in range(0, 12, 2)], [])
    assert len(list(excerpts.make(result, []))) == 2
    assert excerpts.left_out == 2
