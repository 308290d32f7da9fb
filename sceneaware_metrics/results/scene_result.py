"""The result of acoustic scene classification, and its formats."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, ClassVar

import pandas as pd

from ..errors import counted
from .markup import Section, html
from .records import by_index
from .rendering import CSV_FORMATS, prose, to_csv, to_json
from .titles import format_value, measure_table


@dataclass(frozen=True, eq=False, repr=False)
class SceneResult:
    """What `evaluate_scenes` gives: accuracy, micro and macro F, and the counts of each scene.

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
    FORMAT_VERSION: ClassVar[int] = 1

    def to_dict(self) -> dict[str, Any]:
        return {
            "system": self.system,
            "signature": self.signature,
            "accuracy": self.accuracy,
            "micro": dict(self.micro),
            "macro": dict(self.macro),
            "by_scene": by_index(self.by_scene),
            "confusion": self.confusion.to_dict("index"),
            "notices": list(self.notices),
        }

    def render(self, format: str = "text", bold: Callable[[str], str] = str) -> str:
        return render_scenes(self, format, bold)

    def __repr__(self) -> str:
        return render_scenes(self, "text")

    def _repr_html_(self) -> str:
        return html(scene_sections(self))


def scene_sections(result: SceneResult) -> list[Section]:
    clips = counted(int(result.confusion.to_numpy().sum()), "clip")
    rates = ["f_score", "precision", "recall"]
    numbered = {
        f"{n} {scene}": row
        for n, (scene, row) in enumerate(result.confusion.to_dict("index").items(), 1)
    }
    confusion = [[scene, *map(str, row.values())] for scene, row in numbered.items()]
    header = ["True scene", *map(str, range(1, len(numbered) + 1))]
    return [
        Section(
            result.system, [f"{clips}; accuracy {format_value('accuracy', result.accuracy)} %"]
        ),
        measure_table("", "", {"micro": result.micro, "macro": result.macro}, rates),
        measure_table(
            "Per scene", "Scene", result.by_scene.to_dict("index"), ["tp", "fp", "fn", *rates]
        ),
        Section("Confusion", ["Columns are the predicted scenes, by number."], header, confusion),
        Section("Signature", [result.signature], is_aside=True),
    ]


def render_scenes(result: SceneResult, format: str, bold: Callable[[str], str] = str) -> str:
    if format == "json":
        return to_json({"format_version": result.FORMAT_VERSION, "results": [result.to_dict()]})
    if format not in CSV_FORMATS:
        return prose(scene_sections(result), format, bold)
    micro = {**result.micro, "accuracy": result.accuracy}
    averages = pd.DataFrame([micro, result.macro]).assign(scope=["micro", "macro"])
    confusion = result.confusion.add_prefix("predicted ").astype("Int64")
    scenes = result.by_scene.join(confusion).reset_index().assign(scope="scene")
    table = pd.concat([averages, scenes])
    return to_csv(table[["scope", "scene", *table.columns.drop(["scope", "scene"])]])
