"""Getting one large file over an unreliable connection."""

import time
from collections.abc import Callable
from contextlib import suppress
from http import HTTPStatus
from pathlib import Path

import requests
from urllib3.exceptions import InvalidHeader
from urllib3.util import Retry

from sceneaware_metrics import InputError, __version__
from sceneaware_metrics.progress import track_progress
from sceneaware_metrics.training.checksums import file_digest

# Zenodo has refused the default User-Agent. Ranges count bytes as sent, so ask for no compression.
_HEADERS = {"User-Agent": f"sceneaware-metrics/{__version__}", "Accept-Encoding": "identity"}
_PASSING_STATUSES = (408, 429, 500, 502, 503, 504)
_BLOCK_BYTES = 2**18
_TRIES = 5  # in a row that get no further
_LONGEST_WAIT = 600  # seconds
_RESUME = "What has arrived is kept, and the same command goes on from there."


class _Setback(Exception):
    """A failure that may pass."""

    def __init__(self, cause: str, advice: str, wait: float = 0) -> None:
        self.cause, self.advice, self.wait = cause, advice, wait


def retrieve(url: str, size: int, md5: str, path: Path, tell: Callable[[str], None]) -> None:
    """`path` appears only once it is whole and checked. `tell` hears of each wait."""
    partial = path.with_name(f"{path.name}.part")
    path.parent.mkdir(parents=True, exist_ok=True)
    partial.touch()
    failures, furthest = 0, partial.stat().st_size
    while partial.stat().st_size < size:
        try:
            _go_on(url, size, partial)
        except _Setback as setback:
            arrived = partial.stat().st_size
            failures, furthest = (1, arrived) if arrived > furthest else (failures + 1, furthest)
            wait = max(setback.wait, 2**failures)
            if failures == _TRIES or wait > _LONGEST_WAIT:
                raise InputError(
                    f"{url} could not be fetched: {setback.cause}. {setback.advice} {_RESUME}"
                ) from setback
            tell(f"{path.name}: {setback.cause}. Trying again in {wait:.0f} s.")
            time.sleep(wait)
    if file_digest(partial, "md5") != md5:
        partial.unlink()
        raise InputError(
            f"{url} arrived with a wrong checksum and was discarded. Run the command again. "
            "If that repeats, a proxy alters the file or the published one has changed."
        )
    partial.replace(path)


def _go_on(url: str, size: int, partial: Path) -> None:
    """Asks for what `partial` lacks, and adds it."""
    arrived = partial.stat().st_size
    headers = _HEADERS | ({"Range": f"bytes={arrived}-"} if arrived else {})
    try:
        with requests.get(url, headers=headers, stream=True, timeout=60) as reply:
            _check_status(reply, url, partial)
            resumed = reply.status_code == HTTPStatus.PARTIAL_CONTENT  # or else it starts over
            blocks = -(-(size - arrived if resumed else size) // _BLOCK_BYTES)
            with partial.open("ab" if resumed else "wb") as out:
                out.writelines(
                    track_progress(reply.iter_content(_BLOCK_BYTES), partial.stem, blocks)
                )
    except requests.exceptions.SSLError as error:
        raise _Setback(
            f"the secure connection failed ({error})",
            "If your network inspects traffic, name its certificate in REQUESTS_CA_BUNDLE.",
        ) from error
    except requests.RequestException as error:
        raise _Setback(
            f"the connection failed ({type(error).__name__})",
            "Check the network and any proxy settings.",
        ) from error
    except OSError as error:
        raise InputError(
            f"{partial} could not be written: {error.strerror}. Make room, or check that you may "
            f"write there. {_RESUME}"
        ) from error
    if partial.stat().st_size < size:
        raise _Setback("the file ended early", "Check the network and any proxy settings.")


def _check_status(reply: requests.Response, url: str, partial: Path) -> None:
    if reply.ok:
        return
    answer = f"the server answers {reply.status_code} {reply.reason}"
    if reply.status_code == HTTPStatus.REQUESTED_RANGE_NOT_SATISFIABLE:
        partial.write_bytes(b"")
        raise _Setback(answer, "The published file may have changed.")
    if reply.status_code in _PASSING_STATUSES:
        wait = 0.0
        with suppress(InvalidHeader):
            wait = Retry().parse_retry_after(reply.headers.get("Retry-After", "0"))
        when = f"in {wait / 60:.0f} minutes" if wait > _LONGEST_WAIT else "later"
        raise _Setback(answer, f"It is busy or down, so try again {when}.", wait)
    gone = reply.status_code in (HTTPStatus.NOT_FOUND, HTTPStatus.GONE)
    remedy = "The file has moved: look it up by its name" if gone else "Download it with a browser"
    raise InputError(
        f"{url} could not be fetched: {answer}. {remedy}, save it as {partial.with_suffix('')} "
        "and run the command again."
    )
