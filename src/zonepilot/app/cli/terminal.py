"""Notices go to standard error, so that standard output holds the result alone."""

import logging
import sys
from contextlib import suppress

from zonepilot.core.text import printable


def say(text: str) -> None:
    print(printable(text), file=sys.stderr, flush=True)


class TerminalHandler(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        with suppress(OSError):  # a log on a full disk must not stop a step or a release
            say(("Warning: " if record.levelno >= logging.WARNING else "") + record.getMessage())
