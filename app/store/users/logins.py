"""Whom a visitor logged in as, so that an event which is late, or is sent again, still reaches that user."""

from collections.abc import Collection, Sequence

from sqlalchemy import Connection, select

from app.domain.events import fingerprint
from app.store.events import keys
from app.store.sql import bulk
from app.store.sql.database import Transaction
from app.store.sql.tables import logins, users

_ACCOUNTS = (
    select(logins.c.visitor_digest, users.c.id)
    .join_from(logins, users, logins.c.user_key == users.c.key)
    .where(bulk.one_of(logins.c.visitor_digest), users.c.id.is_not(None))
)


def accounts(connection: Connection, visitor_ids: Collection[str]) -> dict[str, str]:
    """A login ends when its user is erased or merged away."""
    visitors = {fingerprint(visitor_id): visitor_id for visitor_id in visitor_ids}
    found = connection.execute(_ACCOUNTS, bulk.values_parameter(visitors))
    return {visitors[digest]: user_id for digest, user_id in found}


def add(transaction: Transaction, pairs: Sequence[tuple[str, str]]) -> list[tuple[str, str]]:
    """Takes pairs of a visitor and a user, and returns those to merge. Sites repeat a login on every page."""
    connection, latest = transaction.connection, dict(pairs)
    known = accounts(connection, latest)
    user_keys = keys.of_users(transaction, dict.fromkeys(user_id for _, user_id in pairs))
    changed = [(visitor_id, user_id) for visitor_id, user_id in latest.items() if known.get(visitor_id) != user_id]
    bulk.put(connection, logins, [(fingerprint(visitor_id), user_keys[user_id]) for visitor_id, user_id in changed])
    present = keys.find(connection, users, latest)
    return [pair for pair in dict.fromkeys(pairs) if pair[0] in present or pair[0] not in known]
