"""Trackers, such as Segment and GA4, give list prices for an order's lines, and its discount only in its totals."""

from collections.abc import Sequence
from typing import NamedTuple

from app.domain.money import Totals
from app.domain.orders.facts import Fact, Kind, Line, combined


class Tracked(NamedTuple):
    lines: Sequence[Line]
    totals: Totals
    unnamed: float = 0
    """What its products with no id are listed at."""

    def fill(self, fact: Fact) -> Fact:
        """A refund lists the whole cart however little goes back, so its total is the limit."""
        if fact.kind == Kind.REFUND:
            return fact._replace(lines=combined(self.lines), total=self.totals.goods)
        return fact._replace(lines=self.as_paid()) if fact.is_sale else fact

    def as_paid(self) -> tuple[Line, ...]:
        """Each line less its share of the discount."""
        lines = [line._replace(quantity=1) if line.quantity is None else line for line in self.lines]
        count = sum(line.quantity or 0 for line in lines)
        if count and all(line.value is None for line in lines) and (goods := self.totals.goods):
            return combined(line._replace(value=goods * (line.quantity or 0) / count) for line in lines)
        share = self.totals.paid_share(sum(line.value or 0 for line in lines) + self.unnamed)
        return combined(line._replace(value=line.value and line.value * share) for line in lines)
