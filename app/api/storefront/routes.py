"""The storefront's routes: lists, events, and the script that calls both."""

import gzip
from collections.abc import Sequence
from contextlib import suppress
from functools import cache, lru_cache
from pathlib import Path
from typing import Annotated, Literal, NotRequired

from fastapi import APIRouter, Query, Request, Response
from pydantic import BaseModel, Field
from typing_extensions import TypedDict

from app.api import metrics
from app.api.http.caller import Role, allow
from app.api.http.routing import Service
from app.api.storefront.gate import PublicRoute
from app.api.storefront.shopper import Credentials
from app.api.storefront.state import Storefront
from app.domain import recommendation_ids, times
from app.domain.cards import Card
from app.domain.events import Entry, RecommendationId
from app.domain.values import Id, Strict
from app.errors import NotFoundError, UnavailableError
from app.ingest.changes import Change
from app.lists import recommender
from app.lists.options import MAX_LISTS, ListOptions, Visitor
from app.lists.shapes import Recommendations
from app.replica.catalogue import Catalogue
from app.store.shelves.placements import MAX_PLACEMENTS

MAX_IDS, MAX_EVENTS = 200, 100
# Against an address's rate, so many events count as one more request.
_EVENTS_A_REQUEST = 10
_NOT_PUBLIC = 'No public placement has this name. Save it with "public": true.'

_Ids = Annotated[list[Id], Field(max_length=MAX_IDS, fail_fast=True)]

router = APIRouter(route_class=PublicRoute, tags=["Storefront"], generate_unique_id_function=lambda route: route.name)


class ShelvesRequest(Credentials):
    placements: list[Id] = Field(min_length=1, max_length=MAX_LISTS, fail_fast=True)
    item_id: Id | None = None
    """The product that the page is about. It is in no list."""
    history: _Ids = Field([])
    """Items, oldest first, that count as the newest events and are stored nowhere, such as a cart."""
    exclude: _Ids = Field([])


class PublicList(TypedDict):
    placement: str
    items: list[Card]
    """Each has `item_id`, any `family`, `title`, `price`, `url`, `image_url` and RATHER_PUBLIC_ATTRIBUTES."""
    recommendation_id: NotRequired[str]
    strategy: NotRequired[str]
    stale: NotRequired[bool]
    error: NotRequired[str]


class PublicLists(TypedDict):
    lists: list[PublicList]
    currency: str | None
    warning: NotRequired[str]
    """Says so if the catalogue lacks `item_id`."""


class BrowserEvent(Strict):
    item_id: Id
    type: Literal["view", "click", "add_to_cart", "impression", "like", "dislike"] = "view"
    recommendation_id: RecommendationId = None


class BrowserEvents(Credentials):
    events: list[BrowserEvent] = Field([], max_length=MAX_EVENTS, fail_fast=True)


class BrowserReceipt(TypedDict):
    accepted: int
    ignored: int
    """Events of items that the catalogue lacks, or with neither a visitor nor a user."""


class _AnyQuery(BaseModel):
    """Platforms add their own to a script's address, as WordPress does with `?ver=`."""


@router.post("/storefront/lists")
@allow(Role.ANYONE)
async def post_public_lists(body: ShelvesRequest, request: Request, service: Service) -> PublicLists:
    """The lists of a page's public placements, with no item in two. A wrong placement costs only its own list."""
    storefront: Storefront = request.scope["state"]["storefront"]
    shopper = storefront.shopper(body)
    if len(body.placements) > 1:
        storefront.rates.charge(request.scope["address"], len(body.placements) - 1)
    if shopper.visitor and shopper.account and not service.follower.outage:
        with suppress(UnavailableError):  # The next page repeats the login.
            if merges := await storefront.merges_for(shopper):
                await service.apply(Change(merges=merges))
    lists: list[PublicList] = []
    for name, served in zip(body.placements, await _serve(service, body, shopper.user_id), strict=True):
        if served is None:
            lists.append({"placement": name, "items": [], "error": _NOT_PUBLIC})
            continue
        cards, strategy = await storefront.cards.of(served["items"]), served["strategy"]
        lists.append(
            {"placement": name, "recommendation_id": served["recommendation_id"], "strategy": strategy, "items": cards}
        )
        if "stale" in served or len(cards) < len(served["items"]):
            lists[-1]["stale"] = True
        metrics.count_list(strategy, "stale" in lists[-1])
    memory = service.follower.memory
    reply: PublicLists = {"lists": lists, "currency": service.settings.currency or memory.currency}
    if body.item_id and not _product_of(memory.catalogue, body.item_id):
        reply["warning"] = f"The catalogue has no item or family {body.item_id!r}, so its views are not recorded."
    return reply


