"""A table as people save or type it reads like the clean one, or is refused with its cause."""

import gzip

import numpy as np
import pytest

import sceneaware_metrics as sam
from sceneaware_metrics.readers import files, parsing

CLEAN = "filename,onset,offset,event_label\na.wav,0.5,1.25,dog\nb.wav,2,3,NA\nc.wav,,,\n"
ROWS = [("a.wav", 0.5, 1.25, "dog"), ("b.wav", 2, 3, "NA"), ("c.wav",)]
BARE = CLEAN.partition("\n")[2]


@pytest.fixture(params=["small", "large"])
def read(request, tmp_path, monkeypatch):
    """Reads text as a table, through the parser for small files and through that for large."""
    if request.param == "large":
        monkeypatch.setattr(parsing, "LARGE", 0)

    def rows(content, name="table.csv", **options):
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        frame = sam.read_events(tmp_path / name, **options).drop(columns="scene_label")
        return [tuple(row.dropna()) for _, row in frame.iterrows()]

    return rows


SAME = {
    "clean": CLEAN,
    "tabs": CLEAN.replace(",", "\t"),
    "semicolons": CLEAN.replace(",", ";"),
    "markdown fence": f"```csv\n{CLEAN}```\n",
    "spaces": CLEAN.replace(",", " "),
    "spaces, no header": BARE.replace(",", "  "),
    "utf-16": CLEAN.encode("utf-16"),
    "utf-16, big-endian": ("\ufeff" + CLEAN).encode("utf-16-be"),
    "decimal commas": CLEAN.replace(",", ";").replace("0.5", "0,5").replace("1.25", "1,25"),
    "decimal commas and tabs": CLEAN.replace(",", "\t").replace("0.5\t1.25", "0,5\t1,25"),
    "quoted decimal commas": CLEAN.replace("0.5,1.25", '"0,5","1,25"'),
    "byte order mark": "\ufeff" + CLEAN,
    "windows line ends": CLEAN.replace("\n", "\r\n"),
    "old mac line ends": CLEAN.replace("\n", "\r"),
    "no last line end": CLEAN.rstrip(),
    "blank rows": "\n \n" + CLEAN.replace("\n", "\n\n,,,\n"),
    "title": "Results of run 7, by Team A\n\n" + CLEAN,
    "title in a spreadsheet's cell": "Results,,,\n" + CLEAN,
    "excel's separator hint": "sep=;\n" + CLEAN.replace(",", ";"),
    "commented header": "# " + CLEAN,
    "spaces after commas": CLEAN.replace(",", ", "),
    "spaces around commas": CLEAN.replace(",", " , "),
    "empty last column": CLEAN.replace("\n", ",\n"),
    "empty first column": "".join(f",{line}\n" for line in CLEAN.splitlines()),
    "synonyms": "File,Start (s),END_TIME,Class\n" + BARE,
    "short silent row": CLEAN.replace("c.wav,,,", "c.wav"),
    "R's silent row": CLEAN.replace("c.wav,,,", "c.wav,NA,NA,NA"),
    "everything quoted": "".join('"' + x.replace(",", '","') + '"\n' for x in CLEAN.splitlines()),
    "index and order": ",label,offset,onset,file\n0,dog,1.25,.5,a.wav\n1,NA,3,2,b.wav\n2,,,,c.wav",
    "note on two lines": CLEAN.replace("label", "label,note").replace("dog", 'dog,"loud,\nclose"'),
    "scientific notation": CLEAN.replace("0.5", "5E-01"),
    "no header": BARE,
    "no header, title": "My annotations\n" + BARE,
    "no header, silent clip first": "c.wav\n" + BARE.replace("c.wav,,,\n", ""),
    "no header, title of one word": "Annotations,,,\n" + BARE,
    "path and base name": "path,file,start,end,label\na.wav,a,.5,1.25,dog\nb.wav,b,2,3,NA\nc.wav,c",
    "no header, scenes": "a.wav\th\t0.5\t1.25\tdog\tmix\ta\nb.wav\th\t2\t3\tNA\tm\tb\nc.wav\th\n",
}


