"""Choosing a product's variant: by its own parts of the score, then the user's size, then how often it is chosen."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from app.ranking.data.events import NO_ROWS, Events, Floats, Mask, Rows
from app.ranking.kernels.jit import kernel

NO_SIZE = 0
_SIZE_FIRST = 2.0**40  # More than a variant is ever chosen, so that one step in size outweighs any count.


class Variants(NamedTuple):
    rows: Rows
    owners: Rows
    """The place of each one's product among those asked about."""
    preferences: NDArray[np.float64]


class LikedSizes(NamedTuple):
    sizes: Rows
    """Sorted."""
    ranks: Rows
    """From 1 for the least liked."""

    @staticmethod
    def of(chosen: Events, all_sizes: Rows) -> "LikedSizes":
        """A size that was bought beats one that was only viewed, however often: a page opens on an arbitrary size.

        Among equals the commoner wins, and then the later.
        """
        chosen = chosen[all_sizes[chosen.items] != NO_SIZE]
        if not len(chosen):
            return NO_LIKED_SIZES
        chosen = chosen[np.lexsort((chosen.times, chosen.strengths, all_sizes[chosen.items]))]
        sizes = all_sizes[chosen.items]
        is_last = np.append(sizes[1:] != sizes[:-1], True)
        places, strongest = is_last.cumsum() - is_last, chosen.strengths[is_last]
        counts = np.bincount(places, chosen.strengths == strongest[places])
        ranks = np.lexsort((chosen.times[is_last], counts, strongest)).argsort() + 1
        return LikedSizes(sizes[is_last], ranks.astype(np.int32))


NO_LIKED_SIZES = LikedSizes(NO_ROWS, NO_ROWS)


@kernel
def variants_of(
    products: Rows,
    starts: Rows,
    members: Rows,
    eligible: Mask,
    own: Floats,
    choices: NDArray[np.int64],
    sizes: Rows,
    liked_sizes: Rows,
    ranks: Rows,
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
            preference, place = float(choices[row]), np.searchsorted(liked_sizes, sizes[row])
            if place < len(liked_sizes) and liked_sizes[place] == sizes[row]:
                preference += _SIZE_FIRST * ranks[place]
            if best_only and count and owners[count - 1] == owner:
                lead = own[row] - own[rows[count - 1]] if len(own) else 0
                if lead < 0 or (lead == 0 and preference <= preferences[count - 1]):
                    continue
                count -= 1
            rows[count], owners[count], preferences[count] = row, owner, preference
            count += 1
    return rows[:count], owners[:count], preferences[:count]
