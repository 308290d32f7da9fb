"""Find and decode audio files, and compute their features.

The features are log-mel energies with 64 bands, a 40 ms window and a 20 ms hop.
"""

import hashlib
import os
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NamedTuple, TypeVar
from zipfile import BadZipFile

import librosa
import numpy as np
import soundfile
from numpy.typing import NDArray

from sceneaware_metrics import InputError
from sceneaware_metrics.atomic import atomic_write
from sceneaware_metrics.core.names import AUDIO_EXTENSIONS, is_audio
from sceneaware_metrics.errors import option
from sceneaware_metrics.progress import track_progress

BANDS = 64
FRAME_RATE = 50
CACHE_VERSION = 1
"""Raise this number with any change to the features."""

_EXTENSIONS = sorted({*AUDIO_EXTENSIONS, *map(str.upper, AUDIO_EXTENSIONS)})
_PROBLEMS_SHOWN = 10
_BLOCK_SIZE = 2**20
_ENERGY_FLOOR = 1e-10
_FRAMES_AT_ONCE = 3000
_LOWEST_RATE = 8000
_LARGEST_SAMPLE = 1e10  # The energy of much larger samples overflows.
_CONVERSION_ADVICE = "Convert these files to WAV or FLAC, replace them, or leave them out."

Value = TypeVar("Value")


class Recording(NamedTuple):
    """The features of one audio file."""

    features: NDArray[np.float32]
    """Frames x bands. Frame k is centred on the time from k to k + 1 hops."""
    duration: float
    digest: str
    """The SHA-256 checksum of the audio file."""

    @property
    def frame_edges(self) -> NDArray[np.float64]:
        """The frame boundaries in seconds. The last frame ends where the audio ends."""
        return np.append(np.arange(len(self.features)) / FRAME_RATE, self.duration)


def find_audio(clips: Iterable[str], roots: Sequence[Path]) -> dict[str, Path]:
    """Find each clip's audio file in the first root that has it. A name may lack its extension."""

    def find(clip: str) -> Path:
        places = [root / clip.replace("\\", "/") for root in roots]
        for place in places:
            if place.is_file():
                return place
            candidates = (Path(f"{place}{extension}") for extension in _EXTENSIONS)
            if found := list(filter(Path.is_file, candidates)):
                if not all(map(found[0].samefile, found)):
                    raise InputError(f"{clip}: could be {' or '.join(map(str, found))}")
                return found[0]
        raise InputError(f"{' or '.join(map(str, places))}: no such file")

    return _process_clips(find, clips, f"Check the file names and {option('audio_root')}.")


def collect_audio(sources: Sequence[Path]) -> dict[str, Path]:
    """Collect the given audio files, and those in the given folders, by clip name.

    A file in a folder is named by its path within that folder. A file that is given directly is
    named by its path, which is shortened if it is absolute.
    """
    paths: dict[str, Path] = {}
    short_paths = _shorten_paths([source for source in sources if not source.is_dir()])
    for source in sources:
        name = short_paths.get(source, source).as_posix()
        found = list_audio(source) if source.is_dir() else {name: source}
        if not found:
            raise InputError(f"{source} contains no audio file. Give audio files or their folder.")
        for clip, path in found.items():
            if paths.setdefault(clip, path) != path:
                raise InputError(
                    f"{paths[clip]} and {path} would both be named {clip}. "
                    "Give a folder that contains both."
                )
    return paths


def _shorten_paths(files: Sequence[Path]) -> dict[Path, Path]:
    """Remove the common leading folders from the paths that are absolute or contain ".."."""
    absolute = {
        file: Path(os.path.normpath(file.absolute()))
        for file in files
        if file.anchor or ".." in file.parts
    }
    files_in_folder = Counter(folder for path in absolute.values() for folder in path.parents)
    common_depth = list(files_in_folder.values()).count(len(absolute))
    return {file: Path(*path.parts[common_depth:]) for file, path in absolute.items()}


def list_audio(folder: Path) -> dict[str, Path]:
    """List the audio files below a folder by their relative paths. Hidden files are skipped."""
    files = {path.relative_to(folder).as_posix(): path for path in sorted(folder.rglob("*"))}
    return {
        name: path
        for name, path in files.items()
        if is_audio(name) and path.is_file() and "/." not in f"/{name}"
    }


def read_sample_rates(paths: Mapping[str, Path]) -> Iterable[int]:
    """Read the sample rates from the headers. This finds most faulty files quickly."""

    def read_rate(clip: str) -> int:
        with _open_audio(paths[clip]) as file:
            return int(file.samplerate)

    return _process_clips(read_rate, paths, _CONVERSION_ADVICE).values()