@pytest.mark.parametrize("content", SAME.values(), ids=SAME)
def test_reads_like_the_clean_table(read, content):
    assert read(content) == ROWS


def test_gzip_and_any_extension(read):
    assert read(gzip.compress(CLEAN.encode()), "table.tsv.gz") == ROWS


def test_a_silent_clip_may_lack_its_extension(read):
    assert read(CLEAN.replace("c.wav", "rec_2"))[2] == ("rec_2",)


def test_names_are_text(read):
    content = 'file,onset,offset,label\n007,0,1,3\n1e3,0,1,none\n007,0,1,"Burping, eructation"\n'
    assert read(content) == [
        ("007", 0, 1, "3"),
        ("1e3", 0, 1, "none"),
        ("007", 0, 1, "Burping, eructation"),
    ]


def test_a_first_row_is_never_a_header(read):
    assert read("file,0,1,label\nstart,2,3,end\n") == [
        ("file", 0, 1, "label"),
        ("start", 2, 3, "end"),
    ]


def test_a_lone_table_is_named_by_its_file(read):
    assert read("0\t1\t3\n2\t4\tdog\n", "rec.1.txt") == [
        ("rec.1", 0, 1, "3"),
        ("rec.1", 2, 4, "dog"),
    ]


def test_the_usual_name_wins_and_label_column_overrides_it(read):
    content = "filename,onset,offset,category,event_label\na,0,1,animal,dog\n"
    assert read(content) == [("a", 0, 1, "dog")]
    assert read(content, label_column="Category") == [("a", 0, 1, "animal")]


REFUSED = {
    "backwards": (CLEAN.replace("2,3", "3,2"), "line 3: the offset is before"),
    "line after blanks": (
        "Title\n\n" + CLEAN.replace("\nb", "\n\nb").replace("2,3", "3,2"),
        "line 6",
    ),
    "no offset": (CLEAN.replace("1.25", ""), "line 2: a time is missing"),
    "no times": (CLEAN.replace("0.5,1.25", ","), "line 2: a time is missing"),
    "nan": (CLEAN.replace("1.25", "nan"), "line 2: a time is missing"),
    "infinite": (CLEAN.replace("1.25", "inf"), "line 2: a time is infinite"),
    "too late": (CLEAN.replace("1.25", "1e9"), "line 2: a time is infinite or beyond"),
    "bad clock": (CLEAN.replace("1.25", "0:61"), "line 2: '0:61' in the column 'offset'"),
    "no label": (CLEAN.replace("dog", ""), "line 2: the event has no label"),
    "no file": (CLEAN.replace("b.wav", ""), "line 3: the event has no file name"),
    "unquoted comma": (CLEAN.replace("dog", "dog, small"), "line 2: 5 cells where 4"),
    "unquoted comma later": (CLEAN.replace("NA", "dog, small"), "line 3: 5 cells where 4"),
    "open quote": (CLEAN.replace("dog", '"dog'), "line 2: a quotation mark opens"),
    "thousands": ("onset\toffset\tlabel\n999\t1,200\ta\n", "line 2: the comma in '1,200'"),
    "two decimal marks": ("onset;offset;label\n0,5;1.200;a\n", "line 2: the comma in '0,5'"),
    "one row with spaces": (
        BARE.replace("b.wav,2,3,", "b.wav 2 3 "),
        "line 2: .* neither an event",
    ),
    "first row with spaces": (BARE.replace("a.wav,0.5,1.25,", "a.wav 0.5 1.25 "), "line 1"),
    "footer": (CLEAN + "Exported by Anna\n", "line 5: .* neither an event"),
    "unknown header": ("Datei,Von,Bis,Klasse\n" + BARE, "'Von', 'Bis'.*no onset.*onset=NAME"),
    "samples": ("file,start (samples),end (samples),label\n" + BARE, "the header .* no onset"),
    "weak labels": ("filename\tevent_labels\na.wav\tdog\n", "no onset and no offset"),
    "no label column": ("file,onset,offset,what\n" + BARE, "no 'event_label' column"),
    "two label columns": (
        "onset,offset,label,class\n0,1,a,b\n",
        "'label', 'class'.*event_label=NAME",
    ),
    "unknown file column": ("take,onset,offset,label\n" + BARE, "filename=take"),
    "no header, confidence": ("a.wav,0.5,1.5,3,0.9\n", "line 1: .* Add a header"),
    "no header, index": ("0,a.wav,0.5,1.5,dog\n", "line 1: .* Add a header"),
    "two kinds of clip": ("recording,clip,onset,offset,label\nr,1,0,1,a\ns,1,0,1,a\n", "filename"),
    "folder and file": ("path,file,onset,offset,label\nx,1,0,1,a\nx,2,0,1,a\n", "filename"),
    "another name for clips": ("utt_id,onset,offset,label\n1,0,1,a\n2,0,1,a\n", "filename=utt_id"),
    "title or silent clip": ("Annotations\nrec1,0,1,a\n", "line 1: .* a title or a silent clip"),
    "silent clip or title": ("silent01\n" + BARE, "line 1: .* a title or a silent clip"),
    "header again": (CLEAN + CLEAN, "line 5: 'onset' in the column"),
    "latin-1": (CLEAN.replace("dog", "café").encode("latin-1"), "not UTF-8"),
    "utf-16 without a mark": (CLEAN.encode("utf-16-le"), "not UTF-8"),
    "audio": (b"RIFF\x24\x00\x00\x00WAVEfmt ", "audio"),
    "nested json": ('{"a":' * 100_000, "nested too deeply"),
    "nested json list": ("[" * 200_000, "nested too deeply"),
}


