"""The causes of errors, against the scoring that they explain."""

from functools import partial

import numpy as np
import pandas as pd

import sceneaware_metrics as sam

from .inputs import desed, many_events
from .measuring import timed, within

GOAL = 2


def pile(events):
    """Every detection overlaps every reference, and half of them are of another class."""
    onset = np.arange(events, dtype=float)
    ref = pd.DataFrame({"onset": onset, "offset": onset + events, "label": "a"})
    return ref, ref.assign(onset=onset + 0.5, label=np.resize(["a", "b"], events))


def scored(ref, est, **options):
    result = sam.evaluate(ref, est, force=True, **options)
    assert result.micro["fp"] >= 0
    return result


def diagnosed(result):
    fresh = sam.Result(result.system, result.evaluation)
    return fresh.causes, fresh.confusions, fresh.boundaries, fresh.recall_by_length


def rows(folder):
    inputs = {
        "DESED": (*desed()[:2], None),
        "300,000 events": many_events(300_000, 30_000, 400),
        "a pile of 50,000 events": (*pile(50_000), None),
    }
    for name, (ref, est, incidence) in inputs.items():
        for criterion in "segment", "event", "intersection":
            scoring, result = timed(
                partial(scored, ref, est, incidence=incidence, criterion=criterion)
            )
            seconds, (causes, *_) = timed(partial(diagnosed, result))
            assert all(causes[count].sum() == result.micro[count] for count in ("fp", "fn"))
            work = f"All four tables of causes, {name}, {criterion}"
            yield within(work, seconds, "the scoring", scoring, GOAL)
