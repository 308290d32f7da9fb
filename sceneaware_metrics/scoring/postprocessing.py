"""A system, and the post-processing that turns its scores into detections."""

from __future__ import annotations

import json
from collections.abc import Mapping
from copy import copy
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from ..atomic import write_text
from ..core.arrays import as_array
from ..core.scores import Scores, check_median_filter
from ..core.timebase import as_decimal
from ..core.tracks import DEFAULT_THRESHOLD
from ..criteria.curves import ThresholdRule
from ..errors import InputError, SettingError, check_range, option, quoted
from ..readers import (
    FORMAT_VERSION,
    FilePath,
    Gate,
    Origin,
    TableLike,
    is_path,
    read_gate,
    read_postprocess,
)
from .options import OutputLike

Threshold = float | FilePath | Mapping[str, float]
HOP_TOLERANCE = 0.01
_THRESHOLD_RULES = {"best": ThresholdRule("f_score"), "best-hm": ThresholdRule("hm")}


@dataclass(frozen=True)
class Postprocess:
    """What turns scores into detections. `sam.tune` finds it, and `postprocess=` applies it.

    Args:
        threshold: A number, or one per class. None leaves it to the rules.
        median_filter: An odd number of frames, or one per class.
        origin: How it was tuned, so that a later use under other conditions gives a notice.

    >>> scores = sam.Scores([[[0.4], [0.1], [0.4], [0.4]]], ["a.wav"], ["dog"], hop=1)
    >>> sam.Postprocess(threshold=0.3, median_filter=3).detections(scores)
      filename  onset  offset event_label
    0    a.wav    0.0     4.0         dog
    """

    threshold: float | Mapping[str, float] | None = None
    median_filter: int | Mapping[str, int] | None = None
    origin: Origin | None = None

    def __post_init__(self) -> None:
        given: Any = self.threshold
        if isinstance(given, Mapping | pd.Series):
            object.__setattr__(self, "threshold", read_postprocess(given)[0])
        elif given is not None:
            if (
                as_array(given).dtype.kind not in "iuf"
                or np.ndim(given)
                or not np.isfinite(float(given))
            ):
                raise SettingError(
                    f"The threshold {quoted(given)} is not a finite number, best, best-hm, "
                    "precision:P, a file, or a mapping such as dict(zip(classes, thresholds))."
                )
            object.__setattr__(self, "threshold", float(as_decimal(given)))
        if (lengths := self.median_filter) is not None:
            check_median_filter(lengths)
            if isinstance(lengths, Mapping):
                lengths = {str(label): int(length) for label, length in lengths.items()}
            object.__setattr__(self, "median_filter", lengths)

    @staticmethod
    def load(path: FilePath) -> Postprocess:
        """Read a file of any release, or a table of classes and their thresholds."""
        return Postprocess(*read_postprocess(path))

    @staticmethod
    def of(
        postprocess: Postprocess | FilePath | None = None,
        threshold: Threshold | None = None,
        median_filter: int | Mapping[str, int] | None = None,
    ) -> Postprocess:
        """Combine the three options. `threshold` and `median_filter` override `postprocess`."""
        given: Any = threshold
        overrides = Postprocess.load(given) if is_path(given) else Postprocess(given)
        if median_filter is not None:
            overrides = replace(overrides, median_filter=median_filter)
        whole: Any = getattr(postprocess, "postprocess", postprocess)  # a `Tuning` holds one
        if is_path(whole):
            whole = Postprocess.load(whole)
        if not isinstance(whole, Postprocess | None):
            raise SettingError("postprocess must be a file, a Postprocess or the result of `tune`.")
        return overrides.over(whole) if whole else overrides

    def over(self, other: Postprocess) -> Postprocess:
        """Fill in the settings that this post-processing lacks from another."""
        if self.threshold is None and self.median_filter is None:
            return other
        uses_other = self.threshold is None or (
            self.median_filter is None and other.median_filter is not None
        )
        return Postprocess(
            other.threshold if self.threshold is None else self.threshold,
            other.median_filter if self.median_filter is None else self.median_filter,
            self.origin or (other.origin if uses_other else None),
        )

    @property
    def smooths(self) -> bool:
        """Whether any median filter is longer than one frame."""
        lengths = self.median_filter
        if isinstance(lengths, Mapping):
            return max(lengths.values(), default=1) > 1
        return (lengths or 1) > 1

    def check_hop(self, scores: Scores) -> None:
        """Refuse scores whose frame rate differs from the one that the filters were tuned on."""
        hop = self.origin and self.origin.hop
        if hop and abs(scores.hop - hop) > HOP_TOLERANCE * hop:
            raise InputError(
                f"The post-processing was tuned on frames of {hop:g} s, but {scores.source} has "
                f"frames of {scores.hop:g} s. Its filters count frames, so tune it on such scores."
            )

    def detections(self, scores: Scores) -> pd.DataFrame:
        """Apply the post-processing to frame scores, and return the detected events."""
        self.check_hop(scores)
        threshold = DEFAULT_THRESHOLD if self.threshold is None else self.threshold
        return scores.detections(threshold, self.median_filter or 1)

    def save(self, path: FilePath) -> None:
        """Write the post-processing as a JSON file."""
        content = {
            "format_version": FORMAT_VERSION,
            **(self.origin._asdict() if self.origin else {}),
            "thresholds": self.threshold,
            "median_filters": self.median_filter,
        }
        write_text(path, json.dumps(content, indent=2, ensure_ascii=False, default=int) + "\n")


