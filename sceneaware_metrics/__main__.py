from .cli import score_sed

score_sed()
