"""sed_eval's `evaluate` calls, kept as one clip each and scored when a value is asked for."""

from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from ...api.evaluating import evaluate
from ...core.annotations import Annotations
from ...core.arrays import Array
from ...core.clips import Clips
from ...core.counts import Totals, Truth
from ...core.events import Events
from ...core.measures import Sums, measure
from ...core.names import Vocabulary, index_names
from ...core.timebase import MAX_SECONDS, as_decimal, to_microseconds, to_seconds
from ...criteria import Criterion, Segment
from ...errors import InputError, SettingError, check_range, listed, quoted
from ...readers import Reading, read_annotations
from ...results import Result
from ...scoring.incidence import Incidence
from ...scoring.rules import PER_CLIP
from ...scoring.scenes import known_scenes
from ..calling import warn

_NUMBERS = frozenset({float, int, np.float64})
_CLIP_KEYS = frozenset({"filename", "file", "scene_label"})
_SUMMED = ("tp", "fp", "fp2", "fn", "substitutions", "tn")
_ENOUGH_TO_JUDGE = 10  # clips; that one alone has no detections, say, is no news


class Side(NamedTuple):
    """One list of events, copied."""

    rows: list[tuple[float, float, str]]
    files: set[Any]
    scenes: set[Any]

    @property
    def end(self) -> float:
        return max([row[1] for row in self.rows], default=0.0)


class Call(NamedTuple):
    reference: Side
    estimate: Side
    seconds: float
    scene: str | None


class Measures(NamedTuple):
    by_label: dict[Any, dict[str, float]]
    micro: dict[str, float]
    arrays: dict[str, Array]
    """Each listed label's value, and last that of all labels together."""


