"""Users' attributes."""

from typing import Any, NotRequired

from typing_extensions import TypedDict

from app.api.http.caller import Role, allow
from app.api.http.routing import Caller, Service, new_router
from app.domain.users import UserFields, UserPatch
from app.domain.values import UserId
from app.errors import InvalidError, NotFoundError
from app.ingest.changes import Change
from app.store.sql.database import Connection
from app.store.users import user_attributes

router = new_router("Users")


class User(TypedDict):
    user_id: str
    attributes: dict[str, Any]


class SavedUser(TypedDict):
    """`attributes` is left out for the API key, which may write them but not read them."""

    user_id: str
    attributes: NotRequired[dict[str, Any]]


@router.get("/users/{user_id}")
async def read_user(user_id: UserId, service: Service) -> User:
    """One user's attributes. A user who is known only from events has none."""
    return {"user_id": user_id, "attributes": await service.database.read(_find, user_id)}


@router.put("/users/{user_id}")
@allow(Role.API_KEY)
async def replace_user(user_id: UserId, body: UserFields, service: Service, caller: Caller) -> SavedUser:
    """Create a user, or replace all their attributes. Their events stay."""
    return await _save(service, caller, user_id, body, replaces=True)


@router.patch("/users/{user_id}")
@allow(Role.API_KEY)
async def patch_user(user_id: UserId, body: UserFields, service: Service, caller: Caller) -> SavedUser:
    """Create a user, or merge these attributes into theirs (JSON Merge Patch)."""
    return await _save(service, caller, user_id, body, replaces=False)


def _find(connection: Connection, user_id: str) -> dict[str, Any]:
    if found := user_attributes.read(connection, [user_id]):
        return found[user_id]
    raise NotFoundError(f"user_id: no event or attributes are stored for the user {user_id!r}.")


async def _save(service: Service, caller: Caller, user_id: str, fields: UserFields, replaces: bool) -> SavedUser:
    if fields.user_id not in (None, user_id):
        raise InvalidError("user_id: differs from the id in the path; leave it out.")
    patch = UserPatch.model_construct(fields.model_fields_set, user_id=user_id, attributes=fields.attributes)
    await service.apply(Change(users=[patch], replaces=replaces))
    if not caller.has(Role.ADMIN_KEY):
        return {"user_id": user_id}
    return {"user_id": user_id, "attributes": await service.database.read(_find, user_id)}
