"""The web application: its routes, its pages, and what guards them all."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path

from asgi_cross_origin_protection import CrossOriginProtection
from fastapi import FastAPI, Request
from fastapi.exceptions import RequestValidationError
from fastapi.middleware.trustedhost import TrustedHostMiddleware
from fastapi.responses import FileResponse, JSONResponse
from fastapi.staticfiles import StaticFiles

from zonepilot.app.service.api import access, ask, building, monitoring, notes, occupants, records
from zonepilot.app.service.api.rights import Gate
from zonepilot.app.service.refusals import ConflictError, NotFoundError, NotOpenError
from zonepilot.app.service.service import Service
from zonepilot.core.errors import InputError, WriteError
from zonepilot.core.text import one_line
from zonepilot.core.version import __version__

MAX_BODY_BYTES = 256_000
HEADERS = [
    (
        "Content-Security-Policy",
        "default-src 'self'; img-src 'self' data:; base-uri 'none'; frame-ancestors 'none'",
    ),
    ("X-Content-Type-Options", "nosniff"),
    ("Referrer-Policy", "same-origin"),
    ("Cache-Control", "no-store"),
]
_PAGES = Path(__file__).parents[1] / "pages"
_STATUSES = {InputError: 422, NotFoundError: 404, ConflictError: 409, NotOpenError: 503, WriteError: 507}
_ABOUT = (
    "Temperatures are in °C. Times are in ISO 8601 on the site's clock, with its UTC offset if it has one. "
    'A change is on disk when it is answered. An error is `{"detail": TEXT}`: 409 where someone else got '
    "there first, 422 for bad input, 503 before the building has answered, and 507 on a full disk."
)


def web_app(service: Service, hosts: Sequence[str], port: int) -> FastAPI:
    """It answers only requests that name one of these `hosts`."""
    app = FastAPI(
        title="zonepilot",
        version=__version__,
        description=_ABOUT,
        docs_url=None,  # those pages would fetch their scripts from elsewhere
        redoc_url=None,
        max_body_size=MAX_BODY_BYTES,
        generate_unique_id_function=lambda route: route.name,
    )
    app.state.gate, app.state.chat = Gate(service, port), ask.Chat(service)
    app.add_middleware(CrossOriginProtection)
    app.add_middleware(TrustedHostMiddleware, allowed_hosts=hosts, www_redirect=False)
    for kind, status in _STATUSES.items():
        app.add_exception_handler(kind, partial(_refusal, status))
    app.exception_handler(RequestValidationError)(_first_mistake)
    for module in (building, notes, ask, occupants, records, access):
        app.include_router(module.router, prefix="/api")
    app.include_router(monitoring.router)
    for path, name in (("/", "operator.html"), ("/zone", "occupant.html")):
        app.add_route(path, partial(_page, name), include_in_schema=False)
    app.mount("/static", StaticFiles(directory=_PAGES))
    return app


async def _page(name: str, request: Request) -> FileResponse:
    return FileResponse(_PAGES / name)


async def _refusal(status: int, request: Request, error: Exception) -> JSONResponse:
    """An occupant is not told where the state is kept."""
    text = "The service cannot save just now, as its disk is full or failing." if status == 507 else error
    return JSONResponse({"detail": one_line(text, 1000)}, status)


async def _first_mistake(request: Request, error: RequestValidationError) -> JSONResponse:
    """It never echoes the input, which may be a key."""
    first = error.errors()[0]
    cause, where = first.get("ctx", {}).get("error"), ".".join(map(str, first["loc"][1:])) or "The request"
    text = cause if isinstance(cause, InputError) else f"{where}: {first['msg']}."
    return JSONResponse({"detail": one_line(text)}, 422)
