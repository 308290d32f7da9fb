"""Functions on users' tables: reading events, and scoring published counts or predicted scenes."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from ..core.annotations import Annotations, digest
from ..core.arrays import Array
from ..core.clips import Clips, check_scene_pattern
from ..core.counts import FALSE_ALARM, HIT, MISS, Counts
from ..core.events import NO_EVENTS, Events
from ..core.measures import Sums, average, measure
from ..core.names import Vocabulary, index_names
from ..errors import InputError, SettingError, listed, warn_about
from ..readers import (
    FilePath,
    ReadOptions,
    TableLike,
    is_folder,
    read_annotations,
    read_clips,
    read_counts,
    read_reference,
)
from ..readers import read_pairs as read_file_pairs
from ..results import Result, SceneResult
from ..scoring.alignment import align
from ..scoring.evaluation import Evaluation
from ..scoring.options import ColumnsLike, EventsLike, IncidenceLike
from ..scoring.reference import Reference
from ..scoring.rules import (
    OPTIONS,
    drop_unset,
    make_read_options,
    resolve_options,
    takes_options,
    to_clips,
    to_column_roles,
    to_texts,
)
from ..version import VERSION


def read_events(
    source: EventsLike,
    clips: TableLike | None = None,
    scene_pattern: str | None = None,
    label_column: str | Sequence[str] = (),
    as_reference: bool = False,
    columns: ColumnsLike | None = None,
    where: str | Sequence[str] = (),
) -> pd.DataFrame:
    """Read events, in any form that `evaluate` takes, into a DataFrame.

    Args:
        source: A file, a folder, or events in memory.
        clips: A table or mapping with each clip's scene.
        scene_pattern: A regular expression whose one group finds the scene in a file name.
        label_column: The column that holds the labels.
        as_reference: Apply a confidence column as soft labels, and do not keep it.
        columns: The table's columns by role, as in {"onset": "begin"}.
        where: Conditions, as in "annotator=p1", that a row must meet to be an event.

    Returns:
        filename, scene_label, onset, offset, event_label and any confidence. A silent clip has one
        row without times, and a clip without a scene has None.

    >>> sam.read_events("examples/ref.csv").loc[0].tolist()[:2]
    ['kitchen_1.wav', 'home']
    """
    roles = to_column_roles("columns", columns or ())
    reading = ReadOptions(
        to_texts(label_column or ()),
        confidence=True,
        columns=roles,
        where=to_texts(where),
        offers_options=True,
        check_flags=True,
        check_groups=True,
    )
    read = read_reference if as_reference else read_annotations
    found = read(source, reading, "the events")
    table = to_clips(clips).select(found.clips, found.source)
    scenes = table.find_scenes(found.scenes, check_scene_pattern(scene_pattern))
    frame = found.events.to_frame(found.clips, found.labels)
    if found.confidence is not None:
        frame["confidence"] = found.confidence
    (silent,) = (np.bincount(found.events.clip, minlength=len(found.clips)) == 0).nonzero()
    clip = np.concatenate([found.events.clip, silent])
    frame = frame.reindex(range(len(clip)))
    frame["filename"] = np.array(found.clips, dtype=object)[clip]
    frame.insert(1, "scene_label", np.array([*map(scenes.get, found.clips)], dtype=object)[clip])
    return frame


@takes_options
def read_pairs(
    path: FilePath, label_column: str | Sequence[str] = (), confidence: bool = False, **options: Any
) -> tuple[Annotations, Annotations]:
    """Read sed_eval's list of reference and estimate files.

    Args:
        path: The list. Each row names a reference and an estimate.
        label_column: The column that holds the labels.
        confidence: Refuse an estimate whose confidence column is incomplete.
        options: Those of `evaluate`. Some of them decide how the tables are read.

    Returns:
        The `ref` and the `est` for `evaluate`.

    >>> ref, est = sam.read_pairs("examples/pairs.txt")
    >>> sam.evaluate(ref, est).micro["tp"]
    67
    """
    given = drop_unset(dict(options, label_column=label_column))
    all_rules = resolve_options({k: v for k, v in given.items() if not OPTIONS[k].names_files})
    reference, estimate = (
        make_read_options(all_rules, side)._replace(chosen_classes="classes" in given)
        for side in ("ref", "est")
    )
    return read_file_pairs(path, reference, estimate._replace(confidence=confidence))


def from_counts(
    table: TableLike, incidence: IncidenceLike | None = None, *, name: str = "counts"
) -> Result:
    """Score counts that were made elsewhere.

    Args:
        table: scene_label, event_label, tp, fp and fn. Repeated cells are added.
        incidence: As for `evaluate`, with scenes.
        name: What the result calls the system.

    Returns:
        The `Result`. Counts do not tell substitutions, so the micro error rate is undefined.

    >>> cell = {"scene_label": "office", "event_label": "cutlery", "tp": 2, "fp": 1, "fn": 0}
    >>> sam.from_counts([cell], "tut").micro["fp2"]
    1
    """
    (rules,) = resolve_options({"incidence": incidence})
    if rules.per_clip:
        raise SettingError("Counts have no clips, so they need an incidence with scenes.")
    source, scenes, labels, amounts = read_counts(table)
    if not len(amounts):
        raise InputError(f"{source} has no rows, so there is nothing to score.")
    # Each scene is taken as one clip, so that names match by the rules of any other input.
    tp, _, fn = amounts.T
    occurring = [labels.names[code] for code in np.unique(labels.codes[tp + fn > 0])]
    clip_scenes = [(scene, scene) for scene in scenes.names]
    reference = Reference(
        Annotations(source, scenes.names, occurring, NO_EVENTS, clip_scenes), rules
    )
    rows = np.arange(len(amounts))
    cells = Events(scenes.codes, labels.codes, rows, rows)
    aligned = align(reference, rules, [Annotations(source, scenes.names, labels.names, cells)])

    cells, classes = aligned.tables[0].events, aligned.classes
    no_time: Array = np.zeros(3 * len(cells), np.int64)
    where = Events(cells.clip.repeat(3), cells.label.repeat(3), no_time, no_time)
    outcome = np.tile([HIT, FALSE_ALARM, MISS], len(cells))
    counts = Counts(where, outcome, amounts.ravel(), np.full(len(scenes.names), np.nan))
    positives = np.zeros((len(reference.scenes), len(classes)))
    np.add.at(positives, (reference.scene[cells.clip], cells.label), tp + fn)
    criterion = f"counts positives:{digest(positives[:, : len(reference.classes)].tolist())}"
    truth, severity = reference.truth(len(classes)), reference.severity(classes)
    notices = [*reference.notices, *aligned.notices]
    evaluation = Evaluation(rules, reference, classes, truth, severity, counts, notices)
    evaluation.signature.rules["criterion"] = criterion
    warn_about(notices)
    return Result(name, evaluation)


_COUNTS, _RATES = ("tp", "fp", "fn"), ("precision", "recall", "f_score")


def evaluate_scenes(
    ref: TableLike,
    est: TableLike,
    *,
    scene_pattern: str | None = None,
    unknown_clips: str = "error",
) -> SceneResult:
    """Score acoustic scene classification.

    Args:
        ref: A table of filename and scene_label, a mapping, or a folder of annotations.
        est: A table or mapping with the predicted scene of every clip.
        scene_pattern: A regular expression whose one group finds the true scene in a file name.
        unknown_clips: "ignore" leaves out predictions for clips that the reference lacks.

    Returns:
        The `SceneResult`.

    >>> sam.evaluate_scenes({"a": "home", "b": "park"}, {"a": "home", "b": "home"}).accuracy
    0.5
    """
    check_scene_pattern(scene_pattern)
    if unknown_clips not in ("error", "ignore"):
        raise SettingError("unknown_clips must be 'error' or 'ignore'.")
    if is_folder(ref):
        found = read_reference(ref, ReadOptions(), "the reference")
        reference = Clips(found.source, found.clips, found.scenes)
    else:
        reference = read_clips(ref, "the reference", scenes_only=scene_pattern is None)
    estimate = read_clips(est, "the estimate", scenes_only=True)
    if not reference.names:
        raise InputError(f"{reference.source} has no rows, so there is nothing to score.")
    true, notices = reference.list_scenes(pattern=scene_pattern), list[str]()
    predicted = _match_predictions(estimate, reference, unknown_clips, notices)

    known = Vocabulary(true)
    spelled = {scene: known.find(scene, estimate.source) for scene in sorted(set(predicted))}
    if unknown := [scene for scene, found in spelled.items() if found is None]:
        lacking = f"{estimate.source} predicts {listed(unknown)}, which the reference lacks"
        if len(unknown) == len(spelled):
            raise InputError(f"{lacking}. {known.suggestion(unknown[0])}")
        notices.append(f"{lacking}; those clips count as wrong.")
    predicted = [spelled[scene] or scene for scene in predicted]

    scenes = sorted({*true, *predicted})
    confusion = np.zeros((len(scenes), len(scenes)), np.int64)
    np.add.at(confusion, (index_names(true, scenes), index_names(predicted, scenes)), 1)
    tp = confusion.diagonal().astype(float)
    sums = Sums(tp, confusion.sum(0) - tp, tp * np.nan, confusion.sum(1) - tp)
    by_scene, micro = measure(sums), measure(Sums(*map(np.sum, sums[:4])))
    index = pd.Index(scenes, name="scene")
    columns = {n: by_scene[n].astype(int) for n in _COUNTS} | {n: by_scene[n] for n in _RATES}
    notices += known.notices("scenes")
    warn_about(notices)
    return SceneResult(
        estimate.source,
        f"scenes ref:{digest(sorted(zip(reference.names, true, strict=True)))} version:{VERSION}",
        float(tp.sum() / len(true)),
        {n: int(micro[n]) for n in _COUNTS} | {n: float(micro[n]) for n in _RATES},
        {name: float(value) for name, value in average(by_scene).items() if name in _RATES},
        pd.DataFrame(columns, index),
        pd.DataFrame(confusion, index, index.rename("predicted")),
        notices,
    )


def _match_predictions(
    estimate: Clips, reference: Clips, unknown_clips: str, notices: list[str]
) -> list[str]:
    """List the predicted scene of each clip of the reference."""
    reference = Clips("the reference", reference.names)
    rows = reference.match(estimate.names, estimate.source, unknown_clips, notices).tolist()
    predicted = dict(zip(rows, estimate.list_scenes(), strict=True))
    every = range(len(reference.names))
    reference.require([row in predicted for row in every], "scene", estimate.source)
    return [predicted[row] for row in every]
