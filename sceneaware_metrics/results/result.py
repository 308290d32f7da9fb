"""The scores of one system under one preset."""

from dataclasses import replace
from typing import Any

from ..errors import SettingError
from ..readers import FilePath
from ..scoring.postprocessing import Postprocess
from .markup import html
from .records import result_record
from .summary import result_sections
from .terminal import text
from .values import Values


class Result(Values):
    """What `evaluate` gives. Values are fractions, not percentages, and NaN where undefined.

    `print(result)` gives the command's summary, and a notebook shows it as tables.

    >>> result = sam.evaluate("examples/ref.csv", "examples/est.csv", incidence="tut")
    >>> round(result["micro.hm"], 4), result.micro["fp2"], int(result.by_class.loc["fan", "fp2"])
    (0.8072, 10, 7)
    """

    @property
    def postprocess(self) -> Postprocess:
        """The thresholds and median filters that were applied, for `postprocess=` on other data."""
        applied = self.evaluation.postprocess
        applied = applied if applied.smooths else replace(applied, median_filter=None)
        return self.evaluation.with_origin(
            applied, was_picked=self.rules.threshold_rule is not None
        )

    def save_thresholds(self, path: FilePath) -> None:
        """Write the thresholds, and any median filters, as JSON for `threshold=` on other data."""
        if self.thresholds is None:
            raise SettingError(f"{self.system} was not thresholded, so it has none to save.")
        self.postprocess.save(path)

    def to_dict(self) -> dict[str, Any]:
        """One entry of the command's JSON, with None for what is undefined."""
        return result_record(self)

    def __repr__(self) -> str:
        return text(result_sections(self))

    def _repr_html_(self) -> str:
        return html(result_sections(self))
