"""Acoustic scene classification: one true and one predicted scene per clip."""

import numpy as np
import pandas as pd

from ..core.clips import NO_CLIPS, Clips
from ..core.hashes import digest
from ..core.measures import Sums, average, measure
from ..core.names import Vocabulary, index_names, match_clips
from ..errors import InputError, SettingError, counted, listed, option
from ..readers import Reading, TableLike, is_folder, read_clips, read_reference
from ..results import SceneResult
from ..scoring.scenes import check_pattern, required, scenes_of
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
    check_pattern(scene_pattern)
    if unknown_clips not in ("error", "ignore"):
        raise SettingError("unknown_clips must be 'error' or 'ignore'.")
    if is_folder(ref):
        found = read_reference(ref, Reading(), "the reference")
        reference = Clips.old(found.source, found.clips, list(found.scenes), None, None)
    else:
        reference = read_clips(ref, "the reference", scenes_only=scene_pattern is None)
    estimate = read_clips(est, "the estimate", scenes_only=True)
    if not reference.clips:
        raise InputError(f"{reference.source} has no rows, so there is nothing to score.")
    true = _scene_of(reference, scene_pattern)
    predicted, notices = _predictions(estimate, reference, unknown_clips)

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
    return SceneResult(
        estimate.source,
        f"scenes ref:{digest(sorted(zip(reference.clips, true, strict=True)))} version:{VERSION}",
        float(tp.sum() / len(true)),
        {n: int(micro[n]) for n in _COUNTS} | {n: float(micro[n]) for n in _RATES},
        {name: float(value) for name, value in average(by_scene).items() if name in _RATES},
        pd.DataFrame(columns, index),
        pd.DataFrame(confusion, index, index.rename("predicted")),
        notices + known.notices("scenes"),
    )


def _scene_of(table: Clips, pattern: str | None = None) -> list[str]:
    if not table.clips:
        return []
    return required(
        scenes_of(table.clips, table.scenes, NO_CLIPS, pattern, table.source), table.source
    )


def _predictions(
    estimate: Clips, reference: Clips, unknown_clips: str
) -> tuple[list[str], list[str]]:
    """The predicted scene of each reference clip, and any notices."""
    clips = match_clips(estimate.clips, reference.clips, estimate.source, "the reference").tolist()
    notices = []
    if unknown := [name for name, clip in zip(estimate.clips, clips, strict=True) if clip < 0]:
        lacking = f"{counted(len(unknown), 'clip')} that the reference lacks: {listed(unknown)}."
        if unknown_clips == "error":
            raise InputError(
                f"{estimate.source} has {lacking} Correct the names, or leave these out with "
                f"{option('unknown_clips', 'ignore')}."
            )
        notices.append(f"Left out: {lacking}")
    scene_of = dict(zip(clips, _scene_of(estimate), strict=True))
    if missing := [name for clip, name in enumerate(reference.clips) if clip not in scene_of]:
        raise InputError(
            f"{estimate.source} has no scene for {counted(len(missing), 'clip')} of the reference: "
            f"{listed(missing)}. Predict one for every clip."
        )
    return [scene_of[clip] for clip in range(len(reference.clips))], notices
