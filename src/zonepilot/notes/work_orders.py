"""A maintenance system's CSV export, as a note for each row. Its columns are known by their headings."""

import csv
import html
import io
import re
from collections import Counter
from itertools import islice
from typing import NamedTuple
from unicodedata import normalize

from zonepilot.core.errors import InputError
from zonepilot.core.text import one_line
from zonepilot.notes.records import digest
from zonepilot.notes.stamps import readings

_MOST_TITLE_ROWS = 30
_END = "end"  # a last row, which an open quotation mark would swallow
_RAGGED = "It has more cells than there are headings. Can it be exported again?"
_TAG = re.compile(r"</?(?:p|br|div|span|font|[biu]|strong|em|[uo]l|li)\b[^<>]*>", re.IGNORECASE)
_A_DATE = (
    r"(?:\d{4}[-/]\d\d?[-/]\d\d?|\d\d?[-/]\d\d?[-/]\d{2,4}|\d\d?\.\d\d?\.\d{4})"
    r"(?:(?:,? |T)[\d:]+(?: ?[AaPp][Mm])?)?"
)
_TICKET = (
    r"(?:wo|workorder|workrequest|servicerequest|order|ticket|request|job(?:card)?|task|call|case|log"
    r"|complaint|issue|incident|notification|sr|auftrags?|meldungs?|vorgangs?|ot|di|bon|parte|aviso|orden"
    r"|工单|报修单)"
)
_NUMBER = r"(?:id|no?|nr|num(?:ber|mer|ero)?|ref(?:erence)?|key|#|codigo|编?号)"
_WHEN = r"(?:date|time|datetime|on|at|am|le|el|datum|时间|日期)"
# What each column is for, by its heading in lower case with no spaces or accents. The first match counts.
_HEADINGS = {
    "number": (
        rf"{_TICKET}{_NUMBER}|{_NUMBER}(?:de?)?{_TICKET}|{_NUMBER}|wo|workorder|order|ticket|auftrag|ot|bon"
    ),
    "status": rf"(?:{_TICKET}|system|current)?(?:status|state|statut|etat|estado|状态)",
    "opened": (
        rf"(?:{_WHEN}|fecha)(?:de)?(?:created|creation|reported|opened|raised|logged|requested|submitted"
        r"|received|entered|creacion|alta|apertura|demande)|(?:created|opened|reported|raised|logged"
        rf"|submitted|requested|received|erstellt|gemeldet|angelegt|creee?|creado){_WHEN}?|(?:creation|create"
        rf"|report|request|open|melde|erfassungs|erstell|创建|报修|提交){_WHEN}|timestamp"
    ),
    "closed": (
        rf"(?:{_WHEN}|fecha)(?:de)?(?:closed|completed|resolved|cloture|cierre)|act(?:ual)?finish"
        rf"|(?:closed?|completed|resolved|erledigt|abgeschlossen|完成|关闭){_WHEN}|closed|completed|resolved"
    ),
    "date": r"date|datetime|datum|fecha|日期",
    "ignored": (
        r".*(?:priori|urgen|assign|requester|requestor|reporter|updated|modifi|changed|geandert|actualiza"
        r"|cost|kosten|phone|email|contact|status|overdue|labou?r(?!ator)|优先|更新|报修人).*|.+(?<!lob)by"
        r"|age|days?open|sla|due(?:date)?|tech(?:nician|niker|nicien)?|tecnico|owner|vendor|contractor"
        r"|melder|bearbeiter|demandeur|solicitante"
    ),
    "text": (
        r".*(?:descri|summary|problem|fault|detail|note|comment|subject|title|text|scope|instruction|remark"
        r"|observa|beschreib|befund|storung|betreff|libelle|constat|symptom|travaux|objet|incidencia|averia"
        r"|trabajo|asunto|描述|内容|故障|问题|备注).*|issue|request|task|work(?:requested)?|activity"
        r"|complaint|demande|meldung"
    ),
    "place": (
        r".*(?:locali[sz]|location|room|area|zone|space|asset|equipment|raum|bereich|platz|lieu|ubicacion"
        r"|zona|espacio|地点|位置|区域|房间).*|ort|local|salle|sala"
    ),
}
_CLOSED = re.compile(
    r"(?:\d+\W*)?(?:(?:work|job) )?(?:closed?|comp(?:leted?)?|done|resolved|fixed|finished|cancell?ed|can"
    r"|void|rejected|declined|duplicate|erledigt|(?:ab)?geschlossen|behoben|storniert|abgelehnt|(?:termin"
    r"|clotur|ferm|annul|realis)ee?|clos|resolue?|(?:cerr|complet|finaliz|termin|cancel|anul)ad[oa]"
    r"|resuelt[oa])\b|已?(?:完成|关闭|取消|解决|完工)|.*\b(?:teco|clsd|noco|tabg)\b"
)


