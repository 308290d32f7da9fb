"""How time and memory grow. This suite needs no peer."""

import sys
import tracemalloc

import numpy as np
import pandas as pd

import sceneaware_metrics as sam

from .inputs import SHARED, desed, end_to_end, many_events, simulated_scores
from .measuring import SCORE_SED, capped, faster, in_turns, timed, within

CRITERIA = {"segment": sam.Segment(), "event": sam.Event(), "intersection": sam.Intersection()}
SWEEPS = {
    "PSDS2": {"preset": "psds2"},
    "event best F": {"threshold": "best", "criterion": "event"},
}
READ = "import sys, pandas; tables = [pandas.read_csv(path) for path in sys.argv[1:]]"


def million_events(folder):
    large, small = many_events(10**6, 10**5, 456), many_events(10**5, 10**4, 456)
    ref, est, incidence = (folder / name for name in ("ref.csv", "est.csv", "incidence.json"))
    large[0].to_csv(ref, index=False)
    large[1].to_csv(est, index=False)
    large[2].save(incidence)
    command = [*SCORE_SED, "--ref", ref, "--est", est, "--incidence", incidence, "--criterion"]
    commands = [[sys.executable, "-c", READ, ref, est], *([*command, name] for name in CRITERIA)]
    (reading, _), *runs = in_turns(commands)
    for name, (seconds, memory) in zip(CRITERIA, runs, strict=True):
        work = f"A million events a side, {name}, whole command"
        yield within(work, seconds, "pandas reads both files", reading, 2, memory)
    for name, criterion in CRITERIA.items():
        ours, tenth = (
            timed(lambda inputs=inputs, own=criterion: sam.evaluate(*inputs, own).macro)[0]
            for inputs in (large, small)
        )
        yield within(f"A million events a side, {name}", ours, "a tenth of them", tenth, 13)


def long_recordings():
    def seconds(clips, kind, options):
        ref = end_to_end(desed()[0], clips)
        scores = sam.Scores(*simulated_scores(ref, kind, clips * 500, 0.02), hop=0.02)
        return timed(lambda: sam.evaluate(ref, scores, clips=clips * 10, **options).value)[0]

    for kind in ("model", "ramps"):
        for name, options in SWEEPS.items():
            hour, tenth = seconds(360, kind, options), seconds(36, kind, options)
            yield within(f"One hour at 20 ms, {kind}, {name}", hour, "a tenth of it", tenth, 13)


def audioset(folder):
    ref = pd.read_csv(SHARED / "audioset/validation.tsv.gz", sep="\t")

    def mapped(shape):
        return np.lib.format.open_memmap(folder / "scores.npy", "w+", np.float32, shape)

    def score():
        scores = sam.Scores(*arrays, hop=0.04)
        return sam.psds(ref, scores, sam.PSDS2, clips=SHARED / "audioset/durations.tsv.gz").value

    arrays = simulated_scores(ref, "model", 250, 0.04, mapped)
    seconds = timed(score)[0]
    tracemalloc.start()  # numpy reports its arrays to it; the mapped scores are not among them
    score()
    peak = tracemalloc.get_traced_memory()[1] / 2**20
    tracemalloc.stop()
    work = "PSDS2 on AudioSet, 2,693 clips x 250 frames x 395 classes"
    return capped(work, seconds, peak, " beyond the scores")


def two_cores():
    ref = desed()[0]
    scores = sam.Scores(*simulated_scores(ref, "model", 2500, 0.004), hop=0.004)

    def seconds(jobs):
        options = {"criterion": "event", "threshold": "best", "jobs": jobs}
        return timed(lambda: sam.evaluate(ref, scores, **options).value, 10)[0]

    work = "Best event thresholds on 29 million scores, two threads"
    return faster(work, seconds(2), "one thread", seconds(1), 1.6)


def rows(folder):
    yield from million_events(folder)
    yield from long_recordings()
    yield audioset(folder)
    yield two_cores()
