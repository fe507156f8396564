"""An order as a caller states it."""

from typing import Annotated

from pydantic import Field, ValidationInfo, field_validator

from app.domain.events import EventTime, RecommendationId
from app.domain.money import MAX_VALUE, Currency, Money
from app.domain.orders.facts import Fact, Kind, Line, OrderUpdate, Source, combined
from app.domain.values import MAX_ENTRIES, Id, Strict, UserId
from app.domain.vocabulary import PURCHASE


class LineFields(Strict):
    item_id: Id
    quantity: Annotated[float, Field(ge=0, le=MAX_VALUE)] = 1
    """A line of 0 was removed from the order."""
    value: Money | None = None
    """The money of the whole line, after all discounts."""
    refunded: Money | None = None
    """How much of `value` has gone back so far."""
    recommendation_id: RecommendationId = None
    title: str | None = None
    """Not stored. It is allowed so that an order which was read can be sent back."""


class OrderFields(Strict):
    """An order's whole state."""

    order_id: Id | None = None
    user_id: UserId
    timestamp: EventTime | None = None
    """When it was placed. Omitted: when it was first reported."""
    updated_at: EventTime | None = None
    """The state with the newest counts. Omitted means now."""
    currency: Currency | None = None
    cancelled: bool = False
    lines: list[LineFields] = Field(max_length=MAX_ENTRIES, fail_fast=True)

    @field_validator("lines")
    @classmethod
    def _refuse_none(cls, lines: list[LineFields], info: ValidationInfo) -> list[LineFields]:
        if not lines and not info.data.get("cancelled"):
            raise ValueError("must hold all the order's lines; to undo the order, set `cancelled`")
        return lines

    def update(self, order_id: str, now: int) -> OrderUpdate:
        lines = combined(
            Line(line.item_id, line.quantity, line.value, line.refunded, line.recommendation_id)
            for line in self.lines
            if line.quantity
        )
        time = min(now if self.timestamp is None else self.timestamp, now)
        version = now if self.updated_at is None else self.updated_at
        fact = Fact(Kind.STATE, Source.SHOP, PURCHASE, time, self.timestamp is not None, version, lines, self.currency)
        refunded_at = self.updated_at if fact.refunded else None
        fact = fact._replace(updated_at=self.updated_at, cancelled=self.cancelled, refunded_at=refunded_at)
        return OrderUpdate(order_id, self.user_id, fact)
