from ..scoring.rules import takes_options as takes_keywords  # TEMPORARY

__all__ = ["takes_keywords"]
