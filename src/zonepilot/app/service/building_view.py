"""The building now, and a zone's plan, as the API gives them. Temperatures are in °C, and null if unknown."""

import math
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike
from pydantic import BaseModel

from zonepilot.app.service.assembly import Assembly
from zonepilot.app.service.health import Status
from zonepilot.app.service.instructions import HandBack, Hold, Mode
from zonepilot.app.service.operating import require_zone
from zonepilot.app.service.service import Service
from zonepilot.app.service.steps import Totals
from zonepilot.core.decision import Decision
from zonepilot.core.plan import REASONS
from zonepilot.core.units import UnitSystem
from zonepilot.plants.live.plant import Holder, UnitState
from zonepilot.plants.paced import PacedPlant
from zonepilot.thermal.calendar import time_after

_CLOSED = UnitState(math.nan, math.nan, math.nan, "the service has stopped")
_OURS = {"guard": "the guard stepped in: {}", "fallback": "the controller failed: {}"}
_WHY = [*REASONS.values()]
_FIGURES = ("temp_c", "low_c", "high_c", "outside_k", "heating_setpoint_c", "cooling_setpoint_c")


class PointView(BaseModel):
    role: str
    address: str
    value: float | None
    holder: Holder


class UnitView(BaseModel):
    """A zone or an air handler. `why` says why it is not ours, or else why it is off its schedule."""

    name: str
    holder: Holder
    why: str


class MoveView(BaseModel):
    offset_k: float
    until: str


class ZoneView(UnitView):
    """`outside_k` is how far it is above its band, or if negative below. Changes must quote its `version`."""

    temp_c: float | None
    low_c: float | None
    high_c: float | None
    outside_k: float | None
    occupied: bool | None
    heating_setpoint_c: float | None
    cooling_setpoint_c: float | None
    mode: Mode
    can_control: bool
    hold: Hold | None
    vote: MoveView | None
    version: int


class SiteView(BaseModel):
    """`speed` is null for a real building. `is_skipping` while a simulation runs at full speed."""

    name: str
    units: UnitSystem
    time_zone: str | None
    step_s: float
    controller: str
    writes: bool
    speed: float | None
    is_skipping: bool
    aliases: dict[str, list[str]]


class BuildingView(BaseModel):
    """`time` is by the site's clock. `site` is null until the plant has first answered."""

    status: Status
    time: str
    steps: int
    site: SiteView | None
    hand_back: HandBack
    outdoor_temp_c: float | None = None
    today: Totals
    month: Totals
    open_alarms: int
    unacknowledged_alarms: int
    waiting_facts: int
    zones: list[ZoneView] = []
    air_handlers: list[UnitView] = []


class PeriodView(BaseModel):
    """The temperature expected at its `end`, give or take one standard deviation, and the band then."""

    end: str
    expected_c: float
    uncertainty_k: float
    low_c: float
    high_c: float
    heating_setpoint_c: float | None
    cooling_setpoint_c: float | None
    reason: Literal[tuple(REASONS)]  # type: ignore[valid-type]
    why: str


class PlanView(BaseModel):
    """It has no periods if the controller makes no plan. The costs are the whole building's."""

    start: str | None = None
    periods: list[PeriodView] = []
    cost: float | None = None
    schedule_cost: float | None = None


def building_view(service: Service) -> BuildingView:
    now, assembly, alarms = service.audit.now(), service.assembly, service.alarms.opened()
    view = BuildingView(
        status=service.health.status,
        time=service.audit.stamp(),
        steps=service.recorder.count,
        site=_site(assembly) if assembly else None,
        hand_back=service.operating.instructions.hand_back,
        today=service.steps.totals(now.date(), now.date()),
        month=service.steps.totals(now.date().replace(day=1), now.date()),
        open_alarms=len(alarms),
        unacknowledged_alarms=sum(not each.acknowledged_by for each in alarms),
        waiting_facts=len(service.notes.state.waiting),
    )
    if assembly:
        states, zones = unit_states(service), assembly.context.site.zones
        view.outdoor_temp_c = assembly.latest and assembly.latest.observation.weather.outdoor_temp_c
        view.zones = zone_views(service, range(len(zones)), states)
        view.air_handlers = [
            UnitView(name=name, holder=_holder(states[name]), why=states[name].reason)
            for name in [*states][len(zones) :]
        ]
    return view


