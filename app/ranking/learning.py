"""One run: from a snapshot of the log to a model, or the reason why there is none."""

from dataclasses import asdict, dataclass, field
from typing import Any, Literal

import numpy as np

from app.ranking.blend.weights import Blend
from app.ranking.events import Kind, Snapshot
from app.ranking.model import Model
from app.ranking.options import Options, Progress
from app.ranking.recipes import candidates, fit


@dataclass(frozen=True)
class Outcome:
    state: Literal["published", "rejected", "skipped"]
    reason: str | None = None
    model: Model | None = None
    settings: dict[str, Any] = field(default_factory=dict)
    metrics: dict[str, Any] | None = None
    losses: list[float] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)


def learn(snapshot: Snapshot, options: Options, previous: Model | None, progress: Progress) -> Outcome:
    items = snapshot.events.items[snapshot.events.kinds == Kind.POSITIVE]
    if not len(items) or items.min() == items.max():
        return Outcome("skipped", "Training needs positive events on at least two items.")
    result = fit(snapshot, candidates(snapshot, options)[0], options, progress)
    if not np.isfinite(result.factors.items).all():
        return Outcome("rejected", "Training diverged. Lower RATHER_LEARNING_RATE, or leave it unset.")
    model = Model(result.factors, Blend.default() if options.blend else None)
    return Outcome("published", None, model, asdict(result.plan), None, result.losses)
