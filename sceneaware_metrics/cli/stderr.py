from .output import say  # TEMPORARY

__all__ = ["say"]
