"""Placements."""

from typing import Any, NotRequired

from pydantic_core import from_json
from typing_extensions import TypedDict

from app.api.http.routing import Service, new_router
from app.domain.items import Text
from app.domain.values import Id, Strict
from app.errors import InvalidError
from app.lists.options import PlacementOptions
from app.store.shelves import placements
from app.store.shelves.placements import StoredPlacement

router = new_router("Placements")


class PlacementFields(Strict):
    name: Id | None = None
    description: Text | None = None
    options: PlacementOptions = PlacementOptions()


class SavedPlacement(TypedDict):
    name: str
    description: str | None
    options: dict[str, Any]
    warnings: NotRequired[list[str]]


class Placements(TypedDict):
    placements: list[SavedPlacement]


@router.get("/placements")
async def read_placements(service: Service) -> Placements:
    """Every placement, by name."""
    return {"placements": [_describe(stored) for stored in await service.database.read(placements.read_all)]}


@router.get("/placements/{name}")
async def read_placement(name: Id, service: Service) -> SavedPlacement:
    """One placement, with only the options that were set."""
    return _describe(await service.database.read(placements.read, name))


@router.put("/placements/{name}")
async def replace_placement(name: Id, body: PlacementFields, service: Service) -> SavedPlacement:
    """Create or replace a named place on a page. `warnings` names what its options refer to and no item has."""
    if body.name not in (None, name):
        raise InvalidError("name: differs from the name in the path; leave it out.")
    stored = StoredPlacement(name, body.description, body.options.model_dump_json(exclude_unset=True))
    await service.database.write(placements.save, stored)
    reply = _describe(stored)
    if warnings := await service.recommender.warnings(body.options):
        reply["warnings"] = warnings
    return reply


@router.delete("/placements/{name}", status_code=204)
async def delete_placement(name: Id, service: Service) -> None:
    """From then on, a request that names it gets 404."""
    await service.database.write(placements.remove, name)


def _describe(stored: StoredPlacement) -> SavedPlacement:
    return {"name": stored.name, "description": stored.description, "options": from_json(stored.options)}
