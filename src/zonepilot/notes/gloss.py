"""German, Spanish, French and Chinese, put word for word into English for a small model.

Dates, times and numerals take their English forms. The order of words stays, and so does a word that the
lexicon lacks: the model is taught on this broken English.
"""

import calendar
import re
from collections.abc import Callable
from functools import cache
from typing import Any

from zonepilot.notes.lexicon import CHINESE, WORD, lexicon_of
from zonepilot.notes.text import HAN

Rule = tuple[str, str | Callable[[re.Match[str]], str]]
_LONGEST_PHRASE = 8  # words, or Chinese characters
_DIGITS = dict(zip("零〇一二两三四五六七八九", (0, 0, 1, 2, 2, 3, 4, 5, 6, 7, 8, 9), strict=True))
_POWERS = {"十": 10, "百": 100, "千": 1000}
_NUMERAL, _WEEKDAY = f"[{''.join([*_DIGITS, *_POWERS])}]+", "[一二三四五六日天]"
_DAY, _MONTH = r"(?<![\d.:/])(0?[1-9]|[12]\d|3[01])", r"(0?[1-9]|1[0-2])"
_HOUR = r"(?<![\d.:/])([01]?\d|2[0-4])"


def glossed(text: str, language: str) -> str:
    """Characters of Unicode's private use area stay as they are, so they can stand for names."""
    if language == CHINESE:
        text = _chinese_words(_rewritten(_simplifier().convert(text), _RULES[language]))
    else:
        from text_to_num import alpha2digit

        text = alpha2digit(_rewritten(text, _NO_NUMERALS), language, 1.5)
        text = _latin_words(_rewritten(text, _RULES[language]), language)
    return _rewritten(" ".join(text.replace("\0", "").split()), _IN_ENGLISH)


def _rewritten(text: str, rules: tuple[Rule, ...]) -> str:
    for pattern, replacement in rules:
        text = re.sub(pattern, replacement, text, flags=re.IGNORECASE)
    return text


def _latin_words(text: str, language: str) -> str:
    """The longest phrase wins. A word that follows a NUL is English already."""
    lexicon, parts, at = lexicon_of(language), re.split(f"({WORD})", text), 1
    while at < len(parts):
        word, count = parts[at], 1
        is_label = len(word) == 1 and word.isupper() and parts[at + 1][:1] != "'" and parts[at - 1] != ""
        is_label &= not re.search(r"[.!?] $", parts[at - 1])
        english = None
        if not (is_label or parts[at - 1].endswith("\0")):
            while count < _LONGEST_PHRASE and parts[at + 2 * count :] and parts[at + 2 * count - 1] in " '-/":
                count += 1
            while count and (english := lexicon.phrase(" ".join(parts[at : at + 2 * count : 2]))) is None:
                count -= 1
            english, count = (english, count) if count else (lexicon.word(word), 1)
        if english is not None:
            parts[at : at + 2 * count - 1] = [english]
            parts[at + 1] = re.sub("^'", " ", parts[at + 1])
        at += 2
    return "".join(parts)


def _chinese_words(text: str) -> str:
    """Each run of characters is cut into the fewest words. One that the lexicon lacks is left as it is."""
    entries = lexicon_of(CHINESE).entries

    def cut(run: re.Match[str]) -> str:
        best: list[tuple[float, list[str]]] = [(0, [])]
        for end in range(1, len(run[0]) + 1):
            ways = [
                (best[start][0] + 1, [*best[start][1], f" {entries[word]} "])
                for start in range(max(end - _LONGEST_PHRASE, 0), end)
                if (word := run[0][start:end]) in entries
            ]
            unknown = (best[-1][0] + 1.5, [*best[-1][1], run[0][end - 1]])
            best.append(min([*ways, unknown], key=lambda way: way[0]))
        return f" {''.join(best[-1][1])} "

    return re.sub(f"{HAN}+", cut, text)


