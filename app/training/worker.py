"""The background worker: trains when a run is due, and drops expired events."""

import logging
import time
from typing import NoReturn

from app.domain import times
from app.errors import MissingTableError, UnavailableError
from app.results.retention import expire
from app.settings import Settings
from app.store.sql.database import Database
from app.store.sql.leases import WORKER, Lease, LeaseLostError
from app.store.sql.schema import check_whole, migrate
from app.training.run import train
from app.training.schedule import why_not_due

POLL_SECONDS = 0.5
RETRY_SECONDS = 2
EXPIRY_SECONDS = 3600

logger = logging.getLogger(__name__)


def work(database: Database, settings: Settings) -> NoReturn:
    """Go on until the process is stopped, through any outage or restore. Any other error ends the worker."""
    is_migrated = False
    while True:
        try:
            if not is_migrated:  # Only once: making tables in the middle of a restore would break it.
                migrate(database)
                is_migrated = True
            database.read(check_whole)
            with Lease(database, WORKER, settings.lease_seconds).kept():
                _keep_up(database, settings)
        except (UnavailableError, MissingTableError, LeaseLostError) as error:
            logger.warning("%s", error)
            time.sleep(RETRY_SECONDS)


def _keep_up(database: Database, settings: Settings) -> NoReturn:
    next_expiry = time.monotonic()
    while True:
        if settings.retention_days and time.monotonic() >= next_expiry:
            retention = round(settings.retention_days * times.DAY)
            for pause in expire(database, settings, times.now() - retention):
                time.sleep(pause)
            next_expiry = time.monotonic() + min(EXPIRY_SECONDS, retention / times.SECOND)
        # Asked first without the lock, so that an idle worker holds up no writer.
        is_due = not database.read(why_not_due, settings.train_interval)
        if is_due and (run := train(database, settings, only_if_due=True)):
            logger.info("Run %d %s: %s", run.id, run.state, run.reason or f"model {run.model_version}")
        time.sleep(POLL_SECONDS)
