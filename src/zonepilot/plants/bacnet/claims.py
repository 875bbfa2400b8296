"""Who may command a device, and which of its points may hold a value of ours."""

import json
import os
import socket
import sys
from collections.abc import Iterable
from contextlib import ExitStack
from pathlib import Path

import platformdirs

from zonepilot.core.errors import InputError
from zonepilot.core.files import make_folder, refuse_newer, sole_writer, write_atomically
from zonepilot.plants.bacnet.points import Point, parse_point

FORMAT = 1
Claim = tuple[Point, int]  # and its priority


class Ledger:
    """A claim reaches the disk before its write, and leaves after its release is read back.

    So whatever ends the process, the ledger names all that may be left.
    """

    def __init__(self, devices: Iterable[str]) -> None:
        self._folders = {device: _folder(device) for device in devices}
        self.claims: frozenset[Claim] = frozenset()
        for device, folder in self._folders.items():
            if (path := folder / "held.json").exists():
                try:
                    stored = json.loads(path.read_bytes())
                    version, held = int(stored["format"]), stored["held"]
                    self.claims |= {(parse_point(name, device), int(priority)) for name, priority in held}
                except (KeyError, TypeError, ValueError):
                    raise InputError(
                        f"{path} is damaged. Delete it, and run `zonepilot bacnet release`."
                    ) from None
                refuse_newer(path, version, FORMAT)

    def set(self, claims: frozenset[Claim]) -> None:
        for device in {point.device for point, _ in claims ^ self.claims}:
            held = sorted((point.name, priority) for point, priority in claims if point.device == device)
            content = json.dumps({"format": FORMAT, "held": held}).encode()
            write_atomically(self._folders[device] / "held.json", content)
        self.claims = claims


def sole_commander(devices: Iterable[str]) -> ExitStack:
    """The locks end with the process, however it dies."""
    with ExitStack() as locks:
        for device in sorted(set(devices)):
            make_folder(_folder(device))
            try:
                locks.enter_context(sole_writer(_folder(device)))
                if sys.platform == "linux":  # unlike a file, this name is one for all users and services
                    locks.enter_context(socket.socket(socket.AF_UNIX)).bind(f"\0zonepilot {device}")
            except (InputError, OSError):
                raise InputError(f"Another run on this machine commands {device}. Stop it first.") from None
        return locks.pop_all()


def _folder(device: str) -> Path:
    state = os.environ.get("ZONEPILOT_STATE") or platformdirs.user_state_dir("zonepilot")
    return Path(state, device.replace(":", "-"))
