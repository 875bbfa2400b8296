"""Hands each step, plan, command and checkpoint to the write queue, and gives them back after a restart."""

import json
import time
import zlib
from base64 import b64decode, b64encode
from contextlib import suppress
from datetime import date, datetime
from functools import partial
from pathlib import Path
from typing import Any

from zonepilot.app.service.assembly import Assembly, Checkpoint
from zonepilot.app.service.database import Connection, Database, insert, put_document
from zonepilot.app.service.site_file import SiteVersion
from zonepilot.app.service.steps import Config, StepRecord, step_writer
from zonepilot.app.service.write_queue import WriteQueue
from zonepilot.core.decision import Decision, Transition
from zonepilot.core.files import Contents
from zonepilot.core.observation import Observation
from zonepilot.plants.paced import PacedPlant, Position
from zonepilot.runs.record.plans import plan_line, quarter_of
from zonepilot.runs.record.step_lines import to_line

_CHECKPOINT_S = 1.0  # the least time between two, which only a fast simulation comes near
_COMMAND_WAIT_S = 0.5


class Recorder:
    """`count` is the number of the last step. `position` is a simulation's, after that step."""

    def __init__(self, database: Database, queue: WriteQueue, steps: StepRecord) -> None:
        self._database, self._queue, self.count = database, queue, steps.last()
        self.config: Config | None = None
        self.version: SiteVersion | None = None
        for number, files in database.rows("SELECT id, files FROM configs ORDER BY id DESC LIMIT 1"):
            self.config = steps.config(number)
            stored = database.document("last_good") or {}
            contents: Contents = {Path(path): b64decode(each) for path, each in stored.items()}
            self.version = SiteVersion(self.config.settings, json.loads(files), contents)
        self.checkpoint: Checkpoint | None = None
        for row in database.rows("SELECT step, shape, charges, learnt FROM checkpoint"):
            with suppress(zlib.error, TypeError):  # it is damaged, so the record is learnt from
                self.checkpoint = Checkpoint(
                    row["step"], row["shape"], row["charges"], zlib.decompress(row["learnt"])
                )
        self.position: Position | None = None
        if stored := database.document("position"):
            first, last, *state = stored
            self.position = Position(datetime.fromisoformat(first), datetime.fromisoformat(last), *state)
        self._quarter: tuple[date, int] | None = None
        self._checkpointed = 0.0

    def use(self, assembly: Assembly, site_file: str) -> None:
        """The steps from now on are taken under its settings."""
        version, earlier = assembly.version, self.config
        header = json.loads(json.dumps(assembly.header(isinstance(assembly.plant, PacedPlant))))
        contents = {str(path): b64encode(each or b"").decode() for path, each in version.contents.items()}
        for name, content in (("site_file", site_file), ("last_good", contents)):
            self._queue.put(partial(put_document, name=name, content=content), replacing=name)
        if not (earlier and self.version and (earlier.header, self.version.files) == (header, version.files)):
            self.config = Config(
                earlier.id + 1 if earlier else 1, header, assembly.context.site, version.settings
            )
            row: dict[str, Any] = {
                "id": self.config.id,
                "header": json.dumps(header),
                "files": json.dumps(version.files),
            }
            self._queue.put(partial(insert, table="configs", **row), replacing=f"config {self.config.id}")
        self.version = version

    def add_command(self, observation: Observation, decision: Decision) -> None:
        """On disk before the equipment is written, unless the disk is full or slow."""
        line = to_line({"step": observation.step, "time": observation.time, "action": decision.action})
        self._put_line("commands", "ABORT", line)
        self._queue.wait(_COMMAND_WAIT_S)

    def add_plan(self, decision: Decision) -> None:
        if decision.plan and (quarter := quarter_of(decision.plan.start)) != self._quarter:
            self._quarter = quarter
            self._put_line("plans", "REPLACE", plan_line(self.count, decision.plan))

    def add_step(self, assembly: Assembly, step: Transition) -> None:
        assert self.config is not None
        write, size = step_writer(self.count + 1, self.config, step)
        self.count += 1
        position = self.position = assembly.plant.position if isinstance(assembly.plant, PacedPlant) else None

        def with_position(connection: Connection) -> None:
            write(connection)
            put_document(connection, "position", position)

        self._queue.put(with_position if position else write, size)

    def save_learnt(self, assembly: Assembly, at_once: bool = False) -> None:
        is_due = at_once or time.monotonic() - self._checkpointed >= _CHECKPOINT_S
        if is_due and (checkpoint := assembly.checkpoint(self.count)):
            self.checkpoint, self._checkpointed = checkpoint, time.monotonic()
            self._queue.put(partial(_save, checkpoint), len(checkpoint.learnt), replacing="checkpoint")

    def _put_line(self, table: str, conflict: str, line: bytes) -> None:
        line = zlib.compress(line)
        self._queue.put(
            partial(insert, table=table, conflict=conflict, step=self.count + 1, line=line), len(line)
        )


def _save(checkpoint: Checkpoint, connection: Connection) -> None:
    row = checkpoint._asdict() | {"learnt": zlib.compress(checkpoint.learnt, 1)}
    insert(connection, "checkpoint", "REPLACE", id=1, **row)
