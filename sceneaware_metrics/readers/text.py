"""Bytes to text, and text to JSON."""

import gzip
import json
import os
import re
import zlib
from pathlib import Path
from typing import Any

from ..errors import InputError, quoted

FilePath = str | os.PathLike[str]
MIB = 2**20
MAX_TEXT = 2048 * MIB
MAX_UNPACKED = 256 * MIB


def read_text(path: FilePath) -> str:
    packed = os.fspath(path).lower().endswith(".gz")
    limit = MAX_UNPACKED if packed else MAX_TEXT
    parts: list[str] = []
    try:
        with (gzip.open if packed else open)(path, "rt", encoding="utf-8-sig") as file:
            while len(parts) * MIB <= limit and (part := file.read(MIB)):
                if "\0" in part:
                    raise UnicodeError
                parts.append(part)
    except UnicodeError:
        raise InputError(
            f"{path} is not UTF-8 text. If it is a table, save it as 'CSV UTF-8'; audio, "
            "workbooks and archives cannot be read."
        ) from None
    except (OSError, EOFError, zlib.error) as error:
        reason = getattr(error, "strerror", None) or error
        raise InputError(f"{path} cannot be read: {reason}. Check the path and the file.") from None
    if len(parts) * MIB > limit:
        remedy = "Unpack it first." if packed else "Split it into a folder of smaller tables."
        raise InputError(f"{path} holds more than the limit of {limit // MIB} MiB. {remedy}")
    return "".join(parts)


def is_json(text: str) -> bool:
    return re.match(r"\s*(\{|\[\s*[\[{])", text[:1000]) is not None


def parse_json(text: str, source: object) -> dict[str, Any]:
    def without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
        content: dict[str, Any] = {}
        for key, value in pairs:
            if key in content:
                raise ValueError(f"the key {quoted(key)} appears twice")
            content[key] = value
        return content

    try:
        content = json.loads(text, object_pairs_hook=without_repeats)
    except RecursionError:
        raise InputError(f"{source} is JSON that is nested too deeply to be read.") from None
    except ValueError as error:
        raise InputError(f"{source} is not valid JSON: {error}. Correct it there.") from None
    if not isinstance(content, dict):
        raise InputError(f"{source} must hold a JSON object, in curly braces.")
    return content


def check_version(content: dict[str, Any], newest: int, source: object) -> None:
    version = content.get("format_version", newest)
    if str(version) not in map(str, range(1, newest + 1)):
        raise InputError(
            f"{source} has format_version {quoted(version)}, and this release reads up to "
            f"{newest}. Upgrade sceneaware-metrics."
        )


def is_path(source: object) -> bool:
    return isinstance(source, str | os.PathLike)


def is_folder(source: Any) -> bool:
    return is_path(source) and os.fspath(source) != "" and Path(source).is_dir()
