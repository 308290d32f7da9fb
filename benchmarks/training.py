"""Training speed at full width against plain PyTorch.

    python benchmarks/training.py [--device cpu] [--threads 1] [--batch-size 64] [--layers]

Both sides take whole steps (forward, loss, backward, RAdam) on the same random batch, in turns;
the plain one is a transcription of Nada's Table 2. With --layers, each of the custom parts goes
forward and backward against torch's own, whether or not train-sed uses it on that device.
"""

import argparse
import copy
import statistics
import time
from functools import partial

import torch
from torch import nn

from sceneaware_metrics.training.fitting import Batch, train_step
from sceneaware_metrics.training.model import Model, choose_device, use_device
from sceneaware_metrics.training.network import BiGRU, Block, FirstBlock
from sceneaware_metrics.training.settings import METHODS, DataSummary, Recipe, Settings

SCENES, CLASSES, FRAMES, BANDS = 4, 25, 500, 64


def build_block(inputs, outputs, pool):
    convolution = nn.Conv2d(inputs, outputs, 3, padding=1)
    return nn.Sequential(convolution, nn.BatchNorm2d(outputs), nn.LeakyReLU(), nn.MaxPool2d(pool))


class PlainNetwork(nn.Module):
    def __init__(self):
        super().__init__()
        self.shared = nn.Sequential(
            build_block(1, 128, (1, 8)),
            build_block(128, 128, (1, 2)),
            build_block(128, 128, (1, 2)),
        )
        self.scenes = nn.Sequential(
            build_block(128, 256, (25, 1)),
            build_block(256, 256, (20, 2)),
            nn.Flatten(),
            nn.Linear(256, 32),
            nn.LeakyReLU(),
            nn.Linear(32, SCENES),
        )
        self.gru = nn.GRU(256, 32, batch_first=True, bidirectional=True)
        self.events = nn.Sequential(nn.Linear(64, 32), nn.LeakyReLU(), nn.Linear(32, CLASSES))

    def forward(self, features):
        maps = self.shared(features[:, None])
        return self.scenes(maps), self.events(self.gru(maps.transpose(1, 2).flatten(2))[0])


def make_plain_step(device):
    network = PlainNetwork().to(device)
    optimizer = torch.optim.RAdam(network.parameters(), 2e-4)
    scene_loss = nn.CrossEntropyLoss(reduction="sum")
    event_loss = nn.BCEWithLogitsLoss(reduction="sum")

    def step(batch):
        features, _, active, scene = (tensor.to(device) for tensor in batch)
        scenes, events = network(features)
        loss = 0.001 * scene_loss(scenes, scene) + event_loss(events, active.float())
        optimizer.zero_grad()
        (loss / len(features)).backward()
        optimizer.step()

    return step


def make_train_sed_step(device):
    data = DataSummary(44100, [*map(str, range(SCENES))], [*map(str, range(CLASSES))], "", "")
    model = Model(Settings(METHODS["mtl"], 0, Recipe(), data), device)
    weights = torch.tensor([0.001] * SCENES + [1.0] * CLASSES, device=model.device)
    return lambda batch: train_step(model, batch, weights)


def pair_whole_steps(size, device):
    batch = Batch(
        features=torch.randn(size, FRAMES, BANDS),
        mask=torch.ones(size, FRAMES, dtype=torch.bool),
        active=torch.rand(size, FRAMES, CLASSES) < 0.05,
        scenes=torch.randint(SCENES, (size,)),
    )
    yield (
        "Whole step",
        partial(make_plain_step(device), batch),
        partial(make_train_sed_step(device), batch),
    )


def pair_layers(size, device):
    def make_pass(layer, values):
        """Make a function that runs a layer forward and backward."""
        return lambda: layer(values).square().sum().backward()

    features = torch.randn(size, 1, FRAMES, BANDS, device=device)
    first = FirstBlock(128, 8).to(device)
    plain = make_pass(partial(Block.forward, first), features)
    yield "Folded first block", plain, make_pass(first.forward_folded, features)

    sequence = torch.randn(size, FRAMES, 256, device=device, requires_grad=True)
    recurrence = BiGRU(256, 32).to(device)
    plain = make_pass(lambda values: recurrence.gru(values)[0], sequence)
    yield "Paired GRU", plain, make_pass(recurrence.forward_paired, sequence)

    blocks = nn.Sequential(build_block(1, 128, (1, 8)), build_block(128, 128, (1, 2))).to(device)
    last = copy.deepcopy(blocks).to(memory_format=torch.channels_last)
    yield "Channels last", make_pass(blocks, features), make_pass(last, features)


def measure_seconds(work, device):
    # One thread's CPU time is not disturbed by whatever else the machine does.
    is_one_thread = device.type == "cpu" and torch.get_num_threads() == 1
    clock = time.process_time if is_one_thread else time.perf_counter
    start = clock()
    work()
    if device.type != "cpu":
        torch.accelerator.synchronize(device)
    return clock() - start


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--batch-size", type=int, action="append", help="repeatable; 8 and 64")
    parser.add_argument("--device", help="as for train-sed")
    parser.add_argument("--threads", type=int, default=torch.get_num_threads())
    parser.add_argument("--steps", type=int, default=5, help="timed, after one to warm up")
    parser.add_argument("--layers", action="store_true", help="time the custom parts alone")
    arguments = parser.parse_args()
    device = choose_device(arguments.device)
    make_pairs = pair_layers if arguments.layers else pair_whole_steps
    torch.set_num_threads(arguments.threads)
    torch.manual_seed(0)

    print(f"torch {torch.__version__}, {device}, {arguments.threads} thread(s)\n")
    print("| Work | Batch | Plain PyTorch (clips/s) | train-sed (clips/s) | Ratio |")
    print("|:--|--:|--:|--:|--:|")
    for size in arguments.batch_size or [8, 64]:
        for name, *sides in make_pairs(size, device):
            with use_device(device):
                turns = [
                    [measure_seconds(work, device) for work in sides]
                    for _ in range(1 + arguments.steps)
                ]
            plain, ours = (size / statistics.median(side) for side in zip(*turns[1:], strict=True))
            print(f"| {name} | {size} | {plain:.1f} | {ours:.1f} | {ours / plain:.2f}x |")


if __name__ == "__main__":
    main()
