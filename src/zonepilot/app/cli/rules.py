import json
import shlex
from datetime import date
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from zonepilot.app.cli import options
from zonepilot.app.cli.options import option
from zonepilot.app.cli.terminal import say
from zonepilot.core.errors import InputError
from zonepilot.core.text import one_line, printable

if TYPE_CHECKING:
    from zonepilot.runs.comfort_rules import Rules


def rules_command(
    context: typer.Context,
    notes: Annotated[
        Path, typer.Argument(metavar="NOTES", help="Markdown, text, PDF, .eml, .csv or .ics, or a folder.")
    ],
    plant: options.Plant = None,
    building: options.Building = None,
    comfort: Annotated[Path | None, option("FILE", "The bands that the rules are added to.")] = None,
    units: Annotated[str | None, option("si|ip", "ip takes bare degrees for °F. Default: si.")] = None,
    today: Annotated[
        str | None, option("YYYY-MM-DD", "The day on which the notes were written. Default: today.")
    ] = None,
    model: Annotated[
        str | None, option("SPEC", "As for run, or none for patterns alone. Default: the shipped reader.")
    ] = None,
    base_url: options.BaseUrl = None,
    config: options.Config = None,
    assignments: options.Assignments = None,
    out: Annotated[Path, typer.Option(metavar="FILE", help="The new comfort file.")] = Path("rules.toml"),
    as_json: Annotated[bool, typer.Option("--json", help="Print the result as one JSON object.")] = False,
) -> None:
    """Have a model turn notes into comfort rules. Nothing is applied until a run is given the file."""
    from zonepilot.core.files import refuse_existing, write_atomically
    from zonepilot.runs.comfort_rules import make_rules, with_reader
    from zonepilot.runs.settings import resolved
    from zonepilot.runs.setup import usual_comfort, zones_of

    settings = options.settings_from(context.params | {"out": None})
    try:
        day = date.fromisoformat(today) if today else date.today()
    except ValueError:
        raise InputError(f"--today takes a date such as 2027-03-01, and not {today!r}.") from None
    refuse_existing(out)
    settings = resolved(with_reader(settings))
    rules = make_rules(settings, zones_of(settings), usual_comfort(settings), notes, day, say)
    write_atomically(out, rules.content.encode())
    result = _result(rules, out)
    print(json.dumps(result) if as_json else printable(_in_words(result, out)))


def _result(rules: "Rules", out: Path) -> dict[str, Any]:
    return {
        "comfort": str(out.absolute()),
        "rules": [
            {**each.band, "place": each.note.source, "assumed": each.assumed}
            for each in rules.findings
            if each.band
        ],
        "declined": [
            {"source": each.note.text, "place": each.note.source, "reason": each.reason}
            for each in rules.findings
            if not each.band
        ],
        "conflicts": [
            {"loses": loser["source"], "wins": winner["source"]} for loser, winner in rules.conflicts
        ],
        "unread_files": rules.unread,
        **rules.usage,
    }


def _in_words(result: dict[str, Any], out: Path) -> str:
    sections = {
        "No rule": [
            f"{one_line(each['source'], 200)} ({each['place']})\n    {each['reason']}"
            for each in result["declined"]
        ],
        "Not read": result["unread_files"],
        "Rules": [
            f"{one_line(each['source'])} ({each['place']})\n    {_rule(each)}" for each in result["rules"]
        ],
        "Conflicts": [
            f"{one_line(each['loses'])}\n    gives way to: {one_line(each['wins'])}"
            for each in result["conflicts"]
        ],
    }
    listed = [
        "\n  ".join([f"{title}: {len(lines)}", *lines])
        for title, lines in sections.items()
        if lines or title == "Rules"
    ]
    cost = result["model_cost_usd"]
    return "\n\n".join(
        [
            *listed,
            f"The model cost {'an unknown sum' if cost is None else f'${cost:.4f}'}. Nothing is applied yet: "
            f"check each rule, and then give a run --comfort {shlex.quote(str(out))}",
        ]
    )


def _rule(rule: dict[str, Any]) -> str:
    ends = [
        f"{words} {rule[key]:g} °{unit.upper()}"
        for end, words in (("low", "at least"), ("high", "at most"))
        for unit in "cf"
        if (key := f"{end}_{unit}") in rule
    ]
    when = " ".join(rule[key] for key in ("dates", "days", "hours") if key in rule) or "at all times"
    assumed = f" (assuming that {'; '.join(rule['assumed'])})" if rule["assumed"] else ""
    return f"{', '.join(rule.get('zones', ['All zones']))}: {' and '.join(ends)}, {when}{assumed}"
