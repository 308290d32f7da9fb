"""Fetching the papers' data: Tampere University's recordings and the authors' annotations."""

import json
import shutil
from collections.abc import Callable
from dataclasses import dataclass
from importlib import resources
from pathlib import Path, PurePosixPath
from zipfile import BadZipFile, ZipFile

from sceneaware_metrics import InputError
from sceneaware_metrics.atomic import atomic_write, write_text
from sceneaware_metrics.progress import track_progress
from sceneaware_metrics.training.checksums import file_digest
from sceneaware_metrics.training.labelled import LabelledAudio
from sceneaware_metrics.training.transfer import retrieve

TERMS = (
    "The recordings are TUT Sound Events and TUT Acoustic Scenes 2016 and 2017, by A. Mesaros, "
    "T. Heittola and T. Virtanen (Tampere University), who labelled them, as did N. Tonami, "
    "K. Imoto and colleagues. Licence: for non-commercial use only; each data set's documentation "
    "archive has the full terms."
)
ARCHIVES_FOLDER = "archives"
FORMAT_VERSION = 1
"""Of the receipts that list what an archive held."""


@dataclass(frozen=True)
class Download:
    url: str
    size: int
    md5: str

    @property
    def name(self) -> str:
        return self.url.rpartition("/")[2]

    @property
    def is_archive(self) -> bool:
        return self.name.endswith(".zip")

    def path(self, root: Path) -> Path:
        return root / ARCHIVES_FOLDER / self.name if self.is_archive else root / self.name

    def receipt(self, root: Path) -> Path:
        return self.path(root).with_suffix(".json")


def catalogue() -> list[Download]:
    text = resources.files("sceneaware_metrics.training").joinpath("tut.json").read_text()
    return [Download(**entry) for entry in json.loads(text)["downloads"]]


def to_download(downloads: list[Download], root: Path) -> list[Download]:
    return [each for each in downloads if not (each.path(root).exists() or _unpacked(each, root))]


def fetch(downloads: list[Download], root: Path, tell: Callable[[str], None]) -> None:
    """Gets and unpacks what is missing, then checks that every annotated recording is there."""
    for download in track_progress(downloads, "Files"):
        if not _unpacked(download, root):
            _retrieve(download, download.path(root), tell)
            if download.is_archive:
                _unpack(download, root)
    for download in downloads:
        if not download.is_archive:
            LabelledAudio.read(download.path(root), audio_root=root, scene_pattern=None)


def _retrieve(download: Download, path: Path, tell: Callable[[str], None]) -> None:
    if not path.exists():
        retrieve(download.url, download.size, download.md5, path, tell)
    elif file_digest(path, "md5") != download.md5:  # it may be someone's corrected copy
        raise InputError(f"{path} differs from the published file. Move it away and try again.")


def _unpack(download: Download, root: Path) -> None:
    """Into the data set's folder, whether or not the archive has such a folder at its top."""
    data_set, files = download.name.partition(".")[0], []
    try:
        with ZipFile(download.path(root)) as archive:
            for member in (each for each in archive.infolist() if not each.is_dir()):
                parts = PurePosixPath(member.filename).parts
                if parts[0] == "/" or ".." in parts:
                    raise BadZipFile(f"{member.filename} leads out of the folder")
                inside = parts[1:] if len(parts) > 1 and parts[0].startswith("TUT-") else parts
                files.append("/".join([data_set, *inside]))
                target = root / files[-1]
                if not target.exists():
                    target.parent.mkdir(parents=True, exist_ok=True)
                    with atomic_write(target) as temporary, temporary.open("wb") as out:
                        shutil.copyfileobj(archive.open(member), out)
    except BadZipFile as error:
        raise InputError(f"{download.path(root)} cannot be unpacked: {error}.") from error
    receipt = {"format_version": FORMAT_VERSION, "md5": download.md5, "files": files}
    write_text(download.receipt(root), json.dumps(receipt))


def _unpacked(download: Download, root: Path) -> bool:
    """Asks the receipt, so that an archive may be deleted once it is unpacked."""
    try:
        receipt = json.loads(download.receipt(root).read_bytes())
        current = (receipt["format_version"], receipt["md5"]) == (FORMAT_VERSION, download.md5)
        return current and all((root / file).exists() for file in receipt["files"])
    except (FileNotFoundError, KeyError, TypeError, ValueError):
        return False
