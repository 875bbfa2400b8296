from collections.abc import Iterable, Iterator
from functools import lru_cache
from operator import attrgetter
from types import SimpleNamespace
from typing import Any, cast

from fastapi import APIRouter, Depends, Response
from prometheus_client import CONTENT_TYPE_LATEST, ProcessCollector, generate_latest
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric
from prometheus_client.registry import Collector
from pydantic import BaseModel

from zonepilot.app.service.api.rights import TheService, may_view
from zonepilot.app.service.building_view import BuildingView, building_view
from zonepilot.app.service.health import Health, Status
from zonepilot.core.decision import SOURCES

router = APIRouter(tags=["monitoring"])
_OF_ZONES = {
    "temp_c": ("temperature_celsius", "The zone's reading."),
    "low_c": ("band_low_celsius", "The low end of its comfort band."),
    "high_c": ("band_high_celsius", "The high end of its comfort band."),
    "heating_setpoint_c": ("heating_setpoint_celsius", "Its heating setpoint, whoever holds it."),
    "cooling_setpoint_c": ("cooling_setpoint_celsius", "Its cooling setpoint, whoever holds it."),
}
_FIGURES = attrgetter(*_OF_ZONES)


class HealthView(BaseModel):
    status: Status


@router.get("/healthz", responses={503: {"model": HealthView, "description": "No steps are being taken."}})
async def healthz(service: TheService, response: Response) -> HealthView:
    """It needs no key."""
    status = service.health.status
    response.status_code = 200 if status == "running" else 503
    return HealthView(status=status)


@router.get("/metrics", dependencies=[Depends(may_view)], response_class=Response)
async def metrics(service: TheService) -> Response:
    """For Prometheus."""
    view = building_view(service)
    whole = _text([*ProcessCollector(registry=None).collect(), *_of_the_whole(view, service.health)])
    zones = tuple((each.name, *_FIGURES(each), each.holder == "zonepilot") for each in view.zones)
    return Response(whole + _of_zones(zones), media_type=CONTENT_TYPE_LATEST)


def _text(families: Iterable[Metric]) -> bytes:
    return generate_latest(cast(Collector, SimpleNamespace(collect=lambda: families)))


@lru_cache(1)
def _of_zones(zones: tuple[tuple[Any, ...], ...]) -> bytes:
    """Each has its name, and its values in the order of `_OF_ZONES`. They are slow to write out."""
    families = [
        GaugeMetricFamily(f"zonepilot_zone_{name}", text, labels=["zone"])
        for name, text in (*_OF_ZONES.values(), ("controlled", "1 while the service holds it."))
    ]
    for zone, *values in zones:
        for family, value in zip(families, values, strict=True):
            if value is not None:
                family.add_metric([zone], value)
    return _text(families)


def _of_the_whole(view: BuildingView, health: Health) -> Iterator[Metric]:
    gauges = {
        "stepping": ("1 while steps are being taken.", view.status == "running"),
        "last_step_timestamp_seconds": ("When the last step was commanded.", health.stepped_at),
        "decision_seconds": ("How long the last decision took.", health.decision_s),
        "handed_back": ("1 while everything is handed back.", view.hand_back.is_on),
        "open_alarms": ("Alarms that have not cleared.", view.open_alarms),
        "unacknowledged_alarms": (
            "Those of them that nobody has acknowledged.",
            view.unacknowledged_alarms,
        ),
        "waiting_facts": ("Facts from notes that wait for approval.", view.waiting_facts),
        "today_energy_kwh": ("Metered since midnight.", view.today.energy_kwh),
        "today_cost": ("Since midnight, without demand charges.", view.today.cost),
        "month_peak_kw": ("The month's highest electric power over a step.", view.month.peak_kw),
    }
    for name, (text, value) in gauges.items():
        if value is not None:
            yield GaugeMetricFamily(f"zonepilot_{name}", text, value)
    yield CounterMetricFamily("zonepilot_steps", "Steps recorded.", view.steps)
    yield CounterMetricFamily("zonepilot_late_steps", "Steps commanded after their end.", health.late_steps)
    decisions = CounterMetricFamily("zonepilot_decisions", "Steps, by who chose.", labels=["source"])
    for source in SOURCES:
        decisions.add_metric([source], health.decisions[source])
    yield decisions
