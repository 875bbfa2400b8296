"""Tables in the terminal."""

from collections.abc import Container
from itertools import zip_longest

from rich import box
from rich.console import Console
from rich.table import Table

from zonepilot.core.text import printable
from zonepilot.core.units import SCALES
from zonepilot.runs.record import Run

_COLUMNS = {
    "Reward": ("reward_per_step", "z.4f"),
    "Regret": ("regret_per_step", "z.4f"),
    "kWh": ("energy_kwh", ",.1f"),
    "Of it gas": ("gas_kwh", ",.1f"),
    "Discomfort": ("discomfort_kh", ",.2f"),
    "Cost": ("energy_cost", ",.2f"),
    "kg CO2": ("carbon_kg", ",.1f"),
    "Peak kW": ("peak_power_kw", ",.1f"),
}


def print_scores(run: Run) -> None:
    summary, name = run.summary, run.settings.controller
    is_model, is_live = name == "llm", run.settings.plant == "bacnet"
    rows = {name: summary} | {key: each for key, each in (summary["baselines"] or {}).items() if key != name}
    columns = {"Controller": ["building"] if is_live and not run.settings.write else list(rows)}
    scale = SCALES[run.settings.units]
    for heading, (key, style) in _COLUMNS.items():
        values = [scores.get(key) for scores in rows.values()]
        if key == "discomfort_kh":
            values = [value and value * scale.per_k for value in values]
        if any(value is not None for value in values):
            columns[heading] = [_figure(value, style) for value in values]
    if is_model:
        columns["Fallbacks"] = [str(summary["decisions"]["fallback"])]
        columns["Copy rate"] = [_figure(summary["copy_rate"], ".0%")]
    print_columns(columns, ["Controller"])
    lines = [
        f"Over {summary['steps']}{'' if is_live else f' of {run.settings.steps}'} steps. "
        f"Reward and regret are per step; discomfort is in {scale.change_symbol}·h."
    ]
    if steps := summary["decisions"]["guard"]:
        lines.append(
            f"The guard stepped in at {steps} steps, and changed {summary['guarded_share']:.0%} of the "
            f"zones' proposals."
        )
    if not is_model and (failures := summary["decisions"]["fallback"]):
        lines.append(f"The fallback decided {failures} steps.")
    if run.site.actuation == "setpoint" and run.settings.plant != "simulator" and "off" in rows:
        lines.append("`off` is the building under its own schedule.")
    if is_live:
        lines.append(
            f"Zones were left to the building for {summary['released_share']:.0%} of their steps."
            if run.settings.write
            else "Nothing was written, so these figures are the building's own."
        )
    if "present" in rows and rows["present"]["energy_kwh"]:
        saving = 1 - summary["energy_kwh"] / rows["present"]["energy_kwh"]
        lines.append(
            f"Against the present schedule, {name} uses {abs(saving):.1%} {'more' if saving < 0 else 'less'} "
            f"energy."
        )
    if is_model:
        counts, cost = summary["decisions"], summary["model_cost_usd"]
        lines += [
            f"Decided by the model: {counts['model']}; after asking again: {counts['repaired']}; "
            f"by the fallback: {counts['fallback']}. Prompts cut to fit: {summary['trimmed_prompts']}.",
            f"Tokens: {_figure(summary['prompt_tokens'], ',')} in, "
            f"{_figure(summary['completion_tokens'], ',')} out. "
            f"Cost: {'unknown' if cost is None else f'${cost:.4f}'}. "
            f"Time: {summary['seconds_per_decision']:.2f} s a decision.",
        ]
    print(printable("\n".join([*lines, f"Recorded in {run.path}"])))


def print_columns(columns: dict[str, list[str]], names: Container[str]) -> None:
    """`names` are the columns of text. However narrow the terminal, no figure is cut short."""
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
    for heading in columns:
        table.add_column(heading, justify="left" if heading in names else "right")
    for row in zip_longest(*columns.values(), fillvalue=""):
        table.add_row(*map(printable, row))
    Console(markup=False, emoji=False, highlight=False, width=10_000).print("", table, "")


def _figure(value: float | None, style: str) -> str:
    return "-" if value is None else format(value, style)
