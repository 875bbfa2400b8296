"""An e-mail as people paste it, reduced to what its sender newly wrote. In doubt, a line is kept."""

import re
from itertools import dropwhile, takewhile
from typing import NamedTuple
from unicodedata import normalize

MAX_EMAIL_CHARACTERS = 40_000
_MOST_FORWARDS, _WRAPPED_WIDTH = 5, 60


def _any_of(*patterns: str) -> re.Pattern[str]:
    return re.compile("|".join(patterns), re.IGNORECASE)


_HEADER = re.compile(
    r"\**(?:(?P<sender>from|von|de|发件人|寄件者)|(?P<subject>subject|betreff|objet|sujet|asunto|主题|主旨)"
    r"|(?P<sent>sent|date|gesendet|datum|envoyé(?: le)?|enviado(?: el)?|fecha|发送时间|日期|时间)"
    r"|(?P<other>to|b?cc|cci|cco|reply-to|importance|attachments?|an|kopie|antwort an|wichtigkeit|anlagen?"
    r"|[àa]|pour|répondre à|pièces? jointes?|para|responder a|importancia|datos adjuntos|收件人|抄送|附件"
    r"|重要性)) ?:\** ?(?P<value>.*)",
    re.IGNORECASE,
)
_A_TIME = r"(?i)\b\d+(?:[ap]m|h\d*|st|nd|rd|th)?\b|day\b"
_PREFIX = re.compile(
    r"(?:(?P<reply>re|aw|antw|rép|回复|答复|回覆)|(?P<forward>fwd?|wg|tr|rv|转发"
    r"|轉寄))(?:\[\d+\])? ?[:\uff1a] ?|\[(?:ext|extern[aeo]?l?|外部)\]:? ?",
    re.IGNORECASE,
)
_FORWARD_MARK = _any_of(
    r"[- ]*(?:(?:begin )?forwarded message|(?:anfang der )?weitergeleiteten? nachricht"
    r"|(?:début du )?message (?:transféré|réexpédié)|(?:inicio del )?mensaje reenviado"
    r"|(?:下面是被)?转发的?邮件(?:信息)?)[- :]*"
)
_QUOTE_MARK = _any_of(
    r"-+ ?(?:original (?:message|appointment)|ursprüngliche nachricht|original-?nachricht|message d'origine"
    r"|message original|mensaje original|原始邮件|回复的原邮件) ?-+",
    r"(?:on|am|le|el) (?=.*\d).{5,250}(?:wrote|a écrit|escribió) ?:",
    r"(?:am (?=.*\d).{5,80}|.{1,120}> )schrieb .{1,170}:",
    r"(?=.*\d).{5,250}写道 ?:",
    r".{1,120}@.{1,80} (?:wrote|schrieb|a écrit|escribió) ?:",
)
_QUOTED = re.compile(r">(?! ?=? ?\d+ ?(?:°|deg|[CFK%]\b))")  # but "> 26 C in the lab" is a comparison
_GREETING = _any_of(
    r"(?:hi|hello|hey|dears?|greetings(?: of the day)?|cordial saludo|mesdames"
    r"|(?:good )?(?:morning|afternoon|evening)|hallo|moin|servus|guten (?:morgen|tag"
    r"|abend)|liebe[rs]?|sehr geehrter?|bonjour|bonsoir|salut|chers?|chères?|madame|monsieur|hola"
    r"|buen[oa]s \w+|estimad[oa]s?|querid[oa]s?|team|all|folks|colleagues)(?:,? (?:(?-i:[A-ZÀ-Þ])[\w.'-]*"
    r"|all|both|team|there|everyone|folks|colleagues|and|und|zusammen|ihr|à|tous|toutes|et|a|tod[oa]s|y"
    r"|equipo|cliente|compañeros)){0,6} ?[,:!.]?",
    r"(?:\w{0,8}各位\w{0,6}|尊敬的\w{1,8}|[亲親][爱愛]的\w{1,8}|\w{1,5}(?:经理|老师|主任|师傅|[处處部组組科](?=:))"
    r"|(?:\w{1,8},)?(?:您|你|大家)好)[,:!]?",
)
_SIGN_OFF = _any_of(
    r"(?:(?:many |with )?thanks(?: (?:again|all|in advance|so much))?|thank you|thx|cheers|best(?: wishes)?"
    r"|br|all the best|(?:thanks (?:and|&) |with )?(?:(?:kind(?:est)?|best|warm(?:est)?) )?(?:regards|rgds)"
    r"|(?:yours )?(?:sincerely|faithfully)|respectfully|(?:mit )?(?:\w+en? )?gr(?:ü|ue?)(?:ß"
    r"|ss)(?:en?)?(?: (?:aus|vom) \w+)?|mfg|[vl]g|danke(?: und gruß)?|vielen dank|(?:bien "
    r"|très )?cordialement|cdlt?|bien à (?:toi|vous)|merci(?: d'avance| beaucoup)?|bonne (?:journée|soirée"
    r"|réception)|(?:\w+ )?salutations(?: distinguées)?|(?:un )?(?:cordial )?saludos?(?: cordiales)?"
    r"|atentamente|cordialmente|un abrazo|(?:muchas )?gracias|此致(?: ?敬礼)?|敬礼|祝好|顺[颂祝]商祺|谢谢"
    r"|謝謝|感谢支持与配合|.{0,16}[敬謹谨][上启啟]|avec \w+ \w+ salutations)[,.!。]?",
)
_FOOTER = _any_of(
    r"(?:sent (?:from|via) (?:my|outlook|mail|yahoo)|get outlook for|von meinem .{1,40} gesendet"
    r"|gesendet (?:von|mit) (?:meinem|outlook|der)|envoyé (?:de|depuis|à partir de) mon|enviado desde (?:mi"
    r"|outlook)|发自我的|从我的.{1,20}发送)[^.,;]{0,40}(?:[.,] (?:please )?excuse.*|\.)?$",
    r"\W*(?:confidentiality(?: notice| note)?|disclaimer|aviso (?:legal|de confidencialidad)"
    r"|vertraulichkeitshinweis|免责声明|保密声明)\W*(?::|$)",
    r"\W*(?:(?:caution|notice|important|warning): )?(?:this|the (?:information|contents?) (?:\w+ ){1,2}this"
    r"|diese|ce|cet|este|esta) (?:e-?mail|message|communication|nachricht|courriel|mensaje|correo)\b.{0,200}"
    r"(?:confiden[tc]i|privileged|intended (?:only|solely)|vertraulich|automati(?:cally|sch|quement)"
    r"|automáticamente|originated from outside)",
    r"\W*[本此](?:[电電]子)?[邮郵信]件.{0,60}(?:[保机機]密|自[动動][发發]送)",
    r"\W*(?:this (?:mail|in)box is|(?:please )?do not reply|(?:veuillez|merci de) ne pas répondre"
    r"|(?:favor de |por favor,? )?no respond[ae]|bitte antworten sie nicht)",
    r"(?:please consider the environment|antes de imprimir|pensez à l'environnement|sitz der gesellschaft"
    r"|registered (?:in england|office)|if you (?:are not the intended|have received this))",
    r"(?:.{0,60}\| )?unsubscribe\b",
)
_POSTSCRIPT = _any_of(r"p\.? ?p?\.?[sd]\b", r"n\.?b\b", r"(?:另外?|附|又及)[:,]")
_COVER = _any_of(
    r"(?:(?:fy[ia]|for (?:your )?(?:info(?:rmation)?|action)|(?:please |pls )?see below|z\.? ?k|zur (?:info"
    r"|kenntnis)|siehe unten|pour info(?:rmation)?|voir ci-dessous|para (?:tu|su) información|请知悉|请查收"
    r"|供参考)\W*)+"
)
_CONTACT = _any_of(
    r"@|www\.|https?:|\+\d\d|^(?:tel|phone|mobile?|fax|ext|[tmep] ?:)|^(?:电话|手机|分机)",
    r"^(?:office hours|sprechzeiten|horario de atención|服[务務][时時][间間])",
)
_NAME = re.compile(r"(?:(?:[A-ZÀ-Þ][^\s\d:]*|of|and|de|von|van|[-\u2013&|])(?: |$)){1,7}")
# A line in capitals may be a notice, not a name.
_NOTICE = _any_of(
    r"day\b|tomorrow|tonight|week|clos|shut|open|cancel|\b(?:off|no|not|hot|cold|warm|only)\b|geschlossen"
    r"|fermé|cerrad|[点點度关關停休冷热熱]"
)
_PARTICULARS = _any_of(r"\d ?(?:[ap]m\b|°|deg|uhr|h\b)|\d[:.]\d\d|[:?]$|\b(?:rooms?|halls?|floors?)\b")
_CHINESE_NAME = re.compile(r"(?:[^\W\d]{1,10}(?:[部处處组組科]|中心|公司|专员)|[办辦]公室)(?: [^\W\d]{2,3})?")


