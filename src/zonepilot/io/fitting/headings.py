"""What the columns of a trend export are, where their headings say so in plain English."""

import re

from zonepilot.io.column_units import split_unit

_TEMP, _SETPOINT = r"(?:air )?temp(?:erature)?", r"(?:temp(?:erature)? )?(?:set ?point|sp|stpt)"
_OUTPUT = r"(?:valve|power|output|demand|command|cmd)(?: position| command| cmd)?"
_OF_THE_BUILDING = {
    "outdoor": rf"(?:outdoor|outside|oa)(?: air| {_TEMP}| dry ?bulb)?|oat",
    "irradiance": r"ghi|(?:global |solar )*(?:horizontal )?(?:irradiance|radiation)",
    "electricity": r"(?:main |hvac )?(?:electric(?:ity)?(?: meter| power| energy)?|meter)",
    "gas": r"gas(?: meter| power| energy)?",
}
# The first that fits a heading has it.
_OF_A_ZONE = {
    "heating_setpoint": rf"(?:heat(?:ing)?|htg) {_SETPOINT}",
    "cooling_setpoint": rf"(?:cool(?:ing)?|clg) {_SETPOINT}",
    "discharge": rf"discharge(?: {_TEMP})?|dat",
    "damper": r"damper(?: position)?",
    "cooling": rf"(?:cool(?:ing)?|clg)(?: {_OUTPUT})?",
    "hvac": rf"(?:(?:re)?heat(?:ing)?|htg|hvac)(?: {_OUTPUT})?|valve(?: position)?",
    "zone": rf"(?:zone |room |space )?{_TEMP}|zn t",
}
_NO_ZONE = re.compile(
    r"\b(?:supply|return|mixed|exhaust|water|coil|ahu|outdoor|outside|boiler|chiller)", re.I
)


def guess_columns(headings: list[str]) -> tuple[tuple[str, ...], dict[str, object]]:
    """The zones' names, and the settings that name their columns. A zone's name starts or ends a heading."""
    found: dict[str, object] = {}
    by_zone: dict[str, dict[str, str]] = {key: {} for key in _OF_A_ZONE}
    for heading in headings:
        bare = split_unit(heading)[0]
        words = re.sub(r"[\s_.:/-]", " ", bare)
        if key := next((k for k, form in _OF_THE_BUILDING.items() if re.fullmatch(form, words, re.I)), None):
            found.setdefault(key, heading)
            continue
        for key, form in _OF_A_ZONE.items():
            if match := re.fullmatch(rf"(.+?) +(?:{form})|(?:{form}) +(.+)", words, re.I):
                if not _NO_ZONE.search(match[match.lastindex or 0]):
                    by_zone[key].setdefault(bare[slice(*match.span(match.lastindex or 0))], heading)
                break
    zones = tuple(by_zone["zone"])
    for key, columns in by_zone.items():
        if columns.keys() & zones:
            found[key] = tuple(columns.get(zone, "none") for zone in zones)
    return zones, found
