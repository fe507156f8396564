"""One serving process, from start to stop."""

import asyncio
import gc
import logging
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager, suppress
from typing import Concatenate, NoReturn

from threadpoolctl import threadpool_limits

from app.api import metrics
from app.errors import CompilingError, OverloadedError, QueryError, RatherError, UnavailableError, UnfitError
from app.ingest.changes import Change, Receipt
from app.ingest.writer import Writer
from app.lists.recommender import Recommender
from app.lists.trial import try_every_strategy
from app.replica.follower import Follower
from app.replica.kernels import Kernels
from app.results import bookkeeping
from app.results.tracker import Marks, Tracker
from app.settings import Settings
from app.store.async_database import AsyncDatabase
from app.store.sql.database import Arguments, Connection, Database, Result
from app.store.sql.schema import migrate

POLL_SECONDS = 0.5
# A request that arrives during start-up waits this long for it.
START_SECONDS = 30
LAST_FLUSH_SECONDS = 2
# A full collection walks every cached history, which stalls requests for a tenth of a second. These make it rare.
_COLLECTOR_THRESHOLDS = 5000, 4, 500

logger = logging.getLogger(__name__)


class Service:
    def __init__(self, settings: Settings, owns_process: bool = False) -> None:
        """Only a service that `owns_process` changes how all of it runs kernels, BLAS and the garbage collector."""
        self.settings, self._kernels, self._owns_process = settings, Kernels(owns_process), owns_process
        self._blocking_database = Database(settings.database_url.get_secret_value())
        self.database = AsyncDatabase(self._blocking_database)
        self.follower = Follower(self._blocking_database, settings, try_every_strategy, self._kernels)
        self.tracker = Tracker(self._blocking_database, settings, lambda: self.follower.is_following)
        self.recommender = Recommender(self.follower, self.tracker, self.database, settings.threads)
        self.vocabulary = settings.vocabulary
        self._writer = Writer(self._blocking_database, self.database, self.vocabulary)
        # For each sender of signed requests, a warning while its latest one stands refused.
        self.refusals: dict[str, str] = {}
        self.has_started = False
        self._problem: Exception | None = None
        self._attempted = asyncio.Event()

    @asynccontextmanager
    async def running(self) -> AsyncIterator[None]:
        """Starts in the background, so that the process is alive even while the database is not."""
        following, tracking = asyncio.create_task(self._follow()), asyncio.create_task(self.tracker.keep_up())
        try:
            yield
        finally:
            following.cancel()
            tracking.cancel()
            await self.tracker.leave(LAST_FLUSH_SECONDS)
            self.tracker.close()
            self._kernels.close()
            self.database.close()
            self._writer.close()
            self.follower.close()
            self.recommender.close()
            self._blocking_database.close()

    async def read_results(
        self,
        query: Callable[Concatenate[Connection, Arguments], Result],
        *args: Arguments.args,
        **kwargs: Arguments.kwargs,
    ) -> tuple[Result, Marks]:
        await self.tracker.settle()
        before = await self.database.read(bookkeeping.read_standing)
        result = await self.database.read(query, *args, **kwargs)
        # Asked on both sides, since a recount under new rules may begin or end meanwhile.
        return result, self.tracker.marks(min(before, await self.database.read(bookkeeping.read_standing)))

    async def apply(self, change: Change) -> Receipt:
        receipt = await self._writer.apply(change)
        if size := len(change.events) + sum(update.size for update in change.orders):
            metrics.count_events(receipt.new_events, max(size - receipt.new_events - receipt.erased, 0))
        if change.merges or change.logins:
            await self.tracker.flush_exposures()
        return receipt

    async def wait_until_started(self) -> None:
        with suppress(TimeoutError):
            await asyncio.wait_for(self._attempted.wait(), START_SECONDS)
        self._require_started()

    def require_ready(self) -> None:
        """Raise unless lists can be served. In an outage they can, from memory."""
        self._require_started()
        outage = self.follower.outage
        if self.follower.defect or (outage and not isinstance(outage, UnavailableError | QueryError)):
            raise UnavailableError("This process cannot make lists just now. Its log says why.")

    def _require_started(self) -> None:
        if self.has_started:
            return
        if isinstance(self._problem, CompilingError):
            raise CompilingError
        # An outage's message names hosts, and anyone may ask for health.
        if isinstance(self._problem, RatherError) and not isinstance(self._problem, UnavailableError):
            raise UnavailableError(f"The service cannot start. {self._problem}")
        raise UnavailableError("The service is starting, or waiting for its database. Retry shortly.")

    async def _follow(self) -> NoReturn:
        """Keeps up between requests too, so that none finds a backlog, and the end of an outage is noticed."""
        while True:
            problem: Exception | None
            try:
                if not self.has_started:
                    await self._start()
                with suppress(OverloadedError):
                    await self.follower.catch_up()
                self.follower.check()
                problem = self.follower.defect or self.follower.outage
            except Exception as error:
                problem = error
            if str(problem) != str(self._problem):
                is_expected = isinstance(problem, RatherError) and not isinstance(problem, UnfitError)
                unexpected = None if is_expected else problem
                logger.warning("%s", problem or "Lists are current again.", exc_info=unexpected)
            self._problem = problem
            self._attempted.set()
            await asyncio.sleep(POLL_SECONDS)

    async def _start(self) -> None:
        await asyncio.to_thread(migrate, self._blocking_database)
        await self._kernels.prepare()
        await self.follower.start()
        if self._owns_process:
            # A request's products are small, and idle BLAS threads would spin on the other requests' cores.
            threadpool_limits(1, "blas")
            # What exists now is long-lived, so the collector need not walk it again during a request.
            gc.collect()
            gc.freeze()
            gc.set_threshold(*_COLLECTOR_THRESHOLDS)
        self.has_started = True
