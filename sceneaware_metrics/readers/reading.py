"""What the user says about a side's tables, and how a message asks for more."""

import shlex
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from ..errors import choose_wording, option


class Reading(NamedTuple):
    """How to read a table of events."""

    label_columns: Sequence[str] = ()
    """Headers that hold the labels, in any table that has one of them."""
    confidence: bool = False
    """Whether the result depends on the confidences, so that a bad one is an error."""
    columns: tuple[tuple[str, str], ...] = ()
    """(role, header or number from 1) for each column that the user named. The role "ignore" may
    be given several times."""
    columns_keyword: str = "ref_columns"
    """The keyword that sets `columns` for this side, for messages."""
    chosen_classes: bool = False
    """Whether only some classes are scored, so that a row without a label can be left out."""
    untimed: bool = False
    """Whether tables without times are accepted, as they are for tagging."""
    where: tuple[str, ...] = ()
    """Conditions, COLUMN=VALUE or COLUMN!=VALUE, that a row must all meet to be an event."""
    onsets_only: bool = False
    """Whether offsets are not scored, so that a table may lack them."""

    def naming(self, columns: Mapping[str, str]) -> str:
        """The option that names these columns, beside those that are named already."""
        kept = dict(self.columns)
        if "event_labels" in columns:
            kept.pop("event_label", None)
        text = ",".join(f"{role}={name}" for role, name in {**kept, **columns}.items())
        return option(self.columns_keyword, choose_wording(text, shlex.quote(text)))
