"""The worst errors to see and hear: a spectrogram, the events, the score curve and the audio.

Which errors get an excerpt, and how long it is, is decided by `Evaluation.select_excerpts`, because
the score curves must be kept before a system's scores are released.
"""

import io
import os
from base64 import b64encode
from collections.abc import Callable, Iterator, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from markupsafe import Markup
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from ..core.arrays import Array
from ..core.events import MICROSECONDS, Events, to_seconds
from ..core.names import index_names, is_audio, match_clips, path_parts
from ..errors import InputError, counted, listed, quoted
from ..readers import FilePath
from ..results.result import Result
from .canvas import BLUE, HALF_WIDTH, INK, ROW_HEIGHT, Canvas, label_rows, style_axes
from .timelines import draw_bars

MOST_MEGABYTES = 20
MOST_SYSTEMS, MOST_OTHER_CLASSES = 5, 3
PLAYER_RATE = 44_100
_PEAK_LEVEL = 0.9
_WINDOW_SECONDS = 0.02
_DECIBEL_RANGE = 70
_ERROR_NAMES = {
    "severe": "Severe false positive",
    "mild": "Mild false positive",
    "false_positive": "False positive",
    "miss": "Miss",
}


class Excerpt(NamedTuple):
    """What the page shows of one error."""

    title: str
    caption: str
    svg: Markup
    audio: str
    """A data URL, or "" if the audio is missing."""
    problem: str
    """Why the audio is missing."""


class _Lane(NamedTuple):
    """One row of a timeline. It shows the events of the class `label`, of each kind of bar."""

    title: str
    label: str
    events: dict[str, pd.DataFrame]


class AudioFolder:
    """The recordings below one folder.

    A clip's name is only compared with the files that are there. It is never used as a path, and so
    it cannot lead outside the folder.

    Attributes:
        problems: Why there is no audio, for each clip that was asked for in vain.
    """

    def __init__(self, root: FilePath) -> None:
        self.root = Path(root).resolve()
        self.problems: dict[str, str] = {}
        if not self.root.is_dir():
            raise InputError(f"The audio root {root} is not a folder. Check the path.")

    @cached_property
    def _files_by_stem(self) -> dict[tuple[str, ...], list[str]]:
        files: dict[tuple[str, ...], list[str]] = {}
        for folder, _, names in os.walk(self.root):
            prefix = Path(folder).relative_to(self.root).as_posix()
            for name in sorted(filter(is_audio, names)):
                path = f"{prefix}/{name}".removeprefix("./")
                files.setdefault(path_parts(name)[-1:], []).append(path)
        return files

    def find(self, clip: str) -> Path | None:
        """Find a clip's file, in the same way as clips are matched between tables."""
        files = self._files_by_stem.get(path_parts(clip)[-1:], [])
        try:
            (index,) = match_clips([clip], files, "No audio", "the audio root")
        except InputError as error:
            self.problems[clip] = str(error)
            return None
        if index >= 0:
            path = self.root / files[int(index)]
            if path.is_file() and path.resolve().is_relative_to(self.root):  # it may be a link
                return path
        self.problems[clip] = f"No audio: no file for {quoted(clip)} lies inside the audio root."
        return None

    def read(self, clip: str, start: float, end: float) -> tuple[Array, int] | None:
        """Read only these seconds of a clip's file. Return them as one channel, and their rate."""
        import soundfile  # the plots also work without it

        if (path := self.find(clip)) is None:
            return None
        try:
            with path.open("rb") as stream, soundfile.SoundFile(stream) as file:
                rate = file.samplerate
                file.seek(min(round(start * rate), file.frames))
                channels = file.read(round((end - start) * rate), "float32", always_2d=True)
        except (soundfile.SoundFileError, OSError):
            self.problems[clip] = f"No audio: {quoted(path.name)} cannot be read. Use WAV or FLAC."
            return None
        if len(channels) < _count_window_samples(rate):
            self.problems[clip] = f"No audio: {quoted(path.name)} ends before this excerpt."
            return None
        samples = np.nan_to_num(channels, posinf=0, neginf=0).mean(1)
        samples -= samples.mean()
        return samples * (_PEAK_LEVEL / (np.abs(samples).max() or 1)), rate

    def list_notices(self) -> list[str]:
        """Name the clips whose file was not found, and those whose file could not be read."""
        groups: dict[str, list[str]] = {}
        for clip in list(self.problems):
            problem = "Unreadable or too short audio" if self.find(clip) else "No audio"
            groups.setdefault(problem, []).append(clip)
        return [
            f"{problem} for {counted(len(clips), 'clip')}: {listed(clips)}."
            for problem, clips in groups.items()
        ]


