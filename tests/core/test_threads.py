"""Work is spread over a bounded number of threads, and its results keep their order."""

import os
import sys
import threading
from types import SimpleNamespace

import pytest

from sceneaware_metrics.core import threads
from sceneaware_metrics.core.threads import count_default_jobs, map_in_threads

LARGE = threads.MIN_VALUES_PER_TASK


def identify_thread(_):
    return threading.get_ident()


def test_items_run_at_the_same_time_and_keep_their_order():
    barrier = threading.Barrier(3, timeout=30)

    def square(number):
        barrier.wait()
        return number**2

    assert list(map_in_threads(square, range(9), LARGE, 3)) == [n**2 for n in range(9)]


@pytest.mark.parametrize(("size", "jobs"), [(LARGE - 1, 8), (LARGE, 1)])
def test_small_items_and_a_single_job_stay_on_the_calling_thread(size, jobs):
    assert {*map_in_threads(identify_thread, range(9), size, jobs)} == {threading.get_ident()}


def test_large_items_limit_the_threads_and_the_items_in_memory():
    size, items = threads.MAX_VALUES_IN_THREADS // 3, iter(range(1000))
    barrier, counts = threading.Barrier(3, timeout=30), []

    def work(_):
        barrier.wait()
        counts.append(threading.active_count())

    before = threading.active_count()
    results = map_in_threads(work, items, size, 64)
    next(results)
    assert max(counts) == before + 3
    assert next(items) * size <= threads.MAX_VALUES_PER_BATCH
    assert threading.active_count() == before


def test_an_error_reaches_the_caller():
    with pytest.raises(ZeroDivisionError):
        list(map_in_threads(lambda number: 1 / number, [2, 1, 0, 3], LARGE, 2))


def raise_outside_a_worker():
    raise ValueError("No worker found")


@pytest.mark.parametrize(
    ("module", "attributes", "jobs"),
    [
        ("distributed", {"get_worker": object}, 1),
        ("distributed", {"get_worker": raise_outside_a_worker}, 5),
        ("torch.distributed", {"is_available": lambda: True, "is_initialized": lambda: True}, 1),
        ("torch.distributed", {"is_available": lambda: True, "is_initialized": lambda: False}, 5),
    ],
)
def test_the_default_is_one_thread_in_distributed_workers(monkeypatch, module, attributes, jobs):
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: set(range(5)), raising=False)
    monkeypatch.setitem(sys.modules, module, SimpleNamespace(**attributes))
    assert count_default_jobs() == jobs
