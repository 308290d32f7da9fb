"""A system: an output with its own post-processing."""

from __future__ import annotations

from collections.abc import Mapping
from copy import copy

from ..errors import SettingError, option
from ..readers import FilePath, Gate, OperatingPoints, ScoreFiles, TableLike, read_gate
from .keywords import EventsLike
from .postprocessing import Postprocess, Threshold, pick_of

Output = EventsLike | OperatingPoints | ScoreFiles


class System:
    """An output with settings of its own, which win over the keywords that hold for all systems.

    Systems with different post-processing rank together, as long as the rules are the same.

    Args:
        output: Events, scores or operating points, as `evaluate` takes them.
        threshold: A number, one per class, or a file.
        median_filter: An odd number of frames, or one per class.
        postprocess: Both of those from `tune`, or its file.
        gate: The system's predicted scenes, or their probabilities.

    >>> scores = sam.Scores([[[0.4], [0.2]]], ["a"], ["dog"], hop=1)
    >>> systems = {"usual": scores, "tuned": sam.System(scores, threshold=0.3)}
    >>> sam.compare([("a", 0, 1, "dog")], systems).ranking["system"].tolist()
    ['tuned', 'usual']
    """

    def __init__(
        self,
        output: Output,
        *,
        threshold: Threshold | None = None,
        median_filter: int | Mapping[str, int] | None = None,
        postprocess: Postprocess | FilePath | None = None,
        gate: TableLike | None = None,
    ) -> None:
        if pick_of(threshold):
            raise SettingError(
                "Picking thresholds on the scored set is a rule for all systems. Give it as "
                f"{option('threshold', threshold)} beside them."
            )
        self.output = output
        self.postprocess = Postprocess.of(postprocess, threshold, median_filter)
        self.gate = None if gate is None else read_gate(gate)

    @staticmethod
    def of(given: System | Output) -> System:
        return given if isinstance(given, System) else System(given)

    def over(self, postprocess: Postprocess | None, gate: Gate | None = None) -> System:
        """With these settings where it has none of its own."""
        system = copy(self)
        system.postprocess = self.postprocess.over(postprocess) if postprocess else self.postprocess
        system.gate = self.gate or gate
        return system
