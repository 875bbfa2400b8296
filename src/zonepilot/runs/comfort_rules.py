"""From a site's settings and its notes to a comfort file."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from datetime import date, datetime, time, timedelta
from operator import itemgetter
from pathlib import Path
from typing import Any
from zoneinfo import ZoneInfo

import tomli_w

from zonepilot.core.comfort import TARGET_C
from zonepilot.core.comfort_and_tariff import ComfortSchedule
from zonepilot.core.errors import InputError, RunError
from zonepilot.core.fact_effects import usual_bands
from zonepilot.core.facts import Fact
from zonepilot.core.files import read_text
from zonepilot.core.safety import SafetyLimits
from zonepilot.core.text import one_line
from zonepilot.core.units import SCALES
from zonepilot.io.comfort_file import MAX_BANDS, ComfortFile, read_comfort
from zonepilot.io.documents import SUFFIXES, Block, document_paths, read_document
from zonepilot.llm.backends import metered, open_model
from zonepilot.llm.meter import Meter
from zonepilot.llm.settings import NO_MODEL, READING_MODEL
from zonepilot.notes.as_bands import KINDS_WITH_BANDS, bands_of, by_precedence, conflicts
from zonepilot.notes.emails import starts_email
from zonepilot.notes.exports import Export, Exports, Horizon
from zonepilot.notes.inbox import MAX_NOTES, Note, dated, note_of, read_file
from zonepilot.notes.interpreting import Change, Reading, SiteContext
from zonepilot.notes.journal import FactState
from zonepilot.notes.reader import Reader, site_context_of
from zonepilot.notes.records import RecordState
from zonepilot.notes.sentences import notes_of
from zonepilot.runs.settings import Settings

_MOST_FAILURES, _NOTES_A_LINE = 3, 25
_HORIZON = Horizon(days=3 * 365, most_facts=100)  # nothing continues a series in a comfort file


@dataclass
class Finding:
    """One of a note's `band`s, as a comfort file has it, or else a `reason` that some of it gave none."""

    note: Block
    band: dict[str, Any] | None = None
    reason: str = ""
    assumed: list[str] = field(default_factory=list)


@dataclass(frozen=True, kw_only=True)
class Rules:
    """`content` is the comfort file, and each conflict has the rule that wins last."""

    content: str
    findings: list[Finding]
    conflicts: list[tuple[dict[str, Any], dict[str, Any]]]
    unread: list[str]
    usage: dict[str, Any]


def with_reader(settings: Settings) -> Settings:
    """Where no model is named, the shipped reader."""
    return (
        settings
        if "model" in settings.model_fields_set
        else settings.model_copy(update={"model": READING_MODEL})
    )


def make_rules(
    settings: Settings,
    zones: tuple[str, ...],
    base_path: Path | None,
    path: Path,
    today: date,
    progress: Callable[[str], None],
) -> Rules:
    """The site's own comfort file, `base_path`, comes first in the new one, and the rules after it."""
    usual = usual_bands(ComfortSchedule(len(zones), read_comfort(base_path, zones) if base_path else ()))
    limits, scale = SafetyLimits.of(settings.safety, zones), SCALES[settings.units]
    site_context = replace(site_context_of(settings.aliases, zones, limits, scale), hours_recur=True)
    base = ComfortFile.read(base_path) if base_path else ComfortFile(low_c=TARGET_C, high_c=TARGET_C)
    time_zone = ZoneInfo(settings.time_zone) if settings.time_zone else None
    notes, unread = _notes(path, site_context, datetime.combine(today, time()), time_zone)
    if not notes or len(notes) > MAX_NOTES:
        raise InputError(
            f"{path} has {len(notes):,} sentences, over the limit of {MAX_NOTES:,}."
            if notes
            else " ".join(unread[:3]) or f"{path} holds no notes, open work orders or events to come."
        )
    if settings.model == "manual":
        raise InputError("The manual model cannot read notes. Write the comfort file yourself instead.")
    meter, model = Meter(settings.max_cost), None
    if settings.model != NO_MODEL and not all(each.facts or each.problem for _, each in notes):
        model = metered(backend := open_model(settings), settings, meter)
        backend.prepare()
    facts, findings = _read(notes, Reader(site_context, model, settings.chat.timeout_s), today, progress)
    for note, fact in facts:
        if fact.kind not in KINDS_WITH_BANDS:
            findings.append(
                Finding(note, reason=f"no band can hold it ({fact.kind}); --controller supervisor acts on it")
            )
            continue
        findings += [
            Finding(note, band, assumed=[*fact.assumed]) for band in bands_of(fact, zones, usual, today)
        ]
    bands = by_precedence([each.band for each in findings if each.band])
    if len(base.band) + len(bands) > MAX_BANDS:
        raise InputError(f"The rules pass a comfort file's limit of {MAX_BANDS:,} bands.")
    clashes = [(bands[i], bands[j]) for i, j in conflicts(bands, today)]
    remarks = [
        f"Made by `zonepilot rules`, with {settings.model}. Read it before you use it.",
        *(f"Conflict: {loser['source']} / {winner['source']} (which wins)" for loser, winner in clashes),
        *(f"No rule ({each.reason}): {each.note.text}" for each in findings if not each.band),
        *unread,
    ]
    return Rules(
        content=_content(base, bands, remarks),
        findings=findings,
        conflicts=clashes,
        unread=unread,
        usage=meter.summary() | ({} if model else {"model_cost_usd": 0.0}),
    )


