"""How often intervals cover, and how often equally good systems seem to differ.

An interval covers if it holds the mean of its value over all test sets of the regime.

python -m benchmarks.coverage [SEED [FRACTION OF THE TRIALS [PART OF A ROW'S NAME]]]
"""

import sys
import warnings
from zlib import crc32

import numpy as np
import pandas as pd

import sceneaware_metrics as sam
from sceneaware_metrics.analysis.estimates import Estimate, Method, average_runs, weighted_sum
from sceneaware_metrics.analysis.ranks import NOTABLE_P, compare_all_pairs
from sceneaware_metrics.core.counts import FALSE_ALARM, HIT, MISS

from . import populations as made
from .populations import Population, Recordings

SEED = 2027
DRAWS = 199
RATES = ("f_score", "hm", "iou", "error_rate", "precision", "recall", "fp_per_hour", "specificity")
COUNTED = [f"{average}.{rate}" for average in ("micro", "macro", "scene_macro") for rate in RATES]
AREAS = ["macro.auroc", "macro.partial_auroc", "macro.average_precision"]
PSDS = ["psds", "scene_psds"]
USUAL, WEAKER, RUNS_VARY = 0.75, 0.55, 0.03  # fractions of the detections that a run keeps


def list_regimes(generator):
    """Yield each population with the values to watch, and the number of test sets to draw."""
    per_clip, event = {"incidence": "per-clip", "clips": 10.0}, {"criterion": "event"}
    ref, est = made.desed_events()
    yield "DESED, events", Population(ref, est, 1168, per_clip | event), COUNTED, 1000
    scores = made.noisy_scores(ref, generator)
    yield "DESED, scores", Population(ref, scores, 1168, per_clip), COUNTED + AREAS, 400
    best = per_clip | {"threshold": "best"}
    yield "DESED, 300 clips, best thresholds", Population(ref, scores, 300, best), COUNTED, 1000
    points = made.desed_operating_points()[2::5]
    yield "DESED, PSDS2", Population(ref, points, 1168, per_clip | {"preset": "psds2"}), PSDS, 400

    ref, est = made.tut()
    for name, options in ("segments", {}), ("events", event):
        yield (
            f"TUT, {name}",
            Population(ref, est, 136, {"incidence": "tut"} | options),
            COUNTED,
            1000,
        )

    # A test set lacks some classes, whose names would look like misspellings of others.
    ref, options = made.audioset(), {"incidence": "per-clip", "force": True}
    for name, labels in ("common", ref["event_label"]), ("any", ref["event_label"].unique()):
        est = made.perturbed(ref, generator, labels)
        for criterion in "segment", "event":
            population = Population(ref, est, 2693, options | {"criterion": criterion})
            yield f"AudioSet, {criterion}s, confused with {name} classes", population, COUNTED, 400

    ref, options = made.balanced(generator), {"clips": 10.0, "preset": "psds1"}
    options["incidence"] = sam.Incidence.from_annotations(ref)
    similar, equal = (made.noisy_scores(ref, generator, spread) for spread in (0.3, 0))
    yield "Similar classes, 1,168 clips", Population(ref, similar, 1168, options), PSDS, 400
    yield "Equal classes, 1,168 clips", Population(ref, equal, 1168, options), PSDS, 500
    yield "Equal classes, 400 clips", Population(ref, equal, 400, options), PSDS, 1000

    for name, recordings in {
        "100 recordings, 120 species": Recordings(100, species=120),
        "100 recordings, 3 false positives": Recordings(100, false_positives=0.03),
        "10 recordings": Recordings(10),
        "100 recordings, very unequal": Recordings(100, size_spread=1.5),
        "25 recordings, very unequal": Recordings(25, size_spread=1.5),
        "100 recordings, bursts": Recordings(100, burst_spread=1.5),
        "25 recordings, extreme bursts": Recordings(25, burst_spread=2),
    }.items():
        yield name, recordings, COUNTED, 1000


