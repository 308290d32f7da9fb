"""The multitask network of Nada et al., Table 2, and the 10 s chunks that it takes as input.

On a CPU, the first convolution block and the GRU use faster implementations that give the same
values and gradients as the layers of PyTorch.
"""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn
from torch.nn.functional import leaky_relu, linear, max_pool2d, pad

from sceneaware_metrics.progress import track_progress
from sceneaware_metrics.training.audio import BANDS

CHUNK_FRAMES = 500
_UNITS = 32
_BANDS_LEFT = BANDS // (8 * 2 * 2)
_SCENE_STRIDE = 25
_VALUES_IN_CACHE = 2**17

Chunk = tuple[int, int]
"""The index of a recording, and the first frame of the chunk in it."""


def list_chunks(recordings: Sequence[NDArray[Any]]) -> list[Chunk]:
    """List consecutive chunks that cover every frame once."""
    return [
        (index, first)
        for index, frames in enumerate(recordings)
        for first in range(0, len(frames), CHUNK_FRAMES)
    ]


def batch_chunks(chunks: list[Chunk], size: int, description: str) -> Iterable[list[Chunk]]:
    """Divide chunks into batches, and report the progress through them."""
    batches = [chunks[start : start + size] for start in range(0, len(chunks), size)]
    return track_progress(batches, description)


def stack_chunks(recordings: Sequence[NDArray[Any]], chunks: list[Chunk]) -> tuple[Tensor, Tensor]:
    """Stack the chunks' frames, padded with zeros. The mask returned is false for the padding."""
    values = np.zeros((len(chunks), CHUNK_FRAMES, recordings[0].shape[1]), recordings[0].dtype)
    mask = np.zeros(values.shape[:2], bool)
    for row, (index, first) in enumerate(chunks):
        frames = recordings[index][first : first + CHUNK_FRAMES]
        values[row, : len(frames)] = frames
        mask[row, : len(frames)] = True
    return torch.from_numpy(values), torch.from_numpy(mask)


class Network(nn.Module):
    """Shared convolution blocks, a scene head and an event head. A head of size 0 is left out."""

    mean: Tensor
    deviation: Tensor

    def __init__(self, scenes: int, events: int, channels: int) -> None:
        super().__init__()
        # The statistics of each band in the training split. Buffers are saved with the weights.
        self.register_buffer("mean", torch.zeros(BANDS))
        self.register_buffer("deviation", torch.ones(BANDS))
        self.shared = nn.Sequential(
            FirstBlock(channels, pooled_bands=8),
            Block(channels, channels, pool=(1, 2)),
            Block(channels, channels, pool=(1, 2)),
        )
        self.scene_head = _SceneHead(channels, scenes) if scenes else None
        self.event_head = _EventHead(channels, events) if events else None

    def forward(self, features: Tensor, mask: Tensor) -> tuple[Tensor | None, Tensor | None]:
        """Compute the scene logits (batch x scenes) and event logits (batch x frames x classes).

        `features` is batch x frames x bands, and `mask` is false for the frames that are padding.
        """
        normalised = (features - self.mean) / self.deviation * mask[..., None]
        maps = self.shared(normalised[:, None])
        return (
            self.scene_head(maps, mask) if self.scene_head else None,
            self.event_head(maps) if self.event_head else None,
        )


class _SceneHead(nn.Module):
    def __init__(self, channels: int, scenes: int) -> None:
        super().__init__()
        self.blocks = nn.Sequential(
            Block(channels, 2 * channels, pool=(_SCENE_STRIDE, 1)),
            Block(2 * channels, 2 * channels, pool=(1, _BANDS_LEFT)),
        )
        self.classifier = _build_classifier(2 * channels, scenes)

    def forward(self, maps: Tensor, mask: Tensor) -> Tensor:
        steps = self.blocks(maps)[..., 0]
        padding = ~mask[:, None, ::_SCENE_STRIDE]
        logits: Tensor = self.classifier(steps.masked_fill(padding, -torch.inf).amax(2))
        return logits


class _EventHead(nn.Module):
    def __init__(self, channels: int, events: int) -> None:
        super().__init__()
        self.recurrence = BiGRU(_BANDS_LEFT * channels, _UNITS)
        self.classifier = _build_classifier(2 * _UNITS, events)

    def forward(self, maps: Tensor) -> Tensor:
        logits: Tensor = self.classifier(self.recurrence(maps.permute(0, 2, 3, 1).flatten(2)))
        return logits


def _build_classifier(inputs: int, outputs: int) -> nn.Module:
    return nn.Sequential(nn.Linear(inputs, _UNITS), nn.LeakyReLU(), nn.Linear(_UNITS, outputs))


