"""Orders that are in the log as plain events, with the order's id as their `event_id`. The releases stored all so."""

from collections import defaultdict
from collections.abc import Sequence
from itertools import groupby

from pydantic_core import from_json

from app.domain import times
from app.domain.events import Entry
from app.domain.orders.facts import Buyer, Fact, Kind, Source, from_event, kind_of
from app.domain.orders.order import Claim, Order
from app.domain.vocabulary import Vocabulary
from app.store.events import stored
from app.store.orders.book import Revision
from app.store.sql.database import Connection

# A plain event is with the user whom it was merged into, which no file or tracker knows better. Only the shop does.
_CLAIM_OF_PLAIN_EVENTS = Claim(Buyer.ACCOUNT, Source.SHOP, times.UNTIMED)


def adopt(connection: Connection, revisions: Sequence[Revision], vocabulary: Vocabulary) -> None:
    """Make such events facts of their orders.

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
        own = {n: entry for id_ in user_ids for name in names for n, entry in by_order[id_, name].items()}
        _adopt(one, own, vocabulary)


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
    if order.user_id != owner or not order.claim.source:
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