@pytest.mark.parametrize(("content", "message"), REFUSED.values(), ids=REFUSED)
def test_is_refused_with_its_cause(read, content, message):
    with pytest.raises(sam.InputError, match=f"table.csv.*{message}"):
        read(content)


def test_a_gzip_past_the_limit_is_refused(read, monkeypatch):
    monkeypatch.setattr(files, "MAX_UNPACKED", 2 * files.MIB)
    with pytest.raises(sam.InputError, match=r"limit of 2 MiB\. Unpack it"):
        read(gzip.compress(b"\n" * 4 * files.MIB), "table.gz")


def test_a_cut_gzip_is_refused(read):
    with pytest.raises(sam.InputError, match=r"table\.gz cannot be read"):
        read(gzip.compress(CLEAN.encode())[:-12], "table.gz")


@pytest.mark.parametrize(
    "content", ["", "\n", "filename,onset,offset,event_label\n", "onset,offset,label"]
)
def test_an_estimate_without_rows_scores_zero(tmp_path, content):
    (tmp_path / "est.csv").write_text(content)
    micro = sam.evaluate(ROWS, tmp_path / "est.csv").micro
    assert (micro["f_score"], micro["error_rate"], micro["fn"]) == (0, 1, 3)


@pytest.mark.parametrize("style", ["{:.3f}", "{:.13f}", "{:.17f}", "{:.6f}E-25"])
def test_a_large_table_is_read_to_the_last_digit(tmp_path, style):
    cells = [style.format(value) for value in np.random.default_rng(0).random(20_000)]
    rows = "".join(f"a.wav,0,1,dog,{cell}\n" for cell in cells)
    (path := tmp_path / "large.csv").write_text("filename,onset,offset,label,confidence\n" + rows)
    assert sam.read_events(path)["confidence"].tolist() == list(map(float, cells))


def test_digits_with_an_underscore_are_no_number(write, rows):
    clips = "20200101_120000", "20200101_130000"
    table = ",onset,offset,event_label\n{},0,1,dog\n{},5,6,dog\n".format(*clips)
    path = write({"t.csv": table}) / "t.csv"
    assert rows(path) == [(clips[0], 0, 1, "dog"), (clips[1], 5, 6, "dog")]
    path.write_text("filename,onset,offset,event_label\na.wav,0,1_5,dog\n")
    with pytest.raises(sam.InputError, match="not a number"):
        rows(path)
