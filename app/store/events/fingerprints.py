"""Which events the log holds already, without adding any."""

from collections.abc import Collection

from sqlalchemy import Connection, exists, select

from app.store.sql import bulk
from app.store.sql.tables import events, users

_GIVEN = bulk.given_rows([users.c.id, events.c.fingerprint]).subquery()
_USER_KEY = select(users.c.key).where(users.c.id == _GIVEN.c[0]).correlate(_GIVEN).scalar_subquery()
_HELD = select(_GIVEN).where(exists().where(events.c.user_key == _USER_KEY, events.c.fingerprint == _GIVEN.c[1]))


def held(connection: Connection, marks: Collection[tuple[str, int]]) -> set[tuple[str, int]]:
    """Those of these pairs of a user's id and a fingerprint that some event has."""
    return {(user_id, mark) for user_id, mark in connection.execute(_HELD, bulk.rows_parameter(marks))}
