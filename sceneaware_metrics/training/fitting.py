"""The losses of Nada et al., and one epoch of training with them.

A task is one scene or one event class. The losses are returned as *loss sums*: a tensor of shape
3 x 2 x tasks, summed over clips and frames. Its first axis holds the loss, the focusing factors and
the number of terms. Its second axis separates the terms whose target is 1 from those whose target
is 0. The scenes come before the classes.

A focusing factor is computed as exp(exponent * log y), because the gradient of y ** exponent is not
finite at y = 0.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.nn.functional import logsigmoid

from sceneaware_metrics import InputError
from sceneaware_metrics.errors import option
from sceneaware_metrics.training.model import Model
from sceneaware_metrics.training.network import batch_chunks, list_chunks, stack_chunks

HISTORY_COLUMNS = {
    "epoch": int,
    "part": str,
    "label": str,
    "loss": float,
    "terms": int,
    "weight": float,
}
_LOSS = 0  # The position of the loss in the loss sums.
# Without this limit, a band that is empty in training would magnify what other audio has there.
_SMALLEST_DEVIATION = 0.1


class Example(NamedTuple):
    """One training recording."""

    features: NDArray[np.float32]
    active: NDArray[np.bool_]
    """Frames x classes."""
    scene: int
    """The index of the scene, or -1 if the recording has none."""


class Batch(NamedTuple):
    """The chunks of one step. `mask` is false for the frames that are padding."""

    features: Tensor
    mask: Tensor
    active: Tensor
    scenes: Tensor


def compute_scene_loss(logits: Tensor, scenes: Tensor, eta: float) -> Tensor:
    """Compute the loss sums of Equation 8, which is Equation 1 if eta is 0.

    `scenes` holds the index of each clip's true scene.
    """
    is_true = scenes[:, None] == torch.arange(logits.shape[1], device=logits.device)
    log_y = logits.log_softmax(1)
    # 1 - y is the sum over the other scenes, which does not round to 0 when y is close to 1.
    log_rest = log_y.masked_fill(is_true, -torch.inf).logsumexp(1, keepdim=True)
    return _sum_terms(log_y, torch.exp(eta * log_rest), is_true, torch.zeros_like(is_true))


def compute_event_loss(
    logits: Tensor, active: Tensor, mask: Tensor, gamma: float, zeta: float
) -> Tensor:
    """Compute the loss sums of Equation 9, which is Equation 2 if gamma and zeta are 0.

    Only the frames where `mask` is true count.
    """
    logits, active, mask = logits.flatten(0, 1), active.flatten(0, 1), mask.reshape(-1, 1)
    target_logits = torch.where(active, logits, -logits)
    log_error = logsigmoid(-target_logits)
    focus = torch.where(active, gamma * log_error, zeta * log_error).exp()
    return _sum_terms(logsigmoid(target_logits), focus, active & mask, ~active & mask)


def _sum_terms(log_likelihood: Tensor, focus: Tensor, is_one: Tensor, is_zero: Tensor) -> Tensor:
    masks = torch.stack([is_one, is_zero]).to(focus.dtype)
    terms = (-focus * log_likelihood * masks, focus.detach() * masks, masks)
    return torch.stack([values.sum(1) for values in terms])


def compute_dynamic_weights(model: Model, epoch: int) -> Tensor:
    """Compute each task's weight in an epoch, counted from 0, by Equations 4 and 5.

    All weights are 1 in the first two epochs, and for methods without the dynamic weight average.
    A loss whose earlier value is 0 counts as unchanged.
    """
    settings = model.settings
    temperature = settings.method.temperature
    if temperature is None or epoch < 2:
        return torch.ones(len(settings.scenes + settings.classes))
    before_last, last = (sums[_LOSS].sum(0) for sums in model.history[epoch - 2 : epoch])
    rates = torch.where(before_last > 0, last.double() / before_last, 1.0)
    return (len(rates) * torch.softmax(rates / temperature, 0)).float()


def train_epoch(model: Model, examples: Sequence[Example]) -> bool:
    """Train the next epoch. Return True if the event head stayed below the threshold throughout.

    No random state is carried between epochs, so a resumed run equals an uninterrupted one.
    """
    epoch, settings = len(model.history), model.settings
    features, active, scenes = zip(*examples, strict=True)
    if epoch == 0:
        _fit_normalisation(model, features)
    weights = compute_dynamic_weights(model, epoch)
    weights[: len(settings.scenes)] *= settings.method.scene_weight
    weights[len(settings.scenes) :] *= settings.method.event_weight
    weights = weights.to(model.device)
    chunks = list_chunks(features)
    np.random.default_rng([settings.seed, epoch]).shuffle(chunks)

    model.network.train()
    steps = []
    for batch in batch_chunks(chunks, settings.recipe.batch_size, "Steps"):
        targets = stack_chunks(active, batch)[0], torch.tensor([scenes[i] for i, _ in batch])
        steps.append(train_step(model, Batch(*stack_chunks(features, batch), *targets), weights))
    step_sums, peaks = zip(*steps, strict=True)
    sums = torch.stack(step_sums).sum(0).cpu()
    if not sums.isfinite().all():
        raise InputError(
            f"The loss is no longer finite in epoch {epoch + 1}. Lower {option('learning_rate')}."
        )
    model.history.append(sums)
    return all(peak is not None and peak <= settings.recipe.threshold for peak in peaks)


def train_step(model: Model, batch: Batch, weights: Tensor) -> tuple[Tensor, Tensor | None]:
    """Update the network once, with the weighted loss per chunk.

    Returns:
        The loss sums, and the highest event score (None without an event head).
    """
    method = model.settings.method
    features, mask, active, scenes = (tensor.to(model.device) for tensor in batch)
    scene_logits, event_logits = model.network(features, mask)
    heads, peak = [], None
    if scene_logits is not None:
        heads.append(compute_scene_loss(scene_logits, scenes, method.eta))
    if event_logits is not None:
        heads.append(compute_event_loss(event_logits, active, mask, method.gamma, method.zeta))
        peak = (event_logits.detach().amax(2).sigmoid() * mask).max()
    sums = torch.cat(heads, dim=2)
    model.optimizer.zero_grad()
    torch.autograd.backward((sums[_LOSS] * weights).sum() / len(features))
    model.optimizer.step()
    return sums.detach(), peak


def _fit_normalisation(model: Model, recordings: Sequence[NDArray[np.float32]]) -> None:
    """Store the mean and the standard deviation of each band in the network."""
    frames = sum(map(len, recordings))
    mean = sum(features.sum(0, dtype=float) for features in recordings) / frames
    variance = sum(np.square(features - mean).sum(0) for features in recordings) / frames
    model.network.mean.copy_(torch.tensor(mean).float())
    model.network.deviation.copy_(torch.tensor(variance).sqrt().clamp(_SMALLEST_DEVIATION).float())


def tabulate_history(model: Model, first_epoch: int = 0) -> pd.DataFrame:
    """Build the rows of `history.tsv`, from `first_epoch` (counted from 0) to the last epoch."""
    scenes, rows = model.settings.scenes, []
    for epoch, (loss, focus, terms) in enumerate(model.history[first_epoch:], first_epoch):
        weight = compute_dynamic_weights(model, epoch) * focus / terms
        cells = torch.stack([loss, terms, weight], dim=2).numpy()
        for task, label in enumerate(scenes + model.settings.classes):
            parts = ["scene"] if task < len(scenes) else ["active", "inactive"]
            rows += [(epoch + 1, part, label, *cells[i, task]) for i, part in enumerate(parts)]
    return pd.DataFrame(rows, columns=list(HISTORY_COLUMNS)).astype({"terms": int})


def average_terms(history: pd.DataFrame, totals: pd.Series, groups: pd.Series) -> pd.DataFrame:
    """Divide totals by their number of terms, for each epoch (rows) and group (columns)."""
    keys = [history["epoch"], groups]
    return (totals.groupby(keys).sum() / history["terms"].groupby(keys).sum()).unstack()


def average_losses(history: pd.DataFrame) -> pd.DataFrame:
    """Compute the mean loss of a term, for each epoch (rows) and head (columns)."""
    heads = history["part"].replace(["active", "inactive"], "event")
    return average_terms(history, history["loss"], heads).sort_index(axis=1, ascending=False)
