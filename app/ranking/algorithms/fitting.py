"""One fit: the epochs of a recipe, with learning-rate decay, early stopping and warm starts."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace

import numpy as np
from threadpoolctl import threadpool_limits

from app.ranking.algorithms.bpr import Bpr
from app.ranking.algorithms.content import Content
from app.ranking.algorithms.feedback import Feedback
from app.ranking.algorithms.hyperparameters import Hyperparameters
from app.ranking.algorithms.options import Options, Progress
from app.ranking.algorithms.parallel import ParallelSgd, ShardTask
from app.ranking.algorithms.pool import open_pool
from app.ranking.algorithms.sequential import Sequential
from app.ranking.data.snapshot import Snapshot
from app.ranking.model.factors import Factors

# How many times a fit is validated, at even intervals. They are few because each ranks a whole validation set.
_VALIDATIONS = 3
# A validation score must fall by this share to stop a fit, because a smaller fall is noise.
_TOLERANCE = 0.02
# A warm start runs this share of the epochs. `benchmarks/ranking/warm_start.py` measures what that costs in quality.
_WARM_SHARE = 0.25
# With more, items would overfit the few fresh events.
_TOP_UP_EPOCHS = 1


@dataclass(frozen=True)
class Fit:
    factors: Factors
    hyperparameters: Hyperparameters  # Those to fit again with: they have fewer epochs if this fit stopped early.
    losses: list[float]  # The mean over positives, for each epoch.


def fit(
    snapshot: Snapshot,
    hyperparameters: Hyperparameters,
    options: Options,
    progress: Progress,
    validate: Callable[[Factors], float] | None = None,
    start: Factors | None = None,
) -> Fit:
    """Stop early if the score from `validate` falls, and run fewer epochs if `start` can be resumed.

    Epochs that `options` fixes are all run. A fit that diverges returns factors that are not finite.
    """
    rng = np.random.default_rng(options.seed)
    with threadpool_limits(1), np.errstate(all="ignore"), open_pool(options.threads, options.dask_address) as pool:
        feedback, content = Feedback.of(snapshot, options.propensity_weighting), Content.of(snapshot)
        start = start if start is not None and _can_resume(start, hyperparameters, feedback) else None
        recipe = (
            Bpr(feedback, hyperparameters, start, rng)
            if hyperparameters.recipe == "bpr"
            else Sequential(feedback, content, hyperparameters, start, rng)
        )
        sgd = ParallelSgd(recipe, feedback, recipe.initial_users(feedback), pool)
        epochs = hyperparameters.epochs * (1.0 if start is None or options.epochs else _WARM_SHARE)
        epochs = _TOP_UP_EPOCHS if feedback.is_top_up else epochs
        last = math.ceil(epochs)
        # Only a very large log gets fewer epochs than validations. Stopping early would save it little, and the
        # spare copy of the factors might not fit in memory.
        validate = None if options.epochs or last < _VALIDATIONS else validate
        validated_epochs = {math.ceil(last * n / _VALIDATIONS) for n in range(1, _VALIDATIONS + 1)}

        losses: list[float] = []
        latest, best_score = None, -math.inf
        for loss in _run_epochs(sgd, epochs, hyperparameters.learning_rate, options, progress, rng):
            losses.append(loss)
            if validate is not None and len(losses) in validated_epochs:
                factors = _factors(sgd, content)
                score = validate(factors)
                if latest is not None and score < best_score - _TOLERANCE * abs(best_score):
                    return latest
                so_far = replace(hyperparameters, epochs=len(losses) * hyperparameters.epochs // last)
                latest, best_score = Fit(factors, so_far, losses.copy()), max(score, best_score)
        if latest is not None and len(latest.losses) == last:
            return latest
        return Fit(_factors(sgd, content), hyperparameters, losses)


def _run_epochs(
    sgd: ParallelSgd,
    epochs: float,
    learning_rate: float,
    options: Options,
    progress: Progress,
    rng: np.random.Generator,
) -> Iterator[float]:
    """Yield each epoch's loss while it is finite. The learning rate decays linearly to zero.

    If `epochs` is not a whole number, the last epoch takes only some of each part's shards.
    """
    stride = sgd.feedback.spill.stride
    for epoch in range(math.ceil(epochs)):
        total, positives, taken = 0.0, 0, min(epochs - epoch, 1)
        for number, part in enumerate(sgd.feedback.parts()):
            if not part.liked.nnz:
                continue
            shards, on_part = sgd.recipe.shards(part, rng), replace(sgd, feedback=part)
            # The share of the whole fit that is done before each shard, and after the last.
            done = ((epoch + (number * taken + np.arange(len(shards) + 1) / len(shards)) / stride) / epochs).tolist()
            tasks = [
                ShardTask(users, learning_rate * (1 - before), rng.spawn(1)[0])
                for users, before in zip(shards[: math.ceil(taken * len(shards))], done, strict=False)
            ]
            losses = on_part.local_sgd(tasks) if options.dask_address else on_part.hogwild(tasks)
            for loss, after in zip(losses, done[1:], strict=False):
                total += loss
                progress(min(after, (epoch + (number + 1) * taken / stride) / epochs, 1.0))
            degrees = part.degrees
            positives += sum(int(degrees[task.users].sum()) for task in tasks)
        if not positives or not math.isfinite(total):
            return
        yield total / positives


def _can_resume(start: Factors, hyperparameters: Hyperparameters, feedback: Feedback) -> bool:
    """Whether `start` has the same recipe and width, and knows the items of most positives."""
    popularity = feedback.popularity[: len(start.known)]
    knows_most = popularity[start.known[: len(popularity)]].sum() > feedback.popularity.sum() / 2
    is_alike = (start.recipe, start.items.shape[1]) == (hyperparameters.recipe, hyperparameters.factors)
    return is_alike and bool(knows_most)


def _factors(sgd: ParallelSgd, content: Content) -> Factors:
    """What is learned so far. Items with no positives are placed by regression on their features."""
    users, items, contexts, gains = sgd.recipe.learned(sgd.feedback, sgd.users)
    known = sgd.feedback.popularity > 0
    # With the other rows at zero, F' Q over all items equals F' Q over the known ones, and Q need not be copied.
    items[~known] = 0
    weights = content[known].ridge_regression(content.project_backward(items))
    items[~known] = content[~known].project(weights)
    return Factors(users, items, known, contexts, gains, content.as_projection(weights))
