"""The users whose shelves the merchandiser's key may preview."""

from datetime import datetime

from pydantic import Field
from typing_extensions import TypedDict

from app.api.http.caller import Role, allow
from app.api.http.routing import Service, new_router
from app.domain import times
from app.domain.values import Strict, UserId
from app.store.users import open_users

router = new_router("Users")


class Opening(Strict):
    days: int | None = Field(7, ge=1, le=365, description="Null keeps the user open until they are closed.")


class OpenUser(TypedDict):
    user_id: str
    until: datetime | None


class OpenUsers(TypedDict):
    users: list[OpenUser]


@router.get("/open-users")
@allow(Role.MERCHANDISER_KEY)
async def read_open_users(service: Service) -> OpenUsers:
    """Every user who is open to the merchandiser's key, by id."""
    found = await service.database.read(open_users.read_all, times.now())
    return {"users": [_describe(user_id, until) for user_id, until in found.items()]}


@router.put("/open-users/{user_id}")
async def open_user(user_id: UserId, service: Service, body: Opening | None = None) -> OpenUser:
    """Let the merchandiser's key preview this user's shelves, and so learn what they have chosen."""
    days, now = (body or Opening()).days, times.now()
    until = None if days is None else now + days * times.DAY
    await service.database.write(open_users.save, user_id, until, now)
    return _describe(user_id, until)


@router.delete("/open-users/{user_id}", status_code=204)
async def close_user(user_id: UserId, service: Service) -> None:
    """From then on, that key's previews for this user are a stranger's."""
    await service.database.write(open_users.close, user_id)


def _describe(user_id: str, until: int | None) -> OpenUser:
    return {"user_id": user_id, "until": times.to_optional_datetime(until)}
