"""Rendle's Bayesian Personalized Ranking: stochastic gradient ascent on one triple at a time."""

import numpy as np

from app.ranking.events import Floats, Rows
from app.ranking.factors import DECAYS, Factors
from app.ranking.jit import kernel
from app.ranking.recipes.feedback import Feedback
from app.ranking.recipes.plan import Plan
from app.ranking.sampling import NO_NEGATIVE, draw_negatives, draws_per_triple, negative_pool


class Bpr:
    shard_size = 32_768

    def __init__(self, feedback: Feedback, plan: Plan, rng: np.random.Generator) -> None:
        self.feedback, self.plan = feedback, plan
        self.pool = negative_pool(feedback.popularity, plan.sampler)
        self.users, self.items = (
            0.01 * rng.standard_normal((count, plan.factors), np.float32) for count in feedback.liked.shape
        )
        self.users[np.diff(feedback.liked.indptr) == 0] = 0
        self.items[feedback.popularity == 0] = 0

    def learn(self, users: Rows, done: float, rng: np.random.Generator) -> float:
        liked, passed = self.feedback.liked[users], self.feedback.passed[users]
        passed_starts = passed.indptr * (self.plan.sampler == "exposed")
        draws, seed = draws_per_triple(self.plan.sampler), int(rng.integers(2**63))
        negatives = draw_negatives(
            liked.indptr, liked.indices, passed_starts, passed.indices, self.pool, draws, seed
        )
        triples = users.repeat(np.diff(liked.indptr)), liked.indices, negatives, liked.data
        rate = self.plan.learning_rate * (1 - done)
        return ascend(self.users, self.items, *triples, rate, self.plan.regularization)

    def factors(self) -> Factors:
        popularity = self.feedback.popularity
        contexts = self.items / np.sqrt(np.maximum(popularity, 1), dtype=np.float32)[:, None]
        gains = np.full((len(DECAYS), self.plan.factors), 0.1, np.float32)
        return Factors(self.users.copy(), self.items.copy(), popularity > 0, contexts, gains)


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
