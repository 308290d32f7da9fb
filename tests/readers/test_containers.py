"""Archives, workbooks and Parquet, and the files that are refused by their names."""

import datetime
import gzip
import sys
import zipfile
from unittest import mock

import pandas as pd
import pytest

import sceneaware_metrics as sam
from sceneaware_metrics.readers import ReadOptions, files, folders, read_system
from sceneaware_metrics.readers.folders import list_folder_entries

TABLES = {"a.txt": "0\t1\tdog\n", "deep/b.txt.gz": gzip.compress(b"1\t2\tcat\n"), "README": "Hi"}
EVENTS = [("a", 0, 1, "dog"), ("deep/b", 1, 2, "cat")]
FRAME = pd.DataFrame({"filename": ["007"], "onset": [0.1], "offset": [65], "label": ["NA"]})


@pytest.fixture
def packed(tmp_path):
    def pack(members, method=zipfile.ZIP_DEFLATED):
        with zipfile.ZipFile(tmp_path / "all.zip", "w", method) as archive:
            for name, content in members.items():
                archive.writestr(name, content)
        return tmp_path / "all.zip"

    return pack


@pytest.mark.parametrize("top", ["", "run/", "./run\\"])
def test_a_zip_is_a_folder(packed, rows, top):
    members = {top + name: content for name, content in TABLES.items()}
    assert rows(packed({**members, "__MACOSX/run/._a.txt": "\0", ".DS_Store": "\0"})) == EVENTS


def test_the_entries_of_a_zip_are_paths(packed, rows):
    scores = "onset\toffset\tdog\n0\t1\t0.9\n"
    path = packed({"top/one.tsv": "0\t1\tdog\n", "top/two/a.tsv": scores, "top/meta.yaml": "a: 1"})
    entries = list_folder_entries(path)
    assert list(entries) == ["meta.yaml", "one.tsv", "two"]
    assert files.read_text(entries["meta.yaml"]) == "a: 1"
    assert read_system(entries["two"], ReadOptions(), False).clips == ["a"]
    for member in (entries["one.tsv"], path / "one.tsv", f"{path}/top/one.tsv"):
        assert rows(member) == [("one", 0, 1, "dog")]
    with pytest.raises(sam.InputError, match=r"all\.zip/top/three is not a file"):
        rows(path / "three")


@pytest.mark.parametrize(
    ("module", "limit", "members", "message"),
    [
        (folders, "MAX_MEMBERS", dict.fromkeys(map(str, range(1001)), ""), "1,000 members"),
        (folders, "MAX_ARCHIVE", dict.fromkeys("ab", "\n" * 600), "unpacks to more"),
        (folders, "MAX_ARCHIVE", {f"{n}.gz": gzip.compress(b"\n" * 600) for n in "ab"}, "unpacks"),
        (files, "MAX_UNPACKED", {"a": "\n" * 1001}, "more than the limit"),
    ],
)
def test_a_zip_past_a_limit(packed, rows, monkeypatch, module, limit, members, message):
    monkeypatch.setattr(module, limit, 1000)
    with pytest.raises(sam.InputError, match=message):
        rows(packed(members))


def test_zips_that_are_refused(packed, rows):
    with pytest.raises(sam.InputError, match="rare kind of compression"):
        rows(packed(TABLES, zipfile.ZIP_BZIP2))
    with pytest.raises(sam.InputError, match=r"inner\.zip is an archive"):
        rows(packed({"inner.zip": ""}))
    with pytest.raises(sam.InputError, match="twice"):
        rows(packed({"a": "", "./a": ""}))
    (path := packed(TABLES)).write_bytes(path.read_bytes()[:-30])
    with pytest.raises(sam.InputError, match=r"cannot be read as a \.zip"):
        rows(path)


def test_a_workbook(tmp_path, rows):
    pytest.importorskip("openpyxl")
    path = tmp_path / "a.xlsx"
    FRAME.assign(offset=[datetime.time(0, 1, 5)]).to_excel(path, startrow=2)
    assert rows(path) == [("007", 0.1, 65, "NA")]
    FRAME.assign(offset=0).to_excel(path, startrow=2)
    with pytest.raises(sam.InputError, match="line 4: the offset is before"):
        rows(path)
    with pd.ExcelWriter(path) as workbook:
        FRAME.to_excel(workbook, sheet_name="May")
        FRAME.to_excel(workbook, sheet_name="June")
        FRAME[["label"]].to_excel(workbook, sheet_name="Read me", index=False)
    with pytest.raises(sam.InputError, match=r"the sheets 'May', 'June'\."):
        rows(path)


