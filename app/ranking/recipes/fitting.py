"""Runs a recipe: epochs over shards of users, on threads that share the factors without locks."""

import math
from collections.abc import Callable, Iterator
from concurrent.futures import Executor, ThreadPoolExecutor
from dataclasses import dataclass, replace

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

_JUDGEMENTS = 3
# A validation score must fall by this share to stop a fit, because a smaller fall is noise.
_TOLERANCE = 0.02
_WARM_SHARE = 0.25


@dataclass(frozen=True)
class Fit:
    factors: Factors
    plan: Plan  # The plan to fit again with: fewer epochs if this fit stopped early.
    losses: list[float]  # The mean over positives, for each epoch.


def fit(
    snapshot: Snapshot,
    plan: Plan,
    options: Options,
    progress: Progress,
    judge: Callable[[Factors], float] | None = None,
    start: Factors | None = None,
) -> Fit:
    """Stop early if `judge`'s score falls, and take fewer epochs from a `start` of the same shape.

    Epochs that `options` fixes are all run. A fit that diverges returns factors that are not finite.
    """
    rng = np.random.default_rng(options.seed)
    feedback, content = Feedback.of(snapshot, options.propensity_weighting), Content.of(snapshot)
    start = start if start is not None and _can_resume(start, plan, feedback) else None
    epochs = plan.epochs if start is None or options.epochs else math.ceil(_WARM_SHARE * plan.epochs)
    judged = {math.ceil(epochs * n / _JUDGEMENTS) for n in range(1, _JUDGEMENTS + 1)}
    losses: list[float] = []
    best, best_score = None, -math.inf

    with threadpool_limits(1), np.errstate(all="ignore"), _threads(options.threads) as pool:
        recipe: Recipe = (
            Bpr(feedback, plan, start, rng)
            if plan.recipe == "bpr"
            else Sequential(feedback, snapshot.events, content, plan, start, rng)
        )
        for loss in _run(recipe, plan.learning_rate, epochs if feedback.liked.nnz else 0, pool, progress, rng):
            losses.append(loss / feedback.liked.nnz)
            if judge is not None and not options.epochs and len(losses) in judged:
                factors = _factors(recipe, feedback, content)
                score = judge(factors)
                if best is not None and score < best_score - _TOLERANCE * abs(best_score):
                    return best
                shortened = replace(plan, epochs=len(losses) * plan.epochs // epochs)
                best, best_score = Fit(factors, shortened, losses.copy()), max(score, best_score)
        if best is not None and len(best.losses) == epochs:
            return best
        return Fit(_factors(recipe, feedback, content), plan, losses)


def _threads(count: int) -> Executor:
    return ThreadPoolExecutor(count, initializer=np.seterr, initargs=("ignore",))


def _run(
    recipe: Recipe, learning_rate: float, epochs: int, pool: Executor, progress: Progress, rng: np.random.Generator
) -> Iterator[float]:
    """Yield each epoch's loss, while it is finite. The learning rate falls evenly to zero."""
    for epoch in range(epochs):
        shards = recipe.shards(rng)
        done = (epoch + np.arange(len(shards) + 1) / len(shards)) / epochs
        rates = (learning_rate * (1 - done[:-1])).tolist()
        loss = 0.0
        for n, shard_loss in enumerate(pool.map(recipe.learn, shards, rates, rng.spawn(len(shards)))):
            loss += shard_loss
            progress(float(done[n + 1]))
        if not math.isfinite(loss):
            return
        yield loss


def _can_resume(start: Factors, plan: Plan, feedback: Feedback) -> bool:
    """Whether `start` came from the same recipe and knows the items of most positives."""
    same_shape = start.items.shape[1] == plan.factors and bool(len(start.users)) == (plan.recipe == "bpr")
    popularity = feedback.popularity[: len(start.known)]
    return same_shape and bool(popularity[start.known[: len(popularity)]].sum() > feedback.liked.nnz / 2)


def _factors(recipe: Recipe, feedback: Feedback, content: Content) -> Factors:
    users, items, contexts, gains = recipe.learned()
    known = feedback.popularity > 0
    weights = content[known].regress(items[known])
    items[~known] = content[~known].project(weights)
    return Factors(users, items, known, contexts, gains, content.as_projection(weights))
