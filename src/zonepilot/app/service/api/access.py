from typing import Annotated, Literal

import segno
from fastapi import APIRouter, HTTPException, Request, Response
from pydantic import BaseModel, Field

from zonepilot.app.service.access import SESSION_S, Key
from zonepilot.app.service.api.bodies import Done, Number
from zonepilot.app.service.api.rights import Operator, TheGate, TheService, Viewer
from zonepilot.app.service.operating import require_zone
from zonepilot.app.service.service import Service
from zonepilot.core.section import Section
from zonepilot.notes.answers import named

router = APIRouter(tags=["access"])


class SignIn(Section):
    key: str = Field(max_length=200)


class KeyRequest(Section):
    name: str
    role: Literal["operator", "viewer"]


class LinksRequest(Section):
    zones: Annotated[list[str], Field(min_length=1, max_length=1000)]


class NewKey(BaseModel):
    """It is shown only now. `link` signs in with it, and `qr` is that link as an SVG data URI."""

    name: str
    key: str
    link: str
    qr: str


@router.post("/session")
def sign_in(body: SignIn, gate: TheGate, request: Request, response: Response) -> Key:
    """Keep a key in a cookie, for a browser. Programs send theirs as a bearer token."""
    key, secret = gate.key_of(request, body.key), body.key.strip()
    if key.role == "occupant":
        raise HTTPException(403, "That is an occupants' key. Open its link.")
    if key.once:
        key = gate.key_of(request, secret := gate.service.keys.trade(key))
    is_secure = request.url.scheme == "https" or request.headers.get("origin", "").startswith("https:")
    response.set_cookie(gate.cookie, secret, SESSION_S, secure=is_secure, httponly=True, samesite="strict")
    return key


@router.get("/session")
async def who_am_i(key: Viewer) -> Key:
    return key


@router.delete("/session")
async def sign_out(gate: TheGate, response: Response) -> Done:
    response.delete_cookie(gate.cookie)
    return Done(message="Signed out.")


@router.get("/keys")
def list_keys(service: TheService, key: Operator) -> list[Key]:
    return [each for each in service.keys.all() if not each.once]


@router.post("/keys", status_code=201)
def make_key(body: KeyRequest, service: TheService, key: Operator, request: Request) -> NewKey:
    """For a person or a program."""
    secret = service.keys.add(key.name, body.name, body.role)
    return _new_key(body.name, secret, f"{_address(service, request)}/#key={secret}")


@router.post("/links", status_code=201)
def make_links(body: LinksRequest, service: TheService, key: Operator, request: Request) -> list[NewKey]:
    """For the occupants of each of these zones."""
    zones, address = [*dict.fromkeys(body.zones)], _address(service, request)
    for zone in zones:
        require_zone(zone, service.context())
    secrets = service.keys.add_links(key.name, zones, named(zones))
    return [_new_key(zone, each, f"{address}/zone#{each}") for zone, each in zip(zones, secrets, strict=True)]


@router.delete("/keys/{number}")
def revoke_key(number: Number, service: TheService, key: Operator) -> Done:
    return Done(message=f"The key of {service.keys.revoke(key.name, number).name} no longer works.")


def _address(service: Service, request: Request) -> str:
    url = service.assembly and service.assembly.context.settings.service.url
    return (url or str(request.base_url)).rstrip("/")


def _new_key(name: str, secret: str, link: str) -> NewKey:
    """A secret follows the # of its link, which no browser sends and so no server logs."""
    return NewKey(
        name=name, key=secret, link=link, qr=segno.make(link, mask=0).svg_data_uri(scale=4, light="white")
    )
