"""Reading users' text, and writing so that a crash leaves the old file or the new one."""

import io
import os
import tomllib
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import platformdirs

from zonepilot.core.errors import InputError

MAX_TEXT_BYTES = 5_000_000


def read_bytes(path: Path, limit: int) -> bytes:
    try:
        if path.stat().st_size > limit:
            raise InputError(f"{path} is larger than the limit of {limit:,} bytes.")
        return path.read_bytes()
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from None


def read_text(path: Path, limit: int = MAX_TEXT_BYTES) -> str:
    """In Unicode, or as Windows saves it in the West. Every line ends in a newline alone."""
    from bs4 import UnicodeDammit

    text = UnicodeDammit(read_bytes(path, limit), user_encodings=["utf-8", "windows-1252"]).unicode_markup
    return io.StringIO(text, newline=None).read()


def read_toml(path: Path) -> dict[str, Any]:
    try:
        return tomllib.loads(read_text(path))
    except tomllib.TOMLDecodeError as error:
        raise InputError(f"{path} is not valid TOML: {error}.") from None


def write_atomically(path: Path, content: bytes) -> None:
    partial = path.with_name(f".{path.name}.{uuid.uuid4().hex}.partial")
    try:
        with partial.open("xb") as file:
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


def refuse_newer(path: Path, version: int, known: int) -> None:
    if version > known:
        raise InputError(f"{path} has format {version}, from a newer zonepilot. Upgrade to read it.")


def refuse_occupied(folder: Path, advice: str) -> None:
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise InputError(f"{folder} exists and is not an empty folder. {advice}")


def refuse_existing(out: Path) -> None:
    if out.exists():
        raise InputError(f"{out} exists already. Choose another --out.")
    if not out.parent.is_dir():
        raise InputError(f"There is no folder {out.parent} to write {out.name} in.")


def make_folder(folder: Path) -> None:
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(f"Cannot create the folder {folder}: {error.strerror}.") from None


@contextmanager
def sole_writer(folder: Path) -> Iterator[None]:
    """The system drops the lock when its process dies, however it dies."""
    from filelock import FileLock, Timeout

    lock = FileLock(folder / ".lock")
    try:
        lock.acquire(blocking=False)
    except Timeout:
        raise InputError(f"{folder} is in use by a command that is still going.") from None
    except OSError as error:
        raise InputError(f"Cannot write in {folder}: {error.strerror}.") from None
    try:
        yield
    finally:
        lock.release()


def cache_dir() -> Path:
    """Where things that can be made again are kept."""
    path = Path(os.environ.get("ZONEPILOT_CACHE") or platformdirs.user_cache_dir("zonepilot"))
    path.mkdir(parents=True, exist_ok=True)
    return path
