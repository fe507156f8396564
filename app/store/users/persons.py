"""All that one id stands for, when a person is erased or exported."""

from collections.abc import Collection
from itertools import chain
from typing import NamedTuple

from sqlalchemy import Connection

from app.domain.people import id_digests, linked_users
from app.store import ties
from app.store.sql.head import read_head
from app.store.users import links


class Ids(NamedTuple):
    own: set[int]
    """The digests of some users' ids, and of those that were merged into them by hand."""
    tied: set[int]
    """The digests of the ids that a source gave as the same person's."""
    tied_users: list[str]


def ids_of(connection: Connection, user_ids: Collection[str]) -> Ids:
    head = read_head(connection)
    if not head.has_ties:
        return Ids(set(), set(), [])
    own = {*id_digests(user_ids, head.signing_key), *links.merged_into(connection, user_ids)}
    tied = ties.others(connection, own)
    successors = chain.from_iterable(map(linked_users, links.read_digests(connection, tied).values()))
    found = dict.fromkeys([*ties.user_ids(connection, tied), *successors])
    return Ids(own, tied, [user_id for user_id in found if user_id not in user_ids])
