"""Parallel stochastic gradient descent over shards of users, in two ways.

Threads share one recipe without locks, which is Hogwild (Niu, Recht, Ré and Wright 2011). A cluster's workers
each train a copy, and their changes are merged after every round, which is local SGD.
"""

from collections.abc import Iterator
from copy import deepcopy
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from app.ranking.algorithms.feedback import Feedback
from app.ranking.algorithms.pool import Cluster, Pool
from app.ranking.algorithms.recipe import Recipe
from app.ranking.data.events import Floats, Rows

# A worker gets this many positives for each item before a merge, so that learning outweighs sending the items.
_POSITIVES_PER_ITEM = 4
# Avoids dividing by zero for a row that no worker changed.
_EPSILON = 1e-30


class ShardTask(NamedTuple):
    """One pass over the positives of some users."""

    users: Rows
    learning_rate: float
    rng: np.random.Generator


_LearnArguments = tuple[Feedback, Floats, float, np.random.Generator]
# A task's loss, and the new factors of its users.
_TaskResult = tuple[float, Floats]


@dataclass(frozen=True)
class ParallelSgd:
    """`hogwild` and `local_sgd` both yield the loss of each task, as it is done."""

    recipe: Recipe
    feedback: Feedback
    users: Floats
    pool: Pool

    def hogwild(self, tasks: list[ShardTask]) -> Iterator[float]:
        """Two threads seldom write to one item at once, and a lost step does no harm."""
        results = self.pool.stream(_learn, self.recipe, map(self._arguments, tasks))
        for task, (loss, users) in zip(tasks, results, strict=True):
            self.users[task.users] = users
            yield loss

    def local_sgd(self, tasks: list[ShardTask]) -> Iterator[float]:
        """A worker keeps nothing between rounds, so the work of one that dies is simply done again."""
        for assignments in into_rounds([task.users for task in tasks], self.feedback, self.pool.size):
            yield from self._round([[tasks[n] for n in own] for own in assignments])

    def _round(self, assignments: list[list[ShardTask]]) -> list[float]:
        arguments = [[self._arguments(task) for task in tasks] for tasks in assignments]
        merges, losses = [_Merge(array) for array in self.recipe.arrays], []
        assert isinstance(self.pool, Cluster)
        replies = self.pool.at_once(_learn_on_a_copy, self.recipe, arguments)
        for tasks, (results, changes) in zip(assignments, replies, strict=True):
            for task, (loss, users) in zip(tasks, results, strict=True):
                self.users[task.users] = users
                losses.append(loss)
            for merge, change in zip(merges, changes, strict=True):
                merge.add(change)
        for merge in merges:
            merge.apply()
        return losses

    def _arguments(self, task: ShardTask) -> _LearnArguments:
        return self.feedback[task.users], self.users[task.users], task.learning_rate, task.rng


def into_rounds(shards: list[Rows], feedback: Feedback, workers: int) -> Iterator[list[list[int]]]:
    """For each round, the places of the shards that each worker is assigned. A round waits for its slowest worker."""
    degrees = feedback.degrees
    sizes = np.array([degrees[users].sum() for users in shards])
    each = max(_POSITIVES_PER_ITEM * len(feedback.popularity), feedback.shard_size)
    for in_round in np.array_split(np.arange(len(shards)), max(sizes.sum() // (workers * each), 1)):
        loads, assignments = np.zeros(workers), [list[int]() for _ in range(workers)]
        for place in in_round[np.argsort(-sizes[in_round], kind="stable")].tolist():
            assignments[loads.argmin()].append(place)
            loads[loads.argmin()] += sizes[place]
        yield [sorted(own) for own in assignments if own]


class _Merge:
    """Adds up the workers' changes to an array.

    Where n workers all make the same correction to a row, their sum would overshoot, so it is divided by the root
    of n. A row that only one of them moves, or that they move in unrelated directions, gets the whole sum.
    """

    def __init__(self, array: Floats) -> None:
        self._array, self._total, self._squares = array, np.zeros_like(array), np.zeros(len(array), np.float32)

    def add(self, change: Floats) -> None:
        self._total += change
        if change.ndim == 2:
            self._squares += np.vecdot(change, change)

    def apply(self) -> None:
        if self._total.ndim == 2:  # Factors. Adagrad's accumulators are vectors, and are simply summed.
            agreement = np.vecdot(self._total, self._total) / (self._squares + _EPSILON)
            self._total /= np.sqrt(np.maximum(agreement, 1))[:, None]
        self._array += self._total


def _learn(recipe: Recipe, arguments: _LearnArguments) -> _TaskResult:
    shard, users, learning_rate, rng = arguments
    with np.errstate(all="ignore"):  # A fit that diverges shows it in factors that are not finite.
        return recipe.learn(shard, users, learning_rate, rng), users


def _learn_on_a_copy(recipe: Recipe, tasks: list[_LearnArguments]) -> tuple[list[_TaskResult], list[Floats]]:
    """The tasks' results, and the change to each of the recipe's arrays."""
    copy, tasks = deepcopy((recipe, tasks))
    results = [_learn(copy, arguments) for arguments in tasks]
    pairs = zip(copy.arrays, recipe.arrays, strict=True)
    return results, [np.subtract(after, before, out=after) for after, before in pairs]
