"""Matching the names of clips, classes and scenes across files."""

import re
from collections import defaultdict
from collections.abc import Container, Iterable, Mapping, Sequence
from functools import cached_property, lru_cache
from itertools import count, repeat
from unicodedata import normalize

import numpy as np

from ..errors import InputError, listed, option, quoted
from .arrays import Array

AUDIO_EXTENSIONS = frozenset(
    {".aac", ".aif", ".aiff", ".au", ".caf", ".flac", ".m4a", ".mp3", ".mp4", ".oga", ".ogg"}
    | {".opus", ".raw", ".sph", ".w4v", ".w64", ".wac", ".wav", ".wave", ".webm", ".wma", ".wv"}
)
_NEEDLESS_PARTS = re.compile(r"\./(?<![^/\0]\./)|/(?=/)")


def without_audio_extension(name: str) -> str:
    stem, dot, extension = name.rpartition(".")
    return stem if stem and dot + extension.lower() in AUDIO_EXTENSIONS else name


def as_text(name: str) -> str:
    """Escape the bytes of a file name that are not valid UTF-8, so that a table can hold it."""
    return name.encode(errors="backslashreplace").decode()


def is_audio(name: str) -> bool:
    return without_audio_extension(name) != name


def path_parts(name: str) -> tuple[str, ...]:
    """Split a clip's name into its folders and its file name without the audio extension."""
    parts = normalize("NFC", without_audio_extension(name)).replace("\\", "/").split("/")
    return tuple(part for part in parts if part not in ("", "."))


def check_distinct(clips: Sequence[str], source: str) -> None:
    """Refuse one clip under two spellings. `a.wav` and `a.flac` may be two clips."""
    text = "\0".join(clips)  # One string is faster to normalize than 100,000 names.
    plain = normalize("NFC", text).replace("\\", "/").replace("\ufeff", "")
    names = (_NEEDLESS_PARTS.sub("", plain) if "./" in plain or "//" in plain else plain).split(
        "\0"
    )
    known = set(names)
    if len(known) == len(clips) and known.isdisjoint([n.rpartition(".")[0] for n in names]):
        return
    first: dict[str, str] = {}
    for name, clip in sorted(zip(names, clips, strict=False)):
        if other := first.get(name) or first.get(without_audio_extension(name)):
            raise InputError(
                f"{source}: {listed([other, clip])} seem to be one clip. Spell its name one way."
            )
        first[name] = clip


def match_clips(names: Sequence[str], known: Sequence[str], source: str, target: str) -> Array:
    """Find each name among the `known` clips, and return its index or -1.

    Names match without their audio extensions, and one path may be the end of the other. `source`
    and `target` name the two tables in error messages.
    """
    exact = index_names(names, known)
    if exact.min(initial=0) >= 0:
        return exact

    found = exact.tolist()
    whole, endings = defaultdict(list), defaultdict(list)
    for index, parts in enumerate(map(path_parts, known)):
        whole[parts].append(index)
        for start in range(1, len(parts)):
            endings[parts[start:]].append(index)
    # A longer ending cannot match, and trying all endings would take quadratic time.
    deepest = max(map(len, whole), default=0)
    taken: dict[int, str] = {}
    for row, name in enumerate(names):
        if found[row] < 0:
            parts = path_parts(name)
            starts = range(max(1, len(parts) - deepest), len(parts))
            fits = whole.get(parts) or endings.get(parts, []) + [
                index for start in starts for index in whole.get(parts[start:], ())
            ]
            if len(fits) > 1:
                raise InputError(
                    f"{source}: the clip {quoted(name)} fits several clips of {target}: "
                    f"{listed([known[index] for index in fits])}. Write more of its path."
                )
            found[row] = fits[0] if fits else -1
        if found[row] >= 0 and (other := taken.setdefault(found[row], name)) != name:
            raise InputError(
                f"{source}: the clips {listed([other, name])} both match "
                f"{quoted(known[found[row]])} of {target}. Give each clip one name, with its path."
            )
    return np.array(found, np.int64)


@lru_cache(maxsize=2**14)
def normalize_name(name: str) -> str:
    """Remove differences in case, spacing, underscores and the encoding of accents."""
    return " ".join(normalize("NFKC", name).replace("_", " ").casefold().split())


def _keep_letters(name: str) -> str:
    """Keep only the letters and digits of a name."""
    return re.sub(r"[\W_]+", "", normalize_name(name))[:100]


