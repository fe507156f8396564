"""Compiling ahead of the first run."""

from app.ranking.algorithms.options import Options
from app.ranking.data.events import Events, ItemFeatures
from app.ranking.data.snapshot import Snapshot
from app.ranking.tuning.learning import learn


def warm_up() -> None:
    """Compile the kernels of a usual run, by training on a few made-up events."""
    events = Events.of(users=[0, 0, 1, 1], items=[0, 1, 1, 2], times=[0, 1, 2, 3])
    learn(Snapshot(events, 2, 3, ItemFeatures.none()), Options(epochs=1), None, lambda _: None)
