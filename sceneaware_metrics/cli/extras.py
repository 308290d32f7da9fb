"""The files that `score-sed` writes beside its result: report, errors, curves and thresholds."""

from collections.abc import Callable

import pandas as pd

from ..atomic import write_text
from ..errors import InputError, SettingError, listed
from ..results import Leaderboard, to_csv
from .stderr import say

EXTENSIONS = {"report": ".html", "errors": ".csv", "curves": ".csv", "save_thresholds": ".json"}


def write_files(board: Leaderboard, files: dict[str, str | None]) -> None:
    if not board.results:
        return
    tables = {path: _gathered(board, n) for n in ("errors", "curves") if (path := files[n])}
    if path := files["save_thresholds"]:
        if len(board.results) + len(board.failures) > 1:
            raise SettingError("--save-thresholds takes one system and one preset.")
        board.results[0].save_thresholds(path)
    for path, table in tables.items():
        write_text(path, to_csv(table))


def report_writer() -> Callable[[Leaderboard, str], None]:
    try:
        from ..report import write_report
    except ModuleNotFoundError as error:
        raise InputError(
            f"--report needs the report extra ({error.name} is missing). In a clone of "
            'sceneaware-metrics, run: pip install ".[report]"'
        ) from None
    return write_report


def _gathered(board: Leaderboard, name: str) -> pd.DataFrame:
    """The errors or curves of all results, named by system and preset if there are several."""
    owners = [
        result
        for result in board.results
        if (result.evaluation.detections if name == "errors" else result.curves) is not None
    ]
    need = "one set of detections" if name == "errors" else "frame scores or confidences"
    if not owners:
        raise SettingError(f"--{name} has no effect: no system has {need}.")
    if lacking := {result.system for result in board.results} - {own.system for own in owners}:
        say("Notice", f"--{name} leaves out {listed(sorted(lacking))}, which lack {need}.")
    tables: list[pd.DataFrame] = [getattr(result, name) for result in owners]
    if len(board.results) == 1:
        return tables[0]
    names = ["system", "preset", *(["run"] if any(result.run for result in owners) else [])]
    labelled = (
        table.assign(system=result.system, run=result.run, preset=result.preset.name)[
            [*names, *table]
        ]
        for result, table in zip(owners, tables, strict=True)
    )
    return pd.concat(labelled, ignore_index=True)
