"""Status, health and metrics."""

from contextlib import suppress
from datetime import date
from typing import Literal, NotRequired

from fastapi import Request, Response
from fastapi.responses import PlainTextResponse
from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4
from typing_extensions import TypedDict

from app.api import metrics
from app.api.encoder_status import TextEncoder, read_encoder_status
from app.api.http.caller import Role, allow
from app.api.http.routing import Service, ServiceInAnyState, new_router
from app.api.pull_status import CataloguePull, read_pull_status
from app.api.status import ProcessStatus, read_deployment_status
from app.domain.vocabulary import Meaning
from app.errors import QueryError, UnavailableError
from app.replica.coverage import commonest_uncatalogued, share_covered
from app.replica.memory import Memory
from app.results import bookkeeping
from app.store.events import counts, ignored

router = new_router("Operations")


class TypeSummary(TypedDict):
    """A type with no `acts_as` acts as itself."""

    count: int
    weight: float
    acts_as: NotRequired[str]


class IgnoredEvents(TypedDict):
    count: int
    reason: str
    """Why the latest was of no use."""


class Catalogued(TypedDict):
    only: bool
    """Whether lists leave out the items that are known only from events, unless a request says otherwise."""
    decided_by: Literal["setting", "coverage"]
    coverage: float | None
    """The catalogue's share of the recent positives."""
    left_out: list[str]
    """The commonest of those items."""


class OpenStorefront(TypedDict):
    origins: list[str]
    logins: bool
    """Whether RATHER_STOREFRONT_SECRET is set."""


class Status(TypedDict):
    interactions: int
    users: int
    items: int
    catalogued: Catalogued
    catalogue_pull: CataloguePull | None
    """Null unless the catalogue is pulled from an address."""
    encoder: TextEncoder | None
    """Null unless RATHER_TEXT_MODEL is set."""
    event_types: dict[str, TypeSummary]
    ignored_events: dict[str, IgnoredEvents]
    """Messages to the Segment routes that were of no use, by their event's name."""
    storefront: OpenStorefront | None
    model_version: int | None
    events_since_training: int
    worker_alive: bool
    training: str
    warnings: list[str]


class Day(TypedDict):
    day: date
    events: int


class Activity(TypedDict):
    days: list[Day]
    untimed: int


class Health(TypedDict):
    status: str
    degraded: NotRequired[bool]
    overloaded: NotRequired[bool]


@router.get("/status")
async def read_status(request: Request, service: Service) -> Status:
    """What is stored, which model serves, and what training is waiting for."""
    settings, vocabulary = service.settings, service.settings.vocabulary
    status = await service.database.read(read_deployment_status, settings.train_interval)
    unused = await service.database.read(ignored.read)
    books = await service.database.read(bookkeeping.read_standing)
    pull, pull_warnings = await service.database.read(read_pull_status, settings)
    await service.follower.catch_up()
    catalogued = int(service.follower.memory.catalogue.is_catalogued.sum())
    encoder = await service.database.read(read_encoder_status, settings.text_model, catalogued)
    encoder_warnings = [encoder["problem"]] if encoder and encoder["problem"] else []
    loaded_model = service.follower.loaded_model
    notes = loaded_model.stored.report["notes"] if loaded_model.stored else []
    access_warnings = [*request.state.storefront.votes.warnings, *service.refusals.values()]
    storefront = OpenStorefront(origins=sorted(settings.storefront_origins), logins=bool(settings.storefront_secret))
    return {
        "interactions": sum(status.event_counts.values()),
        "users": status.users,
        "items": status.head.item_keys,
        "catalogued": _catalogued(service.follower.memory),
        "catalogue_pull": pull,
        "encoder": encoder,
        "event_types": {
            name: _summarise(name, count, vocabulary.meaning(name)) for name, count in status.event_counts.items()
        },
        "ignored_events": {name: {"count": count, "reason": reason} for name, count, reason in unused},
        "storefront": storefront if settings.storefront_origins else None,
        "model_version": loaded_model.version,
        "events_since_training": status.events_since(loaded_model.stored),
        "worker_alive": status.worker_alive,
        "training": status.training,
        "warnings": loaded_model.warnings + books.warnings + notes + pull_warnings + encoder_warnings + access_warnings,
    }


@router.get("/activity")
async def read_activity(service: Service) -> Activity:
    """Events on each day (UTC) that has any, oldest first."""
    by_day = await service.database.read(counts.by_day)
    return {
        "days": [{"day": day, "events": n} for day, n in by_day.items() if day],
        "untimed": by_day.get(None, 0),
    }


@router.get("/health/live")
@allow(Role.ANYONE)
async def check_live() -> Health:
    """The process is running."""
    return {"status": "ok"}


@router.get("/health/ready")
@allow(Role.ANYONE)
async def check_ready(service: ServiceInAnyState, request: Request) -> Health:
    """This process can serve lists. An outage of the database, or overload, makes it degraded."""
    service.require_ready()
    health: Health = {"status": "ok", "degraded": service.follower.outage is not None}
    if request.state.load.was_overloaded_lately:
        health["degraded"] = health["overloaded"] = True
    return health


@router.get("/metrics", response_class=PlainTextResponse)
async def read_metrics(service: ServiceInAnyState) -> Response:
    """Prometheus metrics."""
    follower, status = service.follower, None
    if (
        type(follower.outage) is not UnavailableError
    ):  # Or the scrape would wait for a database that is known to be away.
        with suppress(UnavailableError, QueryError):
            status = await service.database.read(read_deployment_status, service.settings.train_interval)
    process = ProcessStatus(follower.is_following, follower.position, follower.loaded_model.stored)
    return Response(metrics.exposition(status, process), media_type=CONTENT_TYPE_PLAIN_0_0_4)


def _catalogued(memory: Memory) -> Catalogued:
    coverage, popularity = memory.coverage, memory.loaded_model.scorer.state.popularity
    return {
        "only": coverage.catalogued_only,
        "decided_by": "coverage" if coverage.setting is None else "setting",
        "coverage": share_covered(memory.catalogue, popularity),
        "left_out": commonest_uncatalogued(memory.catalogue, popularity) if coverage.catalogued_only else [],
    }


def _summarise(name: str, count: int, meaning: Meaning) -> TypeSummary:
    summary: TypeSummary = {"count": count, "weight": meaning.weight}
    if meaning.acts_as != name:
        summary["acts_as"] = meaning.acts_as
    return summary
