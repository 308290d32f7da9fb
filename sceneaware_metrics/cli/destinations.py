"""Where a command's output goes."""

import os
import sys
from collections.abc import Callable, Collection, Iterable
from functools import partial
from pathlib import Path

import click

from ..atomic import write_text
from ..errors import InputError, SettingError
from ..results import CSV_FORMATS, FORMATS

_FORMAT_OF = {".json": "json", ".csv": "csv", ".md": "markdown", ".tex": "latex"}
_KNOWN_EXTENSIONS = {*_FORMAT_OF, ".gz", ".html", ".ods", ".pdf", ".png", ".tsv", ".xls", ".xlsx"}

FORMAT = click.Option(
    ["--format", "format_"],
    type=click.Choice(FORMATS),
    metavar="FORMAT",
    help=f"{', '.join(FORMATS)}.  [text]",
)
OUTPUT = click.Option(
    ["--output", "-o"],
    metavar="FILE",
    callback=lambda _context, _option, name: None if name == "-" else name,
    help="Write here, in the format of its extension.",
)


def check_extension(name: str | None, option: str, fitting: Collection[str] = _FORMAT_OF) -> None:
    """Refuse a file name that promises a kind of content that the option does not write."""
    extension = Path(name or "").suffix.lower()
    if extension in _KNOWN_EXTENSIONS and extension not in fitting:
        raise SettingError(f"{option} writes no {extension} file. Use {' or '.join(fitting)}.")


def check_outputs(outputs: Iterable[str | None], inputs: Iterable[str | Path | None]) -> None:
    """Refuse, before any work, an output that would replace an input or cannot be written."""
    sources = [Path(name).resolve() for name in inputs if name and Path(name).exists()]
    targets: set[Path] = set()
    for name in outputs:
        if name is None:
            continue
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
            raise SettingError(f"Two outputs would both be written to {name}. Name each its own.")
        targets.add(target)
        if not target.parent.is_dir():
            raise InputError(f"{name} cannot be written: its folder does not exist. Create it.")
        if not all(os.access(p, os.W_OK) for p in (target.parent, target) if p.exists()):
            raise InputError(f"{name} cannot be written: permission denied. Write it elsewhere.")


def joins_stderr(format_: str | None, output: str | None) -> bool:
    """Whether the output is prose that lands among the messages, as on a terminal."""
    if output is not None or format_ in ("json", *CSV_FORMATS):
        return False
    try:
        return os.path.sameopenfile(sys.stdout.fileno(), sys.stderr.fileno())
    except (AttributeError, OSError):  # one of them is closed, or no file
        return False


def deliver(
    render: Callable[[str, Callable[[str], str]], str], format_: str | None, output: str | None
) -> None:
    chosen = format_ or _FORMAT_OF.get(Path(output or "").suffix.lower(), "text")
    if output is not None:
        write_text(output, render(chosen, str))
        return
    if sys.stdout is None:
        raise InputError("The standard output is closed. Name a file with --output.")
    styled = sys.stdout.isatty() and not os.environ.get("NO_COLOR")
    content = render(chosen, partial(click.style, bold=True) if styled else str)
    if styled:
        click.echo(content, nl=False)
        return
    rest = memoryview(content.encode(errors="backslashreplace"))
    while rest:  # an unbuffered stream may take only a part
        rest = rest[sys.stdout.buffer.write(rest) :]
    sys.stdout.buffer.flush()
