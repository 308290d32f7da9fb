"""The folders in which `train-sed` keeps its runs."""

from pathlib import Path

from ..core.tracks import DEFAULT_THRESHOLD
from ..errors import InputError
from .files import parse_json, read_text

_SETTINGS = "settings.json"


def is_run(folder: Path) -> bool:
    marks = ("checkpoint.pt", "history.tsv")  # the large checkpoint may have been deleted
    return (folder / _SETTINGS).is_file() and any((folder / name).exists() for name in marks)


def runs_in(folder: Path) -> list[Path]:
    """The seeds, if this is the folder of a method."""
    return sorted(filter(is_run, folder.glob("*")))


def scores_of(run: Path) -> Path:
    if not (run / "history.tsv").exists():  # written last, so any scores are of an earlier epoch
        raise InputError(f"The run {run} is unfinished. Repeat its train-sed command.")
    if not (run / "scores").is_dir():
        raise InputError(f"The run {run} has no scores of events. Leave it out.")
    return run / "scores"


def postprocess_of(run: Path) -> Path | float | None:
    """Its file, or else its threshold if that is not the default. Release 0.1.0 wrote no file."""
    if (tuned := run / "postprocess.json").exists():
        return tuned
    recipe = parse_json(read_text(run / _SETTINGS), run / _SETTINGS).get("recipe")
    threshold = recipe.get("threshold") if isinstance(recipe, dict) else None
    return None if threshold == DEFAULT_THRESHOLD else threshold
