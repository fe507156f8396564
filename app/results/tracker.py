"""Counts this process's lists in memory, and keeps the results current in the background. No list waits for it."""

import asyncio
import logging
import math
import time
import uuid
from collections import Counter, deque
from collections.abc import Awaitable, Callable
from contextlib import suppress
from itertools import count
from random import Random
from typing import NamedTuple, NoReturn, TypedDict

from app.domain import recommendation_ids, times
from app.domain.recommendation_ids import NO_MODEL, NO_PLACEMENT, Origin, ServedList
from app.errors import InvalidError, RatherError
from app.queues import Batcher, BoundedExecutor
from app.results import bookkeeping
from app.settings import Settings
from app.store.books import flushes
from app.store.books.flushes import Flush
from app.store.books.participants import Exposure
from app.store.sql.database import Database
from app.store.sql.head import read_head

INTERVAL_SECONDS = 2
# Figures that may be further behind than this are marked as stale.
PROMISED_SECONDS = 10
# How long a request waits for figures that are newer still.
PATIENCE_SECONDS = 0.7
# While the database is away, later users go uncounted, in all variants alike. So many take about 50 MB.
_MOST_EXPOSURES = 200_000
_EXPOSURES_AT_ONCE = 1000
_CLAIM_SECONDS, _RENEWAL_SECONDS = 20, 5
_STEP_SECONDS, _WAITING = 60, 2048

logger = logging.getLogger(__name__)


class Marks(TypedDict, total=False):
    """What a reply with results must say about them."""

    stale: bool
    warnings: list[str]


class Shown(NamedTuple):
    """A list, as far as the results are concerned."""

    user_id: str | None
    model_version: int | None
    placement: str | None
    strategy: str
    experiment: int
    variant: int
    is_tracked: bool
    is_hidden: bool


class Tracker:
    def __init__(self, database: Database, settings: Settings, is_following: Callable[[], bool]) -> None:
        self._database, self._settings, self._is_following = database, settings, is_following
        self._lists, self._exposures = Counter[Origin](), dict[tuple[str, int, int, int], int]()
        self._unsent, self._numbers, self._process = deque[Flush](), count(1), uuid.uuid4().hex
        self._random, self._booked_at, self._booked_position = Random(), -math.inf, 0
        self._claim, self._claimed_at = bookkeeping.claim(database, settings, _CLAIM_SECONDS), -math.inf
        self._flusher, self._bookkeeper = (BoundedExecutor(name, _STEP_SECONDS) for name in ("flushes", "books"))
        self._flushes = Batcher(self._flush, _WAITING, _WAITING)
        self._bookings = Batcher(self._book, _WAITING, _WAITING)

    def note(self, shown: Shown, signing_key: int, position: int) -> str:
        """Count a list, and give its id. `position` is how far this process has read the log."""
        user_id, model_version, placement, strategy, experiment, variant, is_tracked, is_hidden = shown
        now, is_counted = times.now(), is_tracked and not is_hidden
        origin = Origin(model_version or NO_MODEL, now // times.DAY, placement or NO_PLACEMENT, strategy)
        if is_counted:
            self._lists[origin] += 1
        if experiment and user_id and is_tracked and len(self._exposures) < _MOST_EXPOSURES:
            self._exposures.setdefault((user_id, experiment, variant, position), now)
        served = ServedList(origin, self._random.getrandbits(63), experiment, is_counted)
        return recommendation_ids.issue(served, signing_key)

    async def keep_up(self) -> None:
        await asyncio.gather(self._repeat(self._flushes.ask), self._repeat(self._bookings.ask))

    async def leave(self, seconds: float) -> None:
        """Store the last counts, and give up this process's claim on the books."""
        with suppress(TimeoutError, RatherError):
            async with asyncio.timeout(seconds):
                if self._lists or self._exposures or self._claimed_at > -math.inf:
                    await self._flushes.ask(None)
                    await self._flusher.run(self._database.write, self._claim.release)

    async def flush_exposures(self) -> None:
        """After a merge, so that the account's very next list is of the visitor's variant."""
        if self._exposures or self._unsent:
            with suppress(TimeoutError, RatherError):
                await asyncio.wait_for(self._flushes.ask(None), PATIENCE_SECONDS)

    async def settle(self) -> None:
        """Bring the results up to date if that is quick."""
        with suppress(TimeoutError, RatherError):
            async with asyncio.timeout(PATIENCE_SECONDS):
                await self._flushes.ask(None)
                await self._bookings.ask(None)

    def marks(self, standing: bookkeeping.Standing) -> Marks:
        marks: Marks = {"warnings": standing.warnings} if standing.warnings else {}
        if time.monotonic() - self._booked_at > PROMISED_SECONDS or standing.position < self._booked_position:
            marks["stale"] = True
        return marks

    def close(self) -> None:
        self._flusher.close()
        self._bookkeeper.close()

    async def _repeat(self, work: Callable[[None], Awaitable[None]]) -> NoReturn:
        while True:
            await asyncio.sleep(INTERVAL_SECONDS)
            try:
                if self._is_following():
                    await work(None)
            except RatherError as error:
                logger.info("Results are behind: %s", error)
            except Exception:
                logger.exception("Results are behind")

    async def _flush(self, asked: list[None]) -> list[None]:
        if (now := time.monotonic()) > self._claimed_at + _RENEWAL_SECONDS:
            self._claimed_at = now
            await self._flusher.run(self._database.write, self._claim.acquire)
        await self._send()  # What failed before goes first, and unchanged, since it may have been committed.
        exposures = [Exposure(*meeting, moment) for meeting, moment in self._exposures.items()]
        lists, self._lists, self._exposures = self._lists, Counter(), {}
        for start in range(0, len(exposures) or bool(lists), _EXPOSURES_AT_ONCE):
            some = exposures[start : start + _EXPOSURES_AT_ONCE]
            self._unsent.append(Flush(self._process, next(self._numbers), {} if start else lists, some))
        await self._send()
        return asked

    async def _send(self) -> None:
        while self._unsent:
            try:
                await self._flusher.run(self._database.write, flushes.record, self._unsent[0], times.now())
            except InvalidError as error:  # It would be refused for ever.
                logger.warning("Some lists go uncounted: %s", error)
            self._unsent.popleft()

    async def _book(self, asked: list[None]) -> list[None]:
        started_at, end = time.monotonic(), (await self._bookkeeper.run(self._database.read, read_head)).position
        await self._bookkeeper.finish(bookkeeping.catch_up(self._database, self._settings))
        self._booked_at, self._booked_position = started_at, end
        return asked
