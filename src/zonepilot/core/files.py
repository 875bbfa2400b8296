"""Reading users' text, and writing so that a crash leaves the old file or the new one."""

import errno
import io
import os
import tomllib
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from pathlib import Path
from typing import Any

import platformdirs

from zonepilot.core.errors import InputError, WriteError, explain_missing_extras

MAX_TEXT_BYTES = 5_000_000
_MAX_DEPTH = 20
_LOCK = ".lock"
Contents = dict[Path, bytes | None]
_pinned = ContextVar[Contents | None]("pinned", default=None)


@contextmanager
def pinned(contents: Contents) -> Iterator[None]:
    """In this thread, read these files as they are in `contents`, and add others: None if unreadable."""
    token = _pinned.set(contents)
    try:
        yield
    finally:
        _pinned.reset(token)


def read_bytes(path: Path, limit: int) -> bytes:
    contents = {} if (kept := _pinned.get()) is None else kept
    if (content := contents.setdefault(path, None)) is None:
        try:
            if path.stat().st_size > limit:
                raise InputError(f"{path} is larger than the limit of {limit:,} bytes.")
            content = contents[path] = path.read_bytes()
        except OSError as error:
            raise InputError(f"Cannot read {path}: {error.strerror}.") from None
    return content


def read_text(path: Path, limit: int = MAX_TEXT_BYTES) -> str:
    """In Unicode, or as Windows saves it in the West. Every line ends in a newline alone."""
    from bs4 import UnicodeDammit

    if not (content := read_bytes(path, limit)):
        return ""  # which the library would warn of as damage
    text = UnicodeDammit(content, user_encodings=["utf-8", "windows-1252"]).unicode_markup
    return io.StringIO(text, newline=None).read()


def read_toml(path: Path) -> dict[str, Any]:
    text = read_text(path)
    try:
        return parse_toml(text)
    except ValueError as error:
        raise InputError(f"{path} is not valid TOML: {error}.") from None


def parse_toml(text: str) -> dict[str, Any]:
    """Raises `ValueError`."""
    with suppress(RecursionError):
        values = tomllib.loads(text)
        if _depth(values) <= _MAX_DEPTH:
            return values
    raise ValueError(f"it is nested more than {_MAX_DEPTH} deep")


def _depth(value: Any) -> int:
    if not isinstance(value, dict | list):
        return 0
    return 1 + max(map(_depth, value.values() if isinstance(value, dict) else value), default=0)


@contextmanager
def reading(path: Path | str, damaged: str = "is damaged") -> Iterator[None]:
    """Around all the decoding of a stored file: a library can meet damage with any exception."""
    try:
        with explain_missing_extras():
            yield
    except InputError:
        raise
    except Exception as error:
        if isinstance(error, OSError) and error.filename:
            raise InputError(f"Cannot read {error.filename}: {error.strerror}.") from None
        raise InputError(f"{path} {damaged}.") from None


@contextmanager
def writing(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise WriteError(f"Cannot write {path}: {cause_of(error)}") from None


def cause_of(error: OSError) -> str:
    if error.errno in (errno.ENOSPC, errno.EDQUOT):
        return "the disk is full. Free some space, and try again."
    return f"{error.strerror or error}."


def write_atomically(path: Path, content: bytes) -> None:
    partial = path.with_name(f".{path.name}.{uuid.uuid4().hex}.partial")
    with writing(path):
        try:
            with partial.open("xb") as file:
                file.write(content)
                file.flush()
                os.fsync(file.fileno())
            partial.replace(path)
        finally:
            partial.unlink(missing_ok=True)


def append(path: Path, content: bytes, is_durable: bool = False) -> None:
    with writing(path), path.open("ab") as file:
        file.write(content)
        if is_durable:
            file.flush()
            os.fsync(file.fileno())


def drop_cut_line(path: Path) -> None:
    """Leave a file of lines, new if need be, ending in a whole one."""
    with writing(path), path.open("a+b") as file:
        file.seek(0)
        file.truncate(sum(len(line) for line in file if line.endswith(b"\n")))


def refuse_newer(path: Path, version: int, known: int) -> None:
    if version > known:
        raise InputError(f"{path} has format {version}, from a newer zonepilot. Upgrade to read it.")


def refuse_occupied(folder: Path, advice: str) -> None:
    """What a command leaves when it is stopped before it has stored anything does not count."""

    def is_left_over(path: Path) -> bool:
        is_empty = path.name in (_LOCK, "steps.jsonl") and not path.stat().st_size
        return is_empty or path.match(".*.partial")

    if folder.exists() and not (folder.is_dir() and all(map(is_left_over, folder.iterdir()))):
        raise InputError(f"{folder} exists and is not an empty folder. {advice}")


def refuse_existing(out: Path) -> None:
    if out.exists():
        raise InputError(f"{out} exists already. Move it, or choose another name.")
    if not out.parent.is_dir():
        raise InputError(f"There is no folder {out.parent} to write {out.name} in.")


def make_folder(folder: Path) -> None:
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(f"Cannot create the folder {folder}: {cause_of(error)}") from None


@contextmanager
def sole_writer(folder: Path) -> Iterator[None]:
    """The system drops the lock when its process dies, however it dies."""
    from filelock import FileLock, Timeout

    lock = FileLock(folder / _LOCK)
    try:
        lock.acquire(blocking=False)
    except Timeout:
        raise InputError(f"{folder} is in use by a command that is still going.") from None
    except OSError as error:
        raise InputError(f"Cannot write in {folder}: {cause_of(error)}") from None
    try:
        yield
    finally:
        lock.release()


def cache_dir() -> Path:
    """Where things that can be made again are kept."""
    path = Path(os.environ.get("ZONEPILOT_CACHE") or platformdirs.user_cache_dir("zonepilot"))
    make_folder(path)
    return path
