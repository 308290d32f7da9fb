"""The summary of one result, as sections that any text format can write."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

from ..analysis.causes import choose_gain_measure
from ..core.measures import (
    AREAS,
    AVERAGES,
    COUNTS,
    NEGATIVE_RATES,
    PSDS_VALUES,
    RATES,
    is_threshold_free,
)
from ..core.names import Vocabulary
from ..errors import counted, listed, option
from ..readers import list_bundled_incidences
from ..scoring.incidence import Incidence
from ..scoring.reference import Reference
from ..scoring.rules import PER_CLIP, Rules
from .markup import Section
from .titles import (
    COMPANION_MEASURES,
    format_column,
    format_name,
    format_title,
    format_value,
    tabulate_measures,
)

if TYPE_CHECKING:
    import pandas as pd

    from .result import Result

MOST_SEVERE_CELLS = 5
MOST_CONFUSIONS = 5
MOST_CONFLICTS = 30
HEADLINE_RATES = (*COMPANION_MEASURES, "precision", "recall", "error_rate")
CAUSE_MEANINGS = {
    "boundary": "right class, wrong onset or offset",
    "fragmented": "one event, several detections",
    "merged": "several events taken as one",
    "confused": "right time, wrong class",
    "spurious": "a detection with no event",
    "undetected": "an event with no detection",
}
TUNED_ON_TEST_NOTE = "Tuned on the same data that is scored, so its values are too optimistic."


def describe_result(result: Result, in_full: bool = False) -> list[Section]:
    """List the sections of a result, from its heading to its signature.

    Unless `in_full`, tables of measures that have little to do with the ranking value are left out.
    """
    rules, sections = result.rules, []
    ranked_measure = rules.rank_by.rpartition(".")[2]
    # Audio tagging is usually judged by AUROC and average precision.
    shows_areas = in_full or ranked_measure in AREAS or not rules.criterion.needs_times
    areas = AREAS if shows_areas else ()
    if rules.psds:
        values = {name: result[name] for name in PSDS_VALUES}
        sections.append(tabulate_measures({"all classes": values}, PSDS_VALUES))
    sections += _describe_averages(result, in_full or ranked_measure in NEGATIVE_RATES)
    if areas:
        sections.append(tabulate_measures({"macro": result.macro}, areas))
    if result.intervals:
        sections.append(_tabulate_intervals(result))
    if rules.diagnose:
        sections += describe_causes(result)
    if result.micro["fp2"] > 0:
        sections.append(_tabulate_most_severe(result))
    if len(result.conflicts):
        sections.append(_tabulate_conflicts(result.conflicts))
    sections += _tabulate_classes_and_scenes(result, areas, in_full or not rules.psds)
    return [
        _describe_heading(result),
        *(section for section in sections if section.header or section.lines),
        Section("Signature", [result.signature], is_aside=True),
    ]


def _describe_heading(result: Result) -> Section:
    reference, rank_by = result.reference, result.rules.rank_by
    signature = result.evaluation.signature
    sizes = [
        counted(len(reference.clips), "region" if reference.regions else "clip"),
        counted(len(result.classes), "class"),
    ]
    if reference.scenes:
        sizes.append(counted(len(reference.scenes), "scene"))
    lines = [f"{', '.join(sizes)}; {signature.settings}"]
    if change := result.rules.reference_change:
        lines.append(f"{change.capitalize()}.")
    # Thresholds alone need no line, because the title of the first table gives them.
    if not result.thresholds or signature.system.keys() - {"threshold"}:
        if postprocessing := describe_postprocessing([result]):
            lines.append(f"Post-processing: {postprocessing}.")
        if is_tuned_on_test([result]):
            lines.append(TUNED_ON_TEST_NOTE)
    lines.append(f"Ranking value: {format_value(rank_by, result.value)} ({format_title(rank_by)})")
    title = f"{result.system} ({result.rules.title})" if result.preset.name else result.system
    return Section(title, lines)


def _describe_averages(result: Result, shows_negative_rates: bool) -> Iterator[Section]:
    if result.evaluation.counts is None:
        need = "one set of detections, or a threshold that suits the scores"
        yield Section(lines=[f"The counts and F are undefined: they need {need}."])
        return
    ranked_average, _, ranked_rate = result.rules.rank_by.rpartition(".")
    shown = {"micro", "macro", ranked_average}
    if len(result.reference.scenes) > 1:
        shown.add("scene_macro")
    averages = {format_name(name): getattr(result, name) for name in AVERAGES if name in shown}
    negative_rates = NEGATIVE_RATES if shows_negative_rates else ()
    other_rates = {*negative_rates, ranked_rate}.difference(HEADLINE_RATES)
    yield tabulate_measures(averages, HEADLINE_RATES, _describe_thresholds(result))
    yield tabulate_measures(averages, [name for name in RATES if name in other_rates])
    yield Section(lines=[*_describe_counts(result)])


def _describe_counts(result: Result) -> Iterator[str]:
    micro = result.micro
    tp, fp, fp1, fp2, fn = (format_value(name, micro[name]) for name in COUNTS[:5])
    yield f"Hits (TP) {tp}, misses (FN) {fn}, false positives (FP) {fp}."
    if not math.isnan(micro["fp_per_hour"]):
        yield f"False positives per hour: {format_value('fp_per_hour', micro['fp_per_hour'])}."
    if result.rules.has_severity:
        yield f"Of the false positives: {fp1} mild (FP1), {fp2} severe (FP2)."
    if micro["fp2"] > 0 and not math.isnan(result.f_without_severe):
        f_score = format_value("f_score", result.f_without_severe)
        yield f"Without the severe ones, micro F would be {f_score} %."


def _describe_thresholds(result: Result) -> str:
    thresholds = {*(result.thresholds or {}).values()}
    if result.rules.threshold_rule:
        title = f"At each class's {result.rules.threshold_rule} threshold, chosen on this data"
    elif len(thresholds) > 1:
        title = "At each class's threshold"
    else:
        title = f"At threshold {min(thresholds):g}" if thresholds else ""
    if result.rules.psds:
        return f"{title or 'All detections'}, intersection-based with the same dtc and gtc"
    return title


def _tabulate_intervals(result: Result) -> Section:
    usual = [f"{average}.{name}" for average in ("micro", "macro") for name in COMPANION_MEASURES]
    rows = [
        [format_title(name), *format_column(name, [result[name], *result.intervals[name]])]
        for name in dict.fromkeys([result.rules.rank_by, *PSDS_VALUES, *usual])
        if name in result.intervals
    ]
    return Section("95 % intervals", (), ["", "Value", "Low", "High"], rows)


def _tabulate_most_severe(result: Result) -> Section:
    """List where most severe false positives are. The incidence "per-clip" has no scenes."""
    totals, has_scenes = result.evaluation.totals, not result.rules.per_clip
    severe = totals.by_scene_class.fp2 if has_scenes else totals.by_class["fp2"]
    (cells,) = severe.nonzero()
    cells, rows = cells[(-severe[cells]).argsort(kind="stable")[:MOST_SEVERE_CELLS]], []
    for cell, count in zip(cells, format_column("fp2", severe[cells].tolist()), strict=True):
        scene, label = divmod(cell, len(result.classes))
        row = [result.classes[label], count, f"{100 * (severe[cell] / severe.sum()):.2f}"]
        rows.append([result.reference.scenes[scene], *row] if has_scenes else row)
    names = ["Scene", "Class"] if has_scenes else ["Class"]
    return Section("Most severe false positives", (), [*names, "FP2", "Share %"], rows, len(names))


def _tabulate_conflicts(conflicts: pd.DataFrame) -> Section:
    first = conflicts.head(MOST_CONFLICTS).astype({"events": float}).to_numpy()
    rows = [[scene, label, format_value("tp", events)] for scene, label, events in first]
    lines = [
        "The reference has these classes in scenes where the incidence does not. Hits and "
        "misses there count as usual, and false positives are severe."
    ]
    if len(rows) < len(conflicts):
        lines.append(f"These are the first of {len(conflicts):,}. The JSON has all.")
    return Section("Conflicts", lines, ["Scene", "Class", "Events"], rows, 2)


def _tabulate_classes_and_scenes(
    result: Result, areas: Sequence[str], shows_counts: bool
) -> Iterator[Section]:
    columns, table = list_breakdown_columns(result.rules), result.by_class
    is_empty = table["tp"] + table["fp"] + table["fn"] == 0
    by_class = table[~is_empty].to_dict("index")
    section = tabulate_measures(by_class, columns, "Per class", "Class")
    if empty := table.index[is_empty].tolist():
        note = f"No events and no detections in {counted(len(empty), 'class')}: {listed(empty)}."
        section = section._replace(notes=[note])
    if shows_counts:
        yield section
    yield tabulate_measures(by_class, [*areas, *PSDS_VALUES], "Per class, all thresholds", "Class")
    if len({*(result.thresholds or {}).values()}) > 1:
        yield tabulate_measures(by_class, ["threshold"], "Per class, the threshold", "Class")
    if shows_counts:
        yield tabulate_measures(result.by_scene.to_dict("index"), columns, "Per scene", "Scene")
    for column in result.rules.by:
        yield tabulate_measures(result.by(column).to_dict("index"), columns, f"By {column}", column)


def list_breakdown_columns(rules: Rules, with_iou: bool = False) -> list[str]:
    """List the measures that a table by class, by scene or by another column shows."""
    # A reader rarely needs the IoU of one row, which follows from its F.
    scores = COMPANION_MEASURES if with_iou or rules.rank_by.endswith(".iou") else ("f_score", "hm")
    return ["tp", *_list_error_counts(rules), "precision", "recall", *scores, "fp_per_hour"]


def _list_error_counts(rules: Rules) -> list[str]:
    return ["fp1", "fp2", "fn"] if rules.has_severity else ["fp", "fn"]


def select_occurring_causes(result: Result) -> pd.DataFrame:
    """Select the rows of `result.causes` that have errors."""
    return result.causes[result.causes["fp"] + result.causes["fn"] > 0]


def describe_causes(result: Result) -> Iterator[Section]:
    """List the causes that occur, the costliest first, and the most frequent confusions."""
    title = "Causes of errors"
    if not result.has_causes:
        yield Section(title, ["They need one set of detections, which this system lacks."])
        return
    if (causes := select_occurring_causes(result)).empty:
        yield Section(title, ["There are no errors."])
        return
    counts, measure = _list_error_counts(result.rules), choose_gain_measure(result.rules)
    columns = [format_column(name, causes[name].tolist()) for name in counts]
    gains = format_column(measure, causes["gain"].tolist())
    table = [*zip(causes.index, causes.index.map(CAUSE_MEANINGS), *columns, gains, strict=True)]
    header = ["Cause", "Meaning", *map(format_title, counts), "Gain"]
    yield Section(title, [explain_gain(measure)], header, table, 2)
    if pairs := result.confusions.head(MOST_CONFUSIONS).to_numpy().tolist():
        rows = [[*names, f"{count:,}", f"{seconds:,.1f}"] for *names, count, seconds in pairs]
        header = ["Reference", "Detected as", "Overlaps", "Seconds"]
        yield Section("Most frequent confusions", (), header, rows, 2)


def explain_gain(measure: str) -> str:
    """Say what the gain of a cause means."""
    return f"Gain: how much {format_name(measure)} would improve if the cause were fixed."


def is_tuned_on_test(results: Sequence[Result]) -> bool:
    """Tell whether any of the results was tuned on the data that it is scored on."""
    return any("tuned_on" in result.evaluation.signature.system for result in results)


def describe_postprocessing(results: Sequence[Result]) -> str:
    """Describe the post-processing of one system's results, or return "" if there is none.

    A threshold is left out if no ranking value depends on it.
    """
    thresholded = [result for result in results if not is_threshold_free(result.rules.rank_by)]
    parts = []
    for field, affected in ("threshold", thresholded), ("median_filter", results):
        values = {_describe_setting(result, field) for result in affected}
        if values - {"none"}:
            parts.append(f"{format_name(field)} {' or '.join(sorted(values))}")
    if any(boxed := ["boxes" in result.evaluation.signature.system for result in results]):
        parts.append("bounding boxes" if all(boxed) else "bounding boxes in some runs or presets")
    if any(gated := ["gate" in result.evaluation.signature.system for result in results]):
        parts.append(f"{'gated' if all(gated) else 'partly gated'} by predicted scenes")
    return ", ".join(parts)


def _describe_setting(result: Result, field: str) -> str:
    if (text := result.evaluation.signature.system.get(field)) is None:
        is_chosen = field == "threshold" and result.rules.threshold_rule
        return "chosen on this data" if is_chosen else "none"
    if not (by_class := getattr(result.evaluation.postprocess, field)):
        return "per fold"
    return text if len(set(by_class.values())) == 1 else "per class"


def advise_on_hm(results: Sequence[Result]) -> list[Section]:
    """Say how to get HM, unless a result already has it. This advice is only for plain text."""
    if not results or any(result.rules.has_severity for result in results):
        return []
    return [Section(lines=[_suggest_incidence(results[0].reference)])]


def _suggest_incidence(reference: Reference) -> str:
    """Tell the user of a result without an incidence which one would suit the data."""
    start = "To get HM, which counts severe false positives twice, give"
    if not reference.scenes:
        return f"{start} {option('incidence', PER_CLIP)}, which needs no scenes."
    if names := [
        name
        for name, path in list_bundled_incidences().items()
        if _covers(Incidence.load(path), reference)
    ]:
        choices = " or ".join(option("incidence", name) for name in names)
        return f"{start} {choices}, which covers these scenes and classes."
    return f"{start} your development annotations and their scenes with {option('incidence')}."


def _covers(incidence: Incidence, reference: Reference) -> bool:
    """Tell whether an incidence knows all scenes and classes of the reference."""
    scenes, classes = Vocabulary(incidence.scenes), Vocabulary(incidence.classes)
    return all(
        known.find(name, reference.source)
        for known, names in ((scenes, reference.scenes), (classes, reference.classes))
        for name in names
    )
