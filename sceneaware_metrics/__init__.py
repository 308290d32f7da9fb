"""Sound event detection metrics that tell mild false alarms from severe ones."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from .api import *  # noqa: F403
else:
    # Loaded on first use, so that the commands handle Ctrl-C while pandas is still loading.
    def __getattr__(name: str) -> Any:
        public = import_module(".api", __name__)
        if name != "__all__" and name not in public.__all__:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return globals().setdefault(name, getattr(public, name))

    def __dir__() -> list[str]:
        return sorted({*globals(), *__getattr__("__all__")})
