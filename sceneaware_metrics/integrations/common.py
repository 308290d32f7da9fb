"""What the drop-in replacements share: scoring, warnings and checks of their arguments."""

import sys
import warnings
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from ..core.annotations import Annotations
from ..core.measures import lower_is_better
from ..core.names import Vocabulary, index_names
from ..errors import SettingError
from ..scoring.evaluation import Evaluation
from ..scoring.rules import resolve
from ..scoring.scorer import Scorer
from ..scoring.system import System

_FOLDER = str(Path(__file__).parent)
_HOURS = {"second": 1 / 3600, "minute": 1 / 60, "hour": 1, "day": 24, "month": 720, "year": 8760}


def warn(message: str) -> None:
    """Raise a warning that points to the line of the user's program, however deep the call is."""
    frame, level = sys._getframe(), 1
    while frame.f_back and frame.f_code.co_filename.startswith(_FOLDER):
        frame, level = frame.f_back, level + 1
    warnings.warn(message, stacklevel=level)


def warn_if_flattering(
    definition: str, values: Mapping[str, Any], strict: Mapping[str, Any]
) -> None:
    """Warn if an original's `definition` gives better `values` than this package's definition.

    The values that are compared are those in `strict`, which follow this package's definition.
    """
    changes = [
        f"{name} would be {value:.4f} instead of {values[name]:.4f}"
        for name, value in strict.items()
        if values[name] is not None
        and (values[name] - value) * (-1 if lower_is_better(name) else 1) > 1e-9
    ]
    if changes:
        warn(
            f"{definition} This flatters the system. With the definitions of "
            f"sceneaware_metrics.evaluate, {' and '.join(changes)}."
        )


def score_system(reference: Annotations, output: Any, **options: Any) -> Evaluation:
    """Score a system's output. Input that looks wrong is scored too, with a warning."""
    scorer = Scorer(reference, resolve(options | {"force": True}))
    (evaluation,) = scorer.score_all(System(output), "the system")
    for notice in evaluation.notices:
        warn(notice)
    return evaluation


def index_labels(labels: Sequence[Any], evaluation: Evaluation) -> dict[Any, int]:
    """Find each label's index among the scored classes, which an incidence may have respelled."""
    known = Vocabulary(evaluation.classes)
    names = [known.find(str(label).strip(), "the classes") for label in labels]
    return dict(zip(labels, index_names(names, evaluation.classes).tolist(), strict=True))


def check_beta(beta: float) -> None:
    """Refuse any F-beta score other than F1."""
    if beta != 1:
        raise SettingError(f"beta must be 1, not {beta}. Only the F1 score is offered.")


def convert_to_hours(unit: str) -> float:
    """Return the number of hours in a unit of time, such as "minute"."""
    if unit not in _HOURS:
        raise SettingError(f"The unit of time must be one of {', '.join(_HOURS)}, not {unit!r}.")
    return _HOURS[unit]
