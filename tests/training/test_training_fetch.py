"""`train-sed fetch-tut` against a server on loopback."""

import errno
import hashlib
import io
import threading
import time
from email.utils import formatdate
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path
from types import SimpleNamespace
from zipfile import ZipFile

import pytest

pytest.importorskip("torch", reason="needs the train extra")
pytest.importorskip("librosa", reason="needs the train extra")

from click.testing import CliRunner

from sceneaware_metrics import InputError
from sceneaware_metrics.cli.train import main
from sceneaware_metrics.training import tut

LARGE = "TUT-b.audio.1.zip"
ANNOTATIONS = (
    b"path\tscene_label\tevent_start_time\tevent_end_time\tevent_label\n"
    b"TUT-a/audio/home/1.wav\thome\t0\t1\tdishes\n"
    b"TUT-b/audio/1.wav\toffice\t0\t1\tfan\n"
)


def zipped(members):
    buffer = io.BytesIO()
    with ZipFile(buffer, "w") as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return buffer.getvalue()


@pytest.fixture
def site(monkeypatch):
    """Publishes `files` as the whole catalogue. `faults` spoil the next replies for `LARGE`."""
    files = {
        "meta_development.txt": ANNOTATIONS,
        "TUT-a.audio.zip": zipped({"TUT-a/": "", "TUT-a/audio/home/1.wav": "first"}),
        LARGE: zipped({"audio/1.wav": "second"}),
    }
    site = SimpleNamespace(files=files, faults=[], requested=[], ranges=[], waits=[])

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            name, wanted = self.path[1:], self.headers["Range"]
            site.requested.append(name)
            fault = site.faults.pop(0) if name == LARGE and site.faults else {}
            if name == LARGE:
                site.ranges.append(wanted)
            if not self.headers["User-Agent"].startswith("sceneaware-metrics/"):
                fault = {"status": 403}
            if fault.get("hang_up"):
                return
            first = int(wanted[6:-1]) if wanted and not fault.get("whole") else 0
            body = b"" if "status" in fault else fault.get("alter", bytes)(files[name])[first:]
            if "page" in fault:
                first, body = 0, fault["page"]
            self.send_response(fault.get("status", 206 if first else 200))
            self.send_header("Content-Type", fault.get("type", "application/octet-stream"))
            if "retry_after" in fault:
                self.send_header("Retry-After", fault["retry_after"])
            if fault.get("has_length", True):
                self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            self.wfile.write(body[: fault.get("cut")])

        def log_message(self, *_):
            pass

    def catalogue():
        return [
            {"url": f"{address}/{name}", "size": len(body), "md5": hashlib.md5(body).hexdigest()}
            for name, body in files.items()
        ]

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        address = f"http://127.0.0.1:{server.server_port}"
        monkeypatch.setattr(tut, "read_catalogue", catalogue)
        monkeypatch.setattr(tut, "_BLOCK_BYTES", 10)
        monkeypatch.setattr(tut, "time", SimpleNamespace(sleep=site.waits.append))
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield site
        server.shutdown()


def fetch(folder, answer="y\n"):
    return CliRunner().invoke(main, ["fetch-tut", str(folder)], answer, catch_exceptions=False)


def test_archives_unpack_to_the_annotated_paths(site, tmp_path):
    assert fetch(tmp_path).exit_code == 0
    assert (tmp_path / "meta_development.txt").read_bytes() == ANNOTATIONS
    assert (tmp_path / "TUT-a/audio/home/1.wav").read_text() == "first"
    assert (tmp_path / "TUT-b/audio/1.wav").read_text() == "second"


def test_size_and_licence_come_before_any_request(site, tmp_path):
    result = fetch(tmp_path, answer="n\n")
    assert f"{sum(map(len, site.files.values()))} bytes" in result.output
    assert "non-commercial" in result.output
    assert (result.exit_code, site.requested, list(tmp_path.iterdir())) == (1, [], [])


def test_what_is_there_is_not_fetched_again(site, tmp_path):
    fetch(tmp_path)
    site.requested.clear()
    (tmp_path / "archives/TUT-a.audio.zip").unlink()
    (tmp_path / "TUT-b/audio/1.wav").unlink()
    assert fetch(tmp_path, answer="").exit_code == 0
    assert site.requested == []
    assert (tmp_path / "TUT-b/audio/1.wav").read_text() == "second"


@pytest.mark.parametrize(
    ("faults", "starts", "waits"),
    [
        ([{"cut": 40}], [0, 40], [2]),
        ([{"cut": 10}] * 8, [0, 10, 20, 30, 40, 50, 60, 70, 80], [2] * 8),
        ([{"cut": 40}, {"whole": True}], [0, 40], [2]),
        ([{"cut": 40}, {"whole": True, "cut": 20}], [0, 40, 40], [2, 4]),
        ([{"cut": 40}, {"page": b"Busy", "has_length": False}], [0, 40, 40], [2, 4]),
        ([{"cut": 40}, {"status": 416}], [0, 40, 0], [2, 4]),
        ([{"hang_up": True}, {"status": 503}, {"status": 502}], [0] * 4, [2, 4, 8]),
        ([{"status": 429, "retry_after": "90"}], [0, 0], [90]),
        ([{"status": 429, "retry_after": "soon"}], [0, 0], [2]),
    ],
    ids=[
        "cut",
        "often cut",
        "no ranges",
        "no ranges and cut",
        "unmarked error page",
        "range refused",
        "down",
        "busy",
        "odd Retry-After",
    ],
)
def test_one_command_recovers_from_a_temporary_failure(site, tmp_path, faults, starts, waits):
    site.faults += faults
    result = fetch(tmp_path)
    assert (tmp_path / "archives" / LARGE).read_bytes() == site.files[LARGE]
    assert site.ranges == [f"bytes={start}-" if start else None for start in starts]
    assert site.waits == waits
    assert f"Trying again in {waits[-1]} s." in result.output
    assert not list(tmp_path.rglob("*.part"))


