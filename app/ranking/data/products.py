"""Products as arrays. Ranking knows a product by the row of one of its items, to which all its events are mapped.

A *mention* is what a request names: an item's row or, for a whole family, its parent's row or `~row` of any variant.
"""

from dataclasses import replace
from functools import cached_property
from typing import NamedTuple
from zlib import crc32

import numpy as np
from numpy.typing import NDArray

from app.ranking.data.events import NO_ROWS, Events, Rows
from app.ranking.kernels.jit import kernel
from app.ranking.kernels.rows import distinct, ranges

NO_PARENT = -1


class Members(NamedTuple):
    """Each item's product, and the reverse: those of product p are `variants[starts[p]:starts[p + 1]]`."""

    products: Rows
    starts: Rows
    variants: Rows


class Products:
    """They never change. An item past the end of the arrays is a product by itself."""

    def __init__(self, rows: Rows = NO_ROWS, parents: Rows = NO_ROWS) -> None:
        """For each item: its product's row, and its family's parent, which for a parent is itself."""
        self.rows, self.parents = rows, parents
        self.have_families = len(rows) > 0
        children = np.flatnonzero(parents != NO_PARENT).astype(np.int32)
        self.parent_rows, self.children = (
            children[parents[children] == children],
            children[parents[children] != children],
        )
        self._members = Members(NO_ROWS, np.zeros(1, np.int32), NO_ROWS)

    def of(self, mentions: Rows) -> Rows:
        return _look_up(self.rows, mentions)

    def of_row(self, row: int) -> int:
        return int(self.rows[row]) if row < len(self.rows) else row

    def events(self, events: Events) -> Events:
        return replace(events, items=self.of(events.items)) if self.have_families else events

    def members(self, item_count: int) -> Members:
        """A parent is not among the variants."""
        if len((members := self._members).products) != item_count:
            (products, starts, variants), later = self._sorted, np.arange(len(self.rows), item_count, dtype=np.int32)
            ends = later + (len(variants) + 1 - len(products))
            members = Members(np.append(products, later), np.append(starts, ends), np.append(variants, later))
            self._members = members
        return members

    def are_whole(self, mentions: Rows) -> NDArray[np.bool_]:
        """Which of these stand for all the variants of a family."""
        if not len(self.parent_rows):
            return mentions < 0
        return np.asarray((mentions < 0) | (self.parents.take(mentions, mode="clip") == mentions))

    def spread(self, mentions: Rows) -> tuple[Rows, NDArray[np.intp]]:
        """The variants that these stand for, and for each the place of its mention."""
        if not self.have_families:
            return self.of(mentions), np.arange(len(mentions))
        is_whole = self.are_whole(mentions) & (self.of(mentions) < len(self.rows))
        _, starts, variants = self._sorted
        wholes, products = np.flatnonzero(is_whole), self.of(mentions[is_whole])
        places, owners = ranges(starts[products], starts[products + 1])
        singles = np.flatnonzero(~is_whole)
        own = np.maximum(mentions[singles], ~mentions[singles])
        return np.concatenate([own, variants[places]]), np.concatenate([singles, wholes[owners]])

    def variants(self, mentions: Rows) -> Rows:
        return self.spread(distinct(mentions))[0] if self.have_families and len(mentions) else self.of(mentions)

    def digest(self, item_count: int) -> int:
        """Equal as long as the first so many items keep their products, and 0 if each is its own."""
        rows = self.rows[:item_count]
        moved = np.flatnonzero(rows != np.arange(len(rows)))
        return crc32(np.concatenate([moved, rows[moved]]).astype("<i4").tobytes())

    @cached_property
    def _sorted(self) -> Members:
        variants = np.delete(np.arange(len(self.rows), dtype=np.int32), self.parent_rows)
        variants = variants[self.rows[variants].argsort(kind="stable")]
        sizes = np.bincount(self.rows[variants] + 1, minlength=len(self.rows) + 1)
        return Members(self.rows, sizes.cumsum(dtype=np.int32), variants)


NO_FAMILIES = Products()


@kernel
def _look_up(table: Rows, mentions: Rows) -> Rows:
    products = np.empty(len(mentions), np.int32)
    for n, mention in enumerate(mentions):
        row = max(mention, ~mention)
        products[n] = table[row] if row < len(table) else row
    return products
