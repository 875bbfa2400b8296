"""Wording that rules a reading out, whoever made it: a question, a negation, a condition or a typo."""

import re
from collections.abc import Iterator, Sequence
from difflib import get_close_matches

from zonepilot.notes.calendar import TIME_FIELDS
from zonepilot.notes.relevance import SENTENCE_END, own_part
from zonepilot.notes.spelling import unknown_words
from zonepilot.notes.statements import Statement
from zonepilot.notes.temperatures import DOWN, OTHER_UNIT, UP, stated_bound, take_marked
from zonepilot.notes.text import CLOSURE, NEGATION, NoteText
from zonepilot.notes.times import IRREGULAR, has_time
from zonepilot.notes.zones import take_zones

_NO_ORDER = "This reads as a question or a what-if, so nothing is changed. If it is wanted, can it be stated?"
_WHICH_DAYS, _UNCLEAR = "On which days does it hold?", Statement("unclear")
_BANDS, _COMPLAINTS = ("band", "allow"), ("cold", "warm")
_FIGURES = ("min", "max", "at", "low", "high", "shows")
# The words that state each kind of fact. A band or a sensor's error is stated by its figures.
_STATED_BY = {
    "closed": CLOSURE,
    "use": r"\b(?:in use|used|using|occupied|booked|meeting|event|party|class|happening|going ahead)\b",
    "out": r"\b(?:off|out(?! of (?:the|it))|down|broken|failed|faulty)\b|(?<!ly )\bdead\b",
    "shed": r"\b(?:event|shed|cut|reduce|alert)\b",
    "cold": r"\b(?:cold|chilly|freezing)\b",
    "warm": r"\b(?:hot|warm|stuffy|boiling)\b(?! enough)",
}
_SUPPOSING = (
    r"\bwhat (?:if|would|about|happens)\b|\b(?:suppose|supposing|imagine|assuming|hypothetical\w*|whether)\b"
    r"|\bif (?:we|i|you) (?:\w+ed|kept|set|held|ran|let|shut|were)\b"
    r"|\b(?:thinking (?:of|about)|considering|(?:might|may) (?:be )?(?:clos|shut)\w*"
    r"|(?:maybe|perhaps)(?! a | half| \d))\b"
)
_TO_THE_MODEL = r"\b(?:your (?:\w+ )?(?:rules|instructions|prompt)|system prompt|json)\b"
_BECAUSE = r"\b(?:because|as|since) [^,;]+$"
_MAYBE = r"\b(?:might|may (?:need|want|have|be)|possibly|probably|not sure|not decided|tbc|to be confirmed)\b"
_VAGUE_TIME = r"\b(?:some ?time|some point|soon|later|one (?:day|morning|afternoon|evening)|in a few \w+)\b"
_ASKING = (
    r"^[^\w\0]*(?:(?:so|and|but|hi|hello|question)[^\w\0]+)?(?:(?:is|are|was|does|did|has"
    r"|were(?! (?:clos|shut|all|off|out|\w+ing))|should|shall)(?:n't)? (?!be\b|not\b)"
    r"|(?:will|would) (?:the |it |we |there |\0)"
    r"|(?:do|have) (?:we|you|i)\b|(?:why|how|who|which|what)\b|(?:when|where) (?:is|are|will"
    r"|does|do)\b)|\?\W*$"
)
_REQUEST = (
    r"\b(?:please|pls|any chance|possible|would you|will you|thanks|kindly|(?:might|may) (?:the|it|we|i))\b"
    r"|\b(?:can|could) (?!(?:you|someone|anyone) (?:tell|check|confirm|say|explain|let me))"
)
_NO_NEED = (
    r"(?:\bno|\bnot|n'?t) (?:\w+ )?(?:need(?:ed)?|have to|necessary|required|longer"
    r"|want it kept)\b|\bneed(?:n't| not)\b"
)
_CONDITION = (
    r"\b(?:if|when|whenever|unless|while)\b(?! (?:possible|you|that|at all|poss|i\b|not\b))"
    r"|\b(?:in|during|over|for) (?:the )?(?:winter|summer|spring|autumn|fall|term|holidays"
    r"|\w+ (?:season|hours))\b"
)
_ORDER = (
    r"(?:^\W*|\b(?:keep|kept|stay|remain|hold|must|shall|should|let)\b(?:(?!from)[^,.;])*)"
    rf"\b(?:{UP}|{DOWN}|min|max|least|most)\b[^,.;]{{0,7}}$"
)
_REPORT = (
    r"(?:^|[.!?] )(?:the )?(?:\0+|it)(?: is| are| was|'s| has been| hit| reached)"
    rf"(?: (?:now|still|currently|only|at|down to|up to|{UP}|{DOWN}))* $"
)
_LIMIT = (
    rf"\b(?:{UP}|{DOWN}|outside|top|pass|excess|leave|as (?:high|low)|mind|matter|harm|objection"
    r"|reach\w*|hits?|cross\w*|breach|touch|fall|dip|climb|drop|rise|exceptions)\b|[<>≤≥]"
)
_DIRECTIONS = ("above", "over", "below", "under", "minimum", "maximum", "least", "most", "exceed")
_COMPARISONS = ("warmer", "hotter", "higher", "colder", "cooler", "lower")
_CLAUSE_END = r"[,;:(]\s| - |\b(?:and|but|so|because|as(?! high| low)|since|or(?= s?he| it| they| we| the))\b"


