"""Shopify's webhooks. Orders, users and items get the ids that its exports give."""

from collections.abc import Container, Iterator, Mapping

from pydantic import Field

from app.domain import times
from app.domain.events import EventTime
from app.domain.money import MAX_VALUE, Currency, currency_named
from app.domain.orders.facts import Buyer, Fact, Kind, Line, OrderUpdate, Source, combined
from app.domain.people import tie_of
from app.domain.values import MAX_ENTRIES, Id
from app.domain.visitors import CART_ATTRIBUTE, visitor_user
from app.domain.vocabulary import PURCHASE, REFUND
from app.ingest.changes import Change
from app.ingest.webhooks import payloads
from app.ingest.webhooks.payloads import Address, Amount, Json, Number, Payload, Platform, Quantity, UnusedError


class _Discount(Payload):
    amount: Amount = 0


class _Item(Payload):
    sku: Id | None = None
    name: Id = "(unnamed)"

    @property
    def item_id(self) -> str:
        return self.sku or self.name


class _LineItem(_Item):
    id: Number = 0
    quantity: Quantity = 1
    price: Amount
    discount_allocations: list[_Discount] = Field([])

    def line(self) -> Line:
        discount = sum(one.amount for one in self.discount_allocations)
        return Line(self.item_id, self.quantity, self.price * self.quantity - discount)


class _RefundLine(Payload):
    line_item_id: Number = 0
    line_item: _Item = _Item()
    quantity: Quantity | None = None
    subtotal: Quantity | None = None
    total_tax: Amount = 0


class _Movement(Payload):
    """A transaction, or an adjustment of the books."""

    kind: str = ""
    status: str = ""
    amount: Amount = 0
    currency: str | None = None


class _Refund(Payload):
    id: Number
    created_at: EventTime
    refund_line_items: list[_RefundLine] = Field([], max_length=MAX_ENTRIES)
    order_adjustments: list[_Movement] = Field([])
    transactions: list[_Movement] = Field([])
    refund_shipping_lines: list[object] = Field([])

    def facts(self, version: int, item_ids: Mapping[int, str]) -> Iterator[Fact]:
        """A discrepancy is what the shop kept of the lines' worth or, if it is negative, gave back beyond that."""
        fact = Fact(Kind.REFUND, Source.PLATFORM, REFUND, min(self.created_at, times.now()), True, version)
        kept = sum(one.amount for one in self.order_adjustments if one.kind == "refund_discrepancy")
        if any(one.status == "pending" for one in self.transactions):  # Money on its way is booked as kept.
            kept = min(kept, 0)
        lines = combined(
            Line(item_ids.get(one.line_item_id, one.line_item.item_id), one.quantity, one.subtotal)
            for one in self.refund_line_items
        )
        if lines:
            total = max(sum(line.value or 0 for line in lines) - kept, 0) if kept > 0 else None
            yield fact._replace(event_id=str(self.id), lines=lines, total=total)
        if kept < 0:
            yield fact._replace(event_id=f"{self.id}+" if lines else str(self.id), total=-kept)
        if not (lines or self.order_adjustments or self.refund_shipping_lines) and (sent := self._sent()):
            # Only its transactions tell of it. They may be in the customer's currency.
            total, currency = sum(one.amount for one in sent), currency_named(sent[0].currency or "")
            yield fact._replace(event_id=str(self.id), total=total, currency=currency)

    def gross(self, currency: str | None) -> float:
        """With tax and shipping. Transactions are in the customer's currency, so they may not tell."""
        goods = sum((one.subtotal or 0) + one.total_tax for one in self.refund_line_items)
        return max(sum(one.amount for one in self._sent() if one.currency in (None, currency)), goods)

    def _sent(self) -> list[_Movement]:
        return [one for one in self.transactions if (one.kind, one.status) == ("refund", "success")]


class _LoneRefund(_Refund):
    order_id: Number


class _Customer(Payload):
    id: Number = 0
    email: Address = None
    updated_at: EventTime | None = None

    @property
    def number(self) -> str | None:
        return str(self.id) if self.id else None


class _Redaction(Payload):
    customer: _Customer


class _Order(Payload):
    id: Number
    name: Id
    test: bool = False
    email: Address = None
    customer: _Customer = _Customer()
    created_at: EventTime
    updated_at: EventTime | None = None
    cancelled_at: EventTime | None = None
    financial_status: str = ""
    currency: Currency | None = None
    subtotal_price: Amount | None = None
    line_items: list[_LineItem] = Field(max_length=MAX_ENTRIES)
    refunds: list[_Refund] = Field([], max_length=MAX_ENTRIES)
    note_attributes: object = None

    def change(self) -> Change:
        if self.test:
            raise UnusedError("It is a test order. The webhook works, and real orders will count.")
        address, number, state = self.email or self.customer.email, str(self.id), self._state()
        sale = OrderUpdate(self.name, address or self.name, state, Buyer.ACCOUNT if address else Buyer.NAMELESS, number)
        visitor = visitor_user(payloads.attribute(self.note_attributes, "name", CART_ATTRIBUTE))
        sale = sale._replace(customer=self.customer.number, visitor=visitor)
        item_ids = {one.id: one.item_id for one in self.line_items if one.id}
        refunds = (fact for one in self.refunds for fact in one.facts(state.version, item_ids))
        return payloads.placed(sale, address, [OrderUpdate(self.name, None, fact, number=number) for fact in refunds])

    def _state(self) -> Fact:
        """An item that is edited out of an order stays among its lines, and gets a refund."""
        lines = payloads.paid((one.line() for one in self.line_items), self.subtotal_price)
        time, version = min(self.created_at, times.now()), self.updated_at or self.created_at
        fact = Fact(Kind.STATE, Source.PLATFORM, PURCHASE, time, True, version, lines, self.currency)
        if self.financial_status == "refunded":
            fact = fact._replace(lines=tuple(line._replace(refunded=MAX_VALUE) for line in lines), refunded_at=version)
        return fact._replace(
            updated_at=version,
            cancelled=self.cancelled_at is not None or self.financial_status in ("voided", "expired"),
            total=sum(one.gross(self.currency) for one in self.refunds) or None,
        )


def _translate(topic: str, payload: Json, _: Container[str]) -> Change:
    match topic.split("/"):
        case ["orders", "create" | "updated" | "paid" | "cancelled" | "fulfilled" | "partially_fulfilled"]:
            return _Order.model_validate(payload).change()
        case ["orders", "delete"]:
            return payloads.cancellation(payloads.deleted_id(payload), times.now())
        case ["refunds", "create"]:
            refund = _LoneRefund.model_validate(payload)
            facts = refund.facts(refund.created_at, {})
            return Change(orders=[OrderUpdate(str(refund.order_id), None, fact) for fact in facts])
        case ["customers", "create" | "update"]:
            customer = _Customer.model_validate(payload)
            time = min(customer.updated_at or times.UNTIMED, times.now())
            return Change(ties=tie_of(customer.number, customer.email, time) if customer.number else [])
        case ["customers", "delete"]:
            return payloads.erasure(payloads.deleted_id(payload))
        case ["customers", "redact"]:
            customer = _Redaction.model_validate(payload).customer
            return payloads.erasure(customer.number, customer.email)
        case ["products" | "inventory_levels" | "inventory_items", _]:
            return Change(hastens_pull=True)
        case ["orders", "edited"]:
            raise UnusedError("It has no amounts. An edit counts through the webhook Order update.")
        case _:
            raise UnusedError("This topic is not used.")


SHOPIFY = Platform("Shopify", "X-Shopify-Topic", "X-Shopify-Hmac-Sha256", _translate)
