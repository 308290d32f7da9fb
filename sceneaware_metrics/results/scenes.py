"""The output about acoustic scenes: the result of classifying them, and an incidence."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import pandas as pd

from ..errors import counted
from ..scoring.incidence import Incidence
from .export import CSV_FORMATS, render_sections, to_csv, to_json, to_records_by_index
from .markup import Section, to_html
from .titles import format_value, tabulate_measures

SCENE_FORMAT_VERSION = 1


@dataclass(frozen=True, eq=False, repr=False)
class SceneResult:
    """What `evaluate_scenes` returns: accuracy, micro and macro F, and the counts of each scene.

    >>> result = sam.evaluate_scenes({"a": "home", "b": "park"}, {"a": "home", "b": "home"})
    >>> result.by_scene["recall"].to_dict()
    {'home': 1.0, 'park': 0.0}
    """

    system: str
    signature: str
    accuracy: float
    micro: dict[str, float]
    macro: dict[str, float]
    by_scene: pd.DataFrame
    confusion: pd.DataFrame
    """Clips by true scene (rows) and predicted scene (columns)."""
    notices: list[str]

    def to_dict(self) -> dict[str, Any]:
        """Return this result's entry in the command's JSON."""
        return {
            "system": self.system,
            "signature": self.signature,
            "accuracy": self.accuracy,
            "micro": dict(self.micro),
            "macro": dict(self.macro),
            "by_scene": to_records_by_index(self.by_scene),
            "confusion": self.confusion.to_dict("index"),
            "notices": list(self.notices),
        }

    def render(self, format: str = "text", bold: Callable[[str], str] = str) -> str:
        """Return the command's output: "text", "json", "csv", "markdown" or "latex"."""
        if format == "json":
            return to_json({"format_version": SCENE_FORMAT_VERSION, "results": [self.to_dict()]})
        if format not in CSV_FORMATS:
            return render_sections(self._describe(), format, bold)
        micro = {**self.micro, "accuracy": self.accuracy}
        averages = pd.DataFrame([micro, self.macro]).assign(scope=["micro", "macro"])
        confusion = self.confusion.add_prefix("predicted ").astype("Int64")
        scenes = self.by_scene.join(confusion).reset_index().assign(scope="scene")
        return to_csv(pd.concat([averages, scenes]).set_index(["scope", "scene"]).reset_index())

    __repr__ = render

    def _repr_html_(self) -> str:
        return to_html(self._describe())

    def _describe(self) -> list[Section]:
        clips = counted(int(self.confusion.to_numpy().sum()), "clip")
        rates, by_scene = ["f_score", "precision", "recall"], self.by_scene.to_dict("index")
        confusion = [
            [f"{number} {scene}", *map(str, counts)]
            for number, (scene, *counts) in enumerate(self.confusion.itertuples(), 1)
        ]
        header = ["True scene", *map(str, range(1, len(confusion) + 1))]
        return [
            Section(
                self.system, [f"{clips}; accuracy {format_value('accuracy', self.accuracy)} %"]
            ),
            tabulate_measures({"micro": self.micro, "macro": self.macro}, rates),
            tabulate_measures(by_scene, ["tp", "fp", "fn", *rates], "Per scene", "Scene"),
            Section(
                "Confusion", ["Columns are the predicted scenes, by number."], header, confusion
            ),
            Section("Signature", [self.signature], is_aside=True),
        ]


def render_incidence(incidence: Incidence, format: str, bold: Callable[[str], str] = str) -> str:
    """Write an incidence as JSON, as a CSV matrix, or as a list of each scene's classes."""
    if format == "json":
        return incidence.to_json()
    if format == "csv":
        frame = incidence.to_frame().astype(float if incidence.is_graded else int)
        return to_csv(frame.reset_index(allow_duplicates=True))
    values = [value for row in incidence.cells.values() for value in row.values()]
    size = f"{counted(len(incidence.scenes), 'scene')}, {counted(len(incidence.classes), 'class')}"
    cells = counted(len(values), "present cell")
    if incidence.is_graded:
        cells = f"{counted(len(values), 'cell')} above 0, {values.count(1):,} of them 1"
    sections = [Section(incidence.name, [f"{size}, {cells}", incidence.source])]
    for scene, row in incidence.cells.items():
        labels = (label if value == 1 else f"{label} ({value:.3g})" for label, value in row.items())
        sections.append(Section(f"{scene} ({len(row)})", ["; ".join(labels)]))
    return render_sections(sections, format, bold)
