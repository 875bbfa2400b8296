"""A run's scores beside the baselines and the optimum."""

from typing import Any

from rich import box
from rich.console import Console
from rich.table import Table

from zonepilot.core.text import printable
from zonepilot.runs.record import Run

_COLUMNS = {
    "Reward": ("reward_per_step", "z.4f"),
    "Regret": ("regret_per_step", "z.4f"),
    "kWh": ("energy_kwh", ",.1f"),
    "Discomfort": ("discomfort_kh", ",.2f"),
}


def print_scores(run: Run) -> None:
    summary, name = run.summary, run.settings.controller
    is_model = name == "llm"
    table = Table("Controller", box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
    for heading in (*_COLUMNS, *(("Fallbacks", "Copy rate") if is_model else ())):
        table.add_column(heading, justify="right")
    own = (str(summary["decisions"]["fallback"]), _figure(summary["copy_rate"], ".0%")) if is_model else ()
    table.add_row(printable(name), *_cells(summary), *own, style="bold")
    for baseline, scores in (summary["baselines"] or {}).items():
        if baseline != name:
            table.add_row(baseline, *_cells(scores))

    console = Console(markup=False, emoji=False, highlight=False)
    console.print("", table, "")
    lines = [
        f"Over {summary['steps']} of {run.settings.steps} steps. "
        "Reward and regret are per step; discomfort is in K·h."
    ]
    if is_model:
        counts, cost = summary["decisions"], summary["model_cost_usd"]
        lines += [
            f"Decided by the model: {counts['model']}; after asking again: {counts['repaired']}; "
            f"by the PI fallback: {counts['fallback']}. Prompts cut to fit: {summary['trimmed_prompts']}.",
            f"Tokens: {_figure(summary['prompt_tokens'], ',')} in, "
            f"{_figure(summary['completion_tokens'], ',')} out. "
            f"Cost: {'unknown' if cost is None else f'${cost:.4f}'}. "
            f"Time: {summary['seconds_per_decision']:.2f} s a decision.",
        ]
    print(printable("\n".join([*lines, f"Recorded in {run.path}"])))


def _cells(scores: dict[str, Any]) -> list[str]:
    return [_figure(scores[key], style) for key, style in _COLUMNS.values()]


def _figure(value: float | None, style: str) -> str:
    return "-" if value is None else format(value, style)
