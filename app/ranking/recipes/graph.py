"""What the graph of who likes what gives cheaply: a place to start from, and groups of similar users."""

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from app.ranking.events import Floats
from app.ranking.factors import Factors
from app.ranking.recipes.rows import normalize, resized

_POWER_STEPS = 3
_USERS_AT_ONCE = 32_768


def adjacency(liked: csr_array) -> csr_array:
    """Each positive over the root of its user's degree and of its item's."""
    degrees = np.diff(liked.indptr)
    weights = np.bincount(liked.indices).astype(np.float32)[liked.indices]
    weights *= degrees.astype(np.float32).repeat(degrees)
    weights **= -0.5
    return csr_array((weights, liked.indices, liked.indptr), shape=liked.shape)


def spectral_items(liked: csr_array, factors: int, rng: np.random.Generator) -> Floats:
    """Unit rows that lie close for items with the same audience, by a few steps of subspace iteration."""
    graph = adjacency(liked)
    items = rng.standard_normal((liked.shape[1], factors), np.float32)
    for _ in range(_POWER_STEPS):
        items = graph.T @ (graph @ items)
        variances, directions = np.linalg.eigh(items.T @ items)
        # The floor keeps rounding noise small where the log has fewer dimensions than there are factors.
        items = items @ (directions / np.sqrt(np.maximum(variances, 1e-4 * variances[-1] + 1e-12)))
    normalize(items)
    return items


def resumed_items(liked: csr_array, start: Factors, rng: np.random.Generator) -> Floats:
    """The items of `start`, and each newer one placed among those that its audience also likes."""
    items = resized(start.items, liked.shape[1])
    popularity = np.bincount(liked.indices, minlength=len(items))
    known = resized(start.known, len(items)) & (popularity > 0)
    items[~known] = 0
    newer = np.flatnonzero(~known & (popularity > 0))
    audiences = liked[:, newer].T.tocsr()
    fans = np.unique(audiences.indices)
    tastes = liked[fans] @ items
    normalize(tastes)
    placed = audiences[:, fans] @ tastes + 0.01 * rng.standard_normal((len(newer), items.shape[1]), np.float32)
    normalize(placed)
    items[newer] = placed * np.median(np.linalg.norm(items[known], axis=1))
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
    chunks = range(0, liked.shape[0], _USERS_AT_ONCE)
    return np.concatenate([(liked[n : n + _USERS_AT_ONCE] @ affinities).argmax(axis=1) for n in chunks])
