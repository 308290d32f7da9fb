"""A system, and the post-processing that turns its scores into detections."""

from __future__ import annotations

import json
import re
from collections.abc import Iterable, Mapping, Sequence
from copy import copy
from dataclasses import asdict, dataclass
from itertools import count
from typing import Any

import numpy as np
import pandas as pd

from ..atomic import write_text
from ..core.arrays import as_array
from ..core.boxes import Boxes, BoxFinder
from ..core.events import as_decimal
from ..core.names import expand_per_class
from ..core.scores import Scores, check_median_filter
from ..core.tracks import DEFAULT_THRESHOLD, ScoredOutput
from ..criteria.curves import ThresholdRule
from ..errors import InputError, SettingError, check_range, listed, option, quoted
from ..readers import (
    POSTPROCESS_VERSION,
    FilePath,
    Gate,
    PostprocessOrigin,
    TableLike,
    is_path,
    read_gate,
    read_postprocess,
)
from .options import OutputLike

Threshold = float | FilePath | Mapping[str, float]
MedianFilter = int | str | Sequence[int | str] | Mapping[str, int | str]
HOP_TOLERANCE = 0.01
_THRESHOLD_RULES = {"best": ThresholdRule("f_score"), "best-hm": ThresholdRule("hm")}


@dataclass(frozen=True)
class Postprocess:
    """What turns scores into detections. `sam.tune` finds it, and `postprocess=` applies it.

    Args:
        threshold: A number, or one per class. None leaves it to the rules.
        median_filter: An odd number of frames, or seconds such as "0.45s". One per class is a
            mapping, or a list in the order of the scores' classes.
        origin: How it was tuned, so that a later use under other conditions gives a notice.
        boxes: The `Boxes` of all classes, or of each. They are found after the median filter, and
            the threshold then applies to their confidences.
        by_preset: In place of all the others, a `Postprocess` for each preset, by its name.

    >>> scores = sam.Scores([[[0.4], [0.1], [0.4], [0.4]]], ["a.wav"], ["dog"], hop=1)
    >>> sam.Postprocess(threshold=0.3, median_filter=3).detections(scores)
      filename  onset  offset event_label
    0    a.wav    0.0     4.0         dog
    """

    threshold: float | Mapping[str, float] | None = None
    median_filter: MedianFilter | None = None
    origin: PostprocessOrigin | None = None
    boxes: Boxes | Mapping[str, Boxes] | None = None
    by_preset: Mapping[str | None, Postprocess] | None = None

    def __post_init__(self) -> None:
        given: Any = self.threshold
        if isinstance(given, Mapping | pd.Series):
            object.__setattr__(self, "threshold", read_postprocess(given)["threshold"])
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
        if self.median_filter is not None:
            object.__setattr__(self, "median_filter", _check_filters(self.median_filter))

    @staticmethod
    def load(path: FilePath) -> Postprocess:
        """Read a file of any release, or a table of classes and their thresholds."""
        fields = read_postprocess(path)
        if entries := fields.get("by_preset"):
            return Postprocess(by_preset={name: Postprocess(**entries[name]) for name in entries})
        return Postprocess(**fields)

    @staticmethod
    def from_options(
        postprocess: Postprocess | FilePath | None = None,
        threshold: Threshold | None = None,
        median_filter: MedianFilter | None = None,
    ) -> Postprocess:
        """Combine the three options. `threshold` and `median_filter` override `postprocess`."""
        given: Any = threshold
        overrides = Postprocess.load(given) if is_path(given) else Postprocess(given)
        if median_filter is not None:
            overrides = Postprocess(median_filter=median_filter).with_defaults(overrides)
        whole: Any = getattr(postprocess, "postprocess", postprocess)  # a `Tuning` holds one
        if is_path(whole):
            whole = Postprocess.load(whole)
        if not isinstance(whole, Postprocess | None):
            raise SettingError("postprocess must be a file, a Postprocess or the result of `tune`.")
        return overrides.with_defaults(whole) if whole else overrides

    def with_defaults(self, other: Postprocess) -> Postprocess:
        """Fill in the settings that this post-processing lacks from another.

        The median filter and the boxes are tuned together, so they are taken together.
        """
        if presets := self.by_preset or other.by_preset:
            entries = {
                name: self.for_preset(name).with_defaults(other.for_preset(name))
                for name in presets
            }
            return Postprocess(by_preset=entries)
        shaping = other if self.median_filter is None and self.boxes is None else self
        if self.threshold is None and shaping is other:
            return other
        uses_other = self.threshold is None or (
            shaping is other and (other.median_filter or other.boxes)
        )
        threshold, origin = self.threshold, other.origin if uses_other else None
        if threshold is None:
            threshold = other.threshold
        elif origin:  # The other's thresholds are replaced, so they switch off no class.
            origin = origin._replace(undetected=())
        return Postprocess(threshold, shaping.median_filter, self.origin or origin, shaping.boxes)

    def for_preset(self, name: str | None) -> Postprocess:
        """Return the entry for a preset, if there are several. Otherwise return this one."""
        if self.by_preset and name not in self.by_preset:
            raise SettingError(
                f"The post-processing has entries only for the presets {listed(self.by_preset)}. "
                "Use one of these presets, or tune for the one that you need by itself."
            )
        return self.by_preset[name] if self.by_preset else self

    @property
    def smooths(self) -> bool:
        """Whether it changes frame scores before the threshold, by a median filter or by boxes."""
        lengths: Any = self.median_filter or 1
        if isinstance(lengths, dict):
            lengths = tuple(lengths.values())
        return bool(self.boxes) or set(lengths if isinstance(lengths, tuple) else [lengths]) != {1}

    def expand_by_class(
        self, scores: Scores, classes: list[str], columns: Sequence[Sequence[int]]
    ) -> tuple[list[int], list[Boxes] | None]:
        """List each class's median filter in frames, and its boxes if there are any.

        `columns` has the columns of `scores` that belong to each class.
        """
        hop = self.origin and self.origin.hop
        if hop and abs(scores.hop - hop) > HOP_TOLERANCE * hop:
            raise InputError(
                f"The post-processing was tuned on frames of {hop:g} s, but {scores.source} has "
                f"frames of {scores.hop:g} s. Its filters count frames, so tune it on such scores."
            )

        def list_by_class(setting: Any, noun: str) -> list[Any]:
            if not isinstance(setting, Mapping):
                return [setting] * len(classes)
            is_scored = np.array([*map(bool, columns)])
            index = expand_per_class(dict(zip(setting, count())), classes, is_scored, noun)
            values = list(setting.values())
            return [values[i] for i in np.nan_to_num(index).astype(int)]

        given = self.median_filter or 1
        if isinstance(given, tuple):
            given = _name_filters(given, scores, classes, columns)
        filters = [
            count_filter_frames(float(length[:-1]), scores.hop)
            if isinstance(length, str)
            else length
            for length in list_by_class(given, "median filter")
        ]
        check_median_filter(max(filters, default=1))
        return filters, list_by_class(self.boxes, "setting of the boxes") if self.boxes else None

    def detections(self, scores: Scores) -> pd.DataFrame:
        """Apply the post-processing to frame scores, and return the detected events."""
        classes = scores.classes
        columns = [[column] for column in range(len(classes))]
        filters, boxes = self.for_preset(None).expand_by_class(scores, classes, columns)
        tracks = scores.tracks(median_filters=filters)
        output: ScoredOutput = BoxFinder(tracks).find(boxes) if boxes else tracks
        threshold = DEFAULT_THRESHOLD if self.threshold is None else self.threshold
        return scores.tabulate_detections(output, threshold)

    def save(self, path: FilePath) -> None:
        """Write the post-processing as a JSON file."""
        content = {"format_version": POSTPROCESS_VERSION, **self._to_dict()}
        write_text(path, json.dumps(content, indent=2, ensure_ascii=False, default=asdict) + "\n")

    def _to_dict(self) -> dict[str, Any]:
        if self.by_preset:
            return {"presets": {name: entry._to_dict() for name, entry in self.by_preset.items()}}
        return {
            **(self.origin._asdict() if self.origin else {}),
            "thresholds": self.threshold,
            "median_filters": self.median_filter,
            "boxes": self.boxes,
        }


