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
    negatives: int = 1
    sharpness: float = 1.0
    direction: float = 0.0
    features: bool = False


def candidates(snapshot: Snapshot, options: Options) -> list[Plan]:
    """Plans that suit the log, the safest first. Whatever `options` fixes is the same in all of them."""
    positives = int(np.count_nonzero(snapshot.events.kinds == Kind.POSITIVE))
    factors = 16 if positives < 5_000 else 64
    order = _order(snapshot)
    negatives = int(np.clip(256 / order, 512, 3072))
    features = len(snapshot.features.rows) > 0
    plans = [
        Plan("sequential", factors, 6, 0.5, 0.0, "hard", negatives, sharpness, order, features)
        for sharpness in (10.0, 6.0)
    ]
    plans.append(Plan("bpr", factors, 40, 0.05, 0.02, "uniform" if positives < 200_000 else "hard"))
    plans = [plan for plan in plans if options.model in ("auto", plan.recipe)]
    names = "factors", "epochs", "learning_rate", "regularization", "sampler"
    fixed = {name: value for name in names if (value := getattr(options, name)) is not None}
    return list(dict.fromkeys(replace(plan, **fixed) for plan in plans))


def _order(snapshot: Snapshot) -> float:
    """Moments for each positive: 1 when each has a time of its own, and near 0 when none has."""
    events = snapshot.events
    sample = events[events.users % (len(events) // 100_000 + 1) == 0].of_kind(Kind.POSITIVE)
    moments = np.unique(np.stack([sample.users, sample.times]), axis=1).shape[1]
    return max(round((moments + 1) / (len(sample) + 1), 2), 0.01)