def unit_states(service: Service) -> dict[str, UnitState]:
    assembly = service.opened()
    is_open = service.opener.plant is assembly.plant
    return dict.fromkeys(assembly.context.site.zones, _CLOSED) | (assembly.plant.states() if is_open else {})


def zone_views(service: Service, places: range, states: dict[str, UnitState] | None = None) -> list[ZoneView]:
    """Nothing is kept between calls, so a change shows in the very next."""
    assembly, now, told = service.opened(), service.audit.now(), service.operating.instructions
    context, latest, moves = assembly.context, assembly.latest, service.feedback.moves(now)
    names, states = [context.site.zones[each] for each in places], states or unit_states(service)
    band, unknown = latest and latest.band, np.full(len(places), np.nan)
    low_c, high_c = (band.low_c[places], band.high_c[places]) if band else (unknown, unknown)
    occupied = [None] * len(places) if not band or band.occupied is None else band.occupied[places].tolist()
    temp_c, heating_c, cooling_c = np.array([states[each][:3] for each in names]).T
    outside_k = temp_c - np.clip(temp_c, low_c, high_c)
    figures = _known([temp_c, low_c, high_c, outside_k, heating_c, cooling_c])
    views = []
    for name, place, is_occupied, *its in zip(names, places, occupied, *figures, strict=True):
        state, own, move = states[name], told.of(name), moves.get(name)
        can_control = context.settings.write and name not in context.read_only
        views.append(
            ZoneView(
                name=name,
                holder=_holder(state),
                why=state.reason or (_departure(latest.decision, place) if latest else ""),
                **dict(zip(_FIGURES, its, strict=True)),
                occupied=is_occupied,
                mode=own.mode if can_control else "shadow",
                can_control=can_control,
                hold=own.hold and told.hold(name, now),
                vote=move and MoveView(offset_k=move.offset_k, until=move.until.isoformat()),
                version=own.version,
            )
        )
    return views


def point_views(state: UnitState) -> list[PointView]:
    return [PointView.model_validate(each._asdict() | {"value": _known(each.value)}) for each in state.points]


def plan_view(service: Service, zone: str) -> PlanView:
    assembly = service.opened()
    place, reasons = require_zone(zone, assembly.context), list(REASONS)
    if not (plan := assembly.latest and assembly.latest.decision.plan):
        return PlanView()
    keys = ("expected_c", "uncertainty_k", "low_c", "high_c", "heating_setpoint_c", "cooling_setpoint_c")
    columns = {
        key: each[:, place].round(2).tolist() for key in keys if (each := getattr(plan, key)) is not None
    }
    periods = [
        PeriodView.model_validate(
            {
                "end": time_after(plan.start, end_s).isoformat(),
                "reason": reasons[reason],
                "why": _WHY[reason],
            }
            | {key: columns[key][period] if key in columns else None for key in keys}
        )
        for period, (end_s, reason) in enumerate(
            zip(plan.end_s.tolist(), plan.reasons[:, place], strict=True)
        )
    ]
    return PlanView(
        start=plan.start.isoformat(), periods=periods, cost=plan.cost, schedule_cost=plan.schedule_cost
    )


def _site(assembly: Assembly) -> SiteView:
    site, settings, clock = assembly.context.site, assembly.context.settings, assembly.plant.clock
    is_simulated, is_skipping = isinstance(assembly.plant, PacedPlant), math.isinf(clock.pace)
    return SiteView(
        name=site.name,
        units=settings.units,
        time_zone=getattr(assembly.context.start.tzinfo, "key", None),
        step_s=site.step_s,
        controller=settings.controller,
        writes=settings.write,
        speed=clock.pace if is_simulated and not is_skipping else None,
        is_skipping=is_skipping,
        aliases={alias: [*zones] for alias, zones in settings.aliases.items()},
    )


def _holder(state: UnitState) -> Holder:
    holders = {each.holder for each in state.points}
    if "override" in holders:
        return "override"
    return "zonepilot" if "zonepilot" in holders or not state.reason else "building"


def _departure(decision: Decision, place: int) -> str:
    if decision.sources and decision.sources[place] in _OURS:
        return _OURS[decision.sources[place]].format(decision.reasons[place])
    return _WHY[decision.plan.reasons[0, place]] if decision.plan else ""


def _known(values: ArrayLike) -> Any:
    """Rounded, and None where unknown."""
    rounded = np.array(values, float).round(2)
    return np.where(np.isfinite(rounded), rounded, np.array(None)).tolist()
