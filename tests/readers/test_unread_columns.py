"""A column that changes what the rows mean is refused, and any other is harmless."""

import pandas as pd
import pytest

import sceneaware_metrics as sam

APART = [("a.wav", 0, 1, "owl"), ("a.wav", 2, 3, "owl"), ("a.wav", 4, 5, "owl")]
OVERLAPPING = [("a.wav", 0, 2, "owl"), ("a.wav", 1, 3, "owl"), ("a.wav", 4, 5, "owl")]


def frame(events, **columns):
    header = ["filename", "onset", "offset", "event_label"][-len(events[0]) :]
    return pd.DataFrame(events, columns=header).assign(**columns)


def counts(ref, est, **options):
    micro = sam.evaluate(ref, est, criterion="event", **options).micro
    return micro["tp"], micro["fp"], micro["fn"]


@pytest.mark.parametrize(
    "values",
    [
        [1, 0, 1],
        [1.0, 0.0, None],
        [1, -1, 1],
        [True, False, True],
        ["Y", "N", "unsure"],
        ["accepted", "rejected", "accepted"],
    ],
    ids=str,
)
def test_a_flag_is_refused_until_it_is_used_or_ignored(saved, values):
    table = frame(APART, checked=values)
    for ref in table, saved(table.to_csv(index=False)):
        with pytest.raises(sam.InputError, match=r"'checked'.*ref_where=.*ignore=checked"):
            counts(ref, APART)
        kept = values.count(values[0])
        assert counts(ref, APART, ref_where=f"checked={values[0]}") == (kept, 3 - kept, 0)
        assert counts(ref, APART, ref_columns="ignore=checked") == (3, 0, 0)


def test_a_reviewed_table_is_both_the_reference_and_the_estimate():
    table = frame(APART, valid=[1, 0, 0])
    result = sam.evaluate(table, table, ref_where="valid=1")
    assert result.micro["precision"] == 1 / 3
    assert any("whatever its 'valid'" in notice for notice in result.notices)


def test_a_flag_whose_values_are_in_different_files(write):
    header = "onset,offset,label,heard\n"
    folder = write({"a.csv": header + "0,1,owl,yes\n", "b.csv": header + "0,1,owl,no\n"})
    with pytest.raises(sam.InputError, match="'heard'"):
        counts(folder, APART)
    assert counts(folder, [*APART[:1], ("b", 0, 1, "owl")], ref_where="heard!=no") == (1, 1, 0)


@pytest.mark.parametrize("column", [{"who": ["p", "q", "p"]}, {"channel": [0, 1, 0]}], ids=str)
def test_a_column_that_separates_overlapping_events(column):
    with pytest.raises(sam.InputError, match=r"overlap in time.*est_where"):
        counts(APART, frame(OVERLAPPING, **column))
    assert counts(APART, frame(APART, **column)) == (3, 0, 0)


def test_a_column_that_varies_in_a_table_without_file_names(write):
    table = frame([event[1:] for event in APART], fid=["x1", "x2", "x3"])
    with pytest.raises(sam.InputError, match="filename=fid"):
        counts(table, table)
    assert counts(table, [("x1", 2, 3, "owl")], ref_columns="filename=fid") == (0, 1, 3)
    assert counts(write({"a.csv": table.to_csv()}), APART) == (3, 0, 0)  # its file names the clip


@pytest.mark.parametrize(
    ("text", "column"),
    [
        ("file,onset,offset,event_label,label\na,0,1,x,1\na,2,3,x,0\n", "label"),
        ("file,onset,offset,label,r\na,0,1,x,True positive\na,2,3,x,False positive\n", "r"),
        ("tape,onset,offset,label\n17,0,1,x\n21,5,6,x\n", "tape"),
        ("ID,onset,offset,label\n170,0,1,x\n170,2,3,x\n210,5,6,x\n", "ID"),
        ("a.wav\t0\t2\tx\tp1\na.wav\t0\t2\tx\tp2\n", "5"),
        ("file,onset,offset,label,presence\na,0,1,x,0\na,2,3,x,1\na,4,5,x,2\n", "presence"),
    ],
)
def test_the_remedy_in_a_refusal_works(saved, text, column):
    with pytest.raises(sam.InputError, match=f"columns='ignore={column}'"):
        sam.read_events(saved(text))
    assert len(sam.read_events(saved(text), columns=f"ignore={column}")) > 1


