"""An IDF or epJSON model, made ready for a closed loop. The user's own file is never changed.

Its run periods give way to ours, and its outputs to the few that we read. Daylight saving and holidays
go too, so that its schedules keep the same clock as the comfort bands.
"""

import json
import re
from datetime import datetime
from pathlib import Path
from typing import Any

import numpy as np

from zonepilot.core.errors import InputError
from zonepilot.core.files import read_text
from zonepilot.plants.energyplus.engine import ZONE_VARIABLES

MAX_MODEL_BYTES = 200_000_000
_DROPPED = ("runperiod", "output:", "outputcontrol:")
_DRY_BULB, _DEW_POINT, _PRESSURE = 6, 7, 9  # fields of a weather row

Objects = list[list[str]]


def prepared(path: Path, first: datetime, last: datetime, sized_for: bytes | None) -> str:
    """`sized_for` is an EPW file, for whose climate a prototype's equipment is to be sized."""
    period: dict[str, Any] = {
        **{"begin_month": first.month, "begin_day_of_month": first.day, "begin_year": first.year},
        **{"end_month": last.month, "end_day_of_month": last.day, "end_year": last.year},
        "day_of_week_for_start_day": f"{first:%A}",
        "use_weather_file_holidays_and_special_days": "No",
        "use_weather_file_daylight_saving_period": "No",
    }
    text = read_text(path, MAX_MODEL_BYTES)
    if path.suffix.lower() == ".epjson":
        return _epjson(text, path, period)
    objects = [[field.strip() for field in each.split(",")] for each in re.sub("!.*", "", text).split(";")]
    objects = [each for each in objects if each[0] and not each[0].lower().startswith(_DROPPED)]
    for each in objects:
        if each[0].lower() == "simulationcontrol":
            each[:] = [*[*each, "", "", ""][:4], "No", "Yes", *each[6:]]
    objects += [["RunPeriod", "zonepilot", *map(str, period.values())]]
    objects += [["Output:Variable", "*", name, "RunPeriod"] for name in ZONE_VARIABLES.values()]
    return "".join(
        ",\n".join(each) + ";\n" for each in (_moved(objects, sized_for) if sized_for else objects)
    )


def _epjson(text: str, path: Path, period: dict[str, Any]) -> str:
    try:
        model = {key: each for key, each in json.loads(text).items() if not key.lower().startswith(_DROPPED)}
        for control in model.get("SimulationControl", {}).values():
            control.update(
                run_simulation_for_sizing_periods="No", run_simulation_for_weather_file_run_periods="Yes"
            )
    except (ValueError, AttributeError) as error:
        raise InputError(f"{path} is not an epJSON model: {error}.") from None
    variables = {
        name: {"key_value": "*", "variable_name": name, "reporting_frequency": "RunPeriod"}
        for name in ZONE_VARIABLES.values()
    }
    return json.dumps(model | {"RunPeriod": {"zonepilot": period}, "Output:Variable": variables})


def _moved(objects: Objects, epw: bytes) -> Objects:
    """A prototype's design days are Denver's. They become the weather's coldest and hottest 0.4% of hours.

    With its own ground temperatures gone, the engine takes the weather file's.
    """
    lines = epw.decode("latin-1").splitlines()[8:]
    air_c, dew_c, pressure_pa = np.loadtxt(lines, delimiter=",", usecols=(_DRY_BULB, _DEW_POINT, _PRESSURE)).T
    for each in objects:
        if each[0].lower() == "sizingperiod:designday":
            winter = each[4].lower() == "winterdesignday"
            design_c = np.quantile(air_c, 0.004 if winter else 0.996)
            beyond = air_c <= design_c if winter else air_c >= design_c
            humid_c = min(dew_c[beyond].mean(), design_c)
            each[5], each[9], each[10], each[15] = (
                f"{design_c:.1f}",
                "DewPoint",
                f"{humid_c:.1f}",
                f"{np.median(pressure_pa):.0f}",
            )
    return [each for each in objects if each[0].lower() != "site:groundtemperature:fcfactormethod"]
