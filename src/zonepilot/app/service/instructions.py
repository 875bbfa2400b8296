"""What the operators have told the service, beside notes: modes, holds, the schedule and the hand-back."""

from datetime import datetime, timedelta
from typing import Literal

from pydantic import Field

from zonepilot.app.service.schedule import Band, Schedule
from zonepilot.core.facts import Fact, Span
from zonepilot.core.section import Section
from zonepilot.plants.live.trial import HANDED_BACK, SHADOW

Mode = Literal["shadow", "control"]


def wall_span(start: datetime, until: datetime) -> Span:
    """Of the steps between these times. A step goes by the band at its end."""
    first, last = (each.replace(tzinfo=None) + timedelta(seconds=1) for each in (start, until))
    return Span(first, last)


class Hold(Band):
    start: datetime
    until: datetime
    author: str


class ZoneInstructions(Section):
    """`version` counts the changes, and `author` made the last."""

    version: int = 0
    author: str = ""
    mode: Mode = "control"
    hold: Hold | None = None


class HandBack(Section):
    """`version` counts the presses of the button, and the resumptions."""

    version: int = 0
    is_on: bool = False
    author: str = ""


_UNTOLD = ZoneInstructions()


class Instructions(Section):
    zones: dict[str, ZoneInstructions] = Field(default_factory=dict)
    hand_back: HandBack = HandBack()
    schedule: Schedule = Schedule()

    def of(self, zone: str) -> ZoneInstructions:
        return self.zones.get(zone, _UNTOLD)

    def hold(self, zone: str, now: datetime) -> Hold | None:
        hold = self.of(zone).hold
        return hold if hold and now < hold.until else None

    def withheld(self, zones: tuple[str, ...]) -> dict[str, str]:
        handed_back = dict.fromkeys(zones, HANDED_BACK) if self.hand_back.is_on else {}
        return handed_back | {each: SHADOW for each in zones if self.of(each).mode == "shadow"}

    def holidays(self, zones: tuple[str, ...]) -> list[Fact]:
        return [each.fact(zones) for each in self.schedule.holidays]

    def holds(self) -> list[Fact]:
        return [
            Fact(
                kind="band",
                zones=(zone,),
                span=wall_span(hold.start, hold.until),
                low_c=hold.low_c,
                high_c=hold.high_c,
            )
            for zone, each in self.zones.items()
            if (hold := each.hold)
        ]
