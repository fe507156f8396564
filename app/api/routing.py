"""How a request reaches an endpoint.

FastAPI routes it, and documents the endpoint from its signature. We fill that signature ourselves: FastAPI's
own way ignores misspelt parameters, fails on some malformed JSON, and costs more than making the list does.
An endpoint takes ids from the path, and any of `query`, `body` and `service`.
"""

from collections.abc import Callable, Coroutine
from typing import Annotated, Any, get_args, get_type_hints

from fastapi import APIRouter, Depends, Path, Request, Response
from fastapi.routing import APIRoute
from pydantic import TypeAdapter
from pydantic_core import to_json

from app.api import access
from app.api.inputs import BodyBudget, query_reader, read_body, read_segment
from app.serving import service as serving
from app.values import Strict

Service = Annotated[serving.Service, Depends(lambda: None)]
Number = Annotated[int, Path(ge=0, lt=2**31)]

_bodies = BodyBudget()


class Route(APIRoute):
    def get_route_handler(self) -> Callable[[Request], Coroutine[Any, Any, Response]]:
        hints = get_type_hints(self.endpoint, include_extras=True)
        segments = {name: TypeAdapter[Any](hints[name]) for name in self.param_convertors}
        read_query = query_reader(get_args(hints["query"])[0] if "query" in hints else Strict)
        body_type = TypeAdapter[Any](hints["body"]) if "body" in hints else None
        is_open, is_daily_work = self.name in access.OPEN, self.name in access.DAILY_WORK

        async def handle(request: Request) -> Response:
            service: serving.Service = request.scope["app"].state.service
            if not is_open:
                access.admit(service.settings, request.headers, needs_admin=not is_daily_work)
                if not service.is_ready:
                    await service.wait_until_ready()
            path = request.scope["path_params"]
            arguments = {name: read_segment(name, adapter, path[name]) for name, adapter in segments.items()}
            query = read_query(request.scope["query_string"])
            offered = {"query": query, "service": service, "request": request}
            arguments |= {name: value for name, value in offered.items() if name in hints}
            if body_type is None:
                return self._reply(await self.endpoint(**arguments))
            body = bytearray()
            try:
                await _bodies.receive(request, body)
                return self._reply(await self.endpoint(**arguments, body=read_body(body_type, body)))
            finally:
                _bodies.release(body)

        return handle

    def _reply(self, result: object) -> Response:
        if isinstance(result, Response):
            return result
        if result is None:
            return Response(status_code=204)
        return Response(to_json(result, inf_nan_mode="null"), self.status_code or 200, None, "application/json")


def new_router(subject: str) -> APIRouter:
    return APIRouter(route_class=Route, tags=[subject], generate_unique_id_function=lambda route: route.name)
