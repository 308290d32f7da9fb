"""The plot of differences, and the page's tables of classes by systems."""

import numpy as np
import pytest

import sceneaware_metrics as sam
from sceneaware_metrics import report

REF = [(f"{clip}", 0, 4, label) for clip in range(12) for label in ("cat", "dog", "$x$")]


def detect(**ends):
    return [(clip, 0, ends.get(label, 2 + int(clip) % 2), label) for clip, _, _, label in REF]


@pytest.fixture(scope="module")
def board():
    systems = {"old": detect(cat=1, dog=4), "new": detect(cat=4, dog=2)}
    return sam.compare(REF, systems, rank_by="macro.recall", bootstrap=500)


def test_the_plot_has_each_difference_and_marks_the_significant_ones(board):
    (axes,) = report.plot_differences(board, "old").axes
    assert [name.get_text() for name in axes.get_yticklabels()] == ["Overall", "cat", "$x$", "dog"]
    lines = {line.get_label(): line for line in axes.lines}
    np.testing.assert_allclose(lines["Difference"].get_xdata(), [0.25 / 3, 0.75, 0, -0.5])
    assert lines["p ≤ 0.05"].get_ydata().tolist() == [0, 1, 3]


def test_the_plot_keeps_the_clearest_differences_from_the_leader(board):
    (axes,) = report.plot_differences(board, most=2).axes
    assert axes.get_title() == "old minus new"
    assert [name.get_text() for name in axes.get_yticklabels()] == ["Overall", "dog", "cat"]
    assert "2 of 3 classes" in axes.get_xlabel()
    with pytest.raises(report.NothingToPlot, match="two systems"):
        report.plot_differences(sam.Leaderboard(board.results[:1]))


def test_the_page_has_classes_by_systems_and_the_differences(board, tmp_path):
    report.write_report(board, tmp_path / "page.html", detailed=0, against="old")
    page = (tmp_path / "page.html").read_text("utf-8")
    by_class = page.partition("Recall % by class and system")[2].partition("</table>")[0]
    assert by_class.index("cat") < by_class.index("<b>100.00</b>") < by_class.index("25.00")
    assert "Where the systems differ" in page
    assert "+75.00" in page
