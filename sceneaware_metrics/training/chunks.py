"""Recordings cut into the network's 10 s inputs."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

CHUNK_FRAMES = 500


class Chunk(NamedTuple):
    recording: int
    first_frame: int


def cut(recordings: Sequence[NDArray[Any]]) -> list[Chunk]:
    """Consecutive chunks that cover every frame once."""
    return [
        Chunk(index, first)
        for index, frames in enumerate(recordings)
        for first in range(0, len(frames), CHUNK_FRAMES)
    ]


def batches(chunks: Sequence[Chunk], size: int) -> list[Sequence[Chunk]]:
    return [chunks[start : start + size] for start in range(0, len(chunks), size)]


def stack(recordings: Sequence[NDArray[Any]], chunks: Sequence[Chunk]) -> tuple[Tensor, Tensor]:
    """The chunks' frames, padded with zeros, and the mask of those that are not padding."""
    values = np.zeros((len(chunks), CHUNK_FRAMES, recordings[0].shape[1]), recordings[0].dtype)
    real = np.zeros(values.shape[:2], bool)
    for row, (recording, first) in enumerate(chunks):
        frames = recordings[recording][first : first + CHUNK_FRAMES]
        values[row, : len(frames)] = frames
        real[row, : len(frames)] = True
    return torch.from_numpy(values), torch.from_numpy(real)
