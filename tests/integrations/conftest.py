import sys

import numpy as np
import pandas as pd
import pytest

import sceneaware_metrics as sam
from sceneaware_metrics.integrations import REPLACED_PACKAGES, list_loaded_modules


@pytest.fixture
def plain_names():
    """Hides the three scorers' modules during a test, and undoes `install()` after it."""

    def taken_out():
        return {
            found: sys.modules.pop(found)
            for name in REPLACED_PACKAGES
            for found in list_loaded_modules(name)
        }

    originals = taken_out()
    yield
    taken_out()
    sys.modules.update(originals)


@pytest.fixture(scope="session")
def simulated(tmp_path_factory):
    """The files of a seeded reference, its durations and its frame scores. Two clips are silent."""
    folder, generator = tmp_path_factory.mktemp("simulated"), np.random.default_rng(0)
    clips, classes, hop = [f"clip_{n}.5" for n in range(24)], ["speech", "cat", "dog"], 0.125
    logits, rows = generator.normal(-2, 1.5, (len(clips), 82, len(classes))), []
    for row, clip in enumerate(clips):
        found = []
        for column, start in np.argwhere(generator.random((len(classes), 2)) < 0.4 * (row > 1)):
            onset, length = 5 * start + 2 * generator.random(), 0.4 + 2.5 * generator.random()
            first, stop = round(onset / hop) + 1, round((onset + length) / hop) + 1
            logits[row, first:stop, column] += generator.normal(4, 1.5)
            found.append(
                (f"{clip}.wav", round(onset, 4), round(onset + length, 4), classes[column])
            )
        rows += found or [(f"{clip}.wav", None, None, None)]
    smooth = (logits[:, :-2] + logits[:, 1:-1] + logits[:, 2:]) / 3
    (folder / "scores").mkdir()
    for clip, table in sam.Scores(1 / (1 + np.exp(-smooth)), clips, classes, hop=hop).tables():
        table.round(9).to_csv(folder / "scores" / f"{clip}.tsv", sep="\t", index=False)
    truth = pd.DataFrame(rows, columns=["filename", "onset", "offset", "event_label"])
    truth.to_csv(folder / "ground_truth.tsv", sep="\t", index=False)
    durations = pd.DataFrame({"filename": truth["filename"].unique(), "duration": 10.0})
    durations.to_csv(folder / "audio_durations.tsv", sep="\t", index=False)
    return folder


@pytest.fixture(params=["simulated", "dcase2023"])
def files(request):
    """The ground truth, durations and scores of the simulation, and of a real system."""
    if request.param == "simulated":
        folder = request.getfixturevalue("simulated")
    else:
        folder = request.getfixturevalue("shared") / request.param
    return folder / "ground_truth.tsv", folder / "audio_durations.tsv", folder / "scores"
