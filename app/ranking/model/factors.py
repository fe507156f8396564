"""The factor model that every recipe produces: taste(u, i) = q_i . v_u.

v_u is the user's own factors plus a weighted sum over their history, in the manner of SVD++.
"""

from dataclasses import dataclass, replace
from typing import Any, NamedTuple, Self

import numpy as np
from numba.extending import register_jitable
from numpy.typing import ArrayLike, NDArray

from app.ranking.data.events import Events, Floats, ItemFeatures, Kind, Mask, Rows
from app.ranking.kernels.jit import kernel
from app.ranking.model.projection import Projection

# A history is summed once for each of these decays: the share of an item's weight that survives each later timestamp.
DECAYS = np.array([0.001, 0.6, 0.9, 1.0], np.float32)
MAX_CONFIDENCE = 4.0
# The length of a lone dislike's term, as a share of the length of everything that the user likes.
DISLIKE_PUSH = 0.5
_POSITIVE, _DISLIKE = int(Kind.POSITIVE), int(Kind.DISLIKE)


@register_jitable  # type: ignore[untyped-decorator]
def confidence(strengths: NDArray[np.floating[Any]]) -> Floats:
    """How much a user's summed strength on one item counts: 1 for 1, 2 for 15, and never over 4."""
    return np.minimum(np.sqrt(np.log2(1 + strengths) + 1e-6), MAX_CONFIDENCE).astype(np.float32)


class Terms(NamedTuple):
    """A user's vector is `own + vectors.sum(0)`, with one row of `vectors` for each of `items`."""

    own: Floats
    items: Rows
    vectors: Floats


@dataclass(frozen=True)
class Factors:
    users: Floats  # p_u. A recipe that learns none leaves no rows.
    items: Floats  # q_i, features included.
    known: Mask  # Items that had positives in training.
    contexts: Floats  # c_h: what an item in a history says about its user.
    gains: Floats  # How much each of `DECAYS` counts, for each factor.
    projection: Projection

    @property
    def recipe(self) -> str:
        """Which recipe made them: only BPR learns a vector for each user."""
        return "bpr" if len(self.users) else "sequential"

    @property
    def arrays(self) -> list[NDArray[Any]]:
        return [self.users, self.items, self.known, self.contexts, self.gains, *vars(self.projection).values()]

    def terms(self, user: int | None, history: Events) -> Terms:
        """The liked items' terms sum to unit length, so short and long histories give scores on one scale."""
        has_own = user is not None and user < len(self.users)
        own = self.users[user].copy() if has_own else np.zeros(self.items.shape[1], np.float32)
        columns = history.items, history.kinds, history.strengths, history.times
        orders = history.items.argsort(), history.times.argsort()
        items, vectors, lags, dislikes = _liked_terms(
            own, self.contexts, self.gains, len(self.items), *columns, *orders
        )
        if dislikes:
            disliked = self.items[items[lags < 0]]
            lengths = np.linalg.norm(disliked, axis=1, keepdims=True) + 1e-12
            vectors[lags < 0] = -DISLIKE_PUSH / dislikes**0.5 * disliked / lengths
        return Terms(own, items, vectors)

    def embed(self, features: ItemFeatures) -> Floats:
        """Place items that are known only by their features: zeros where those say nothing."""
        return self.projection.embed(features)

    def without_users(self, rows: ArrayLike) -> Self:
        rows = np.asarray(rows, np.intp)
        users = self.users.copy()
        users[rows[rows < len(users)]] = 0
        return replace(self, users=users)


@kernel
def _liked_terms(
    own: Floats,
    contexts: Floats,
    gains: Floats,
    item_count: int,
    items: Rows,
    kinds: NDArray[np.int8],
    strengths: Floats,
    times: NDArray[np.int64],
    by_item: NDArray[np.intp],
    by_time: NDArray[np.intp],
) -> tuple[Rows, Floats, Rows, int]:
    """Gives a history's distinct items, their vectors and lags, and a count of dislikes. It scales `own` too.

    A lag counts the distinct later times at which something was liked. A disliked item's is -1.
    """
    distinct = np.empty(len(items), np.int32)
    totals = np.zeros(len(items), np.float64)
    lags = np.empty(len(items), np.int32)
    slots = np.empty(len(items), np.int32)
    unplaced, count, dislikes = len(items), 0, 0
    for event in by_item:
        slots[event] = -1
        if items[event] < item_count and (kinds[event] == _POSITIVE or kinds[event] == _DISLIKE):
            if count == 0 or distinct[count - 1] != items[event]:
                distinct[count], lags[count] = items[event], unplaced
                count += 1
            if kinds[event] == _POSITIVE:
                slots[event] = count - 1
                totals[count - 1] += strengths[event]
            elif lags[count - 1] == unplaced:
                lags[count - 1] = -1
                dislikes += 1
    lag, moment = -1, 0
    for event in by_time[::-1]:
        if slots[event] >= 0 and lags[slots[event]] == unplaced:
            if lag < 0 or times[event] != moment:
                lag, moment = lag + 1, times[event]
            lags[slots[event]] = lag
    weights, vectors = (
        _decayed_weights(confidence(totals[:count]), lags[:count]),
        np.zeros((count, len(own)), np.float32),
    )
    for n in range(count):
        for decay in range(len(DECAYS)):
            weight = weights[n, decay]
            for f in range(len(own) if weight else 0):
                vectors[n, f] += weight * gains[decay, f] * contexts[distinct[n], f]
    _scale_to_unit_sum(own, vectors)
    return distinct[:count], vectors, lags[:count], dislikes


@kernel
def _decayed_weights(confidences: Floats, lags: Rows) -> Floats:
    """Each item's weight under each decay, divided by the root of that decay's total."""
    weights = np.zeros((len(lags), len(DECAYS)), np.float32)
    for decay in range(len(DECAYS)):
        mass = 1e-12
        for item in range(len(lags)):
            if lags[item] >= 0:
                weight = confidences[item] * np.exp(lags[item] * np.log(DECAYS[decay]))
                weights[item, decay] = weight if weight > 1e-9 else 0.0
                mass += weight
        for item in range(len(lags)):
            weights[item, decay] /= np.sqrt(mass)
    return weights


@kernel
def _scale_to_unit_sum(own: Floats, vectors: Floats) -> None:
    total = own.copy()
    for item in range(len(vectors)):
        for f in range(len(own)):
            total[f] += vectors[item, f]
    square = 1e-24
    for f in range(len(own)):
        square += total[f] * total[f]
    scale = np.float32(1 / np.sqrt(square))
    for f in range(len(own)):
        own[f] *= scale
    for item in range(len(vectors)):
        for f in range(len(own)):
            vectors[item, f] *= scale
