"""What people read of one result, as sections that any markup can write."""

import math
from collections.abc import Iterator

from ..core.measures import AREAS, AVERAGES, COUNTS, NEGATIVE_RATES, PSDS_VALUES, RATES
from ..errors import counted
from .advice import incidence_advice
from .cause_summary import cause_sections
from .markup import Section
from .ranking_notes import postprocessing_lines
from .titles import format_title, format_value, measure_table, shown_column
from .values import Values

WORST_CELLS = 5
MOST_CONFLICTS = 30
HEADLINE_RATES = ("f_score", "hm", "iou", "precision", "recall", "error_rate")


def result_sections(result: Values) -> list[Section]:
    sections = []
    if result.rules.psds:
        values = {"all classes": {name: result[name] for name in PSDS_VALUES}}
        sections.append(measure_table("", "", values, PSDS_VALUES))
    sections += _headlines(result)
    sections.append(measure_table("", "", {"macro": result.macro}, AREAS))
    if result.intervals:
        sections.append(_intervals(result))
    if result.rules.diagnose:
        sections += cause_sections(result)
    sections += [_most_severe(result), _conflicts(result), *_details(result)]
    filled = [section for section in sections if section.header or section.lines]
    return [_heading(result), *filled, Section("Signature", [result.signature], is_aside=True)]


def _heading(result: Values) -> Section:
    reference, rank_by = result.reference, result.rules.rank_by
    size = [counted(len(reference.clips), "clip"), counted(len(result.classes), "class")]
    if reference.scenes:
        size.append(counted(len(reference.scenes), "scene"))
    lines = [
        f"{', '.join(size)}; {result.evaluation.signature.settings}",
        *postprocessing_lines(result),
        f"Ranking value: {format_value(rank_by, result.value)} ({format_title(rank_by)})",
    ]
    return Section(
        result.system + (f" ({result.rules.title})" if result.preset.name else ""), lines
    )


def _headlines(result: Values) -> Iterator[Section]:
    if result.evaluation.counts is None:
        need = "one set of detections, or a threshold that suits the scores"
        yield Section(lines=[f"The counts and F are undefined: they need {need}."])
        return
    ranked_average, _, ranked_rate = result.rules.rank_by.rpartition(".")
    wanted = {"micro", "macro", ranked_average}
    if len(result.reference.scenes) > 1:
        wanted.add("scene_macro")
    averages = {n.replace("_", " "): getattr(result, n) for n in AVERAGES if n in wanted}
    others = [n for n in RATES if n in (*NEGATIVE_RATES, ranked_rate) and n not in HEADLINE_RATES]
    yield measure_table(_threshold_title(result), "", averages, HEADLINE_RATES)
    yield measure_table("", "", averages, others)
    yield Section(lines=list(_counts(result)))
    if not result.rules.has_severity:
        yield Section(lines=[incidence_advice(result.reference)], is_aside=True)


def _counts(result: Values) -> Iterator[str]:
    micro = result.micro
    tp, fp, fp1, fp2, fn = (format_value(name, micro[name]) for name in COUNTS[:5])
    yield f"Hits (TP) {tp}, misses (FN) {fn}, false positives (FP) {fp}."
    if not math.isnan(micro["fp_per_hour"]):
        yield f"False positives per hour: {format_value('fp_per_hour', micro['fp_per_hour'])}."
    if result.rules.has_severity:
        yield f"Of the false positives: {fp1} mild (FP1), {fp2} severe (FP2)."
    if micro["fp2"] > 0 and not math.isnan(result.f_without_severe):
        without = format_value("f_score", result.f_without_severe)
        yield f"Without the severe ones, micro F would be {without} %."


def _threshold_title(result: Values) -> str:
    thresholds = {*(result.thresholds or {}).values()}
    if result.rules.threshold_rule:
        title = f"At each class's {result.rules.threshold_rule} threshold, chosen on this data"
    elif len(thresholds) > 1:
        title = "At each class's threshold"
    else:
        title = f"At threshold {min(thresholds):g}" if thresholds else ""
    if result.rules.psds:
        return f"{title or 'All detections'}, matched by intersection with this dtc and gtc"
    return title


def _intervals(result: Values) -> Section:
    usual = [f"{a}.{name}" for a in ("micro", "macro") for name in ("f_score", "hm", "iou")]
    names = dict.fromkeys([result.rules.rank_by, *PSDS_VALUES, *usual])
    rows = [
        [
            format_title(name),
            *(format_value(name, value) for value in (result[name], *result.intervals[name])),
        ]
        for name in names
        if name in result.intervals
    ]
    return Section("95 % intervals", (), ["", "Value", "Low", "High"], rows)


def _most_severe(result: Values) -> Section:
    """By scene and class; by class alone where each clip is its own incidence."""
    if not result.micro["fp2"] > 0:
        return Section()
    totals, has_scenes = result.evaluation.totals, not result.rules.per_clip
    severe = totals.by_scene_class.fp2 if has_scenes else totals.by_class["fp2"]
    (cells,) = severe.nonzero()
    cells, rows = cells[(-severe[cells]).argsort(kind="stable")[:WORST_CELLS]], []
    for cell, amount in zip(cells, shown_column("fp2", severe[cells].tolist()), strict=True):
        scene, label = divmod(cell, len(result.classes))
        place = [result.reference.scenes[scene]] if has_scenes else []
        rows.append(
            [*place, result.classes[label], amount, format_value("", severe[cell] / severe.sum())]
        )
    names = ["Scene", "Class"] if has_scenes else ["Class"]
    return Section("Most severe false positives", (), [*names, "FP2", "Share %"], rows, len(names))


def _conflicts(result: Values) -> Section:
    conflicts = result.conflicts
    if conflicts.empty:
        return Section()
    first = conflicts.head(MOST_CONFLICTS).astype({"events": float}).to_numpy().tolist()
    rows = [[scene, label, format_value("tp", events)] for scene, label, events in first]
    lines = [
        "The reference has these classes in scenes where the incidence does not. Hits and "
        "misses there count as usual, and false positives are severe."
    ]
    if len(rows) < len(conflicts):
        lines.append(f"These are the first of {len(conflicts):,}. The JSON has all.")
    return Section("Conflicts", lines, ["Scene", "Class", "Events"], rows, 2)


def _details(result: Values) -> Iterator[Section]:
    false = ["fp1", "fp2"] if result.rules.has_severity else ["fp"]
    columns = ["tp", *false, "fn", "f_score", "hm", "iou", "fp_per_hour"]
    by_class = result.by_class.to_dict("index")
    yield measure_table("Per class", "Class", by_class, columns)
    yield measure_table("Per class, over thresholds", "Class", by_class, AREAS + PSDS_VALUES)
    if len({*(result.thresholds or {}).values()}) > 1:
        yield measure_table("Per class, the threshold", "Class", by_class, ["threshold"])
    yield measure_table("Per scene", "Scene", result.by_scene.to_dict("index"), columns)