class Excerpts:
    """Makes the excerpts of one page, until they fill `MOST_MEGABYTES`.

    Attributes:
        left_out: How many excerpts did not fit.
    """

    def __init__(self, folder: AudioFolder, to_svg: Callable[[Figure, str], Markup]) -> None:
        self._folder, self._to_svg = folder, to_svg
        self._size = self.left_out = 0

    def make(self, result: Result, systems: Sequence[Result]) -> Iterator[Excerpt]:
        """Make the excerpts of a result's worst errors, with a lane for the first other systems."""
        if result.evaluation.detections is None:
            return
        others = [
            other
            for other in systems
            if other.system != result.system and other.evaluation.detections is not None
        ]
        shown = [result, *others][:MOST_SYSTEMS]
        places, spans = result.evaluation.select_excerpts()
        for number, (_, error) in enumerate(result.errors.iloc[places].iterrows()):
            if self._size <= MOST_MEGABYTES * 1e6:
                excerpt = self._make_excerpt(shown, error, spans[number : number + 1], number)
                self._size += sum(map(len, excerpt))
            if self._size <= MOST_MEGABYTES * 1e6:
                yield excerpt
            else:
                self.left_out += 1

    def _make_excerpt(self, shown: list[Result], error: Any, span: Events, number: int) -> Excerpt:
        """Make the excerpt of an error of the first system. All that it shows is in file time."""
        result = shown[0]
        files, located = result.reference.locate(span)
        file = files[located.clip[0]]
        start, end = to_seconds(located.onset)[0], to_seconds(located.offset)[0]
        sound = self._folder.read(file, start, end)
        scores = result.evaluation.error_scores
        curve = scores.curves.get(number) if scores else None

        lanes = _list_lanes(shown, error, start, end)
        heights = [1.2 if sound else 0, ROW_HEIGHT * len(lanes), 0.6 if curve else 0]
        ratios = [height for height in heights if height]
        canvas = Canvas(
            None, HALF_WIDTH, 0.6 + sum(ratios), len(ratios), sharex=True, height_ratios=ratios
        )
        if sound:
            _draw_spectrogram(canvas.axes, *sound, start)
        _draw_lanes(canvas.panels[bool(sound)], lanes, error, start, end)
        if curve:
            edges = np.append(start + to_seconds(curve.starts - span.onset), end)
            threshold = result.evaluation.list_thresholds()[span.label[0]]
            _draw_scores(canvas.panels[-1], edges, curve.scores, threshold)
        canvas.panels[-1].set(xlim=(start, end), xlabel="Time in the file (s)")
        canvas.panels[-1].ticklabel_format(axis="x", useOffset=False, style="plain")
        return Excerpt(
            _describe_error(
                error, error=_ERROR_NAMES[error["error"]] + ": {class}", score="score {score:.3g}"
            ),
            _describe_error(
                error, clip="{clip}", scene="{scene}", onset="{onset:.2f} to {offset:.2f} s"
            ),
            self._to_svg(canvas.figure, f"excerpt after {self._size}"),
            _encode_audio(*sound) if sound else "",
            "" if sound else self._folder.problems[file],
        )


def _describe_error(error: Any, /, **templates: str) -> str:
    """Fill in and join the templates of those columns in which the error has a value."""
    known = error.dropna()
    return " · ".join(text.format(**known) for name, text in templates.items() if name in known)


