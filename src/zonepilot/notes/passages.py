"""The passages of documents that are relevant to a step. Embeddings find them, and never interpret them."""

import logging
import re
import textwrap
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import date, datetime
from pathlib import Path

import numpy as np

from zonepilot.core.arrays import Bools, Floats
from zonepilot.core.comfort import band_error_k
from zonepilot.core.errors import InputError
from zonepilot.core.facts import Span
from zonepilot.core.observation import Observation, Site, usable_temp_c
from zonepilot.core.text import as_quotation
from zonepilot.io.documents import document_paths, read_document
from zonepilot.notes.calendar import Calendar, PassedError, recurring
from zonepilot.notes.spelling import spelt_out
from zonepilot.notes.statements import Statement
from zonepilot.notes.temperatures import take_marked
from zonepilot.notes.text import NoteText, UnclearError
from zonepilot.notes.times import take_times
from zonepilot.notes.zones import take_zones
from zonepilot.thermal.calendar import step_times

MAX_PASSAGES = 20_000  # of one file
_CHARACTERS = 400
_SOON = 24  # quarters of an hour
# A passage's score is its cosine with a zone's question and, at half weight, with the time's, plus these.
_NAMES_A_ZONE, _ZONE_IS_OFF, _HOLDS_SOON, _HOLDS_LATER = 0.2, 0.1, 0.3, -0.6
_LEAST_SCORE = 0.3
_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Passage:
    text: str
    source: str

    @property
    def quotation(self) -> str:
        return as_quotation(self.text)


@dataclass(frozen=True)
class _IndexedFile:
    """One file. `by_zone` is each passage's relevance to each zone, and `spans` when it holds, if told."""

    passages: list[Passage]
    vectors: Floats
    by_zone: Floats
    spans: list[tuple[Span, ...] | None]


class PassageIndex:
    """Looks at its folder before each step, and reads only the files that have changed."""

    def __init__(
        self,
        folder: Path,
        site: Site,
        today: date,
        embed: Callable[[Sequence[str]], Floats],
        count_tokens: Callable[[str], int],
    ) -> None:
        self._folder, self._zones, self._today = folder, site.zones, today
        self._embed, self._count_tokens = embed, count_tokens
        self._files: dict[Path, tuple[tuple[int, ...], _IndexedFile | None]] = {}
        paths = document_paths(folder)
        self._questions = embed(
            [f"What temperature should {zone.replace('_', ' ')} be kept at?" for zone in site.zones]
        )
        problems = self._refresh(paths)
        if problems and not any(indexed for _, indexed in self._files.values()):
            raise InputError(" ".join(problems[:3]))
        self._warn(problems if paths else [f"{folder} holds no documents yet."])

    def find(self, observation: Observation, most: int, tokens: int) -> tuple[Passage, ...]:
        """The best first."""
        try:
            self._warn(self._refresh(document_paths(self._folder)))
        except (InputError, OSError) as error:  # what was read before still stands
            self._warn([str(error)])
        time, band = observation.time.replace(tzinfo=None), observation.comfort
        part = ("night", "morning", "afternoon", "evening")[time.hour // 6]
        (when,) = self._embed([f"Heating and cooling on a {time:%A} {part} in {time:%B}"])
        is_off: Bools = np.abs(band_error_k(usable_temp_c(observation), band.low_c, band.high_c)) > 0.5
        soon, scored = step_times(time, _SOON, 900), []
        for indexed in (indexed for _, indexed in self._files.values() if indexed):
            timely = {
                spans: _HOLDS_SOON if any(each.covers(soon).any() for each in spans) else _HOLDS_LATER
                for spans in set(indexed.spans)
                if spans is not None
            }
            scores = (indexed.by_zone + _ZONE_IS_OFF * is_off).max(axis=1) + indexed.vectors @ when / 2
            scores += [0.0 if spans is None else timely[spans] for spans in indexed.spans]
            scored += [(scores[i], indexed.passages[i]) for i in np.flatnonzero(scores >= _LEAST_SCORE)]
        chosen: dict[str, Passage] = {}
        for _, passage in sorted(scored, key=lambda pair: -pair[0])[: 4 * most]:
            if (
                len(chosen) < most
                and passage.text not in chosen
                and (size := self._count_tokens(passage.quotation)) <= tokens
            ):
                chosen[passage.text], tokens = passage, tokens - size
        return tuple(chosen.values())

    def _refresh(self, paths: list[Path]) -> list[str]:
        files, problems = {}, []
        for path in paths:
            with suppress(FileNotFoundError):
                status = path.stat()
                stamp = (status.st_mtime_ns, status.st_ctime_ns, status.st_size)
                known = self._files.get(path)
                try:
                    files[path] = known if known and known[0] == stamp else (stamp, self._read(path))
                except InputError as error:
                    files[path] = (stamp, None)
                    problems.append(str(error))
        self._files = files
        return problems

    def _read(self, path: Path) -> _IndexedFile | None:
        if not (passages := passages_of(path, self._folder)):
            return None
        vectors = self._embed([each.text for each in passages])
        named, spans = zip(*(self._zones_and_spans(each.text) for each in passages), strict=True)
        return _IndexedFile(
            passages, vectors, vectors @ self._questions.T + _NAMES_A_ZONE * np.array(named), list(spans)
        )

    def _zones_and_spans(self, passage: str) -> tuple[Bools, tuple[Span, ...] | None]:
        """The zones that it names, and when it holds, where that can be told."""
        text = NoteText(spelt_out(passage, self._zones))
        named = np.isin(self._zones, take_zones(text, self._zones).named)
        take_marked(text)
        if text.find(r"\b(?:today|tonight|tomorrow|this)\b"):  # nobody knows when it was written
            return named, None
        try:
            statement = Statement("band", tuple(take_times(text, "band", least_weekly=1).fields))
            calendar = Calendar(datetime.combine(self._today, datetime.min.time()))
            return named, tuple(calendar.spans(recurring(statement), None)) if statement.fields else None
        except UnclearError as error:
            return named, () if isinstance(error, PassedError) else None

    def _warn(self, problems: list[str]) -> None:
        for problem in problems:
            _log.warning("%s", problem)


def passages_of(path: Path, folder: Path) -> list[Passage]:
    name = path.name if path == folder else path.relative_to(folder).as_posix()
    passages = [
        Passage(f"{block.context.rstrip(':')[:100]}: {part}" if block.context else part, block.source)
        for block in read_document(path, name)
        for part in _parts(block.text)
    ]
    if len(passages) > MAX_PASSAGES:
        raise InputError(f"{name} has {len(passages):,} passages, over the limit of {MAX_PASSAGES:,}.")
    return passages


def _parts(text: str) -> list[str]:
    """Whole sentences, where they fit."""
    parts = [""]
    for sentence in re.split(r"(?<=[.!?])\s+|(?<=。)", text):
        for piece in textwrap.wrap(sentence, _CHARACTERS):
            if len(parts[-1]) + len(piece) > _CHARACTERS:
                parts.append("")
            parts[-1] = f"{parts[-1]} {piece}".lstrip()
    return parts
