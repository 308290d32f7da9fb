"""A challenge: its parts and their total, as one rules file describes them."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING, Any

from ..core.measures import lower_is_better
from ..errors import SettingError, check_range, quoted
from ..readers import FilePath, Limits
from ..results import Leaderboard
from ..scoring.keywords import Keywords
from ..scoring.rules import resolve
from ..scoring.system import Output, System
from ..submissions import Runs, Systems, failures_of, name_of, rivals_of, score_systems, unpacked
from .check import Checked, checked
from .parts import POSTPROCESSING, RESAMPLING, Part
from .routing import Claim, Panel
from .rules_file import MAX_PARTS, arguments_in, place_of

if TYPE_CHECKING:
    from typing_extensions import Unpack

_USUAL = Limits()


class Challenge:
    """The rules of a challenge. `Challenge.load` reads them from a TOML file with the same keys.

    Each part scores the clips and classes of its own reference, and passes over those of the
    others.

    Args:
        parts: For each, its `name`, its `ref`, any keywords of `evaluate`, and perhaps a
            `baseline` that divides its value in the total. To check submissions without the
            reference, it needs a table of `clips`, and `classes`.
        combine: "sum" or "mean", to rank the total of the parts as "combined".
        unscored_classes: Labels that a submission may have, although no part scores them.
        task: Take only this task's systems out of DCASE's packages, such as "task4".
        max_mib: The largest output of one run, unpacked.
        max_rows: The most rows in all its tables.
        source: What messages call these rules; empty if they need no name.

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
        max_mib: float = _USUAL.max_mib,
        max_rows: int = _USUAL.max_rows,
        source: str = "The rules",
    ) -> None:
        given = list(parts)
        check_range(f"{source}: the number of parts", len(given), 1, MAX_PARTS)
        check_range(f"{source}: max_mib", max_mib, 0.001, 2**20)
        check_range(f"{source}: max_rows", max_rows, 1, 2**40)
        self._parts = [Part(own, place_of(source, n, own)) for n, own in enumerate(given, 1)]
        self._unscored, self.task = list(unscored_classes), task
        self._limits = Limits(max_mib, max_rows)
        names = [part.name for part in self._parts]
        if repeated := [name for name in names if names.count(name) > 1]:
            raise SettingError(f"{source}: two parts are called {quoted(repeated[0])}.")
        self.weights = _weights(self._parts, combine, source)
        """Each part's weight in the total, by its name. Empty if there is no total."""

    @staticmethod
    def load(path: FilePath) -> Challenge:
        """From a rules file. The files that it names are read only when they are needed.

        >>> sam.Challenge.load("examples/rules/dcase2024-task4.toml").weights
        {'desed': 1.0, 'maestro': 1.0}
        """
        return Challenge(**arguments_in(path), source=str(path))

    @property
    def files(self) -> list[FilePath]:
        """The references and the other files that the rules name."""
        return list(dict.fromkeys(file for part in self._parts for file in part.files))

    def compare(self, systems: Systems, **keywords: Unpack[Keywords]) -> Leaderboard:
        """Score and rank systems in each part, and by the total. Each output is read once.

        Args:
            systems: As for `sam.compare`.
            keywords: Those of a run: `bootstrap`, `seed`, `jackknife`, `curves`, `diagnose`,
                `force`, and the systems' post-processing. Any that the rules set are refused.

        Returns:
            The `Leaderboard`. A system that fails in one part is still ranked in the others, but
            has no total. The messages of its `failures` are safe to pass on to the teams.

        >>> board = sam.Challenge.load("examples/rules.toml").compare("examples/submissions")
        >>> board.ranking.query("preset == 'combined'")["system"].tolist()
        ['cautious.csv', 'scene_aware.csv', 'baseline.csv']
        """
        run = {key: value for key, value in keywords.items() if value is not None}
        resolve(dict.fromkeys(run))  # refuses a misspelt keyword
        rivals = rivals_of(systems, self.files, self.task)
        panel = self._panel(Claim(*part.scorer(run, len(rivals) > 1)) for part in self._parts)
        results, errors = score_systems(panel.scorers, rivals, panel.share)
        if not errors and run.keys() & set(POSTPROCESSING):
            panel.scorers[0].check_all_used()
        return Leaderboard(results, failures_of(errors), self.weights)

    def check(self, submission: Output | System | Runs) -> Checked:
        """Find every problem of a submission. What passes can be scored.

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
        panel = self._panel(Claim(*part.stand_in()) for part in self._parts)
        return checked(panel, unpacked({name_of(submission): submission}, self.task))

    def _panel(self, claims: Iterable[Claim]) -> Panel:
        return Panel(list(claims), self._unscored, self._limits)


def _weights(parts: list[Part], combine: str | None, source: str) -> dict[str, float]:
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
    if len({tuple(map(part.keywords.get, RESAMPLING)) for part in parts}) > 1:
        raise SettingError(f"{source}: the parts of a total must all be resampled alike.")
    count = len(parts) if combine == "mean" else 1
    return {part.name: 1 / (count * (part.baseline or 1)) for part in parts}
