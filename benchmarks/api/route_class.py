#!/usr/bin/env python3
"""CPU time of one request under our route class and under FastAPI's own. See docs/architecture.md.

Both serve the same endpoints, which have the real signatures and do no work. There is no socket and no database.
"""

import asyncio
import json
import time
from collections.abc import Callable
from statistics import median
from typing import Annotated, Any

from fastapi import APIRouter, Depends, FastAPI, Query, Request
from fastapi.routing import APIRoute
from starlette.types import Message

from app.api.http.caller import Role, identify
from app.api.http.inputs import OneOrMany
from app.api.http.load import Load
from app.api.http.routing import Route
from app.api.routes.feedback import Receipt
from app.api.service import Service
from app.domain.events import Event
from app.domain.values import Id
from app.lists.options import ListRequest, UserQuery
from app.lists.shapes import Recommendations
from app.settings import Settings

ROUNDS, REQUESTS = 9, 500
SETTINGS = Settings(database_url="sqlite:///never-opened.db")
STATE = {"service": Service(SETTINGS), "load": Load()}
LIST: Recommendations = {
    "recommendation_id": "0",
    "user_id": "ana",
    "model_version": 1,
    "strategy": "personalized",
    "items": [{"item_id": f"sku-{n}", "score": 1 / (n + 1)} for n in range(10)],
}
# Name: method, path, query, body.
CALLS = {
    "list": ("GET", "/users/ana/recommendations", b"k=10", b""),
    "cart": ("POST", "/recommendations", b"", b'{"history": ["sku-1", "sku-2"]}'),
    "event": ("POST", "/interactions", b"", b'{"user_id": "ana", "item_id": "sku-1"}'),
}


async def read_recommendations(user_id: Id, query: Annotated[UserQuery, Query()]) -> Recommendations:
    return LIST


async def post_recommendations(body: ListRequest) -> Recommendations:
    return LIST


async def post_interactions(body: OneOrMany[Event]) -> Receipt:
    return {"accepted": 1, "duplicates": 0}


async def check_key(request: Request) -> None:
    identify(SETTINGS, request.scope, Role.API_KEY)


def application(route_class: type[APIRoute], *dependencies: Callable[..., Any]) -> FastAPI:
    router = APIRouter(route_class=route_class, dependencies=[Depends(call) for call in dependencies])
    router.get("/users/{user_id}/recommendations")(read_recommendations)
    router.post("/recommendations")(post_recommendations)
    router.post("/interactions")(post_interactions)
    return FastAPI(routes=router.routes, telemetry={"tracing": False, "metrics": False, "logs": False})


async def microseconds(app: FastAPI, method: str, path: str, query: bytes, body: bytes) -> float:
    async def receive() -> Message:
        return {"type": "http.request", "body": body}

    async def send(message: Message) -> None:
        assert message.get("status", 200) == 200

    headers = [(b"host", b"localhost"), (b"content-type", b"application/json")]
    scope = {"type": "http", "method": method, "path": path, "query_string": query, "headers": headers, "state": STATE}
    started = time.process_time()
    for _ in range(REQUESTS):
        await app(dict(scope), receive, send)
    return (time.process_time() - started) / REQUESTS * 1e6


async def main() -> None:
    apps = {"ours": application(Route), "fastapi": application(APIRoute, check_key)}
    result = {}
    for name, call in CALLS.items():
        rounds = [{side: await microseconds(app, *call) for side, app in apps.items()} for _ in range(ROUNDS)]
        result[name] = {side: round(median(times[side] for times in rounds)) for side in apps}
    print(json.dumps(result))


if __name__ == "__main__":
    asyncio.run(main())