class Email(NamedTuple):
    """`text` is one line. `sent` is its date as the mail program wrote it, if that was pasted too."""

    text: str
    sent: str = ""


def new_text(note: str) -> str:
    """`SUBJECT. NEW MESSAGE` of an e-mail, on one line. Any other note is returned as it is.

    A reply's subject is left out. A forward gives the forwarded message, and then any remark above it that
    says more than "FYI", since that may correct it.
    """
    email = parse_email(note)
    return email.text if email else note


def parse_email(note: str) -> Email | None:
    """None for a note with no header, quoted thread or signature, and for one over `MAX_EMAIL_CHARACTERS`."""
    if len(note) > MAX_EMAIL_CHARACTERS or len(lines := _lines(note)) < 2:
        return None
    headers, body = _split_headers(lines)
    if not headers and _message(body) == [*filter(None, body)] and _thread_start(body) == len(body):
        return None
    return _reduced(headers, body)


def email_of(subject: str, body: str) -> Email:
    """`sent` is empty unless `body` forwards a message."""
    return _reduced({"subject": " ".join(subject.split())}, _lines(body[:MAX_EMAIL_CHARACTERS]))


def remarks_in(cover: str) -> str:
    """What the sender of a forward wrote above it, unless that is only "FYI"."""
    return _joined([each for each in _message(_lines(cover)) if not _COVER.fullmatch(_plain(each))])


