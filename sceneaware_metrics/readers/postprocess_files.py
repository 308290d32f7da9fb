"""Stored thresholds and median filters. Version 1 has only thresholds and a signature."""

import re
from collections.abc import Mapping
from typing import Any, NamedTuple

from ..errors import InputError
from .files import check_version, is_json, parse_json, read_text
from .folders import is_path
from .lookups import read_thresholds

FORMAT_VERSION = 2
_END_OF_CRITERION = re.compile(
    r" (preset|threshold|median_filter|classes|map_labels|unknown_clips|rank_by|extent|bootstrap"
    r"|jackknife|ref):.*"
)


class Origin(NamedTuple):
    """How stored post-processing was picked."""

    signature: str = ""
    criterion: str = ""
    picked_on: str = ""
    """The hash of the reference that it was picked on, if any."""
    hop: float | None = None
    smoothing: str = "1"
    """The median filter that the thresholds were picked with, as the signature shows it."""
    gated: bool = False


def read_postprocess(data: Any) -> tuple[Any, Any, Origin | None]:
    """The thresholds, the median filters and their origin, from a file or a mapping by class."""
    if not is_path(data):
        return read_thresholds(data, "the thresholds"), None, None
    if not is_json(text := read_text(data)):
        return read_thresholds(data, str(data), text), None, None
    content = parse_json(text, data)
    check_version(content, FORMAT_VERSION, data)
    thresholds = content.get("thresholds", {} if "median_filters" in content else content)
    if isinstance(thresholds, Mapping):
        thresholds = read_thresholds(thresholds, str(data)) or None
    elif not isinstance(thresholds, float | int | None):
        raise InputError(f"{data} must map each class to its threshold.")
    signature = str(content.get("signature", ""))
    if str(content.get("format_version", 1)) == "1":
        return thresholds, None, _of_version_1(signature) if signature else None
    if not isinstance(hop := content.get("hop"), float | int | None):
        raise InputError(f"{data}: the hop must be a number of seconds.")
    criterion, picked_on = (str(content.get(key, "")) for key in ("criterion", "picked_on"))
    smoothing, gated = str(content.get("smoothing", 1)), bool(content.get("gated"))
    origin = Origin(signature, criterion, picked_on, hop, smoothing, gated)
    return thresholds, content.get("median_filters"), origin if signature else None


def _of_version_1(signature: str) -> Origin:
    words = dict(word.partition(":")[::2] for word in signature.split())
    was_picked = words.get("threshold", "").startswith("best")
    return Origin(
        signature,
        _END_OF_CRITERION.sub("", signature),
        words.get("ref", "") if was_picked else "",
        smoothing=words.get("median_filter", "1"),
    )
