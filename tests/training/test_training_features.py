"""From audio files to the network's inputs."""

import os
from pathlib import Path

import pytest

pytest.importorskip("torch", reason="needs the train extra")
pytest.importorskip("librosa", reason="needs the train extra")

import numpy as np
import soundfile

from sceneaware_metrics import InputError
from sceneaware_metrics.training import audio
from sceneaware_metrics.training.network import list_chunks, stack_chunks


def tones(rate, seconds=1.0):
    time = np.arange(round(rate * seconds)) / rate
    return (0.3 * np.sin(2 * np.pi * 440 * time) + 0.2 * np.sin(2 * np.pi * 2500 * time)).astype(
        np.float32
    )


def load(path, cache=None, rate=16000):
    return audio.load_recordings({"clip": path}, rate, cache)["clip"]


@pytest.mark.parametrize(
    ("name", "rate", "subtype", "gains"),
    [
        ("a.wav", 44100, "PCM_24", [1.5, 0.5]),
        ("a.wav", 11025, "PCM_U8", [1]),
        ("a.wav", 96000, "FLOAT", [1] * 6),
        ("a.flac", 22050, "PCM_16", [0, 2]),
    ],
)
def test_any_format_gives_the_same_features(tmp_path, name, rate, subtype, gains):
    soundfile.write(tmp_path / name, np.outer(tones(rate), gains), rate, subtype)
    found, expected = (
        load(tmp_path / name).features,
        audio.compute_log_mel(tones(16000), 16000, 16000),
    )
    loud = expected > expected.max() - 3
    assert found.shape == (50, 64)
    np.testing.assert_allclose(found[loud], expected[loud], atol=0.05)


@pytest.mark.parametrize("frame", [0, 7, 2999, 3000, 3049])
def test_a_frame_is_centred_on_its_20_ms(frame):
    samples = np.zeros(61 * 8000, np.float32)
    samples[frame * 160 + 80] = 1
    energy = np.exp(audio.compute_log_mel(samples, 8000, 8000)).sum(1)
    assert len(energy) == 3050
    assert energy[frame] > 0.999 * energy.sum()


@pytest.mark.parametrize(("samples", "frames"), [(1, 1), (441, 1), (442, 2)])
def test_the_last_frame_ends_with_the_audio(tmp_path, samples, frames):
    soundfile.write(tmp_path / "a.wav", np.zeros(samples), 22050)
    recording = load(tmp_path / "a.wav")
    assert np.isfinite(recording.features).all()
    assert recording.frame_edges.tolist() == [*[0, 0.02][:frames], samples / 22050]


@pytest.mark.parametrize(
    ("rates", "expected"),
    [([44100, 8000, 44100], 44100), ([16000, 48000], 48000), ([11025], 11050), ([2000], 8000)],
)
def test_the_sample_rate_is_the_most_common_one_that_fits_the_features(rates, expected):
    assert audio.choose_sample_rate(rates) == expected


def test_cache_is_used_but_never_stale_or_trusted_when_damaged(tmp_path, monkeypatch):
    path, cache = tmp_path / "a.wav", tmp_path / "cache"
    soundfile.write(path, tones(16000), 16000)
    first, stamp = load(path, cache).features, path.stat().st_mtime_ns
    (entry,) = cache.iterdir()
    whole = entry.read_bytes()
    for damaged in (b"", whole[:500], whole[:900] + bytes(8) + whole[908:]):
        entry.write_bytes(damaged)
        np.testing.assert_array_equal(load(path, cache).features, first)
    assert not np.array_equal(load(path, cache, rate=8000).features, first)

    with monkeypatch.context() as patch:
        patch.delattr(audio, "compute_log_mel")
        np.testing.assert_array_equal(load(path, cache).features, first)

    soundfile.write(path, tones(16000) / 2, 16000)
    os.utime(path, ns=(stamp, stamp))
    assert load(path, cache).features.max() == pytest.approx(first.max() - np.log(4), abs=0.01)


def test_every_bad_file_is_named_at_once(tmp_path):
    (tmp_path / "text.wav").write_text("not audio")
    (tmp_path / "bare.raw").write_bytes(bytes(99))
    soundfile.write(tmp_path / "empty.wav", np.zeros(0), 8000)
    soundfile.write(tmp_path / "nan.wav", np.full(9, np.nan), 8000, "FLOAT")
    with pytest.raises(
        InputError, match=r"(?s)4 audio.*raw.*empty.wav: no samples.*nan.wav.*text.wav"
    ):
        audio.load_recordings(audio.collect_audio([tmp_path]), 8000)


def test_names_find_their_files(tmp_path):
    (tmp_path / "sub").mkdir()
    for name in ("sub/rec.1.WAV", "two.wav", "two.flac"):
        (tmp_path / name).touch()
    found = audio.find_audio(["sub\\rec.1", "two.wav"], [tmp_path / "sub", tmp_path])
    assert found["sub\\rec.1"].samefile(tmp_path / "sub/rec.1.WAV")
    assert found["two.wav"] == tmp_path / "two.wav"
    with pytest.raises(InputError, match=r"(?s)two: could be.*gone.wav: no such file"):
        audio.find_audio(["two", "gone.wav"], [tmp_path])


@pytest.mark.parametrize(
    ("given", "names"),
    [
        (["/data/x/a.wav"], ["a.wav"]),
        (["/data/x/a.wav", "/data/xy/a.wav", "sub/b.wav"], ["x/a.wav", "xy/a.wav", "sub/b.wav"]),
        (["../x/a.wav", "../x/y/b.wav"], ["a.wav", "y/b.wav"]),
    ],
)
def test_given_files_are_named_without_the_way_to_them(given, names):
    assert list(audio.collect_audio([Path(each) for each in given])) == names


def test_hidden_files_and_other_files_are_not_listed(tmp_path):
    for name in ("a.wav", ".b.wav", ".git/c.wav", "d/._e.wav", "d/f.wav", "g.wav/h.txt"):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).touch()
    assert list(audio.list_audio(tmp_path)) == ["a.wav", "d/f.wav"]


def test_chunks_cover_every_frame_once():
    recordings = [np.arange(1.0, frames + 1)[:, None] for frames in (1001, 500, 3)]
    values, mask = stack_chunks(recordings, list_chunks(recordings))
    assert mask.sum(1).tolist() == [500, 500, 1, 500, 3]
    np.testing.assert_array_equal(values[mask], np.concatenate(recordings))
    assert not values[~mask].any()
