"""The log as the recipes read it: one entry for each user and item."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from app.ranking.events import Floats, Kind, Mask, Rows, Snapshot
from app.ranking.factors import confidence

# Propensity weights stay within this factor of the typical positive's, either way.
PROPENSITY_CLIP = 4.0
_MAX_SHARD = 32_768
_MIN_SHARD = 2048


@dataclass(frozen=True)
class Feedback:
    liked: csr_array  # Users by items, holding the confidence of each positive.
    passed: csr_array  # Shown to no effect, or disliked. Never also liked, but liked by someone else.
    popularity: NDArray[np.intp]  # How many users like each item.
    item_weights: Floats  # How much a positive on each item counts in the loss.

    @classmethod
    def of(cls, snapshot: Snapshot, propensity_weighting: bool = False) -> Self:
        events = snapshot.events

        def pairs(chosen: Mask, values: NDArray[Any]) -> csr_array:
            entries = values[chosen], (events.users[chosen], events.items[chosen])
            return csr_array(entries, shape=(snapshot.user_count, snapshot.item_count))

        positive, disliked = events.kinds == Kind.POSITIVE, events.kinds == Kind.DISLIKE
        liked = pairs(positive, events.strengths)
        liked.data = confidence(liked.data)
        if disliked.any():
            liked = liked - liked * pairs(disliked, disliked)
        popularity = np.bincount(liked.indices, minlength=snapshot.item_count)

        shown = (disliked | (events.kinds == Kind.IMPRESSION)) & (popularity > 0)[events.items]
        passed = pairs(shown, shown)
        if passed.nnz:
            passed = passed > liked.astype(bool)
        item_weights = np.ones(snapshot.item_count, np.float32)
        if propensity_weighting and liked.nnz:
            exposure = popularity + np.bincount(passed.indices, minlength=snapshot.item_count)
            item_weights = _inverse_propensities(exposure, popularity)
        return cls(liked, passed, popularity, item_weights)

    @property
    def shard_size(self) -> int:
        return min(max(int(self.liked.nnz) // 16, _MIN_SHARD), _MAX_SHARD)

    def shards(self, rng: np.random.Generator, labels: NDArray[np.intp] | None = None) -> list[Rows]:
        """Every user with a positive, in shuffled groups. Given `labels`, those who share one go together."""
        users = rng.permutation(np.flatnonzero(np.diff(self.liked.indptr)).astype(np.int32))
        groups = [users] if labels is None else [users[labels[users] == label] for label in np.unique(labels)]
        shards = [shard for group in groups if len(group) for shard in self.split(group, self.shard_size)]
        return [shards[n] for n in rng.permutation(len(shards))]

    def split(self, users: Rows, size: int) -> list[Rows]:
        """Cut `users` into even runs that each hold about `size` positives."""
        degrees = (self.liked.indptr[users + 1] - self.liked.indptr[users]).astype(np.int64)
        total = degrees.sum()
        runs = (np.cumsum(degrees) - degrees) * max(round(total / size), 1) // total
        return np.split(users, np.flatnonzero(np.diff(runs)) + 1)


def _inverse_propensities(exposure: NDArray[np.intp], popularity: NDArray[np.intp]) -> Floats:
    """More for items that few users met. Positives average one, so the learning rate keeps its meaning."""
    weights = np.maximum(exposure, 1) ** -0.5
    weights /= np.average(weights, weights=popularity)
    weights = weights.clip(1 / PROPENSITY_CLIP, PROPENSITY_CLIP)
    return np.asarray(weights / np.average(weights, weights=popularity), np.float32)
