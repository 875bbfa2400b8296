"""Questions from the page. One is answered at a time, in a thread of its own, beside the steps."""

import threading
from typing import Annotated

from fastapi import APIRouter, HTTPException, Request
from limits import parse
from pydantic import Field

from zonepilot.analysis.asking.answering import MAX_QUESTION_CHARACTERS, Answer, Asker, default_model
from zonepilot.analysis.asking.tools import Tools
from zonepilot.app.service.access import Key
from zonepilot.app.service.api.bodies import Line
from zonepilot.app.service.api.rights import TheGate, Viewer
from zonepilot.app.service.record import StateRecord
from zonepilot.app.service.service import Service
from zonepilot.core.errors import RunError, WriteError
from zonepilot.core.section import Section
from zonepilot.core.text import one_line
from zonepilot.llm.settings import ModelSettings
from zonepilot.runs.controllers.supervisors import reader_server

router = APIRouter(tags=["ask"])
_QUESTIONS, _MOST_WAITING = parse("30/minute"), 4
Text = Annotated[Line, Field(min_length=1, max_length=MAX_QUESTION_CHARACTERS)]


class Turn(Section):
    question: Text
    answer: Annotated[Line, Field(max_length=8000)]


class Question(Section):
    """Only a chat model uses the `earlier` turns."""

    question: Text
    earlier: list[Turn] = Field(default=[], max_length=4)


class Chat:
    def __init__(self, service: Service) -> None:
        self._service, self._made = service, dict[ModelSettings, Asker]()
        self._places, self._turn = threading.Semaphore(_MOST_WAITING), threading.Lock()

    def answer(self, asked: Question, key: Key) -> Answer:
        site, is_operator = self._service.opened().version.settings, key.role == "operator"
        name = site.service.ask_model or default_model()
        own = (
            {"base_url": site.base_url, "chat": site.chat}
            if name == site.model
            else reader_server(site, name)
        )
        settings = ModelSettings.checked({"model": name, **own})
        if settings.is_served and not is_operator:
            raise HTTPException(403, "A model on a server may cost money, so only an operator may ask it.")
        if not self._places.acquire(blocking=False):
            raise HTTPException(429, "Other questions are being answered. Try again in a moment.")
        try:
            with self._turn:
                asker = self._made.get(settings) or Asker(settings, self._service.meter)
                self._made, proposer = (
                    {settings: asker},
                    f"{key.name}, through {name}" if is_operator else None,
                )
                tools = Tools(StateRecord(self._service.database), None, asker.embed, proposer)
                return asker.ask(
                    asked.question, tools, [(each.question, each.answer) for each in asked.earlier]
                )
        except WriteError:
            raise
        except (OSError, RunError) as error:
            raise HTTPException(502, f"The model gave no answer: {one_line(error)}") from None
        finally:
            self._places.release()


@router.post("/ask")
def ask(body: Question, request: Request, gate: TheGate, key: Viewer) -> Answer:
    """As `zonepilot ask`, in the site's units. An operator's question may propose a fact, for approval."""
    gate.limit(_QUESTIONS, key.id)
    chat: Chat = request.app.state.chat
    return chat.answer(body, key)
