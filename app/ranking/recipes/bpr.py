"""Rendle's Bayesian Personalized Ranking: stochastic gradient ascent on one triple at a time."""

import numpy as np

from app.ranking.events import Floats, Rows
from app.ranking.factors import Factors
from app.ranking.jit import kernel
from app.ranking.recipes.feedback import Feedback
from app.ranking.recipes.graph import adjacency, resumed_items, spectral_items
from app.ranking.recipes.plan import Plan
from app.ranking.recipes.recipe import Learned
from app.ranking.recipes.rows import normalize
from app.ranking.sampling import NO_NEGATIVE, draw_negatives, draws_per_triple, negative_pool

_SMOOTHING = 0.3
_ALPHA = 0.5
_GAINS = (0, 0, 0, 0.3)


class Bpr:
    def __init__(self, feedback: Feedback, plan: Plan, start: Factors | None, rng: np.random.Generator) -> None:
        self._plan = plan
        self._pool = negative_pool(feedback.popularity, plan.sampler)
        self._items = (
            spectral_items(feedback, plan.factors, rng) if start is None else resumed_items(feedback, start, rng)
        )

    @property
    def arrays(self) -> list[Floats]:
        return [self._items]

    def first_users(self, feedback: Feedback) -> Floats:
        users: Floats = feedback.liked @ self._items
        normalize(users)
        return users

    def shards(self, feedback: Feedback, rng: np.random.Generator) -> list[Rows]:
        return feedback.shards(rng)

    def learn(self, shard: Feedback, users: Floats, rate: float, rng: np.random.Generator) -> float:
        sampler, liked, passed = self._plan.sampler, shard.liked, shard.passed
        passed_starts = passed.indptr * (sampler == "exposed")
        draws, seed = draws_per_triple(sampler), int(rng.integers(2**63))
        negatives = draw_negatives(liked.indptr, liked.indices, passed_starts, passed.indices, self._pool, draws, seed)
        owners = np.arange(len(users), dtype=np.int32).repeat(shard.degrees)
        weights = liked.data * shard.item_weights[liked.indices]
        return ascend(users, self._items, owners, liked.indices, negatives, weights, rate, self._plan.regularization)

    def learned(self, feedback: Feedback, users: Floats) -> Learned:
        items = self._items.copy()
        for rows, block in adjacency(feedback):
            items += _SMOOTHING * (block.T @ users[rows])
        contexts = self._items * (np.maximum(feedback.popularity, 1) ** -_ALPHA).astype(np.float32)[:, None]
        gains = np.array(_GAINS, np.float32)[:, None].repeat(self._plan.factors, axis=1)
        return Learned(users.copy(), items, contexts, gains)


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
