"""Scoring batch by batch, or shard by shard."""

from __future__ import annotations

from contextlib import suppress
from copy import copy
from dataclasses import fields, replace
from typing import TYPE_CHECKING, Any

from ..api.evaluating import results_of
from ..api.signatures import takes_keywords
from ..core.annotations import Annotations
from ..core.clips import Clips
from ..core.hashes import annotations_digest
from ..core.names import match_clips
from ..core.scores import Scores
from ..criteria import Segment
from ..errors import InputError, SettingError, counted, listed, option
from ..readers import TableLike
from ..results import Result
from ..scoring.keywords import CriterionLike, EventsLike, IncidenceLike, Keywords
from ..scoring.needs import check_rules
from ..scoring.rules import Settings, resolve
from ..scoring.scorer import Scorer
from ..scoring.system import Output, System
from .batches import Batch, joined_events, joined_reference, joined_scores, read_batch
from .reduced import ReducedScores
from .reduction import Reducer, ambiguous_optional, is_reducible, total_duration

if TYPE_CHECKING:
    from typing_extensions import Unpack


class Accumulator:
    """Collects batches, and gives exactly what `evaluate` gives for all of them together.

    It takes the arguments of `evaluate`, and several presets. It can be pickled, and merged with
    those of other processes. Frame scores are reduced to counts and threshold changes as they
    come; for PSDS, that needs the durations of all clips as a table in `clips`.

    >>> accumulator = sam.Accumulator(criterion="event")
    >>> for clip in ("a", "b"):
    ...     _ = accumulator.update({clip: [(0, 1, "dog")]}, {clip: [(0, 1, "dog")]})
    >>> accumulator.compute().micro["tp"]
    2
    """

    @takes_keywords
    def __init__(
        self,
        incidence: IncidenceLike | None = None,
        criterion: CriterionLike | None = None,
        *,
        name: str = "estimate",
        **keywords: Unpack[Keywords],
    ) -> None:
        """`name` is what the results call the system."""
        self.name = name
        self.settings = resolve({"incidence": incidence, "criterion": criterion, **keywords})
        for rules in self.settings.rules:
            check_rules(rules)
        self.shard = Shard(self.settings)

    def update(
        self, ref: EventsLike, est: Output, clips: TableLike | float | None = None
    ) -> Accumulator:
        """Read, check and copy one batch. `clips` gives its durations, scenes or groups.

        Clips are known by their names, and one that comes again counts once.
        """
        self.shard.add(read_batch(ref, est, clips, self.settings))
        return self

    def merge(self, *others: Accumulator) -> Accumulator:
        """Add the batches of accumulators that have the same settings. The order is immaterial."""
        own = _by_keyword(self.settings)
        for other in others:
            theirs = _by_keyword(other.settings)
            if differing := [name for name, value in own.items() if theirs[name] != value]:
                raise SettingError(
                    f"The accumulators differ in {listed(differing)} and cannot be merged. Make "
                    "them with the same keywords, and give a shard's own clips= to `update`."
                )
        for other in others:
            self.shard.merge(other.shard)
        return self

    def reset(self) -> Accumulator:
        """Forget all batches."""
        self.shard = Shard(self.settings)
        return self

    def compute(self) -> Result:
        """The result so far. More batches may follow."""
        if len(self.settings.rules) > 1:
            raise SettingError("`compute` gives one result. Use `compute_all` for several presets.")
        (result,) = self.compute_all().values()
        return result

    def compute_all(self) -> dict[str | None, Result]:
        """The result so far under each preset, by its name."""
        return results_of(*self.shard.whole(), self.name)

    def __repr__(self) -> str:
        clips = {clip for batch in self.shard.batches for clip in batch.reference.clips}
        return f"<Accumulator of {counted(len(clips), 'clip')}>"


def _by_keyword(settings: Settings) -> dict[str, Any]:
    """The settings as values that compare."""
    found: dict[str, Any] = {
        "threshold": settings.postprocess.threshold,
        "median_filter": settings.postprocess.median_filter or 1,
        "gate": settings.gate and settings.gate.fingerprint,
        "columns": (settings.ref_reading, settings.est_reading),
    }
    for field in fields(settings.rules[0]):
        values = (getattr(rules, field.name) for rules in settings.rules)
        found[field.name] = [
            annotations_digest(value) if isinstance(value, Annotations) else value
            for value in values
        ]
    return found


