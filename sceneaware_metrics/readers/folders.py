"""Folders and .zip archives: which files in them are tables, and which clips they are named after.

An archive is read in place. Nothing is unpacked to disk.
"""

from __future__ import annotations

import os
import re
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any

from ..core.names import as_text, is_audio
from ..errors import InputError, quoted

FilePath = str | os.PathLike[str]

MAX_MEMBERS = 500_000
MAX_ARCHIVE = 2**31  # unpacked bytes of the tables that are read as one folder
READ_ERRORS = (OSError, EOFError, ValueError, zlib.error, zipfile.BadZipFile, NotImplementedError)
_ENCRYPTED_FLAG, _UTF8_FLAG = 0x1, 0x800

_NOT_DATA = re.compile(
    r"(\.|~\$|__MACOSX).*|Thumbs\.db|desktop\.ini"  # hidden files
    r"|.*(~|\.bak|\.orig)"  # backups
    r"|(README|LICEN[CS]E)(\.\w+)?|.*(\.aup3?|\.pdf|meta\.ya?ml)"
    r"|BirdNET_analysis_params\.csv|.*birdnet\.\w+-params\.csv|BirdNET_SelectionTable\.list\.txt"
)
_TABLE_ENDING = re.compile(
    r"(\.Table\.[^/]*|\.BirdNET\.[^/]*|(\.selections)?\.([A-Za-z]{1,6}|parquet)(\.gz)?|\.gz)$"
)
BIRDNET_COMBINED_TABLES = (
    "BirdNET_CombinedTable.csv",
    "BirdNET_SelectionTable.txt",
    "BirdNET_Kaleidoscope.csv",
    "BirdNET_CombinedTable.parquet",
    "BirdNET_AudacityLabels.txt",
)
# BirdNET and Scaper write the same events in several formats. The first that exists is read.
_EQUIVALENT_ENDINGS = (
    (
        ".BirdNET.selection.table.txt",
        ".BirdNET.results.csv",
        ".BirdNET.results.kaleidoscope.csv",
        ".BirdNET.results.txt",
        ".BirdNET.results.parquet",
    ),
    BIRDNET_COMBINED_TABLES,
    (".txt", ".jams"),
)


class Archive:
    """An open .zip. It closes when its last `Member` is dropped."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.inflated = 0
        """The bytes that its .gz members have given so far, which its index does not count."""
        try:
            self.zip = zipfile.ZipFile(path)
        except READ_ERRORS as error:
            raise InputError(f"{path} cannot be read as a .zip: {error}. Pack it again.") from None
        if len(self.zip.filelist) > MAX_MEMBERS:
            raise InputError(f"{path} has more than {MAX_MEMBERS:,} members. Unpack it first.")
        self.files: dict[str, zipfile.ZipInfo] = {}
        for info in self.zip.filelist:
            name = info.filename.replace("\\", "/")  # as some Windows tools write them
            if not info.flag_bits & _UTF8_FLAG:
                with suppress(UnicodeError):  # macOS writes UTF-8 without setting the flag
                    name = name.encode("cp437").decode()
            parts = [part for part in name.split("/") if part not in ("", ".")]
            if name.endswith("/") or not parts or parts[0] == "__MACOSX":
                continue
            if self.files.setdefault("/".join(parts), info) is not info:
                raise InputError(f"{path} holds {quoted(name)} twice. Pack it again.")
        tops = {name.partition("/")[0] for name in self.files if not name.startswith(".")}
        self.top = tops.pop() if len(tops) == 1 and tops.isdisjoint(self.files) else ""
        """The folder that holds everything, if there is one."""

    def check_size(self, unpacked: int) -> None:
        if unpacked > MAX_ARCHIVE:
            raise InputError(
                f"{self.path} unpacks to more than the limit of {MAX_ARCHIVE >> 20:,} MiB. If you "
                "trust it, unpack it first."
            )


@dataclass(frozen=True)
class Member(os.PathLike[str]):
    """A file or a folder in a .zip, which every reader takes as a path: `all.zip/team/a.csv`."""

    archive: Archive
    name: str

    def __fspath__(self) -> str:
        return f"{self.archive.path}/{self.name}".removesuffix("/")

    __str__ = __fspath__

    def __truediv__(self, name: str) -> Member:
        return Member(self.archive, f"{self.name}/{name}".lstrip("/"))

    @property
    def info(self) -> zipfile.ZipInfo:
        if self.name not in self.archive.files:
            raise InputError(f"{self} is not a file of that archive. Check the path.")
        return self.archive.files[self.name]

    def is_dir(self) -> bool:
        return not self.name or (self.name not in self.archive.files and bool(self.list_files()))

    def list_files(self) -> list[str]:
        """List the relative paths of all files below this folder."""
        prefix = f"{self.name}/".lstrip("/")
        return [name.removeprefix(prefix) for name in self.archive.files if name.startswith(prefix)]

    def open(self) -> IO[bytes]:
        # Python unpacks the other methods without a bound on one step's output.
        is_plain = self.info.compress_type in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED)
        if not is_plain or self.info.flag_bits & _ENCRYPTED_FLAG:
            raise InputError(
                f"{self} has a password or a rare kind of compression. Pack it as a plain .zip."
            )
        return self.archive.zip.open(self.info)


def find_member(path: FilePath) -> Member | None:
    """Follow a path that names a .zip or leads into one. It may omit the archive's top folder."""
    if isinstance(path, Member):
        return path
    if ".zip" not in os.fspath(path).lower():
        return None
    for outer in (Path(path), *Path(path).parents):
        if outer.suffix.lower() == ".zip" and os.path.isfile(outer):  # noqa: PTH113 (never raises)
            archive, name = Archive(outer), "/".join(Path(path).relative_to(outer).parts)
            if name.partition("/")[0] != archive.top:
                name = f"{archive.top}/{name}".strip("/")
            return Member(archive, name)
    return None


