"""Renaming and merging classes."""

from typing import Any

from .names import Vocabulary
from .readers.lookups import read_label_map


class LabelMap:
    """Each listed label gets its new name, once. Labels that get the same name become one class."""

    def __init__(self, table: Any = None) -> None:
        self.new_names = {} if table is None else read_label_map(table)
        self._old_names = Vocabulary(self.new_names)
        self.is_idle = table is not None
        """Whether there is a map, and it has renamed nothing so far."""

    def __call__(self, label: str) -> str:
        if not self.new_names:
            return label
        if (old := self._old_names.find(label, "the label map")) is None:
            return label
        self.is_idle = False
        return self.new_names[old]
