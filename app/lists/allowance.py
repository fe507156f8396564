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


class Refusal(NamedTuple):
    reason: str
    is_whole: bool = True
    """Otherwise only far places are refused."""


def charge(transaction: Transaction, bill: Bill, most_looks: int, now: int) -> Refusal | None:
    """The last bill may overdraw. Were one refused for its size, the refusal would tell of the history for nothing."""
    allowances.renew(transaction, now)
    spent = allowances.read(transaction.connection, bill.user_key) or Spent(now + _PERIOD)
    if not bill.looks <= spent.looks and (reason := _lack_of_looks(transaction, spent, most_looks)):
        return Refusal(reason)

    far_places = spent.far_places | bill.far_places
    has_room = far_places == spent.far_places or len(far_places) <= most_looks // _LOOKS_PER_FAR_PLACE
    after = Spent(spent.renews_at, spent.looks | bill.looks, far_places if has_room else spent.far_places)
    if after != spent:
        allowances.save(transaction, bill.user_key, after)
    if has_room:
        return None
    reason = _used_up("this shopper's places beyond those shown", spent.renews_at, "another shopper")
    return Refusal(reason, is_whole=False)


def _lack_of_looks(transaction: Transaction, spent: Spent, most_looks: int) -> str | None:
    if not most_looks:
        return "Only the admin key previews a shelf for a user."
    total, renews_at = allowances.read_total(transaction.connection)
    if total >= _WHOLE_ALLOWANCES * most_looks:
        return _used_up("all shoppers", renews_at, "a stranger")
    if len(spent.looks) >= most_looks:
        return _used_up("this shopper", spent.renews_at, "another shopper")
    return None


def _used_up(subject: str, renews_at: int, other: str) -> str:
    return (
        f"To keep histories private, this key has an allowance for {subject}."
        f" It is used up until {times.in_words(renews_at)}. Try {other}, or ask whoever has the admin key."
    )
