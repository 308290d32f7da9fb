import pytest

import sceneaware_metrics as sam
from sceneaware_metrics.readers import read_class_list


@pytest.mark.parametrize(
    "content",
    [
        "dog\nBurping, eructation\n",
        '\ufeffClass\r\n\r\n dog \r\n"Burping, eructation"\r\ndog',
        'event_label,,\ndog,,\n"Burping, eructation",,\n,,\n',
    ],
)
def test_one_name_per_line(write, content):
    assert read_class_list(write({"c.txt": content}) / "c.txt") == ["dog", "Burping, eructation"]


@pytest.mark.parametrize(
    ("content", "message"), [("label\n", "no classes"), ("0\tdog\n", "several columns")]
)
def test_other_files_are_refused(write, content, message):
    with pytest.raises(sam.InputError, match=message):
        read_class_list(write({"c.txt": content}) / "c.txt")
