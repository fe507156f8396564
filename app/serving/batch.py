"""Lists for many users at once, made by the very code that answers a request."""

import asyncio
from collections.abc import Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass
from typing import Self

from app.ranking.event_types import EventTypes
from app.serving.catalogue import Catalogue
from app.serving.edition import Edition
from app.serving.follower import Follower
from app.serving.histories import History
from app.serving.lists import Order, make_lists
from app.serving.options import ListOptions
from app.serving.viewer import Viewer
from app.settings import Settings
from app.store import feed
from app.store.database import Database

PAGE_USERS = 200

# The user's id, the rank from 1, the item's id, its score, and the strategy.
Line = tuple[str, int, str, float, str]


@dataclass(frozen=True)
class Batch:
    """One model and one catalogue, as they stood at `position` in the log."""

    edition: Edition
    catalogue: Catalogue
    types: EventTypes
    position: int
    options: ListOptions

    @classmethod
    def now(cls, database: Database, settings: Settings, options: ListOptions) -> Self:
        with closing(Follower(database, settings)) as follower:
            asyncio.run(follower.start())
            return cls(follower.edition, follower.catalogue, follower.types, follower.position, options)

    def pages(self, database: Database, user_ids: Sequence[str]) -> Iterator[list[History]]:
        for start in range(0, len(user_ids), PAGE_USERS):
            page = user_ids[start : start + PAGE_USERS]
            found = {user.id: user for user in database.read(feed.read_whole_users, page, self.position)}
            yield [History(*found[user_id]) if user_id in found else History(user_id) for user_id in page]

    def lines(self, page: list[History]) -> list[Line]:
        orders = [Order.of(Viewer.of(history, self.edition, self.types), self.options) for history in page]
        return [
            (history.user_id, rank, item["item_id"], item["score"], strategy)
            for history, (items, strategy) in zip(page, make_lists(orders, self.catalogue), strict=True)
            for rank, item in enumerate(items, self.options.offset + 1)
        ]
