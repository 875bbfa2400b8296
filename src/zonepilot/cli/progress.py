"""A line a step, while a run goes."""

import time
from pathlib import Path
from typing import TYPE_CHECKING

from zonepilot.cli.terminal import say
from zonepilot.core.arrays import Floats
from zonepilot.core.decision import Transition
from zonepilot.core.units import SCALES

if TYPE_CHECKING:
    from zonepilot.runs.settings import Settings

_ZONES_LISTED = 6
_STEPS_ALL_SHOWN = 48
_QUIET_S = 0.5  # between the lines of a longer run


class Progress:
    def __init__(self, settings: "Settings") -> None:
        self._settings = settings
        self._shown = 0.0

    def start(self, folder: Path, done: int) -> None:
        settings = self._settings
        who = settings.model if settings.controller == "llm" else settings.controller
        say(
            f"{who} controls {Path(settings.building).stem} in {Path(settings.weather).stem} from "
            f"{settings.start}."
        )
        say(f"Resuming {folder} after step {done}." if done else f"Recording to {folder}")

    def step(self, transition: Transition) -> None:
        observation, decision, total = transition.observation, transition.decision, self._settings.steps
        notes: list[str] = [] if decision.source == "model" else [decision.source]
        if decision.source == "fallback":
            notes += decision.reasons[:1]
        if dropped := decision.trace.get("dropped_examples"):
            notes.append(f"dropped {dropped} examples to fit the model")
        done, now = observation.step + 1, time.monotonic()
        if not notes and done < total and total > _STEPS_ALL_SHOWN and now - self._shown < _QUIET_S:
            return
        self._shown = now
        assert transition.applied.valve is not None
        scale, outdoor_c = SCALES[self._settings.units], observation.weather.outdoor_temp_c
        say(
            f"{done:>{len(str(total))}}/{total} {observation.time:%m-%d %H:%M}"
            + ("" if outdoor_c is None else f"  out {scale.shown(outdoor_c):z5.1f}")
            + f"  action {_zones(100 * transition.applied.valve, 'z3.0f')}"
            f"  zones {_zones(scale.shown(transition.next_observation.zone_temp_c), 'z4.1f')} {scale.symbol}"
            + (f"  ({': '.join(notes)})" if notes else "")
        )


def _zones(values: Floats, style: str) -> str:
    if len(values) <= _ZONES_LISTED:
        return " ".join(format(value, style) for value in values)
    return f"{values.min():{style}} to {values.max():{style}}, mean {values.mean():{style}}"
