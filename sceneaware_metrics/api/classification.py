"""Acoustic scene classification: one true and one predicted scene per clip."""

import numpy as np
import pandas as pd

from ..core.clips import Clips, check_scene_pattern
from ..core.hashes import digest
from ..core.measures import Sums, average, measure
from ..core.names import Vocabulary, index_names
from ..errors import InputError, SettingError, listed, warn_about
from ..readers import ReadOptions, TableLike, is_folder, read_clips, read_reference
from ..results import SceneResult
from ..version import VERSION

_COUNTS, _RATES = ("tp", "fp", "fn"), ("precision", "recall", "f_score")


def evaluate_scenes(
    ref: TableLike,
    est: TableLike,
    *,
    scene_pattern: str | None = None,
    unknown_clips: str = "error",
) -> SceneResult:
    """Score acoustic scene classification.

    Args:
        ref: A table of filename and scene_label, a mapping, or a folder of annotations.
        est: A table or mapping with the predicted scene of every clip.
        scene_pattern: A regular expression whose one group finds the true scene in a file name.
        unknown_clips: "ignore" leaves out predictions for clips that the reference lacks.

    Returns:
        The `SceneResult`.

    >>> sam.evaluate_scenes({"a": "home", "b": "park"}, {"a": "home", "b": "home"}).accuracy
    0.5
    """
    check_scene_pattern(scene_pattern)
    if unknown_clips not in ("error", "ignore"):
        raise SettingError("unknown_clips must be 'error' or 'ignore'.")
    if is_folder(ref):
        found = read_reference(ref, ReadOptions(), "the reference")
        reference = Clips(found.source, found.clips, found.scenes)
    else:
        reference = read_clips(ref, "the reference", scenes_only=scene_pattern is None)
    estimate = read_clips(est, "the estimate", scenes_only=True)
    if not reference.names:
        raise InputError(f"{reference.source} has no rows, so there is nothing to score.")
    true, notices = reference.list_scenes(pattern=scene_pattern), list[str]()
    predicted = _match_predictions(estimate, reference, unknown_clips, notices)

    known = Vocabulary(true)
    spelled = {scene: known.find(scene, estimate.source) for scene in sorted(set(predicted))}
    if unknown := [scene for scene, found in spelled.items() if found is None]:
        lacking = f"{estimate.source} predicts {listed(unknown)}, which the reference lacks"
        if len(unknown) == len(spelled):
            raise InputError(f"{lacking}. {known.suggestion(unknown[0])}")
        notices.append(f"{lacking}; those clips count as wrong.")
    predicted = [spelled[scene] or scene for scene in predicted]

    scenes = sorted({*true, *predicted})
    confusion = np.zeros((len(scenes), len(scenes)), np.int64)
    np.add.at(confusion, (index_names(true, scenes), index_names(predicted, scenes)), 1)
    tp = confusion.diagonal().astype(float)
    sums = Sums(tp, confusion.sum(0) - tp, tp * np.nan, confusion.sum(1) - tp)
    by_scene, micro = measure(sums), measure(Sums(*map(np.sum, sums[:4])))
    index = pd.Index(scenes, name="scene")
    columns = {n: by_scene[n].astype(int) for n in _COUNTS} | {n: by_scene[n] for n in _RATES}
    notices += known.notices("scenes")
    warn_about(notices)
    return SceneResult(
        estimate.source,
        f"scenes ref:{digest(sorted(zip(reference.names, true, strict=True)))} version:{VERSION}",
        float(tp.sum() / len(true)),
        {n: int(micro[n]) for n in _COUNTS} | {n: float(micro[n]) for n in _RATES},
        {name: float(value) for name, value in average(by_scene).items() if name in _RATES},
        pd.DataFrame(columns, index),
        pd.DataFrame(confusion, index, index.rename("predicted")),
        notices,
    )


def _match_predictions(
    estimate: Clips, reference: Clips, unknown_clips: str, notices: list[str]
) -> list[str]:
    """List the predicted scene of each clip of the reference."""
    reference = Clips("the reference", reference.names)
    rows = reference.match(estimate.names, estimate.source, unknown_clips, notices).tolist()
    predicted = dict(zip(rows, estimate.list_scenes(), strict=True))
    every = range(len(reference.names))
    reference.require([row in predicted for row in every], "scene", estimate.source)
    return [predicted[row] for row in every]
