"""The log as the recipes read it: one entry for each user and item."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from app.ranking.events import Kind, Mask, Rows, Snapshot
from app.ranking.factors import confidence


@dataclass(frozen=True)
class Feedback:
    liked: csr_array  # Users by items, holding the confidence of each positive.
    passed: csr_array  # Shown to no effect, or disliked. Never also liked.
    popularity: NDArray[np.intp]  # How many users like each item.

    @classmethod
    def of(cls, snapshot: Snapshot) -> Self:
        events = snapshot.events

        def pairs(chosen: Mask, values: NDArray[Any]) -> csr_array:
            entries = values[chosen], (events.users[chosen], events.items[chosen])
            return csr_array(entries, shape=(snapshot.user_count, snapshot.item_count))

        positive, disliked = events.kinds == Kind.POSITIVE, events.kinds == Kind.DISLIKE
        liked = pairs(positive, events.strengths)
        if disliked.any():
            liked = liked - liked * pairs(disliked, disliked)
        liked.data = confidence(liked.data)
        popularity = np.bincount(liked.indices, minlength=snapshot.item_count)

        shown = (disliked | (events.kinds == Kind.IMPRESSION)) & (popularity > 0)[events.items]
        passed = pairs(shown, shown)
        return cls(liked, passed > liked.astype(bool) if passed.nnz else passed, popularity)

    def shards(self, size: int, rng: np.random.Generator) -> list[Rows]:
        """Every user with a positive, shuffled, in groups of about `size` positives."""
        degrees = np.diff(self.liked.indptr)
        users = rng.permutation(np.flatnonzero(degrees).astype(np.int32))
        before = np.cumsum(degrees[users]) - degrees[users]
        return np.split(users, np.flatnonzero(np.diff(before // size)) + 1) if len(users) else []
