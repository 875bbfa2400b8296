"""One step's briefing and tools, for the built-in agent and for a user's own. All the wording is here."""

from collections.abc import Callable
from typing import Annotated, Any

import numpy as np
from pydantic import BaseModel, ConfigDict, Field
from pydantic_core import to_json

from zonepilot.control.what_if.rollout import PlanSimulator
from zonepilot.core.action import Action
from zonepilot.core.arrays import Floats
from zonepilot.core.errors import InputError
from zonepilot.core.horizon import Horizon
from zonepilot.core.observation import Observation, usable_temp_c
from zonepilot.core.text import one_line
from zonepilot.llm.chat import Message
from zonepilot.llm.tools import Toolbox
from zonepilot.thermal.calendar import step_times

ACT, REMINDER = "act", "Nothing has been set. Call the tool act now."
_INSTRUCTIONS = """\
You control a building's heating and cooling, one step at a time. Keep each zone within its comfort band, \
for the least {aim}. A band applies when its step ends.
{tries}Then call act once, with the settings for the next step alone. You will be asked again after that step.
A list has one value for each zone, in the order given, or a single value for all of them."""
_TRIES = {
    "given": "You may first call try_plan, which simulates a plan on a model of the building. ",
    "learnt": "You may first call try_plan, which simulates a plan on a model learnt from the steps so far. "
    "It is rough for the first day or two. ",
}
_LEAST_STEPS = 24
_Setpoints = Annotated[list[Annotated[float, Field(ge=0, le=50)]], Field(min_length=1)]


class _Strict(BaseModel):
    model_config = ConfigDict(extra="forbid", allow_inf_nan=False)


class _Valves(_Strict):
    valve: list[Annotated[float, Field(ge=-1, le=1)]] = Field(
        min_length=1, description="From -1, full cooling, through 0, off, to 1, full heating"
    )


class _Thermostats(_Strict):
    heating_setpoint_c: _Setpoints
    cooling_setpoint_c: _Setpoints


class StageResult(BaseModel):
    """A stage's totals, and the zones at its end."""

    zone_temp_c: list[float]
    discomfort_kh: float
    energy_kwh: float | None


class PlanResult(BaseModel):
    """The totals of a plan, as in `Rollout`."""

    stages: list[StageResult]
    discomfort_kh: float
    energy_kwh: float | None
    cost: float | None
    demand_cost: float | None
    reward_per_step: float | None


class PlanTools:
    """For one observation: `messages` that state the task, and a `toolbox` with `try_plan` and `act`.

    `act` only notes the `action` and its `reason`, for the controller to return. Without `may_try`, it is the
    only tool.
    """

    def __init__(self, what_if: PlanSimulator, observation: Observation, may_try: bool = True) -> None:
        self._what_if, self._observation, self._actions = what_if, observation, what_if.actions
        self._horizon = Horizon.of(observation, max(len(Horizon.of(observation).comfort) - 1, _LEAST_STEPS))
        self.action: Action | None = None
        self.reason = ""
        self.toolbox = Toolbox(
            self._functions(_Valves if self._actions.is_power else _Thermostats)[not may_try :]
        )
        aim = "energy" if observation.effort_weight is None else "cost"
        task = _INSTRUCTIONS.format(aim=aim, tries=_TRIES[what_if.model] * may_try)
        self.messages = Message(role="system", content=task), Message(role="user", content=self._state())

    def _functions(self, kind: Any) -> list[Callable[..., Any]]:
        class Stage(kind):  # type: ignore[misc]
            steps: int = Field(ge=1, description="For how many steps these hold")

        def try_plan(stages: Annotated[list[Stage], Field(min_length=1)]) -> PlanResult:
            """Simulate settings that follow one another from now, in the forecast. Nothing is changed."""
            return self._tried([self._action(each) for each in stages], [each.steps for each in stages])

        def act(settings: kind, reason: str = "") -> dict[str, bool]:
            """Choose the settings for the next step, with a short reason. This ends your turn."""
            self.action, self.reason = self._action(settings), one_line(reason, 300)
            return {"accepted": True}

        return [try_plan, act]

    def _action(self, settings: BaseModel) -> Action:
        space = self._actions
        rows = [getattr(settings, each.name) for each in space.zone_channels]
        if any(len(each) not in (1, space.zones) for each in rows):
            raise InputError(f"Give {space.zones} values in a list, one for each zone, or one for all.")
        action = space.action(np.array([np.broadcast_to(each, space.zones) for each in rows]))
        if space.conflict(action):
            raise InputError("A zone's heating setpoint is above its cooling setpoint.")
        return action

    def _tried(self, actions: list[Action], lengths: list[int]) -> PlanResult:
        if sum(lengths) > (most := len(self._horizon.comfort)):
            raise InputError(f"A plan can have at most {most} steps in all, and this has {sum(lengths)}.")
        steps = [action for action, length in zip(actions, lengths, strict=True) for _ in range(length)]
        ahead, ends = self._what_if.simulate(self._observation, steps), np.cumsum(lengths)

        def total(values: Floats | None, part: slice = slice(None)) -> Any:
            return None if values is None else round(float(values[part].sum()), 4)

        stages = [
            StageResult(
                zone_temp_c=_listed(ahead.zone_temp_c[part.stop - 1]),
                discomfort_kh=total(ahead.discomfort_kh, part),
                energy_kwh=total(ahead.energy_kwh, part),
            )
            for part in map(slice, ends - lengths, ends)
        ]
        return PlanResult(
            stages=stages,
            discomfort_kh=total(ahead.discomfort_kh),
            energy_kwh=total(ahead.energy_kwh),
            cost=total(ahead.cost),
            demand_cost=ahead.demand_cost and round(ahead.demand_cost, 2),
            reward_per_step=total(None if ahead.reward is None else ahead.reward / len(steps)),
        )

    def _state(self) -> str:
        """Of the coming steps, only what differs from the step before is listed."""
        now, site, ahead = self._observation, self._actions.site, self._horizon
        times, coming = step_times(now.time, len(ahead.comfort), site.step_s).tolist(), []
        prices, before = ahead.price_per_kwh.get("electricity"), dict[str, Any]()
        for step, (weather, band) in enumerate(zip(ahead.weather, ahead.comfort, strict=True)):
            row = {
                "outdoor_c": _listed(weather.outdoor_temp_c, 1),
                "sun_w_m2": _listed(weather.ghi_w_m2, 0),
                "price_per_kwh": None if prices is None else _listed(prices[step], 4),
                "low_c": _shared(band.low_c),
                "high_c": _shared(band.high_c),
            }
            changed = {key: each for key, each in row.items() if each != before.get(key)}
            coming.append({"starts": f"{times[step]:%a %H:%M}", **changed})
            before = row
        state = {
            "step_minutes": site.step_s / 60,
            "steps_so_far": now.step,
            "zones": site.zones,
            "zone_temp_c": _listed(usable_temp_c(now)),
            "zones_with_no_heating": site.unheated,
            "zones_with_no_cooling": site.uncooled,
            "heating_w": _listed(site.heating_w, 0),
            "cooling_w": _listed(site.cooling_w, 0),
            "coming_steps_with_only_what_changes": coming,
        }
        known = {key: each for key, each in state.items() if each not in ((), [])}
        return to_json(known, inf_nan_mode="null").decode()


def _listed(values: Any, decimals: int = 2) -> Any:
    return None if values is None else np.array(values, float).round(decimals).tolist()


def _shared(values: Floats) -> Any:
    return _listed(values if np.ptp(values) else values[:1])
