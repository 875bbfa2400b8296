"""The log of who changed what."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import datetime
from functools import partial

from zonepilot.app.service.database import Connection, Database, insert

SERVICE = "zonepilot"


class Audit:
    """`now` is by the site's clock."""

    def __init__(self, database: Database, now: Callable[[], datetime]) -> None:
        self.database, self.now = database, now

    def stamp(self) -> str:
        return self.now().isoformat(timespec="seconds")

    def entry(self, author: str, text: str) -> Callable[[Connection], object]:
        return partial(insert, table="log", time=self.stamp(), author=author, text=text)

    @contextmanager
    def change(self, author: str, text: str) -> Iterator[Connection]:
        """A transaction, so that no change is kept without its entry."""
        with self.database.writing() as connection:
            yield connection
            self.entry(author, text)(connection)
