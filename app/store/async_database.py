"""The database as the event loop sees it: every call has a deadline."""

from collections.abc import Awaitable, Callable, Generator
from functools import partial
from typing import Concatenate

from app.queues import BoundedExecutor
from app.store.sql.database import Arguments, Connection, Database, Result, Transaction

DEADLINE_SECONDS = 5


class AsyncDatabase:
    def __init__(self, database: Database) -> None:
        self._database = database
        self._reads = BoundedExecutor("reads", DEADLINE_SECONDS, threads=4, capacity=512)
        self._edits = BoundedExecutor("edits", DEADLINE_SECONDS, threads=2, capacity=256)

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

    def rewrite(
        self,
        job: Callable[Concatenate[Database, Arguments], Generator[float, None, Result]],
        *args: Arguments.args,
        **kwargs: Arguments.kwargs,
    ) -> Awaitable[Result]:
        return self._edits.finish(job(self._database, *args, **kwargs))

    def close(self) -> None:
        self._reads.close()
        self._edits.close()