def measure_intervals(population, names, trials, generator):
    """Return the coverage and relative width of each value, and how often there was a notice."""
    overall, by_class, noticed = [], [], 0
    for _ in range(trials):
        result = population.draw(generator, bootstrap=DRAWS)
        noticed += bool(result.uncertainty.notices)
        known = [name for name in names if name in result.intervals or name in AREAS]
        overall += [(name, result[name], *result.intervals[name]) for name in known]
        measure = "psds" if result.rules.psds else "f_score"
        columns = result.uncertainty.compute_intervals("class", measure)
        by_class += zip(result.classes, *columns, strict=True)
    table = summarise(overall)
    table.loc[f"each class's {measure}"] = summarise(by_class).agg(
        {"covers": "mean", "width": "median", "median": "median"}
    )
    return table, noticed / trials


def summarise(intervals):
    """Compute by name how often intervals cover, and their width over 3.92 standard deviations."""
    table = pd.DataFrame(intervals, columns=["name", "value", "low", "high"]).dropna()
    values = table.groupby("name")["value"]
    table["covers"] = values.transform("mean").between(table["low"], table["high"])
    table["width"] = (table["high"] - table["low"]) / (2 * 1.96 * values.transform("std"))
    return table.groupby("name", sort=False).agg(
        covers=("covers", "mean"), width=("width", "mean"), median=("width", "median")
    )


def tabulate_intervals(seed, fraction, only):
    yield (
        "Regime",
        "Test sets",
        "Notice %",
        "Value",
        "Covers %",
        "Mean width",
        "Median width",
        "Goal",
    )
    for regime, population, names, trials in list_regimes(np.random.default_rng(seed)):
        if only not in regime:
            continue
        trials = round(trials * fraction)
        table, noticed = measure_intervals(population, names, trials, make_generator(seed, regime))
        for name, covers, width, median in table.itertuples():
            verdict = "met" if covers >= 0.9 and width <= 1.5 else "**missed**"
            yield (
                regime,
                trials,
                percent(noticed),
                name,
                percent(covers),
                f"{width:.2f}",
                f"{median:.2f}",
                verdict,
            )


def estimate_f(hits, false, true, first_unit=0):
    """Make the estimate of micro F from each unit's counts, which is quicker than scoring."""
    top, bottom = 2 * hits, hits + false + true
    value = top.sum() / bottom.sum()
    changes = (top.sum() - top) / (bottom.sum() - bottom) - value
    names = first_unit + np.arange(len(true))
    return Estimate(value, Method(DRAWS, int(true.sum())), names, changes, true / true.sum())


def list_rankings():
    """Yield functions that draw a test set, and return each system's estimate on it.

    The systems are equally good, but a last one is added that is weaker.
    """
    counts = sam.evaluate(*made.desed_events(), criterion="event").evaluation.counts
    hits, false, misses = (
        np.bincount(counts.where.clip[counts.outcome == outcome], minlength=1168)
        for outcome in (HIT, FALSE_ALARM, MISS)
    )

    def on_desed(runs, spreads, parts=(slice(0, 300),)):
        def draw(generator):
            clips = generator.integers(1168, size=parts[-1].stop)

            def run(kept):
                found = generator.binomial([hits[clips], false[clips]], np.clip(kept, 0, 1))
                columns = np.vstack([found, (hits + misses)[clips]])
                each = [estimate_f(*columns[:, part], part.start) for part in parts]
                return weighted_sum(each, [1] * len(parts))

            means = [USUAL] * len(runs) + [WEAKER]
            systems = zip(means, [*spreads, spreads[-1]], [*runs, runs[-1]], strict=True)
            return [average_runs([*map(run, generator.normal(*system))]) for system in systems]

        return draw

    def on_recordings(count, systems):
        def draw(generator):
            true = 1 + generator.poisson(20 * generator.lognormal(0, 1.5, count))

            def run(kept):
                recall = generator.beta(10 * kept, 10 - 10 * kept, count)
                wrong = generator.poisson(0.4 * true * generator.lognormal(0, 0.5, count))
                return estimate_f(generator.binomial(true, recall), wrong, true)

            return [*map(run, [USUAL] * systems + [WEAKER])]

        return draw

    for systems in 2, 5, 20:
        yield f"300 clips, {systems} systems", on_desed([1] * systems, [0] * systems)
    for count, systems in (8, 5), (25, 2), (25, 5), (100, 5):
        yield f"{count} very unequal recordings, {systems} systems", on_recordings(count, systems)
    parts = slice(0, 300), slice(1, 301)
    yield "Two parts that share all clips but one, 5 systems", on_desed([1] * 5, [0] * 5, parts)
    for runs in (2, 2), (3, 3), (2, 5), (3,) * 5, (1, 5):
        yield f"Runs: {str(runs)[1:-1]}", on_desed(runs, [RUNS_VARY] * len(runs))
    for runs, factor in ((2, 5), 3), ((3, 5), 3), ((2, 3, 3, 3, 3), 10):
        spreads = [factor * RUNS_VARY] + [RUNS_VARY] * (len(runs) - 1)
        yield f"Runs: {str(runs)[1:-1]}; the first varies {factor}x", on_desed(runs, spreads)


