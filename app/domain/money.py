"""Amounts of money, and how an order's totals are shared among its lines."""

import re
from collections.abc import Collection, Iterable, Iterator
from itertools import accumulate, pairwise
from typing import Annotated, NamedTuple

from pydantic import AfterValidator, Field

from app.domain.people import is_placeholder

MILLIONTHS = 1_000_000
"""Money is counted in these, so that what is added can be taken away again exactly."""
MAX_VALUE = 1e12
HALF_A_CENT = 0.005
CURRENCY_SIGNS = {"€": "EUR", "EURO": "EUR", "EUROS": "EUR", "£": "GBP", "US$": "USD", "YEN": "JPY", "RMB": "CNY"}
CURRENCY_SIGNS |= {"₹": "INR", "₩": "KRW", "₺": "TRY", "₽": "RUB", "₪": "ILS", "₴": "UAH", "R$": "BRL", "ZŁ": "PLN"}
"""In upper case. Those that many currencies share, such as $ and kr, name none."""
CURRENCY_CODE = re.compile(r"[A-Za-z]{3}")


def _refuse_negative(value: float) -> float:
    if value < 0:
        raise ValueError("must not be negative; send money that goes back as a `refund`, with a positive value")
    return value


def _as_code(text: str) -> str:
    if not CURRENCY_CODE.fullmatch(text):
        raise ValueError("must be a code of three letters, such as EUR")
    return text.upper()


def currency_named(text: str) -> str | None:
    """The code for what a tracker or a file gives as a currency, if that names one."""
    text = text.strip().upper()
    return CURRENCY_SIGNS.get(text, text if CURRENCY_CODE.fullmatch(text) and not is_placeholder(text) else None)


Money = Annotated[float, Field(le=MAX_VALUE, allow_inf_nan=False), AfterValidator(_refuse_negative)]
Currency = Annotated[str, AfterValidator(_as_code)]


class Totals(NamedTuple):
    """What a tracker says of a whole order or refund. Shops fill these in differently, and leave most of them out."""

    subtotal: float | None = None
    total: float | None = None
    revenue: float | None = None
    discount: float | None = None
    shipping: float | None = None
    tax: float | None = None

    def paid_share(self, listed: float) -> float:
        """How much of the goods' `listed` prices was paid, from 0 to 1."""
        if not listed:
            return 1
        if self.subtotal is not None and self.subtotal < listed:
            return self.subtotal / listed
        prices_are_final = self.total and self.total - (self.shipping or 0) - (self.tax or 0) > listed - HALF_A_CENT
        if self.discount and not prices_are_final:
            return max(listed - self.discount, 0) / listed
        # Tax is not taken off, since prices may include it.
        ceilings = self.revenue, self.total and max(self.total - (self.shipping or 0), 0)
        return min([listed, *filter(None, ceilings)]) / listed

    @property
    def goods(self) -> float | None:
        """Where no prices tell what the goods came to."""
        without_extras = self.total and max(self.total - (self.shipping or 0) - (self.tax or 0), 0)
        return next(
            (amount for amount in (self.subtotal, self.revenue) if amount), without_extras if self.total else None
        )


def to_millionths(amount: float | None) -> int:
    return round((amount or 0) * MILLIONTHS)


def spread(amount: int, weights: Collection[int]) -> list[int]:
    """Shares in proportion to the weights, which add up to exactly the amount."""
    whole = sum(weights) or 1
    return [end - start for start, end in pairwise(amount * part // whole for part in accumulate(weights, initial=0))]


def rounded(amounts: Iterable[float | None]) -> Iterator[float | None]:
    """To millionths. Each one's remainder passes to the next, so that three thirds of 10 still make 10."""
    remainder = 0.0
    for amount in amounts:
        if amount:
            exact = min(amount, MAX_VALUE) * MILLIONTHS + remainder
            amount, remainder = max(round(exact), 0) / MILLIONTHS, exact - round(exact)
        yield amount
