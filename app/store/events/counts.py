"""How many events there are, by day and type, kept as they come and go so that no one scans the log."""

from collections import Counter
from collections.abc import Sequence
from datetime import date
from functools import cache

from sqlalchemy import Connection, Insert, func, select

from app.domain import times
from app.store.sql import bulk
from app.store.sql.database import Transaction
from app.store.sql.tables import daily_counts, event_types, users

_TOTAL = func.sum(daily_counts.c.events)


def add(transaction: Transaction, times_and_types: Sequence[Sequence[int]], sign: int = 1) -> None:
    tally = Counter((time // times.DAY, type_key) for time, type_key in times_and_types)
    if tally:
        rows = bulk.rows_parameter((*group, sign * count) for group, count in tally.items())
        transaction.connection.execute(_increase(transaction.connection.dialect.name), rows)
        transaction.head.event_changes += len(times_and_types)


def by_type(connection: Connection) -> dict[str, int]:
    query = (
        select(event_types.c.id, _TOTAL)
        .join_from(daily_counts, event_types, daily_counts.c.type_key == event_types.c.key)
        .group_by(event_types.c.id)
        .having(_TOTAL > 0)
    )
    return dict(sorted((name, int(count)) for name, count in connection.execute(query)))


def by_day(connection: Connection) -> dict[date | None, int]:
    """Oldest first, with untimed events under None."""
    query = select(daily_counts.c.day, _TOTAL).group_by(daily_counts.c.day).having(_TOTAL > 0).order_by("day")
    return {times.to_date(day): int(count) for day, count in connection.execute(query)}


def of_users(connection: Connection) -> int:
    return connection.execute(select(func.count(users.c.id))).scalar_one()


@cache
def _increase(dialect: str) -> Insert:
    columns = daily_counts.c
    statement = bulk.upsert(dialect, daily_counts).from_select(columns.keys(), bulk.given_rows(columns))
    return statement.on_conflict_do_update(
        index_elements=["day", "type_key"], set_={"events": columns.events + statement.excluded.events}
    )
