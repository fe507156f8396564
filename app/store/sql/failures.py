"""Turning a driver's error into one of ours, which says whether waiting will help."""

import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager

from sqlalchemy.exc import DBAPIError, OperationalError
from sqlalchemy.exc import TimeoutError as PoolTimeoutError

from app.errors import InvalidError, MissingTableError, QueryError, RatherError, UnavailableError

USE_UTF8 = "Create one with `createdb --encoding=UTF8 --template=template0 --locale=C NAME`"

_SQLITE_OUTAGES = {
    sqlite3.SQLITE_BUSY,
    sqlite3.SQLITE_CANTOPEN,
    sqlite3.SQLITE_FULL,
    sqlite3.SQLITE_IOERR,
    sqlite3.SQLITE_LOCKED,
    sqlite3.SQLITE_NOMEM,
    sqlite3.SQLITE_PROTOCOL,
    sqlite3.SQLITE_READONLY,
}
_PRIMARY_CODE = 0xFF
# Postgres's SQLSTATE codes, or their first two characters for a whole class.
_POSTGRES_OUTAGES = (
    "08",  # The connection failed.
    "25006",  # The server is read-only, as a standby is before its promotion.
    "25P03",  # The transaction was idle for too long.
    "40",  # The transaction was rolled back, as after a deadlock with a restore.
    "53",  # Out of disk, memory or connections.
    "55P03",  # A lock was not granted in time.
    "57",  # The server is stopping, or the statement was cancelled.
    "58",  # The server's disk failed.
    "XX000",  # Any other failure of the server itself, such as a file that cannot grow.
)
_UNDEFINED_TABLE, _UNDEFINED_COLUMN, _UNTRANSLATABLE_CHARACTER = "42P01", "42703", "22P05"


@contextmanager
def failures_explained() -> Iterator[None]:
    try:
        yield
    except PoolTimeoutError as error:
        raise UnavailableError("The database is not available: every connection to it is busy.") from error
    except DBAPIError as error:
        raise _explain(error) from error


def _explain(error: DBAPIError) -> RatherError:
    cause = str(error.orig).partition("\n")[0]  # Later lines may quote users' data.
    state = getattr(error.orig, "sqlstate", None)
    if _is_outage(error, state):
        return UnavailableError(f"The database is not available: {cause}")
    if state == _UNDEFINED_TABLE or cause.startswith("no such table"):
        return MissingTableError(cause)
    if state == _UNTRANSLATABLE_CHARACTER:
        return InvalidError(
            f"This text needs a database whose encoding is UTF8 ({cause})."
            f" {USE_UTF8}, and move there with `rather export` and `rather restore`."
        )
    is_older = state == _UNDEFINED_COLUMN or cause.startswith("no such column")
    cure = " If a backup from an earlier release was restored, run `rather migrate`." if is_older else ""
    return QueryError(f"The database refused a statement: {cause}.{cure}")


def _is_outage(error: DBAPIError, state: str | None) -> bool:
    if isinstance(error.orig, sqlite3.Error):
        return getattr(error.orig, "sqlite_errorcode", 0) & _PRIMARY_CODE in _SQLITE_OUTAGES
    if state is None:  # The server did not answer at all.
        return error.connection_invalidated or isinstance(error, OperationalError)
    return state.startswith(_POSTGRES_OUTAGES)
