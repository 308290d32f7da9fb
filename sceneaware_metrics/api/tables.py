"""Read users' tables: events as a DataFrame, sed_eval's file lists, and published counts."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from ..core.annotations import Annotations
from ..core.arrays import Array
from ..core.clips import check_scene_pattern
from ..core.counts import FALSE_ALARM, HIT, MISS, Counts
from ..core.events import NO_EVENTS, Events
from ..core.hashes import digest
from ..errors import InputError, SettingError, warn_about
from ..readers import (
    FilePath,
    ReadOptions,
    TableLike,
    read_annotations,
    read_counts,
    read_reference,
)
from ..readers import read_pairs as read_file_pairs
from ..results import Result
from ..scoring.alignment import align
from ..scoring.evaluation import Evaluation
from ..scoring.options import ColumnsLike, EventsLike, IncidenceLike
from ..scoring.reference import Reference
from ..scoring.rules import (
    OPTIONS,
    drop_unset,
    make_reading,
    resolve_options,
    takes_options,
    to_clips,
    to_column_roles,
    to_texts,
)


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
        make_reading(all_rules, side)._replace(chosen_classes="classes" in given)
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
