"""The names that `import sceneaware_metrics as sam` offers."""

from .accumulator import Accumulator
from .api import compare, evaluate, evaluate_all, psds, read_events, read_pairs
from .classification import SceneResult, evaluate_scenes
from .criteria import PSDS, PSDS1, PSDS2, Event, Intersection, Segment
from .errors import InputError, SettingError
from .incidence import Incidence
from .leaderboard import Leaderboard
from .options import Options
from .presets import PRESETS, Preset
from .readers.scores import read_scores
from .readers.sources import OperatingPoints
from .result import Result
from .scores import Scores
from .tabulated import from_counts
from .version import VERSION as __version__

__all__ = [
    "PRESETS",
    "PSDS",
    "PSDS1",
    "PSDS2",
    "Accumulator",
    "Event",
    "Incidence",
    "InputError",
    "Intersection",
    "Leaderboard",
    "OperatingPoints",
    "Options",
    "Preset",
    "Result",
    "SceneResult",
    "Scores",
    "Segment",
    "SettingError",
    "__version__",
    "compare",
    "evaluate",
    "evaluate_all",
    "evaluate_scenes",
    "from_counts",
    "psds",
    "read_events",
    "read_pairs",
    "read_scores",
]
