"""What each row and column of a table means. Pages, terminal tables and `zonepilot list` all print these."""

from collections.abc import Iterable

GUARDED = ", guarded"
"""Follows a controller's name where the guard changed any of its actions."""

ROWS = {
    "adaptive": "Learns the building as it runs, and plans for the least energy or cost. Needs no model.",
    "supervisor": "A numeric controller that follows people's notes, which a language model reads.",
    "mpc": "Model predictive control: plans ahead with the forecast and a thermal model, which it needs.",
    "llm": "A language model chooses every action, from a prompt with examples (the paper's method).",
    "agent": "A language model that may try plans in a what-if, by tool calls, before it acts.",
    "taught": "A small fine-tuned language model chooses each zone's action from that zone's recent log.",
    "teacher": "The numeric policy that taught was fine-tuned to imitate. It uses no language model.",
    "ppo": "A reinforcement-learning policy, trained beforehand by `zonepilot train`.",
    "patterns": "Like supervisor, but text patterns read the notes, with no language model.",
    "truth": "Like supervisor, but given the correct reading of every note (true_facts).",
    "nearest": "Copies the action of the most similar demonstration (for air handlers, its day's strategy).",
    "fixed": "Runs air handlers with one strategy every day: the best over all the demonstrations.",
    "hindsight": "Like nearest, but may also copy its own past steps, corrected by how they turned out.",
    "pi": "Proportional-integral feedback on each zone's temperature.",
    "sequence": "Runs air handlers by a rule-based sequence of operation, with the site's own settings.",
    "schedule": "Sets each zone's heating and cooling setpoints to its comfort band.",
    "ramp": "Like schedule, but approaches each coming band at 0.5 K an hour.",
    "off": "Commands nothing: the building's own controls act, and the simulator has no HVAC.",
    "present": "The building's present setpoint schedule, which savings are stated against.",
    "random": "Takes random actions.",
    "optimum": "The best possible control, computed with the whole episode known in advance.",
    "building": "The building under its own controls, as measured in a shadow run, which writes nothing.",
}
KPIS = {
    "cost_tot": "BOPTEST's cost of HVAC energy, in the case's currency per m². Lower KPIs are better.",
    "ener_tot": "BOPTEST's HVAC energy, in kWh/m².",
    "tdis_tot": "BOPTEST's thermal discomfort: K·h outside the band, occupied or not (mean of zones).",
    "idis_tot": "BOPTEST's air quality discomfort: ppm·h of CO2 above the limit (mean of zones).",
    "emis_tot": "BOPTEST's emissions, in kg of CO2 per m².",
    "pele_tot": "BOPTEST's peak electricity demand over 15 minutes, in kW/m².",
    "pgas_tot": "BOPTEST's peak gas demand over 15 minutes, in kW/m².",
    "pdih_tot": "BOPTEST's peak district heating demand over 15 minutes, in kW/m².",
    "time_rat": "BOPTEST's computational time ratio: the time between its steps, over a step's length.",
}
COLUMNS = {
    "Reward": "The score per step, which falls with HVAC effort and with discomfort. Higher is better.",
    "Regret": "The optimum's reward minus this row's, per step. Lower is better; 0 matches the optimum.",
    "Discomfort": "Degree-hours outside the comfort band while occupied (mean of zones). Lower is better.",
    "Worst zone": "The discomfort of the least comfortable zone.",
    "Cost": "The energy bill, in the tariff's currency.",
    "Bill change": "The total cost against that of the row it is compared with. Below zero is a saving.",
    "Worst episode": "The bill change in the episode where it was highest.",
    "Cost change": "This row's cost minus that of the row it is compared with, per episode.",
    "Demand charge": "The part of the cost that is charged for peak power.",
    "Fallbacks": "Steps at which the controller gave no usable action, so a fallback controller decided.",
    "Guarded": "Steps at which the safety guard changed the controller's action.",
    "Copy rate": "The share of the model's answers that repeat an action shown in the prompt.",
    "Trimmed": "Steps whose prompt was shortened to fit the model.",
    "n": "Finished episodes.",
    "Days": "Different start days among the finished episodes.",
    "Failed": "Episodes that did not finish, which are left out of the means.",
    "Baseline": "What the building would have used without the change, adjusted for weather and workdays.",
    "Saving": "The baseline minus the metered use. Higher is better; below zero, use went up.",
    **KPIS,
}


def explain_row(name: str) -> str:
    """`name` is one of `ROWS` or a user's class, and may end with `GUARDED`."""
    text = ROWS.get(name.removesuffix(GUARDED), "A user's own controller.")
    return f"{text} The safety guard checks each action." if name.endswith(GUARDED) else text


def explain_columns(headings: Iterable[str]) -> dict[str, str]:
    """Those that need it. A heading may have a unit, after a comma."""
    terms = (heading.partition(",")[0] for heading in headings)
    return {term: COLUMNS[term] for term in terms if term in COLUMNS}


def as_lines(explained: dict[str, str]) -> list[str]:
    return [f"{term}: {text}" for term, text in explained.items()]
