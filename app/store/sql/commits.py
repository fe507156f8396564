"""Telling whether the database still holds what a process has read from it.

After a restore or a failover, positions are given out a second time, so they cannot tell. Each write
therefore leaves a random stamp at the position that it reached. While that stamp is there, so is all before it.
"""

import secrets
from typing import NamedTuple, Self

from sqlalchemy import Connection, bindparam, delete, insert, select

from app.errors import RestoredError
from app.store.sql.head import Head
from app.store.sql.tables import commits

# A process that falls further behind than this between two reads finds its stamp gone, and reloads needlessly.
POSITIONS_KEPT = 500_000
_DELETED_AT_ONCE = 10_000
_ADD = insert(commits)
_STAMP = select(commits.c.stamp).where(commits.c.position == bindparam("position"))


class Commit(NamedTuple):
    position: int
    stamp: int

    @classmethod
    def of(cls, head: Head) -> Self:
        return cls(head.position, head.stamp)


def add(connection: Connection, head: Head) -> None:
    head.stamp = secrets.randbits(63)
    connection.execute(_ADD, {"position": head.position, "stamp": head.stamp})


def require(connection: Connection, seen: Commit, head: Head) -> None:
    """Raise unless the log that ends at `head` continues the one in which `seen` was the last commit."""
    if seen.position == 0 or (seen.stamp == head.stamp and seen.position <= head.position):
        return
    if connection.scalar(_STAMP, {"position": seen.position}) != seen.stamp:
        raise RestoredError


def delete_some_old(connection: Connection, head: Head) -> bool:
    """Returns whether there were any. The newest is never among them."""
    old = select(commits.c.position).where(commits.c.position < head.position - POSITIONS_KEPT)
    return connection.execute(delete(commits).where(commits.c.position.in_(old.limit(_DELETED_AT_ONCE)))).rowcount > 0
