"""Choosing a product's variant: by its own parts of the score, then the user's size, then how often it is chosen."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from app.ranking.data.events import Events, Floats, Kind, Mask, Rows
from app.ranking.kernels.jit import kernel

NO_SIZE = 0
_MOST_SIZES = 32  # Of one user, which bounds the work for a variant.
_TIME, _EVENTS, _STRENGTH = range(3)
_POSITIVE = int(Kind.POSITIVE)
_SIZE_FIRST = 2.0**40  # More than a variant is ever chosen, so that one step in size outweighs any count.


class Variants(NamedTuple):
    rows: Rows
    owners: Rows
    """The place of each one's product among those asked about."""
    preferences: NDArray[np.float64]


def liked_sizes(history: Events, sizes: Rows) -> Rows:
    """The user's sizes, the most liked last.

    A size that was bought beats one that was only viewed, however often: a page opens on an arbitrary size.
    Among equals the commoner wins, and then the later.
    """
    found, keys = _tally_sizes(history.items, history.times, history.strengths, history.kinds, sizes)
    return found[np.lexsort(keys)] if len(found) > 1 else found


@kernel
def _tally_sizes(
    items: Rows, times: NDArray[np.int64], strengths: Floats, kinds: NDArray[np.int8], sizes: Rows
) -> tuple[Rows, NDArray[np.float64]]:
    """The sizes met last, and for the strongest positives on each: the latest time, their number, their strength."""
    found, keys, count = np.empty(_MOST_SIZES, np.int32), np.zeros((_STRENGTH + 1, _MOST_SIZES)), 0
    for n in range(len(items) - 1, -1, -1):
        if kinds[n] != _POSITIVE or items[n] < 0 or sizes[items[n]] == NO_SIZE:
            continue
        place = 0
        while place < count and found[place] != sizes[items[n]]:
            place += 1
        if place == _MOST_SIZES or strengths[n] < keys[_STRENGTH, place]:
            continue
        found[place], count = sizes[items[n]], max(count, place + 1)
        if strengths[n] > keys[_STRENGTH, place]:
            keys[_TIME, place], keys[_EVENTS, place], keys[_STRENGTH, place] = times[n], 0, strengths[n]
        keys[_TIME, place] = max(keys[_TIME, place], times[n])
        keys[_EVENTS, place] += 1
    return found[:count], keys[:, :count]


@kernel
def variants_of(
    products: Rows,
    starts: Rows,
    members: Rows,
    eligible: Mask,
    own: Floats,
    choices: NDArray[np.int64],
    sizes: Rows,
    liked: Rows,
    best_only: bool,
) -> tuple[Rows, Rows, NDArray[np.float64]]:
    """The fields of `Variants`, for the eligible variants of these products or the best of each. `own` may be empty."""
    most, count = 0, 0
    for product in products:
        most += 1 if best_only else int(starts[product + 1] - starts[product])
    rows, owners, preferences = np.empty(most, np.int32), np.empty(most, np.int32), np.empty(most, np.float64)
    for owner, product in enumerate(products):
        for row in members[starts[product] : starts[product + 1]]:
            if not eligible[row]:
                continue
            preference = float(choices[row])
            for rank, size in enumerate(liked):
                if size == sizes[row]:
                    preference += _SIZE_FIRST * (rank + 1)
            if best_only and count and owners[count - 1] == owner:
                lead = own[row] - own[rows[count - 1]] if len(own) else 0
                if lead < 0 or (lead == 0 and preference <= preferences[count - 1]):
                    continue
                count -= 1
            rows[count], owners[count], preferences[count] = row, owner, preference
            count += 1
    return rows[:count], owners[:count], preferences[:count]
