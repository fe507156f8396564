"""A recipe with all of its settings, and the few that are worth trying on a log."""

from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from app.ranking.events import Kind, Snapshot
from app.ranking.options import Options, Sampler


@dataclass(frozen=True)
class Plan:
    recipe: Literal["bpr", "sequential"]
    factors: int
    epochs: int
    learning_rate: float
    regularization: float
    sampler: Sampler


def candidates(snapshot: Snapshot, options: Options) -> list[Plan]:
    """Plans that suit the log, the safest first. Whatever `options` fixes is the same in all of them."""
    positives = int(np.count_nonzero(snapshot.events.kinds == Kind.POSITIVE))
    factors = 16 if positives < 5_000 else 64
    plans = [Plan("bpr", factors, 40, 0.05, 0.02, "uniform" if positives < 200_000 else "hard")]
    names = "factors", "epochs", "learning_rate", "regularization", "sampler"
    fixed = {name: value for name in names if (value := getattr(options, name)) is not None}
    return list(dict.fromkeys(replace(plan, **fixed) for plan in plans))
