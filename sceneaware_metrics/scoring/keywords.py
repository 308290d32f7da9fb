from typing import Any  # TEMPORARY

from .options import CriterionLike, EventsLike, IncidenceLike

Keywords = dict[str, Any]
__all__ = ["CriterionLike", "EventsLike", "IncidenceLike", "Keywords"]
