"""Leaderboards, intervals, the report and the accumulator."""

import sys

from sed_scores_eval import intersection_based

import sceneaware_metrics as sam

from .inputs import DESED, HOP, desed, score_tables, simulated_scores
from .measuring import SCORE_SED, alone, faster, in_turns, race, timed, watched
from .scores import PEER, PSDS1, peer_reference

SCRIPT = """
import sys, pandas, sed_eval
def by_clip(path):
    table = pandas.read_csv(path, sep="\\t")[["filename", "onset", "offset", "event_label"]]
    clips = {name: [] for name in table["filename"]}
    for event in table.dropna().to_dict("records"):
        clips[event["filename"]].append(event)
    return clips
ref = by_clip(sys.argv[1])
labels = sorted({event["event_label"] for events in ref.values() for event in events})
for est in map(by_clip, sys.argv[2:]):
    metrics = sed_eval.sound_event.EventBasedMetrics(labels, t_collar=0.2, percentage_of_length=0.2)
    for name, events in ref.items():
        metrics.evaluate(events, est.get(name, []))
    print(metrics.results()["class_wise_average"]["f_measure"])
"""


def rows(folder):
    systems, path = sorted((DESED / "operating_points").iterdir())[5:45], DESED / "validation.tsv"
    command = [*SCORE_SED, "--ref", path, "--preset", "dcase2018-task4", "--bootstrap", "1000"]
    command += [word for system in systems for word in ("--est", system)]
    (ours, _), (theirs, _) = in_turns(
        [command, [sys.executable, "-c", SCRIPT, path, *systems[18:21]]]
    )
    work = "40 systems, events, 1,000 resamples, whole command"
    yield faster(work, ours, "sed_eval, 3 systems, no intervals", theirs, 1)
    yield alone("The same with `--report`", *watched([*command, "--report", folder / "r.html"])[:2])

    ref, _, durations = desed()
    values, clips, classes = arrays = simulated_scores(ref)
    inputs = score_tables(*arrays), *peer_reference(ref, durations)
    yield race(
        "PSDS1, 1,000 resamples",
        lambda: sam.psds(ref, sam.Scores(*arrays, hop=HOP), clips=durations, bootstrap=1000),
        f"{PEER}, 20 resamples",
        lambda: intersection_based.bootstrapped_psds(*inputs, **PSDS1, n_folds=5, n_iterations=4),
        goal=1,
        tolerance=None,
    )

    def accumulate():
        accumulator = sam.Accumulator(preset=["psds1", "psds2"], clips=durations)
        for start, events in batches:
            rows = slice(start, start + 32)
            accumulator.update(events, sam.Scores(values[rows], clips[rows], classes, hop=HOP))
        return accumulator.compute_all()

    starts = range(0, len(clips), 32)
    batches = [(start, ref[ref["filename"].isin(clips[start : start + 32])]) for start in starts]
    yield alone("Accumulator: DESED in batches of 32, PSDS1 and PSDS2", timed(accumulate)[0])
