"""Each column gets its right role, or the refusal says how to name it."""

import html
import pickle
import re
from pathlib import Path

import pandas as pd
import pytest

import sceneaware_metrics as sam
from sceneaware_metrics.core.annotations import DEFAULT_LABEL
from sceneaware_metrics.readers import ReadOptions, read_annotations
from sceneaware_metrics.readers.table import BadRows

DOG = [("a.wav", 1.5, 62.25, "dog")]
LONE = [("t", 1.5, 62.25, "dog")]
HEAD = "filename,onset,offset,label\n"
RAVEN = "Selection\tView\tBegin Time (s)\tEnd Time (s)\tLow Freq (Hz)\t"
FILES = "Begin Time (s)\tEnd Time (s)\tBegin File\tFile Offset (s)\tSpecies\n"


def annotations(source, **settings):
    return read_annotations(
        source,
        ReadOptions(columns_keyword="ref_columns", offers_options=True, **settings),
        "the events",
    )


READ = {
    "unnamed index": (",onset,offset,label\na.wav,1.5,62.25,dog\n", DOG),
    "index without extension": (",,onset,offset,label\nt,0,1.5,62.25,dog\n", LONE),
    "duration": ("file,start,duration,label\na.wav,1.5,60.75,dog\n", DOG),
    "offset before duration": ("file,start,end,duration,label\na.wav,1.5,62.25,99,dog\n", DOG),
    "clock": (HEAD + "a.wav,0:01.5,00:01:02.250,dog\n", DOG),
    "clock with commas": ("file;start;end;label\na.wav;0:01,5;1:02,25;dog\n", DOG),
    "clock without a header": ("0:01.5\t1:02.25\tdog\n", LONE),
    "hours": (HEAD + "a,1:00:01,75:00,x\n", [("a", 3601, 4500, "x")]),
    "milliseconds": ("file,onset (ms),duration_ms,label\na.wav,1500,60750,dog\n", DOG),
    "minutes": ("file,start [min],end [min],label\na.wav,0.025,1.0375,dog\n", DOG),
    "elan's units": (
        "Begin Time - hh:mm:ss.ms,Begin Time - msec,End Time - ss.msec,Annotation\n"
        "00:00:01.500,1500,62.25,dog\n",
        LONE,
    ),
    "no label column": ("onset_s,offset_s,low_freq\n1,2,300.5\n", [("t", 1, 2, DEFAULT_LABEL)]),
    "audacity without text": (
        "1\t2\t\n\\\t5\t9\n3\t4\n",
        [("t", 1, 2, DEFAULT_LABEL), ("t", 3, 4, DEFAULT_LABEL)],
    ),
    "file and times": ("a.wav\t1\t2\n", [("a.wav", 1, 2, DEFAULT_LABEL)]),
    "maestro": ("1.5\t62.25\tdog\t0.25\n", [(*LONE[0], 0.25)]),
    "maestro, resaved": ("0;1;a;1\n1;2;a;0,5\n", [("t", 0, 1, "a", 1), ("t", 1, 2, "a", 0.5)]),
    "file and confidence": ("a.wav,1.5,62.25,dog,0.25\n", [(*DOG[0], 0.25)]),
    "lead": ("1.5\t62.25\tdog\t4\t4\n", LONE),
    "lead, unsure": ("1.5\t62.25\tdog\t1\t1\n", LONE),
    "minus one": (HEAD + "b.wav,-1,-1.0,-1\na.wav,1.5,62.25,dog\n", [*DOG, ("b.wav",)]),
    "plural labels": (
        "onset,offset,event_labels\n0,1,a; b\n",
        [("t", 0, 1, "a"), ("t", 0, 1, "b")],
    ),
    "few-shot": ("Audiofilename,Starttime,Endtime,Q\na.wav,1,2,UNK\n", [("a.wav", 1, 2, "UNK")]),
    "raven measurement": (RAVEN + "Occupancy\n1\tS\t1\t2\t9\t1\n", [("t", 1, 2, DEFAULT_LABEL)]),
    "raven measurements": (
        RAVEN + "Time 5% Rel.\tSNR\tNotes\tSound type\n1\tS\t1.5\t62.25\t9\t0.1\t3.5\tfar\tdog\n",
        LONE,
    ),
    "raven, label with brackets": (RAVEN + "Call (type)\n1\tS\t1.5\t62.25\t9\tdog\n", LONE),
    "raven, label called ID": (RAVEN + "ID\n1\tS\t1.5\t62.25\t9\tdog\n", LONE),
    "raven, empty annotation": (RAVEN + "Annotation\tCall\n1\tS\t1.5\t62.25\t9\t\tdog\n", LONE),
    "raven, empty beside species": (
        RAVEN + "Annotation\tSpecies\n1\tS\t1.5\t62.25\t9\t\tdog\n",
        LONE,
    ),
    "one site per file": ("site,file,start,end,label\nA,a.wav,1.5,62.25,dog\n", DOG),
    "length with a unit": ("file,start,length_ms,label\na.wav,1.5,60750,dog\n", DOG),
    "raven, stray quote": (
        RAVEN + 'Notes\tCall\n1\tS\t1.5\t62.25\t9\t"odd\tdog\n2\tS\t1.5\t62.25\t9\t5" off\tdog\n',
        LONE * 2,
    ),
    "raven, two stray quotes": (
        RAVEN + 'Notes\tCall\tComment\n1\tS\t1.5\t62.25\t9\t"a\tdog\tb"\n',
        LONE,
    ),
    "raven, last stray quote": (RAVEN + 'Notes\tCall\n1\tS\t1.5\t62.25\t9\t"odd\tdog\n', LONE),
    "rounded file offset": (
        FILES + "0.999681\t2\ta\t1.000\tx\n60.999681\t62\tb\t1.000\tx\n125.5\t126\tc\t3.25\tx\n",
        [("a", 0.999681, 2, "x"), ("b", 0.999681, 2, "x"), ("c", 3.25, 3.75, "x")],
    ),
    "kaleidoscope": (
        "FOLDER,IN FILE,OFFSET,DURATION,TOP1MATCH*,TOP1DIST,MANUAL ID\nx,a,3,2,owl,1.2,\n"
        "y,a,3,2,owl,0.1,\n",
        [("x/a", 3, 5, "owl"), ("y/a", 3, 5, "owl")],
    ),
    "json records": ('[{"file": "a.wav", "start": 1.5, "end": 62.25, "label": "dog"}]', DOG),
    "json lines": ('{"start": 1.5, "end": 62.25, "label": "dog"}\n\n' * 2, LONE * 2),
    "one json line": ('{"start": 1.5, "duration": 60.75, "label": "dog"}\n', LONE),
    "json by clip": ('{"a.wav": [[1.5, 62.25, "dog"]], "b.wav": []}', [*DOG, ("b.wav",)]),
    "json of pandas": ('{"onset":{"0":1.5},"offset":{"0":62.25},"label":{"0":"dog"}}', LONE),
    "empty json": ("[]", []),
    "warbleR": ("sound.files,start,end,species\na.wav,1.5,62.25,dog\n", DOG),
    "recording id": ("recording_id,start,end,label\na.wav,1.5,62.25,dog\n", DOG),
    "recording id beside a file": (
        "recording_id,file,start,end,label\n7,a.wav,1.5,62.25,dog\n7,b.wav",
        [*DOG, ("b.wav",)],
    ),
    "row id of names": ("row_id,start,end,label\na.wav,1.5,62.25,dog\n", DOG),
    "row id of numbers": ("row_id,start,end,label\n1,1.5,62.25,dog\n2,1.5,62.25,dog\n", LONE * 2),
    "ebird code": (
        "Filename,Start Time (s),End Time (s),Species eBird Code\na.wav,1.5,62.25,dog\n",
        DOG,
    ),
    "r's default": ('"file" "start" "end" "label"\n"1" "a.wav" 1.5 62.25 "dog"\n', DOG),
    "r's row names and no notes": (RAVEN + "Call\tNotes\n1\t1\tS\t1.5\t62.25\t9\tdog\t\n", LONE),
    "raven, tab after each row": (RAVEN + "Call\tNotes\n1\tS\t1.5\t62.25\t9\tdog\t\t\n", LONE),
    "comma after each row": ("onset,offset,label\n1,2,3,\n", [("t", 1, 2, "3")]),
    "spaces": (
        "0 1  car passing by\n1 2 dog\n2 3 call 2\n",
        [("t", 0, 1, "car passing by"), ("t", 1, 2, "dog"), ("t", 2, 3, "call 2")],
    ),
    "spaces and confidences": (
        "0 1 dog 0.5\n1 2 big dog 0.25\n",
        [("t", 0, 1, "dog", 0.5), ("t", 1, 2, "big dog", 0.25)],
    ),
    "no call": (HEAD + "a.wav,1.5,62.25,dog\nb.wav,0,5,nocall\n", [*DOG, ("b.wav",)]),
    "kaleidoscope's noise": ("IN FILE,OFFSET,DURATION,AUTO ID*\na,0,5,Noise\n", [("a",)]),
    "noise as a class": (HEAD + "a,0,5,Noise\n", [("a", 0, 5, "Noise")]),
}


