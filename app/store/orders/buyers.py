"""The ids under which a source has reported an order that is another user's. Erasing one of them erases the order."""

from collections.abc import Collection, Mapping
from functools import cache

from sqlalchemy import Connection, Insert, delete, select

from app.domain.people import id_digests
from app.store.sql import bulk
from app.store.sql.database import Transaction
from app.store.sql.tables import other_buyers


def add(transaction: Transaction, named: Collection[tuple[str, str]], renamed: Mapping[str, str]) -> None:
    """Takes pairs of an order's id and a user's, and the new id of each order that has become part of another."""
    digests = id_digests((user_id for _, user_id in named), transaction.head.signing_key)
    rows = {(order_id, digest) for (order_id, _), digest in zip(named, digests, strict=True)}
    if renamed:
        moved = transaction.connection.execute(
            select(other_buyers).where(bulk.one_of(other_buyers.c.order_id, renamed))
        )
        rows.update((renamed[order_id], digest) for order_id, digest in moved)
    if rows:
        transaction.connection.execute(_add(transaction.connection.dialect.name), bulk.rows_parameter(rows))
        transaction.head.has_ties = True


def order_ids(connection: Connection, digests: Collection[int], limit: int) -> list[str]:
    query = select(other_buyers.c.order_id).where(bulk.one_of(other_buyers.c.digest, digests))
    return list(connection.scalars(query.limit(limit)))


def remove(transaction: Transaction, ids: Collection[str]) -> None:
    """Takes the ids of orders."""
    if ids and transaction.head.has_ties:
        transaction.connection.execute(delete(other_buyers).where(bulk.one_of(other_buyers.c.order_id, ids)))


@cache
def _add(dialect: str) -> Insert:
    given = bulk.given_rows(other_buyers.c)
    return bulk.upsert(dialect, other_buyers).from_select(other_buyers.c.keys(), given).on_conflict_do_nothing()
