from collections.abc import Iterator
from dataclasses import dataclass

from fastapi import APIRouter, Depends, Response
from prometheus_client import CONTENT_TYPE_LATEST, CollectorRegistry, ProcessCollector, generate_latest
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric
from prometheus_client.registry import Collector
from pydantic import BaseModel

from zonepilot.app.service.api.rights import TheService, may_view
from zonepilot.app.service.building_view import building_view
from zonepilot.app.service.health import Status
from zonepilot.app.service.service import Service
from zonepilot.core.decision import SOURCES

router = APIRouter(tags=["monitoring"])
_OF_ZONES = {
    "temp_c": ("temperature_celsius", "The zone's reading."),
    "low_c": ("band_low_celsius", "The low end of its comfort band."),
    "high_c": ("band_high_celsius", "The high end of its comfort band."),
    "heating_setpoint_c": ("heating_setpoint_celsius", "Its heating setpoint, whoever holds it."),
    "cooling_setpoint_c": ("cooling_setpoint_celsius", "Its cooling setpoint, whoever holds it."),
}


class HealthView(BaseModel):
    status: Status


@router.get("/healthz", responses={503: {"model": HealthView, "description": "No steps are being taken."}})
async def healthz(service: TheService, response: Response) -> HealthView:
    """It needs no key."""
    status = service.health.status
    response.status_code = 200 if status == "running" else 503
    return HealthView(status=status)


@router.get("/metrics", dependencies=[Depends(may_view)], response_class=Response)
def metrics(service: TheService) -> Response:
    """For Prometheus."""
    registry = CollectorRegistry()
    registry.register(_Figures(service))
    ProcessCollector(registry=registry)
    return Response(generate_latest(registry), media_type=CONTENT_TYPE_LATEST)


@dataclass(eq=False)
class _Figures(Collector):
    service: Service

    def collect(self) -> Iterator[Metric]:
        view, health = building_view(self.service), self.service.health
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
        yield CounterMetricFamily(
            "zonepilot_late_steps", "Steps commanded after their end.", health.late_steps
        )
        decisions = CounterMetricFamily("zonepilot_decisions", "Steps, by who chose.", labels=["source"])
        for source in SOURCES:
            decisions.add_metric([source], health.decisions[source])
        yield decisions
        for key, (name, text) in _OF_ZONES.items():
            family = GaugeMetricFamily(f"zonepilot_zone_{name}", text, labels=["zone"])
            for zone in (each for each in view.zones if getattr(each, key) is not None):
                family.add_metric([zone.name], getattr(zone, key))
            yield family
        held = GaugeMetricFamily(
            "zonepilot_zone_controlled", "1 while the service holds it.", labels=["zone"]
        )
        for zone in view.zones:
            held.add_metric([zone.name], zone.holder == "zonepilot")
        yield held
