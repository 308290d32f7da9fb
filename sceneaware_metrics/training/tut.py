"""Download the papers' data: the recordings of Tampere University and the authors' annotations."""

import json
import re
import shutil
import time
from collections.abc import Callable
from contextlib import suppress
from http import HTTPStatus
from pathlib import Path
from typing import Any, NamedTuple
from zipfile import BadZipFile, ZipFile

import requests
from urllib3.exceptions import InvalidHeader
from urllib3.util import Retry

from sceneaware_metrics import InputError, __version__
from sceneaware_metrics.atomic import atomic_write, write_text
from sceneaware_metrics.progress import track_progress
from sceneaware_metrics.training.audio import compute_checksum
from sceneaware_metrics.training.data import read_split

TERMS = (
    "The recordings are TUT Sound Events and TUT Acoustic Scenes 2016 and 2017, by A. Mesaros, "
    "T. Heittola and T. Virtanen (Tampere University). They were labelled by these authors and by "
    "N. Tonami, K. Imoto and colleagues. Licence: for non-commercial use only. The documentation "
    "archive of each data set has the full terms."
)
ARCHIVES_FOLDER = "archives"
RECEIPT_VERSION = 1

# Zenodo has refused the default User-Agent. Ranges count bytes as sent, so ask for no compression.
_HEADERS = {"User-Agent": f"sceneaware-metrics/{__version__}", "Accept-Encoding": "identity"}
_TEMPORARY_STATUSES = (408, 429, 500, 502, 503, 504)
_BLOCK_BYTES = 2**18
_TRIES = 5  # The number of tries in a row that may make no progress.
_LONGEST_WAIT_SECONDS = 600
_NETWORK_ADVICE = "Check the network and any proxy settings."
_RESUME_ADVICE = "The part that has arrived is kept, and the same command continues from there."


class Download(NamedTuple):
    """A published file, and the path at which it is saved."""

    path: Path
    url: str
    size: int
    md5: str

    @property
    def is_archive(self) -> bool:
        return self.path.suffix == ".zip"

    @property
    def receipt(self) -> Path:
        """The file that lists an archive's content, so that the archive itself can be deleted."""
        return self.path.with_suffix(".json")


class _TemporaryFailure(Exception):
    """A failure that is worth another try. Its arguments are the cause, advice and a wait in s."""


def read_catalogue() -> list[dict[str, Any]]:
    """Read the address, size and checksum of each published file."""
    return json.loads(Path(__file__).with_suffix(".json").read_bytes())["downloads"]  # type: ignore[no-any-return]


def list_downloads(root: Path) -> list[Download]:
    """List the published files, except for the archives that are already unpacked in `root`."""
    downloads = []
    for entry in read_catalogue():
        name = entry["url"].rpartition("/")[2]
        folder = root / ARCHIVES_FOLDER if name.endswith(".zip") else root
        downloads.append(Download(folder / name, **entry))
    return [download for download in downloads if not _is_unpacked(download, root)]


def fetch(downloads: list[Download], root: Path, report: Callable[[str], None]) -> None:
    """Download and unpack the files, then check that every annotated recording is present.

    `report` gets a message before each wait.
    """
    for download in track_progress(downloads, "Files"):
        if not download.path.exists():
            _download_with_retries(download, report)
        elif compute_checksum(download.path, "md5") != download.md5:
            # It may be the user's corrected copy, so it is not replaced.
            raise InputError(
                f"{download.path} differs from the published file. Move it elsewhere and try again."
            )
        if download.is_archive:
            _unpack(download, root)
    for download in downloads:
        if not download.is_archive:
            read_split(download.path)


def _download_with_retries(download: Download, report: Callable[[str], None]) -> None:
    """Download a file. It appears at its path only when it is complete and its checksum fits."""
    path, url, size, md5 = download
    partial = Path(f"{path}.part")
    path.parent.mkdir(parents=True, exist_ok=True)
    partial.touch()
    failures, furthest = 0, partial.stat().st_size
    while partial.stat().st_size < size:
        try:
            _continue_download(download, partial)
        except _TemporaryFailure as failure:
            cause, advice, requested_wait = failure.args
            if (arrived := partial.stat().st_size) > furthest:
                failures, furthest = 0, arrived
            failures += 1
            wait = max(requested_wait, 2**failures)
            if failures == _TRIES or wait > _LONGEST_WAIT_SECONDS:
                raise InputError(
                    f"{url} could not be fetched: {cause}. {advice} {_RESUME_ADVICE}"
                ) from failure
            report(f"{path.name}: {cause}. Trying again in {wait:.0f} s.")
            time.sleep(wait)
    if compute_checksum(partial, "md5") != md5:
        partial.unlink()
        raise InputError(
            f"{url} arrived with a wrong checksum and was deleted. Run the command again. If this "
            "happens again, a proxy alters the file or the published file has changed."
        )
    partial.replace(path)


