from collections.abc import Iterator
from contextlib import contextmanager
from os import PathLike
from pathlib import Path

from zonepilot.analysis.asking.tools import Tools
from zonepilot.app.service.record import open_record
from zonepilot.llm.tools import Toolbox


@contextmanager
def open_tools(
    folder: str | PathLike[str], docs: str | PathLike[str] | None = None, proposer: str | None = None
) -> Iterator[Toolbox]:
    """The tools of `zonepilot ask`, over a run or a service's state, and any folder of `docs`.

    They can propose facts only if there is a `proposer`, whose name goes in the log.
    """
    with open_record(Path(folder).expanduser()) as record:
        yield Toolbox(Tools(record, Path(docs).expanduser() if docs else None, proposer=proposer).functions)
