"""What an import of the catalogue needs to know of the stored items."""

from collections.abc import Collection
from typing import NamedTuple

from sqlalchemy import Connection, and_, func, or_, select

from app.domain import times
from app.domain.items import RetiredBy
from app.store.items.families import IS_PARENT
from app.store.sql import bulk
from app.store.sql.tables import items

_PAGE = 20_000


class State(NamedTuple):
    digest: int | None
    """Of the row that the item was last given. Any other edit clears it."""
    retired_by: RetiredBy | None


class Standing(NamedTuple):
    key: int
    id: str
    family: str | None
    available: bool
    catalogued: bool
    is_listed: bool
    is_described: bool
    is_parent: bool


def states(connection: Connection, ids: Collection[str]) -> dict[str, State]:
    query = select(*items.c["id", "row_digest", "retired_by"]).where(bulk.one_of(items.c.id))
    return {id_: State(*state) for id_, *state in connection.execute(query, bulk.values_parameter(ids)).all()}


def standings(connection: Connection, after: int) -> list[Standing]:
    """The page of items that follows this key."""
    now = times.now()
    is_listed = and_(
        items.c.available,
        ~items.c.blocked,
        func.coalesce(items.c.published_at, now) <= now,
        or_(items.c.expires_at.is_(None), items.c.expires_at > now),
    )
    is_described = or_(*(column.is_not(None) for column in items.c["title", "categories", "attributes"]))
    query = select(*items.c["key", "id", "family", "available", "catalogued"], is_listed, is_described, IS_PARENT)
    page = query.where(items.c.key > after).order_by(items.c.key).limit(_PAGE)
    return list(map(Standing._make, connection.execute(page).all()))
