"""Putting the API together."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from importlib.metadata import version

from fastapi import FastAPI
from fastapi_offline import FastAPIOffline

from app.api.dashboard import add_dashboard
from app.api.http.connections import Connections
from app.api.http.load import Load
from app.api.http.middleware import Middleware
from app.api.http.routing import dispatcher
from app.api.openapi import add_documentation
from app.api.routes import (
    access,
    attributes,
    feedback,
    items,
    lists,
    models,
    open_users,
    operations,
    orders,
    people,
    placements,
    results,
    segment,
    users,
    webhooks,
)
from app.api.service import Service
from app.api.storefront import routes as storefront
from app.api.storefront.state import Storefront
from app.logs import configure_logging
from app.settings import Settings

DESCRIPTION = "Post what your users do, and get back what each would rather see next."
_SUBJECTS = (
    lists,
    feedback,
    storefront,
    segment,
    webhooks,
    items,
    orders,
    users,
    people,
    open_users,
    placements,
    results,
    attributes,
    models,
    operations,
    access,
)


def create_app(settings: Settings, owns_process: bool = False) -> FastAPI:
    service, load = Service(settings, owns_process), Load()

    @asynccontextmanager
    async def lifespan(_: FastAPI) -> AsyncIterator[dict[str, object]]:
        """What it yields reaches every connection, and every request as `scope["state"]`."""
        connections = Connections(settings, load)
        async with service.running(), connections.sweeping():
            yield {"service": service, "load": load, "connections": connections, "storefront": Storefront(service)}

    app = FastAPIOffline(
        title="Rather",
        description=DESCRIPTION,
        version=version("rather"),
        docs_url=None,
        redoc_url=None,
        redirect_slashes=False,
        # Listed flat and busiest first: each route that is tried, and each nested router, costs every request.
        routes=[route for subject in _SUBJECTS for route in subject.router.routes],
        lifespan=lifespan,
        telemetry={"tracing": False, "metrics": False, "logs": False},
    )
    app.state.service = service
    add_dashboard(app)
    add_documentation(app)
    # In place of FastAPI's layers for errors, which our middleware answers itself.
    app.middleware_stack = Middleware(dispatcher(app.router))
    return app


def app_from_environment() -> FastAPI:
    """What each of uvicorn's worker processes calls."""
    settings = Settings.from_environment()
    configure_logging(settings.log_format)
    return create_app(settings, owns_process=True)
