"""The fast layers against PyTorch's plain ones, and the network against Nada's Table 2."""

import copy

import pytest

pytest.importorskip("torch", reason="needs the train extra")
pytest.importorskip("librosa", reason="needs the train extra")

import torch
from torch import nn

from sceneaware_metrics.training.network import BiGRU, Block, FirstBlock, Network


@pytest.fixture(autouse=True)
def seeded():
    torch.manual_seed(0)


def assert_same_function(fast, fast_inputs, plain, plain_inputs):
    direction = torch.randn_like(plain)
    torch.testing.assert_close(fast, plain)
    torch.testing.assert_close(
        torch.autograd.grad(fast, fast_inputs, direction),
        torch.autograd.grad(plain, plain_inputs, direction),
    )


@pytest.mark.parametrize(("batch", "frames"), [(1, 1), (3, 40)])
def test_bigru_has_the_values_and_gradients_of_pytorchs(batch, frames):
    layer = BiGRU(5, 4).double()
    sequence = torch.randn(batch, frames, 5, dtype=torch.float64, requires_grad=True)
    inputs = [sequence, *layer.parameters()]
    assert_same_function(layer(sequence), inputs, layer.gru(sequence)[0], inputs)


@pytest.mark.parametrize("training", [True, False])
@pytest.mark.parametrize(
    ("make", "channels"), [(lambda: FirstBlock(6, 8), 1), (lambda: Block(3, 6, (25, 1)), 3)]
)
def test_blocks_equal_the_papers_order_of_layers(make, channels, training):
    block = make().double().train(training)
    for values in (block.norm.weight, block.norm.bias, block.norm.running_mean):
        nn.init.normal_(values)  # negative scales too, which turn a maximum into a minimum
    layers = [block.convolution, block.norm, nn.LeakyReLU(), nn.MaxPool2d(block.pool)]
    plain = copy.deepcopy(nn.Sequential(*layers)).train(training)
    maps = torch.randn(2, channels, 500, 64, dtype=torch.float64) + 2
    maps[0, :, 300:] = 0  # padding makes ties in the pooling

    assert_same_function(block(maps), [*block.parameters()], plain(maps), [*plain.parameters()])
    torch.testing.assert_close(block.norm.running_mean, plain[1].running_mean)
    torch.testing.assert_close(block.norm.running_var, plain[1].running_var)


def test_other_devices_get_torchs_own_layers_and_contiguous_maps():
    """The meta device stands in for MPS, whose batch norm fails on any other layout."""
    network, seen = Network(scenes=3, events=2, channels=4).to("meta"), []
    for layer in network.modules():
        if isinstance(layer, nn.BatchNorm2d | nn.GRU):
            layer.register_forward_pre_hook(
                lambda _, inputs: seen.append(inputs[0].is_contiguous())
            )
    features = torch.empty(2, 25, 64, device="meta")
    network(features, torch.ones(2, 25, dtype=torch.bool, device="meta"))
    assert seen == [True] * 6


def test_full_width_has_the_sizes_of_table_2():
    network = Network(scenes=4, events=25, channels=128)
    kernels = [tuple(m.weight.shape) for m in network.modules() if isinstance(m, nn.Conv2d)]
    pools = [m.pool for m in network.modules() if isinstance(m, Block)]
    dense = [tuple(m.weight.shape) for m in network.modules() if isinstance(m, nn.Linear)]
    gru = network.event_head.recurrence.gru
    logits = network(torch.randn(1, 500, 64), torch.ones(1, 500, dtype=torch.bool))

    widths = [(128, 1), (128, 128), (128, 128), (256, 128), (256, 256)]
    assert kernels == [(*width, 3, 3) for width in widths]
    assert pools[:4] == [(1, 8), (1, 2), (1, 2), (25, 1)]
    assert dense == [(32, 256), (4, 32), (32, 64), (25, 32)]
    assert (gru.input_size, gru.hidden_size, gru.bidirectional) == (256, 32, True)
    assert [head.shape for head in logits] == [(1, 4), (1, 500, 25)]


def test_what_the_padding_holds_changes_nothing():
    network = Network(scenes=3, events=2, channels=4)
    features, mask = torch.randn(2, 500, 64), torch.arange(500) < torch.tensor([[500], [1]])
    other = torch.where(mask[..., None], features, 100.0)
    torch.testing.assert_close(network(features, mask), network(other, mask))


def test_scene_head_does_not_pool_over_padding():
    head = Network(scenes=3, events=0, channels=4).eval().scene_head
    maps, mask = torch.randn(1, 4, 500, 2), torch.arange(500)[None] < 100
    loud_later = torch.cat([maps[:, :, :200], 100 * maps[:, :, 200:]], dim=2)
    torch.testing.assert_close(head(maps, mask), head(loud_later, mask))
