import os
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

ROOT = Path(__file__).parents[1]


def test_the_wheel_is_whole_and_runs_outside_the_checkout(tmp_path):
    source, site = tmp_path / "source", tmp_path / "site"
    for folder in ("sceneaware_metrics", "data"):
        shutil.copytree(
            ROOT / folder, source / folder, ignore=shutil.ignore_patterns("__pycache__")
        )
    for name in ("pyproject.toml", "setup.cfg", "README.md", "LICENSE"):
        shutil.copy(ROOT / name, source)
    build = [sys.executable, "-m", "build", "--wheel", "--no-isolation", "--outdir", tmp_path]
    subprocess.run([*build, source], check=True, capture_output=True)
    with zipfile.ZipFile(next(tmp_path.glob("*.whl"))) as wheel:
        wheel.extractall(site)

    files = [path for path in (source / "sceneaware_metrics").rglob("*") if path.is_file()]
    assert [path for path in files if not (site / path.relative_to(source)).exists()] == []
    program = (
        "from sceneaware_metrics.readers import find_incidence; print(find_incidence('tut.json'))"
    )
    environment = {**os.environ, "PYTHONPATH": str(site)}
    found = subprocess.check_output([sys.executable, "-c", program], cwd=tmp_path, env=environment)
    assert Path(found.decode().strip()) == site / "sceneaware_metrics/bundled/tut.json"
