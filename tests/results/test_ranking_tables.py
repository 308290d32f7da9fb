"""The paper's table, and what every ranking says of itself."""

import csv
import io
import re
import shutil
import subprocess

import pytest

import sceneaware_metrics as sam

REF = [(clip, 0, 4, "dog") for clip in "abc"]
PRESETS = ["dcase2017-task3", "dcase2018-task4"]
SCORES = sam.Scores([[[0.9], [0.4], [0.4], [0.4], [0.1]]] * 3, [*"abc"], ["dog"], hop=1)


def until(*ends):
    return [(clip, 0, end, "dog") for clip, end in zip("abc", ends, strict=True)]


SYSTEMS = {
    "steady": sam.Runs([until(3, 3, 3), until(3, 3, 4)]),
    "erratic": sam.Runs([until(4, 1, 1), until(4, 4, 1)]),
}


def table_of(board):
    lines = [line for line in board.render("markdown").splitlines() if line.startswith("| ")]
    return [line[2:-2].split(" | ") for line in lines if not line.startswith("| :-")]


def rows_of(text):
    return list(csv.DictReader(io.StringIO(text)))


def printed(board):
    """What LaTeX typesets."""
    return " ".join(line for line in board.render("latex").splitlines() if line[:1] != "%")


def test_several_presets_are_one_table_with_the_best_in_bold():
    board = sam.compare(REF, SYSTEMS, preset=PRESETS)
    assert table_of(board) == [
        ["System", "dcase2017-task3<br>Micro ER", "dcase2018-task4<br>Macro F %"],
        ["steady", "**0.2083 ± 0.0589**", "16.67 ± 23.57"],
        ["erratic", "0.3750 ± 0.1768", "**50.00 ± 23.57**"],
    ]
    assert re.search(r"steady +\*0\.2083 ± 0\.0589 +16\.67 ± 23\.57\n", board.render())
    latex = printed(board)
    assert latex.count(r"\begin{tabular}") == 1
    assert r"erratic & 0.3750 $\pm$ 0.1768 & \textbf{50.00 $\pm$ 23.57} \\" in latex
    for note in ("segment length:1; lower is better", "deviation over 2 runs"):
        assert note in latex


def test_values_that_look_equal_are_both_bold():
    ref = [(0, 100_000, "dog")]
    systems = {"all": ref, "nearly": [(0, 99_999, "dog")], "half": [(0, 50_000, "dog")]}
    board = sam.compare(ref, systems, preset=PRESETS)
    assert [row[1] for row in table_of(board)[1:]] == ["**0.0000**", "**0.0000**", "0.5000"]


def test_a_total_orders_the_rows_and_a_failed_part_is_a_dash():
    systems = {"events": until(4, 4, 1), "low": SCORES, "high": sam.System(SCORES, threshold=0.3)}
    scored = sam.compare(REF, systems, preset=["dcase2018-task4", "mpauc"], clips=5)
    board = sam.Leaderboard(scored.results, scored.failures, {"dcase2018-task4": 1, "mpauc": 0.5})
    assert table_of(board)[1:] == [
        ["1", "high", "**100.00**", "**100.00**", "**1.5000**"],
        ["2", "low", "0.00", "**100.00**", "0.5000"],
        ["-", "events", "66.67", "-", "-"],
    ]
    assert r"combined: dcase2018-task4 + 0.5 $\times$ mpauc" in printed(board)


def test_many_resampled_presets_fit_eighty_columns_with_no_number_broken():
    presets = [sam.Preset(f"segments of {n} s", sam.Segment(n / 4)) for n in range(1, 7)]
    systems = {f"{name} " * 6: runs for name, runs in SYSTEMS.items()}
    board = sam.compare(REF, systems, preset=presets, bootstrap=50)
    text = board.render()
    assert max(map(len, text.splitlines())) <= 80
    for row in board.ranking.itertuples():
        assert f"{100 * row.value:.2f} ± {100 * row.std:.2f}" in text
        assert f"{100 * row.low:.2f} to {100 * row.high:.2f}" in text
    assert len(re.findall(r"p [01]\.\d{3}", text)) == 6


def test_the_range_of_ranks_is_shown_in_both_tables():
    for presets, cells in (PRESETS[:1], ["| 1 |", "| 1 to 2 |"]), (PRESETS, ["<br>rank 1 to 2 |"]):
        board = sam.compare(REF, SYSTEMS, preset=presets, bootstrap=20)
        for ranking in board.rankings:
            ranking.table[["rank_low", "rank_high"]] = [[1, 1], [1, 2]]
        assert all(cell in board.render("markdown") for cell in cells)
        assert "Rank range:" in printed(board)


def test_csv_is_wide_for_several_presets_and_long_on_request():
    board = sam.compare(REF, SYSTEMS, preset=PRESETS, bootstrap=20)
    wide = {row["system"]: row for row in rows_of(board.render("csv"))}
    long = rows_of(board.render("long-csv"))
    assert [*wide["steady"]][:4] == ["system", "runs", *PRESETS]
    assert [float(row["value"]) for row in long] == board.ranking["value"].tolist()
    for row in long:
        wide_row, preset = wide[row["system"]], row["preset"]
        assert wide_row[preset] == row["value"]
        for column in ("std", "rank", "low", "high", "p_value", "rank_by", "signature"):
            assert wide_row[f"{preset}_{column}"] == row[column]
    one = sam.compare(REF, SYSTEMS)
    assert one.render("csv") == one.render("long-csv")


def test_a_single_system_has_its_row_and_then_its_details():
    board = sam.compare(REF, {"mine": until(3, 3, 4)}, preset=PRESETS)
    assert table_of(board)[1] == ["mine", "0.1667", "33.33"]
    assert board.render().count("Per class") == 2
    assert {row["preset"] for row in rows_of(board.render("csv"))} == {*PRESETS}


