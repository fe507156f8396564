"""What the merchandiser's key has spent of its allowance for each user."""

from collections.abc import Collection
from typing import NamedTuple

from sqlalchemy import Connection, delete, func, insert, select

from app.store.sql import bulk
from app.store.sql.database import Transaction
from app.store.sql.tables import allowances


class Spent(NamedTuple):
    renews_at: int
    looks: frozenset[str] = frozenset()
    far_places: frozenset[str] = frozenset()


def read(connection: Connection, user_key: int) -> Spent | None:
    row = connection.execute(select(allowances).filter_by(user_key=user_key)).first()
    return Spent(row.renews_at, frozenset(row.looks), frozenset(row.far_places)) if row else None


def read_total(connection: Connection) -> tuple[int, int]:
    """The looks at all users, and when the first of those are given back."""
    looks, renews_at = connection.execute(
        select(func.sum(allowances.c.look_count), func.min(allowances.c.renews_at))
    ).one()
    return looks or 0, renews_at or 0


def save(transaction: Transaction, user_key: int, spent: Spent) -> None:
    remove(transaction, [user_key])
    lists = {"look_count": len(spent.looks), "looks": list(spent.looks), "far_places": list(spent.far_places)}
    transaction.connection.execute(insert(allowances).values(user_key=user_key, renews_at=spent.renews_at, **lists))


def renew(transaction: Transaction, now: int) -> None:
    transaction.connection.execute(delete(allowances).where(allowances.c.renews_at <= now))


def remove(transaction: Transaction, user_keys: Collection[int]) -> None:
    transaction.connection.execute(delete(allowances).where(bulk.one_of(allowances.c.user_key, user_keys)))
