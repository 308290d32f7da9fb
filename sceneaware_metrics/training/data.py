"""Read the splits of an experiment, check them before training, and build the targets."""

import hashlib
import json
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from itertools import combinations
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from sceneaware_metrics import Incidence, InputError, Segment, evaluate, read_events
from sceneaware_metrics.core.annotations import digest
from sceneaware_metrics.core.clips import match_scenes
from sceneaware_metrics.core.events import to_microseconds
from sceneaware_metrics.core.names import Vocabulary
from sceneaware_metrics.errors import listed, option
from sceneaware_metrics.readers import read_clips
from sceneaware_metrics.training.audio import (
    FRAME_RATE,
    Recording,
    choose_sample_rate,
    find_audio,
    list_audio,
    load_recordings,
    read_sample_rates,
)
from sceneaware_metrics.training.fitting import Example
from sceneaware_metrics.training.prediction import name_score_files
from sceneaware_metrics.training.settings import DataSummary, Method

SEGMENTS = Segment(1 / FRAME_RATE)
"""The 20 ms segments of the training targets, which are also the segments that are scored."""

_OFFSET_TOLERANCE = 1.0  # The seconds by which a rounded offset may exceed the audio.


@dataclass
class Split:
    """The annotations of a training, validation or evaluation split, and their audio."""

    source: Path
    events: pd.DataFrame
    paths: dict[str, Path]
    scenes: list[str]
    classes: list[str]
    recordings: dict[str, Recording]
    """The features by clip name. `load_corpus` fills them in."""

    @property
    def clip_scenes(self) -> pd.DataFrame:
        """The columns filename and scene_label, with one row for each clip."""
        return self.events[["filename", "scene_label"]].drop_duplicates()

    @property
    def annotation_digest(self) -> str:
        return digest(sorted(self.events.to_csv(index=False).splitlines()))


class Corpus(NamedTuple):
    """All the data of an experiment."""

    examples: list[Example]
    validation: Split | None
    evaluation: Split
    incidence: Incidence | None
    """The training split's incidence. It is None without training events or without scenes."""
    summary: DataSummary
    notices: list[str]


def read_split(
    source: Path,
    audio_root: Path | None = None,
    scene_pattern: str | None = None,
    needs_events: bool = True,
) -> Split:
    """Read annotations and find their audio files.

    The file names of a table start at `audio_root`, or else at the table's folder. For a folder of
    annotations, the audio is looked for in that folder first. If events are not needed, a table
    may contain only file names and scenes.
    """
    try:
        events = read_events(source, scene_pattern=scene_pattern, as_reference=True)
    except InputError as error:
        if source.is_dir():
            raise
        if needs_events:
            hint = f"If the table contains only scenes, use {option('method', 'cnn')}."
            raise InputError(f"{error}\n{hint}") from error
        events = read_events(_read_scene_list(source), scene_pattern=scene_pattern)
    if events.empty or not events["filename"].fillna("").all():
        raise InputError(f"{source} names no audio files. Give a table with a filename column.")
    clips, scenes, classes = (
        sorted(set(events[column].dropna()))
        for column in ("filename", "scene_label", "event_label")
    )
    roots = [source, audio_root] if source.is_dir() else [audio_root or source.parent]
    return Split(source, events, find_audio(clips, list(filter(None, roots))), scenes, classes, {})


def _read_scene_list(path: Path) -> pd.DataFrame:
    """Read a table of file names and scenes as annotations of clips without events."""
    table = read_clips(path, scenes_only=True)
    clips = pd.DataFrame({"filename": table.names})
    return clips.merge(pd.DataFrame(table.scenes, columns=["filename", "scene_label"]), "left")


def load_corpus(splits: Mapping[str, Split], methods: Mapping[str, Method], cache: Path) -> Corpus:
    """Check the splits and compute their features.

    The keys of `splits` are "training", "validation" (optional) and "evaluation", in that order.
    Every problem that would stop the scoring is reported now, and not after days of training.
    """
    training, evaluation = splits["training"], splits["evaluation"]
    validation = splits.get("validation")
    notices = Vocabulary(training.classes).notices("classes")
    for name, method in methods.items():
        if method.event_weight:
            notices += _check_events(name, training, validation or training)
        if method.scene_weight:
            _check_scenes(name, training, splits.values())
    if training.scenes:
        for split in splits.values():
            match_scenes(
                split.scenes, Vocabulary(training.scenes), str(split.source), str(training.source)
            )
    name_score_files(evaluation.paths)
    incidence = None
    if training.classes:
        if training.scenes and evaluation.scenes:
            incidence = Incidence.from_annotations(training.events)
        notices += evaluate(evaluation.events, evaluation.events, incidence, SEGMENTS).notices

    training_rates, *_ = [read_sample_rates(split.paths) for split in splits.values()]
    sample_rate = choose_sample_rate(training_rates)
    for split in splits.values():
        split.recordings = load_recordings(split.paths, sample_rate, cache)
        notices += _compare_with_audio(split)
    notices += _find_shared_audio(splits)

    examples = list(_build_examples(training))
    summary = DataSummary(
        sample_rate,
        training.scenes,
        training.classes,
        _compute_digest(training, examples),
        _compute_digest(evaluation),
        _compute_digest(validation) + validation.annotation_digest if validation else None,
    )
    return Corpus(examples, validation, evaluation, incidence, summary, [*dict.fromkeys(notices)])