def test_one_preset_names_its_columns_in_full():
    systems = SYSTEMS | {"single": until(1, 1, 1)}
    header = table_of(sam.compare(REF, systems, preset=PRESETS[0]))[0]
    assert header == ["\\#", "System", "Runs", "Micro ER", "Micro F %", "Micro IoU %"]
    systems = {"a": SCORES, "b": sam.System(SCORES, median_filter=3)}
    board = sam.compare(REF, systems, preset="psds1", clips=5, incidence="per-clip")
    assert table_of(board)[0][2:] == ["PSDS", "Scene PSDS"]
    assert "threshold" not in printed(board)
    assert "dtc:0.7" in printed(board)


def test_each_system_shows_its_own_postprocessing():
    systems = {
        "usual": SCORES,
        "smooth": sam.System(SCORES, threshold=0.3, median_filter=3),
        "tuned": sam.System(SCORES, postprocess=sam.tune(REF, SCORES, try_filters=[1])),
        "seeds": sam.Runs([sam.System(SCORES, threshold=value) for value in (0.2, 0.6)]),
    }
    board = sam.compare(REF, systems)
    for words in (
        "of usual: threshold 0.5.",
        "of smooth: threshold 0.3, median filter 3.",
        "of seeds: threshold 0.2 or 0.6.",
        r"& tuned $\dagger$ &",
        r"$\dagger$ Tuned on the same data",
    ):
        assert words in printed(board)
    settings = {
        row["system"]: row["signature"].split(" | ")[1] for row in rows_of(board.render("csv"))
    }
    assert settings == {
        "usual": "threshold:0.5",
        "smooth": "threshold:0.3 median_filter:3",
        "tuned": "threshold:0.25 tuned_on:ref",
        "seeds": "threshold:0.2/0.6",
    }


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs pdflatex")
def test_the_latex_compiles_in_a_float_and_in_the_text(tmp_path):
    systems = SYSTEMS | {"[a]_b & 100% $x^2$ \\": until(1, 2, 3)}
    table = sam.compare(REF, systems, preset=PRESETS, bootstrap=20).render("latex")
    summary = sam.compare(REF, {"one": SCORES}).render("latex")
    (tmp_path / "paper.tex").write_text(
        r"\documentclass{article}\usepackage{booktabs}\begin{document}"
        rf"\begin{{table}}\centering {table}\end{{table}}{summary}\end{{document}}"
    )
    command = ["pdflatex", "-halt-on-error", "-draftmode", "paper.tex"]
    run = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=False)
    assert run.returncode == 0, run.stdout


def test_the_notes_do_not_claim_for_all_runs_what_only_one_has():
    ref = [(clip, "home", 0, 4, label) for clip in "abc" for label in ("dog", "cat")]
    scores = sam.Scores([[[0.9, 0.9]] * 5] * 3, [*"abc"], ["dog", "cat"], hop=1)
    thresholds = {"dog": 0.3, "cat": 0.4}
    tuned = sam.System(scores, threshold=thresholds, gate=dict.fromkeys("abc", "home"))
    board = sam.compare(ref, {"a": sam.Runs([tuned, scores])}, incidence={"home": [*thresholds]})
    assert "threshold 0.5 or per class, partly gated by predicted scenes." in printed(board)


def test_a_picked_threshold_is_not_said_to_bear_on_psds():
    systems = {"a": SCORES, "b": SCORES}
    board = sam.compare(REF, systems, preset="psds1", clips=5, threshold="best")
    assert "chosen on this data" not in printed(board)


def test_pi_psds_and_causes_reach_every_table_of_several_presets():
    noisy = sam.Scores([[[0.9], [0.1], [0.1], [0.9], [0.5]]] * 3, [*"abc"], ["dog"], hop=1)
    settings = {"preset": ["psds1", PRESETS[1]], "try_filters": [1, 3], "diagnose": True}
    board = sam.compare(REF, {"a": SCORES, "b": noisy}, clips=5, **settings)
    a, b = (result for result in board.results if result.preset.name == "psds1")
    assert [row[2] for row in table_of(board)[:2]] == ["psds1<br>PI-PSDS", "**1.0000**"]
    assert "each system's threshold, under intersection dtc:0.7 gtc:0.7." in printed(board)
    wide, long = (rows_of(board.render(format)) for format in ("csv", "long-csv"))
    for rows, prefix in (wide, "psds1_"), (long[:2], ""):
        assert [float(row[f"{prefix}pi_psds"]) for row in rows] == [a.pi_psds, b.pi_psds]
        gains = [float(row[f"{prefix}f_gain_fragmented"]) for row in rows]
        assert gains == [0, b.causes["f_gain"]["fragmented"]]
    assert long[0]["counted_by"] == "intersection dtc:0.7 gtc:0.7"


def test_the_csv_of_one_system_has_its_causes():
    board = sam.compare(REF, {"a": until(4, 4, 1)}, criterion="event", diagnose=True)
    first, *others = (row for row in rows_of(board.render("csv")) if row["scope"] == "cause")
    assert (first["cause"], first["fp"], first["fn"], len(others)) == ("boundary", "1", "1", 5)


def test_a_ranking_without_a_preset_goes_by_its_criterion():
    boards = [sam.compare(REF, SYSTEMS), sam.compare(REF, SYSTEMS, preset=PRESETS[1])]
    board = sam.Leaderboard([result for part in boards for result in part.results])
    assert "Signature of segment length:1: " in board.render()
    assert float(rows_of(board.render("csv"))[0]["segment length:1_std"]) > 0
