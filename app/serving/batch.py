"""Lists for many users at once, made by the very code that answers a request."""

import asyncio
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass
from typing import NamedTuple, Self

from app.ranking.event_types import EventTypes
from app.ranking.pool import Pool
from app.ranking.profile import Sparse
from app.ranking.scan import Query, answer_all
from app.serving.catalogue import Catalogue
from app.serving.edition import Edition
from app.serving.follower import Follower
from app.serving.histories import History
from app.serving.lists import Draft, Order
from app.serving.options import ListOptions
from app.serving.viewer import Viewer
from app.settings import Settings
from app.store import feed
from app.store.database import Database

PAGE_USERS = 200

# The user's id, the rank from 1, the item's id, its score, and the strategy.
Line = tuple[str, int, str, float, str]


class _Page(NamedTuple):
    user_ids: list[str]
    drafts: list[Draft]
    queries: list[Query]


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

    def on_threads(self, pool: Pool, pages: Iterable[list[History]]) -> Iterator[list[Line]]:
        """The threads only scan. The rest is many short calls, and would have them pass the GIL to and fro."""
        for page, answers in pool.stream(_scan, None, map(self._draft, pages)):
            yield self._finish(page, answers)

    def on_cluster(self, pool: Pool, pages: Iterable[list[History]]) -> Iterator[list[Line]]:
        return pool.stream(Batch._lines, self, pages)

    def _lines(self, histories: list[History]) -> list[Line]:
        return self._finish(*_scan(None, self._draft(histories)))

    def _draft(self, histories: list[History]) -> _Page:
        viewers = [Viewer.of(history, self.edition, self.types) for history in histories]
        drafts = [Draft(Order.of(viewer, self.options), self.catalogue) for viewer in viewers]
        return _Page([history.user_id for history in histories], drafts, [draft.query() for draft in drafts])

    def _finish(self, page: _Page, answers: list[Sparse]) -> list[Line]:
        return [
            (user_id, rank, item["item_id"], item["score"], draft.strategy)
            for user_id, draft, answer in zip(page.user_ids, page.drafts, answers, strict=True)
            for rank, item in enumerate(draft.finish(*answer), self.options.offset + 1)
        ]


def _scan(_: None, page: _Page) -> tuple[_Page, list[Sparse]]:
    return page, answer_all(page.queries)
