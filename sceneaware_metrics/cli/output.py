"""All that the commands write: results, messages, progress bars, and the checks of output files."""

import os
import sys
import time
from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import contextmanager, suppress
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any

import click

from ..atomic import write_text
from ..errors import InputError, SettingError, escape_controls
from ..progress import listener

BAD_DATA, BAD_USAGE, INTERRUPTED, CLOSED_PIPE = 1, 2, 130, 141
SECONDS_BEFORE_BAR = 0.5  # so that quick runs never load rich
PIECES_AT_ONCE = 100
FORMAT_BY_EXTENSION = {
    ".json": "json",
    ".csv": "csv",
    ".md": "markdown",
    ".tex": "latex",
    ".html": "html",
}
_OTHER_EXTENSIONS = {".gz", ".ods", ".pdf", ".png", ".tsv", ".xls", ".xlsx"}

Renderer = Callable[[str, Callable[[str], str]], str | Iterable[str]]
"""Takes the name of a format and a function that makes text bold, and returns the output.

A large output can come in pieces.
"""


def tell(message: str) -> None:
    """Write a message to stderr. If stderr is closed, the command goes on without it."""
    if sys.stderr is None:
        return
    try:
        # Progress bars replace sys.stderr, to keep such lines above them.
        click.echo("\n".join(map(escape_controls, message.split("\n"))), sys.stderr)
    except OSError:
        sys.stderr = None  # or Python would fail to flush it on exit


def say(kind: str, *messages: str) -> None:
    """Write messages of one kind, such as "Notice" or "Error", to stderr."""
    for message in messages:
        tell(f"{kind}: {message}")


def print_output(content: str) -> None:
    """Write to stdout: in the terminal's encoding, or as UTF-8 if it is a pipe or a file."""
    if sys.stdout is None:
        raise InputError("The standard output is closed. Name a file with --output.")
    if sys.stdout.isatty():
        encoding = sys.stdout.encoding
        click.echo(content.encode(encoding, "backslashreplace").decode(encoding), nl=False)
        return
    rest = memoryview(content.encode(errors="backslashreplace"))
    while rest:  # an unbuffered stream may take only a part
        rest = rest[sys.stdout.buffer.write(rest) :]
    sys.stdout.buffer.flush()


def write_result(render: Renderer, format: str | None, output: str | None) -> None:
    """Write a result to the output file or to stdout. The file's extension implies a format."""
    format = format or FORMAT_BY_EXTENSION.get(Path(output or "").suffix.lower(), "text")
    if output is not None:
        write_text(output, render(format, str))
        return
    is_styled = sys.stdout and sys.stdout.isatty() and not os.environ.get("NO_COLOR")
    text = render(format, partial(click.style, bold=True) if is_styled else str)
    pieces = iter([text] if isinstance(text, str) else text)
    while batch := "".join(islice(pieces, PIECES_AT_ONCE)):
        print_output(batch)


def shares_screen_with_stderr(format: str | None, output: str | None) -> bool:
    """Tell whether the output is plain text that lands among the messages, as on a terminal."""
    if output is not None or format not in (None, "text"):
        return False
    try:
        return os.path.sameopenfile(sys.stdout.fileno(), sys.stderr.fileno())
    except (AttributeError, OSError):  # one of them is closed, or is not a file
        return False


def check_extension(
    name: str | None, flag: str = "--output", fitting: Collection[str] = FORMAT_BY_EXTENSION
) -> None:
    """Refuse a file name that promises a kind of content that the option does not write."""
    extension = Path(name or "").suffix.lower()
    if extension in {*FORMAT_BY_EXTENSION, *_OTHER_EXTENSIONS} - {*fitting}:
        raise SettingError(f"{flag} writes no {extension} file. Use {' or '.join(fitting)}.")


def check_outputs(outputs: Iterable[str | None], inputs: Iterable[Any]) -> None:
    """Refuse, before any work, an output that would replace an input or cannot be written."""
    sources = [Path(name).resolve() for name in inputs if name and Path(name).exists()]
    targets: set[Path] = set()
    for name in outputs:
        if name is None:
            continue
        with suppress(FileNotFoundError, NotADirectoryError):
            Path(name).stat()  # raises a clear OSError for a loop of links
        target = Path(name).resolve()
        if target.is_dir():
            raise SettingError(f"The output {name!r} is a folder. Name a file.")
        if Path(name).exists() and not Path(name).is_file():
            continue
        for source in sources:
            if source in target.parents or (target.exists() and target.samefile(source)):
                place = "lies in the input folder" if source.is_dir() else "is also the input"
                raise SettingError(f"The output {name} {place} {source.name}. Write it elsewhere.")
        if target in targets:
            raise SettingError(
                f"Two outputs would both be written to {name}. Give them different names."
            )
        targets.add(target)
        if not target.parent.is_dir():
            raise InputError(f"{name} cannot be written: its folder does not exist. Create it.")
        if not all(os.access(path, os.W_OK) for path in (target.parent, target) if path.exists()):
            raise InputError(f"{name} cannot be written: permission denied. Write it elsewhere.")


@contextmanager
def show_progress() -> Iterator[None]:
    """Show a progress bar on the terminal for each loop that turns out to be long."""
    bars: Any = None

    def follow(items: Iterable[Any], description: str, total: int) -> Iterator[Any]:
        nonlocal bars
        start, task = time.monotonic(), None
        try:
            for done, item in enumerate(items, 1):
                yield item
                if task is None and time.monotonic() - start > SECONDS_BEFORE_BAR:
                    bars = bars or _make_bars()
                    task = bars.add_task(description, total=total or None)
                    bars.start()
                if task is not None:
                    bars.update(task, completed=done)
        finally:
            if task is not None:
                bars.remove_task(task)
                if not bars.tasks:  # so that results can be printed
                    bars.stop()

    token = listener.set(follow if sys.stderr and sys.stderr.isatty() else None)
    try:
        yield
    finally:
        listener.reset(token)
        if bars:
            bars.stop()


def _make_bars() -> Any:
    from rich.console import Console
    from rich.progress import Progress

    return Progress(console=Console(stderr=True), transient=True, redirect_stdout=False)
