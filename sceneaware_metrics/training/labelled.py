"""One split's annotations, and the audio files that they name."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from sceneaware_metrics import InputError, read_events
from sceneaware_metrics.core.hashes import digest
from sceneaware_metrics.errors import option
from sceneaware_metrics.readers import read_clips
from sceneaware_metrics.training import audio
from sceneaware_metrics.training.features import Recording

_OVERHANG = 1.0  # seconds by which a rounded offset may pass the audio's end


@dataclass(frozen=True)
class LabelledAudio:
    source: Path
    events: pd.DataFrame
    paths: dict[str, Path]

    @classmethod
    def read(
        cls,
        source: Path,
        audio_root: Path | None,
        scene_pattern: str | None,
        scenes_suffice: bool = False,
    ) -> "LabelledAudio":
        """Audio is sought beside a folder's annotations, then under the root or beside a table."""
        try:
            events = read_events(source, scene_pattern=scene_pattern, as_reference=True)
        except InputError as error:
            if source.is_dir():
                raise
            if not scenes_suffice:
                hint = f"If the table holds only scenes, use {option('method', 'cnn')}."
                raise InputError(f"{error}\n{hint}") from error
            events = read_events(_as_events(source), scene_pattern=scene_pattern)
        if events.empty or (events["filename"].fillna("") == "").any():
            raise InputError(f"{source} names no audio files. Give a table with a filename column.")
        if source.is_dir():
            roots = [source, audio_root] if audio_root else [source]
        else:
            roots = [audio_root or source.parent]
        return cls(source, events, audio.locate(sorted(set(events["filename"])), roots))

    @property
    def scenes(self) -> pd.DataFrame:
        """Columns filename and scene_label, one row for each clip."""
        return self.events[["filename", "scene_label"]].drop_duplicates()

    def labels(self, column: str) -> list[str]:
        return sorted(set(self.events[column].dropna()))

    @property
    def digest(self) -> str:
        return digest(sorted(self.events.to_csv(index=False).splitlines()))

    def notices(self, recordings: list[Recording]) -> Iterator[str]:
        """Where the annotations and the audio do not fit each other."""
        events = self.events
        durations = events["filename"].map({each.name: each.duration for each in recordings})
        is_late = (events["onset"] > durations) | (events["offset"] > durations + _OVERHANG)
        if len(late := events["filename"][is_late]):
            yield (
                f"{len(late)} event(s) of {self.source} go on after their audio ends, the first in "
                f"{late.iloc[0]}. Check that the file is whole and that times are in seconds."
            )
        present = audio.files_in(self.source).values() if self.source.is_dir() else ()
        if unused := sorted({*present} - {*self.paths.values()}):
            yield (
                f"{len(unused)} audio file(s), such as {unused[0]}, have no annotations and are "
                "left out. Give a silent clip an empty annotation file."
            )


def _as_events(scenes: Path) -> pd.DataFrame:
    """A list of scenes, as annotations of silent clips."""
    table = read_clips(scenes, scenes_only=True)
    clips = pd.DataFrame({"filename": table.names})
    return clips.merge(pd.DataFrame(table.scenes, columns=["filename", "scene_label"]), "left")