class Block(nn.Module):
    """A 3 x 3 convolution, batch normalisation, leaky ReLU and max pooling.

    The input and the output are batch x channels x frames x bands. `pool` is (frames, bands).
    """

    def __init__(self, inputs: int, outputs: int, pool: tuple[int, int]) -> None:
        super().__init__()
        # The normalisation would cancel a bias.
        self.convolution = nn.Conv2d(inputs, outputs, 3, padding=1, bias=False)
        self.norm = nn.BatchNorm2d(outputs)
        self.pool = pool

    def forward(self, maps: Tensor) -> Tensor:
        # Channels last is faster on a CPU. On MPS it has given batch norm wrong gradients:
        # https://github.com/pytorch/pytorch/issues/175189
        layout = torch.channels_last if maps.is_cpu else torch.contiguous_format
        convolved = self.convolution(maps.contiguous(memory_format=layout))
        normalised = self.norm(convolved.contiguous(memory_format=layout))
        # The activation is increasing, so pooling first gives the same result from fewer values.
        return leaky_relu(max_pool2d(normalised, self.pool))


class FirstBlock(Block):
    """A block with one input channel that, on a CPU, never stores its maps before pooling.

    Those maps take 16 MB per chunk at full width. Each of their values is a linear function of a
    3 x 3 patch. Their mean and variance therefore follow from those of the patches, and the
    normalisation can be folded into the kernel.
    """

    def __init__(self, outputs: int, pooled_bands: int) -> None:
        super().__init__(1, outputs, (1, pooled_bands))

    def forward(self, maps: Tensor) -> Tensor:
        return self.forward_folded(maps) if maps.is_cpu else super().forward(maps)

    def forward_folded(self, maps: Tensor) -> Tensor:
        """Apply the block with the normalisation folded into the kernel."""
        batch, _, frames, _ = maps.shape
        windows = pad(maps[:, 0], (1, 1, 1, 1)).unfold(1, 3, 1).unfold(2, 3, 1)
        patches = windows.reshape(-1, 9)
        kernels = self.convolution.weight.flatten(1)
        mean, variance = self._compute_statistics(patches, kernels)
        scale = self.norm.weight * torch.rsqrt(variance + self.norm.eps)
        pooled = _LargestProduct.apply(  # type: ignore[no-untyped-call]
            patches.view(-1, self.pool[1], 9), (kernels * scale[:, None]).T.contiguous()
        )
        pooled = leaky_relu(pooled + (self.norm.bias - mean * scale), inplace=True)
        return pooled.view(batch, frames, -1, len(kernels)).permute(0, 3, 1, 2)

    def _compute_statistics(self, patches: Tensor, kernels: Tensor) -> tuple[Tensor, Tensor]:
        """Compute the mean and variance that `self.norm` would use, and update its running ones."""
        running_mean, running_variance = map(self.norm.get_buffer, ("running_mean", "running_var"))
        if not self.training:
            return running_mean, running_variance
        # Neighbouring values are nearly equal, so an edge kernel's variance needs the precision.
        precise, kernels, count = patches.double(), kernels.double(), len(patches)
        centre = precise.mean(0)
        covariance = precise.T @ precise / count - centre.outer(centre)
        mean = (kernels @ centre).to(patches.dtype)
        variance = (kernels @ covariance * kernels).sum(1).to(patches.dtype)
        momentum = self.norm.momentum or 0.0
        running_mean.lerp_(mean.detach(), momentum)
        running_variance.lerp_(variance.detach() * count / (count - 1), momentum)
        return mean, variance


