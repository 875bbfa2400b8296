"""`learnt.npz`: what a live run had learnt at some step, so that a restart need not replay all before it.

It only saves time. One that is damaged, or from other code or settings, gives way to a whole replay.
"""

from contextlib import suppress
from pathlib import Path

from zonepilot.core.errors import InputError, RunError, WriteError
from zonepilot.core.files import reading, write_atomically
from zonepilot.core.fingerprint import code_fingerprint, fingerprint
from zonepilot.core.learnt import NotSavableError, decoded, packed, unpacked
from zonepilot.runs.record.calls import STEPS

FORMAT, CHECKPOINT = 1, "learnt.npz"


class Checkpoint:
    """Of the `parts`, which were made from `made_of`."""

    def __init__(self, folder: Path, parts: list[object], made_of: object) -> None:
        self._path, self._steps, self._parts = folder / CHECKPOINT, folder / STEPS, parts
        self._key = fingerprint(code_fingerprint(), made_of)

    def save(self) -> None:
        """Between two steps. A full disk, or a busy or unsavable controller, leaves the last checkpoint."""
        with suppress(NotSavableError, WriteError):
            header = {"format": FORMAT, "key": self._key, "steps_bytes": self._steps.stat().st_size}
            write_atomically(self._path, packed(self._parts, **header))

    def load(self) -> None:
        try:
            with reading(self._path):
                header, arrays = unpacked(self._path.read_bytes())
                is_current = (header["format"], header["key"]) == (FORMAT, self._key)
                is_current &= header["steps_bytes"] <= self._steps.stat().st_size
        except InputError:
            is_current = False
        if not is_current:
            self._path.unlink(missing_ok=True)
            return
        try:
            decoded(header["parts"], arrays, self._parts)
        except Exception as error:  # the parts are half loaded, so only a new start can replay the steps
            self._path.unlink()
            raise RunError(
                f"{self._path} could not be loaded, and has been deleted. Resume again."
            ) from error
