from contextlib import closing
from datetime import date, datetime
from pathlib import Path
from typing import Annotated

import typer

from zonepilot.app.cli.options import option
from zonepilot.app.cli.terminal import say
from zonepilot.core.errors import require

STATE = Path("zonepilot-state")
State = Annotated[Path, typer.Option(metavar="DIR", help="Where the service keeps all that it knows.")]
state_app = typer.Typer(
    help="Work on a service's state, whether or not it is running.", rich_markup_mode=None
)


def serve_command(
    config: Annotated[
        Path | None, option("FILE", "The site file. Default: the state's last, or else a simulated office.")
    ] = None,
    state: State = STATE,
    host: Annotated[str, typer.Option(metavar="ADDRESS", help="Where to listen.")] = "127.0.0.1",
    port: Annotated[
        int, typer.Option(metavar="N", min=0, max=65_535, help="0 takes any that is free.")
    ] = 8600,
    speed: Annotated[
        float | None, option("N", "A simulation's seconds in a real one. Default: 360.", min=0.001, max=1e9)
    ] = None,
    write: Annotated[
        bool, typer.Option("--write", help="Command the live site. Default: only shadow it.")
    ] = False,
) -> None:
    """Run a building for ever, with a web page for its operators and occupants, and an API."""
    for module in ("asgi_cross_origin_protection", "fastapi"):
        require(module)
    from zonepilot.app.service.serving import serve

    serve(config, state, host, port, speed, write)


@state_app.command("key")
def key_command(
    name: Annotated[str, typer.Argument(metavar="NAME", help="Of the person or program, for the log.")],
    viewer: Annotated[bool, typer.Option("--viewer", help="It may look, and change nothing.")] = False,
    state: State = STATE,
) -> None:
    """Print a new operator's key."""
    from zonepilot.app.service.access import Keys
    from zonepilot.app.service.audit import Audit
    from zonepilot.app.service.database import Database
    from zonepilot.app.service.steps import StepRecord

    with closing(Database(state)) as database:
        keys = Keys(Audit(database, StepRecord(database).now))
        print(keys.add("the command line", name, "viewer" if viewer else "operator"))


@state_app.command("backup")
def backup_command(
    out: Annotated[Path, option("DIR", "A new folder, which can be served in the state's place.")],
    state: State = STATE,
) -> None:
    """Copy the state as it stands at one instant."""
    from zonepilot.app.service.database import Database

    with closing(Database(state)) as database:
        database.back_up(out)
    say(f"Backed up to {out.absolute()}")


@state_app.command("export")
def export_command(
    out: Annotated[Path, option("DIR", "A new folder.")],
    first: Annotated[
        datetime | None, option("YYYY-MM-DD", "Default: the first day.", formats=["%Y-%m-%d"])
    ] = None,
    last: Annotated[
        datetime | None, option("YYYY-MM-DD", "Default: the latest.", formats=["%Y-%m-%d"])
    ] = None,
    state: State = STATE,
) -> None:
    """Write any days as a run's folder, for `report`, `savings` and `fit`."""
    from zonepilot.app.service.database import Database
    from zonepilot.app.service.export import run_folders, write_folders

    with closing(Database(state)) as database:
        folders = run_folders(
            database, first.date() if first else date.min, last.date() if last else date.max
        )
        print(*write_folders(folders, out), sep="\n")
