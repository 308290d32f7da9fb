"""A recipe's calls, on the drop-in replacements and on the originals."""

from importlib import import_module

import pandas as pd
from scipy.ndimage import median_filter

from sceneaware_metrics.integrations import sed_eval, sed_scores_eval

from .events import by_clip, clip_by_clip
from .inputs import DESED, desed, score_tables, simulated_scores
from .measuring import faster, race, timed
from .scores import PSDS1, PSDS2, peer_reference

HALF = {"dtc_threshold": 0.5, "gtc_threshold": 0.5}
COLLARS = {"onset_collar": 0.2, "offset_collar": 0.2, "offset_collar_rate": 0.2}


def calls(prefix, ref, durations, tables, points):
    """List each call by its name, on the packages whose names start with `prefix`."""
    scores_eval, psds_eval = (import_module(prefix + n) for n in ("sed_scores_eval", "psds_eval"))
    collar, segment = scores_eval.collar_based, scores_eval.segment_based
    intersection = scores_eval.intersection_based
    timed_inputs = tables, *peer_reference(ref, durations)
    inputs = timed_inputs[:2]

    def macro(call, *arguments, **settings):
        return lambda: call(*arguments, **settings)[0]["macro_average"]

    def operating_points():
        scorer = psds_eval.PSDSEval(0.7, 0.7, ground_truth=ref, metadata=durations)
        for table in points:
            scorer.add_operating_point(table)
        return scorer.psds(alpha_st=1, max_efpr=100).value

    return {
        "PSDS1": lambda: intersection.psds(*timed_inputs, **PSDS1)[0],
        "PSDS2": lambda: intersection.psds(*timed_inputs, **PSDS2)[0],
        "collar F": macro(collar.fscore, *inputs, 0.5, **COLLARS),
        "intersection F": macro(intersection.fscore, *inputs, 0.5, **HALF),
        "segment F": macro(segment.fscore, *timed_inputs, 0.5, segment_length=1.0),
        "best collar F": macro(collar.best_fscore, *inputs, **COLLARS),
        "best segment F": macro(segment.best_fscore, *timed_inputs),
        "AUROC": lambda: segment.auroc(*timed_inputs, segment_length=1.0)[0]["mean"],
        "ten operating points": operating_points,
    }


def reading_after_every_clip(package, pairs, labels):
    def score():
        metrics = package.sound_event.EventBasedMetrics(labels)
        values = [metrics.evaluate(*pair).results() for pair in pairs]
        return values[-1]["overall"]["f_measure"]["f_measure"]

    return score


def rows(folder):
    ref, est, durations = desed()
    paths = sorted((DESED / "operating_points").iterdir())[2::5]
    points = [pd.read_csv(path, sep="\t").drop(columns="index") for path in paths]
    frame_scores, *names = simulated_scores(ref)
    data = ref, durations, score_tables(frame_scores, *names), points
    ours, theirs = calls("sceneaware_metrics.integrations.", *data), calls("", *data)
    our_total = their_total = 0
    for name, call in ours.items():
        call()  # loads what is imported on first use
        (our_time, value), (their_time, expected) = timed(call, 0.5), timed(theirs[name], 0.5)
        assert abs(value - expected) <= 2e-3, (name, value, expected)  # see docs/differences.md
        our_total, their_total = our_total + our_time, their_total + their_time
        yield faster(f"Replacements, {name}", our_time, "the original", their_time)
    yield faster("Replacements, these calls in all", our_total, "the originals", their_total, 15)

    clips = by_clip(ref, est)[:1000], sorted(ref["event_label"].dropna().unique())
    original = import_module("sed_eval")
    ours, theirs = (reading_after_every_clip(package, *clips) for package in (sed_eval, original))
    yield race("Replacements, results after each of 1,000 clips", ours, "sed_eval", theirs)

    pair = next(pair for pair in clips[0] if min(map(len, pair)) >= 4)
    for kind in ("SegmentBasedMetrics", "EventBasedMetrics"):
        ours, theirs = (
            clip_by_clip(getattr(package.sound_event, kind), [pair])
            for package in (sed_eval, original)
        )
        yield race(f"Replacements, one small clip, {kind}", ours, "sed_eval", theirs, 1)

    # The recipe writes its scores after a median filter of 7 frames.
    filtered = score_tables(median_filter(frame_scores, (1, 7, 1)), *names)
    our_time, their_time = (
        timed(lambda io=package.io: io.write_sed_scores(filtered, folder / "scores"))[0]
        for package in (sed_scores_eval, import_module("sed_scores_eval"))
    )
    yield faster("Replacements, write_sed_scores", our_time, "the original", their_time, 4)