def _notes(
    path: Path, site_context: SiteContext, now: datetime, time_zone: ZoneInfo | None
) -> tuple[list[tuple[Block, Note]], list[str]]:
    """Each as it is shown and as it is read, and why files could not be read."""
    notes, exports, unread = list[tuple[Block, Note]](), list[tuple[float, Export]](), []
    for file in document_paths(path):
        name = file.name if file == path else file.relative_to(path).as_posix()
        try:
            if _is_document(file):
                for block in notes_of(read_document(file, name), site_context.names):
                    text = f"{block.context}: {block.text}" if block.context else block.text
                    notes.append((block, Note("", text, block.source, None)))
                continue
            own, export = read_file(file, name)
            notes += [(Block(each.text, "", each.source), dated(each, now, time_zone, False)) for each in own]
            exports += [(file.stat().st_mtime, export)] if export else []
        except InputError as error:
            unread.append(str(error))
    records, files = (
        RecordState(site_context, FactState()),
        [each for _, each in sorted(exports, key=itemgetter(0))],
    )
    updates = Exports(files, records, time_zone, True, _HORIZON).updates(now)
    return notes + [(Block(each.text, "", each.source), note_of(each, records)) for each in updates], unread


def _is_document(path: Path) -> bool:
    """As against an export, or an e-mail that was saved as text."""
    suffix = path.suffix.lower()
    return suffix in SUFFIXES and not (
        suffix == ".txt" and starts_email(read_text(path).strip().split("\n", 20))
    )


def _reading(note: Note, reader: Reader, today: date, active: dict[int, Fact]) -> Reading:
    if note.problem:
        return Reading(questions=(note.problem,))
    if not note.facts:
        return reader.read(note.text, note.stamp or datetime.combine(today, time()), active)
    until = note.record["until"][:10]
    facts = [Fact.from_stored(each) for each in note.facts]
    if (
        until
        and facts[-1].span.end
        and datetime.fromisoformat(until) - facts[-1].span.end < timedelta(days=366)
    ):
        facts[-1] = replace(facts[-1], assumed=(*facts[-1].assumed, f"it does not recur from {until} on"))
    return Reading(tuple(map(Change, facts)))


def _read(
    notes: list[tuple[Block, Note]], reader: Reader, today: date, progress: Callable[[str], None]
) -> tuple[list[tuple[Block, Fact]], list[Finding]]:
    """The facts that are active after the last note, and the notes that were declined."""
    active: dict[int, Fact] = {}
    sources: list[Block] = []
    declined, failures = [], 0
    for count, (note, arrival) in enumerate(notes):
        if not count % _NOTES_A_LINE:
            progress(f"Reading note {count + 1:,} of {len(notes):,}.")
        try:
            reading, failures = _reading(arrival, reader, today, active), 0
        except OSError as error:
            if (failures := failures + 1) >= _MOST_FAILURES:
                raise RunError(f"The model failed {failures} times in a row: {one_line(error)}") from None
            declined.append(Finding(note, reason=f"the model failed: {one_line(error)}"))
            continue
        for fact, replaces in reading.changes:
            active.pop(replaces or 0, None)
            if fact:
                sources.append(note)
                active[len(sources)] = replace(fact, words=note.text)
        if reading.questions or not reading.changes:
            declined.append(
                Finding(note, reason=" ".join(reading.questions) or "the model finds no fact in it")
            )
    return [(sources[number - 1], fact) for number, fact in active.items()], declined


def _content(base: ComfortFile, bands: list[dict[str, Any]], remarks: list[str]) -> str:
    top = base.model_dump(exclude_defaults=True, exclude={"band"})
    if not any(band.period.is_weekly and band.occupied is not False for band in base.band):
        top.setdefault("occupied", True)  # or a rule with hours would make its zone unoccupied outside them
    tables = [*(band.model_dump(exclude_defaults=True) for band in base.band), *bands]
    first, *others = (f"# {one_line(remark, 1500)}\n" for remark in remarks)
    parts = [
        first + tomli_w.dumps({"format": 1, **top}),
        *(f"[[band]]\n{tomli_w.dumps(each)}" for each in tables),
    ]
    return "\n".join([*parts, "".join(others)])
