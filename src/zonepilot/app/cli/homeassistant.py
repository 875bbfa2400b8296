import shlex
from contextlib import closing
from pathlib import Path
from typing import Annotated

import typer

from zonepilot.app.cli import options
from zonepilot.app.cli.options import option
from zonepilot.app.cli.terminal import say
from zonepilot.core.errors import InputError
from zonepilot.core.files import refuse_existing

homeassistant_app = typer.Typer(
    help="Write a site file for a Home Assistant, or release one.",
    no_args_is_help=True,
    rich_markup_mode=None,
)


@homeassistant_app.command("discover")
def discover_command(
    url: Annotated[
        str | None,
        typer.Argument(
            metavar="[URL]",
            envvar="HASS_SERVER",
            show_envvar=False,
            help="Its address. Default: HASS_SERVER. The token is in HASS_TOKEN.",
        ),
    ] = None,
    out: Annotated[Path, typer.Option(metavar="FILE", help="The new site file.")] = Path("home.toml"),
    weather: Annotated[str | None, option("ENTITY", "The weather, in place of the first.")] = None,
    meter: Annotated[
        str | None, option("ENTITY", "A sensor of power or energy, in place of a guess.")
    ] = None,
    price: Annotated[str | None, option("ENTITY", "A sensor of the price of a kWh, likewise.")] = None,
) -> None:
    """Write a site file from the thermostats, their areas and their history. It changes nothing there."""
    from zonepilot.app.cli.table import print_columns
    from zonepilot.plants.homeassistant.api import Api
    from zonepilot.plants.homeassistant.discovery import discover
    from zonepilot.plants.homeassistant.draft import write_draft
    from zonepilot.plants.homeassistant.settings import HomeAssistantSettings

    if not url:
        raise InputError("Give Home Assistant's address, such as http://homeassistant.local:8123.")
    refuse_existing(out)
    flags = {"url": url, "weather": weather, "meter": meter, "price": price}
    given = HomeAssistantSettings.checked({key: each.strip() for key, each in flags.items() if each})
    with closing(Api(given)) as api:
        home = discover(api, given)
        remarks = write_draft(api, home, out)
    zones = home.site.zones
    columns = {
        "Entity": [each.entity for each in zones.values()],
        "Kind": [str(each.kind) for each in zones.values()],
    }
    print_columns({"Zone": [*zones], **columns}, {"Zone", *columns})
    for key, others in home.others.items():
        choice = f" --{key} chooses among {len(others)} more, which the site file lists." * bool(others)
        print(f"{key.title()}: {getattr(home.site, key) or 'none'}.{choice}")
    for remark in remarks:
        say(remark)
    print(
        f"Wrote {out}. Check the comfort bands beside it, and then shadow the home:\n"
        f"  zonepilot serve --config {shlex.quote(str(out))}"
    )


@homeassistant_app.command("release")
def release_command(
    context: typer.Context,
    config: Annotated[Path | None, option("FILE", "The site file.")] = None,
    assignments: options.Assignments = None,
) -> None:
    """Give each thermostat the setpoint that it had before a killed run, unless a person has changed it."""
    from zonepilot.plants.homeassistant.opening import point_site
    from zonepilot.plants.live.release import release_site

    count = release_site(point_site(options.settings_from(context.params | {"plant": "homeassistant"})))
    print(f"Released {count} setpoint(s), and read them back.")
