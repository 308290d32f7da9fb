"""A system's predicted scenes as factors that suppress what those scenes rule out."""

from collections.abc import Callable
from functools import partial

import numpy as np

from ..core.arrays import Array
from ..core.names import Vocabulary, match_clips
from ..errors import InputError, SettingError, counted, listed, option, quoted
from ..readers import Gate
from .reference import Reference
from .scenes import known_scenes

Factors = Callable[[Array, Array | int], Array]
"""(clip, label): what each score is multiplied by."""


def factors_of(gate: Gate, reference: Reference, classes: list[str]) -> Factors:
    """A class's plausibility in a clip is its mean under the predicted scenes."""
    if (incidence := reference.incidence) is None:
        raise SettingError(
            f"A gate needs an incidence with its scenes. Give one with {option('incidence')}."
        )
    target = f"the incidence {quoted(incidence.name)}"
    scenes = known_scenes(gate.scenes, Vocabulary(incidence.scenes), gate.source, target)
    rows = match_clips(reference.clips, gate.clips, "the reference", gate.source)
    if missing := [reference.clips[clip] for clip in (rows < 0).nonzero()[0]]:
        raise InputError(
            f"{gate.source} has no scene for {counted(len(missing), 'clip')} of the reference: "
            f"{listed(missing)}. Predict one for every clip."
        )
    return partial(_mean, gate.probabilities[rows], incidence.plausibility(scenes, classes))


def _mean(probabilities: Array, plausibility: Array, clip: Array, label: Array | int) -> Array:
    mean = np.zeros(len(clip))
    for chance, row in zip(probabilities.T, plausibility, strict=True):
        mean += chance[clip] * row[label]
    return mean.round(12)  # so that probabilities that add up to 1 leave a score as it is
