"""Populations of clips with a system's output, from which test sets are drawn."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
from scipy.ndimage import uniform_filter1d

import sceneaware_metrics as sam

from .inputs import DESED, SHARED, desed

COLUMNS = ["filename", "onset", "offset", "event_label"]
HOP, FRAMES = 0.25, 40


class ByClip:
    """An event table from which the rows of any clips, repeated ones too, are quickly taken."""

    def __init__(self, events, clips):
        clip = pd.Index(clips).get_indexer(events["filename"])
        self._events = events.iloc[clip.argsort(kind="stable")].drop(columns="filename")
        self._count = np.bincount(clip, minlength=len(clips))
        self._first = self._count.cumsum() - self._count

    def select(self, chosen):
        count = self._count[chosen]
        rows = np.arange(count.sum()) + (self._first[chosen] - count.cumsum() + count).repeat(count)
        return self._events.iloc[rows].assign(filename=names(len(chosen)).repeat(count))


def names(count):
    return np.array([f"{clip:05}" for clip in range(count)], dtype=object)


@dataclass
class Population:
    """`est` is an event table, a list of them for operating points, or (scores, classes)."""

    ref: pd.DataFrame
    est: object
    clips: int
    """The size of a test set."""
    options: dict

    def draw(self, generator, **method):
        return self._score(generator.integers(len(self._names), size=self.clips), **method)

    @cached_property
    def _names(self):
        return self.ref["filename"].unique()

    @cached_property
    def _tables(self):
        est = {pd.DataFrame: [self.est], list: self.est, tuple: []}[type(self.est)]
        return [ByClip(table, self._names) for table in (self.ref, *est)]

    def _score(self, chosen, **method):
        ref, *tables = (table.select(chosen) for table in self._tables)
        if tables:
            est = sam.OperatingPoints(tables) if isinstance(self.est, list) else tables[0]
        else:
            values, classes = self.est
            est = sam.Scores(values[chosen], names(len(chosen)), classes, hop=HOP)
        return sam.evaluate(ref, est, **self.options, **method)


def desed_events():
    ref, est, _ = desed()
    return ref, est[COLUMNS]


def desed_operating_points():
    paths = sorted((DESED / "operating_points").iterdir())
    return [sam.read_events(path)[COLUMNS] for path in paths]


def tut():
    ref = sam.read_events(SHARED / "tut" / "meta_evaluation.txt")
    return ref, pd.read_csv(SHARED / "tut" / "simulated_estimate.csv")


def audioset():
    return pd.read_csv(SHARED / "audioset" / "validation.tsv.gz", sep="\t")


def perturbed(ref, generator, wrong_labels):
    """A system that misses 15 % of the events, moves the rest, and gives a fifth `wrong_labels`."""
    size = len(ref)
    onset = np.maximum(ref["onset"] + generator.normal(0, 0.12, size), 0)
    offset = np.maximum(ref["offset"] + generator.normal(0, 0.15, size), onset + 0.01)
    label = ref["event_label"].mask(
        generator.random(size) < 0.2, generator.choice(wrong_labels, size)
    )
    est = ref.assign(onset=onset, offset=offset, event_label=label)
    return est[generator.random(size) < 0.85].round(3)


def balanced(generator, clips=20_000, classes=10):
    """A reference whose classes are alike. Each of two scenes lacks half of them."""
    clip = generator.integers(clips, size=round(2.5 * clips))
    onset = generator.uniform(0, 7, len(clip))
    label = 2 * generator.integers(classes // 2, size=len(clip)) + clip % 2
    events = {"onset": onset, "offset": onset + generator.uniform(0.8, 3, len(clip))}
    events["event_label"] = [f"class{number}" for number in label]
    ref = pd.DataFrame(events, clip).reindex(columns=COLUMNS[1:]).round(3)
    ref = pd.DataFrame(index=range(clips)).join(ref)  # silent clips keep a row
    return ref.assign(
        filename=names(clips)[ref.index], scene_label=np.array(["a", "b"])[ref.index % 2]
    )


def noisy_scores(ref, generator, skill_spread=0.0):
    """Scores around the reference. The classes' skill differs by up to `skill_spread`."""
    clips, events = pd.Index(ref["filename"].unique()), ref.dropna()
    classes, label = np.unique(events["event_label"], return_inverse=True)
    logits = generator.normal(-4, 1.3, (len(clips), 1, len(classes))).astype(np.float32)
    logits = logits.repeat(FRAMES, axis=1)
    heights = generator.normal(1 + np.linspace(-1, 1, len(classes))[label] * skill_spread, 2)
    first, stop = ((events[time] / HOP).round().astype(int) for time in ("onset", "offset"))
    rows = zip(clips.get_indexer(events["filename"]), first, stop, label, heights, strict=True)
    for clip, start, end, column, height in rows:
        logits[clip, start:end, column] = height
    logits = uniform_filter1d(
        logits + 2 * generator.standard_normal(logits.shape, np.float32), 3, 1
    )
    return 1 / (1 + np.exp(-logits)), list(classes)


@dataclass
class Recordings:
    """Simulated field recordings. Each has a few species, which call several times."""

    count: int
    species: int = 10
    """Their frequencies follow Zipf's law."""
    size_spread: float = 0.3
    """The standard deviation of the logarithm of a recording's length."""
    false_positives: float = 8.0
    """The mean number in a recording of the median length."""
    burst_spread: float = 0.3
    """The standard deviation of the logarithm of a recording's rate of false positives."""

    def draw(self, generator, **method):
        ref, (est,), options = self.simulate(generator, systems=1)
        return sam.evaluate(ref, est, **options, **method)

    def simulate(self, generator, systems):
        """Return a reference, the detections of equally good systems, and the options to score."""
        size = generator.lognormal(0, self.size_spread, self.count)
        seconds, clips = np.ceil(600 * size), np.arange(self.count)
        frequency = 1 / np.arange(1, self.species + 1)
        residents = generator.choice(self.species, (self.count, 4), p=frequency / frequency.sum())

        def place_calls(clip, label):
            onset = np.floor(generator.random(len(clip)) * seconds[clip])
            columns = names(self.count)[clip], onset, onset + 1, names(self.species)[label]
            return pd.DataFrame(dict(zip(COLUMNS, columns, strict=True)))

        clip = clips.repeat(1 + generator.poisson(20 * size))
        ref = place_calls(clip, residents[clip, generator.integers(4, size=len(clip))])
        estimates = []
        for _ in range(systems):
            is_found = generator.random(len(clip)) < generator.beta(7, 3, self.count)[clip]
            bursts = generator.lognormal(-(self.burst_spread**2) / 2, self.burst_spread, self.count)
            wrong = clips.repeat(generator.poisson(self.false_positives * size * bursts))
            false = place_calls(wrong, generator.integers(self.species, size=len(wrong)))
            estimates.append(pd.concat([ref[is_found], false]))
        durations = dict(zip(names(self.count), seconds, strict=True))
        return ref, estimates, {"clips": durations, "force": True}
