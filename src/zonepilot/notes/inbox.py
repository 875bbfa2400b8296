"""Notes as they arrive: a file's lines, e-mails, work orders and events, or those of a folder's files."""

import logging
import math
import re
import time
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from datetime import datetime, timedelta, timezone, tzinfo
from pathlib import Path
from typing import Any, NamedTuple, Protocol

from zonepilot.core.errors import InputError
from zonepilot.core.files import read_bytes, read_text
from zonepilot.core.text import one_line
from zonepilot.io.documents import SUFFIXES, document_paths, read_document
from zonepilot.notes.emails import Email, parse_email, starts_email
from zonepilot.notes.eml import MAX_EML_BYTES, read_eml
from zonepilot.notes.exports import Export, Exports, Horizon, Update, read_export
from zonepilot.notes.records import RecordState, digest
from zonepilot.notes.stamps import stamp_of
from zonepilot.notes.text import UnclearError

MAX_NOTES = 20_000
FORMATS = (".eml", ".csv", ".tsv", ".ics")
_TEXT_SUFFIXES = ("", ".txt", ".md", ".markdown", ".log")
_STAMP = re.compile(
    r"(?P<year>\d{3,})-(?P<month>\d+)-(?P<day>\d+)(?P<joint>[\sT,]+)(?P<hour>\d+):(?P<minute>\d++)"
    r"(?P<seconds>:\d\d(?:\.\d+)?)?+(?P<half>\s?[ap]\.?m\b\.?)?+",
    re.I,
)
_OFFSET = re.compile(
    r"(?:,\d+)?(?:Z(?![a-z])| ?\(?(?:UTC|GMT)(?![a-z])(?! ?[+\u2212]\d|-\d)"
    r"|(?: ?\(?(?:UTC|GMT) ?| (?=.[01]\d:?(?:00|30|45)\b))?"
    r"(?P<sign>[-+\u2212])(?P<hours>\d\d?)(?::?(?P<minutes>\d\d))?(?!:?\d| ?[ap]\.?m\b))"
    r"(?:\)| UTC\b|\[[\w/+-]+\])?",
    re.I,
)
_RANGE_END = re.compile(r"[\d:]\d|-\d|\s*(?:[-\u2013]|to\b)\s*\d\d?(?::\d\d|\s*[ap]\.?m\b)", re.I)
_HEADING = re.compile(r"#+( |$)")
_GAP = " :,;-"
_MISTYPED = "Its time stamp is mistyped. Can it be written as 2027-03-04 15:30?"
_NO_TIME_ZONE = (
    "Its time stamp is in UTC or has an offset, and this run has no time zone. "
    "Can it be written in the site's local time, as 2027-03-04 15:30?"
)
_FIRST_YEAR, _FURTHEST_AHEAD = 1900, timedelta(days=360)
_SETTLING_S, _RETRY_S = 1.0, 60.0
_log = logging.getLogger(__name__)


class Note(NamedTuple):
    """`key` stays the same wherever in its file the note is. `stamp` is when it says that it arrives.

    One with a `problem` is answered with that, and not read. One that is sent again `corrects` the active
    facts with these numbers, and may have the `answer` to the `question` that it drew. One that comes with
    its `facts`, as they are stored, needs no reader. A model's proposal waits for approval, trusted or not.
    That of a work order or an event has its `record`. `sent` is an e-mail's date as written.
    """

    key: str
    text: str
    source: str
    stamp: datetime | None
    problem: str = ""
    corrects: tuple[int, ...] = ()
    question: str = ""
    answer: str = ""
    facts: tuple[dict[str, Any], ...] = ()
    is_proposal: bool = False
    record: Mapping[str, str] = {}
    sent: str = ""

    @property
    def how(self) -> str:
        """How a record's facts come. It is empty for any other note."""
        return self.record.get("how", "")

    @classmethod
    def from_stored(cls, stored: dict[str, Any]) -> "Note":
        note = cls(**stored)
        return note._replace(stamp=datetime.fromisoformat(str(note.stamp)), corrects=tuple(note.corrects))


class Arrivals(Protocol):
    problems: dict[str, str]

    def notes(self, now: datetime, time_zone: tzinfo | None, records: RecordState) -> list[Note]: ...


class Contents(NamedTuple):
    """A file's notes, or else the records of an export."""

    notes: Sequence[Note] = ()
    export: Export | None = None


