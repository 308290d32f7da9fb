"""A challenge: its parts and their total, and the rules file that describes them."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any, get_args, get_origin

from ..core.measures import lower_is_better
from ..errors import SettingError, check_range, quoted
from ..readers import FilePath, Limits, list_bundled_incidences, read_rules
from ..results import Leaderboard
from ..scoring.options import OutputLike, Topic, suggest_option
from ..scoring.postprocessing import System, parse_threshold_rule
from ..scoring.rules import OPTIONS, PER_CLIP, drop_unset
from ..submissions import Runs, Systems, collect_submissions, get_path, rank_submissions
from .check import Checked, check_submissions
from .parts import Part, Router

MAX_PARTS = 50
_DEFAULT_LIMITS = Limits()

# The types that each key of a rules file takes, in the form of `Option.types`.
_PART_KEYS: dict[str, tuple[Any, ...]] = {
    **{name: option.types for name, option in OPTIONS.items()},
    "name": (str,),
    "ref": (Path,),
    "baseline": (float,),
    "preset": (str,),
}
_CHALLENGE_KEYS: dict[str, tuple[Any, ...]] = {
    "combine": (str,),
    "task": (str,),
    "max_mib": (float,),
    "max_rows": (int,),
    "unscored_classes": (list[str],),
}
_TYPE_NAMES = {
    bool: "true or false",
    int: "a whole number",
    float: "a number",
    str: "text in quotes",
    Path: "text in quotes",
    list: "a list",
    dict: "a table",
}


class Challenge:
    """The rules of a challenge. `Challenge.load` reads them from a TOML file with the same keys.

    Each part scores the clips and classes of its own reference, and skips those of the others.

    Args:
        parts: For each part, its `name`, its `ref`, any keywords of `evaluate`, and optionally a
            `baseline` that divides its value in the total. To check submissions without the
            reference, a part needs a table of `clips`, and `classes`.
        combine: "sum" or "mean", to rank the total of the parts as "combined".
        unscored_classes: Labels that a submission may have, although no part scores them.
        task: Take only this task's systems out of DCASE's packages, such as "task4".
        max_mib: The largest allowed output of one run, unpacked.
        max_rows: The most rows allowed in all its tables.
        source: What messages call these rules. Empty if they need no name.

    Attributes:
        weights: Each part's weight in the total, by its name. Empty if there is no total.

    >>> ref = [("a.wav", 0, 2, "dog")]
    >>> parts = [{"name": name, "ref": ref, "criterion": name} for name in ("segment", "event")]
    >>> board = sam.Challenge(parts, "mean").compare({"mine": [("a.wav", 0.5, 2, "dog")]})
    >>> dict(zip(board.ranking["preset"], board.ranking["value"]))
    {'segment': 1.0, 'event': 0.0, 'combined': 0.5}
    """

    def __init__(
        self,
        parts: Iterable[Mapping[str, Any]],
        combine: str | None = None,
        *,
        unscored_classes: Iterable[str] = (),
        task: str | None = None,
        max_mib: float = _DEFAULT_LIMITS.max_mib,
        max_rows: int = _DEFAULT_LIMITS.max_rows,
        source: str = "The rules",
    ) -> None:
        given = list(parts)
        check_range(f"{source}: the number of parts", len(given), 1, MAX_PARTS)
        check_range(f"{source}: max_mib", max_mib, 0.001, 2**20)
        check_range(f"{source}: max_rows", max_rows, 1, 2**40)
        self._parts = []
        for number, part in enumerate(given, 1):
            place = _describe_part(source, number, part)
            _check_keys(part, _PART_KEYS, place)
            self._parts.append(Part(part, place))
        self._unscored, self.task = list(unscored_classes), task
        self._limits = Limits(max_mib, max_rows)
        names = [part.name for part in self._parts]
        if repeated := [name for name in names if names.count(name) > 1]:
            raise SettingError(f"{source}: two parts are called {quoted(repeated[0])}.")
        self.weights = _compute_weights(self._parts, combine, source)

    @staticmethod
    def load(path: FilePath) -> Challenge:
        """Read a rules file. The files that it names are read only when they are needed.

        >>> sam.Challenge.load("examples/rules/dcase2024-task4.toml").weights
        {'desed': 1.0, 'maestro': 1.0}
        """
        content, folder, source = read_rules(path), Path(path).parent, str(path)
        parts = content.pop("part", None)
        # A part's key above the first part applies to all parts.
        top_keys = {k: v for k, v in _PART_KEYS.items() if k not in ("name", "baseline")}
        shared = _convert_table(content, top_keys | _CHALLENGE_KEYS, folder, source)
        if not (isinstance(parts, list) and all(isinstance(part, dict) for part in parts)):
            raise SettingError(f"{path} has no parts. Start each with the line [[part]].")
        arguments = {key: shared.pop(key) for key in _CHALLENGE_KEYS if key in shared}
        parts = [
            shared | _convert_table(part, _PART_KEYS, folder, _describe_part(source, number, part))
            for number, part in enumerate(parts, 1)
        ]
        return Challenge(parts, **arguments, source=source)

    @property
    def files(self) -> list[FilePath]:
        """The references and the other files that the rules name."""
        return list(dict.fromkeys(file for part in self._parts for file in part.files))

    def compare(self, systems: Systems, **options: Any) -> Leaderboard:
        """Score and rank systems in each part, and by the total. Each output is read once.

        Args:
            systems: As for `sam.compare`.
            options: Those that leave the rules as they are: `bootstrap`, `seed`, `jackknife`,
                `curves`, `diagnose`, `force`, and the systems' post-processing. Any that the rules
                set are refused.

        Returns:
            The `Leaderboard`. A system that fails in one part is still ranked in the others, but
            has no total. The messages of its `failures` are safe to pass on to the teams.

        >>> board = sam.Challenge.load("examples/rules.toml").compare("examples/submissions")
        >>> board.ranking.query("preset == 'combined'")["system"].tolist()
        ['cautious.csv', 'scene_aware.csv', 'baseline.csv']
        """
        given = drop_unset(options)
        submissions = collect_submissions(systems, self.files, self.task)
        parts = [part.prepare(given, is_ranking=len(submissions) > 1) for part in self._parts]
        router = Router(parts, self._unscored, self._limits)
        board = rank_submissions(submissions, router.scorers, router.read_and_split, self.weights)
        if not board.failures and given.keys() & {"threshold", "median_filter", "postprocess"}:
            router.scorers[0].refuse_unused_options()
        return board

    def check(self, submission: OutputLike | System | Runs) -> Checked:
        """Find every problem of a submission. A submission that passes can be scored.

        It reads no reference, unless a part does not list its clips and classes.

        Args:
            submission: One system's output, or a DCASE package of several.

        Returns:
            The problems of each system, by file and line.

        >>> print(sam.Challenge.load("examples/rules.toml").check([("desk_1.wav", 0, 1, "fann")]))
        the estimate, row 1: the label 'fann' is not a class. Did you mean 'fan'?
        estimate has 1 problem.
        <BLANKLINE>
        """
        parts = [part.prepare_without_reference() for part in self._parts]
        name = path.name if (path := get_path(submission)) else "estimate"
        submissions = collect_submissions({name: submission}, (), self.task)
        return check_submissions(Router(parts, self._unscored, self._limits), submissions)


def _compute_weights(parts: list[Part], combine: str | None, source: str) -> dict[str, float]:
    if combine is None:
        if any(part.baseline for part in parts):
            raise SettingError(f"{source}: a baseline has no effect without combine.")
        return {}
    if combine not in ("sum", "mean"):
        raise SettingError(f"{source}: combine must be sum or mean, not {quoted(combine)}.")
    if len({lower_is_better(part.rules.rank_by) for part in parts}) > 1:
        raise SettingError(
            f"{source}: higher is better in some parts and lower in others, so they have no total."
        )
    resampling = [name for name, option in OPTIONS.items() if option.topic is Topic.UNCERTAINTY]
    if len({tuple(map(part.options.get, resampling)) for part in parts}) > 1:
        raise SettingError(f"{source}: the parts of a total must all be resampled alike.")
    count = len(parts) if combine == "mean" else 1
    return {part.name: 1 / (count * (part.baseline or 1)) for part in parts}


def _describe_part(source: str, number: int, part: Mapping[str, Any]) -> str:
    """Say where a part is, for messages."""
    name = part.get("name")
    return source and f"{source}, part {quoted(name) if name and isinstance(name, str) else number}"


def _check_keys(given: Iterable[str], known: Mapping[str, Any], place: str) -> None:
    for key in given:
        if key not in known:
            hint = suggest_option(key, [*known, "part"])
            if key in _PART_KEYS | _CHALLENGE_KEYS:
                hint = f" It belongs {'in a' if key in _PART_KEYS else 'above the first'} [[part]]."
            raise SettingError(f"{place}: there is no key {quoted(key)}.{hint}")


def _convert_table(
    table: Mapping[str, Any], known: Mapping[str, tuple[Any, ...]], folder: Path, place: str
) -> dict[str, Any]:
    """Check the keys and types of a TOML table, and resolve its paths from the file's folder."""
    _check_keys(table, known, place)
    values = {}
    for key, value in table.items():
        kind = next((kind for kind in known[key] if _has_type(value, kind)), None)
        if kind is None:
            expected = " or ".join(dict.fromkeys(map(_describe_type, known[key])))
            raise SettingError(f"{place}: {key} must be {expected}.")
        if kind == list[Path]:
            value = [_resolve_path(key, text, folder, place) for text in value]
        values[key] = _resolve_path(key, value, folder, place) if kind is Path else value
    return values


def _resolve_path(key: str, text: str, folder: Path, place: str) -> str | Path:
    """Return the path of a file, unless the text is a word such as "best" or "tut"."""
    if not text or len(text) > 1000 or "\0" in text or max(map(len, text.split("/"))) > 200:
        raise SettingError(f"{place}: {key} is not a path that a file can have.")
    is_word = key == "threshold" and (text.startswith("precision:") or parse_threshold_rule(text))
    if key == "incidence" and not (folder / text).is_file():
        is_word = text == PER_CLIP or text.removesuffix(".json") in list_bundled_incidences()
    return text if is_word else folder / text


def _has_type(value: Any, kind: Any) -> bool:
    if container := get_origin(kind):
        entries = value.values() if isinstance(value, dict) else value
        return type(value) is container and all(_has_type(e, get_args(kind)[-1]) for e in entries)
    if type(value) is int:  # TOML allows 64 bits, although its parser takes more
        return kind in (int, float) and abs(value) < 2**63
    return type(value) is (str if kind is Path else kind)


def _describe_type(kind: Any) -> str:
    if container := get_origin(kind):
        return f"{_TYPE_NAMES[container]} whose entries are {_TYPE_NAMES[get_args(kind)[-1]]}"
    return _TYPE_NAMES[kind]
