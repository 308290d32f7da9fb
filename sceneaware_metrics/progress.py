"""Progress of long loops. The commands show it as bars, and the library shows nothing."""

from collections.abc import Callable, Collection, Iterable
from contextvars import ContextVar
from typing import Any, TypeVar

Item = TypeVar("Item")
Listener = Callable[[Iterable[Any], str, int], Iterable[Any]]

listener: ContextVar[Listener | None] = ContextVar("progress_listener", default=None)


def track_progress(
    items: Iterable[Item], description: str, total: int | None = None
) -> Iterable[Item]:
    """Iterate over the items, and report the progress if there is a listener."""
    follow = listener.get()
    if follow is None:
        return items
    return follow(items, description, len(items) if isinstance(items, Collection) else total or 0)
