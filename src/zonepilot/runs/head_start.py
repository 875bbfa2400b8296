"""What `adaptive` learns from before its first step: earlier runs, a trend export, and a thermal model."""

from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import datetime, time, timedelta
from itertools import chain
from pathlib import Path

import numpy as np

from zonepilot.core.action import Action
from zonepilot.core.arrays import Bools, Floats, Ints
from zonepilot.core.comfort import TARGET_C, Comfort, target_comfort
from zonepilot.core.comfort_and_tariff import ComfortAndTariff
from zonepilot.core.decision import Decision, Transition
from zonepilot.core.errors import InputError
from zonepilot.core.fingerprint import fingerprint
from zonepilot.core.names import match_name
from zonepilot.core.notices import Notices
from zonepilot.core.observation import Observation, usable_temp_c
from zonepilot.core.text import one_line
from zonepilot.io.building_file import read_building
from zonepilot.plants.scenario import Scenario
from zonepilot.plants.terms import Terms
from zonepilot.plants.thermostat import thermostat_valve
from zonepilot.runs.context import RunContext
from zonepilot.runs.record.reader import HEADER, read_header, read_steps
from zonepilot.thermal.calendar import step_times
from zonepilot.thermal.fitting.log import Log
from zonepilot.thermal.weather import GHI, OUTDOOR, from_row, made_up_year, spells

KEPT_DAYS, _SIMULATED_DAYS = 56, 14
_OWN_SHARE = 0.2  # of a zone's moves: plans move the zones together, and so must what they are learnt from
_SHIFT_K = 0.7  # the spread of a simulated band's place


@dataclass(frozen=True, kw_only=True)
class HeadStart:
    """`steps` are in order of time. The real ones hash to `digest`, and end at `until`, local time."""

    steps: list[Transition]
    until: datetime | None
    digest: str
    notices: Notices


def head_start(context: RunContext) -> HeadStart:
    """Call it through `context.once`, by which the run knows that it was used."""
    notices, site = Notices(), context.site
    real = _history(context, notices) if context.settings.history else []
    simulated = _simulated(context, real[0].observation.time if real else context.start, notices)
    notices.announce()
    terms = Terms(site, ComfortAndTariff(comfort=context.comfort_and_tariff.comfort), 0, notices)

    def with_bands(step: Transition) -> Transition:
        before, after = map(terms.look_ahead, (step.observation, step.next_observation))
        return replace(step, observation=before, next_observation=after, comfort=before.comfort)

    figures = [
        np.r_[each.observation.zone_temp_c, *context.actions.rows(each.applied), each.energy_kwh or 0.0]
        for each in real
    ]
    return HeadStart(
        steps=[with_bands(each) for each in (*simulated, *real)],
        until=_end(real[-1]) if real else None,
        digest=fingerprint([str(_end(each)) for each in real], np.nan_to_num(figures)),
        notices=notices,
    )


def _history(context: RunContext, notices: Notices) -> list[Transition]:
    """The latest steps of all the sources. Where two cover the same time, one is kept."""
    settings, most = context.settings, round(KEPT_DAYS * 86_400 / context.site.step_s)
    if missing := [each for each in settings.history if not each.exists()]:
        raise InputError(f"history: there is no file or folder {missing[0]}.")
    folders = chain.from_iterable(_runs_in(each, context) for each in settings.history if each.is_dir())
    sources = [_of_run(each, context, notices) for each in folders]
    if files := [each for each in settings.history if not each.is_dir()]:
        sources.append(_of_trends(files, context, notices))
    until, names = settings.history_until or datetime.max, ", ".join(map(str, settings.history))
    latest = [deque((step for step in each if _end(step) <= until), most) for each in sources]
    steps: list[Transition] = []
    for step in sorted(chain(*latest), key=_end):
        if not steps or step.observation.time >= steps[-1].next_observation.time:
            steps.append(step)
    if not (steps := steps[-most:]):
        bound = f" that ends by history_until, {until}" if settings.history_until else ""
        raise InputError(
            f"{names} has no step of {context.site.name}{bound} with a zone's temperature and its "
            + ("valve." if context.actions.is_power else "setpoints or HVAC.")
        )
    first, last, start = steps[0].observation.time, _end(steps[-1]), context.start.replace(tzinfo=None)
    if last > start and not context.is_live:
        raise InputError(
            f"{names} goes on to {last:%Y-%m-%d %H:%M}, and a simulation may learn only from before its "
            f"start, {start:%Y-%m-%d %H:%M}. Give a later --start, with its year, or set history_until."
        )
    metered = sum(each.energy_kwh is not None for each in steps)
    notices.notes.append(
        f"Learnt from {len(steps):,} steps of {one_line(names, 300)}, from {first:%Y-%m-%d %H:%M} to "
        f"{last:%Y-%m-%d %H:%M}. {metered:,} of them were metered."
    )
    return steps


def _end(step: Transition) -> datetime:
    return step.next_observation.time.replace(tzinfo=None)


