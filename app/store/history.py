"""Events as their sender knows them, by id."""

from typing import NamedTuple

from sqlalchemy import Connection, select, tuple_

from app.store.tables import event_types, events, items, users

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


def newest_first(connection: Connection, user_id: str, before: tuple[int, ...] | None, limit: int) -> list[LoggedEvent]:
    """One page of a user's events. `before` is the time and position of the last event of the page before."""
    user_key = select(users.c.key).where(users.c.id == user_id).scalar_subquery()
    newest = select(events).where(events.c.user_key == user_key)
    if before:
        newest = newest.where(tuple_(events.c.time, events.c.position) < before)
    page = newest.order_by(events.c.time.desc(), events.c.position.desc()).limit(limit).subquery()
    query = (
        select(page.c.time, page.c.position, items.c.id, items.c.title, event_types.c.id)
        .add_columns(page.c.weight, page.c.event_id, page.c.attributes)
        .join_from(page, items, page.c.item_key == items.c.key)
        .join(event_types, page.c.type_key == event_types.c.key)
    )
    return sorted((LoggedEvent(*row) for row in connection.execute(query)), reverse=True)


def recent_users(connection: Connection, limit: int) -> list[str]:
    latest = select(*events.c["position", "user_key"]).order_by(events.c.position.desc()).limit(_EVENTS_SAMPLED)
    sample = latest.subquery()
    query = select(users.c.id).join(sample, sample.c.user_key == users.c.key).order_by(sample.c.position.desc())
    return list(dict.fromkeys(connection.scalars(query)))[:limit]


def all_users(connection: Connection) -> list[str]:
    return list(connection.scalars(select(users.c.id).where(users.c.id.is_not(None)).order_by(users.c.key)))
