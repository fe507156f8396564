"""Refunds that name their order, and give back at most what is left of it.

A shop may report one order as both cancelled and refunded, and may leave out the products or their prices.
"""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

from pydantic_core import from_json
from sqlalchemy import Connection, select

from app.domain import times
from app.domain.events import Entry, Refund
from app.domain.vocabulary import PURCHASE, Vocabulary
from app.store.events import log
from app.store.sql import bulk
from app.store.sql.database import Transaction
from app.store.sql.tables import event_types, events, items, users


@dataclass
class _Line:
    """One item of an order."""

    quantity: float
    value: float | None
    given_back: float = 0
    is_refunded: bool = False

    @property
    def left(self) -> float | None:
        return None if self.value is None else max(round(self.value - self.given_back, 6), 0)

    @property
    def is_settled(self) -> bool:
        return self.is_refunded and not self.left


_Orders = dict[tuple[str, str], dict[str, _Line]]
"""By user and order, and then by item."""


def record(transaction: Transaction, refunds: Sequence[Refund], vocabulary: Vocabulary) -> tuple[int, list[Refund]]:
    """Returns how many events were new, and the refunds that name no product and no order that is known."""
    orders, logged = _read_orders(transaction.connection, {refund.event.user_id for refund in refunds}, vocabulary)
    entries: list[Entry] = []
    unknown = []
    for refund in refunds:
        order = orders.get((refund.event.user_id, refund.order_id), {})
        if not order and refund.quantity is None:
            unknown.append(refund)
        for item_id, value in _shares(refund, order).items():
            changes = {"item_id": item_id, "value": value, "attributes": {"order_id": refund.order_id}}
            entry = refund.event.model_copy(update=changes).entry(times.now())
            if entry.fingerprint is None or (entry.user_id, entry.fingerprint) not in logged:
                logged.add((entry.user_id, entry.fingerprint))
                entries.append(entry)
                _give_back(order, item_id, value)
    return sum(log.append(transaction, entries)), unknown


def _shares(refund: Refund, order: dict[str, _Line]) -> dict[str, float | None]:
    """What the refund gives back for each item."""
    event = refund.event
    if refund.quantity is None:
        lines = {item_id: line.left for item_id, line in order.items() if not line.is_settled}
        whole = sum(left or 0 for left in lines.values())
        share = min(event.value / whole, 1) if event.value and whole else 1
        return {item_id: left and round(left * share, 6) for item_id, left in lines.items()}
    line = order.get(event.item_id)
    if line and line.is_settled:
        return {}
    if line is None or line.value is None:
        return {event.item_id: event.value}
    value = round(line.value * refund.quantity / (line.quantity or 1), 6) if event.value is None else event.value
    return {event.item_id: min(value, line.left or 0)}


def _give_back(order: dict[str, _Line], item_id: str, value: float | None) -> None:
    if line := order.get(item_id):
        line.given_back += value or 0
        line.is_refunded = True


def _read_orders(
    connection: Connection, user_ids: set[str], vocabulary: Vocabulary
) -> tuple[_Orders, set[tuple[str, int | None]]]:
    """These users' orders, and the fingerprints of their refunds."""
    query = (
        select(users.c.id, items.c.id, event_types.c.id, *events.c["event_id", "value", "attributes", "fingerprint"])
        .join_from(users, events, events.c.user_key == users.c.key)
        .join(items, events.c.item_key == items.c.key)
        .join(event_types, events.c.type_key == event_types.c.key)
        .where(bulk.one_of(users.c.id), event_types.c.id.in_(sorted(vocabulary.money_names)))
    )
    orders: _Orders = defaultdict(dict)
    earlier = []
    rows = connection.execute(query, bulk.values_parameter(user_ids))
    for user_id, item_id, type_, event_id, value, attributes_json, mark in rows:
        attributes = from_json(attributes_json or "{}")
        if vocabulary.acts_as(type_) == PURCHASE:
            quantity = attributes.get("quantity")
            orders[user_id, event_id][item_id] = _Line(quantity if type(quantity) in (int, float) else 1, value)
        else:
            earlier.append((user_id, str(attributes.get("order_id", event_id)), item_id, value, mark))
    for user_id, order_id, item_id, value, _ in earlier:
        _give_back(orders[user_id, order_id], item_id, value)
    return orders, {(user_id, mark) for user_id, *_, mark in earlier}
