"""Answers questions about users and items, each from a memory that has just caught up with the log."""

import asyncio
from collections.abc import Callable, Sequence
from contextlib import nullcontext, suppress
from itertools import groupby
from operator import itemgetter
from typing import Any, NamedTuple, Self, TypeVar, cast

import numpy as np

from app.api.async_database import AsyncDatabase
from app.errors import InvalidError, OverloadedError, QueryError, UnavailableError
from app.lists.arrange import ListBuilder, ListSpec, Made, make_lists, make_page
from app.lists.experiments import Assignment, assign
from app.lists.margins import margins_between, summarise
from app.lists.options import MAX_PAGE_ITEMS, ListOptions, ListRequest, PageRequest, PlacementOptions, Visitor
from app.lists.placements import with_placement
from app.lists.plan import criteria_of
from app.lists.replies import ItemList, ListedItem, Margin, Margins, Page, Recommendations, SimilarItems
from app.lists.strategies import baskets_wanted
from app.lists.user_context import UserContext
from app.lists.warnings import overridden, warnings_about
from app.queues import Batcher
from app.ranking.algorithms.options import Sampler
from app.ranking.data.events import NO_ROWS, Rows
from app.replica.follower import WAITING_REQUESTS, Follower
from app.replica.histories import History
from app.replica.memory import Memory
from app.store.items import catalogue

_LISTS_PER_SCAN = 64
_AT_ONCE = nullcontext()

Result = TypeVar("Result")
Reply = TypeVar("Reply", bound=ItemList | Margin | Margins)
Note = Callable[[Memory, ListOptions, Assignment | None, Recommendations], None]


class _Placed(NamedTuple):
    """A list's options as they were asked for, and with those of its placement and variant."""

    asked: ListOptions
    options: ListOptions
    assignment: Assignment | None

    @classmethod
    def of(cls, asked: ListOptions, memory: Memory, user_id: str | None, history: History) -> Self:
        experiment = memory.experiments.get(asked.placement) if asked.placement else None
        assignment = assign(experiment, user_id, history) if experiment and user_id is not None else None
        options = with_placement(asked, memory.placements, assignment.variant if assignment else None)
        return cls(asked, options.settled(), assignment)


