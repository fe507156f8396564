"""Lists for many users at once, made by the very code that answers a request."""

import asyncio
import sys
from collections.abc import Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, closing
from dataclasses import dataclass
from typing import Self

from app.lists import warnings
from app.lists.draft import Draft
from app.lists.options import ListOptions
from app.lists.plan import Plan, Plans
from app.lists.rank import rank_lists
from app.lists.trial import try_every_strategy
from app.lists.user_context import UserContext
from app.offline.forks import forked_pool
from app.ranking.algorithms.pool import Pool, open_pool
from app.ranking.data.baskets import Baskets
from app.ranking.data.event_types import EventTypes
from app.replica.catalogue import Catalogue
from app.replica.follower import Follower
from app.replica.histories import History
from app.replica.loaded_model import LoadedModel
from app.settings import Settings
from app.store import feed
from app.store.sql.database import Database

PAGE_USERS = 200
_WORTH_FORKING = 2000  # Users, whose lists take about a second.

# The user's id, the rank from 1, the item's id, its score, and the strategy.
Line = tuple[str, int, str, float, str]


@dataclass(frozen=True)
class Batch:
    """One model and one catalogue, as they stood at `position` in the log."""

    loaded_model: LoadedModel
    catalogue: Catalogue
    types: EventTypes
    position: int
    asked: ListOptions
    plan: Plan
    baskets: Mapping[str, Baskets]

    @classmethod
    def now(cls, database: Database, settings: Settings, options: ListOptions) -> Self:
        with closing(Follower(database, settings, try_every_strategy)) as follower:
            asyncio.run(follower.start())
            memory = follower.memory
            plan = Plans(memory).compile(options)
            if options.item_id is not None:
                memory.catalogue.mention(options.item_id, "--item-id")
            baskets = {
                name: memory.ledgers.current(database, memory.types, follower.position, follower.position, wanted)
                for name, wanted in plan.baskets.items()
            }
            return cls(memory.loaded_model, memory.catalogue, memory.types, follower.position, options, plan, baskets)

    @property
    def warnings(self) -> list[str]:
        return (warnings.idle(self.plan.options) if self.asked.item_id is None else []) + self.plan.warnings

    def open_pool(self, settings: Settings, users: int) -> AbstractContextManager[Pool]:
        """Only on Linux is a fork safe from the system's own libraries."""
        if sys.platform == "linux" and users >= _WORTH_FORKING and settings.threads > 1 and not settings.dask_address:
            return forked_pool(settings.threads, self)
        return open_pool(settings.threads, settings.dask_address)

    def pages(self, database: Database, user_ids: Sequence[str]) -> Iterator[list[History]]:
        for start in range(0, len(user_ids), PAGE_USERS):
            page = user_ids[start : start + PAGE_USERS]
            found = {user.id: user for user in database.read(feed.read_whole_users, page, self.position)}
            yield [History(*found[user_id]) if user_id in found else History(user_id) for user_id in page]

    def lines(self, histories: list[History]) -> list[Line]:
        users = (UserContext.of(history, self.loaded_model, self.types) for history in histories)
        lists = rank_lists([Draft(user, self.plan, self.asked, self.catalogue, self.baskets) for user in users])
        ids, first = self.catalogue.ids, self.plan.options.offset + 1
        return [
            (history.user_id, rank, ids[row], score, strategy)
            for history, ((rows, scores, _), _, strategy) in zip(histories, lists, strict=True)
            for rank, (row, score) in enumerate(zip(rows.tolist(), scores.tolist(), strict=True), first)
        ]
