"""Output files are written whole or not at all."""

import os
import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path


@contextmanager
def atomic_write(path: str | os.PathLike[str]) -> Iterator[Path]:
    """Yield a temporary path that replaces `path` if the block succeeds."""
    with suppress(FileNotFoundError):
        Path(path).stat()  # raises a clear OSError for a loop of links
    if Path(path).exists() and not Path(path).is_file():
        yield Path(path)  # a pipe or a device, which must not be replaced
        return
    target = Path(path).resolve()  # through a link, not over it
    temporary = target.with_name(f".{os.getpid()}.{target.name}")
    try:
        yield temporary
        if target.exists():
            shutil.copymode(target, temporary)
        temporary.replace(target)
    except OSError as error:
        if error.filename in (None, str(temporary)):
            error.filename = os.fspath(path)
        raise
    finally:
        temporary.unlink(missing_ok=True)


def write_text(path: str | os.PathLike[str], text: str | Iterable[str]) -> None:
    """Write a text, or its pieces, as a UTF-8 file: whole, or not at all."""
    with (
        atomic_write(path) as temporary,
        temporary.open("w", encoding="utf-8", errors="backslashreplace", newline="") as file,
    ):
        file.writelines([text] if isinstance(text, str) else text)
