"""Storing what a process has counted in memory: its lists, and who met which variant."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from sqlalchemy import delete, select

from app.domain import times
from app.domain.recommendation_ids import Origin
from app.store.books import departures, participants, results
from app.store.books.participants import Exposure
from app.store.books.results import Line
from app.store.sql import bulk
from app.store.sql.database import Transaction
from app.store.sql.tables import flushes

_REMEMBERED = 7 * times.DAY


class Flush(NamedTuple):
    process: str
    number: int
    lists: Mapping[Origin, int]
    exposures: Sequence[Exposure]


def record(transaction: Transaction, flush: Flush, now: int) -> None:
    """A flush whose commit went unanswered is sent again, and counts once."""
    connection = transaction.connection
    if flush.number <= (connection.scalar(select(flushes.c.number).filter_by(process=flush.process)) or 0):
        return
    results.add(transaction, {Line(origin, "lists"): count for origin, count in flush.lists.items()})
    participants.enrol(transaction, flush.exposures, now)
    bulk.put(connection, flushes, [(flush.process, flush.number, now)])
    connection.execute(delete(flushes).where(flushes.c.flushed_at < now - _REMEMBERED))
    departures.delete_some_old(connection, now)
