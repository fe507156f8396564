"""Events as their sender knows them, by id."""

from collections.abc import Collection
from typing import NamedTuple

from sqlalchemy import ColumnElement, Connection, func, select, tuple_

from app.store.items import families
from app.store.sql import pages
from app.store.sql.tables import event_types, events, items, users

_EVENTS_SAMPLED = 5_000


class LoggedEvent(NamedTuple):
    time: int
    position: int
    item_id: str
    title: str | None
    type: str
    weight: float
    event_id: str | None
    attributes_json: str | None
    value: float | None
    recommendation_id: str | None
    order_id: str | None
    currency: str | None


def newest_first(
    connection: Connection,
    user_id: str,
    before: tuple[int, ...] | None,
    limit: int,
    types: Collection[str] = (),
    item_ids: Collection[str] = (),
) -> tuple[list[LoggedEvent], tuple[int, int] | None]:
    """One page of a user's events and, if another follows, the time and position to pass as its `before`."""
    newest = select(events).where(*_conditions(user_id, types, item_ids))
    if before:
        newest = newest.where(tuple_(events.c.time, events.c.position) < before)
    # Cut before the joins, so that a long history is not joined whole. The extra event shows that more follow.
    page = newest.order_by(events.c.time.desc(), events.c.position.desc()).limit(limit + 1).subquery()
    query = (
        select(page.c.time, page.c.position, items.c.id, items.c.title, event_types.c.id)
        .add_columns(*page.c["weight", "event_id", "attributes", "value", "recommendation_id", "order_id", "currency"])
        .join_from(page, items, page.c.item_key == items.c.key)
        .join(event_types, page.c.type_key == event_types.c.key)
        .order_by(page.c.time.desc(), page.c.position.desc())
    )
    rows, has_more = pages.read(connection, query, limit, [page.c.attributes, items.c.title])
    found = [LoggedEvent(*row) for row in rows]
    return found, (found[-1].time, found[-1].position) if has_more else None


def count_by_type(connection: Connection, user_id: str, item_ids: Collection[str]) -> dict[str, int]:
    query = (
        select(event_types.c.id, func.count())
        .join_from(events, event_types, events.c.type_key == event_types.c.key)
        .where(*_conditions(user_id, (), item_ids))
        .group_by(event_types.c.id)
    )
    return dict(sorted((name, count) for name, count in connection.execute(query)))


def recent_users(connection: Connection, limit: int) -> list[str]:
    latest = select(*events.c["position", "user_key"]).order_by(events.c.position.desc()).limit(_EVENTS_SAMPLED)
    sample = latest.subquery()
    query = select(users.c.id).join(sample, sample.c.user_key == users.c.key).order_by(sample.c.position.desc())
    return list(dict.fromkeys(connection.scalars(query)))[:limit]


def all_users(connection: Connection) -> list[str]:
    return list(connection.scalars(select(users.c.id).where(users.c.id.is_not(None)).order_by(users.c.key)))


def _conditions(user_id: str, types: Collection[str], item_ids: Collection[str]) -> list[ColumnElement[bool]]:
    """This user's events, of any of these types and on any of these items. An empty collection allows all."""
    conditions = [events.c.user_key == select(users.c.key).where(users.c.id == user_id).scalar_subquery()]
    if types:
        of_types = select(event_types.c.key).where(event_types.c.id.in_(types)).correlate(None)
        conditions.append(events.c.type_key.in_(of_types))
    if item_ids:
        conditions.append(events.c.item_key.in_(families.named(item_ids)))
    return conditions
