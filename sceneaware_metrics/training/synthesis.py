"""Synthesise the demo's tiny data set with scenes and events from tones and noise."""

from collections.abc import Callable
from pathlib import Path

import numpy as np
import pandas as pd
import soundfile
from numpy.typing import NDArray
from scipy import signal

from sceneaware_metrics.atomic import atomic_write
from sceneaware_metrics.training.prediction import write_table

Wave = NDArray[np.float64]

_RATE = 16000
_CLIP_SECONDS = 10
_EVENTS_PER_CLIP = 4
# Each sound is a function of a phase whose frequency varies around 1 Hz between events.
_SOUNDS: dict[str, Callable[[Wave], Wave]] = {
    "beep": lambda phase: np.sin(2000 * phase),
    "bird": lambda phase: np.sin(4500 * phase + 60 * np.sin(9 * phase)),
    "engine": lambda phase: signal.sawtooth(90 * phase),
    "siren": lambda phase: np.sin(900 * phase + 100 * np.sin(2 * phase)),
}
# The band of each scene's background noise in Hz, and the sounds that occur in it.
_SCENES = {
    "office": ((50, 400), ["beep"]),
    "park": ((2000, 7000), ["bird", "siren"]),
    "street": ((300, 2000), ["beep", "engine", "siren"]),
}


def synthesise(table: Path, clips_per_scene: int, seed: int) -> None:
    """Write annotations to `table`, and the audio into a folder of the same name beside it."""
    random = np.random.default_rng(seed)
    (table.parent / table.stem).mkdir(parents=True, exist_ok=True)
    rows = []
    for scene in _SCENES:
        for number in range(clips_per_scene):
            clip = f"{table.stem}/{scene}_{number:02}.wav"
            samples, events = _mix_clip(scene, random)
            with atomic_write(table.parent / clip) as temporary:
                soundfile.write(temporary, samples, _RATE, format="WAV")
            rows += [(clip, scene, *event) for event in events]
    columns = ["filename", "scene_label", "onset", "offset", "event_label"]
    write_table(pd.DataFrame(rows, columns=columns), table)


def _mix_clip(
    scene: str, random: np.random.Generator
) -> tuple[Wave, list[tuple[float, float, str]]]:
    """Mix random events into a scene's noise. Return the samples and the events."""
    band, labels = _SCENES[scene]
    noise = random.normal(scale=random.uniform(0.01, 0.03), size=_CLIP_SECONDS * _RATE)
    samples = signal.sosfilt(signal.butter(1, band, "bandpass", fs=_RATE, output="sos"), noise)
    events = []
    for label in random.choice(labels, _EVENTS_PER_CLIP):
        length = int(random.uniform(0.5, 2) * _RATE)
        start = int(random.integers(len(samples) - length))
        phase = 2 * np.pi * random.uniform(0.85, 1.15) * np.arange(length) / _RATE
        samples[start : start + length] += random.uniform(0.04, 0.2) * _SOUNDS[label](phase)
        events.append((start / _RATE, (start + length) / _RATE, str(label)))
    return samples, sorted(events)
