"""The reference of few-shot bioacoustics: a folder per subset, and rows marked POS or UNK."""

from dataclasses import replace
from typing import Any

import numpy as np

from ..core.annotations import DEFAULT_LABEL, Annotations
from ..errors import InputError, listed
from .annotations import Reading
from .files import as_one
from .folders import folder_files
from .sources import read_reference
from .text import FilePath, is_folder

_ONLY_SUBSET = "all"


def read_few_shot(data: Any, reading: Reading) -> tuple[Annotations, Annotations]:
    """The events and the optional events, without labels. Each clip's scene is its subset."""
    if is_folder(data):
        found = as_one(data, _subsets(data, reading), reading)
    else:
        found = _in_subset(read_reference(data, reading, "the reference"), _ONLY_SUBSET)
    marks = [label.upper() for label in found.labels]
    if "POS" not in marks:
        raise InputError(
            f"{found.source} has no POS rows, only {listed(found.labels)}. A few-shot reference "
            "has the columns Audiofilename, Starttime, Endtime and Q."
        )

    def marked(mark: str) -> Annotations:
        kept = np.where(np.array(marks) == mark, 0, -1)
        events = found.events.renumber(np.arange(len(found.clips)), kept)
        return replace(found, labels=[DEFAULT_LABEL], events=events, unlabelled=True)

    return marked("POS"), marked("UNK")


def _subsets(folder: FilePath, reading: Reading) -> list[Annotations]:
    """A table's subset is the folder that it lies in, at whatever depth."""
    files = folder_files(folder)
    subsets = [name.rpartition("/")[0] for name in files]
    if any(subsets) and (loose := [name for name in files if "/" not in name]):
        raise InputError(
            f"{folder} has a folder per subset, but {listed(loose)} lies in none. Move it into "
            "its subset, or out of the reference."
        )
    return [
        _in_subset(read_reference(file, reading, "the reference"), subset or _ONLY_SUBSET)
        for file, subset in zip(files.values(), subsets, strict=True)
    ]


def _in_subset(found: Annotations, name: str) -> Annotations:
    return replace(found, scenes=found.scenes or [(clip, name) for clip in found.clips])