class Shard:
    """Small batches wait until they are worth reducing together, or until the shard is pickled."""

    def __init__(self, settings: Settings) -> None:
        self.batches: list[Batch] = []
        self._settings, self._reducer = settings, Reducer(settings, System(()))
        self._is_reducible = all(map(is_reducible, settings.rules))
        self._waiting: list[int] = []
        self._waiting_values = 0
        self._open_ends: dict[str, int] = {}
        """Where the frames end of each clip whose segments were counted without its duration."""

    def add(self, batch: Batch) -> None:
        self.batches.append(batch)
        if not (self._is_reducible and isinstance(batch.output, Scores) and _is_whole(batch)):
            return
        self._waiting.append(len(self.batches) - 1)
        self._waiting_values += sum(block.size for block in batch.output.values)
        if self._waiting_values >= self._reducer.part_size:
            self._reduce()

    def merge(self, other: Shard) -> None:
        self._reducer.parts = [*self._reducer.parts, *other._reducer.parts]
        self._open_ends |= other._open_ends
        for batch in list(other.batches):
            self.add(batch)

    def whole(self) -> tuple[Scorer, System]:
        """What scores all its clips, each once."""
        settings, batches = (
            self._settings,
            [b for b in self.batches if b.reference.clips or b.names],
        )
        if not batches:
            raise InputError("There are no clips to score yet. Call `update` first.")
        reference, clips = joined_reference(batches, settings.rules[0].clips)
        rules = [replace(own, clips=clips) for own in settings.rules]
        scorer = Scorer(reference, settings._replace(rules=rules))
        kept = [batch.output for batch in batches if batch.output is not None]
        scores = [output for output in kept if isinstance(output, Scores)]
        if len(scores) < len(kept):
            return scorer, System(joined_events(batches, reference))
        if not self._reducer.parts:
            return scorer, System(joined_scores(scores))
        self._check_reduced(reference, clips)
        reducer = copy(self._reducer)
        if scores:
            reducer.add(joined_scores(scores), reference, clips)
        return scorer, System(ReducedScores(reducer.whole()))

    def __getstate__(self) -> dict[str, Any]:
        if self._waiting and self._reduce():
            with suppress(InputError):  # for `compute` to raise
                self._reducer.whole()
        return vars(self)

    def _check_reduced(self, reference: Annotations, clips: Clips) -> None:
        """Refuse if later batches would have changed how earlier ones were reduced."""
        all_rules = self._settings.rules
        if any(rules.psds for rules in all_rules) and (
            total_duration(clips) > total_duration(all_rules[0].clips)
        ):
            raise InputError(
                f"Some batches gave durations that the accumulator's {option('clips')} lacks. Give "
                "it those of all clips, or none."
            )
        ends = self._open_ends
        durations = clips.spelled_as([*ends], "the scores").durations or {}
        if cut := sorted(clip for clip, end in ends.items() if end > durations.get(clip, end)):
            raise InputError(
                f"The scores of {listed(cut)} came without durations, and last longer than those "
                f"of another batch. Give {option('clips')} with each batch, or to the accumulator."
            )
        if names := ambiguous_optional(all_rules[0], reference.clips):
            raise InputError(
                f"The optional events of {listed(names)} fit several clips, which batches cannot "
                "tell apart. Name the clips so that no path is the end of another."
            )

    def _reduce(self) -> bool:
        waiting, self._waiting, self._waiting_values = self._waiting, [], 0
        batches, all_rules = [self.batches[index] for index in waiting], self._settings.rules
        # What is wrong with a part may be right for the whole, so `compute` is the one to judge.
        with suppress(InputError):
            scores = joined_scores([b.output for b in batches if isinstance(b.output, Scores)])
            reference, clips = joined_reference(batches, all_rules[0].clips)
            self._reducer.add(scores, reference, clips)
            has_segments = any(isinstance(rules.criterion, Segment) for rules in all_rules)
            if has_segments and not (clips.durations or clips.common_duration):
                self._open_ends |= zip(scores.clips, (f.end for f in scores.frames), strict=True)
            for index in waiting:
                self.batches[index] = self.batches[index]._replace(output=None)
            return True
        return False


def _is_whole(batch: Batch) -> bool:
    """Whether the batch has the reference of all clips that it has scores of."""
    with suppress(InputError):
        return bool((match_clips(batch.names, batch.reference.clips, "", "") >= 0).all())
    return False
