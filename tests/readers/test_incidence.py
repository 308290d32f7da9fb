import json
import shutil

import numpy as np
import pandas as pd
import pytest

import sceneaware_metrics as sam
from sceneaware_metrics.scoring import incidence as incidence_module

SMALL = sam.Incidence({"home": ["dishes"], "office": ["fan", "dishes"]})
GRADED = sam.Incidence({"marsh": {"rail": 1, "loon": 0.1}, "ridge": {"loon": 1 / 3, "owl": 0}})
OWL, RAIL = "Strix varia_Barred Owl", "Rallus limicola_Virginia Rail"


@pytest.mark.parametrize(
    "content",
    [
        '{"format_version": 1, "name": "n", "source": "s", "scenes": '
        '{"home": ["dishes"], "office": ["dishes", "fan"]}}',
        "scene,dishes,fan\nhome,1,0\noffice,1,1\n",
        "scene,dishes,fan\nhome,1,\noffice,1,1\n",
        "scene,dishes,fan\nhome,TRUE,FALSE\noffice,TRUE,TRUE\n",
        "site,species,present\nhome,dishes,True\nhome,fan,False\noffice,fan,True\noffice,dishes,True\n",
        "Which class is where\n\n;fan;dishes\noffice;1;1\n\nhome;0;1\n",
        ",fan,dishes,Scene,Remarks\n0,0,1,home,checked\n1,1,1,office,\n",
        "class\thome\toffice\ndishes\t1\t1\nfan\t0\t1\n",
        "a.wav,home,0,1,dishes\nb.wav,office,0,1,fan\nb.wav,office,1,1,dishes\n",
        'filename,scene,event_labels\na.wav,home,dishes\nb.wav,office,"fan,dishes"\n',
        '{"format_version": 2, "scenes": {"home": {"dishes": 1, "fan": 0}, "office": ["dishes", '
        '"fan"]}}',
        "site,species\nhome,dishes\noffice,fan\noffice,dishes\noffice,fan\n",
        "home\tdishes\noffice\tfan\noffice\tdishes\n",
        "home,dishes,seen twice\noffice,fan\noffice,dishes,checked\n",
        "Raum,dishes,fan\nhome,1,0\noffice,1,1\n",
        "home;dishes;1\nhome;fan;0\noffice;fan;1,0\noffice;dishes;1\n",
        "Lists, by site\n\n,Common name,Site\n0,dishes,home\n1,fan,office\n2,dishes,office\n",
        "room,class,weight\nhome,dishes,1\n,,\noffice,fan,1\noffice,dishes,1\n",
        "Raum,Klasse,Anteil\nhome,dishes,1\noffice,fan,1\noffice,dishes,1\n",
    ],
)
def test_each_stored_form(write, content):
    assert sam.Incidence.load(write({"x": content}) / "x") == SMALL


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ('{"format_version": 3, "scenes": {"a": []}}', "Upgrade"),
        ('{"scenes": {"home": "dishes"}}', "list of names"),
        ('{"scenes": {"a": ["x"], "a": ["y"]}}', "'a' appears twice"),
        ('{"scenes": {"a": ["x"],}}', "line 1"),
        ('{"home": ["dishes"]}', "not an incidence"),
        ("scene,dishes,fan\nhome,1,0\noffice,2,1\n", "line 3: the column 'dishes' has 2"),
        ("scene,dishes\nhome,1\nhome,0\n", "'home' twice"),
        ("site,species,p\nmarsh,rail,1\nridge,rail,-0.1\n", "line 3: the column 'p' has -0.1"),
        ("marsh,rail\nMarsh,pipit\n", "'Marsh', 'marsh' differ only in case"),
        ("marsh,Water rail\nridge,water_rail\n", "differ only in case or spacing"),
        ("marsh,rail,75\n", "line 1: the column 'plausibility' has 75"),
        ("site,species,present\nmarsh,rail,no\n", "line 2: 'no'"),
        ("site,species,lat,lon\nmarsh,rail,0.1,0.2\n", "'lat', 'lon' could each be"),
        ("site,species\nmarsh,rail\n,pipit\n", "line 3: the scene is missing"),
        ("marsh,rail,1\nmarsh,rail,0.5\n", "line 2: 'rail' has another plausibility"),
        ('{"scenes": {"home": {"fan": 1.5}}}', "x: .*'home' .* 'fan' has '1.5'"),
        ('{"scenes": {"home": {"fan": NaN}}}', "'fan' has 'nan'"),
        ('{"scenes": {"home": {"fan": "1"}}}', "from 0 to 1"),
        ("scene,dishes,fan\nhome,1,yes\noffice,0,no\n", "line 2 .*: 'yes'"),
        ("", "is empty"),
        ("a.wav,0,1,dishes\n", "no scenes"),
    ],
)
def test_bad_files(write, content, message):
    with pytest.raises(sam.InputError, match=message):
        sam.Incidence.load(write({"x": content}) / "x")


