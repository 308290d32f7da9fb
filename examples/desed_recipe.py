"""The scoring calls of a DCASE 2024 task 4 recipe, written for the three established scorers.

Only the two lines about `integrations` are new. Without them, it runs on the originals.

Run it as: python examples/desed_recipe.py [GROUND_TRUTH DURATIONS SCORES_FOLDER]
"""

from sceneaware_metrics import integrations

integrations.install()

# ruff: noqa: E402
import sys
import tempfile
from pathlib import Path

import pandas as pd
import psds_eval
import sed_eval
import sed_scores_eval
from sed_scores_eval.base_modules.scores import create_score_dataframe, validate_score_dataframe

HERE = Path(__file__).parent
COLUMNS = ["filename", "onset", "offset", "event_label"]
HALF = {"dtc_threshold": 0.5, "gtc_threshold": 0.5}
COLLARS = {"onset_collar": 0.2, "offset_collar": 0.2, "offset_collar_rate": 0.2}
SCENARIOS = {
    "psds1": ({"dtc_threshold": 0.7, "gtc_threshold": 0.7}, {"alpha_ct": 0, "alpha_st": 1}),
    "psds2": (
        {"dtc_threshold": 0.1, "gtc_threshold": 0.1, "cttc_threshold": 0.3},
        {"alpha_ct": 0.5, "alpha_st": 1},
    ),
}


def read_table(path):
    return pd.read_csv(path, sep="," if Path(path).suffix == ".csv" else "\t")


def select_clips_with_events(scores, ground_truth, durations):
    """Keep only the clips that have events, as the recipe does."""
    events = sed_scores_eval.io.read_ground_truth_events(ground_truth)
    seconds = sed_scores_eval.io.read_audio_durations(durations)
    clips = [clip for clip in events if events[clip]]
    return [{clip: source[clip] for clip in clips} for source in (scores, events, seconds)]


def from_scores(scores, events, seconds, folder=None):
    """Validation and test on DESED. A test also saves the scores and the curves."""
    intersection = sed_scores_eval.intersection_based.fscore(scores, events, threshold=0.5, **HALF)
    collar = sed_scores_eval.collar_based.fscore(scores, events, threshold=0.5, **COLLARS)
    values = {
        "intersection_f": intersection[0]["macro_average"],
        "collar_f": collar[0]["macro_average"],
    }
    for name, (ratios, weights) in SCENARIOS.items():
        settings = {"cttc_threshold": None, "max_efpr": 100} | ratios | weights
        values[name], _, curve, *_ = sed_scores_eval.intersection_based.psds(
            scores=scores, ground_truth=events, audio_durations=seconds, num_jobs=1, **settings
        )
        if folder:
            sed_scores_eval.utils.visualization.plot_psd_roc(
                curve,
                filename=folder / f"{name}_scores.png",
                unit_of_time="hour",
                psds=values[name],
                **settings,
            )
    if folder:
        sed_scores_eval.io.write_sed_scores(scores, folder / "scores")
    return values


def from_segments(scores, events, seconds):
    """Validation and test on MAESTRO."""
    segments, inputs = sed_scores_eval.segment_based, (scores, events, seconds)
    return {
        "segment_best_f": segments.best_fscore(*inputs, segment_length=1.0)[0]["macro_average"],
        "mauc": segments.auroc(*inputs, segment_length=1.0)[0]["mean"],
        "mpauc": segments.auroc(*inputs, segment_length=1.0, max_fpr=0.1)[0]["mean"],
    }


def detections(scores, threshold):
    found = sed_scores_eval.io.scores_to_event_list(scores, threshold)
    rows = [(f"{clip}.wav", *event) for clip, events in found.items() for event in events]
    return pd.DataFrame(rows, columns=COLUMNS)


def from_operating_points(points, ground_truth, durations, folder=None):
    """The test on DESED again, from the detections at each of some thresholds."""
    values = {}
    for name, (ratios, weights) in SCENARIOS.items():
        scorer = psds_eval.PSDSEval(ground_truth=ground_truth, metadata=durations, **ratios)
        for threshold, table in points.items():
            scorer.add_operating_point(table, info={"threshold": threshold})
        score = scorer.psds(max_efpr=100, **weights)
        values[f"{name}_points"] = score.value
        if folder:
            psds_eval.plot_psd_roc(score, filename=folder / f"{name}_points.png")
    return values


def from_detections(estimate, ground_truth, durations, folder=None):
    """The test on DESED at one threshold. It saves sed_eval's reports."""
    scorer = psds_eval.PSDSEval(ground_truth=ground_truth, metadata=durations, **HALF)
    values = {"intersection_f_points": scorer.compute_macro_f_score(estimate)[0]}
    labels = sorted(ground_truth["event_label"].dropna().unique())
    both = {
        "event": sed_eval.sound_event.EventBasedMetrics(
            labels, percentage_of_length=0.2, empty_system_output_handling="zero_score"
        ),
        "segment": sed_eval.sound_event.SegmentBasedMetrics(labels, time_resolution=1.0),
    }
    lists = {clip: ([], []) for clip in ground_truth["filename"]}
    for side, table in enumerate([ground_truth, estimate]):
        for event in table[COLUMNS].dropna().to_dict("records"):
            lists[event["filename"]][side].append(event)
    for name, metrics in both.items():
        for true, found in lists.values():
            metrics.evaluate(reference_event_list=true, estimated_event_list=found)
        results = metrics.results()
        values[f"{name}_macro_f"] = results["class_wise_average"]["f_measure"]["f_measure"]
        values[f"{name}_micro_f"] = results["overall"]["f_measure"]["f_measure"]
        if folder:
            (folder / f"{name}_f.txt").write_text(str(metrics), encoding="utf-8")
    return values


def evaluate(ground_truth, durations, scores_folder, folder=None):
    """Compute every value that the recipe logs, by name."""
    scores = {}
    for clip, table in sed_scores_eval.io.read_sed_scores(scores_folder).items():
        timestamps, classes = validate_score_dataframe(table)
        output = table[classes].to_numpy()  # frames x classes, as a model gives it
        scores[clip] = create_score_dataframe(output, timestamps, classes)
    inputs = select_clips_with_events(scores, ground_truth, durations)
    tables = read_table(ground_truth), read_table(durations)
    points = {step / 20: detections(scores, step / 20) for step in range(1, 20, 2)}
    return (
        from_scores(*inputs, folder)
        | from_segments(*inputs)
        | from_operating_points(points, *tables, folder)
        | from_detections(detections(scores, 0.5), *tables, folder)
    )


if __name__ == "__main__":
    files = sys.argv[1:] or [HERE / "ref.csv", HERE / "clips.csv", HERE / "scores"]
    with tempfile.TemporaryDirectory() as saved:
        for name, value in evaluate(*files, Path(saved)).items():
            print(f"{name:22} {value:.4f}")
