"""One note in, facts and questions out: by a model, or by patterns alone."""

from collections.abc import Mapping, Sequence
from datetime import datetime

from zonepilot.core.errors import InputError
from zonepilot.core.facts import Fact
from zonepilot.core.names import match_name
from zonepilot.core.safety import SafetyLimits
from zonepilot.core.units import Scale
from zonepilot.llm.chat import UNREADABLE, ChatModel
from zonepilot.llm.note_request import ENGLISH, NoteRequest
from zonepilot.llm.reasoning import BadReplyError
from zonepilot.notes.emails import new_text
from zonepilot.notes.interpreting import Reading, SiteContext, interpret
from zonepilot.notes.languages import READ, language_of
from zonepilot.notes.objections import objection
from zonepilot.notes.patterns import read_by_patterns
from zonepilot.notes.prepared import PreparedNote
from zonepilot.notes.spelling import spelt_out
from zonepilot.notes.statements import candidates_in, request_for, statements_in
from zonepilot.notes.weighing import Weigher, checked

MAX_NOTE_CHARACTERS = 1000


class Reader:
    """With no `model`, patterns read, and only English. A language that is not known is declined."""

    def __init__(self, site_context: SiteContext, model: ChatModel | None, timeout_s: float = 120) -> None:
        self.site_context, self._model, self._timeout_s = site_context, model, timeout_s

    def read(
        self, note: str, now: datetime, active: Mapping[int, Fact], is_confirmed: bool = False
    ) -> Reading:
        """A call that fails raises `OSError`. `is_confirmed` once the writer has agreed to the best guess."""
        names = self.site_context.names
        if len(note := new_text(note)) > MAX_NOTE_CHARACTERS:
            return Reading(
                questions=(f"It is longer than {MAX_NOTE_CHARACTERS:,} characters. Can it be shorter?",)
            )
        prepared = self.prepared(note)
        if not self._model:
            is_english = prepared.language == ENGLISH
            return (
                read_by_patterns(note, now, self.site_context, active) if is_english else _declined(prepared)
            )
        reply = self._model.complete(self.request(prepared))
        if reply.finish_reason == UNREADABLE:
            return _declined(prepared)
        if candidates := candidates_in(reply):
            weigher = Weigher(prepared, now, self.site_context, active)
            chances = candidates.chances
            if candidates.knows_stand_ins and (reworded := weigher.second_look(chances)):
                second = candidates_in(self._model.complete(self.request(reworded)))
                chances = weigher.merged(chances, second.chances) if second else chances
            return weigher.reading(chances, 0.0 if is_confirmed else candidates.least_sure)
        try:
            statements = statements_in(reply)
        except BadReplyError:
            return Reading(
                questions=("The model could not read it. Can it be put more plainly?",), by="model"
            )
        if prepared.language == ENGLISH and (
            question := objection(statements, spelt_out(note, names), names)
        ):
            reading = Reading(questions=(question,))
        else:
            own = checked(statements, note) if prepared.language == ENGLISH else statements
            reading = interpret(own, note, now, self.site_context, active)
        return reading._replace(by="model", statements=tuple(map(str, statements)))

    def prepared(self, note: str) -> PreparedNote:
        note, names = new_text(note), self.site_context.names
        return PreparedNote(note, names, language_of(note, names))

    def request(self, prepared: PreparedNote) -> NoteRequest:
        """What the model is asked."""
        names = self.site_context.names
        note = spelt_out(prepared.note, names) if prepared.language == ENGLISH else prepared.note
        return request_for(note, prepared, names, self._timeout_s)


def _declined(prepared: PreparedNote) -> Reading:
    language = READ.get(prepared.language, "a language other than English")
    question = f"It seems to be in {language}, which this reader does not know. Can it be sent in English?"
    return Reading(questions=(question,))


def site_context_of(
    given: Mapping[str, Sequence[str]], zones: tuple[str, ...], limits: SafetyLimits, scale: Scale
) -> SiteContext:
    aliases = {}
    for alias, named in given.items():
        try:
            aliases[alias] = tuple(
                each if each in zones else match_name("zone", each, zones) for each in named
            )
        except InputError as error:
            raise InputError(f"aliases.{alias}: {error}") from None
    return SiteContext(zones, limits, scale, aliases)
