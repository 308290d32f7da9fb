"""python -m benchmarks [SUITE]...   prints one Markdown table."""

import sys
import tempfile
import warnings
from importlib import import_module
from pathlib import Path

from .inputs import SHARED

USUAL = (
    *("events", "scores", "features", "recipes", "challenge"),
    *("causes", "tuning", "intervals", "scale", "extremes"),
)
SUITES = (*USUAL, "coverage", "shards")  # these take many minutes each, and run only when named

if unknown := set(sys.argv[1:]) - set(SUITES):
    sys.exit(f"There is no suite {unknown}. Choose from {', '.join(SUITES)}.")
if not SHARED.is_dir():
    sys.exit("The benchmarks need the real annotations in ../shared/data.")
warnings.simplefilter("ignore")  # the peers' deprecations

print("| Work | Ours | Against | Theirs | Ratio | Goal |\n|:--|--:|:--|--:|--:|:--|")
for suite in sys.argv[1:] or USUAL:
    with tempfile.TemporaryDirectory() as folder:
        for row in import_module(f"benchmarks.{suite}").rows(Path(folder)):
            print(f"| {' | '.join(row)} |", flush=True)
