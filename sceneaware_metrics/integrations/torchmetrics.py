"""The accumulator as a `torchmetrics.Metric`. It needs the `torchmetrics` extra."""

import io
import pickle
from collections.abc import Iterator
from copy import copy
from typing import Any
from uuid import UUID, uuid4

try:
    import torch
    from torchmetrics import Metric
    from torchmetrics.utilities import dim_zero_cat
except ModuleNotFoundError as error:
    raise ModuleNotFoundError(
        f'{error}. In a clone of sceneaware-metrics, run: pip install ".[torchmetrics]"',
        name=error.name,
    ) from error

from ..readers import TableLike
from ..results import Result
from ..scoring.options import CriterionLike, EventsLike, IncidenceLike, OutputLike
from ..scoring.rules import OPTIONS, takes_options
from ..streaming.accumulator import Accumulator
from ..streaming.batches import Batch, read_batch

LOGGED_RATES = ("f_score", "hm", "iou", "precision", "recall", "error_rate")
BYTES_PER_PART = 2**26


class SoundEventMetric(Metric):
    """A metric that takes the keywords of `Accumulator` and those of `torchmetrics.Metric`.

    Under torch.distributed every process gets the result of all clips, each counted once.

    >>> metric = SoundEventMetric(criterion="event")
    >>> metric.update({"a": [(0, 1, "dog")]}, {"a": [(0, 1, "dog")]})
    >>> float(metric.compute()["micro.f_score"])
    1.0
    """

    is_differentiable = False
    full_state_update = False
    pickled_batches: list[torch.Tensor]

    @takes_options
    def __init__(
        self,
        incidence: IncidenceLike | None = None,
        criterion: CriterionLike | None = None,
        **keywords: Any,
    ) -> None:
        """Pass the keywords that this package does not know on to `torchmetrics.Metric`."""
        ours = {"name", *OPTIONS} & keywords.keys()
        options = {name: keywords.pop(name) for name in ours}
        super().__init__(**keywords)
        self._empty = Accumulator(incidence, criterion, **options)
        # The batches are kept as bytes, because torchmetrics can only gather tensors.
        self.add_state("pickled_batches", [], dist_reduce_fx="cat")
        self.reset()

    def update(
        self, ref: EventsLike, est: OutputLike, clips: TableLike | float | None = None
    ) -> None:
        """Add a batch, as `Accumulator.update` does. Unlike elsewhere, the target comes first."""
        batch = read_batch(ref, est, clips, self._empty.all_rules)
        first, *later = map(len, self.pickled_batches)
        # Merge only when the new batches are larger than the rest, so that little is pickled again.
        if sum(later) > max(first, BYTES_PER_PART):
            self.pickled_batches = [self._pickle(self._build_accumulator(self.pickled_batches))]
        self.pickled_batches.append(self._pickle(batch))

    def forward(self, *args: Any, **kwargs: Any) -> Any:
        """Add a batch as `update` does, and return the values of only this batch."""
        if self.dist_sync_on_step:
            return super().forward(*args, **kwargs)
        # The inherited method would lose all earlier batches if this one cannot be scored alone.
        self.update(*args, **kwargs)
        return self._compute_values(self.pickled_batches[-1:])

    def compute(self) -> dict[str, torch.Tensor]:
        """Compute the values for a logger, such as "macro.hm", or "psds1/psds" under a preset."""
        return self._compute_values(self.pickled_batches)

    def results(self) -> dict[str | None, Result]:
        """Compute the full result of each preset. Every process must call it."""
        with self.sync_context(self.dist_sync_fn, should_sync=self.sync_on_compute):
            return self._build_accumulator(self.pickled_batches).compute_all()

    def reset(self) -> None:
        """Forget all batches."""
        # If `compute` raised an error, the batches are still gathered into one tensor.
        if isinstance(self.pickled_batches, torch.Tensor):
            self.pickled_batches = []
        super().reset()
        # Start with some bytes. For an empty state torchmetrics would send floats, while the other
        # processes send bytes. They are unique, because a MetricCollection shares equal states.
        self.pickled_batches.append(self._pickle(uuid4()))

    def _compute_values(self, parts: list[torch.Tensor]) -> dict[str, torch.Tensor]:
        results = self._build_accumulator(parts).compute_all()
        # The values are on the metric's device, because NCCL cannot synchronise CPU tensors.
        dtype = torch.float32 if self.device.type == "mps" else torch.float64
        return {
            f"{preset}/{name}" if preset else name: torch.tensor(
                result[name], dtype=dtype, device=self.device
            )
            for preset, result in results.items()
            for name in _list_logged_names(result)
        }

    def _build_accumulator(self, parts: list[torch.Tensor]) -> Accumulator:
        data = dim_zero_cat(parts).to("cpu", torch.uint8).numpy().tobytes()
        stream, accumulator = io.BytesIO(data), copy(self._empty).reset()
        while stream.tell() < len(data):
            part = pickle.load(stream)
            if isinstance(part, Accumulator):
                accumulator.merge(part)
            elif isinstance(part, Batch):
                accumulator.add_batch(part)
        return accumulator

    def _pickle(self, part: Batch | Accumulator | UUID) -> torch.Tensor:
        return torch.frombuffer(bytearray(pickle.dumps(part)), dtype=torch.uint8).to(self.device)


def _list_logged_names(result: Result) -> Iterator[str]:
    """List the values to log. They depend only on the settings, so each epoch logs the same."""
    names = [f"{average}.{rate}" for average in ("micro", "macro") for rate in LOGGED_RATES]
    if result.rules.psds:
        names = ["psds", "scene_psds"]
    for name in (result.rules.rank_by, *names):
        if result.rules.has_severity or not name.endswith((".hm", "scene_psds")):
            yield name
