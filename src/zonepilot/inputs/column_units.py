"""The units that a column's name or cells may give. A unit is never inferred from the numbers."""

import re
from unicodedata import normalize

from zonepilot.core.units import CELSIUS, FAHRENHEIT, KELVIN

_BTU_H_W = 0.29307107

TEMPERATURE = {"C": CELSIUS, "F": FAHRENHEIT, "K": KELVIN}
POWER_W = {
    "W": 1.0,
    "kW": 1e3,
    "MW": 1e6,
    "Btu/h": _BTU_H_W,
    "kBtu/h": 1e3 * _BTU_H_W,
    "ton": 12e3 * _BTU_H_W,
}
VALVE = {"percent": 0.01, "fraction": 1.0}
IRRADIANCE_W_M2 = {"W/m2": 1.0, "kW/m2": 1e3, "Btu/h-ft2": _BTU_H_W / 0.3048**2}

_OTHER_SPELLINGS = {
    **{"celsius": "C", "fahrenheit": "F", "kelvin": "K", "watt": "W", "watts": "W", "kilowatts": "kW"},
    **{"btuh": "Btu/h", "btuhr": "Btu/h", "kbtuhr": "kBtu/h", "mbh": "kBtu/h", "tons": "ton"},
    **{"%": "percent", "pct": "percent", "whm2": "W/m2", "btuhrft2": "Btu/h-ft2"},
}


def _folded(text: str) -> str:
    bare = re.sub(r"^(?:degrees?|deg|°|o(?=[cf]$))", "", normalize("NFKC", text).strip().casefold())
    return re.sub(r"[^a-z0-9%]", "", bare)


_BY_SPELLING = {_folded(unit): unit for unit in (*TEMPERATURE, *POWER_W, *VALVE, *IRRADIANCE_W_M2)}


def unit_named(text: str) -> str | None:
    return (_BY_SPELLING | _OTHER_SPELLINGS).get(_folded(text))


def split_unit(heading: str) -> tuple[str, str | None]:
    """A column's name, and its unit if it ends in one. A lone letter may be a name, as in `Room F`."""
    patterns = (
        r"(.*?)\s*[(\[{]([^()\[\]{}]*)[)\]}]\s*",
        r"(.*?)[\s_,/-]*((?:[°%]|deg(?:rees?)?[\s_]?)\w?)",
        r"(.*(?:temp|setpoint|outdoor|dry.?bulb)[a-z]*)[\s_]([cfk])",
        r"(.*?)[\s_]((?:k?w)[_/]?m2|[a-z/]{2,10})",
        r"(.*(?:power|heat|cool|hvac)\w*)[\s_](w)",
    )
    for pattern in patterns:
        match = re.fullmatch(pattern, normalize("NFKC", heading.replace("º", "°")).strip(), re.IGNORECASE)
        if match and (unit := unit_named(match[2])):
            return match[1] or heading, unit
    return heading, None
