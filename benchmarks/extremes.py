"""Inputs at and past the limits, each as a whole command under a cap on memory and time."""

import gzip
import json
import tracemalloc

import numpy as np
import pandas as pd

import sceneaware_metrics as sam

from .inputs import many_events
from .measuring import SCORE_SED, alone, timed, watched

WEEK = 7 * 24 * 3600


def week_of_scores():
    values = np.random.default_rng(0).random((1, WEEK * 100, 1), np.float32)
    values[0, ::200] += 1
    onset = np.arange(0, WEEK, 2)
    ref = pd.DataFrame({"filename": "0", "onset": onset, "offset": onset + 0.01, "label": "0"})

    def score():
        scores = sam.Scores(values, hop=0.01)
        return sam.evaluate(ref, scores, criterion=sam.Segment(0.01), threshold=1).micro

    seconds, micro = timed(score)
    assert (micro["tp"], micro["fp"]) == (len(onset), 0)
    tracemalloc.start()
    score()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    verdict = "met" if seconds <= 3 and peak <= 2 * values.nbytes else "**missed**"
    goal = f"3 s, and 2x the scores' {values.nbytes / 2**20:.0f} MiB beyond them, {verdict}"
    return alone("F at a threshold, a week of 10 ms scores", seconds, peak / 2**20, goal)


def many_sites(folder):
    """JSON has a cell for each site and species, so it is 20 times as large as the input."""
    rng = np.random.default_rng(0)
    site, onset = np.arange(100_000) % 2000, rng.uniform(0, 50, 100_000).round(2)
    columns = {"filename": site, "scene_label": site, "onset": onset, "offset": onset + 1}
    ref = pd.DataFrame(columns | {"label": [f"sp{n}" for n in rng.integers(0, 1000, len(site))]})
    ref.to_csv(ref_file := folder / "ref.csv", index=False)
    ref[::2].drop(columns="scene_label").to_csv(est_file := folder / "est.csv", index=False)
    files = "--ref", ref_file, "--est", est_file, "--incidence", ref_file
    seconds, memory, *_ = watched([*SCORE_SED, *files, "--output", folder / "sites.json"])
    verdict = "met" if memory * 2**20 <= 400e6 else "**missed**"
    return alone("JSON of 2,000 sites x 1,000 species", seconds, memory, f"400 MB, {verdict}")


def rows(folder):
    def command(ref, est, *options):
        for name, table in (("ref.csv", ref), ("est.csv", est)):
            table.to_csv(folder / name, index=False)
        return [*SCORE_SED, "--ref", folder / "ref.csv", "--est", folder / "est.csv", *options]

    def scored(*arguments):
        seconds, memory, out, _ = watched(command(*arguments, "--format", "json"))
        return seconds, memory, json.loads(out)["results"][0]["micro"]

    early = many_events(300_000, 100_000, 5000)[:2]
    late = [
        side.assign(onset=side["onset"] + 1e8 - 10, offset=side["offset"] + 1e8 - 10)
        for side in early
    ]
    for name in ("segment", "event", "intersection"):
        *cost, micro = scored(*late, "--criterion", name)
        assert micro == scored(*early, "--criterion", name)[2]
        yield alone(f"Times near 10^8 s, 100,000 clips, 5,000 classes, {name}", *cost, "right")

    onset = np.arange(0, WEEK, 2)
    week = pd.DataFrame({"onset": onset, "offset": onset + 1, "label": "a"})
    *cost, micro = scored(week, week.assign(offset=onset + 0.75), "--segment-length", "0.01")
    assert (micro["tp"], micro["fn"]) == (75 * len(onset), 25 * len(onset))
    yield alone("A week of events at 10 ms", *cost, "right")
    yield week_of_scores()
    yield many_sites(folder)

    pile = pd.DataFrame({"onset": [1] * 50_000, "offset": 2, "label": "a"})
    for name in ("segment", "intersection"):
        *cost, micro = scored(pile, pile, "--criterion", name)
        assert (micro["tp"], micro["f_score"]) == (1, 1)
        yield alone(f"50,000 identical events, {name}", *cost, "right")
    cost = watched(command(pile, pile, "--criterion", "event"), status=1)[:2]
    yield alone("50,000 identical events, event", *cost, "refused")

    (folder / "blank.gz").write_bytes(gzip.compress(b"0,1,a" + b"\n" * 250 * 2**20 + b"1,2,a"))
    cost = watched([*SCORE_SED, "--ref", folder / "blank.gz", "--est", folder / "est.csv"], 1)[:2]
    yield alone("250 MiB of blank lines", *cost, "refused")

    (folder / "bomb.gz").write_bytes(gzip.compress(b"a.wav,0,1,dog\n" * 5_000_000) * 64)
    cost = watched([*SCORE_SED, "--ref", folder / "bomb.gz", "--est", folder / "est.csv"], 1)[:2]
    yield alone("A .gz that unpacks to 4 GiB", *cost, "refused")
