"""How a command ends: a message and an exit status, never a traceback."""

import os
import sys
from collections.abc import Sequence

import click

from ..errors import InputError, SettingError
from ..output.markup import plain

BAD_DATA, BAD_USAGE, INTERRUPTED, CLOSED_PIPE = 1, 2, 130, 141


def run(command: click.Command, name: str, arguments: Sequence[str]) -> None:
    try:
        with command.make_context(name, list(arguments)) as context:
            command.invoke(context)
        sys.stdout.flush()
    except click.exceptions.Exit as stop:
        sys.exit(stop.exit_code)
    except click.ClickException as error:
        error.show()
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


def say(kind: str, message: str) -> None:
    click.echo(f"{kind}: " + "\n".join(map(plain, message.split("\n"))), err=True)


def _fail(message: str, status: int) -> None:
    say("Error", message)
    sys.exit(status)
