"""Runs a recipe: rounds over shards of users, on threads that share the factors without locks."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

import numpy as np

from app.ranking.events import Snapshot
from app.ranking.factors import Factors
from app.ranking.options import Options, Progress
from app.ranking.recipes.bpr import Bpr
from app.ranking.recipes.feedback import Feedback
from app.ranking.recipes.plan import Plan


@dataclass(frozen=True)
class Fit:
    factors: Factors
    plan: Plan
    losses: list[float]


def fit(
    snapshot: Snapshot,
    plan: Plan,
    options: Options,
    progress: Progress,
    judge: Callable[[Factors], float] | None = None,
    start: Factors | None = None,
) -> Fit:
    rng = np.random.default_rng(options.seed)
    feedback = Feedback.of(snapshot)
    recipe = Bpr(feedback, plan, rng)
    losses = []
    with ThreadPoolExecutor(options.threads) as pool:
        for epoch in range(plan.epochs):
            shards = feedback.shards(recipe.shard_size, rng)
            done = [epoch / plan.epochs] * len(shards)
            loss = sum(pool.map(recipe.learn, shards, done, rng.spawn(len(shards))))
            losses.append(loss / max(feedback.liked.nnz, 1))
            progress((epoch + 1) / plan.epochs)
    return Fit(recipe.factors(), plan, losses)
