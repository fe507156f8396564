"""A pool of forked processes, for work that is mostly Python, where threads would wait for each other's turn."""

import gc
import multiprocessing
import os
import signal
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import BrokenExecutor, Future, ProcessPoolExecutor
from contextlib import contextmanager
from typing import Any

from threadpoolctl import threadpool_limits

from app.errors import RatherError
from app.ranking.algorithms.pool import Pool

_inherited: Any = None


@contextmanager
def forked_pool(count: int, shared: object) -> Iterator[Pool]:
    """The workers share the memory of `shared`, so it is never copied. Enter this while no other thread is busy."""
    context = multiprocessing.get_context("fork")
    with threadpool_limits(1), ProcessPoolExecutor(count, context, _begin, (shared,)) as executor:
        try:
            executor.submit(int).result()  # The first task forks them all.
            yield Pool(count, lambda work, _, task: executor.submit(_run, work, task), lambda _: None, Future.result)
        except BrokenExecutor:
            raise RatherError(
                "A worker process was killed, perhaps for lack of memory. Lower RATHER_THREADS."
            ) from None


def _begin(shared: object) -> None:
    global _inherited
    _inherited = shared
    gc.freeze()  # A collection would write to every inherited object, and so copy it.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=_end_with_parent, daemon=True).start()


def _end_with_parent() -> None:
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)


def _run(work: Callable[[Any, Any], Any], task: Any) -> Any:
    return work(_inherited, task)
