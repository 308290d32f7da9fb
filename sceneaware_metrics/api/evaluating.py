from .evaluation import evaluate  # TEMPORARY

__all__ = ["evaluate"]
