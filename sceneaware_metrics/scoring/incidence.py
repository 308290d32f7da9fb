"""How plausible each class is in each acoustic scene."""

from __future__ import annotations

import json
import os
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypedDict

import numpy as np
import pandas as pd

from ..atomic import write_text
from ..core.annotations import Annotations, digest
from ..core.arrays import Array
from ..core.clips import NO_CLIPS, Clips, check_scene_pattern
from ..core.names import Vocabulary, normalize_name
from ..core.regions import Regions, cut_reference
from ..core.scores import Scores
from ..errors import InputError, SettingError, counted, option, quoted
from ..readers import (
    BINARY_VERSION,
    GRADED_VERSION,
    Cells,
    FilePath,
    IncidenceData,
    TableLike,
    average_ratings,
    derive_clip_name,
    find_incidence,
    is_path,
    read_clips,
    read_incidence,
    read_occurrences,
    read_regions,
)

if TYPE_CHECKING:
    from typing_extensions import Unpack

MAX_CELLS = 50_000_000
# BirdNET's `Strix varia_Barred Owl`, and `Engine_Engine` for what is no species.
_BOTH_NAMES = re.compile(r"[A-Z][a-z]+( [a-z][a-z.-]+)+_[^_]+|([^_]+)_\2")


class DerivationOptions(TypedDict, total=False):
    """The keywords of `Incidence.from_annotations`."""

    clips: TableLike | Clips | None
    regions: TableLike | Clips | None
    scene_pattern: str | None
    label_column: str | Sequence[str]
    average_over: str | None


