"""Long loops say how far they are. The library never prints, so nobody listens by default."""

from collections.abc import Callable, Collection, Iterable
from contextvars import ContextVar
from typing import Any, TypeVar

Item = TypeVar("Item")
Listener = Callable[[Iterable[Any], str, int], Iterable[Any]]

listener: ContextVar[Listener | None] = ContextVar("progress_listener", default=None)


def track_progress(
    items: Iterable[Item], description: str, total: int | None = None
) -> Iterable[Item]:
    follow = listener.get()
    if follow is None:
        return items
    return follow(items, description, len(items) if isinstance(items, Collection) else total or 0)
