import json
from pathlib import Path
from typing import Annotated

import typer

from zonepilot.app.cli.options import option
from zonepilot.core.errors import InputError
from zonepilot.core.text import one_line


def facts_command(
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="A supervisor's run, which may be going.")],
    approve: Annotated[list[int] | None, option("N", "Let this fact act. May be repeated.")] = None,
    withdraw: Annotated[
        list[int] | None, option("N", "Take this fact back, or refuse it. May be repeated.")
    ] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print the result as one JSON object.")] = False,
) -> None:
    """List what a run's notes were taken to mean. Approve or withdraw a fact, from the next step on."""
    from zonepilot.notes.journal import FactState, Journal, notes_and_states
    from zonepilot.runs.record.reader import read_header, refuse_export

    (refuse_export if approve or withdraw else read_header)(folder)
    journal = Journal(folder)
    fact_state = FactState(journal.since(0))
    for number in approve or ():
        if number not in fact_state.waiting:
            raise InputError(f"No fact {number} waits for approval. `zonepilot facts` lists those that do.")
    for number in withdraw or ():
        if number not in fact_state.waiting | fact_state.active:
            raise InputError(
                f"No fact {number} is active or waits for approval. `zonepilot facts` lists them."
            )
    for verb, numbers in (("approve", approve), ("withdraw", withdraw)):
        for number in dict.fromkeys(numbers or ()):
            journal.add({verb: number})
    notes = notes_and_states(folder)
    if as_json:
        print(json.dumps({"notes": notes}))
        return
    for note in notes:
        print(
            one_line(f"{note['time']} {note['note']} ({note['source']})", 1200), *note["answer"], sep="\n  "
        )
    if not notes:
        print("No note has been read.")
