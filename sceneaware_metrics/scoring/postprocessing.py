"""A system's own thresholds and median filters, and the file that stores them."""

from __future__ import annotations

import json
from collections.abc import Mapping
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
from ..errors import InputError, SettingError, check_range, quoted
from ..readers import FORMAT_VERSION, FilePath, Origin, is_path, read_postprocess

Threshold = float | FilePath | Mapping[str, float]
HOP_TOLERANCE = 0.01
_PICKS = {"best": ThresholdRule("f_score"), "best-hm": ThresholdRule("hm")}


@dataclass(frozen=True)
class Postprocess:
    """What turns scores into detections. `sam.tune` finds it, and `postprocess=` applies it.

    Args:
        threshold: A number, or one per class. None leaves it to the rules.
        median_filter: An odd number of frames, or one per class.
        origin: How it was picked, so that a use that does not fit is noticed.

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
        """From a file of any release, or from a table of each class and its threshold."""
        return Postprocess(*read_postprocess(path))

    @staticmethod
    def of(
        postprocess: Postprocess | FilePath | None = None,
        threshold: Threshold | None = None,
        median_filter: int | Mapping[str, int] | None = None,
    ) -> Postprocess:
        """From the three keywords. The last two override the first."""
        given: Any = threshold
        own = Postprocess.load(given) if is_path(given) else Postprocess(given)
        if median_filter is not None:
            own = replace(own, median_filter=median_filter)
        whole: Any = getattr(postprocess, "postprocess", postprocess)  # a tuning stands for its own
        if is_path(whole):
            whole = Postprocess.load(whole)
        if not isinstance(whole, Postprocess | None):
            raise SettingError("postprocess must be a file, a Postprocess or the result of `tune`.")
        return own.over(whole) if whole else own

    def over(self, other: Postprocess) -> Postprocess:
        """With the other's settings where this has none."""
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
        lengths = self.median_filter
        return (
            max(lengths.values(), default=1) > 1
            if isinstance(lengths, Mapping)
            else ((lengths or 1) > 1)
        )

    def check_hop(self, scores: Scores) -> None:
        hop = self.origin and self.origin.hop
        if hop and abs(scores.hop - hop) > HOP_TOLERANCE * hop:
            raise InputError(
                f"The post-processing was tuned on frames of {hop:g} s, but {scores.source} has "
                f"frames of {scores.hop:g} s. Its filters count frames, so tune it on such scores."
            )

    def detections(self, scores: Scores) -> pd.DataFrame:
        """The events that it finds in these scores."""
        self.check_hop(scores)
        threshold = DEFAULT_THRESHOLD if self.threshold is None else self.threshold
        return scores.detections(threshold, self.median_filter or 1)

    def save(self, path: FilePath) -> None:
        """Write it as JSON."""
        content = {
            "format_version": FORMAT_VERSION,
            **(self.origin._asdict() if self.origin else {}),
            "thresholds": self.threshold,
            "median_filters": self.median_filter,
        }
        write_text(path, json.dumps(content, indent=2, ensure_ascii=False, default=int) + "\n")


def pick_of(threshold: object) -> ThresholdRule | None:
    """The rule, if this threshold is one that picks on the scored set."""
    if isinstance(threshold, ThresholdRule) or not isinstance(threshold, str):
        return threshold if isinstance(threshold, ThresholdRule) else None
    if not threshold.startswith("precision:"):
        return _PICKS.get(threshold)
    try:
        precision = float(threshold.removeprefix("precision:"))
    except ValueError:
        raise SettingError(f"Write {quoted(threshold)} with a number: precision:0.9.") from None
    check_range("The precision", precision, 0, 1)
    return ThresholdRule("precision", precision)
