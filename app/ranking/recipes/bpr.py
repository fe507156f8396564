"""Rendle's Bayesian Personalized Ranking: stochastic gradient ascent on one triple at a time."""

import numpy as np

from app.ranking.events import Floats, Rows
from app.ranking.factors import DECAYS, Factors
from app.ranking.jit import kernel
from app.ranking.recipes.feedback import Feedback
from app.ranking.recipes.graph import adjacency, resumed_items, spectral_items
from app.ranking.recipes.plan import Plan
from app.ranking.recipes.recipe import Learned
from app.ranking.recipes.rows import normalize
from app.ranking.sampling import NO_NEGATIVE, draw_negatives, draws_per_triple, negative_pool

_START_LENGTH = 1.0
_SMOOTHING = 0.3


class Bpr:
    def __init__(self, feedback: Feedback, plan: Plan, start: Factors | None, rng: np.random.Generator) -> None:
        self._feedback, self._plan = feedback, plan
        self._pool = negative_pool(feedback.popularity, plan.sampler)
        if start is None:
            self._items = spectral_items(feedback.liked, plan.factors, rng)
        else:
            self._items = resumed_items(feedback.liked, start, rng)
            normalize(self._items)
        self._users = feedback.liked @ self._items
        normalize(self._users)
        self._users *= _START_LENGTH
        self._items *= _START_LENGTH

    def shards(self, rng: np.random.Generator) -> list[Rows]:
        return self._feedback.shards(rng)

    def learn(self, shard: Rows, rate: float, rng: np.random.Generator) -> float:
        feedback, sampler = self._feedback, self._plan.sampler
        liked, passed = feedback.liked[shard], feedback.passed[shard]
        passed_starts = passed.indptr * (sampler == "exposed")
        draws, seed = draws_per_triple(sampler), int(rng.integers(2**63))
        negatives = draw_negatives(liked.indptr, liked.indices, passed_starts, passed.indices, self._pool, draws, seed)
        users, weights = shard.repeat(np.diff(liked.indptr)), liked.data * feedback.item_weights[liked.indices]
        return ascend(
            self._users, self._items, users, liked.indices, negatives, weights, rate, self._plan.regularization
        )

    def learned(self) -> Learned:
        graph = adjacency(self._feedback.liked)
        users, items = self._users.copy(), self._items + _SMOOTHING * (graph.T @ self._users)
        contexts = self._items / np.sqrt(np.maximum(self._feedback.popularity, 1), dtype=np.float32)[:, None]
        gains = np.zeros((len(DECAYS), self._plan.factors), np.float32)
        gains[-1] = _SMOOTHING
        return Learned(users, items, contexts, gains)


@kernel
def ascend(
    p: Floats,
    q: Floats,
    users: Rows,
    positives: Rows,
    negatives: Rows,
    weights: Floats,
    learning_rate: float,
    regularization: float,
) -> float:
    """Take one step for each triple, against the best-scoring of its negatives. Returns the summed loss."""
    rate, keep = np.float32(learning_rate), np.float32(1 - learning_rate * regularization)
    loss = 0.0
    for triple in range(len(users)):
        u, i, j = users[triple], positives[triple], NO_NEGATIVE
        hardest = np.float32(-np.inf)
        for draw in range(negatives.shape[1]):
            item = negatives[triple, draw]
            if item != NO_NEGATIVE:
                score = np.float32(0)
                for f in range(p.shape[1]):
                    score += p[u, f] * q[item, f]
                if score > hardest:
                    j, hardest = item, score
        if j == NO_NEGATIVE:
            continue
        margin = -hardest
        for f in range(p.shape[1]):
            margin += p[u, f] * q[i, f]
        error = np.float32(1) / (np.float32(1) + np.exp(margin))
        loss -= np.log(max(np.float32(1) - error, np.float32(1e-7)))
        step = rate * weights[triple] * error
        for f in range(p.shape[1]):
            user, positive, negative = p[u, f], q[i, f], q[j, f]
            p[u, f] = keep * user + step * (positive - negative)
            q[i, f] = keep * positive + step * user
            q[j, f] = keep * negative - step * user
    return loss