@pytest.mark.parametrize(("text", "expected"), READ.values(), ids=READ)
def test_is_read(saved, rows, text, expected):
    assert rows(saved(text)) == expected


TIMES = "onset=NAME,offset=NAME"
# For each table: what the refusal proposes, the option that reads it, and its events.
ASKED = {
    "elan": (
        "c\tP1\t1500\t62250\t60750\tdog\n",
        TIMES,
        "onset=3:ms,offset=4:ms,event_label=6",
        LONE,
    ),
    "label first": ("dog,1.5,62.25\n", TIMES, "onset=2,offset=3,event_label=1", LONE),
    "row numbers": (
        "0,a.wav,1.5,62.25,dog\n",
        TIMES,
        "filename=2,onset=3,offset=4,event_label=5",
        DOG,
    ),
    "unknown names": (
        "Datei;Von;Bis;Art\na.wav;1,5;62,25;dog\n",
        TIMES,
        "filename=Datei,onset=Von,offset=Bis,event_label=Art",
        DOG,
    ),
    "unknown label": (
        "file,onset,offset,what\na.wav,1.5,62.25,dog\n",
        "event_label=NAME",
        "event_label=what",
        DOG,
    ),
    "numbered classes": (
        "onset,offset,class_id\n0,3,7\n",
        "event_label=NAME",
        "event_label=class_id",
        [("t", 0, 3, "7")],
    ),
    "two labels": (
        "onset,offset,label,class\n1.5,62.25,dog,animal\n",
        "event_label=NAME",
        "event_label=label",
        LONE,
    ),
    "offset as start": (
        "file,offset,duration,label\na.wav,1.5,60.75,dog\n",
        "onset=NAME",
        "onset=offset",
        DOG,
    ),
    "raven, numbers": (
        RAVEN + "Type\n1\tS\t1\t2\t9\t3\n",
        "event_label=NAME",
        "event_label=Type",
        [("t", 1, 2, "3")],
    ),
    "several labels": (
        "onset,offset,label\n0,1,a;b\n",
        "event_labels=label",
        "event_labels=label",
        [("t", 0, 1, "a"), ("t", 0, 1, "b")],
    ),
    "list of labels": (
        "onset,offset,label\n0,1,\"['a, b']\"\n",
        "event_labels=label",
        "event_labels=label",
        [("t", 0, 1, "a, b")],
    ),
    "numbered clips": (
        ",,onset,offset,label\n7,0,0,1,a\n7,1,1,2,a\n8,0,0,1,a\n",
        "filename=1",
        "filename=1",
        [("7", 0, 1, "a"), ("7", 1, 2, "a"), ("8", 0, 1, "a")],
    ),
    "zero or confidence": ("0\t1\ta\t0\n", "confidence=4", "confidence=4", [("t", 0, 1, "a", 0)]),
    "joined raven tables": (
        FILES.replace("File Offset (s)\t", "") + "6\t9\ta\tx\n3\t6\tb\tx\n",
        "file_offset=none",
        "file_offset=none",
        [("a", 6, 9, "x"), ("b", 3, 6, "x")],
    ),
}


