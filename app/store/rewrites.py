"""Changing the past: take-back, erasure, purge and retention.

Each is a job of short transactions, so that a long one holds up no other writer. A job counts its
steps before it starts, so it ends whatever is written meanwhile. One that was cut short is
completed by running it again.
"""

from collections.abc import Callable, Collection, Generator, Iterator, Sequence

from sqlalchemy import ColumnElement, Connection, delete, exists, func, select, update

from app.domain import times
from app.domain.events import DISLIKE
from app.domain.people import FOREVER, event_digests, id_digest
from app.domain.vocabulary import Vocabulary
from app.store.books import participants
from app.store.events import counts, keys
from app.store.items import families
from app.store.orders import orders
from app.store.sql import bulk, leases, tables
from app.store.sql.database import PAUSE_SECONDS, Database, Transaction
from app.store.sql.head import read_head
from app.store.sql.tables import event_types, events, users
from app.store.users import links, open_users

# A user who was merged away has no id either, but their factors were not reset at that moment.
IS_ERASED = users.c.id.is_(None) & (users.c.reset_at == users.c.rewritten_at)

Job = Generator[float, None, None]
"""Each step gives the seconds to pause before the next."""

CHUNK = 2_000
_POSITIONS_SCANNED = 200_000
_ORDERS_AT_ONCE = 200
_POLL_SECONDS = 0.1
# An event with no timestamp is dated when its request is read, which is less than this before it is stored.
_LONGEST_WAIT = 60 * times.SECOND
_AT_GIVEN_POSITIONS = bulk.one_of(events.c.position)


def take_back(database: Database, user_id: str, item_id: str, event_id: str | None = None) -> Job:
    theirs = _of_user(user_id) & events.c.item_key.in_(families.named([item_id]))
    if event_id is not None:
        theirs &= events.c.event_id == event_id

    def remove(limit: int | None) -> None:
        # The search may cover a long history, so it is made without the lock.
        if positions := database.read(find_events, theirs, limit):
            database.write(remove_events, positions, reset=True)

    yield from in_steps(database, theirs, remove)
    remove(None)


def erase_user(database: Database, user_id: str, suppresses_id: bool = True) -> Job:
    """While a run is storing its model, the last step waits: no model may be published with an erased user in it.

    A visitor's id need not be suppressed where its logins say whose it was, and when.
    """

    def erase(transaction: Transaction, limit: int | None) -> bool:
        connection, now = transaction.connection, times.now()
        participants.remove(transaction, {user_id: None})
        key = keys.find(connection, users, [user_id]).get(user_id)
        is_done = key is None or (limit is None and not leases.is_held(connection, leases.PUBLISHING))
        if key is not None:
            erase_events(transaction, find_events(connection, events.c.user_key == key, limit))
            _erase_orders(transaction, tables.orders.c.user_key == key, limit)
            mark_users(transaction, [key], reset=True, forget=is_done)
        if is_done:  # No sooner, since a job that was cut short must find the user again by any of their ids.
            if key is not None:
                links.erase(transaction, key, now)
            if suppresses_id:
                links.suppress(transaction, {user_id: now})
        return is_done

    yield from in_steps(database, _of_user(user_id), lambda limit: database.write(erase, limit))
    while not database.write(erase, None):
        while database.read(leases.is_held, leases.PUBLISHING):
            yield _POLL_SECONDS


def erase_orders(database: Database, order_ids: Sequence[str]) -> Job:
    """Their users keep all else."""
    for start in range(0, len(order_ids), _ORDERS_AT_ONCE):
        database.write(erase_orders_now, order_ids[start : start + _ORDERS_AT_ONCE])
        yield PAUSE_SECONDS


def erase_orders_now(transaction: Transaction, order_ids: Collection[str]) -> None:
    erase_events(transaction, find_events(transaction.connection, of_orders(order_ids), None), reset=True)
    _erase_orders(transaction, bulk.one_of(tables.orders.c.id, order_ids), None)


def of_orders(order_ids: Collection[str]) -> ColumnElement[bool]:
    buyers = select(tables.orders.c.user_key).where(bulk.one_of(tables.orders.c.id, order_ids))
    return events.c.user_key.in_(buyers) & bulk.one_of(events.c.order_id, order_ids)


def erase_events(transaction: Transaction, positions: Collection[int], reset: bool = False) -> None:
    """A retry with no timestamp looks like new activity. So each event that may have had none leaves a digest."""
    is_live = events.c.arrived_at - events.c.time < _LONGEST_WAIT
    query = select(users.c.id, *events.c["via", "fingerprint"]).join_from(
        events, users, events.c.user_key == users.c.key
    )
    query = query.where(_AT_GIVEN_POSITIONS, events.c.event_id.is_not(None), is_live)
    key = transaction.head.signing_key
    marks = {
        (sender, mark)
        for user_id, via, mark in transaction.connection.execute(query, bulk.values_parameter(positions))
        for sender in (id_digest(user_id, key), via)
        if sender is not None and mark is not None
    }
    links.suppress_digests(transaction, set(event_digests(marks, key)), FOREVER)
    remove_events(transaction, positions, reset)


