"""How each kind of database is opened and locked. No other module connects."""

import fcntl
import os
import re
import sqlite3
import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

from sqlalchemy import URL, Connection, Engine, create_engine, event, make_url
from sqlalchemy.exc import ArgumentError, InvalidatePoolError
from sqlalchemy.pool import ConnectionPoolEntry

from app.errors import InvalidError, UnavailableError

LOCK_SECONDS = 4
# One for each of an API process's threads that can be reading at once, and for each that can be in a transaction.
_READERS, _WRITERS = 10, 6
MOST_CONNECTIONS = _READERS + _WRITERS
_POOL = {"max_overflow": 0, "pool_timeout": LOCK_SECONDS, "hide_parameters": True}
_MIGRATION_LOCK = int.from_bytes(b"rather")
_MIGRATION_SECONDS = 600
_BATCH_ROWS = 500
_PAGES_PER_CHECKPOINT, _BATCH_PAGES_PER_CHECKPOINT = 1000, 16_384
_READER_CHECK_SECONDS = 0.5
_LOCK_POLL_SECONDS = 0.001  # Short enough to find the pauses of a long job.
_POSTGRES_PORT = 5432
_SEVERAL_HOSTS = re.compile(r"(?P<before>postgres[^:]*://(?:[^@]*@)?+)(?P<hosts>[^/?]*,[^/?]*)(?P<after>.*)")
# The first that takes the 12,000 parameters of a block of events.
OLDEST_SQLITE = (3, 32)


@dataclass(frozen=True)
class Engines:
    reader: Engine
    writer: Engine
    write: Callable[[], AbstractContextManager[Connection]]
    migration: Callable[[], AbstractContextManager[Connection]]
    begin_snapshot: str


def open_engines(text: str) -> Engines:
    # The rest of such a password would be taken for the host, and quoted in errors.
    if re.match(r"postgres.*://[^:/]*:.*@.*@", text):
        raise InvalidError("RATHER_DATABASE_URL: write each @ as %40, except the one before the host.")
    try:
        url = _parse(text)
    except (ArgumentError, ValueError):
        url = URL.create("unknown")
    if url.get_backend_name() in ("postgres", "postgresql"):
        return _open_postgres(url.set(drivername="postgresql+psycopg"))
    if url.get_backend_name() == "sqlite" and url.database not in (None, "", ":memory:"):
        return _open_sqlite(url.set(drivername="sqlite"))
    raise InvalidError("RATHER_DATABASE_URL: use sqlite:///FILE or postgresql://USER:PASSWORD@HOST/DATABASE.")


def pace_checkpoints(connection: Connection, rows: int) -> None:
    """SQLite's WAL checkpoints stall a commit. Keep them short for single events, and rare for batches."""
    if connection.dialect.name == "sqlite":
        pages = _BATCH_PAGES_PER_CHECKPOINT if rows >= _BATCH_ROWS else _PAGES_PER_CHECKPOINT
        connection.exec_driver_sql(f"PRAGMA wal_autocheckpoint = {pages}")


def _parse(text: str) -> URL:
    """Postgres lists hosts as `a:5432,b:5432`, which SQLAlchemy takes only as query parameters."""
    if not (match := _SEVERAL_HOSTS.fullmatch(text)):
        return make_url(text)
    addresses = [make_url(f"postgresql://{address}") for address in match["hosts"].split(",")]
    url = make_url(match["before"] + match["after"])
    hosts = ",".join(address.host or "" for address in addresses)
    ports = ",".join(str(address.port or url.query.get("port", _POSTGRES_PORT)) for address in addresses)
    return url.set(query={"target_session_attrs": "read-write", **url.query, "host": hosts, "port": ports})