@pytest.mark.parametrize(("text", "proposed", "columns", "expected"), ASKED.values(), ids=ASKED)
def test_a_refusal_shows_the_option_but_no_guess(saved, rows, text, proposed, columns, expected):
    with pytest.raises(sam.InputError) as refusal:
        rows(saved(text), columns_keyword="est_columns")
    assert re.search(r"est_columns='(.*?)'", str(refusal.value))[1] == proposed
    assert rows(saved(text), columns) == expected
    with pytest.raises(sam.InputError) as refusal:
        rows(saved(text), offers_options=False)
    assert "=" not in str(refusal.value)  # for a user who cannot give options


REFUSED = {
    "localisation frames": ("10,1,0,-50,30\n11,1,0,-50,30\n", "line 1: there is no header"),
    "confidence as label": ("a.wav\t0\t1\t0.9\n", "no header"),
    "fractions as labels": (HEAD + "a,0,1,0.9\na,3,7,0.4\n", "number with decimals"),
    "confidence in the label": ("0\t1\tdog (0.93)\n", "line 1: .* hold a confidence"),
    "percent in the label": ("0\t1\tdog: 93%\n", "hold a confidence"),
    "two known labels": ('0,1,a\n1,2,b\n2,3,"a, b"\n', "line 3: .* several labels"),
    "unquoted comma first": ("0,1,dog, small\n1,2,cat\n", "line 2: .* fewer cells"),
    "minus one with times": (HEAD + "a,0,1,-1\n", "mean no event"),
    "before zero": (HEAD + "a,-2,-1,dog\n", "line 2: the event ends before 0"),
    "stray quote in a label": ('0\t1\t"dog\n1\t2\tcat\n', "line 1: .* quotation mark"),
    "minutes beside seconds": ("start_min,start_sec,end_sec,label\n1,5,9,a\n", "each be the onset"),
    "manual and automatic": (
        "IN FILE,OFFSET,DURATION,AUTO ID,MANUAL ID\na,0,1,owl,wren\n",
        "each be the event_label",
    ),
    "one unit": (
        "file,start (ms),end,label\na,1000,5000,x\n",
        r"onset=start \(ms\):UNIT,offset=end:UNIT",
    ),
    "one unit and a duration": ("start_ms,duration\n1000,500\n", "duration=duration:UNIT"),
    "samples are no ms": ("start_sample,end_sample\n0,48000\n", "onset=NAME,offset=NAME'"),
    "same name at two sites": ("site,file,start,end,label\nA,a,1,2,x\nB,a,1,2,x\n", "'A', 'B'"),
    "totals": ("file,onset,offset\na.wav,1,2\nTotal,1,2\n", "line 3: 'Total'"),
    "only onsets": ("0.5\n1.5\n", "line 1 .* '0.5' is neither"),
    "weak labels": ("filename\tevent_labels\na.wav\tDog\n", "criterion='clip'"),
    "scores of clips": ("filename,dog,cat\na.wav,0.1,0.9\n", "criterion='clip'"),
    "error value as a label": (HEAD + "a,0,1,#REF!\n", "line 2: #REF! is a spreadsheet's error"),
    "label studio": (HEAD + 'a,0,1,"[{""start"":1}]"\n', "is JSON"),
    "into the next file": (
        FILES.replace("Species", "End File\tSpecies") + "27\t34\ta\t27\tb\tx\n",
        "line 2: the selection runs into the next file",
    ),
    "wrapped json": ('{"events": [{"onset": 0, "offset": 1}]}', "the keys 'events'"),
    "bad json line": ('{"onset": 0, "offset": 1}\n\n{"onset": 2, "offset": 1}', "line 3: the off"),
}


