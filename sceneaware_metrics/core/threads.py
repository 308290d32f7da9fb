"""One bounded thread pool for independent work. numpy releases the GIL in its loops."""

import os
import sys
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from itertools import islice
from typing import TypeVar

Item = TypeVar("Item")
Output = TypeVar("Output")

MIN_VALUES_PER_TASK = 2**16  # Smaller tasks spend most of their time waiting for the GIL.
MAX_VALUES_IN_THREADS = 2**24
MAX_VALUES_PER_BATCH = 2**26
MAX_TASKS_PER_THREAD = 8  # The results of a whole batch are in memory together.


def map_in_threads(
    function: Callable[[Item], Output], items: Iterable[Item], size: int, jobs: int
) -> Iterator[Output]:
    """Apply a function to each item on up to `jobs` threads, and yield the results in order.

    `size` is the number of values in one item. It limits how many items are in work at once, which
    bounds the memory for any number of cores. `jobs=0` means `count_default_jobs()`.

    The items are processed in batches. No thread runs while the caller handles the results, so a
    chain of these calls still uses at most `jobs` threads.
    """
    threads = 1
    if size >= MIN_VALUES_PER_TASK:
        threads = min(jobs or count_default_jobs(), max(2, MAX_VALUES_IN_THREADS // size))
    if threads == 1:
        yield from map(function, items)
        return
    remaining = iter(items)
    batch_size = max(threads, min(MAX_TASKS_PER_THREAD * threads, MAX_VALUES_PER_BATCH // size))
    while batch := list(islice(remaining, batch_size)):
        if len(batch) == 1:
            results = [function(batch[0])]
        else:
            with ThreadPoolExecutor(threads) as pool:
                results = list(pool.map(function, batch))
        del batch  # Otherwise two batches would be in memory at once.
        yield from results
        del results


def count_default_jobs() -> int:
    """Return the number of cores that this process may use.

    In a Dask worker and under `torch.distributed` it is 1, because other processes use the others.
    """
    if dask := sys.modules.get("distributed"):
        with suppress(ValueError):  # It is raised outside a worker.
            dask.get_worker()
            return 1
    torch = sys.modules.get("torch.distributed")
    if torch and torch.is_available() and torch.is_initialized():
        return 1
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1
