"""Placements, and previews of them."""

from typing import Any, NotRequired

from fastapi import Request, Response
from pydantic_core import from_json
from typing_extensions import TypedDict

from app.api.http import versions
from app.api.http.caller import Role, allow
from app.api.http.routing import Caller, Service, new_router
from app.domain import times
from app.domain.items import Text
from app.domain.values import Id, Strict
from app.errors import InvalidError
from app.lists.options import PlacementOptions
from app.lists.preview import Preview, Previewer, PreviewRequest
from app.lists.reply import add_details
from app.store.shelves import placements
from app.store.shelves.placements import StoredPlacement
from app.store.users import open_users

router = new_router("Placements")


class PlacementFields(Strict):
    name: Id | None = None
    description: Text | None = None
    options: PlacementOptions = PlacementOptions()
    public: bool = False
    """Browsers may ask for it, through the storefront."""


class SavedPlacement(TypedDict):
    name: str
    description: str | None
    options: dict[str, Any]
    public: bool
    warnings: NotRequired[list[str]]


class Placements(TypedDict):
    placements: list[SavedPlacement]


@router.get("/placements")
@allow(Role.MERCHANDISER_KEY)
async def read_placements(service: Service) -> Placements:
    """Every placement, by name."""
    return {"placements": [_describe(stored) for stored in await service.database.read(placements.read_all)]}


@router.get("/placements/{name}", response_model=SavedPlacement)
@allow(Role.MERCHANDISER_KEY)
async def read_placement(name: Id, service: Service) -> Response:
    """One placement, with only the options that were set. The header `ETag` names this version of it."""
    stored = await service.database.read(placements.read, name)
    return versions.tagged(_describe(stored), stored.version)


@router.put("/placements/{name}", response_model=SavedPlacement, openapi_extra=versions.DOCUMENTED)
@allow(Role.MERCHANDISER_KEY)
async def replace_placement(name: Id, body: PlacementFields, service: Service, request: Request) -> Response:
    """Create or replace a named place on a page. `warnings` names what its options refer to and no item has."""
    if body.name not in (None, name):
        raise InvalidError("name: differs from the name in the path; leave it out.")
    stored = StoredPlacement(name, body.description, body.options.model_dump_json(exclude_unset=True), body.public)
    await service.database.write(placements.save, stored, versions.precondition(request))
    reply = _describe(stored)
    if warnings := await service.recommender.warnings(body.options):
        reply["warnings"] = warnings
    return versions.tagged(reply, stored.version)


@router.delete("/placements/{name}", status_code=204, openapi_extra=versions.DOCUMENTED)
@allow(Role.MERCHANDISER_KEY)
async def delete_placement(name: Id, service: Service, request: Request) -> None:
    """From then on, a request that names it gets 404."""
    await service.database.write(placements.remove, name, versions.precondition(request))


@router.post("/previews")
@allow(Role.MERCHANDISER_KEY)
async def post_preview(body: PreviewRequest, service: Service, caller: Caller) -> Preview:
    """The list that a placement or unsaved options would give, and why a product is not in it. It counts nowhere."""
    is_withheld = False
    if body.user_id and not caller.has(Role.ADMIN_KEY):
        is_withheld = not await service.database.read(open_users.has, body.user_id, times.now())
    if is_withheld:  # An exact list tells what a user has met, by leaving it out.
        body = body.model_copy(update={"user_id": None})
    moment = await service.follower.catch_up({body.user_id} if body.user_id else ())
    reply = await Previewer(service.recommender, moment, body, is_withheld).preview()
    has_details = await add_details(reply["items"], None if moment.is_stale else service.database)
    return reply if has_details else {**reply, "stale": True}


def _describe(stored: StoredPlacement) -> SavedPlacement:
    return {
        "name": stored.name,
        "description": stored.description,
        "options": from_json(stored.options),
        "public": stored.public,
    }