def parse_threshold_rule(threshold: object) -> ThresholdRule | None:
    """Parse "best", "best-hm" or "precision:P". Return None for any other threshold."""
    if isinstance(threshold, ThresholdRule) or not isinstance(threshold, str):
        return threshold if isinstance(threshold, ThresholdRule) else None
    if not threshold.startswith("precision:"):
        return _THRESHOLD_RULES.get(threshold)
    try:
        precision = float(threshold.removeprefix("precision:"))
    except ValueError:
        raise SettingError(f"Write {quoted(threshold)} with a number: precision:0.9.") from None
    check_range("The precision", precision, 0, 1)
    return ThresholdRule("precision", precision)


class System:
    """A system's output with its own post-processing, which overrides the options for all systems.

    Systems with different post-processing rank together, as long as the rules are the same.

    Args:
        output: Events, scores or operating points, as `evaluate` takes them.
        threshold: A number, one per class, or a file.
        median_filter: An odd number of frames, or one per class.
        postprocess: The post-processing that `tune` found, or its file.
        gate: The system's predicted scenes, or their probabilities.

    >>> scores = sam.Scores([[[0.4], [0.2]]], ["a"], ["dog"], hop=1)
    >>> systems = {"usual": scores, "tuned": sam.System(scores, threshold=0.3)}
    >>> sam.compare([("a", 0, 1, "dog")], systems).ranking["system"].tolist()
    ['tuned', 'usual']
    """

    def __init__(
        self,
        output: OutputLike,
        *,
        threshold: Threshold | None = None,
        median_filter: int | Mapping[str, int] | None = None,
        postprocess: Postprocess | FilePath | None = None,
        gate: TableLike | None = None,
    ) -> None:
        if parse_threshold_rule(threshold):
            raise SettingError(
                "Selecting thresholds on the scored data is a rule for all systems. Give it as "
                f"{option('threshold', threshold)} beside them."
            )
        self.output = output
        self.postprocess = Postprocess.of(postprocess, threshold, median_filter)
        self.gate = None if gate is None else read_gate(gate)

    def with_defaults(self, postprocess: Postprocess | None, gate: Gate | None = None) -> System:
        """Return a copy that has these settings wherever the system has none of its own."""
        system = copy(self)
        system.postprocess = self.postprocess.over(postprocess) if postprocess else self.postprocess
        system.gate = self.gate or gate
        return system