def choose_sample_rate(sample_rates: Iterable[int]) -> int:
    """Choose the most common rate, and raise it if the features need that.

    A hop must be a whole number of samples, and every mel band needs a frequency bin.
    """
    counts = Counter(sample_rates)
    most_common = max(sorted(counts, reverse=True), key=counts.__getitem__)
    return max(_LOWEST_RATE, most_common + -most_common % FRAME_RATE)


def compute_log_mel(samples: NDArray[np.float32], rate: int, new_rate: int) -> NDArray[np.float32]:
    """Resample the audio to `new_rate` and compute one row for every hop that has begun."""
    frames = -(-len(samples) * FRAME_RATE // rate)
    hop = new_rate // FRAME_RATE
    samples = librosa.resample(samples, orig_sr=rate, target_sr=new_rate)
    padded = np.pad(samples, (hop // 2, 2 * hop))[: (frames + 1) * hop]
    # The spectrogram of a long recording is several times its size, so work in pieces.
    energies = [
        librosa.feature.melspectrogram(
            y=padded[first * hop : (first + _FRAMES_AT_ONCE + 1) * hop],
            sr=new_rate,
            n_fft=2 * hop,
            hop_length=hop,
            n_mels=BANDS,
            center=False,
        ).T
        for first in range(0, frames, _FRAMES_AT_ONCE)
    ]
    return np.log(np.concatenate(energies) + _ENERGY_FLOOR)  # type: ignore[no-any-return]


def load_recordings(
    paths: Mapping[str, Path], sample_rate: int, cache: Path | None = None
) -> dict[str, Recording]:
    """Compute the features of each clip, or read them from the cache folder."""
    return _process_clips(
        lambda clip: _load_recording(paths[clip], sample_rate, cache),
        track_progress(paths, "Features"),
        _CONVERSION_ADVICE,
    )


def _load_recording(path: Path, sample_rate: int, cache: Path | None) -> Recording:
    # The key is the file's content, so a replaced file never gets outdated features.
    digest = compute_checksum(path, "sha256")
    entry = cache and cache / f"v{CACHE_VERSION}-{sample_rate}-{digest}.npz"
    if entry:
        absent_or_damaged = suppress(OSError, ValueError, KeyError, EOFError, BadZipFile)
        with absent_or_damaged, entry.open("rb") as file, np.load(file) as stored:
            return Recording(stored["features"], float(stored["duration"]), digest)

    samples, rate = _read_mono(path)
    features, duration = compute_log_mel(samples, rate, sample_rate), len(samples) / rate
    if entry:
        entry.parent.mkdir(parents=True, exist_ok=True)
        with atomic_write(entry) as temporary:
            np.savez(temporary, features=features, duration=duration)
    return Recording(features, duration, digest)


def _read_mono(path: Path) -> tuple[NDArray[np.float32], int]:
    """Return the mean of the channels and the sample rate."""
    blocks = []
    with _open_audio(path) as file:
        while len(block := file.read(_BLOCK_SIZE, dtype="float32", always_2d=True)):
            blocks.append(block.mean(axis=1))
    if not blocks:
        raise InputError(f"{path}: no samples")
    samples = np.concatenate(blocks)
    if not abs(samples).max() <= _LARGEST_SAMPLE:
        raise InputError(f"{path}: some samples are NaN, infinite or above {_LARGEST_SAMPLE:g}")
    return samples, file.samplerate


@contextmanager
def _open_audio(path: Path) -> Iterator[soundfile.SoundFile]:
    if path.suffix.lower() == ".raw":
        raise InputError(f"{path}: a .raw file has no header to give its sample rate and encoding")
    try:
        with soundfile.SoundFile(path) as file:
            yield file
    except soundfile.LibsndfileError as error:
        raise InputError(f"{path}: {error.error_string}") from error


def _process_clips(
    process: Callable[[str], Value], clips: Iterable[str], advice: str
) -> dict[str, Value]:
    """Call `process` for each clip, and report all the clips that fail in one error."""
    values, problems = {}, []
    for clip in clips:
        try:
            values[clip] = process(clip)
        except InputError as error:
            problems.append(f"\n  {error}")
    if problems:
        shown = "".join(problems[:_PROBLEMS_SHOWN])
        raise InputError(
            f"{len(problems)} audio file(s) cannot be used, including:{shown}\n{advice}"
        )
    return values


def compute_checksum(path: Path, algorithm: str) -> str:
    """Hash a file of any size. Python 3.10 does not have `hashlib.file_digest`."""
    checksum = hashlib.new(algorithm, usedforsecurity=False)
    with path.open("rb") as file:
        while block := file.read(_BLOCK_SIZE):
            checksum.update(block)
    return checksum.hexdigest()
