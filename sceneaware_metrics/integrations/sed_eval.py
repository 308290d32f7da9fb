"""Stands in for `import sed_eval`, which need not be installed."""

from . import sound_event

__all__ = ["sound_event"]
