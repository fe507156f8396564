"""One run: claim it, take a snapshot, learn, and publish."""

import logging
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import fields

from app.errors import DamagedError, MissingTableError, RatherError, UnavailableError, describe_lack_of_memory
from app.ranking.algorithms.options import Options, Progress
from app.ranking.formats.models import read_model
from app.ranking.model.model import Model
from app.ranking.tuning.learning import learn
from app.settings import Settings
from app.store.sql import commits
from app.store.sql.commits import Commit
from app.store.sql.database import Connection, Database, Transaction, give_way
from app.store.sql.head import read_head
from app.store.sql.leases import TRAINER, Lease, LeaseLostError
from app.store.training import blobs, models, runs
from app.store.training.models import StoredModel
from app.store.training.runs import Run
from app.training.publication import Result, publish, why_unfit
from app.training.schedule import why_not_due
from app.training.scope import TopUp, WholeRun, decide
from app.training.snapshot import take_snapshot

logger = logging.getLogger(__name__)


def options_from(settings: Settings) -> Options:
    return Options(**{field.name: getattr(settings, field.name) for field in fields(Options)})


def train(
    database: Database, settings: Settings, show: Progress = lambda _: None, only_if_due: bool = False
) -> Run | None:
    """Carry out one run to its end. None means that another process is training, or that none is due."""
    lease = Lease(database, TRAINER, settings.lease_seconds)

    def claim(transaction: Transaction) -> Run | None:
        if only_if_due and why_not_due(transaction.connection, settings.train_interval):
            return None
        return runs.start(transaction) if lease.acquire(transaction) else None

    if (run := database.write(claim)) is None:
        return None
    with lease.kept():
        if run.state == "running":
            run = _carry_out(database, settings, lease, run, show)
        with suppress(UnavailableError, LeaseLostError):  # The run has its outcome, and the next one sweeps too.
            _sweep(lease)
        return run


def _carry_out(database: Database, settings: Settings, lease: Lease, run: Run, show: Progress) -> Run:
    recorded_at = time.monotonic()

    def progress(share: float) -> None:
        nonlocal recorded_at
        show(share)
        if time.monotonic() - recorded_at > 1:
            with suppress(UnavailableError):  # The database may be back before the result is ready.
                lease.write(runs.set_progress, run.id, share)
            recorded_at = time.monotonic()

    def note_scope(scope: runs.Scope, reason: str) -> None:
        lease.write(runs.set_scope, run.id, scope, reason)

    try:
        result, objection = _learn(database, settings, progress, note_scope)
        if objection:
            return lease.write(runs.finish, run.id, "rejected", objection, result.head.data_changes)
        return publish(database, lease, run, result)
    except (UnavailableError, MissingTableError, LeaseLostError):
        raise  # The run stays open, for the next holder of the lease.
    except (KeyboardInterrupt, SystemExit):
        with suppress(UnavailableError, LeaseLostError):
            lease.write(runs.put_back, run.id)
        raise
    except Exception as error:
        logger.exception("Run %d failed", run.id)
        return lease.write(runs.finish, run.id, "failed", _describe(error))


def _learn(
    database: Database, settings: Settings, progress: Progress, note_scope: Callable[[runs.Scope, str], object]
) -> tuple[Result, str | None]:
    """Also says why the result must not be stored, if it has failed its trial. A failed top-up becomes a whole run."""
    started_at, options = Commit.of(database.read(read_head)), options_from(settings)
    previous, stored = database.read(_active_model)
    try:
        scope = decide(database, settings.vocabulary, options, previous, stored)
        if isinstance(scope, TopUp):
            database.read(commits.require, started_at, scope.head)  # Or the model's rows would not be the snapshot's.
            note_scope("top-up", scope.reason)
            result = scope.learn(options, progress)
            if not (objection := result.outcome.reason or why_unfit(result)):
                return result, None
            scope = WholeRun(f"A top-up was tried first. {objection}")
    except (RatherError, MemoryError):
        raise
    except Exception as error:
        logger.exception("A top-up has failed, so the whole log is read")
        scope = WholeRun(f"A top-up was tried first, and failed with {_describe(error)}")
    note_scope("whole", scope.reason)
    may_spill = bool(options.dask_address) and options.model != "bpr"
    snapshot, head = take_snapshot(database, settings.vocabulary, stored.position if stored else 0, may_spill)
    database.read(commits.require, started_at, head)
    result = Result.of(learn(snapshot, options, previous, progress), snapshot, head)
    del snapshot, previous  # The trial needs the memory.
    return result, why_unfit(result)


def _describe(error: Exception) -> str:
    return describe_lack_of_memory(error) if isinstance(error, MemoryError) else f"{type(error).__name__}: {error}"


def _sweep(lease: Lease) -> None:
    blobs.sweep(lease)
    while lease.write(lambda transaction: commits.delete_some_old(transaction.connection, transaction.head)):
        give_way()


def _active_model(connection: Connection) -> tuple[Model, StoredModel] | tuple[None, None]:
    if version := read_head(connection).model_version:
        stored = models.read(connection, version)
        with suppress(DamagedError):  # Then this run starts afresh, and replaces it.
            return read_model(blobs.load(connection, stored.blob)), stored
    return None, None
