"""Writing an experiment's summary: one Markdown page, its plots and the incidence it used."""

from pathlib import Path

import pandas as pd

from sceneaware_metrics import InputError
from sceneaware_metrics.atomic import atomic_write, write_text
from sceneaware_metrics.errors import option
from sceneaware_metrics.training import plots, tables
from sceneaware_metrics.training.corpus import Corpus
from sceneaware_metrics.training.experiment import started_runs
from sceneaware_metrics.training.scored import ScoredRuns

SUMMARY_FILE = "summary.md"
_INCIDENCE_FILE = "incidence.json"
_LEARNING_FILE = "learning.png"
_RECALL_FILE = "scene-recall.png"
_WEIGHTS_FILE = "loss-weights.png"


def check_room(out: Path) -> None:
    """A summary replaces an earlier one, but not files of the same names from elsewhere."""
    for name in (SUMMARY_FILE, _INCIDENCE_FILE, _LEARNING_FILE, _RECALL_FILE, _WEIGHTS_FILE):
        if (out / name).exists() and not started_runs(out):
            raise InputError(
                f"{out / name} would be replaced. Move it, or choose another {option('out')}."
            )


def has_other_reference(out: Path, corpus: Corpus) -> bool:
    """Whether an earlier summary was scored against other annotations."""
    page = out / SUMMARY_FILE
    return page.exists() and corpus.evaluation.labels.digest.encode() not in page.read_bytes()


def write_summary(out: Path, results: ScoredRuns, corpus: Corpus) -> None:
    recipe = next(iter(results.runs.values()))[0].settings.recipe
    scored = (
        "Each run is scored at its best epoch, with tuned thresholds and median filters, all "
        "chosen on the validation split."
        if corpus.validation
        else f"Each run is scored at its last epoch, with the threshold {recipe.threshold:g}."
    )
    page = [
        "# Results",
        f"{recipe.channels} channels, {recipe.epochs} epochs, batches of {recipe.batch_size}, "
        f"learning rate {recipe.learning_rate:g}. {scored} Scores are in "
        "percent, events in 20 ms segments, and the incidence is the training split's. "
        f"The evaluation annotations have the digest {corpus.evaluation.labels.digest}.",
    ]
    for title, caption, table in tables.sections(results):
        page += [f"## {title}", caption, tables.as_markdown(table)]
    if results.board and len(results.events) > 1:
        page += ["## Ranking of the event detectors", results.board.render("markdown").strip()]

    learning = plots.learning_curves(results.histories, results.validations)
    figures = [("Learning curves", _LEARNING_FILE, learning)]
    if results.scenes:
        figures.append(("Recall of each scene", _RECALL_FILE, plots.scene_recall(results.scenes)))
    adaptive = {
        method: pd.concat(histories)
        for method, histories in results.histories.items()
        if results.runs[method][0].settings.method.adapts
    }
    if adaptive:
        figures.append(("Loss weights", _WEIGHTS_FILE, plots.loss_weights(adaptive)))
    for title, name, figure in figures:
        with atomic_write(out / name) as temporary:
            figure.savefig(temporary, format="png")
        page += [f"## {title}", f"![{title}]({name})"]

    if corpus.incidence:
        corpus.incidence.save(out / _INCIDENCE_FILE)
    write_text(out / SUMMARY_FILE, "\n\n".join(page) + "\n")
