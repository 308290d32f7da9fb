"""Score batch by batch, in one process or in many."""

from __future__ import annotations

from contextlib import suppress
from copy import copy
from dataclasses import fields, replace
from typing import Any

from ..core.annotations import Annotations, hash_annotations
from ..core.clips import Clips
from ..core.names import match_clips
from ..core.scores import Scores
from ..criteria import Segment
from ..errors import InputError, SettingError, counted, listed, option
from ..readers import Gate, TableLike
from ..results import Result
from ..scoring.alignment import Output
from ..scoring.options import CriterionLike, EventsLike, IncidenceLike, OutputLike
from ..scoring.postprocessing import Postprocess, System
from ..scoring.rules import Rules, check_rules, resolve_options, takes_options
from ..scoring.scorer import Scorer
from ..submissions import score_system
from .batches import Batch, join_detections, join_references, join_scores, read_batch
from .reducer import Reducer, find_ambiguous_optional, is_reducible, sum_durations

_SYSTEM_WITHOUT_SETTINGS = System(())


class Accumulator:
    """Collects batches, and gives exactly what `evaluate` gives for all of them together.

    It takes the arguments of `evaluate`, and several presets. It can be pickled, and merged with
    those of other processes. Frame scores are reduced to counts and threshold sweeps as they come.
    For PSDS, that needs the durations of all clips as a table in `clips`.

    >>> accumulator = sam.Accumulator(criterion="event")
    >>> for clip in ("a", "b"):
    ...     _ = accumulator.update({clip: [(0, 1, "dog")]}, {clip: [(0, 1, "dog")]})
    >>> accumulator.compute().micro["tp"]
    2
    """

    @takes_options
    def __init__(
        self,
        incidence: IncidenceLike | None = None,
        criterion: CriterionLike | None = None,
        *,
        name: str = "estimate",
        **options: Any,
    ) -> None:
        """Start without any batches. `name` is what the results call the system."""
        self.name = name
        self.all_rules = resolve_options(dict(options, incidence=incidence, criterion=criterion))
        for rules in self.all_rules:
            check_rules(rules)
        self.reset()

    def reset(self) -> Accumulator:
        """Forget all batches."""
        self._batches: list[Batch] = []
        self._reducer = Reducer(self.all_rules, _SYSTEM_WITHOUT_SETTINGS)
        # Small batches wait until they are worth reducing together, or until they are pickled.
        self._waiting: list[int] = []
        self._waiting_values = 0
        # Where the frames end, in each clip whose segments were counted without its duration.
        self._open_ends: dict[str, int] = {}
        return self

    def update(
        self, ref: EventsLike, est: OutputLike, clips: TableLike | float | None = None
    ) -> Accumulator:
        """Read, check and copy one batch. `clips` gives its durations, scenes or groups.

        Clips are identified by their names, and one that comes again counts once.
        """
        self.add_batch(read_batch(ref, est, clips, self.all_rules))
        return self

    def add_batch(self, batch: Batch) -> None:
        """Add a batch that is already read."""
        self._batches.append(batch)
        is_scores = isinstance(batch.output, Scores)
        if is_scores and all(map(is_reducible, self.all_rules)) and _has_its_reference(batch):
            assert isinstance(batch.output, Scores)
            self._waiting.append(len(self._batches) - 1)
            self._waiting_values += sum(block.size for block in batch.output.values)
            if self._waiting_values >= self._reducer.part_size:
                self._reduce_waiting()

    def merge(self, *others: Accumulator) -> Accumulator:
        """Add the batches of accumulators that have the same options, in any order."""
        expected = _describe_options(self.all_rules)
        for other in others:
            found = _describe_options(other.all_rules)
            if differing := [name for name, value in expected.items() if found[name] != value]:
                raise SettingError(
                    f"The accumulators differ in {listed(differing)} and cannot be merged. Make "
                    "them with the same keywords, and give a shard's own clips= to `update`."
                )
        for other in others:
            self._reducer.parts = [*self._reducer.parts, *other._reducer.parts]
            self._open_ends |= other._open_ends
            for batch in list(other._batches):
                self.add_batch(batch)
        return self

    def compute(self) -> Result:
        """Return the result so far. More batches may follow."""
        if len(self.all_rules) > 1:
            raise SettingError("`compute` gives one result. Use `compute_all` for several presets.")
        (result,) = self.compute_all().values()
        return result

    def compute_all(self) -> dict[str | None, Result]:
        """Return the result so far under each preset, by its name."""
        batches = [batch for batch in self._batches if batch.reference.clips or batch.output_clips]
        if not batches:
            raise InputError("There are no clips to score yet. Call `update` first.")
        reference, clips = join_references(batches, self.all_rules[0].clips)
        scorer = Scorer(reference, [replace(rules, clips=clips) for rules in self.all_rules])
        output = self._join_outputs(batches, reference, clips)
        return score_system(scorer, _SYSTEM_WITHOUT_SETTINGS, self.name, lambda _: [output])

    def __getstate__(self) -> dict[str, Any]:
        """Reduce the waiting batches before pickling, so that little is sent."""
        if self._waiting and self._reduce_waiting():
            with suppress(InputError):  # `compute` will raise it
                self._reducer.join()
        return vars(self)

    def __repr__(self) -> str:
        clips = {clip for batch in self._batches for clip in batch.reference.clips}
        return f"<Accumulator of {counted(len(clips), 'clip')}>"

    def _join_outputs(self, batches: list[Batch], reference: Annotations, clips: Clips) -> Output:
        if any(isinstance(batch.output, list) for batch in batches):
            return join_detections(batches, reference)
        scores = [batch.output for batch in batches if isinstance(batch.output, Scores)]
        if not self._reducer.parts:
            return join_scores(scores)
        self._check_reductions(reference, clips)
        reducer = copy(self._reducer)
        if scores:
            reducer.add(join_scores(scores), reference, clips)
        return reducer.join()

    def _check_reductions(self, reference: Annotations, clips: Clips) -> None:
        """Refuse if later batches would have changed how earlier ones were reduced."""
        rules = self.all_rules[0]
        has_psds = any(each.psds for each in self.all_rules)
        if has_psds and sum_durations(clips) > sum_durations(rules.clips):
            raise InputError(
                f"Some batches gave durations that the accumulator's {option('clips')} lacks. Give "
                "it those of all clips, or none."
            )
        ends = self._open_ends
        durations = clips.select([*ends], "the scores").durations or {}
        if cut := sorted(clip for clip, end in ends.items() if end > durations.get(clip, end)):
            raise InputError(
                f"The scores of {listed(cut)} came without durations, and last longer than those "
                f"of another batch. Give {option('clips')} with each batch, or to the accumulator."
            )
        if names := find_ambiguous_optional(rules, reference.clips):
            raise InputError(
                f"The optional events of {listed(names)} fit several clips, which batches cannot "
                "tell apart. Name the clips so that no path is the end of another."
            )

    def _reduce_waiting(self) -> bool:
        """Reduce the scores of the waiting batches, and tell whether that succeeded."""
        waiting, self._waiting, self._waiting_values = self._waiting, [], 0
        batches = [self._batches[index] for index in waiting]
        # What is wrong for a part may be right for the whole, so errors are left to `compute`.
        with suppress(InputError):
            scores = join_scores([b.output for b in batches if isinstance(b.output, Scores)])
            reference, clips = join_references(batches, self.all_rules[0].clips)
            self._reducer.add(scores, reference, clips)
            has_segments = any(isinstance(rules.criterion, Segment) for rules in self.all_rules)
            if has_segments and not (clips.durations or clips.common_duration):
                self._open_ends |= zip(scores.clips, (f.end for f in scores.frames), strict=True)
            for index in waiting:
                self._batches[index] = self._batches[index]._replace(output=None)
            return True
        return False


def _has_its_reference(batch: Batch) -> bool:
    """Tell whether the batch's reference has all clips of its output."""
    with suppress(InputError):
        return bool((match_clips(batch.output_clips, batch.reference.clips, "", "") >= 0).all())
    return False


def _describe_options(all_rules: list[Rules]) -> dict[str, list[Any]]:
    """Return each option's value under each preset, in a form that can be compared."""

    def describe(value: Any) -> Any:
        if isinstance(value, Postprocess):
            return replace(value, origin=None, median_filter=value.median_filter or 1)
        if isinstance(value, Gate):
            return value.fingerprint
        return hash_annotations(value) if isinstance(value, Annotations) else value

    names = [field.name for field in fields(Rules) if field.compare]
    return {name: [describe(getattr(rules, name)) for rules in all_rules] for name in names}
