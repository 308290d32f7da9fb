"""Tuning on real scores: its values on held-out clips, and its time against sed_scores_eval."""

import numpy as np
import pandas as pd
from sed_scores_eval import intersection_based

import sceneaware_metrics as sam

from .inputs import SHARED, score_tables
from .measuring import timed, within
from .scores import PEER, PSDS1, peer_reference

PRESETS = ["psds1", "dcase2018-task4"]
# PSDS1 and macro F of the `sebbs` package by the authors of the boxes, tuned on the same halves.
PUBLISHED = {"desed_baseline": (0.3601, 0.4768), "crnn": (0.2299, 0.2784)}


def load_half(name, is_dev):
    """Return the reference and the scores of the development half or the test half."""
    stored = np.load(SHARED / "tuning" / f"{name}.npz")
    rows = stored["is_dev"] == is_dev
    clips, values = stored["clips"][rows], stored["values"][rows].astype(np.float32)
    ref = pd.concat(pd.read_csv(SHARED / file, sep="\t") for file in stored["reference"])
    scores = sam.Scores(values, clips, stored["classes"], hop=float(stored["hop"]))
    return ref[ref["filename"].isin(clips)], scores


def compare_on_held_out_clips(name):
    development, test = load_half(name, True), load_half(name, False)
    options = {"preset": PRESETS, "clips": 10}
    untuned = sam.evaluate_all(*test, **options)
    for method in ("median", "auto"):
        tuning = sam.tune(*development, method=method, **options)
        results = sam.evaluate_all(*test, postprocess=tuning, **options)
        for preset, published in zip(PRESETS, PUBLISHED[name], strict=True):
            tuned, value = tuning.by_preset[preset], results[preset].value
            remark = (
                f"untuned {untuned[preset].value:.4f}; on the tuning set {tuned.after:.4f}; "
                f"cross-validated {tuned.cross_validated:.4f}"
            )
            work, gain = f"{preset} on {name}, {method}", f"{100 * (value - published):+.2f} points"
            yield work, f"{value:.4f}", "sebbs", f"{published:.4f}", gain, remark


def rows(_folder):
    for name in PUBLISHED:
        yield from compare_on_held_out_clips(name)

    ref, scores = load_half("desed_baseline", True)
    merged = sam.evaluate(ref, ref, merge_gap=0).detections  # the other tool refuses overlaps
    tables = score_tables(np.array(scores.values), scores.clips, scores.classes)
    durations = pd.DataFrame({"filename": scores.clips, "duration": 10.0})
    truth, lengths = peer_reference(merged, durations)
    truth = {clip: truth.get(clip, []) for clip in lengths}
    theirs, _ = timed(lambda: intersection_based.psds(tables, truth, lengths, **PSDS1))
    ours, _ = timed(lambda: sam.tune(ref, scores, preset=PRESETS, clips=10), budget=4)
    yield within("Tuning PSDS1 and event F on 584 clips", ours, f"PSDS1 by {PEER}", theirs, 4)
