"""Collect the clips of sed_eval's `evaluate` calls, and count their hits and errors on demand."""

from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from ...core.annotations import Annotations
from ...core.arrays import Array
from ...core.clips import Clips, match_scenes
from ...core.counts import Totals, Truth
from ...core.events import MAX_SECONDS, Events, as_decimal, to_microseconds
from ...core.measures import Sums, measure
from ...core.names import Vocabulary, index_names
from ...criteria import Criterion, Segment
from ...errors import InputError, SettingError, check_range, listed, quoted
from ...readers import ReadOptions, read_annotations
from ...results import Result
from ...scoring.incidence import Incidence
from ...scoring.rules import PER_CLIP
from ..common import score_system, warn
from .base import Values

_NUMBER_TYPES = frozenset({float, int, np.float64})
_SILENT_CLIP_KEYS = frozenset({"filename", "file", "scene_label"})
_SUMMED_COUNTS = ("tp", "fp", "fn", "tn", "fp2", "substitutions")
# Fewer clips are not checked for mistakes. It is normal that one clip has no detections.
_MIN_CLIPS_TO_CHECK = 10


class ClipEvents(NamedTuple):
    """A copy of one clip's reference or estimate, with the files and scenes that it names."""

    rows: list[tuple[float, float, str]]
    files: set[Any]
    scenes: set[Any]

    @property
    def end(self) -> float:
        """The last offset in seconds."""
        return max([row[1] for row in self.rows], default=0.0)


class Clip(NamedTuple):
    """The arguments of one `evaluate` call."""

    reference: ClipEvents
    estimate: ClipEvents
    seconds: float
    scene: str | None


class Measures(NamedTuple):
    """This package's counts and rates, and sed_eval's counts such as Ntp."""

    by_label: dict[Any, Values]
    overall: Values


