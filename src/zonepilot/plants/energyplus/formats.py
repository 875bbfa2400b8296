"""A model in either of the engine's formats, with the same few ways to read and edit it.

Names are matched whatever their case, as the engine matches them. Fields go by their epJSON keys.
"""

import json
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from zonepilot.core.errors import InputError

THERMOSTAT, EMS_ACTUATOR = "ZoneControl:Thermostat", "EnergyManagementSystem:Actuator"
CUT_OUT = "temperature_difference_between_cutout_and_setpoint"
WHERE = "zone_or_zonelist_or_space_or_spacelist_name"
CONTROLS = tuple((f"control_{number}_object_type", f"control_{number}_name") for number in range(1, 5))
_ONE_SCHEDULE = ("setpoint_temperature_schedule_name",)
_BOX_FLOWS = (
    *("maximum_air_flow_rate", "zone_minimum_air_flow_input_method", "constant_minimum_air_flow_fraction"),
    *("fixed_minimum_air_flow_rate", "minimum_air_flow_fraction_schedule_name"),
)
_BOX_MINIMUM = ("design_specification_outdoor_air_object_name", "minimum_air_flow_turndown_schedule_name")
# The fields after the name, in an IDF's order.
FIELDS: dict[str, tuple[str, ...]] = {
    THERMOSTAT: ("zone_or_zonelist_name", "control_type_schedule_name", *sum(CONTROLS, ()), CUT_OUT),
    EMS_ACTUATOR: (
        "actuated_component_unique_name",
        "actuated_component_type",
        "actuated_component_control_type",
    ),
    "ThermostatSetpoint:SingleHeating": _ONE_SCHEDULE,
    "ThermostatSetpoint:SingleCooling": _ONE_SCHEDULE,
    "ThermostatSetpoint:SingleHeatingOrCooling": _ONE_SCHEDULE,
    "ThermostatSetpoint:DualSetpoint": (
        "heating_setpoint_temperature_schedule_name",
        "cooling_setpoint_temperature_schedule_name",
    ),
    "Schedule:Constant": ("schedule_type_limits_name", "hourly_value"),
    "AirLoopHVAC": (
        *("controller_list_name", "availability_manager_list_name", "design_supply_air_flow_rate"),
        *("branch_list_name", "connector_list_name", "supply_side_inlet_node_name"),
        *("demand_side_outlet_node_name", "demand_side_inlet_node_names"),
    ),
    "OtherEquipment": (
        "fuel_type",
        WHERE,
        "schedule_name",
        "design_level_calculation_method",
        "design_level",
    ),
    "ZoneInfiltration:DesignFlowRate": (
        *(WHERE, "schedule_name", "design_flow_rate_calculation_method", "design_flow_rate"),
        *("flow_rate_per_floor_area", "flow_rate_per_exterior_surface_area", "air_changes_per_hour"),
        "constant_term_coefficient",
    ),
    "Branch": ("pressure_drop_curve_name",),
    "AirLoopHVAC:ZoneSplitter": ("inlet_node_name",),
    "ZoneHVAC:EquipmentConnections": (
        "zone_conditioning_equipment_list_name",
        "zone_air_inlet_node_or_nodelist_name",
    ),
    "Controller:OutdoorAir": (
        *("relief_air_outlet_node_name", "return_air_node_name", "mixed_air_node_name", "actuator_node_name"),
        *("minimum_outdoor_air_flow_rate", "maximum_outdoor_air_flow_rate", "economizer_control_type"),
        *("economizer_control_action_type", "economizer_maximum_limit_dry_bulb_temperature"),
        *("economizer_maximum_limit_enthalpy", "economizer_maximum_limit_dewpoint_temperature"),
        *("electronic_enthalpy_limit_curve_name", "economizer_minimum_limit_dry_bulb_temperature"),
        *("lockout_type", "minimum_limit_type", "minimum_outdoor_air_schedule_name"),
        *("minimum_fraction_of_outdoor_air_schedule_name", "maximum_fraction_of_outdoor_air_schedule_name"),
        "mechanical_ventilation_controller_name",
    ),
    "Controller:MechanicalVentilation": ("availability_schedule_name",),
    "AirTerminal:SingleDuct:VAV:NoReheat": (
        *("availability_schedule_name", "air_outlet_node_name", "air_inlet_node_name"),
        *_BOX_FLOWS,
        *_BOX_MINIMUM,
    ),
    "AirTerminal:SingleDuct:VAV:Reheat": (
        *("availability_schedule_name", "damper_air_outlet_node_name", "air_inlet_node_name"),
        *_BOX_FLOWS,
        *("reheat_coil_object_type", "reheat_coil_name", "maximum_hot_water_or_steam_flow_rate"),
        *("minimum_hot_water_or_steam_flow_rate", "air_outlet_node_name", "convergence_tolerance"),
        *("damper_heating_action", "maximum_flow_per_zone_floor_area_during_reheat"),
        *("maximum_flow_fraction_during_reheat", "maximum_reheat_air_temperature"),
        *_BOX_MINIMUM,
    ),
}
# The rows that follow an object's `FIELDS`: their key in an epJSON, and each row's fields.
_ROWS = {
    "ZoneList": ("zones", ("zone_name",)),
    "NodeList": ("nodes", ("node_name",)),
    "BranchList": ("branches", ("branch_name",)),
    "AirLoopHVAC:ZoneSplitter": ("nodes", ("outlet_node_name",)),
    "Branch": (
        "components",
        tuple(f"component_{each}" for each in ("object_type", "name", "inlet_node_name", "outlet_node_name")),
    ),
}
_SCHEDULES = ("Schedule:Compact", "Schedule:Constant", "Schedule:Year", "Schedule:File")
# How the engine's errors set off an object's name: [Zone][A], "Zone" named "A", Zone="A", Zone = A.
_BEFORE_NAME, _AFTER_NAME = r'\]\[|" NAMED "| ?[=:] ?"?| "?', r'[]",.]|$| \D'

