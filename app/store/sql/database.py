"""The store's entry point: concurrent reads, and writes that run one at a time."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import Concatenate, ParamSpec, TypeVar

from sqlalchemy import Connection as Connection

from app.store.sql import commits
from app.store.sql.engines import open_engines
from app.store.sql.failures import failures_explained
from app.store.sql.head import Head, lock_head, save_head

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")

# The gap between the transactions of a long job. SQLite does not queue its writers, so the others need one.
PAUSE_SECONDS = 0.01


@dataclass(frozen=True)
class Transaction:
    """A write in progress. Changes to `head` are saved with it."""

    connection: Connection
    head: Head


class Database:
    def __init__(self, url: str) -> None:
        self._engines = open_engines(url)

    @property
    def is_a_file(self) -> bool:
        return self._engines.reader.name == "sqlite"

    def read(
        self,
        query: Callable[Concatenate[Connection, Arguments], Result],
        *args: Arguments.args,
        **kwargs: Arguments.kwargs,
    ) -> Result:
        """Each statement of `query` sees all that was committed before it."""
        with failures_explained(), self._engines.reader.connect() as connection:
            return query(connection, *args, **kwargs)

    def write(
        self,
        change: Callable[Concatenate[Transaction, Arguments], Result],
        *args: Arguments.args,
        **kwargs: Arguments.kwargs,
    ) -> Result:
        """All or nothing. Every write locks the head first, so none can deadlock or race another."""
        with failures_explained(), self._engines.write() as connection:
            before = lock_head(connection)
            transaction = Transaction(connection, replace(before))
            result = change(transaction, *args, **kwargs)
            if transaction.head.position != before.position:
                commits.add(connection, transaction.head)
            if transaction.head != before:
                save_head(connection, transaction.head)
            return result

    @contextmanager
    def snapshot(self) -> Iterator[Connection]:
        """A connection that sees one moment throughout, and blocks no writer."""
        with failures_explained(), self._engines.writer.connect() as connection:
            connection.exec_driver_sql(self._engines.begin_snapshot)
            yield connection

    @contextmanager
    def migration(self) -> Iterator[Connection]:
        """A transaction that excludes other migrations, and needs no table to exist."""
        with failures_explained(), self._engines.migration() as connection:
            yield connection

    def close(self) -> None:
        self._engines.reader.dispose()
        self._engines.writer.dispose()


def give_way() -> None:
    time.sleep(PAUSE_SECONDS)
