"""The map of ids: whom each visitor, merged user and erased id stands for. It holds keyed digests, and no id."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping

from sqlalchemy import Connection, bindparam, delete, select, update

from app.domain.events import fingerprint
from app.domain.people import FOREVER, Link, digest
from app.store.events import keys
from app.store.sql import bulk
from app.store.sql.database import Transaction
from app.store.sql.head import Head, read_head
from app.store.sql.tables import links, users

_USER_ID = select(users.c.id).where(users.c.key == links.c.user_key).scalar_subquery()
_OF_DIGESTS = select(*links.c["digest", "time", "is_login"], _USER_ID, links.c.erased_at).where(
    bulk.one_of(links.c.digest)
)
_PASS_ON = update(links).where(links.c.user_key == bindparam("source")).values(user_key=bindparam("target"))


def order_name(order_id: str) -> str:
    """What stands for an order in the map. No user's id has a tab."""
    return f"order\t{order_id.removeprefix('#')}"


def read(connection: Connection, head: Head, ids: Iterable[str]) -> dict[str, list[Link]]:
    """The links of those ids that have any, oldest first."""
    found = defaultdict[str, list[Link]](list)
    if head.has_links and (digests := {_digest_of(id_, head): id_ for id_ in ids}):
        for key, *link in sorted(
            connection.execute(_OF_DIGESTS, bulk.values_parameter(digests)), key=lambda row: row[1]
        ):
            found[digests[key]].append(Link(*link))
    return dict(found)


def read_of_id(connection: Connection, id_: str) -> list[Link]:
    return read(connection, read_head(connection), [id_]).get(id_, [])


def read_of_user(connection: Connection, user_id: str) -> list[Link]:
    """Those that lead to this user."""
    query = select(*links.c["time", "is_login"]).where(links.c.user_key == users.c.key, users.c.id == user_id)
    return [Link(time, is_login, user_id) for time, is_login in connection.execute(query.order_by(links.c.time))]


def add(transaction: Transaction, new: Collection[tuple[str, Link]]) -> None:
    """Creates the users that they lead to."""
    if new:
        head = transaction.head
        user_keys = keys.of_users(transaction, dict.fromkeys(link.user_id for _, link in new if link.user_id))
        rows = {
            (_digest_of(id_, head), link.time): (link.is_login, user_keys.get(link.user_id or ""), link.erased_at)
            for id_, link in new
        }
        bulk.put(transaction.connection, links, [(*key, *rest) for key, rest in rows.items()])
        head.has_links = True


def end_logins(transaction: Transaction, ids: Iterable[str]) -> None:
    theirs = bulk.one_of(links.c.digest, [_digest_of(id_, transaction.head) for id_ in ids])
    transaction.connection.execute(delete(links).where(theirs, links.c.is_login, links.c.erased_at.is_(None)))


def pass_on(transaction: Transaction, owners: Mapping[int, int]) -> None:
    """Takes the key of each user who is merged away, and that of their successor."""
    transaction.connection.execute(_PASS_ON, [{"source": old, "target": new} for old, new in owners.items()])


def erase(transaction: Transaction, user_id: str, user_key: int | None, now: int) -> None:
    """From now on, this id and all that led to its user lead to this erasure."""
    if user_key is not None:
        theirs = update(links).where(links.c.user_key == user_key)
        transaction.connection.execute(theirs.values(user_key=None, erased_at=now))
    suppress(transaction, {user_id: now})


def suppress(transaction: Transaction, until: Mapping[str, int]) -> None:
    """Have whatever is dated up to each id's time dropped."""
    add(transaction, [(id_, Link(FOREVER, False, None, time)) for id_, time in until.items()])


def _digest_of(id_: str, head: Head) -> int:
    return digest(fingerprint(id_), head.signing_key)