def _erase_orders(transaction: Transaction, which: ColumnElement[bool], limit: int | None) -> None:
    erased = orders.erase(transaction, which, limit, times.now())
    links.suppress(transaction, {links.order_name(name): until for name, until in erased.items()})


def purge_item(database: Database, item_id: str) -> Job:
    return _remove_from_whole_log(database, events.c.item_key.in_(families.named([item_id])))


def expire(database: Database, arrived_before: int, vocabulary: Vocabulary) -> Job:
    dislikes = select(event_types.c.key).where(event_types.c.id.in_(sorted(vocabulary.acting_as(DISLIKE))))
    expired = (events.c.arrived_at < arrived_before) & events.c.type_key.not_in(dislikes)
    yield from _remove_from_whole_log(database, expired)
    order_ids = [""]
    while order_ids := database.read(orders.changed_before, arrived_before, order_ids[-1], CHUNK):
        database.write(orders.expire, order_ids, arrived_before)
        yield PAUSE_SECONDS
    repeats = [(-(2**63), 0)]
    while repeats := database.read(links.repeats_before, arrived_before, repeats[-1][0], CHUNK):
        database.write(links.remove_repeats, repeats)
        yield PAUSE_SECONDS


def recount_currency(database: Database, currency: str, last_position: int) -> Job:
    """Refunds that came before the shop had this currency were counted as foreign."""

    def find_users(connection: Connection, in_stretch: ColumnElement[bool]) -> set[int]:
        return set(connection.scalars(select(events.c.user_key).where(events.c.currency == currency, in_stretch)))

    for in_stretch in _stretches(last_position):
        if user_keys := database.read(find_users, in_stretch):
            database.write(mark_users, user_keys)
        yield 0


def departed_users(connection: Connection) -> tuple[list[int], int]:
    """The keys of users who were erased or merged away, and the position up to which that list is whole."""
    position = read_head(connection).position
    return list(connection.scalars(select(users.c.key).where(users.c.id.is_(None)))), position


def erased_since(connection: Connection, position: int) -> bool:
    return connection.execute(select(exists().where(IS_ERASED, users.c.rewritten_at > position))).scalar_one()


def _of_user(user_id: str) -> ColumnElement[bool]:
    return events.c.user_key == select(users.c.key).where(users.c.id == user_id).scalar_subquery()


def in_steps(database: Database, condition: ColumnElement[bool], step: Callable[[int], object]) -> Job:
    """One step for each whole chunk there is now. The caller's last step takes the rest, with any that came since."""
    for _ in range(database.read(_count, condition) // CHUNK):
        step(CHUNK)
        yield PAUSE_SECONDS


def _remove_from_whole_log(database: Database, condition: ColumnElement[bool]) -> Job:
    for in_stretch in _stretches(database.read(read_head).position):
        while positions := database.read(find_events, condition & in_stretch, CHUNK):
            database.write(remove_events, positions)
            yield PAUSE_SECONDS
        yield 0


def _stretches(last_position: int) -> Iterator[ColumnElement[bool]]:
    """Where no index helps, a search takes no lock and goes a stretch of the log at a time."""
    for first in range(1, last_position + 1, _POSITIONS_SCANNED):
        yield events.c.position.between(first, min(first + _POSITIONS_SCANNED - 1, last_position))


def _count(connection: Connection, condition: ColumnElement[bool]) -> int:
    return connection.execute(select(func.count()).select_from(events).where(condition)).scalar_one()


def find_events(connection: Connection, condition: ColumnElement[bool], limit: int | None) -> list[int]:
    return list(connection.scalars(select(events.c.position).where(condition).limit(limit)))


def remove_events(transaction: Transaction, positions: Collection[int], reset: bool = False) -> None:
    connection, given = transaction.connection, bulk.values_parameter(positions)
    query = select(*events.c["user_key", "time", "type_key"]).where(_AT_GIVEN_POSITIONS)
    removed = connection.execute(query, given).all()
    connection.execute(delete(events).where(_AT_GIVEN_POSITIONS), given)
    counts.add(transaction, [row[1:] for row in removed], sign=-1)
    mark_users(transaction, {row.user_key for row in removed}, reset)


def mark_users(transaction: Transaction, user_keys: Collection[int], reset: bool = False, forget: bool = False) -> None:
    """Tell every process to drop its cached copy of these users.

    With `reset`, their learned factors are no longer used. With `forget`, their ids and attributes are removed.
    """
    if user_keys:
        position = transaction.head.users_position = transaction.head.take_positions(1)[0]
        values = {"rewritten_at": position} | ({"reset_at": position} if reset else {})
        forgotten = dict.fromkeys(["id", "attributes", "variants", "trait_times", "preferences"]) if forget else {}
        statement = update(users).where(bulk.one_of(users.c.key)).values(values | forgotten)
        transaction.connection.execute(statement, bulk.values_parameter(user_keys))
        if forget:
            open_users.remove(transaction, user_keys)
