import pandas as pd
import pytest

import sceneaware_metrics as sam
from sceneaware_metrics.readers import read_gate

RIGHT = {"007": {"home": 0.75, "bus": 0.25}, "008": {"home": 0, "bus": 1}}


def probabilities(data):
    gate = read_gate(data)
    return pd.DataFrame(gate.probabilities, gate.clips, gate.scenes).to_dict("index")


@pytest.mark.parametrize(
    "text",
    [
        "filename,home,bus\n007,0.75,0.25\n008,0,1\n",
        "Scenes\n\nhome;bus;file\n0,75;0,25;007\n;;\n0;1;008\n",
        ",filename,bus,home,Remarks\n0,007,0.25,0.75,checked\n1,008,1,0,\n",
    ],
)
def test_probabilities_as_people_save_them(saved, text):
    assert probabilities(saved(text)) == probabilities(RIGHT) == RIGHT


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ("a.wav,0.5,0.5\nb.wav,0.9,0.9", "line 3: .* must add up to 1"),
        ("a.wav,2,-1", "line 2: a probability must be from 0 to 1"),
        ("a.wav,1,0\na.wav,0,1", "line 3: this clip has a row already"),
        ("b.wav,1,0", "no scene for 1 clip of the reference: 'a.wav'"),
        ("", "no scene for 1 clip"),
    ],
)
def test_bad_gates_name_the_place(saved, rows, message):
    ref, gate = [("a.wav", "home", 0, 1, "dog")], saved(f"filename,home,bus\n{rows}\n")
    with pytest.raises(sam.InputError, match=message):
        sam.evaluate(ref, ref, {"home": ["dog"], "bus": []}, gate=gate)
