import json
import shlex
import sys
from contextlib import redirect_stdout
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from zonepilot.app.cli import options
from zonepilot.app.cli.options import option
from zonepilot.app.cli.progress import Progress
from zonepilot.app.cli.terminal import say
from zonepilot.core.errors import InputError, RunError, WriteError
from zonepilot.core.text import printable

if TYPE_CHECKING:
    from zonepilot.runs.record.reader import Run


def run_command(
    context: typer.Context,
    plant: options.Plant = None,
    boptest_url: options.BoptestUrl = None,
    testcase: options.Testcase = None,
    scenario: options.Scenario = None,
    price: options.Price = None,
    boptest_map: options.BoptestMap = None,
    building: options.Building = None,
    weather: options.Weather = None,
    city: options.City = None,
    start: options.Start = None,
    steps: options.Steps = None,
    alpha: options.Alpha = None,
    capacity: options.Capacity = None,
    actuation: options.Actuation = None,
    comfort: options.Comfort = None,
    tariff: options.Tariff = None,
    objective: options.Objective = None,
    trade_comfort_k: options.TradeComfortK = None,
    thermal_model: options.ThermalModel = None,
    history: options.History = None,
    units: options.Units = None,
    controller: Annotated[
        str | None,
        option(
            "NAME",
            "To run a building: adaptive, supervisor or mpc. Or one from `zonepilot list`, or MODULE:CLASS. "
            "Default: llm.",
        ),
    ] = None,
    policy: options.Policy = None,
    model: options.Model = None,
    base_url: options.BaseUrl = None,
    max_cost: Annotated[float | None, option("USD", "Stop before the model costs more than this.")] = None,
    preset: options.Preset = None,
    template: options.Template = None,
    demos: options.Demos = None,
    docs: options.Docs = None,
    notes: Annotated[Path | None, option("FILE|FOLDER", "Notes for any controller, one a line.")] = None,
    guard: Annotated[
        bool | None,
        typer.Option(
            help="Check each decision before it acts. Default: on, but for the simulator.", show_default=False
        ),
    ] = None,
    write: Annotated[
        bool | None,
        typer.Option("--write", help="Command the live site. Default: only shadow it.", show_default=False),
    ] = None,
    present_schedule: Annotated[
        Path | None, option("FILE", "The building's own setpoints, from `fit`, to estimate a saving against.")
    ] = None,
    seed: options.Seed = None,
    compare: Annotated[
        bool | None,
        typer.Option(help="Also run the baselines and the optimum. Default: on.", show_default=False),
    ] = None,
    config: options.Config = None,
    assignments: options.Assignments = None,
    out: Annotated[Path | None, option("DIR", "The run's folder. Default: a new one under runs/.")] = None,
    resume: Annotated[
        Path | None,
        option("DIR", "Finish this run. Only --max-cost, --boptest-url and a live site's file may change."),
    ] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print the summary as one JSON object.")] = False,
) -> None:
    """Run one episode, and score it beside the baselines and the optimum."""
    from zonepilot.runs.execute import Execution
    from zonepilot.runs.record.reader import Run, load_run, parts_of

    source = _stored(resume, context.params) if resume else options.settings_from(context.params)
    progress = Progress(source.settings if isinstance(source, Run) else source)
    execution = Execution(source, config=config, on_start=progress.start, on_step=progress.step)
    is_bad_input = False
    try:
        with redirect_stdout(sys.stderr):  # what a user's controller prints must not spoil --json
            run = execution.run()
    except (InputError, RunError, KeyboardInterrupt) as error:
        if execution.folder is None:
            raise
        run, is_bad_input = load_run(execution.folder), isinstance(error, InputError)
        if isinstance(error, WriteError):  # and so no report can be written
            say(f"Error: {error}\n{_how_to_resume(run)}")
            raise typer.Exit(1) from None
    _report(run, as_json)
    # Being stopped is how a run on a real building is meant to end.
    is_well = run.status == "done" or (run.status == "stopped" and parts_of(run).is_live)
    raise typer.Exit(0 if is_well else 2 if is_bad_input else 1)


def _stored(folder: Path, flags: dict[str, Any]) -> "Run":
    from zonepilot.runs.config import load_settings
    from zonepilot.runs.record.reader import load_run, refuse_export

    options.refuse_beside_resume(flags, "as_json", "max_cost", "boptest_url", "write", "config")
    refuse_export(folder)
    run = load_run(folder)
    if run.settings.write != bool(flags["write"]):
        raise InputError(
            f"{folder} was made {'with' if run.settings.write else 'without'} --write, and is resumed so."
            + f" A new run with --write --history {shlex.quote(str(folder))} learns from it."
            * bool(flags["write"])
        )
    if changes := {key: flags[key] for key in ("max_cost", "boptest_url") if flags[key] is not None}:
        run.settings = load_settings(None, run.settings.model_dump() | changes)
    return run


def _report(run: "Run", as_json: bool) -> None:
    from zonepilot.analysis.report.page import REPORT, write_report
    from zonepilot.analysis.report.summary import remarks, score_table
    from zonepilot.app.cli.table import print_columns
    from zonepilot.plants.live.trial import ENDED

    if as_json:
        print(json.dumps(run.summary))
    elif run.summary["steps"]:
        print_columns(score_table(run), ["Controller"])
        print(printable("\n".join([*remarks(run), f"Recorded in {run.path}"])), flush=True)
    if run.summary["steps"]:
        write_report([run.path], run.path / REPORT)
        print(
            printable(f"Report: {run.path / REPORT}"), file=sys.stderr if as_json else sys.stdout, flush=True
        )
    for warning in run.summary["warnings"]:
        say(f"Warning: {warning}")
    if run.status != "done":
        say(f"{'Error' if run.status == 'failed' else 'Stopped'}: {run.summary['message']}")
        if run.summary["message"] != ENDED.format(run.settings.real_site.until):
            say(_how_to_resume(run))


def _how_to_resume(run: "Run") -> str:
    return f"To go on: zonepilot run --resume {shlex.quote(str(run.path))}{' --write' * run.settings.write}"
