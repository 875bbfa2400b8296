import json
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from zonepilot.app.cli import options
from zonepilot.app.cli.options import option
from zonepilot.app.cli.terminal import say
from zonepilot.core.errors import RunError, require
from zonepilot.core.text import one_line

if TYPE_CHECKING:
    from zonepilot.analysis.asking.results import Chart

Folder = Annotated[Path, typer.Argument(metavar="DIR", help="A run, or a service's state.")]
Docs = Annotated[Path | None, option("DIR", "The site's documents. Default: those that its settings name.")]
_BARS, _WIDTH = "▁▂▃▄▅▆▇█", 60


def ask_command(
    folder: Folder,
    question: Annotated[str, typer.Argument(metavar="QUESTION", help="In quotes.")],
    model: Annotated[
        str | None, option("NAME", "One that calls tools, or none for keywords. Default: taught:questions.")
    ] = None,
    base_url: options.BaseUrl = None,
    max_cost: Annotated[float | None, option("USD", "Stop before the model costs more than this.")] = None,
    docs: Docs = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print the result as one JSON object.")] = False,
) -> None:
    """Ask about a building's readings, plan, faults, notes or documents, or what a change would save."""
    from zonepilot.analysis.asking.answering import Asker, default_model
    from zonepilot.analysis.asking.tools import Tools
    from zonepilot.app.service.record import open_record
    from zonepilot.llm.meter import Meter
    from zonepilot.llm.settings import ModelSettings

    settings = ModelSettings.checked(
        {"model": model or default_model(), "base_url": base_url, "max_cost": max_cost}
    )
    with open_record(folder) as record:
        asker = Asker(settings, meter := Meter(max_cost))
        try:
            answer = asker.ask(question, Tools(record, docs, asker.embed, "zonepilot ask"))
        except OSError as error:
            raise RunError(f"The model gave no answer: {one_line(error)}") from None
    if as_json:
        print(json.dumps(answer.model_dump(mode="json") | meter.summary()))
        return
    print(answer.answer, end="\n\n")
    for each in answer.evidence:
        print(one_line(f"From {each.tool} {json.dumps(each.arguments, ensure_ascii=False)}"))
        if each.text not in answer.answer:
            print(f"  {one_line(each.text, 2000)}")
        print(*_sparklines(each.chart) if each.chart else (), sep="", end="")
    if answer.worded_by == "replaced":
        say("The model's answer was unusable, or had a figure from no tool. These are the tools' words.")
    if cost_usd := meter.committed_usd:
        say(f"The model cost up to ${cost_usd:.4f}.")


def mcp_command(folder: Folder, docs: Docs = None) -> None:
    """Give the tools of `ask` to any MCP client, over standard input and output."""
    require("mcp")
    from zonepilot.app.mcp_server import serve_tools
    from zonepilot.app.tools import open_tools

    with open_tools(folder, docs, "an MCP client") as toolbox:
        serve_tools(toolbox)


def _sparklines(chart: "Chart") -> list[str]:
    """All on one scale."""
    known = [each for values in chart.lines.values() for each in values if each is not None]
    low, high = min(known, default=0), max(known, default=0)
    lines = []
    for name, values in chart.lines.items():
        shown = values[:: -(-len(values) // _WIDTH)]
        bars = (" " if each is None else _BARS[round(7 * (each - low) / (high - low or 1))] for each in shown)
        lines.append(f"  {''.join(bars)} {one_line(name, 40)}\n")
    return lines
