import json
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from zonepilot.app.cli import options
from zonepilot.app.cli.options import option
from zonepilot.core.errors import InputError
from zonepilot.core.text import one_line

if TYPE_CHECKING:
    from zonepilot.analysis.diagnosis import Diagnosis

Columns = list[str] | None


def diagnose_command(
    context: typer.Context,
    sources: Annotated[
        list[Path],
        typer.Argument(metavar="DIR|TRENDS.csv...", help="A run, a service's state, or a trend export."),
    ],
    zone: Annotated[
        Columns, option("COLUMN", "The zones' temperatures, with * for the name. Default: by the headings.")
    ] = None,
    outdoor: Annotated[str | None, option("COLUMN", "The outdoor temperature.")] = None,
    heating_setpoint: Annotated[Columns, option("COLUMN", "One for each zone, or one for all.")] = None,
    cooling_setpoint: Annotated[Columns, option("COLUMN", "Likewise.")] = None,
    hvac: Annotated[Columns, option("COLUMN", "Each zone's valve or power, positive to heat.")] = None,
    cooling: Annotated[Columns, option("COLUMN", "Its cooling, if that has its own column.")] = None,
    electricity: Annotated[str | None, option("COLUMN", "The electricity meter.")] = None,
    comfort: Annotated[Path | None, option("FILE", "An export's comfort bands and hours of use.")] = None,
    tariff: options.Tariff = None,
    units: options.Units = None,
    temp_unit: Annotated[str | None, option("C|F|K", "For temperatures, if the file does not say.")] = None,
    dates: options.Dates = None,
    time_zone: options.TimeZone = None,
    decimal: options.Decimal = None,
    assignments: Annotated[
        list[str] | None, option("KEY=VALUE", 'More about an export, such as damper="* damper".', "--set")
    ] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print the result as one JSON object.")] = False,
) -> None:
    """List a building's faults, each with its evidence, its start and its cost."""
    from datetime import datetime

    from zonepilot.analysis.diagnosis.search import record_hours, searched
    from zonepilot.app.service.record import open_record
    from zonepilot.core.names import match_name
    from zonepilot.core.notices import Notices
    from zonepilot.core.units import SCALES
    from zonepilot.io.settings import TrendSettings

    given, notices = options.given(context.params, TrendSettings.model_fields), Notices()
    scale = units and SCALES["ip" if match_name("units", units, SCALES) == "ip" else "si"]
    if not any(each.is_dir() for each in sources):
        from zonepilot.analysis.diagnosis.trend_export import read_export

        site, hours = read_export(sources, TrendSettings.checked(given), notices)
        search = searched(site, scale or SCALES["si"], hours)
    elif given or sources[1:]:
        raise InputError("A run or a state is diagnosed alone, and has its own columns, bands and tariff.")
    else:
        with open_record(sources[0]) as record:
            hours = record_hours(record, datetime.min, datetime.max)
            search = searched(record.site, scale or SCALES[record.settings.units], hours)
    if unlearnt := one_line(", ".join(search.unlearnt), 300):
        notices.warnings.append(
            f"Only the rules could watch {unlearnt}. A model needs over three days of the outdoor "
            "temperature, and a zone's heat or some hours between its setpoints."
        )
    notices.announce()
    found = search.diagnoses()
    if as_json:
        print(json.dumps({"faults": [each.as_json() for each in found], "warnings": notices.warnings}))
    else:
        print("\n\n".join(map(_described, found)) or "No fault was found.")


def _described(fault: "Diagnosis") -> str:
    where = one_line(", ".join(fault.zones), 300) or "the building"
    end = f"to {fault.until:%a %Y-%m-%d %H:%M}" if fault.until else "and still there"
    costs = [
        "Its energy is unknown" if fault.energy_kwh is None else f"Energy {fault.energy_kwh:+,.1f} kWh",
        *([] if fault.cost is None else [f"cost {fault.cost:+,.2f}"]),
        *([] if fault.discomfort_kh is None else [f"discomfort {fault.discomfort_kh:,.1f} K·h"]),
    ]
    return (
        f"{fault.name} in {where}, from {fault.since:%a %Y-%m-%d %H:%M} {end}\n"
        f"  {one_line(f'{fault.evidence} {fault.doubt}')}\n  {', '.join(costs)}."
    )
