"""The accumulator: the size of its shards, its memory on AudioSet's size, and two Dask workers."""

import pickle
import sys
import time

import numpy as np
import pandas as pd

import sceneaware_metrics as sam

from .inputs import HOP, SHARED, desed, simulated_scores
from .measuring import capped, duration, watched

PRESETS = ["psds1", "psds2"]
CLIPS, FRAMES, CLASSES, BATCH = 16_900, 250, 407, 100
NAMES = [f"{number}.wav" for number in range(CLIPS)]


def pickled_size():
    ref, _, durations = desed()
    values, clips, classes = simulated_scores(ref)
    size = 0
    for rows in np.array_split(np.arange(len(clips)), 2):
        shard = sam.Accumulator(preset="psds1", clips=durations)
        for batch in np.array_split(rows, 18):
            names = [clips[row] for row in batch]
            scores = sam.Scores(values[batch], names, classes, hop=HOP)
            shard.update(ref[ref["filename"].isin(names)], scores)
        size += len(pickle.dumps(shard))
    share = f"{100 * size / values.nbytes:.1f} % of the scores' size"
    return "Two pickled shards of DESED, PSDS1", share, "", "", "", ""


def batches(first, stop):
    """AudioSet's reference, repeated to the size of its evaluation set, and simulated scores."""
    ref = pd.read_csv(SHARED / "audioset/validation.tsv.gz", sep="\t").dropna()
    clip, label = pd.factorize(ref["filename"])[0], pd.factorize(ref["event_label"])[0]
    events = ref.assign(event_label=label.astype(str))[["onset", "offset", "event_label"]]
    by_clip = [[*rows.itertuples(index=False, name=None)] for _, rows in events.groupby(clip)]
    # Smooth noise is drawn once and cut at random places, so that making scores costs little.
    noise = np.random.default_rng(0).normal(0, 2.5, (FRAMES * 40, CLASSES))
    noise = pd.DataFrame(noise).rolling(7).mean().dropna().to_numpy(np.float32)
    for start in range(first, stop, BATCH):
        generator, rows = np.random.default_rng(start), range(start, min(start + BATCH, stop))
        truth = {NAMES[row]: by_clip[row % len(by_clip)] for row in rows}
        logits = np.empty((len(rows), FRAMES, CLASSES), np.float32)
        for own, events in zip(logits, truth.values(), strict=True):
            own[:] = generator.normal(-4, 1, CLASSES)
            for onset, offset, label in events:
                own[round(onset * 25) : round(offset * 25), int(label)] = generator.normal(2, 2)
            own += noise[generator.integers(len(noise) - FRAMES) :][:FRAMES]
        yield truth, sam.Scores(1 / (1 + np.exp(-logits)), truth, hop=0.04)


def shard(first, stop):
    accumulator = sam.Accumulator(preset=PRESETS, clips=dict.fromkeys(NAMES, 10.0))
    for truth, scores in batches(first, stop):
        accumulator.update(truth, scores)
    return accumulator


def values(accumulator):
    return [result.value for result in accumulator.compute_all().values()]


def on_dask(workers):
    import dask
    from distributed import Client, LocalCluster

    # Dask has its workers return freed memory at once, so each batch would fault its pages in anew.
    dask.config.set({"distributed.nanny.pre-spawn-environ.MALLOC_TRIM_THRESHOLD_": None})
    local = {"threads_per_worker": 1, "host": "127.0.0.1", "dashboard_address": None}
    with LocalCluster(n_workers=workers, **local) as cluster, Client(cluster) as client:
        start, ends = time.perf_counter(), [0, CLIPS // 2 // BATCH * BATCH, CLIPS]
        ends = ends if workers == 2 else [0, CLIPS]
        first, *others = client.gather(client.map(shard, ends[:-1], ends[1:]))
        found = values(first.merge(*others))
        return time.perf_counter() - start, found


def rows(folder):
    yield pickled_size()
    work = f"PSDS1 and PSDS2, {CLIPS:,} clips x {FRAMES} frames x {CLASSES} classes"
    program = "from benchmarks.shards import *; print(values(shard(0, CLIPS)))"
    yield capped(f"{work}, from a generator", *watched([sys.executable, "-c", program])[:2])
    (one, expected), (two, found) = on_dask(1), on_dask(2)
    assert np.allclose(found, expected, 0, 1e-9), (found, expected)
    ratio = f"{one / two:.2f}x faster"
    yield "The same on two Dask workers", duration(two), "one worker", duration(one), ratio, ""
