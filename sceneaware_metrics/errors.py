"""The errors and warnings that users see, and the phrases that their messages share."""

import re
import sys
import warnings
from collections.abc import Collection, Iterable
from contextvars import ContextVar
from itertools import islice
from typing import SupportsInt

EXAMPLES = 5
LONGEST_QUOTE = 120
_CONTROL = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")

in_command: ContextVar[bool] = ContextVar("in_command", default=False)
"""Whether a command is running, so that messages name flags instead of keywords."""


class InputError(ValueError):
    """The data cannot be scored. The message says what, where and what to do.

    >>> sam.evaluate([], [])
    Traceback (most recent call last):
    sceneaware_metrics.errors.InputError: the reference has no rows, so there is nothing to score.
    """


class SettingError(InputError):
    """A setting is out of range, contradicts another, or would have no effect.

    >>> sam.Event(collar=-1)
    Traceback (most recent call last):
    sceneaware_metrics.errors.SettingError: The collar must be between 0 and 1e+08, not -1.
    """


class InputWarning(UserWarning):
    """The data was scored, but something about it may not be what you intended.

    The same text is in the result's `notices`. Use Python's warning filters to silence these
    warnings, or to make them errors.

    >>> import warnings
    >>> with warnings.catch_warnings():
    ...     warnings.simplefilter("error", sam.InputWarning)
    ...     sam.evaluate([(0, 1, "dog")], [])
    Traceback (most recent call last):
    sceneaware_metrics.errors.InputWarning: The estimate has no detections.
    """


def warn_about(notices: Iterable[str]) -> None:
    """Raise each distinct notice as an `InputWarning`, at the line of the user's program.

    The commands print notices themselves, so nothing is raised while one is running.
    """
    for notice in () if in_command.get() else dict.fromkeys(notices):
        frame, level = sys._getframe(), 1
        while frame.f_back and frame.f_globals.get("__name__", "").startswith(f"{__package__}."):
            frame, level = frame.f_back, level + 1
        warnings.warn(notice, InputWarning, stacklevel=level)


def option(keyword: str, value: object = None) -> str:
    """Spell an option as this user writes it: `threshold=0.5`, or `--threshold 0.5`."""
    if not in_command.get():
        return f"{keyword}=" if value is None else f"{keyword}={value!r}"
    flag = "--" + keyword.replace("_", "-")
    return flag if value is None or value is True else f"{flag} {value}"


def choose_wording(library: str, command: str) -> str:
    """Choose between advice for users of the library and advice for users of a command."""
    return command if in_command.get() else library


def quoted(text: object) -> str:
    """Quote users' text for a message, with control characters escaped and a limited length."""
    text = str(text)
    return repr(text if len(text) <= LONGEST_QUOTE else f"{text[:40]}...{text[-70:]}")


def listed(names: Collection[object], most: int = EXAMPLES) -> str:
    """Quote the first few names for a message, and say how many more there are."""
    shown = ", ".join(map(quoted, islice(names, most)))
    return shown if len(names) <= most else f"{shown} and {len(names) - most:,} more"


def counted(number: SupportsInt, noun: str) -> str:
    """Write a number with its noun, as in "1 clip" or "2,000 clips"."""
    count = int(number)
    plural = "es" if noun.endswith("s") else "s"
    return f"{count:,} {noun}{'' if count == 1 else plural}"


def check_range(name: str, value: float, low: float, high: float) -> None:
    """Refuse a setting that is not a number from `low` to `high`."""
    if not hasattr(value, "__float__") or not low <= value <= high:  # NaN fails too
        raise SettingError(f"{name} must be between {low:g} and {high:g}, not {value}.")


def escape_controls(text: object) -> str:
    """Spell out control characters, so that users' text cannot steer a terminal or a page."""
    return _CONTROL.sub(lambda match: ascii(match[0])[1:-1], str(text))
