"""Answers requests for lists. All that are waiting share one trip to the database, and one pass over the items."""

import asyncio
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import nullcontext
from dataclasses import dataclass, field
from typing import TypeVar

from app.domain.recommendation_ids import NO_EXPERIMENT
from app.errors import InvalidError, RatherError
from app.lists import warnings
from app.lists.arrange import Arranged
from app.lists.draft import Draft
from app.lists.experiments import Assignment, assign
from app.lists.options import MAX_PAGE_ITEMS, Candidates, ListOptions, PlacementOptions, Visitor
from app.lists.plan import Plan, Plans
from app.lists.rank import rank_lists, rank_page
from app.lists.reply import add_details, items_of
from app.lists.shapes import Recommendations
from app.lists.user_context import UserContext
from app.queues import Batcher, BoundedExecutor
from app.ranking.data.baskets import Baskets
from app.ranking.data.events import NO_ROWS
from app.replica.follower import LONG_READ_SECONDS, WAITING_REQUESTS, Follower, Moment
from app.replica.histories import History
from app.replica.memory import Memory
from app.results.tracker import Shown, Tracker
from app.store.async_database import AsyncDatabase

_REQUESTS_AT_ONCE = 64

Result = TypeVar("Result")


@dataclass(slots=True)
class Request:
    """One user's lists, from one moment and with no item in two."""

    user_id: str | None
    lists: Sequence[ListOptions]
    visitor: Visitor | None = None
    candidates: Candidates | None = None
    required_item: str | None = None
    at: int | None = None
    """The date of a preview."""


@dataclass(slots=True)
class _Job:
    """A request on its way through."""

    request: Request
    memory: Memory
    history: History
    is_stale: bool
    assignments: list[Assignment | None]
    drafts: list[Draft] = field(default_factory=list)
    replies: list[Recommendations] = field(default_factory=list)

    @classmethod
    def of(cls, request: Request, moment: Moment) -> "_Job":
        memory, user_id = moment.memory, request.user_id
        if (history := moment.histories.get(user_id or "")) is None:
            history = History()
        if request.required_item is not None:
            memory.catalogue.mention(request.required_item, "item_id")
        assignments = [
            assign(running, user_id, history)
            if user_id and (running := memory.experiments.get(asked.placement or ""))
            else None
            for asked in request.lists
        ]
        return cls(request, memory, history, moment.is_stale, assignments)

    @property
    def is_slow(self) -> bool:
        """Whether the work on this user would hold up other requests."""
        preferences = self.history.preferences
        return self.history.is_long or bool(preferences and preferences.are_slow(len(self.memory.catalogue)))

    def user(self) -> UserContext:
        memory, visitor = self.memory, self.request.visitor
        visit, attributes = (
            (memory.catalogue.mentions(visitor.history), visitor.user_attributes) if visitor else (NO_ROWS, None)
        )
        return UserContext.of(self.history, memory.loaded_model, memory.types, visit, attributes)

    def draft(self, user: UserContext, plans: Sequence[Plan], baskets: Sequence[Mapping[str, Baskets]]) -> list[Draft]:
        return [
            Draft(user, plan, asked, self.memory.catalogue, own, self.request.candidates)
            for plan, asked, own in zip(plans, self.request.lists, baskets, strict=True)
        ]

    def keep_profile(self, user: UserContext) -> None:
        """Unless the request has added to the history or the attributes."""
        visitor = self.request.visitor
        if (
            self.history.profile is None
            and user.products is self.memory.catalogue.products
            and not len(user.visit)
            and not (visitor and visitor.user_attributes is not None)
        ):
            self.history.profile = user.known_profile
            self.memory.histories.charge(self.history)


