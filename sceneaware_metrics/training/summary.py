"""Score the finished runs of an experiment, and write `summary.md` with the papers' tables."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path

import pandas as pd

from sceneaware_metrics import (
    Incidence,
    InputError,
    Leaderboard,
    Result,
    Runs,
    compare,
    evaluate_all,
    evaluate_scenes,
    from_counts,
    read_events,
)
from sceneaware_metrics.atomic import atomic_write, write_text
from sceneaware_metrics.errors import option
from sceneaware_metrics.results import markdown_table
from sceneaware_metrics.training import plots
from sceneaware_metrics.training.data import SEGMENTS, Corpus, Split
from sceneaware_metrics.training.experiment import Run, find_started_runs
from sceneaware_metrics.training.prediction import EVENTS_FILE, SCENES_FILE

SUMMARY_FILE = "summary.md"
_INCIDENCE_FILE = "incidence.json"
_LEARNING_FILE = "learning.png"
_RECALL_FILE = "scene-recall.png"
_WEIGHTS_FILE = "loss-weights.png"

_BASELINE = "crnn"
_MEASURES = {"f_score": "F", "iou": "IoU", "hm": "HM"}
_PRESET_COLUMNS = {"dcase2018-task4": "Collar macro F", "psds1": "PSDS1"}
_OVERVIEW_COLUMNS = [
    "Scene micro F",
    "Scene macro F",
    "Segment micro F",
    "Segment macro F",
    "Segment micro HM",
    *_PRESET_COLUMNS.values(),
]
_OVER_SEEDS = "Mean ± standard deviation over seeds."
_SUMMED = "The counts are summed over seeds."

Section = tuple[str, ...]
"""A title and its paragraphs, in Markdown."""


def check_output_files(out: Path) -> None:
    """Refuse to overwrite files that have the summary's names but come from elsewhere."""
    for name in (SUMMARY_FILE, _INCIDENCE_FILE, _LEARNING_FILE, _RECALL_FILE, _WEIGHTS_FILE):
        if (out / name).exists() and not find_started_runs(out):
            raise InputError(
                f"{out / name} would be replaced. Move it, or choose another {option('out')}."
            )


def has_reference_changed(out: Path, corpus: Corpus) -> bool:
    """Tell whether an earlier summary was scored against other evaluation annotations."""
    page = out / SUMMARY_FILE
    return page.exists() and corpus.evaluation.annotation_digest.encode() not in page.read_bytes()


def write_summary(
    out: Path, runs: Sequence[Run], corpus: Corpus
) -> tuple[str, dict[str, list[str]]]:
    """Score the runs from their files, and write the summary, its plots and the incidence.

    Returns:
        The overview table in Markdown, and the names of the runs that each notice is about.
    """
    detectors = [run for run in runs if run.settings.classes]
    board = _rank_detectors(detectors, corpus) if detectors else None
    results = {result.run: result for result in board.results} if board else {}
    # Each row is a Series that is named after its method.
    overview_rows, recall_rows, notices = [], [], defaultdict(list)
    for run in runs:
        values = {}
        if run.settings.scenes:
            scenes = evaluate_scenes(corpus.evaluation.clip_scenes, run.folder / SCENES_FILE)
            values["Scene micro F"] = scenes.micro["f_score"]
            values["Scene macro F"] = scenes.macro["f_score"]
            recall_rows.append(scenes.by_scene["recall"].rename(run.method))
        if result := results.get(run.name):
            values |= _list_measures(result) | _score_presets(run, corpus.evaluation)
            for notice in result.notices:
                notices[notice].append(run.name)
        overview_rows.append(pd.Series(values, name=run.method))

    rows = pd.DataFrame(overview_rows).reindex(columns=_OVERVIEW_COLUMNS)
    table = _average_seeds(rows)
    table.insert(0, "Seeds", rows.index.value_counts().astype(str))
    overview = _format_table(table)
    sections: list[Section] = [
        ("Scenes and events", f"After Nada et al., Table 4. {_OVER_SEEDS}", overview)
    ]
    if board:
        sections += _tabulate_events(board, corpus.incidence)
    sections += _save_plots(out, runs, pd.DataFrame(recall_rows))

    page = ["# Results", _describe_experiment(runs[0], corpus)]
    for title, *paragraphs in sections:
        page += [f"## {title}", *paragraphs]
    if corpus.incidence:
        corpus.incidence.save(out / _INCIDENCE_FILE)
    write_text(out / SUMMARY_FILE, "\n\n".join(page) + "\n")
    return overview, notices


