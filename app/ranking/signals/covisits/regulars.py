"""What the regular buyers of a cart's items have lately bought besides.

A shopper who has not logged in is often a regular too, or shops like one, and would otherwise be served as a stranger.
"""

import numpy as np

from app.ranking.data.events import Floats, Rows
from app.ranking.kernels.jit import inner_kernel, kernel
from app.ranking.kernels.tally import Keys, Slots, find, largest_places, new_tally, number_of
from app.ranking.signals.covisits.ring import (
    ERASED,
    ITEM,
    ITEMS_LAST,
    LENGTH,
    USER,
    USERS_LAST,
    Positions,
    Ring,
    Steps,
    follow,
    head_of,
)

INPUT = "regulars"

# These bound the work for one list: the cart's latest items, the latest purchases of each, and then the likeliest
# buyers and the latest steps of each.
_CART, _PURCHASES, _BUYERS, _STEPS = 8, 128, 12, 400
# An item's purchases say who is shopping, against so many shoppers who might have picked it up by chance.
_CHANCE = 100


@inner_kernel
def _odds(own_purchases: float, all_purchases: int) -> float:
    """By naive Bayes, what one item of the cart multiplies a buyer's odds by."""
    return 1 + _CHANCE * own_purchases / max(all_purchases, 1)


@kernel
def _buyers(steps: Steps, item_heads: Positions, end: int, user: int, cart: Rows) -> tuple[Keys, Floats, Rows]:
    """The other buyers of these items, their odds above chance, and how many purchases of each item were read."""
    (slots, buyers), most = new_tally(), _CART * _PURCHASES + 1
    odds, own, purchases = np.ones(most, np.float32), np.zeros(most, np.float32), np.zeros(len(cart), np.int32)
    for n, item in enumerate(cart):
        position = head_of(steps, item_heads, end, ITEM, item)
        while position and purchases[n] < _PURCHASES:
            buyer = steps[position % LENGTH, USER]
            if buyer != user and buyer != ERASED:
                own[number_of(slots, buyers, buyer)] += 1
            position = follow(steps, end, position, ITEMS_LAST)
            purchases[n] += 1
        for number in range(1, buyers[0] + 1):
            odds[number] *= _odds(own[number], purchases[n])
            own[number] = 0
    for number in range(len(odds)):
        odds[number] -= 1
    return buyers, odds[: buyers[0] + 1], purchases


@kernel
def add_regulars(ring: Ring, user: int, recent: Rows, slots: Slots, items: Keys, totals: Floats) -> None:
    """Add to `totals`, for the items that have a number already, how often the likeliest buyers chose them.

    Each is then judged by their latest steps alone, or one who had bought everything would match every cart.
    """
    steps, user_heads, item_heads, ends = ring
    end = ends[0]
    cart, chosen = recent[:_CART], np.empty(_STEPS, np.int32)
    buyers, odds, purchases = _buyers(steps, item_heads, end, user, cart)
    whole = odds.sum() + _CHANCE
    for number in largest_places(odds, _BUYERS):
        position, count, lately = head_of(steps, user_heads, end, USER, buyers[number]), 0, 1.0
        while position and count < _STEPS:
            chosen[count], count = steps[position % LENGTH, ITEM], count + 1
            position = follow(steps, end, position, USERS_LAST)
        for n, item in enumerate(cart):
            own = 0
            for place in range(count):
                own += chosen[place] == item
            lately *= _odds(own, purchases[n])
        for place in range(count):
            totals[find(slots, items, chosen[place])] += min(lately - 1, odds[number]) / whole
