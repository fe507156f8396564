"""The catalogue in memory: the map between ids and rows, and which items a list may hold."""

from collections.abc import Iterable, Sequence
from typing import Self

import numpy as np
from numpy.typing import NDArray

from app.domain import times
from app.errors import NotFoundError
from app.ranking.data.events import Floats, Mask, Rows
from app.ranking.kernels.rows import resized
from app.replica.attribute_index import AttributeIndex
from app.store.items.catalogue import StoredItem

_NEVER = np.iinfo(np.int64).max


def unknown_item(item_id: str, role: str) -> NotFoundError:
    return NotFoundError(f"{role}: no event or catalogue entry has named the item {item_id!r}.")


class Catalogue:
    def __init__(self, catalogued_only: bool | None = False) -> None:
        self.ids: list[str] = []
        self.index = AttributeIndex()
        self.edition = 0
        """Rises with every change."""
        self._rows: dict[str, int] = {}
        # For each row: when it was published, and when it is listed from and until.
        self._times = np.zeros((3, 0), np.int64)
        self._is_catalogued, self._catalogued_only = np.zeros(0, np.bool_), catalogued_only
        self._newness: Floats | None = None

    @classmethod
    def of_size(cls, count: int) -> Self:
        """Nameless items, all of which are listed."""
        catalogue = cls()
        catalogue.grow(count)
        catalogue._times[2] = _NEVER
        return catalogue

    def __len__(self) -> int:
        return len(self.ids)

    def __contains__(self, item_id: str) -> bool:
        return item_id in self._rows

    def row(self, item_id: str, role: str) -> int:
        if item_id not in self._rows:
            raise unknown_item(item_id, role)
        return self._rows[item_id]

    def rows(self, item_ids: Iterable[str]) -> Rows:
        """The rows of those items that are known."""
        return np.array([self._rows[item_id] for item_id in item_ids if item_id in self._rows], np.int32)

    def follow(self, items: Sequence[StoredItem], index: AttributeIndex) -> None:
        """Take edited items, and the index that was updated with them."""
        self.grow(max(item.key for item in items) + 1)
        self.index = index
        self._note_change()
        for item in items:
            listing = item.listing
            self.ids[item.key], self._rows[item.id] = item.id, item.key
            # Only a stated publication time holds an item back: another replica's clock may be ahead of ours.
            start = times.UNTIMED if listing.published_at is None else listing.published_at
            end = _NEVER if listing.expires_at is None else listing.expires_at
            self._times[:, item.key] = item.published_at, start, end if listing.available else 0
            self._is_catalogued[item.key] = listing.catalogued

    def listed(self, catalogued: bool | None, now: int) -> tuple[Mask, int]:
        """Which items may be in a list now, and the time at which that next changes by itself."""
        count = len(self)
        starts, ends = window = self._times[1:, :count]
        listed = (starts <= now) & (now < ends)
        if self._catalogued_only if catalogued is None else catalogued:
            listed &= self._is_catalogued[:count]
        return listed, int(window.min(where=window > now, initial=_NEVER))

    def published_since(self, time: int) -> Mask:
        return self._times[0, : len(self)] >= time

    def newness(self) -> Floats:
        """Minus the log of each item's rank by when it was published. Of two at one time, the later row is newer."""
        if self._newness is None:
            newest_first = self._times[0, : len(self)].argsort(kind="stable")[::-1]
            self._newness = np.empty(len(self), np.float32)
            self._newness[newest_first] = -np.log1p(np.arange(len(self)))
        return self._newness

    def days_old(self, now: int) -> NDArray[np.float64]:
        """Since each item was published."""
        return (now - self._times[0, : len(self)]) / times.DAY

    def grow(self, count: int) -> None:
        """A row that has not been heard of yet is in no list."""
        if count > len(self):
            self.ids += [""] * (count - len(self))
            self._note_change()
        if count > self._times.shape[1]:
            self._times = np.pad(self._times, ((0, 0), (0, count + count // 4 - self._times.shape[1])))
            self._is_catalogued = resized(self._is_catalogued, self._times.shape[1])

    def _note_change(self) -> None:
        self.edition, self._newness = self.edition + 1, None