class WorkOrder(NamedTuple):
    """`version` changes with what the row says, and not with its status, priority or assignee.

    `opened` and `closed` are dates as written, or empty. `is_closed` is None if the export has no status.
    """

    id: str
    version: str
    text: str
    source: str
    opened: str
    closed: str
    is_closed: bool | None
    problem: str


def read_work_orders(text: str, name: str, most_characters: int) -> list[WorkOrder]:
    delimiter, first = _find_headings(text, name)
    reader = csv.reader(io.StringIO(f"{text}\n{_END}"), delimiter=delimiter, skipinitialspace=True)
    try:
        numbered = [(list(map(_cleaned, row)), reader.line_num) for row in reader]
    except csv.Error as error:
        raise InputError(f"Cannot read {name}, line {reader.line_num}: {error}.") from None
    if numbered.pop()[0] != [_END]:
        raise InputError(
            f"{name}, line {numbered[-1][1] + 1}: a quotation mark is left open. Export it again."
        )
    headings = [each.lstrip("# ") or each for each in numbered[first][0]]
    roles = list(map(_role, headings))
    if "opened" not in roles and "date" in roles:
        roles[roles.index("date")] = "opened"
    # Two systems may both have a number 12, but seldom under the same heading.
    system = _squashed(headings[roles.index("number")]) + " " if "number" in roles else ""
    rows = [
        (row, before + 1)
        for (_, before), (row, _) in zip(numbered[first:], numbered[first + 1 :], strict=False)
        if sum(map(bool, row)) > 1 and row != numbered[first][0]
    ]
    order, seen, orders = _date_order([cell for row, _ in rows for cell in row]), Counter[str](), []
    for row, line in rows:
        cells = [(role, *each) for role, *each in zip(roles, headings, row, strict=False) if each[1]]
        by_role = {role: cell for role, _, cell in reversed(cells)}
        if not by_role.keys() & {"text", "number"}:
            continue
        said = [each for each in cells if each[0] in ("text", "place", "date", "")]
        version = digest(*sorted(_plain(cell) for _, _, cell in said))
        whole = [(role, heading, _year_first(cell, order, heading)) for role, heading, cell in said]
        opened, closed = (_year_first(by_role.get(each, ""), order) for each in ("opened", "closed"))
        number = _as_exported(by_role.get("number", ""))
        seen[record := f"work order {system}{number or digest(version, opened)}"] += 1
        source = f"{name}, line {line}" + f", work order {one_line(number, 40)}" * bool(number)
        is_closed = bool(_CLOSED.match(_plain(by_role.get("status", ""))))
        orders.append(
            WorkOrder(
                id=record + f" ({seen[record]})" * (seen[record] > 1),
                version=version,
                text=_within(whole, most_characters) if "text" in by_role else "",
                source=source + ", shortened" * (len(_joined(whole)) > most_characters),
                opened=opened,
                closed=closed,
                is_closed=is_closed if "status" in roles else None,
                problem=_RAGGED * any(row[len(headings) :]),
            )
        )
    return orders


