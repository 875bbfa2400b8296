"""What a diagnosis says."""

from dataclasses import dataclass
from datetime import datetime

NAMES = {
    "stuck_valve": "Stuck valve",
    "leaking_valve": "Leaking valve",
    "stuck_sensor": "Stuck sensor",
    "drifting_sensor": "Drifting sensor",
    "lost_capacity": "Lost capacity",
    "open_window": "Open window",
    "heating_and_cooling": "Heating and cooling at once",
    "out_of_hours": "Running out of hours",
    "rogue_zone": "A zone drives its air handler",
}


@dataclass(frozen=True)
class Diagnosis:
    """One fault. Times are on the site's clock, with no time zone, and a figure is None where unknown.

    kind: a key of `NAMES`.
    zones: their names; none for a fault of the whole building.
    since, until: `until` is None while it lasts.
    evidence: a sentence, in the site's units.
    energy_kwh, cost: beyond a sound building's, from `since`; negative if the fault saved energy.
    discomfort_kh: kelvin-hours outside the comfort band, summed over `zones`.
    alternatives: other kinds that the points cannot rule out, the likeliest first.
    """

    kind: str
    zones: tuple[str, ...]
    since: datetime
    until: datetime | None
    evidence: str
    energy_kwh: float | None = None
    cost: float | None = None
    discomfort_kh: float | None = None
    alternatives: tuple[str, ...] = ()

    @property
    def name(self) -> str:
        return NAMES[self.kind]

    @property
    def doubt(self) -> str:
        """The `alternatives` as a sentence, if there are any."""
        others = "; ".join(NAMES[each].lower() for each in self.alternatives)
        return others and f"The points cannot rule out: {others}."

    def as_json(self) -> dict[str, object]:
        times = {"since": self.since.isoformat(), "until": self.until and self.until.isoformat()}
        return {"kind": self.kind, "name": self.name} | vars(self) | times