def _rank_detectors(runs: Sequence[Run], corpus: Corpus) -> Leaderboard:
    """Rank the methods by the micro F of their detections on 20 ms segments."""
    reference = corpus.evaluation.events
    # Without all the clips, seeds that detect in different clips would look like the folds of a
    # cross-validation.
    all_clips = pd.DataFrame({"filename": list(corpus.evaluation.paths)})
    detections: dict[str, dict[str, pd.DataFrame]] = defaultdict(dict)
    for run in runs:
        events = read_events(run.folder / EVENTS_FILE).drop(columns="scene_label")
        detections[run.method][run.name] = pd.concat([events, all_clips])
    board = compare(
        reference,
        {method: Runs(seeds) for method, seeds in detections.items()},
        incidence=corpus.incidence,
        criterion=SEGMENTS,
        rank_by="micro.f_score",
        force=True,
    )
    for failure in board.failures:
        raise InputError(f"{failure.system}: {failure.message}")
    return board


def _score_presets(run: Run, split: Split) -> dict[str, float]:
    """Compute collar-based F and PSDS1 from the run's frame scores and post-processing."""
    durations = {clip: recording.duration for clip, recording in split.recordings.items()}
    results = evaluate_all(
        split.events, run.folder, preset=list(_PRESET_COLUMNS), clips=durations, force=True
    )
    return {column: results[preset].value for preset, column in _PRESET_COLUMNS.items()}


def _describe_experiment(run: Run, corpus: Corpus) -> str:
    recipe = run.settings.recipe
    scoring = (
        "Each run is scored at its best epoch with tuned post-processing. Both were chosen on the "
        "validation split."
        if corpus.validation
        else f"Each run is scored at its last epoch, with the threshold {recipe.threshold:g}."
    )
    return (
        f"The runs have {recipe.channels} channels, {recipe.epochs} epochs, batches of "
        f"{recipe.batch_size} and the learning rate {recipe.learning_rate:g}. {scoring}\n\n"
        "All scores are in percent. Event scores are segment-based, on 20 ms segments as in the "
        "papers, except for two: Collar macro F is the event-based F of the preset "
        "dcase2018-task4, and PSDS1 is that of the preset psds1. The incidence comes from the "
        "training split. The evaluation annotations have the digest "
        f"{corpus.evaluation.annotation_digest}."
    )


def _save_plots(out: Path, runs: Sequence[Run], recalls: pd.DataFrame) -> Iterator[Section]:
    figures = [("Learning curves", _LEARNING_FILE, plots.plot_learning_curves(runs))]
    if len(recalls):
        figures.append(("Recall of each scene", _RECALL_FILE, plots.plot_scene_recall(recalls)))
    if adaptive := [run for run in runs if run.settings.method.is_adaptive]:
        figures.append(("Loss weights", _WEIGHTS_FILE, plots.plot_loss_weights(adaptive)))
    for title, name, figure in figures:
        with atomic_write(out / name) as temporary:
            figure.savefig(temporary)
        yield title, f"![{title}]({name})"


