"""Results side by side, ranked."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping
from functools import cached_property
from typing import Any

import pandas as pd

from .markup import html
from .ranking import COLUMNS, Board, Failure, combined, ranked
from .ranking_tables import board_sections
from .rendering import board_record, render
from .result import Result


class Leaderboard:
    """One ranking per preset, as `compare` gives it. Results whose rules differ are refused.

    Args:
        results: Results that were scored apart, each with its own `name=`.
        failures: The systems that could not be scored.
        weights: Each preset's weight in a total, which is then ranked as "combined".

    >>> ref = [(0, 2, "dog")]
    >>> results = [sam.evaluate(ref, [(0, end, "dog")], name=f"to {end}") for end in (1, 2)]
    >>> sam.Leaderboard(results).ranking["system"].tolist()
    ['to 2', 'to 1']
    """

    def __init__(
        self,
        results: Iterable[Result],
        failures: Iterable[Failure] = (),
        weights: Mapping[str, float] | None = None,
    ) -> None:
        self.results, self.failures = list(results), list(failures)
        self.by_preset: dict[str | None, list[Result]] = {}
        for result in self.results:
            self.by_preset.setdefault(result.preset.name, []).append(result)
        rankings = [ranked(rivals) for rivals in self.by_preset.values()]
        if weights and len(rankings) == len(weights):
            rankings.append(combined(rankings, weights))
        self.content = Board(self.results, rankings, self.failures)

    @cached_property
    def ranking(self) -> pd.DataFrame:
        """A row per preset and system, best first."""
        tables = [own.table for own in self.content.rankings if len(own.table)]
        return pd.concat(tables, ignore_index=True) if tables else pd.DataFrame(columns=COLUMNS)

    @property
    def systems(self) -> list[str]:
        """The names of all systems, those that failed too."""
        return self.content.systems

    def to_dict(self) -> dict[str, Any]:
        """The command's JSON."""
        return board_record(self.content)

    def render(self, format: str = "text", bold: Callable[[str], str] = str) -> str:
        """As the command prints it: "text", "json", "csv", "long-csv", "markdown" or "latex"."""
        return render(self.content, format, bold)

    __repr__ = render

    def _repr_html_(self) -> str:
        return html(board_sections(self.content))
