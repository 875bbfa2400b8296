"""A study's table: means over episodes, and differences paired by episode."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from scipy.special import stdtrit

from zonepilot.study.record import RUNS, Episode, StudyRecord, stored_summary

Summaries = dict[str, dict[str, Any] | None]


@dataclass(frozen=True)
class Interval:
    """A mean, and half the width of its 95% interval by Student's t. One value has no interval."""

    n: int
    mean: float | None
    half_width: float | None


@dataclass(frozen=True, kw_only=True)
class Row:
    """Means are over finished runs. Counts take in the steps of unfinished ones too."""

    scenario: str
    controller: str
    variant: str
    n: int
    regret: Interval
    difference: Interval
    energy_kwh: float | None
    discomfort_kh: float | None
    energy_cost: float | None
    carbon_kg: float | None
    peak_power_kw: float | None
    copy_rate: float | None
    repaired: int
    fallbacks: int
    guarded: int
    trimmed_prompts: int
    failed_runs: int
    prompt_tokens: int | None
    completion_tokens: int | None
    model_cost_usd: float | None


def interval(values: Iterable[float | None]) -> Interval:
    known = np.array([value for value in values if value is not None])
    n = len(known)
    half_width = float(stdtrit(n - 1, 0.975) * known.std(ddof=1) / np.sqrt(n)) if n > 1 else None
    return Interval(n, float(known.mean()) if n else None, half_width)


def read_summaries(folder: Path, record: StudyRecord) -> Summaries:
    return {run: stored_summary(folder / RUNS / run) for run in {each.run for each in record.episodes}}


def tabulate(record: StudyRecord, summaries: Summaries) -> list[Row]:
    """A controller's variants that came to the same runs share a row."""
    groups: dict[tuple[str, str, str], list[Episode]] = defaultdict(list)
    for each in record.episodes:
        groups[each.scenario, each.controller, each.variant].append(each)

    alike: dict[tuple[str, str, tuple[str, ...], tuple[str, ...]], list[str]] = defaultdict(list)
    for (scenario, controller, variant), episodes in groups.items():
        other = (record.reference["controller"] or controller, record.reference["variant"] or variant)
        runs, against = (tuple(each.run for each in group) for group in (episodes, groups[scenario, *other]))
        alike[scenario, controller, runs, against].append(variant)

    every_variant = len({each.variant for each in record.episodes})
    return [
        _row(scenario, controller, "" if len(names) == every_variant else names[0], runs, against, summaries)
        for (scenario, controller, runs, against), names in alike.items()
    ]


def _loss(summary: dict[str, Any]) -> float:
    """Its differences are those of regret, and it needs no optimum."""
    return -float(summary["reward_per_step"])


def _row(
    scenario: str,
    controller: str,
    variant: str,
    runs: tuple[str, ...],
    against: tuple[str, ...],
    summaries: Summaries,
) -> Row:
    begun = {run: summary for run in (*runs, *against) if (summary := summaries[run])}
    done = {run: summary for run, summary in begun.items() if summary["status"] == "done"}
    own = [begun[run] for run in runs if run in begun]

    def over_episodes(key: str) -> Interval:
        return interval(done[run].get(key) for run in runs if run in done)

    def total(key: str) -> Any:
        parts = [summary[key] for summary in own if summary["steps"]]
        return None if not parts or None in parts else sum(parts)

    pairs = [] if runs == against else zip(runs, against, strict=True)
    return Row(
        scenario=scenario,
        controller=controller,
        variant=variant,
        n=sum(run in done for run in runs),
        regret=over_episodes("regret_per_step"),
        difference=interval(
            _loss(done[ours]) - _loss(done[theirs])
            for ours, theirs in pairs
            if ours in done and theirs in done
        ),
        energy_kwh=over_episodes("energy_kwh").mean,
        discomfort_kh=over_episodes("discomfort_kh").mean,
        energy_cost=over_episodes("energy_cost").mean,
        carbon_kg=over_episodes("carbon_kg").mean,
        peak_power_kw=over_episodes("peak_power_kw").mean,
        copy_rate=over_episodes("copy_rate").mean,
        repaired=sum(summary["decisions"]["repaired"] for summary in own),
        fallbacks=sum(summary["decisions"]["fallback"] for summary in own),
        guarded=sum(summary["decisions"]["guard"] for summary in own),
        trimmed_prompts=sum(summary["trimmed_prompts"] for summary in own),
        failed_runs=sum(run not in done for run in runs),
        prompt_tokens=total("prompt_tokens"),
        completion_tokens=total("completion_tokens"),
        model_cost_usd=total("model_cost_usd"),
    )
