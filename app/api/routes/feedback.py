"""Events: posting, reading and taking back."""

from datetime import datetime
from typing import Annotated, Any, NotRequired

from fastapi import Query
from pydantic import Field
from pydantic_core import from_json
from typing_extensions import TypedDict

from app.api.http.caller import Role, allow
from app.api.http.inputs import OneOrMany
from app.api.http.paging import Paging, cursor_of
from app.api.http.routing import Service, new_router
from app.domain import times
from app.domain.events import Event, EventType
from app.domain.orders.facts import from_event, kind_of
from app.domain.values import Id, Strict, UserId
from app.ingest import changes
from app.ingest.changes import Change
from app.store import history
from app.store.history import LoggedEvent

MOST_FILTER_VALUES = 1000

router = new_router("Feedback")


class Receipt(TypedDict):
    accepted: int
    duplicates: int
    erased: NotRequired[int]
    """Events that were dropped, since they are from before their user was erased."""


class Interaction(TypedDict):
    user_id: str
    item_id: str
    type: str
    timestamp: datetime | None
    weight: float
    event_id: str | None
    attributes: dict[str, Any]
    value: NotRequired[float]
    recommendation_id: NotRequired[str]
    order_id: NotRequired[str]
    currency: NotRequired[str]
    title: NotRequired[str | None]


class Interactions(TypedDict):
    interactions: list[Interaction]
    next_cursor: str | None
    total: NotRequired[int]
    """How many events pass the filters, on all pages."""
    types: NotRequired[dict[str, int]]
    """How many events there are of each type, also of those that `type` leaves out."""


class RecentUsers(TypedDict):
    users: list[str]


class HistoryPaging(Paging):
    type: list[EventType] = Field([], max_length=MOST_FILTER_VALUES)
    """Only events of these types, as they were sent."""
    item_id: list[Id] = Field([], max_length=MOST_FILTER_VALUES)
    """Only events on these items, or on the variants of these families."""
    totals: bool = False
    """Adds `total` and `types`."""
    details: bool = False
    """Adds each item's title."""


class Sample(Strict):
    limit: int = Field(10, ge=1, le=100)


class TakeBack(Strict):
    event_id: Id | None = None
    """Takes back only the event with this id."""


@router.post("/interactions")
@allow(Role.API_KEY)
async def post_interactions(body: OneOrMany[Event], service: Service) -> Receipt:
    """Record one event or an array of them, all or nothing. The next request to any replica reflects them."""
    events, now = body if isinstance(body, list) else [body], times.now()
    entries, updates = [], []
    for event in events:
        entry = event.entry(now)
        if entry.order_id and (kind := kind_of(entry.type, service.vocabulary)):
            updates.append(from_event(entry, entry.order_id, kind, event.timestamp is not None))
        else:
            entries.append(entry)
    receipt = await service.apply(Change(events=entries, orders=updates))
    accepted = min(receipt.new_events, len(events) - receipt.erased)  # A purchase may bring in a refund that waited.
    reply: Receipt = {"accepted": accepted, "duplicates": len(events) - accepted - receipt.erased}
    return {**reply, "erased": receipt.erased} if receipt.erased else reply


@router.get("/users/{user_id}/interactions")
async def read_interactions(
    user_id: UserId, query: Annotated[HistoryPaging, Query()], service: Service
) -> Interactions:
    """This user's events, newest first and untimed ones last."""
    read = service.database.read
    page, last = await read(history.newest_first, user_id, query.place(2), query.limit, query.type, query.item_id)
    reply: Interactions = {
        "interactions": [describe_event(user_id, event, query.details) for event in page],
        "next_cursor": cursor_of(last),
    }
    if query.totals:
        reply["types"] = counts = await read(history.count_by_type, user_id, query.item_id)
        reply["total"] = sum(count for name, count in counts.items() if not query.type or name in query.type)
    return reply


@router.get("/users")
async def read_recent_users(query: Annotated[Sample, Query()], service: Service) -> RecentUsers:
    """A few users whose events arrived last, as examples to look at."""
    return {"users": await service.database.read(history.recent_users, query.limit)}


@router.delete("/users/{user_id}/interactions/{item_id}", status_code=204)
@allow(Role.API_KEY)
async def take_back(user_id: UserId, item_id: Id, query: Annotated[TakeBack, Query()], service: Service) -> None:
    """Remove this user's events on one item: all of them, a dislike included, unless `event_id` names one."""
    await service.apply(Change(take_backs=[changes.TakeBack(user_id, item_id, query.event_id)]))


def describe_event(user_id: str, event: LoggedEvent, details: bool) -> Interaction:
    described: Interaction = {
        "user_id": user_id,
        "item_id": event.item_id,
        "type": event.type,
        "timestamp": times.to_optional_datetime(event.time),
        "weight": event.weight,
        "event_id": event.event_id,
        "attributes": from_json(event.attributes_json or "{}"),
    }
    if event.value is not None:
        described["value"] = event.value
    if event.recommendation_id is not None:
        described["recommendation_id"] = event.recommendation_id
    if event.order_id is not None:
        described["order_id"] = event.order_id
    if event.currency is not None:
        described["currency"] = event.currency
    if details:
        described["title"] = event.title
    return described