class ClipCounter:
    """The clips that were added so far, and their counts.

    Labels match exactly, as in sed_eval. Only the incidence may spell them differently.
    """

    def __init__(self, labels: Iterable[Any], criterion: Criterion, incidence: Any) -> None:
        self._names = {label: str(label).strip() for label in labels}
        self._listed = set(self._names.values())
        if len(self._listed) < len(self._names):
            raise SettingError(
                "Two labels of event_label_list are equal when converted to text. Rename one."
            )
        self.criterion, self.has_incidence = criterion, incidence is not None
        self._incidence = None
        if self.has_incidence and str(incidence) != PER_CLIP:
            self._incidence = Incidence.of(incidence)
            self._scenes = Vocabulary(self._incidence.scenes)
            known = Vocabulary(self._incidence.classes)
            if missing := [n for n in self._names.values() if not known.find(n, "the labels")]:
                warn(
                    f"The incidence lacks {listed(missing)}, so each false positive of these "
                    "classes is severe."
                )
        self.clear()

    def clear(self) -> None:
        """Forget all clips."""
        self.clips: list[Clip] = []
        self._measures: Measures | None = None
        self._sums = np.zeros((len(_SUMMED_COUNTS), len(self._names) + 1))
        self._summed_clips = 0

    def add(self, reference: Any, estimate: Any, seconds: Any, scene: Any) -> None:
        """Check and store one clip. If this raises an error, nothing is stored."""
        call = f"evaluate call {len(self.clips) + 1}"
        true = self._read(reference, f"{call}, reference_event_list")
        detected = self._read(estimate, f"{call}, estimated_event_list")
        if seconds is None:
            seconds = max(true.end, detected.end)
        else:
            seconds = seconds if type(seconds) is float else float(as_decimal(seconds))
            check_range("evaluated_length_seconds", seconds, 0, MAX_SECONDS)
        scene = self._find_scene({*true.scenes, scene}, call) if self._incidence else None
        self.clips.append(Clip(true, detected, seconds, scene))
        self._measures = None

    def measure(self) -> Measures:
        """Compute the counts and rates. Counts add up, so only the new clips are scored."""
        if self._measures is None:
            self._sums += self._count(self.clips[self._summed_clips :])
            self._summed_clips = len(self.clips)
            tp, fp, fn, tn, fp2, substitutions = self._sums
            arrays = measure(Sums(tp, fp, fp2, fn, substitutions, tn))
            arrays.update(Ntp=tp, Nfp=fp, Nfn=fn, Ntn=tn, Nref=tp + fn, Nsys=tp + fp)
            *by_class, overall = (
                dict(zip(arrays, values, strict=True))
                for values in np.transpose([*arrays.values()]).tolist()
            )
            self._measures = Measures(dict(zip(self._names, by_class, strict=True)), overall)
        return self._measures

    def score(self, clips: list[Clip], quiet: bool = True) -> Result:
        """Score some clips with this package's checks, scenes and full result."""
        incidence: Any = self._incidence
        if not clips:  # One clip without events or length gives counts of zero.
            silence = ClipEvents([], set(), set())
            clips = [Clip(silence, silence, 0.0, incidence and next(iter(incidence.scenes)))]
        names = [f"call {number + 1}" for number in range(len(clips))]
        labels, true, detected, lengths = self._convert(clips)
        if not quiet and all(c.seconds == max(c.reference.end, c.estimate.end) for c in clips):
            # Such lengths change no hit or error, and would make times in a wrong unit look right.
            lengths = None
        # Both tables declare every label, so that no label is respelled or refused.
        reference = Annotations("the reference", names, labels, true)
        estimate = Annotations("the estimate", names, labels, detected)
        scenes = [(name, c.scene) for name, c in zip(names, clips, strict=True) if c.scene]
        columns = (
            {} if lengths is None else {"duration": dict(zip(names, lengths.tolist(), strict=True))}
        )
        table = Clips("the calls", names, scenes, columns) if scenes or columns else None
        if self.has_incidence:
            incidence = _respell(incidence, labels) if incidence else PER_CLIP
        return score_system(
            reference,
            estimate,
            quiet=quiet,
            incidence=incidence,
            criterion=self.criterion,
            clips=table,
        )

    def _count(self, clips: list[Clip]) -> Array:
        """Compute the `_SUMMED_COUNTS` of some clips for each listed label, and last overall."""
        are_few = len(clips) < _MIN_CLIPS_TO_CHECK
        if clips and are_few and not self.has_incidence:
            # There is nothing to check or to weight, and full scoring would take most of the time.
            labels, true, detected, lengths = self._convert(clips)
            counts = self.criterion.count(Truth(true, len(clips), len(labels), lengths), detected)
            scene = np.zeros(len(clips), np.int64)
            totals = Totals(counts, None, scene, 0, len(labels), len(labels), None)
        else:
            result = self.score(clips, quiet=are_few)
            totals, labels = result.evaluation.totals, result.classes
        sums = np.array([totals.by_class[name] for name in _SUMMED_COUNTS])
        if isinstance(self.criterion, Segment):
            segments = self.criterion.count_segments(
                to_microseconds([clip.seconds for clip in clips])
            )
            sums[3] = segments.sum() - sums[:3].sum(0)  # All other segments are true negatives.
        overall = sums.sum(1)
        overall[-1] = totals.counts.substitutions.sum()  # They do not belong to a class.
        return np.column_stack([sums[:, index_names(self._names.values(), labels)], overall])

    def _convert(self, clips: list[Clip]) -> tuple[list[str], Events, Events, Array | None]:
        """Return all labels, the reference, the estimate and, for segments, the clips' lengths."""
        true, detected, seconds, _ = zip(*clips, strict=True)
        labels = sorted(self._listed | {row[2] for clip in true + detected for row in clip.rows})
        lengths = to_microseconds(seconds) if isinstance(self.criterion, Segment) else None
        return labels, _join_events(true, labels), _join_events(detected, labels), lengths

    def _read(self, events: Any, source: str) -> ClipEvents:
        """Copy and check one list of events."""
        clip = self._read_dicts(events) or self._read_any_format(events, source)
        if len(files := {str(file) for file in clip.files if file}) > 1:
            raise InputError(
                f"{source} has events of several files: {listed(sorted(files))}. Call `evaluate` "
                "once for each, or give whole tables to sceneaware_metrics.evaluate."
            )
        return clip

    def _read_dicts(self, events: Any) -> ClipEvents | None:
        """Read a list of valid dicts, much faster than the general reader. Otherwise give None."""
        if not isinstance(events, list):
            return None
        rows, files, scenes = clip = ClipEvents([], set(), set())
        try:
            for event in events:
                files.add(event.get("filename") or event.get("file"))
                scenes.add(event.get("scene_label"))
                if "onset" in event:
                    onset, offset = event["onset"], event["offset"]
                elif event.keys() <= _SILENT_CLIP_KEYS:
                    continue
                else:
                    onset, offset = event["event_onset"], event["event_offset"]
                are_numbers = type(onset) in _NUMBER_TYPES and type(offset) in _NUMBER_TYPES
                if not (are_numbers and 0 <= onset <= offset <= MAX_SECONDS):
                    return None
                rows.append((onset, offset, self._names[event["event_label"]]))
        except (AttributeError, KeyError, TypeError):
            return None
        return clip

    def _read_any_format(self, events: Any, source: str) -> ClipEvents:
        """Read events with the general reader, which also explains what is wrong with them."""
        table = read_annotations([] if events is None else events, ReadOptions(), source)
        # sed_eval's event-based metrics count unlisted labels, in the overall values only.
        unlisted = [label for label in table.labels if label not in self._listed]
        if unlisted and isinstance(self.criterion, Segment):
            raise InputError(
                f"{table.locate(unlisted[0])}: the label {quoted(unlisted[0])} is not in "
                f"event_label_list. {Vocabulary(self._listed).suggestion(unlisted[0])}"
            )
        rows = table.events.to_frame(table.clips, table.labels).to_numpy()[:, 1:].tolist()
        return ClipEvents(rows, set(table.clips), {scene for _, scene in table.scenes})

    def _find_scene(self, given: set[Any], call: str) -> str:
        """Find the one scene that a clip's events and its `scene_label=` name."""
        named = sorted({str(scene).strip() for scene in given if not pd.isna(scene)} - {""})
        scenes = set(match_scenes(named, self._scenes, call, "the incidence"))
        if len(scenes) != 1:
            raise InputError(
                f"{call}: HM needs the clip's one scene, but there is {listed(named) or 'none'}. "
                "Give the reference's events a scene_label, or pass scene_label= to `evaluate`."
            )
        return scenes.pop()


def _join_events(clips: tuple[ClipEvents, ...], labels: list[str]) -> Events:
    """Join the events of several clips into integer columns."""
    rows = [row for clip in clips for row in clip.rows]
    onset, offset = (to_microseconds([row[column] for row in rows]) for column in (0, 1))
    clip_index = np.arange(len(clips)).repeat([len(clip.rows) for clip in clips])
    return Events(clip_index, index_names([row[2] for row in rows], labels), onset, offset)


def _respell(incidence: Incidence, labels: list[str]) -> Incidence:
    """Give the incidence the spelling of these labels, so that it never merges two of them."""
    known = Vocabulary(incidence.classes)
    spelling = {label: known.find(label, "event_label_list") or label for label in labels}
    scenes = {
        scene: {label: row.get(spelling[label], 0) for label in labels}
        for scene, row in incidence.cells.items()
    }
    return Incidence(scenes, incidence.name, incidence.source, labels)
