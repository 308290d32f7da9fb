"""An experiment's results in the shapes of the papers' tables, in percent."""

from collections.abc import Iterable, Iterator, Mapping

import pandas as pd

from sceneaware_metrics import Result
from sceneaware_metrics.results import markdown_table
from sceneaware_metrics.training.scored import ScoredRuns

_MEASURES = {"f_score": "F", "iou": "IoU", "hm": "HM"}
_AVERAGES = ("micro", "macro")
_BASELINE = "crnn"


def as_markdown(table: pd.DataFrame) -> str:
    return markdown_table(table.reset_index(allow_duplicates=True), table.index.nlevels).strip()


def overview(results: ScoredRuns) -> pd.DataFrame:
    """Nada's Table 4, with HM."""
    rows = []
    for method, runs in results.runs.items():
        scenes, events = results.scenes.get(method, []), results.events.get(method, [])
        rows.append(
            {
                "Method": method,
                "Seeds": str(len(runs)),
                "Scene micro F": _spread(seed.micro["f_score"] for seed in scenes),
                "Scene macro F": _spread(seed.macro["f_score"] for seed in scenes),
                "Event micro F": _spread(seed.micro["f_score"] for seed in events),
                "Event macro F": _spread(seed.macro["f_score"] for seed in events),
                "Event micro HM": _spread(seed.micro["hm"] for seed in events),
            }
        )
    return pd.DataFrame(rows).set_index("Method")


def sections(results: ScoredRuns) -> Iterator[tuple[str, str, pd.DataFrame]]:
    """The title, caption and cells of every table that the methods and the data allow."""
    spread = "Mean ± standard deviation over seeds."
    summed = "From counts summed over seeds."
    yield "Scenes and events", f"After Nada et al., Table 4. {spread}", overview(results)
    if results.events:
        yield "F of each class", f"After Nada et al., Table 5. {spread}", _class_f(results)
        yield "F, IoU and HM", f"After Tonami et al., Table 3. {spread}", _measures(results.events)
    if results.pooled:
        as_one_seed = {method: [pooled] for method, pooled in results.pooled.items()}
        yield "F, IoU and HM of all seeds together", summed, _measures(as_one_seed)
        yield (
            "F, IoU and HM of each class",
            f"After Tonami et al., Table 4. {summed} In brackets, the change from {_BASELINE}.",
            _class_measures(results),
        )
        yield (
            "Counts in each scene",
            "After Tonami et al., Tables 5 and 6. TP / FP / FN summed over seeds. "
            "† marks severe false positives: in training, the class never occurs in the scene.",
            _counts(results),
        )


def _class_f(results: ScoredRuns) -> pd.DataFrame:
    columns = {
        method: pd.concat(seed.by_class["f_score"] for seed in seeds).groupby(level=0).agg(_spread)
        for method, seeds in results.events.items()
    }
    return pd.DataFrame(columns).fillna("-").rename_axis("Class")


def _measures(events: Mapping[str, list[Result]]) -> pd.DataFrame:
    return pd.DataFrame(
        {"Method": method}
        | {
            f"{average} {title}": _spread(getattr(seed, average)[measure] for seed in seeds)
            for average in _AVERAGES
            for measure, title in _MEASURES.items()
        }
        for method, seeds in events.items()
    ).set_index("Method")


def _class_measures(results: ScoredRuns) -> pd.DataFrame:
    baseline = results.pooled.get(_BASELINE)
    columns = {}
    for method, pooled in results.pooled.items():
        values = pooled.by_class[list(_MEASURES)].rename(columns=_MEASURES).unstack()
        columns[method] = values.map(_percent)
        if baseline and method != _BASELINE:
            before = baseline.by_class[list(_MEASURES)].rename(columns=_MEASURES).unstack()
            change = (values - before).reindex(values.index)
            columns[method] += change.map(lambda x: "" if pd.isna(x) else f" ({100 * x:+.2f})")
    table = pd.DataFrame(columns).fillna("-").swaplevel().rename_axis(["Class", "Measure"])
    return _by_class(table)


def _counts(results: ScoredRuns) -> pd.DataFrame:
    rows: dict[tuple[str, str], dict[str, str]] = {}
    for method, pooled in results.pooled.items():
        cells = pooled.by_scene_class[["tp", "fp", "fn", "present"]]
        for (scene, label), tp, fp, fn, present in cells.itertuples():
            severe = "†" if fp and not present else ""
            rows.setdefault((label, method), {})[scene] = f"{tp:.0f} / {fp:.0f}{severe} / {fn:.0f}"
    index = pd.MultiIndex.from_tuples(list(rows), names=["Class", "Method"])
    return _by_class(pd.DataFrame([*rows.values()], index).sort_index(axis=1).fillna("0 / 0 / 0"))


def _by_class(table: pd.DataFrame) -> pd.DataFrame:
    """Brings each class's rows together, and keeps their order."""
    return table.sort_values("Class", kind="stable")


def _spread(values: Iterable[float]) -> str:
    """Mean ± sample standard deviation of the values that are defined."""
    defined = pd.Series(list(values), dtype=float).dropna()
    deviation = f" ± {_percent(defined.std())}" if len(defined) > 1 else ""
    return _percent(defined.mean()) + deviation


def _percent(value: float) -> str:
    return "-" if pd.isna(value) else f"{100 * value:.2f}"
