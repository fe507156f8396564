"""The staged rows that name an order, as updates of those orders."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby
from typing import Any, NamedTuple

from pydantic_core import from_json

from app.domain import times
from app.domain.events import Entry
from app.domain.money import MAX_VALUE, Totals
from app.domain.orders.facts import Buyer, Fact, Kind, Line, OrderUpdate, Source, combined, from_event, kind_of
from app.domain.orders.trackers import Tracked
from app.domain.vocabulary import Vocabulary
from app.store.events.stored import Mark

WHOLE_ORDER = "(whole order)"
"""The item that a known export gives to a refund which names none."""


class OrderRow(NamedTuple):
    entry: Entry
    marks: set[Mark]
    """Those that it has as a plain event."""
    message: object
    """What the rows of one message, or of one order of an export, have in common."""
    adds_up: bool
    """If not, rows that repeat an event id count once."""
    quantity: float | None
    details_json: str | None
    """What a known export says of the whole order. See `vendors`."""


def updates(rows: Iterable[OrderRow], vocabulary: Vocabulary) -> Iterator[OrderUpdate]:
    for _, same in groupby(rows, lambda row: (row.entry.user_id, row.entry.order_id, row.message)):
        own = list({n if row.adds_up else str(row.entry.fingerprint): row for n, row in enumerate(same)}.values())
        details = from_json(own[0].details_json or "{}")
        if details.get("source") == "export":
            yield from _state(own, details, vocabulary)
            continue
        for type_, of_type in groupby(own, lambda row: row.entry.type):
            if kind := kind_of(type_, vocabulary, bool(details.get("is_whole"))):
                some = list(of_type)
                yield from _tracked(some, kind, details) if details else _lines(some, kind)


def _lines(rows: Sequence[OrderRow], kind: Kind) -> Iterator[OrderUpdate]:
    """A file of the shop's own, in which the rows of one item add up."""
    for _, same in groupby(rows, lambda row: (row.entry.item_id, None if kind.is_sale else row.entry.event_id)):
        own = list(same)
        entry = own[0].entry._replace(value=combined(map(_line, own))[0].value)
        update = from_event(entry, entry.order_id or "", kind, entry.time != times.UNTIMED)
        yield update._replace(replaces=_marks(own))


def _tracked(rows: Sequence[OrderRow], kind: Kind, details: dict[str, Any]) -> Iterator[OrderUpdate]:
    totals = Totals(*(_amount(details.get(name)) for name in Totals._fields))
    lines = [_line(row) for row in rows if row.entry.item_id != WHOLE_ORDER]
    for some in [[line] for line in lines] if kind == Kind.LINE else [lines]:
        yield _update(rows, Tracked(some, totals).fill(_fact(rows[0].entry, kind, details)), details)


def _state(rows: Sequence[OrderRow], details: dict[str, Any], vocabulary: Vocabulary) -> Iterator[OrderUpdate]:
    """An export does not say when it was made, so what it has once shown as cancelled or refunded stays so."""
    sales = [row for row in rows if kind_of(row.entry.type, vocabulary) == Kind.LINE]
    share = details.get("refunded_share")
    lines = [_line(row)._replace(refunded=_refunded(row.entry.value, share)) for row in sales]
    if sales:
        fact = _fact(sales[0].entry, Kind.STATE, details)._replace(
            version=times.UNTIMED,
            lines=combined(lines),
            cancelled=bool(details.get("is_cancelled")),
        )
        yield _update(rows, fact, details)


def _refunded(value: float | None, share: float | None) -> float | None:
    """A whole refund also takes back the lines that have no value."""
    return MAX_VALUE if share == 1 else (value or 0) * share if share else None


def _fact(entry: Entry, kind: Kind, details: dict[str, Any]) -> Fact:
    time, source = min(entry.time, times.now()), Source[details["source"].upper()]
    event_id = None if kind.is_sale else entry.event_id
    return Fact(kind, source, entry.type, time, time != times.UNTIMED, time, (), entry.currency, event_id)


def _update(rows: Sequence[OrderRow], fact: Fact, details: dict[str, Any]) -> OrderUpdate:
    entry, buyer = rows[0].entry, Buyer[details["buyer"].upper()]
    return OrderUpdate(entry.order_id or "", entry.user_id, fact, buyer, details.get("number"), _marks(rows))


def _line(row: OrderRow) -> Line:
    entry = row.entry
    return Line(
        entry.item_id, row.quantity, entry.value, None, entry.recommendation_id, entry.attributes_json, entry.weight
    )


def _marks(rows: Sequence[OrderRow]) -> set[Mark]:
    return {mark for row in rows for mark in row.marks}


def _amount(number: float | None) -> float | None:
    return abs(number) if number is not None and abs(number) <= MAX_VALUE else None