def _count_window_samples(rate: int) -> int:
    return max(round(rate * _WINDOW_SECONDS), 8)


def _draw_spectrogram(axes: Axes, samples: Array, rate: int, start: float) -> None:
    size = _count_window_samples(rate)
    frames = np.lib.stride_tricks.sliding_window_view(samples, size)[:: size // 2]
    decibels = 20 * np.log10(np.abs(np.fft.rfft(frames * np.hanning(size))) + 1e-9)
    highest = max(decibels.max(), 0)  # so that silence is white
    # Each column of the image is centred on its frame.
    first, last = start + np.array([size / 4, size / 4 + len(frames) * (size // 2)]) / rate
    axes.imshow(
        decibels.T,
        "gray_r",
        aspect="auto",
        origin="lower",
        extent=(first, last, 0, rate / 2000),
        vmin=highest - _DECIBEL_RANGE,
        vmax=highest,
    )
    style_axes(axes, ylabel="kHz")


def _list_lanes(shown: list[Result], error: Any, start: float, end: float) -> list[_Lane]:
    """List the lanes: the error's class in the reference and each system, then other classes."""
    result, truth = shown[0], shown[0].evaluation.truth

    def select(owner: Result, events: Any) -> pd.DataFrame:
        # Each system may number the clips and classes in its own way, so this goes by their names.
        files, located = owner.reference.locate(events)
        is_in_file = located.clip == index_names([error["clip"]], files)
        bars = located[is_in_file].to_frame(files, owner.classes)
        if not (result.rules.criterion.needs_times or bars["offset"].max() > 1 / MICROSECONDS):
            bars = bars.assign(onset=start, offset=end)  # these are tags of the whole clip
        return bars[(bars["offset"] >= start) & (bars["onset"] <= end)]

    true = {"optional": select(result, truth.optional), "reference": select(result, truth.events)}
    lanes = [_Lane("Reference", error["class"], true)]
    for each in shown:
        detected = select(each, each.evaluation.detections)
        lanes.append(_Lane(each.system, error["class"], {"estimate": detected}))
    others = sorted({*true["reference"]["event_label"]} - {error["class"]})
    return lanes + [_Lane(f"Ref.: {name}", name, true) for name in others[:MOST_OTHER_CLASSES]]


def _draw_lanes(axes: Axes, lanes: list[_Lane], error: Any, start: float, end: float) -> None:
    # An error without times fills the excerpt.
    bar = pd.DataFrame([error]).fillna({"onset": start, "offset": end})
    draw_bars(axes, error["error"], bar, int(error["error"] != "miss"), end - start)
    for place, lane in enumerate(lanes):
        for kind, bars in lane.events.items():
            draw_bars(axes, kind, bars[bars["event_label"] == lane.label], place, end - start)
    style_axes(axes, "x")
    label_rows(axes, [lane.title for lane in lanes], 1.05)


def _draw_scores(axes: Axes, edges: Array, scores: Array, threshold: float) -> None:
    values = np.where(np.abs(scores) < 1e30, scores, np.nan)  # infinite scores have no height
    axes.stairs(values, edges, baseline=None, color=BLUE, linewidth=1.2)
    if abs(threshold) < 1e30:
        axes.axhline(threshold, color=INK, linestyle="--", linewidth=0.7)
    axes.update_datalim([(edges[0], 0), (edges[0], 1)])
    axes.autoscale_view(scalex=False)
    style_axes(axes, "x", ylabel="Score")


def _encode_audio(samples: Array, rate: int) -> str:
    """Encode samples as an MP3 data URL. All browsers play MP3, and its bytes are reproducible."""
    import soundfile
    from scipy.signal import resample

    buffer = io.BytesIO()
    resampled = resample(samples, round(len(samples) * PLAYER_RATE / rate))
    soundfile.write(buffer, resampled.clip(-1, 1), PLAYER_RATE, format="MP3")
    return f"data:audio/mpeg;base64,{b64encode(buffer.getvalue()).decode()}"