class Recommender:
    def __init__(self, follower: Follower, database: AsyncDatabase, note: Note) -> None:
        self._follower, self._database, self._note = follower, database, note
        self._lists = Batcher(self._make_lists, _LISTS_PER_SCAN, WAITING_REQUESTS)

    async def recommend(self, user_id: str | None, options: ListOptions) -> Recommendations:
        return (await self._serve(user_id, [options]))[0]

    async def answer(self, request: ListRequest) -> Recommendations:
        return (await self._serve(request.user_id, [request], request, request.candidates))[0]

    async def page(self, request: PageRequest) -> Page:
        return {"lists": await self._serve(request.user_id, request.options(), request)}

    async def related(self, user_id: str | None, item_id: str, options: ListOptions) -> SimilarItems:
        """Like `recommend`, for an item that must exist."""
        [reply] = await self._serve(user_id, [options.model_copy(update={"item_id": item_id})], required=item_id)
        return cast(
            SimilarItems, {"item_id": item_id} | {name: value for name, value in reply.items() if name != "user_id"}
        )

    async def margin(self, user_id: str, positive: str, negative: str, options: ListOptions | None) -> Margin:
        memory, history, stale = await self._follower.catch_up(user_id)
        known, within = memory.catalogue, None
        rows = np.array([known.row(positive, "positive"), known.row(negative, "negative")], np.int32)
        if options:
            [spec], lags = await self._specs(memory, history, [_Placed.of(options, memory, user_id, history).options])
            user, within, stale = spec.question.user, ListBuilder(spec, known), stale or lags
        else:
            user, _ = await self._with_context(memory, history, lambda it: it.profile)
        return _marked(margins_between(user_id, user, known.ids, rows[:1], rows[1:], within)[0], stale)

    async def margins(self, user_id: str, n: int, sampler: Sampler) -> Margins:
        memory, history, stale = await self._follower.catch_up(user_id)
        random = np.random.default_rng()
        user, triples = await self._with_context(memory, history, lambda it: it.triples(n, sampler, random))
        return _marked(summarise(margins_between(user_id, user, memory.catalogue.ids, *triples)), stale)

    async def warnings(self, options: PlacementOptions) -> list[str]:
        memory, _, _ = await self._follower.catch_up(None)
        selection = await self._follower.select(memory, criteria_of(options))
        return warnings_about(options, selection, memory.catalogue, memory.types)

    async def _serve(
        self,
        user_id: str | None,
        asked: Sequence[ListOptions],
        body: Visitor | None = None,
        candidates: list[str] | None = None,
        required: str | None = None,
    ) -> list[Recommendations]:
        """Lists from one moment, with no item in two."""
        memory, history, stale = await self._follower.catch_up(user_id)
        known, placed = memory.catalogue, [_Placed.of(options, memory, user_id, history) for options in asked]
        lists = [one.options for one in placed]
        if required is not None:
            known.row(required, "item_id")
        if len(lists) > 1 and sum(options.offset + options.k for options in lists) > MAX_PAGE_ITEMS:
            raise InvalidError(f"lists: must ask for at most {MAX_PAGE_ITEMS:,} items in all, offsets included.")
        visit, attributes = (known.rows(body.history), body.user_attributes) if body else (NO_ROWS, None)
        only = None if candidates is None else known.rows(candidates)
        specs, lags = await self._specs(memory, history, lists, visit, attributes, only)
        made = make_page(specs, known) if len(specs) > 1 else [await self._lists.ask((memory, specs[0]))]
        detailed = [
            entry for options, (items, _) in zip(lists, made, strict=True) if options.details for entry in items
        ]
        lacks_details = bool(detailed) and not await self._add_details(detailed)
        named = [*body.history, *(candidates or [])] if body else None
        return [
            _marked(self._reply(memory, user_id, *one, named), stale or lags or lacks_details)
            for one in zip(placed, specs, made, strict=True)
        ]

    async def _specs(
        self,
        memory: Memory,
        history: History,
        lists: Sequence[ListOptions],
        visit: Rows = NO_ROWS,
        attributes: dict[str, Any] | None = None,
        candidates: Rows | None = None,
    ) -> tuple[list[ListSpec], bool]:
        """Also says whether their baskets may be behind the log."""
        wanted = [baskets_wanted(options) for options in lists]
        baskets, lags = await self._follower.baskets(memory, wanted) if any(wanted) else ([{}] * len(lists), False)

        selections = [await self._follower.select(memory, criteria_of(options)) for options in lists]

        def specify(user: UserContext) -> list[ListSpec]:
            return [
                ListSpec.of(user, options, selection, memory.catalogue, own, candidates)
                for options, selection, own in zip(lists, selections, baskets, strict=True)
            ]

        is_heavy = any(own.is_large for found in baskets for own in found.values())
        _, specs = await self._with_context(memory, history, specify, visit, attributes, is_heavy)
        return specs, lags

    async def _with_context(
        self,
        memory: Memory,
        history: History,
        work: Callable[[UserContext], Result],
        visit: Rows = NO_ROWS,
        attributes: dict[str, Any] | None = None,
        is_heavy: bool = False,
    ) -> tuple[UserContext, Result]:
        """Do the `work` whose cost grows with a history: at once for a short one, on a thread for a long one."""
        if history.loading:
            await asyncio.shield(history.loading)  # Other requests wait for it too.
        is_long = history.is_long
        # Requests for a long history take turns, so that all but the first find its profile cached.
        async with history.turn if is_long else _AT_ONCE:
            while True:
                contents = history.contents
                user = UserContext.of(history, memory.loaded_model, memory.types, visit, attributes)
                result = await self._follower.long_executor.run(work, user) if is_long or is_heavy else work(user)
                if user.loaded_model is memory.loaded_model:
                    break
            if not len(visit) and attributes is None and contents == history.contents and history.profile is None:
                history.profile = user.known_profile
                memory.histories.charge(history)
        return user, result

    async def _make_lists(self, asked: list[tuple[Memory, ListSpec]]) -> list[Made]:
        """Each list is made from the memory that its spec came from, which a reload may since have replaced."""
        by_memory = groupby(asked, itemgetter(0))
        return [
            made for memory, group in by_memory for made in make_lists([spec for _, spec in group], memory.catalogue)
        ]

    def _reply(
        self, memory: Memory, user_id: str | None, placed: _Placed, spec: ListSpec, made: Made, named: list[str] | None
    ) -> Recommendations:
        """`named` are the ids in a request's body."""
        (user, options, about, _), (items, strategy), known = spec.question, made, memory.catalogue
        reply: Recommendations = {
            "user_id": user_id,
            "recommendation_id": "",
            "model_version": user.loaded_model.version,
            "strategy": strategy,
            "items": items,
        }
        if named is not None or options.item_id is not None:
            ids = dict.fromkeys([*(named or []), *filter(None, [options.item_id])])
            if (unknown := [item_id for item_id in ids if item_id not in known]) or named is not None:
                reply["unknown_items"] = unknown
        warnings = warnings_about(options, spec.selection, known, memory.types, is_about_an_item=len(about) > 0)
        if assignment := placed.assignment:
            reply["experiment"], reply["variant"] = assignment.experiment.name, assignment.variant.name
            warnings += overridden(placed.asked, assignment.variant.own_options)
        if warnings:
            reply["warnings"] = warnings
        self._note(memory, options, assignment, reply)
        return reply

    async def _add_details(self, entries: list[ListedItem]) -> bool:
        """Titles stay in the database. While it is away, the list goes out without them."""
        by_id = {entry["item_id"]: entry for entry in entries}
        if self._follower.outage is None:
            with suppress(UnavailableError, QueryError, OverloadedError):
                for item in await self._database.read(catalogue.read, by_id, with_vectors=False):
                    entry = by_id[item.id]
                    entry["title"] = item.listing.title
                    entry["categories"] = item.listing.categories
                    entry["attributes"] = item.listing.attributes
                return True
        return False


def _marked(reply: Reply, stale: bool) -> Reply:
    if stale:
        reply["stale"] = True
    return reply