Fields = dict[str, Any]


@dataclass
class IdfObject:
    """`fields` begin with its type. `lines` are where each stands in the user's file; ours have none."""

    fields: list[str]
    lines: tuple[int, ...] = ()

    def is_a(self, kind: str) -> bool:
        return self.fields[0].lower() == kind.lower()

    @property
    def name(self) -> str:
        return "".join(self.fields[1:2]).upper()


class Idf:
    suffix = ".idf"

    def __init__(self, text: str) -> None:
        self.objects: list[IdfObject] = []
        line = 1
        for source in re.sub("!.*", "", text).split(";"):
            fields, lines = source.split(","), []
            for field in fields:
                lines.append(line + field[: len(field) - len(field.lstrip())].count("\n"))
                line += field.count("\n")
            if fields[0].strip():
                self.objects.append(IdfObject([field.strip() for field in fields], tuple(lines)))

    @property
    def version(self) -> str:
        return next((each.name for each in self.of("Version")), "")

    def text(self) -> str:
        return "".join(",\n".join(each.fields) + ";\n" for each in self.objects)

    def of(self, kind: str) -> list[IdfObject]:
        return [each for each in self.objects if each.is_a(kind)]

    def named(self, kind: str) -> dict[str, Fields]:
        keys = FIELDS.get(kind, ())
        return {each.name: dict(zip(keys, each.fields[2:], strict=False)) for each in self.of(kind)}

    def rows(self, kind: str) -> dict[str, list[tuple[str, ...]]]:
        """By each object's name, in capitals."""

        def of(each: IdfObject) -> list[tuple[str, ...]]:
            values = (value.upper() for value in each.fields[2 + len(FIELDS.get(kind, ())) :])
            return [row for row in zip(*[values] * len(_ROWS[kind][1]), strict=False) if any(row)]

        return {each.name: of(each) for each in self.of(kind)}

    def set(self, kind: str, name: str, key: str, value: str) -> None:
        index = 2 + FIELDS[kind].index(key)
        for each in (each for each in self.of(kind) if each.name == name):
            each.fields += [""] * (index + 1 - len(each.fields))
            each.fields[index] = value

    def add(self, kind: str, name: str, fields: Fields, lines: tuple[int, ...] = ()) -> None:
        values = (str(fields.get(key, "")) for key in FIELDS[kind])
        self.objects.append(IdfObject([kind, name, *values], lines))

    def copy(self, kind: str, name: str, new_name: str) -> None:
        source = next(each for each in self.of(kind) if each.name == name)
        self.objects.append(IdfObject([kind, new_name, *source.fields[2:]], source.lines))

    def replace(self, kind: str, name: str, others: dict[str, Fields]) -> None:
        source = [each for each in self.of(kind) if each.name == name][-1]
        self.objects.remove(source)
        for other, fields in others.items():
            self.add(kind, other, fields, source.lines)

    def line_of(self, error: str) -> int | None:
        """The line of the user's file that an error of the engine's is about, where it can be told."""
        if match := re.match(r"Line: (\d+)", error):
            return self._source_line(int(match[1]))
        words = error.upper()
        if culprit := self._named_in(words):
            blamed = _lines_holding(culprit, set(re.findall(r'"([^"]+)"', words)))
            return blamed[0] if len(blamed) == 1 and "DUPLICATE" not in words else culprit.lines[0]
        missing = set(re.findall(r"= ([^=]+), ITEM NOT FOUND", words))
        return next((line for each in self.objects for line in _lines_holding(each, missing)), None)

    def _source_line(self, line_of_text: int) -> int | None:
        lines = [
            each.lines[min(index, len(each.lines) - 1)] + within if each.lines else None
            for each in self.objects
            for index, field in enumerate(each.fields)
            for within in range(field.count("\n") + 1)
        ]
        return lines[min(line_of_text, len(lines)) - 1]

    def _named_in(self, words: str) -> IdfObject | None:
        """The first that an error names by type and name. Of two with one name, the later."""
        found = {}
        for each in self.objects:
            if each.lines and each.name and each.fields[0].upper() in words:
                kind = re.escape(each.fields[0].upper())
                name = rf"{re.escape(each.name)}|{kind} 1(?=\])"  # the engine numbers those with no name
                if match := re.search(
                    rf"(?<![\w:]){kind}(?:{_BEFORE_NAME})(?:{name})(?={_AFTER_NAME})", words
                ):
                    found[match.start(), -match.end()] = each
        return found[min(found)] if found else None