class Inbox:
    """A file is read again only when it has changed and, on a live site, has then been left alone a moment.

    `problems` say, by name, why files cannot be read. They stop nothing, but that a simulation is refused
    if `path` itself cannot be read. `uploads` are exports that are in no folder, each with when it came.
    """

    def __init__(self, path: Path | None, is_live: bool = False, max_age_days: float | None = None) -> None:
        self._path, self._is_live = path, is_live
        self._max_age = timedelta(days=max_age_days) if max_age_days else timedelta.max
        self._files: dict[Path, _File] = {}
        self.problems: dict[str, str] = {}
        self.uploads: Sequence[tuple[float, Export]] = ()
        self._exports: tuple[object, Exports] | None = None
        self._updates: tuple[object, list[Note]] = None, []
        if path and not is_live and document_paths(path) == [path]:
            self._read(path)

    def notes(
        self, now: datetime, time_zone: tzinfo | None = None, records: RecordState | None = None
    ) -> list[Note]:
        """Every note that is not too old, with its stamp in the site's local time, which `now` is in too.

        Of work orders and events, there are those that differ from what the `records` have.
        """
        try:
            paths = document_paths(self._path) if self._path else []
            self._files = {path: self._refreshed(path) for path in paths}
            problems = {str(path): each.problem for path, each in self._files.items() if each.problem}
        except (InputError, OSError) as error:
            self._files, problems = {}, {str(self._path): one_line(error)}
        for name in () if self._is_live else problems.keys() - self.problems:  # a live site has alarms
            _log.warning("Passed over, among the notes: %s", problems[name])
        self.problems = problems
        notes = [
            dated(each, now, time_zone, self._is_live)
            for file in self._files.values()
            for each in file.contents.notes
        ]
        notes += self._of_records(now, time_zone, records) if records else []
        return [
            each._replace(stamp=None, problem=f"Its time stamp is in {each.stamp.year}. Is the year right?")
            if self._is_live and each.stamp and each.stamp - now > _FURTHEST_AHEAD
            else each
            for each in notes
            if now - (each.stamp or now) <= self._max_age or each.record.get("after")
        ]

    def _of_records(self, now: datetime, time_zone: tzinfo | None, records: RecordState) -> list[Note]:
        """They are compared when a file changes and once a minute, not after each note that is read."""
        saved = [(each.saved, each.contents.export) for each in self._files.values() if each.contents.export]
        files = [each for _, each in sorted([*saved, *self.uploads], key=lambda each: each[0])]
        if not self._exports or self._exports[0] != (files, time_zone, records):
            exports = Exports(files, records, time_zone, self._is_live, Horizon())
            self._exports = (files, time_zone, records), exports
        if self._updates[0] != (key := (self._exports[1], now.replace(second=0, microsecond=0))):
            self._updates = key, [note_of(each, records) for each in self._exports[1].updates(now)]
        return self._updates[1]

    def _refreshed(self, path: Path) -> "_File":
        known, version = self._files.get(path), None
        try:
            status = path.stat()
            version = status.st_mtime_ns, status.st_size
            if known and known.version == version and time.monotonic() < known.retry_at:
                return known
            if self._is_live and 0 <= time.time() - status.st_mtime < _SETTLING_S:
                return known or _File(None)
            return _File(version, self._read(path), status.st_mtime)
        except FileNotFoundError:  # it has just been moved
            return _File(None)
        except Exception as error:  # a damaged file can raise anything
            problem = (
                error if isinstance(error, InputError) else f"Cannot read {path}: {type(error).__name__}."
            )
            last = known or _File(None)  # or an older export would count again
            contents = Contents(export=last.contents.export)
            return _File(version, contents, last.saved, one_line(problem), time.monotonic() + _RETRY_S)

    def _read(self, path: Path) -> Contents:
        name = path.name if path == self._path else path.relative_to(self._path or "").as_posix()
        return read_file(path, name)


class _File(NamedTuple):
    version: tuple[int, int] | None
    contents: Contents = Contents()
    saved: float = 0.0
    problem: str = ""
    retry_at: float = math.inf


def read_file(path: Path, name: str) -> Contents:
    if (suffix := path.suffix.lower()) == ".eml":
        email, calendar = read_eml(read_bytes(path, MAX_EML_BYTES), name)
        export = read_export(calendar, name, is_calendar=True) if calendar else None
        return Contents([] if export else [_of_email(email, name)], export)
    if suffix in FORMATS:
        return Contents(export=read_export(read_text(path), name, is_calendar=suffix == ".ics"))
    if suffix not in (*_TEXT_SUFFIXES, *SUFFIXES):
        raise InputError(f"{name} is not Markdown, text, PDF, .eml, .csv or .ics. Save it as one of those.")
    notes, seen = [], Counter[str]()
    for line, source in _lines(path, name):
        if email_in_it := parse_email(line):
            notes.append(_of_email(email_in_it, source))
            continue
        seen[line] += 1
        notes.append(_stamped(Note(digest(name, seen[line], line), line, source, None)))
    if len(notes) > MAX_NOTES:
        raise InputError(f"{name} has {len(notes):,} notes, over the limit of {MAX_NOTES:,}.")
    return Contents([each for each in notes if each.text])


