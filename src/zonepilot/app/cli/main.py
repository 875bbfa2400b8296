import io
import logging
import signal
import sys
from collections.abc import Callable
from typing import Annotated

import typer

from zonepilot.app.cli.ask import ask_command, mcp_command
from zonepilot.app.cli.bacnet import bacnet_app
from zonepilot.app.cli.demos import demos_app
from zonepilot.app.cli.diagnose import diagnose_command
from zonepilot.app.cli.facts import facts_command
from zonepilot.app.cli.fit import fit_command
from zonepilot.app.cli.homeassistant import homeassistant_app
from zonepilot.app.cli.list import list_command
from zonepilot.app.cli.prompt import prompt_command
from zonepilot.app.cli.report import report_command
from zonepilot.app.cli.rules import rules_command
from zonepilot.app.cli.run import run_command
from zonepilot.app.cli.savings import savings_command
from zonepilot.app.cli.serve import serve_command, state_app
from zonepilot.app.cli.status import status_command
from zonepilot.app.cli.study import study_command
from zonepilot.app.cli.teach import teach_app
from zonepilot.app.cli.terminal import TerminalHandler, say
from zonepilot.app.cli.train import train_command
from zonepilot.core.errors import InputError, RunError, explain_missing_extras
from zonepilot.core.files import cause_of
from zonepilot.core.text import one_line
from zonepilot.core.version import __version__

_INTERRUPTED = 130  # typer's status after Ctrl-C

app = typer.Typer(
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)
app.command("run")(run_command)
app.command("serve")(serve_command)
app.add_typer(state_app, name="state")
app.command("status")(status_command)
app.command("ask")(ask_command)
app.command("mcp")(mcp_command)
app.command("diagnose")(diagnose_command)
app.command("savings")(savings_command)
app.command("report")(report_command)
app.command("prompt")(prompt_command)
app.command("train")(train_command)
app.add_typer(teach_app, name="teach")
app.add_typer(demos_app, name="demos")
app.command("study")(study_command)
app.command("fit")(fit_command)
app.command("rules")(rules_command)
app.command("facts")(facts_command)
app.add_typer(bacnet_app, name="bacnet")
app.add_typer(homeassistant_app, name="homeassistant")
app.command("list")(list_command)


@app.callback(invoke_without_command=True)
def _root(
    context: typer.Context,
    version: Annotated[bool, typer.Option("--version", help="Print the version.")] = False,
) -> None:
    """A language model controls a building's heating and cooling, scored against the true optimum."""
    if version or context.invoked_subcommand is None:
        print(f"zonepilot {__version__}" if version else context.get_help())
        raise typer.Exit


def _refuse_empty(arguments: list[str]) -> None:
    """An unset shell variable gives an empty path, which would be read as the current folder."""
    for before, each in zip(["zonepilot", *arguments], arguments, strict=False):
        flag, equals, value = each.partition("=") if each.startswith("--") else (before, "=", each)
        if equals and not value.strip():
            raise InputError(f"The value after {flag} is empty. Give one, or leave it out.")


@explain_missing_extras()
def invoke() -> int | None:
    """Run the command that the arguments name, and return its status."""
    _refuse_empty(sys.argv[1:])
    status: int | None = app(prog_name="zonepilot", standalone_mode=False)
    return status


def main(command: Callable[[], int | None] = invoke) -> None:
    """Exit with 0 when done, 2 on bad input, and 1 on any other failure."""
    logger = logging.getLogger("zonepilot")
    logger.setLevel(logging.INFO)
    logger.addHandler(TerminalHandler())
    logger.propagate = False
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # an ASCII terminal has no degree sign
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        status = command()
    except typer.TyperException as error:
        say(f"Error: {one_line(error.format_message())}")
        status = 2
    except (InputError, RunError) as error:
        say(f"Error: {one_line(error, 1000)}")
        status = 2 if isinstance(error, InputError) else 1
    except OSError as error:
        say(f"Error: {one_line(error.filename or 'Input or output failed')}: {one_line(cause_of(error))}")
        status = 1
    sys.exit(1 if status == _INTERRUPTED else status)
