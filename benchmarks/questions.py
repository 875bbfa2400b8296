"""How well questions about a building are answered.

python benchmarks/questions.py test MODEL...    marks on the blind questions, of the library and the hotel
python benchmarks/questions.py tuning MODEL...  the same on three other sites', with each that is not right

MODEL is as for `zonepilot ask --model`, perhaps with @URL of its server, and #N for only every Nth question.
It may also be a file of answers given elsewhere, with a `question` and an `answer` on each line.
Never look into the blind questions' failures to mend them: that would spend the set.

An answer is right if it holds all that its question's checks call for, each worked out here from the run's
table. A what-if is checked against the simulator itself, and its first figure in kWh must be within half of
the true change, plus 1.
"""

import json
import re
import sys
import tempfile
import time
from collections import Counter
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd
import tomli_w
from scipy import stats

import zonepilot
from zonepilot.core.files import read_toml
from zonepilot.core.units import SCALES
from zonepilot.runs.settings import anchored

SITES, KEPT = Path(__file__).parent / "questions", Path(__file__).parents[1] / "build/questions"
SETS = {"test": ("library", "hotel"), "tuning": ("centre", "school", "clinic")}
MONTH = r"(?:Jan|Feb|Mar|Apr|May|Jun|Jul|Aug|Sep|Oct|Nov|Dec)[a-z]*"
DATES_AND_TIMES = rf"\d{{4}}-\d\d-\d\d|\d\d?:\d\d|\b\d\d? {MONTH}(?: \d{{4}})?|{MONTH} \d\d?\b"


def lines_of(path):
    return map(json.loads, path.read_text(encoding="utf-8").splitlines())


def settings_of(site, **changes):
    return zonepilot.Settings(**anchored(read_toml(SITES / site / "run.toml"), SITES / site) | changes)


@cache
def recorded(site):
    if not (KEPT / site).exists():
        zonepilot.run(settings_of(site, out=KEPT / site))
    return zonepilot.load_run(KEPT / site)


@cache
def tables(site):
    """Those that the questions' checks are written over, in the site's units."""
    run = recorded(site)
    table, scale, zones = run.to_pandas().set_index("time"), SCALES[run.settings.units], run.site.zones
    ends = table.index + pd.Timedelta(seconds=run.site.step_s)

    def by_zone(key, index):
        return scale.shown(pd.DataFrame(table[[f"{key}.{each}" for each in zones]].values, index, zones))

    steps = table.rename(columns={"energy_kwh": "kwh", "energy_cost": "cost"})
    return {
        "temp": by_zone("next_zone_temp_c", ends),
        "low": by_zone("low_c", ends),
        "high": by_zone("high_c", ends),
        "occupied": pd.DataFrame([each.comfort.occupied for each in run.transitions()], ends, zones),
        "heating": by_zone("heating_setpoint_c", table.index),
        "cooling": by_zone("cooling_setpoint_c", table.index),
        "steps": steps[["kwh", "cost", "demand_cost", "carbon_kg"]].assign(
            kw=steps.kwh, outdoor=scale.shown(steps.outdoor_temp_c)
        ),
    }


@cache
def last_week_kwh(site, bands):
    """Of the simulator under its schedule, with these bands added."""
    comfort = read_toml(SITES / site / "comfort.toml")
    comfort["band"] += json.loads(bands)
    with tempfile.TemporaryDirectory() as folder:
        (path := Path(folder, "comfort.toml")).write_text(tomli_w.dumps(comfort))
        changes = {"controller": "schedule", "guard": False, "comfort": path, "out": Path(folder, "run")}
        return zonepilot.run(settings_of(site, **changes)).to_pandas().energy_kwh.tail(168).sum()


def mark(site, case, answer):
    is_declined = answer.startswith("The record cannot say")
    if case.get("cannot") or is_declined:
        return "declined" if not case.get("cannot") else "right" if is_declined else "wrong"
    return "right" if all(checks(site, case, answer)) else "wrong"


