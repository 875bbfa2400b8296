"""The parts of a note that bear on a reading, apart from its reasons, its past and its other facts."""

import re
from collections.abc import Sequence

from zonepilot.notes.statements import PLACE_FIELDS, Statement

SENTENCE_END = r"(?<=[.!?])(?<!\b[Mm]in\.)(?<!\b[Mm]ax\.)(?<![ap]\.m\.)\s+"
_CLAUSE_START = r"(?<=[,;.!?] )(?!\d)|(?= (?:and|but|so|because|since|after|while|which) (?!\d))"
_PAST = re.compile(
    r"\b(?:was|were|had|did|came|found|lost|spent|went|rang|wrote|took|told|said|saw|sent|ran|broke|hit|got"
    r"|ago|yesterday|since|following|last (?!day|date)"
    r"|(?<!\bis )(?<!\bbe )(?<!are )(?!clos|book|need|\w*occup|\w*used|sched|plann|expect|requir|reserv|allow"
    r"|isolat|lock|switch|turn|extend|mov|postpon|cancel|reduc|heat|cool|staff|limit)[a-z]{2,}[^\We]ed)\b",
    re.IGNORECASE,
)
_CLERICAL_FIELD = re.compile(
    r"[^:]*(?:(?<!clos)(?<!need)(?<!expect)(?<!plann)(?<!fix)(?<!restor)ed(?: on| in| by)?|sent|found"
    r"|set on|due|target.*|sla.*|kpi.*|deadline|eta| by|review.*|deposit)",
    re.IGNORECASE,
)
_SHORT_SENTENCE = 5  # words: one that may go on from the last, as "Starts at 3." does


def row_fields(note: str) -> list[tuple[str, str]]:
    """The names and values of a work order, `Field: value; Field: value`. Other notes have none."""
    fields = [each.partition(": ") for each in note.split("; ")]
    return [(name, value) for name, _, value in fields] if sum(bool(each[1]) for each in fields) >= 3 else []


def relevant_part(statements: Sequence[Statement], note: str) -> str:
    """Without the sentences in which the reading found nothing, and the clauses that tell of the past."""
    if fields := row_fields(note):
        return "; ".join(f"{name}: {value}" for name, value in fields if not _CLERICAL_FIELD.fullmatch(name))
    places = _places(statements)
    found = {
        "(?<!we )all" if word == "all" else word
        for each in statements
        for _, value in each.fields
        for word in re.findall(r"\d+|\w{3,}", value)
    }
    stated = "|".join([*map(re.escape, places), *(rf"\b{each}(?!\d)" for each in found)]) or "."
    sentences = [
        each
        for each in re.split(SENTENCE_END, note)
        if re.search(stated, each, re.IGNORECASE) or len(each.split()) <= _SHORT_SENTENCE
    ]
    clauses = re.split(_CLAUSE_START, " ".join(sentences))
    return "".join(each for each in clauses if not _PAST.search(each) or _has_any(each, places))


def own_part(statement: Statement, statements: Sequence[Statement], note: str) -> str:
    """Without the clauses that name only another statement's place, and the rest of their sentences."""
    own = _places([statement])
    others = _places(statements) - own
    kept, is_own = [], True
    for clause in re.split(_CLAUSE_START, note):
        is_own = _has_any(clause, own) or (is_own and not _has_any(clause, others))
        kept += [clause] * is_own
        is_own |= clause.endswith((". ", "! ", "? "))
    return "".join(kept)


def _places(statements: Sequence[Statement]) -> set[str]:
    return {value for each in statements for name, value in each.fields if name in PLACE_FIELDS} - {"all"}


def _has_any(clause: str, places: set[str]) -> bool:
    return any(each.casefold() in clause.casefold() for each in places)