class Incidence:
    """The plausibility of each class in each scene: how mild a false positive is there.

    Args:
        scenes: For each scene, its classes, which have the plausibility 1; or a mapping from
            classes to plausibilities from 0 to 1. Any other class has 0 there.
        name: Shown in results.
        source: How it was made.
        classes: Further classes that are known, although no scene has them.

    Attributes:
        scenes: For each scene, its classes with a plausibility above 0.
        cells: The same, with their plausibilities.
        classes: All the known classes.
        is_graded: Whether any plausibility lies between 0 and 1.

    >>> incidence = sam.Incidence({"home": {"dishes": 1, "bird": 0.25}, "park": ["bird"]})
    >>> incidence.scenes["home"], incidence.cells["home"]["bird"]
    (['bird', 'dishes'], 0.25)
    """

    def __init__(
        self,
        scenes: Mapping[Any, Iterable[str | int] | Mapping[Any, float]],
        name: str = "custom",
        source: str = "",
        classes: Iterable[str | int] = (),
    ) -> None:
        self.name, self.source = name, source
        names = _convert_names(list(scenes), f"The scenes of the incidence {quoted(name)}")
        if not names or len(set(names)) < len(names):
            raise InputError(f"The incidence {quoted(name)} needs scenes, each listed once.")
        known = set(_convert_names(classes, f"The classes of {quoted(name)}"))
        self.cells: Cells = {}
        for scene, given in sorted(zip(names, scenes.values(), strict=True), key=lambda p: p[0]):
            row = _convert_row(given, f"In {quoted(name)}, the classes of {quoted(scene)}")
            known.update(row)
            self.cells[scene] = {label: row[label] for label in sorted(row) if row[label] > 0}
        if len(names) * len(known) > MAX_CELLS:
            raise InputError(
                f"The incidence {quoted(name)} has {counted(len(names), 'scene')} and "
                f"{counted(len(known), 'class')}, past the limit of {MAX_CELLS:,} cells. If its "
                "scenes are single clips, use the incidence per-clip."
            )
        self.scenes = {scene: list(row) for scene, row in self.cells.items()}
        self.classes = sorted(known)
        self.is_graded = any(min(row.values(), default=1) < 1 for row in self.cells.values())
        self.notices: list[str] = []

    @classmethod
    def _from_data(cls, data: IncidenceData) -> Incidence:
        incidence = cls(data.scenes, data.name, data.source, data.classes)
        incidence.notices = list(data.notices)
        return incidence

    @classmethod
    def from_annotations(
        cls,
        annotations: TableLike | Scores | Annotations,
        *,
        clips: TableLike | Clips | None = None,
        regions: TableLike | Clips | None = None,
        scene_pattern: str | None = None,
        label_column: str | Sequence[str] = (),
        average_over: str | None = None,
        name: str | None = None,
    ) -> Incidence:
        """Derive an incidence: a class is present in a scene if it is annotated there at all.

        Args:
            annotations: Those of the development set, in any form that a reference may have.
            clips: A table or mapping with each clip's scene.
            regions: The annotated parts of the files, each of which can have its own scene. They
                apply if any of them is in one of these files.
            scene_pattern: A regular expression whose one group finds the scene in a file name.
            label_column: The column that holds the labels.
            average_over: A column, such as that of the annotators. A cell is then the share of
                its values that have the class in the scene, among those that have the scene.
            name: The default is that of the file.

        >>> sam.Incidence.from_annotations("examples/ref.csv")
        <Incidence 'ref': 4 scenes, 8 classes>
        """
        return cls._from_data(
            _derive(annotations, clips, scene_pattern, label_column, average_over, name, regions)
        )

    @classmethod
    def load(cls, name: FilePath, **options: Unpack[DerivationOptions]) -> Incidence:
        """Read an incidence, or derive it from a file or folder of annotations.

        Args:
            name: JSON, a table of scenes by classes, a list of scenes and classes, a folder with
                a file of class names per scene, or annotations; else the name of a bundled one.
            **options: As for `from_annotations`. `average_over` applies to a list too.

        >>> sam.Incidence.load("tut")
        <Incidence 'tut': 4 scenes, 25 classes>
        """
        path = find_incidence(name)
        found = read_incidence(path, options.get("average_over"))
        if not isinstance(found, IncidenceData):
            return cls.from_annotations(found, **options)
        try:
            return cls._from_data(found)
        except InputError as error:
            raise InputError(f"{path}: {error}") from None

    @classmethod
    def of(
        cls, given: Incidence | TableLike | Scores, **options: Unpack[DerivationOptions]
    ) -> Incidence:
        """Make an incidence from whatever `incidence=` takes.

        Args:
            given: What the constructor, `load` or `from_annotations` takes; a DataFrame like the
                tables of `load`; rows of scene, class and perhaps plausibility; or a list of
                several incidences, for their union.
            **options: As for `load`.

        >>> sam.Incidence.of([("marsh", "rail", 1), ("ridge", "rail", 0.1)]).cells
        {'marsh': {'rail': 1.0}, 'ridge': {'rail': 0.1}}
        """
        if isinstance(given, Incidence):
            return given
        if isinstance(given, str | os.PathLike):
            return cls.load(given, **options)
        if isinstance(given, list | tuple) and given and all(map(_is_whole_incidence, given)):
            first, *others = (cls.of(part, **options) for part in given)
            return first.union(*others)
        found = read_incidence(given, options.get("average_over"))
        return cls._from_data(
            found if isinstance(found, IncidenceData) else _derive(found, **options)
        )

    def union(self, *others: Incidence) -> Incidence:
        """Take the largest plausibility of each cell. Names keep the spelling of the first.

        >>> (sam.Incidence({"home": {"fan": 0.2}}) | sam.Incidence({"Home": {"fan": 0.5}})).cells
        {'home': {'fan': 0.5}}
        """
        if not others:
            return self
        cells = {scene: dict(row) for scene, row in self.cells.items()}
        classes = set(self.classes)
        for other in others:
            new_scenes, new_classes = (
                _match_spellings(other.cells, cells),
                _match_spellings(other.classes, classes),
            )
            classes.update(new_classes.values())
            for scene, row in other.cells.items():
                _merge_row(cells.setdefault(new_scenes[scene], {}), row, new_classes)
        parts = self, *others
        name = "+".join(part.name for part in parts)
        source = "the union of: " + "; ".join(part.source or part.name for part in parts)
        notices = [notice for part in parts for notice in part.notices]
        return self._from_data(IncidenceData(cells, name, source, classes, notices))

    __or__ = union

    def renamed(self, new_name: Callable[[str], str]) -> Incidence:
        """Rename the classes. Classes that merge get the larger plausibility.

        >>> sam.Incidence({"home": {"cup": 0.2, "Cup": 0.5}}).renamed(str.lower).cells
        {'home': {'cup': 0.5}}
        """
        new_classes = {label: new_name(label) for label in self.classes}
        cells = {scene: _merge_row({}, row, new_classes) for scene, row in self.cells.items()}
        data = IncidenceData(cells, self.name, self.source, new_classes.values(), self.notices)
        return self._from_data(data)

    def named_like(self, labels: Iterable[str]) -> Incidence:
        """Spell BirdNET's double names as `labels` have them: whole, common or scientific.

        >>> sam.Incidence({"wood": ["Strix varia_Barred Owl"]}).named_like(["Barred Owl"]).classes
        ['Barred Owl']
        """
        double = [*filter(_BOTH_NAMES.fullmatch, self.classes)]
        if not double:
            return self
        used = {*map(normalize_name, labels)}
        whole = {name: name for name in double}
        scientific, common = ({name: name.split("_")[i] for name in double} for i in (0, 1))
        # Where the labels show nothing, BirdNET's detections have common names.
        usual = common if len(double) > len(self.classes) / 2 else whole
        forms = usual, whole, common, scientific
        form = max(
            forms, key=lambda form: len(used.intersection(map(normalize_name, form.values())))
        )
        return self if form is whole else self.renamed(lambda name: form.get(name, name))

    @property
    def fingerprint(self) -> str:
        """The hash that signatures show."""
        return digest(self.cells if self.is_graded else self.scenes)

    def plausibility(self, scenes: Sequence[str], classes: Sequence[str]) -> Array:
        """Return the cells of these scenes and classes as an array. An unknown class has 0.

        >>> sam.Incidence.load("tut").plausibility(["home", "office"], ["dishes"]).tolist()
        [[1.0], [0.0]]
        """
        column = {label: index for index, label in enumerate(classes)}
        values = np.zeros((len(scenes), len(classes) + 1))
        for line, scene in zip(values, scenes, strict=True):
            row = self.cells[scene]
            line[[column.get(label, -1) for label in row]] = list(row.values())
        return values[:, :-1]

    def to_frame(self) -> pd.DataFrame:
        """Return scenes by classes: plausibilities if it is graded, and else True and False.

        >>> sam.Incidence({"home": {"fan": 0.5}, "park": []}).to_frame()["fan"].tolist()
        [0.5, 0.0]
        """
        values = self.plausibility(list(self.scenes), self.classes)
        index = pd.Index(list(self.scenes), name="scene")
        return pd.DataFrame(values if self.is_graded else values > 0, index, self.classes)

    def to_dict(self) -> dict[str, Any]:
        """Return the stored form: version 2 if it is graded, and else version 1.

        >>> sam.Incidence({"home": ["fan"]}).to_dict()
        {'format_version': 1, 'name': 'custom', 'source': '', 'scenes': {'home': ['fan']}}
        """
        version, form = (GRADED_VERSION, dict) if self.is_graded else (BINARY_VERSION, list)
        scenes = {scene: form(row) for scene, row in self.cells.items()}
        content = {"format_version": version, "name": self.name, "source": self.source}
        if {label for row in scenes.values() for label in row} != set(self.classes):
            return {**content, "scenes": scenes, "classes": list(self.classes)}
        return {**content, "scenes": scenes}

    def to_json(self) -> str:
        """Return `to_dict` as the text that `save` writes."""
        return json.dumps(self.to_dict(), indent=2, ensure_ascii=False) + "\n"

    def save(self, path: FilePath) -> None:
        """Write the JSON file that `load` and `--incidence` read."""
        write_text(path, self.to_json())

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Incidence):
            return NotImplemented
        return (self.cells, self.classes) == (other.cells, other.classes)

    def __repr__(self) -> str:
        size = f"{counted(len(self.scenes), 'scene')}, {counted(len(self.classes), 'class')}"
        return f"<Incidence {quoted(self.name)}: {size}{', graded' if self.is_graded else ''}>"

    def _repr_html_(self) -> str:
        frame = self.to_frame().astype(float)
        return frame.to_html(max_rows=60, max_cols=60, float_format="{:.3g}".format)