def _continue_download(download: Download, partial: Path) -> None:
    """Request the bytes that the partial file lacks, and append them."""
    arrived = partial.stat().st_size
    headers = _HEADERS | ({"Range": f"bytes={arrived}-"} if arrived else {})
    try:
        with (
            requests.get(download.url, headers=headers, stream=True, timeout=60) as response,
            partial.open("ab") as file,
        ):
            _check_status(response, download, partial)
            # A server may ignore the range and send the whole file. The bytes that have already
            # arrived are then skipped, so that a failure cannot lose them.
            position = arrived if response.status_code == HTTPStatus.PARTIAL_CONTENT else 0
            expected = download.size - position
            _check_content(response, expected)
            blocks = response.iter_content(_BLOCK_BYTES)
            for block in track_progress(blocks, partial.stem, expected // _BLOCK_BYTES + 1):
                file.write(block[max(arrived - position, 0) :])
                position += len(block)
    except requests.exceptions.SSLError as error:
        advice = "If your network inspects traffic, name its certificate in REQUESTS_CA_BUNDLE."
        raise _TemporaryFailure(f"the secure connection failed ({error})", advice, 0) from error
    except requests.RequestException as error:
        cause = f"the connection failed ({type(error).__name__})"
        raise _TemporaryFailure(cause, _NETWORK_ADVICE, 0) from error
    except OSError as error:
        raise InputError(
            f"{partial} could not be written: {error.strerror}. Make room, or check that you may "
            f"write there. {_RESUME_ADVICE}"
        ) from error
    if position < download.size:
        raise _TemporaryFailure("the file ended early", _NETWORK_ADVICE, 0)


def _check_status(response: requests.Response, download: Download, partial: Path) -> None:
    """Raise an error with advice that fits the status, unless the request succeeded."""
    status = response.status_code
    cause = f"the server answers {status} {response.reason}"
    if status == HTTPStatus.REQUESTED_RANGE_NOT_SATISFIABLE:
        partial.write_bytes(b"")
        raise _TemporaryFailure(cause, "The published file may have changed.", 0)
    if status in _TEMPORARY_STATUSES:
        wait = 0.0
        with suppress(InvalidHeader):
            wait = Retry().parse_retry_after(response.headers.get("Retry-After", "0"))
        when = f"in {wait / 60:.0f} minutes" if wait > _LONGEST_WAIT_SECONDS else "later"
        raise _TemporaryFailure(cause, f"It is busy or down, so try again {when}.", wait)
    if not response.ok:
        is_gone = status in (HTTPStatus.NOT_FOUND, HTTPStatus.GONE)
        advice = (
            "The file has moved: search for its name" if is_gone else "Download it with a browser"
        )
        raise InputError(
            f"{download.url} could not be fetched: {cause}. {advice}, save it as {download.path} "
            "and run the command again."
        )


def _check_content(response: requests.Response, expected_bytes: int) -> None:
    """Reject an error page that a server or a proxy sends with a status that means success."""
    length = response.headers.get("Content-Length", "")
    is_short = length.isdecimal() and int(length) < expected_bytes
    if is_short or "html" in response.headers.get("Content-Type", "").lower():
        raise _TemporaryFailure(
            "the server sent something other than the file, probably an error page",
            "Open the address in a browser to see what it says.",
            0,
        )


def _unpack(download: Download, root: Path) -> None:
    """Unpack an archive into its data set's folder, whether or not it contains such a folder."""
    data_set, files = download.path.name.partition(".")[0], []
    try:
        with ZipFile(download.path) as archive:
            for member in archive.infolist():
                if member.is_dir():
                    continue
                if member.filename.startswith("/") or ".." in member.filename.split("/"):
                    raise BadZipFile(f"{member.filename} leads out of the folder")
                name = data_set + "/" + re.sub("^TUT-[^/]*/", "", member.filename)
                files.append(name)
                if not (target := root / name).exists():
                    target.parent.mkdir(parents=True, exist_ok=True)
                    with atomic_write(target) as temporary, temporary.open("wb") as file:
                        shutil.copyfileobj(archive.open(member), file)
    except BadZipFile as error:
        raise InputError(f"{download.path} cannot be unpacked: {error}.") from error
    receipt = {"format_version": RECEIPT_VERSION, "md5": download.md5, "files": files}
    write_text(download.receipt, json.dumps(receipt))


def _is_unpacked(download: Download, root: Path) -> bool:
    """Tell whether all the files in the archive's receipt are present."""
    try:
        receipt = json.loads(download.receipt.read_bytes())
        is_current = (receipt["format_version"], receipt["md5"]) == (RECEIPT_VERSION, download.md5)
        return is_current and all((root / file).exists() for file in receipt["files"])
    except (FileNotFoundError, KeyError, TypeError, ValueError):
        return False
