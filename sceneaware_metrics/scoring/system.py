from .options import OutputLike as Output  # TEMPORARY
from .postprocessing import System

__all__ = ["Output", "System"]
