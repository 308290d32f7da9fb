"""Scores of all clips in one table, and how scores are told from events."""

import io

import numpy as np
import pandas as pd
import pytest

import sceneaware_metrics as sam
from sceneaware_metrics.readers import ReadOptions, read_system

TEXT = "file,start_time,end_time,wren,owl\na,3,6,0.1,0.8\nb,0,3,0.7,0\na,0,3,0.9,0\n"
FOUND = [["a", 0, 3, "wren"], ["a", 3, 6, "owl"], ["b", 0, 3, "wren"]]


def system(source, **settings):
    return read_system(
        source, ReadOptions(columns_keyword="est_columns", offers_options=True, **settings), False
    )


def test_all_clips_in_one_table(saved):
    frame = pd.read_csv(io.StringIO(TEXT))
    indexed = frame.set_index(["file", "start_time", "end_time"])
    spaced = saved(TEXT.replace("\n", "\n\n"))
    for source in (saved(TEXT), spaced, saved(TEXT.removeprefix("file")), frame, indexed):
        for scores in (sam.read_scores(source), system(source)):
            assert scores.detections().to_numpy().tolist() == FOUND


def test_saved_boolean_targets_are_read_like_their_frame(saved, rows):
    targets = pd.read_csv(io.StringIO(TEXT), index_col=[0, 1, 2]) > 0.5
    assert sorted(rows(saved(targets.to_csv()))) == sorted(rows(targets)) == [*map(tuple, FOUND)]


def test_a_table_of_frame_targets_is_a_reference(rows):
    targets = pd.read_csv(io.StringIO(TEXT), index_col=[0, 1, 2]).round().astype(bool)
    assert sorted(map(list, rows(targets))) == FOUND
    with pytest.raises(sam.InputError, match="If it holds scores"):
        rows(targets * 0.9)


@pytest.mark.parametrize("name", ["event", "label", "class", "Audio", "Stop"])
def test_a_class_may_be_named_like_a_column(write, name):
    frame = pd.DataFrame({"onset": [0, 1], "offset": [1, 2], name: [1, 0.25], "dog": [0.0, 0.5]})
    for source in ({"a": frame}, write({"a.tsv": frame.to_csv(sep="\t", index=False)})):
        assert system(source).detections().to_numpy().tolist() == [["a", 0, 1, name]]


@pytest.mark.parametrize(
    "text",
    ["onset,offset,label\n0,1,3\n1,2,0\n", "onset,offset,confidence\n0,1,0.5\n1,2,0.25\n"],
)
def test_numbers_that_describe_events_are_no_scores(saved, text):
    for source in (saved(text), saved(text).parent):
        assert len(system(source)[0].events) == 2


@pytest.mark.parametrize(
    "text", ["onset,offset,class_id\n0,1,3\n1,2,0\n", "onset,offset,p\n0,3,0.5\n6,9,0.25\n"]
)
def test_numbers_that_may_be_either_are_refused(saved, text):
    with pytest.raises(sam.InputError, match="If it holds scores"):
        system(saved(text))


def test_the_option_says_whether_a_file_holds_events_or_scores(write, cli):
    folder = write({"ref.csv": "0,2,p\n", "est.csv": "onset,offset,p\n0,1,0.9\n1,2,0.1\n"})
    ref = ["--ref", folder / "ref.csv", "--format", "json"]
    assert "--scores" in cli(*ref, "--est", folder / "est.csv").err
    assert cli(*ref, "--scores", folder / "est.csv").result["micro"]["tp"] == 1
    as_events = cli(*ref, "--est", folder / "est.csv", "--est-columns", "confidence=p")
    assert as_events.result["micro"]["tp"] == 2


def test_scores_keep_their_precision():
    frame = pd.DataFrame({"onset": [0.0], "offset": [1.0], "dog": np.float32([0.1])})
    assert sam.read_scores({"a": frame}).values[0].dtype == np.float32


def test_every_parser_reads_scores_to_the_last_digit(saved):
    values = np.random.default_rng(0).random(200) ** 9
    frame = pd.DataFrame({"onset": range(200), "offset": range(1, 201), "dog": values})
    assert sam.read_scores(saved(frame.to_csv(index=False))).values[0][:, 0].tolist() == [*values]


@pytest.mark.parametrize("classes", [["dog", "cat"], ["Stop", "go"], ["0", "1"]])
def test_a_column_per_class_of_whole_clips(saved, classes):
    clips = pd.Index(["a.wav", "b.wav", "c.wav"], name="filename")
    ref = pd.DataFrame([[1, 0], [1, 1], [0, 0]], clips, classes)
    est = pd.DataFrame([[0.9, 0.2], [0.1, 0.8], [0.7, 0.1]], clips, classes)
    forms = [
        (ref, est),
        (ref.rename_axis(None), est.rename_axis(None)),
        (saved(ref.to_csv()), saved(est.to_csv())),
        (saved(ref.rename_axis(None).to_csv()), saved(est.rename_axis(None).to_csv())),
        (ref, sam.read_scores(saved(est.to_csv()))),
    ]
    for sides in forms:
        micro = sam.evaluate(*sides, criterion="clip").micro
        assert (micro["tp"], micro["fp"], micro["fn"]) == (2, 1, 1)
        with pytest.raises(sam.InputError, match="criterion='clip'"):
            sam.evaluate(*sides)


def test_frames_may_overlap(saved):
    windows = saved("file,start_time,end_time,wren\na,0,3,0.9\na,1.5,4.5,0.9\nb,0,3,0.1\n")
    assert sam.read_scores(windows).detections().to_numpy().tolist() == [["a", 0, 4.5, "wren"]]
