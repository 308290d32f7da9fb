"""examples/desed_recipe.py gives the same values on the originals and on the replacements."""

import json
import runpy
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from sceneaware_metrics import integrations

RECIPE = Path(__file__).parents[2] / "examples" / "desed_recipe.py"
ORIGINALS = json.loads(Path(__file__).with_name("recipe_values.json").read_text())
"""What the originals give, for the environments in which they cannot run."""

pytestmark = pytest.mark.filterwarnings("ignore")


def is_real(files):
    return files[0].parent.name == "dcase2023"


def originals(files):
    return dict(ORIGINALS["dcase2023" if is_real(files) else "simulated"])


def trapezoids(y, x, max_x=None):
    """The area under a curve of sed_scores_eval, as its newest source computes it."""
    limit = max_x or 1
    inside = x <= limit
    y, x = np.append(y[inside], np.interp(limit, x, y)), np.append(x[inside], limit)
    return np.diff(x) @ (y[1:] + y[:-1]) / 2


def test_the_stored_values_are_the_originals(files, monkeypatch):
    roc = pytest.importorskip("sed_scores_eval.base_modules.roc")
    monkeypatch.setattr(roc, "staircase_auc", trapezoids)
    monkeypatch.setattr(integrations, "install", lambda: None)
    recipe = runpy.run_path(RECIPE)
    assert {recipe[name].__name__ for name in integrations.REPLACED_PACKAGES} == {
        *integrations.REPLACED_PACKAGES
    }
    assert recipe["evaluate"](*files) == pytest.approx(originals(files), abs=1e-9)


def test_the_replacements_give_the_originals_values(files, plain_names):
    recipe = runpy.run_path(RECIPE)
    assert recipe["sed_scores_eval"] is integrations.sed_scores_eval
    assert recipe["evaluate"](*files) == pytest.approx(originals(files), abs=1e-9)


def test_a_test_run_saves_its_curves_scores_and_reports(simulated, plain_names, tmp_path):
    pytest.importorskip("matplotlib")
    files = simulated / "ground_truth.tsv", simulated / "audio_durations.tsv", simulated / "scores"
    runpy.run_path(RECIPE)["evaluate"](*files, tmp_path)
    assert [path.read_bytes()[1:4] for path in tmp_path.glob("psds*.png")] == [b"PNG"] * 4
    assert "Nref" in (tmp_path / "event_f.txt").read_text()
    saved, given = (pd.read_csv(f / "scores/clip_5.5.tsv", sep="\t") for f in (tmp_path, simulated))
    pd.testing.assert_frame_equal(saved, given)


def test_the_baselines_detections_give_the_values_in_the_manual(shared, plain_names):
    """docs/differences.md sets them beside the published ones."""
    recipe, folder = runpy.run_path(RECIPE), shared / "desed"
    read = recipe["read_table"]
    tables = read(folder / "validation.tsv"), read(folder / "validation_durations.tsv")
    points = {path.stem: read(path) for path in (folder / "operating_points").iterdir()}
    assert recipe["from_operating_points"](points, *tables) == pytest.approx(
        {"psds1_points": 0.3345, "psds2_points": 0.5281}, abs=5e-5
    )
    assert recipe["from_detections"](read(folder / "predictions0.5.csv"), *tables) == pytest.approx(
        {
            "intersection_f_points": 0.6374,
            "event_macro_f": 0.3990,
            "event_micro_f": 0.4098,
            "segment_macro_f": 0.6935,
            "segment_micro_f": 0.7547,
        },
        abs=5e-5,
    )