def test_saving_keeps_everything(tmp_path):
    incidence = sam.Incidence({"café": ["a"], "quiet": []}, "mine", "typed", classes=["never"])
    incidence.save(tmp_path / "i.json")
    assert sam.Incidence.load(tmp_path / "i.json").to_dict() == incidence.to_dict()
    assert sam.Incidence.of(incidence.to_frame()) == incidence


def test_a_file_wins_over_the_bundled_name_but_a_folder_does_not(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "tut").mkdir()
    SMALL.save("tut.json")
    assert sam.Incidence.load("tut.json") == SMALL
    assert len(sam.Incidence.load("tut").classes) == 25
    with pytest.raises(sam.InputError, match=r"bundled ones are .*'maestro', 'tut', 'tut-paper'"):
        sam.Incidence.load("jssed")


def test_the_union_matches_spellings():
    union = SMALL | sam.Incidence({"Home": ["FAN"], "park": ["bird"]})
    assert union.scenes == {
        "home": ["dishes", "fan"],
        "office": ["dishes", "fan"],
        "park": ["bird"],
    }


def test_deriving_from_a_jssed_folder(cli, write):
    folder = write(
        {"busystreet3_7.txt": "0\t1\tbus\n", "bus1_0.txt": "0\t1\tcough\n", "park1_0.txt": ""}
    )
    assert cli("incidence", folder, "--scene-pattern", "^([a-z]+)", "-o", "j.json").status == 0
    stored = json.loads((folder.parent / "j.json").read_text())
    assert stored["scenes"] == {"bus": ["cough"], "busystreet": ["bus"], "park": []}
    assert stored["format_version"] == 1
    assert "busystreet (1)" in cli("incidence", "j.json").out


def test_the_table_that_is_shown_reads_back(cli):
    assert cli("incidence", "tut", "-o", "t.csv").status == 0
    assert sam.Incidence.load("t.csv") == sam.Incidence.load("tut")


def test_odd_names_read_back_from_the_table(cli):
    incidence = sam.Incidence({"-3": ["+x", "scene"], "home": ["=y"]})
    incidence.save("odd.json")
    assert cli("incidence", "odd.json", "--output", "odd.csv").status == 0
    assert sam.Incidence.load("odd.csv") == incidence


@pytest.mark.parametrize(
    "classes",
    [["start", "end"], ["start", "end", "label"], ["event"], ["audio", "site"], ["1", "2"]],
)
@pytest.mark.parametrize("value", [1, 0.25])
def test_classes_named_like_columns_read_back(cli, classes, value):
    incidence = sam.Incidence({"home": dict.fromkeys(classes, value), "park": classes[:1]})
    incidence.save("i.json")
    assert cli("incidence", "i.json", "--output", "i.csv").status == 0
    assert sam.Incidence.load("i.csv") == sam.Incidence.of(incidence.to_frame()) == incidence


def test_a_binary_incidence_keeps_its_bytes_and_its_hash():
    typed = sam.Incidence({"home": {"dishes": 1.0, "fan": 0}, "office": {"fan": True, "dishes": 1}})
    assert (typed.to_json(), typed.fingerprint) == (SMALL.to_json(), SMALL.fingerprint)
    assert typed.to_dict()["format_version"] == 1
    assert sam.Incidence.load("tut").fingerprint == "3b7c96bfc9"


