"""The criteria, which turn reference and estimated events into hits, false alarms and misses.

Each criterion counts one set of detections, and sweeps all thresholds of scored output at once.
`segment`, `pairing` and `intersection` define the criteria. `curves`, `areas` and `psd_roc` compute
measures from their sweeps.
"""

from .criterion import Criterion
from .intersection import PSDS, PSDS1, PSDS2, Intersection
from .pairing import Event, Overlap
from .segment import Clip, Segment

CRITERIA: dict[str, type[Criterion]] = {
    kind.name: kind for kind in (Segment, Event, Overlap, Intersection, PSDS, Clip)
}

__all__ = [
    "CRITERIA",
    "PSDS",
    "PSDS1",
    "PSDS2",
    "Clip",
    "Criterion",
    "Event",
    "Intersection",
    "Overlap",
    "Segment",
]