class Calls:
    """Labels match exactly, as in sed_eval. Only the incidence's may be spelled differently."""

    def __init__(self, labels: Iterable[Any], criterion: Criterion, incidence: Any) -> None:
        self.names = {label: str(label).strip() for label in labels}
        """Each listed label as the core calls it."""
        self._listed = set(self.names.values())
        if len(self._listed) < len(self.names):
            raise SettingError("Two labels of event_label_list read the same as text. Rename one.")
        self.criterion = criterion
        self._per_clip = isinstance(incidence, str) and incidence == PER_CLIP
        self.incidence = None if incidence is None or self._per_clip else Incidence.of(incidence)
        self._scenes = Vocabulary(self.incidence.scenes if self.incidence else ())
        self.clear()

    def clear(self) -> None:
        self.calls: list[Call] = []
        self._result: Result | None = None
        self._measures: Measures | None = None
        self._sums = np.zeros((len(_SUMMED), len(self.names) + 1))
        self._summed_calls = 0

    def lacking_in_incidence(self) -> list[str]:
        known = Vocabulary(self.incidence.classes if self.incidence else self._listed)
        return [name for name in sorted(self._listed) if not known.find(name, "event_label_list")]

    def add(self, reference: Any, estimate: Any, seconds: Any, scene: Any) -> None:
        """A call that raises leaves nothing behind."""
        call = f"evaluate call {len(self.calls) + 1}"
        true = self._side(reference, f"{call}, reference_event_list")
        detected = self._side(estimate, f"{call}, estimated_event_list")
        if seconds is None:
            seconds = max(true.end, detected.end)
        else:
            seconds = seconds if type(seconds) is float else float(as_decimal(seconds))
            check_range("evaluated_length_seconds", seconds, 0, MAX_SECONDS)
        scene = self._scene({*true.scenes, scene}, call, self.incidence) if self.incidence else None
        self.calls.append(Call(true, detected, seconds, scene))
        self._result = self._measures = None

    @property
    def result(self) -> Result:
        if self._result is None:
            self._result = self._score(self.calls)
        return self._result

    @property
    def measures(self) -> Measures:
        """Counts add up over clips, so only the calls since the last time are scored."""
        if self._measures is None:
            totals, labels = self._totals(self.calls[self._summed_calls :])
            rows = index_names(self.names.values(), labels)
            by_class, micro = totals.by_class, totals.micro
            self._sums += [[*by_class[name][rows], micro[name]] for name in _SUMMED]
            self._summed_calls = len(self.calls)
            tp, fp, fp2, fn, substitutions, tn = self._sums.copy()
            arrays = measure(Sums(tp, fp, fp2, fn, substitutions, tn, tn + fp))
            *each, overall = (
                dict(zip(arrays, values, strict=True))
                for values in np.transpose([*arrays.values()]).tolist()
            )
            self._measures = Measures(dict(zip(self.names, each, strict=True)), overall, arrays)
        return self._measures

    def _totals(self, calls: list[Call]) -> tuple[Totals, list[str]]:
        are_few = len(calls) < _ENOUGH_TO_JUDGE
        if calls and are_few and not (self.incidence or self._per_clip):
            # With nothing to check or to weigh, the scorer would take most of the time.
            labels, true, detected, lengths = self._arrays(calls)
            counts = self.criterion.count(Truth(true, len(calls), len(labels), lengths), detected)
            scene = np.zeros(len(calls), np.int64)
            return Totals(counts, None, scene, 0, len(labels), len(labels), None), labels
        result = self._score(calls) if self._summed_calls else self.result
        for notice in () if are_few else result.notices:
            warn(notice)
        return result.evaluation.totals, result.classes

    def _side(self, events: Any, source: str) -> Side:
        side = self._plain(events) or self._read(events, source)
        if len(side.files) > 1 and len(files := {str(f) for f in side.files if f}) > 1:
            raise InputError(
                f"{source} has events of several files: {listed(sorted(files))}. Call `evaluate` "
                "once for each, or give whole tables to sceneaware_metrics.evaluate."
            )
        return side

    def _plain(self, events: Any) -> Side | None:
        """A list of dicts that is clearly in order. The reader's overhead would dominate."""
        if not isinstance(events, list):
            return None
        side = Side([], set(), set())
        rows, files, scenes = side
        try:
            for event in events:
                get = event.get
                files.add(get("filename") or get("file"))
                scenes.add(get("scene_label"))
                if "onset" in event:
                    onset, offset = event["onset"], event["offset"]
                elif event.keys() <= _CLIP_KEYS:
                    continue
                else:
                    onset, offset = event["event_onset"], event["event_offset"]
                numbers = type(onset) in _NUMBERS and type(offset) in _NUMBERS
                if not (numbers and 0 <= onset <= offset <= MAX_SECONDS):
                    return None
                rows.append((onset, offset, self.names[event["event_label"]]))
        except (AttributeError, KeyError, TypeError):
            return None
        return side

    def _read(self, events: Any, source: str) -> Side:
        found = read_annotations([] if events is None else events, Reading(), source)
        # sed_eval's event-based metrics count such labels, in the overall values only.
        unlisted = [label for label in found.labels if label not in self._listed]
        if unlisted and isinstance(self.criterion, Segment):
            raise InputError(
                f"{found.locate(unlisted[0])}: the label {quoted(unlisted[0])} is not in "
                f"event_label_list. {Vocabulary(self._listed).suggestion(unlisted[0])}"
            )
        times = (to_seconds(t).tolist() for t in (found.events.onset, found.events.offset))
        labels = [found.labels[label] for label in found.events.label]
        rows: list[Any] = list(zip(*times, labels, strict=True))
        return Side(rows, set(found.clips), {scene for _, scene in found.scenes})

    def _scene(self, claims: set[Any], call: str, incidence: Incidence) -> str:
        named = sorted({str(scene).strip() for scene in claims if not pd.isna(scene)} - {""})
        scenes = set(known_scenes(named, self._scenes, call, f"the incidence {incidence.name!r}"))
        if len(scenes) != 1:
            raise InputError(
                f"{call}: HM needs the clip's one scene, but there is {listed(named) or 'none'}. "
                "Give the reference's events a scene_label, or pass scene_label= to `evaluate`."
            )
        return scenes.pop()

    def _arrays(self, calls: list[Call]) -> tuple[list[str], Events, Events, Array | None]:
        """All labels, the events of both sides, and for segments the clips' lengths."""
        true, detected = [call.reference for call in calls], [call.estimate for call in calls]
        labels = sorted(self._listed | {row[2] for side in true + detected for row in side.rows})
        lengths = None
        if isinstance(self.criterion, Segment):
            lengths = to_microseconds([call.seconds for call in calls])
        return labels, _events(true, labels), _events(detected, labels), lengths

    def _score(self, calls: list[Call]) -> Result:
        nothing = Side([], set(), set())
        any_scene = next(iter(self.incidence.scenes)) if self.incidence else None
        calls = calls or [Call(nothing, nothing, 0.0, any_scene)]
        clips = [f"call {number}" for number in range(1, len(calls) + 1)]
        labels, true, detected, lengths = self._arrays(calls)
        # Both sides declare every label, so the core finds none to respell or to refuse.
        reference = Annotations("the reference", clips, labels, true)
        estimate = Annotations("the estimate", clips, labels, detected)
        durations = None if lengths is None else dict(zip(clips, lengths.tolist(), strict=True))
        scenes = [(clip, c.scene) for clip, c in zip(clips, calls, strict=True) if c.scene]
        table = (
            Clips("the calls", clips, scenes, {} if durations is None else {"duration": durations})
            if scenes or durations
            else None
        )
        incidence = (
            PER_CLIP if self._per_clip else self.incidence and _respelled(self.incidence, labels)
        )
        return evaluate(reference, estimate, incidence, self.criterion, clips=table, force=True)


def _events(sides: list[Side], labels: list[str]) -> Events:
    rows = [row for side in sides for row in side.rows]
    onset, offset = (to_microseconds([row[column] for row in rows]) for column in (0, 1))
    clip = np.arange(len(sides)).repeat([len(side.rows) for side in sides])
    return Events(clip, index_names([row[2] for row in rows], labels), onset, offset)


def _respelled(incidence: Incidence, labels: list[str]) -> Incidence:
    """The incidence in these labels' spelling, so that giving it never merges two of them."""
    known = Vocabulary(incidence.classes)
    found = {label: known.find(label, "event_label_list") for label in labels}
    scenes = {
        scene: {label: row.get(found[label] or label, 0) for label in labels}
        for scene, row in incidence.cells.items()
    }
    return Incidence(scenes, incidence.name, incidence.source, labels)
