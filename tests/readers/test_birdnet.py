"""BirdNET-Analyzer's forms of one detection, with the headers of its old and its new writers."""

import pandas as pd
import pytest

import sceneaware_metrics as sam

TABLE = (
    "Selection\tBegin Time (s)\tEnd Time (s)\tCommon Name\tScientific Name\tSpecies Code\t"
    "Confidence\tView\tChannel\tFile Offset (s)\tLow Freq (Hz)\tHigh Freq (Hz)\tBegin Path\n"
)
ROW = "1\t{}\t{}\tBarred Owl\tStrix varia\tbrdowl\t0.75\tSpectrogram 1\t1\t{}\t0\t15000\t{}\n"
CSV = (
    "Start (s),End (s),Scientific name,Common name,Confidence,File,lat,min_conf\n"
    "3.0,6.0,Strix varia,Barred Owl,0.75,site/a.wav,-1,0.25\n"
)
KALEIDOSCOPE = "INDIR,FOLDER,IN FILE,OFFSET,DURATION,{}\n/data,site,a.wav,3.0,3.0,{}\n"
FORMS = [
    ("selection.table.txt", TABLE + ROW.format(3, 6, 3, "site/a.wav")),
    ("results.csv", CSV),
    ("results.kaleidoscope.csv", KALEIDOSCOPE.format("TOP1MATCH,TOP1DIST", "Barred Owl,0.75")),
    (
        "results.kaleidoscope.csv",
        KALEIDOSCOPE.format(
            "scientific_name,common_name,confidence,lat", "Strix varia,Barred Owl,0.7500,-1"
        ),
    ),
    ("results.txt", "3.0\t6.0\tStrix varia_Barred Owl\t0.75\n"),
    ("results.txt", "3.0\t6.0\tStrix varia, Barred Owl\t0.7500\n"),
]
OWL = (3, 6, "Barred Owl", 0.75)
SETTINGS = {"birdnet.analyze-params.csv": "Parameter,Value\n", "BirdNET_analysis_params.csv": "a,b"}


@pytest.mark.parametrize(("ending", "text"), FORMS)
def test_each_form(write, rows, ending, text):
    ((clip, *event),) = rows(write({f"site/a.BirdNET.{ending}": text, **SETTINGS}))
    assert (clip.removesuffix(".wav"), *event) == ("site/a", *OWL)


def test_a_folder_with_every_form_counts_a_detection_once(write, rows):
    single = {f"site/a.BirdNET.{ending}": text for ending, text in FORMS}
    combined = {
        "BirdNET_SelectionTable.txt": FORMS[0][1],
        "BirdNET_SelectionTable.list.txt": "site/a.wav\n",
        "BirdNET_CombinedTable.csv": CSV,
        "BirdNET_AudacityLabels.txt": FORMS[-1][1],
    }
    for tables in (single, combined, single | combined):
        assert rows(write(tables | SETTINGS)) == [("site/a.wav", *OWL)]
    with pytest.raises(sam.InputError, match="both describe"):
        rows(write(single | {"BirdNET_CombinedTable.csv": CSV + CSV.split("\n")[1]}))


def test_a_combined_table_keeps_the_times_within_each_file(write, rows):
    text = ROW.format(62.9996, 65.9996, 3, "a.wav") + ROW.format(131070.016, 131073.02, 3, "b.wav")
    folder = write({"BirdNET_SelectionTable.txt": TABLE + text})
    assert rows(folder) == [("a.wav", *OWL), ("b.wav", *OWL)]


def test_the_frame_of_the_birdnet_library(rows):
    columns = ["input", "start_time", "end_time", "species_name", "confidence"]
    assert rows(pd.DataFrame([("a.wav", *OWL)], columns=columns)) == [("a.wav", *OWL)]


def test_a_combined_table_of_other_clips_is_kept(write, rows):
    other = CSV.replace("site/a.wav", "b.wav")
    folder = write({"one/BirdNET_CombinedTable.csv": other, "site/a.BirdNET.results.csv": CSV})
    assert sorted(rows(folder)) == [("b.wav", *OWL), ("site/a.wav", *OWL)]
