"""The dashboard: static files that anyone may fetch, and that call the API as any other client does."""

from pathlib import Path

from fastapi import FastAPI, Request, Response
from fastapi.responses import JSONResponse
from starlette.staticfiles import StaticFiles
from starlette.types import Scope

_POLICY = [
    "default-src 'none'",
    "script-src 'self'",
    "style-src 'self'",
    "connect-src 'self'",
    "base-uri 'none'",
    "form-action 'none'",
    "frame-ancestors 'none'",
    # With these two, the browser refuses to parse any string as HTML.
    "require-trusted-types-for 'script'",
    "trusted-types 'none'",
]
_HEADERS = {
    "X-Content-Type-Options": "nosniff",
    # Revalidated on each load, so that an upgrade never mixes old modules with new.
    "Cache-Control": "no-cache",
}


class _Files(StaticFiles):
    def __init__(self, image_hosts: list[str]) -> None:
        super().__init__(directory=Path(__file__).with_name("static"))
        # With no scheme, a host matches the page's own scheme, and also HTTPS.
        images = " ".join(["img-src 'self'", *image_hosts])
        self._headers = _HEADERS | {"Content-Security-Policy": "; ".join([*_POLICY, images])}

    async def get_response(self, path: str, scope: Scope) -> Response:
        response = await super().get_response(path, scope)
        response.headers.update(self._headers)
        return response


def add_dashboard(app: FastAPI) -> None:
    settings = app.state.service.settings
    files = _Files(image_hosts := sorted(settings.image_hosts))

    async def read_page(request: Request) -> Response:
        return await files.get_response("index.html", request.scope)

    async def read_access(request: Request) -> Response:
        """So that the page offers nothing that the settings rule out."""
        access = {
            "has_admin_key": bool(settings.admin_key or settings.merchandiser_key),
            "has_merchandiser_key": bool(settings.merchandiser_key),
            "has_storefront": bool(settings.storefront_origins),
            "image_hosts": image_hosts,
            "banner": settings.banner,
        }
        return JSONResponse(access, headers=_HEADERS)

    app.add_route("/", read_page, include_in_schema=False)
    app.add_route("/dashboard/access.json", read_access, include_in_schema=False)
    app.mount("/dashboard", files)
