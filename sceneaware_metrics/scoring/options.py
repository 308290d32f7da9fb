"""How an option is declared. The declarations themselves are the fields of `rules.Rules`."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from difflib import get_close_matches
from enum import Enum
from pathlib import Path
from typing import Any

from ..core.annotations import Annotations
from ..core.scores import Scores
from ..criteria import Criterion
from ..readers import OperatingPoints, ScoreFiles, TableLike
from .incidence import Incidence

EventsLike = TableLike | Scores | Annotations
OutputLike = EventsLike | OperatingPoints | ScoreFiles
IncidenceLike = Incidence | TableLike
CriterionLike = Criterion | str
ColumnsLike = str | Iterable[str] | Mapping[str, Any]

# The keywords of sed_eval, psds_eval and sed_scores_eval, which their users try first.
_NAMES_IN_OTHER_TOOLS = {
    "audio_durations": "clips",
    "metadata": "clips",
    "dtc_threshold": "dtc",
    "gtc_threshold": "gtc",
    "cttc_threshold": "cttc",
    "t_collar": "collar",
    "onset_collar": "collar",
    "offset_collar": "collar",
    "offset_collar_rate": "offset_ratio",
    "percentage_of_length": "offset_ratio",
    "evaluate_offset": "onset_only",
    "evaluate_onset": "offset_only",
    "time_resolution": "segment_length",
    "event_label_list": "classes",
    "class_names": "classes",
    "num_jobs": "jobs",
    "n_jobs": "jobs",
}


class Topic(str, Enum):
    """The heading under which `--help` lists an option."""

    MAIN = "Main options"
    MATCHING = "How events match"
    SCOPE = "What is scored"
    READING = "How tables are read"
    POSTPROCESSING = "From scores to detections"
    UNCERTAINTY = "Uncertainty"
    OUTPUT = "More output"


@dataclass(frozen=True)
class Option:
    """One option: a keyword of the library, a flag of the commands and a key of rules files."""

    topic: Topic
    help: str
    types: tuple[Any, ...]
    """What a flag or a rules file may give. `Path` is text that names a file, `bool` makes a flag
    without a value, and a list of texts or paths makes a flag that can be repeated."""
    metavar: str | None = None
    """What `--help` shows for the value."""
    convert: Callable[[Any], Any] | None = None
    """Checks the value and reads any file, to give the value that `Rules` holds."""
    allowed_beside_rules: bool = False
    """Whether it may be given beside a rules file, because it leaves the rules as they are."""
    organiser_only: bool = False
    """Whether the participants of a challenge may lack it, so that `check` must do without."""

    @property
    def names_files(self) -> bool:
        return Path in self.types or list[Path] in self.types


def declare(
    default: Any, topic: Topic, help: str, *types: Any, compare: bool = True, **details: Any
) -> Any:
    """Make a field of `Rules` that is also an option. Most arguments are those of `Option`.

    `compare` is False for an option that cannot change any result.
    """
    metadata = {"option": Option(topic, help, types, **details)}
    return field(default=default, compare=compare, metadata=metadata)


def suggest_option(name: str, known: Iterable[str]) -> str:
    """Return a question that proposes the option that was probably meant, if there is one."""
    close = get_close_matches(_NAMES_IN_OTHER_TOOLS.get(name, name[:100]), list(known), 1, 0.75)
    return f" Did you mean {close[0]!r}?" if close else ""