def _lines_holding(source: IdfObject, values: set[str]) -> list[int]:
    pairs = zip(source.fields[2:], source.lines[2:], strict=False)
    return [line for field, line in pairs if field.upper() in values]


class EpJson:
    suffix = ".epJSON"

    def __init__(self, text: str, path: Path) -> None:
        try:
            self.objects: dict[str, dict[str, Fields]] = json.loads(text)
        except (ValueError, RecursionError) as error:
            raise InputError(f"{path} is not an epJSON model: {error}.") from None
        if not isinstance(self.objects, dict) or not all(
            isinstance(group, dict) and all(isinstance(fields, dict) for fields in group.values())
            for group in self.objects.values()
        ):
            raise InputError(f"{path} is not an epJSON model, which holds fields by type and then by name.")

    @property
    def version(self) -> str:
        return next((str(each.get("version_identifier", "")) for each in self.named("Version").values()), "")

    def text(self) -> str:
        return json.dumps(self.objects)

    def named(self, kind: str) -> dict[str, Fields]:
        return {name.upper(): fields for name, fields in self.objects.get(kind, {}).items()}

    def rows(self, kind: str) -> dict[str, list[tuple[str, ...]]]:
        group, keys = _ROWS[kind]

        def of(fields: Fields) -> list[tuple[str, ...]]:
            rows = fields[group] if isinstance(fields.get(group), list) else []
            return [tuple(text(row, key) for key in keys) for row in rows if isinstance(row, dict)]

        return {name: of(fields) for name, fields in self.named(kind).items()}

    def set(self, kind: str, name: str, key: str, value: str) -> None:
        self.named(kind)[name][key] = value

    def add(self, kind: str, name: str, fields: Fields) -> None:
        self.objects.setdefault(kind, {})[name] = fields

    def copy(self, kind: str, name: str, new_name: str) -> None:
        self.add(kind, new_name, self.named(kind)[name])

    def replace(self, kind: str, name: str, others: dict[str, Fields]) -> None:
        kept = {key: each for key, each in self.objects[kind].items() if key.upper() != name}
        self.objects[kind] = kept | others

    def line_of(self, error: str) -> int | None:
        """The engine's errors give an object's path in the JSON, which serves for a line."""
        return None


Model = Idf | EpJson


def text(fields: Fields, key: str) -> str:
    return str(fields.get(key, "")).upper()


def lists_of(model: Model, kind: str) -> dict[str, list[str]]:
    return {name: [row[0] for row in rows] for name, rows in model.rows(kind).items()}


def ems_actuated(model: Model) -> set[tuple[str, str]]:
    """The name and type of all that the model's own EMS can set."""
    name, kind = FIELDS[EMS_ACTUATOR][:2]
    return {(text(each, name), text(each, kind)) for each in model.named(EMS_ACTUATOR).values()}


def copyable_schedules(model: Model) -> dict[str, str]:
    """Each one's type, by name. A copy would lose what the model's EMS does to the original."""
    actuated = ems_actuated(model)
    return {
        name: kind
        for kind in _SCHEDULES
        for name in model.named(kind)
        if (name, kind.upper()) not in actuated
    }
