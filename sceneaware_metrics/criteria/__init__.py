"""A criterion turns reference and estimated events into hits, false alarms and misses."""

from .event import Event
from .intersection import PSDS, PSDS1, PSDS2, Intersection
from .segment import Segment

Criterion = Segment | Event | Intersection | PSDS
CRITERIA: dict[str, type[Criterion]] = {
    kind.name: kind for kind in (Segment, Event, Intersection, PSDS)
}

__all__ = ["CRITERIA", "PSDS", "PSDS1", "PSDS2", "Criterion", "Event", "Intersection", "Segment"]
