"""Folders, and the files that annotators' tools write."""

import json

import pytest

import sceneaware_metrics as sam


def events(source, **options):
    frame = sam.read_events(source, **options).drop(columns="scene_label")
    return sorted(tuple(row.dropna()) for _, row in frame.iterrows())


def jams(*data):
    return json.dumps({"annotations": [{"namespace": "scaper", "data": list(data)}]})


def observation(time, duration, label, role="foreground"):
    value = {"label": label, "role": role, "event_time": 99, "event_duration": 99}
    return {"time": time, "duration": duration, "value": value}


def test_a_folder_has_one_file_per_clip(write):
    folder = write(
        {
            "rec.1.txt": "0\t1\ta\n",
            "rec.2.csv": "onset,offset,label\n1,2,b\n",
            "deep/rec.1.wav.txt": "2\t3\ta\n",
            "quiet.txt": "",
            "rec.1.WAV": "RIFF",
            ".DS_Store": "\0",
            ".git/config": "[core]",
        }
    )
    expected = [
        ("deep/rec.1.wav", 2, 3, "a"),
        ("quiet",),
        ("rec.1", 0, 1, "a"),
        ("rec.2", 1, 2, "b"),
    ]
    assert events(folder) == expected


def test_two_files_for_one_clip_are_never_added(write):
    with pytest.raises(sam.InputError, match=r"a\.csv and .*a\.wav\.txt both describe"):
        events(write({"a.csv": "0,1,x\n", "a.wav.txt": "0,1,x\n"}))


def test_prose_in_a_folder_is_no_silent_clip(write):
    with pytest.raises(sam.InputError, match=r"notes\.md, line 1"):
        events(write({"a.csv": "0,1,x\n", "notes.md": "These are our labels\n"}))


def test_scaper(write):
    content = jams(observation(0, 10, "park", "background"), observation(0.1, 0.2, "dog"))
    folder = write({"a.jams": content, "b.jams": content, "b.txt": "5\t6\tcat\n", "c.jams": jams()})
    assert events(folder) == [("a", 0.1, 0.3, "dog"), ("b", 5, 6, "cat"), ("c",)]


def test_audacity(write):
    folder = write({"a.txt": "0.5\t1.5\tdog\n\\\t100.0\t900.0\n2.25\t2.25\tclick\n"})
    assert events(folder / "a.txt") == [("a", 0.5, 1.5, "dog"), ("a", 2.25, 2.25, "click")]


RAVEN = "Selection\tView\tChannel\tBegin Time (s)\tEnd Time (s)\tLow Freq (Hz)\t"


def test_raven_views_are_one_event(write):
    views = ["1\tWaveform 1", "1\tSpectrogram 1", "2\tWaveform 1"]
    rows = "".join(f"{view}\t1\t1\t2\t0\towl\n" for view in views)
    folder = write({"night.2.Table.1.selections.txt": f"{RAVEN}Bird\n{rows}"})
    assert events(folder) == [("night.2", 1, 2, "owl")] * 2


def test_raven_views_may_spell_their_times_differently(write):
    rows = "1\tWaveform 1\t1\t1\t2\t0\towl\n1\tSpectrogram 1\t1\t1.0\t2.00\t0\towl\n"
    assert events(write({"night.txt": f"{RAVEN}Bird\n{rows}"})) == [("night", 1, 2, "owl")]


def test_raven_table_of_several_files(write):
    rows = "1\tS\t1\t1\t2\t0\ta.wav\t1\towl\n2\tS\t1\t63.5\t65\t0\tb.wav\t3.5\towl\n"
    content = f"{RAVEN}Begin File\tFile Offset (s)\tAnnotation\n{rows}"
    folder = write({"t.txt": content, "u.txt": content.replace("File Offset (s)", "Delta (s)")})
    assert events(folder / "t.txt") == [("a.wav", 1, 2, "owl"), ("b.wav", 3.5, 5, "owl")]
    with pytest.raises(sam.InputError, match="no 'File Offset"):
        events(folder / "u.txt")


def test_audioset_strong_with_renamed_labels(write):
    header = "segment_id\tstart_time_seconds\tend_time_seconds\tlabel\n"
    folder = write(
        {
            "ref.tsv": header + "x_30000\t0\t1\t/m/01\nx_30000\t2\t3\t/m/02\n",
            "names.tsv": "/m/01\tBurping, eructation\n/m/02\tBurping, eructation\n",
        }
    )
    est = [("x_30000", 0, 3, "Burping, eructation")]
    result = sam.evaluate(folder / "ref.tsv", est, map_labels=folder / "names.tsv")
    assert result.by_class[["tp", "fp"]].to_dict("index") == {
        "Burping, eructation": {"tp": 2, "fp": 1}
    }


