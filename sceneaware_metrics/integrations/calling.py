"""How the stand-ins call the core: what it doubts is a warning, and is scored all the same."""

import sys
import warnings
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from ..core.annotations import Annotations
from ..core.names import Vocabulary, index_names
from ..errors import SettingError
from ..scoring.evaluation import Evaluation
from ..scoring.rules import resolve
from ..scoring.scorer import Scorer
from ..scoring.system import System

_FOLDER = str(Path(__file__).parent)
_HOURS = {"second": 1 / 3600, "minute": 1 / 60, "hour": 1, "day": 24, "month": 720, "year": 8760}


def warn(message: str) -> None:
    """Warn at the line of the user's program, however deep the call is."""
    frame, level = sys._getframe(), 1
    while frame.f_back and frame.f_code.co_filename.startswith(_FOLDER):
        frame, level = frame.f_back, level + 1
    warnings.warn(message, stacklevel=level)


def scored(reference: Annotations, output: Any, **keywords: Any) -> Evaluation:
    """The core's evaluation, with each of its notices as a warning."""
    scorer = Scorer(reference, resolve(keywords | {"force": True}))
    (evaluation,) = scorer.score_all(System(output), "the system")
    for notice in evaluation.notices:
        warn(notice)
    return evaluation


def rows_of(labels: Sequence[Any], evaluation: Evaluation) -> dict[Any, int]:
    """Where each label is among the scored classes, which an incidence may have respelled."""
    known = Vocabulary(evaluation.classes)
    names = [known.find(str(label).strip(), "the classes") for label in labels]
    return dict(zip(labels, index_names(names, evaluation.classes).tolist(), strict=True))


def check_beta(beta: float) -> None:
    if beta != 1:
        raise SettingError(f"beta must be 1, not {beta}. Only the F1 score is offered.")


def hours_in(unit: str) -> float:
    """The core's rates are per hour, and a stand-in's per `unit`."""
    if unit not in _HOURS:
        raise SettingError(f"The unit of time must be one of {', '.join(_HOURS)}, not {unit!r}.")
    return _HOURS[unit]