def _list_typo_keys(letters: str) -> list[str]:
    """Return the letters, and each way to delete one. Names one typo apart share such a key.

    Digits are never deleted, because "class1" is not a misspelling of "class2".
    """
    places = [place for place, letter in enumerate(letters) if not letter.isdigit()]
    return [letters, *(letters[:place] + letters[place + 1 :] for place in places)]


def _replaces_letters(first: str, second: str) -> bool:
    return len(first) == len(second) and sorted(first) != sorted(second)


class Vocabulary:
    """Known labels or scenes, which match other names after `normalize_name`."""

    def __init__(self, names: Iterable[str]) -> None:
        self._spellings: dict[str, list[str]] = {}
        for name in dict.fromkeys(names):
            self._spellings.setdefault(normalize_name(name), []).append(name)

    def __bool__(self) -> bool:
        return bool(self._spellings)

    def find(self, name: str, source: str, apart: Container[str] = ()) -> str | None:
        """Return the known spelling of a name, or None. Two names in `apart` never match."""
        spellings = self._spellings.get(normalize_name(name), [])
        if name in spellings:
            return name
        if name in apart:
            spellings = [spelling for spelling in spellings if spelling not in apart]
        if len(spellings) > 1:
            raise InputError(
                f"{source}: {quoted(name)} could be any of {listed(sorted(spellings))}. "
                "Spell it exactly as one of them."
            )
        return spellings[0] if spellings else None

    def find_closest(self, name: str) -> str | None:
        """Return a known name that differs from this one only by punctuation or by one typo.

        A typo is one letter that is added, missing, replaced or moved.
        """
        letters = _keep_letters(name)
        for key in _list_typo_keys(letters):
            for known in self._by_typo_key.get(key, ()):
                other = _keep_letters(known)
                replacements = sum(map(str.__ne__, letters, other))
                if min(len(letters), len(other)) >= 3 and (
                    replacements <= 1 or not _replaces_letters(letters, other)
                ):
                    return known
        return None

    def find_misspelling(self, name: str) -> str | None:
        """Return the closest name, unless the two are likely to be different words.

        In a short word, replacing one letter usually gives another word, as in "cat" and "car".
        """
        known, letters = self.find_closest(name), _keep_letters(name)
        if known and len(letters) < 5 and _replaces_letters(letters, _keep_letters(known)):
            return None
        return known

    @cached_property
    def _by_typo_key(self) -> dict[str, list[str]]:
        names = defaultdict(list)
        for name, *_ in self._spellings.values():
            for key in _list_typo_keys(_keep_letters(name)):
                names[key].append(name)
        return names

    def hint(self, name: str) -> str:
        """Return a question to append to a notice if the name looks misspelt, or else ""."""
        close = self.find_misspelling(name)
        return f" Is {quoted(name)} meant to be {quoted(close)}?" if close else ""

    def suggestion(self, name: str) -> str:
        """Return a sentence for an error about an unknown name: a close name, or the known ones."""
        if close := self.find_closest(name):
            return f"Did you mean {quoted(close)}?"
        known = sorted(name for spellings in self._spellings.values() for name in spellings)
        return f"The known names are {listed(known)}."

    def notices(self, noun: str) -> list[str]:
        """Return a notice for each group of known names that differ only in case or spacing."""
        return [
            f"The {noun} {listed(sorted(spellings))} differ only in case or spacing and are kept "
            "apart. If they mean the same, spell them the same way."
            for _, spellings in sorted(self._spellings.items())
            if len(spellings) > 1
        ]


def expand_per_class(
    setting: float | Mapping[str, float], classes: list[str], needed: Array, noun: str
) -> Array:
    """Expand a setting into one value for each class.

    A class that a mapping lacks gets NaN, or is refused if `needed` marks it.
    """
    if not isinstance(setting, Mapping):
        return np.full(len(classes), setting)
    given = {str(name): value for name, value in setting.items()}
    known, apart = Vocabulary(given), set(classes)
    names = [known.find(name, f"the {noun}s", apart) for name in classes]
    values = np.array([np.nan if name is None else given[name] for name in names])
    if missing := [classes[index] for index in (np.isnan(values) & needed).nonzero()[0]]:
        raise InputError(
            f"There is no {noun} for {listed(missing)}. Give one for each class, or score only "
            f"the others with {option('classes')}."
        )
    return values


def index_names(names: Iterable[str | None], known: Sequence[str]) -> Array:
    """Return the index of each name in `known`, or -1."""
    index: dict[str | None, int] = dict(zip(known, count()))
    return np.fromiter(map(index.get, names, repeat(-1)), np.int64)