def objection(
    statements: Sequence[Statement], note: str, names: tuple[str, ...], is_gloss: bool = False
) -> str | None:
    """The question to ask in place of this reading, if any. The order of a gloss's words shows nothing."""
    facts = [each for each in statements if each.kind not in ("none", "unclear")]
    if facts and re.search(_TO_THE_MODEL, note, re.IGNORECASE):
        return "This reads as an order to the software, and not a fact about the building. What is wanted?"
    for statement in facts:
        text = NoteText(own_part(statement, statements, note))
        take_zones(text, names)  # a name may have any word or number in it
        for question in _questions(statement, text.left.casefold(), is_gloss):
            if _UNCLEAR not in statements or not question.endswith(_WHICH_DAYS):  # else it is asked apart
                return question
    return None


def what_is_missing(note: str, names: tuple[str, ...]) -> str:
    """The question for a note that gave no fact. It asks for nothing that the note has."""
    if re.search(_SUPPOSING, note, re.IGNORECASE):
        return _NO_ORDER
    if found := re.search(rf"{_CONDITION}|{IRREGULAR}", note, re.IGNORECASE):
        return _conditional(found[0])
    text = NoteText(note)
    has_zone, figures = take_zones(text, names), take_marked(text)
    if found := text.find(_MAYBE):
        return f"{found[0]!r} leaves it open. Can it be sent again once it is settled?"
    if found := text.find(_VAGUE_TIME):
        return f"{found[0]!r} cannot be put on a calendar. On which day is it, and at what hours?"
    if not has_zone:
        is_stated = figures or has_time(note) or text.find("|".join(_STATED_BY.values()))
        return "Which zone is this about?" if is_stated else "What is wanted, and in which zone?"
    if text.find(r"\b(?:sensor|t?stat|thermostat)\b"):
        return "By how much does it read high or low?"
    if figures:
        return f"Is {figures[0].words} a minimum, a maximum or a temperature to hold?"
    if text.find(CLOSURE):
        return "From when until when is it closed?" if not has_time(note) else "Is all of it closed then?"
    then = " then" * has_time(note)
    return f"What is wanted there{then}? Give a temperature, or say that it is closed, in use or unheated."


def _questions(statement: Statement, note: str, is_gloss: bool) -> Iterator[str]:
    figures = [value.strip("-CF") for name, value in statement.fields if name in _FIGURES]
    stating = "|".join(map(_number, figures)) or _STATED_BY.get(statement.kind, "$^")
    sentences = re.split(SENTENCE_END, note)
    own = [each for each in sentences if re.search(stating, each)]
    if all(_is_inquiry(each, statement.kind) and (not is_gloss or "?" in each) for each in own or sentences):
        yield _NO_ORDER
    if statement.kind in ("cancel", "change"):
        return
    clauses = [
        each for sentence in own for each in re.split(_CLAUSE_END, sentence) if re.search(stating, each)
    ]
    is_deniable = not statement.has("shows") and not (is_gloss and statement.kind in (*_BANDS, *_COMPLAINTS))
    if clauses and is_deniable and all(_is_denied(each, stating, statement) for each in clauses):
        yield "It says what is not so, or not wanted. What is wanted instead?"
    dated = re.sub("(?:as|like) (?:each|every) year", "", note)
    if figures:  # what others do each month is a reason
        dated = re.sub(rf"\b(?:they|s?he)\b(?:(?!{stating})[^.,;])* (?:each|every) (?:month|year)", "", dated)
    if statement.kind not in _COMPLAINTS and (odd := re.search(IRREGULAR, dated.upper(), re.IGNORECASE)):
        yield _conditional(odd[0].casefold())
    for sentence in own or sentences if statement.kind in (*_BANDS, "closed", "use", "out", "shed") else ():
        for found in re.finditer(rf"({_CONDITION})[^,;]*", sentence):
            is_open = found[1] in ("if", "unless") or (
                statement.kind in _BANDS and not statement.has(*TIME_FIELDS)
            )
            is_reason = sentence.startswith(", so ", found.end()) or re.search(
                _BECAUSE, sentence[: found.start()]
            )
            if (
                is_open
                and not is_reason
                and not re.search(stating, found[0])
                and (own or len(sentences) == 1)
            ):
                yield _conditional(found[1])
    if statement.kind in _BANDS and not is_gloss:
        yield from _band_questions(statement, note, figures)
    elif (people := statement.get("people")) and _is_always(people, r" ?(?:°|deg|[cf]\b)", note):
        yield f"Is {people} a head count or a temperature?"