def starts_email(lines: list[str]) -> bool:
    """Whether these open with an e-mail's sender and subject."""
    return {"sender", "subject"} <= _split_headers(lines)[0].keys()


def _lines(text: str) -> list[str]:
    return [" ".join(each.split()) for each in re.sub("[\u200b\ufeff]", "", text).strip().splitlines()]


def _plain(line: str) -> str:
    return normalize("NFKC", line[:400]).replace("\u2019", "'")


def _split_headers(lines: list[str]) -> tuple[dict[str, str], list[str]]:
    """A booking's `From: 9:00`, `To: 17:00` and `Date:` are not headers."""
    headers, count = dict[str, str](), 0
    for line in lines[:20]:
        if not (match := _HEADER.fullmatch(line.replace("\uff1a", ":", 1))):
            if not (headers and re.fullmatch(r"\S*@\S*|.*<\S+@\S+>[;,]?", line[:400])):  # more addresses
                break
        else:
            field = next(name for name, word in match.groupdict().items() if word)
            is_time = field != "subject" and "@" not in line and re.search(_A_TIME, match["value"])
            if (field in headers and field != "other") or (is_time and not headers.keys() - {"subject"}):
                break
            headers[field] = match["value"]
        count += 1
    is_email = "subject" in headers or ("sender" in headers and len(headers) > 1)
    return (headers, lines[count:]) if is_email else ({}, lines)


def _thread_start(lines: list[str]) -> int:
    for at, line in enumerate(map(_plain, lines)):
        wrapped = (
            _plain(" ".join(lines[at : at + 2])) if re.match(r"(?:On|Am|Le|El) .*\d.*[^.!?]$", line) else ""
        )
        is_wrapped = _QUOTE_MARK.fullmatch(wrapped) and not re.match("(?:On|Am|Le|El) ", lines[at + 1])
        is_lead_in = re.search(r"20\d\d.*\d:\d\d.*:$", line) and "".join(lines[at + 1 : at + 3])[:1] == ">"
        if _FORWARD_MARK.fullmatch(line) or _QUOTE_MARK.fullmatch(line) or is_wrapped or is_lead_in:
            return at
        if (match := _HEADER.match(line)) and match["sender"] and _split_headers(lines[at : at + 20])[0]:
            return at
    return len(lines)


