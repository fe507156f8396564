"""The worker's thread that keeps the catalogue current. Of all workers, the one that holds the lease pulls."""

import logging
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from typing import NoReturn

from app.domain import times
from app.domain.addresses import host_of
from app.errors import InvalidError, MissingTableError, RatherError, UnavailableError, describe_lack_of_memory
from app.ingest.files.options import Options, Reporter
from app.ingest.pull.client import PullError
from app.ingest.pull.source import pulled
from app.settings import Settings
from app.store.items import pulls
from app.store.items.pulls import Pulls
from app.store.sql import leases
from app.store.sql.database import Database
from app.store.sql.leases import IMPORT, PULLER, Lease, LeaseLostError
from app.store.sql.schema import check_whole

POLL_SECONDS = 0.5
FIRST_RETRY_SECONDS = 15
# Shopify sends a product webhook with every order. A rest after each pull spares a busy shop endless ones.
LEAST_REST_SECONDS, RESTS_PER_PULL = 2, 4
# A feed may come from a cache, and lag behind the webhook that brought its pull forward.
SECOND_LOOK_SECONDS = 60
_LONGEST_RETRY_AFTER = 3600
_STOP_SECONDS = 3
_MOST_WARNINGS, _LONGEST_MESSAGE = 10, 1000
_INTERRUPTIONS = UnavailableError, MissingTableError, LeaseLostError

logger = logging.getLogger(__name__)


class _Stopped(BaseException):
    pass


@contextmanager
def pulling(database: Database, settings: Settings, address: str) -> Iterator[None]:
    """On a thread of its own, so that no training holds a pull up."""
    stopping = threading.Event()
    thread = threading.Thread(target=_Puller(database, settings, address, stopping).run, name="puller", daemon=True)
    thread.start()
    try:
        yield
    finally:
        stopping.set()
        thread.join(_STOP_SECONDS)  # It may be waiting for a silent server.


def seconds_to_next(failures: int, interval: float, retry_after: float) -> float:
    if not failures:
        return interval
    backed_off: float = min(interval, FIRST_RETRY_SECONDS * 2 ** min(failures - 1, 32))
    return max(backed_off, min(retry_after, _LONGEST_RETRY_AFTER))


class _Puller:
    def __init__(self, database: Database, settings: Settings, address: str, stopping: threading.Event) -> None:
        self._database, self._address, self._stopping = database, address, stopping
        self._interval, self._lease = settings.catalogue_interval, Lease(database, PULLER, settings.lease_seconds)
        self._lease_seconds, self._awake_at = settings.lease_seconds, time.monotonic()

    def run(self) -> None:
        with suppress(_Stopped):
            while not self._stopping.wait(POLL_SECONDS):
                try:
                    self._take_turn()
                except _INTERRUPTIONS:
                    continue  # The worker's own thread migrates, and logs any outage.
                except Exception:
                    logger.exception("The puller has failed, and will start again.")
                    self._stopping.wait(FIRST_RETRY_SECONDS)

    def _take_turn(self) -> None:
        # Asked first without the lock, so that a waiting worker holds up no writer.
        if not self._database.read(leases.is_held, PULLER):
            self._database.read(check_whole)
            if self._database.write(self._lease.acquire):
                with self._lease.kept():
                    self._keep_current()

    def _keep_current(self) -> NoReturn:
        """The first pull comes at once, which also completes one that another worker left unfinished."""
        host, stored = host_of(self._address), self._database.read(pulls.read)
        state = stored if stored and stored.source == host else Pulls(host)
        was_hastened = False
        while True:
            started_at = time.monotonic()
            state = replace(state, tried_at=times.now(), is_under_way=False)
            self._lease.write(pulls.save, replace(state, is_under_way=True))
            state, retry_after = self._try(state)
            self._lease.write(pulls.save, state)
            wait = seconds_to_next(state.failures, self._interval, retry_after)
            rest = max(LEAST_REST_SECONDS, RESTS_PER_PULL * (time.monotonic() - started_at))
            if was_hastened and not state.failures:
                wait = min(wait, max(rest, SECOND_LOOK_SECONDS))
            was_hastened = self._wait(wait if state.failures else rest, wait)

    def _wait(self, least: float, most: float) -> bool:
        """Returns whether a webhook has asked for the next pull."""
        began_at = time.monotonic()
        while (waited := time.monotonic() - began_at) < most:
            if waited >= least and self._database.read(pulls.is_hastened):
                break
            self._pause(POLL_SECONDS)
        return self._database.read(pulls.is_hastened)

    def _try(self, state: Pulls) -> tuple[Pulls, float]:
        """Also returns the seconds for which the shop has asked to be left alone."""
        try:
            return self._pull(state), 0
        except _INTERRUPTIONS:
            raise
        except Exception as error:
            problem = _storable(_describe(error))
            logger.warning("The catalogue was not pulled: %s", problem, exc_info=not isinstance(error, RatherError))
            retry_after = error.retry_after if isinstance(error, PullError) else 0
            return replace(state, failures=state.failures + 1, error=problem), retry_after

    def _pull(self, state: Pulls) -> Pulls:
        warnings: list[str] = []
        reporter = Reporter(lambda _: None, warnings.append, self._progress)
        with pulled(self._address, Options(), reporter, self._pause) as checked, self._lease.another(IMPORT).kept():
            new = checked.store(self._database)
        changed = new + checked.changed
        if changed or checked.retired:
            logger.info("Pulled %d items: %d new or changed, %d retired.", checked.size, changed, checked.retired)
        state = replace(state, failures=0, error=None, warnings=list(map(_storable, warnings[:_MOST_WARNINGS])))
        return replace(state, succeeded_at=times.now(), items=checked.size, changed=changed, retired=checked.retired)

    @contextmanager
    def _progress(self, _: str) -> Iterator[Callable[[float], None]]:
        self._pause(0)
        yield lambda _: self._pause(0)

    def _pause(self, seconds: float) -> None:
        """After a stall another worker may have stored a newer catalogue, so this one must still hold the lease."""
        if self._stopping.wait(seconds):
            raise _Stopped
        if time.monotonic() - self._awake_at > self._lease_seconds / 2:
            self._lease.write(lambda _: None)
            self._awake_at = time.monotonic()


def _describe(error: Exception) -> str:
    if isinstance(error, InvalidError):
        return f"{error} Flags are for `rather import-items URL`, which pulls once."
    if isinstance(error, MemoryError):
        return describe_lack_of_memory(error)
    if isinstance(error, RatherError | OSError):
        return str(error)
    return f"An unexpected {type(error).__name__}. The worker's log has the details."


def _storable(message: str) -> str:
    return "".join(filter(str.isprintable, message[:_LONGEST_MESSAGE]))
