"""Training a model, one epoch at a time."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd
import torch
from numpy.typing import NDArray
from torch import Tensor

from sceneaware_metrics import InputError
from sceneaware_metrics.errors import option
from sceneaware_metrics.progress import track_progress
from sceneaware_metrics.training import chunks
from sceneaware_metrics.training.losses import (
    LossSums,
    dynamic_weight_average,
    event_loss,
    scene_loss,
)
from sceneaware_metrics.training.model import Model

HISTORY_COLUMNS = {
    "epoch": int,
    "part": str,
    "label": str,
    "loss": float,
    "terms": int,
    "weight": float,
}
_LEAST_DEVIATION = 0.1
"""A band that is empty in training must not magnify what other audio has there."""


class Examples(NamedTuple):
    """One entry for each recording."""

    features: list[NDArray[np.float32]]
    active: list[NDArray[np.bool_]]
    """frames x classes"""
    scenes: list[int]


class Batch(NamedTuple):
    features: Tensor
    real: Tensor
    active: Tensor
    scenes: Tensor


class Step(NamedTuple):
    sums: Tensor
    """The batch's `LossSums`, stacked."""
    peak: Tensor | None
    """Its highest event score; None without an event head."""


def train_epoch(model: Model, examples: Examples) -> bool:
    """Gives whether the event head, if there is one, stayed below the threshold throughout.

    Nothing random is carried between epochs, so a resumed run equals an unbroken one.
    """
    epoch, settings = len(model.history), model.settings
    if epoch == 0:
        _fit_normalisation(model, examples.features)
    weights = (_constant_weights(model) * dynamic_weights(model, epoch)).to(model.device)
    order = chunks.cut(examples.features)
    np.random.default_rng([settings.seed, epoch]).shuffle(order)

    model.network.train()
    batches = track_progress(chunks.batches(order, settings.recipe.batch_size), "Steps")
    steps = [train_step(model, _batch(examples, some), weights) for some in batches]
    sums = torch.stack([step.sums for step in steps]).sum(0).cpu()
    if not sums.isfinite().all():
        raise InputError(
            f"The loss is no longer finite in epoch {epoch + 1}. Lower {option('learning_rate')}."
        )
    model.history.append(LossSums(*sums))
    return all(peak is not None and peak <= settings.recipe.threshold for _, peak in steps)


def train_step(model: Model, batch: Batch, weights: Tensor) -> Step:
    """One update on the tasks' weighted loss per clip."""
    method = model.settings.method
    features, real, active, scenes = (tensor.to(model.device) for tensor in batch)
    logits = model.network(features, real)
    heads, peak = [], None
    if logits.scenes is not None:
        heads.append(scene_loss(logits.scenes, scenes, method.eta))
    if logits.events is not None:
        heads.append(event_loss(logits.events, active, real, method.gamma, method.zeta))
        peak = (logits.events.detach().amax(2).sigmoid() * real).max()
    sums = torch.cat([torch.stack(head) for head in heads], dim=2)
    model.optimizer.zero_grad()
    torch.autograd.backward((LossSums(*sums).loss * weights).sum() / len(features))
    model.optimizer.step()
    return Step(sums.detach(), peak)


def dynamic_weights(model: Model, epoch: int) -> Tensor:
    """Each task's weight in an epoch, counted from 0: all 1 unless the method averages them."""
    settings = model.settings
    if settings.method.temperature is None or epoch < 2:
        return torch.ones(len(settings.scenes) + len(settings.classes))
    last, before_last = (model.history[epoch - back].loss.sum(0) for back in (1, 2))
    return dynamic_weight_average(last, before_last, settings.method.temperature)


def history_table(model: Model) -> pd.DataFrame:
    """By epoch and task: the summed loss, its number of terms, and their mean adaptive weight."""
    settings = model.settings
    tasks = [
        *((["scene"], scene) for scene in settings.scenes),
        *((["active", "inactive"], label) for label in settings.classes),
    ]
    rows = []
    for epoch, (loss, focus, terms) in enumerate(model.history):
        weight = dynamic_weights(model, epoch) * focus / terms
        cells = torch.stack([loss, terms, weight], dim=2).numpy()
        for task, (parts, label) in enumerate(tasks):
            rows += [
                (epoch + 1, part, label, *cells[side, task]) for side, part in enumerate(parts)
            ]
    return pd.DataFrame(rows, columns=list(HISTORY_COLUMNS)).astype({"terms": int})


def mean_losses(model: Model) -> dict[str, float]:
    """Of the last epoch, by head: the mean loss of a term, before the tasks' weights."""
    (loss, _, terms), scenes = model.history[-1], len(model.settings.scenes)
    heads = {"scene": slice(scenes), "event": slice(scenes, None)}
    return {
        head: float(loss[:, tasks].sum() / terms[:, tasks].sum())
        for head, tasks in heads.items()
        if terms[:, tasks].any()
    }


def _constant_weights(model: Model) -> Tensor:
    settings, method = model.settings, model.settings.method
    return torch.tensor(
        [method.scene_weight] * len(settings.scenes) + [method.event_weight] * len(settings.classes)
    )


def _fit_normalisation(model: Model, recordings: Sequence[NDArray[np.float32]]) -> None:
    frames = sum(map(len, recordings))
    mean = sum(features.sum(0, dtype=np.float64) for features in recordings) / frames
    variance = sum(np.square(features - mean).sum(0) for features in recordings) / frames
    model.network.mean.copy_(torch.as_tensor(mean).float())
    model.network.deviation.copy_(torch.as_tensor(variance).sqrt().clamp(_LEAST_DEVIATION).float())


def _batch(examples: Examples, some: Sequence[chunks.Chunk]) -> Batch:
    features, real = chunks.stack(examples.features, some)
    active, _ = chunks.stack(examples.active, some)
    scenes = torch.tensor([examples.scenes[chunk.recording] for chunk in some])
    return Batch(features, real, active, scenes)
