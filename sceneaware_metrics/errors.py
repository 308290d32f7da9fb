"""The errors that users see, and the phrases that their messages share."""

import re
from collections.abc import Collection
from contextvars import ContextVar
from itertools import islice
from typing import SupportsInt

EXAMPLES = 5
LONGEST_QUOTE = 120
_CONTROL = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")

in_command: ContextVar[bool] = ContextVar("in_command", default=False)
"""Whether messages are for a user of a command, who knows flags, not keywords."""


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


def option(keyword: str, value: object = None) -> str:
    """A setting as the user writes it: `unknown_clips='ignore'`, or `--unknown-clips ignore`."""
    if not in_command.get():
        return f"{keyword}=" if value is None else f"{keyword}={value!r}"
    flag = "--" + keyword.replace("_", "-")
    return flag if value is None or value is True else f"{flag} {value}"


def choose_wording(library: str, command: str) -> str:
    """For advice that differs between the library and the command by more than an option."""
    return command if in_command.get() else library


def quoted(text: object) -> str:
    """Users' text for a message: quoted, with control characters escaped, and not endless."""
    text = str(text)
    return repr(text if len(text) <= LONGEST_QUOTE else f"{text[:40]}...{text[-70:]}")


def listed(names: Collection[object], most: int = EXAMPLES) -> str:
    shown = ", ".join(map(quoted, islice(names, most)))
    return shown if len(names) <= most else f"{shown} and {len(names) - most:,} more"


def counted(number: SupportsInt, noun: str) -> str:
    count = int(number)
    plural = "es" if noun.endswith("s") else "s"
    return f"{count:,} {noun}{'' if count == 1 else plural}"


def check_range(name: str, value: float, low: float, high: float) -> None:
    if not hasattr(value, "__float__") or not low <= value <= high:  # NaN fails too
        raise SettingError(f"{name} must be between {low:g} and {high:g}, not {value}.")


def escape_controls(text: object) -> str:
    """Spell out control characters, so that users' text cannot steer a terminal or a page."""
    return _CONTROL.sub(lambda match: ascii(match[0])[1:-1], str(text))
