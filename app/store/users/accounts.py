"""Which users are known to be accounts, and which to be visitors."""

from collections.abc import Collection

from sqlalchemy import Connection, exists, select, update

from app.store.sql import bulk
from app.store.sql.database import Transaction
from app.store.sql.tables import event_types, events, users

_GIVEN = update(users).where(bulk.one_of(users.c.id))
_MARK_ACCOUNTS = _GIVEN.where(users.c.is_account.is_not(True)).values(is_account=True)
_MARK_VISITORS = _GIVEN.where(users.c.is_account.is_(None)).values(is_account=False)


def mark(transaction: Transaction, account_ids: Collection[str], visitor_ids: Collection[str]) -> None:
    """An account stays one."""
    for statement, ids in (_MARK_ACCOUNTS, account_ids), (_MARK_VISITORS, visitor_ids):
        if ids:
            transaction.connection.execute(statement, bulk.values_parameter(ids))


def standing(connection: Connection, user_ids: Collection[str]) -> dict[str, bool | None]:
    """For those that exist: whether each is an account, or None if no source has said."""
    query = select(users.c.id, users.c.is_account).where(bulk.one_of(users.c.id))
    return dict(connection.execute(query, bulk.values_parameter(user_ids)).all())


def customers_among(connection: Connection, user_ids: Collection[str], purchase_types: Collection[str]) -> set[str]:
    """Those who have attributes or have bought something."""
    types = select(event_types.c.key).where(event_types.c.id.in_(sorted(purchase_types)))
    has_bought = exists().where(events.c.user_key == users.c.key, events.c.type_key.in_(types))
    query = select(users.c.id).where(bulk.one_of(users.c.id), users.c.attributes.is_not(None) | has_bought)
    return set(connection.scalars(query, bulk.values_parameter(user_ids))) if user_ids else set()