@cache
def _simplifier() -> Any:
    from opencc import OpenCC

    return OpenCC("t2s")


def _number(numeral: str) -> int:
    """`一百二` is 120, as people say it."""
    total, digit = 0, 0
    for each in numeral:
        if each in _POWERS:
            total, digit = total + (digit or 1) * _POWERS[each], 0
        else:
            digit = 10 * digit + _DIGITS[each]
    return total + digit * (_POWERS.get(numeral[-2:-1], 10) // 10)


def _date(day: str, month: str) -> str:
    return f"\0{calendar.month_name[int(month)]} {int(day)}"


def _iso(year: str, month: str, day: str) -> str:
    return f" 20{year[-2:]}-{int(month):02}-{int(day):02} "


def _weekdays(match: re.Match[str]) -> str:
    """`周一三五` and `周一到五` name the week once."""
    return re.sub(f"周?({_WEEKDAY})", r"周\1", match[0])


def _half_day(match: re.Match[str]) -> str:
    """`下午3:00` is 3pm, and an evening's hours before 5 are after midnight."""
    part, hour, minute = match[1], int(match[2]), "" if match[3] == "00" else f":{match[3]}"
    is_night = part[0] in "晚夜半深" and (hour < 5 or hour == 12)
    is_early = part[0] in "上早清凌" or is_night or (part[0] == "中" and 9 < hour < 12)
    return f" {hour or 12}{minute}{'am' if is_early else 'pm'} " if hour <= 12 else f" {hour}:{match[3]} "


def _whole_hour(match: re.Match[str]) -> str:
    """The 8 of `from 8 to 12:00`, unless it is a date's day or a room's number."""
    before = match.string[: match.start()]
    is_hour = int(match[2]) <= 24 and not re.search(rf"(?:{_MONTHS}|room) $", before)
    return f"{match[1]}{match[2]}:00{match[3]}" if is_hour else match[0]


def _day_letters(match: re.Match[str]) -> str:
    return re.sub("[LMXJVSD]", lambda day: f"\0{calendar.day_name['LMXJVSD'.index(day[0])]}", match[0])


def _french_day(match: re.Match[str]) -> str:
    return f"\0{calendar.day_name['lumamejevesadi'.index(match[1].lower()) // 2]}"


_NO_NUMERALS: tuple[Rule, ...] = (
    (r"\b(?:un )?cuarto de hora\b", "15 minutos"),
    (r"(?<=[^\W\d]) (?:komma|coma|virgule)\b(?! (?:fünf|cinco|cinq)\b)", ","),
    (r"(?<!\ben)(?<!\bun)(?<!\bau) (?:punkt|punto|point)$", "."),
    (r"\b(y|menos) cuarto\b", r"\1 quarter"),
    (r"\bcuarto\b(?! piso)", "sala"),
    (r"(\d(?:er)?) sept\b", r"\1 septembre"),
    (r"\bzu (zweit|dritt|viert|fünft|sechst|siebt|acht|zehnt)\b", r"zu\1"),
    (r"\bacht(?= geben|geben)|\b(?:un|une|ein|eine|einem) (?=tiers|quart|drittel|viertel)", ""),
)
_NO_DATE = r"(?![\d/]| ?(?:°|%|h\b|uhr|grad|degr))"
_DOTTED = rf"{_DAY}\.(0[1-9]|1[0-2])\b(?!\.?\d| ?(?:°|h\b|uhr))"
_ON = r"(?<=\b(?:le|el|du|am) )"
_EUROPEAN: tuple[Rule, ...] = (
    (r"\b24 ?h? ?/ ?(?:7|24)\b|\b7 ?j ?/ ?7\b", "\0always"),
    (r"(?<=\d),(?=\d\d?(?!\d))(?<!\d[:h]\d\d,)", "."),
    (rf"{_DOTTED}(?=\.? ?(?:-|au|al|bis) ?\d\d?\.\d\d?\.\d)", lambda m: _date(m[1], m[2])),
    (rf"{_DAY}([./-]){_MONTH}\2(20\d\d|[23]\d(?![.:]?\d))", lambda m: _iso(m[4], m[3], m[1])),
    (rf"(?:{_ON}|(?!1/[234] |2/3 de|3/4 de)){_DAY}/{_MONTH}{_NO_DATE}", lambda m: _date(m[1], m[2])),
    (rf"(?:{_ON}|(?<=\b(?:au|al) )){_DOTTED}", lambda m: _date(m[1], m[2])),
    (rf"(?!\d\d?\.(?:05|10)){_DOTTED}", lambda m: _date(m[1], m[2])),  # no clock has such minutes
    (rf"{_HOUR} ?h ?([0-5]\d)\b", r"\1:\2"),
)
_HOURS: tuple[Rule, ...] = (
    (rf"{_HOUR}[.:]([0-5]\d) ?(?:h|hs|hrs|uhr|horas)\b", r"\1:\2"),
    (rf"{_HOUR} ?(?:h|hs|hrs|uhr)\b", r"\1:00"),
    (rf"{_HOUR}\.([0-5][05])(?= ?(?:-|bis|a|à) ?\d\d?:\d\d)", r"\1:\2"),
)
_FRENCH_MONTHS = "janv|f[ée]v|mars|avr|mai|juin|juil|ao[uû]t|sept|oct|nov|d[ée]c"
_RULES: dict[str, tuple[Rule, ...]] = {
    "de": (
        (rf"{_DAY}\. ?{_MONTH}\.(?![\d])(?<!\d\. \d\.)", lambda m: _date(m[1], m[2])),
        *_EUROPEAN,
        (rf"(?:(?<=am )|(?<=vom )|(?<=dem )){_DAY}\.{_MONTH}\b{_NO_DATE}", lambda m: _date(m[1], m[2])),
        (r"(?<![\d.:])(\d\d?)\.(?= ?(?:[-+&]|bis\b|und\b|[eou]g\b|stock|etage|ober|klasse))", "\\1\0th"),
        (r"\b(am|ab|bis|vom|zum|dem|den|im|und) (\d\d?)\.(?!\d)", "\\1 \\2\0th"),
        (r"\b(\d\d?)\. ?(?=(?:j[aä]n|feb|mär|apr|mai|ju[nl]|aug|sep|okt|nov|dez))", r"\1 "),
        (r"\bhalb (\d\d?|eins)\b", lambda m: f"{(int(m[1].replace('eins', '1')) - 1) or 12}:30"),
        (r"\bviertel nach (\d\d?)\b", r"\1:15"),
        (r"\b(?:viertel vor|dreiviertel) (\d\d?)\b", lambda m: f"{(int(m[1]) - 1) or 12}:45"),
        (r"\b(für|um) (\d) ?h\b", "\\1 \\2 \0hours"),
        (
            r"(?-i:(?<=[-/+&,] )So\b|(?<=[-/+&])So\b|(?<=und )So\b|(?<=bis )So\b|\bSo(?=\.|,? [\d\0]))",
            "Sonntag",
        ),
        (r"\b(mo|di|mi|do|fr|sa|sonntag|ca|max|min|mind|inkl|einschl|evtl|pers|std)\.", r"\1"),
        (
            r"\bzu(?=\s*(?:[,.;!]|$|(?:und|aber|dafür|denn|wegen|wg|weil|da|am|ab|bis|vom|heute|morgen)\b))",
            "geschlossen",
        ),
        (r"\b(?:sperr|mach)(?:t|en)\b([^,.;]*)\bgeschlossen", r"\1 geschlossen"),
        (r"\bsteht(?=\s*(?:[,.;!]|$))", "\0stopped"),
        (r"\b(?:zieht|ziehen)( um| [^,.;]* um(?=\s*(?:[,.;!]|$)))", lambda m: f"\0moves{m[1][:-2]}"),
        (r"^(?:(?:das|der termin) )?fällt (?:leider |doch )*aus\b", "abgesagt"),
        (r"\bfällt\b([^,.;]*)\baus\b", "\\1 \0drops \0out"),
        (r"\b(findet|finden)\b([^,;]*)\bstatt\b(?! \S*\d)(?! i[mn]\b)(?! am\b)", r"\1\2"),
        *_HOURS,
    ),
    "es": (
        *_EUROPEAN,
        (r"(?-i:\b[LMXJVSD](?:(?: ?[-/,] ?| [ay] )[LMXJVSD])+\b)", _day_letters),
        (r"\b(\d\d?)(?:[/-]| de | )mar\b(?!\.? \d)", r"\1 marzo"),
        (r"(?<=\d)[/-](?=(?:ene|feb|abr|may|ju[nl]|ago|sep|oct|nov|dic))", " "),
        (r"\b([ap])\. ?m\b\.?", "\0\\1m"),
        (rf"(?:(?<=\bde )|(?<=\ba )|(?<=las )){_HOUR}\.([0-5][05])\b(?! ?(?:°|grad))", r"\1:\2"),
        (r"\bsiempre (?=no\b|sí)", "al final "),
        (r"\bla una\b", "las 1"),
        (rf"\b(el|día) {_DAY}\b(?! ?(?:%|°|por ciento|de )|[.:]\d)", "\\1 \\2\0th"),
        (
            r"\b(las?|de|a) (\d\d?) y (media|quarter)\b",
            lambda m: f"{m[1]} {m[2]}:{30 if m[3] == 'media' else 15}",
        ),
        (r"\b(\d\d?) menos quarter\b", lambda m: f"{(int(m[1]) - 1) or 12}:45"),
        (r"\b(durante|por|en) (\d\d?) ?(?:h|hs|hrs)\b", "\\1 \\2 \0hours"),
        (r"\b(las \d\d?) horas\b", r"\1:00"),
        (r"\bdel(?= (?:\d|\0|lun|mar|mi[eé]|jue|vie|s[aá]b|dom)[^,;]{0,25} al )", "desde"),
        (r"\b(lun|mar|mi[eé]|jue|vie|s[aá]b|dom|m[aá]x|m[ií]n|aprox)\.", r"\1"),
        *_HOURS,
    ),
    "fr": (
        (r"\b(pendant|durant) (\d) ?h ?30\b", "\\1 \\2.5 \0hours"),
        *_EUROPEAN,
        (rf"\b(le|au) {_DAY}(?= à| inclus|[,.]? |\.?$)(?! ?(?:h\b|°|deg|{_FRENCH_MONTHS}))", "\\1 \\2\0th"),
        (
            r"\b(pendant|durant|pour|dans|durée ?:|(?:coupure|arrêt|durée) de(?! \S+ ?h? ?\d* ?[àa-])"
            r"|(?:prolong|décal|avanc|retard|repouss)\w* de) (\d\d?) ?h\b",
            "\\1 \\2 \0hours",
        ),
        (r"\bmidi moins le quart\b", "11:45"),
        (r"\b(\d\d?) ?(?:heures?|h) moins le quart\b", lambda m: f"{int(m[1]) - 1 or 12}:45"),
        (r"(?<=[\dh]) a (?=\d)", " à "),
        (r"\b(les (?:\w+di|dimanche))\b(?! \d\d?\b(?! ?h|:))", r"\1s"),
        (r"\b(lu|ma|me|je|ve|sa|di)\.?(?= ?(?:\0|-(?:ma|me|je|ve|sa|di)\b)| \d)", _french_day),
        (r"(?<=day-)(ma|me|je|ve|sa|di)\b", _french_day),
        (r"\b(y ?'?a) plus d(?:e |')(?!\d)", r"\1 nomore "),
        (r"\b(\d) ?h(?= (?:de plus|de moins|plus t))", "\\1 \0hours"),
        (r"(?<!pendant )\b(\d\d?) ?(?:heures?|h) et demie?\b", r"\1:30"),
        (r"\b(à|dès|vers|de) (\d\d?) heures(?! de plus)", r"\1 \2h"),
        (r"\b(\d\d?) ?(?:er|ère|re|e|ème|eme)\b", "\\1\0th"),
        (r"\b(ne |n')((?:\w+ ){1,2}?)plus\b(?! de \d| que| haut| bas| chaud| froid)", r"\2nomore"),
        (r"\b(ne |n')((?:\w+ ){1,2}?)(?:que\b|qu')", r"\2seulement "),
        (r"\bdu(?= (?:\d|\0)[^,;]{0,25} au )", "dès"),
        (r"\ble (?=(?:\w+di|dimanche) (?:\d\d?\b(?! ?h|:)|\0|20\d\d))", ""),
        (r"\b(lun|mar|mer|jeu|ven|sam|dim|max|min|env|pers)\.", r"\1"),
        *_HOURS,
    ),
    CHINESE: (
        ("星期|礼拜(?=[一二三四五六日天])|(?<=[这本下上个每])礼拜", "周"),
        ("(?:每天)?除了?(?:周?六[、,和]?周?[日天]|周末|双休日?)[以之]?外?,?(?:每天)?", "工作日"),
        (r"一点儿?(\w{1,3})[都也]没有?", r"完全没有\1"),
        (r"7 ?[x\xd7*] ?24(?:h|小时)?|24小时(?!后|内)", "全天候"),
        (rf"[(]含[^)]{{1,6}}[)]|(?<=[日号\d]) ?[(]周?{_WEEKDAY}[)]", " "),
        (
            rf"周{_WEEKDAY}(?:[、,和到至~-]?(?:周{_WEEKDAY}|[二三四五六日](?![十百点个人位名天楼层号度])))*",
            _weekdays,
        ),
        (rf"百分之({_NUMERAL}|\d+)", r"\1%"),
        (rf"({_NUMERAL})分之([一二三四])", lambda m: f" {round(100 * _number(m[2]) / _number(m[1]))}%"),
        (r"([一二两三四五六七八九\d])成(?![了功员本])", r"\1十%"),
        (
            rf"({_NUMERAL})点([一二三四五六七八九])(?=度|摄|°|个?小时)",
            lambda m: f"{_number(m[1])}.{_number(m[2])}",
        ),
        (r"(?<![到至午上晨十周])一点(?![半钟到至\d十])", "稍"),
        (
            rf"(?<!周)(?:{_NUMERAL}(?=[点度月日号人位名个天周楼层台栋刻分%°]|小时|摄氏|来[个人]|多|[到至~-](?:{_NUMERAL}|\d))"
            rf"|(?=.?[十百千])(?!千万|十分|百[货叶合]){_NUMERAL})",
            lambda m: f"{' ' * m.string[: m.start()][-1:].isdigit()}{_number(m[0])}",
        ),
        (r"(\d)十%", r"\g<1>0%"),
        (r"(\d+)(?:度半|个半(?=小时|钟头))", lambda m: f"{m[1]}.5{'度' * ('度' in m[0])}"),
        (r"零下(?=\d)", " -"),
        (r"(?<=[别不要能得勿可])[超上过](?=\d)", "超过"),
        (rf"(?<![\d.]){_MONTH}\.(\d\d?)([到至~-]){_MONTH}\.(\d\d?)(?! ?[\d度°c])", r"\1/\2\3\4/\5"),
        (rf"(?<![\d.]){_MONTH}\.(\d\d?)(?=[日号])", r"\1/\2"),
        (r"华氏(\d+)度", r"\1F"),
        (r"(20\d\d)[年/.-](\d\d?)[月/.-](\d\d?)[日号]?", lambda m: _iso(m[1], m[2], m[3])),
        (rf"(?<![\d.]){_MONTH}(?:月|/)(\d\d?)(?:[日号]|(?![\d/]))", lambda m: f" {_date(m[2], m[1])} "),
        (rf"(?<![\d.]){_MONTH}月份?", lambda m: f" {calendar.month_name[int(m[1])]} "),
        (r"(?<!\d)(\d\d?)[日号](?![楼馆厅房会教机炉锅车仓库线门病宿厂])", r" \1th "),
        (r"(\d\d?)[到至~-](\d\d?)点", r"\1点到\2点"),
        (
            r"(\d\d?)[点时](?:(半)|([13])刻|([0-5]\d)分?(?![度人个位名\d])|[钟整])?",
            lambda m: f"{m[1]}:{30 if m[2] else 15 * int(m[3]) if m[3] else m[4] or '00'} ",
        ),
        (r"([今明])(晚|早)(?=\d\d?:)", r"\1天\2上"),
        (r"(?<![午上晚早晨间里\d])(?=(?:[6-9]|1[01]):\d\d ?[到至~-](?:晚|下午))", "上午"),
        (
            r"(上午|早上|早晨|清晨|凌晨|早|中午|晌午|下午|傍晚|晚上|晚间|晚|夜里|半夜|深夜) ?(\d\d?):(\d\d)",
            _half_day,
        ),
        (
            rf"(下个?|每个?|[这本]个?|上个?)(?=周{_WEEKDAY})",
            lambda m: {"下": " next ", "每": " every ", "上": " last "}.get(m[0][0], " this "),
        ),
        (
            r"(\d+)个?(周|月)(?![一二三四五六日])",
            lambda m: f" {m[1]} {'weeks' if m[2] == '周' else 'months'} ",
        ),
        (rf"周({_WEEKDAY})", lambda m: f" {calendar.day_name[min('一二三四五六日天'.index(m[1]), 6)]} "),
        (r"(?<!\d)(\d\d?)[楼层]", r" \1th floor "),
        ("[。!]", ". "),
        ("、", ", "),
        (r"[;,]|(?<!\d):|:(?!\d)", r"\g<0> "),
    ),
}
_MONTHS, _DAYS = "|".join(calendar.month_name[1:]), "|".join(calendar.day_name)
_WHEN = rf"(?:\d[\w:.-]*|\w+day|noon|midnight|today|tomorrow|(?:{_MONTHS}) \d+)"
_IN_ENGLISH: tuple[Rule, ...] = (
    (
        rf"(?-i:\b(\d\d?)(?:th)? (?:of )?({_MONTHS})\b(?! \d\d?\b(?![:.]\d| degrees))(?: of(?= 20))?)",
        r"\1 \2",
    ),
    (r"\bno longer of\b", "no more"),
    (r"(?<=\d) and a half\b", ".5"),
    (r"(?<=\d) degrees? and a half\b", ".5 degrees"),
    (r"(\d:\d\d|\w+day) at (?=(?:\w+day|midnight)\b)|(\d:\d\d) at (?=\d\d?:|noon)", r"\1\2 to "),
    (
        rf"\b(?:of|from) ({_WHEN}(?: (?:{_MONTHS}|\d+|morning|afternoon|night))?) (?:at|to) (?={_WHEN})",
        r"from \1 to ",
    ),
    (r"(?<![\w:.-])((?:from |between )?)(\d\d?)( ?- ?| until | to | and )(?=\d\d?:\d\d)", _whole_hour),
    (r"(?<=day),? (\d\d?)\.?(?=,? (?:from|(?:to|until) \D|morning|afternoon|all day)|,|\.?$)", r" \1th"),
    (rf"(?<!day )\b({_DAYS}) ({_DAYS})(?! \w+day)", r"\1 and \2"),
    (
        r"\b(\d?)([123])th\b",
        lambda m: m[0] if m[1] == "1" else m[1] + m[2] + ("st", "nd", "rd")[int(m[2]) - 1],
    ),
    (r" ([,.;:!?])(?!\d)", r"\1"),
)