def note_of(update: Update, records: RecordState) -> Note:
    """Its key follows from the last one's, so that a record may go back to what it said before."""
    after = known.key if (known := records.known.get(update.id)) else ""
    record = {name: getattr(update, name) for name in ("id", "file", "version", "how", "until", "series")}
    return Note(
        digest(update.id, update.version, after),
        update.text,
        update.source,
        update.stamp,
        update.problem,
        facts=tuple(each.stored() for each in update.facts),
        record=record | {"after": after},
    )


def dated(note: Note, now: datetime, time_zone: tzinfo | None, is_live: bool) -> Note:
    """With its stamp in the site's time, or else the problem with it."""
    if not note.sent:
        return _in_local_time(note, time_zone)
    try:
        return note._replace(stamp=stamp_of(note.sent, now, time_zone, is_live), sent="")
    except UnclearError as error:
        return note._replace(problem=str(error), sent="")


def _of_email(email: Email, source: str) -> Note:
    """It is the same note under any file name."""
    problem = "" if email.text else "It has no new text, and attachments are not read. Can the note be typed?"
    return Note(digest(*email), email.text or "An e-mail", source, None, problem, sent=email.sent)


def _lines(path: Path, name: str) -> Iterator[tuple[str, str]]:
    """A pasted e-mail comes whole: from its headers to the next time stamp or heading."""
    if path.suffix.lower() not in _TEXT_SUFFIXES:
        yield from ((each.text, each.source) for each in read_document(path, name))
        return
    if "\0" in (text := read_text(path)):
        raise InputError(f"{name} is not text. Save it as text, or move it away.")
    lines, end = [" ".join(each.split()) for each in text.split("\n")], 0
    for at, line in enumerate(lines):
        if at < end:
            continue
        if starts_email(lines[at : at + 20]):
            ends = (n for n in range(at, len(lines)) if _STAMP.match(lines[n]) or _HEADING.match(lines[n]))
            end = next(ends, len(lines))
            line = "\n".join(lines[at:end])
        if (line := re.sub(r"^[-*•] ", "", line)) and not _HEADING.match(line):
            yield line, f"{name}, line {at + 1}"


def _stamped(note: Note) -> Note:
    """With the time that its line starts with taken out of its text. A range of hours is the note's own."""
    if not (match := _STAMP.match(note.text)):
        return note
    offset = _OFFSET.match(note.text, match.end())
    if _RANGE_END.match(note.text, match.end()):
        # Only a machine's stamp, which has seconds or a T, has an offset that looks like the end of a range.
        if not offset or not (match["seconds"] or match["joint"].upper() == "T"):
            return note
        if not match["seconds"] and int(offset["hours"] or 0) > int(match["hour"]):
            question = f"Is {offset[0]} a UTC offset, or when it ends? For an offset, give the seconds too."
            return note._replace(problem=question)
    try:
        stamp = datetime.strptime("{year}-{month}-{day} {hour}:{minute}".format_map(match), "%Y-%m-%d %H:%M")
        stamp = stamp.replace(tzinfo=_time_zone_of(offset) if offset else None)
    except ValueError:
        return note._replace(problem=_MISTYPED)
    if stamp.year < _FIRST_YEAR or len(match["minute"]) < 2:
        return note._replace(problem=_MISTYPED)
    half, rest = (match["half"] or "").strip(), note.text[(offset or match).end() :]
    text = rest.lstrip(_GAP)
    if half and not 1 <= stamp.hour <= 12:  # on the 24-hour clock, so PM is a word of the note
        text = text if offset else note.text[match.start("half") :].strip()
    elif match["half"] == " PM" and not offset and rest == f" {text}" and stamp.hour < 12:
        hours = f"{stamp.hour + 12}:{stamp:%M}, or put a comma after {stamp:%H:%M}"  # planned maintenance
        return note._replace(stamp=stamp, problem=f"Is PM part of its time, or of the note? Write {hours}.")
    elif half:
        stamp = stamp.replace(hour=stamp.hour % 12 + 12 * (half[0] in "pP"))
    return note._replace(text=text, stamp=stamp)


def _time_zone_of(offset: re.Match[str]) -> timezone:
    hours, minutes = int(offset["hours"] or 0), int(offset["minutes"] or 0)
    if hours > 14 or minutes > 59:
        raise ValueError("no time zone has this offset")
    size = timedelta(hours=hours, minutes=minutes)
    return timezone(size if offset["sign"] == "+" else -size)


def _in_local_time(note: Note, time_zone: tzinfo | None) -> Note:
    if note.stamp is None or note.stamp.tzinfo is None:
        return note
    if time_zone is None:
        return note._replace(stamp=None, problem=_NO_TIME_ZONE)
    try:
        return note._replace(stamp=note.stamp.astimezone(time_zone).replace(tzinfo=None))
    except OverflowError:
        return note._replace(stamp=None, problem=_MISTYPED)
