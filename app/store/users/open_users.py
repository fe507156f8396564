"""The users whom an admin has opened to the merchandiser's key."""

from collections.abc import Collection

from sqlalchemy import ColumnElement, Connection, delete, func, insert, select

from app.errors import ConflictError, UnknownUserError
from app.store.events import keys
from app.store.sql import bulk
from app.store.sql.database import Transaction
from app.store.sql.tables import open_users, users

MOST_USERS = 1000
_WITH_IDS = select(users.c.id, open_users.c.until).join_from(open_users, users, open_users.c.user_key == users.c.key)


def read_all(connection: Connection, now: int) -> dict[str, int | None]:
    """Until when each is open, by id."""
    return dict(sorted(map(tuple, connection.execute(_WITH_IDS.where(_is_open(now))))))


def has(connection: Connection, user_id: str, now: int) -> bool:
    return connection.execute(_WITH_IDS.where(users.c.id == user_id, _is_open(now))).first() is not None


def save(transaction: Transaction, user_id: str, until: int | None, now: int) -> None:
    connection = transaction.connection
    if (key := keys.find(connection, users, [user_id]).get(user_id)) is None:
        raise UnknownUserError(user_id)
    connection.execute(delete(open_users).where((open_users.c.user_key == key) | ~_is_open(now)))
    if connection.execute(select(func.count()).select_from(open_users)).scalar_one() >= MOST_USERS:
        raise ConflictError(f"At most {MOST_USERS:,} users may be open. Close one first.")
    connection.execute(insert(open_users).values(user_key=key, until=until))


def close(transaction: Transaction, user_id: str) -> None:
    remove(transaction, keys.find(transaction.connection, users, [user_id]).values())


def remove(transaction: Transaction, user_keys: Collection[int]) -> None:
    transaction.connection.execute(delete(open_users).where(bulk.one_of(open_users.c.user_key, user_keys)))


def _is_open(now: int) -> ColumnElement[bool]:
    return open_users.c.until.is_(None) | (open_users.c.until > now)
