"""Read stored post-processing.

Version 1 of the format has thresholds and a signature. Version 2 adds median filters and more about
their origin. Version 3 adds boxes, and may hold one such entry for each of several presets.
"""

import re
from collections.abc import Mapping
from operator import index
from typing import Any, NamedTuple

from ..core.boxes import Boxes
from ..core.tracks import DEFAULT_THRESHOLD
from ..errors import InputError
from .files import check_version, is_json, parse_json, read_text
from .folders import is_path
from .lookups import read_thresholds

POSTPROCESS_VERSION = 3
_END_OF_CRITERION = re.compile(
    r" (preset|threshold|median_filter|classes|map_labels|unknown_clips|rank_by|extent|bootstrap"
    r"|jackknife|ref):.*"
)


class PostprocessOrigin(NamedTuple):
    """The conditions under which stored post-processing was tuned."""

    signature: str = ""
    criterion: str = ""
    picked_on: str = ""
    """The hash of the reference that it was tuned on, if any."""
    hop: float | None = None
    smoothing: str = "1"
    """The median filter that the thresholds were tuned with, as the signature shows it."""
    gated: bool = False
    fallback: float | None = None
    """If the thresholds were tuned: the threshold of a class that did not occur."""
    boxed: bool = False
    undetected: tuple[str, ...] = ()
    """The classes for which the selected thresholds detected nothing."""
    tuned_for: str = ""
    """The ranking value that `tune` was given."""
    event_sample: tuple[int, ...] = ()
    """The hashes of a few of the reference events that `tune` was given."""


def read_postprocess(data: Any) -> dict[str, Any]:
    """Read the fields of a `Postprocess` from a file, or its thresholds from a mapping by class."""
    if not is_path(data):
        return {"threshold": read_thresholds(data, "the thresholds")}
    if not is_json(text := read_text(data)):
        return {"threshold": read_thresholds(data, str(data), text)}
    content = parse_json(text, data)
    check_version(content, POSTPROCESS_VERSION, data)
    version = str(content.get("format_version", 1))
    try:
        if version != "1" and content.get("presets"):
            entries = content["presets"].items()
            return {"by_preset": {name: _read_entry(entry, data) for name, entry in entries}}
        return _read_entry(content, data, version == "1")
    except (AttributeError, TypeError):
        raise InputError(f"{data} does not have the form that `tune` writes.") from None


def _read_entry(
    content: Mapping[str, Any], path: Any, is_version_1: bool = False
) -> dict[str, Any]:
    thresholds = content.get("thresholds", {} if "median_filters" in content else content)
    if isinstance(thresholds, Mapping):
        thresholds = read_thresholds(thresholds, str(path)) or None
    elif not isinstance(thresholds, float | int | None):
        raise InputError(f"{path} must map each class to its threshold.")
    signature = str(content.get("signature", ""))
    if is_version_1:
        origin = _parse_version_1_signature(signature) if signature else None
        return {"threshold": thresholds, "origin": origin}

    criterion, picked_on = (str(content.get(key, "")) for key in ("criterion", "picked_on"))
    # Version 2 has no fallback, but its signature may name the rule.
    usual = 1.0 if "threshold:precision" in signature else DEFAULT_THRESHOLD
    hop, fallback = content.get("hop"), content.get("fallback", usual if picked_on else None)
    if not all(isinstance(number, float | int | None) for number in (hop, fallback)):
        raise InputError(f"{path}: the hop and the fallback must be numbers.")
    smoothing, gated = str(content.get("smoothing", 1)), bool(content.get("gated"))
    origin = PostprocessOrigin(
        signature,
        criterion,
        picked_on,
        hop,
        smoothing,
        gated,
        fallback,
        boxed=bool(content.get("boxed")),
        undetected=tuple(map(str, content.get("undetected", ()))),
        tuned_for=str(content.get("tuned_for", "")),
        event_sample=tuple(map(index, content.get("event_sample", ()))),
    )
    return {
        "threshold": thresholds,
        "median_filter": content.get("median_filters"),
        "origin": origin if signature else None,
        "boxes": _read_boxes(content["boxes"]) if content.get("boxes") else None,
    }


def _read_boxes(given: Mapping[str, Any]) -> Boxes | dict[str, Boxes]:
    """Read one set of parameters for all classes, or one for each."""
    if isinstance(given.get("window"), float | int):
        return Boxes(**given)
    return {label: Boxes(**parameters) for label, parameters in given.items()}


def _parse_version_1_signature(signature: str) -> PostprocessOrigin:
    words = dict(word.partition(":")[::2] for word in signature.split())
    was_tuned = words.get("threshold", "").startswith("best")
    return PostprocessOrigin(
        signature,
        _END_OF_CRITERION.sub("", signature),
        words.get("ref", "") if was_tuned else "",
        smoothing=words.get("median_filter", "1"),
        fallback=DEFAULT_THRESHOLD if was_tuned else None,
    )
