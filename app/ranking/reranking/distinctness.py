"""Distinctness: a list holds only so many items of each group, such as a brand or a colour."""

from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from app.ranking.data.events import NO_ROWS, Mask, Rows
from app.ranking.kernels.jit import kernel
from app.ranking.kernels.rows import distinct, mask_of


class Groups(NamedTuple):
    """One entry for each item and each group that it is in, sorted by item. Groups are numbered from 0."""

    rows: Rows
    numbers: Rows
    size: int

    @classmethod
    def of(cls, rows: Rows, values: NDArray[np.int64]) -> Self:
        found, numbers = np.unique(values, return_inverse=True)
        pairs = distinct(rows.astype(np.int64) << 32 | numbers)
        return cls((pairs >> 32).astype(np.int32), pairs.astype(np.int32), len(found))

    def sharing(self, rows: Rows, item_count: int) -> Mask:
        """Which items are in a group with any of these."""
        return self.members(mask_of(self.numbers[np.isin(self.rows, rows)], self.size), item_count)

    def members(self, groups: Mask, item_count: int) -> Mask:
        return mask_of(self.rows[groups[self.numbers]], item_count)


class Quota:
    """The room that each group has left in one list. An item needs room in all of its groups."""

    def __init__(self, groups: Groups, most: int, taken_by: Rows) -> None:
        """The items of `taken_by` are in the list whether they fit or not."""
        self._groups, self._room = groups, np.full(groups.size, most, np.int32)
        _admit(groups.rows, groups.numbers, self._room, taken_by, NO_ROWS, len(taken_by), True)

    def admit(self, rows: Rows, count: int, owners: Rows | None = None) -> Rows:
        """Let in the first `count` of these that fit, and give their places among them.

        `owners` numbers their products from 0, and lets in only one of each.
        """
        owners = NO_ROWS if owners is None else owners
        return _admit(self._groups.rows, self._groups.numbers, self._room, rows, owners, count, False)

    def shut_out(self, item_count: int) -> Mask:
        return self._groups.members(self._room <= 0, item_count)


@kernel
def _admit(members: Rows, numbers: Rows, room: Rows, rows: Rows, owners: Rows, count: int, regardless: bool) -> Rows:
    places, admitted = np.empty(count, np.int32), 0
    is_in = np.zeros(owners.max() + 1 if len(owners) else 0, np.bool_)
    for place, row in enumerate(rows):
        if admitted == count:
            break
        own = numbers[np.searchsorted(members, row) : np.searchsorted(members, row, "right")]
        fits = not (len(owners) and is_in[owners[place]])
        for number in own:
            fits &= regardless or room[number] > 0
        if fits:
            places[admitted], admitted = place, admitted + 1
            if len(owners):
                is_in[owners[place]] = True
            for number in own:
                room[number] -= 1
    return places[:admitted]
