"""An incidence as text, JSON or CSV."""

from collections.abc import Callable
from itertools import starmap

from ..errors import counted
from ..scoring.incidence import Incidence
from .markup import Section
from .rendering import prose, to_csv


def render_incidence(incidence: Incidence, format: str, bold: Callable[[str], str] = str) -> str:
    if format == "json":
        return incidence.to_json()
    if format == "csv":
        frame = incidence.to_frame().astype(float if incidence.is_graded else int)
        return to_csv(frame.reset_index(allow_duplicates=True))
    return prose(incidence_sections(incidence), format, bold)


def incidence_sections(incidence: Incidence) -> list[Section]:
    values = [value for row in incidence.cells.values() for value in row.values()]
    size = f"{counted(len(incidence.scenes), 'scene')}, {counted(len(incidence.classes), 'class')}"
    cells = counted(len(values), "present cell")
    if incidence.is_graded:
        cells = f"{counted(len(values), 'cell')} above 0, {values.count(1):,} of them 1"
    scenes = [
        Section(f"{scene} ({len(row)})", ["; ".join(starmap(_cell, row.items()))])
        for scene, row in incidence.cells.items()
    ]
    return [Section(incidence.name, [f"{size}, {cells}", incidence.source]), *scenes]


def _cell(label: str, plausibility: float) -> str:
    return label if plausibility == 1 else f"{label} ({plausibility:.3g})"
