"""Applying a model to recordings, and writing what it finds."""

from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
import torch

from sceneaware_metrics import InputError, Postprocess, Scores
from sceneaware_metrics.atomic import atomic_write
from sceneaware_metrics.core.names import path_parts
from sceneaware_metrics.progress import track_progress
from sceneaware_metrics.training import chunks
from sceneaware_metrics.training.features import Recording
from sceneaware_metrics.training.model import Model

EVENTS_FILE = "predictions.tsv"
SCENES_FILE = "scenes.tsv"
PROBABILITIES_FILE = "scene_probabilities.tsv"
SCORES_FOLDER = "scores"
OUTPUTS = (EVENTS_FILE, SCENES_FILE, PROBABILITIES_FILE, SCORES_FOLDER)
_CHUNKS_AT_ONCE = 8


class Predictions(NamedTuple):
    """A part is None if the model has no such head."""

    probabilities: pd.DataFrame | None
    """clips x scenes"""
    scores: Scores | None


@torch.inference_mode()
def predict(model: Model, recordings: Sequence[Recording]) -> Predictions:
    """A recording's chunks are joined, and its scenes' log-probabilities averaged over frames."""
    model.network.eval()
    settings, features = model.settings, [each.features for each in recordings]
    clips, lengths = [each.name for each in recordings], np.array([len(each) for each in features])
    evidence, frames = torch.zeros(len(clips), len(settings.scenes), dtype=torch.float64), []
    for some in track_progress(chunks.batches(chunks.cut(features), _CHUNKS_AT_ONCE), "Predicting"):
        values, real = chunks.stack(features, some)
        logits = model.network(values.to(model.device), real.to(model.device))
        if logits.scenes is not None:
            summed = logits.scenes.cpu().double().log_softmax(1) * real.sum(1, keepdim=True)
            evidence.index_add_(0, torch.tensor([chunk.recording for chunk in some]), summed)
        if logits.events is not None:
            frames.append(logits.events.sigmoid().cpu()[real].numpy())

    probabilities = scores = None
    if settings.scenes:
        shares = (evidence / torch.from_numpy(lengths)[:, None]).softmax(1).numpy()
        probabilities = pd.DataFrame(shares, pd.Index(clips, name="filename"), settings.scenes)
    if settings.classes:
        blocks = np.split(np.concatenate(frames), lengths.cumsum()[:-1])
        edges = [each.frame_edges for each in recordings]
        scores = Scores(blocks, clips=clips, classes=settings.classes, timestamps=edges)
    return Predictions(probabilities, scores)


def likeliest_scenes(probabilities: pd.DataFrame) -> pd.DataFrame:
    """Columns filename and scene_label."""
    return probabilities.idxmax(axis=1).rename("scene_label").reset_index()


def write_predictions(predictions: Predictions, postprocess: Postprocess, folder: Path) -> None:
    probabilities, scores = predictions
    if scores is not None:
        events = postprocess.detections(scores)  # first, since it may refuse them
        for file, (_, table) in zip(score_files(scores.clips), scores.tables(), strict=True):
            write_table(table, folder / SCORES_FOLDER / file)
        write_table(events, folder / EVENTS_FILE)
    if probabilities is not None:
        write_table(likeliest_scenes(probabilities), folder / SCENES_FILE)
        write_table(probabilities.reset_index(), folder / PROBABILITIES_FILE)


def score_files(clips: Iterable[str]) -> list[str]:
    """Each clip's file, which stays inside the scores folder whatever the clip's name."""
    owners: dict[str, str] = {}
    for clip in clips:
        inside = [part for part in path_parts(clip) if part != ".." and not part.endswith(":")]
        file = f"{'/'.join(inside)}.tsv"
        if owners.setdefault(file, clip) != clip:
            raise InputError(
                f"{owners[file]} and {clip} would share the scores {file}. Rename one."
            )
    return list(owners)


def write_table(table: pd.DataFrame, path: Path) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    with atomic_write(path) as temporary:
        table.to_csv(temporary, sep="\t", index=False, lineterminator="\n")