def test_a_graded_incidence_in_each_form(cli):
    GRADED.save("g.json")
    assert GRADED.to_dict()["format_version"] == 2
    assert cli("incidence", "g.json", "-o", "g.csv").status == 0
    rows = [("marsh", "rail"), ("marsh", "loon", np.float32(0.1)), ("ridge", "loon", 1 / 3)]
    rows.append(("ridge", "owl", 0))
    frame = GRADED.to_frame()
    long = frame.reset_index().melt("scene", var_name="species")
    for form in ("g.json", "g.csv", GRADED.to_dict(), frame, frame.reset_index(), long, rows):
        found = sam.Incidence.of(form)
        assert (found, found.fingerprint) == (GRADED, GRADED.fingerprint)
    shown = cli("incidence", "g.json").out
    assert "3 cells above 0, 1 of them 1" in shown
    assert "loon (0.1); rail" in shown


def test_plausibilities_decide_equality_and_the_hash():
    flat = sam.Incidence(GRADED.scenes, classes=GRADED.classes)
    assert flat != GRADED
    assert flat.fingerprint != GRADED.fingerprint
    assert flat | GRADED == GRADED | flat == flat
    assert GRADED.renamed(lambda _: "bird").cells == {
        "marsh": {"bird": 1},
        "ridge": {"bird": 1 / 3},
    }


def test_numbered_sites_and_species_stay_names(write):
    path = write({"x.csv": "site,species\n01,1\n01,0\n2,1\n3\n"}) / "x.csv"
    assert sam.Incidence.load(path).scenes == {"01": ["0", "1"], "2": ["1"], "3": []}


def test_a_column_that_is_not_read_gets_a_notice(write):
    path = write({"x.csv": "site,species,status\nmarsh,rail,absent\n"}) / "x.csv"
    assert "'status' is not read" in sam.Incidence.load(path).notices[0]


def test_a_folder_or_zip_of_lists(write):
    lists = {"home.txt": "class\ndishes\n", "office/species_list.txt": "fan\n\ndishes\n"}
    folder = write(lists | {"README.md": "Made in 2024, 2025"})
    assert sam.Incidence.load(folder) == SMALL
    assert sam.Incidence.load(shutil.make_archive(folder, "zip", folder)) == SMALL
    assert sam.Incidence.load(folder / "home.txt").scenes == {"home": ["dishes"]}
    odd = sam.Incidence.load(write({"a_species_list.txt": "Chirp, tweet\n", "b.txt": ""}))
    assert odd.scenes == {"a": ["Chirp, tweet"], "b": []}
    with pytest.raises(sam.InputError, match="second list for the scene 'home'"):
        sam.Incidence.load(write(lists | {"home.csv": "fan\n"}))
    with pytest.raises(sam.InputError, match="several columns"):
        sam.Incidence.load(write({"home.csv": "fan,0.5\n"}))


@pytest.mark.parametrize(
    ("label", "column"), [("Barred Owl", None), ("Strix varia", "Scientific name")]
)
def test_birdnets_lists_match_its_detections(write, label, column):
    lists = write({"wood.txt": f"{OWL}\nEngine_Engine\n", "marsh.txt": f"{RAIL}\n"})
    detections = (
        "Start (s),End (s),Scientific name,Common name,Confidence,File\n"
        "0,3,Strix varia,Barred Owl,0.9,a.wav\n3,6,Engine,Engine,0.9,a.wav\n"
        "6,7,Rallus limicola,Virginia Rail,0.9,a.wav\n"
    )
    est = write({"a.BirdNET.results.csv": detections})
    result = sam.evaluate([("a.wav", "wood", 0, 3, label)], est, lists, label_column=column)
    assert [result.micro[name] for name in ("tp", "fp1", "fp2")] == [3, 3, 1]
    assert not any("lacks" in notice or "neither" in notice for notice in result.notices)


def test_double_names_stay_whole_where_the_labels_are():
    incidence = sam.Incidence({"wood": [OWL, RAIL]})
    assert incidence.named_like([OWL]) is incidence
    assert incidence.named_like(["frog"]).classes == ["Barred Owl", "Virginia Rail"]
    mixed = sam.Incidence({"home": ["Electric shaver_toothbrush", "Dog"]})
    assert mixed.named_like(["Dog"]) is mixed


