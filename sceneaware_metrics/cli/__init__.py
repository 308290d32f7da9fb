"""The entry points of `score-sed` and `train-sed`. Only the commands print."""

import gc
import io
import os
import sys
from collections.abc import Callable
from importlib.util import find_spec
from typing import NoReturn

import click

from ..errors import InputError, SettingError, in_command
from .output import BAD_DATA, BAD_USAGE, CLOSED_PIPE, INTERRUPTED, say, show_progress, tell

TRAINING_PACKAGES = ("torch", "librosa", "soundfile", "requests", "matplotlib")

Invocation = tuple[click.Command, str, list[str]]
"""A command, with its name and its arguments."""


def score_sed() -> None:
    _run(_load_scoring)


def train_sed() -> None:
    _run(_load_training)


def _run(load: Callable[[], Invocation]) -> None:
    """Import and run a command. It ends with a message and an exit status, never a traceback."""
    token = in_command.set(True)
    try:
        command, name, arguments = load()
        with show_progress(), command.make_context(name, arguments) as context:
            command.invoke(context)
    except click.exceptions.Exit as stop:
        sys.exit(stop.exit_code)
    except click.ClickException as error:
        error.show(message := io.StringIO())
        tell(message.getvalue().removesuffix("\n"))
        sys.exit(error.exit_code)
    except InputError as error:
        _fail(str(error), BAD_USAGE if isinstance(error, SettingError) else BAD_DATA)
    except (KeyboardInterrupt, click.Abort):
        _fail("Interrupted.", INTERRUPTED)
    except MemoryError:
        _fail("There is not enough memory for this input. Score fewer clips at once.", BAD_DATA)
    except OSError as error:
        # Python flushes stdout once more on exit, which would fail again with a traceback.
        os.dup2(os.open(os.devnull, os.O_WRONLY), 1)
        if isinstance(error, BrokenPipeError):
            sys.exit(CLOSED_PIPE)
        _fail(f"{error.filename or 'The output'}: {error.strerror or error}.", BAD_DATA)
    finally:
        in_command.reset(token)


def _fail(message: str, status: int) -> NoReturn:
    say("Error", message)
    sys.exit(status)


def _load_scoring() -> Invocation:
    # What the imports create lives until the end. Collecting it only slows the start and the exit.
    gc.disable()
    from .score import score
    from .subcommands import SUBCOMMANDS

    gc.freeze()
    gc.enable()
    if len(sys.argv) > 1 and (word := sys.argv[1]) in SUBCOMMANDS:
        return SUBCOMMANDS[word], f"score-sed {word}", sys.argv[2:]
    return score, "score-sed", sys.argv[1:]


def _load_training() -> Invocation:
    if missing := [name for name in TRAINING_PACKAGES if find_spec(name) is None]:
        raise click.ClickException(
            f"train-sed needs the train extra ({', '.join(missing)} missing). In a clone of "
            'sceneaware-metrics, run: pip install ".[train]"'
        )
    from .train import main

    return main, "train-sed", sys.argv[1:]
