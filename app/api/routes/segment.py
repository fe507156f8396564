"""Segment's HTTP API, which RudderStack shares."""

from typing import Any

from fastapi import Request
from typing_extensions import TypedDict

from app.api import metrics
from app.api.async_database import AsyncDatabase
from app.api.http.caller import Role, allow
from app.api.http.routing import Service, new_router
from app.domain.users import UserPatch
from app.domain.values import MAX_ENTRIES
from app.errors import InvalidError
from app.ingest import segment
from app.store.events import ignored, refunds
from app.store.items import catalogue
from app.store.sql.database import Connection
from app.store.users import logins, user_attributes

_CALLS = ("batch", "track", "identify", "alias", "page", "screen", "group")

router = new_router("Segment")


class SegmentReceipt(TypedDict):
    success: bool
    accepted: int
    """How many events were new."""
    ignored: dict[str, str]
    """Why messages were of no use, by their event's name."""


@allow(Role.WRITE_KEY)
async def receive(body: dict[str, Any] | list[Any], service: Service, request: Request) -> SegmentReceipt:
    """Take a message, an array of them, or a `batch`, with the API key as the write key. It is safe to repeat."""
    database, vocabulary = service.database, service.settings.vocabulary
    call = request.scope["path"].rpartition("/")[2]
    messages = segment.unpack(body, None if call == "batch" else call)
    visitors, rivals = segment.visitors(messages), segment.rival_ids(messages)
    known = await database.read(_look_up, visitors, rivals) if visitors or rivals else ({}, set())
    batch = segment.Batch(vocabulary, *known)
    for message in messages:
        batch.add(message)

    accepted = 0
    for start in range(0, len(batch.events), MAX_ENTRIES):
        accepted += await database.record(batch.events[start : start + MAX_ENTRIES])
    duplicates = len(batch.events) - accepted
    if batch.traits:
        await _save_traits(database, batch.traits, batch.ignored)
    if batch.logins:
        await service.merge_users(await database.write(logins.add, batch.logins))
    if batch.refunds:  # After the merges, since the order may have been placed before the login.
        accounts = dict(batch.logins)
        for refund in batch.refunds:
            refund.event.user_id = accounts.get(refund.event.user_id, refund.event.user_id)
        refunded, unknown = await database.write(refunds.record, batch.refunds, vocabulary)
        accepted += refunded
        for refund in unknown:
            batch.ignored.add(refund.name, "It has no products, and this user has no order with its order_id.")
    if batch.ignored.counts:
        await database.write(ignored.add, batch.ignored)
    metrics.count_events(accepted, duplicates)
    return {"success": True, "accepted": accepted, "ignored": batch.ignored.reasons}


for _call in _CALLS:
    router.add_api_route(f"/v1/{_call}", receive, methods=["POST"], name=f"segment_{_call}")


def _look_up(connection: Connection, visitor_ids: set[str], item_ids: set[str]) -> tuple[dict[str, str], set[str]]:
    return logins.accounts(connection, visitor_ids), catalogue.catalogued_among(connection, item_ids)


async def _save_traits(database: AsyncDatabase, traits: list[UserPatch], unused: segment.Ignored) -> None:
    """Attributes that would grow too large cost only their own message, which halving finds."""
    try:
        await database.write(user_attributes.edit, traits)
    except InvalidError:
        if len(traits) == 1:
            return unused.add("identify", "Its traits would make the user's attributes too large.")
        await _save_traits(database, traits[: len(traits) // 2], unused)
        await _save_traits(database, traits[len(traits) // 2 :], unused)