def test_hours_and_minutes_in_a_workbook_are_no_time(tmp_path, rows):
    book = pytest.importorskip("openpyxl").Workbook()
    book.active.append(["onset", "offset", "label", "Notes"])
    book.active.append(
        [datetime.time(0, 1, 2), datetime.timedelta(hours=25), "owl", datetime.time(6)]
    )
    book.active["D2"].number_format = "h:mm"
    book.save(path := tmp_path / "a.xlsx")
    assert rows(path) == [("a", 62, 90_000, "owl")]
    book.active["A2"].number_format = "h:mm"
    book.save(path)
    with pytest.raises(sam.InputError, match=r"line 2: .*h:mm"):
        rows(path)


def test_utf8_names_in_a_zip_without_the_flag(packed, rows):
    path = packed({"kXXche.txt": "0\t1\ttap\n"})
    path.write_bytes(path.read_bytes().replace(b"XX", "ü".encode()))
    assert rows(path) == [("küche", 0, 1, "tap")]


def test_a_file_past_the_limit_is_not_read(tmp_path, monkeypatch):
    (path := tmp_path / "a.csv").write_bytes(b"x" * 1001)
    monkeypatch.setattr(files, "MAX_TEXT", 1000)
    monkeypatch.setattr(files, "open", opened := mock.mock_open(), raising=False)
    with pytest.raises(sam.InputError, match="more than the limit"):
        files.read_text(path)
    opened().read.assert_not_called()


def test_a_workbook_with_a_very_distant_cell_is_refused(tmp_path, rows):
    book = pytest.importorskip("openpyxl").Workbook()
    book.active.append([0, 1, "dog"])
    book.active["XFD1048576"] = "x"
    book.save(tmp_path / "a.xlsx")
    with pytest.raises(sam.InputError, match="spans more than 20,000,000 cells"):
        rows(tmp_path / "a.xlsx")


@pytest.mark.parametrize("blank", [b"\n", b"\r", b" \r\n", b",,\n", b'""\t\n'])
def test_blank_lines_have_a_limit_and_other_lines_do_not(tmp_path, monkeypatch, blank):
    monkeypatch.setattr(files, "MAX_BLANK_LINES", 10)
    path = tmp_path / "a.csv"
    path.write_bytes(b"a\n" * 50 + blank * 10)
    assert files.read_text(path).count("\n") == 60
    path.write_bytes(b"0,1,dog\n" + blank * 50 + b"1,2,dog\n")
    with pytest.raises(sam.InputError, match="more than 10 blank lines"):
        files.read_text(path)


def test_parquet(tmp_path, rows):
    pytest.importorskip("pyarrow")
    path = tmp_path / "a.parquet"
    FRAME.astype({"onset": "float32"}).to_parquet(path)
    assert rows(path) == [("007", 0.1, 65, "NA")]
    FRAME.set_index(["filename", "onset", "offset"]).assign(label=0.5).to_parquet(path)
    assert sam.read_scores(path).classes == ["label"]
    path.write_bytes(path.read_bytes()[:-9])
    with pytest.raises(sam.InputError, match="cannot be read as Parquet"):
        rows(path)


def test_a_missing_extra_is_named(write, rows, monkeypatch):
    monkeypatch.setitem(sys.modules, "pyarrow.parquet", None)
    with pytest.raises(sam.InputError, match=r"sceneaware-metrics\[parquet\]"):
        rows(write({"a.parquet": ""}))


@pytest.mark.parametrize(
    ("name", "way_in"),
    [("a.TextGrid", "DataFrame"), ("a.rttm", "DataFrame"), ("a.npy", "sam.Scores")],
)
def test_other_formats_are_refused_by_name(write, rows, name, way_in):
    with pytest.raises(sam.InputError, match=f"{name} is .*{way_in}"):
        rows(write({name: "0\t1\tdog\n"}))


def test_the_command_takes_a_zip_of_submissions(packed, cli):
    path = packed({"ref.csv": "a,0,2,dog\n", "one.csv": "a,0,1,dog\n", "two/a.txt": "0,2,dog\n"})
    run = cli("--ref", path / "ref.csv", "--submissions", path, "--format", "json")
    assert {result["system"]: result["micro"]["tp"] for result in run.json["results"]} == {
        "one.csv": 1,
        "two": 2,
    }