@pytest.mark.parametrize(
    "table",
    [
        "year,filename,scene,onset,offset,label\n1,a.wav,marsh,0,1,rail\n1,a.wav,marsh,2,3,rail\n"
        "2,a.wav,marsh,0,1,rail\n2,b.wav,marsh,0,1,loon\n3,a.wav,marsh\n3,c.wav,ridge,0,1,loon\n",
        "year,site,species\n1,marsh,rail\n1,marsh,rail\n2,marsh,rail\n2,marsh,loon\n3,marsh\n"
        "3,ridge,loon\n",
    ],
)
def test_an_average_is_over_those_that_have_the_scene(cli, write, table):
    path = write({"t.csv": table}) / "t.csv"
    right = {"marsh": {"loon": 1 / 3, "rail": 2 / 3}, "ridge": {"loon": 1}}
    assert (
        cli("incidence", path, "--average-over", "year", "--format", "json").json["scenes"] == right
    )
    assert sam.Incidence.of(pd.read_csv(path), average_over="year").cells == right
    assert "no column 'rater'" in cli("incidence", path, "--average-over", "rater").err
    path.write_text(table.replace("\n3,", "\n,", 1))
    assert (
        "line 6: the column 'year' is empty" in cli("incidence", path, "--average-over", "year").err
    )


def test_an_incidence_cannot_be_averaged(write):
    matrix = write({"m.csv": "scene,dog,year\nhome,1,1\n"}) / "m.csv"
    for given in ("tut", matrix, SMALL.scenes, write({"a.txt": "0\t1\tdog\n"})):
        with pytest.raises(sam.SettingError, match="average_over= needs one table"):
            sam.Incidence.of(given, average_over="year")


def test_the_limit_on_cells(monkeypatch):
    monkeypatch.setattr(incidence_module, "MAX_CELLS", 3)
    with pytest.raises(sam.InputError, match="2 scenes and 2 classes, past the limit of 3 cells"):
        sam.Incidence(SMALL.scenes)


@pytest.fixture(scope="module")
def lead(shared):
    return pd.read_csv(shared / "lead" / "annotations.tsv.gz", sep="\t", dtype={"annotator": str})


def test_lead_is_derived_again(lead):
    development = lead[lead["split"] == "development"]
    bundled = sam.Incidence.load("lead")
    assert sam.Incidence.from_annotations(development, average_over="annotator") == bundled
    raters = development.groupby(["scene_label", "event_label"])["annotator"].nunique()
    assert (raters / 20).unstack(fill_value=0).equals(bundled.to_frame())
    assert (len(raters), (raters == 20).sum()) == (59, 37)


def test_one_of_leads_annotators_ranks_the_others(lead):
    (_, ref), *others = lead[lead["split"] == "evaluation"].groupby("annotator")
    for incidence in ("lead", sam.Incidence.from_annotations(ref)):
        board = sam.compare(ref, dict(others), incidence=incidence)
        assert not board.failures
        assert board.ranking["value"].between(0.3, 1).sum() == 19


def test_soft_labels_apply_when_averaging_too(write):
    table = (
        "filename,scene_label,onset,offset,event_label,confidence,annotator\n"
        "a.wav,home,0,1,car,0.1,x\na.wav,home,1,2,dog,0.9,x\na.wav,home,1,2,car,0.8,y\n"
    )
    path = write({"t.csv": table}) / "t.csv"
    incidence = sam.Incidence.of(path, average_over="annotator")
    assert incidence.cells == {"home": {"car": 0.5, "dog": 0.5}}


@pytest.mark.parametrize(
    "frame",
    [
        pd.DataFrame({"10": [1, 0], "20": [1, 1]}, pd.Index(["dog", "car"], name="event_label")),
        pd.DataFrame({"scene_label": [10, 20], "dog": [1, 1], "car": [0, 1]}),
    ],
)
def test_the_headers_of_a_numeric_frame_say_where_the_scenes_are(frame):
    assert sam.Incidence.of(frame).cells == {"10": {"dog": 1}, "20": {"car": 1, "dog": 1}}
