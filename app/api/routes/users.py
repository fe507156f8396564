"""Users' attributes, and what they follow and mute."""

from typing import Any, NotRequired, cast

from typing_extensions import TypedDict

from app.api.http.caller import Role, allow
from app.api.http.routing import Caller, Service, new_router
from app.domain.users import UserFields, UserPatch
from app.domain.values import UserId
from app.errors import InvalidError, UnknownUserError
from app.ingest.changes import Change
from app.lists.warnings import MAX_WARNINGS
from app.replica.preferences import unmet
from app.store.sql.database import Connection
from app.store.users import preferences, user_attributes

router = new_router("Users")


class Preferred(TypedDict):
    """Each is left out when it is empty."""

    follow: NotRequired[list[str]]
    mute: NotRequired[list[str]]


class User(Preferred):
    user_id: str
    attributes: dict[str, Any]


class SavedUser(Preferred):
    """The API key, which may write a user but not read them, gets only `user_id` and `warnings`."""

    user_id: str
    attributes: NotRequired[dict[str, Any]]
    warnings: NotRequired[list[str]]


@router.get("/users/{user_id}")
async def read_user(user_id: UserId, service: Service) -> User:
    """One user's attributes, follows and mutes. A user who is known only from events has none."""
    return await service.database.read(_find, user_id)


@router.put("/users/{user_id}")
@allow(Role.API_KEY)
async def replace_user(user_id: UserId, body: UserFields, service: Service, caller: Caller) -> SavedUser:
    """Create a user, or replace all their attributes, follows and mutes. Their events stay."""
    return await _save(service, caller, user_id, body, replaces=True)


@router.patch("/users/{user_id}")
@allow(Role.API_KEY)
async def patch_user(user_id: UserId, body: UserFields, service: Service, caller: Caller) -> SavedUser:
    """Create a user, or merge these fields into theirs (JSON Merge Patch)."""
    return await _save(service, caller, user_id, body, replaces=False)


def _find(connection: Connection, user_id: str) -> User:
    if found := user_attributes.read(connection, [user_id]):
        preferred = cast(Preferred, preferences.read(connection, [user_id]).get(user_id, {}))
        return {"user_id": user_id, "attributes": found[user_id], **preferred}
    raise UnknownUserError(user_id)


async def _save(service: Service, caller: Caller, user_id: str, fields: UserFields, replaces: bool) -> SavedUser:
    if fields.user_id not in (None, user_id):
        raise InvalidError("user_id: differs from the id in the path; leave it out.")
    patch = UserPatch.model_construct(user_id=user_id, **fields.model_dump(exclude={"user_id"}, exclude_unset=True))
    await service.apply(Change(users=[patch], replaces=replaces))
    reply: SavedUser = {"user_id": user_id}
    if caller.has(Role.ADMIN_KEY):
        user = await service.database.read(_find, user_id)
        reply = cast(SavedUser, user)
    if warnings := await _warnings(service, patch):
        reply["warnings"] = warnings
    return reply


async def _warnings(service: Service, patch: UserPatch) -> list[str]:
    """Each check is a pass over the items. Shops add to the end of a list, so the last conditions are checked."""
    if not any(patch.preferences.values()):
        return []
    follower = service.follower
    catalogue = (await follower.catch_up()).memory.catalogue
    if not len(catalogue):  # A shop may load its users before its items.
        return []
    return [
        f"{name}: no item meets {text!r} yet."
        for name, texts in patch.preferences.items()
        for text in await follower.long_executor.run(unmet, catalogue, dict.fromkeys(texts[-MAX_WARNINGS:]))
    ]
