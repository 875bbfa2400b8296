"""Reads are `async`: they wait on no write, and handing one to a thread costs more than most of them do."""

from datetime import timedelta
from typing import Annotated

from fastapi import APIRouter, Depends, Query
from pydantic import BaseModel, Field

from zonepilot.app.service.api.bodies import Done
from zonepilot.app.service.api.rights import Operator, OperatorInAHurry, TheService, may_view
from zonepilot.app.service.building_view import (
    BuildingView,
    PlanView,
    PointView,
    ZoneView,
    building_view,
    plan_view,
    point_views,
    unit_states,
    zone_views,
)
from zonepilot.app.service.instructions import Mode
from zonepilot.app.service.operating import require_zone
from zonepilot.app.service.refusals import NotFoundError
from zonepilot.app.service.schedule import Band, Day, Schedule
from zonepilot.core.section import Section

router, _viewing = APIRouter(tags=["building"]), [Depends(may_view)]
Figures = list[float | None]


class History(BaseModel):
    """At the end of each step. `is_controlled` is 1 where the service commanded the zone, and else 0."""

    time: list[str]
    temp_c: Figures
    low_c: Figures
    high_c: Figures
    heating_setpoint_c: Figures
    cooling_setpoint_c: Figures
    is_controlled: Figures


class ModeChange(Section):
    zones: dict[str, int] = Field(min_length=1)
    """Each zone's name, with its `version` as it was last read."""
    mode: Mode


class HoldRequest(Band):
    hours: float = Field(gt=0, le=24 * 14)
    version: int


class Resumption(Section):
    version: int
    """That of `hand_back`, as it was last read."""


class ScheduleView(BaseModel):
    """`comfort_file` has the rules of the site's own file, in words."""

    schedule: Schedule
    comfort_file: list[str]


@router.get("/building", dependencies=_viewing)
async def building(service: TheService) -> BuildingView:
    return building_view(service)


@router.get("/zone", dependencies=_viewing)
async def zone(name: str, service: TheService) -> ZoneView:
    place = require_zone(name, service.context())
    return zone_views(service, range(place, place + 1))[0]


@router.get("/zone/points", dependencies=_viewing)
async def points(name: str, service: TheService) -> list[PointView]:
    """Who holds each output of a zone or an air handler. A simulation has none."""
    if name not in (states := unit_states(service)):
        raise NotFoundError(f"There is no zone or air handler {name!r}.")
    return point_views(states[name])


@router.get("/zone/history", dependencies=_viewing)
async def history(
    name: str, service: TheService, days: Annotated[int, Query(ge=1, le=31)] = 2, last: Day | None = None
) -> History:
    """So many days, up to the `last`, which is by default today."""
    last = last or service.audit.now().date()
    if not (series := service.steps.series(name, last - timedelta(days - 1), last))["time"]:
        require_zone(name, service.context())
    return History(**series)


@router.get("/zone/plan", dependencies=_viewing)
async def plan(name: str, service: TheService) -> PlanView:
    return plan_view(service, name)


@router.put("/zone/hold")
def hold(name: str, body: HoldRequest, service: TheService, key: Operator) -> Done:
    """Keep a zone in this band for a time, whatever its schedule, its notes and its occupants say."""
    return Done(message=service.operating.hold(key.name, name, body.version, body, body.hours))


@router.delete("/zone/hold")
def end_hold(name: str, version: int, service: TheService, key: Operator) -> Done:
    return Done(message=service.operating.end_hold(key.name, name, version))


@router.put("/modes")
def set_mode(body: ModeChange, service: TheService, key: Operator) -> Done:
    """Shadow releases the zones at once. Control takes them at the next step."""
    return Done(message=service.operating.set_mode(key.name, body.zones, body.mode))


@router.post("/hand-back")
def hand_back(service: TheService, key: OperatorInAHurry) -> Done:
    """Release every point at once, until control is resumed. It outlasts a restart."""
    return Done(message=service.operating.hand_back(key.name))


@router.post("/resume")
def resume(body: Resumption, service: TheService, key: Operator) -> Done:
    return Done(message=service.operating.resume(key.name, body.version))


@router.get("/schedule", dependencies=_viewing)
async def schedule(service: TheService) -> ScheduleView:
    return ScheduleView(
        schedule=service.operating.instructions.schedule, comfort_file=service.opened().file_rules
    )


@router.put("/schedule")
def set_schedule(body: Schedule, service: TheService, key: Operator) -> Done:
    return Done(message=service.operating.set_schedule(key.name, body))
