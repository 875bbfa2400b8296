"""A run's scores in a table and a few sentences, for the terminal and the page alike."""

from typing import Any

from zonepilot.core.units import SCALES, Scale
from zonepilot.runs.record import Run, read_header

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


def controller_name(run: Run) -> str:
    return str(read_header(run.path)["own"].get("controller") or run.settings.controller)


def is_shadow(run: Run) -> bool:
    return run.settings.plant == "bacnet" and not run.settings.write


def whose_score(run: Run) -> str:
    """A baseline of the controller's own name is another run only if this one is guarded."""
    if is_shadow(run):
        return "building"
    return controller_name(run) + ", guarded" * bool(run.summary["decisions"]["guard"])


def score_table(run: Run) -> dict[str, list[str]]:
    summary, name, own = run.summary, controller_name(run), whose_score(run)
    rows = {own: summary} | {key: each for key, each in (summary["baselines"] or {}).items() if key != own}
    columns = {"Controller": list(rows)} | score_columns(list(rows.values()), SCALES[run.settings.units])
    if name == "llm":
        blanks = [""] * (len(rows) - 1)
        columns["Fallbacks"] = [str(summary["decisions"]["fallback"]), *blanks]
        columns["Copy rate"] = [figure(summary["copy_rate"], ".0%"), *blanks]
    return columns


def score_columns(rows: list[dict[str, Any]], scale: Scale) -> dict[str, list[str]]:
    columns = {}
    for heading, (key, style) in _COLUMNS.items():
        values = [scores.get(key) for scores in rows]
        if key == "discomfort_kh":
            values = [value and value * scale.per_k for value in values]
        if any(value is not None for value in values):
            columns[heading] = [figure(value, style) for value in values]
    return columns


def remarks(run: Run) -> list[str]:
    summary, settings, name = run.summary, run.settings, controller_name(run)
    counts, baselines, is_live = summary["decisions"], summary["baselines"] or {}, settings.plant == "bacnet"
    lines = [f"Over {summary['steps']}{'' if is_live else f' of {settings.steps}'} steps. {_units(run)}"]
    if is_shadow(run):
        lines.append("Nothing was written, so these figures are the building's own.")
    elif is_live:
        lines.append(f"Zones were left to the building for {summary['released_share']:.0%} of their steps.")
    if counts["guard"]:
        lines.append(
            f"The guard {'would have ' * is_shadow(run)}stepped in at {counts['guard']} of the steps, and "
            f"changed {summary['guarded_share']:.0%} of the zones' proposals."
        )
    if settings.plant == "energyplus" and "off" in baselines:
        lines.append("The row off is the building under its own schedule.")
    if present_kwh := baselines.get("present", {}).get("energy_kwh"):
        more = summary["energy_kwh"] / present_kwh - 1
        lines.append(
            f"Against the present schedule, {name} uses "
            f"{abs(more):.1%} {'more' if more > 0 else 'less'} energy."
        )
    if name != "llm":
        return lines + [f"The fallback decided {counts['fallback']} steps."] * bool(counts["fallback"])
    cost = summary["model_cost_usd"]
    return [
        *lines,
        f"Decided by the model: {counts['model']}; after asking again: {counts['repaired']}; "
        f"by the fallback: {counts['fallback']}. Prompts cut to fit: {summary['trimmed_prompts']}.",
        f"Tokens: {figure(summary['prompt_tokens'], ',')} in, "
        f"{figure(summary['completion_tokens'], ',')} out. "
        f"Cost: {'unknown' if cost is None else f'${cost:.4f}'}. "
        f"Time: {figure(summary['seconds_per_decision'], '.2f')} s a decision.",
    ]


def _units(run: Run) -> str:
    """Not every plant has an optimum, or a reward."""
    columns = score_table(run)
    discomfort = f"is in {SCALES[run.settings.units].change_symbol}·h."
    if "Regret" in columns:
        return f"Reward and regret are per step; discomfort {discomfort}"
    if "Reward" in columns:
        return f"Reward is per step; discomfort {discomfort}"
    return f"Discomfort {discomfort}"


def figure(value: float | None, style: str) -> str:
    return "-" if value is None else format(value, style)