def _runs_in(folder: Path, context: RunContext) -> list[Path]:
    """The folder itself or, of the runs inside, this site's. A real building's are not its simulations."""
    if (folder / HEADER).exists() or not (inside := sorted(folder.glob(f"*/{HEADER}"))):
        return [folder]
    headers = {each.parent: read_header(each.parent) for each in inside}
    own = context.site.name, context.is_live
    return [path for path, each in headers.items() if (each["site"]["name"], each["live"]) == own]


def _of_run(folder: Path, context: RunContext, notices: Notices) -> Iterator[Transition]:
    site = read_header(folder)["site"]
    if site["step_s"] != context.site.step_s:
        raise InputError(
            f"{folder} has steps of {site['step_s']:g} s, and this run's are {context.site.step_s:g} s. "
            f"To learn from it, add --set step_s={site['step_s']:g}."
        )
    return _as_own(read_steps(folder), _places(folder, site["zones"], context, notices), context)


def of_other_zones(
    steps: Iterable[Transition], zones: tuple[str, ...], context: RunContext
) -> Iterator[Transition]:
    """Steps of the same site from when it had these zones, as steps under the building's own control."""
    ours, places = context.site.zones, {zone: place for place, zone in enumerate(zones)}
    for step in _as_own(steps, np.array([places.get(each, -1) for each in ours]), context):
        yield replace(step, applied=replace(step.applied, released=np.ones(len(ours), bool)))


def _of_trends(files: list[Path], context: RunContext, notices: Notices) -> Iterator[Transition]:
    from zonepilot.io.fitting.from_tables import read_history
    from zonepilot.io.resampling import local_times

    columns, zones = context.settings.history_file, context.site.zones
    time_zone = columns.time_zone or getattr(context.start.tzinfo, "key", None)
    log = read_history(
        files, columns.model_copy(update={"time_zone": time_zone}), context.site.step_s, notices
    )
    log = replace(
        log,
        time=local_times(log.time.astype(float), time_zone),
        ghi_w_m2=log.ghi_w_m2 + (0 if columns.irradiance else np.nan),
    )
    is_listed = len(columns.zone) == len(zones) and "*" not in "".join(columns.zone)
    if is_listed and all(_place(zone, log.zones) < 0 for zone in zones):
        notices.notes.append(one_line(f"history_file.zone is taken in the order {', '.join(zones)}.", 300))
        return _as_own(_steps_of(log), np.arange(len(zones)), context)
    return _as_own(_steps_of(log), _places(files[0], log.zones, context, notices), context)


def _place(zone: str, theirs: Sequence[str]) -> int:
    try:
        return theirs.index(match_name("zone", zone, theirs))
    except InputError:
        return -1


def _places(source: Path, theirs: Sequence[str], context: RunContext, notices: Notices) -> Ints:
    """Of each of the run's zones among the source's, or -1."""
    zones = context.site.zones
    places = np.array([_place(zone, theirs) for zone in zones])
    lacking = one_line(", ".join(np.array(zones)[places < 0]), 300)
    if (places < 0).all():
        raise InputError(
            f"{source} has the zones {one_line(', '.join(theirs), 300)}, and none of this run's: {lacking}."
        )
    if lacking:
        notices.warnings.append(f"{source} has no history of these zones: {lacking}.")
    return places


def _as_own(steps: Iterable[Transition], places: Ints, context: RunContext) -> Iterator[Transition]:
    """In the run's order of zones and on its clock, without the steps that can teach it nothing."""
    site, clock = context.site, context.start.tzinfo
    rated_w = np.array([site.heating_w, site.cooling_w], float)

    def placed(values: Floats | Bools | None, absent: float = np.nan) -> Floats:
        return np.full(len(places), absent) if values is None else np.append(values, absent)[places]

    def seen(old: Observation) -> Observation:
        band, is_aware = old.comfort, old.time.tzinfo and clock
        return Observation(
            step=old.step,
            time=old.time.astimezone(clock) if is_aware else old.time.replace(tzinfo=clock),
            zone_temp_c=placed(usable_temp_c(old)),
            weather=old.weather,
            comfort=Comfort(
                low_c=placed(band.low_c, TARGET_C),
                high_c=placed(band.high_c, TARGET_C),
                occupied=None if band.occupied is None else placed(band.occupied, 0) > 0,
            ),
        )

    for step in steps:
        before, old, power_w = seen(step.observation), step.applied, placed(step.hvac_power_w)
        valve, rows = (
            placed(old.valve),
            np.array([*map(placed, (old.heating_setpoint_c, old.cooling_setpoint_c))]),
        )
        if old.released is not None and step.observation.in_force is None:
            rows[:, placed(old.released, 0) > 0] = np.nan  # its plant did not say what took over
        if context.actions.is_power:
            if old.valve is None and rated_w.size:
                valve = np.clip(power_w / np.maximum(np.where(power_w > 0, *rated_w), 1.0), -1, 1)
            applied, drives = Action(valve=valve), [valve]
        else:
            applied = context.actions.action(rows, valve=None if old.valve is None else valve)
            drives = [valve, power_w, *rows]
        if (before.usable & np.isfinite(drives)).any():
            yield Transition(
                observation=before,
                decision=Decision(action=applied),
                applied=applied,
                next_observation=seen(step.next_observation),
                comfort=before.comfort,
                reward=None,
                hvac_power_w=None if step.hvac_power_w is None else power_w,
                energy_kwh=step.energy_kwh,
                gas_kwh=step.gas_kwh,
                other_fuels_kwh=step.other_fuels_kwh,
                duration_s=step.duration_s,
                metered_s=step.metered_s,
            )


