"""How many of Segment's messages were of no use, by their event's name, and how much came again for erased users."""

from collections.abc import Mapping

from sqlalchemy import Connection, select

from app.store.sql import bulk
from app.store.sql.database import Transaction
from app.store.sql.tables import ignored_events

# Some shops put an id into their events' names.
MOST_NAMES = 200
ERASED, ERASED_REASON = "(erased users)", "It is from before its user was erased."
_OTHERS = "(other names)"


def add(transaction: Transaction, new_counts: Mapping[str, int], new_reasons: Mapping[str, str]) -> None:
    counts = {name: count for name, count, _ in read(transaction.connection)}
    reasons = {}
    for name, count in new_counts.items():
        reason = new_reasons[name]
        if name not in counts and name != ERASED and len(counts) >= MOST_NAMES:
            name, reason = _OTHERS, f"Only the first {MOST_NAMES} names are counted apart."
        counts[name], reasons[name] = counts.get(name, 0) + count, reason
    bulk.put(transaction.connection, ignored_events, [(name, counts[name], reasons[name]) for name in reasons])


def read(connection: Connection) -> list[tuple[str, int, str]]:
    """Each name with its count and its latest reason, the commonest first."""
    rows = connection.execute(select(ignored_events))
    return sorted(((name, count, reason) for name, count, reason in rows), key=lambda row: (-row[1], row[0]))
