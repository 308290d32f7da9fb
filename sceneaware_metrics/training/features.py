"""Log-mel energies: 64 bands, a 40 ms window and a 20 ms hop."""

from collections import Counter
from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from zipfile import BadZipFile

import librosa
import numpy as np
from numpy.typing import NDArray

from sceneaware_metrics import InputError
from sceneaware_metrics.atomic import atomic_write
from sceneaware_metrics.progress import track_progress
from sceneaware_metrics.training import audio
from sceneaware_metrics.training.checksums import file_digest

BANDS = 64
FRAME_RATE = 50
FORMAT_VERSION = 1
"""Of the cache. Raise it with any change to the features."""

_ENERGY_FLOOR = 1e-10
_FRAMES_AT_ONCE = 3000
_LOWEST_RATE = 8000
_LARGEST_SAMPLE = 1e10  # the energy of much larger ones overflows


@dataclass(frozen=True)
class Recording:
    name: str
    features: NDArray[np.float32]
    """frames x bands; frame k is centred on the time from k to k + 1 hops."""
    duration: float
    digest: str
    """Of the audio file's bytes."""

    @property
    def frame_edges(self) -> NDArray[np.float64]:
        """The last frame ends with the audio."""
        return np.append(np.arange(len(self.features)) / FRAME_RATE, self.duration)


def working_rate(sample_rates: Iterable[int]) -> int:
    """The commonest rate, raised if need be for whole hops and for a bin in every band."""
    counts = Counter(sample_rates)
    commonest = max(counts, key=lambda rate: (counts[rate], rate))
    return max(_LOWEST_RATE, commonest + -commonest % FRAME_RATE)


def log_mel(samples: NDArray[np.float32], rate: int, working_rate: int) -> NDArray[np.float32]:
    """One row for every hop that has begun, with bands up to half the working rate."""
    frames = -(-len(samples) * FRAME_RATE // rate)
    hop = working_rate // FRAME_RATE
    samples = librosa.resample(samples, orig_sr=rate, target_sr=working_rate)
    padded = np.pad(samples, (hop // 2, 2 * hop))[: (frames + 1) * hop]
    # In pieces, since a long recording's spectrogram is several times its size.
    energies = [
        librosa.feature.melspectrogram(
            y=padded[first * hop : (first + _FRAMES_AT_ONCE + 1) * hop],
            sr=working_rate,
            n_fft=2 * hop,
            hop_length=hop,
            n_mels=BANDS,
            center=False,
        ).T
        for first in range(0, frames, _FRAMES_AT_ONCE)
    ]
    logarithms: NDArray[np.float32] = np.log(np.concatenate(energies) + _ENERGY_FLOOR)
    return logarithms


def load_recordings(
    paths: Mapping[str, Path], working_rate: int, cache: Path | None = None
) -> list[Recording]:
    """The features of each clip's file. Every file that fails is named in one error."""
    recordings, problems = [], []
    for name, path in track_progress(paths.items(), "Features"):
        try:
            recordings.append(_load(name, path, working_rate, cache))
        except InputError as error:
            problems.append(str(error))
    audio.refuse(problems, "Convert such files to WAV or FLAC, replace them or leave them out.")
    return recordings


def _load(name: str, path: Path, working_rate: int, cache: Path | None) -> Recording:
    # The key is the content, so that a replaced file can never be served stale features.
    digest = file_digest(path, "sha256")
    entry = cache / f"v{FORMAT_VERSION}-{working_rate}-{digest}.npz" if cache else None
    if entry:
        absent_or_damaged = (OSError, ValueError, KeyError, EOFError, BadZipFile)
        with suppress(*absent_or_damaged), entry.open("rb") as file, np.load(file) as stored:
            return Recording(name, stored["features"], float(stored["duration"]), digest)

    samples, rate = audio.read_mono(path)
    if not np.abs(samples).max() <= _LARGEST_SAMPLE:
        raise InputError(f"{path}: some samples are NaN, infinite or above {_LARGEST_SAMPLE:g}")
    recording = Recording(name, log_mel(samples, rate, working_rate), len(samples) / rate, digest)
    if entry:
        entry.parent.mkdir(parents=True, exist_ok=True)
        with atomic_write(entry) as temporary, temporary.open("wb") as out:
            np.savez(out, features=recording.features, duration=recording.duration)
    return recording