def _tabulate_events(board: Leaderboard, incidence: Incidence | None) -> Iterator[Section]:
    """Build the papers' tables of event scores, and the ranking."""
    results = board.results
    class_scores = pd.DataFrame(
        result.by_class["f_score"].rename(result.system) for result in results
    )
    yield (
        "F of each class",
        f"After Nada et al., Table 5. {_OVER_SEEDS}",
        _format_table(_average_seeds(class_scores).T.sort_index().rename_axis("Class")),
    )
    yield (
        "F, IoU and HM",
        f"After Tonami et al., Table 3. {_OVER_SEEDS}",
        _tabulate_measures(results),
    )
    if incidence and not class_scores.empty:
        counts = pd.concat(result.by_scene_class.assign(method=result.system) for result in results)
        counts = counts.rename_axis(["scene_label", "event_label"])
        pooled = [
            from_counts(cells[["tp", "fp", "fn"]].reset_index(), incidence, name=str(method))
            for method, cells in counts.groupby("method", sort=False)
        ]
        yield "F, IoU and HM of all seeds together", _SUMMED, _tabulate_measures(pooled)
        yield (
            "F, IoU and HM of each class",
            f"After Tonami et al., Table 4. {_SUMMED} Brackets show the change from {_BASELINE}.",
            _tabulate_classes(pooled),
        )
        yield (
            "Counts in each scene",
            f"After Tonami et al., Tables 5 and 6. Each cell is TP / FP / FN. {_SUMMED} † marks "
            "severe false positives: the class never occurs in that scene in the training split.",
            _tabulate_counts(pooled),
        )
    if len(board.ranking) > 1:
        yield "Ranking of the event detectors", board.render("markdown").strip()


def _list_measures(result: Result) -> dict[str, float]:
    """List the micro and macro averages of F, IoU and HM under their column titles."""
    return {
        f"Segment {average} {title}": getattr(result, average)[measure]
        for average in ("micro", "macro")
        for measure, title in _MEASURES.items()
    }


def _tabulate_measures(results: Sequence[Result]) -> str:
    rows = (pd.Series(_list_measures(result), name=result.system) for result in results)
    return _format_table(_average_seeds(pd.DataFrame(rows)))


def _tabulate_classes(pooled: Sequence[Result]) -> str:
    """Tabulate each class's F, IoU and HM, with their differences from the baseline."""
    values = pd.DataFrame(
        {
            result.system: result.by_class[list(_MEASURES)].rename(columns=_MEASURES).unstack()
            for result in pooled
        }
    )
    cells = values.map(_format_percent)
    if _BASELINE in values:
        changes = values.drop(columns=_BASELINE).sub(values[_BASELINE], axis=0)
        brackets = changes.map(lambda change: f" ({100 * change:+.2f})", na_action="ignore")
        cells[brackets.columns] += brackets.fillna("")
    cells = cells.swaplevel().rename_axis(["Class", "Measure"])
    return _format_table(cells.sort_values("Class", kind="stable"))


def _tabulate_counts(pooled: Sequence[Result]) -> str:
    """Tabulate the counts of each class and method (rows) in each scene (columns)."""
    columns: dict[str, dict[tuple[str, str], str]] = defaultdict(dict)
    for result in pooled:
        cells = result.by_scene_class[["tp", "fp", "fn", "present"]]
        for (scene, label), tp, fp, fn, is_present in cells.itertuples():
            mark = "†" if fp and not is_present else ""
            columns[scene][label, result.system] = f"{tp:.0f} / {fp:.0f}{mark} / {fn:.0f}"
    table = pd.DataFrame(columns).fillna("0 / 0 / 0").rename_axis(["Class", "Method"])
    return _format_table(table.sort_index().sort_index(axis=1))


def _average_seeds(rows: pd.DataFrame) -> pd.DataFrame:
    """Combine the rows of each method into cells with the mean and the standard deviation."""
    return rows.groupby(level=0, sort=False).agg(_format_mean).rename_axis("Method")


def _format_mean(values: pd.Series) -> str:
    """Format the mean ± standard deviation of the values that are defined."""
    deviation = f" ± {100 * values.std():.2f}" if values.count() > 1 else ""
    return _format_percent(values.mean()) + deviation


def _format_percent(value: float) -> str:
    return "-" if pd.isna(value) else f"{100 * value:.2f}"


def _format_table(table: pd.DataFrame) -> str:
    return markdown_table(table.reset_index(allow_duplicates=True), table.index.nlevels).strip()
