"""Reading and editing users' attributes."""

import json
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import suppress
from typing import Any, NamedTuple

from pydantic_core import from_json, to_json
from sqlalchemy import Connection, bindparam, func, select, update

from app.domain.users import UserPatch
from app.domain.values import parse_attributes
from app.errors import InvalidError
from app.store.events import keys
from app.store.sql import bulk, pages
from app.store.sql.database import Transaction
from app.store.sql.head import Head
from app.store.sql.tables import users

AS_JSON = func.coalesce(users.c.attributes, "{}")
_PAGE = 10_000

_OF_IDS = select(users.c.id, AS_JSON).where(bulk.one_of(users.c.id))
_DESCRIBED = select(users.c.key, users.c.attributes).where(users.c.attributes.is_not(None)).order_by(users.c.key)


class StoredAttributes(NamedTuple):
    json: str
    as_of: int
    """They reflect every write up to this position in the log."""


def read(connection: Connection, user_ids: Collection[str]) -> dict[str, dict[str, Any]]:
    """Those of the users who exist, each with their attributes."""
    return {id_: from_json(text) for id_, text in connection.execute(_OF_IDS, bulk.values_parameter(user_ids))}


def refresh(connection: Connection, head: Head, as_of: Mapping[str, int]) -> dict[str, StoredAttributes]:
    """Read these users' attributes again if anybody's have changed since the position given for them.

    Processes do not follow changes of attributes, so a large import costs them only the users who make requests.
    """
    if not (outdated := [user_id for user_id, position in as_of.items() if position < head.attributes_position]):
        return {}
    rows = connection.execute(_OF_IDS, bulk.values_parameter(outdated))
    return {user_id: StoredAttributes(text, head.position) for user_id, text in rows}


def of_all_users(connection: Connection) -> Iterator[tuple[int, dict[str, Any]]]:
    """The key and attributes of each user who has any, in the order of the keys. Holds one page at a time."""
    after, has_more = -1, True
    while has_more:
        rows, has_more = pages.read(connection, _DESCRIBED.where(users.c.key > after), _PAGE, [users.c.attributes])
        for key, text in rows:
            yield key, from_json(text)
            after = key


def edit(
    transaction: Transaction, patches: Sequence[UserPatch], replace: bool, refuse: Callable[[InvalidError], None]
) -> int:
    """Create users, and merge or replace their attributes, in order. Returns how many were new.

    `refuse` hears of each patch that would make a user's attributes too large.
    """
    user_ids = dict.fromkeys(patch.user_id for patch in patches)
    old = read(transaction.connection, user_ids)
    new = dict(old)
    for patch in patches:
        try:
            new[patch.user_id] = patch.merged_into({} if replace else new.get(patch.user_id, {}))
        except InvalidError as error:
            refuse(error)
    _save(transaction, {id_: new[id_] for id_ in new if id_ not in old or _differ(new[id_], old[id_])})
    return len(new) - len(old)


def inherit(transaction: Transaction, targets: Mapping[str, str]) -> None:
    """Takes each source's target. The target's own attributes win, and the source's fill the gaps."""
    held, changed = read(transaction.connection, {*targets, *targets.values()}), {}
    for source_id, target_id in targets.items():
        own = held[target_id]
        if gaps := {name: value for name, value in held[source_id].items() if name not in own}:
            with suppress(ValueError):  # Together they are too large. The target keeps its own, and the merge goes on.
                held[target_id] = changed[target_id] = parse_attributes(own | gaps)
    _save(transaction, changed)


def _differ(one: dict[str, Any], other: dict[str, Any]) -> bool:
    """Compared as JSON, since in Python `True == 1`."""
    return json.dumps(one, sort_keys=True) != json.dumps(other, sort_keys=True)


def _save(transaction: Transaction, changed: dict[str, dict[str, Any]]) -> None:
    if changed:
        head, user_keys = transaction.head, keys.of_users(transaction, changed)
        rows = [
            {"user_key": user_keys[user_id], "attributes": to_json(attributes).decode() if attributes else None}
            for user_id, attributes in changed.items()
        ]
        transaction.connection.execute(update(users).where(users.c.key == bindparam("user_key")), rows)
        head.attributes_position = head.take_positions(1)[0]
        head.feature_changes += len(changed)
