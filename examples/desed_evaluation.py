"""The evaluation of a DESED-style recipe: event F, segment F, PSDS1 and PSDS2 from frame scores.

Run it as: python examples/desed_evaluation.py [GROUND_TRUTH DURATIONS SCORES_FOLDER]
"""

import sys
from pathlib import Path

import sceneaware_metrics as sam

HERE = Path(__file__).parent


def evaluate_recipe(scores, ground_truth, durations, threshold=0.5, median_filter=1):
    """`scores` maps clips to `onset offset class...` DataFrames, or is a `sam.Scores`.

    `ground_truth` and `durations` are paths, DataFrames or sed_scores_eval's dictionaries.
    """
    presets = [
        sam.Preset("event_f", sam.Event(collar=0.2, offset_ratio=0.2), "macro.f_score"),
        sam.Preset("segment_f", sam.Segment(1.0), "macro.f_score"),
        "psds1",
        "psds2",
    ]
    results = sam.evaluate_all(
        ground_truth,
        scores,
        clips=durations,
        preset=presets,
        threshold=threshold,
        median_filter=median_filter,
    )
    return {name: result.value for name, result in results.items()}


def main(ground_truth=HERE / "ref.csv", durations=HERE / "clips.csv", folder=HERE / "scores"):
    scores = dict(sam.read_scores(folder).tables())  # what a recipe holds after its test loop
    for name, value in evaluate_recipe(scores, ground_truth, durations).items():
        print(f"{name:10} {value:.4f}")


if __name__ == "__main__":
    main(*sys.argv[1:])