@pytest.mark.parametrize(("text", "message"), REFUSED.values(), ids=REFUSED)
def test_is_refused(saved, rows, text, message):
    with pytest.raises(sam.InputError, match=message):
        rows(saved(text))


def test_a_minimum_is_not_taken_for_minutes(saved, rows):
    boxes = saved("t_min,t_max,species\n0.01,62.25,dog\n")
    with pytest.raises(sam.InputError, match="onset=t_min:UNIT,offset=t_max:UNIT"):
        rows(boxes, "onset=t_min,offset=t_max")
    for columns in "onset=1:s,offset=2:s", "onset=t_min:s,offset=t_max:s":
        assert rows(boxes, columns) == [("t", 0.01, 62.25, "dog")]


def test_an_annotators_certainty_can_be_left_unread(saved):
    sure = saved(RAVEN + "Species\tConfidence\n1\tS\t1\t2\t9\tdog\thigh\n")
    assert sam.evaluate(sure, [(1, 2, "dog")]).value == 1
    with pytest.raises(sam.InputError, match="ref_columns='confidence=none'"):
        sam.evaluate(sure, [(1, 2, "dog")], ref_columns="confidence=Confidence")


def test_a_detectors_events_are_no_frame_scores(saved):
    with pytest.raises(sam.InputError, match="is not a table of scores"):
        sam.read_scores(saved("Start (s),End (s),Common name,Confidence\n0,3,Wren,0.8\n"))