def _name_filters(
    lengths: Sequence[int | str],
    scores: Scores,
    classes: list[str],
    columns: Sequence[Sequence[int]],
) -> dict[str, int | str]:
    """Turn a list of median filters, one for each column of the scores, into a mapping by class."""
    if len(lengths) != len(scores.classes):
        raise InputError(
            f"There are {len(lengths)} median filters for the {len(scores.classes)} classes of "
            f"{scores.source}. Give one for each, in this order: {listed(scores.classes)}."
        )
    pairs = {
        (name, lengths[i]) for name, indices in zip(classes, columns, strict=True) for i in indices
    }
    if len(dict(pairs)) < len(pairs):
        raise SettingError("Classes that the label map merges need the same median filter.")
    return dict(pairs)


def count_filter_frames(seconds: float, hop: float) -> int:
    """Return the odd number of frames that is nearest to a duration. A tie gives the larger."""
    frames = round(seconds / (hop or 1), 3)  # so that rounding errors do not decide a tie
    return 2 * int(frames / 2) + 1


def _check_filters(given: Any) -> Any:
    """Check the length of a median filter, or a mapping or a list of lengths."""
    if isinstance(given, Mapping | pd.Series):
        return {str(label): _check_filter(length) for label, length in given.items()}
    if isinstance(given, str):
        given = given.split(",") if "," in given else given
    if isinstance(given, Iterable) and not isinstance(given, str):
        return tuple(map(_check_filter, given))
    return _check_filter(given)


def _check_filter(length: Any) -> int | str:
    if isinstance(length, str) and (
        match := re.fullmatch(r"(\d{1,9})|\d{0,9}\.?\d+ ?s", length.strip())
    ):
        if not match[1]:
            return match[0]
        length = int(length)
    alternatives = ". The option also takes seconds, such as '0.45s', or one per class"
    check_median_filter({"length": length}, alternatives)  # wrapped, so that a mapping is refused
    return int(length)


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
        median_filter: An odd number of frames or seconds such as "0.45s", or one per class.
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
        median_filter: MedianFilter | None = None,
        postprocess: Postprocess | FilePath | None = None,
        gate: TableLike | None = None,
    ) -> None:
        if parse_threshold_rule(threshold):
            raise SettingError(
                "Selecting thresholds on the scored data is a rule for all systems. Give it as "
                f"{option('threshold', threshold)} beside them."
            )
        self.output = output
        self.postprocess = Postprocess.from_options(postprocess, threshold, median_filter)
        self.gate = None if gate is None else read_gate(gate)

    def with_defaults(self, postprocess: Postprocess | None, gate: Gate | None = None) -> System:
        """Return a copy that has these settings wherever the system has none of its own."""
        system = copy(self)
        system.postprocess = (
            self.postprocess.with_defaults(postprocess) if postprocess else self.postprocess
        )
        system.gate = self.gate or gate
        return system
