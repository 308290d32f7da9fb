"""The folds of a cross-validation as one result."""

from collections.abc import Iterable

from ..errors import SettingError
from ..results import Result
from ..scoring.folds import pooled


def pool(results: Iterable[Result], *, name: str = "pooled") -> Result:
    """Join the results of a cross-validation's folds, as if all clips were scored at once.

    Counts are added before any rate is taken, and intervals resample the clips of all folds.

    Args:
        results: One per fold, on clips of its own. Each may have its own incidence and
            post-processing; all other rules must be the same. PSDS and the areas are refused.
        name: What the result calls the system.

    Returns:
        The `Result`. Its `conflicts`, and `present` in `by_scene_class`, refer to the union of
        the incidences.

    >>> def fold(clip, classes):
    ...     ref, est = [(clip, "home", 0, 2, "dog")], [(clip, 0, 2, "dog"), (clip, 0, 1, "fan")]
    ...     return sam.evaluate(ref, est, {"home": classes})
    >>> micro = sam.pool([fold("a", ["dog", "fan"]), fold("b", ["dog"])]).micro
    >>> micro["tp"], micro["fp1"], micro["fp2"]
    (4, 1, 1)
    """
    folds = list(results) if isinstance(results, Iterable) else []
    if not folds or not all(isinstance(fold, Result) for fold in folds):
        raise SettingError("`pool` takes a list of results, one for each fold.")
    return Result(name, pooled([fold.evaluation for fold in folds]))
