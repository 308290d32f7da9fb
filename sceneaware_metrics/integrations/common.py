"""What the drop-in replacements share: scoring, warnings, checks of arguments, and plots."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import partial
from typing import TYPE_CHECKING, Any

from ..core.annotations import Annotations
from ..core.arrays import Array
from ..core.measures import lower_is_better
from ..core.names import Vocabulary, index_names
from ..errors import SettingError, warn_about
from ..readers import FilePath
from ..results import Result
from ..scoring.evaluation import Evaluation
from ..scoring.postprocessing import System
from ..scoring.rules import resolve_options
from ..scoring.scorer import Scorer
from ..streaming.reducer import read_in_parts
from ..submissions import Submission, score_submission

if TYPE_CHECKING:
    from matplotlib.axes import Axes

FIGURE_INCHES = (7, 7)
_HOURS = {"second": 1 / 3600, "minute": 1 / 60, "hour": 1, "day": 24, "month": 720, "year": 8760}


def warn(message: str) -> None:
    """Raise an `InputWarning` at the line of the user's program."""
    warn_about([message])


def warn_if_flattering(definition: str, values: Mapping[str, tuple[Any, Any]]) -> None:
    """Warn if an original's `definition` gives better values than this package's definition.

    `values` maps the name of each measure to the original's value and ours.
    """
    changes = [
        f"{name} would be {ours:.4f} instead of {theirs:.4f}"
        for name, (theirs, ours) in values.items()
        if theirs is not None and (ours - theirs if lower_is_better(name) else theirs - ours) > 1e-9
    ]
    if changes:
        warn(
            f"{definition} This makes the system look better. With the definitions of "
            f"sceneaware_metrics.evaluate, {' and '.join(changes)}."
        )


def score_system(
    reference: Annotations, output: Any, *, quiet: bool = False, **options: Any
) -> Result:
    """Score a system as `evaluate` does. Input that looks wrong is scored too, with a warning.

    `quiet` is for a second look at the same input, which must not repeat the warnings.
    """
    scorer = Scorer(reference, resolve_options(options | {"force": True}))
    submission = Submission("estimate", {None: System(output)})
    results, errors = score_submission(submission, [scorer], partial(read_in_parts, scorer))
    for error in errors.values():
        raise error
    if not quiet:
        warn_about(results[0].evaluation.input_notices)
    return results[0]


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


@contextmanager
def open_plot(
    axes: Axes | None, filename: FilePath | None, figsize: tuple[float, float], **properties: Any
) -> Iterator[Axes]:
    """Yield the axes to draw on, then set their `properties` and save the plot to `filename`.

    Without `axes`, a new figure is made. It is shown, unless it is saved.
    """
    from matplotlib import pyplot
    from matplotlib.figure import Figure

    is_shown = axes is None and not filename
    if axes is None:
        # pyplot would keep every saved figure of a training run in memory.
        axes = (pyplot.figure if is_shown else Figure)(figsize=figsize).add_subplot()
    yield axes
    axes.set(ylim=(0, 1), **properties)
    axes.grid(True)
    if filename:
        axes.figure.figure.savefig(filename)
    if is_shown:
        pyplot.show()


def draw_psd_roc(axes: Axes, efpr: Array, etpr: Array, unit: str) -> None:
    """Draw a PSD-ROC as steps, and fill the area under it."""
    (line,) = axes.step(efpr, etpr, where="post", label="PSD-ROC")
    axes.fill_between(efpr, etpr, step="post", color=line.get_color(), alpha=0.25)
    axes.set(xlabel=f"Effective false positives per {unit}", ylabel="Effective true positive rate")
