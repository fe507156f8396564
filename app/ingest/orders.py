"""Adding what sources say to the orders that they name."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from itertools import groupby

from pydantic_core import from_json

from app.domain import times
from app.domain.events import Entry
from app.domain.orders.facts import Buyer, Fact, Kind, OrderUpdate, Source, from_event, kind_of
from app.domain.orders.order import Claim, Order
from app.domain.people import spellings
from app.domain.vocabulary import Vocabulary
from app.errors import InvalidError
from app.ingest.changes import Change, Receipt
from app.ingest.people import People
from app.store import postings
from app.store.events import stored
from app.store.orders import orders
from app.store.orders.book import OrderBook, Revision
from app.store.sql.database import Connection, Transaction
from app.store.users import links

# A plain event is with the user whom it was merged into, which no file or tracker knows better. Only the shop does.
_CLAIM_OF_PLAIN_EVENTS = Claim(Buyer.ACCOUNT, Source.SHOP, times.UNTIMED)


def record(transaction: Transaction, change: Change, people: People, vocabulary: Vocabulary, receipt: Receipt) -> None:
    updates = change.orders
    book = OrderBook(
        transaction.connection, (one.order_id for one in updates), filter(None, (one.number for one in updates))
    )
    people.look_up({name for one in updates if not book.find(one.order_id) for name in _names_in_map(one)})
    for update in _with_present_users(updates, book, people, receipt):
        revision = book.open(update)
        if revision.order.claim == _CLAIM_OF_PLAIN_EVENTS and _is_respelt(revision.order.user_id, update):
            revision.order.claim = Claim()
        try:
            revision.order.update(update)
        except InvalidError as error:
            if change.ignored is None:
                raise
            change.ignored.add(update.fact.type, str(error))
        revision.replaces.update(update.replaces)
        if update.user_id:
            revision.user_ids.add(update.user_id)
            revision.replaces.update((update.user_id, mark) for _, mark in update.replaces)
    changed = [one for one in book.revisions.values() if one.was != [one.order]]
    _adopt_plain_events(transaction.connection, changed, vocabulary)
    receipt.new_events += postings.post(transaction, changed)
    receipt.new_events += sum(_facts_gained(one) for one in changed if not one.order.is_placed)
    receipt.changed_orders += sum(any(old.is_placed for old in one.was) for one in changed)
    orders.remove(transaction, [old.id for one in changed for old in one.was if old.id != one.order.id])
    orders.save(transaction, [one.order for one in changed])


def _with_present_users(
    updates: Sequence[OrderUpdate], book: OrderBook, people: People, receipt: Receipt
) -> Iterable[OrderUpdate]:
    """Without what concerns an erased order, and without the sales of erased users."""
    placed_at = book.times()
    for update in updates:
        fact, known = update.fact, book.find(update.order_id, update.number)
        time = placed_at.get(known.id, fact.time) if known and not fact.is_dated else fact.time
        user_id = update.user_id and people.user_at(update.user_id, time)
        is_erased = not known and any(people.user_at(name, time) is None for name in _names_in_map(update))
        if is_erased or (fact.is_sale and not user_id):
            receipt.erased += update.size
        else:
            yield update._replace(user_id=user_id)


def _is_respelt(owner: str | None, update: OrderUpdate) -> bool:
    return update.fact.is_sale and update.user_id in spellings(owner or "")[1:]


def _names_in_map(update: OrderUpdate) -> list[str]:
    return [links.order_name(name) for name in (update.order_id, update.number) if name]


def _facts_gained(revision: Revision) -> int:
    return len(revision.order.facts) - sum(len(old.facts) for old in revision.was)


def _adopt_plain_events(connection: Connection, revisions: Sequence[Revision], vocabulary: Vocabulary) -> None:
    """An order may be in the log already, as purchases and refunds with its id as their `event_id`.

    They are sought where a refund finds no order, and where a release left an order with a user and no facts.
    """
    seeking: list[tuple[Revision, set[str]]] = []
    for one in revisions:
        user_ids = {old.user_id for old in one.was if old.user_id and not old.facts}
        if user_ids := user_ids if one.order.is_placed else user_ids | one.user_ids:
            seeking.append((one, user_ids))
    found = stored.outside_orders(
        connection, {id_ for _, user_ids in seeking for id_ in user_ids}, vocabulary.money_names
    )
    by_order = defaultdict[tuple[str, str | None], dict[int, Entry]](dict)
    for position, entry in sorted(found.items()):
        by_order[entry.user_id, _order_named_by(entry) or entry.event_id][position] = entry
    for one, user_ids in seeking:
        names = {one.order.id, *(old.id for old in one.was)}
        _adopt(
            one,
            {n: entry for id_ in user_ids for name in names for n, entry in by_order[id_, name].items()},
            vocabulary,
        )


def _adopt(revision: Revision, entries: dict[int, Entry], vocabulary: Vocabulary) -> None:
    order, facts = revision.order, _facts_of(list(entries.values()), vocabulary)
    item_ids = {line.item_id for fact in facts if fact.is_sale for line in fact.lines}
    if not item_ids:
        return
    owner = next(iter(entries.values())).user_id
    if order.is_placed and order.user_id != owner and item_ids.isdisjoint(order.purchases()):
        return  # Somebody else's event, whose id only looks like this order's.
    revision.adopted = entries
    order.facts = {fact.key: fact for fact in facts} | order.facts
    if order.user_id not in spellings(owner) or not order.claim.source:
        order.absorb(Order(order.id, owner, claim=_CLAIM_OF_PLAIN_EVENTS))


def _facts_of(entries: Sequence[Entry], vocabulary: Vocabulary) -> list[Fact]:
    """The refunds that name their order came from Segment. Each message is one fact, so that its retry is known."""
    facts = []
    for (is_segments, _), same in groupby(entries, lambda entry: (bool(_order_named_by(entry)), entry.event_id)):
        own = [
            from_event(entry, "", kind, entry.time != times.UNTIMED).fact
            for entry in same
            if (kind := kind_of(entry.type, vocabulary))
        ]
        if is_segments and own[0].kind == Kind.REFUND and own[0].event_id:
            own = [own[0]._replace(source=Source.SEGMENT, lines=tuple(fact.lines[0] for fact in own if fact.lines))]
        facts += own
    return facts


def _order_named_by(entry: Entry) -> str | None:
    named = from_json(entry.attributes_json or "{}").get("order_id")
    return None if named is None else str(named)