def test_named_columns(saved, rows):
    bare = saved("dog\t007\t1.5\tP1\t62.25\n")
    expected = [("007", 1.5, 62.25, "dog")]
    assert rows(bare, "filename=2,onset=3,offset=5,event_label=1") == expected
    headed = saved("Title\nstart,t0,t1,who,kind\n9,1500,62250,007,dog\n")
    assert rows(headed, "onset=T0:ms,offset=t1:ms,filename=who,event_label=5") == expected
    assert rows(saved("onset,offset,kind\n0,1,a\n"), "event_label=none") == [
        ("t", 0, 1, DEFAULT_LABEL)
    ]
    assert rows(saved("0,1,a;b\n"), "event_label=3") == [("t", 0, 1, "a;b")]
    assert rows([{"t0": 0, "t1": 1}], "onset=t0,offset=t1") == [("clip", 0, 1, DEFAULT_LABEL)]


@pytest.mark.parametrize(
    ("columns", "message"),
    [
        ("onset=t0", "which it lacks"),
        ("onset=1,offset=1", "another role"),
        ("when=1", "role 'when'"),
    ],
)
def test_wrongly_named_columns(saved, rows, columns, message):
    with pytest.raises(sam.InputError, match=message):
        rows(saved("onset,offset,label\n0,1,a\n"), columns)


def test_clips_as_the_keys_of_concatenated_frames(rows):
    frame = pd.DataFrame({"onset": [0, 2], "offset": [1, 3], "event_label": "dog"})
    assert [row[0] for row in rows(pd.concat({"a": frame, "b": frame}))] == ["a", "a", "b", "b"]
    assert [row[0] for row in rows(frame.set_axis(["a.wav", "b.wav"]))] == ["a.wav", "b.wav"]
    with pytest.raises(sam.InputError, match="filename=level_0"):
        rows(pd.concat({1: frame, 2: frame}))


