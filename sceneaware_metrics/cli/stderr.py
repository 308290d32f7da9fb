"""How the commands tell of notices and errors."""

import click

from ..errors import escape_controls


def say(kind: str, message: str) -> None:
    click.echo(f"{kind}: " + "\n".join(map(escape_controls, message.split("\n"))), err=True)
