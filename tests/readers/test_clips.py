"""Tables of clips."""

import pytest

from sceneaware_metrics import InputError
from sceneaware_metrics.readers import read_clips, read_regions


def test_further_columns_are_kept_as_text(saved):
    clips = read_clips(saved(",file,duration,site,gain\n0,a,10,007,1.50\n1,b,2.5,,2\n"))
    assert clips.columns == {
        "duration": {"a": 10_000_000, "b": 2_500_000},
        "site": {"a": "007"},
        "gain": {"a": "1.50", "b": "2"},
    }
    assert read_clips({"a": {"duration": 1, "year": 2020}}).columns["year"] == {"a": "2020"}


def test_regions_must_spell_a_file_one_way(saved):
    with pytest.raises(InputError, match="seem to be one clip"):
        read_regions(saved("a.wav,0,60\na,30,90\n"))


def test_a_column_with_two_values_for_a_clip_is_left_out(saved):
    clips = read_clips(saved("file,scene,onset,site\na,home,0,x\na,home,5,x\nb,bus,0,y\n"))
    assert clips.columns == {"site": {"a": "x", "b": "y"}}
    assert clips.scenes == [("a", "home"), ("b", "bus")]


@pytest.mark.parametrize("header", ["", "filename\n", "File name\n"])
def test_a_list_of_names_is_not_split_at_spaces(saved, header):
    assert read_clips(saved(f"{header}audio 1.wav\nb c.wav\n")).names == ["audio 1.wav", "b c.wav"]


@pytest.mark.parametrize(
    "text",
    [
        "file,start,duration\na.wav,0,60\nb.wav,5,60\n",
        "Begin Time (s),End Time (s),Begin File,File Offset (s)\n0,60,a.wav,0\n605,665,b.wav,5\n",
    ],
)
def test_regions_have_times_as_events_do(saved, text):
    columns = read_regions(saved(text)).columns
    assert [*columns["onset"].values()] == [0, 5_000_000]
    assert [*columns["duration"].values()] == [60_000_000, 60_000_000]


def test_a_scene_called_path_does_not_make_its_row_a_header(write):
    path = write({"clips.csv": "a.wav,park\nb.wav,path\nc.wav,home\n"}) / "clips.csv"
    assert [*read_clips(path).names] == ["a.wav", "b.wav", "c.wav"]
