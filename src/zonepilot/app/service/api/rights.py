"""Who is asking, whether they may, and whether they ask too often."""

import math
import time
from collections.abc import Awaitable, Callable
from typing import Annotated

from fastapi import Depends, HTTPException, Request
from fastapi.security import HTTPAuthorizationCredentials, HTTPBearer
from limits import RateLimitItem, parse
from limits.storage import MemoryStorage
from limits.strategies import FixedWindowRateLimiter

from zonepilot.app.service.access import Key, Role
from zonepilot.app.service.service import Service

WRONG_KEYS, READS, CHANGES = map(parse, ("20/minute", "3000/minute", "120/minute"))
VOTES, EXPORTS = parse("60/hour"), parse("10/minute")
_BEARER = HTTPBearer(auto_error=False, description="A key, from the page or `zonepilot state key`.")


class Gate:
    """Browsers do not keep cookies apart by port, so the cookie's name has the port in it."""

    def __init__(self, service: Service, port: int) -> None:
        self.service, self.cookie = service, f"zonepilot_{port}"
        self._limiter = FixedWindowRateLimiter(MemoryStorage())

    def limit(self, rate: RateLimitItem, who: object) -> None:
        if not self._limiter.hit(rate, str(who)):
            wait_s = max(
                math.ceil(self._limiter.get_window_stats(rate, str(who)).reset_time - time.time()), 1
            )
            raise HTTPException(
                429, f"Too many requests. Try again in {wait_s} s.", {"Retry-After": str(wait_s)}
            )

    def key_of(self, request: Request, secret: str | None) -> Key:
        """Only wrong keys count against an address, so that no guesser can lock out those who share it."""
        if secret and (key := self.service.keys.find(secret)):
            return key
        if secret:
            self.limit(WRONG_KEYS, request.client and request.client.host)
        why = "That key is wrong, or has been revoked or has expired." if secret else "Sign in first."
        raise HTTPException(401, why, {"WWW-Authenticate": "Bearer"})


async def _gate(request: Request) -> Gate:
    gate: Gate = request.app.state.gate
    return gate


async def _service(request: Request) -> Service:
    return (await _gate(request)).service


TheGate = Annotated[Gate, Depends(_gate)]
TheService = Annotated[Service, Depends(_service)]


def _holder_of(*roles: Role, rate: RateLimitItem | None) -> Callable[..., Awaitable[Key]]:
    async def holder(
        request: Request, bearer: Annotated[HTTPAuthorizationCredentials | None, Depends(_BEARER)]
    ) -> Key:
        gate = await _gate(request)
        key = gate.key_of(request, bearer.credentials if bearer else request.cookies.get(gate.cookie))
        if key.once:
            raise HTTPException(403, "The printed link only signs in. Open it, or POST it to /api/session.")
        if key.role not in roles:
            raise HTTPException(
                403, f"This takes the key of {' or '.join(_ARTICLES[each] for each in roles)}."
            )
        if rate:
            gate.limit(rate, key.id)
        return key

    return holder


_ARTICLES = {"operator": "an operator", "viewer": "a viewer", "occupant": "an occupant"}
may_view = _holder_of("operator", "viewer", rate=READS)
Viewer = Annotated[Key, Depends(may_view)]
Operator = Annotated[Key, Depends(_holder_of("operator", rate=CHANGES))]
OperatorInAHurry = Annotated[Key, Depends(_holder_of("operator", rate=None))]
Occupant = Annotated[Key, Depends(_holder_of("occupant", rate=READS))]
