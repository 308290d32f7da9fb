"""Results and leaderboards, and their output formats."""

from .incidence_formats import render_incidence
from .leaderboard import Leaderboard
from .markup import Section, markdown_table
from .markup import html as to_html
from .ranking import COMBINED, Failure
from .rendering import CSV_FORMATS, FORMATS, to_csv, to_json
from .result import Result
from .scene_result import SceneResult
from .terminal import text as to_text
from .titles import format_title, format_value

__all__ = [
    "COMBINED",
    "CSV_FORMATS",
    "FORMATS",
    "Failure",
    "Leaderboard",
    "Result",
    "SceneResult",
    "Section",
    "format_title",
    "format_value",
    "markdown_table",
    "render_incidence",
    "to_csv",
    "to_html",
    "to_json",
    "to_text",
]
