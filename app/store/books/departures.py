"""Users who were lately erased or merged away.

A process flushes its lists seconds after it served them. By then their user may be gone, and must not come back.
"""

from collections import defaultdict
from collections.abc import Callable, Mapping

from sqlalchemy import Connection, delete, exists, or_, select

from app.domain import times
from app.domain.events import fingerprint
from app.store.sql import bulk
from app.store.sql.database import Transaction
from app.store.sql.tables import departures, experiments

_REMEMBERED = times.DAY
_DELETED_AT_ONCE = 1000


def add(transaction: Transaction, successors: Mapping[str, str | None]) -> None:
    """An id is kept only as a digest, and only while an experiment may need it."""
    connection, head, now = transaction.connection, transaction.head, times.now()
    passed_on = connection.execute(select(departures).where(bulk.one_of(departures.c.successor, successors)))
    rows = [(row.position, row.digest, successors[row.successor], row.departed_at) for row in passed_on]
    stopped_at = experiments.c.stopped_at
    if connection.scalar(select(exists().where(or_(stopped_at.is_(None), stopped_at > now - _REMEMBERED)))):
        for position, (user_id, successor) in zip(
            head.take_positions(len(successors)), successors.items(), strict=True
        ):
            rows.append((position, fingerprint(head.signing_key, user_id), successor, now))
    bulk.put(connection, departures, rows)


def since(transaction: Transaction, first: int) -> Callable[[str, int], str | None]:
    """Gives who a user is now, from their id at a position of `first` or later. None if they were erased."""
    query = select(*departures.c["digest", "position", "successor"]).where(departures.c.position > first)
    by_digest, signing_key = defaultdict(list), transaction.head.signing_key
    for digest, position, successor in transaction.connection.execute(query.order_by(departures.c.position)):
        by_digest[digest].append((position, successor))

    def id_now(user_id: str, position: int) -> str | None:
        theirs = by_digest.get(fingerprint(signing_key, user_id), []) if by_digest else []
        return next((successor for left_at, successor in theirs if left_at > position), user_id)

    return id_now


def delete_some_old(connection: Connection, now: int) -> None:
    oldest = select(departures).order_by(departures.c.position).limit(_DELETED_AT_ONCE).subquery()
    old = select(oldest.c.position).where(oldest.c.departed_at < now - _REMEMBERED)
    connection.execute(delete(departures).where(departures.c.position.in_(old)))