@pytest.mark.parametrize(
    "content",
    [
        "pup\tdog\n",
        "Merges, 2027\nTo;From;Why\ndog;pup;young\n",
        "index,mid,display_name\n0,pup,dog",
    ],
)
def test_label_maps(write, content):
    renaming = write({"map.csv": content}) / "map.csv"
    assert sam.evaluate([(0, 1, "dog")], [(0, 1, "Pup")], map_labels=renaming).micro["tp"] == 1
    with pytest.raises(sam.SettingError, match="map_labels= has no effect"):
        sam.evaluate([(0, 1, "cat")], [(0, 1, "cat")], map_labels=renaming)


@pytest.mark.parametrize(
    "content",
    [
        "dog,0.25\n",
        "Threshold;Note;Class\n0,25;tuned;Dog\n",
        '{"format_version": 1, "signature": "", "thresholds": {"dog": 0.25}}',
    ],
)
def test_threshold_files(write, content):
    scores = sam.Scores([[[0.3], [0.2]]], ["a"], ["dog"], hop=1)
    result = sam.evaluate([(0, 1, "dog")], scores, threshold=write({"t": content}) / "t")
    assert (result.thresholds, result.micro["f_score"]) == ({"dog": 0.25}, 1)


def test_list_of_file_pairs(write, cli):
    folder = write(
        {
            "ref/a.ann": "0\t2\tdog\n",
            "out/1.txt": "audio/x.wav\t0\t1\tdog\n",
            "ref/b.ann": "0\t1\tdog\n",
            "out/2.txt": "",
            "list.txt": "ref/a.ann\tout/1.txt\nref/b.ann\tout/2.txt\n",
        }
    )
    micro = cli("--pairs", folder / "list.txt", "--format", "json").result["micro"]
    assert (micro["tp"], micro["fp"], micro["fn"]) == (1, 0, 2)
    assert sam.evaluate(*sam.read_pairs(folder / "list.txt")).micro["fn"] == 2


def test_pairs_are_read_under_the_criterion_and_the_chosen_classes(write, cli):
    tags, events = "filename,event_label\na.wav,dog\n", "onset,offset,label\n0,1,dog\n2,3,\n"
    for table, option in (tags, ["--criterion", "clip"]), (events, ["--classes", "dog"]):
        folder = write({"a.csv": table, "b.csv": table, "list.txt": "a.csv\tb.csv\n"})
        micro = cli("--pairs", folder / "list.txt", *option, "--format", "json").result["micro"]
        assert (micro["tp"], micro["fp"], micro["fn"]) == (1, 0, 0)


RATED = "filename,onset,offset,label,confidence\na,0,1,x,0.9\na,1,2,x,0.5\na,2,3,y,0.2\n"


def test_confidence_of_an_estimate_counts_only_with_a_threshold(write):
    est, ref = write({"est.csv": RATED}) / "est.csv", [("a", 0, 2, "x"), ("a", 2, 3, "y")]
    thresholds = [None, 0.5, 0.3, {"x": 0.6, "y": 0.1}]
    assert [sam.evaluate(ref, est, threshold=t).micro["tp"] for t in thresholds] == [3, 1, 2, 2]


def test_soft_labels_count_above_one_half(write):
    ref, est = write({"ref.csv": RATED}) / "ref.csv", [("a", 0, 3, "x")]
    maestro = write({"a.txt": "0\t1\tx\t0.9\n1\t2\tx\t0.5\n2\t3\ty\t0.2\n"})
    for result in (
        sam.evaluate(ref, est, ref_columns="confidence=confidence"),
        sam.evaluate(maestro, est),
    ):
        assert (result.micro["tp"], result.micro["fp"], result.micro["fn"]) == (1, 2, 0)
        assert "1 of its 3 rows" in result.notices[0]
    assert events(ref, as_reference=True) == [("a", 0, 1, "x")]
    with pytest.raises(sam.InputError, match=r"confidence=confidence.*confidence=none"):
        sam.evaluate(ref, est)


def test_single_seconds_of_a_detector_are_not_taken_for_maestro(write):
    table = write({"t.csv": "onset,offset,event_label,confidence\n3,4,x,0.3\n7,8,x,0.9\n"})
    with pytest.raises(sam.InputError, match="confidence=none"):
        sam.evaluate(table, table)


@pytest.mark.parametrize("header", ["onset,offset,label,confidence\n", ""])
def test_every_row_of_a_detectors_table_counts_as_a_reference(write, header):
    table = write({"t.csv": header + "0,3,x,0.9\n6,9,x,0.3\n"}) / "t.csv"
    result = sam.evaluate(table, table)
    assert (result.micro["tp"], result.value) == (6, 1)
    assert "Every row" in result.notices[0]


@pytest.mark.parametrize("content", ["", "filename,onset,offset,event_label\n"])
def test_an_empty_table_in_a_folder(write, content):
    for name in "predictions.csv", "a.csv":
        assert sam.evaluate([("a", 0, 1, "x")], write({name: content})).micro["fn"] == 1
    header = "filename,onset,offset,event_label\n"
    parts = write({"part1.csv": header + "a,0,1,x\n", "part2.csv": header})
    assert sam.evaluate([("a", 0, 1, "x")], parts).value == 1
    ref = write({"a.csv": "0,1,x\n", "quiet.csv": content})
    assert sam.evaluate(ref, [("quiet", 0, 1, "x")]).micro["fp"] == 1


