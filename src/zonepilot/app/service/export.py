"""Any days of a service's record, as ordinary run folders."""

import json
import zipfile
import zlib
from collections.abc import Iterable, Iterator
from datetime import date
from io import BytesIO
from itertools import groupby
from pathlib import Path
from types import SimpleNamespace
from typing import Any, cast

from zonepilot.app.service.database import Database
from zonepilot.app.service.saving import trial_of
from zonepilot.app.service.steps import StepRecord
from zonepilot.core.errors import InputError
from zonepilot.core.files import make_folder, refuse_occupied, writing
from zonepilot.notes import journal
from zonepilot.runs.record import calls
from zonepilot.runs.record.plans import PLANS
from zonepilot.runs.record.reader import FORMAT, HEADER, STEPS
from zonepilot.runs.record.step_lines import to_line
from zonepilot.runs.record.writer import COMMANDS

Files = dict[str, Iterable[bytes]]
_A_QUERY = 20


def run_folders(database: Database, first: date, last: date) -> list[Files]:
    """One, unless the zones or the switchback changed in those days. Files are read as they are iterated."""
    steps = StepRecord(database)
    query = "SELECT config, min(id), max(id) FROM steps WHERE day BETWEEN ? AND ? GROUP BY 1 ORDER BY 1"
    if not (stretches := database.rows(query, str(first), str(last))):
        raise InputError(f"No step was recorded from {first} to {last}.")

    def sameness(stretch: Any) -> object:
        config = steps.config(stretch[0])
        return config.site, trial_of(config)

    return [_files(database, steps, list(group)) for _, group in groupby(stretches, sameness)]


def write_folders(folders: list[Files], out: Path) -> list[Path]:
    """Several go inside `out`."""
    refuse_occupied(out, "Choose another --out.")
    paths = [out / str(number) for number in range(1, len(folders) + 1)] if folders[1:] else [out]
    for folder, files in zip(paths, folders, strict=True):
        make_folder(folder)
        for name, parts in files.items():
            with writing(folder / name), (folder / name).open("wb") as file:
                file.writelines(parts)
    return paths


def zipped(folders: list[Files], name: str) -> Iterator[bytes]:
    """As it is made, so that a year takes no memory and no disk."""
    made: list[bytes] = []

    def write(data: bytes) -> int:
        made.append(data)
        return len(data)

    stream = SimpleNamespace(write=write, flush=lambda: None)
    with zipfile.ZipFile(cast(BytesIO, stream), "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        for number, files in enumerate(folders, 1):
            folder = f"{name}/{number}" if folders[1:] else name
            for file_name, parts in files.items():
                with archive.open(f"{folder}/{file_name}", "w", force_zip64=True) as file:
                    for part in parts:
                        file.write(part)
                        yield from made
                        made.clear()
    yield from made


def _files(database: Database, steps: StepRecord, stretches: list[Any]) -> Files:
    """The header is last, so that an export that is cut short is no run."""
    first, last, configs = stretches[0][1], stretches[-1][2], [steps.config(each[0]) for each in stretches]
    header, writes = configs[-1].header, any(each.settings.write for each in configs)
    settings = header["settings"] | {"steps": last - first + 1, "write": writes}
    start = database.value("SELECT start FROM steps WHERE id = ?", first)[:19]
    end = database.value("SELECT time FROM samples WHERE step = ?", last)[:19]

    def entries(table: str, version: int, since: str) -> Iterator[bytes]:
        yield to_line({"format": version})
        query = f"SELECT entry FROM {table} WHERE time >= ? AND time < ? ORDER BY id"
        yield from (f"{each[0]}\n".encode() for each in database.rows(query, since, end))

    def numbered(table: str) -> Iterator[bytes]:
        for low in range(first, last + 1, _A_QUERY):
            query = f"SELECT step, line FROM {table} WHERE step BETWEEN ? AND ? ORDER BY step"
            for number, line in database.rows(query, low, min(low + _A_QUERY - 1, last)):
                yield to_line(json.loads(zlib.decompress(line)) | {"step": number - first})

    return {
        STEPS: (_renumbered(line, number - first) for number, _, line in steps.lines(first, last)),
        PLANS: numbered("plans"),
        COMMANDS: (line for part in ([to_line({"format": FORMAT})], numbered("commands")) for line in part),
        journal.JOURNAL: entries("journal", journal.FORMAT, ""),
        calls.CALLS: entries("calls", calls.FORMAT, start),
        HEADER: [json.dumps(header | {"settings": settings}, indent=1).encode()],
    }


def _renumbered(line: bytes, number: int) -> bytes:
    step = json.loads(line)
    step["observation"]["step"], step["next_observation"]["step"] = number, number + 1
    return json.dumps(step, separators=(",", ":")).encode() + b"\n"
