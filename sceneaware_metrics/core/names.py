"""How the names of clips, classes and scenes match across files."""

import difflib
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
    """With the bytes of a file name that are not UTF-8 spelled out, so that tables can hold it."""
    return name.encode(errors="backslashreplace").decode()


def is_audio(name: str) -> bool:
    return without_audio_extension(name) != name


def path_parts(name: str) -> tuple[str, ...]:
    parts = normalize("NFC", without_audio_extension(name)).replace("\\", "/").split("/")
    return tuple(part for part in parts if part not in ("", "."))


def check_distinct(clips: Sequence[str], source: str) -> None:
    """Refuse one clip under two spellings. `a.wav` and `a.flac` may be two clips."""
    text = "\0".join(clips)  # all at once, because there may be 100,000
    plain = normalize("NFC", text).replace("\\", "/").replace("\ufeff", "")
    names = (_NEEDLESS_PARTS.sub("", plain) if "./" in plain or "//" in plain else plain).split(
        "\0"
    )
    known = set(names)
    if len(known) == len(clips) and known.isdisjoint([n.rpartition(".")[0] for n in names]):
        return
    first: dict[str, str] = {}
    for name, clip in sorted(zip(names, clips, strict=False)):
        if twin := first.get(name) or first.get(without_audio_extension(name)):
            raise InputError(
                f"{source}: {listed([twin, clip])} seem to be one clip. Spell its name one way."
            )
        first[name] = clip


def match_clips(names: Sequence[str], known: Sequence[str], source: str, target: str) -> Array:
    """For each name of `source`, the index of its clip among those `known` to `target`, or -1."""
    exact = index_names(names, known)
    if exact.min(initial=0) >= 0:
        return exact

    found = exact.tolist()
    whole, endings = defaultdict(list), defaultdict(list)
    for index, parts in enumerate(map(path_parts, known)):
        whole[parts].append(index)
        for start in range(1, len(parts)):
            endings[parts[start:]].append(index)
    deepest = max(map(len, whole), default=0)  # no longer ending fits, and trying each is quadratic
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
        if found[row] >= 0 and (rival := taken.setdefault(found[row], name)) != name:
            raise InputError(
                f"{source}: the clips {listed([rival, name])} both match "
                f"{quoted(known[found[row]])} of {target}. Give each clip one name, with its path."
            )
    return np.array(found, np.int64)


@lru_cache(maxsize=2**14)
def normalize_name(name: str) -> str:
    """Without what the eye cannot tell apart either: kinds of space, and composed accents."""
    return " ".join(normalize("NFKC", name).replace("_", " ").casefold().split())


def _letters(name: str) -> str:
    return re.sub(r"[\W_]+", "", normalize_name(name))[:100]


def _shortened(letters: str) -> list[str]:
    """Without one letter. Digits stay, since class1 is no slip for class2."""
    return [letters[:i] + letters[i + 1 :] for i, own in enumerate(letters) if not own.isdigit()]


class Vocabulary:
    """Known labels or scenes. Others match them ignoring case and space versus underscore."""

    def __init__(self, names: Iterable[str]) -> None:
        self._spellings: dict[str, list[str]] = {}
        for name in dict.fromkeys(names):
            self._spellings.setdefault(normalize_name(name), []).append(name)

    def __bool__(self) -> bool:
        return bool(self._spellings)

    def find(self, name: str, source: str, apart: Container[str] = ()) -> str | None:
        """The known name for this one. Names that are both `apart` never stand for each other."""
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

    def closest(self, name: str) -> str | None:
        close = difflib.get_close_matches(normalize_name(name), self._spellings, n=1)
        return self._spellings[close[0]][0] if close else None

    def misspelt(self, name: str) -> str | None:
        """The known name from which this one differs by a single slip, or by punctuation.

        That is much stricter than `closest`: Eastern and Western Bluebird are two birds.
        """
        letters = _letters(name)
        for key in (letters, *_shortened(letters)):
            for known in self._by_slip.get(key, ()):
                other = _letters(known)
                # In a short word, one other letter makes another word: cat and car.
                replaced = len(other) == len(letters) and sorted(other) != sorted(letters)
                if len(letters) >= (5 if replaced else 3) and len(other) >= 3:
                    return known
        return None

    @cached_property
    def _by_slip(self) -> dict[str, list[str]]:
        found = defaultdict(list)
        for name, *_ in self._spellings.values():
            letters = _letters(name)
            for key in (letters, *_shortened(letters)):
                found[key].append(name)
        return found

    def hint(self, name: str) -> str:
        """A question to append to a notice, if the name looks like a slip."""
        close = self.closest(name)
        return f" Is {quoted(name)} meant to be {quoted(close)}?" if close else ""

    def suggestion(self, name: str) -> str:
        if close := self.closest(name):
            return f"Did you mean {quoted(close)}?"
        known = sorted(name for spellings in self._spellings.values() for name in spellings)
        return f"Known are {listed(known)}."

    def notices(self, noun: str) -> list[str]:
        return [
            f"The {noun} {listed(sorted(spellings))} differ only in case or spacing and are kept "
            "apart. If they are one, spell them alike."
            for _, spellings in sorted(self._spellings.items())
            if len(spellings) > 1
        ]


def per_class(
    setting: float | Mapping[str, float], classes: list[str], needed: Array, noun: str
) -> Array:
    """A setting's value for each class. Only those `needed` must have one."""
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
    """The index of each name in `known`, or -1."""
    index: dict[str | None, int] = dict(zip(known, count()))
    return np.fromiter(map(index.get, names, repeat(-1)), np.int64)
