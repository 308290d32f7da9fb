"""Training speed at full width against a plain PyTorch transcription of Nada's Table 2.

    python benchmarks/training.py [--batch-size 64] [--threads 1]

Both sides take whole steps (forward, loss, backward, RAdam) on the same random batch, in turns.
"""

import argparse
import statistics
import time

import torch
from torch import nn

from sceneaware_metrics.training.fitting import Batch, train_step
from sceneaware_metrics.training.methods import METHODS
from sceneaware_metrics.training.model import Model, best_device
from sceneaware_metrics.training.settings import DataSummary, Recipe, Settings

SCENES, CLASSES, FRAMES, BANDS = 4, 25, 500, 64


def block(inputs, outputs, pool):
    convolution = nn.Conv2d(inputs, outputs, 3, padding=1)
    return nn.Sequential(convolution, nn.BatchNorm2d(outputs), nn.LeakyReLU(), nn.MaxPool2d(pool))


class PlainNetwork(nn.Module):
    def __init__(self):
        super().__init__()
        self.shared = nn.Sequential(
            block(1, 128, (1, 8)), block(128, 128, (1, 2)), block(128, 128, (1, 2))
        )
        self.scenes = nn.Sequential(
            block(128, 256, (25, 1)),
            block(256, 256, (20, 2)),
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


def plain_trainer():
    device = best_device()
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
        return loss.detach()

    return step


def our_trainer():
    data = DataSummary(44100, [*map(str, range(SCENES))], [*map(str, range(CLASSES))], "", "")
    model = Model(Settings(METHODS["mtl"], 0, Recipe(), data))
    weights = torch.tensor([0.001] * SCENES + [1.0] * CLASSES, device=model.device)
    return lambda batch: train_step(model, batch, weights)


def clips_per_second(step, batch):
    start = time.perf_counter()
    step(batch).cpu()  # waits for a GPU
    return len(batch.features) / (time.perf_counter() - start)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--batch-size", type=int, action="append", help="repeatable; 8 and 64")
    parser.add_argument("--threads", type=int, default=torch.get_num_threads())
    parser.add_argument("--steps", type=int, default=5, help="timed, after one to warm up")
    arguments = parser.parse_args()
    torch.set_num_threads(arguments.threads)
    torch.manual_seed(0)

    print(f"torch {torch.__version__}, {best_device()}, {arguments.threads} thread(s)\n")
    print("| Batch | Plain PyTorch (clips/s) | train-sed (clips/s) | Ratio |")
    print("|---:|---:|---:|---:|")
    for size in arguments.batch_size or [8, 64]:
        batch = Batch(
            features=torch.randn(size, FRAMES, BANDS),
            real=torch.ones(size, FRAMES, dtype=torch.bool),
            active=torch.rand(size, FRAMES, CLASSES) < 0.05,
            scenes=torch.randint(SCENES, (size,)),
        )
        steps = plain_trainer(), our_trainer()
        turns = [[clips_per_second(s, batch) for s in steps] for _ in range(1 + arguments.steps)]
        plain, ours = map(statistics.median, zip(*turns[1:], strict=True))
        print(f"| {size} | {plain:.1f} | {ours:.1f} | {ours / plain:.2f}x |")


if __name__ == "__main__":
    main()
