"""Runs a recipe: epochs over shards of users, on threads that share the factors without locks."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

import numpy as np
from threadpoolctl import threadpool_limits

from app.ranking.events import Snapshot
from app.ranking.factors import Factors
from app.ranking.options import Options, Progress
from app.ranking.recipes.bpr import Bpr
from app.ranking.recipes.content import Content
from app.ranking.recipes.feedback import Feedback
from app.ranking.recipes.plan import Plan
from app.ranking.recipes.recipe import Recipe
from app.ranking.recipes.sequential import Sequential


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
    feedback, content = Feedback.of(snapshot, options.propensity_weighting), Content.of(snapshot)
    losses = []
    with threadpool_limits(1), ThreadPoolExecutor(options.threads) as pool:
        recipe: Recipe = (
            Bpr(feedback, plan, start, rng)
            if plan.recipe == "bpr"
            else Sequential(feedback, snapshot.events, content, plan, start, rng)
        )
        for epoch in range(plan.epochs if feedback.liked.nnz else 0):
            shards = recipe.shards(rng)
            done = (epoch + np.arange(len(shards)) / len(shards)) / plan.epochs
            rates = (plan.learning_rate * (1 - done)).tolist()
            loss = sum(pool.map(recipe.learn, shards, rates, rng.spawn(len(shards))))
            losses.append(loss / feedback.liked.nnz)
            progress((epoch + 1) / plan.epochs)
        return Fit(_factors(recipe, feedback, content, snapshot), plan, losses)


def _factors(recipe: Recipe, feedback: Feedback, content: Content, snapshot: Snapshot) -> Factors:
    users, items, contexts, gains = recipe.learned()
    known = feedback.popularity > 0
    projection = content[known].regress(items[known])
    weights = np.concatenate([projection.vector_weights, projection.category_weights])
    items[~known] = content[~known].project(weights)
    return Factors(users, items, known, contexts, gains, projection)
