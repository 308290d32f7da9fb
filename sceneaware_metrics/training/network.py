"""The multitask network of Nada, Imoto and Tsuchiya's Table 2."""

from typing import NamedTuple

import torch
from torch import Tensor, nn

from sceneaware_metrics.training.blocks import Block, FirstBlock
from sceneaware_metrics.training.features import BANDS
from sceneaware_metrics.training.recurrence import BiGRU

_UNITS = 32
_BANDS_LEFT = BANDS // (8 * 2 * 2)
_SCENE_STRIDE = 25


class Logits(NamedTuple):
    scenes: Tensor | None
    """batch x scenes"""
    events: Tensor | None
    """batch x frames x classes"""


class Network(nn.Module):
    """Shared convolutions under a scene head and an event head. A head of size 0 is left out."""

    mean: Tensor
    deviation: Tensor

    def __init__(self, scenes: int, events: int, channels: int) -> None:
        super().__init__()
        # Of each band in the training set. As buffers they travel with the weights.
        self.register_buffer("mean", torch.zeros(BANDS))
        self.register_buffer("deviation", torch.ones(BANDS))
        self.shared = nn.Sequential(
            FirstBlock(channels, pooled_bands=8),
            Block(channels, channels, pool=(1, 2)),
            Block(channels, channels, pool=(1, 2)),
        )
        self.scene_head = _SceneHead(channels, scenes) if scenes else None
        self.event_head = _EventHead(channels, events) if events else None

    def forward(self, features: Tensor, real: Tensor) -> Logits:
        """Features are batch x frames x bands; `real` is false for the frames that are padding."""
        normalised = (features - self.mean) / self.deviation * real[..., None]
        maps = self.shared(normalised[:, None])
        return Logits(
            scenes=self.scene_head(maps, real) if self.scene_head else None,
            events=self.event_head(maps) if self.event_head else None,
        )


class _SceneHead(nn.Module):
    def __init__(self, channels: int, scenes: int) -> None:
        super().__init__()
        self.blocks = nn.Sequential(
            Block(channels, 2 * channels, pool=(_SCENE_STRIDE, 1)),
            Block(2 * channels, 2 * channels, pool=(1, _BANDS_LEFT)),
        )
        self.classifier = _classifier(2 * channels, scenes)

    def forward(self, maps: Tensor, real: Tensor) -> Tensor:
        steps = self.blocks(maps)[..., 0]
        padding = ~real[:, None, ::_SCENE_STRIDE]
        logits: Tensor = self.classifier(steps.masked_fill(padding, -torch.inf).amax(2))
        return logits


class _EventHead(nn.Module):
    def __init__(self, channels: int, events: int) -> None:
        super().__init__()
        self.recurrence = BiGRU(_BANDS_LEFT * channels, _UNITS)
        self.classifier = _classifier(2 * _UNITS, events)

    def forward(self, maps: Tensor) -> Tensor:
        logits: Tensor = self.classifier(self.recurrence(maps.permute(0, 2, 3, 1).flatten(2)))
        return logits


def _classifier(inputs: int, outputs: int) -> nn.Module:
    return nn.Sequential(nn.Linear(inputs, _UNITS), nn.LeakyReLU(), nn.Linear(_UNITS, outputs))
