import json
import os
import sys
from pathlib import Path
from typing import NamedTuple

import pytest
from hypothesis import HealthCheck, settings

from sceneaware_metrics.cli import score_sed

SHARED = Path(__file__).resolve().parents[2] / "shared" / "data"

_common = {"deadline": None, "database": None, "suppress_health_check": list(HealthCheck)}
settings.register_profile("quick", max_examples=60, derandomize=True, **_common)
settings.register_profile("long", max_examples=2000, **_common)
settings.load_profile(os.environ.get("HYPOTHESIS_PROFILE", "quick"))


@pytest.fixture(scope="session")
def shared():
    """The folder of real data, which may not be passed on with the project."""
    if not SHARED.is_dir():
        reason = "needs the real data in ../shared/data"
        (pytest.fail if os.environ.get("REQUIRE_SHARED") else pytest.skip)(reason)
    return SHARED


class Run(NamedTuple):
    status: int
    out: str
    err: str

    @property
    def json(self):
        return json.loads(self.out)

    @property
    def result(self):
        assert self.status == 0, self.err
        return self.json["results"][0]


@pytest.fixture
def cli(monkeypatch, capfd, tmp_path):
    """Runs `score-sed` in this process, from `tmp_path`."""
    monkeypatch.chdir(tmp_path)

    def run(*arguments):
        monkeypatch.setattr(sys, "argv", ["score-sed", *map(str, arguments)])
        status = 0
        try:
            score_sed()
        except SystemExit as stop:
            status = stop.code
        return Run(status, *capfd.readouterr())

    return run


@pytest.fixture
def write(tmp_path):
    """Writes {relative path: text} into a new folder, and returns that."""

    def files(contents):
        folder = tmp_path / f"folder{len(list(tmp_path.iterdir()))}"
        for name, content in contents.items():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / name).write_text(content, encoding="utf-8")
        return folder

    return files