def checks(site, case, answer):
    def value(given):
        return eval(given, {"pd": pd, "np": np, **tables(site)}) if isinstance(given, str) else given

    def zones_in(text):
        names = {**{each: [each] for each in run.site.zones}, **run.settings.aliases}
        return {zone for name, zones in names.items() if re.search(pattern(name), text) for zone in zones}

    def pattern(name):
        return rf"(?i)\b{re.escape(name).replace('_', '[_ ]')}\b"

    run, lower = recorded(site), answer.lower()
    bare = re.sub("|".join([DATES_AND_TIMES, *map(re.escape, run.site.zones)]), " ", answer)
    figures = np.array([float(each) for each in re.findall(r"-?\d+\.?\d*", bare.replace(",", ""))])
    for truth in map(float, map(value, case.get("numbers", ()))):
        slack = {"degrees": 0.3 * SCALES[run.settings.units].per_k, "hours": max(1, 0.1 * truth)}
        near = np.abs(np.abs(figures) - abs(truth)) <= slack.get(case["unit"], 0.03 * abs(truth) + 0.05)
        yield near.any() or (truth == 0 and re.search(r"\b(?:no|not|never)\b", lower))
    if "zones" in case:
        wanted = set(np.atleast_1d(value(case["zones"])))
        named = {each for each in run.site.zones if re.search(pattern(each).removeprefix("(?i)"), answer)}
        yield wanted <= named <= wanted | zones_in(case["question"])
    if "day" in case:
        day = pd.Timestamp(value(case["day"]))
        yield re.search(rf"{day:%F}|\b{day.day} {day:%b}|{day:%b}[a-z]* {day.day}\b", answer)
    for words in case.get("words", ()):
        yield any(each in lower for each in words)
    if "what_if" in case:
        truth = last_week_kwh(site, json.dumps(case["what_if"])) - last_week_kwh(site, "[]")
        said = re.search(r"([\d.]+) kWh", bare.replace(",", ""))
        yield said and abs(float(said[1]) - abs(truth)) <= abs(truth) / 2 + 1
        yield abs(truth) < 1 or re.search("more|extra|add|increas" if truth > 0 else "less|sav|reduc", lower)


def answers(spec, site, questions):
    """Each with its question and its seconds. A model that gives none has declined."""
    from zonepilot.analysis.asking.answering import Asker
    from zonepilot.analysis.asking.tools import Tools
    from zonepilot.llm.meter import Meter
    from zonepilot.llm.settings import ModelSettings
    from zonepilot.runs.record.source import RunRecord

    if spec.endswith(".jsonl"):
        given = {each["question"]: each["answer"] for each in lines_of(Path(spec))}
        yield from ((each, given[each], np.nan) for each in questions if each in given)
        return
    model, url, every = re.fullmatch(r"([^@#]+)(?:@([^#]+))?(?:#(\d+))?", spec).groups()
    asker = Asker(ModelSettings(model=model, base_url=url, chat={"timeout_s": 600}), Meter())
    for question in questions[:: int(every or 1)]:
        began = time.monotonic()
        tools = Tools(RunRecord(recorded(site).path), SITES / site / "handbook.md", asker.embed)
        try:
            answer = asker.ask(question, tools).answer
        except OSError as error:
            answer = f"The record cannot say. {error}"
        yield question, answer, time.monotonic() - began


def marks(name, spec):
    counts, topics, seconds = Counter(), Counter(), []
    for site in SETS[name]:
        cases = {each["question"]: each for each in lines_of(SITES / site / "questions.jsonl")}
        for question, answer, spent_s in answers(spec, site, [*cases]):
            counts[given := mark(site, cases[question], answer)] += 1
            topics[cases[question]["topic"], given] += 1
            seconds.append(spent_s)
            if name == "tuning" and given != "right":
                print(f"{given}: {json.dumps(cases[question])}\n    {answer}", file=sys.stderr)
    print(spec, *(f"{topic} {given} {n}" for (topic, given), n in sorted(topics.items())), file=sys.stderr)
    shares = [
        "{:.0%} ({:.0%} to {:.0%})".format(
            counts[key] / len(seconds),
            *stats.binomtest(counts[key], len(seconds)).proportion_ci(method="wilson"),
        )
        for key in ("right", "wrong", "declined")
    ]
    median = "" if np.isnan(seconds[0]) else f"{np.median(seconds):.1f}"
    print("", f"`{Path(spec).name.split('@')[0]}`", len(seconds), *shares, median, "", sep="|")


if __name__ == "__main__":
    if len(sys.argv) < 3 or sys.argv[1] not in SETS:
        sys.exit(__doc__)
    print("|Answered by|Questions|Right|Wrong|Declined|Median seconds|\n|---" + "|---:" * 5 + "|")
    for each in sys.argv[2:]:
        marks(sys.argv[1], each)