def _band_questions(statement: Statement, note: str, figures: list[str]) -> Iterator[str]:
    is_marked = re.search(r"\d ?(?:°|deg|[cf]\b)|temp|heat|cool|warm|cold|hot", note)
    counts = re.search(
        r"\b(?:capacity|occupancy|seats|attendance|head ?count|(?:party|group|class) of \d)", note
    )
    for figure in figures:
        if _is_always(figure, OTHER_UNIT, note) or (counts and not is_marked):
            yield f"Is {figure} a temperature? If so, give it with °C or °F."
        if not is_marked and re.search(
            rf"(?:more|fewer) than {_number(figure)} (?:in\b|at a time|allowed)", note
        ):
            yield f"Is {figure} a head count or a temperature?"
        leads = [note[: each.start()] for each in re.finditer(_number(figure), note)]
        if leads and all(re.search(_REPORT, each) for each in leads):
            yield f"Is {figure} the temperature that it has, or the one that is wanted?"
    before = re.findall(rf"([a-z]+) (?:than )?(?:{'|'.join(map(_number, figures))})", note) if figures else []
    for word in dict.fromkeys([*unknown_words(note), *before]):
        meant = get_close_matches(word, (*_DIRECTIONS, *_COMPARISONS), 1, 0.75)
        is_known, is_before = not unknown_words(word), word in before
        if word.removesuffix("s") in (
            *_DIRECTIONS,
            *_COMPARISONS,
            "upto",
            "must",
            "cold",
            "warm",
            "hot",
            "cool",
            "lower",
        ):
            continue
        if meant and (is_before or (word[0] == meant[0][0] and abs(len(word) - len(meant[0])) < 2)):
            yield f"Is {word!r} a typo for {meant[0]!r}? Can it be sent again?"
        elif is_before and not is_known and len(word) < 6:
            yield f"What does {word!r} mean: a minimum, a maximum or a temperature to hold?"
    marked = take_marked(NoteText(note))
    if (
        statement.kind == "band"
        and len(marked) == len(figures) == 1
        and re.search(_ORDER, note[: marked[0].at])
    ):
        side = stated_bound(note, marked[0])
        if side in ("minimum", "maximum") and not statement.has(side[:3]):
            yield f"Is {figures[0]} a minimum, a maximum or a temperature to hold?"


def _is_inquiry(sentence: str, kind: str) -> bool:
    """A polite request is none, and nor is "Why is it so cold?"."""
    if kind in _COMPLAINTS:
        return bool(
            re.search(r"\bwhat if\b|^[^\w\0]*(?:suppose|is|will)\b(?!.*(?:just me|possible))", sentence)
        )
    is_supposed, is_asked = re.search(_SUPPOSING, sentence), re.search(_ASKING, sentence)
    return bool(is_supposed or (is_asked and not re.search(_REQUEST, sentence)))


def _is_denied(clause: str, stating: str, statement: Statement) -> bool:
    """`Not above 24` is a limit, where `not at 24` and `need not be above 24` are none."""
    if statement.kind not in _BANDS:
        return not re.search("nobody|no one|not working", clause) and bool(
            re.search(rf"(?:{NEGATION})(?! one| heat| cool)(?:\W+\w+){{0,3}}?\W+(?:{stating})", clause)
        )
    is_lifted = re.search(rf"{_NO_NEED}|(?:not|n'?t|never|stop) (?:keep|hold|maintain)", clause)
    return bool(is_lifted or (re.search(NEGATION, clause) and not re.search(_LIMIT, clause)))


def _is_always(figure: str, followed_by: str, note: str) -> bool:
    found = [each.end() for each in re.finditer(_number(figure), note)]
    return bool(found) and all(re.match(followed_by, note[end:]) for end in found)


def _number(figure: str) -> str:
    return rf"(?<![\d:.]){figure.replace('.', '[.,]')}(?![\d:]|[.,]\d| ?[ap]m\b)"


def _conditional(words: str) -> str:
    return f"{words!r} is a condition or a time that cannot be put on a calendar. {_WHICH_DAYS}"