def tabulate_rankings(seed, fraction, only):
    yield "Ranking", "Rankings", "False alarm %", "Weaker found %", "Covers %"
    trials = round(2000 * fraction)
    for name, draw in list_rankings():
        if only not in f"rankings {name}":
            continue
        generator, found, intervals = make_generator(seed, name), [], []
        for _ in range(trials):
            *equal, weaker = draw(generator)
            alarm = np.nanmin(compare_all_pairs(equal)) <= NOTABLE_P
            found.append([alarm, compare_all_pairs([*equal[:-1], weaker])[-1, -2] <= NOTABLE_P])
            intervals.append((name, equal[0].value, *equal[0].interval))
        covers = summarise(intervals)["covers"].item()
        yield name, trials, *map(percent, [*np.mean(found, axis=0), covers])


def tabulate_differences(seed, fraction, only):
    """Compare two equally good systems, overall and class by class."""
    yield "Regime", "Test sets", "Row", "False alarm %", "Covers 0 %"
    trials = round(600 * fraction)
    for name, recordings in {
        "100 recordings, 120 species": Recordings(100, species=120),
        "25 recordings, very unequal": Recordings(25, size_spread=1.5),
    }.items():
        if only not in f"differences {name}":
            continue
        generator, tables = make_generator(seed, name), []
        for trial in range(trials):
            ref, (first, second), options = recordings.simulate(generator, systems=2)
            options |= {"rank_by": "macro.f_score", "bootstrap": DRAWS, "seed": trial}
            board = sam.compare(ref, {"first": first, "second": second}, **options)
            tables.append(board.differences("first").assign(trial=trial))
        table = pd.concat(tables).dropna(subset="low")
        for is_overall, rows in table.groupby(table["class"].isna()):
            alarms = rows.groupby("trial")["p_value"].min() <= NOTABLE_P
            covers = (rows["low"] <= 0) & (rows["high"] >= 0)
            row = "macro F" if is_overall else "F of the classes"
            yield name, trials, row, percent(alarms.mean()), percent(covers.mean())


def make_generator(seed, row):
    """Give each row its own random numbers, so that it can be run alone."""
    return np.random.default_rng([seed, crc32(row.encode())])


def percent(fraction):
    return f"{100 * fraction:.1f}"


def main(seed=SEED, fraction=1.0, only=""):
    warnings.simplefilter("ignore", sam.InputWarning)  # simulated data has repeated rows
    for tabulate in tabulate_intervals, tabulate_rankings, tabulate_differences:
        table = tabulate(int(seed), float(fraction), only)
        head = next(table)
        print(f"\n| {' | '.join(head)} |\n|{':--|' * len(head)}")
        for row in table:
            print(f"| {' | '.join(map(str, row))} |", flush=True)


def rows(folder):
    """Print tables of their own shape, and add no row to that of the timings."""
    main()
    return []


if __name__ == "__main__":
    main(*sys.argv[1:])