@pytest.mark.parametrize("arrived", [0, 40])
@pytest.mark.parametrize(
    "page",
    [
        {"page": b"<p>Sign in</p>", "type": "text/html"},
        {"page": b"<p>Sign in</p>" * 99, "type": "text/HTML; charset=utf-8", "has_length": False},
        {"page": b'{"error": "busy"}' * 3, "type": "application/json"},
    ],
    ids=["short HTML", "long HTML", "JSON"],
)
def test_an_error_page_with_status_200_leaves_the_partial_file_as_it_is(
    site, tmp_path, page, arrived
):
    (partial := tmp_path / f"archives/{LARGE}.part").parent.mkdir()
    partial.write_bytes(site.files[LARGE][:arrived])
    site.faults += [page] * 5
    with pytest.raises(InputError, match="probably an error page"):
        fetch(tmp_path)
    assert partial.read_bytes() == site.files[LARGE][:arrived]
    assert fetch(tmp_path).exit_code == 0
    assert (tmp_path / "TUT-b/audio/1.wav").read_text() == "second"


def test_retry_after_may_be_a_date(site, tmp_path):
    site.faults.append({"status": 503, "retry_after": formatdate(time.time() + 500, usegmt=True)})
    assert fetch(tmp_path).exit_code == 0
    assert site.waits == [pytest.approx(450, abs=50)]


@pytest.mark.parametrize(
    ("faults", "advice", "next_range"),
    [
        ([{"status": 404}], f"404 Not Found. The file has moved.*{LARGE}", None),
        ([{"status": 403}], "403 Forbidden. Download it with a browser", None),
        ([{"status": 500}] * 5, "500 .*try again later", None),
        ([{"status": 429, "retry_after": "3600"}], "try again in 60 minutes", None),
        ([{"alter": lambda body: body[::-1]}], "wrong checksum", None),
        ([{"cut": 40}, *[{"hang_up": True}] * 4], "Check the network", "bytes=40-"),
        ([{"cut": 40, "whole": True}] * 5, "Check the network", "bytes=40-"),
    ],
    ids=["absent", "refused", "down", "busy for long", "altered", "offline", "always cut"],
)
def test_advice_fits_the_failure_and_the_next_command_goes_on(
    site, tmp_path, faults, advice, next_range
):
    site.faults += faults
    with pytest.raises(InputError, match=f"{LARGE}.*{advice}"):
        fetch(tmp_path)
    assert len(site.ranges) == len(faults)
    assert not (tmp_path / "archives" / LARGE).exists()

    site.requested.clear()
    assert fetch(tmp_path).exit_code == 0
    assert (site.requested, site.ranges[-1]) == ([LARGE], next_range)


def test_a_file_saved_as_advised_is_taken(site, tmp_path):
    (tmp_path / "archives").mkdir()
    (tmp_path / "archives" / LARGE).write_bytes(site.files[LARGE])
    assert fetch(tmp_path).exit_code == 0
    assert LARGE not in site.requested
    assert (tmp_path / "TUT-b/audio/1.wav").read_text() == "second"


def test_a_full_disk_is_not_blamed_on_the_network(site, tmp_path, monkeypatch):
    class FullFile(io.BytesIO):
        def write(self, _):
            raise OSError(errno.ENOSPC, "No space left on device")

    def open_file(path, *args, open_really=Path.open, **keywords):
        return FullFile() if path.suffix == ".part" else open_really(path, *args, **keywords)

    monkeypatch.setattr(Path, "open", open_file)
    with pytest.raises(InputError, match=r"No space left on device\. Make room"):
        fetch(tmp_path)
    assert site.waits == []


def test_edited_annotations_are_kept(site, tmp_path):
    (tmp_path / "meta_development.txt").write_text("mine")
    with pytest.raises(InputError, match="differs from the published file"):
        fetch(tmp_path)
    assert (tmp_path / "meta_development.txt").read_text() == "mine"


@pytest.mark.parametrize(
    ("member", "message"), [("../../x.wav", "leads out"), ("sound/1.wav", "1.wav: no such file")]
)
def test_an_archive_of_another_layout_is_an_error(site, tmp_path, member, message):
    site.files[LARGE] = zipped({member: "second"})
    with pytest.raises(InputError, match=message):
        fetch(tmp_path / "tut")
    assert [path.name for path in tmp_path.iterdir()] == ["tut"]


def test_the_catalogue_lists_seven_data_sets_and_two_annotation_files(tmp_path):
    downloads = tut.list_downloads(tmp_path)
    archives = [each for each in downloads if each.is_archive]
    assert len({each.path.name for each in downloads}) == len(downloads) == len(archives) + 2
    assert len({each.path.name.partition(".")[0] for each in archives}) == 7
    assert sum(each.size for each in downloads) == pytest.approx(17.5e9, rel=0.01)