@router.post("/storefront/events")
@allow(Role.ANYONE)
async def post_public_events(body: BrowserEvents, request: Request, service: Service) -> BrowserReceipt:
    """Record what a visitor has just done with catalogued items. Purchases and money come only from servers."""
    storefront: Storefront = request.scope["state"]["storefront"]
    shopper, address = storefront.shopper(body), request.scope["address"]
    storefront.rates.charge(address, len(body.events) / _EVENTS_A_REQUEST)
    if (user_id := shopper.user_id) is None:
        return {"accepted": 0, "ignored": len(body.events)}
    if not all(_product_of(service.follower.memory.catalogue, event.item_id) for event in body.events):
        await service.follower.catch_up()
    memory, now, entries = service.follower.memory, times.now(), []
    for event in body.events:
        product = _product_of(memory.catalogue, event.item_id)
        if product and event.type not in service.vocabulary.money_names:  # A setting can make any type a purchase.
            is_shared = storefront.votes.cast(address, shopper.visitor or user_id, product, event.type)
            is_issued = recommendation_ids.read(event.recommendation_id or "", memory.signing_key)
            entry = Entry(user_id, event.item_id, event.type, now, 1.0, None, None, None)
            list_id = event.recommendation_id if is_issued else None
            entries.append(entry._replace(recommendation_id=list_id, is_personal=None if is_shared else True))
    merges = await storefront.merges_for(shopper)
    accepted = (await service.apply(Change(merges=merges, events=entries))).new_events if entries or merges else 0
    return {"accepted": accepted, "ignored": len(body.events) - accepted}


@router.get("/storefront/rather.js", include_in_schema=False)
@allow(Role.ANYONE)
async def read_script(query: Annotated[_AnyQuery, Query()], request: Request) -> Response:
    headers = {
        "Cache-Control": "public, max-age=3600, stale-while-revalidate=86400, stale-if-error=86400",
        "Access-Control-Allow-Origin": "*",
        "Cross-Origin-Resource-Policy": "cross-origin",
        "X-Content-Type-Options": "nosniff",
        "Vary": "Accept-Encoding",
    }
    if is_packed := "gzip" in request.headers.get("accept-encoding", ""):
        headers["Content-Encoding"] = "gzip"
    return Response(_script(is_packed), media_type="text/javascript", headers=headers)


@router.options("/storefront/lists", include_in_schema=False)
@router.options("/storefront/events", include_in_schema=False)
@allow(Role.ANYONE)
async def answer_preflight() -> Response:
    """For a page's own code, which sends `application/json`."""
    allowed = {"Access-Control-Allow-Methods": "POST", "Access-Control-Allow-Headers": "Content-Type"}
    return Response(status_code=204, headers=allowed | {"Access-Control-Max-Age": "86400"})


async def _serve(service: Service, body: ShelvesRequest, user_id: str | None) -> Sequence[Recommendations | None]:
    """None for a placement that is not public."""
    follower, names = service.follower, body.placements
    if not follower.memory.public_placements.issuperset(names):
        await follower.catch_up()
    # Serving reads the log's latest, in which a placement may have been closed or deleted just now.
    while True:
        public = follower.memory.public_placements
        lists = [_options(name, body, is_tracked=user_id is not None) for name in names if name in public]
        visit = Visitor.model_construct(history=body.history) if body.history else None
        try:
            served = iter(await service.recommender.serve(recommender.Request(user_id, lists, visit)) if lists else ())
        except NotFoundError:
            if public == follower.memory.public_placements:
                raise
        if public == follower.memory.public_placements:
            return [next(served) if name in public else None for name in names]


def _options(placement: str, body: ShelvesRequest, is_tracked: bool) -> ListOptions:
    options = _lasting_options(placement, is_tracked)
    if body.item_id is None and not body.exclude:
        return options
    return options.model_copy(update={"item_id": body.item_id, "exclude": body.exclude})


@lru_cache(2 * MAX_PLACEMENTS)
def _lasting_options(placement: str, is_tracked: bool) -> ListOptions:
    return ListOptions(placement=placement, track=is_tracked, details=False, explain=False)


def _product_of(catalogue: Catalogue, item_id: str) -> str | None:
    """None unless the catalogue has this item or family."""
    row = catalogue.rows_by_id.get(item_id)
    if row is not None and catalogue.is_catalogued[row]:
        return catalogue.families.names.get(row, item_id)
    return item_id if item_id in catalogue.families else None


@cache
def _script(is_packed: bool) -> bytes:
    source = Path(__file__).with_name("rather.js").read_bytes()
    return gzip.compress(source, mtime=0) if is_packed else source
