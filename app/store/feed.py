"""What a follower of the log reads to catch up: one bounded page of everything that has changed."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
from sqlalchemy import Connection, bindparam, func, select

from app.store import bulk, catalogue, keys, log
from app.store.catalogue import StoredItem
from app.store.head import Head, read_head
from app.store.tables import events, users

LONG_HISTORY = 5_000


class Cursor(NamedTuple):
    """How far a follower has read. Items and events advance apart, so that a new model can rewind each."""

    events: int = 0
    items: int = 0
    users: int = 0
    types: int = 0


class FoundUser(NamedTuple):
    id: str
    key: int
    reset_at: int
    records: log.Records | None
    """None for a long history, which is left to load on its own."""


@dataclass
class Page:
    head: Head
    cursor: Cursor
    items: list[StoredItem] = field(default_factory=list)
    type_names: list[str] | None = None
    records: log.Records = field(default_factory=lambda: np.empty(0, log.RECORD))
    rewritten_users: list[int] = field(default_factory=list)
    is_last: bool = False
    found_users: list[FoundUser] = field(default_factory=list)


_REWRITTEN = select(users.c.key).where(users.c.rewritten_at > bindparam("after"))
_PAST_LONG = select(events.c.user_key).where(events.c.user_key == users.c.key).offset(LONG_HISTORY).limit(1)
_USERS = select(users.c.id, users.c.key, func.coalesce(users.c.reset_at, 0)).where(bulk.one_of(users.c.id))
_USERS_AND_LENGTH = _USERS.add_columns(_PAST_LONG.scalar_subquery().is_not(None))


def read_page(connection: Connection, cursor: Cursor, vectors_after: int, user_ids: Collection[str]) -> Page:
    """The last page also brings the histories of `user_ids`.

    The head is read first, so whatever changes during the later reads lies past it, and comes again.
    """
    head = read_head(connection)
    page = Page(head, cursor)
    items_read = cursor.items
    if head.items_position > cursor.items:
        page.items = catalogue.changed_since(connection, cursor.items, vectors_after)
        items_read = page.items[-1].position if page.items else cursor.items
    if len(page.items) == catalogue.PAGE:  # Events wait until every item that they name is known.
        page.cursor = cursor._replace(items=items_read)
        return page

    if head.type_keys > cursor.types:
        page.type_names = keys.type_names(connection)
    if head.users_position > cursor.users:
        page.rewritten_users = list(connection.scalars(_REWRITTEN, {"after": cursor.users}))
    events_read = min(head.position, cursor.events + log.PAGE)
    if events_read > cursor.events:
        page.records = log.read_between(connection, cursor.events, events_read)
    page.cursor = Cursor(events_read, items_read, head.users_position, head.type_keys)
    page.is_last = events_read == head.position
    if page.is_last and user_ids:
        page.found_users = _find_users(connection, user_ids, head.position)
    return page


def read_whole_users(connection: Connection, user_ids: Collection[str], last: int) -> list[FoundUser]:
    """Those of the users who exist, each with all their events up to position `last`."""
    return _with_records(connection, connection.execute(_USERS, bulk.values_parameter(user_ids)).all(), last)


def _find_users(connection: Connection, user_ids: Collection[str], last: int) -> list[FoundUser]:
    rows = connection.execute(_USERS_AND_LENGTH, bulk.values_parameter(user_ids)).all()
    long = [FoundUser(id_, key, reset_at, None) for id_, key, reset_at, is_long in rows if is_long]
    return long + _with_records(connection, [row[:3] for row in rows if not row[3]], last)


def _with_records(connection: Connection, rows: Sequence[Sequence[Any]], last: int) -> list[FoundUser]:
    if not rows:
        return []
    user_keys = np.array([key for _, key, _ in rows], np.int32)
    records = log.read_of_users(connection, user_keys.tolist(), last)
    starts, stops = records["user"].searchsorted([user_keys, user_keys + 1]).tolist()
    return [
        FoundUser(id_, key, reset_at, records[start:stop].copy())
        for (id_, key, reset_at), start, stop in zip(rows, starts, stops, strict=True)
    ]
