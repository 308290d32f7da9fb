"""What intervals cost, compared with one scoring."""

from functools import partial

import numpy as np

import sceneaware_metrics as sam

from . import populations
from .inputs import HOP, desed, simulated_scores
from .measuring import timed, within

AREA = "macro.partial_auroc"


def convert_to_dict(ref, est, **options):
    return sam.evaluate(ref, est, **options).to_dict()


def rows(folder):
    ref, _, durations = desed()
    scores = sam.Scores(*simulated_scores(ref, frames=500, hop=0.02), hop=0.02)

    def scored(**method):
        return sam.evaluate(ref, scores, criterion=sam.Segment(0.02), clips=durations, **method)

    scored(bootstrap=2)  # loads what is imported on first use
    for what, name, goal in ("F", "micro.f_score", 3), ("the areas", AREA, 20):
        plain, _ = timed(lambda name=name: scored()[name])
        ours, _ = timed(lambda name=name: scored(bootstrap=1000).intervals[name])
        work = f"Interval of {what}, frame scores at 20 ms, 1,000 resamples"
        yield within(work, ours, "one scoring", plain, goal)

    audioset = populations.audioset()
    est = populations.perturbed(audioset, np.random.default_rng(0), audioset["event_label"])
    for what, tables in ("DESED", desed()[:2]), ("AudioSet", (audioset, est)):
        plain, ours = (
            timed(partial(convert_to_dict, *tables, force=True, **method))[0]
            for method in ({}, {"bootstrap": 1000})
        )
        yield within(f"Intervals of all values and classes, {what}", ours, "one scoring", plain, 3)

    sizes = []
    for clips in 1000, 10_000:
        events = populations.balanced(np.random.default_rng(0), clips)
        sizes.append((events, sam.Scores(*simulated_scores(events), hop=HOP)))
    for preset, name in ("mpauc", AREA), ("psds1", "psds"), ("psds2", "psds"):
        options = {"preset": preset, "clips": 10.0, "jackknife": True}
        small, large = (
            timed(
                lambda own=own, options=options, name=name: sam.evaluate(*own, **options).intervals[
                    name
                ]
            )[0]
            for own in sizes
        )
        yield within(f"Jackknife of {preset}, 10,000 clips", large, "1,000 clips", small, 15)
