"""What `fit` asks of a recipe."""

from typing import NamedTuple, Protocol

import numpy as np

from app.ranking.events import Floats, Rows


class Learned(NamedTuple):
    """The arrays of `Factors` that a recipe decides, as copies that further learning leaves alone."""

    users: Floats
    items: Floats
    contexts: Floats
    gains: Floats


class Recipe(Protocol):
    def shards(self, rng: np.random.Generator) -> list[Rows]:
        """Deal the users into the shards of one epoch."""

    def learn(self, shard: Rows, rate: float, rng: np.random.Generator) -> float:
        """Go once through one shard's positives and return their loss. Shards run at the same time."""

    def learned(self) -> Learned: ...
