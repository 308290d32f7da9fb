"""Results and leaderboards, and their output formats.

`result`, `leaderboard` and `scenes` hold what users get. `summary` and `ranking_tables` describe
those as a list of `Section`s, which `markup` and `terminal` write for people to read. `export`
writes JSON and CSV for programs.
"""

from .export import CSV_FORMATS, FORMATS, to_csv, to_json, to_selection_table
from .leaderboard import COMBINED, Failure, Leaderboard
from .markup import Section, markdown_table, to_html, to_text
from .result import Result
from .scenes import SceneResult, render_incidence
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
    "to_selection_table",
    "to_text",
]
