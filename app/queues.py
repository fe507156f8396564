"""Bounded waiting: blocking calls under a deadline, and requests that share a trip to the database."""

import asyncio
from collections import deque
from collections.abc import Awaitable, Callable, Generator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any, Generic, ParamSpec, TypeVar, cast

from app.errors import InvalidError, OverloadedError, UnavailableError

Arguments = ParamSpec("Arguments")
Question = TypeVar("Question")
Answer = TypeVar("Answer")


class BoundedExecutor:
    """Threads for blocking calls. It keeps the deadline itself: no driver's timeout fires on a frozen server."""

    def __init__(self, name: str, seconds: float, threads: int = 1, capacity: int = 64) -> None:
        self._pool = ThreadPoolExecutor(threads, name)
        self._seconds, self._threads, self._room = seconds, threads, capacity
        self._overdue: set[Future[Any]] = set()

    async def run(self, call: Callable[Arguments, Answer], *args: Arguments.args, **kwargs: Arguments.kwargs) -> Answer:
        if len(self._overdue) >= self._threads:
            raise self._silence()
        if not self._room:
            raise OverloadedError
        self._room -= 1
        running = self._pool.submit(call, *args, **kwargs)
        try:
            return await asyncio.wait_for(asyncio.wrap_future(running), self._seconds)
        except TimeoutError:
            if not running.cancel():
                self._overdue.add(running)
                running.add_done_callback(self._overdue.discard)
            elif not self._overdue:  # The database is answering, and the time went on waiting for a thread.
                raise OverloadedError from None
            raise self._silence() from None
        finally:
            self._room += 1

    async def finish(self, job: Generator[float, None, Answer]) -> Answer:
        """Take a job to its end, pausing as each step asks. The deadline holds for each step."""
        while isinstance(outcome := await self.run(_next_step, job), float | int):
            await asyncio.sleep(outcome)
        return cast(Answer, outcome.value)

    def close(self) -> None:
        self._pool.shutdown(wait=False, cancel_futures=True)

    def _silence(self) -> UnavailableError:
        return UnavailableError(f"The database has not answered within {self._seconds:g} seconds.")


def _next_step(job: Generator[float, None, object]) -> float | StopIteration:
    try:
        return next(job)
    except StopIteration as end:
        return StopIteration(end.value)


class Batcher(Generic[Question, Answer]):
    """Answers all waiting questions in one trip. A trip never answers a question asked after it began.

    A trip may give an exception as one question's answer, which is then raised to that asker alone.
    """

    def __init__(
        self, trip: Callable[[list[Question]], Awaitable[Sequence[Answer | Exception]]], trip_size: int, capacity: int
    ) -> None:
        self._trip, self._trip_size, self._room = trip, trip_size, capacity
        self._waiting: deque[tuple[Question, int, asyncio.Future[Answer]]] = deque()
        self._driver: asyncio.Task[None] | None = None

    def ask(self, question: Question, size: int = 1) -> Awaitable[Answer]:
        if size > self._room:
            raise OverloadedError
        self._room -= size
        answer: asyncio.Future[Answer] = asyncio.get_running_loop().create_future()
        self._waiting.append((question, size, answer))
        self._driver = self._driver or asyncio.create_task(self._drive())
        return answer

    async def _drive(self) -> None:
        try:
            while self._waiting:
                await self._answer(self._next_group())
        finally:
            self._driver = None

    def _next_group(self) -> list[tuple[Question, asyncio.Future[Answer]]]:
        group, total = [], 0
        while self._waiting and total < self._trip_size:
            question, size, answer = self._waiting.popleft()
            group.append((question, answer))
            total += size
        self._room += total
        return group

    async def _answer(self, group: list[tuple[Question, asyncio.Future[Answer]]]) -> None:
        try:
            results = await self._trip([question for question, _ in group])
        except Exception as error:
            if isinstance(error, InvalidError) and len(group) > 1:  # One caller's mistake must not fail the others.
                for half in (group[: len(group) // 2], group[len(group) // 2 :]):
                    await self._answer(half)
                return
            results = [error] * len(group)
        for (_, answer), result in zip(group, results, strict=True):
            if answer.cancelled():
                continue
            if isinstance(result, Exception):
                answer.set_exception(result)
            else:
                answer.set_result(result)
