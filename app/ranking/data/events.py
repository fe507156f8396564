"""Events and item features as arrays: everything that ranking learns from."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from enum import IntEnum
from itertools import starmap
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from app.domain.items import VECTOR_DTYPE, Listing
from app.domain.times import UNTIMED
from app.ranking.data.descriptions import Descriptions, item_tokens

Rows = NDArray[np.int32]
Floats = NDArray[np.float32]
Mask = NDArray[np.bool_]
NO_ROWS = np.empty(0, np.int32)
NEVER = 2**62


class Kind(IntEnum):
    POSITIVE = 0
    IMPRESSION = 1
    DISLIKE = 2
    NEUTRAL = 3
    RETURN = 4
    CANCELLED = 5  # A positive that a return has undone.


@dataclass(frozen=True)
class Events:
    """Parallel arrays in arrival order, which says nothing about time order.

    Users and items are rows that never change their meaning, so a row may have no events at all.
    Times are microseconds since 1970, or `UNTIMED`.
    Only a positive's strength is a liking; for a return's, see `cancel_returned`.
    """

    users: Rows
    items: Rows
    times: NDArray[np.int64]
    strengths: Floats
    kinds: NDArray[np.int8]

    @classmethod
    def of(
        cls,
        users: Any = 0,
        items: Any = (),
        times: Any = UNTIMED,
        strengths: Any = 1.0,
        kinds: Any = Kind.POSITIVE,
    ) -> Self:
        """One event for each of `items`; any other argument may be one value for them all."""
        shape = np.shape(items)
        all_kinds = np.full(shape, kinds, np.int8)
        return cls(
            np.full(shape, users, np.int32),
            np.array(items, np.int32),
            np.full(shape, times, np.int64),
            np.where(all_kinds == Kind.POSITIVE, strengths, 0).astype(np.float32),
            all_kinds,
        )

    @classmethod
    def joined(cls, pieces: Iterable["Events"]) -> Self:
        return cls(*map(np.concatenate, zip(*(vars(piece).values() for piece in pieces), strict=True)))

    def __len__(self) -> int:
        return len(self.items)

    def __getitem__(self, index: slice | NDArray[Any]) -> Self:
        return type(self)(*(column[index] for column in vars(self).values()))

    def __add__(self, later: Self) -> Self:
        return self.joined([self, later])

    def of_kind(self, kind: Kind) -> Self:
        return self[self.kinds == kind]

    @property
    def tell_of_exposure(self) -> bool:
        """Whether anything is known of what users saw and passed over."""
        return Kind.IMPRESSION in self.kinds or Kind.DISLIKE in self.kinds


@dataclass(frozen=True)
class ItemFeatures:
    """What the catalogue says about some items. A vector of zeros is no vector."""

    rows: Rows
    categories: Sequence[Sequence[str]]
    vectors: Floats
    tokens: Descriptions = field(default_factory=Descriptions.of)
    with_vector: Rows | None = None
    """For each of `vectors`, its item's place in `rows`. None if every item has one."""

    @classmethod
    def of(cls, listings: Iterable[tuple[int, Listing]], vector_length: int) -> Self:
        """From pairs of a row and its listing."""
        rows: list[int] = []
        categories, vectors, with_vector = [], bytearray(), []

        def describe(row: int, listing: Listing) -> tuple[int, dict[int, int]]:
            if listing.vector and len(listing.vector) == vector_length * VECTOR_DTYPE.itemsize:
                vectors.extend(listing.vector)
                with_vector.append(len(rows))
            rows.append(row)
            categories.append(listing.categories)
            return row, item_tokens(listing)

        tokens = Descriptions.of(starmap(describe, listings))
        matrix = np.frombuffer(vectors, VECTOR_DTYPE).reshape(len(with_vector), vector_length)
        return cls(np.array(rows, np.int32), categories, matrix, tokens, np.array(with_vector, np.int32))

    @classmethod
    def none(cls) -> Self:
        return cls(NO_ROWS, [], np.empty((0, 0), np.float32))
