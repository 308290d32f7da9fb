"""The settings of DCASE's challenges, as their organisers' code has them."""

from __future__ import annotations

from dataclasses import dataclass

from ..criteria import PSDS1, PSDS2, Clip, Criterion, Event, Overlap, Segment
from ..errors import SettingError, listed, quoted
from .postprocessing import Threshold


@dataclass(frozen=True)
class Preset:
    """A named way to score and rank. `PRESETS` has those of DCASE.

    Args:
        name: What results and rankings call it.
        criterion: How events match.
        rank_by: The value that ranks systems, such as "macro.f_score".
        threshold: As the keyword of `evaluate`, which overrides it.
        own_clips: Score each class on its own clips, and count every detection in those clips for
            it. Its clips are those with only its events, and silent clips that are named after it.
        shots: For few-shot tasks, how many events of each clip the systems were given. The
            reference is then a folder per subset, with the labels POS and UNK.
        left_out: Labels of the data set that the challenge does not score, unless `classes=` does.

    >>> mine = sam.Preset("mine", sam.Event(collar=0.5), "macro.f_score")
    >>> sam.evaluate([(0, 2, "dog")], [(0.4, 2, "dog")], preset=mine).value
    1.0
    """

    name: str | None
    criterion: Criterion
    rank_by: str | None = None
    threshold: Threshold | None = None
    own_clips: bool = False
    shots: int = 0
    left_out: tuple[str, ...] = ()


# MAESTRO Real has 17 classes. DCASE scores the other 11.
_UNSCORED_IN_MAESTRO = (
    "announcement",
    "cash register beeping",
    "coffee machine",
    "door opens/closes",
    "furniture dragging",
    "shopping cart",
)
PRESETS = {
    str(preset.name): preset
    for preset in (
        Preset("dcase2016-task3", Segment(1), "scene_macro.error_rate"),
        Preset("dcase2017-task2", Event(0.5, onset_only=True), "macro.error_rate", own_clips=True),
        Preset("dcase2017-task3", Segment(1), "micro.error_rate"),
        Preset("dcase2017-task4", Segment(1), "micro.error_rate"),
        Preset("dcase2017-task4a", Clip(), "micro.f_score"),
        Preset("dcase2018-task4", Event(0.2, 0.2), "macro.f_score"),
        Preset("dcase2019-task4", Event(0.2, 0.2), "macro.f_score"),
        Preset("dcase2020-task4", Event(0.2, 0.2), "macro.f_score"),
        Preset("psds1", PSDS1, "psds"),
        Preset("psds2", PSDS2, "psds"),
        Preset("dcase2023-task4b", Segment(1), "macro.f_score", threshold="best"),
        Preset("mpauc", Segment(1), "macro.partial_auroc"),
        Preset(
            "dcase2024-maestro",
            Segment(1, "mean"),
            "macro.partial_auroc",
            left_out=_UNSCORED_IN_MAESTRO,
        ),
        Preset("dcase2024-task5", Overlap(0.3), "scene_harmonic.f_score", shots=5),
    )
}


def get_preset(name: str | Preset) -> Preset:
    """Look up a preset by its name, in any letter case."""
    preset = name if isinstance(name, Preset) else PRESETS.get(str(name).lower())
    if preset is None:
        raise SettingError(f"There is no preset {quoted(name)}, only {listed(PRESETS, 20)}.")
    return preset