def _open_postgres(url: URL) -> Engines:
    # Without these, a connection to a host that has vanished hangs for a quarter of an hour.
    patience = {"connect_timeout": "3", "keepalives_idle": "10", "tcp_user_timeout": "15000"}
    url = url.set(query={**patience, **url.query, "client_encoding": "utf8"})
    # A pooler such as PgBouncer gives each transaction any session. So no statement is prepared,
    # and settings are made for one transaction at a time.
    options = {"connect_args": {"prepare_threshold": None}, **_POOL}
    # Statistics lag behind a table that grows fast, so sequential scans are ruled out: every write has an index.
    write_settings = (
        f"SELECT set_config('lock_timeout', '{LOCK_SECONDS}s', true),"
        " set_config('idle_in_transaction_session_timeout', '15s', true),"
        " set_config('enable_seqscan', 'off', true), set_config('jit', 'off', true)"
    )
    writer = create_engine(url, isolation_level="READ COMMITTED", pool_size=_WRITERS, pool_pre_ping=True, **options)
    return Engines(
        reader=create_engine(url, isolation_level="AUTOCOMMIT", pool_size=_READERS, **options),
        writer=writer,
        write=partial(_transaction, writer, write_settings),
        migration=partial(_transaction, writer, f"SELECT pg_advisory_xact_lock({_MIGRATION_LOCK})"),
        begin_snapshot="SET TRANSACTION ISOLATION LEVEL REPEATABLE READ READ ONLY",
    )


@contextmanager
def _transaction(writer: Engine, first_statement: str) -> Iterator[Connection]:
    with writer.begin() as connection:
        connection.exec_driver_sql(first_statement)
        yield connection


def _open_sqlite(url: URL) -> Engines:
    if sqlite3.sqlite_version_info < OLDEST_SQLITE:
        raise InvalidError(
            f"This Python has SQLite {sqlite3.sqlite_version}, and Rather needs {'.'.join(map(str, OLDEST_SQLITE))}"
            " or later. Use a newer Python, the Docker image or Postgres."
        )
    options = {"connect_args": {"isolation_level": None, "timeout": LOCK_SECONDS}, **_POOL}
    reader, writer = (create_engine(url, pool_size=size, **options) for size in (_READERS, _WRITERS))
    lock_file = f"{Path(str(url.database)).resolve()}-lock"

    @event.listens_for(writer, "connect")
    def configure(connection: sqlite3.Connection, _: Any) -> None:
        connection.executescript(
            "PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL;"
            "PRAGMA cache_size = -65536; PRAGMA journal_size_limit = 134217728;"
        )

    _follow_the_path(reader, url, _READER_CHECK_SECONDS)
    _follow_the_path(writer, url, 0)

    @contextmanager
    def write(seconds: float) -> Iterator[Connection]:
        # SQLite checkpoints at the end of a commit, after it has let the next writer in. Before 3.51.3, a write during
        # a checkpoint can corrupt the file: sqlite.org/wal.html#the_wal_reset_bug. Our lock outlasts the checkpoint.
        with _locked(lock_file, seconds), _transaction(writer, "BEGIN IMMEDIATE") as connection:
            yield connection

    return Engines(reader, writer, partial(write, LOCK_SECONDS), partial(write, _MIGRATION_SECONDS), "BEGIN")


def _follow_the_path(engine: Engine, url: URL, every_seconds: float) -> None:
    """Reconnect once a restore has put another file in the database's place, or writes would go to a deleted one."""

    @event.listens_for(engine, "checkout")
    def check(connection: sqlite3.Connection, entry: ConnectionPoolEntry, _: Any) -> None:
        now, known = time.monotonic(), entry.info
        if now < known.get("next_check", 0):
            return
        try:
            inode = Path(str(url.database)).stat().st_ino
        except FileNotFoundError:
            raise UnavailableError(f"The database is not available: {url.database} is gone.") from None
        if known.setdefault("inode", inode) != inode:
            raise InvalidatePoolError
        known["next_check"] = now + every_seconds


@contextmanager
def _locked(path: str, seconds: float) -> Iterator[None]:
    """Exclude all other threads and processes. The system lets go of the lock if this process dies."""
    try:
        descriptor = os.open(path, os.O_RDONLY | os.O_CREAT, 0o666)
    except OSError as error:
        raise UnavailableError(f"The database is not available: unable to open {path} ({error.strerror}).") from None
    try:
        deadline = time.monotonic() + seconds
        while not _try_lock(descriptor):
            if time.monotonic() > deadline:
                raise UnavailableError(f"The database is not available: it has been locked for {seconds} seconds.")
            time.sleep(_LOCK_POLL_SECONDS)
        yield
    finally:
        os.close(descriptor)


def _try_lock(descriptor: int) -> bool:
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True
