"""Measure on this machine, and write the tables of docs/results.md. About three hours on two cores.

python scripts/write_results.py [NAME...]

What is measured is kept in build/results, and is not measured again until it is deleted there. Given names,
it measures and writes only those tables.
"""

import os
import platform
import re
import subprocess
import sys
from pathlib import Path

import pandas as pd
from scipy import stats

ROOT = Path(__file__).parents[1]
PAGE, KEPT = ROOT / "docs/results.md", ROOT / "build/results"
STUDY = "-m zonepilot study benchmark"
VALVE_TASKS = ("paper", "unseen", "bill", "faults")
TASKS, TAUGHT = " ".join(f"--task {each}" for each in VALVE_TASKS), "--controller taught --controller teacher"
# By the name of its table in the page.
COMMANDS = {
    "setpoints": f"{STUDY} --task setpoints",
    "conditions": "benchmarks/setpoints.py",
    "bacnet": "benchmarks/energyplus.py bacnet",
    "air_handlers": "benchmarks/air_handlers.py scored",
    "cold_starts": "benchmarks/adaptive.py cold",
    "zones": "benchmarks/adaptive.py time",
    "reading": "benchmarks/notes.py test taught:notes none glossed",
    "notes": f"{STUDY} --task notes {TAUGHT} --controller supervisor",
    "questions": "benchmarks/questions.py test taught:questions none benchmarks/questions/through_mcp.jsonl",
    "what_if": "benchmarks/what_if.py record",
    "rollout": "benchmarks/what_if.py rollout",
    "faults": "benchmarks/faults.py scored",
    "benchmark": f"{STUDY} {TASKS} {TAUGHT}",
    "method": f"{STUDY} {TASKS} --quick --controller llm",
    "guard_valves": "benchmarks/guard.py valves",
    "guard_setpoints": "benchmarks/guard.py setpoints",
    "guard_plans": "benchmarks/guard.py plans",
    "savings": "benchmarks/savings.py 120",
    "speed": "benchmarks/numeric.py",
    "service": "benchmarks/service.py",
    "fact_costs": "benchmarks/fact_costs.py",
}
TIMED = ("zones", "questions", "speed", "service")
FIGURES = {"kWh": ("energy_kwh", 0), "Cost": ("energy_cost", 1), "Discomfort, K·h": ("discomfort_kh", 1)}


def machine():
    cpuinfo = Path("/proc/cpuinfo")
    named = re.search(r"model name\s*: (.*)", cpuinfo.read_text()) if cpuinfo.exists() else None
    processor = named[1] if named else platform.processor()
    return (
        f"{processor} with {os.cpu_count()} cores, {platform.system()} and Python {platform.python_version()}"
    )


def markdown(rows, labels=1):
    rule = ["---"] * labels + ["---:"] * (len(rows[0]) - labels)
    return "\n".join(f"|{'|'.join(line)}|" for line in (rows[0], rule, *(row.values() for row in rows)))


def with_interval(mean, half_width, decimals=4, sign=""):
    return "" if pd.isna(mean) else f"{mean:{sign}z,.{decimals}f} ± {half_width:,.{decimals}f}"


def task_rows(results, *tasks):
    return [
        {
            "Task": f"`{row.scenario}`",
            "Controller": f"`{row.controller}`",
            "Regret": with_interval(row.regret_per_step, row.regret_ci95),
            "Difference from the best baseline": with_interval(row.difference, row.difference_ci95, sign="+"),
            **{title: f"{row[key]:,.{decimals}f}" for title, (key, decimals) in FIGURES.items()},
            "Fallbacks": f"{row.fallbacks}",
        }
        for _, row in results[results.scenario.isin(tasks)].iterrows()
    ]


def by_week(episodes, task, key):
    return episodes[episodes.scenario == task].pivot(index="start", columns="controller", values=key)


def paired(ours, theirs, decimals):
    low, high = stats.ttest_rel(ours, theirs).confidence_interval()
    return with_interval((low + high) / 2, (high - low) / 2, decimals, "+") if high > low else ""


def notes_rows(results, episodes):
    regret, rows = by_week(episodes, "notes", "regret_per_step"), task_rows(results, "notes")
    for row in rows:
        del row["Task"], row["Difference from the best baseline"]
        row["Difference from `patterns`"] = paired(regret[row["Controller"].strip("`")], regret.patterns, 4)
    return rows


def setpoint_rows(results, episodes):
    def change(share):
        return "" if pd.isna(share) else f"{share:+z.1%}"

    return [
        {
            "Controller": f"`{row.controller}`",
            "Bill": f"{episodes[episodes.controller == row.controller].energy_cost.sum():.1f}",
            "Against `schedule`": change(row.bill_change),
            "Worst week": change(row.worst_bill_change),
            "kWh a week": f"{row.energy_kwh:.0f}",
            "Mean peak, kW": f"{row.peak_electric_kw:.1f}",
            "Discomfort, K·h": f"{row.discomfort_kh:.1f}",
            "Steps guarded": f"{row.guarded}",
        }
        for _, row in results.iterrows()
    ]


def study_table(name, folder):
    results, episodes = (pd.read_csv(folder / f"{each}.csv") for each in ("results", "episodes"))
    if name == "method":
        results = results.query("controller in ('llm', 'nearest', 'hindsight')")
    if rows_of := {"notes": notes_rows, "setpoints": setpoint_rows}.get(name):
        return markdown(rows_of(results, episodes))
    return markdown(task_rows(results, *VALVE_TASKS), 2)


def table(name):
    if not (path := KEPT / f"{name}.md").exists():
        print(f"Measuring {name}", file=sys.stderr)
        is_study, command = COMMANDS[name].startswith(STUDY), [sys.executable, *COMMANDS[name].split()]
        text = subprocess.check_output(command + ["--out", KEPT / name] * is_study, cwd=ROOT, text=True)
        text = study_table(name, KEPT / name) if is_study else text.strip()
        path.write_text(text + f"\n\nTimed on {machine()}." * (name in TIMED), encoding="utf-8")
    return path.read_text(encoding="utf-8").strip()


def main(names):
    if not set(names) <= COMMANDS.keys():
        sys.exit(f"{__doc__}\nThe names are: {', '.join(COMMANDS)}")
    KEPT.mkdir(parents=True, exist_ok=True)
    for name in names or COMMANDS:
        block = f"<!--{name}-->\n\n{table(name)}\n\n<!--end-->"
        before, rest = PAGE.read_text(encoding="utf-8").split(f"<!--{name}-->")
        PAGE.write_text(before + block + rest.split("<!--end-->", 1)[1], encoding="utf-8")


if __name__ == "__main__":
    main(sys.argv[1:])