def _reduced(headers: dict[str, str], body: list[str], depth: int = 0) -> Email:
    subject, prefixes = headers.get("subject", ""), list[str | None]()
    while match := _PREFIX.match(subject):
        subject, prefixes = subject[match.end() :], prefixes + [match.lastgroup] * bool(match.lastgroup)
    start = _thread_start(body)
    own, thread, sent = _message(body[:start]), body[start:], headers.get("sent", "")
    subject = "" if "reply" in prefixes else subject
    if thread and depth < _MOST_FORWARDS:
        rest = list(dropwhile(lambda each: not _HEADER.match(_plain(each)), map(_unquoted, thread[:4])))
        inner_headers, inner = _split_headers(rest + list(map(_unquoted, thread[4:])))
        is_forward = _FORWARD_MARK.fullmatch(_plain(thread[0])) or prefixes[:1] == ["forward"]
        if is_forward or (
            not headers and inner_headers and all(_COVER.fullmatch(_plain(each)) for each in own)
        ):
            inner = inner if inner_headers else list(map(_unquoted, thread[1:]))
            forwarded = _reduced({"subject": subject} | inner_headers, inner, depth + 1)
            remarks = remarks_in("\n".join(own))
            return Email(f"{forwarded.text} {remarks}".strip(), forwarded.sent or sent)
        if any(map(_QUOTED.match, thread)) and not inner_headers and not own:  # written under the quote
            own = _message(list(dropwhile(lambda each: not _QUOTED.match(each), thread)))
    return Email(f"{_joined([subject])} {_joined(own)}".strip(), sent)


def _unquoted(line: str) -> str:
    return line.removeprefix(">").strip()


def _message(lines: list[str]) -> list[str]:
    """Without quoted lines, the greeting, the signature and footers. A postscript stays."""
    kept: list[str] = []
    lines = [each for each in lines if not _QUOTED.match(each) and not re.fullmatch(r"[-_=*]{3,}", each)]
    is_footer = False
    for at, line in enumerate(lines):
        plain, has_text = _plain(line), any(kept)
        is_footer = bool(line) and (is_footer or bool(_FOOTER.match(plain)))
        is_greeting = _GREETING.fullmatch(plain) or (
            re.fullmatch(r"(?:[^\s\d]+ ){0,3}[^\s\d]{1,15},", plain) and lines[at + 1 : at + 2] == [""]
        )
        if is_footer or (not has_text and is_greeting and not _NOTICE.search(plain)):
            continue
        if has_text and _starts_signature(lines[at : at + 12], kept):
            after = dropwhile(lambda each: not _POSTSCRIPT.match(_plain(each)), lines[at + 1 :])
            return [*filter(None, kept), *takewhile(bool, after)]
        kept.append(line)
    return [*filter(None, kept)]


def _starts_signature(lines: list[str], before: list[str]) -> bool:
    first, *rest = map(_plain, lines)
    name = next(filter(None, rest), "")
    is_ended = re.search(r"[.!?。]$", next(filter(None, reversed(before))))
    is_sign_off = is_ended and re.fullmatch(r"(?:[^\s\d]+ ){0,3}[^\s\d]+,", first) and _NAME.fullmatch(name)
    if first == "--" or _SIGN_OFF.fullmatch(first) or (is_sign_off and not _PARTICULARS.search(first + name)):
        is_sentence = re.search(r"(?:\S+ ){3}\S+[.!?]$|.{8}。$|^[^|]*\d(?::\d\d|[ap]m)", name)
        return bool(
            _FOOTER.match(name) or _POSTSCRIPT.match(name) or not (is_sentence or _NOTICE.search(name))
        )
    if before[-1] or not is_ended:
        return False
    block = [first, *takewhile(lambda each: each and not _FOOTER.match(each), rest)]
    after = next(filter(None, rest[len(block) - 1 :]), "")
    is_signed = len(first.split()) < 5 and len(block) > 1 and _NAME.fullmatch(block[1])  # after any sign-off
    return (
        bool(is_signed or _CHINESE_NAME.fullmatch(first) or (_NAME.fullmatch(first) and " " in first))
        and all(
            _CONTACT.search(each) or not (_NOTICE.search(each) or _PARTICULARS.search(each) or each[60:])
            for each in block
        )
        and (not after or bool(_FOOTER.match(after) or _POSTSCRIPT.match(after)))
    )


def _joined(lines: list[str]) -> str:
    """A line that was not merely wrapped ends a sentence."""
    parts = []
    for line, following in zip(lines, [*lines[1:], ""], strict=False):
        is_item = re.match(r"[-*•] |[^:]{1,20}: ", following)
        runs_on = following and not is_item and (len(line) >= _WRAPPED_WIDTH or following[0].islower())
        is_ended = not line or _plain(line[-1]) in ".!?:;,。"
        parts.append(re.sub(r"^[-*•] ", "", line) + ("" if runs_on or is_ended else "."))
    return " ".join(parts)
