import numpy as np
import pandas as pd
import pytest

import sceneaware_metrics as sam

COLUMNS = ["filename", "onset", "offset", "event_label"]


@pytest.fixture(scope="session")
def table():
    return lambda *rows: pd.DataFrame(rows, columns=COLUMNS)


@pytest.fixture(scope="session")
def ref(table):
    """The dog in the street is a conflict."""
    return table(
        ("home.wav", 0, 4, "dog"),
        ("home.wav", 5, 7, "tap"),
        ("street.wav", 0, 6, "car"),
        ("street.wav", 8, 9, "dog"),
    )


@pytest.fixture(scope="session")
def est(table):
    """Severe: 3 s of tap in the street and 1 s of car at home. Mild: 2 s of dog at home."""
    return table(
        ("home.wav", 0, 6, "dog"),
        ("home.wav", 8, 9, "car"),
        ("street.wav", 0, 6, "car"),
        ("street.wav", 2, 5, "tap"),
    )


@pytest.fixture(scope="session")
def options():
    incidence = {"home": ["dog", "tap"], "street": ["car"]}
    return {"incidence": incidence, "scene_pattern": r"(\w+)\.wav", "clips": 10}


@pytest.fixture(scope="session")
def result(ref, est, options):
    return sam.evaluate(ref, est, **options)


@pytest.fixture(scope="session")
def scores():
    values = np.random.default_rng(0).random((2, 20, 3)) * 0.7
    values[0, :8, 1] = values[0, 10:14, 2] = values[1, :12, 0] = 0.9
    return sam.Scores(values, ["home.wav", "street.wav"], ["car", "dog", "tap"], hop=0.5)


@pytest.fixture(scope="session")
def swept(ref, scores, options):
    return sam.psds(ref, scores, sam.PSDS(max_efpr=2000), curves=400, **options)


@pytest.fixture(scope="session")
def large(table):
    """395 classes in 20 scenes. The higher a class's number, the longer its severe error."""
    ref = table(*[(f"s{n % 20}.wav", n, n + 5, f"c{n:03}") for n in range(395)])
    wrong = table(*[(f"s{(n + 1) % 20}.wav", 0, n, f"c{n:03}") for n in range(395)])
    incidence = {f"s{s}": [f"c{n:03}" for n in range(s, 395, 20)] for s in range(20)}
    return sam.evaluate(ref, pd.concat([ref, wrong]), incidence, scene_pattern=r"(\w+)\.wav")
