from typing import Annotated

import pytest
from fastapi import APIRouter, Depends, FastAPI, Header
from fastapi.testclient import TestClient

from app.api.http.caller import Role
from app.api.http.routing import Route, new_router


def check(): ...
async def plain(): ...
async def with_dependency(body: Annotated[None, Depends(check)]): ...
async def with_header(token: Annotated[str, Header()] = ""): ...


def test_a_route_that_names_no_role_needs_the_admin_key():
    assert Route("/new", plain).role is Role.ADMIN_KEY


@pytest.mark.parametrize(
    ("router", "endpoint", "options", "complaint"),
    [
        (new_router("New"), with_dependency, {}, "Depends"),
        (new_router("New"), plain, {"dependencies": [Depends(check)]}, "Depends"),
        (APIRouter(route_class=Route, dependencies=[Depends(check)]), plain, {}, "Depends"),
        (new_router("New"), with_header, {}, "token"),
        (new_router("New"), check, {}, "async"),
    ],
)
def test_a_route_with_a_part_that_would_be_skipped_is_refused(router, endpoint, options, complaint):
    with pytest.raises(TypeError, match=complaint):
        router.get("/new", **options)(endpoint)


def test_an_included_router_is_not_served_without_its_checks():
    router, app = new_router("New"), FastAPI()
    router.get("/new")(plain)
    app.include_router(router)
    with pytest.raises(TypeError, match="include_router"):
        TestClient(app).get("/new")
