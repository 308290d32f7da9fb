"""The entry points of `score-sed` and `train-sed`. Only the commands print."""

import sys
from importlib.util import find_spec

from .running import run

TRAINING_PACKAGES = ("torch", "librosa", "soundfile", "pooch", "matplotlib")


def score_sed() -> None:
    from .score import score
    from .subcommands import SUBCOMMANDS

    arguments = sys.argv[1:]
    if arguments and arguments[0] in SUBCOMMANDS:
        run(SUBCOMMANDS[arguments[0]], f"score-sed {arguments[0]}", arguments[1:])
    else:
        run(score, "score-sed", arguments)


def train_sed() -> None:
    if missing := [name for name in TRAINING_PACKAGES if find_spec(name) is None]:
        sys.exit(
            f"Error: train-sed needs the train extra ({', '.join(missing)} missing). In a clone "
            'of sceneaware-metrics, run: pip install ".[train]"'
        )
    from ..training.cli import main

    run(main, "train-sed", sys.argv[1:])
