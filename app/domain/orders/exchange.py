"""Facts in another currency than their order's. No rate is known, so only shares of a line carry over."""

from collections.abc import Mapping

from app.domain.money import HALF_A_CENT
from app.domain.orders.facts import Fact, Kind, Line, Source


def in_shares(fact: Fact, bought: Mapping[str, Line]) -> Fact | None:
    """The refund or state with no amount of its own currency. None if only such an amount says what went back."""
    named = [line for line in fact.lines if line.item_id in bought]
    if fact.kind == Kind.STATE:
        return fact._replace(lines=tuple(_with_share_refunded(line, bought[line.item_id]) for line in named))
    if amount_of(fact) is None:
        return fact
    # A plain event has no quantity, and a tracker may list the whole cart however little goes back.
    is_partial = fact.total is not None and fact.total < sum(line.value or 0 for line in fact.lines) - HALF_A_CENT
    if not named or fact.source == Source.EVENTS or is_partial:
        return None
    return fact._replace(lines=tuple(line._replace(value=None) for line in named), total=None)


def amount_of(refund: Fact) -> float | None:
    values = [line.value for line in refund.lines if line.value is not None]
    return sum(values) if refund.total is None and values else refund.total


def _with_share_refunded(line: Line, bought: Line) -> Line:
    if not line.refunded:
        return line
    share = min(line.refunded / line.value, 1) if line.value else 0
    return line._replace(refunded=share * (bought.value or 1))
