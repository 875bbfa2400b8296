"""Scoring a reader against labelled notes, in JSON Lines: a site, and then its notes.

A note is right if the facts active after it are exactly its label's, which may be none. It is wrong if it
made a fact that the label lacks, or withdrew one that the label has. Otherwise it is declined.
"""

import json
from collections.abc import Iterator, Sequence
from dataclasses import replace
from datetime import datetime, timedelta
from importlib.resources import files
from pathlib import Path
from typing import Any, Literal, NamedTuple

import numpy as np

from zonepilot.core.arrays import Times
from zonepilot.core.facts import Fact, Span
from zonepilot.core.periods import When
from zonepilot.core.safety import SafetyLimits, SafetySettings
from zonepilot.core.units import CELSIUS, FAHRENHEIT, SCALES
from zonepilot.notes.interpreting import Reading, SiteContext
from zonepilot.thermal.calendar import step_times

TUNING_FOLDER = Path(str(files("zonepilot.training.teaching") / "notes/tuning"))
Mark = Literal["right", "wrong", "declined"]
Label = dict[str, Any]
_GRID_STEPS, _GRID_S = 400 * 96, 900  # times are compared for 400 days
_WITH_USUAL_LENGTH = ("use", "shed", "complaint")
_WIDE = SafetySettings(low_c=1, high_c=45)  # the labels know no limits


class Case(NamedTuple):
    """`active` has the earlier notes' facts as they are labelled, so that each note is marked alone."""

    note: str
    now: datetime
    site_context: SiteContext
    active: dict[int, Fact]
    labels: list[Label]
    tags: Sequence[str] = ()


def read_cases(path: Path) -> Iterator[Case]:
    for line in map(json.loads, path.read_text(encoding="utf-8").splitlines()):
        if "site" in line:
            zones = tuple(line["zones"])
            aliases = {name: tuple(each) for name, each in line["aliases"].items()}
            site_context = SiteContext(zones, SafetyLimits.of(_WIDE, zones), SCALES[line["units"]], aliases)
            continue
        earlier = [
            replace(fact_of(label, datetime.fromisoformat(each["at"]), zones), words=each["text"])
            for each in line.get("earlier", ())
            for label in each["facts"]
        ]
        now = datetime.fromisoformat(line["at"])
        yield Case(
            line["text"], now, site_context, dict(enumerate(earlier, 1)), line["facts"], line.get("tags", ())
        )


def fact_of(label: Label, now: datetime, zones: tuple[str, ...], is_widest: bool = True) -> Fact:
    """A label's start and end may each be a range, of which this takes the outer ends or the inner."""

    def moment(key: str, index: int) -> datetime | None:
        given = label.get(key)
        return given and datetime.fromisoformat(given if isinstance(given, str) else given[index])

    scale = FAHRENHEIT if label.get("unit") == "F" else CELSIUS
    complaint_k = {"cold": 1.0, "warm": -1.0}.get(label["kind"])
    period = When(days=label.get("days"), hours=label.get("hours")).period
    low_c, high_c = (scale.to_c(label[key]) if key in label else None for key in ("min", "max"))
    return Fact(
        kind="complaint" if complaint_k else label["kind"],
        zones=zones if label["zones"] == "all" else tuple(label["zones"]),
        span=Span(moment("start", not is_widest) or now, moment("end", is_widest), period),
        low_c=low_c,
        high_c=high_c,
        people=label.get("people"),
        side=label.get("side", "both"),
        left=label.get("left", 0.0),
        offset_k=complaint_k or label.get("error", 0.0) / scale.per_k,
    )


def mark(case: Case, reading: Reading) -> Mark:
    gone = {each.replaces for each in reading.changes}
    kept = [fact for number, fact in case.active.items() if number not in gone]
    made = [each.fact for each in reading.changes if each.fact]
    times = step_times(case.now, _GRID_STEPS, _GRID_S)
    wanted, found = _groups(case, True), _grouped([*kept, *made])
    least = _groups(case, False)
    fits = {
        key
        for key in found
        if key in wanted and _is_between(key[0], found[key], least[key], wanted[key], times)
    }
    if fits == wanted.keys() == found.keys():
        return "right"
    withdrawn = _grouped([fact for number, fact in case.active.items() if number in gone])
    return (
        "wrong" if _grouped(made).keys() - fits or (withdrawn.keys() & wanted.keys()) - fits else "declined"
    )


def _groups(case: Case, is_widest: bool) -> dict[Any, list[Span]]:
    return _grouped([fact_of(each, case.now, case.site_context.zones, is_widest) for each in case.labels])


def _grouped(facts: Sequence[Fact]) -> dict[Any, list[Span]]:
    """By each thing that is said of each zone, so that it does not matter how facts are split or joined."""
    groups: dict[Any, list[Span]] = {}
    for fact in facts:
        figures: list[Any] = {
            "band": [(end, round(c, 1)) for end, c in enumerate((fact.low_c, fact.high_c)) if c is not None],
            "out": [
                (side, round(fact.left, 1)) for side in ("heating", "cooling") if fact.side in (side, "both")
            ],
            "sensor": [round(fact.offset_k, 1)],
            "complaint": [fact.offset_k > 0],
        }.get(fact.kind, [fact.people])  # type: ignore[assignment]
        for zone in fact.zones:
            for figure in figures:
                groups.setdefault((fact.kind, zone, figure), []).append(fact.span)
    return groups


def _is_between(kind: str, found: list[Span], least: list[Span], most: list[Span], times: Times) -> bool:
    """Where a note gives no end to what must have one, any an hour or more after the start will do."""
    if kind in _WITH_USUAL_LENGTH:
        least = [
            each if each.end or each.period.is_weekly else Span(each.start, each.start + timedelta(hours=1))
            for each in least
        ]
    own, inner, outer = (
        np.any([each.covers(times) for each in spans], axis=0) for spans in (found, least, most)
    )
    return bool((own >= inner).all() and (own <= outer).all())
