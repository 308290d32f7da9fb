"""The names that `import sceneaware_metrics as sam` offers."""

from ..challenge.challenge import Challenge
from ..challenge.check import Checked
from ..core.boxes import Boxes
from ..core.scores import Scores
from ..criteria import PSDS, PSDS1, PSDS2, Clip, Event, Intersection, Overlap, Segment
from ..errors import InputError, InputWarning, SettingError
from ..readers import OperatingPoints, read_scores
from ..results import Leaderboard, Result, SceneResult
from ..scoring.incidence import Incidence
from ..scoring.postprocessing import Postprocess, System
from ..scoring.presets import PRESETS, Preset
from ..streaming.accumulator import Accumulator
from ..submissions import Runs
from ..version import VERSION as __version__
from .evaluation import compare, evaluate, evaluate_all, pool, psds
from .tables import evaluate_scenes, from_counts, read_events, read_pairs
from .tuning import Tuning, tune

__all__ = [
    "PRESETS",
    "PSDS",
    "PSDS1",
    "PSDS2",
    "Accumulator",
    "Boxes",
    "Challenge",
    "Checked",
    "Clip",
    "Event",
    "Incidence",
    "InputError",
    "InputWarning",
    "Intersection",
    "Leaderboard",
    "OperatingPoints",
    "Overlap",
    "Postprocess",
    "Preset",
    "Result",
    "Runs",
    "SceneResult",
    "Scores",
    "Segment",
    "SettingError",
    "System",
    "Tuning",
    "__version__",
    "compare",
    "evaluate",
    "evaluate_all",
    "evaluate_scenes",
    "from_counts",
    "pool",
    "psds",
    "read_events",
    "read_pairs",
    "read_scores",
    "tune",
]
