"""One run: claim it, take a snapshot, learn, and publish."""

import logging
import time
from collections.abc import Iterator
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
from app.training.publication import Product, publish, why_unfit
from app.training.schedule import why_not_due
from app.training.snapshot import take_snapshot
from app.training.top_up import top_up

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

    try:
        for product in _attempts(database, settings, progress):
            if not (objection := why_unfit(product)):
                return publish(database, lease, run, product)
        return lease.write(runs.finish, run.id, "rejected", objection, product.head.data_changes)
    except (UnavailableError, MissingTableError, LeaseLostError):
        raise  # The run stays open, for the next holder of the lease.
    except (KeyboardInterrupt, SystemExit):
        with suppress(UnavailableError, LeaseLostError):
            lease.write(runs.put_back, run.id)
        raise
    except Exception as error:
        logger.exception("Run %d failed", run.id)
        return lease.write(runs.finish, run.id, "failed", _describe(error))


def _attempts(database: Database, settings: Settings, progress: Progress) -> Iterator[Product]:
    """A top-up if one will do, and then a whole run, which owes nothing to the last checkpoint."""
    started_at, options = Commit.of(database.read(read_head)), options_from(settings)
    previous, stored = database.read(_active_model)
    try:
        product = top_up(database, settings, options, previous, stored, progress) if previous and stored else None
    except (RatherError, MemoryError):
        raise
    except Exception:
        logger.exception("A top-up has failed, so the whole log is read")
        product = None
    if product:
        database.read(commits.require, started_at, product.head)  # Or the model's rows would not be the snapshot's.
        yield product
    may_spill = bool(options.dask_address) and options.model != "bpr"
    snapshot, head = take_snapshot(database, settings.vocabulary, stored.position if stored else 0, may_spill)
    database.read(commits.require, started_at, head)
    product = Product.of(learn(snapshot, options, previous, progress), snapshot, head)
    del snapshot, previous  # The trial and the stored form need the memory.
    yield product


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
