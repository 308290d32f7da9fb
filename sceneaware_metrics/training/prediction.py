"""Apply a model to recordings, and write its predictions."""

from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
import torch

from sceneaware_metrics import InputError, Postprocess, Scores
from sceneaware_metrics.atomic import atomic_write
from sceneaware_metrics.core.names import path_parts
from sceneaware_metrics.training.audio import Recording
from sceneaware_metrics.training.model import Model
from sceneaware_metrics.training.network import batch_chunks, list_chunks, stack_chunks

EVENTS_FILE = "predictions.tsv"
SCENES_FILE = "scenes.tsv"
PROBABILITIES_FILE = "scene_probabilities.tsv"
SCORES_FOLDER = "scores"
OUTPUTS = (EVENTS_FILE, SCENES_FILE, PROBABILITIES_FILE, SCORES_FOLDER)
_CHUNKS_AT_ONCE = 8


class Predictions(NamedTuple):
    """The outputs of the two heads. An output is None if the model lacks that head."""

    probabilities: pd.DataFrame | None
    """Clips x scenes."""
    scores: Scores | None


@torch.inference_mode()
def predict(model: Model, recordings: Mapping[str, Recording]) -> Predictions:
    """Compute the scene probabilities and the frame scores of each recording.

    The frame scores of a recording's chunks are joined. The chunks' scene log-probabilities are
    averaged, with each chunk weighted by its number of frames.
    """
    model.network.eval()
    settings, clips = model.settings, list(recordings)
    features = [recording.features for recording in recordings.values()]
    lengths = np.array(list(map(len, features)))
    log_sums, frames = torch.zeros(len(clips), len(settings.scenes)).double(), []
    for batch in batch_chunks(list_chunks(features), _CHUNKS_AT_ONCE, "Predicting"):
        values, mask = stack_chunks(features, batch)
        scene_logits, event_logits = model.network(values.to(model.device), mask.to(model.device))
        if settings.scenes:
            weighted = scene_logits.cpu().double().log_softmax(1) * mask.sum(1, keepdim=True)
            log_sums.index_add_(0, torch.tensor([index for index, _ in batch]), weighted)
        if settings.classes:
            frames.append(event_logits.sigmoid().cpu()[mask].numpy())

    probabilities = scores = None
    if settings.scenes:
        values = (log_sums / torch.tensor(lengths)[:, None]).softmax(1)
        index = pd.Index(clips, name="filename")
        probabilities = pd.DataFrame(values.numpy(), index, settings.scenes)
    if settings.classes:
        blocks = np.split(np.concatenate(frames), lengths.cumsum()[:-1])
        edges = [recording.frame_edges for recording in recordings.values()]
        scores = Scores(blocks, clips, settings.classes, timestamps=edges)
    return Predictions(probabilities, scores)


def select_scenes(probabilities: pd.DataFrame) -> pd.DataFrame:
    """Select each clip's most probable scene, as the columns filename and scene_label."""
    return probabilities.idxmax(axis=1).reset_index(name="scene_label")


def write_predictions(predictions: Predictions, postprocess: Postprocess, folder: Path) -> None:
    """Write the frame scores, detections, scenes and scene probabilities into a folder."""
    probabilities, scores = predictions
    if scores is not None:
        events = postprocess.detections(scores)  # This may fail, so it comes before any writing.
        for file, (_, table) in zip(name_score_files(scores.clips), scores.tables(), strict=True):
            write_table(table, folder / SCORES_FOLDER / file)
        write_table(events, folder / EVENTS_FILE)
    if probabilities is not None:
        write_table(select_scenes(probabilities), folder / SCENES_FILE)
        write_table(probabilities.reset_index(), folder / PROBABILITIES_FILE)


def name_score_files(clips: Iterable[str]) -> list[str]:
    """Name each clip's score file, so that it stays inside the scores folder.

    Two clips that would get the same file are an error.
    """
    clip_by_file: dict[str, str] = {}
    for clip in clips:
        parts = [part for part in path_parts(clip) if part != ".." and not part.endswith(":")]
        file = f"{'/'.join(parts)}.tsv"
        if clip_by_file.setdefault(file, clip) != clip:
            raise InputError(
                f"{clip_by_file[file]} and {clip} would share the score file {file}. Rename one."
            )
    return list(clip_by_file)


def write_table(table: pd.DataFrame, path: Path) -> None:
    """Write a tab-separated file, and create its folder if necessary."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with atomic_write(path) as temporary:
        table.to_csv(temporary, sep="\t", index=False, lineterminator="\n")
