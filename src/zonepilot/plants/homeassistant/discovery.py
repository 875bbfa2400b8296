"""Finds a home's thermostats, weather, meter and price among its entities."""

import re
from collections import Counter
from collections.abc import Callable
from typing import Any, NamedTuple

from zonepilot.core.errors import InputError
from zonepilot.core.text import one_line
from zonepilot.core.units import Scale
from zonepilot.io.price_units import price_unit
from zonepilot.plants.homeassistant import entities
from zonepilot.plants.homeassistant.api import Api, ApiError
from zonepilot.plants.homeassistant.entities import KWH, SCALES, WATTS, State
from zonepilot.plants.homeassistant.opening import HOURLY
from zonepilot.plants.homeassistant.settings import PARTS, HomeAssistantSettings, Kind

_AREAS = (
    "{% set ids = states.climate | map(attribute='entity_id') | list %}"
    "{{ [ids, ids | map('area_name') | list] | to_json }}"
)
_RANGE = 2  # of a thermostat's `supported_features`
_ROOM_C = 21.0  # what cannot be set so is a fridge or a tank
# In order. A meter of the heating alone teaches more than the whole home's, and any other would mislead.
_METERS = (
    r"(?<![a-z])(hvac|heat_?pump|(?<!water_)heating|furnace|air_?con[a-z]*)(?![a-z])",
    r"(?<![a-z])(grid|mains|house|home|(smart|p1|electricity)_meter)(?![a-z])",
)
_NOT_USE = (
    r"export|return|solar|pv|produc|feed|batter|gas|phase|_l[123]|max|min_|average|next|prev|high|low|peak"
)


class Home(NamedTuple):
    """`others` has the entities that might serve for each key, besides any that was taken."""

    site: HomeAssistantSettings
    scale: Scale
    states: dict[str, State]
    others: dict[str, list[str]]
    remarks: list[str]


def discover(api: Api, given: HomeAssistantSettings) -> Home:
    """What is `given` stands."""
    config, states, remarks = api.config(), api.states(), list[str]()
    scale = SCALES[config["unit_system"]["temperature"]]
    kinds = {}
    for entity in sorted(each for each in states if each.startswith("climate.")):
        if not (kind := _kind(states[entity], scale)):
            remarks.append(f"{entity} is left out: it cannot heat or cool a room to a setpoint.")
            continue
        kinds[entity] = kind
        if problem := entities.reading(states[entity], min(PARTS[kind].values()), scale).problem:
            remarks.append(f"{entity} is taken to be of the kind {kind}, and is left alone while {problem}.")
    if not kinds:
        raise InputError("Home Assistant has no thermostat that this token may read.")
    zones = {
        name: {
            "entity": entity,
            "kind": kinds[entity],
            "reports_action": "hvac_action" in states[entity]["attributes"],
        }
        for entity, name in _names([*kinds], states, _areas(api, remarks)).items()
    }

    def having(domain: str, fits: Callable[[dict[str, Any]], object]) -> list[str]:
        return sorted(
            key for key, each in states.items() if re.match(domain, key) and fits(each["attributes"])
        )

    weather = having(r"weather\.", lambda each: each.get("supported_features", 0) & HOURLY)
    power = having(r"sensor\.", lambda each: each.get("unit_of_measurement") in WATTS)
    energy = having(
        r"sensor\.", lambda each: each.get("unit_of_measurement") in KWH and each.get("state_class")
    )
    prices = having(r"(sensor|input_number)\.", lambda each: price_unit(str(each.get("unit_of_measurement"))))
    candidates = {
        "weather": weather or having(r"weather\.", lambda each: True),
        "meter": power + energy,
        "price": prices,
    }
    guesses = {
        "weather": next(iter(candidates["weather"]), None),
        "meter": next(
            filter(None, (_only(each, name) for name in _METERS for each in (power, energy))), None
        ),
        "price": _only(prices, ""),
    }
    values = {
        "name": _plain(config["location_name"]) or "Home",
        "time_zone": config["time_zone"],
        "zones": zones,
    }
    site = HomeAssistantSettings.checked(values | guesses | given.model_dump(exclude_unset=True))
    for key, part in (("weather", "outdoor"), ("outdoor", "outdoor"), ("meter", "meter"), ("price", "price")):
        if (entity := getattr(site, key)) and (
            problem := entities.reading(states.get(entity), part, scale).problem
        ):
            if key in given.model_fields_set:
                raise InputError(f"{entity} cannot serve as the {key}: {problem}.")
            remarks.append(f"{entity} cannot be read just now: {problem}.")
    others = {
        key: [each for each in found if each != getattr(site, key)] for key, found in candidates.items()
    }
    return Home(site, scale, states, others, remarks)


def _kind(state: State, scale: Scale) -> Kind | None:
    """By the mode that it is in or, if that has no setpoint, by the first that it offers."""
    attributes = state["attributes"]
    low, high = (entities.number(attributes.get(key)) for key in ("min_temp", "max_temp"))
    features = attributes.get("supported_features", 0)
    if not (features & (1 | _RANGE) and low <= scale.shown(_ROOM_C) <= high):
        return None
    has_range = features & _RANGE and (
        state["state"] != "heat_cool" or attributes.get(entities.LOW) is not None
    )
    kinds: dict[str, Kind] = {"heat": "heat", "cool": "cool", "heat_cool": "range" if has_range else "single"}
    offered = (kinds[mode] for mode in kinds if mode in attributes.get("hvac_modes", ()))
    return kinds.get(state["state"]) or next(offered, None)


def _areas(api: Api, remarks: list[str]) -> dict[str, str | None]:
    try:
        return dict(zip(*api.post("template", {"template": _AREAS}), strict=True))
    except ApiError as error:
        if error.status != 401:
            raise
    remarks.append("Only an administrator's token can read areas, so zones have their thermostats' names.")
    return {}


def _names(ids: list[str], states: dict[str, State], areas: dict[str, str | None]) -> dict[str, str]:
    """Each one's area, or else its own name, or else its ID: the first that no other has."""
    choices = {
        each: [_plain(areas.get(each)), _plain(states[each]["attributes"].get("friendly_name")), each]
        for each in ids
    }
    uses = Counter(key for names in choices.values() for key in set(map(_key, names)))
    return {
        entity: next((name for name in names if name and uses[_key(name)] == 1), entity)
        for entity, names in choices.items()
    }


def _plain(name: object) -> str:
    """With nothing that a column's heading or a pattern would give a meaning to."""
    return one_line(re.sub(r"[^\w' -]", " ", str(name or ""))[:60]).strip(" _-")


def _key(name: str) -> str:
    return re.sub(r"[\W_]", "", name).casefold()


def _only(ids: list[str], name: str) -> str | None:
    found = [each for each in ids if re.search(name, each) and not re.search(_NOT_USE, each)]
    return found[0] if len(found) == 1 else None