def test_rows_without_a_label_beside_labelled_ones(saved, write, rows):
    table, folder = saved("0\t1\t\n1\t2\tdog\n"), write({"t.txt": "1\t2\tdog\n", "u.txt": "0\t1\n"})
    for source in (table, folder):
        with pytest.raises(sam.InputError, match=r"label.*classes="):
            rows(source)
        found = annotations(source, chosen_classes=True)
        assert (found.labels, len(found.events), found.unlabelled) == (["dog"], 1, False)
        assert "left out" in found.notices[0]


def test_a_folder_without_labels(write):
    found = annotations(write({"a.txt": "0\t1\n", "b.txt": "", "c.txt": "onset,offset\n1,2\n"}))
    assert (found.unlabelled, found.labels, found.clips) == (True, [DEFAULT_LABEL], ["a", "b", "c"])


def test_one_table_exposes_the_joined_labels_of_another(write):
    with pytest.raises(sam.InputError, match=r"b\.txt, line 1: .* several labels"):
        annotations(write({"a.txt": "0\t1\towl\n", "b.txt": "0\t1\towl|wren\n"}))


@pytest.mark.parametrize(
    "tables",
    [
        {"a.csv": "onset,offset,label,score\n0,1,a,0.5\n1,2,a,high\n"},
        {"a.csv": "onset,offset,label,score\n0,1,a,0.5\n1,2,a,\n"},
        {"a.csv": "0,1,a,0.5\n1,2,a,#N/A\n"},
        {"a.csv": "onset,offset,label,score,prob\n0,1,a,2,0.5\n"},
        {"a.csv": "onset,offset,label,score\n0,1,a,0.5\n", "b.csv": "0,1,a\n"},
    ],
)
def test_bad_confidences_are_an_error_only_where_they_count(write, tables):
    found = annotations(write(tables))
    assert found.confidence is None
    assert "confidence" in found.notices[0]
    with pytest.raises(sam.InputError, match=r"confidence|score|#N/A"):
        annotations(write(tables), confidence=True)


WEAK = [("a.wav", 0, 0, "Dog"), ("a.wav", 0, 0, "Cat"), ("b.wav",)]


def test_weak_labels(saved, rows):
    sources = [
        saved("filename\tevent_labels\na.wav\tDog,Cat\nb.wav\t\n"),
        saved("filename,event_label\na.wav,Dog\na.wav,Cat\nb.wav\n"),
        {"a.wav": ["Dog", "Cat"], "b.wav": []},
        pd.DataFrame({"event_labels": [["Dog", "Cat"], []]}, ["a.wav", "b.wav"]),
    ]
    for source in sources:
        assert rows(source, untimed=True) == WEAK
        assert annotations(source, untimed=True).untimed
        with pytest.raises(sam.InputError, match="criterion='clip'"):
            rows(source)
    assert rows(saved("a.wav\tDog,Cat\nb.wav\n"), "filename=1,event_labels=2", untimed=True) == WEAK
    assert rows(saved("file,label,score\na,x,0.5\n"), untimed=True) == [("a", 0, 0, "x", 0.5)]
    assert not annotations([(0, 1, "x")], untimed=True).untimed


def test_labels_that_are_separated_by_spaces(saved, rows):
    birdclef = saved("row_id,site,birds\nw_5,a,nocall\nw_10,a,owl wren\n")
    assert rows(birdclef, untimed=True) == [("w_10", 0, 0, "owl"), ("w_10", 0, 0, "wren"), ("w_5",)]
    with pytest.raises(sam.InputError, match="'owl wren' seems to be several"):
        rows(saved("file,labels\na,owl\nb,wren\nc,owl wren\n"), untimed=True)
    assert len(rows(saved("file,labels\na,owl\nc,barn owl\n"), untimed=True)) == 2


