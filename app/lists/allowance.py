"""How much the merchandiser's key may be told of a user. A preview is exact, so enough of them would give a history.

A look tells of one product. It is spent on each product that a list shows, and on each question, but on neither twice.
A far place is one that the list does not show. It tells how many of the products above it the user has met, so halving
would soon find those. Far places therefore have a smaller allowance of their own.
"""

from typing import NamedTuple

from app.domain import times
from app.store.shelves import allowances
from app.store.shelves.allowances import Spent
from app.store.sql.database import Transaction

_PERIOD = 30 * times.DAY
_LOOKS_PER_FAR_PLACE = 10
_WHOLE_ALLOWANCES = 100  # What the key may spend on all users together.


class Bill(NamedTuple):
    user_key: int
    looks: frozenset[str]
    far_places: frozenset[str]


class Receipt(NamedTuple):
    looks_left: int = 0
    refusal: str | None = None
    far_refusal: str | None = None
    """The rest of the bill was paid."""


def charge(transaction: Transaction, bill: Bill, most_looks: int, now: int) -> Receipt:
    """The last bill may overdraw. Were one refused for its size, the refusal would tell of the history for nothing."""
    if not most_looks:
        return Receipt(refusal="This key previews no shopper's shelves. Try a stranger or a test account.")
    allowances.renew(transaction, now)
    spent = allowances.read(transaction.connection, bill.user_key) or Spent(now + _PERIOD)
    total, first_renewal = allowances.read_total(transaction.connection)
    left_in_all = _WHOLE_ALLOWANCES * most_looks - total
    if len(spent.looks) >= most_looks:
        return Receipt(refusal=_used_up("this shopper", spent.renews_at))
    if left_in_all <= 0:
        return Receipt(refusal=_used_up("all shoppers", first_renewal))

    far_places = spent.far_places | bill.far_places
    has_room = not bill.far_places or len(far_places) <= most_looks // _LOOKS_PER_FAR_PLACE
    after = Spent(spent.renews_at, spent.looks | bill.looks, far_places if has_room else spent.far_places)
    if after != spent:
        allowances.save(transaction, bill.user_key, after)
    left = max(0, min(most_looks, len(spent.looks) + left_in_all) - len(after.looks))
    if has_room:
        return Receipt(left)
    return Receipt(left, far_refusal=_used_up("telling where this shopper's other products rank", spent.renews_at))


def _used_up(subject: str, renews_at: int) -> str:
    return (
        f"To keep histories private, this key has an allowance for {subject}."
        f" It is used up until {times.in_words(renews_at)}. Try a stranger or a test account, or ask an admin."
    )
