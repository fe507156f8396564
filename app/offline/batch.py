"""Lists for many users at once, made by the very code that answers a request."""

import asyncio
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass
from typing import NamedTuple, Self

from app.lists.arrange import ListBuilder, ListSpec
from app.lists.options import ListOptions
from app.lists.placements import with_placement
from app.lists.plan import criteria_of
from app.lists.selection import Selection
from app.lists.strategies import baskets_wanted
from app.lists.trial import try_every_strategy
from app.lists.user_context import UserContext
from app.lists.warnings import warnings_about
from app.ranking.algorithms.pool import Pool
from app.ranking.data.baskets import Baskets
from app.ranking.data.event_types import EventTypes
from app.ranking.scoring.top_k import Query, answer_all
from app.ranking.signals.signal import Sparse
from app.replica.catalogue import Catalogue
from app.replica.follower import Follower
from app.replica.histories import History
from app.replica.loaded_model import LoadedModel
from app.settings import Settings
from app.store import feed
from app.store.sql.database import Database

PAGE_USERS = 200

# The user's id, the rank from 1, the item's id, its score, and the strategy.
Line = tuple[str, int, str, float, str]


class _Page(NamedTuple):
    user_ids: list[str]
    builders: list[ListBuilder]
    queries: list[Query]


@dataclass(frozen=True)
class Batch:
    """One model and one catalogue, as they stood at `position` in the log."""

    loaded_model: LoadedModel
    catalogue: Catalogue
    types: EventTypes
    position: int
    options: ListOptions
    selection: Selection
    baskets: Mapping[str, Baskets]

    @classmethod
    def now(cls, database: Database, settings: Settings, options: ListOptions) -> Self:
        with closing(Follower(database, settings, try_every_strategy)) as follower:
            asyncio.run(follower.start())
            memory = follower.memory
            options = with_placement(options, memory.placements)
            if options.item_id is not None:
                memory.catalogue.row(options.item_id, "--item-id")
            baskets = {
                name: memory.ledgers.current(database, memory.types, follower.position, follower.position, wanted)
                for name, wanted in baskets_wanted(options).items()
            }
            known = memory.catalogue
            selection = known.selections.select(criteria_of(options))
            return cls(memory.loaded_model, known, memory.types, follower.position, options, selection, baskets)

    @property
    def warnings(self) -> list[str]:
        return warnings_about(
            self.options, self.selection, self.catalogue, self.types, self.options.item_id is not None
        )

    def pages(self, database: Database, user_ids: Sequence[str]) -> Iterator[list[History]]:
        for start in range(0, len(user_ids), PAGE_USERS):
            page = user_ids[start : start + PAGE_USERS]
            found = {user.id: user for user in database.read(feed.read_whole_users, page, self.position)}
            yield [History(*found[user_id]) if user_id in found else History(user_id) for user_id in page]

    def on_threads(self, pool: Pool, pages: Iterable[list[History]]) -> Iterator[list[Line]]:
        """Only the scans run on threads. The rest is many short calls, which would contend for the GIL."""
        for page, answers in pool.stream(_scan, None, map(self._prepare, pages)):
            yield self._finish(page, answers)

    def on_cluster(self, pool: Pool, pages: Iterable[list[History]]) -> Iterator[list[Line]]:
        return pool.stream(Batch._lines, self, pages)

    def _lines(self, histories: list[History]) -> list[Line]:
        return self._finish(*_scan(None, self._prepare(histories)))

    def _prepare(self, histories: list[History]) -> _Page:
        users = [UserContext.of(history, self.loaded_model, self.types) for history in histories]
        specs = [ListSpec.of(user, self.options, self.selection, self.catalogue, self.baskets) for user in users]
        builders = [ListBuilder(spec, self.catalogue) for spec in specs]
        return _Page([history.user_id for history in histories], builders, [builder.query() for builder in builders])

    def _finish(self, page: _Page, answers: list[Sparse]) -> list[Line]:
        made = map(ListBuilder.finish, page.builders, answers)
        return [
            (user_id, rank, item["item_id"], item["score"], strategy)
            for user_id, (items, strategy) in zip(page.user_ids, made, strict=True)
            for rank, item in enumerate(items, self.options.offset + 1)
        ]


def _scan(_: None, page: _Page) -> tuple[_Page, list[Sparse]]:
    return page, answer_all(page.queries)
