"""Letting go of what results hold about old lists and ended experiments."""

from collections.abc import Collection

from app.domain import times
from app.errors import ConflictError
from app.results import bookkeeping
from app.results.attribution import EARLIER_PERIOD
from app.settings import Settings
from app.store import rewrites
from app.store.books import participants, results
from app.store.rewrites import CHUNK, Job
from app.store.shelves import experiments
from app.store.sql.database import PAUSE_SECONDS, Database


def expire(database: Database, settings: Settings, before: int) -> Job:
    """Drop old events. A stopped experiment that rests on them is first sealed, so that its results stay."""
    stopped = (one for one in database.read(experiments.newest_first) if one.stopped_at)
    if sealed := [one.key for one in stopped if one.started_at - EARLIER_PERIOD < before]:
        yield from bookkeeping.catch_up(database, settings)
        yield from _release(database, sealed)
    yield from rewrites.expire(database, before, settings.vocabulary)
    yield from bookkeeping.catch_up(database, settings)
    database.write(results.forget_lists, before // times.DAY)


def delete_experiment(database: Database, name: str) -> Job:
    experiment = database.read(experiments.read, name)
    if experiment.stopped_at is None:
        raise ConflictError(f"The experiment {name!r} is running. Stop it first.")
    yield from _release(database, [experiment.key])
    database.write(experiments.remove, experiment.key)


def _release(database: Database, experiment_keys: Collection[int]) -> Job:
    user_ids = [""]
    while user_ids := database.read(participants.find_in, experiment_keys, user_ids[-1], CHUNK):
        database.write(participants.release, experiment_keys, user_ids)
        yield PAUSE_SECONDS