def test_onsets_without_offsets(saved, rows):
    for text in "onset,label\n1.5,dog\n", "onset,offset,label\n1.5,,dog\n":
        assert rows(saved(text), onsets_only=True) == [("t", 1.5, 1.5, "dog")]
        with pytest.raises(sam.InputError, match="offset"):
            rows(saved(text))
    assert rows(saved("1.5\tdog\n"), onsets_only=True) == [("t", 1.5, 1.5, "dog")]
    assert rows(saved("1.5\n"), "onset=1", onsets_only=True) == [("t", 1.5, 1.5, DEFAULT_LABEL)]


def test_a_class_that_is_listed_without_times(saved, rows):
    text = "label,start,stop\nhum,1,2\nbuzz,,0\n"
    assert rows(saved(text), chosen_classes=True) == [("t", 1, 2, "hum")]
    with pytest.raises(sam.InputError, match="line 4: a time is missing"):
        rows(saved(text + "hum,,\n"), chosen_classes=True)


def test_the_columns_that_were_read_are_recorded(saved):
    found = annotations(saved("File,Start (s),dur,Species,Notes\na,0,1,owl,far\n"))
    roles = {"filename": "File", "onset": "Start (s)", "duration": "dur", "event_label": "Species"}
    assert found.columns == roles
    assert annotations(saved("0,1,a\n")).columns == {
        "onset": "1",
        "offset": "2",
        "event_label": "3",
    }


def test_the_json_and_the_report_say_which_columns_were_read(cli, write):
    pytest.importorskip("matplotlib")
    folder = write(
        {
            "r.csv": "filename,Start,End,Species\na,0,1,owl\n",
            "s.csv": "file,onset,offset,owl\na,0,1,0.9\n",
        }
    )
    run = cli(
        "--ref",
        folder / "r.csv",
        "--scores",
        folder / "s.csv",
        "--format",
        "json",
        "--report",
        "r.html",
    )
    assert run.result["columns"] == {
        "reference": {"onset": "Start", "offset": "End", "event_label": "Species"},
        "estimate": {"filename": "file"},
    }
    assert "'Species' as event_label" in html.unescape(Path("r.html").read_text(encoding="utf-8"))


def test_a_refusal_has_every_bad_row_of_every_table(write):
    bad = HEAD + "a,0,x,dog\na,0,1,dog\na,2,1,dog\na,0,1,dog,cat\n,0,1,dog\na,0,1,\n"
    folder = write({"a.csv": bad, "b.csv": "3,1,dog\n", "c.csv": "0,1,dog\n", "d.npy": ""})
    with pytest.raises(
        BadRows, match=r"a\.csv, line 2 \(and 4 more rows\).*2 other tables"
    ) as error:
        annotations(folder)
    problems = pickle.loads(pickle.dumps(error.value)).problems
    assert [(problem.source[-5], problem.line) for problem in problems] == [
        *(("a", line) for line in (2, 4, 5, 6, 7)),
        ("b", 1),
        ("d", None),
    ]


@pytest.mark.parametrize(
    ("header", "cells", "is_refused"),
    [
        ("verified", ["x", ""], True),
        ("correct", ["1", ""], True),
        ("presence", ["0", "0"], True),
        ("presence", ["1", "1"], False),
        ("verified_by", ["Ann", ""], False),
    ],
)
def test_a_verdict_with_one_value_or_blank_cells(header, cells, is_refused, tmp_path):
    rows = [f"a.wav,{10 * n},{10 * n + 1},owl,{cell}" for n, cell in enumerate(cells)]
    path = tmp_path / "ref.csv"
    path.write_text("\n".join([f"filename,onset,offset,event_label,{header}", *rows]))
    if is_refused:
        with pytest.raises(sam.InputError, match=f"ref_where='{header}=VALUE'"):
            sam.evaluate(path, [])
    else:
        assert sam.evaluate(path, []).micro["fn"] == 2