def _is_whole_incidence(part: Any) -> bool:
    """Tell whether an item of a list is an incidence, and not one row of annotations."""
    if isinstance(part, Mapping):
        lists = (isinstance(value, list | tuple | set | Mapping) for value in part.values())
        return "scenes" in part or all(lists)
    return is_path(part) or isinstance(part, Incidence | pd.DataFrame)


def _convert_row(given: Any, subject: str) -> dict[str, float]:
    """Check one scene's classes, and return them with their plausibilities."""
    if not isinstance(given, Mapping):
        return dict.fromkeys(_convert_names(given, subject), 1.0)
    row: dict[str, float] = {}
    for label, value in zip(_convert_names(list(given), subject), given.values(), strict=True):
        if (
            not isinstance(value, float | int | np.bool_ | np.integer | np.floating)
            or not 0 <= value <= 1
        ):
            raise InputError(
                f"{subject} need numbers from 0 to 1, but {quoted(label)} has "
                f"{quoted(value)}. Correct it."
            )
        exact = str(value) if isinstance(value, np.floating) else value  # a float32 0.1 is 0.1
        row[label] = max(float(exact), row.get(label, 0.0))
    return row


def _merge_row(
    row: dict[str, float], others: Mapping[str, float], new_classes: Mapping[str, str]
) -> dict[str, float]:
    """Raise a scene's plausibilities to the `others`, whose classes get new names."""
    for label, value in others.items():
        row[new_classes[label]] = max(value, row.get(new_classes[label], 0.0))
    return row