class _LargestProduct(torch.autograd.Function):
    """`(patches @ kernels).amax(1)` in pieces that fit the CPU cache. Patches get no gradient."""

    @staticmethod
    def forward(ctx: Any, patches: Tensor, kernels: Tensor) -> Tensor:
        ctx.save_for_backward(patches, kernels)
        rows = ctx.rows = max(1, _VALUES_IN_CACHE // (patches.shape[1] * kernels.shape[1]))
        largest = patches.new_empty(len(patches), kernels.shape[1])
        for piece, out in zip(torch.split(patches, rows), torch.split(largest, rows), strict=True):
            torch.amax(piece @ kernels, dim=1, out=out)
        return largest

    @staticmethod
    def backward(ctx: Any, output_grad: Tensor) -> tuple[None, Tensor]:
        (patches, kernels), rows = ctx.saved_tensors, ctx.rows
        kernel_grad = torch.zeros_like(kernels)
        pieces = zip(torch.split(patches, rows), torch.split(output_grad, rows), strict=True)
        for piece, grad in pieces:
            products = piece @ kernels
            winners = products.eq_(products.amax(1, keepdim=True))
            winners *= grad[:, None] / winners.sum(1, keepdim=True)  # Ties share the gradient.
            kernel_grad.addmm_(piece.flatten(0, 1).T, winners.flatten(0, 1))
        return None, kernel_grad


class BiGRU(nn.Module):
    """A bidirectional GRU from batch x frames x inputs to batch x frames x (2 * units).

    On a CPU, PyTorch records a dozen tiny operations per frame and direction, which is slow. Here
    both directions advance together, and most of the gradient is computed outside the loop.
    """

    def __init__(self, inputs: int, units: int) -> None:
        super().__init__()
        self.gru = nn.GRU(inputs, units, batch_first=True, bidirectional=True)

    def forward(self, sequence: Tensor) -> Tensor:
        states: Tensor = self.forward_paired(sequence) if sequence.is_cpu else self.gru(sequence)[0]
        return states

    def forward_paired(self, sequence: Tensor) -> Tensor:
        """Apply both directions in one loop over the frames."""
        frames_first = sequence.transpose(0, 1)
        input_weight, input_bias = (
            self._stack_directions("weight_ih"),
            self._stack_directions("bias_ih"),
        )
        ahead, back = (
            linear(frames_first, weight, bias)
            for weight, bias in zip(input_weight, input_bias, strict=True)
        )
        states = _Recurrence.apply(  # type: ignore[no-untyped-call]
            torch.stack([ahead, back.flip(0)], dim=1),
            self._stack_directions("weight_hh"),
            self._stack_directions("bias_hh"),
        )
        ahead, back = states.unbind(1)
        return torch.cat([ahead, back.flip(0)], dim=2).transpose(0, 1)

    def _stack_directions(self, name: str) -> Tensor:
        return torch.stack([self.gru.get_parameter(f"{name}_l0{end}") for end in ("", "_reverse")])


class _Recurrence(torch.autograd.Function):
    """The GRU's loop over frames, with its gradient.

    Tensors are frames x directions x batch x units, with the gates in the order reset, update, new.
    A "drive" is what the previous state adds to a gate's input. The "switches" are the reset and
    update gates, which both use a sigmoid.
    """

    @staticmethod
    def forward(ctx: Any, from_input: Tensor, weight: Tensor, bias: Tensor) -> Tensor:
        frames, directions, batch, _ = from_input.shape
        units = weight.shape[2]
        states = from_input.new_zeros(frames + 1, directions, batch, units)
        gates = from_input.clone()
        from_state = torch.empty_like(gates)
        bias, transposed = bias[:, None], weight.mT.contiguous()
        steps = zip(
            states[:-1],
            states[1:],
            from_state,
            *from_state.tensor_split([2 * units], dim=3),
            gates[..., : 2 * units],
            *gates.chunk(3, dim=3),
            strict=True,
        )
        for state, following, drive, switch_drive, new_drive, switches, reset, update, new in steps:
            torch.baddbmm(bias, state, transposed, out=drive)
            switches.add_(switch_drive).sigmoid_()
            new.addcmul_(reset, new_drive).tanh_()
            torch.lerp(new, state, update, out=following)
        ctx.save_for_backward(states, gates, from_state[..., 2 * units :], weight)
        return states[1:]

    @staticmethod
    def backward(ctx: Any, output_grad: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        states, gates, new_drive, weight = ctx.saved_tensors
        previous = states[:-1]
        reset, update, new = gates.chunk(3, dim=3)
        # The derivatives of a state with respect to the input of each of its gates.
        by_new = (1 - update) * (1 - new * new)
        by_update = (previous - new) * update * (1 - update)
        by_reset = by_new * new_drive * reset * (1 - reset)
        slopes = torch.stack([by_reset, by_update, by_new * reset], dim=3)

        state_grad = torch.cat([torch.zeros_like(output_grad[:1]), output_grad])
        drive_grad = slopes.flatten(3)  # This is a view. The loop turns the slopes into gradients.
        steps = zip(
            state_grad[:-1],
            state_grad[1:],
            state_grad[1:, :, :, None],
            slopes,
            drive_grad,
            update,
            strict=True,
        )
        for earlier, later, later_per_gate, slope, drive, kept in reversed(list(steps)):
            slope.mul_(later_per_gate)
            earlier.addcmul_(later, kept).baddbmm_(drive, weight)

        input_grad = drive_grad.clone()
        input_grad.chunk(3, dim=3)[2].copy_(by_new * state_grad[1:])
        weight_grad = torch.einsum("tdbg,tdbu->dgu", drive_grad, previous)
        return input_grad, weight_grad, drive_grad.sum((0, 2))
