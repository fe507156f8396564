"""The database as the event loop sees it: every call has a deadline, and waiting events share one commit."""

from collections.abc import Awaitable, Callable, Sequence
from functools import partial
from itertools import chain, islice
from typing import Concatenate

from app.domain import times
from app.domain.events import Entry, Event
from app.domain.values import MAX_ENTRIES
from app.queues import Batcher, BoundedExecutor
from app.store.events import log
from app.store.rewrites import Job
from app.store.sql.database import Arguments, Connection, Database, Result, Transaction

DEADLINE_SECONDS = 5
WAITING_EVENTS = 10 * MAX_ENTRIES


class AsyncDatabase:
    def __init__(self, database: Database) -> None:
        self._database = database
        self._reads = BoundedExecutor("reads", DEADLINE_SECONDS, threads=4, capacity=512)
        self._edits = BoundedExecutor("edits", DEADLINE_SECONDS, threads=2, capacity=256)
        self._appends = BoundedExecutor("appends", DEADLINE_SECONDS)
        self._commits = Batcher(self._append, trip_size=MAX_ENTRIES, capacity=WAITING_EVENTS)

    def read(
        self,
        query: Callable[Concatenate[Connection, Arguments], Result],
        *args: Arguments.args,
        **kwargs: Arguments.kwargs,
    ) -> Awaitable[Result]:
        return self._reads.run(partial(self._database.read, query, *args, **kwargs))

    def write(
        self,
        change: Callable[Concatenate[Transaction, Arguments], Result],
        *args: Arguments.args,
        **kwargs: Arguments.kwargs,
    ) -> Awaitable[Result]:
        return self._edits.run(partial(self._database.write, change, *args, **kwargs))

    async def rewrite(
        self,
        job: Callable[Concatenate[Database, Arguments], Job],
        *args: Arguments.args,
        **kwargs: Arguments.kwargs,
    ) -> None:
        await self._edits.finish(job(self._database, *args, **kwargs))

    def record(self, events: Sequence[Event]) -> Awaitable[int]:
        """Returns, once they are committed, how many were new."""
        now = times.now()
        return self._commits.ask([event.entry(now) for event in events], len(events) or 1)

    def close(self) -> None:
        for executor in (self._reads, self._edits, self._appends):
            executor.close()

    async def _append(self, batches: list[list[Entry]]) -> list[int]:
        is_new = iter(await self._appends.run(self._database.write, log.append, list(chain(*batches))))
        return [sum(islice(is_new, len(batch))) for batch in batches]
