from typing import Annotated

from fastapi import APIRouter, Depends, Query, Request
from pydantic import Field

from zonepilot.app.service.api.bodies import LAST, Before, Done, Line, Most, Number
from zonepilot.app.service.api.rights import Operator, TheService, may_view
from zonepilot.app.service.note_views import NoteView, note_view
from zonepilot.app.service.notes import NOTES
from zonepilot.app.service.service import Service
from zonepilot.core.section import Section
from zonepilot.notes.emails import MAX_EMAIL_CHARACTERS
from zonepilot.notes.eml import MAX_EML_BYTES

router = APIRouter(prefix="/notes", tags=["notes"])
_FILE_BODY = {"requestBody": {"required": True, "content": {"application/octet-stream": {}}}}


class NoteText(Section):
    """A pasted e-mail may be this long. Any other note, or its new message, has at most 1,000 characters."""

    text: Annotated[str, Field(min_length=1, max_length=MAX_EMAIL_CHARACTERS)]


async def _content(request: Request, key: Operator) -> bytes:
    """It is not taken in until the key has been checked."""
    return await request.body()


@router.get("", dependencies=[Depends(may_view)])
async def list_notes(
    service: TheService, before: Before = LAST, most: Most = 30, open: bool = False
) -> list[NoteView]:
    """The latest first. With `open`, those that wait for approval or an answer, or are in force."""
    if open:
        rows = service.notes.open_rows(service.audit.now())
    else:
        rows = service.database.rows(
            f"{NOTES} WHERE notes.id < ? ORDER BY notes.id DESC LIMIT ?", before, most
        )
    state, now, idle = service.notes.state, service.audit.now(), _idle(service)
    return [note_view(each, state, now, idle) for each in rows]


@router.post("", status_code=201)
def write_note(body: NoteText, service: TheService, key: Operator) -> NoteView:
    """It is read in the background. Ask for it again until its `state` is no longer `reading`."""
    service.opened()  # or its date would not be the site's
    return read_note(service.notes.write(key.name, body.text), service)


@router.post("/files", status_code=202, max_body_size=MAX_EML_BYTES, openapi_extra=_FILE_BODY)
def upload_notes(
    name: Annotated[Line, Query(max_length=200)],
    content: Annotated[bytes, Depends(_content)],
    service: TheService,
    key: Operator,
) -> Done:
    """An e-mail (.eml) of up to 25 MB, or a work-order export (.csv) or a calendar (.ics) of up to 5 MB."""
    service.opened()
    return Done(message=service.notes.upload(key.name, name, content))


@router.get("/{number}", dependencies=[Depends(may_view)])
def read_note(number: Number, service: TheService) -> NoteView:
    return note_view(service.notes.row(number), service.notes.state, service.audit.now(), _idle(service))


@router.post("/{number}/approve")
def approve_note(number: Number, service: TheService, key: Operator) -> NoteView:
    service.notes.approve(key.name, number)
    return read_note(number, service)


@router.post("/{number}/reject")
def reject_note(number: Number, service: TheService, key: Operator) -> NoteView:
    service.notes.reject(key.name, number)
    return read_note(number, service)


@router.post("/{number}/withdraw")
def withdraw_note(number: Number, service: TheService, key: Operator) -> NoteView:
    service.notes.withdraw(key.name, number)
    return read_note(number, service)


@router.post("/{number}/correct", status_code=201)
def correct_note(number: Number, body: NoteText, service: TheService, key: Operator) -> NoteView:
    """Gives the new note. What the old one has in force stays so until the new one is approved."""
    service.opened()
    return read_note(service.notes.follow(key.name, number, body.text, is_answer=False), service)


@router.post("/{number}/answer", status_code=201)
def answer_note(number: Number, body: NoteText, service: TheService, key: Operator) -> NoteView:
    """Answer its first question. Gives the new note, which has the answer worked in."""
    service.opened()
    return read_note(service.notes.follow(key.name, number, body.text, is_answer=True), service)


def _idle(service: Service) -> set[str]:
    return service.idle_zones() if service.assembly else set()
