"""Reading users' text, and writing so that a crash leaves the old file or the new one."""

import os
import uuid
from pathlib import Path

import platformdirs

from zonepilot.core.errors import InputError

MAX_TEXT_BYTES = 1_000_000


def read_text(path: Path) -> str:
    """A settings file or template, with or without a byte-order mark."""
    try:
        if path.stat().st_size > MAX_TEXT_BYTES:
            raise InputError(f"{path} is larger than the limit of {MAX_TEXT_BYTES:,} bytes.")
        return path.read_text(encoding="utf-8-sig")
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from None
    except UnicodeDecodeError:
        raise InputError(f"{path} is not UTF-8 text. Save it with the UTF-8 encoding.") from None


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


def cache_dir() -> Path:
    """Where things that can be made again are kept."""
    path = Path(os.environ.get("ZONEPILOT_CACHE") or platformdirs.user_cache_dir("zonepilot"))
    path.mkdir(parents=True, exist_ok=True)
    return path
