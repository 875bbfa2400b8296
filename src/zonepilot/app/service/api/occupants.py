from typing import Annotated, Self

from fastapi import APIRouter, Depends
from pydantic import BaseModel, Field, model_validator

from zonepilot.app.service.api.bodies import LAST, Before, Done, Line, Most
from zonepilot.app.service.api.rights import VOTES, Occupant, TheGate, TheService, may_view
from zonepilot.app.service.building_view import MoveView, zone_views
from zonepilot.app.service.feedback import Comment, Vote
from zonepilot.app.service.refusals import NotFoundError
from zonepilot.app.service.service import Service
from zonepilot.core.errors import InputError
from zonepilot.core.section import Section
from zonepilot.core.units import UnitSystem

router = APIRouter(tags=["occupants"])


class OccupantView(BaseModel):
    """`name` is what the site's aliases call the zone, if anything. `rule` says what a vote can do."""

    name: str
    units: UnitSystem
    temp_c: float | None
    low_c: float | None
    high_c: float | None
    vote: MoveView | None
    rule: str


class Ballot(Section):
    vote: Vote | None = None
    text: Annotated[Line, Field(max_length=300)] = ""
    """For the operators. No model reads it."""

    @model_validator(mode="after")
    def _says_something(self) -> Self:
        if not (self.vote or self.text):
            raise InputError("Give a vote, or a line of text.")
        return self


@router.get("/occupant")
async def own_zone(service: TheService, key: Occupant) -> OccupantView:
    """All that an occupant's key can see."""
    place, settings = _place(service, key.zone), service.context().settings
    (zone,) = zone_views(service, range(place, place + 1))
    return OccupantView(
        name=next((alias for alias, zones in settings.aliases.items() if zones == (zone.name,)), zone.name),
        units=settings.units,
        rule=service.feedback.rule(),
        **zone.model_dump(include={"temp_c", "low_c", "high_c", "vote"}),
    )


@router.post("/occupant")
def vote(body: Ballot, gate: TheGate, key: Occupant) -> Done:
    gate.limit(VOTES, key.id)
    _place(gate.service, key.zone)
    return Done(message=gate.service.feedback.add(str(key.zone), body.vote, body.text))


@router.get("/feedback", dependencies=[Depends(may_view)])
async def feedback(service: TheService, before: Before = LAST, most: Most = 50) -> list[Comment]:
    """Occupants' votes and comments, the latest first."""
    return service.feedback.latest(before, most)


def _place(service: Service, zone: str | None) -> int:
    """The usual message would suggest other zones' names."""
    if zone not in (zones := service.context().site.zones):
        raise NotFoundError("This link's zone is no longer served.")
    return zones.index(zone)