@pytest.mark.parametrize(
    ("name", "count", "label"),
    [
        ("Recording_1_Segment_15.Table.1.selections.txt", 198, "BTNW"),
        ("audacity_spinetail.txt", 18, "SP"),
        ("birdnet.csv", 73, "Barred Owl"),
        ("a001.ann", 40, "people walking"),
        ("a001_system_output.ann", 41, "people walking"),
        ("a001_system_output_prob.csv", 39, "people walking"),
        ("dcase2017_task4_reference.csv", 688, "Train horn"),
    ],
)
def test_real_samples_lose_no_row(shared, name, count, label):
    frame = sam.read_events(shared / "formats" / name)
    assert (len(frame), frame["event_label"][0]) == (count, label)


SCORES = "onset\toffset\tdog\tStop\n0\t1\t0.9\t0.1\n1\t2\t0.2\t0.8\n"


def test_score_tables_in_any_column_order(write):
    other = ",Stop,offset,onset,dog,note\n0,0.8,1,0,0.1,\n\n1,0.7,3,2,0.1,checked\n"
    found = sam.read_scores(write({"a.tsv": SCORES, "b.csv": other})).detections()
    expected = [["a", 0, 1, "dog"], ["a", 1, 2, "Stop"], ["b", 0, 1, "Stop"], ["b", 2, 3, "Stop"]]
    assert found.to_numpy().tolist() == expected


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (SCORES.replace("0.2", "nan"), r"b\.tsv, line 3: the score of class 'dog' in clip 'b'"),
        (SCORES.replace("\t0.8", ""), r"b\.tsv, line 3: the score of class 'Stop'"),
        (SCORES.replace("0.2", "high"), r"b\.tsv, line 3: 'high'"),
        (SCORES.replace("1\t2\t", "0\t2\t"), r"Clip 'b'.* do not increase at frame 2"),
        (SCORES.replace("dog", "cat"), "differ in the classes 'cat', 'dog'"),
        ("onset\toffset\tdog\tStop\n", r"b\.tsv has no scores"),
        ("0\t1\tdog\n", r"b\.tsv is not a table of scores"),
    ],
)
def test_bad_score_tables(write, content, message):
    with pytest.raises(sam.InputError, match=message):
        sam.read_scores(write({"a.tsv": SCORES, "b.tsv": content}))


def test_backups_and_readmes_in_a_folder_are_no_clips(write):
    others = ["a.txt~", "a.txt.bak", "a.txt.orig", "README.md", "a.aup3", "a.sph"]
    folder = write(dict.fromkeys(["a.txt", *others], "0\t1\tdog\n"))
    assert sam.read_events(folder)["filename"].tolist() == ["a"]


def test_a_word_in_a_folder_is_no_silent_clip(write):
    with pytest.raises(sam.InputError, match=r"notes\.txt, line 1: 'todo'"):
        events(write({"a.txt": "0\t1\tdog\n", "notes.txt": "todo\n"}))


@pytest.mark.parametrize(
    "content",
    [
        "segment_id\tstart_time_seconds\tend_time_seconds\tlabel\tpresent\n"
        "a\t0\t1\tdog\tPRESENT\nb\t0\t1\tcat\tNOT_PRESENT\n",
        "File,Start (s),End (s),Common name\na,0,1,dog\nb,0,3,nocall\n",
    ],
)
def test_rows_that_deny_an_event_are_silent_clips(write, content):
    result = sam.evaluate(write({"t.txt": content}) / "t.txt", [("b", 0, 1, "dog")])
    assert (result.classes, result.micro["fp"], result.micro["fn"]) == (["dog"], 1, 1)


def test_a_raven_table_without_selections_is_a_silent_clip(write):
    folder = write({"a.Table.1.selections.txt": "Selection\tView\tBegin Time (s)\tEnd Time (s)\n"})
    assert sam.read_events(folder)["filename"].tolist() == ["a"]


def test_a_malformed_first_row_of_a_label_map_is_no_title(write):
    table = write({"map.csv": "dog animal\ncat,animal\n"}) / "map.csv"
    with pytest.raises(sam.InputError, match="line 1: the label 'dog animal' needs"):
        sam.evaluate([(0, 1, "dog"), (0, 1, "cat")], [], map_labels=table)


def test_a_system_that_the_threshold_cannot_filter_gets_a_notice():
    systems = {"rated": {"a": [(0, 1, "x", 0.2)]}, "plain": {"a": [(0, 1, "x")]}}
    rated, plain = sam.compare([("a", 0, 1, "x")], systems, threshold=0.5).results
    assert (rated.micro["tp"], rated.notices, plain.micro["tp"]) == (0, [], 1)
    assert "every row counts" in plain.notices[0]
