"""Where independent tasks run: on this machine's threads, or on a Dask cluster."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import CancelledError, Future, ThreadPoolExecutor
from contextlib import contextmanager, suppress
from ctypes import CDLL
from dataclasses import dataclass
from typing import Any, TypeVar

from threadpoolctl import threadpool_limits

from app.errors import RatherError

Shared = TypeVar("Shared")
Task = TypeVar("Task")
Result = TypeVar("Result")

# How long a cluster may be without a worker before the work fails.
CONNECT_SECONDS = 15
# How often a wait for a result checks that there is still a worker.
_CHECK_SECONDS = 2
# One task running and one waiting, so that no worker idles while the next is prepared.
_TASKS_PER_WORKER = 2
_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD = -1, -3  # From malloc.h.
_LARGEST_REUSED, _MOST_KEPT = 32 << 20, 256 << 20  # Bytes.


@dataclass(frozen=True)
class Pool:
    size: int
    submit: Callable[..., Any]
    """Starts a call, and gives a future."""
    share: Callable[[Any], Any]
    """Gives what to pass to `submit` in place of a large value, so that it travels to each worker once."""
    result: Callable[[Any], Any]
    """Waits for a future."""

    def stream(self, work: Callable[[Shared, Task], Result], shared: Shared, tasks: Iterable[Task]) -> Iterator[Result]:
        """The results in order. Tasks are taken only a little ahead, so memory stays flat."""
        handle = self.share(shared)
        running: deque[Any] = deque()
        for task in tasks:
            running.append(self.submit(work, handle, task))
            if len(running) > _TASKS_PER_WORKER * self.size:
                yield self.result(running.popleft())
        while running:
            yield self.result(running.popleft())


@dataclass(frozen=True)
class Cluster(Pool):
    spread: Callable[[Callable[..., Any], Any, list[Any]], list[Any]]
    """Starts each task on a worker of its own. Its futures are cancelled if the shared value is lost on the way."""

    def at_once(self, work: Callable[[Shared, Task], Result], shared: Shared, tasks: list[Task]) -> list[Result]:
        """For one task on each worker, where sending `shared` is much of the cost."""
        try:
            return [self.result(future) for future in self.spread(work, shared, tasks)]
        except CancelledError:
            return list(self.stream(work, shared, tasks))


@contextmanager
def open_pool(threads: int, dask_address: str | None) -> Iterator[Pool]:
    with _cluster(dask_address) if dask_address else _threads(threads) as pool:
        yield pool


@contextmanager
def _threads(count: int) -> Iterator[Pool]:
    with threadpool_limits(1), ThreadPoolExecutor(count) as executor:
        yield Pool(count, executor.submit, _same, Future.result)


@contextmanager
def _cluster(address: str) -> Iterator[Pool]:
    try:
        from dask import config
        from distributed import Client
    except ImportError:
        raise RatherError("RATHER_DASK_ADDRESS needs Dask: install Rather with its `dask` extra.") from None

    def submit(work: Callable[..., Any], *arguments: Any, **placement: Any) -> Any:
        return client.submit(_on_a_worker, work, *arguments, pure=False, **placement)

    def share(value: Any) -> Any:
        return submit(_same, value)  # The result of a task, which Dask can run again.

    def spread(work: Callable[..., Any], shared: Any, tasks: list[Any]) -> list[Any]:
        # One worker gets the value, and the others fetch it. Dask's own broadcast retries a dead worker for ever.
        try:
            [handle] = client.scatter([shared], hash=False, timeout=CONNECT_SECONDS)
        except (OSError, KeyError):  # That worker died just then.
            handle = share(shared)
        places = [worker for worker, threads in client.nthreads().items() for _ in range(threads)]
        return [
            submit(work, handle, task, workers=places[n : n + 1], allow_other_workers=True)
            for n, task in enumerate(tasks)
        ]

    def result(future: Any) -> Any:
        # Without the check, work would wait for ever on a cluster that has lost its last worker.
        while True:
            with suppress(TimeoutError):
                return future.result(_CHECK_SECONDS)
            with _reaching_workers():
                client.wait_for_workers(1, CONNECT_SECONDS)

    with _reaching_workers():
        client = Client(address, timeout=CONNECT_SECONDS, set_as_default=False)
    # Shards travel inside their tasks on purpose, so Dask's warning about large graphs is turned off.
    with client, config.set({"distributed.admin.large-graph-warning-threshold": "1 TB"}):
        with _reaching_workers():
            client.wait_for_workers(1, CONNECT_SECONDS)
        yield Cluster(sum(client.nthreads().values()), submit, share, result, spread)


def _on_a_worker(work: Callable[..., Result], *arguments: Any) -> Result:
    """Dask has glibc give freed memory back at once. Faulting it in again for each batch took a quarter of a fit."""
    if mallopt := getattr(CDLL(None), "mallopt", None):
        mallopt(_M_MMAP_THRESHOLD, _LARGEST_REUSED)
        mallopt(_M_TRIM_THRESHOLD, _MOST_KEPT)
    return work(*arguments)


@contextmanager
def _reaching_workers() -> Iterator[None]:
    try:
        yield
    except (OSError, ValueError) as error:
        raise RatherError(f"RATHER_DASK_ADDRESS: no cluster with a worker answers there. {error}") from None


def _same(value: Shared) -> Shared:
    return value
