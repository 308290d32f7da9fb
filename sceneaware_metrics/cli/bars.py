from contextlib import nullcontext as progress_bars  # TEMPORARY

__all__ = ["progress_bars"]
