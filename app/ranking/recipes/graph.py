"""What the graph of who likes what gives cheaply: a place to start from, and groups of similar users."""

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from app.ranking.events import Floats
from app.ranking.factors import Factors
from app.ranking.recipes.feedback import Feedback
from app.ranking.recipes.rows import normalize, resized

_POWER_STEPS = 3
_USERS_AT_ONCE = 32_768


def adjacency(feedback: Feedback) -> Iterator[tuple[slice, csr_array]]:
    """Each positive over the root of its user's degree and of its item's, for a block of users at a time."""
    for users in _blocks(feedback.liked):
        block = feedback.liked[users]
        degrees = np.diff(block.indptr)
        weights = (feedback.popularity[block.indices] * degrees.repeat(degrees)).astype(np.float32) ** -0.5
        yield users, csr_array((weights, block.indices, block.indptr), shape=block.shape)


def spectral_items(feedback: Feedback, factors: int, rng: np.random.Generator) -> Floats:
    """Unit rows that lie close for items with the same audience, by a few steps of subspace iteration."""
    items = rng.standard_normal((len(feedback.popularity), factors), np.float32)
    for _ in range(_POWER_STEPS):
        spread = np.zeros_like(items)
        for _, block in adjacency(feedback):
            spread += block.T @ (block @ items)
        variances, directions = np.linalg.eigh(spread.T @ spread)
        # The floor keeps rounding noise small where the log has fewer dimensions than there are factors.
        items = spread @ (directions / np.sqrt(np.maximum(variances, 1e-4 * variances[-1] + 1e-12)))
    normalize(items)
    return items


def resumed_items(feedback: Feedback, start: Factors, rng: np.random.Generator) -> Floats:
    """The directions of `start`'s items, with each newer item among those that its audience also likes."""
    items = resized(start.items, len(feedback.popularity))
    known, liked = resized(start.known, len(items)), feedback.popularity > 0
    items[~(known & liked)] = 0
    newer = np.flatnonzero(liked & ~known)
    placed = 1e-4 * rng.standard_normal((len(newer), items.shape[1]), np.float32)
    for _, block in adjacency(feedback):
        audiences = block[:, newer]
        fans = np.flatnonzero(np.diff(audiences.indptr))
        placed += audiences[fans].T @ (block[fans] @ items)
    items[newer] = placed
    normalize(items)
    return items


def neighbourhoods(liked: csr_array, items: Floats, count: int, rng: np.random.Generator) -> NDArray[np.intp]:
    """A label for each user, shared by users of similar taste: rough spherical k-means."""
    active = np.flatnonzero(np.diff(liked.indptr))
    sample = liked[rng.choice(active, 128 * count)] @ items
    normalize(sample)
    centres = sample[:count]
    for _ in range(3):
        nearest = (sample @ centres.T).argmax(axis=1)
        centres = (nearest == np.arange(count)[:, None]) @ sample
        normalize(centres)
    affinities = items @ centres.T
    return np.concatenate([(liked[users] @ affinities).argmax(axis=1) for users in _blocks(liked)])


def _blocks(liked: csr_array) -> list[slice]:
    return [slice(start, start + _USERS_AT_ONCE) for start in range(0, liked.shape[0], _USERS_AT_ONCE)]
