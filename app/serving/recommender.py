"""Answers questions about users and items, each from a memory that has just caught up with the log."""

from contextlib import suppress
from typing import TypeVar

import numpy as np

from app.errors import UnavailableError
from app.ranking.options import Sampler
from app.serving.follower import Follower
from app.serving.gateway import Gateway
from app.serving.lists import Order, list_similar, make_lists
from app.serving.margins import margins_between, summarise
from app.serving.options import Filters, ListOptions, ListRequest
from app.serving.queues import Batcher
from app.serving.replies import ItemList, ListedItem, Margin, Margins, Recommendations, SimilarItems
from app.serving.viewer import NO_VISIT, study
from app.store import catalogue

Reply = TypeVar("Reply", bound=ItemList | Margin | Margins)


class Recommender:
    def __init__(self, follower: Follower, gateway: Gateway) -> None:
        self._follower, self._gateway = follower, gateway
        self._catalogue = follower.catalogue
        self._lists = Batcher(self._make_lists, trip_size=64, capacity=2048)

    async def recommend(
        self,
        user_id: str | None,
        options: ListOptions,
        visit: list[str] | None = None,
        candidates: list[str] | None = None,
    ) -> Recommendations:
        history, stale = await self._follower.catch_up(user_id)
        visit_rows = self._catalogue.rows(visit) if visit else NO_VISIT
        viewer, order = await study(self._follower, history, lambda it: Order.of(it, options, candidates), visit_rows)
        items, strategy = await self._lists.ask(order)
        reply: Recommendations = {
            "user_id": user_id,
            "model_version": viewer.edition.version,
            "strategy": strategy,
            "items": items,
        }
        return _marked(reply, stale or (options.details and not await self._add_details(items)))

    async def answer(self, request: ListRequest) -> Recommendations:
        if request.candidates is not None and "k" not in request.model_fields_set:
            request = request.model_copy(update={"k": len(request.candidates)})
        reply = await self.recommend(request.user_id, request, request.history, request.candidates)
        named = dict.fromkeys([*request.history, *(request.candidates or [])])
        reply["unknown_items"] = [item_id for item_id in named if item_id not in self._catalogue]
        return reply

    async def similar(self, item_id: str, filters: Filters) -> SimilarItems:
        _, stale = await self._follower.catch_up(None)
        edition, row = self._follower.edition, self._catalogue.row(item_id, "item_id")
        items, strategy = list_similar(edition.scorer, self._catalogue, row, filters)
        reply: SimilarItems = {
            "item_id": item_id,
            "model_version": edition.version,
            "strategy": strategy,
            "items": items,
        }
        return _marked(reply, stale or (filters.details and not await self._add_details(items)))

    async def margin(self, user_id: str, positive: str, negative: str) -> Margin:
        history, stale = await self._follower.catch_up(user_id)
        rows = np.array(
            [self._catalogue.row(positive, "positive"), self._catalogue.row(negative, "negative")], np.int32
        )
        viewer, _ = await study(self._follower, history, lambda it: it.profile)
        return _marked(margins_between(user_id, viewer, self._catalogue.ids, rows[:1], rows[1:])[0], stale)

    async def margins(self, user_id: str, n: int, sampler: Sampler) -> Margins:
        history, stale = await self._follower.catch_up(user_id)
        random = np.random.default_rng()
        viewer, triples = await study(
            self._follower, history, lambda it: it.edition.scorer.triples(it.profile, n, sampler, random)
        )
        return _marked(summarise(margins_between(user_id, viewer, self._catalogue.ids, *triples)), stale)

    async def _make_lists(self, orders: list[Order]) -> list[tuple[list[ListedItem], str]]:
        return make_lists(orders, self._catalogue)

    async def _add_details(self, entries: list[ListedItem]) -> bool:
        """Titles stay in the database. While it is away, the list goes out without them."""
        by_id = {entry["item_id"]: entry for entry in entries}
        if self._follower.outage is None:
            with suppress(UnavailableError):
                for item in await self._gateway.read(catalogue.read, by_id, with_vectors=False):
                    entry, listing = by_id[item.id], item.listing
                    entry.update(
                        {
                            "title": listing.title,
                            "categories": listing.categories,
                            "attributes": listing.attributes,
                        }
                    )
                return True
        return False


def _marked(reply: Reply, stale: bool) -> Reply:
    if stale:
        reply["stale"] = True
    return reply