class Recommender:
    def __init__(self, follower: Follower, tracker: Tracker, database: AsyncDatabase, threads: int) -> None:
        self._follower, self._tracker, self._database = follower, tracker, database
        self._batcher = Batcher(self._serve_batch, _REQUESTS_AT_ONCE, WAITING_REQUESTS)
        self._plans = Plans(follower.memory)
        self._planner = BoundedExecutor("plans", LONG_READ_SECONDS, threads=2, capacity=WAITING_REQUESTS)
        self._helper = ThreadPoolExecutor(1, "ranking") if threads > 1 else None

    async def serve(self, request: Request) -> list[Recommendations]:
        job = await self._batcher.ask(request)
        if not job.replies:  # It needs slow work, for which the batch did not wait.
            await self._draft_patiently(job)
            self._reply(job, rank_page(job.drafts))
        if detailed := [reply for draft, reply in zip(job.drafts, job.replies, strict=True) if draft.options.details]:
            items = [item for reply in detailed for item in reply["items"]]
            if not await add_details(items, None if self._follower.outage else self._database):
                for reply in detailed:
                    reply["stale"] = True
        return job.replies

    async def draft(self, request: Request) -> tuple[Draft, bool]:
        """For a look into one list. Also says whether it may be behind the log."""
        job = _Job.of(request, await self._follower.catch_up({request.user_id} if request.user_id else ()))
        await self._draft_patiently(job)
        job.drafts[0].begin()
        return job.drafts[0], job.is_stale

    async def with_user(self, user_id: str, work: Callable[[UserContext], Result]) -> tuple[Result, Moment]:
        moment = await self._follower.catch_up({user_id})
        return await self._patiently(_Job.of(Request(user_id, ()), moment), work), moment

    async def warnings(self, options: PlacementOptions) -> list[str]:
        plans = self._plans_of((await self._follower.catch_up()).memory)
        asked = ListOptions.model_construct(**{name: getattr(options, name) for name in options.model_fields_set})
        return (await plans.patiently(asked, None, self._planner)).warnings

    def close(self) -> None:
        self._planner.close()
        if self._helper:
            self._helper.shutdown()
        self._plans = Plans(self._follower.memory)

    async def _serve_batch(self, requests: list[Request]) -> list[_Job | Exception]:
        moment = await self._follower.catch_up({one.user_id for one in requests if one.user_id is not None})
        jobs = [self._draft_if_quick(request, moment) for request in requests]
        drafted = [job for job in jobs if isinstance(job, _Job) and job.drafts]
        lists = rank_lists([job.drafts[0] for job in drafted], self._helper)
        for job, arranged in zip(drafted, lists, strict=True):
            self._reply(job, [arranged])
        return jobs

    def _draft_if_quick(self, request: Request, moment: Moment) -> _Job | Exception:
        """Only a single list, for a user who is quick, with a plan that is at hand and needs no baskets."""
        try:
            job = _Job.of(request, moment)
            if len(request.lists) == 1 and not job.is_slow:
                plan = self._plans_of(job.memory).quickly(request.lists[0], job.assignments[0])
                if plan and not plan.baskets:
                    job.drafts = job.draft(user := job.user(), [plan], [{}])
                    job.keep_profile(user)
        except RatherError as error:
            return error
        return job

    async def _draft_patiently(self, job: _Job) -> None:
        plans, asked = self._plans_of(job.memory), zip(job.request.lists, job.assignments, strict=True)
        if job.request.at is None:
            own = [await plans.patiently(options, assignment, self._planner) for options, assignment in asked]
        else:
            own = [await plans.at(job.request.at, options, self._planner) for options in job.request.lists]
        if len(own) > 1 and sum(plan.options.offset + plan.options.k for plan in own) > MAX_PAGE_ITEMS:
            raise InvalidError(f"lists: must ask for at most {MAX_PAGE_ITEMS:,} items in all, offsets included.")
        baskets, lags = await self._follower.baskets(job.memory, [plan.baskets for plan in own])
        is_heavy = any(one.is_large for found in baskets for one in found.values())
        job.drafts = await self._patiently(job, lambda user: job.draft(user, own, baskets), is_heavy)
        job.is_stale |= lags

    async def _patiently(self, job: _Job, work: Callable[[UserContext], Result], is_heavy: bool = False) -> Result:
        """Do `work` whose cost grows with a history: at once for a short one, and on a thread for a long one."""
        history = job.history
        if history.loading:
            await asyncio.shield(history.loading)  # Other requests wait for it too.
        is_long = job.is_slow
        # Requests for a long history take turns, so that all but the first find its profile cached.
        async with history.turn if is_long else nullcontext():
            while True:
                contents, user = history.contents, job.user()
                result = await self._follower.long_executor.run(work, user) if is_long or is_heavy else work(user)
                if user.loaded_model is job.memory.loaded_model:
                    break
            if contents == history.contents:
                job.keep_profile(user)
        return result

    def _plans_of(self, memory: Memory) -> Plans:
        if self._plans.memory is not memory:
            self._plans = Plans(memory)
        return self._plans

    def _reply(self, job: _Job, lists: Sequence[Arranged]) -> None:
        request, memory, catalogue = job.request, job.memory, job.memory.catalogue
        for asked, assignment, draft, arranged in zip(request.lists, job.assignments, job.drafts, lists, strict=True):
            options, version = draft.options, draft.question.user.loaded_model.version
            seat = (assignment.experiment.key, assignment.number) if assignment else (NO_EXPERIMENT, 0)
            shown = Shown(
                request.user_id, version, options.placement, arranged.strategy, *seat, asked.track, options.hidden
            )
            items = items_of(arranged, draft)
            reply: Recommendations = {
                "user_id": request.user_id,
                "recommendation_id": self._tracker.note(shown, memory.signing_key, memory.cursor.commit.position),
                "model_version": version,
                "strategy": arranged.strategy,
                "items": items,
            }
            if request.visitor or asked.item_id is not None:
                candidates = request.candidates.ids if request.candidates else []
                named = [*request.visitor.history, *candidates] if request.visitor else []
                unknown = [one for one in dict.fromkeys([*named, asked.item_id]) if one and one not in catalogue]
                if unknown or request.visitor:
                    reply["unknown_items"] = unknown
            if assignment:
                reply["experiment"], reply["variant"] = assignment.experiment.name, assignment.variant.name
            said = draft.question.plan.warnings
            if (options.same or options.different) and not len(draft.question.about):
                said = (warnings.idle(options) + said)[: warnings.MAX_WARNINGS]
            if said:
                reply["warnings"] = said
            if job.is_stale:
                reply["stale"] = True
            job.replies.append(reply)