def _check_events(method: str, training: Split, validation: Split) -> Iterator[str]:
    """Require events in both splits, and yield a notice about classes that cannot be tuned."""
    for split in (training, validation):
        if not split.classes:
            raise InputError(
                f"{method} needs events, and {split.source} has none. "
                f"Try {option('method', 'cnn')}."
            )
    if missing := [label for label in training.classes if label not in validation.classes]:
        yield (
            f"{validation.source} has no events of {listed(missing)}, so those classes cannot be "
            "tuned and may never be detected. Give it some events of each class."
        )


def _check_scenes(method: str, training: Split, splits: Iterable[Split]) -> None:
    """Require a scene for every clip, and at least two scenes to learn."""
    for split in splits:
        unlabelled = split.events["filename"][split.events["scene_label"].isna()]
        if len(unlabelled):
            raise InputError(
                f"{method} needs every clip's scene, and {split.source} gives none for "
                f"{unlabelled.iloc[0]}. Add a scene_label column or {option('scene_pattern')}, "
                f"or use {option('method', 'crnn')}."
            )
    if len(training.scenes) < 2:
        raise InputError(
            f"{method} needs two scenes or more in {training.source}. "
            f"Try {option('method', 'crnn')}."
        )


def _compare_with_audio(split: Split) -> Iterator[str]:
    """Yield notices about events after the end of the audio, and audio without annotations."""
    events = split.events
    durations = [split.recordings[clip].duration for clip in events["filename"]]
    is_late = (events["onset"] > durations) | (events["offset"] - _OFFSET_TOLERANCE > durations)
    if len(late := events["filename"][is_late]):
        yield (
            f"{len(late)} event(s) of {split.source} continue after their audio ends, the first in "
            f"{late.iloc[0]}. Check that the file is complete and that the times are in seconds."
        )
    present = list_audio(split.source).values() if split.source.is_dir() else ()
    if unused := set(present).difference(split.paths.values()):
        yield (
            f"{len(unused)} audio file(s), such as {min(unused)}, have no annotations and are "
            "left out. Give a clip without events an empty annotation file."
        )


def _find_shared_audio(splits: Mapping[str, Split]) -> Iterator[str]:
    """Yield a notice for each pair of splits that contain identical audio files."""
    for first, second in combinations(splits, 2):
        digests = {recording.digest for recording in splits[first].recordings.values()}
        recordings = splits[second].recordings
        if shared := [clip for clip in recordings if recordings[clip].digest in digests]:
            yield (
                f"{len(shared)} {second} file(s), such as {shared[0]}, are also in the {first} "
                "split, so the scores are too optimistic."
            )


def _build_examples(split: Split) -> Iterator[Example]:
    """Pair the features of each recording with its targets."""
    scene_indices = {scene: index for index, scene in enumerate(split.scenes)}
    for clip, events in split.events.groupby("filename"):
        features = split.recordings[str(clip)].features
        active = _mark_active_frames(events.dropna(subset="event_label"), features, split.classes)
        yield Example(features, active, scene_indices.get(events["scene_label"].iloc[0], -1))


def _mark_active_frames(
    events: pd.DataFrame, features: NDArray[np.float32], classes: list[str]
) -> NDArray[np.bool_]:
    """Mark each class as active in the frames that its events overlap."""
    times = to_microseconds(events[["onset", "offset"]].to_numpy().T)
    active = np.zeros((len(features), len(classes)), bool)
    for first, stop, label in zip(
        *SEGMENTS.find_overlapped_segments(*times), events["event_label"], strict=True
    ):
        active[first:stop, classes.index(label)] = True
    return active


def _compute_digest(split: Split, examples: list[Example] | None = None) -> str:
    """Hash the audio and any targets. Runs store the result, so the formula must not change."""
    files = [(clip, recording.digest) for clip, recording in split.recordings.items()]
    checksum = hashlib.sha256(json.dumps(files).encode())
    if examples:
        checksum.update(json.dumps([example.scene for example in examples]).encode())
        for example in examples:
            checksum.update(example.active.tobytes())
    return checksum.hexdigest()[:16]
