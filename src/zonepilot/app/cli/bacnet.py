import shlex
import signal
import sys
import threading
from contextlib import closing, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from zonepilot.app.cli import options
from zonepilot.app.cli.options import option
from zonepilot.app.cli.terminal import say
from zonepilot.core.errors import InputError, require
from zonepilot.core.text import printable

if TYPE_CHECKING:
    from zonepilot.plants.bacnet.rehearsed_buildings import Building
    from zonepilot.plants.bacnet.server import Server
    from zonepilot.runs.settings import Settings

bacnet_app = typer.Typer(
    help="Check, rehearse or release a BACnet site.", no_args_is_help=True, rich_markup_mode=None
)
SiteFile = Annotated[Path | None, option("FILE", "The site file.")]
_REHEARSED_DAYS = 360


@bacnet_app.command("check")
def check_command(
    context: typer.Context,
    devices: Annotated[
        list[str] | None,
        typer.Argument(
            metavar="[ADDRESS]...",
            help="Devices to list, as IP, IP:PORT or NETWORK:STATION, or a range such as 2001:1-30.",
        ),
    ] = None,
    out: Annotated[Path | None, option("FILE", "Draft a site file for them.")] = None,
    like: Annotated[
        str | None, option("ZONE", "Add to --config all the zones that are named like this one.")
    ] = None,
    config: SiteFile = None,
    controller: Annotated[str | None, option("NAME", "The one that you will run. Default: llm.")] = None,
    notes: Annotated[Path | None, option("FILE|FOLDER", "The notes that you will give it.")] = None,
    model: options.Model = None,
    base_url: options.BaseUrl = None,
    units: options.Units = None,
    assignments: options.Assignments = None,
) -> None:
    """List a device's points, or verify a site file and print the page for approval. It never writes."""
    require("bacpypes3")
    if like and not (devices and config):
        raise InputError("--like needs devices' addresses, and as --config a site file that has that zone.")
    if devices:
        from zonepilot.app.cli.site_draft import survey

        survey(
            options.settings_from(context.params | {"out": None}),
            devices,
            out,
            (config, like) if config and like else None,
        )
        return
    if out:
        raise InputError("--out drafts a site file, and needs a device's address.")
    from zonepilot.app.cli.data_use import data_use
    from zonepilot.plants.bacnet.approval import check_site

    settings = _site(context.params)
    result = check_site(settings, data_use(settings))
    print(printable(result.page))
    raise typer.Exit(1 if result.problems else 0)


@bacnet_app.command("release")
def release_command(
    context: typer.Context,
    config: SiteFile = None,
    force: Annotated[
        bool, typer.Option("--force", help="Also erase values at our priority that are not known to be ours.")
    ] = False,
    assignments: options.Assignments = None,
) -> None:
    """Relinquish the setpoints that a killed run left. Another system's are left alone."""
    require("bacpypes3")
    from zonepilot.plants.bacnet.driver import point_site
    from zonepilot.plants.live.release import release_site

    count = release_site(point_site(_site(context.params).bacnet), force)
    print(f"Released {count} point(s), and read them back.")