def test_one_file_name_at_two_sites():
    with pytest.raises(sam.InputError, match=r"'site'.*several values for one file name"):
        counts(frame(APART, site=["n", "s", "s"]), APART)


def test_a_column_that_splits_a_clip_on_both_sides():
    ref, swapped = frame(APART, part=["n", "s", "s"]), frame(APART, part=["s", "n", "n"])
    with pytest.raises(sam.InputError, match=r"'part'.*splits 'a' in the estimate too"):
        counts(ref, swapped)
    assert counts(ref, swapped, ref_where="part=n", est_where="part=n") == (0, 2, 1)
    assert counts(ref, swapped, ref_columns="ignore=part") == counts(ref, ref) == (3, 0, 0)


@pytest.mark.parametrize("name", ["onset.1", "Onset 2", "offset_2", "onset_y", "event_label2"])
def test_a_second_time_column(name):
    with pytest.raises(sam.InputError, match="repeats the name of the"):
        counts(frame(APART, **{name: [7, None, None]}), APART)
    assert counts(frame(APART, **{name: None}), APART) == (3, 0, 0)


@pytest.mark.parametrize(
    "events", [OVERLAPPING, [event[1:] for event in OVERLAPPING]], ids=["named", "lone"]
)
def test_harmless_columns(saved, events):
    table = frame(events, id=[0, 1, 2], Notes=["far", "near", ""], low_freq=[300, 500, 300])
    table = table.assign(
        level=[0.5, 0.25, 1],
        annotator="p",
        verified=1,
        onset_sample=[0, 8, 32],
        class_id=0,
        timestamp=["9:00", "9:05", "9:07"],
        bandwidth=[800, 950, 700],
    )
    for source in table, saved(table.to_csv()):
        assert counts(source, source) == (3, 0, 0)


def test_class_numbers_beside_the_labels_are_no_flag():
    table = frame([("a", 0, 1, "owl"), ("a", 2, 3, "cat")], class_id=[1, 0], category=[0, 1])
    assert counts(table, table) == (2, 0, 0)


def test_a_filter_ignores_case_and_how_truth_is_written():
    for values, condition in (["Yes", "yes", "no"], "ok=yes"), ([True, True, False], "ok==1"):
        assert counts(frame(APART, ok=values), APART, ref_where=condition) == (2, 1, 0)
    result = sam.evaluate(frame(APART, who="Bob"), APART, ref_where="who!=Bobb")
    assert "no 'Bobb' in 'who', only 'Bob'" in result.notices[0]


def test_filters():
    ref = frame(APART, who=["p", "q", "r"], year=[2020.0, 2021.0, 2021.0])
    assert counts(ref, APART, ref_where=["who=p", "who=r"]) == (2, 1, 0)
    assert counts(ref, APART, ref_where=["who!=r", "Year=2021"]) == (1, 2, 0)
    with pytest.raises(sam.InputError, match="No event of the reference has who=z"):
        counts(ref, APART, ref_where="who=z")
    with pytest.raises(sam.InputError, match="no column 'rater'"):
        counts(ref, APART, ref_where="rater=p")
    with pytest.raises(sam.SettingError, match="COLUMN=VALUE"):
        counts(ref, APART, ref_where="who")


def test_a_row_that_is_filtered_out_declares_its_clip_and_is_not_checked():
    ref = frame([("a", 0, 1, "owl"), ("b", 5, 1, "cat")], ok=["yes", "no"])
    result = sam.evaluate(ref, [("b", 0, 1, "owl")], ref_where="ok=yes")
    assert (result.classes, result.micro["fp"], result.micro["fn"]) == (["owl"], 1, 1)