def _as_exported(number: str) -> str:
    """Before a spreadsheet took it for an amount."""
    match = re.fullmatch(r"0*(\d+(?:[., ]\d{3})*)(?:[.,]00?)?", number)
    return re.sub(r"\D", "", match[1]) if match else number


def _cleaned(cell: str) -> str:
    """Some systems keep a description as HTML."""
    return " ".join(html.unescape(_TAG.sub(" ", cell)).split())


def _plain(text: str) -> str:
    return re.sub("[\u0300-\u036f]", "", normalize("NFKD", text.replace("°", "o")).casefold())


def _squashed(heading: str) -> str:
    return re.sub(r"\(.*\)|[^\w#]|_", "", _plain(heading[:80]))


def _role(heading: str) -> str:
    squashed = _squashed(heading)
    return next((role for role, pattern in _HEADINGS.items() if re.fullmatch(pattern, squashed)), "")


def _find_headings(text: str, name: str) -> tuple[str, int]:
    """The delimiter, and the row near the top that has most kinds of heading."""
    found = []
    for delimiter in ",;\t|":
        rows = csv.reader(io.StringIO(text[:100_000]), delimiter=delimiter, skipinitialspace=True)
        for number, row in enumerate(islice(rows, _MOST_TITLE_ROWS)):
            roles = {_role(each) for each in row if not re.search(r"\d\d", each)} - {""}
            if "text" in roles and len(roles) > 1:
                found.append((-len(roles), number, delimiter))
    if not found:
        raise InputError(
            f"{name} is not a work-order export: it needs a column headed Description, Summary or Problem, "
            "and one such as Location, Status or Work Order."
        )
    _, number, delimiter = min(found)
    return delimiter, number


def _date_order(cells: list[str]) -> int | None:
    """0 where the file's dates show that the day is first, and 1 where the month is."""
    dates = filter(None, (re.match(r"(\d\d?)[-/](\d\d?)[-/]\d{2,4}(?: \d|$)", each) for each in cells))
    shown = {place for each in dates for place in (0, 1) if int(each[place + 1]) > 12 >= int(each[2 - place])}
    return shown.pop() if len(shown) == 1 else None


def _year_first(cell: str, order: int | None, heading: str = "") -> str:
    """A cell that is a date and leaves no doubt, or a spreadsheet's day number under a date's heading."""
    is_day_number = re.search("date|start|finish|datum", heading, re.I) and re.fullmatch(
        r"[45]\d{4}[.,\d]*", cell
    )
    if not (is_day_number or re.fullmatch(_A_DATE, cell)):
        return cell
    times = readings(cell)
    if not (time := times[order or 0]) or (order is None and times[0] != times[1]):
        return cell
    return f"{time:%Y-%m-%d %H:%M}" if ":" in cell or time.hour else f"{time:%Y-%m-%d}"


def _joined(cells: list[tuple[str, str, str]]) -> str:
    return "; ".join(f"{heading}: {cell}" if heading else cell for _, heading, cell in cells)


def _within(cells: list[tuple[str, str, str]], most: int) -> str:
    """Columns of unknown use go first, unless they hold dates. Then the longest cells lose their ends."""
    if len(_joined(cells)) > most:
        cells = [each for each in cells if each[0] or re.match(r"\d+[-/.]\d+[-/.]\d", each[2])]
    width = most
    while len(_joined(cells)) > most and width > 20:
        width = int(0.9 * width)
        cells = [(role, heading, _cut(cell, width)) for role, heading, cell in cells]
    return _joined(cells)[:most]


def _cut(cell: str, width: int) -> str:
    """After a sentence, or else a word, so that no figure is cut in two."""
    if len(cell) <= width:
        return cell
    whole = re.match(r".*(?:[.!?](?= )|。)", cell[:width]) or re.match(r".*(?= )", cell[:width])
    return whole[0] if whole else cell[:width]