@bacnet_app.command("serve")
def serve_command(
    context: typer.Context,
    plant: Annotated[
        str | None, option("simulator|energyplus", "Behind the device. Default: simulator.")
    ] = None,
    actuation: Annotated[
        str | None, option("setpoint|system", "system also serves the engine's air handlers.")
    ] = None,
    building: options.Building = None,
    weather: options.Weather = None,
    start: options.Start = None,
    setpoints: Annotated[
        str, typer.Option(metavar="KIND", help="pair, occupancy, dead-band or offset.")
    ] = "pair",
    units: Annotated[str | None, option("si|ip", "ip serves °F. Default: si.")] = None,
    speed: Annotated[
        float,
        typer.Option(
            metavar="X", min=1, max=1e7, help="Times as fast as real time. Less suits a slow model."
        ),
    ] = 20,
    port: Annotated[
        int, typer.Option(metavar="N", min=0, max=65_535, help="On 127.0.0.1; 0 takes any.")
    ] = 47809,
    out: Annotated[Path, typer.Option(metavar="FILE", help="The matching site file.")] = Path("site.toml"),
    assignments: options.Assignments = None,
) -> None:
    """Offer a simulated building as a BACnet device on 127.0.0.1, to rehearse on."""
    require("bacpypes3")
    from zonepilot.app.cli.site_draft import write_site
    from zonepilot.core.files import read_toml
    from zonepilot.core.units import SCALES
    from zonepilot.plants.bacnet.rehearsal import COMMANDS
    from zonepilot.plants.bacnet.server import TIME_ZONE, Server
    from zonepilot.plants.live.clock import Clock

    settings = options.settings_from(context.params | {"config": None, "out": None})
    with (
        closing(_rehearsed(settings, setpoints)) as behind,
        closing(
            Server(behind, port, Clock(TIME_ZONE, behind.start, speed), SCALES[settings.units])
        ) as server,
        suppress(KeyboardInterrupt),
    ):
        site = server.site()
        if not out.exists():
            write_site(out, site, "A rehearsal, from `zonepilot bacnet serve`.")
        elif any(
            read_toml(out).get("bacnet", {}).get(key) != site[key] for key in ("name", "device", "speed")
        ):
            raise InputError(
                f"{out} is for another building, port or speed. Delete it, or choose another --out."
            )
        say(
            f"Serving {site['name']} at {server.address}, {speed:g} times as fast as real time. "
            "In another terminal:\n"
            f"  zonepilot run --plant bacnet --config {shlex.quote(str(out))} --controller adaptive\n"
            f"To try a fault, type: {COMMANDS}"
        )
        _take_commands(server)
        threading.Event().wait()


def _rehearsed(settings: "Settings", setpoints: str) -> "Building":
    """An engine does not start its air handlers when people come, since a real building would not."""
    from zonepilot.core.names import match_name
    from zonepilot.core.notices import Notices
    from zonepilot.plants.bacnet.rehearsed_buildings import PlantBuilding, SimulatedBuilding
    from zonepilot.plants.bacnet.rehearsed_thermostats import THERMOSTATS
    from zonepilot.plants.live.plant import LivePlant
    from zonepilot.plants.registry import plant_kind
    from zonepilot.plants.scenario import Scenario
    from zonepilot.plants.traits import traits_of
    from zonepilot.runs.setup import open_plant

    if plant_kind(settings.plant).live:
        raise InputError("A rehearsal serves --plant simulator or energyplus.")
    kind = THERMOSTATS[match_name("kind of setpoints", setpoints, THERMOSTATS)]
    if kind != THERMOSTATS["pair"] and not plant_kind(settings.plant).has_bands:
        raise InputError("An engine's thermostats are served as a pair, so leave --setpoints out.")
    step_s = (
        settings.step_s if "step_s" in settings.model_fields_set else plant_kind(settings.plant).finest_step_s
    )
    changes = {"step_s": step_s, "steps": _REHEARSED_DAYS * 86_400 // step_s, "guard": False}
    if plant_kind(settings.plant).has_bands:
        changes["steps"] = settings.steps
    plant = open_plant(settings.model_copy(update=changes), Notices())
    assert not isinstance(plant, LivePlant)
    physics = traits_of(plant).thermal_model
    return (
        SimulatedBuilding(physics, kind)
        if isinstance(physics, Scenario)
        else PlantBuilding(plant, _REHEARSED_DAYS - 1)
    )


def _take_commands(server: "Server") -> None:
    if hasattr(signal, "SIGTTIN"):  # or reading the terminal would suspend a server that is in the background
        signal.signal(signal.SIGTTIN, signal.SIG_IGN)
    with suppress(OSError):
        for line in filter(str.strip, sys.stdin):
            try:
                print(printable(server.command(line)), flush=True)
            except InputError as error:
                say(str(error))


def _site(flags: dict[str, Any]) -> "Settings":
    settings = options.settings_from(flags | {"plant": "bacnet"})
    settings.bacnet.require_site()
    return settings