def _steps_of(log: Log) -> Iterator[Transition]:
    band, times = target_comfort(len(log.zones)), log.time.tolist()
    hvac = np.where(np.isin(log.zones, log.without_hvac), np.nan, log.heating - log.cooling)
    has_hvac, meters = (
        np.isfinite(hvac).any(),
        [each for each in (log.electric_w, log.gas_w) if each is not None],
    )

    def seen(step: int) -> Observation:
        weather = from_row(np.array([log.outdoor_temp_c[step], log.ghi_w_m2[step], np.nan]))
        return Observation(
            step=step, time=times[step], zone_temp_c=log.zone_temp_c[step], comfort=band, weather=weather
        )

    for step in range(len(log) - 1):
        kwh = [float(each[step]) * log.step_s / 3.6e6 for each in meters]
        is_metered = bool(kwh) and bool(np.isfinite(kwh).all())
        applied = Action(
            valve=hvac[step] if log.in_valves else None,
            heating_setpoint_c=None if log.heating_setpoint_c is None else log.heating_setpoint_c[step],
            cooling_setpoint_c=None if log.cooling_setpoint_c is None else log.cooling_setpoint_c[step],
        )
        yield Transition(
            observation=seen(step),
            decision=Decision(action=applied),
            applied=applied,
            next_observation=seen(step + 1),
            comfort=band,
            reward=None,
            hvac_power_w=hvac[step] if has_hvac and not log.in_valves else None,
            energy_kwh=sum(kwh) if is_metered else None,
            gas_kwh=kwh[-1] if is_metered and log.gas_w is not None else None,
        )


def _simulated(context: RunContext, before: datetime, notices: Notices) -> list[Transition]:
    """Only on a model that the user gave: the simulator's own physics are not for it to know."""
    path, scenario = context.settings.thermal_model, context.planning_model
    if path is None or scenario is None:
        return []
    building = read_building(path)
    if building.fit_failure:
        notices.warnings.append(f"Nothing was learnt from {path}, since it is a fit that failed.")
        return []
    start = datetime.combine(before.date(), time()) - timedelta(days=_SIMULATED_DAYS)
    in_valves = context.actions.is_power or building.watts_are_assumed
    log = _trial(replace(scenario, start=start), in_valves, context.settings.seed)
    notices.notes.append(f"Learnt from {_SIMULATED_DAYS} days simulated on {path}, with no meter.")
    return list(_as_own(_steps_of(log), np.arange(len(log.zones)), context))


def _trial(scenario: Scenario, in_valves: bool, seed: int) -> Log:
    """In made-up weather of the season, under setpoints that narrow and shift for hours at a time."""
    model, step_s, random = scenario.model, scenario.site.step_s, np.random.default_rng([seed, 6])
    times, zones = step_times(scenario.start, int(_SIMULATED_DAYS * 86_400 / step_s) + 1, step_s), model.zones
    weather, gain_w = made_up_year(scenario.weather, seed).at(times), model.gain_w(times)
    low_c, high_c, _ = scenario.comfort_and_tariff.comfort.at(times + np.timedelta64(int(step_s), "s"))
    draws = np.array([[spells(random, len(times), step_s) for _ in range(1 + zones)] for _ in "ab"]).mT
    pull, shift = draws[..., :1] + _OWN_SHARE * draws[..., 1:]
    inward_k = np.clip(pull, 0, 0.9) * (high_c - low_c) / 2
    heating_c, cooling_c = low_c + inward_k + _SHIFT_K * shift, high_c - inward_k + _SHIFT_K * shift
    nodes_c, (temp_c, valve) = scenario.start_temp_c(random), np.empty((2, len(times), zones))
    for step, row in enumerate(weather):
        gains = None if gain_w is None else gain_w[step]
        idle_c = model.step(nodes_c, np.zeros(zones), row, gains)[:zones]
        valve[step] = thermostat_valve(model.linear, idle_c, heating_c[step], cooling_c[step])
        temp_c[step], nodes_c = nodes_c[:zones], model.step(nodes_c, valve[step], row, gains)
    equipment = model.network.equipment
    hvac = valve if in_valves else equipment.drive(valve) * equipment.rated_w
    return Log(
        name=scenario.site.name,
        zones=scenario.site.zones,
        step_s=step_s,
        time=times,
        zone_temp_c=temp_c,
        outdoor_temp_c=weather[:, OUTDOOR],
        ghi_w_m2=weather[:, GHI],
        heating=np.maximum(hvac, 0),
        cooling=np.maximum(-hvac, 0),
        in_valves=in_valves,
        heating_setpoint_c=heating_c,
        cooling_setpoint_c=cooling_c,
    )