def _convert_names(names: Any, subject: str) -> list[str]:
    if isinstance(names, Iterable) and not isinstance(names, str | Mapping):
        names = list(names)
        are_names = all(issubclass(kind, str | int | np.integer) for kind in {*map(type, names)})
        if are_names and all(texts := [*map(_convert_name, names)]):
            return texts
    raise InputError(f'{subject} must be a list of names, as in ["dishes", "fan"].')


@lru_cache(maxsize=2**14, typed=True)  # most scenes repeat the same names
def _convert_name(name: str | int) -> str:
    return str(name).strip().encode(errors="replace").decode()


def _match_spellings(names: Iterable[str], known: Iterable[str]) -> dict[str, str]:
    """Spell each name as it is known, unless its incidence keeps both spellings apart."""
    distinct, vocabulary = set(names), Vocabulary(known)
    found = {name: vocabulary.find(name, "the union of incidences") or name for name in distinct}
    return {name: name if other in distinct else other for name, other in found.items()}


def _derive(
    annotations: Any,
    clips: Any = None,
    scene_pattern: str | None = None,
    label_column: str | Sequence[str] = (),
    average_over: str | None = None,
    name: str | None = None,
    regions: Any = None,
) -> IncidenceData:
    """Derive an incidence from annotations, as `Incidence.from_annotations` describes."""
    check_scene_pattern(scene_pattern)
    columns = [label_column] if isinstance(label_column, str) else label_column
    found, occurrences = read_occurrences(annotations, columns, average_over)
    if not isinstance(clips, Clips):
        clips = NO_CLIPS if clips is None else read_clips(clips)
    table = None if regions is None else read_regions(regions)
    if table and Regions(table).match_files(found).max(initial=-1) >= 0:
        if average_over:
            raise SettingError(f"{option('average_over')} cannot be combined with regions.")
        found, parts = cut_reference(found, table, clips, scene_pattern, annotated_only=True)
        found, occurrences = read_occurrences(found, columns, None)
        clips, scene_pattern = parts.table, None
    scenes = clips.select(found.clips, found.source).list_scenes(found.scenes, scene_pattern)
    scene_by_clip = dict(zip(found.clips, scenes, strict=True))
    if not len(found.events):
        raise InputError(f"{found.source} has no events to derive an incidence from.")
    ratings = {(rater, scene_by_clip[clip], label): 1.0 for rater, clip, label in occurrences}
    cells, averaging = average_ratings(ratings, average_over)
    origin = Path(found.source).name
    size = f"{counted(len(found.events), 'event')} in {counted(len(found.clips), 'clip')}"
    name = name or ("derived" if origin == "the annotations" else derive_clip_name(origin))
    source = f"derived from {origin} ({size}){averaging}"
    return IncidenceData(cells, name, source, notices=found.notices)