def is_path(source: object) -> bool:
    return isinstance(source, str | os.PathLike)


def is_folder(source: Any) -> bool:
    """Tell whether this is a folder, a .zip, or a folder in a .zip."""
    return is_path(source) and source != "" and (find_member(source) or Path(source)).is_dir()


def is_data_file(name: str) -> bool:
    """Tell whether a file of this name may be a table, unlike audio, backups and the like."""
    return not (_NOT_DATA.fullmatch(name) or is_audio(name))


def derive_clip_name(relative_path: str) -> str:
    """Name a clip after its table, without the table's extension or a tool's ending."""
    return _TABLE_ENDING.sub("", as_text(relative_path), count=1)


def list_folder_entries(folder: FilePath) -> dict[str, FilePath]:
    """List the files and folders that lie directly in a folder or a .zip, by name."""
    if member := find_member(folder):
        names = sorted({name.partition("/")[0] for name in member.list_files()})
        return {name: member / name for name in names}
    return {entry.name: entry for entry in sorted(Path(folder).iterdir())}


def list_tables(folder: FilePath) -> dict[str, FilePath]:
    """List the tables at any depth in a folder or a .zip, by their relative paths."""
    files: dict[str, Any]
    if member := find_member(folder):
        files = {
            name: member / name
            for name in member.list_files()
            if not is_audio(name) and not any(map(_NOT_DATA.fullmatch, name.split("/")))
        }
        member.archive.check_size(sum(file.info.file_size for file in files.values()))
    else:
        files = dict(_walk_folder(folder))
    if not files:
        raise InputError(f"The folder {folder} holds no tables. Check the path.")
    return {name: files[name] for name in sorted(files) if not _is_duplicate(name, files)}


def _is_duplicate(name: str, files: dict[str, FilePath]) -> bool:
    for endings in _EQUIVALENT_ENDINGS:
        for rank, ending in enumerate(endings):
            if name.endswith(ending):
                return any(name.removesuffix(ending) + other in files for other in endings[:rank])
    return False


def _walk_folder(folder: FilePath) -> Iterator[tuple[str, FilePath]]:
    def fail(error: OSError) -> None:
        raise InputError(f"{error.filename} cannot be read as a folder: {error.strerror}.")

    visited = set()
    for parent, folders, names in os.walk(folder, onerror=fail, followlinks=True):
        if (real := os.path.realpath(parent)) in visited:
            raise InputError(f"{parent} links to a folder that was already read. Remove the link.")
        visited.add(real)
        folders[:] = [name for name in folders if not _NOT_DATA.fullmatch(name)]
        prefix = "".join(f"{part}/" for part in Path(parent).relative_to(folder).parts)
        yield from ((prefix + name, parent + os.sep + name) for name in names if is_data_file(name))
